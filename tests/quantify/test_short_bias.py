"""Short-read libraries that differ in how they were made."""

import shutil
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, strategies as st
from simulator import build_reference, transcript, write_short_bam
from study_checks import write_catalog, write_sheet

from lrsplice.model.transcript import Transcript
from lrsplice.quantify.quantification import quantify
from lrsplice.quantify.short.counting import Library, Stretches
from lrsplice.quantify.short.curves import Basis, Curve, Rows, fit_curves, one_source
from lrsplice.quantify.short.joined import JoinedLoci
from lrsplice.quantify.short.loci import GcContent, loci
from lrsplice.quantify.short.profiles import BIAS, LENGTH_CURVE, anchored
from lrsplice.quantify.short.profiling import _with_confirmed_length
from lrsplice.quantify.short.unspliced import gene_rates, surrounding_density
from lrsplice.quantify.short.windows import QUANTILES, measured_fragments
from lrsplice.runtime.executor import Executor
from lrsplice.shortreads import sources
from lrsplice.shortreads.scans import prepare_scans
from lrsplice.shortreads.stored import open_scan

GENES, UNSPLICED, REACH = 16, 0.05, 1500


def gene(number):
    """A long isoform and one that starts halfway, with a first exon of its own."""
    strand, origin = "+-"[number % 2], 12_000 * (number + 1)
    body = [(2600, 2900), (3200, 3500), (3800, 4600)]
    models = {"long": [(0, 500), (800, 1100), (1400, 1700), *body], "short": [(2000, 2300), *body], "pre": [(0, 4600)]}
    models["pre_short"] = [(2000, 4600)]
    for name, exons in models.items():
        exons = exons if strand == "+" else [(4600 - end, 4600 - start) for start, end in reversed(exons)]
        placed = transcript([(origin + start, origin + end) for start, end in exons], strand)
        yield name, replace(placed, id=f"{name}{number}", gene_id=f"G{number}")


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    folder, genes = tmp_path_factory.mktemp("biased"), [dict(gene(number)) for number in range(GENES)]
    catalog = [own[name] for own in genes for name in ("long", "short")]
    reference, even = build_reference(catalog), dict.fromkeys(catalog, 1.0)
    impure = even | {own[name]: UNSPLICED for own in genes for name in ("pre", "pre_short")}
    faults = {"read_length": 50, "fragment_length": 150, "capture": lambda distance: np.exp(-distance / REACH)}
    bams = [
        write_short_bam(folder / "clean.bam", reference, even, 8000, 1, error=0),
        write_short_bam(folder / "biased.bam", reference, impure, 20_000, 2, error=0, **faults),
    ]
    sheet = write_sheet(folder / "sheet.tsv", sample=["clean", "biased"], short_reads=bams)
    options = {"isoforms": write_catalog(folder / "catalog.gtf", catalog), "scans": folder / "scans"}
    study = quantify(sheet, folder / "study", **options)
    return SimpleNamespace(**locals())


def test_each_librarys_profile_is_recovered(cohort):
    libraries = cohort.study.libraries()
    assert list(libraries["three_prime_bias"]) == pytest.approx([0, 1250 / REACH / np.log(2)], abs=0.2)
    assert list(libraries["fragment_length"]) == pytest.approx([220, 150], abs=6)
    assert list(libraries["intronic_share"]) == pytest.approx([0, UNSPLICED], rel=0.5)


def test_shares_and_psi_agree_between_the_libraries_only_when_corrected(cohort):
    block = cohort.study.whole()
    long = block.isoforms["transcript_id"].str.startswith("long")
    assert block.matrix("isoform_share")[long].mean(axis=0) == pytest.approx([0.5, 0.5], abs=0.04)
    assert abs(np.diff(block.matrix("uncorrected_isoform_share")[long].mean(axis=0))) > 0.1
    paths = block.alternatives.query("kind == 'path' and isoforms.str.fullmatch('long[0-9]+')").index
    assert abs(np.diff(block.matrix("psi")[paths].mean(axis=0))) < 0.03
    assert abs(np.diff(block.matrix("uncorrected_psi")[paths].mean(axis=0))) > 0.05


def test_corrected_counts_claim_no_more_reads_than_there_are(cohort):
    block = cohort.study.whole()
    corrected, raw = (
        np.add.reduceat(np.nan_to_num(block.matrix(name)), block.offsets[:-1])
        for name in ("counts", "uncorrected_counts")
    )
    assert (corrected <= raw + 1e-3).all() and corrected[:, 1].sum() < 0.97 * raw[:, 1].sum()
    assert (block.matrix("edge_counts")[block.edges["kind"] == "junction"] % 1 == 0).all()


def test_the_order_of_the_sheet_changes_only_the_order_of_the_columns(cohort, tmp_path):
    sheet = write_sheet(tmp_path / "sheet.tsv", sample=["biased", "clean"], short_reads=cohort.bams[::-1])
    study = quantify(sheet, tmp_path / "study", **cohort.options)
    assert study.libraries().equals(cohort.study.libraries()[::-1])
    for name in study.info["platforms"]["short"]["matrices"]:
        np.testing.assert_array_equal(study.whole().matrix(name)[:, ::-1], cohort.study.whole().matrix(name))


def test_loci_that_are_fitted_together_do_not_affect_each_other(cohort, tmp_path, monkeypatch):
    monkeypatch.setattr("lrsplice.quantify.short.joined.JOINED_VALUES", 1)
    apart = quantify(cohort.sheet, tmp_path / "study", **cohort.options).whole()
    for name in cohort.study.info["platforms"]["short"]["matrices"]:
        np.testing.assert_allclose(apart.matrix(name), cohort.study.whole().matrix(name), rtol=1e-3, atol=1e-4)


def test_the_correction_can_be_switched_off(cohort, tmp_path):
    study = quantify(cohort.sheet, tmp_path / "study", correct_bias=False, **cohort.options)
    assert not study.is_corrected() and "three_prime_bias" not in study.libraries()
    np.testing.assert_array_equal(study.whole().matrix("counts"), cohort.study.whole().matrix("uncorrected_counts"))


def test_a_profile_is_the_same_alone_as_among_others(cohort, tmp_path):
    sheet = write_sheet(tmp_path / "sheet.tsv", sample=["biased"], short_reads=cohort.bams[1:])
    alone, together = quantify(sheet, tmp_path / "study", **cohort.options).libraries(), cohort.study.libraries()
    for column in "three_prime_bias", "intronic_share", "fragment_length":
        assert alone.loc["biased", column] == pytest.approx(together.loc["biased", column], rel=0.15)


def test_the_reads_tell_the_gc_content(cohort):
    (scan,) = prepare_scans({"clean": cohort.bams[:1]}, cohort.options["scans"], Executor(1))
    tiles = np.concatenate([locus.tiles for locus in loci(cohort.catalog, True)])
    contig = cohort.catalog[0].contig
    gc, bases = Library(scan).base_composition(Stretches.of([(contig, tiles)]))
    sequences = [cohort.reference.fetch([tuple(tile)], "+", contig) for tile in tiles[bases > 100, :2].tolist()]
    truth = [(own.count(b"G") + own.count(b"C")) / len(own) for own in sequences]
    assert np.corrcoef(gc[bases > 100] / bases[bases > 100], truth)[0, 1] > 0.6


def test_a_scan_of_the_first_version_is_made_again_or_warned_of(cohort, tmp_path, caplog, monkeypatch):
    old = Path(__file__).parents[1] / "stored/format1/control1.scan"
    prepare_scans({"a": [old]}, tmp_path, Executor(1))
    assert "earlier version" in caplog.text
    prepare_scans({"a": cohort.bams[:1]}, tmp_path, Executor(1))
    (stored,) = tmp_path.glob("*.scan")
    shutil.copy(old, stored)
    monkeypatch.setattr(sources.ShortReadFile, "_stamp", lambda self: open_scan(old).stamp)
    prepare_scans({"a": cohort.bams[:1]}, tmp_path, Executor(1))
    assert open_scan(stored).version == 2


@pytest.mark.parametrize("rise", [0.0, 1.0])
def test_a_curve_is_found_if_it_is_there_and_only_then(rise):
    random, basis = np.random.default_rng(0), Basis((Curve(np.linspace(0, 1, 6)), Curve(np.linspace(0, 1, 6))))
    place, group = random.random((2000, 2)), np.arange(2000) // 8
    truth = rise * np.sin(np.pi * place[:, 0])
    reads = random.poisson(random.lognormal(3, 1, 250)[group] * np.exp(truth)).astype(float)
    reads[::50] *= 10  # features that the catalog gets wrong
    found = fit_curves(basis, Rows(basis(place), one_source(group), np.ones(2000)), reads, np.ones(2000))
    assert not found[basis.owner == 1].any() and found.any() == bool(rise)
    assert np.std(basis(place) @ found - truth) < 0.04


def test_a_gain_towards_the_5_prime_end_is_taken_for_a_loss_away_from_it():
    gain = np.zeros(len(BIAS.owner))
    gain[BIAS.owner == 0] = np.diff(BIAS.curves[0].knots) / 2000
    at_the_start = np.zeros((3, len(BIAS.curves)))
    at_the_start[:, 3] = 900, 2300, 6500
    at_the_start[:, 0] = at_the_start[:, 3] - 200
    assert BIAS(at_the_start) @ anchored(gain) == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize("within_genes", [0.0, 1.0])
def test_a_preference_for_length_counts_only_if_it_holds_within_genes(within_genes):
    random, gene = np.random.default_rng(0), np.arange(900) // 6
    properties = np.zeros((900, len(BIAS.curves)))
    properties[:, LENGTH_CURVE] = random.uniform(500, 4000, 900)
    rows, bias = Rows(BIAS(properties), one_source(gene), np.ones(900)), 0.3 * (BIAS.owner == LENGTH_CURVE)
    reads = random.poisson(50 * np.exp(within_genes * rows.columns @ bias)).astype(float)
    assert _with_confirmed_length(bias, rows, gene, reads, np.ones(900)) == pytest.approx(within_genes * bias, abs=0.02)


def test_fragment_lengths_allow_for_the_room_in_short_exons():
    random = np.random.default_rng(0)
    stretches, sizes = random.integers(250, 600, 200), random.gamma(9, 28, 100_000).astype(int).clip(max=800)
    own = random.choice(200, len(sizes), p=stretches / stretches.sum())
    fits = random.integers(0, stretches[own]) + sizes <= stretches[own]
    lengths, pairs = np.bincount(sizes[fits], minlength=801), np.bincount(own[fits], minlength=200)
    assert measured_fragments(lengths, pairs, stretches) == pytest.approx(np.quantile(sizes, QUANTILES), rel=0.03)
    assert np.median(sizes[fits]) < 0.9 * np.median(sizes)


@pytest.mark.parametrize(
    ("reads", "rate"),
    [([20] * 8, 0.02), ([20] * 6 + [400, 400], 0.02), ([100] * 8, 0.1), ([400, 400], 0.02)],
    ids=["usual", "one intron retained", "much unspliced RNA", "the only intron retained"],
)
def test_a_retained_intron_is_not_taken_for_unspliced_rna(reads, rate):
    found = gene_rates(np.array(reads, float), np.full(len(reads), 1000), np.zeros(len(reads), int), np.array([0.02]))
    assert found[0] == pytest.approx(rate, rel=0.05)


def test_only_what_lies_on_both_sides_of_a_gene_surrounds_it():
    assert surrounding_density(np.array([[50, 500], [70, 0]]), np.full((2, 2), 1000)) == pytest.approx([0.06, 0])


SITES = st.lists(st.integers(1, 60).map(lambda n: 50 * n), min_size=2, max_size=8, unique=True).map(sorted)


@given(st.lists(SITES, min_size=1, max_size=3), st.sampled_from("+-"))
def test_offsets_and_gc_content_are_those_of_the_spliced_bases(models, strand):
    isoforms = [Transcript("t", "g", "c", strand, tuple(zip(own[::2], own[1::2], strict=False))) for own in models]
    (locus,) = loci(isoforms, True)
    positions, tiles = np.arange(0, 3100, 37), locus.tiles
    gc = np.linspace(0.2, 0.8, len(tiles))
    joined = JoinedLoci([replace(locus, gc=GcContent(tiles, gc))] * 2)
    for i, t in enumerate(isoforms * 2):
        bases = np.concatenate([np.arange(*exon) for exon in t.exons])
        assert list(joined.offsets(np.full(len(positions), i), positions)) == list(bases.searchsorted(positions))
        content = gc[tiles[:, 0].searchsorted(bases[10:45], "right") - 1].mean()
        assert joined.gc_content(np.array([i]), np.array([10]), np.array([35]))[0] == pytest.approx(content)
