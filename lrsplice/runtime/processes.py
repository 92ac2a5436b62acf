"""Workers on this machine.

The standard process pool cannot stop a running task, and hangs if a worker is killed while it answers.
"""

import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from queue import SimpleQueue

from lrsplice.runtime.errors import LrspliceError
from lrsplice.runtime.tasks import perform


class Processes:
    """Forked, so they share what this process has loaded. A thread for each keeps it fed."""

    def __init__(self, function: bytes, count: int) -> None:
        self.count, self._idle, self._processes = count, SimpleQueue[Connection](), list[BaseProcess]()
        self._feeders = ThreadPoolExecutor(count)
        try:
            with _interrupt_put_off():
                for _ in range(count):
                    self._fork(function)
        except BaseException:
            self.stop()
            raise

    def submit(self, task: bytes) -> Future[bytes]:
        return self._feeders.submit(self._ask, task)

    def stop(self) -> None:
        for process in self._processes:
            process.kill()
        self._feeders.shutdown(cancel_futures=True)
        while self._processes:
            self._processes.pop().join()
        while not self._idle.empty():
            self._idle.get().close()

    def _fork(self, function: bytes) -> None:
        context = multiprocessing.get_context("fork")
        ours, theirs = context.Pipe()
        process = context.Process(target=_serve, args=(function, theirs), daemon=True)
        process.start()
        theirs.close()
        self._processes.append(process)
        self._idle.put(ours)

    def _ask(self, task: bytes) -> bytes:
        worker = self._idle.get()
        try:
            worker.send_bytes(task)
            return worker.recv_bytes()
        except (EOFError, OSError) as error:
            raise LrspliceError(
                "A worker was killed, probably for lack of memory. Run the command again, with fewer --threads."
            ) from error
        finally:
            self._idle.put(worker)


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


def _serve(function: bytes, parent: Connection) -> None:
    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C ends it at once, even inside compiled code
    threading.Thread(target=_end_with_parent, daemon=True).start()
    try:
        while True:
            parent.send_bytes(perform(function, parent.recv_bytes()))
    except (EOFError, OSError):
        os._exit(1)


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
