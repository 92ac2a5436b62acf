"""Long reads with cell barcodes, UMIs and haplotypes."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from simulator.long import HIFI, Protocol, Read, draw_reads
from simulator.reference import Reference, random_bases

UMI_LENGTH = 12


class Molecule(NamedTuple):
    isoform: str
    tags: Mapping[str, str | int] = {}  # such as CB, HP and PS


def barcodes(count: int, seed: int = 0) -> list[str]:
    random = np.random.RandomState(seed)
    return [bytes(random_bases(random, 16)).decode() for _ in range(count)]


def sequenced(
    reference: Reference,
    molecules: Sequence[Molecule],
    protocol: Protocol = HIFI,
    most_copies: int = 1,
    misread: float = 0,
    seed: int = 0,
    templates: int | None = None,
) -> list[Read]:
    """Reads named `molecule.copy`, with 1 to `most_copies` of each molecule, and its UMI in the tag UB.

    The share `misread` of the reads has errors in its UMI. Large sets are made faster by reusing a number of
    `templates` for each isoform.
    """
    random = np.random.RandomState(seed)
    copies = random.randint(1, most_copies + 1, len(molecules)).tolist()
    needed = Counter[str]()
    for molecule, count in zip(molecules, copies, strict=True):
        needed[molecule.isoform] += count
    isoforms = {own.id: own for own in reference.transcripts}
    pools = {
        name: draw_reads(reference, isoforms[name], min(n, templates or n), protocol, seed)
        for name, n in needed.items()
    }
    reads = []
    for number, (molecule, count) in enumerate(zip(molecules, copies, strict=True)):
        umi, pool = bytes(random_bases(random, UMI_LENGTH)).decode(), pools[molecule.isoform]
        for copy in range(count):
            needed[molecule.isoform] -= 1
            tags = {"UB": _misread(umi, random) if random.rand() < misread else umi, **molecule.tags}
            read = pool[needed[molecule.isoform] % len(pool)]
            reads.append(replace(read, name=f"{seed}_{number}.{copy}", tags=tuple(tags.items())))
    return reads


def _misread(umi: str, random: np.random.RandomState) -> str:
    """One error, or in a tenth of cases more. The UMI is cut to its usual length, as barcode callers cut it."""
    at, base, kind = random.randint(len(umi)), "ACGT"[random.randint(4)], random.rand()
    if kind < 0.6:
        umi = umi[:at] + "ACGT".replace(umi[at], "")[random.randint(3)] + umi[at + 1 :]
    elif kind < 0.8:
        umi = umi[:at] + umi[at + 1 :] + "T"
    else:
        umi = umi[:at] + base + umi[at:-1]
    return _misread(umi, random) if random.rand() < 0.1 else umi
