import pytest

from lrsplice.differential.sentences import differences, is_fragment
from lrsplice.model.transcript import Transcript

FULL = [(0, 130), (200, 290), (400, 500), (600, 800)]


def placed(exons, strand):
    exons = exons if strand == "+" else [(1000 - b, 1000 - a) for a, b in reversed(exons)]
    return Transcript("t", "g", "chr1", strand, tuple(exons))


@pytest.mark.parametrize("strand", "+-")
@pytest.mark.parametrize(
    ("exons", "said", "fragment"),
    [
        ([FULL[0], *FULL[2:]], ["skips the exon"], False),
        ([FULL[0], (200, 500), FULL[3]], ["retains the intron"], False),
        ([FULL[0], (200, 302), *FULL[2:]], ["uses another donor site that adds 12 nt"], False),
        (
            [*FULL[:2], (409, 500), (600, 700)],
            ["uses another acceptor site that removes 9", "ends at a poly(A) site 100 nt up"],
            False,
        ),
        ([(220, 290), *FULL[2:]], ["starts at a TSS 220 nt downstream"], True),
        ([(150, 180), *FULL[1:]], ["starts at a TSS 150 nt downstream"], False),
        ([(10, 130), *FULL[1:]], [], False),
    ],
)
def test_differences_are_told_from_5_to_3_prime(strand, exons, said, fragment):
    falling, rising = placed(FULL, strand), placed(exons, strand)
    found = differences(falling, rising)
    assert len(found) == len(said) and all(map(str.startswith, found, said))
    assert is_fragment(rising, [falling, rising]) == fragment and not is_fragment(falling, [falling, rising])
