"""Protein domains, as BED on the genome."""

from pathlib import Path

from lrsplice.io.annotation.bed import bed_draft
from lrsplice.io.annotation.draft import BadRow
from lrsplice.io.integers import whole_number
from lrsplice.io.tables import read_table
from lrsplice.model.transcript import Transcript
from lrsplice.runtime.errors import InputError


def read_domains(path: Path) -> list[Transcript]:
    """Each domain as a record whose id is its name and whose exons are its blocks. BED4 to BED12 will do."""
    domains: list[Transcript] = []
    for line, *cells in read_table(path, header=False).itertuples(name=None):
        is_header = not domains and not any(cell[:1].isdecimal() for cell in cells[1:3])
        if is_header or cells[0].startswith(("#", "track", "browser")):
            continue
        try:
            domains.append(_domain(cells + [""] * (12 - len(cells))))
        except BadRow as error:
            raise InputError(f"{path}, line {line}: {error}. Give the domains as BED, on the genome.") from error
    if not domains:
        raise InputError(f"{path} holds no domains. Give BED with a contig, start, end and name on each row.")
    return domains


def _domain(cells: list[str]) -> Transcript:
    contig, start, end, name, _, strand = cells[:6]
    try:
        span = whole_number(start), whole_number(end)
    except ValueError:
        raise BadRow("the start and end must be whole numbers") from None
    if span[0] >= span[1] or not name:
        raise BadRow("a row needs a contig, a start, a larger end and a name")
    blocks = bed_draft(cells).exons if cells[10] else [span]
    return Transcript(name, name, contig, strand if strand in ("+", "-") else ".", tuple(blocks))
