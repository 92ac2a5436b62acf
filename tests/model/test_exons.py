"""The arithmetic on exons, against sets of bases."""

from hypothesis import given, strategies as st

from lrsplice.model.sequence import translate, translate_everywhere
from lrsplice.model.transcript import (
    Transcript,
    exons_of,
    introns_of,
    introns_within,
    merge_intervals,
    shared_bases,
    total_length,
)

INTERVALS = st.lists(
    st.tuples(st.integers(-40, 40), st.integers(1, 15)).map(lambda own: (own[0], sum(own))), min_size=1
)


def bases(intervals):
    return {at for start, end in intervals for at in range(start, end)}


@given(INTERVALS, INTERVALS)
def test_unions_and_overlaps(first, second):
    a, b = merge_intervals(first), merge_intervals(second)
    assert bases(a) == bases(first) and total_length(a) == len(bases(first))
    assert all(start < end for start, end in introns_of(a))
    assert exons_of(a[0][0], introns_of(a), a[-1][1]) == tuple(a)
    inside = [(start, end) for start, end in sorted(second) if bases([(start - 1, end + 1)]) <= bases(a)]
    assert introns_within(sorted(second), a) == inside
    assert shared_bases(a, iter(b)) == shared_bases(b, a) == len(bases(a) & bases(b))


@given(INTERVALS, st.sampled_from("+-"), st.integers(0, 30), st.integers(0, 30))
def test_a_stretch_of_a_transcript_is_found_on_the_genome(intervals, strand, first, size):
    exons = tuple(merge_intervals(intervals))
    along = sorted(bases(exons), reverse=strand == "-")
    assert bases(Transcript("t", "g", "chr1", strand, exons).blocks(first, first + size)) == set(along[first:][:size])


def test_translation_takes_whole_codons_and_marks_unknown_ones():
    assert translate(b"ATGTTTANGTGATT") == "MFX*" and translate(b"AT") == translate(b"") == ""
    assert translate_everywhere(b"ATGGC") == b"MWG" and translate_everywhere(b"A") == b""
