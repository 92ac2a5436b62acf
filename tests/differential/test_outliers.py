"""One sample against its cohort."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from scipy.stats import betabinom
from simulator import long_reads, random_reference, write_long_bam
from simulator.patients import draw_patients, write_junctions

from lrsplice import api
from lrsplice.differential.aberrations import _with_edge
from lrsplice.graph.build import build_graph
from lrsplice.model.graph import Edge
from lrsplice.stats import outliers
from lrsplice.stats._tails import upper_tail

REFERENCE = random_reference(60, 1)


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    folder, patients = tmp_path_factory.mktemp("patients"), draw_patients(REFERENCE, 40, 20, reads=150, seed=1)
    REFERENCE.write_gtf(folder / "genes.gtf")
    return api.quantify(write_junctions(folder, patients), folder / "study", isoforms=folder / "genes.gtf"), patients


def test_tails_are_scipys():
    k, n, a, b = np.array([[9, 30, 0.01, 400], [25, 30, 20, 20], [30, 30, 3, 0.5], [900, 2000, 50, 150]]).T.copy()
    exact = [betabinom.pmf(np.arange(x, y + 1), y, p, q) for x, y, p, q in zip(k, n, a, b, strict=True)]
    assert upper_tail(k, n, a, b) == pytest.approx([own.sum() - own[0] / 2 for own in exact], rel=1e-4)


def test_p_values_are_calibrated_under_hidden_batches_and_two_patients_do_not_hide_each_other():
    random = np.random.default_rng(1)
    batch = random.normal(0, 0.7, (600, 1)) * random.choice([-1, 1], 40)
    psi = expit(random.normal(-1, 1, (600, 1)) + batch + random.normal(0, 0.25, (600, 40)))
    psi[0], psi[0, :2] = 0.05, 0.5
    totals = random.poisson(80, psi.shape).astype(float)
    reads, intercept = random.binomial(totals.astype(int), psi).astype(float), np.ones((40, 1))
    factors = outliers.latent_factors(reads, totals, intercept)
    assert abs(np.corrcoef(factors[:, 0], batch[0])[0, 1]) > 0.99
    prediction = outliers.predict(reads, totals, outliers.learn_cohort(reads, totals, intercept, factors))
    rows, samples = np.nonzero(outliers.beyond_sampling(prediction))
    p = outliers.tail_p(prediction, rows, samples, (reads / totals > prediction.psi)[rows, samples])
    assert p[(rows == 0) & (samples < 2)].max() < 1e-7
    assert 0.5 < (p[rows > 0] < 0.002).sum() / (0.004 * psi.size) < 1.5


def test_planted_outliers_are_found_and_named(cohort, cli, tmp_path):
    study, patients = cohort
    assert "Aberrant genes" in cli("test", study.path, "--method", "outlier", "-o", tmp_path / "r.tsv").stderr
    table = api.read_result(tmp_path / "r.tsv").table
    calls = table[table["changing"]].merge(patients.planted, "left", ["sample", "gene_id"])
    found = calls.dropna(subset="isoform")
    assert len(found) >= 17 and len(calls) - len(found) <= 10
    private, known = found[found["private"].astype(bool)], found[~found["private"].astype(bool)]
    exons = {own.id: ",".join(f"{a + 1}-{b}" for a, b in own.exons) for own in patients.isoforms}
    assert len(private) == 10 and (private["aberrant_exons"] == private["isoform"].map(exons)).mean() >= 0.8
    assert (known["isoforms_up"] == known["isoform"]).mean() >= 0.8
    assert all(own.tolist() == list(range(1, len(own) + 1)) for _, own in table.groupby("sample")["rank"])


def test_a_private_junction_takes_its_reads_from_no_listed_isoform(cohort):
    study, patients = cohort
    private = patients.planted[patients.planted["private"]]
    listed = [study.gene(own.gene_id).matrix("isoform_share").sum(axis=0) for own in private.itertuples()]
    in_patient = [own[study.samples.index.get_loc(name)] for own, name in zip(listed, private["sample"], strict=True)]
    assert np.median(in_patient) == pytest.approx(0.7, abs=0.08) and np.median(listed) > 0.98


def test_an_isoform_of_one_patient_is_discovered_in_long_reads_and_called(tmp_path):
    reference = random_reference(1)
    reference.write_genome(genome := tmp_path / "genome.fa")
    files = {}
    for seed in range(30):
        counts = {"G1-main": 30} if seed else {"G1-main": 21, "G1-cassette": 9}
        files[f"s{seed}"] = write_long_bam(
            tmp_path / f"s{seed}.bam", reference, long_reads(reference, counts, seed=seed)
        )
    found = api.discover(files, genome, tmp_path / "found", report=False)
    sheet = pd.DataFrame({"sample": list(files), "long_reads": list(map(str, files.values()))})
    study = api.quantify(sheet, tmp_path / "study", isoforms=found, long_counts=found)
    best = api.test(study, method="outlier").table.iloc[0]
    (private,) = (own.id for own in found.transcripts if own.introns == reference["G1-cassette"].introns)
    assert best[["sample", "changing", "isoforms_up", "orf_effect"]].tolist() == [
        "s0",
        True,
        private,
        "in-frame change",
    ]


def test_min_samples_overrules_a_private_junction(cohort, tmp_path):
    folder = cohort[0].path.parent
    strict = api.quantify(
        folder / "samples.tsv", tmp_path, isoforms=folder / "genes.gtf", min_samples=2, scans=folder / "study/scans"
    )
    assert cohort[0].info["novel_edges"]["junction"] == 10 and "junction" not in strict.info["novel_edges"]


@pytest.mark.parametrize("name", ["G1-main", "G2-main"])
def test_a_cryptic_exon_and_a_retained_intron_are_put_into_the_usual_isoform(name):
    host = REFERENCE[name]
    start, end = host.introns[0]
    graph = build_graph([host], [(start, start + 300), (start + 380, end)])
    reads = np.full(len(graph.edges), 20)
    for edge in Edge(start, start + 300, "junction"), Edge(start + 380, end, "junction"):
        assert _with_edge(host, edge, graph, reads).exons == (
            host.exons[0],
            (start + 300, start + 380),
            *host.exons[1:],
        )
    retained = replace(host, id="", cds=None, exons=((host.start, host.exons[1][1]), *host.exons[2:]))
    assert _with_edge(host, Edge(start, end, "intron"), graph, reads) == retained


def test_mistakes_are_named(cohort):
    study = cohort[0]
    with pytest.raises(api.InputError, match="leave out --compare"):
        api.test(study, "condition", method="outlier")
    with pytest.raises(api.InputError, match="needs --compare"):
        api.test(study)
    with pytest.raises(api.InputError, match="6 samples or more"):
        api.test(study, method="outlier", exclude=list(study.samples.index[5:]))
