"""`motifs` on alternative sites and retained introns, on subsets, and over several comparisons."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from simulator import write_short_bam
from simulator.regulation import SETS, segment_genes, write_cassette_cohort

from lrsplice import api
from lrsplice.interpret.motifs.splice_sites import base_counts, information, strengths
from lrsplice.runtime.errors import InputError


def simulate(folder, kind, genes):
    """The catalog lacks the cryptic sites."""
    reference = segment_genes(kind, genes)
    sheet = write_cassette_cohort(folder, reference, 3, cryptic=True)
    cryptic = {f"G{i}.in" for i in range(0, genes, 4)}
    catalog = type(reference)(reference.contigs, [own for own in reference.transcripts if own.id not in cryptic])
    study = api.quantify(sheet, folder / "study", isoforms=catalog.write_gtf(folder / "genes.gtf")).path
    api.test(study, "condition", folder / "mutant.tsv", method="dsr")
    genome = reference.write_genome(folder / "genome.fa").path
    return SimpleNamespace(reference=reference, study=study, result=folder / "mutant.tsv", genome=genome)


@pytest.fixture(scope="module")
def sf3b1(tmp_path_factory):
    return simulate(tmp_path_factory.mktemp("sf3b1"), "alt3prime", 80)


def check_places(events, reference, label):
    """Each segment is what the longer isoform has and the shorter lacks, and is in its true set."""
    for event in events.itertuples():
        longer, shorter = (
            {at for start, end in reference[f"{event.gene_id}.{name}"].exons for at in range(start + 1, end + 1)}
            for name in ("in", "out")
        )
        assert longer - shorter == set(range(event.start, event.end + 1))
    called = events.dropna(subset=f"{label}_set")
    assert called[f"{label}_set"].tolist() == [SETS[int(gene[1:]) % 4] for gene in called["gene_id"]]


def check_dinucleotides(logos):
    shares = logos.set_index(["site", "position"])
    for site in logos["site"].unique():
        wanted = {1: "G", 2: "U"} if "donor" in site else {-2: "A", -1: "G"}
        assert all((shares.loc[[(site, position)], base] == 1).all() for position, base in wanted.items())


def test_cryptic_acceptors_show(sf3b1, cli, tmp_path):
    options = "--genome", sf3b1.genome, "--event-type", "alt3prime", "--motif", "UUUCUUUCC", "-t", 1
    said = cli("motifs", sf3b1.study, sf3b1.result, *options, "--plot-format", "svg", "-o", tmp_path).output
    events, logos, tests, maps = (
        pd.read_table(tmp_path / f"{n}.tsv") for n in ("exons", "logos", "site_tests", "maps")
    )
    check_places(events, sf3b1.reference, "mutant")
    check_dinucleotides(logos)
    cryptic = events[events["mutant_set"] == "included"]
    assert len(cryptic) == 20 and cryptic["size"].between(10, 30).all()
    assert f"median size is {cryptic['size'].median():.1f} nt" in said
    called = tests[tests["significant"]].set_index(["set", "measure"])["z"]
    assert called["included", "size"] < 0 and called["included", "upstream_acceptor_strength"] < 0
    assert set(called.index.get_level_values("set")) == {"included"}  # the other set is like the background
    tract = maps[maps["position"] == -12].set_index(["set", "site"])["share"]
    assert tract["background", "upstream_acceptor"] == 1 > 2 * tract["included", "upstream_acceptor"]


def test_cryptic_donors_show(tmp_path):
    made = simulate(tmp_path, "alt5prime", 32)
    found = api.motifs(made.study, made.result, genome=made.genome, event_type="alt5prime")
    check_places(found.exons, made.reference, "mutant")
    check_dinucleotides(found.logos)
    assert set(found.site_tests["measure"][found.site_tests["significant"]]) == {"size", "downstream_donor_strength"}


def test_retained_introns(tmp_path):
    reference, lines = segment_genes("alternative_intron", 8), ["sample\tcondition\tshort_reads"]
    for sample, treated in enumerate((0, 0, 1, 1)):
        psi = 0.5 + treated * np.tile([0.35, -0.35, 0, 0], 2)
        amounts = dict(zip(reference.transcripts, np.column_stack([psi, 1 - psi]).ravel(), strict=True))
        write_short_bam(tmp_path / f"{sample}.bam", reference, amounts, 4000, seed=sample, error=0)
        lines.append(f"s{sample}\t{'ab'[treated]}\t{sample}.bam")
    (tmp_path / "samples.tsv").write_text("\n".join(lines))
    study = api.quantify(tmp_path / "samples.tsv", tmp_path / "study", isoforms=reference.write_gtf(tmp_path / "g.gtf"))
    genome, result = reference.write_genome(tmp_path / "g.fa").path, api.test(study, "condition")
    found = api.motifs(study, result, genome=genome, event_type="alternative_intron", motif=["GUAAGU"])
    check_places(found.exons, reference, "isoform")
    check_dinucleotides(found.logos)
    assert found.exons["isoform_set"].isin(["included", "skipped"]).sum() == 4
    assert (found.maps.query("site == 'donor' and position == 3")["share"] == 1).all()


def test_a_subset_narrows_only_the_regulated_events(sf3b1, tmp_path):
    def sets(text):
        (tmp_path / "subset.txt").write_text(text)
        options = {"genome": sf3b1.genome, "event_type": "alt3prime", "subset": tmp_path / "subset.txt"}
        return api.motifs(sf3b1.study, sf3b1.result, **options).exons["mutant_set"].value_counts().to_dict()

    assert sets("g0\nG4\nG1_1_alt3prime_1\n") == {"included": 2, "skipped": 1, "background": 40}
    assert sets("My events\ngene_id,Event ID\nG4,G0_1_alt3prime_1\n") == {"included": 1, "background": 40}
    with pytest.raises(InputError, match="names no event"):
        sets("TP53\n")


def test_changes_must_agree_in_several_comparisons(regulated):
    whole, half = api.read_result(regulated.isoform), api.read_result(regulated.isoform)
    half.table["changing"] &= half.table["gene_id"].str[1:].astype(int) < 60
    opposite = api.test(regulated.study, "condition", reference="treated")
    for other, agreeing in ((half, 30), (opposite, 0)):
        results = {"whole": whole, "other": other}
        found = api.modules(regulated.study, results, min_comparisons=2)
        assert found.summary["changing"].sum() == agreeing and found.summary["changing_in"].count() == 60
        sets = api.motifs(regulated.study, results, genome=regulated.plain, min_comparisons=2).exons["shared_set"]
        assert sets.isin(["included", "skipped"]).sum() == agreeing and (sets == "background").sum() == 60
    with pytest.raises(InputError, match="hold 1 comparison"):
        api.modules(regulated.study, whole, min_comparisons=2)


def test_strengths_average_to_the_information_of_the_logo():
    random = np.random.default_rng(0)
    chances = [[0.25] * 4, [0.5, 0.5, 0, 0], [0, 0, 1, 0], [0.5, 0.25, 0.125, 0.125]]
    sites = np.column_stack([random.choice(4, 20_000, p=own) for own in chances])
    assert information(base_counts(sites)) == pytest.approx([0, 1, 2, 0.25], abs=0.02)
    assert strengths(sites, sites).mean() == pytest.approx(3.25, abs=0.02)
    assert np.isnan(strengths(np.array([[0, 4, 2, 0]]), sites)).all()
    assert information(base_counts(random.integers(4, size=(20, 2000)))).mean() < 0.05  # 0.11 without the correction
