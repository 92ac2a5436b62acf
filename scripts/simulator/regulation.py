"""Regulated exons, splice sites and introns with junction counts, and truncated molecules of genes with two modules."""

from collections.abc import Callable, Iterator, Mapping
from itertools import product
from pathlib import Path

import numpy as np

from lrsplice.model.transcript import Interval, Transcript
from simulator.reference import Reference, build_reference, cut, transcript

SETS = ("included", "skipped", "background", "background")
GENE_SPACE = 5000

# Which bases of a molecule of this length, counted from its 5' end, a read keeps.
Truncation = Callable[[int, np.random.RandomState], tuple[int, int]]
TRUNCATIONS: dict[str, Truncation] = {
    "none": lambda length, random: (0, length),
    "uniform": lambda length, random: (random.randint(length) * (random.rand() < 0.6), length),
    "exponential": lambda length, random: (max(0, length - int(random.exponential(1500))), length),
    "length limit": lambda length, random: (max(0, length - int(random.normal(1700, 300))), length),
    "3' loss": lambda length, random: (0, min(length, int(random.normal(1700, 300)))),
    "both ends": lambda length, random: (int(random.exponential(400)), length - int(random.exponential(400))),
}


def placed(exons: list[Interval], strand: str, origin: int, name: str, gene: str) -> Transcript:
    """Exons that are given from 5' to 3' within GENE_SPACE, on either strand."""
    own = exons if strand == "+" else [(GENE_SPACE - end, GENE_SPACE - start) for start, end in exons]
    return transcript([(origin + start, origin + end) for start, end in own], strand, name, gene)


def cassette_genes(genes: int, seed: int = 0) -> Reference:
    """Gene i has the isoforms Gi.in and Gi.out, and belongs to SETS[i % 4]. Each set is on both strands."""
    isoforms, exons = [], [(100, 300), (2000, 2120), (3900, 4200)]
    for i in range(genes):
        strand = "+-"[i // 4 % 2]
        isoforms += [
            placed(own, strand, i * GENE_SPACE, f"G{i}.{n}", f"G{i}") for n, own in (("in", exons), ("out", exons[::2]))
        ]
    return build_reference(isoforms, seed=seed)


def segment_genes(kind: str, genes: int, seed: int = 0) -> Reference:
    """As `cassette_genes`, for alt3prime, alt5prime or alternative_intron: Gi.in has more exonic bases than Gi.out.

    As with mutant SF3B1, the sites that gain in the set `included` are cryptic: a bare AG or GT, 10 to 30 nt into the
    intron. All other sites have a consensus context, and lie 40 to 150 nt apart.
    """
    random, isoforms, usual = np.random.RandomState(seed), [], []
    for i in range(genes):
        cryptic = SETS[i % 4] == "included" and kind != "alternative_intron"
        size = random.randint(10, 31) if cryptic else random.randint(40, 151)
        longer = {
            "alt3prime": [(100, 400), (800 - size, 1100)],
            "alt5prime": [(100, 400 + size), (800, 1100)],
            "alternative_intron": [(100, 1100)],
        }[kind]
        forms = ("in", longer), ("out", [(100, 400), (800, 1100)])
        pair = [
            placed([*own, (2000, 2300)], "+-"[i // 4 % 2], i * GENE_SPACE, f"G{i}.{n}", f"G{i}") for n, own in forms
        ]
        isoforms += pair
        usual += pair[cryptic:]
    reference = Reference(build_reference(usual, seed=seed).contigs, isoforms)
    for _, start, end, strand in (junction for isoform in isoforms for junction in isoform.junctions):
        left, right = (b"GT", b"AG") if strand == "+" else (b"AG", b"GT")
        reference.plant(start, left, strand)
        reference.plant(end - 2, right, strand)
    return reference


def plant_beside(reference: Reference, gene: str, motif: bytes, offset: int) -> None:
    """Put a motif so many bases after the cassette exon or, if negative, before it."""
    isoform = reference[f"{gene}.in"]
    start, end = isoform.exons[1]
    left = (offset < 0) == (isoform.strand == "+")
    reference.plant(start - abs(offset) - len(motif) if left else end + abs(offset), motif, isoform.strand)


def write_cassette_cohort(
    folder: Path,
    reference: Reference,
    per_group: int = 4,
    seed: int = 0,
    folds: Mapping[str, float] | None = None,
    cryptic: bool = False,
) -> Path:
    """STAR's junction tables and their sheet. `folds` change the expression of genes in the treated samples.

    With `cryptic`, the controls hardly use the isoforms that become more included.
    """
    random, lines = np.random.RandomState(seed), ["sample\tcondition\tbatch\tshort_reads"]
    pairs = list(zip(reference.transcripts[::2], reference.transcripts[1::2], strict=True))
    usual = random.uniform(0.4, 0.6, len(pairs))
    if cryptic:
        usual[SETS.index("included") :: len(SETS)] = 0.03
    for treated, number in product((0, 1), range(per_group)):
        rows, group = [], ("control", "treated")[treated]
        for i, (included, skipped) in enumerate(pairs):
            psi = usual[i] + treated * {"included": 0.3, "skipped": -0.3}.get(SETS[i % 4], 0) + random.normal(0, 0.005)
            depth = 2000 * random.lognormal(0, 0.1) * (folds or {}).get(included.gene_id, 1) ** treated
            for isoform, share in ((included, psi), (skipped, 1 - psi)):
                codes = "1\t1" if isoform.strand == "+" else "2\t2"
                rows += [(a + 1, b, codes, 1, random.poisson(depth * share), 0, 40) for a, b in isoform.introns]
        name = f"{group}{number}"
        (folder / f"{name}.SJ.out.tab").write_text(
            "".join("\t".join(map(str, ("chr1", *r))) + "\n" for r in sorted(rows))
        )
        lines.append(f"{name}\t{group}\t{'abc'[number % 3]}\t{name}.SJ.out.tab")
    (folder / "samples.tsv").write_text("\n".join(lines) + "\n")
    return folder / "samples.tsv"


def two_module_gene(kind: str, strand: str = "+", number: int = 0) -> list[Transcript]:
    """The four isoforms of two cassette exons, or of two long retained introns: 00, 01, 10 and 11."""
    first, last = {
        "cassettes": (([(0, 300), (900, 1000)], [(0, 300), (500, 650), (900, 1000)]),
                      ([(1300, 1500), (2100, 2500)], [(1300, 1500), (1700, 1850), (2100, 2500)])),
        "introns": (([(0, 100), (800, 1000)], [(0, 1000)]), ([(1300, 1500), (2200, 2600)], [(1300, 2600)])),
    }[kind]  # fmt: skip
    return [
        placed(first[a] + last[b], strand, 100 + number * GENE_SPACE, f"G{number}.{a}{b}", f"G{number}")
        for a, b in product((0, 1), repeat=2)
    ]


def isoform_chances(first: float, second: float, odds: float = 1) -> np.ndarray:
    """For 00, 01, 10 and 11: independent choices at these rates, with the odds of 11 multiplied."""
    chances = np.outer([1 - first, first], [1 - second, second]).ravel() * [1, 1, 1, odds]
    return chances / chances.sum()


def truncated_molecules(
    isoforms: list[Transcript], chances: np.ndarray, count: int, truncation: Truncation, random: np.random.RandomState
) -> Iterator[tuple[int, tuple[Interval, ...]]]:
    """Each molecule's isoform, and the blocks that its read covers."""
    for index in random.choice(len(isoforms), count, p=chances).tolist():
        source = isoforms[index]
        length = source.length
        start, end = truncation(length, random)
        if end - start > 50:
            yield index, cut(source.exons, *((length - end, length - start) if source.strand == "-" else (start, end)))
