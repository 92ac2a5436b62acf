"""Spliced alignment in parallel: on threads that share one index, or on a cluster's workers, which each load it."""

import logging
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import cached_property, partial
from itertools import chain
from pathlib import Path

from lrsplice.io.bam import Hit
from lrsplice.io.genome import Genome
from lrsplice.longreads.align import index_builder, minimap
from lrsplice.longreads.align.index import DENSE, Seeding
from lrsplice.longreads.align.long_introns import LongIntrons
from lrsplice.longreads.align.terminal_exons import with_terminal_exons
from lrsplice.model.long_reads import Read
from lrsplice.runtime.executor import Executor, on_cluster

log = logging.getLogger(__name__)

BUILT_APART = 200_000_000  # bases of a genome, from which the index is built in a process of its own
THREAD_BASES, CLUSTER_BASES = 20_000, 250_000  # in a task; the latter is about a second of work


class SplicedAligner(ExitStack):
    """Loads the index when the first read needs it, and frees it on leaving the `with` block."""

    def __init__(
        self, genome: Genome, index: Path | None, seeding: Seeding, long: LongIntrons, work: Path, executor: Executor
    ) -> None:
        super().__init__()
        self._genome, self._index, self._seeding, self._long, self._executor = genome, index, seeding, long, executor
        self._wait_for_index: Callable[[], None] | None = None
        to_build = not (index and index.exists())
        if to_build:
            log.info("Building the alignment index of %s.", genome)
        if on_cluster() or (to_build and sum(genome.lengths.values()) >= BUILT_APART):
            self._index = index or work / "genome.mmi"
            self._wait_for_index = self._start_building(self._index)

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

    def _start_building(self, index: Path) -> Callable[[], None] | None:
        """With several threads the build runs on while the templates are prepared. Return how to wait for it."""
        threads = self._executor.threads
        if threads > 1 and not on_cluster():
            return self.enter_context(index_builder.building(self._genome, index, self._seeding, threads))
        list(self._executor.map(partial(index_builder.build, self._genome, self._seeding, threads), [index]))
        return None

    @cached_property
    def _reference(self) -> Path:
        if self._wait_for_index:
            self._wait_for_index()
        if self._index and on_cluster():
            return self._index
        threads, max_intron = self._executor.threads, self._long.shortest
        return self.enter_context(minimap.loaded_index(self._genome, self._index, self._seeding, threads, max_intron))


def _align_reads(reference: Path, long: LongIntrons, reads: list[Read]) -> list[list[Hit]]:
    aligner, aligned = minimap.aligner_of(reference, long.shortest), []
    for read in reads:
        hits = long.joined(aligner, read.bases, minimap.hits_of(aligner, read.bases, read.name))
        if aligner.w > DENSE.window:
            hits = with_terminal_exons(aligner, read.bases, hits, long.shortest)
        aligned.append(hits)
    return aligned
