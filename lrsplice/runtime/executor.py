"""The one way to run work in parallel."""

import os
import signal
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from multiprocessing import get_context
from typing import TypeVar

from lrsplice.runtime.errors import LrspliceError

T = TypeVar("T")
R = TypeVar("R")

TASKS_AHEAD = 4  # per worker: enough to ride out a slow task, few enough to bound waiting results


def default_threads() -> int:
    return min(8, len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1)


@dataclass(frozen=True)
class Executor:
    """Runs a module-level function over tasks. Results come in task order, whatever the worker count."""

    threads: int = 1

    def map(self, function: Callable[[T], R], tasks: Iterable[T]) -> Iterator[R]:
        if self.threads == 1:
            yield from map(function, tasks)
            return
        ignore_interrupt = signal.SIGINT, signal.SIG_IGN
        with ProcessPoolExecutor(self.threads, get_context("fork"), signal.signal, ignore_interrupt) as pool:
            pending: deque[Future[R]] = deque()
            try:
                for task in tasks:
                    pending.append(pool.submit(function, task))
                    if len(pending) > TASKS_AHEAD * self.threads:
                        yield pending.popleft().result()
                while pending:
                    yield pending.popleft().result()
            except BrokenProcessPool as error:
                raise LrspliceError("A worker was killed, probably for lack of memory. Try fewer --threads.") from error
            finally:
                pool.shutdown(cancel_futures=True)
