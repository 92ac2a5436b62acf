"""Fusion calling as a step of discovery, between finding the isoforms and naming them."""

from collections.abc import Iterable, Sequence

from lrsplice.discover.fusions.calling import call_fusions
from lrsplice.discover.fusions.clips import clip_joins
from lrsplice.discover.fusions.fusion import Fusion
from lrsplice.discover.fusions.joins import ReadKey
from lrsplice.discover.output.tables import Totals
from lrsplice.io.annotation.lookup import GeneLookup
from lrsplice.io.genome import Genome
from lrsplice.model.intervals import IntervalIndex
from lrsplice.model.long_reads import LongSample
from lrsplice.model.transcript import Transcript
from lrsplice.runtime.executor import Executor


def find_fusions(
    batches: Sequence[Totals],
    counted: Iterable[Transcript],
    annotation: GeneLookup,
    samples: Sequence[LongSample],
    genome: Genome,
    executor: Executor,
) -> tuple[list[Fusion], dict[int, set[ReadKey]]]:
    """The candidates, and by batch the reads of those that are fusions. `counted` is a catalog that was given.

    Those batches must be run again without these reads, which have counted as fragments of one partner.
    """
    joins = [join for batch in batches for join in batch.joins.joins]
    clipped = [site for batch in batches for site in batch.joins.clipped]
    if not joins and not clipped:
        return [], {}
    transcripts = {t.id: t for t in counted}
    transcripts |= {name: entry.transcript for batch in batches for name, entry in batch.entries.items()}
    isoforms = [
        (transcripts[name], reads.total)
        for batch in batches
        for name, reads in batch.isoform_reads.items()
        if reads.total
    ]
    joins += clip_joins(clipped, (t for t, _ in isoforms), genome)
    fusions = call_fusions(joins, isoforms, annotation, samples, genome, executor)
    extents = IntervalIndex(
        (contig, *span, number) for number, batch in enumerate(batches) for contig, span in batch.joins.extents.items()
    )
    fused: dict[int, set[ReadKey]] = {}
    for fusion in fusions:
        for read, (contig, start) in () if fusion.rejection else fusion.primaries.items():
            for number in extents.overlapping(contig, start, start + 1):
                fused.setdefault(number, set()).add(read)
    return fusions, dict(sorted(fused.items()))
