"""Fusions that `discover` finds among planted ones, chimeras and read-through transcripts.

    python scripts/benchmark_fusions.py GENOME.fa ANNOTATION.gtf FOLDER --protocol cdna --seed 1

Needs minimap2 and samtools. The reads of fusions, chimeras and read-throughs are aligned by minimap2. The others
keep their true alignments, which saves nine tenths of the time. The simulation is kept in FOLDER and reused.

A third of the chimeras have an adapter between two whole reads, a third have none, and a third join two reads at
random places, as a template switch does. One in twenty has two to six PCR copies.
"""

import argparse
import json
import subprocess
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pysam
from simulator import CDNA, DIRECT_RNA, HIFI, Reference, draw_reads, write_fastq, write_long_bam
from simulator.reference import cut

from lrsplice import api
from lrsplice.io.annotation import read_transcripts
from lrsplice.model.transcript import Transcript, by_gene

PROTOCOLS = {"cdna": CDNA, "direct-rna": DIRECT_RNA, "hifi": HIFI}
ADAPTER = b"GAAGATAGAGCGACAGGCAAGTTTTCTGTTGGTGCTGATATTGCTGGG"


class Simulation:
    def __init__(self, reference, protocol, seed):
        self.reference, self.protocol, self.random = reference, protocol, np.random.RandomState(seed)
        usable = [t for t in reference.transcripts if len(t.exons) >= 4 and 600 <= t.length <= 3000]
        self.genes = [own[self.random.randint(len(own))] for own in by_gene(usable).values()]
        weights = self.random.lognormal(0, 1.8, len(self.genes))
        self.weights, self.joined, self.truth = weights / weights.sum(), [], []

    def rna(self, t):
        return self.reference.fetch(t.exons, t.strand, t.contig)

    def sequenced(self, name, rna, count, **changes):
        """Reads of a molecule that is not on the genome."""
        own = Transcript(name, name, name, "+", ((0, len(rna)),))
        return draw_reads(Reference({name: bytearray(rna)}, [own]), own, count, self.protocol, **changes)

    def breakpoint(self, t, at_splice_site, five_prime):
        """An offset in the transcript, and the position from 1 of the base next to it that the fusion keeps."""
        boundaries = np.cumsum([end - start for start, end in t.exons][:: 1 if t.strand == "+" else -1])[:-1]
        offset = int(self.random.choice(boundaries) if at_splice_site else self.random.randint(150, t.length - 150))
        base = offset - five_prime
        base = base if t.strand == "+" else t.length - 1 - base
        return offset, cut(t.exons, base, base + 1)[0][1]

    def plant(self, kind, five, three):
        (a, left), (b, right) = (self.breakpoint(t, kind != "within exons", t is five) for t in (five, three))
        name, count = f"fusion{len(self.truth)}", int(self.random.choice([5, 5, 6, 8, 12, 20, 50]))
        drawn = self.sequenced(name, self.rna(five)[:a] + self.rna(three)[b:], 20 * count)
        crossing = [read for read in drawn if read.exons[0][0] < a < read.exons[0][1]][:count]
        self.joined += crossing
        genes = {"gene_5p": five.gene_id, "gene_3p": three.gene_id}
        self.truth.append({"name": name, "kind": kind, "reads": len(crossing), "at": [left, right], **genes})

    def adjacent(self, a, b):
        same = (t for t in self.reference.transcripts if (t.contig, t.strand) == (a.contig, a.strand))
        return not any(a.end < t.start and t.end < b.start and t.gene_id not in (a.gene_id, b.gene_id) for t in same)

    def plant_all(self, count):
        neighbours, distant = [], []
        for strand in "+-":
            row = sorted((t for t in self.genes if t.strand == strand), key=lambda t: t.start)
            for step, pairs, most in (1, neighbours, 30_000), (2, distant, 150_000):
                close = [(a, b) for a, b in zip(row, row[step:], strict=False) if 0 < b.start - a.end < most]
                close = [(a, b) for a, b in close if a.contig == b.contig and (step == 2 or self.adjacent(a, b))]
                pairs += close if strand == "+" else [pair[::-1] for pair in close]
        for kind, pairs, share in ("read-through", neighbours, 0.2), ("nearby", distant, 0.15):
            for i in self.random.permutation(len(pairs))[: round(share * count)]:
                self.plant(kind, *pairs[i])
        for kind, share in ("splice sites", 0.75), ("within exons", 0.1):
            for _ in range(round(share * count)):
                five, three = (self.genes[i] for i in self.random.choice(len(self.genes), 2, replace=False))
                while five.contig == three.contig and abs(five.start - three.start) < 1_000_000:
                    three = self.genes[self.random.randint(len(self.genes))]
                self.plant(kind, five, three)

    def chimeras(self, count):
        goal = len(self.joined) + count
        while len(self.joined) < goal:
            name, kind = f"chimera{len(self.joined)}", self.random.randint(3)
            pair = [self.genes[i] for i in self.random.choice(len(self.genes), 2, p=self.weights)]
            a, b = (self.sequenced(f"{name}{i}", self.rna(t), 1, error=0)[0].bases for i, t in enumerate(pair))
            a, b = a.replace(b"U", b"T"), b.replace(b"U", b"T")
            if kind == 2:
                a, b = a[: self.random.randint(100, len(a))], b[self.random.randint(len(b) - 100) :]
            copies = self.random.randint(2, 7) if self.random.rand() < 0.05 else 1
            self.joined += self.sequenced(name, a + ADAPTER * (kind == 0) + b, copies, tail=0, truncated=0.1)


def simulate(args):
    with pysam.FastxFile(str(args.genome)) as records:
        contigs = {record.name: bytearray(record.sequence.upper().encode()) for record in records}
    reference = Reference(contigs, read_transcripts(args.annotation))
    simulation = Simulation(reference, PROTOCOLS[args.protocol], args.seed)
    simulation.plant_all(args.fusions)
    simulation.chimeras(round(args.chimeras * args.reads))
    counts = simulation.random.multinomial(args.reads - len(simulation.joined), simulation.weights)
    plain = [
        read
        for gene, count in zip(simulation.genes, counts, strict=True)
        for read in draw_reads(reference, gene, count, simulation.protocol, args.seed)
    ]
    folder = args.folder
    (folder / "truth.json").write_text(json.dumps(simulation.truth))
    write_long_bam(folder / "plain.bam", reference, plain)
    fastq = write_fastq(
        folder / "joined.fq", [replace(r, bases=r.bases.replace(b"U", b"T")) for r in simulation.joined]
    )
    for command in (
        ["minimap2", "-v1", "-t1", "-ax", "splice", "-o", folder / "joined.sam", args.genome, fastq],
        ["samtools", "sort", "-o", folder / "joined.bam", folder / "joined.sam"],
        ["samtools", "merge", "-f", folder / "reads.bam", folder / "joined.bam", folder / "plain.bam"],
        ["samtools", "index", folder / "reads.bam"],
    ):
        subprocess.run(command, check=True)


def score(found, truth, genes):
    """A call is right if each breakpoint lies in its planted partner, on that gene's strand."""
    real = [planted for planted in truth if planted["kind"] != "read-through"]
    hits, false = {}, 0
    for row in found.fusions.itertuples():
        sides = (row.contig_5p, row.strand_5p, row.position_5p), (row.contig_3p, row.strand_3p, row.position_3p)
        own = [p["name"] for p in real if all(map(lies_in, sides, (genes[p["gene_5p"]], genes[p["gene_3p"]])))]
        false += not own
        for name in own:
            hits.setdefault(name, row)
    real = [planted for planted in real if planted["reads"] >= 5]
    for kind, total in Counter(planted["kind"] for planted in real).items():
        print(f"  {kind}: {sum(p['name'] in hits for p in real if p['kind'] == kind)} of {total}")
    right = [(planted, hits[planted["name"]]) for planted in real if planted["name"] in hits]
    exact = sum([row.position_5p, row.position_3p] == planted["at"] for planted, row in right)
    named = sum((row.gene_5p, row.gene_3p) == (planted["gene_5p"], planted["gene_3p"]) for planted, row in right)
    counted = sum(row.reads for _, row in right) / max(1, sum(planted["reads"] for planted, _ in right))
    print(f"  found {len(right)} of {len(real)} ({len(right) / len(real):.1%}), with {counted:.0%} of their reads")
    print(f"  {exact} have the planted breakpoints to the base, and {named} the annotation's gene identifiers")
    print(f"  false calls: {false} in {found.summary['total_reads']:,} reads")


def lies_in(side, gene):
    contig, strand, position = side
    return any((t.contig, t.strand) == (contig, strand) and t.start < position <= t.end for t in gene)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in "genome", "annotation", "folder":
        parser.add_argument(name, type=Path)
    parser.add_argument("--protocol", choices=PROTOCOLS, default="cdna")
    parser.add_argument("--reads", type=int, default=100_000)
    parser.add_argument("--fusions", type=int, default=60)
    parser.add_argument("--chimeras", type=float, default=0.03)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    if not (args.folder / "reads.bam.bai").exists():
        simulate(args)
    for annotation in args.annotation, None:
        start, out = time.process_time(), args.folder / ("annotated" if annotation else "unannotated")
        found = api.discover([args.folder / "reads.bam"], args.genome, out, annotation=annotation, report=False)
        print(f"{out.name}, {time.process_time() - start:.1f} CPU s")
        score(found, json.loads((args.folder / "truth.json").read_text()), by_gene(read_transcripts(args.annotation)))


if __name__ == "__main__":
    main()
