"""Whether two places on one strand lie in one gene, in neighbouring genes or in distant ones."""

from collections.abc import Sequence
from statistics import median_high, median_low
from typing import Literal

from lrsplice.discover.fusions.parameters import READ_THROUGH_REACH, WOBBLE
from lrsplice.model.transcript import Interval, Transcript

Relation = Literal["same_gene", "read_through", "distant"]


def relation(skipped: Interval, known: Sequence[Transcript], found: Sequence[Transcript]) -> Relation:
    """`skipped` is what a read leaves out, as if it were an intron. The transcripts are those of its strand.

    Those that were `found` in the reads may include the fusion itself, which proves nothing.
    """
    start, end = skipped
    genes_left = {t.gene_id for t in known if t.start < start <= t.end}
    genes_right = {t.gene_id for t in known if t.start <= end < t.end}
    if genes_left & genes_right:
        return "same_gene"
    # An annotated gene reaches as far as any of its transcripts. The furthest in the reads may be a read-through.
    found_ends = [t.end for t in found if t.start < start <= t.end + WOBBLE < end]
    found_starts = [t.start for t in found if start < t.start - WOBBLE <= end < t.end]
    left_end = max((t.end for t in known if t.gene_id in genes_left), default=median_low(found_ends or [start]))
    right_start = min((t.start for t in known if t.gene_id in genes_right), default=median_high(found_starts or [end]))
    if left_end > right_start:
        return "same_gene" if not known else "read_through"
    for t in found:
        if t.start < start and end < t.end and any(left_end < a and b < right_start for a, b in t.exons):
            return "same_gene"
    # Annotations put many pseudogenes and silent RNAs between genes, and polymerases pass those.
    coding = [t for t in known if t.cds]
    genes = coding + [t for t in (found if coding else [*known, *found]) if len(t.exons) > 1]
    between = any(left_end < t.start and t.end < right_start for t in genes)
    if between or right_start - left_end > READ_THROUGH_REACH:
        return "distant"
    return "read_through"
