"""CPU time and agreement of lrsplice's alignment against `minimap2 -ax splice`.

    python scripts/benchmark_alignment.py GENOME.fa READS.bam

Needs samtools and minimap2. lrsplice's time is a whole process: imports, checks, both indexes, alignment and
sorting. minimap2's is its index and alignment, to SAM.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import pysam

PREPARE = """
import sys
from pathlib import Path
from lrsplice.io.genome import open_genome
from lrsplice.runtime.executor import Executor
from lrsplice.longreads.samples import prepare_samples
genome, reads, out = map(Path, sys.argv[1:4])
prepare_samples([reads], open_genome(genome, out), out, out, Executor(int(sys.argv[4])))
"""


def cpu_seconds(*command):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(list(map(str, command)), check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def primary_alignments(path):
    with pysam.AlignmentFile(path) as file:
        return {
            read.query_name: (read.flag, read.reference_name, read.reference_start, read.cigarstring)
            for read in file
            if not read.flag & 0x900
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("genome", type=Path)
    parser.add_argument("bam", type=Path, help="reads are taken evenly from all over this file")
    parser.add_argument("--reads", type=int, default=4000)
    parser.add_argument("--threads", type=int, default=1)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        lines = subprocess.run(["samtools", "fastq", args.bam], check=True, capture_output=True).stdout.splitlines(True)
        starts = range(0, len(lines), 4 * max(1, len(lines) // 4 // args.reads))[: args.reads]
        fastq, sam = folder / "reads.fastq", folder / "minimap2.sam"
        fastq.write_bytes(b"".join(line for start in starts for line in lines[start : start + 4]))
        theirs = cpu_seconds("minimap2", "-v1", "-ax", "splice", "-t", args.threads, "-o", sam, args.genome, fastq)
        ours = cpu_seconds(sys.executable, "-c", PREPARE, args.genome, fastq, folder, args.threads)
        expected, found = primary_alignments(sam), primary_alignments(folder / "alignments" / "reads.bam")
    same = sum(found[name] == alignment for name, alignment in expected.items())
    print(f"{len(starts)} reads: lrsplice {ours:.1f} s, minimap2 {theirs:.1f} s, ratio {ours / theirs:.2f}")
    print(f"{same / len(expected):.1%} of primary alignments are identical")


if __name__ == "__main__":
    main()
