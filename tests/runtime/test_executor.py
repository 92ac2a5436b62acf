"""Local workers: order, messages, failures, and what becomes of them when the parent stops."""

import logging
import os
import signal
import subprocess
import sys
import time

import numpy
import pytest
from processes import alive, wait_for
from threadpoolctl import threadpool_info, threadpool_limits

from lrsplice.runtime.errors import InputError, LrspliceError
from lrsplice.runtime.executor import Executor, no_workers_left

SLEEPERS = """
import os, sys, time
from pathlib import Path
from lrsplice.runtime.executor import Executor
def sleep(task):
    Path(sys.argv[1], str(os.getpid())).touch()
    time.sleep(60)
list(Executor(2).map(sleep, range(9)))
"""


def mixed(task):
    logging.getLogger("lrsplice.somewhere").warning("task %d", task)
    if task == 30:
        raise InputError("bad record")
    if task == 40:
        os.kill(os.getpid(), signal.SIGKILL)
    time.sleep(0.05 if task == 0 else 0)
    return task, os.getpid()


def test_results_and_warnings_come_in_task_order(caplog):
    tasks, workers = zip(*Executor(3).map(mixed, range(20)), strict=True)
    assert tasks == tuple(range(20)) and os.getpid() not in workers and len(set(workers)) > 1
    assert caplog.messages == [f"task {task}" for task in range(20)]
    assert not any(map(alive, workers))


@pytest.mark.parametrize(("task", "error", "text"), [(30, InputError, "bad record"), (40, LrspliceError, "was killed")])
def test_a_failure_reaches_the_caller(task, error, text):
    with pytest.raises(error, match=text):
        list(Executor(2).map(mixed, [1, task, 2]))


def test_workers_stop_when_the_caller_fails_between_results():
    with pytest.raises(ZeroDivisionError), no_workers_left():
        results = Executor(2).map(mixed, range(20))
        _, worker = next(results)
        raise ZeroDivisionError
    assert not alive(worker)


@pytest.mark.parametrize("sign", [signal.SIGINT, signal.SIGKILL])
def test_no_worker_outlives_its_parent(tmp_path, sign):
    with subprocess.Popen(
        [sys.executable, "-c", SLEEPERS, tmp_path],
        stderr=subprocess.DEVNULL,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as parent:
        wait_for(lambda: len(list(tmp_path.iterdir())) == 2)
        parent.send_signal(sign)
        parent.wait(20)
    wait_for(lambda: not any(alive(int(path.name)) for path in tmp_path.iterdir()), 20)


def blas_threads(_task):
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_workers_use_one_blas_thread():
    with threadpool_limits(2):
        assert list(Executor(2).map(blas_threads, numpy.arange(2))) == [{1}, {1}]
