"""Spliced alignment in parallel: on threads that share one index, or on a cluster's workers, which each load it."""

import subprocess
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import cached_property, partial
from itertools import chain
from pathlib import Path

import mappy

from lrsplice.io.bam import Hit
from lrsplice.io.genome import Genome
from lrsplice.longreads.align import minimap
from lrsplice.longreads.align.long_introns import LongIntrons
from lrsplice.model.long_reads import Read
from lrsplice.runtime.errors import InputError
from lrsplice.runtime.executor import Executor, on_cluster

THREAD_BASES, CLUSTER_BASES = 20_000, 250_000  # in a task; the latter is about a second of work


class SplicedAligner(ExitStack):
    """Loads the index when the first read needs it, and frees it on leaving the `with` block."""

    def __init__(self, genome: Genome, index: Path | None, long: LongIntrons, work: Path, executor: Executor) -> None:
        super().__init__()
        self._genome, self._index, self._long, self._work, self._executor = genome, index, long, work, executor

    def align(self, reads: Sequence[Read]) -> Iterator[list[Hit]]:
        """Each read's alignments, the primary one first."""
        if not reads:
            return iter(())
        work = partial(_align_reads, self._reference, self._long)
        if on_cluster():
            return chain.from_iterable(self._executor.map(work, minimap.batches(reads, CLUSTER_BASES)))
        in_order = map if self._executor.threads == 1 else self._threads.map
        return chain.from_iterable(in_order(work, minimap.batches(reads, THREAD_BASES)))

    @cached_property
    def _threads(self) -> ThreadPoolExecutor:
        threads = ThreadPoolExecutor(self._executor.threads)  # mappy releases the GIL while it aligns
        self.callback(threads.shutdown, cancel_futures=True)
        return threads

    @cached_property
    def _reference(self) -> Path:
        threads, max_intron = self._executor.threads, self._long.shortest
        if not on_cluster():
            return self.enter_context(minimap.loaded_index(self._genome, self._index, threads, max_intron))
        self.callback(self._executor.on_lasting_workers, minimap.unload)
        index = self._index or self._work / "genome.mmi"
        list(self._executor.map(partial(_save_index_apart, self._genome, threads), [index]))
        return index


def _align_reads(reference: Path, long: LongIntrons, reads: list[Read]) -> list[list[Hit]]:
    aligner, buffer = minimap.aligner_of(reference, long.shortest), mappy.ThreadBuffer()
    # The name seeds the choice among equally good places, which spreads reads over identical paralogues.
    found = (aligner.map(read.bases, buf=buffer, name=read.name) if read.bases else () for read in reads)
    return [
        long.joined(aligner, read.bases, list(map(minimap.hit_of, hits)))
        for read, hits in zip(reads, found, strict=True)
    ]


def _save_index_apart(genome: Genome, threads: int, index: Path) -> None:
    """In a process of its own: mappy holds the GIL for minutes, and Dask restarts a worker that is silent so long."""
    arguments = genome.path, genome.index, genome, index, threads
    done = subprocess.run([sys.executable, "-m", __name__, *map(str, arguments)], capture_output=True, text=True)
    if done.returncode:
        raise InputError(done.stderr.strip() or "Indexing the genome was killed, probably for lack of memory.")


if __name__ == "__main__":
    *files, saved = map(Path, sys.argv[1:5])
    try:
        with minimap.loaded_index(Genome(*files), saved, int(sys.argv[5]), minimap.USUAL_MAX_INTRON):
            pass
    except (InputError, OSError) as error:
        sys.exit(str(error))
