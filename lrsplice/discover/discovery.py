"""From long reads to a catalog of isoforms with counts."""

import json
import logging
import math
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from lrsplice.discover.bundle import Discovery, DiscoverySettings
from lrsplice.discover.count.known import CatalogCount
from lrsplice.discover.estimate import Tally, fit_profile
from lrsplice.discover.fusions.output import FUSION_FILES, write_fusions
from lrsplice.discover.fusions.step import find_fusions
from lrsplice.discover.guide import Guide
from lrsplice.discover.guide_files import Guides, store_evidence
from lrsplice.discover.junctions.polish import splice_reads
from lrsplice.discover.left_out import leave_out
from lrsplice.discover.molecules.copies import collapse
from lrsplice.discover.molecules.record import MoleculeRecord, write_record
from lrsplice.discover.options import MIN_CONFIDENCE, MIN_READS, SOLVER, Solver
from lrsplice.discover.output.catalog import FILES, NamedCatalog, write_catalog, write_changes, write_extended
from lrsplice.discover.output.earlier import EarlierCatalog
from lrsplice.discover.output.parts import PARTS, join_parts, open_parts
from lrsplice.discover.output.peptides import write_novel_peptides
from lrsplice.discover.output.read_stats import ReadStats
from lrsplice.discover.output.tables import TableWriter, Totals
from lrsplice.discover.peaks import peaks_on_genome
from lrsplice.discover.profile import Profile
from lrsplice.discover.reads import DEEP_BUNDLE, END_WINDOWS, Reads, bundles
from lrsplice.io.annotation.lookup import GeneLookup
from lrsplice.io.genome import Genome, open_genome
from lrsplice.io.reference import read_on_genome, split_by_genome
from lrsplice.longreads.align.aligner import AlignmentSettings
from lrsplice.longreads.align.options import ALIGNER, MAX_INTRON, AlignerName
from lrsplice.longreads.align.samples import withdraw_alignments
from lrsplice.longreads.alignments import open_samples, plan_batches, unplaced_reads
from lrsplice.longreads.label_schemes import checked_choices, with_label_schemes
from lrsplice.longreads.run_folder import Inputs
from lrsplice.longreads.samples import prepare_samples
from lrsplice.model.long_reads import Alignment, LongSample, Region
from lrsplice.model.transcript import Transcript
from lrsplice.runtime.errors import InputError
from lrsplice.runtime.executor import Executor
from lrsplice.runtime.memory import rare_collection, return_free_memory
from lrsplice.runtime.messages import examples
from lrsplice.runtime.options import checked
from lrsplice.runtime.output import scratch_folder, staged_folder, writes
from lrsplice.runtime.progress import track
from lrsplice.shortreads.options import JUNCTION_FORMAT, JunctionFormat
from lrsplice.store import catalog_file
from lrsplice.store.discovery import READ_STATS, DiscoveryFolder
from lrsplice.version import VERSION

log = logging.getLogger(__name__)

PILOT_BATCHES = 24
PILOT_READS, PILOT_SAMPLE_READS = 12_000, 200  # in all, and at least this many for each sample
PILOT_BUNDLES = 4  # no bundle may use up more of that than its part among this many
BUNDLES_TOGETHER, READS_TOGETHER = 64, 10_000  # at either number, the bundles that have been read are run


@dataclass(frozen=True)
class _Job:
    samples: Sequence[LongSample]
    genome: Genome
    settings: DiscoverySettings
    parts: Path
    guides: Guides
    annotated: bool
    short_fingerprints: list[str]
    known_only: bool


@checked(ALIGNER, MAX_INTRON, SOLVER, MIN_CONFIDENCE, MIN_READS, JUNCTION_FORMAT)
@writes(
    "discover",
    "reads genome annotation previous tss_peaks polya_peaks short",
    " ".join([*FILES, *PARTS, *FUSION_FILES, READ_STATS.file, "summary.json"]),
)
def discover(
    reads: Inputs,
    genome: Path | str,
    out: Path | str,
    *,
    annotation: Path | str | None = None,
    known_only: bool = False,
    previous: Path | str | None = None,
    tss_peaks: Path | str | None = None,
    polya_peaks: Path | str | None = None,
    short: Sequence[Path | str] = (),
    scans: Path | str | None = None,
    junction_format: JunctionFormat | None = JUNCTION_FORMAT.default,
    tag_reads: bool = False,
    report: bool = True,
    threads: int = 1,
    solver: Solver = SOLVER.default,
    min_confidence: float = MIN_CONFIDENCE.default,
    min_reads: int | None = MIN_READS.default,
    aligner: AlignerName = ALIGNER.default,
    max_intron: int | None = MAX_INTRON.default,
    index: Path | str | None = None,
    failed: bool = False,
    unclassified: bool = False,
    cell_tag: str | None = None,
    umi_tag: str | None = None,
    name_pattern: str | None = None,
) -> DiscoveryFolder:
    """Find and count the isoforms in long reads, write them to the folder `out`, and return it, opened.

    `reads` is a list of FASTQ, FASTA, BAM or CRAM files or run folders, one sample each, or a mapping from
    sample names to such lists. `aligner` and `max_intron` are for unaligned reads, and `index` is where the
    aligner's index is kept between runs.
    An `annotation` rescues weak isoforms, and names and classifies all; with `known_only`, it is the catalog to count.
    `previous` is an earlier discovery, or its GTF, whose genes and isoforms keep their identifiers.
    `tss_peaks` and `polya_peaks` are BED files, as from CAGE or 3' end sequencing, that speak for weak ends.
    `short` are short-read BAM, CRAM or junction files that place splice sites and judge weak isoforms. Their scans
    are kept in the folder `scans`, if one is given.
    An isoform needs `min_confidence`, and `min_reads` over all samples: by default 2, or 1 if it is annotated.
    `tag_reads` also writes each sample's alignments, tagged by isoform, and `report` writes report.html.
    Reads with one UMI count as one molecule, and cell barcodes give the matrices in `out`/cells. Both are found in
    the usual tags and read names; `cell_tag` and `umi_tag` name other tags, or are "none", and `name_pattern` is a
    regular expression with the groups `cell` and `umi`.
    The folder has `summary`, and the DataFrames `isoforms`, `counts`, `fusions`, `rejected` and `introns`.
    """
    if known_only and not annotation:
        raise InputError("--known-only counts a given catalog. Name it with --annotation.")
    if known_only and previous:
        raise InputError("--known-only keeps the annotation's identifiers. Leave out --previous.")
    executor, settings = Executor(threads), DiscoverySettings(solver, min_confidence, min_reads)
    pattern = checked_choices(cell_tag, umi_tag, name_pattern)
    out, index = Path(out), Path(index) if index else None
    with staged_folder(out) as folder, scratch_folder() as scratch:
        opened = open_genome(Path(genome), scratch)
        known, elsewhere = split_by_genome(Path(annotation), opened) if annotation else ([], [])
        genes = GeneLookup.store(known + elsewhere, scratch)
        del elsewhere
        peaks = peaks_on_genome(tss_peaks, opened), peaks_on_genome(polya_peaks, opened)
        earlier = EarlierCatalog(read_on_genome(catalog_file(previous), opened)) if previous else None
        if not known_only:
            known.clear()  # workers look up what they need
        evidence, fingerprints = _short_reads(
            list(map(Path, short)), opened, Path(scans or scratch / "scans"), junction_format, scratch, executor
        )
        aligning = AlignmentSettings(aligner, max_intron, genes if annotation else None)
        samples = prepare_samples(
            reads,
            opened,
            out,
            scratch,
            executor,
            index=index,
            failed=failed,
            unclassified=unclassified,
            settings=aligning,
        )
        samples = with_label_schemes(samples, cell_tag, umi_tag, pattern)
        job = _Job(
            samples,
            opened,
            settings,
            scratch,
            Guides(genes, evidence, *peaks),
            bool(annotation),
            fingerprints,
            known_only,
        )
        batches = plan_batches(samples, opened.lengths)
        profile = _estimate_profile(job, batches, executor)
        # The last task has no regions: it lists the reads that lie in none.
        results = executor.map(
            partial(_run_batch, job, profile), [(i, own, ()) for i, own in enumerate([*batches, []])]
        )
        places = [str(batch[0]) for batch in batches] + ["unmapped reads"]
        parts = list(track(results, "Finding isoforms", len(places), places.__getitem__))
        fusions, fused = find_fusions(parts, known, genes, samples, opened, executor)
        return_free_memory()
        again = executor.map(partial(_run_batch, job, profile), [(i, batches[i], own) for i, own in fused.items()])
        for number, part in zip(fused, track(again, "Setting fusion reads apart", len(fused)), strict=True):
            parts[number] = part
        totals, catalog = _write_outputs(job, parts, known, earlier, folder, executor)
        if tag_reads:
            from lrsplice.discover.output.tagged_reads import write_tagged_reads  # slow to import

            write_tagged_reads(samples, folder, scratch, executor)
        summary = _summary(job, profile, totals, catalog)
        summary |= write_record(scratch, len(batches), catalog, list(summary["samples"]), folder)
        names = [sample.name for sample in samples]
        summary["fusions"] = write_fusions(fusions, catalog.transcripts, genes, opened, names, folder)
        (folder / "summary.json").write_text(json.dumps(summary, indent=2) + "\n")
        if report:
            from lrsplice.discover.report import discovery_report  # slow to import

            (folder / "report.html").write_text(discovery_report(DiscoveryFolder(folder)), encoding="utf-8")
    withdraw_alignments(Path(out, "alignments"), [file.path for sample in samples for file in sample.files])
    return DiscoveryFolder(out)


def _short_reads(
    files: Sequence[Path], genome: Genome, scans: Path, format: JunctionFormat | None, scratch: Path, executor: Executor
) -> tuple[dict[str, Path], list[str]]:
    if not files:
        return {}, []
    from lrsplice.shortreads.scans import short_read_evidence  # slow to import

    evidence, fingerprints = short_read_evidence(files, genome, scans, executor, format)
    return store_evidence(evidence, scratch), fingerprints


def _estimate_profile(job: _Job, batches: list[list[Region]], executor: Executor) -> Profile:
    chosen = batches[:: max(1, math.ceil(len(batches) / PILOT_BATCHES))]
    reads = max(PILOT_READS, PILOT_SAMPLE_READS * len(job.samples))
    tallies = executor.map(partial(_run_pilot, job, reads // max(len(chosen), 1), reads // PILOT_BUNDLES), chosen)
    return fit_profile(track(tallies, "Profiling reads", len(chosen)), len(job.samples))


@rare_collection()
def _run_pilot(job: _Job, budget: int, depth: int, regions: list[Region]) -> Tally:
    tally, profile, sampled = Tally.empty(len(job.samples)), Profile.initial(len(job.samples)), []
    with open_samples(job.samples) as source:
        found = (bundles(source.fetch(own.contig, own.start), own, job.genome, [], sampled=True) for own in regions)
        for reads in chain.from_iterable(found):
            collapse(reads)
            reads.thin(depth)
            sampled.append(reads)
            if (budget := budget - len(reads)) <= 0:
                break
    for reads, splicing in [(reads, splice_reads(reads, Guide())) for reads in sampled]:
        Discovery(reads, splicing, profile, DiscoverySettings(), Guide(), tally)
    return tally


@rare_collection()
def _run_batch(job: _Job, profile: Profile, batch: tuple[int, list[Region], Collection[tuple[int, str]]]) -> Totals:
    number, regions, fused = batch
    molecules = MoleculeRecord()
    with open_parts(job.parts, number) as streams, open_samples(job.samples) as source, job.guides.open() as guide_for:
        writer = TableWriter(streams, [sample.name for sample in job.samples], job.genome, job.annotated)
        waiting: list[tuple[Reads, Guide]] = []
        room = READS_TOGETHER
        for region in regions:
            excluded: list[Alignment] = []
            for reads in bundles(source.fetch(region.contig, region.start), region, job.genome, excluded):
                writer.add_uncounted(writer.totals.labels.drop_copies(reads))
                writer.add_uncounted(leave_out(reads, fused))
                if len(reads):
                    waiting.append((reads, guide := guide_for(reads)))
                    reads.reach(guide.introns, job.genome)
                room -= len(reads)
                del reads  # or a deep bundle would be held while the next is read
                if len(waiting) == BUNDLES_TOGETHER or room < 0:
                    _run_bundles(job, profile, waiting, writer, molecules)
                    waiting, room = [], READS_TOGETHER
            writer.add_uncounted((read.name, read.sample, read.excluded) for read in excluded)
        _run_bundles(job, profile, waiting, writer, molecules)
        if not regions:
            for index, sample in enumerate(job.samples):
                for file in sample.files:
                    writer.add_uncounted((name, index, reason) for name, reason in unplaced_reads(file))
    molecules.save(job.parts, number)
    if writer.totals.reads.total() > DEEP_BUNDLE:
        return_free_memory()
    return writer.totals


def _run_bundles(
    job: _Job, profile: Profile, waiting: list[tuple[Reads, Guide]], writer: TableWriter, molecules: MoleculeRecord
) -> None:
    """Each step is taken for several bundles in turn, which keeps its code in the processor's cache."""
    method = CatalogCount if job.known_only else Discovery
    spliced = [(reads, splice_reads(reads, guide), guide) for reads, guide in waiting]
    for reads, splicing, guide in spliced:
        writer.totals.joins.add_clips(reads, splicing, guide)
        reads.free(END_WINDOWS)
    discoveries = [method(reads, splicing, profile, job.settings, guide) for reads, splicing, guide in spliced]
    writer.add(discoveries)
    for discovery in discoveries:
        molecules.add(discovery)
        writer.totals.joins.add(discovery, job.samples)


def _write_outputs(
    job: _Job,
    parts: list[Totals],
    known: list[Transcript],
    earlier: EarlierCatalog | None,
    folder: Path,
    executor: Executor,
) -> tuple[Totals, NamedCatalog]:
    """Name the isoforms of all batches, or the `known` ones that were counted, and write the catalog's files."""
    samples, totals = [sample.name for sample in job.samples], Totals(ReadStats(len(job.samples)))
    with open_parts(job.parts, len(parts)) as streams:
        writer = TableWriter(streams, samples, job.genome, job.annotated)
        writer.add_known(known)
    parts = [*parts, writer.totals]
    for part in parts:
        totals.update(part)
    if job.known_only and (ambiguous := totals.flag_multimapped()):
        log.warning(
            "The reads of %s align equally well elsewhere, and those placed on a copy that the annotation lacks are "
            "not counted. Mask such copies in the genome, such as the pseudoautosomal regions of chrY.",
            examples(ambiguous),
        )
    catalog = NamedCatalog.of(totals.entries, totals.isoform_reads, len(samples), earlier, job.known_only)
    final = {name: transcript.id for name, transcript in catalog.final.items()}
    join_parts(job.parts, [list(part.entries) for part in parts], final, folder, executor)
    write_catalog(catalog, folder, samples, job.short_fingerprints)
    totals.read_stats.write(folder, samples)
    if earlier:
        write_changes(catalog, folder, earlier)
    if job.annotated and not job.known_only:
        write_extended(catalog, folder, job.guides.genes)
        write_novel_peptides(catalog, folder, job.guides.genes, job.genome, executor)
    return totals, catalog


def _summary(job: _Job, profile: Profile, totals: Totals, catalog: NamedCatalog) -> dict[str, Any]:
    samples = {
        sample.name: {
            "reads": {status: n for (owner, status), n in sorted(totals.reads.items()) if owner == i},
            "orientation": {1: "sense", -1: "antisense", 0: "mixed"}[int(profile.library_strand[i])],
            "error_rate": round(float(profile.error_rate[i]), 4),
            "mean_reach": round(1 / profile.start_hazard[i]),
            "tail_rate": round(float(profile.tail_rate[i]), 2),
        }
        for i, sample in enumerate(job.samples)
    }
    totals.labels.report(job.samples, samples)
    reads: Counter[str] = Counter()
    for (_, status), n in totals.reads.items():
        reads[status] += n
    found = totals.found
    by_solver = {solver: found[solver] for solver in ("enumerated", "cpsat", "cbc")}
    return {
        "version": VERSION,
        "options": {**vars(job.settings), "annotation": job.annotated, "known_only": job.known_only},
        "short_read_guided": job.short_fingerprints,
        **catalog.summary(),
        "total_reads": sum(reads.values()),
        "reads": dict(sorted(reads.items())),
        "chimeric_reads": found["chimeric_reads"],
        "merci": {"rounds": sum(by_solver.values()), "proved_optimal": found["proved_optimal"], "by_solver": by_solver},
        "rejected_candidates": dict(sorted(totals.rejected.items())),
        "artefacts": {
            kind: {k: float(f"{v:.3g}") for k, v in a._asdict().items()} for kind, a in profile.artefacts.items()
        },
        "samples": samples,
    }
