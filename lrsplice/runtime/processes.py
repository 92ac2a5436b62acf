"""Workers on this machine, in a pebble pool: unlike the standard one, it can stop a task that is running."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import Future
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager

import pebble

from lrsplice.runtime.errors import LrspliceError
from lrsplice.runtime.tasks import perform

# Forking saves each worker its imports, but is safe only on Linux. No task relies on what a fork inherits.
START_METHOD = "fork" if sys.platform == "linux" else "spawn"
KILLED = "A worker was killed, probably for lack of memory. Run the command again, with fewer --threads."
pebble.CONSTS.sleep_unit = 0.02  # stopping a pool takes one such sleep

_function = b""  # in a worker: the pickled function, which is sent once and not with every task


class Processes:
    def __init__(self, function: bytes, count: int) -> None:
        self.count = count
        context = multiprocessing.get_context(START_METHOD)
        self._pool = pebble.ProcessPool(count, initializer=_prepare, initargs=[function], context=context)
        try:
            with _interrupt_put_off():
                self._check()  # which starts the workers
        except BaseException:
            self.stop()
            raise

    def submit(self, task: bytes) -> Future[bytes]:
        self._check()
        return self._pool.schedule(_perform, [task])

    def result(self, future: Future[bytes]) -> bytes:
        try:
            return future.result()
        except (pebble.ProcessExpired, BrokenProcessPool) as error:
            raise LrspliceError(KILLED) from error

    def stop(self) -> None:
        self._pool.stop()
        self._pool.join()

    def _check(self) -> None:
        if not self._pool.active:
            raise LrspliceError(KILLED)


@contextmanager
def _interrupt_put_off() -> Iterator[None]:
    """Python would swallow a KeyboardInterrupt that struck in one of the hooks around a fork."""
    usual, struck = signal.getsignal(signal.SIGINT), []
    if not callable(usual) or threading.current_thread() is not threading.main_thread():
        yield
        return
    signal.signal(signal.SIGINT, lambda *_: struck.append(True))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, usual)
    if struck:
        signal.raise_signal(signal.SIGINT)


def _prepare(function: bytes) -> None:
    global _function
    _function = function
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # stop at once, even inside compiled code
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _perform(task: bytes) -> bytes:
    return perform(_function, task)


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
