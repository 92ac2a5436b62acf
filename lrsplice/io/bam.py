"""Opening, writing, sorting and indexing alignment files."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import pysam
from xopen import xopen

from lrsplice.io.files import BGZF_END, damaged, last_bytes, quiet_htslib
from lrsplice.model.coordinates import one_based
from lrsplice.model.long_reads import AlignedFile, Read
from lrsplice.model.sequence import reverse_complement
from lrsplice.version import VERSION

LONGEST_BAI_CONTIG = 1 << 29
COPY_SECONDS = 10  # an index that was copied with its file may be this much older
COMPRESSION = 2  # the usual level, 6, takes a tenth of the time of aligning
SORT_MEGABYTES, THREAD_MEGABYTES = 768, 128  # for all threads together, and the least for each
_TURNED = {"TS:A:+": "TS:A:-", "TS:A:-": "TS:A:+"}  # from the read's direction to the genome's


class Hit(NamedTuple):
    """One alignment of a read."""

    contig: str
    start: int
    reverse: bool
    read_start: int  # on the read as it was sequenced
    read_end: int
    cigar: str  # without clips
    quality: int
    edits: int
    secondary: bool
    transcript_strand: int  # relative to the read: 1, -1, or 0 if the motifs do not tell


def open_aligned(file: AlignedFile) -> pysam.AlignmentFile:
    reference = str(file.reference) if file.reference else None
    with quiet_htslib():  # it would warn of index dates, which are checked already
        return pysam.AlignmentFile(str(file.path), index_filename=str(file.index), reference_filename=reference)


def sam_lines(read: Read, hits: Sequence[Hit]) -> list[str]:
    """A read's records. The first hit is the primary one; all are soft-clipped."""
    name = read.name.lstrip("@") or "*"  # SAM would take the record for a header line
    if not hits:
        return ["\t".join((name, "4\t*\t0\t0\t*\t*\t0\t0", read.bases or "*", read.qualities or "*", *read.tags))]
    cigars = [_clipped(hit, len(read.bases)) for hit in hits]
    parts = {
        number: f"{hit.contig},{one_based(hit.start)},{'+-'[hit.reverse]},{cigars[number]},{hit.quality},{hit.edits};"
        for number, hit in enumerate(hits)
        if not hit.secondary
    }
    lines = []
    for number, hit in enumerate(hits):
        flag = 16 * hit.reverse + (0 if number == 0 else 256 if hit.secondary else 2048)
        bases, qualities = read.bases, read.qualities or "*"
        if flag & 256:
            bases = qualities = "*"
        elif hit.reverse:
            bases, qualities = reverse_complement(bases.encode()).decode(), qualities[::-1]
        tags = [f"NM:i:{hit.edits}", *(_TURNED.get(tag, tag) if hit.reverse else tag for tag in read.tags)]
        if hit.transcript_strand:
            tags.append("ts:A:+" if hit.transcript_strand > 0 else "ts:A:-")
        if number in parts and len(parts) > 1:
            tags.append("SA:Z:" + "".join(part for other, part in parts.items() if other != number))
        place = f"{flag}\t{hit.contig}\t{one_based(hit.start)}\t{hit.quality}\t{cigars[number]}\t*\t0\t0"
        lines.append("\t".join((name, place, bases, qualities, *tags)))
    return lines


def _clipped(hit: Hit, length: int) -> str:
    before, after = (f"{clip}S" if clip else "" for clip in (hit.read_start, length - hit.read_end))
    return after + hit.cigar + before if hit.reverse else before + hit.cigar + after


def write_unsorted(path: Path, lengths: Mapping[str, int], lines: Iterable[str], aligner: str) -> None:
    """As gzipped SAM, which is written in a quarter of the time that BAM takes."""
    header = pysam.AlignmentHeader.from_dict(
        {
            "HD": {"VN": "1.6", "SO": "unsorted"},
            "SQ": [{"SN": name, "LN": length} for name, length in lengths.items()],
            "PG": [{"ID": "lrsplice", "PN": "lrsplice", "VN": VERSION, "DS": aligner}],
        }
    )
    with xopen(path, "wt", compresslevel=1, threads=0, format="gz") as out:
        out.write(str(header))
        out.writelines(f"{line}\n" for line in lines)


def sort_and_index(source: Path, out: Path, scratch: Path, threads: int = 1, reference: Path | None = None) -> Path:
    """Write `source` as a sorted BAM, and return its index. Ties keep their order, whatever the thread count."""
    memory, helpers = max(THREAD_MEGABYTES, SORT_MEGABYTES // threads), threads if threads > 1 else 0
    options = ["--no-PG", "-O", "bam", "-l", str(COMPRESSION), "-T", str(scratch / "sorting")]
    options += ["-m", f"{memory}M", "-@", str(helpers)]
    if reference:
        options += ["--reference", str(reference)]
    with quiet_htslib():
        try:
            pysam.sort(*options, "-o", str(out), str(source.absolute()))
        except pysam.SamtoolsError as error:
            cause = str(error.value).rpartition("stderr=")[2].strip()
            if "truncated" in cause:
                raise damaged(source, "a record cannot be read") from error
            raise OSError(f"Could not sort {source} into {out}: {cause}") from error
    index = build_index(out, out.parent)
    if index is None:
        raise OSError(f"Could not index {out}. Is the disk full?")
    return index


def build_index(path: Path, folder: Path) -> Path | None:
    """Index a BAM or CRAM file into `folder`. None if that fails, as it does for SAM and unsorted files."""
    with quiet_htslib():
        with pysam.AlignmentFile(str(path), check_sq=False) as file:
            if file.is_sam:
                return None
            long = max(file.lengths, default=0) >= LONGEST_BAI_CONTIG
            suffix = "crai" if file.is_cram else "csi" if long else "bai"
        index = folder / f"{path.name}.{suffix}"
        try:
            pysam.index(*(["-c"] if suffix == "csi" else []), str(path.absolute()), str(index))
        except pysam.SamtoolsError:
            return None
    return index


def find_index(path: Path, cram: bool) -> Path | None:
    """The index beside a BAM or CRAM file, unless it belongs to an earlier version of the file."""
    for suffix in (".crai",) if cram else (".csi", ".bai"):
        for index in Path(f"{path}{suffix}"), path.with_suffix(suffix):
            recent = index.is_file() and index.stat().st_mtime >= path.stat().st_mtime - COPY_SECONDS
            if recent and (cram or _index_fits(path, index)):
                return index
    return None


def _index_fits(path: Path, index: Path) -> bool:
    """Whether the placed records end where the index says."""
    with suppress(OSError, ValueError), pysam.AlignmentFile(str(path), index_filename=str(index)) as file:
        if record := next(file.fetch("*"), None):
            return record.reference_id < 0
        rest = path.stat().st_size - (file.tell() >> 16)  # may be several empty blocks, after `samtools cat`
        return file.nocoordinate == 0 and 0 <= rest < 1024 and not last_bytes(path, rest).replace(BGZF_END, b"")
    return False
