"""Reading more alignment files side by side than a process may hold open."""

import resource
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

import pysam

from lrsplice.io.bam import open_aligned
from lrsplice.model.long_reads import AlignedFile

MOST_OPEN = 256  # each also holds its index in memory
BURST = 100  # records read at a time from a file that cannot stay open


@contextmanager
def open_some(files: Sequence[AlignedFile]) -> Iterator[list[pysam.AlignmentFile | None]]:
    """A handle for each of the largest files, and None for those that there is no room for."""
    allowed = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    room = MOST_OPEN if allowed == resource.RLIM_INFINITY else min(MOST_OPEN, allowed // 4)  # a CRAM takes two
    largest = set(sorted(files, key=lambda file: -file.path.stat().st_size)[:room])
    with ExitStack() as stack:
        yield [stack.enter_context(open_aligned(file)) if file in largest else None for file in files]


def fetch_records(
    file: AlignedFile, opened: pysam.AlignmentFile | None, contig: str, start: int = 0
) -> Iterator[pysam.AlignedSegment]:
    """The records that reach `start` or lie after it. The contig `*` holds the unplaced ones."""
    if opened:
        return opened.fetch(contig) if contig == "*" else opened.fetch(contig, start)
    return _unplaced(file) if contig == "*" else _in_bursts(file, contig, start)


def _in_bursts(file: AlignedFile, contig: str, start: int) -> Iterator[pysam.AlignedSegment]:
    following: int | None = -1  # where the records that are yet to come start
    while following is not None:
        first, following, passed = following, None, 0
        burst: list[pysam.AlignedSegment] = []
        with open_aligned(file) as opened:
            for record in opened.fetch(contig, max(start, first)):
                if record.reference_start < first:
                    passed += 1
                # At a deep locus, bursts grow with what must be passed over, which keeps the time linear.
                elif len(burst) >= max(BURST, passed) and record.reference_start > burst[-1].reference_start:
                    following = record.reference_start
                    break
                else:
                    burst.append(record)
        yield from burst


def _unplaced(file: AlignedFile) -> Iterator[pysam.AlignedSegment]:
    """These have no position to merge by, so a merge exhausts one file after another."""
    with open_aligned(file) as opened:
        first = next(opened.fetch("*"), None)
    if first:
        yield first
        with open_aligned(file) as opened:
            rest = opened.fetch("*")
            next(rest)
            yield from rest
