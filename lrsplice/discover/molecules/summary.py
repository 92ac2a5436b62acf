"""What became of the reads' barcodes, UMIs and haplotypes, for summary.json and the user."""

import logging
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from lrsplice.discover.molecules.copies import DUPLICATE, collapse
from lrsplice.discover.reads import Reads
from lrsplice.longreads.label_schemes import described
from lrsplice.model.long_reads import LongSample

log = logging.getLogger(__name__)

FAULTS = (
    "missing_cell_barcode malformed_cell_barcode missing_umi malformed_umi missing_phase_set malformed_haplotype"
).split()
PHASED = "phased"
WORRYING_SHARE = 0.2


@dataclass
class LabelTally:
    counts: Counter[tuple[int, str]] = field(default_factory=Counter)  # by sample and one of FAULTS, or PHASED
    crowded: int = 0

    def update(self, other: "LabelTally") -> None:
        self.counts.update(other.counts)
        self.crowded += other.crowded

    def drop_copies(self, reads: Reads) -> Iterable[tuple[str, int, str]]:
        """Leaves one read for each molecule, and returns the other reads' names, samples and status."""
        if not any(reads.labels.tolist()):
            return ()
        duplicates, crowded = collapse(reads)
        self.crowded += crowded
        for sample, labels in zip(reads.sample.tolist(), reads.labels, strict=True):
            if labels and labels[4]:
                self.counts[sample, labels[4]] += 1
            if labels and labels[2]:
                self.counts[sample, PHASED] += 1
        return duplicates

    def report(self, samples: Sequence[LongSample], summaries: Mapping[str, dict[str, Any]]) -> None:
        """Add `labels` to the summary of each sample that has any, and say what was wrong with them."""
        for index, sample in enumerate(samples):
            scheme, statuses = sample.files[0].labels, summaries[sample.name]["reads"]
            faults = {name: n for name in FAULTS if (n := self.counts[index, name] + statuses.get(name, 0))}
            if not (scheme or faults or self.counts[index, PHASED]):
                continue
            summaries[sample.name]["labels"] = (described(scheme) if scheme else {}) | {
                "duplicates": statuses.get(DUPLICATE, 0),
                PHASED: self.counts[index, PHASED],
                "faults": faults,
            }
            for name, n in faults.items():
                share = n / sum(statuses.values())
                fate = "They are not counted" if name in statuses else "They count for the sample as a whole only"
                log.log(
                    logging.WARNING if share > WORRYING_SHARE or "malformed" in name else logging.INFO,
                    "%s: reads with a %s: %s (%.1f%%). %s.",
                    *(sample.name, name.replace("_", " ").replace("umi", "UMI"), f"{n:,}", 100 * share, fate),
                )
        if self.crowded:
            log.warning("In %d loci the UMIs are too short for the depth, so molecules are undercounted.", self.crowded)
