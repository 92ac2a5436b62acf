"""Studies from long reads, and from the results of salmon and kallisto."""

import shutil
import subprocess
from collections import Counter
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pysam
import pytest
from simulator import CDNA, build_reference, long_reads, random_reference, transcript, write_long_bam, write_short_bam
from study_checks import contents, frame, write_catalog, write_sheet

from lrsplice.quantify import quantification as workflow
from lrsplice.quantify.quantification import quantify
from lrsplice.quantify.short import catalog as quantify_isoforms
from lrsplice.runtime.errors import InputError


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder, reference = tmp_path_factory.mktemp("data"), random_reference(genes=5, seed=3)
    models = reference.transcripts
    molecules = pd.Series(np.random.default_rng(0).integers(10, 120, len(models)), [t.id for t in models])
    return SimpleNamespace(
        reference=reference,
        molecules=molecules,
        truth=molecules / molecules.groupby([t.gene_id for t in models]).transform("sum"),
        genome=reference.write_genome(folder / "genome.fa").path,
        catalog=write_catalog(folder / "catalog.gtf", models),
        long=write_long_bam(folder / "long.bam", reference, long_reads(reference, molecules.to_dict(), CDNA, seed=1)),
        short=write_short_bam(folder / "short.bam", reference, molecules.to_dict(), 20_000, error=0),
    )


def error(study, platform, data):
    return (frame(study.whole(platform=platform), "isoform_share")["s"] - data.truth).abs().mean()


def test_long_and_short_reads_are_linked_but_never_pooled(data, tmp_path, monkeypatch):
    sheet = write_sheet(tmp_path / "s.tsv", sample=["s"], long_reads=[data.long], short_reads=[data.short])
    study = quantify(sheet, tmp_path / "study", isoforms=data.catalog, genome=data.genome)
    assert study.platforms == ("short", "long") and len(study.samples) == 1
    assert error(study, "long", data) < 0.03 and error(study, "short", data) < 0.03
    short, long = (pd.read_table(study.path / name)["s"] for name in ("psi.tsv", "psi.long.tsv"))
    assert short.corr(long) > 0.9 and not short.equals(long)

    before = contents(study.path)
    monkeypatch.setattr("lrsplice.discover.discovery.prepare_samples", None)
    assert contents(quantify(sheet, study.path, isoforms=data.catalog, genome=data.genome).path) == before
    monkeypatch.setattr(workflow, "BLOCK_EDGES", 1)
    monkeypatch.setattr(quantify_isoforms, "BATCH_FEATURES", 1)
    given = quantify(sheet, tmp_path / "given", isoforms=data.catalog, long_counts=study.path / "long_reads")
    for name in "psi.tsv", "psi.long.tsv", "isoform_counts.tsv":
        assert contents(given.path)[name] == before[name]
    with pytest.raises(InputError, match="need --genome"):
        quantify(sheet, tmp_path / "none", isoforms=data.catalog)


def test_long_reads_settle_what_short_reads_cannot(tmp_path):
    fixed, first, second = [(1000, 1400), (2200, 3000), (3800, 4200)], (1700, 1820), (3300, 3420)
    optional = {"both": [first, second], "neither": [], "first": [first], "second": [second]}
    models = [replace(transcript(sorted(fixed + own), "+"), id=name, gene_id="G") for name, own in optional.items()]
    reference, mix = build_reference(models), {"both": 40, "neither": 40}
    files = {
        "short_reads": [write_short_bam(tmp_path / "short.bam", reference, mix, 3000, error=0)],
        "long_reads": [write_long_bam(tmp_path / "long.bam", reference, long_reads(reference, mix, CDNA))],
    }
    inputs = {
        "isoforms": write_catalog(tmp_path / "g.gtf", models),
        "genome": reference.write_genome(tmp_path / "g.fa").path,
    }
    shares = []
    for columns in files, {"short_reads": files["short_reads"]}:
        study = quantify(write_sheet(tmp_path / "s.tsv", sample=["s"], **columns), tmp_path / "study", **inputs)
        shares.append(frame(study.whole(platform="short"), "isoform_share").loc[list(mix), "s"].sum())
    assert shares[0] > 0.85 and shares[1] == pytest.approx(0.5, abs=0.15)
    assert not (study.path / "psi.long.tsv").exists()


COMMANDS = {
    "kallisto": ["index -i index t.fa", "quant -i index -o s --rf-stranded 1.fq 2.fq"],
    "salmon": [
        "--no-version-check index -t t.fa -i index",
        "--no-version-check quant -i index -l A -1 1.fq -2 2.fq -o s",
    ],
}


@pytest.mark.parametrize("program", COMMANDS)
def test_round_trip_through_a_transcript_quantifier(cli, data, program, tmp_path):
    if not shutil.which(program):
        pytest.skip(f"needs {program}")
    assert (
        cli("export", data.catalog, "--to", program, "--genome", data.genome, "-o", tmp_path / "export").exit_code == 0
    )
    shutil.copy(next((tmp_path / "export").glob("*.fa")), tmp_path / "t.fa")
    pysam.sort("-n", "-o", str(tmp_path / "n.bam"), str(data.short))
    pysam.fastq("-1", str(tmp_path / "1.fq"), "-2", str(tmp_path / "2.fq"), str(tmp_path / "n.bam"))
    for arguments in COMMANDS[program]:
        subprocess.run([program, *arguments.split()], cwd=tmp_path, check=True, capture_output=True)
    sheet = write_sheet(tmp_path / "s.tsv", sample=["s"], abundance=["s"], short_reads=[data.short])
    study = quantify(sheet, tmp_path / "study", isoforms=data.catalog)
    assert error(study, "abundance", data) < 0.08
    assert error(study, "short", data) < 1.5 * error(study, "abundance", data) + 0.002
    ours, theirs = (pd.read_table(study.path / name)["s"] for name in ("psi.tsv", "psi.abundance.tsv"))
    assert ours.corr(theirs) > 0.9


def write_result(path, names, reads, lengths=1000.0):
    table = pd.DataFrame({"target_id": names, "length": 1200, "eff_length": lengths, "est_counts": reads, "tpm": 0})
    table.to_csv(path, sep="\t", index=False)
    return path


def test_lanes_add_up_and_samples_may_share_a_table(data, tmp_path):
    reads = data.molecules
    lanes = [write_result(tmp_path / f"{n}.tsv", reads.index[::n], reads.to_numpy()[::n]) for n in (1, -1)]
    pd.DataFrame({"u": reads * 3, "t": reads * 5}).to_csv(tmp_path / "all.csv", index_label="Transcript ID")
    sheet = write_sheet(
        tmp_path / "s.tsv", sample=list("sstu"), abundance=[*lanes, "all.csv", "all.csv"], abundance_reads="short"
    )
    counts = frame(quantify(sheet, tmp_path / "study", isoforms=data.catalog).whole(), "isoform_counts")
    np.testing.assert_allclose(counts.loc[reads.index], np.outer(reads, [2, 5, 3]))


@pytest.mark.parametrize(
    ("rename", "scale", "samples", "message"),
    [
        ("{}.1", 1, "s", "their versions differ"),
        ("x{}", 1, "s", "another catalog"),
        ("{}", 0, "s", "has no reads of s"),
        ("{}", -1, "s", "line 2: a value is missing or negative"),
        ("one", 1, "s", "line 3: one appears twice"),
        ("{}", 1, "st", "s and t both use"),
    ],
)
def test_bad_abundances_name_the_cause(data, tmp_path, rename, scale, samples, message):
    result = write_result(
        tmp_path / "a.tsv", data.molecules.index.map(rename.format), data.molecules.to_numpy() * scale
    )
    sheet = write_sheet(tmp_path / "s.tsv", sample=list(samples), abundance=result)
    with pytest.raises(InputError, match=message):
        quantify(sheet, tmp_path / "study", isoforms=data.catalog)


def test_eventpointers_psi_follows_from_its_abundances(shared, tmp_path):
    folder = shared / "data" / "eventpointer-transcripts"
    tpm, expected = (pd.read_table(folder / name, index_col=0) for name in ("tpm.tsv", "expected_psi.tsv"))
    files = [write_result(tmp_path / name, tpm.index, column.to_numpy()) for name, column in tpm.items()]
    sheet = write_sheet(tmp_path / "s.tsv", sample=list(tpm), abundance=files)
    block = quantify(sheet, tmp_path / "s", isoforms=folder / "gencode.v24.ann_2genes.gtf", trust_ends=True).whole(
        "path"
    )
    ways, psi = [frozenset(names.split(",")) for names in block.alternatives.isoforms], block.matrix("psi")
    pairs = [(a, a + 1) for a in block.offsets[:-1][np.diff(block.offsets) == 2]]
    ours = {(ways[a], ways[b]): psi[a] for pair in pairs for a, b in (pair, pair[::-1])}
    outcomes = Counter()
    for event in pd.read_table(folder / "published_events.tsv").itertuples():
        key = frozenset(event.tran_P1.split("|")), frozenset(event.tran_P2.split("|"))
        outcomes[key in ours] += 1
        if key in ours:
            np.testing.assert_allclose(ours[key], expected.loc[f"{event.GeneName}_{event.EventNumber}"], atol=1e-6)
    assert outcomes[True] >= 8
