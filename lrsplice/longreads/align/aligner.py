"""From a sample's reads to SAM records: by templates where that pays, and else by minimap2 alone."""

import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from lrsplice.io.annotation.lookup import GeneLookup
from lrsplice.io.genome import Genome
from lrsplice.longreads.align import minimap, rounds
from lrsplice.longreads.align.fitting import fit_reads, open_fitter
from lrsplice.longreads.align.flat_genome import LARGEST_GENOME, CopyFinder, FlatGenome
from lrsplice.longreads.align.index import DENSE, seeding_for
from lrsplice.longreads.align.long_introns import LongIntrons
from lrsplice.longreads.align.options import ALIGNER, AlignerName
from lrsplice.longreads.align.spliced import SplicedAligner
from lrsplice.longreads.align.templates import Templates
from lrsplice.model.long_reads import Read
from lrsplice.model.transcript import Interval, merge_intervals
from lrsplice.runtime.executor import Executor
from lrsplice.runtime.memory import return_free_memory
from lrsplice.runtime.record import file_crc

UNANNOTATED_MAX_INTRON = 1_250_000  # covers the longest in human and mouse
FEWEST_BASES = 500_000  # of a sample, for templates to pay
GENOME_COST, EXON_COST = 40, 4  # preparing so many of their bases for templates takes one read base more


@dataclass(frozen=True)
class AlignmentSettings:
    aligner: AlignerName = ALIGNER.default
    max_intron: int | None = None
    annotation: GeneLookup | None = None

    @property
    def description(self) -> str:
        return minimap.DESCRIPTION + (", with templates" if self.aligner == "templates" else "")

    def record(self) -> dict[str, Any]:
        """All that bears on the alignments, to tell whether earlier ones can be reused."""
        annotation = f"CRC {file_crc(self.annotation.path):08x}" if self.annotation else None
        return {"aligner": self.description, "max_intron": self.max_intron, "annotation": annotation}


class Aligner(ExitStack):
    """Holds its workers, the index and files in `work` until the `with` block ends."""

    def __init__(
        self, genome: Genome, settings: AlignmentSettings, index: Path | None, work: Path, executor: Executor
    ) -> None:
        super().__init__()
        self._genome, self._settings, self._work = genome, settings, work
        self._workers = executor.workers
        self._exons, self._introns = _structures(settings.annotation, genome)
        self._long = self._long_introns()
        self.callback(_free_memory)
        self.callback(executor.on_lasting_workers, _free_memory)
        # Started now, before the index is loaded: forking a process of many gigabytes is slow.
        self._fit = self.enter_context(executor.kept_workers(fit_reads))
        self._seeding = seeding_for(genome) if settings.aligner == "templates" else DENSE
        self._spliced = self.enter_context(SplicedAligner(genome, index, self._seeding, self._long, work, executor))

    def align(self, reads: Iterable[Read]) -> tuple[Iterator[list[str]], Counter[str]]:
        """A sample's SAM records, a few at a time, and a count of its reads that grows as they come."""
        sample = rounds.Rounds(self._spliced, self._fit, Path(tempfile.mkdtemp(dir=self._work)))
        blocks, bases = rounds.blocks_of(reads, ahead=self._workers > 1)
        if self._templates_pay(bases):
            return sample.with_templates(blocks, self._annotated.for_sample()), sample.tally
        return sample.without_templates(blocks), sample.tally

    def _templates_pay(self, bases: int) -> bool:
        genome = sum(self._genome.lengths.values())
        exons = sum(end - start for own in self._exons.values() for start, end in own)
        # For a large genome, the sparse index has already saved more time than the preparation takes.
        cost = genome // GENOME_COST + exons // EXON_COST if self._seeding == DENSE else 0
        needed = min(rounds.BLOCK_BASES, max(FEWEST_BASES, cost))
        return self._settings.aligner == "templates" and bases >= needed and genome <= LARGEST_GENOME

    @cached_property
    def _annotated(self) -> Templates:
        finder = CopyFinder(FlatGenome.write(self._genome, self._work / "genome.bases"))
        templates = Templates(finder, self._long.shortest, self._long.longest)
        for contig, exons in self._exons.items():
            templates.add_annotated(contig, exons, self._introns[contig])
        templates.index_exons(self._work / "annotated")
        return templates

    def _long_introns(self) -> LongIntrons:
        usual, limit = minimap.USUAL_MAX_INTRON, self._settings.max_intron
        if limit:
            return LongIntrons(limit, limit, {})
        known = {contig: [(a, b) for a, b in own if b - a > usual] for contig, own in self._introns.items()}
        known = {contig: sorted(own) for contig, own in known.items() if own}
        longest = max((end - start for own in known.values() for start, end in own), default=usual)
        if self._settings.aligner == "minimap2":
            return LongIntrons(longest, longest, {})
        return LongIntrons(usual, max(longest, UNANNOTATED_MAX_INTRON), known)


def _structures(
    annotation: GeneLookup | None, genome: Genome
) -> tuple[dict[str, list[Interval]], dict[str, set[Interval]]]:
    """The annotation's merged exons and its introns, by contig."""
    exons, introns = {}, {}
    if annotation:
        with annotation.open() as fetch:
            for contig, length in genome.lengths.items():
                if transcripts := [own for own in fetch(contig, 0, length) if own.end <= length]:
                    exons[contig] = merge_intervals({exon for own in transcripts for exon in own.exons})
                    introns[contig] = {intron for own in transcripts for intron in own.introns}
    return exons, introns


def _free_memory() -> None:
    open_fitter.cache_clear()
    minimap.unload()
    return_free_memory()
