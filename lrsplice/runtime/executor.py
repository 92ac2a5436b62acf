"""The one way to run work in parallel: in local processes, or inside `cluster` on a Dask scheduler's workers."""

import os
import pickle
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import chain, islice
from threading import get_ident
from typing import TYPE_CHECKING, Any, TypeVar

from lrsplice.runtime.errors import LrspliceError

if TYPE_CHECKING:
    from lrsplice.runtime.cluster import Cluster
    from lrsplice.runtime.tasks import Workers

T = TypeVar("T")
R = TypeVar("R")

TASKS_AHEAD = 4  # per worker: enough to ride out a slow task, few enough to bound waiting results

_cluster: ContextVar["Cluster | None"] = ContextVar("cluster", default=None)
_at_work: dict["Workers", tuple[int, int]] = {}  # with the process and thread that started them


def default_threads() -> int:
    return min(8, len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1)


def one_blas_thread() -> Any:
    """A context in which NumPy and SciPy use one thread. More would fight our workers, and change sums' rounding."""
    return _thread_pools(len(sys.modules)).limit(limits=1, user_api="blas")


@lru_cache(maxsize=1)
def _thread_pools(_imported_modules: int) -> Any:
    """Finding the loaded libraries takes milliseconds, so it is repeated only after an import."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@contextmanager
def cluster(scheduler: object) -> Iterator[None]:
    """Within this block, parallel work goes to Dask: to a scheduler's address or JSON file, or a cluster object."""
    try:
        from lrsplice.runtime.cluster import Cluster
    except ModuleNotFoundError as error:
        raise LrspliceError("A scheduler needs Dask. Install lrsplice with its extra: lrsplice[cluster].") from error
    with closing(Cluster(scheduler)) as connected:
        token = _cluster.set(connected)
        try:
            yield
        finally:
            _cluster.reset(token)


def on_cluster() -> bool:
    return _cluster.get() is not None


@contextmanager
def no_workers_left() -> Iterator[None]:
    """Stop the workers that the block leaves running, as it does if it fails between two of their results."""
    before = set(_at_work)
    try:
        yield
    finally:
        for workers, owner in list(_at_work.items()):
            if workers not in before and owner == (os.getpid(), get_ident()):
                workers.stop()


@dataclass(frozen=True)
class Executor:
    """Runs a module-level function over tasks. Results and messages come in task order, whatever the workers.

    A task may be run twice, and on another machine: it must get all it needs from its arguments and from files in
    the output's folder, and overwrite rather than append.
    """

    threads: int = 1

    @property
    def workers(self) -> int:
        return remote.workers if (remote := _cluster.get()) else self.threads

    def map(self, function: Callable[[T], R], tasks: Iterable[T]) -> Iterator[R]:
        tasks = iter(tasks)
        first = list(islice(tasks, self.threads))
        count, tasks = len(first), chain(iter(first), tasks)
        del first
        if count <= 1 and not on_cluster():
            yield from map(function, tasks)
            return
        with _started(function, count) as workers:
            yield from _in_order(workers, tasks)

    @contextmanager
    def kept_workers(self, function: Callable[[T], R]) -> Iterator[Callable[[Iterable[T]], Iterator[R]]]:
        """As `map`, for many rounds of tasks: the workers start now, and stay until the block ends."""
        if self.threads == 1 and not on_cluster():
            yield partial(map, function)
        else:
            with _started(function, self.threads) as workers:
                yield partial(_in_order, workers)

    def on_lasting_workers(self, function: Callable[[], None]) -> None:
        """Call it in each worker that outlives a `map`, such as to free what tasks have loaded."""
        if remote := _cluster.get():
            remote.on_every_worker(function)


@contextmanager
def _started(function: Callable[[T], R], count: int) -> Iterator["Workers"]:
    workers = _start(pickle.dumps(function), count)
    _at_work[workers] = os.getpid(), get_ident()
    try:
        yield workers
    finally:
        if _at_work.pop(workers)[0] == os.getpid():  # a forked copy of this generator owns no workers
            workers.stop()


def _in_order(workers: "Workers", tasks: Iterable[Any]) -> Iterator[Any]:
    from lrsplice.runtime.tasks import outcome

    pending: deque[Any] = deque()
    for task in tasks:
        pending.append(workers.submit(pickle.dumps(task)))
        if len(pending) > TASKS_AHEAD * workers.count:
            yield outcome(workers.result(pending.popleft()))
    while pending:
        yield outcome(workers.result(pending.popleft()))


def _start(function: bytes, count: int) -> "Workers":
    if remote := _cluster.get():
        from lrsplice.runtime.cluster import ClusterWorkers

        return ClusterWorkers(function, remote)
    from lrsplice.runtime.processes import Processes

    return Processes(function, count)
