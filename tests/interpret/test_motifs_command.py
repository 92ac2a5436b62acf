import numpy as np
import pandas as pd
import pytest
from simulator.reference import Reference, random_bases

from lrsplice import api
from lrsplice.interpret.motifs.counting import enrichment, hexamer_presence, independent, strata
from lrsplice.interpret.motifs.flanks import UNKNOWN, Locus, Stretch, motif_finder, region
from lrsplice.interpret.motifs.layouts import LAYOUTS
from lrsplice.runtime.errors import InputError


def test_planted_motifs_rank_first_and_are_mapped(regulated, cli, tmp_path):
    exons = [regulated.reference[f"G{i}.in"] for i in range(0, 120, 4)]
    starts = [t.exons[1][1] + 100 if t.strand == "+" else t.exons[1][0] - 130 for t in exons]
    peaks = [(a, t.strand) for a, t in zip(starts, exons, strict=True)]
    peaks += [(a + 100, "+" if strand == "-" else "-") for a, strand in peaks]
    (bed := tmp_path / "clip.bed").write_text("".join(f"1\t{a}\t{a + 30}\tp\t0\t{strand}\n" for a, strand in peaks))
    options = "--genome", regulated.planted, "--motif", "ugcaug", "QKI=ACUAAY", "--peaks", bed, "-t", 1
    assert "UGCAUG" in cli("motifs", regulated.study, regulated.isoform, *options, "-o", tmp_path / "out").output
    hexamers, tests, maps, sets = (
        pd.read_table(tmp_path / f"out/{n}.tsv") for n in ("hexamers", "enrichment", "maps", "exons")
    )

    def best(table, n):
        return set(table[table["significant"]].iloc[:n, [0, 2, 3]].itertuples(index=False, name=None))

    after, before = ("included", "downstream_proximal"), ("skipped", "upstream_proximal")
    assert best(hexamers, 2) == {("UGCAUG", *after), ("ACUAAC", *before)}
    assert (hexamers["share"][:2] == 1).all()  # so on both strands
    assert best(tests, 9) == {("ugcaug", *after), ("QKI=ACUAAY", *before), ("clip.bed", *after)}
    assert sets["isoform_set"].value_counts().to_dict() == {"background": 60, "included": 30, "skipped": 30}
    assert (sets["isoforms_including"] == sets["gene_id"] + ".in").all()
    for feature, first, last in (("clip.bed", 103, 128), ("ugcaug", 57, 72)):
        full = maps[(maps["feature"] == feature) & (maps["share"] == 1)]
        assert set(zip(full["set"], full["site"], strict=True)) == {("included", "donor")}
        assert full["position"].tolist() == list(range(first, last + 1))
    assert len(list((tmp_path / "out/plots").iterdir())) == 6


def test_nothing_planted_nothing_called(regulated):
    found = api.motifs(regulated.study, regulated.dpsi, genome=regulated.plain)
    assert len(found.hexamers) == 8 * 4096
    assert not found.hexamers["significant"].any()
    assert found.maps.empty


def test_a_comparison_without_changes_gives_empty_tables(regulated, tmp_path, caplog):
    result = api.test(regulated.study, "batch", method="dsr", groups="a,b")
    assert api.motifs(regulated.study, result, tmp_path, genome=regulated.plain).hexamers.empty
    assert "fewer than 30 events" in caplog.text


def test_bad_input(regulated, tmp_path):
    with pytest.raises(InputError, match="not a motif"):
        api.motifs(regulated.study, regulated.dpsi, genome=regulated.plain, motif=["RBFOX2"])
    other = Reference({"chr1": random_bases(np.random.RandomState(5), 700_000)}, []).write_genome(tmp_path / "o.fa")
    with pytest.raises(InputError, match="splice motif"):
        api.motifs(regulated.study, regulated.dpsi, genome=other.path)


def test_distal_regions_avoid_every_splice_site(tmp_path):
    genome = Reference({"c": bytearray(b"A" * 9000)}, []).write_genome(tmp_path / "g.fa")
    regions = LAYOUTS["cassette"].regions
    exon = Locus("c", "-", (-8900, -8800, -8600, -8500, -4000, -3900), -np.array([8800, 8600, 8500, 7000, 4000]))
    distal = region(genome, exon, regions["downstream_distal"], 2500)
    known = distal.start + np.flatnonzero(distal.bases != UNKNOWN)
    assert known.tolist() == [*range(-8000, -7500), *range(-6500, -6000)]
    assert set(distal.bases.tolist()) == {3, UNKNOWN}
    assert [len(region(genome, exon, regions[f"upstream_{name}"], 2500).bases) for name in ("proximal", "distal")] == [
        200,
        0,
    ]
    assert motif_finder("UNU")(distal).sum() == 2 * 498


def test_length_and_composition_alone_call_nothing():
    random, regulated = np.random.default_rng(0), np.arange(400) < 100
    stretches = []
    for i, shift in enumerate(regulated):
        gc, length = random.uniform(0.35, 0.55) + 0.05 * shift, int(random.uniform(300, 1500) + 400 * shift)
        stretches.append(
            Stretch("c", "+", 5000 * i, random.choice(4, length, p=np.array([1 - gc, gc, gc, 1 - gc]) / 2))
        )
    present = hexamer_presence(stretches)
    assert enrichment(present, regulated, np.zeros(400))["p_value"].min() < 0.05 / 4096
    assert np.nanmin(enrichment(present, regulated, strata(stretches))["p_value"]) > 0.05 / 4096
    assert independent([stretches[0], stretches[0]._replace(start=100), stretches[1]], np.arange(3)).tolist() == [0, 2]
