"""A candidate placed on the genome, with what the tables say of it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from lrsplice.discover._locus import oriented
from lrsplice.discover.candidates import Candidate
from lrsplice.discover.verdicts import Flag
from lrsplice.model.coordinates import one_based
from lrsplice.model.transcript import Interval, Transcript, structure_id

STRANDS = {1: "+", -1: "-"}
FLAGGED_SHARE = 0.5  # of its reads


@dataclass(eq=False)
class Isoform:
    """Only those that are kept have counts and a gene."""

    candidate: Candidate
    strand: int
    exons: tuple[Interval, ...]
    id: str
    gene_id: str = ""
    read_through: bool = False
    counts: np.ndarray = field(default_factory=lambda: np.zeros(0))  # per sample
    reads: float = 0.0  # in all samples
    unique_reads: int = 0
    multimapped_reads: int = 0
    split_reads: int = 0

    @classmethod
    def of(cls, candidate: Candidate, contig: str, strand: int) -> "Isoform":
        exons = oriented(candidate.exons, strand)
        name = structure_id("LRT", contig, STRANDS[strand], oriented(candidate.chain, strand) or (exons[0], (0, 0)))
        start, end = (one_based(exons[0][0]), exons[-1][1])[::strand]
        if Flag.ALTERNATIVE_START in candidate.flags:
            name += f"_tss{start}"
        if Flag.ALTERNATIVE_END in candidate.flags:
            name += f"_{end}"
        return cls(candidate, strand, exons, name)

    def transcript(self, contig: str) -> Transcript:
        return Transcript(self.id, self.gene_id, contig, STRANDS[self.strand], self.exons)

    @property
    def flags(self) -> list[str]:
        most = FLAGGED_SHARE * self.reads
        raised = {
            Flag.A_RICH_END: self.candidate.end.artefact == "priming",
            Flag.MULTIMAPPED: self.multimapped_reads > most,
            Flag.SPLIT_READS: self.split_reads > most,
        }
        return [Flag.READ_THROUGH] * self.read_through + self.candidate.flags + [f for f in raised if raised[f]]

    def evidence(self, names: Mapping[Candidate, str]) -> dict[str, Any]:
        """Its cells in isoforms.tsv or rejected.tsv.gz. `names` are those of the kept isoforms."""
        candidate = self.candidate
        cells: dict[str, Any] = {"confidence": candidate.confidence, "full_chain_reads": candidate.full_reads}
        cells["junction_confidence"] = candidate.junction_confidence
        for side, end in (("start", candidate.start), ("end", candidate.end)):
            if end.artefact:
                cells[f"{side}_reads"], cells[f"{side}_passing"] = end.reads, end.passing
                cells[f"{side}_expected"], cells[f"{side}_confidence"] = end.expected, end.confidence
        if (found := candidate.contrast) and candidate.parent:
            cells |= {"compared_with": names[candidate.parent], "difference": ",".join(found.kinds)}
            cells |= {"own_reads": found.reads, "parent_reads": found.parent_reads}
            cells |= {"expected_reads": found.expected, "variant_confidence": found.confidence}
        return cells
