"""Time and peak memory of `run` from FASTQ on a genome of human size, with an annotation of GENCODE's size.

python scripts/benchmark_genome.py GENOME ANNOTATION READS COHORT WORK

GENOME is the plain chr20 and ANNOTATION its gzipped GTF. They are set among contigs of random bases, which carry copies
of the annotation. READS are simulated on chr20 by bench/simulate_long.py, and six short-read samples are taken from the
sheet in COHORT. Random contigs give seeds as many chance hits as a real genome does. Each also holds chr20's repeats,
such as Alu, with a tenth of their bases changed. They hold no paralogues.
"""

import argparse
import gzip
import os
import re
import shutil
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pysam
from lrsplice.longreads.align._copies import kmer_hashes
from scipy.ndimage import maximum_filter1d

from lrsplice.io.annotation import read_transcripts

TRANSCRIPTS = 250_000
SHIFT = 7001  # between two copies of the annotation on one contig
REPEAT_COPIES, REPEAT_REACH = 20, 100  # a repeat is what lies this close to a 20-mer with so many copies


def repeats_of(bases: np.ndarray) -> np.ndarray:
    hashes = kmer_hashes(bases, 0, 1, len(bases))
    ordered = np.sort(hashes[hashes > 0])
    frequent = np.unique(ordered[REPEAT_COPIES:][ordered[REPEAT_COPIES:] == ordered[:-REPEAT_COPIES]])
    return np.flatnonzero(maximum_filter1d(pd.Series(hashes).isin(frequent).to_numpy(np.uint8), 2 * REPEAT_REACH))


def write_reference(genome: Path, annotation: Path, size: float, work: Path) -> None:
    transcripts, rng = read_transcripts(annotation), np.random.default_rng(1)
    real = np.frombuffer(next(pysam.FastxFile(str(genome))).sequence.upper().encode(), np.uint8)
    length, repeats = len(real), repeats_of(real)
    print(f"{len(repeats) / length:.0%} of each contig is repeats")
    contigs = round(size / length) - 1
    copies = round(TRANSCRIPTS * size / 3e9 / len(transcripts)) - 1
    with gzip.open(annotation, "rt") as file:
        rows = [line.split("\t") for line in file]
    with (work / "annotation.gtf").open("w") as gtf:
        gtf.writelines(map("\t".join, rows))
        for copy in range(copies):
            contig, shift = f"random{copy % contigs}", SHIFT * (copy // contigs)
            for _, source, kind, start, end, *middle, attributes in rows:
                attributes = re.sub(r'((?:_id|_name) "[^"]+)', rf"\1_{copy}", attributes)
                gtf.write(
                    "\t".join(
                        [contig, source, kind, str(int(start) + shift), str(int(end) + shift), *middle, attributes]
                    )
                )
    shutil.copy(genome, work / "genome.fa")
    with (work / "genome.fa").open("ab") as fasta:
        for number in range(contigs):
            bases = np.frombuffer(bytearray(rng.bytes(length + 2 * SHIFT).translate(b"ACGT" * 64)), np.uint8)
            copied = repeats[rng.random(len(repeats)) > 0.1 * 4 / 3]  # a quarter of the others agree by chance
            bases[copied] = real[copied]
            for strand, motif in ("+", b"GTAG"), ("-", b"CTAC"):
                introns = np.array([intron for own in transcripts if own.strand == strand for intron in own.introns])
                for shift in range(0, SHIFT * len(range(number, copies, contigs)), SHIFT):
                    bases[introns[:, [0, 0, 1, 1]] + [0, 1, -2, -1] + shift] = list(motif)
            fasta.writelines([b">random%d\n" % number, bases.tobytes(), b"\n"])
    pysam.faidx(str(work / "genome.fa"))


def memory_of(process: psutil.Process) -> np.ndarray:
    """In GB, for it and its children: all that is resident, and the part that the system cannot drop and read again."""
    total = np.zeros(2)
    for own in process, *process.children(recursive=True):
        with suppress(OSError):
            text = Path(f"/proc/{own.pid}/smaps_rollup").read_text()
            total += [sum(map(int, re.findall(rf"{key}: +(\d+)", text))) * 1024 / 1e9 for key in ("Pss", "Pss_Anon")]
    return total


def measure(words: list) -> None:
    """Print the command's messages, each with the time, and the peaks of memory since the one before."""
    start, samples = time.monotonic(), [np.zeros(2)]
    command = [Path(sys.executable).with_name("lrsplice"), *map(str, words)]
    process = psutil.Popen(command, stderr=subprocess.PIPE, text=True)

    def watch() -> None:
        with suppress(psutil.Error):
            while True:
                samples.append(memory_of(process))
                time.sleep(1)

    threading.Thread(target=watch, daemon=True).start()
    shown = 0
    for line in process.stderr:
        resident, needed = np.max(samples[shown:], axis=0)
        shown = len(samples) - 1
        print(f"{time.monotonic() - start:4.0f} s {resident:4.1f} GB {needed:4.1f} GB  {line}", end="", flush=True)
    _, status, usage = os.wait4(process.pid, 0)
    resident, needed = np.max(samples, axis=0)
    print(f"{usage.ru_utime + usage.ru_stime:.0f} CPU s in {time.monotonic() - start:.0f} s, with exit status {status}")
    print(f"All processes: {resident:.1f} GB resident, and {needed:.1f} GB without mapped files")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in "genome", "annotation", "reads", "cohort", "work":
        parser.add_argument(name, type=Path)
    parser.add_argument("--size", type=float, default=3e9, help="of the genome")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--prepare-only", action="store_true")
    arguments = parser.parse_args()
    work = arguments.work
    work.mkdir(parents=True, exist_ok=True)
    if not (work / "genome.fa.fai").exists():
        write_reference(arguments.genome, arguments.annotation, arguments.size, work)
    sheet = pd.read_table(arguments.cohort / "samples.tsv").groupby("condition").head(3)
    sheet = sheet[["sample", "short_reads", "condition"]]
    sheet["short_reads"] = [(arguments.cohort / name).resolve() for name in sheet["short_reads"]]
    sheet["long_reads"] = [arguments.reads.resolve()] + [None] * (len(sheet) - 1)
    sheet.to_csv(work / "samples.tsv", sep="\t", index=False)
    if not arguments.prepare_only:
        shutil.rmtree(work / "out", ignore_errors=True)
        reference = ["--genome", work / "genome.fa", "--annotation", work / "annotation.gtf"]
        measure(["run", work / "samples.tsv", *reference, "-o", work / "out", "--threads", arguments.threads])


if __name__ == "__main__":
    main()
