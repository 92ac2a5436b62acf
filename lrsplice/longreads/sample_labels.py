"""The sample labels that dorado, MinKNOW and PacBio's software give to reads, and the splitting of files by them."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import pysam
from xopen import xopen

from lrsplice.io.files import damaged, quiet_htslib
from lrsplice.longreads.unaligned import NOT_PRIMARY

UNCLASSIFIED = "unclassified"

_BARCODE = re.compile(r"(?:^|_)(barcode\d+|unclassified)$")
_BASES = re.compile(r"[ACGTN\d+_-]*")  # in the SAM standard and in single-cell pipelines, BC holds a sequence
_PACBIO_GROUP = re.compile(r"[0-9a-f]{8}/(\d+)--(\d+)")
_PLACEHOLDERS = {"", "unknown", "unnamedsample", "no_sample", "no_sample_id"}
# MinKNOW's key=value pairs, and the SAM tags that dorado and samtools write after a read's name.
_COMMENT = re.compile(r"(?:^|\s)(barcode_alias=|barcode=|sample_?id=|runid=|(?:al|SM|BC|LB|RG):Z:)(\S+)")
_AS_TAG = {"barcode_alias=": "al", "barcode=": "BC", "sample_id=": "LB", "sampleid=": "LB", "runid=": "run"}
_TAGS = "RG", "al", "SM", "BC", "bc"


class Label(NamedTuple):
    sample: str  # empty if the read has none
    run: str  # the flow cell, movie or run; empty if unknown


def label_of(read: Mapping[str, Any], group: Mapping[str, str]) -> Label:
    """From a read's tags and its read group's header line: an alias, or else a barcode, or else a sample's name."""
    group_id = str(read.get("RG") or group.get("ID", ""))
    nanopore = group.get("PL") == "ONT" or not group
    run = group.get("PU") or read.get("run") or (group_id.partition("_")[0] if "@v" in group_id else "")
    barcode = str(read.get("BC", ""))
    if named := _BARCODE.search(barcode) or _BARCODE.search(group_id):
        barcode = named[1]
    elif _BASES.fullmatch(barcode) or not group_id.endswith(f"_{barcode}"):  # dorado ends both with an alias
        barcode = ""
    choices = [read.get("al"), group.get("al"), barcode, read.get("SM"), group.get("SM")]
    if pair := _PACBIO_GROUP.match(group_id):
        choices.append(f"barcodes{pair[1]}-{pair[2]}")
    elif "bc" in read:
        # Where the read group does not tell the barcodes apart, its sample is the whole pool.
        choices.insert(0, "barcodes{}-{}".format(*sorted(read["bc"])))
    if nanopore:
        choices += [read.get("LB"), group.get("LB")]
    return Label(next((name for name in choices if isinstance(name, str) and _is_name(name)), ""), run)


def _is_name(name: str) -> bool:
    return name.casefold() not in _PLACEHOLDERS


@lru_cache(maxsize=4096)
def _comment_label(pairs: tuple[tuple[str, str], ...]) -> Label:
    return label_of({_AS_TAG.get(key, key[:2]): value for key, value in pairs}, {})


def header_labels(header: pysam.AlignmentHeader) -> set[str]:
    return {label_of({}, group).sample for group in header.to_dict().get("RG", [])} - {""}


@contextmanager
def labelled_records(path: Path, fastx: bool, reference: Path | None) -> Iterator[Iterator[tuple[Label, Any]]]:
    """Each record of a file of reads, as pysam gives it, with its label."""
    try:
        with quiet_htslib():
            if fastx:
                with pysam.FastxFile(str(path)) as reads:
                    yield ((_comment_label(tuple(_COMMENT.findall(read.comment or ""))), read) for read in reads)
            else:
                with pysam.AlignmentFile(
                    str(path), check_sq=False, reference_filename=str(reference) if reference else None
                ) as file:
                    yield _labelled_alignments(file)
    except ValueError as error:
        raise damaged(path, error) from error
    except OSError as error:
        if error.errno:  # such as a full disk, while the parts are written
            raise
        raise damaged(path, error) from error


def _labelled_alignments(file: pysam.AlignmentFile) -> Iterator[tuple[Label, pysam.AlignedSegment]]:
    groups = {group["ID"]: group for group in file.header.to_dict().get("RG", [])}
    # With several read groups, they say which barcodes are one sample.
    wanted = [tag for tag in _TAGS if tag != "bc" or len(groups) <= 1]

    @lru_cache(maxsize=4096)
    def label(tags: tuple[tuple[str, Any], ...]) -> Label:
        read = {tag: value for tag, value in tags if isinstance(value, tuple) == (tag == "bc")}
        if len(read.get("bc", (0, 0))) != 2:
            del read["bc"]
        return label_of(read, groups.get(read.get("RG"), {}))

    for record in file.fetch(until_eof=True):
        values = ((tag, record.get_tag(tag)) for tag in wanted if record.has_tag(tag))
        yield label(tuple((tag, tuple(v) if hasattr(v, "typecode") else v) for tag, v in values)), record  # type: ignore[arg-type]


def count_labels(path: Path, fastx: bool, reference: Path | None, most: int | None = None) -> Counter[Label]:
    """Reads by label, among all records or the first `most`."""
    with labelled_records(path, fastx, reference) as records:
        return Counter(label for label, record in islice(records, most) if fastx or not record.flag & NOT_PRIMARY)


def split_file(path: Path, fastx: bool, reference: Path | None, parts: Mapping[str, Path]) -> None:
    """In one pass, write the records of each of these samples to its own FASTQ, FASTA or BAM file."""
    with labelled_records(path, fastx, reference) as records, ExitStack() as stack:
        writers: dict[str, Any] = {}
        for label, record in records:
            if not (part := parts.get(label.sample or UNCLASSIFIED)):
                continue
            if part.name not in writers:
                writers[part.name] = stack.enter_context(
                    xopen(part, "wt", compresslevel=1, threads=0, format="gz")
                    if fastx
                    else pysam.AlignmentFile(str(part), "wb", header=record.header, format_options=[b"level=1"])  # type: ignore[list-item]
                )
            writers[part.name].write(f"{record}\n" if fastx else record)
