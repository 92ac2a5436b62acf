"""Aligning one sample in rounds: reads that fit a template are done, and the others teach new templates.

Which reads share a round follows from the reads alone, so the workers do not change the result.
"""

import random
import shutil
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path

from lrsplice.io.bam import Hit, sam_lines
from lrsplice.longreads.align.fitting import PartialFit
from lrsplice.longreads.align.minimap import batches
from lrsplice.longreads.align.spliced import SplicedAligner
from lrsplice.longreads.align.templates import SavedTemplates, Templates
from lrsplice.model.long_reads import Read

BLOCK_BASES = 50_000_000  # held in memory and shuffled, because reads from a sorted BAM come gene by gene
TASK_BASES = 300_000
FEWEST_MISFIT_BASES = 100_000  # between two updates of the templates
UPDATE_BASES = 1_200_000  # saving so many indexed bases takes a tenth of the time of splice-aligning those misfits

FitTasks = Callable[[Iterable[tuple[SavedTemplates, list[Read]]]], Iterator[list[str | PartialFit | None]]]


class Rounds:
    """`tally` counts the `reads`, those that were `mapped`, those that `fitted` and those that were `patched`."""

    def __init__(self, spliced: SplicedAligner, fit: FitTasks, work: Path) -> None:
        self._spliced, self._fit, self._work = spliced, fit, work
        self.tally = Counter[str]()
        self._saved: SavedTemplates | None = None
        self._updates = self._misfit_bases = 0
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
        if self._saved:
            shutil.rmtree(self._saved.folder)

    def _round(self, waiting: list[Read], templates: Templates) -> Iterator[list[str]]:
        """Take reads from the end of `waiting`, as many as should give one update's worth of misfits."""
        # The first updates come sooner than their cost suggests, because they bring the adapters.
        budget = FEWEST_MISFIT_BASES * max(1, min(3**self._updates, templates.indexed_bases // UPDATE_BASES))
        saved = self._saved if self._saved and self._misfit_bases < budget // 2 else self._update(templates)
        reads = _take(waiting, self._round_bases)
        misfits, partial = yield from self._fit_all(reads, saved)
        patch_bases = sum(len(patch) for _, fit in partial for patch in fit.patches)
        expected = budget * _bases(reads) // max(1, _bases(misfits) + patch_bases)
        self._round_bases = max(budget, min(expected, 3 * self._round_bases, BLOCK_BASES))
        whole = _take(misfits, 2 * budget)
        waiting += misfits  # if there are many more than expected, most will fit in the next round
        whole += yield from self._complete(partial, templates)
        self._misfit_bases += _bases(whole) + patch_bases
        yield from self._splice_align(whole, templates)

    def _fit_all(
        self, reads: list[Read], saved: SavedTemplates
    ) -> Generator[list[str], None, tuple[list[Read], list[tuple[Read, PartialFit]]]]:
        """Yield the records of the reads that fit. Return those that do not, and those that fit in part."""
        tasks, misfits, partial = list(batches(reads, TASK_BASES)), list[Read](), list[tuple[Read, PartialFit]]()
        for task, fits in zip(tasks, self._fit((saved, task) for task in tasks), strict=True):
            misfits += [read for read, fit in zip(task, fits, strict=True) if fit is None]
            partial += [(read, fit) for read, fit in zip(task, fits, strict=True) if isinstance(fit, PartialFit)]
            records = [fit for fit in fits if isinstance(fit, str)]
            self.tally.update(reads=len(records), mapped=len(records), fitted=len(records))
            yield records
        return misfits, partial

    def _complete(
        self, partial: list[tuple[Read, PartialFit]], templates: Templates
    ) -> Generator[list[str], None, list[Read]]:
        """Yield the records of the fits that their patches complete, and return the other reads."""
        aligned = self._spliced.align([Read(read.name, patch, None) for read, fit in partial for patch in fit.patches])
        failed = []
        for read, fit in partial:
            if hit := fit.completed([next(aligned) for _ in fit.patches]):
                self.tally["patched"] += 1
                yield self._records(read, [hit], templates)
            else:
                failed.append(read)
        return failed

    def _update(self, templates: Templates) -> SavedTemplates:
        if self._saved:
            shutil.rmtree(self._saved.folder)
        self._updates += 1
        self._saved, self._misfit_bases = templates.save(self._work / f"templates{self._updates}"), 0
        return self._saved

    def _splice_align(self, reads: Sequence[Read], templates: Templates | None) -> Iterator[list[str]]:
        for read, hits in zip(reads, self._spliced.align(reads), strict=True):
            yield self._records(read, hits, templates)

    def _records(self, read: Read, hits: Sequence[Hit], templates: Templates | None) -> list[str]:
        self.tally.update(reads=1, mapped=bool(hits))
        if templates:
            templates.learn(read, hits)
        return sam_lines(read, hits)


def blocks_of(reads: Iterable[Read]) -> tuple[Iterator[list[Read]], int]:
    """The reads in blocks, and the bases of the first block, which tell a small sample."""
    blocks = batches(reads, BLOCK_BASES)
    first = next(blocks, [])
    return chain([first], blocks), _bases(first)


def _take(reads: list[Read], bases: int) -> list[Read]:
    taken = []
    while reads and bases > 0:
        taken.append(reads.pop())
        bases -= len(taken[-1].bases)
    return taken


def _bases(reads: Iterable[Read]) -> int:
    return sum(len(read.bases) for read in reads)
