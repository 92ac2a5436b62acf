"""Fitting scans to a run: contig names, genome build, coordinates and library strand."""

import logging
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from lrsplice.io.contigs import match_contigs
from lrsplice.io.genome import Genome
from lrsplice.model.scan import ALIGNMENTS, FileScan, JunctionCounts, ScanInfo
from lrsplice.model.transcript import Transcript
from lrsplice.runtime.errors import InputError
from lrsplice.runtime.executor import Executor
from lrsplice.runtime.messages import examples
from lrsplice.runtime.progress import track
from lrsplice.shortreads.agreement import Agreement, Landmarks, catalog_agreement, landmarks_of, motif_agreement
from lrsplice.shortreads.stored import StoredScan

log = logging.getLogger(__name__)

MOTIFS_CHECKED = 500  # junctions per file
RETENTION_RATIO, NOTABLE_RETENTION = 3.0, 0.03
NOTABLE_SKIPPED = 0.05
LEAFCUTTER_SHIFTS = {"leafcutter": (0, 1), "leafcutter2": (0, -1)}


@dataclass(frozen=True)
class _Reference:
    landmarks: Mapping[str, Landmarks]
    catalog: str
    genome: Genome | None
    genome_names: Mapping[str, str]  # the run's name -> the genome's


def check_scans(
    scans: Sequence[StoredScan],
    transcripts: Sequence[Transcript],
    catalog: object,
    genome: Genome | None,
    executor: Executor,
) -> list[FileScan]:
    """The scans as this run must read them. Raises InputError for one that does not fit."""
    landmarks = landmarks_of(transcripts)
    names, genome_names = set(landmarks), {}
    if genome:
        if landmarks:
            match_contigs(list(landmarks), list(genome.lengths), catalog, genome)
        genome_names = {ours: theirs for theirs, ours in _renamed(list(genome.lengths), names, genome).items()}
        _check_span(landmarks, catalog, {ours: genome.lengths[n] for ours, n in genome_names.items()}, genome)
    reference = _Reference(landmarks, str(catalog), genome, genome_names)
    files: dict[object, FileScan] = {}
    first: tuple[ScanInfo, dict[str, int]] | None = None
    for scan in sorted(scans, key=lambda scan: scan.info.fingerprint):
        info, contigs = scan.info, list(scan.info.lengths or scan.info.contigs)
        if landmarks:
            match_contigs(contigs, list(landmarks), info, catalog)
        if genome:
            match_contigs(info.lengths or contigs, genome.lengths, info, genome)
        elif files and not landmarks:
            match_contigs(contigs, sorted(names), info, "the other short reads")
        renamed = _renamed(contigs, names, info)
        if info.lengths:
            lengths = {renamed[name]: length for name, length in info.lengths.items()}
            _check_span(landmarks, catalog, lengths, info)
            first = first or (info, lengths)
            match_contigs(lengths, first[1], info, first[0])
        files[scan.path] = FileScan(scan, {renamed[name]: name for name in info.contigs}, "forward")
    ordered = [files[scan.path] for scan in scans]
    # One share of the files per worker, so that the catalog is sent once.
    workers = executor.workers
    shares = [ordered[i::workers] for i in range(min(workers, len(ordered)))]
    fitted = track(executor.map(partial(_fit_all, reference), shares), "Checking short reads", len(shares))
    results = list(fitted)
    fits = [results[i % workers][i // workers] for i in range(len(ordered))]
    _report(fits)
    return [replace(fit.file, source=scan) for fit, scan in zip(fits, scans, strict=True)]


def _renamed(contigs: list[str], names: set[str], source: object) -> dict[str, str]:
    """Each contig's name in the run. Those that are new keep theirs, and join `names`."""
    matches = {}
    with suppress(InputError):  # what must match has been checked
        matches = match_contigs(contigs, sorted(names), source)
    renamed = {contig: matches.get(contig, contig) for contig in contigs}
    names.update(renamed.values())
    return renamed


def _check_span(landmarks: Mapping[str, Landmarks], catalog: object, lengths: Mapping[str, int], other: object) -> None:
    for contig, marks in landmarks.items():
        # Genes of a small circular genome may run over its origin.
        if contig in lengths and marks.gene_starts[-1] >= lengths[contig]:
            raise InputError(
                f"{catalog} is for another genome build than {other}: it has genes up to {contig}:"
                f"{marks.gene_ends[-1]:,}, which has only {lengths[contig]:,} bases there. Use files of one build."
            )


@dataclass(frozen=True)
class _Fit:
    file: FileScan
    warnings: list[str]
    retention: float | None


def _fit_all(reference: _Reference, files: list[FileScan]) -> list[_Fit]:
    return [_fit(reference, file) for file in files]


def _fit(reference: _Reference, file: FileScan) -> _Fit:
    info = file.info
    junctions = {contig: file.junctions(contig, positions=False) for contig in sorted(file.names)}
    by_motif, by_catalog = _motif_agreement(reference, junctions), Agreement()
    for contig in sorted(junctions.keys() & reference.landmarks.keys()):
        by_catalog += catalog_agreement(junctions[contig], reference.landmarks[contig])
    shift = by_motif.shift or by_catalog.shift
    if shift and shift == LEAFCUTTER_SHIFTS.get(info.format) and not file.end_shift:
        fit = _fit(reference, replace(file, end_shift=shift[1]))
        return replace(
            fit, warnings=[*fit.warnings, "introns end one base off, as between LeafCutter 1 and 2: corrected"]
        )
    _check_coordinates(reference, info, by_motif, by_catalog)
    if reference.landmarks and not by_catalog.inside and not _covers_genes(reference, file):
        raise InputError(
            f"{info} contributes nothing: none of its reads lies in a gene of {reference.catalog}. "
            "Check that both are for the same genome build and region, or leave the file out."
        )
    by_tags = sum((Agreement.of_tags(counts) for counts in junctions.values()), Agreement())
    votes = next((found for found in (by_catalog, by_motif, by_tags) if found.tells_strand), Agreement())
    library = votes.library or ("unstranded" if info.format == ALIGNMENTS else "forward")
    warnings = _strand_warnings(info, votes) + _loss_warnings(reference, file, by_catalog)
    file = replace(file, library=library, trust_tags=not votes.contradicts_tags)
    return _Fit(file, warnings, _retention(reference, file, junctions))


def _motif_agreement(reference: _Reference, junctions: Mapping[str, JunctionCounts]) -> Agreement:
    total, genome = Agreement(), reference.genome
    contigs = [contig for contig in junctions if contig in reference.genome_names]
    reads = np.sort(np.concatenate([[0], *(junctions[contig].unique for contig in contigs)]))
    least = max(1, reads[-MOTIFS_CHECKED:][0])
    step = max(1, int((reads >= least).sum()) // MOTIFS_CHECKED)
    for contig in contigs if genome else ():
        rows = np.flatnonzero(junctions[contig].unique >= least)[::step]
        total += motif_agreement(junctions[contig], rows, partial(genome.fetch, reference.genome_names[contig]))  # type: ignore[union-attr]
    return total


def _check_coordinates(reference: _Reference, info: ScanInfo, by_motif: Agreement, by_catalog: Agreement) -> None:
    for found, other in (by_motif, f"splice motifs of {reference.genome}"), (by_catalog, reference.catalog):
        if shift := found.shift:
            # An aligner's introns are where it says, and so are those that the genome has confirmed.
            sound = info.format == ALIGNMENTS or (found is by_catalog and by_motif.matches[0, 0] > 0)
            remedy = (
                f"Correct the coordinates of {other}, or use files of one genome."
                if sound
                else "STAR gives an intron's first and last base from 1; BED starts from 0. Correct the file."
            )
            raise InputError(
                f"{info} is off by {max(map(abs, shift))} against {other}: {found.matches[0, 0]:,} junctions match, "
                f"but {found.matches[shift]:,} would with {shift[0]:+d} at their starts and {shift[1]:+d} at their "
                f"ends. {remedy}"
            )
        if found.unrelated:
            raise InputError(
                f"{info} seems to be for another genome build than {other}: only {found.fitting:,} of "
                f"{found.checked:,} junctions checked have a splice site there. Use files of one build."
            )


def _covers_genes(reference: _Reference, file: FileScan) -> bool:
    for contig in sorted(file.names.keys() & reference.landmarks.keys()):
        marks, coverage = reference.landmarks[contig], file.coverage(contig)
        if coverage and coverage.mean_depth(marks.gene_starts, marks.gene_ends).any():
            return True
    return False


def _strand_warnings(info: ScanInfo, votes: Agreement) -> list[str]:
    warnings = []
    if votes.contradicts_tags:
        warnings.append("XS tags contradict the genes' strands, and are ignored. Was the library type set wrongly?")
    if info.format != ALIGNMENTS and votes.library in ("reverse", "unstranded"):
        action = "reversed" if votes.library == "reverse" else "ignored"
        warnings.append(f"strands contradict the genes', and are {action}. Was the library type set wrongly?")
    elif votes.partly_stranded:
        warnings.append("only partly stranded, as when libraries were mixed; used as unstranded")
    return warnings


def _loss_warnings(reference: _Reference, file: FileScan, by_catalog: Agreement) -> list[str]:
    warnings, info = [], file.info
    flawed = {reason: n for reason, n in info.skipped.items() if reason not in ("unmapped", "secondary")}
    if sum(flawed.values()) > NOTABLE_SKIPPED * (info.fragments or 0) * (1 + (info.paired_share or 0)):
        warnings.append(f"over {NOTABLE_SKIPPED:.0%} of the records are unusable ({', '.join(flawed)})")
    if reference.genome and (outside := sorted(file.names.keys() - reference.genome_names.keys())):
        warnings.append(f"some reads lie on contigs that {reference.genome} lacks ({examples(outside)})")
    if by_catalog.checked > 1 and not by_catalog.fitting:
        warnings.append(
            f"the strongest junctions share no splice site with {reference.catalog}. Is the build the same?"
        )
    return warnings


def _retention(reference: _Reference, file: FileScan, junctions: Mapping[str, JunctionCounts]) -> float | None:
    """How much of the usual intron is unspliced, on one contig: the catalog's richest among those with reads."""
    contigs = sorted(junctions.keys() & reference.landmarks.keys())
    contig = max(contigs, key=lambda name: len(reference.landmarks[name].start), default=None)
    if contig is None or (coverage := file.coverage(contig)) is None:
        return None
    return reference.landmarks[contig].retention(file.junctions(contig), coverage)


def _report(fits: Sequence[_Fit]) -> None:
    concerned = defaultdict(set)
    for fit in fits:
        for warning in fit.warnings:
            concerned[warning].add(fit.file.info.source)
    for warning, sources in sorted(concerned.items()):
        log.warning("%s: %s", examples(sorted(sources)), warning if warning.endswith("?") else f"{warning}.")
    aligned = [fit.file for fit in fits if fit.file.info.format == ALIGNMENTS]
    kinds = Counter(
        f"{'paired' if (file.info.paired_share or 0) > 0.5 else 'single'}-end, "
        + (file.library if file.library == "unstranded" else f"{file.library}-stranded")
        for file in aligned
    )
    if kinds:
        log.info("Short-read files: %s.", "; ".join(f"{n} {kind}" for kind, n in sorted(kinds.items())))
    if len(libraries := {file.library: file.info for file in aligned}) > 1:
        odd = "; ".join(f"{info} is {library}" for library, info in sorted(libraries.items()))
        log.warning("The libraries differ in strandedness (%s). Each is read in its own way.", odd)
    levels = sorted((fit.retention, str(fit.file.info)) for fit in fits if fit.retention is not None)
    if levels and levels[-1][0] > max(RETENTION_RATIO * levels[0][0], NOTABLE_RETENTION):
        log.warning(
            "Introns are %.1f%% unspliced in %s but %.1f%% in %s, as when total RNA is mixed with poly(A) selection. "
            "Even with the correction of library bias, be wary of differences in intron retention between them.",
            *(100 * levels[-1][0], levels[-1][1], 100 * levels[0][0], levels[0][1]),
        )
