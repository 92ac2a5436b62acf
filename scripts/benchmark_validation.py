"""How often `validate` catches moved junctions and condemns true ones, and what it says of real annotations.

python scripts/benchmark_validation.py COHORT... [--genome FASTA] [--data ../shared/data]

Each COHORT is a folder that ../shared/bench/simulate_cohort.py wrote. In each gene one end of one junction is moved
by 4 or 40 nt, in every isoform that holds it or in just one. The junction is drawn at random, however rare. A gene is
well covered if its median junction has 20 reads in the samples given. The right verdict is `shifted` at 4 nt and
`unsupported` at 40 nt; moves that land within 10 nt of another true junction are not made.
"""

import argparse
import logging
import random
import tempfile
from dataclasses import replace
from pathlib import Path
from statistics import median

import pandas as pd

from lrsplice.catalog.validate.validation import validate
from lrsplice.io.annotation import read_transcripts, write_gtf
from lrsplice.model.transcript import Junction, Transcript, by_gene, exons_of

WELL_COVERED, NEAR, SHORTEST = 20, 10, 25
RIGHT = {4: "shifted", 40: "unsupported"}
INPUTS = {"1 BAM": "control1.bam", "3 BAMs": "control[123].bam", "20 STAR tables": "*.SJ.out.tab"}
REAL = {
    "long-real/ont-illumina-chr21": ("guides.gff", "short.bam"),
    "sr-usp39-bams": ("annotation.gtf.gz", "*.bam"),
}


def with_moves(
    truth: list[Transcript], distance: int, everywhere: bool, rng: random.Random
) -> tuple[list[Transcript], dict[Junction, str]]:
    """The catalog with its moves, and the gene of each moved junction."""
    catalog, moved = [], {}
    for gene, isoforms in by_gene(truth).items():
        junctions = sorted({junction for t in isoforms for junction in t.junctions})
        for old in rng.sample(junctions, len(junctions)):
            step = rng.choice((-distance, distance))
            new = old._replace(start=old.start + step) if rng.random() < 0.5 else old._replace(end=old.end + step)
            holders = [t for t in isoforms if old in t.junctions]
            changed = {t.id: _moved(t, old, new) for t in (holders if everywhere else [rng.choice(holders)])}
            clear = all(max(abs(j.start - new.start), abs(j.end - new.end)) > NEAR for j in junctions if j != old)
            if clear and all(b - a >= SHORTEST for t in changed.values() for a, b in (*t.exons, new[1:3])):
                isoforms, moved[new] = [changed.get(t.id, t) for t in isoforms], gene
                break
        catalog += isoforms
    return catalog, moved


def _moved(transcript: Transcript, old: Junction, new: Junction) -> Transcript:
    chain = tuple(new[1:3] if intron == old[1:3] else intron for intron in transcript.introns)
    return replace(transcript, exons=exons_of(transcript.start, chain, transcript.end), cds=None)


def judged(
    catalog: list[Transcript], short: list[Path], folder: Path, genome: Path | None
) -> dict[Junction, tuple[str, int]]:
    with open(folder / "catalog.gtf", "w") as stream:
        write_gtf(stream, catalog)
    table = validate(folder / "catalog.gtf", short, folder / "out", genome=genome).junctions
    return {Junction(r.contig, r.start - 1, r.end, r.strand): (r.verdict, r.reads) for r in table.itertuples()}


def score(cohort: Path, folder: Path, genome: Path | None) -> list[tuple[str, str, int, int]]:
    truth, rows = read_transcripts(cohort / "truth.gtf"), []
    for name, pattern in INPUTS.items():
        short = sorted(cohort.glob(pattern))
        true = judged(truth, short, folder, genome)
        condemned = sum(verdict in RIGHT.values() for verdict, _ in true.values())
        rows.append((name, "true, condemned", condemned, len(true)))
        covered = {
            gene
            for gene, isoforms in by_gene(truth).items()
            if median([true[j][1] for j in {j for t in isoforms for j in t.junctions}] or [0]) >= WELL_COVERED
        }
        for distance, right in RIGHT.items():
            for everywhere in True, False:
                catalog, moved = with_moves(truth, distance, everywhere, random.Random(distance))
                found = judged(catalog, short, folder, genome)
                hits = [found[junction][0] == right for junction, gene in moved.items() if gene in covered]
                label = f"{distance} nt in {'all isoforms' if everywhere else 'one isoform'}, right"
                rows.append((name, label, sum(hits), len(hits)))
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cohorts", type=Path, nargs="+")
    parser.add_argument("--data", type=Path, default=Path(__file__).resolve().parents[2] / "shared" / "data")
    parser.add_argument("--genome", type=Path, help="the cohorts' genome, to judge junctions by their sequence")
    args = parser.parse_args()
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as folder:
        rows = [row for cohort in args.cohorts for row in score(cohort, Path(folder), args.genome)]
        table = pd.DataFrame(rows, columns=["reads", "junctions", "count", "of"])
        table = table.groupby(["reads", "junctions"], sort=False).sum()
        print(table.assign(percent=(100 * table["count"] / table["of"]).round(1)).to_string())
        for name, (gtf, pattern) in REAL.items():
            short = sorted((args.data / name).glob(pattern))
            summary = validate(args.data / name / gtf, short, Path(folder, "out")).summary
            shown = "junctions", "validation_rate", "validation_rate_within_10nt", "short_only_junctions"
            print(name, {key: summary[key] for key in shown})


if __name__ == "__main__":
    main()
