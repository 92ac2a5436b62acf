"""Finding, checking and making the index of a FASTA file, without writing beside it."""

import gzip
import logging
import re
import struct
import tempfile
import zlib
from bisect import bisect_right
from collections.abc import Callable, Mapping
from pathlib import Path

import pysam

from lrsplice.io.files import GZIP, damaged, first_bytes, quiet_htslib
from lrsplice.runtime.errors import InputError

log = logging.getLogger(__name__)

CHECKED_CONTIGS = 16  # of an index that we did not make
LONGEST_HEADER = 1 << 16
_INDEX_ROW = re.compile(rb"[^\t]+(\t\d{1,18}){4}")


def indexed_fasta(path: Path, scratch: Path) -> Path:
    """A FASTA with the sequences of `path` and a true index beside it: `path`, or a link or copy in `scratch`."""
    start = first_bytes(path)
    if _index_fits(path, CHECKED_CONTIGS):
        return path
    if not start.startswith(b">"):
        problem = "is not a FASTA file: it does not start with '>'" if start else "is empty"
        raise InputError(f"{path} {problem}. Give the genome as FASTA, plain or gzipped.")
    log.info("Indexing %s, which has no up-to-date index.", path)
    link = _link(path, scratch)
    with quiet_htslib():
        try:
            pysam.faidx(str(link))
            if _index_fits(link, None):
                return link
        except pysam.SamtoolsError:
            pass  # plain gzip, or lines of uneven length
        copy = link.with_name(f"plain-{link.name.removesuffix('.gz')}")
        _rewrite(path, copy)
        try:
            pysam.faidx(str(copy))
        except pysam.SamtoolsError as error:
            raise OSError(f"Could not index {copy}, the copy of {path}. Is the disk full?") from error
    return copy


def renamed_fasta(path: Path, names: Mapping[str, str], scratch: Path) -> Path:
    """A link to an indexed FASTA, whose own index holds only the contigs in `names`, under their new names."""
    link = _link(path, scratch)
    rows = (line.split("\t", 1) for line in Path(f"{path}.fai").read_text().splitlines())
    Path(f"{link}.fai").write_text("".join(f"{names[name]}\t{rest}\n" for name, rest in rows if name in names))
    if Path(f"{path}.gzi").exists():
        Path(f"{link}.gzi").symlink_to(Path(f"{path}.gzi").resolve())
    return link


def _link(path: Path, scratch: Path) -> Path:
    scratch.mkdir(parents=True, exist_ok=True)
    link = Path(tempfile.mkdtemp(prefix="genome-", dir=scratch)) / path.name
    link.symlink_to(path.resolve())
    return link


def _rewrite(path: Path, copy: Path) -> None:
    seen: set[str] = set()
    with copy.open("w") as out:
        try:
            with pysam.FastxFile(str(path)) as records:
                for record in records:
                    if not record.name or record.name in seen:
                        problem = f"repeats the name {record.name}" if record.name else "has no name after '>'"
                        raise InputError(f"{path}: sequence {len(seen) + 1} {problem}. Give each its own name.")
                    seen.add(record.name)
                    if not (bases := "".join((record.sequence or "").split())):
                        raise InputError(f"{path}: {record.name} has no bases. Remove it, or copy the file again.")
                    if not (record.name.isprintable() and bases.isascii() and bases.isprintable()) or ">" in bases:
                        raise damaged(path, f"{record.name[:60]!r} holds characters that are neither name nor bases")
                    out.write(f">{record.name}\n{bases}\n")
        except ValueError as error:
            raise damaged(path, f"after {len(seen):,} sequences") from error
    if not seen:
        raise damaged(path, "it ends before its first sequence")


def _index_fits(path: Path, checked: int | None) -> bool:
    """Whether headers and the end of the file lie where the index says. Copying makes file dates meaningless."""
    try:
        rows = Path(f"{path}.fai").read_text("utf-8").encode().splitlines()
        if not all(_INDEX_ROW.fullmatch(row) for row in rows):
            return False
        read = _reader(path)
        for number in range(0, len(rows), 1 + len(rows) // checked if checked else 1):
            name, _, offset, *_ = rows[number].split(b"\t")
            previous = _end(rows[number - 1]) if number else 0
            if not 0 < int(offset) - previous < LONGEST_HEADER:
                return False
            header = read(previous, int(offset) - previous)
            if not header.endswith(b"\n") or header.split()[:1] != [b">" + name] or b"\n" in header.strip():
                return False
        return bool(rows) and len(read(_end(rows[-1]) - 1, LONGEST_HEADER).rstrip()) == 1
    except (OSError, ValueError, EOFError, zlib.error, struct.error, ZeroDivisionError):
        return False


def _end(row: bytes) -> int:
    """The offset just after a contig's last base."""
    length, offset, line_bases, line_bytes = map(int, row.split(b"\t")[1:5])
    lines, column = divmod(length - 1, line_bases)
    return offset + lines * line_bytes + column + 1


def _reader(path: Path) -> Callable[[int, int], bytes]:
    """A function that reads uncompressed bytes at an offset, through bgzip's index where needed."""
    with path.open("rb") as file:
        compressed = file.read(2) == GZIP
    starts = [(0, 0)]
    if compressed:
        starts += struct.iter_unpack("<QQ", Path(f"{path}.gzi").read_bytes()[8:])

    def read(offset: int, size: int) -> bytes:
        in_file, in_text = starts[bisect_right(starts, offset, key=lambda start: start[1]) - 1]
        with path.open("rb") as file:
            file.seek(in_file)
            text = gzip.GzipFile(fileobj=file) if compressed else file
            text.seek(offset - in_text)
            return text.read(size)

    return read
