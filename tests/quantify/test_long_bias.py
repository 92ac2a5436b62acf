"""Long reads under truncation and length preference."""

import gzip
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import optimize
from scipy.sparse import csr_array, eye_array
from simulator import HIFI, build_reference, long_reads, random_reference, transcript, write_long_bam
from study_checks import frame, write_catalog, write_sheet

from lrsplice import api
from lrsplice.quantify import quantification
from lrsplice.quantify.long._reads import fit_reads
from lrsplice.quantify.long.classes import ReadClasses
from lrsplice.quantify.long.preference import fit_preference, yields
from lrsplice.quantify.long.sharing import PRIOR_READS, SharedReads


def test_reads_fit_the_isoforms_that_hold_their_bases_in_a_row():
    random = np.random.default_rng(0)
    for _ in range(60):
        sites = np.arange(10) * 20 + 100
        shapes = [np.sort(random.choice(sites, 2 * random.integers(1, 5), replace=False)) for _ in range(6)]
        bases = [[at for a, b in shape.reshape(-1, 2) for at in range(a, b)] for shape in shapes]
        low, high = np.sort(random.choice(len(bases[0]) + 1, 2, replace=False))
        read, exons = bases[0][low:high], np.concatenate(shapes).reshape(-1, 2)
        offsets, rivals = np.cumsum([0, *(len(shape) // 2 for shape in shapes)]), np.zeros(6, np.int32)
        span = np.array([read[0]]), np.array([read[-1] + 1])
        length, _, *found = fit_reads(rivals[:1], *span, offsets, exons, rivals, rivals + 6, 0, 0)
        places = [(i, own.index(read[0]), own) for i, own in enumerate(bases) if read[0] in own]
        expected = [(i, at, len(own) - at - len(read)) for i, at, own in places if own[at : at + len(read)] == read]
        assert list(zip(*found, strict=True)) == expected and length == len(read)


def shared(likelihoods, sample, reads):
    classes = ReadClasses(csr_array(np.array(likelihoods, float)), np.array(sample), np.array(reads, float))
    return SharedReads(classes, np.array([0, len(likelihoods[0])]), np.ones((len(likelihoods[0]), max(sample) + 1)))


def test_the_em_finds_the_posterior_mode():
    likelihoods, reads = np.array([[1, 1, 1], [1, 1, 0], [1, 0.2, 0], [0, 0, 1], [0, 1, 0]]), [5000, 300, 9, 4, 2]
    found = shared(likelihoods, [0] * 5, reads)
    prior = PRIOR_READS * found.pooled

    def cost(logs):
        return np.exp(logs).sum() - reads @ np.log(likelihoods @ np.exp(logs)) - prior @ logs

    best = np.exp(optimize.minimize(cost, np.full(3, 7.0), tol=1e-10).x)
    assert found.counts[:, 0] == pytest.approx(best - prior, rel=0.01)


def test_a_sample_is_worth_the_reads_that_tell_its_isoforms_apart():
    found = shared([[1, 0], [0, 1], [1, 1], [1, 1], [1, 0], [1, 1]], [0, 0, 0, 1, 2, 2], [80, 20, 100, 200, 5, 195])
    informative = found.informative(eye_array(2, format="csr"), np.arange(3), csr_array(np.ones((2, 2))))
    assert 200 * informative[0] == pytest.approx([100, 0, 5], abs=0.3)
    assert found.counts[:, 1] / 200 == pytest.approx(found.pooled, abs=0.01)


def cohort(genes, between, within, seed=0):
    """The fitted log yield of the second group over the first, at some lengths, for effects of these two kinds."""
    random = np.random.default_rng(seed)
    gene = np.arange(genes).repeat(3)
    lengths = random.lognormal(7.3, 0.5, genes)[gene] * random.lognormal(0, 0.4, len(gene))
    before = random.dirichlet([2, 2, 2], genes)
    after = before * np.exp(within(lengths)).reshape(-1, 3)
    level = random.lognormal(4, 1, (genes, 1))
    changed = level * (before * np.exp(between(lengths)).reshape(-1, 3)).sum(axis=1, keepdims=True)
    changed *= random.choice([1, 1, 1, 3, 1 / 3], (genes, 1))
    means = np.stack([level * before] * 3 + [changed * after / after.sum(axis=1, keepdims=True)] * 3, axis=2)
    counts = random.poisson(means * random.lognormal(0, 0.2, (genes, 1, 6))).reshape(-1, 6)
    at = np.array([600, 1000, 1500, 2500, 4000])
    logs = np.log(yields(fit_preference(counts, lengths, gene), at))
    curve = logs[:, 3:].mean(axis=1) - logs[:, :3].mean(axis=1)
    return curve - curve[2], between(at) - between(at[2])


def hump(lengths):
    return -(np.log(lengths / 1500) ** 2)


def slope(lengths):
    return -0.8 * np.log(lengths / 1500)


def flat(lengths):
    return 0.0 * lengths


@pytest.mark.parametrize("preference", [hump, slope, flat])
def test_a_preference_of_any_shape_is_found(preference):
    found, true = cohort(600, preference, preference)
    assert found == pytest.approx(true, abs=0.15)


@pytest.mark.parametrize(("between", "within"), [(flat, slope), (slope, flat)], ids=["shortening", "expression"])
def test_a_change_that_shows_only_within_or_between_genes_is_left_alone(between, within):
    assert cohort(600, between, within)[0] == pytest.approx(0, abs=0.1)


def test_a_few_genes_teach_little():
    assert cohort(4, flat, flat)[0] == pytest.approx(0, abs=0.1)


@pytest.mark.parametrize("strand", "+-")
def test_an_exon_that_no_read_of_a_sample_spans_is_unknown_there(tmp_path, strand):
    exons = [(500, 700), (1000, 1100), (1500, 1700), (2200, 2500), (3000, 3600)]
    chains = {"included": exons, "skipped": exons[:1] + exons[2:], "stub": [(2300, 2500), exons[-1]]}
    mirrored = (lambda own: own) if strand == "+" else (lambda own: sorted((5000 - b, 5000 - a) for a, b in own))
    models = [transcript(mirrored(own), strand, name, "G") for name, own in chains.items()]
    reference, bams = build_reference(models), {}
    for name, counts in {"intact": {"included": 160, "skipped": 40}, "degraded": {"stub": 200}}.items():
        reads = long_reads(reference, counts, replace(HIFI, truncated=0))
        bams[name] = write_long_bam(tmp_path / f"{name}.bam", reference, reads)
    sheet = write_sheet(tmp_path / "s.tsv", sample=list(bams), long_reads=list(bams.values()))
    catalog, genome = write_catalog(tmp_path / "c.gtf", models[:2]), reference.write_genome(tmp_path / "g.fa").path
    study = api.quantify(sheet, tmp_path / "study", isoforms=catalog, genome=genome)
    errors = frame(study.whole(), "isoform_share_sd").loc["skipped"]
    assert errors["intact"] < 0.04 and errors["degraded"] > 0.3
    psi = pd.read_table(study.path / "psi.tsv")
    assert psi["intact"].notna().all() and psi["degraded"].isna().all()
    assert study.libraries()["full_length_share"]["degraded"] < 0.2


def test_isoforms_that_use_each_others_polya_sites_keep_their_shares_when_degraded(tmp_path):
    first, cassette, middle = (500, 700), (1000, 1100), (1500, 2000)
    bodies = {"included": [first, cassette, middle], "skipped": [first, middle], "stub": [(1700, 2000)]}
    models = {
        (name, end): transcript([*exons, (3000, end)], "+", f"{name}{end}", "G")
        for name, exons in bodies.items()
        for end in (3300, 3600)
    }
    intact = {"included3600": 160, "included3300": 160, "skipped3300": 80}
    degraded = {name: n // 10 for name, n in intact.items()} | {"stub3600": 144, "stub3300": 216}
    reference, protocol = build_reference(list(models.values())), replace(HIFI, truncated=0)
    bams = [
        write_long_bam(tmp_path / f"{i}.bam", reference, long_reads(reference, counts, protocol))
        for i, counts in enumerate([intact, degraded])
    ]
    sheet = write_sheet(tmp_path / "s.tsv", sample=["intact", "degraded"], long_reads=bams)
    catalog = write_catalog(tmp_path / "c.gtf", [models["included", 3600], models["skipped", 3300]])
    genome = reference.write_genome(tmp_path / "g.fa").path
    study = api.quantify(sheet, tmp_path / "study", isoforms=catalog, genome=genome)
    assert frame(study.whole(), "isoform_share").loc["skipped3300"].tolist() == pytest.approx([0.2, 0.2], abs=0.04)


def test_other_tools_counts_are_corrected_and_the_calls_that_depend_on_it_are_marked(tmp_path):
    random, models, rows = np.random.default_rng(0), [], []
    for gene in range(150):
        size, level, at = int(random.integers(300, 3000)), random.lognormal(6, 0.5), gene * 10_000 + 100
        for name, length in ("a", size), ("b", size + 1500):
            models.append(transcript([(at, at + 100), (at + 500, at + 400 + length)], "+", f"{name}{gene}", f"G{gene}"))
            rows.append(random.poisson(level * np.repeat([1, 2 * np.exp(-length / 2000)], 3)))
    names = [f"s{i}" for i in range(6)]
    pd.DataFrame(rows, [t.id for t in models], names).to_csv(tmp_path / "n.tsv", sep="\t", index_label="transcript_id")
    sheet = pd.DataFrame({"sample": names, "group": list("AAABBB"), "abundance": str(tmp_path / "n.tsv")})
    sheet, catalog = sheet.assign(abundance_reads="long"), write_catalog(tmp_path / "c.gtf", models)
    plain = api.quantify(sheet, tmp_path / "plain", isoforms=catalog, correct_bias=False)
    study = api.quantify(sheet, tmp_path / "study", isoforms=catalog)
    fooled, result = api.test(plain, "group").table, api.test(study, "group")
    table = result.table.set_index("event_id")
    assert fooled["changing"].sum() > 250 and table["changing"].sum() <= 2
    assert set(table.index[table["changing"] ^ table["depends_on_correction"]]) == set(fooled.event_id[fooled.changing])
    page = api.write_report(tmp_path / "r.html", study=study, results={"usage": result}).read_text()
    assert "differ in length preference" in page and "found a problem" not in page


def test_silent_genes_a_part_of_the_catalog_and_a_folder_without_read_ends(tmp_path, monkeypatch, caplog):
    reference = random_reference(genes=3, seed=3)
    models, genome = reference.transcripts, reference.write_genome(tmp_path / "g.fa").path
    counts = {t.id: 30 for t in models if t.gene_id != models[-1].gene_id}
    bams = [write_long_bam(tmp_path / f"{i}.bam", reference, long_reads(reference, counts, HIFI, i)) for i in (1, 2)]
    sheet, catalog = write_sheet(tmp_path / "s.tsv", sample=["a", "b"], long_reads=bams), tmp_path / "c.gtf"
    monkeypatch.setattr(quantification, "BLOCK_EDGES", 1)
    whole = api.quantify(sheet, tmp_path / "whole", isoforms=write_catalog(catalog, models), genome=genome)
    tpm, folder = frame(whole.whole(), "isoform_tpm"), whole.path / "long_reads"
    assert tpm.sum().tolist() == pytest.approx([1e6, 1e6]) and not tpm.loc[models[-1].id].any()
    part = write_catalog(tmp_path / "part.gtf", models[1:])
    reads = frame(api.quantify(sheet, tmp_path / "part", isoforms=part, long_counts=folder).whole(), "isoform_counts")
    assert reads["a"][list(counts)[1:]].between(22, 42).all()

    rows = pd.read_table(folder / "assignments.tsv.gz").drop(columns=["start", "end"])
    (folder / "assignments.tsv.gz").write_bytes(gzip.compress(rows.to_csv(sep="\t", index=False).encode()))
    assert not api.quantify(sheet, tmp_path / "old", isoforms=catalog, long_counts=folder).is_corrected()
    assert "not corrected" in caplog.text
    assert api.quantify(sheet, tmp_path / "again", isoforms=catalog, long_counts=folder, genome=genome).is_corrected()


def test_a_switch_in_a_lone_gene_is_no_preference():
    counts = np.array([[2000, 2100, 600, 650], [300, 280, 1700, 1800], [3, 2, 9, 7]], float)
    assert not fit_preference(counts, np.array([650, 850, 900]), np.array([0, 0, 1])).any()
