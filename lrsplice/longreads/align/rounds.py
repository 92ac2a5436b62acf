"""Aligning one sample in rounds: reads that fit a template are done, and the others teach new templates.

Which reads share a round follows from the reads alone, so the workers do not change the result.
"""

import random
import shutil
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from pathlib import Path

from lrsplice.io.bam import sam_lines
from lrsplice.longreads.align.fitting import DoubtedFit
from lrsplice.longreads.align.minimap import batches
from lrsplice.longreads.align.spliced import SplicedAligner
from lrsplice.longreads.align.templates import SavedTemplates, Templates
from lrsplice.model.long_reads import Read

BLOCK_BASES = 50_000_000  # held in memory and shuffled, because reads from a sorted BAM come gene by gene
TASK_BASES = 300_000
FEWEST_MISFIT_BASES = 100_000  # between two updates of the templates
UPDATE_BASES = 1_200_000  # saving so many indexed bases takes a tenth of the time of splice-aligning those misfits

FitTasks = Callable[[Iterable[tuple[SavedTemplates, list[Read]]]], Iterator[list[str | DoubtedFit | None]]]


class Rounds:
    """`tally` counts the `reads`, those that were `mapped`, those that `fitted` and those that were `patched`."""

    def __init__(self, spliced: SplicedAligner, fit: FitTasks, work: Path) -> None:
        self._spliced, self._fit, self._work = spliced, fit, work
        self.tally = Counter[str]()
        self._saved: SavedTemplates | None = None
        self._updates = 0
        self._misfit_bases = self._unindexed_bases = 0  # since the last update, and the last of the exons
        self._round_bases = FEWEST_MISFIT_BASES

    def without_templates(self, blocks: Iterable[list[Read]]) -> Iterator[list[str]]:
        """The SAM records of a few reads at a time."""
        for block in blocks:
            yield from self._splice_align(block, None)

    def with_templates(self, blocks: Iterable[list[Read]], templates: Templates) -> Iterator[list[str]]:
        """As `without_templates`."""
        shuffler = random.Random(0)
        for waiting in blocks:
            shuffler.shuffle(waiting)
            while waiting:
                yield from self._round(waiting, templates)
        shutil.rmtree(self._work)

    def _round(self, waiting: list[Read], templates: Templates) -> Iterator[list[str]]:
        """Take reads from the end of `waiting`, as many as should give one update's worth of misfits."""
        # The first updates come sooner than their cost suggests, because they bring the adapters.
        budget = min(FEWEST_MISFIT_BASES * 3**self._updates, _exon_budget(templates))
        saved = self._saved if self._saved and self._misfit_bases < budget // 2 else self._update(templates)
        reads = _take(waiting, self._round_bases)
        misfits, doubted_bases = yield from self._fit_all(reads, saved, templates)
        expected = budget * _bases(reads) // max(1, _bases(misfits) + doubted_bases)
        self._round_bases = max(budget, min(expected, 3 * self._round_bases, BLOCK_BASES))
        whole = _take(misfits, 2 * budget)
        waiting += misfits  # if there are many more than expected, most will fit in the next round
        self._misfit_bases += _bases(whole) + doubted_bases
        self._unindexed_bases += _bases(whole) + doubted_bases
        yield from self._splice_align(whole, templates)

    def _fit_all(
        self, reads: list[Read], saved: SavedTemplates, templates: Templates
    ) -> Generator[list[str], None, tuple[list[Read], int]]:
        """Yield the records of the reads that fit. Return the other reads, and how many bases were in doubt."""
        tasks, misfits, clipped = list(batches(reads, TASK_BASES)), list[Read](), list[tuple[Read, DoubtedFit]]()
        doubted_bases = 0
        for task, fits in zip(tasks, self._fit((saved, task) for task in tasks), strict=True):
            records = [fit for fit in fits if isinstance(fit, str)]
            self.tally.update(reads=len(records), mapped=len(records), fitted=len(records))
            for read, fit in zip(task, fits, strict=True):
                if fit is None:
                    misfits.append(read)
                elif isinstance(fit, DoubtedFit):
                    doubted_bases += fit.doubted_bases
                    if fit.clips:
                        clipped.append((read, fit))
                    else:
                        records.append(self._accepted(read, fit, templates))
            yield records
        aligned = self._spliced.align([Read(read.name, clip, None) for read, fit in clipped for clip in fit.clips])
        for read, fit in clipped:
            parts = [part for _ in fit.clips for part in next(aligned)]
            if not all(part.secondary or fit.holds(part) for part in parts):
                misfits.append(read)
            else:
                yield [self._accepted(read, fit, templates)]
        return misfits, doubted_bases

    def _accepted(self, read: Read, fit: DoubtedFit, templates: Templates) -> str:
        self.tally.update(["reads", "mapped", "patched" if fit.patches else "fitted"])
        templates.learn(read, [fit.hit])
        return fit.record

    def _update(self, templates: Templates) -> SavedTemplates:
        if self._saved:
            shutil.rmtree(self._saved.junctions)
        self._updates += 1
        if self._unindexed_bases >= _exon_budget(templates) // 2:
            templates.index_exons(self._work / f"exons{self._updates}")
            self._unindexed_bases = 0
        self._saved, self._misfit_bases = templates.save(self._work / f"junctions{self._updates}"), 0
        return self._saved

    def _splice_align(self, reads: Sequence[Read], templates: Templates | None) -> Iterator[list[str]]:
        for read, hits in zip(reads, self._spliced.align(reads), strict=True):
            self.tally.update(reads=1, mapped=bool(hits))
            if templates:
                templates.learn(read, hits)
            yield sam_lines(read, hits)


def blocks_of(reads: Iterable[Read], ahead: bool) -> tuple[Iterator[list[Read]], int]:
    """The reads in blocks, and the bases of the first block, which tell a small sample."""
    blocks = batches(reads, BLOCK_BASES)
    first = next(blocks, [])
    bases = _bases(first)
    return chain([first], _read_ahead(blocks) if ahead and bases >= BLOCK_BASES else blocks), bases


def _read_ahead(blocks: Iterator[list[Read]]) -> Iterator[list[Read]]:
    """Read the next block while the workers are busy with this one."""
    with ThreadPoolExecutor(1) as reader:
        coming = reader.submit(next, blocks, None)
        while block := coming.result():
            coming = reader.submit(next, blocks, None)
            yield block


def _exon_budget(templates: Templates) -> int:
    """The bases of misfits that are worth indexing the exons anew."""
    return FEWEST_MISFIT_BASES * max(1, templates.indexed_bases // UPDATE_BASES)


def _take(reads: list[Read], bases: int) -> list[Read]:
    taken = []
    while reads and bases > 0:
        taken.append(reads.pop())
        bases -= len(taken[-1].bases)
    return taken


def _bases(reads: Iterable[Read]) -> int:
    return sum(len(read.bases) for read in reads)
