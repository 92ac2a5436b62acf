"""Alignment by templates: it must find what minimap2 finds, and write it as validly."""

import logging
import random
import re
from collections import Counter
from itertools import product
from os.path import commonprefix

import pysam
import pytest
from lrsplice.longreads.align._matches import exact_matches
from tiny_reads import fasta_text, fastq_text, random_bases, reverse, write

from lrsplice.io.annotation.lookup import GeneLookup
from lrsplice.io.genome import open_genome
from lrsplice.longreads.align import aligner, rounds
from lrsplice.longreads.align.aligner import AlignmentSettings
from lrsplice.longreads.samples import prepare_samples
from lrsplice.model.transcript import Transcript, introns_of
from lrsplice.runtime.errors import InputError
from lrsplice.runtime.executor import Executor

MAIN = (3000, 3200), (4000, 4150), (5000, 5120), (6000, 6500)
RARE = {
    "skipped": (MAIN[0], *MAIN[2:]),
    "three_away": (MAIN[0], (4003, 4150), *MAIN[2:]),
    "short_first": ((3600, 3640), *MAIN[1:]),
    "micro": (*MAIN[:2], (4600, 4624), *MAIN[2:]),
    "retained": (MAIN[0], (4000, 5120), MAIN[3]),
}
PRIMER, ADAPTER = random_bases(26, 1), random_bases(24, 2)


def mutated(bases, rate, rng, kinds="sid"):
    def changed(base):
        return {"s": rng.choice("ACGT".replace(base, "")), "i": base + rng.choice("ACGT"), "d": ""}[rng.choice(kinds)]

    return "".join(changed(base) if rng.random() < rate else base for base in bases)


def with_sites(bases, *isoforms):
    bases = list(bases)
    for start, end in (intron for exons in isoforms for intron in introns_of(exons)):
        bases[start : start + 3], bases[end - 3 : end] = "GTA", "CAG"
    return "".join(bases)


def spliced(contig, exons):
    return "".join(contig[start:end] for start, end in exons)


def molecules(name, bases, count, error, rng):
    """The reads of a common isoform have ragged starts, which is what shows the primer to be no exon."""
    starts = (rng.randrange(120) if count > 50 else 0 for _ in range(count))
    reads = (mutated(PRIMER + bases[start:] + "A" * 30 + ADAPTER, error, rng) for start in starts)
    return {f"{name}.{number}": reverse(read) if number % 2 else read for number, read in enumerate(reads)}


@pytest.fixture
def align(tmp_path, monkeypatch):
    """Small blocks, so that reads which come late meet the templates of the earlier ones."""
    monkeypatch.setattr(aligner, "FEWEST_BASES", 1000)
    monkeypatch.setattr(rounds, "FEWEST_MISFIT_BASES", 10_000)
    monkeypatch.setattr(rounds, "BLOCK_BASES", 50_000)
    monkeypatch.setattr(rounds, "TASK_BASES", 5000)

    def run(contigs, *files, threads=1, index=None, **settings):
        out = tmp_path / f"out{len(list(tmp_path.iterdir()))}"
        genome = open_genome(write(out / "genome.fa", fasta_text(contigs)), out / "scratch")
        paths = [write(out / f"{number}.fq", fastq_text(reads)) for number, reads in enumerate(files)]
        options = {"index": index, "settings": AlignmentSettings(**settings)}
        (sample,) = prepare_samples({"s": paths}, genome, out, out / "scratch", Executor(threads), **options)
        with pysam.AlignmentFile(sample.files[0].path) as file:
            records = list(file)
        for record in records:
            if record.query_sequence and record.is_mapped:
                assert_valid(record, contigs[record.reference_name])
        return records

    return run


def assert_valid(record, contig):
    assert re.fullmatch(r"(\d+S)?\d+M(\d+[MIDN])*(\d+S)?", record.cigarstring)
    assert not re.search(r"(\D)\d+\1|(^|\D)0", record.cigarstring)
    bases = record.query_sequence
    edits = sum(bases[i] != contig[j] for i, j in record.get_aligned_pairs(matches_only=True))
    assert record.get_tag("NM") == edits + sum(length for kind, length in record.cigartuples if kind in (1, 2))


def introns(record):
    found, position = [], record.reference_start
    for kind, length in record.cigartuples:
        found += [(position, position + length)] * (kind == 3)
        position += length * (kind in (0, 2, 3))
    return tuple(found)


def origin(record):
    return record.query_name.partition(".")[0]


def primary(records):
    return [record for record in records if not record.flag & 0x904]


def fitted(caplog):
    return int(re.findall(r"(\d+) reads fitted", caplog.text)[0])


@pytest.mark.parametrize("error", [0.005, 0.07])
@pytest.mark.parametrize("strand", "+-")
def test_rare_isoforms_that_come_late_are_found_as_often_as_by_minimap2(align, caplog, error, strand):
    rng, contig = random.Random(1), with_sites(random_bases(9000, 3), MAIN, *RARE.values())
    reads = molecules("main", spliced(contig, MAIN), 150, error, rng)
    for name, exons in RARE.items():
        reads |= molecules(name, spliced(contig, exons), 12, error, rng)
    truth = {name: introns_of(exons) for name, exons in (RARE | {"main": MAIN}).items()}
    if strand == "-":
        contig = reverse(contig)
        truth = {name: tuple((9000 - b, 9000 - a) for a, b in chain[::-1]) for name, chain in truth.items()}
    with caplog.at_level(logging.DEBUG, "lrsplice"):
        ours, theirs = (primary(align({"c": contig}, reads, aligner=name)) for name in ("templates", "minimap2"))
    right, expected = (Counter(origin(r) for r in own if introns(r) == truth[origin(r)]) for own in (ours, theirs))
    assert fitted(caplog) > 100
    assert all(right[name] >= max(6, expected[name] - 1) for name in truth), (right, expected)
    assert {"+-"[(r.get_tag("ts") == "-") != r.is_reverse] for r in ours} == {strand}


@pytest.mark.parametrize("divergence", [0.02, 0.08])
def test_reads_of_a_paralogue_or_pseudogene_without_a_template_go_to_their_own_locus(align, caplog, divergence):
    rng, gene = random.Random(2), with_sites(random_bases(9000, 4), MAIN)
    paralogue = with_sites(mutated(gene, divergence, rng, "s"), MAIN)
    retrocopy = mutated(spliced(gene, MAIN), divergence, rng, "s")
    contigs = {
        "gene": gene,
        "paralogue": paralogue,
        "pseudogene": random_bases(900, 5) + retrocopy + random_bases(900, 6),
    }
    reads = molecules("gene", spliced(gene, MAIN), 150, 0.07, rng)
    reads |= molecules("paralogue", spliced(paralogue, MAIN), 20, 0.07, rng)
    reads |= molecules("pseudogene", retrocopy, 20, 0.07, rng)
    with caplog.at_level(logging.DEBUG, "lrsplice"):
        records = primary(align(contigs, reads))
    assert fitted(caplog) > 80
    assert all(record.reference_name == origin(record) for record in records if record.mapping_quality >= 10)
    assert min(Counter(origin(r) for r in records if r.reference_name == origin(r)).values()) >= 19


def test_a_short_first_exon_is_found_though_earlier_reads_knew_neither_it_nor_its_acceptor(align):
    rng, whole = random.Random(8), ((2000, 2022), *MAIN)
    contig = with_sites(random_bases(9000, 3), whole)
    reads = molecules("truncated", spliced(contig, MAIN), 100, 0.05, rng)
    reads |= {f"whole.{number}": spliced(contig, whole)[: 600 + number] for number in range(3)}
    found = [introns(record)[0] for record in primary(align({"c": contig}, reads)) if origin(record) == "whole"]
    assert found == [(2022, 3000)] * 3


def test_identical_copies_get_no_mapping_quality(align):
    gene = with_sites(random_bases(9000, 4), MAIN)
    records = primary(align({"a": gene, "b": gene}, molecules("r", spliced(gene, MAIN), 80, 0.02, random.Random(3))))
    assert {(record.reference_name, record.mapping_quality) for record in records} == {("a", 0), ("b", 0)}


def test_a_late_chimera_keeps_both_parts(align):
    rng, a, b = random.Random(4), with_sites(random_bases(9000, 4), MAIN), random_bases(3000, 7)
    reads = molecules("main", spliced(a, MAIN), 100, 0.03, rng)
    reads |= molecules("fusion", spliced(a, MAIN[:3]) + b[1000:1150], 6, 0.03, rng)
    reads |= molecules("ligated", spliced(a, MAIN) + "A" * 30 + ADAPTER + PRIMER + b[2000:2200], 6, 0.03, rng)
    reads |= molecules("folded", spliced(a, MAIN) + reverse(a[6200:6450]), 6, 0.03, rng)
    split = Counter(origin(record) for record in primary(align({"a": a, "b": b}, reads)) if record.has_tag("SA"))
    assert split == {"fusion": 6, "ligated": 6, "folded": 6}


def test_scrambled_reads_at_the_edges_of_contigs_give_valid_records(align, monkeypatch):
    monkeypatch.setattr("lrsplice.runtime.processes.START_METHOD", "spawn")  # as on macOS
    rng, gene = random.Random(7), with_sites(random_bases(9000, 3), MAIN, *RARE.values())
    mrna = spliced(gene, MAIN)
    reads = molecules("main", mrna, 70, 0.05, rng) | {"empty": "", "tiny": "ACG", "unknown": "N" * 300}
    for number in range(250):
        cuts = sorted(rng.sample(range(len(mrna)), 2))
        middle = mrna[cuts[0] : cuts[1]]
        changed = "", middle * 2, reverse(middle), "N" * len(middle), random_bases(rng.randrange(90), number) + middle
        reads[f"r{number}"] = mutated(mrna[: cuts[0]] + rng.choice(changed) + mrna[cuts[1] :], rng.random() / 8, rng)
    records = align({"a": gene[3000:6500], "b": gene[6500:]}, reads, threads=2)
    assert sorted(record.query_name for record in records if not record.flag & 0x900) == sorted(reads)


def test_workers_and_the_order_of_files_change_nothing(align):
    rng, contig = random.Random(5), with_sites(random_bases(9000, 3), MAIN, *RARE.values())
    files = [molecules(name, spliced(contig, exons), 25, 0.08, rng) for name, exons in RARE.items()]
    one, two = align({"c": contig}, *files), align({"c": contig}, *files[::-1], threads=2)
    assert list(map(str, one)) == list(map(str, two))


def test_annotated_transcripts_are_templates_from_the_start(align, tmp_path, caplog):
    contig = with_sites(random_bases(9000, 3), MAIN)
    annotation = GeneLookup.store([Transcript("t", "g", "c", "+", MAIN)], tmp_path)
    with caplog.at_level(logging.DEBUG, "lrsplice"):
        records = align({"c": contig}, {f"r{n}": spliced(contig, MAIN)[n:] for n in range(5)}, annotation=annotation)
    assert fitted(caplog) == 5 and {introns(record) for record in records} == {introns_of(MAIN)}


@pytest.mark.parametrize("strand", "+-")
@pytest.mark.parametrize(("first", "annotated"), [(250, False), (40, True)])
def test_an_intron_longer_than_minimap2_looks_for(align, tmp_path, monkeypatch, strand, first, annotated):
    monkeypatch.setattr(aligner, "FEWEST_BASES", 10**9)
    exons = (1000 - first, 1000), (301_000, 301_200), (302_000, 302_600)
    contig = with_sites(random_bases(304_000, 8), exons)
    reads = molecules("r", spliced(contig, exons), 4, 0.005, random.Random(6))
    if strand == "-":
        contig, exons = reverse(contig), tuple((304_000 - end, 304_000 - start) for start, end in exons[::-1])
    annotation = GeneLookup.store([Transcript("t", "g", "c", strand, exons)], tmp_path) if annotated else None
    assert [introns(record) for record in align({"c": contig}, reads, annotation=annotation)] == [introns_of(exons)] * 4
    limited = align({"c": contig}, reads, max_intron=100_000)
    assert max(end - start for record in limited for start, end in introns(record)) == 800


@pytest.mark.parametrize("strand", "+-")
def test_a_junction_of_the_other_strand_draws_no_reads(align, tmp_path, strand):
    """A CT-AC intron lies 5 and 2 nt from the true one, and explains the bases of reads with one deletion better."""
    bases = list(with_sites(random_bases(9000, 3), MAIN))
    bases[4145:4150], bases[4995:5000] = "CTGGG", "TACAG"
    contig, antisense = "".join(bases), ((4000, 4145), (4998, 5120))
    reads = {f"r{n}": spliced(contig, (MAIN[0], *antisense, MAIN[3]))[n:] for n in range(5)}
    isoforms = MAIN, antisense
    if strand == "-":
        contig, isoforms = reverse(contig), [tuple((9000 - b, 9000 - a) for a, b in own[::-1]) for own in isoforms]
    transcripts = [Transcript(f"t{n}", f"g{n}", "c", strand, exons) for n, exons in enumerate(isoforms)]
    records = align({"c": contig}, reads, annotation=GeneLookup.store(transcripts, tmp_path))
    assert {introns(record) for record in records} == {introns_of(isoforms[0])}


def test_an_exon_without_a_seed_is_found_in_a_long_intron(align, tmp_path):
    known, micro = ((1000, 1600), (61_000, 61_600)), (30_000, 30_032)
    contig = with_sites(random_bases(63_000, 9), (known[0], micro, known[1]))
    noisy = spliced(contig, [micro])
    noisy = noisy[:10] + reverse(noisy[10]) + noisy[11:21] + reverse(noisy[21]) + noisy[22:]
    read = spliced(contig, known[:1]) + noisy + spliced(contig, known[1:])
    annotation = GeneLookup.store([Transcript("t", "g", "c", "+", known)], tmp_path)
    (record,) = align({"c": contig}, {"r": read}, annotation=annotation)
    assert introns(record) == introns_of((known[0], micro, known[1]))


@pytest.mark.parametrize("shortest", [8, 15])
def test_exact_matches_against_brute_force(shortest):
    rng, genome = random.Random(shortest), random_bases(3000, 5)
    piece = "".join(genome[start : start + rng.randrange(6, 25)] for start in (0, 2990, *rng.sample(range(2900), 20)))
    expected = set()
    for i, j in product(range(len(genome)), range(len(piece))):
        if genome[i : i + shortest] == piece[j : j + shortest] and not (i and j and genome[i - 1] == piece[j - 1]):
            match = commonprefix([genome[i:], piece[j:]])
            telling = len({match[k : k + 5] for k in range(len(match) - 4)}) + 4
            expected |= {(i, i + len(match), telling)} if telling >= shortest else set()
    assert len(expected) > 5 and set(exact_matches(genome.encode(), -5, 4000, piece.encode(), shortest)) == expected


@pytest.mark.parametrize("threads", [1, 2])
def test_a_sparse_index_that_is_built_apart_finds_short_terminal_exons(align, monkeypatch, threads):
    monkeypatch.setattr(aligner, "FEWEST_BASES", 10**9)
    monkeypatch.setattr("lrsplice.longreads.align.index.LARGE_GENOME", 0)
    monkeypatch.setattr("lrsplice.longreads.align.spliced.BUILT_APART", 0)
    isoforms = [((100 * n, 100 * n + 22), *MAIN, (7000 + 100 * n, 7022 + 100 * n)) for n in range(1, 16)]
    contig = with_sites(random_bases(9000, 3), *isoforms)
    reads = {str(n): (PRIMER + spliced(contig, exons) + ADAPTER) for n, exons in enumerate(isoforms)}
    reads = {name: reverse(read) if int(name) % 2 else read for name, read in reads.items()}
    found = {int(record.query_name): introns(record) for record in align({"c": contig}, reads, threads=threads)}
    assert found == {n: introns_of(exons) for n, exons in enumerate(isoforms)}


def test_plain_minimap2_refuses_a_sparse_index(align, tmp_path, monkeypatch):
    monkeypatch.setattr("lrsplice.longreads.align.index.LARGE_GENOME", 0)
    contigs = {"c": random_bases(9000, 3)}
    reads, index = {"r": contigs["c"][:900]}, tmp_path / "saved" / "genome.mmi"
    index.parent.mkdir()
    assert str(*align(contigs, reads, index=index)) == str(*align(contigs, reads, index=index))
    with pytest.raises(InputError, match=r"\(k=14, w=14\) was not built for this genome and aligner"):
        align(contigs, reads, index=index, aligner="minimap2")
