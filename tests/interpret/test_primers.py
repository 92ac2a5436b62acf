"""Primers, checked by a PCR of the tests' own on every transcript of the catalog."""

import re
from dataclasses import replace
from types import SimpleNamespace

import pandas as pd
import pytest
from simulator import build_reference, random_reference, transcript
from simulator.cohort import write_cohort

from lrsplice.api import primers, project, quantify, test
from lrsplice.model.sequence import reverse_complement
from lrsplice.runtime.errors import InputError

A, B, C, D = (1000, 1300), (1800, 1920), (2500, 2620), (3200, 3500)


def written(folder, reference):
    genome, catalog = reference.write_genome(folder / "genome.fa").path, reference.write_gtf(folder / "catalog.gtf")
    events = project(catalog, folder / "events", events=["path"])
    return SimpleNamespace(reference=reference, genome=genome, catalog=catalog, **events._asdict())


def gene(folder, strand, *isoforms):
    own = [transcript(exons, strand, f"t{i}") for i, exons in enumerate(isoforms, 1)]
    return written(folder, build_reference(own))


def opposite(bases):
    return reverse_complement(bases.encode()).decode()


def amplicons(reference, row, isoforms=None):
    pattern = re.compile(f"{row.forward}.*{opposite(row.reverse)}")
    found = {t.id: pattern.search(reference.spliced(t).decode()) for t in isoforms or reference.transcripts}
    return {name: match[0] for name, match in found.items() if match}


def bands_of(result, row):
    own = result.bands.query("target == @row.target and rank == @row.rank and path == @row.path").dropna(subset="size")
    return dict(zip(own["isoform"], own["size"], strict=True))


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    return written(tmp_path_factory.mktemp("primers"), random_reference(genes=7, seed=2))


@pytest.mark.parametrize("taqman", [False, True])
def test_every_pair_gives_the_reported_bands_and_tells_the_paths_apart(lab, taqman):
    names = lab.events["event_id"].tolist()
    result = primers(lab.catalog, genome=lab.genome, events=names, assays=1, taqman=taqman)
    assert result.primers["target"].unique().tolist() == names
    assert (result.primers["status"] == "ok").mean() > 0.75
    assert {"flanking", "path-specific"} <= set(result.primers["design"])
    for row in result.primers.dropna(subset="forward").itertuples():
        products = amplicons(lab.reference, row)
        assert {name: len(bases) for name, bases in products.items()} == bands_of(result, row)
        assert 57 <= min(row.forward_tm, row.reverse_tm) <= max(row.forward_tm, row.reverse_tm) <= 62
        strand = lab.reference[next(iter(products))].strand
        for place, bases in ((row.forward_place, row.forward), (row.reverse_place, opposite(row.reverse))):
            blocks = [(int(a) - 1, int(b)) for a, b in re.findall(r"(\d+)-(\d+)", place)]
            assert lab.reference.fetch(blocks, strand).decode() == bases
        ways = lab.alternatives[lab.alternatives["event_id"] == row.target]
        paths = {
            w.alternative: [products[t] for t in w.isoforms.split(",") if t in products] for w in ways.itertuples()
        }
        assert {path for path, own in paths.items() if own} == (set(paths) if row.path == "all" else {row.path})
        for probe in result.probes.query("target == @row.target").itertuples():
            if row.path in ("all", probe.path):
                bound = {p for p, own in paths.items() for x in own if probe.probe in x or opposite(probe.probe) in x}
                assert bound == {probe.path}
                assert probe.probe[0] != "G"
        if row.path == "all" and row.status == "ok" and not taqman:
            first, *others = paths.values()
            assert all(abs(len(a) - len(b)) >= 15 for a in first for own in others for b in own)
    sound = result.primers.query("status == 'ok'")["target"].unique()
    assert result.probes["target"].isin(sound).sum() == taqman * lab.alternatives["event_id"].isin(sound).sum()


@pytest.mark.parametrize("strand", "+-")
@pytest.mark.parametrize(
    ("second", "designs"),
    [
        ([A, D], ["flanking"]),
        ([A, C, D], ["path-specific"] * 2),  # exons of one length
        ([A, (1800, 1929), D], ["across the junction"] * 2),
    ],
)
def test_primers_flank_only_where_a_gel_separates_the_bands(tmp_path, strand, second, designs):
    own = gene(tmp_path, strand, [A, B, D], second)
    best = primers(own.catalog, genome=own.genome, events=own.events["event_id"].tolist(), assays=1).primers
    assert best["design"].tolist() == designs
    assert set(best["status"]) == {"ok"}
    assert sorted(name for row in best.itertuples() for name in amplicons(own.reference, row)) == ["t1", "t2"]
    if designs[0] == "path-specific":
        assert len({*best["forward"], *best["reverse"]}) == 3


@pytest.mark.parametrize("strand", "+-")
def test_a_novel_junction_is_amplified_on_a_model(tmp_path, strand):
    known = transcript([A, B, C, D], strand, "known")
    novel = [transcript(exons, strand, "model:junction") for exons in ([A, C, D], [(1000, 1380), B, C, D])]
    novel.append(transcript([(9940, 10000), (11000, 11060)], strand, "model:junction"))
    own = written(tmp_path, replace(build_reference([known, *novel]), transcripts=[known]))
    typed = ["chr1:1,301-2,500", f"1:1381-1800:{strand}", "chr1:10001-11000"]
    result = primers(own.catalog, genome=own.genome, junctions=typed, assays=1)
    assert result.primers["target"].tolist()[0] == f"chr1:1301-2500:{strand}"
    for row, truth in zip(result.primers.itertuples(), novel, strict=True):
        assert {t: len(x) for t, x in amplicons(own.reference, row, [known, truth]).items()} == bands_of(result, row)
        assert truth.id in bands_of(result, row)
    for text, message in {
        "chr1:1300-2501": "but .*chr1:1301-2500",
        "chr1:1350-2450": "no splice motif",
        "chr1:2500-1301": "left to right",
        "chr9:1301-2500": "chr9",
        "exon 2": "Cannot read",
    }.items():
        with pytest.raises(InputError, match=message):
            primers(own.catalog, genome=own.genome, junctions=[text])


def test_a_copy_of_the_gene_is_reported(tmp_path):
    isoforms = [transcript([A, B, D], name="t1"), transcript([A, D], name="t2")]
    reference = build_reference([*isoforms, transcript([(5000, 5720)], "-", "copy", "G2")])
    reference.plant(5000, reference.spliced(isoforms[0]), "-")
    own = written(tmp_path, reference)
    result = primers(own.catalog, genome=own.genome, events=own.events["event_id"].tolist(), assays=1)
    (row,) = result.primers.itertuples()
    assert (row.status, row.other_genes) == ("amplifies other genes", "G2")
    assert bands_of(result, row)["copy"] == bands_of(result, row)["t1"]


def test_a_target_without_primers_is_still_listed(tmp_path):
    reference = build_reference([transcript([A, B, D], name="t1"), transcript([A, D], name="t2")])
    for start, end in (A, B, D):
        reference.plant(start, b"A" * (end - start))
    own = written(tmp_path, reference)
    result = primers(own.catalog, tmp_path / "out", genome=own.genome, events=own.events["event_id"].tolist())
    assert result.primers["status"].tolist() == ["no primers meet the conditions"]


def test_the_command_takes_a_results_best_events_and_a_studys_novel_ones(lab, cli, tmp_path, monkeypatch):
    monkeypatch.setattr("lrsplice.quantify.short.assembled.LEAST_USE", 2)  # so that the novel path has no isoform
    cohort = write_cohort(tmp_path, lab.reference, 4, switched=3)
    hidden = next(t for t in lab.reference.transcripts if t.id.endswith("cassette"))
    catalog = replace(lab.reference, transcripts=[t for t in lab.reference.transcripts if t != hidden])
    study = quantify(
        cohort.sheet, tmp_path / "study", isoforms=catalog.write_gtf(tmp_path / "c.gtf"), genome=lab.genome
    )
    tested = test(study.path, "condition", tmp_path / "r.tsv", method="paths")
    table = tested.table
    assert primers(tested, top=1, assays=1).primers["target"][0] == table["event_id"][0]
    with pytest.raises(InputError, match="was not made from"):
        primers(replace(tested, info=tested.info | {"samples": ["stranger"]}), study=study)
    assert "Targets: 2" in cli("primers", tmp_path / "r.tsv", "--top", 2, "-o", tmp_path / "out", "-t", 2).stderr
    found = pd.read_csv(tmp_path / "out/primers.tsv", sep="\t")
    assert found["target"].unique().tolist() == table.drop_duplicates("gene_id")["event_id"][:2].tolist()
    ways = study.gene(hidden.gene_id, "path").alternatives
    result = primers(study.path, events=ways["event_id"][ways["isoforms"] == ""].tolist()[:1], assays=1)
    (row,) = result.primers.itertuples()
    assert len(amplicons(lab.reference, row)[hidden.id]) == bands_of(result, row)["model:path2"]
    assert "has no event nope" in cli("primers", study.path, "--event", "nope", "-o", tmp_path / "out").stderr
    assert "Choose what to amplify" in cli("primers", study.path, "-o", tmp_path / "out").stderr
