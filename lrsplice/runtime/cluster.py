"""Workers of a Dask scheduler, which share a file system with this process."""

import logging
import os
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import chdir, contextmanager, suppress
from typing import Any
from weakref import WeakSet

from distributed import Client, Future, KilledWorker

from lrsplice.runtime.errors import LrspliceError
from lrsplice.runtime.tasks import perform
from lrsplice.version import VERSION

log = logging.getLogger(__name__)

CONNECT_SECONDS, RECOUNT_SECONDS = 15, 5

# The working directory, the log and htslib's handles belong to a whole process.
_one_task_at_a_time = threading.Lock()


class Cluster:
    def __init__(self, scheduler: Any) -> None:
        address = str(getattr(scheduler, "scheduler_address", scheduler))
        self.address, self._workers, self._counted = address, 0, -float(RECOUNT_SECONDS)
        place = {"scheduler_file": address} if address.endswith(".json") else {"address": scheduler}
        if "scheduler_file" in place and not os.path.isfile(address):
            raise LrspliceError(f"{address} does not exist. Start dask scheduler with --scheduler-file first.")
        try:
            self.client = Client(**place, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError, TypeError, KeyError) as error:
            raise LrspliceError(
                f"No Dask scheduler answers at {address} ({error}). Give the address that dask scheduler printed."
            ) from error
        threads = self.client.nthreads().values()
        log.info("Connected to %s, which has %d worker(s)%s.", address, len(threads), "" if threads else " so far")
        if max(threads, default=1) > 1:
            log.warning("A worker runs one task at a time, whatever its threads. Start more, with --nthreads 1.")

    @property
    def workers(self) -> int:
        """How many there are now: a queue grants them and takes them away."""
        if time.monotonic() > self._counted + RECOUNT_SECONDS:
            with self.explained():
                self._workers, self._counted = len(self.client.nthreads()), time.monotonic()
        return max(1, self._workers)

    def on_every_worker(self, function: Callable[[], None]) -> None:
        with suppress(OSError, RuntimeError):
            self.client.run(function, on_error="ignore")

    def close(self) -> None:
        self.client.close()

    @contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except KilledWorker as error:
            raise LrspliceError(
                "Several workers died on one task, probably for lack of memory. Give each more, and run again."
            ) from error
        except (CancelledError, OSError, RuntimeError) as error:
            raise LrspliceError(
                f"The scheduler at {self.address} stopped working ({error}). Check that it and its workers run "
                "where lrsplice is installed, and run the command again."
            ) from error


class ClusterWorkers:
    """Tasks carry file names and small records. The scheduler runs those of a lost worker again."""

    def __init__(self, function: bytes, cluster: Cluster) -> None:
        self._cluster, self._futures = cluster, WeakSet[Future]()
        # As a task's result, the function travels to each worker once, and outlives any of them.
        self._function = self._send(bytes, function)

    @property
    def count(self) -> int:
        return self._cluster.workers

    def submit(self, task: bytes) -> Future:
        return self._send(_perform_in, os.getcwd(), VERSION, self._function, task)

    def result(self, future: Future) -> bytes:
        with self._cluster.explained():
            return future.result()

    def stop(self) -> None:
        for future in list(self._futures):
            future.release()

    def _send(self, function: Callable[..., bytes], *arguments: object) -> Future:
        with self._cluster.explained():
            future = self._cluster.client.submit(function, *arguments, key=f"lrsplice-{uuid.uuid4().hex}")
        self._futures.add(future)
        return future


def _perform_in(folder: str, version: str, function: bytes, task: bytes) -> bytes:
    if version != VERSION:
        raise LrspliceError(f"A worker has lrsplice {VERSION}, not {version}. Start it from the same environment.")
    if not os.path.isdir(folder):
        raise LrspliceError(f"A worker cannot see {folder}. Run from a folder that all machines share.")
    with _one_task_at_a_time, chdir(folder):
        return perform(function, task)
