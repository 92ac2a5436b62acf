"""An annotation and short reads, laid out on disk so that each bundle of long reads loads only its own part."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, fields
from functools import lru_cache
from pathlib import Path

import numpy as np

from lrsplice.discover.guide import Guide
from lrsplice.discover.peaks import Peaks, boundaries
from lrsplice.discover.reads import Reads
from lrsplice.io.annotation.lookup import GeneLookup
from lrsplice.model.evidence import JunctionEvidence

COLUMNS = [column.name for column in fields(JunctionEvidence)]


@dataclass(frozen=True)
class Guides:
    genes: GeneLookup
    short: dict[str, Path]  # by contig
    tss: Peaks
    polya: Peaks

    @contextmanager
    def open(self) -> Iterator[Callable[[Reads], Guide]]:
        @lru_cache(maxsize=1)
        def evidence(contig: str) -> JunctionEvidence:
            files = (self.short[contig] / f"{column}.npy" for column in COLUMNS)
            return JunctionEvidence(*(np.asarray(np.load(file, mmap_mode="r")) for file in files))

        def guide(reads: Reads) -> Guide:
            span = reads.origin, reads.origin + len(reads.reference)
            short = evidence(reads.contig).within(*span) if reads.contig in self.short else None
            tss = boundaries(self.tss, reads.contig, *span, five_prime=True)
            polya = boundaries(self.polya, reads.contig, *span, five_prime=False)
            return Guide(span, known(reads.contig, *span), short, tss, polya)

        with self.genes.open() as known:
            yield guide


def store_evidence(evidence: Mapping[str, JunctionEvidence], scratch: Path) -> dict[str, Path]:
    folders = {contig: scratch / "evidence" / str(number) for number, contig in enumerate(evidence)}
    for contig, folder in folders.items():
        folder.mkdir(parents=True)
        for column in COLUMNS:
            np.save(folder / f"{column}.npy", getattr(evidence[contig], column))
    return folders
