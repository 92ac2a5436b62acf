"""Time `lrsplice project` on a whole annotation, and on single genes with ever more isoforms.

    python scripts/benchmark_events.py [--shared ../shared] [--transcripts 250000]

The annotation is GENCODE's chromosome 10, copied under new names until it has enough transcripts.
"""

import argparse
import random
import resource
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from lrsplice.io.annotation import read_transcripts, write_gtf
from lrsplice.model.transcript import Transcript


def copies(transcripts: list[Transcript], wanted: int) -> list[Transcript]:
    return [
        replace(t, id=f"{t.id}_{n}", gene_id=f"{t.gene_id}_{n}", contig=f"{t.contig}_{n}")
        for n in range(-(-wanted // len(transcripts)))
        for t in transcripts
    ]


def tangled_gene(isoforms: int, exons: int = 100) -> list[Transcript]:
    """Isoforms that each skip exons, shift splice sites, retain introns and are truncated, at random."""
    rng, gene = random.Random(1), []
    for number in range(isoforms):
        chain: list[tuple[int, int]] = []
        for i in range(rng.randrange(exons // 4), exons - rng.randrange(exons // 4)):
            start, end = (1000 * i + side + (rng.random() < 0.01) * rng.randrange(-40, 40) for side in (500, 650))
            if chain and rng.random() < 0.01:
                chain[-1] = chain[-1][0], end
            elif rng.random() > 0.05:
                chain.append((start, end))
        gene.append(Transcript(f"t{number}", "gene", "chr1", "+", tuple(chain)))
    return gene


def measure(name: str, transcripts: list[Transcript]) -> None:
    with tempfile.TemporaryDirectory() as temporary:
        gtf, out = Path(temporary, "catalog.gtf"), Path(temporary, "events")
        with gtf.open("w") as stream:
            write_gtf(stream, transcripts)
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        command = [Path(sys.executable).with_name("lrsplice"), "project", gtf, "-o", out, "--threads", "1"]
        subprocess.run(command, check=True, capture_output=True)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
        with (out / "events.tsv").open() as rows:
            events = sum(1 for _ in rows) - 1
        size = sum(file.stat().st_size for file in out.iterdir())
    print(f"{name}\t{len(transcripts)}\t{events}\t{seconds:.1f}\t{after.ru_maxrss / 1e3:.0f}\t{size / 1e6:.0f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--shared", type=Path, default=Path("../shared"))
    parser.add_argument("--transcripts", type=int, default=250_000)
    arguments = parser.parse_args()
    print("catalog\ttranscripts\tevents\tcpu_s\tpeak_mb\toutput_mb")
    # Smallest first: the peak is that of all runs so far.
    for isoforms in (200, 1000):
        measure("one gene", tangled_gene(isoforms))
    chromosome = read_transcripts(arguments.shared / "data/sr-gtex-chr10/chr10.gtf.gz")
    measure("annotation", copies(chromosome, arguments.transcripts))


if __name__ == "__main__":
    main()
