"""One folder as `run` lays it out, with long and short reads, hostile names, and a switch in the first gene."""

from dataclasses import replace

import pandas as pd
import pytest
from simulator import HIFI, long_reads, random_reference, write_long_bam, write_short_bam

from lrsplice import api

GROUPS = {"<script>": "wt", "=1+1": "wt", "a3": "wt", "b1": "<b>ko", "b2": "<b>ko", "b3": "<b>ko"}
GENE_NAMES = {"G1": "ALPHA", "G2": "=cmd()", "G3": "<img/src=x>"}


@pytest.fixture(scope="session")
def run_folder(tmp_path_factory):
    """G1-cassette, which the annotation lacks, rises in the second group."""
    out = tmp_path_factory.mktemp("run")
    (inputs := out / "inputs").mkdir()
    reference = random_reference(genes=5, seed=2)
    genome = reference.write_genome(inputs / "genome.fa").path
    known = [replace(t, gene_name=GENE_NAMES.get(t.gene_id, t.gene_id)) for t in reference.transcripts]
    annotation = replace(reference, transcripts=[t for t in known if t.id != "G1-cassette"]).write_gtf(inputs / "a.gtf")
    for i, group in enumerate(GROUPS.values()):
        depth = {t.id: 12 for t in reference.transcripts}
        depth |= {"G1-main": 30, "G1-cassette": 5} if group == "wt" else {"G1-main": 5, "G1-cassette": 30}
        write_long_bam(inputs / f"long{i}.bam", reference, long_reads(reference, depth, HIFI, seed=i))
        write_short_bam(inputs / f"short{i}.bam", reference, depth, 2500, seed=i)
    long, short = ([inputs / f"{kind}{i}.bam" for i in range(len(GROUPS))] for kind in ("long", "short"))
    sheet = {"sample": list(GROUPS), "long_reads": long, "short_reads": short, "genotype": list(GROUPS.values())}
    pd.DataFrame(sheet | {"batch": list("xyzxyz")}).to_csv(inputs / "sheet.tsv", sep="\t", index=False)

    reads = {name: [path] for name, path in zip(GROUPS, long, strict=True)}
    api.discover(reads, genome, out / "discovery", annotation=annotation, report=False)
    catalog, scans = out / "discovery/isoforms.gtf", inputs / "scans"
    api.validate(catalog, short, out / "validation", annotation=annotation, scans=scans)
    api.quantify(inputs / "sheet.tsv", out / "study", isoforms=catalog, long_counts=out / "discovery", scans=scans)
    for method in ("isoform", "dsr", "dsa"):
        api.test(out / "study", "genotype", out / f"results/{method}.tsv", method=method)
    api.modules(out / "study", out / "results/dsr.tsv", out / "modules", coupling=False)
    folders = {name: out / name for name in ("discovery", "validation", "study", "modules")}
    results = [out / "results/isoform.tsv", out / "results/dsa.tsv"]
    api.write_report(out / "report.html", **folders, results=results, warnings=["<script>alert(1)</script>"])
    return out
