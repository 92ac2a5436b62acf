"""The cell barcode, UMI and haplotype of a read, from its tags or its name."""

import re
from typing import Protocol

from lrsplice.model.long_reads import Labels, LabelScheme

# Spots and split-pool wells have names, such as s_008um_00301_00321-1, and not bases.
BARCODE = re.compile(r"[A-Za-z0-9][\w.:+-]*")
UMI = re.compile(r"(?!.*N.*N.*N)[ACGTN]{3,}([-+][ACGTN]+)?")
ABSENT = frozenset({"", "-", "*", ".", "NA", "None", "none", "nan"})


class Tagged(Protocol):
    """A record, as pysam or our own reader gives it."""

    @property
    def query_name(self) -> str | None: ...
    def has_tag(self, tag: str, /) -> bool: ...
    def get_tag(self, tag: str, /) -> object: ...


def written_labels(record: Tagged, scheme: LabelScheme) -> tuple[str, str]:
    """The barcode and the UMI as they stand in the record, unchecked. Each is empty if the record lacks it."""
    has_cells, has_umis, cell_tag, umi_tag, name_pattern = scheme
    cell = umi = ""
    if name_pattern and (match := name_pattern.search(record.query_name or "")):
        parts = match.groupdict("")
        cell, umi = parts.get("cell", "") * has_cells, parts.get("umi", "") * has_umis
    try:
        if cell_tag:
            cell = str(record.get_tag(cell_tag))
        if umi_tag:
            umi = str(record.get_tag(umi_tag))
    except KeyError:  # quicker than asking first; without its cell, a read's UMI is of no use
        pass
    return cell, umi.upper()


def read_labels(record: Tagged, scheme: LabelScheme | None) -> tuple[Labels, str]:
    """The read's labels, and why it must not be counted, if it must not.

    Among reads with UMIs, one that lacks its UMI or its cell is most likely a copy of a molecule that is counted
    already. Any other fault only keeps the read from its cell or its haplotype.
    """
    cell = umi = fault = ""
    if scheme:
        cell, umi = written_labels(record, scheme)
        # The string methods spare most reads the slower patterns.
        if scheme.has_cells and (cell in ABSENT or not (cell.isalnum() and cell.isascii() or BARCODE.fullmatch(cell))):
            cell, fault = "", "missing_cell_barcode" if cell in ABSENT else "malformed_cell_barcode"
        elif scheme.has_umis and (len(umi) < 3 or umi.strip("ACGT")) and not UMI.fullmatch(umi):
            fault = "missing_umi" if umi in ABSENT else "malformed_umi"
        if fault and scheme.has_umis:
            return ("", "", 0, "", ""), fault
    haplotype, phase_set = 0, ""
    if record.has_tag("HP") and (written := str(record.get_tag("HP"))) not in ("0", *ABSENT):
        if written not in ("1", "2"):
            fault = fault or "malformed_haplotype"
        elif not record.has_tag("PS") or str(record.get_tag("PS")) in ABSENT:
            fault = fault or "missing_phase_set"
        else:
            haplotype, phase_set = int(written), str(record.get_tag("PS"))
    return (cell, umi, haplotype, phase_set, fault), ""
