"""Watching processes that a test has started."""

import multiprocessing
import time
from contextlib import contextmanager

import psutil


@contextmanager
def forked(function):
    """Run it in a copy of this process, which need not import anything. Leaving the block is kill -9."""
    process = multiprocessing.get_context("fork").Process(target=function)
    process.start()
    try:
        yield process
    finally:
        process.kill()
        process.join()


def alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.005)
    return found
