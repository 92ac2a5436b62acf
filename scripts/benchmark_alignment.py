"""CPU time of all of `lrsplice discover` from FASTQ, against that of `minimap2 -ax splice` alone.

    python scripts/benchmark_alignment.py GENOME.fa READS.fastq.gz -o OUT

Needs minimap2, which is timed on a random sample of the reads, before and after. Its time for all reads is that of its
index plus the sample's, scaled up. Other options are passed on to lrsplice. Score OUT/isoforms.gtf against that of a
run with `--aligner minimap2` to see what the templates change.
"""

import argparse
import os
import random
import re
import subprocess
import tempfile
from pathlib import Path

import pysam


def measured(*command):
    """CPU seconds, peak memory in MB, and the messages."""
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    messages = process.stderr.read()
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(messages)
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, messages


def minimap2_seconds(genome, sample, scale):
    total, _, messages = measured("minimap2", "-ax", "splice", "-t1", genome, sample)
    elapsed, load = re.search(r"mm_idx_stat::([\d.]+)\*([\d.]+)", messages).groups()
    index = float(elapsed) * float(load)
    return index + (total - index) * scale


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("genome", type=Path)
    parser.add_argument("reads", type=Path)
    parser.add_argument("-o", "--out", type=Path, required=True, help="a folder that does not exist yet")
    parser.add_argument("--sample", type=int, default=4000)
    args, options = parser.parse_known_args()
    args.out.mkdir()  # or earlier alignments would be reused
    count = sum(1 for _ in pysam.FastxFile(str(args.reads)))
    chosen = random.Random(1).sample(range(count), min(count, args.sample))
    halves = set(chosen[::2]), set(chosen[1::2])
    with tempfile.TemporaryDirectory() as folder:
        samples = [Path(folder, f"{number}.fastq") for number in range(2)]
        for sample, half in zip(samples, halves, strict=True):
            sample.write_text("".join(f"{r}\n" for n, r in enumerate(pysam.FastxFile(str(args.reads))) if n in half))
        before = minimap2_seconds(args.genome, samples[0], count / len(halves[0]))
        ours, memory, _ = measured(
            "lrsplice", "discover", args.reads, "--genome", args.genome, "-o", args.out, "-t", 1, *options
        )
        theirs = (before + minimap2_seconds(args.genome, samples[1], count / len(halves[1]))) / 2
    print(
        f"{count:,} reads: lrsplice {ours:.0f} s, {memory:.0f} MB; minimap2 {theirs:.0f} s; ratio {ours / theirs:.3f}"
    )


if __name__ == "__main__":
    main()
