"""The one reader of annotations."""

import logging
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from copy import deepcopy
from pathlib import Path
from urllib.parse import unquote

from lrsplice.io.annotation.bed import bed_draft
from lrsplice.io.annotation.gff import GffRows
from lrsplice.io.annotation.names import stranded, uniquely_named
from lrsplice.io.annotation.repair import BadRow, Draft, Notes, repaired
from lrsplice.io.files import open_text, or_inside
from lrsplice.model.transcript import Transcript
from lrsplice.runtime.errors import InputError

logger = logging.getLogger(__name__)

MAX_TITLE_LINES = 20
_REMEDY = "Give a tab-separated GTF, GFF3 or BED12 file, saved as UTF-8."

_PAIR = re.compile(r'([^\s=;"]+)(?:\s*=\s*|\s+)(?:"([^"]*)"|([^;]*))')
_NAMES = "transcript_id", "ID", "gene_id", "gene_name", "Parent"
_kept: ContextVar[dict[tuple[int, ...], tuple[list[Transcript], Notes, int]]] = ContextVar("parsed annotations")


def read_transcripts(path: Path | str, *, keep_unstranded: bool = False) -> list[Transcript]:
    """The transcripts of a GTF, GFF3 or BED12 file, compressed or not, sorted by contig name and position.

    Transcript IDs are unique, and each gene lies on one strand of one locus. Where the file names no genes,
    transcripts with overlapping exons form one. Whatever is skipped, repaired or renamed is counted in a message.
    A transcript whose strand is unknown is skipped, or with `keep_unstranded` has the strand ".".
    """
    if Path(path).is_dir():
        raise InputError(f"{path} is a folder. Give a file of transcripts{or_inside(Path(path), 'isoforms.gtf')}.")
    found, notes = _parsed(path)
    transcripts = uniquely_named(stranded(found, notes, keep_unstranded), notes)
    remarks = [_remark(what, names) for what, names in sorted(notes.items())]
    if not transcripts:
        raise InputError(f"{path} holds no usable transcript: {'; '.join(remarks) or 'it has no exons'}. {_REMEDY}")
    for remark in remarks:
        # GENCODE itself has one-base introns, and closing them loses nothing.
        logger.log(logging.INFO if "one-base intron" in remark else logging.WARNING, "%s: %s.", path, remark)
    return transcripts


@contextmanager
def parsed_once() -> Iterator[None]:
    """Within this block, an annotation that several steps read is parsed only for the first, and kept in memory."""
    token = _kept.set({})
    try:
        yield
    finally:
        _kept.reset(token)


def _parsed(path: Path | str) -> tuple[list[Transcript], Notes]:
    kept = _kept.get({})
    with open_text(Path(path)) as lines:
        status = os.stat(path)
        if (key := (status.st_dev, status.st_ino, status.st_size, status.st_ctime_ns)) not in kept:
            notes: Notes = defaultdict(list)
            drafts, titles = _drafts(path, lines, notes)
            kept[key] = list(repaired(drafts, notes)), notes, titles
    transcripts, notes, titles = kept[key]
    if titles:
        logger.warning("%s: ignored %d line(s) of text above the first row.", path, titles)
    return transcripts, deepcopy(notes)


def _drafts(path: Path | str, lines: Iterable[str], notes: Notes) -> tuple[list[Draft], int]:
    """Also the number of lines above the first row."""
    gff, bed, started = GffRows(notes), [], False
    titles: list[int] = []
    add_if_plain = gff.parts.add_if_plain
    for number, line in enumerate(lines, 1):
        if add_if_plain(line):
            continue
        fields = line.split("\t", 8)
        try:
            if len(fields) == 9 and fields[2][:1].isalpha() and fields[3].isdigit() and line[0] != "#":
                gff.add(fields)
                started = True
                continue
            line = line.strip().lstrip("\ufeff")
            if line.startswith("##FASTA"):
                break
            if not line or line.startswith(("#", '"#', "track ", "browser ")):
                continue
            fields = [field.strip() for field in line.split("\t")] if "\t" in line else line.split()
            if _is_bed(fields):
                bed.append(bed_draft(fields))
            elif len(fields) >= 8 and (started or fields[3].isdigit() or fields[4].isdigit()):
                gff.add([*fields[:8], " ".join(fields[8:])])
            elif started:
                raise BadRow(f"it has {len(fields)} columns, where GTF and GFF3 have 9 and BED12 has 12")
            else:
                titles.append(number)
                if len(titles) > MAX_TITLE_LINES:
                    break
                continue
            started = True
        except BadRow as error:
            raise InputError(f"{path}, line {number}: {error}. Correct the row or export the file again.") from None
    if titles and not started:
        raise InputError(f"{path} is not an annotation: line {titles[0]} is no GTF, GFF3 or BED12 row. {_REMEDY}")
    return [*gff.drafts(), *bed], len(titles)


def _is_bed(fields: list[str]) -> bool:
    """Even with a faulty position, or the row would pass for a title or for a GFF feature of no interest."""
    if len(fields) >= 12 and fields[9].isdigit() and fields[6] not in ("+", "-", "."):
        return True
    return len(fields) >= 3 and fields[1].isdigit() and fields[2].isdigit()


def _remark(what: str, names: list[str]) -> str:
    examples = sorted(set(names))
    shown = ", ".join(examples[:3]) + (", ..." if len(examples) > 3 else "")
    return f"{len(names):,} transcript(s) {what} ({shown})"


def transcript_attributes(path: Path) -> dict[str, dict[str, str]]:
    """By transcript ID, all but the names of transcript and gene. Repeated attributes are joined by commas.

    The file must have passed `read_transcripts`.
    """
    found: dict[str, dict[str, str]] = {}
    with open_text(path) as lines:
        for line in lines:
            fields = line.split("\t", 8)
            if len(fields) == 9 and fields[2].strip().lower().endswith(("transcript", "rna")) and line[0] != "#":
                values: dict[str, str] = {}
                for key, quoted, bare in _PAIR.findall(fields[8]):
                    value = unquote(quoted or bare.strip())
                    values[key] = f"{values[key]},{value}" if key in values else value
                names = [values.pop(name, "") for name in _NAMES]
                found[names[0] or names[1]] = values
    return found
