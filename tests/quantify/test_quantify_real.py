"""Real short reads, against other tools' counts."""

from collections import defaultdict

import numpy as np
import pandas as pd
import pysam
import pytest
from study_checks import frame, write_sheet

from lrsplice.quantify.quantification import quantify

RAW = {"min_anchor": 1, "remove_stacks": False}


def unique_fragments(path):
    names = defaultdict(set)
    with pysam.AlignmentFile(str(path)) as bam:
        for read in bam:
            for intron in bam.find_introns([read]) if not read.is_unmapped and read.get_tag("NH") == 1 else ():
                names[intron].add(read.query_name)
    return names


def test_sgseqs_counts_of_junctions_and_segments(shared, tmp_path):
    folder = shared / "data" / "eventpointer-rnaseq"
    samples = pd.read_table(folder / "samples.tsv")
    sheet = write_sheet(tmp_path / "s.tsv", sample=samples.sample_name, short_reads=[folder / b for b in samples.bam])
    block = quantify(sheet, tmp_path / "s", isoforms=folder / "FBXO31.ucsc.gtf", de_novo=False, **RAW).whole()
    ours, theirs = frame(block, "edge_counts"), pd.read_table(folder / "sgseq_annotated_counts.tsv")
    junctions, segments = theirs[theirs.type == "J"], theirs[theirs.type == "E"]
    found = ours.loc[[("junction", row.start, row.end - 1) for row in junctions.itertuples()]]
    np.testing.assert_array_equal(found, junctions[block.samples])
    segments = segments.set_axis([("segment", row.start - 1, row.end) for row in segments.itertuples()])
    assert len(common := [key for key in segments.index if key in ours.index]) >= len(segments) - 2
    np.testing.assert_allclose(ours.loc[common], segments.loc[common, block.samples], rtol=0.1, atol=3)


def test_hmbs_has_the_psi_that_its_junctions_imply(shared, tmp_path):
    folder = shared / "data" / "aspediafi-hmbs"
    sheet = write_sheet(tmp_path / "s.tsv", sample=["s"], short_reads=[folder / "GSM3167290.subset.bam"])
    study = quantify(sheet, tmp_path / "s", isoforms=folder / "GRCh38.subset.gtf", **RAW)
    ours = frame(study.whole(), "edge_counts").loc["junction", "s"]
    theirs = unique_fragments(folder / "GSM3167290.subset.bam")
    assert ours.to_dict() == {key: len(theirs[key]) for key in ours.index}
    psi = pd.read_table(study.path / "psi.tsv").query("alternative == 'included' and start == 119092164")
    assert psi.s.iloc[0] == pytest.approx(0.90, abs=0.02)


def test_regtools_junctions_give_the_bunches_of_their_bam(shared, tmp_path):
    folder = shared / "data" / "sr-hcc1395-junctions"
    files = [folder / "test_hcc1395.bam", folder / "expected-a.out"]
    study = quantify(write_sheet(tmp_path / "s.tsv", sample=["bam", "bed"], short_reads=files), tmp_path / "s", **RAW)
    ways, counts = study.whole().alternatives, study.whole().matrix("counts")
    introns, fragments = list(zip(ways.start - 1, ways.end, strict=True)), unique_fragments(files[0])
    bed = pd.read_table(files[1], header=None)
    anchors = bed[10].str.split(",", expand=True).astype(int)
    regtools = dict(zip(zip(bed[1] + anchors[0], bed[2] - anchors[1], strict=True), bed[4], strict=True))
    assert len(introns) >= 10
    assert counts.tolist() == [[len(fragments[intron]), regtools[intron]] for intron in introns]


def test_the_usp39_knockdown(shared, tmp_path):
    folder = shared / "data" / "sr-usp39-bams"
    names = [f"{group}_{i}" for group in ("ctrl", "siUSP39") for i in (1, 2, 3)]
    sheet = write_sheet(tmp_path / "s.tsv", sample=names, short_reads=[folder / f"{name}.bam" for name in names])
    study = quantify(sheet, tmp_path / "s", isoforms=folder / "annotation.gtf.gz")
    psi = pd.read_table(study.path / "psi.tsv", keep_default_na=False, na_values="NA").query("kind == 'lsv'")
    for row in psi.query("alternative == 'J:171588506-171591586'")[names].to_numpy():
        assert row[:3].min() > 0.45 and row[3:].max() < 0.2
    for cryptic in "J:171515866-171517590", "J:219002-224867", "J:230045-231012":
        row = psi[psi.alternative == cryptic].iloc[0]
        assert row.isoforms == "" and row[names[:3]].max() < 0.02 and row[names[3:]].min() > 0.05
    assert ((psi.alternative == "J:171588506-171591586").sum(), set(study.libraries().strandedness)) == (2, {"reverse"})
