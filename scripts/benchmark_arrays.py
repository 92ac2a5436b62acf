"""Arrays: accuracy on simulated cohorts, and time and memory at the size of HTA 2.0.

    python scripts/benchmark_arrays.py accuracy GENOME COHORT... [--shared ../shared]
    python scripts/benchmark_arrays.py size [--arrays 30] [--genes 25000] [--match-probes]

Cohorts are folders of simulate_cohort.py, which are not written to. `size` needs 4 GB of temporary disk.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv
from simulator import Reference, build_reference, transcript
from simulator.arrays import design_chip, write_cel
from simulator.reference import random_bases

from lrsplice.io.annotation import write_fasta
from lrsplice.model.sequence import reverse_complement

COLUMNS, ROWS = 2680, 2572
GENES_PER_CONTIG, ISOFORMS, EXONS = 100, 8, 12


def lrsplice(*arguments: object) -> tuple[float, float, float]:
    """CPU seconds, elapsed seconds and peak megabytes."""
    started = time.perf_counter()
    process = subprocess.Popen([Path(sys.executable).with_name("lrsplice"), *map(str, arguments)])
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"lrsplice {arguments[0]} failed")
    return usage.ru_utime + usage.ru_stime, time.perf_counter() - started, usage.ru_maxrss / 1e3


def accuracy(genome: Path, cohort: Path, seed: int, bench: Path, folder: Path) -> dict:
    for file in cohort.iterdir():
        if file.suffix == ".tab" or file.name in ("truth.gtf", "abundance.tsv", "genes.tsv", "samples.tsv"):
            (folder / file.name).symlink_to(file.resolve())
    subprocess.run(
        [sys.executable, "-B", bench / "simulate_arrays.py", genome, folder, "--seed", str(seed)], check=True
    )
    arrays = "arrays.tsv", "--probes", folder / "exon_probes.txt", folder / "junction_probes.txt"
    runs = {"array": arrays, "quartile": (*arrays, "--expression-filter", 0.25), "reads": ("junctions.tsv",)}
    (folder / "junctions.tsv").write_text((cohort / "samples.tsv").read_text().replace(".bam", ".SJ.out.tab"))
    row: dict = {"cohort": cohort.name}
    for name, (sheet, *options) in runs.items():
        study, result = folder / name, folder / f"{name}.tsv"
        lrsplice("quantify", folder / sheet, *options, "--isoforms", folder / "truth.gtf", "-o", study, "-t", 1)
        design = "--compare", "condition", "--covariates", "sex,age"
        lrsplice("test", study, "--method", "paths", *design, "-o", result, "-t", 1)
        scores = json.loads(subprocess.check_output([sys.executable, "-B", bench / "score_tests.py", result, folder]))
        shown = ("precision", "recall", "f1", "null_p05", "null_p001") if name == "array" else ("f1",)
        row |= {f"{name}_{score}": scores[score] for score in shown}
    lrsplice("concord", folder / "array.tsv", folder / "reads.tsv", "-o", folder / "concord")
    both = pd.read_csv(folder / "concord/correlations.tsv", sep="\t", index_col=0).loc["significant in both"]
    return row | {"significant_in_both": both["events"], "delta_psi_r": round(both["delta_psi_r"], 3)}


def one_contig(random: np.random.RandomState) -> Reference:
    """Genes whose isoforms skip exons and shift splice sites at random."""
    isoforms = []
    for gene in range(GENES_PER_CONTIG):
        exons = [(at, at + random.randint(120, 280)) for at in 500 * (gene * (EXONS + 1) + np.arange(1, EXONS + 1))]
        for number in range(ISOFORMS):
            inner = [(a + 40 * (random.rand() < 0.02), b) for a, b in exons[1:-1] if random.rand() > 0.07]
            isoforms.append(transcript([exons[0], *inner, exons[-1]], "+-"[gene % 2], f"T{gene}_{number}", f"G{gene}"))
    return build_reference({t.exons: t for t in isoforms}.values())


def write_hta(folder: Path, arrays: int, genes: int, sequences: bool) -> None:
    """One contig's design, repeated. Cells that it leaves over get probes beyond the genes, so all cells are listed."""
    random, copies, cells = np.random.RandomState(1), genes // GENES_PER_CONTIG, COLUMNS * ROWS
    reference = one_contig(random)
    probes = design_chip(reference, COLUMNS).probes
    probes = [probes[i] for i in np.sort(random.permutation(len(probes))[: cells // copies])]
    isoforms = [
        replace(t, id=f"{t.id}_{n}", gene_id=f"{t.gene_id}_{n}", contig=f"chr{n}")
        for n in range(copies)
        for t in reference.transcripts
    ]
    Reference({}, isoforms).write_gtf(folder / "catalog.gtf")
    # Every copy has its own sequence between the same splice sites.
    contigs = [np.frombuffer(random_bases(random, len(reference.contigs["chr1"])), np.uint8) for _ in range(copies)]
    sites = np.array([(a, a + 1, b - 2, b - 1) for t in reference.transcripts for a, b in t.introns]).ravel()
    for bases in contigs:
        bases[sites] = np.frombuffer(reference.contigs["chr1"], np.uint8)[sites]
    if sequences:
        with (folder / "genome.fa").open("w") as stream:
            write_fasta(stream, ((f"chr{n}", bases.tobytes()) for n, bases in enumerate(contigs)))
    covered = np.array([np.concatenate([np.arange(*block) for block in p.blocks]) for p in probes])
    minus, text = np.array([p.strand == "-" for p in probes])[:, None], []
    for bases in contigs:
        forward = bases[covered]
        reverse = np.frombuffer(reverse_complement(forward.tobytes()), np.uint8).reshape(forward.shape)[::-1]
        text.append(np.where(minus, forward, reverse).view("S25").ravel())
    cell, placed = random.permutation(cells), copies * len(probes)
    design = pd.DataFrame(
        [(p.blocks[0][0] + 1, p.blocks[0][1], ",".join(f"{a + 1}-{b}" for a, b in p.blocks), p.strand) for p in probes]
        + [(1, 25, "1-25", "+")],
        columns=["start", "stop", "alignments", "strand"],
    )
    number = np.append(np.tile(np.arange(len(probes)), copies), np.full(cells - placed, len(probes)))
    table = design.iloc[number].assign(probe_id=cell + 1, probe_x=cell % COLUMNS, probe_y=cell // COLUMNS)
    table["seqname"] = pd.Categorical.from_codes(
        np.arange(cells) // len(probes) % copies, [f"chr{n}" for n in range(copies)]
    )
    table["probe_sequence"] = (
        pa.array(np.concatenate([*text, np.full(cells - placed, b"A" * 25)])).cast("string").to_pandas().array
    )
    table = table.assign(transcript_cluster_id="TC01000001.hg", probeset_id=19558063, probeset_name="PSR21004736.hg.1")
    spliced = table["alignments"].str.contains(",")
    parts = {
        "exon": table[~spliced].drop(columns="alignments"),
        "junction": table[spliced].drop(columns=["start", "stop"]),
    }
    for name, own in parts.items():
        options = csv.WriteOptions(delimiter="\t", quoting_style="none")
        csv.write_csv(pa.Table.from_pandas(own, preserve_index=False), folder / f"{name}_probes.txt", options)
    holds = np.array([[t.id in p.holders for t in reference.transcripts] for p in probes], np.float32)
    gene = pd.factorize(np.array([t.gene_id for t in reference.transcripts]))[0]
    usual = random.gamma(1, size=(len(gene), copies)) * random.lognormal(3, 1.5, (GENES_PER_CONTIG, copies))[gene]
    affinity, noise = random.lognormal(0, 0.8, placed), np.random.default_rng(1)
    for sample in range(arrays):
        signal = np.zeros(cells, np.float32)
        molecules = (usual * random.lognormal(0, 0.2, usual.shape)).astype(np.float32)
        signal[cell[:placed]] = (holds @ molecules).T.ravel() * affinity
        error = noise.standard_normal((2, cells), np.float32)
        write_cel(
            folder / f"s{sample}.CEL", (signal * np.exp(0.15 * error[0]) + 60 + 10 * error[1]).clip(1).round(1), COLUMNS
        )
    rows = "".join(f"s{i}\ts{i}.CEL\t{'ab'[i % 2]}\n" for i in range(arrays))
    (folder / "arrays.tsv").write_text(f"sample\tarray\tcondition\n{rows}")
    print(f"{len(isoforms):,} isoforms, {placed:,} probes in genes", file=sys.stderr)


def size(arrays: int, genes: int, match: bool, folder: Path) -> dict:
    # In a process of its own, or the command would inherit its peak of memory.
    with ProcessPoolExecutor(1) as pool:
        pool.submit(write_hta, folder, arrays, genes, match).result()
    inputs = folder / "arrays.tsv", "--isoforms", folder / "catalog.gtf", "--probes", *folder.glob("*_probes.txt")
    options = ("--match-probes", "--genome", folder / "genome.fa") if match else ()
    measured = lrsplice("quantify", *inputs, *options, "-o", folder / "study", "-t", 1)
    return {"arrays": arrays} | dict(zip(("cpu_s", "elapsed_s", "peak_mb"), map(round, measured), strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(dest="command", required=True)
    first, second = commands.add_parser("accuracy"), commands.add_parser("size")
    first.add_argument("genome", type=Path)
    first.add_argument("cohorts", type=Path, nargs="+")
    first.add_argument("--shared", type=Path, default=Path("../shared"))
    second.add_argument("--arrays", type=int, default=30)
    second.add_argument("--genes", type=int, default=25_000)
    second.add_argument("--match-probes", action="store_true")
    given, rows = parser.parse_args(), []
    for seed, cohort in enumerate(getattr(given, "cohorts", [None]), 1):
        with tempfile.TemporaryDirectory() as temporary:
            if cohort:
                rows.append(accuracy(given.genome, cohort, seed, given.shared / "bench", Path(temporary)))
            else:
                rows.append(size(given.arrays, given.genes, given.match_probes, Path(temporary)))
    print(pd.DataFrame(rows).to_csv(sep="\t", index=False), end="")


if __name__ == "__main__":
    main()
