"""A catalog's junctions against short reads."""

import json
import logging
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import pandas as pd

from lrsplice.catalog.options import MIN_READS
from lrsplice.catalog.validate.tables import ContigTask, contig_rows
from lrsplice.catalog.validate.verdicts import ISOFORM_VERDICTS, VERDICTS
from lrsplice.io.annotation import read_transcripts, write_gtf
from lrsplice.io.annotation.read import transcript_attributes
from lrsplice.io.contigs import match_contigs
from lrsplice.io.genome import open_genome
from lrsplice.io.tables import write_table
from lrsplice.model.coordinates import zero_based
from lrsplice.model.scan import FileScan
from lrsplice.model.transcript import Interval, Transcript
from lrsplice.runtime.executor import Executor
from lrsplice.runtime.messages import examples
from lrsplice.runtime.options import checked
from lrsplice.runtime.output import note_inputs, scratch_folder, staged_folder, writes
from lrsplice.runtime.progress import track
from lrsplice.shortreads.bases import indexed_alignments
from lrsplice.shortreads.options import JUNCTION_FORMAT, JunctionFormat
from lrsplice.shortreads.scans import pooled_scans
from lrsplice.store import catalog_file
from lrsplice.store.catalog import GUIDED, guides_header, read_guides
from lrsplice.store.discovery import DiscoveryFolder
from lrsplice.store.validation import SCHEMAS, Validation, validation_table
from lrsplice.version import VERSION

log = logging.getLogger(__name__)

OUTPUTS = "junctions.tsv isoforms.tsv short_only.tsv validated.gtf summary.json"


@checked(MIN_READS, JUNCTION_FORMAT)
@writes("validate", "gtf short genome annotation", OUTPUTS)
def validate(
    gtf: Path | str,
    short: Sequence[Path | str],
    out: Path | str,
    *,
    genome: Path | str | None = None,
    annotation: Path | str | None = None,
    scans: Path | str | None = None,
    junction_format: JunctionFormat | None = None,
    min_reads: int = MIN_READS.default,
    threads: int = 1,
) -> Validation:
    """Judge each junction and isoform of `gtf` by the pooled `short` reads, and write the results to the folder `out`.

    `short` are BAM, CRAM or junction files, or stored scans. Scans are kept in `scans`, by default `out`/scans.
    `annotation` classes junctions as annotated or de novo. Junctions that the catalog lacks are listed from
    `min_reads` reads. If `gtf` is, or lies in, a folder that `discover` wrote, its long-read counts are used.
    """
    gtf, out, executor = catalog_file(gtf), Path(out), Executor(threads)
    paths, annotation = list(map(Path, short)), Path(annotation) if annotation else None
    transcripts = read_transcripts(gtf, keep_unstranded=True)
    attributes, guides = transcript_attributes(gtf), read_guides(gtf)
    reference = read_transcripts(annotation) if annotation else []
    by_contig = defaultdict(list)
    for transcript in transcripts:
        by_contig[transcript.contig].append(transcript)
    if annotation:
        match_contigs(list(by_contig), {t.contig for t in reference}, gtf, annotation)
    abundance, aligned = _long_reads(gtf, transcripts)
    with staged_folder(out) as folder, scratch_folder() as scratch:
        opened = open_genome(Path(genome), scratch) if genome else None
        cache = Path(scans or out / "scans")
        files = pooled_scans(
            paths, cache, executor, transcripts=transcripts, catalog=gtf, genome=opened, junction_format=junction_format
        )
        guided, held_out = _guided(transcripts, attributes, guides, files)
        contigs = sorted({*by_contig, *(name for file in files for name in file.names)})
        _note_absent(gtf, by_contig, files)
        in_genome = match_contigs(contigs, list(opened.lengths), gtf, opened) if opened else {}
        annotated = _introns(reference, annotation, contigs)
        alignments = {file.info.fingerprint: indexed_alignments(file, opened, scratch) for file in files if opened}
        tasks = [
            ContigTask(
                contig=contig,
                files=files,
                transcripts=by_contig[contig],
                guided=guided.intersection(t.id for t in by_contig[contig]),
                abundance=None if abundance is None else {t.id: abundance[t.id] for t in by_contig[contig]},
                aligned=None if aligned is None else aligned.get(contig, {}),
                annotated=frozenset(annotated[contig]) if annotation else None,
                genome=opened,
                genome_contig=in_genome.get(contig),
                alignments=[],
                min_reads=min_reads,
            )
            for contig in contigs
        ]

        def judged_by(chosen: Sequence[FileScan], stage: str) -> dict[str, pd.DataFrame]:
            readable = [own for file in chosen if (own := alignments.get(file.info.fingerprint))]
            rows = executor.map(contig_rows, (replace(task, files=chosen, alignments=readable) for task in tasks))
            parts = list(track(rows, stage, len(contigs), contigs.__getitem__))
            return {
                name: validation_table(name, (r for part in parts for r in getattr(part, name))) for name in SCHEMAS
            }

        tables = rated = judged_by(files, "Judging junctions")
        if held_out:
            rated = judged_by(held_out, "Judging by the held-out reads")
            for name in "junctions", "isoforms":
                tables[name]["independent"] |= tables[name]["verdict"] == rated[name]["verdict"]
        summary = _summary(tables, rated, files, held_out, len(guided), abundance is not None)
        for name, table in tables.items():
            write_table(table, folder / f"{name}.tsv")
        _write_validated(folder / "validated.gtf", guides_header(guides), transcripts, attributes, tables["isoforms"])
        (folder / "summary.json").write_text(json.dumps(summary, indent=2) + "\n")
    result = Validation(out)
    vars(result).update(tables)  # they need not be read again
    return result


def _long_reads(
    gtf: Path, transcripts: Sequence[Transcript]
) -> tuple[dict[str, float] | None, dict[str, Counter[Interval]] | None]:
    """Long reads per transcript, and per aligned intron, if the catalog lies where it was discovered."""
    if not all((gtf.parent / name).is_file() for name in ("counts.tsv", "summary.json")):
        return None, None
    folder = DiscoveryFolder(gtf.parent)
    abundance = {str(name): float(reads) for name, reads in folder.counts.sum(axis=1, numeric_only=True).items()}
    if any(transcript.id not in abundance for transcript in transcripts):
        return None, None
    note_inputs([gtf.parent / "counts.tsv", gtf.parent / "introns.tsv.gz"])
    log.info("Using the long-read counts beside %s.", gtf)
    if not (gtf.parent / "introns.tsv.gz").is_file():
        return abundance, None
    aligned: dict[str, Counter[Interval]] = defaultdict(Counter)
    introns = folder.introns
    for contig, start, end, reads in zip(
        introns.contig, introns.start, introns.end, introns.aligned_reads, strict=True
    ):
        aligned[contig][zero_based(start), end] += reads
    return abundance, aligned


def _guided(
    transcripts: Sequence[Transcript],
    attributes: Mapping[str, Mapping[str, str]],
    guides: Mapping[str, str],
    files: Sequence[FileScan],
) -> tuple[frozenset[str], list[FileScan]]:
    """The transcripts that were discovered with any of these files and, if there are such, the other files."""
    # The first half of a fingerprint is of the junction counts, which a table made from the same reads shares.
    given = {file.info.fingerprint.partition("-")[0]: file.info.source for file in files}
    marks = {t.id: attributes.get(t.id, {}).get(GUIDED, "") for t in transcripts}
    shared = {}
    for mark in set(marks.values()):
        listed = guides.get(mark, mark)  # format 1 has the list on every row
        if listed and "-" not in listed:
            log.warning(
                "The GTF has lost its first line, which says which short reads guided it. These may be the same."
            )
            shared[mark] = set(given)
        else:
            shared[mark] = given.keys() & {fingerprint.partition("-")[0] for fingerprint in listed.split(",")}
    guided = frozenset(name for name, mark in marks.items() if shared[mark])
    used = set().union(*shared.values())
    held_out = [file for file in files if guided and file.info.fingerprint.partition("-")[0] not in used]
    if held_out:
        log.info("The rates rest on the %d of %d files that did not guide discovery.", len(held_out), len(files))
    elif guided:
        log.warning(
            "This validation is not independent: %s isoforms were discovered with the help of %s. "
            "For a rate that can be quoted, validate with other short reads.",
            f"{len(guided):,}",
            examples(sorted(given[part] for part in used)),
        )
    elif any(marks.values()):
        log.info("Other short reads guided discovery. The result is independent unless these were derived from them.")
    return guided, held_out


def _note_absent(gtf: Path, by_contig: Mapping[str, Sequence[Transcript]], files: Sequence[FileScan]) -> None:
    if absent := sorted(by_contig.keys() - {name for file in files for name in file.names}):
        count = sum(len(by_contig[contig]) for contig in absent)
        log.warning("%s: %s isoforms lie on contigs without short reads (%s).", gtf, f"{count:,}", examples(absent))


def _introns(
    reference: Sequence[Transcript], annotation: Path | None, contigs: Sequence[str]
) -> dict[str, set[tuple[Interval, str]]]:
    names = match_contigs(sorted({t.contig for t in reference}), contigs, annotation)
    introns: dict[str, set[tuple[Interval, str]]] = defaultdict(set)
    for transcript in reference:
        if transcript.contig in names:
            introns[names[transcript.contig]].update((intron, transcript.strand) for intron in transcript.introns)
    return introns


def _summary(
    tables: Mapping[str, pd.DataFrame],
    rated: Mapping[str, pd.DataFrame],
    files: Sequence[FileScan],
    held_out: Sequence[FileScan],
    guided: int,
    long_reads: bool,
) -> dict[str, Any]:
    """The rates are those of the tables `rated`: by the held-out files if there are any, and else by all."""

    def rate(part: int, whole: int) -> float | None:
        return round(part / whole, 4) if whole else None

    def verdicts(own: Mapping[str, pd.DataFrame]) -> dict[str, dict[str, int]]:
        kinds = {"junctions": VERDICTS, "isoforms": ISOFORM_VERDICTS}
        return {name: {v: int((own[name].verdict == v).sum()) for v in kind} for name, kind in kinds.items()}

    junctions, isoforms = verdicts(rated).values()
    total, spliced = len(tables["junctions"]), len(tables["isoforms"]) - isoforms["mono_exon"]
    classes = pd.concat([tables["junctions"]["class"], tables["short_only"]["class"]]).value_counts().sort_index()
    hidden = "contigs", "lengths"
    return {
        "version": VERSION,
        "independent": bool(held_out) or not guided,
        "guided_isoforms": guided,
        "used_long_read_counts": long_reads,
        **verdicts(tables),
        "held_out": {"files": [str(file.info) for file in held_out], **verdicts(rated)} if held_out else None,
        "junction_rate": rate(junctions["supported"], total),
        "testable_junction_rate": rate(junctions["supported"], total - junctions["untestable"]),
        "validation_rate": rate(isoforms["supported"], spliced),
        "validation_rate_within_10nt": rate(int(rated["isoforms"].all_within_10nt.sum()), spliced),
        "short_only_junctions": len(tables["short_only"]),
        "classes": {name: int(count) for name, count in classes.items()},
        "short_reads": [
            {**{k: v for k, v in asdict(file.info).items() if k not in hidden}, "library": file.library}
            for file in files
        ],
    }


def _write_validated(
    path: Path,
    header: str,
    transcripts: Sequence[Transcript],
    attributes: Mapping[str, Mapping[str, str]],
    isoforms: pd.DataFrame,
) -> None:
    rows = zip(isoforms.transcript_id, isoforms.verdict, isoforms.independent, strict=True)
    marked = {
        name: {**attributes.get(name, {}), "short_read_verdict": verdict, "short_read_independent": str(own).lower()}
        for name, verdict, own in rows
        if verdict != "contradicted"
    }
    with open(path, "w", encoding="utf-8") as stream:
        stream.write(header)
        write_gtf(stream, (transcript for transcript in transcripts if transcript.id in marked), marked)
