"""Random genes. Each is laid out 5' to 3' in coordinates of its own, then put on either strand."""

import re
from dataclasses import replace
from itertools import cycle, islice, product

import numpy as np

from lrsplice.model.sequence import reverse_complement
from lrsplice.model.transcript import Interval, Transcript
from simulator.reference import CONTIG, Reference, build_reference, cut, random_bases, transcript

VARIANTS = ("cassette", "donor", "first", "acceptor", "last", "retained")
MONO_EXON_EVERY = 12
NONCODING_EVERY = 7
MIN_ORF = 150

_SENSE_CODONS = [c for c in map(bytes, product(b"ACGT", repeat=3)) if c not in (b"TAA", b"TAG", b"TGA")]
_ORF = re.compile(rb"(?=(ATG(?:...)*?(?:TAA|TAG|TGA)))")


def random_reference(genes: int = 12, seed: int = 0, contigs: int = 1) -> Reference:
    """Genes G1, G2, ... on alternating strands, spread over chr1, chr2, ...

    Gene G1 has the isoform G1-main and two others, named after how they differ from it: G1-cassette (an exon
    skipped), -donor, -acceptor, -first, -last or -retained. Genes 4, 16, ... have one exon and one isoform, and
    genes 7, 14, ... are non-coding.
    """
    random, variants = np.random.RandomState(seed), cycle(VARIANTS)
    reference = Reference({f"chr{number + 1}": random_bases(random, 500) for number in range(contigs)}, [])
    for index in range(genes):
        if index % MONO_EXON_EVERY == 3:
            structures = {"main": [(300, 300 + random.randint(700, 1000))]}
        else:
            main = _main_exons(random)
            structures = {"main": main} | {kind: _variant(main, kind, random) for kind in islice(variants, 2)}
        name = f"G{index + 1}"
        isoforms = [transcript(exons, "+", f"{name}-{kind}", name) for kind, exons in structures.items()]
        gene = build_reference(isoforms, seed=random.randint(2**31 - 1))
        if (index + 1) % NONCODING_EVERY:
            _plant_orf(gene, isoforms[0], random)
            gene.transcripts = [replace(isoform, cds=_longest_orf(gene, isoform)) for isoform in isoforms]
        _append(reference, gene, f"chr{index * contigs // genes + 1}", "+-"[index % 2])
    return reference


def _main_exons(random: np.random.RandomState) -> list[Interval]:
    inner = 3 * random.randint(25, 50, size=random.randint(3, 6))
    exons, position = [], 300
    for size in (random.randint(130, 200), *inner.tolist(), random.randint(250, 400)):
        exons.append((position, position + size))
        position += size + random.randint(*((180, 300) if len(exons) == 2 else (650, 1100)))
    return exons


def _variant(main: list[Interval], kind: str, random: np.random.RandomState) -> list[Interval]:
    exons, inner, shift = list(main), random.randint(1, len(main) - 1), 3 * random.randint(7, 20)
    start, end = main[inner]
    if kind == "cassette":
        del exons[inner]
    elif kind == "donor":
        exons[inner] = start, end + shift
    elif kind == "acceptor":
        exons[inner] = start - shift, end
    elif kind == "first":
        exons[0] = main[0][1] + 200, main[0][1] + 200 + random.randint(130, 200)
    elif kind == "last":
        exons[-1] = main[-1][1] + 300, main[-1][1] + 300 + random.randint(250, 400)
    else:  # the second intron, which is the short one, is retained
        exons[1:3] = [(main[1][0], main[2][1])]
    return exons


def _plant_orf(gene: Reference, main: Transcript, random: np.random.RandomState) -> None:
    start = random.randint(50, 90)
    codons = random.randint(len(_SENSE_CODONS), size=(main.length - start - 130) // 3)
    orf = b"TAAGCCACCATG" + b"".join(_SENSE_CODONS[codon] for codon in codons) + b"TAA"
    for left, right in cut(main.exons, start - 9, start - 9 + len(orf)):
        gene.plant(left, orf[: right - left])
        orf = orf[right - left :]
    gene.plant(main.end - 25, b"AATAAA")


def _longest_orf(gene: Reference, isoform: Transcript) -> Interval | None:
    spans = (match.span(1) for match in _ORF.finditer(gene.spliced(isoform)))
    start, end = max(spans, key=lambda span: span[1] - span[0], default=(0, 0))
    if end - start < MIN_ORF:
        return None
    blocks = cut(isoform.exons, start, end)
    return blocks[0][0], blocks[-1][1]


def _append(reference: Reference, gene: Reference, contig: str, strand: str) -> None:
    bases, offset = bytes(gene.contigs[CONTIG]), len(reference.contigs[contig])

    def placed(interval: Interval) -> Interval:
        start, end = interval if strand == "+" else (len(bases) - interval[1], len(bases) - interval[0])
        return offset + start, offset + end

    reference.contigs[contig] += bases if strand == "+" else reverse_complement(bases)
    for isoform in gene.transcripts:
        exons, cds = tuple(sorted(map(placed, isoform.exons))), isoform.cds and placed(isoform.cds)
        reference.transcripts.append(replace(isoform, contig=contig, strand=strand, exons=exons, cds=cds))
