"""The compiled kernels against plain versions."""

from itertools import pairwise
from math import comb, log

import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy.stats import betabinom
from simulator import build_reference, draw_reads, transcript
from simulator.records import alignment as from_text

from lrsplice.discover.junctions._polish import Polisher
from lrsplice.discover.junctions._realign import Realigner
from lrsplice.discover.odds import log_artefact, log_ratio, log_real
from lrsplice.discover.reads import bundles
from lrsplice.model.long_reads import Region
from lrsplice.model.sequence import reverse_complement

EXONS = [(1000, 1200), (1500, 1650), (2000, 2300)]


def bundle(reference, alignments, folder):
    genome = reference.write_genome(folder / "genome.fa")
    (reads,) = bundles(sorted(alignments), Region("chr1", 0, 10**6), genome, [])
    return reads


def alignment(start, cigar, bases, name="read"):
    return from_text(start, "".join(f"{size}{'MIDNS'[kind]}" for kind, size in cigar), bases.decode(), name)


@pytest.fixture(scope="module", params="+-")
def noisy(request, tmp_path_factory):
    """The genome, and each read as a record and as `Reads` holds it."""
    reference = build_reference([rna := transcript(EXONS, request.param)])
    simulated = draw_reads(reference, rna, 40, error=0.1, truncated=0, antisense=0)
    forward = [reverse_complement(read.bases) if read.reverse else read.bases for read in simulated]
    records = sorted(
        (alignment(read.exons[0][0], read.cigar, bases, read.name), read)
        for read, bases in zip(simulated, forward, strict=True)
    )
    reads = bundle(reference, [record for record, _ in records], tmp_path_factory.mktemp("genome"))
    return bytes(reference.contigs["chr1"]), records, reads


def walk(genome, record, cigar):
    """The errors at each read base, and the read offset of each intron."""
    errors, junctions, q, g = np.zeros(len(record.bases) + 1), [], 0, record.start
    for kind, size in cigar:
        if kind == 0:
            errors[q : q + size] += [
                a != b for a, b in zip(record.bases[q:].encode(), genome[g : g + size], strict=False)
            ]
        elif kind in (1, 2):
            errors[q - (kind == 2)] += size
        elif kind == 3:
            junctions.append(q)
        q, g = q + size * (kind in (0, 1, 4)), g + size * (kind in (0, 2, 3))
    return errors, junctions


def test_describe_finds_introns_errors_and_tails(noisy):
    genome, records, reads = noisy
    for i, (record, read) in enumerate(records):
        errors, _ = walk(genome, record, read.cigar)
        aligned = sum(size for kind, size in read.cigar if kind in (0, 1))
        assert reads.error[i] == pytest.approx((errors.sum() + 0.5) / (aligned + 1), rel=1e-5)
        introns = reads.intron[reads.offsets[i] : reads.offsets[i + 1]].tolist()
        assert introns == [[a[1], b[0]] for a, b in pairwise(read.exons)]
        assert reads.span[i].tolist() == [record.start, record.end]
    tail_side = int(records[0][1].source.strand == "+")
    assert reads.tail[:, tail_side].mean() > 0.9 and not reads.tail[:, 1 - tail_side].any()


def infix_distance(read, text):
    row = [0] * (len(text) + 1)
    for i, base in enumerate(read, 1):
        previous, row = row, [i]
        for j, other in enumerate(text):
            row.append(min(previous[j] + (base != other), previous[j + 1] + 1, row[j] + 1))
    return min(row)


@pytest.mark.parametrize("path", [((1200, 1500),), ((1196, 1503),), ((1200, 1300), (1312, 1500))])
def test_realignment_gives_the_edit_distance(noisy, path):
    genome, records, reads = noisy
    inner = b"".join(genome[a[1] : b[0]] for a, b in pairwise(path))
    context = 42 + max(abs(path[0][0] - 1200), abs(path[-1][1] - 1500))
    text = genome[path[0][0] - context : path[0][0]] + inner + genome[path[-1][1] : path[-1][1] + context]
    expected = []
    for record, read in records:
        at = walk(genome, record, read.cigar)[1][0]
        expected.append(infix_distance(record.bases[at - 32 : at + 32].encode(), text))
    realigner = Realigner(reads)
    group = realigner.groups()[0]
    assert group.introns == ((1200, 1500),) and list(realigner.edits(group, path)) == expected
    assert realigner.total_edits(group.rows, [path], 10**6) == [sum(expected)]


@pytest.mark.parametrize("side", [0, 1])
def test_extension_picks_the_exon_that_the_clip_matches(side, tmp_path):
    reference = build_reference([transcript(EXONS)])
    clip = [(4, 20), (0, 150)] if side == 0 else [(0, 150), (4, 20)]
    bases = reference.fetch([(1180, 1200), EXONS[1]] if side == 0 else [EXONS[1], (2000, 2020)])
    reads = bundle(reference, [alignment(1500, clip, bases)], tmp_path)
    reads.reach([(1000, 2300)], reference.write_genome(tmp_path / "genome.fa"))
    decoy, true = [(1100, 1500), (1200, 1500)] if side == 0 else [(1650, 1900), (1650, 2000)]
    span = reads.span.copy()
    polisher = Polisher(reads, span, span.copy())
    polisher.extend(side, [decoy, true])
    assert polisher.chains()[0] == [((true,), ())] and span[0, side] == (1180, 2020)[side]


@given(st.integers(0, 40), st.integers(0, 400), st.floats(1e-5, 0.03))
def test_the_odds_are_beta_binomial(n, more, rate):
    total = n + more

    def chance(shape, mean):
        return betabinom.pmf(n, total, shape, shape * (1 - mean) / mean) / comb(total, n)

    assert log_real(n, total) == pytest.approx(log(chance(0.7, 0.7 / 2.3)), abs=1e-6)
    mixture = 0.95 * chance(4, rate) + 0.05 * chance(0.7, 4 * rate)
    assert log_artefact(n, total, rate, 4) == pytest.approx(log(mixture), abs=1e-5)


def test_fewer_reads_than_an_artefact_gives_are_no_evidence_for_an_isoform():
    assert log_ratio(20, 16_000, 0.03, 16) < 0 < log_ratio(8000, 16_000, 0.03, 16)
