"""What a scan counts, against a plain version and against other tools."""

import tempfile
from collections import Counter, defaultdict
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pysam
import pytest
from hypothesis import given, strategies as st
from short_files import counts_of, record, scan_of, write_bam

from lrsplice.model.coverage import OVERHANG
from lrsplice.model.evidence import GRID, LEAST_DEPTH, pool_evidence
from lrsplice.model.transcript import merge_intervals
from lrsplice.runtime.errors import InputError
from lrsplice.shortreads import alignments

SPLICED = record("spliced", 0, 5000, "30M100N30M")


def blocks_of(start, sizes):
    edges = np.cumsum([start, *sizes]).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def introns_of(blocks):
    return {(left[1], right[0]) for left, right in pairwise(blocks)}


# Coarse sizes make mates share junctions and edges often.
sizes = st.sampled_from([1, 3, 5]).flatmap(lambda n: st.lists(st.sampled_from([5, 10, 20, 40]), min_size=n, max_size=n))
mates = st.tuples(st.integers(0, 16).map(lambda x: 100 + 5 * x), sizes)
fragments = st.lists(st.tuples(st.lists(mates, min_size=1, max_size=2), st.booleans(), st.booleans()), max_size=25)


@given(fragments, st.sampled_from([4, 10_000]))
def test_scan_equals_plain_count(fragments, batch):
    lines, junctions, covered = [SPLICED], Counter({(5030, 5130, False): 1}), []
    for number, (reads, reverse, multi) in enumerate(fragments):
        flags = [16 * reverse] if len(reads) == 1 else (83, 163) if reverse else (99, 147)
        for (start, steps), flag, (other, _) in zip(reads, flags, reads[::-1], strict=True):
            cigar = "".join(f"{n}{'MN'[i % 2]}" for i, n in enumerate(steps))
            lines.append(record(f"r{number}", flag, start, cigar, other if flag & 1 else None, f"NH:i:{1 + multi}"))
        blocks = [blocks_of(*read) for read in reads]
        introns, fused = set().union(*map(introns_of, blocks)), merge_intervals(sum(blocks, []))
        if not any(a < d and c < b for a, b in introns for c, d in fused):
            junctions.update((*intron, multi) for intron in introns)
            covered += [] if multi else [(fused, -1 if reverse else 1)]
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.setattr(alignments, "BATCH", batch)
        sample = scan_of(Path(folder), write_bam(Path(folder, "a.bam"), lines))
        found, coverage = sample.junctions("chr1"), sample.files[0].source.coverage("chr1")
        evidence = pool_evidence(sample.files, "chr1")
    rows = zip(found.start, found.end, found.unique, found.multi, strict=True)
    assert +Counter({(a, b, bool(i)): n for a, b, *both in rows for i, n in enumerate(both)}) == junctions
    assert np.array_equal(np.bincount(found.positions.junction, found.positions.unique), found.unique)
    starts = np.arange(90, 400, 7)
    for strand, codes in ("+", [1]), ("-", [-1]), (".", [1, -1]):
        own = [blocks for blocks, code in covered if code in codes]
        for size in 1, 30, 700:
            bases = [[sum(max(0, min(b, x + size) - max(a, x)) for a, b in f) for f in own] for x in starts]
            assert coverage.fragments(starts, starts + size, strand).tolist() == [sum(map(bool, n)) for n in bases]
            assert np.allclose(coverage.mean_depth(starts, starts + size, strand), [sum(n) / size for n in bases])
        crossing = [sum(a + OVERHANG <= x <= b - OVERHANG for f in own for a, b in f) for x in starts]
        assert coverage.crossing(starts, strand).tolist() == crossing
    depths = coverage.crossing(np.arange(20) * GRID)
    assert evidence.cells.tolist() == np.flatnonzero(depths >= LEAST_DEPTH).tolist()


def test_clipped_and_mixed_reads_keep_their_positions(tmp_path):
    cigars = {1000: "5S30M100N20M", 1010: "3H10=1X9=100N8M2I50M", 1015: "5M2D8M100N3M", 1020: "10M100N", 1030: "100N9M"}
    sample = scan_of(tmp_path, write_bam(tmp_path / "a.bam", [record(f"r{s}", 0, s, c) for s, c in cigars.items()]))
    found = sample.junctions("chr1")
    assert counts_of(sample) == {(1030, 1130, 0): 3}
    assert found.positions.offset.tolist() == [15, 20, 30]
    assert found.positions.anchor.tolist() == [3, 20, 20]
    assert found.anchored(8).tolist() == [2]
    assert sample.files[0].info.longest_read == 80
    assert sample.fragment_length is None


@pytest.mark.parametrize("names", [("p", "p"), ("SRR1.7.1", "SRR1.7.2"), ("p/1", "p/2"), ("SRR1.1", "SRR1.1")])
def test_overlapping_mates_count_once_among_single_reads(tmp_path, names):
    pair = [record(names[0], 99, 4980, "50M100N10M", 5010), record(names[1], 147, 5010, "20M100N40M", 4980)]
    orphan = record("orphan", 99, 5020, "10M100N50M", 5140)
    sample = scan_of(tmp_path, write_bam(tmp_path / "a.bam", [*pair, orphan, SPLICED]))
    assert counts_of(sample) == {(5030, 5130, 0): 3}
    assert sample.junctions("chr1").positions.anchor.tolist() == [10, 20, 30]
    assert (sample.fragments, sample.paired_share, sample.fragment_length) == (3, 2 / 3, 90)


def test_multimapped_reads_stay_apart_and_the_rest_are_accounted_for(tmp_path):
    kinds = [(0, "NH:i:1", 255), (0, "NH:i:1", 1), (0, "", 60), (0, "XS:i:20", 255), (1024, "", 60)]
    kinds += [(0, "NH:i:2", 60), (0, "", 3), (0, "", 0), (256, "NH:i:2", 0), (2048, "", 60), (512, "", 60), (4, "", 0)]
    lines = [record(f"r{i}", flag, 100, "30M100N30M", None, tag, q) for i, (flag, tag, q) in enumerate(kinds)]
    sample = scan_of(tmp_path, write_bam(tmp_path / "a.bam", [*lines, record("d", 0, 100, "28M2D100N30M")]))
    found = sample.junctions("chr1")
    assert (found.unique.tolist(), found.multi.tolist()) == ([5], [3])
    assert sample.coverage("chr1").crossing([115]).tolist() == [5]
    reasons = "deletion_at_junction failed_quality_control secondary supplementary unmapped".split()
    assert sample.files[0].info.skipped == dict.fromkeys(reasons, 1)


def test_unsorted_alignments_give_the_same_scan(tmp_path):
    lengths = ("chr1", 9000), ("chr2", 9000)
    lines = [record(f"r{i}", 0, 900 - i, f"{20 + i}M50N30M", contig=f"chr{1 + i % 2}") for i in range(9)]
    one, other = (scan_of(tmp_path, write_bam(tmp_path / f"{s}.bam", lines, lengths, s)) for s in (True, False))
    assert one.fingerprint == other.fingerprint
    assert counts_of(other, "chr2") == {(920, 970, 0): 4}


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ([], "holds no aligned reads"),
        ([record("r", 0, 10, "75M")], "contributes nothing: none of its 1 reads or pairs has an intron"),
        ([record("r", 0, 10, "750M100N500M")], "holds long reads"),
    ],
)
def test_useless_alignments_are_refused(tmp_path, lines, cause):
    with pytest.raises(InputError, match=rf"a\.bam.*{cause}"):
        scan_of(tmp_path, write_bam(tmp_path / "a.bam", lines))
    assert not list(tmp_path.rglob("*.scan"))


def test_counts_equal_sgseq(shared, tmp_path):
    folder = shared / "data" / "eventpointer-rnaseq"
    tables = [pd.read_table(folder / f"{name}_counts.tsv") for name in ("sgseq_annotated", "sgseq_predicted", "graph")]
    differing = []
    for bam in sorted(folder.glob("bams/*.bam")):
        sample = scan_of(tmp_path, bam)
        for table in tables:
            rows = table[table.type == "J"]
            ours = sample.junctions("16").lookup(rows.start, rows.end - 1)
            differing += [(bam.stem, start) for start in rows.start[ours != rows[bam.stem]]]
        rows = tables[0][tables[0].type == "E"]
        assert np.allclose(sample.coverage("16").fragments(rows.start - 1, rows.end), rows[bam.stem], 0.03, 4)
    assert differing == [("T2", 87349429)]  # one read whose mate is not in the file, which SGSeq drops


def test_counts_equal_regtools_once_mates_and_secondary_records_are_allowed_for(shared, tmp_path):
    folder = shared / "data" / "sr-hcc1395-junctions"
    records, names = Counter(), defaultdict(set)
    with pysam.AlignmentFile(str(folder / "test_hcc1395.bam")) as bam:
        for read in bam:
            for intron in bam.find_introns([read]):
                records[intron] += 1
                names[intron] |= set() if read.is_secondary else {read.query_name}
    theirs = scan_of(tmp_path, folder / "expected-a.out").junctions("1")
    ours = scan_of(tmp_path, folder / "test_hcc1395.bam").junctions("1")
    introns = list(zip(theirs.start.tolist(), theirs.end.tolist(), strict=True))
    assert len(introns) == 25
    assert theirs.unique.tolist() == [records[intron] for intron in introns]
    counted = ours.lookup(theirs.start, theirs.end, values=ours.unique + ours.multi)
    # TopHat points a few multimapped mates at each other's secondary records, and these are not joined.
    assert np.allclose(counted, [len(names[intron]) for intron in introns], rtol=0.001)
