"""Finds out from a few reads where each sample carries its cell barcodes and UMIs, if it has any."""

import logging
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

import pysam

from lrsplice.io.bam import open_aligned
from lrsplice.longreads.alignment_checks import spread_records
from lrsplice.longreads.labels import ABSENT, BARCODE, UMI, written_labels
from lrsplice.longreads.unaligned import KEPT_TAGS, NOT_PRIMARY
from lrsplice.model.long_reads import AlignedFile, LabelScheme, LongSample
from lrsplice.model.sequence import reverse_complement
from lrsplice.runtime.errors import InputError
from lrsplice.runtime.messages import examples

log = logging.getLogger(__name__)

CELL_TAGS, UMI_TAGS = ("CB", "XC"), ("UB", "XM", "RX", "UR")  # corrected ones first
IGNORE = "none"
NAME_PATTERNS = (
    r"^(?P<cell>[ACGT]{12,})_(?P<umi>[ACGTN]{6,})#",  # BLAZE, flexiplex, FLAMES
    r"^(?P<cell>[ACGT]{12,})_#",  # flexiplex without a UMI
    r"^(?P<cell>[ACGT]{12,})-(?P<umi>[ACGTN]{6,})-\d+$",  # SiCeLoRe
    r"_(?P<cell>[ACGT]{8,})_(?P<umi>[ACGTN]{6,})$",  # umi_tools extract
    r"[_:](?P<umi>[ACGTN]{6,14})$",  # the same, in bulk; a longer word may be a cell barcode
)
SAMPLED_READS, SAMPLED_FILES = 400, 5
LEAST_SHARE = 0.1  # of the reads, for a tag to be taken as the library's
FEWEST_TO_JUDGE = 50
LOCUS, MOST_LOCI_PER_UMI = 1_000_000, 4
# The end of the read 1 primer, barcode and UMI, and then poly(T) in 3' libraries or the switch oligo in 5' ones.
_RAW_10X = re.compile(rb"CTTCCGATCT[ACGT]{24,30}(T{9}|TTCTTATAT)")
RAW_SHARE = 0.2  # noisy reads show it intact in about half


def checked_choices(cell_tag: str | None, umi_tag: str | None, name_pattern: str | None) -> re.Pattern[str] | None:
    """Refuse what cannot be a tag or a pattern, before any read is aligned. Returns the pattern, compiled."""
    for option, tag in ("--cell-tag", cell_tag), ("--umi-tag", umi_tag):
        if tag is not None and tag.lower() != IGNORE and not re.fullmatch("[A-Za-z][A-Za-z0-9]", tag):
            raise InputError(f"{option} takes a SAM tag of two characters, or '{IGNORE}', not {tag!r}.")
    if name_pattern is None:
        return None
    try:
        pattern = re.compile(name_pattern)
    except re.error as error:
        raise InputError(f"--name-pattern is no regular expression: {error}.") from error
    if not {"cell", "umi"} & set(pattern.groupindex):
        raise InputError(
            "--name-pattern needs a group called cell or umi, as in '^(?P<cell>[ACGT]+)_(?P<umi>[ACGT]+)'."
        )
    return pattern


def with_label_schemes(
    samples: Sequence[LongSample], cell_tag: str | None, umi_tag: str | None, pattern: re.Pattern[str] | None
) -> list[LongSample]:
    """The samples, with each file's scheme filled in. A tag of None is looked for among the usual ones."""
    labelled = []
    for sample in samples:
        files = sorted(sample.files, key=lambda file: (-file.path.stat().st_size, file.path))[:SAMPLED_FILES]
        records = [record for file in files for record in _some_records(file)]
        scheme = _scheme(sample.name, records, cell_tag, umi_tag, pattern)
        labelled.append(replace(sample, files=tuple(replace(file, labels=scheme) for file in sample.files)))
    for scheme in dict.fromkeys(sample.files[0].labels for sample in labelled):
        if scheme:
            names = examples(sample.name for sample in labelled if sample.files[0].labels == scheme)
            sources = zip(("cell barcodes", "UMIs"), described(scheme).values(), strict=True)
            log.info("%s: %s.", names, "; ".join(f"{what} from {where}" for what, where in sources if where))
    without = [sample.name for sample in labelled if not ((own := sample.files[0].labels) and own.has_umis)]
    if 0 < len(without) < len(labelled):
        log.warning("%s have no UMIs, so their counts are of reads and the others' of molecules.", examples(without))
    return labelled


def described(scheme: LabelScheme) -> dict[str, str | None]:
    """Where the barcodes and the UMIs were read from."""
    return {
        "cell_barcode": (scheme.cell_tag or "read names") if scheme.has_cells else None,
        "umi": (scheme.umi_tag or "read names") if scheme.has_umis else None,
    }


def _some_records(file: AlignedFile) -> list[pysam.AlignedSegment]:
    with open_aligned(file) as opened:
        first = list(islice((own for own in opened.fetch() if not own.flag & NOT_PRIMARY), SAMPLED_READS // 4))
        return (
            first
            if opened.is_cram or len(first) < SAMPLED_READS // 4
            else [*first, *spread_records(opened, SAMPLED_READS)]
        )


def _scheme(
    sample: str,
    records: list[pysam.AlignedSegment],
    cell_tag: str | None,
    umi_tag: str | None,
    pattern: re.Pattern[str] | None,
) -> LabelScheme | None:
    if not records:
        return None
    names = [record.query_name or "" for record in records]
    if pattern and not any(map(pattern.search, names)):
        raise InputError(f"--name-pattern fits no read of {sample}, whose names are like {examples(names, 2)}.")
    in_names = set(pattern.groupindex) if pattern else set()  # the user's pattern goes before the usual tags
    if not pattern:
        usual = (own for own in map(re.compile, NAME_PATTERNS) if _are_enough([bool(own.search(n)) for n in names]))
        pattern = next(usual, None)
    found = {}
    for part, given, tags, form in ("cell", cell_tag, CELL_TAGS, BARCODE), ("umi", umi_tag, UMI_TAGS, UMI):
        if given and given.lower() == IGNORE:
            found[part] = False, ""
        else:
            tag = "" if part in in_names and not given else _tag(sample, records, part, given, tags, form)
            found[part] = bool(tag or (pattern and part in pattern.groupindex)), tag
    (has_cells, cells_in), (has_umis, umis_in) = found.values()
    needs_names = (has_cells and not cells_in) or (has_umis and not umis_in)
    scheme = LabelScheme(has_cells, has_umis, cells_in, umis_in, pattern if needs_names else None)
    if not has_cells and cell_tag is None:
        _warn_of_uncalled_barcodes(sample, records)
    if not (has_cells or has_umis):
        return None
    if not has_cells:
        _refuse_repeated_umis(sample, records, scheme)
    return scheme


def _tag(
    sample: str,
    records: list[pysam.AlignedSegment],
    part: str,
    given: str | None,
    usual: Sequence[str],
    form: re.Pattern[str],
) -> str:
    if given:
        if not any(record.has_tag(given) for record in records):
            present = sorted({tag for record in records for tag, *_ in record.get_tags()})
            lost = "" if given in KEPT_TAGS else f" Reads that lrsplice aligns lose {given}: align them yourself."
            raise InputError(
                f"The reads of {sample} have no tag {given}, only {examples(present, 20) or 'none'}.{lost}"
            )
        return given
    rare = ""
    for tag in usual:
        # Aligners use XM and XC for numbers.
        values = (record.get_tag(tag) if record.has_tag(tag) else None for record in records)
        valid = [isinstance(own, str) and own not in ABSENT and bool(form.fullmatch(own.upper())) for own in values]
        if _are_enough(valid):
            return tag
        rare = rare or (tag if any(valid) else "")
    if rare:
        log.warning("Few reads of %s have %s, so it is ignored. --%s-tag %s uses it.", sample, rare, part, rare)
    return ""


def _are_enough(flags: Sequence[bool]) -> bool:
    return sum(flags) >= LEAST_SHARE * len(flags)


def _refuse_repeated_umis(sample: str, records: list[pysam.AlignedSegment], scheme: LabelScheme) -> None:
    """A placeholder or a sample's index, taken for UMIs, would reduce every gene to a few molecules."""
    tagged = {record.query_name: (umi, record) for record in records if (umi := written_labels(record, scheme)[1])}
    umis = {umi for umi, _ in tagged.values()}
    places = {(umi, record.reference_id, record.reference_start // LOCUS) for umi, record in tagged.values()}
    if len(tagged) >= FEWEST_TO_JUDGE and (len(umis) == 1 or len(places) > MOST_LOCI_PER_UMI * len(umis)):
        raise InputError(
            f"The reads of {sample} share a few UMIs ({examples(sorted(umis), 3)}), which cannot tell molecules apart. "
            f"Name the right tag with discover --umi-tag, or give --umi-tag {IGNORE}."
        )


def _warn_of_uncalled_barcodes(sample: str, records: list[pysam.AlignedSegment]) -> None:
    sequences = [(record.query_sequence or "").encode() for record in records]
    raw = sum(bool(_RAW_10X.search(own[:300] + b" " + reverse_complement(own[-300:]))) for own in sequences)
    if raw > RAW_SHARE * len(records) or _are_enough([record.has_tag("CR") for record in records]):
        log.warning(
            "%s looks like single-cell reads (10x) whose cell barcodes have not been called. Its reads are counted "
            "as one bulk sample, PCR copies included. For cells and molecules, call the barcodes with wf-single-cell "
            "or BLAZE, or for PacBio with isoseq tag and correct, and give the reads that those write.",
            sample,
        )
