"""Short-read files for tests: SAM records written out by hand, and a small simulated sample."""

from pathlib import Path

import pysam

from lrsplice.runtime.executor import Executor
from lrsplice.shortreads.scans import prepare_scans


def record(name, flag, start, cigar, mate=None, tags="NH:i:1", quality=60, contig="chr1"):
    """A SAM line; positions count from 0."""
    partner = "*\t0" if mate is None else f"=\t{mate + 1}"
    return f"{name}\t{flag}\t{contig}\t{start + 1}\t{quality}\t{cigar}\t{partner}\t0\t*\t*\t{tags}".rstrip()


def write_bam(path: Path, lines, lengths=(("chr1", 100_000),), sort=True) -> Path:
    header = pysam.AlignmentHeader.from_references(*zip(*lengths, strict=True))
    records = [pysam.AlignedSegment.fromstring(line, header) for line in lines]
    with pysam.AlignmentFile(str(path), "wb", header=header) as bam:
        for one in sorted(records, key=lambda r: (r.reference_id % 2**31, r.reference_start)) if sort else records:
            bam.write(one)
    return path


def scan_of(folder: Path, *paths, **known):
    return prepare_scans({"sample": paths}, folder / "scans", Executor(1), **known)[0]


def counts_of(sample, contig="chr1"):
    found = sample.junctions(contig)
    rows = zip(found.start.tolist(), found.end.tolist(), found.strand.tolist(), strict=True)
    return dict(zip(rows, found.unique.tolist(), strict=True))


def write_star(path: Path, counts, contig="chr1") -> Path:
    """`counts` maps (start, end, strand code) to reads."""
    rows = [f"{contig}\t{a + 1}\t{b}\t{strand % 3}\t0\t0\t{n}\t0\t30\n" for (a, b, strand), n in counts.items()]
    path.write_text("".join(rows))
    return path
