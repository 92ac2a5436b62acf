"""Accuracy and scale of `lrsplice quantify`.

    python scripts/benchmark_quantify.py accuracy COHORT WORK [--kallisto GENOME.fa]
    python scripts/benchmark_quantify.py scale WORK [--samples 50 500] [--junctions 200000] [--no-catalog]

COHORT has samples.tsv, truth.gtf and abundance.tsv (molecules by transcript and sample).
"""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pysam

from lrsplice.api import export, quantify
from lrsplice.io.annotation import write_gtf
from lrsplice.model.transcript import Transcript
from lrsplice.quantify.psi import shares
from lrsplice.store.blocks import event_totals
from lrsplice.store.study import Study

DEPTHS = (10, 50), (50, 300), (300, np.inf)  # a gene's mean fragments
GENES_PER_CONTIG = 1000


def accuracy(cohort: Path, work: Path, genome: Path | None) -> None:
    sheet = pd.read_table(cohort / "samples.tsv", dtype=str)
    sheet["short_reads"] = [(cohort / name).resolve() for name in sheet["short_reads"]]
    if genome:
        sheet["abundance"] = run_kallisto(cohort / "truth.gtf", genome, list(sheet["short_reads"]), work)
    sheet.to_csv(work / "samples.tsv", sep="\t", index=False)
    study = quantify(work / "samples.tsv", work / "study", isoforms=cohort / "truth.gtf")
    whole = study.whole()
    truth = pd.read_table(cohort / "abundance.tsv", index_col=0).loc[whole.isoforms["transcript_id"], whole.samples]
    for kind in "bunch", "lsv", "path", "classic":
        block = study.whole(kind)
        held = np.array([truth.loc[names.split(",") if names else []].sum() for names in block.alternatives.isoforms])
        psi, true = block.matrix("psi"), shares(held, block.offsets)
        chosen = (event_totals(block.matrix("counts"), block.offsets) >= 30) & np.isfinite(psi + true)
        print(f"{kind}: r = {np.corrcoef(psi[chosen], true[chosen])[0, 1]:.3f} over {chosen.sum():,} values")
    genes = whole.gene_offsets("isoforms")
    depth, true = event_totals(whole.matrix("isoform_counts"), genes).mean(axis=1), shares(truth.to_numpy(), genes)
    for platform in study.platforms:
        error, sd = whole.on(platform).matrix("isoform_share") - true, whole.on(platform).matrix("isoform_share_sd")
        for low, high in DEPTHS:
            rows = (low <= depth) & (depth < high) & np.isfinite(true).all(axis=1)
            scatter = np.sqrt(np.nanmean(np.nanvar(error[rows], axis=1, ddof=1)))
            print(
                f"{platform}, genes with {low}-{high} fragments: RMSE of shares {rms(error[rows]):.3f}, "
                f"scatter about each isoform's mean error {scatter:.3f}, stated SD {rms(sd[rows]):.3f}"
            )


def rms(values: np.ndarray) -> float:
    return float(np.sqrt(np.nanmean(values**2)))


def run_kallisto(catalog: Path, genome: Path, bams: list[Path], work: Path) -> list[str]:
    def kallisto(*arguments: object) -> None:
        subprocess.run(["kallisto", *map(str, arguments)], cwd=work, check=True, capture_output=True)

    if not (work / "index").exists():
        export(catalog, work / "export", to=["kallisto"], genome=genome)
        kallisto("index", "-i", "index", next((work / "export").glob("*.fa")).resolve())
    for bam in bams:
        if not (work / bam.stem / "abundance.tsv").exists():
            pysam.collate("-u", "-o", str(work / "pairs.bam"), str(bam), catch_stdout=False)
            pysam.fastq("-1", str(work / "1.fq"), "-2", str(work / "2.fq"), str(work / "pairs.bam"))
            kallisto("quant", "-i", "index", "-o", bam.stem, "--rf-stranded", "--plaintext", "1.fq", "2.fq")
    return [bam.stem for bam in bams]


def scale(work: Path, sizes: list[int], junctions: int, catalog: bool) -> None:
    write_cohort(work, max(sizes), junctions)
    for size in sizes:
        names = [f"s{i}" for i in range(size)]
        pd.DataFrame({"sample": names, "short_reads": [f"{name}.tab" for name in names]}).to_csv(
            work / "samples.csv", index=False
        )
        out = work / f"study{size}"
        command = [Path(sys.executable).with_name("lrsplice"), "quantify", work / "samples.csv", "-o", out, "-t", "1"]
        command += ["--isoforms", work / "catalog.gtf"] * catalog
        _, status, usage = os.wait4(subprocess.Popen(command).pid, 0)
        if status:
            raise SystemExit("quantify failed")
        begun, study = time.process_time(), Study(out)
        opened, gene = time.process_time(), study.gene(study.genes.index[len(study.genes) // 2])
        gene.graphs(), gene.event_records(), [gene.matrix(name) for name in ("psi", "edge_counts", "isoform_share")]
        seconds = usage.ru_utime + usage.ru_stime
        print(
            f"{size} samples: {seconds:.0f} CPU s, {seconds / size:.2f} per sample, {usage.ru_maxrss / 1024:.0f} MB; "
            f"opening {opened - begun:.2f} s, one gene {time.process_time() - opened:.3f} s"
        )


def write_cohort(work: Path, samples: int, junctions: int) -> None:
    """Genes of nine exons and three isoforms, each with ten junctions, and a STAR table for every sample."""
    random, isoforms = np.random.default_rng(0), []
    for gene in range(junctions // 10):
        contig, place = divmod(gene, GENES_PER_CONTIG)
        exons = [(20_000 * place + 1500 * i + 100, 20_000 * place + 1500 * i + 250) for i in range(9)]
        for skipped in None, 2, 6:
            own = tuple(exon for i, exon in enumerate(exons) if i != skipped)
            isoforms.append(Transcript(f"T{gene}_{skipped}", f"G{gene}", f"chr{contig}", "+", own))
    with (work / "catalog.gtf").open("w") as stream:
        write_gtf(stream, isoforms)
    rows: dict[str, int] = {}
    names = [(f"{j.contig}\t{j.start + 1}\t{j.end}", i) for i, t in enumerate(isoforms) for j in t.junctions]
    junction, isoform = np.array([(rows.setdefault(name, len(rows)), i) for name, i in names]).T
    levels = np.repeat(random.lognormal(3, 1, len(isoforms) // 3), 3) * random.uniform(0.1, 1, len(isoforms))
    for sample in range(samples):
        reads = random.poisson(np.bincount(junction, (levels * random.lognormal(0, 0.2, len(levels)))[isoform]))
        lines = (f"{name}\t1\t1\t0\t{n}\t0\t40\n" for name, n in zip(rows, reads.tolist(), strict=True) if n)
        (work / f"s{sample}.tab").write_text("".join(lines))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    modes = parser.add_subparsers(dest="mode", required=True)
    first, second = modes.add_parser("accuracy"), modes.add_parser("scale")
    first.add_argument("cohort", type=Path)
    first.add_argument("--kallisto", type=Path, metavar="GENOME", help="also run kallisto on the same reads")
    second.add_argument("--samples", type=int, nargs="+", default=[50, 500])
    second.add_argument("--junctions", type=int, default=200_000)
    second.add_argument("--no-catalog", action="store_true")
    for mode in first, second:
        mode.add_argument("work", type=Path)
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    if args.mode == "accuracy":
        accuracy(args.cohort, args.work, args.kallisto)
    else:
        scale(args.work, args.samples, args.junctions, not args.no_catalog)
