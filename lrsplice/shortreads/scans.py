"""From short-read files to scans: each file is read once, and then checked against what the run knows."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path

from lrsplice.io.genome import Genome
from lrsplice.model.evidence import JunctionEvidence, pool_evidence
from lrsplice.model.scan import FileScan, SampleScan
from lrsplice.model.transcript import Transcript
from lrsplice.runtime.errors import InputError
from lrsplice.runtime.executor import Executor
from lrsplice.runtime.locks import sweep
from lrsplice.runtime.messages import examples
from lrsplice.runtime.progress import track
from lrsplice.shortreads.checks import check_scans
from lrsplice.shortreads.junction_tables import FORMATS
from lrsplice.shortreads.leafcutter import column_of
from lrsplice.shortreads.sources import ShortReadFile, identify
from lrsplice.shortreads.stored import StoredScan

log = logging.getLogger(__name__)

Part = tuple[ShortReadFile, str]  # a file, and the column that is wanted of it


def prepare_scans(
    samples: Mapping[str, Sequence[Path]],
    cache: Path,
    executor: Executor,
    *,
    transcripts: Sequence[Transcript] = (),
    catalog: object = "the catalog",
    genome: Genome | None = None,
    junction_format: str | None = None,
) -> list[SampleScan]:
    """One scan per sample, in the order given.

    A sample's files are BAM, CRAM (which needs `genome`), junction tables or stored scans, and are pooled. Samples
    may share a LeafCutter table, whose columns are matched by name. Scans are kept in the folder `cache`, each
    whole or not at all, and a file whose path, size and date are unchanged is not read again.

    Contigs take their names from `transcripts`, else from `genome`, else from the files. Library strand is inferred
    per file from `transcripts`, else from the genome's motifs, else from XS tags. InputError, which calls the
    transcripts `catalog`, is raised for another build, other contig names, shifted coordinates and a file that
    contributes nothing.
    """
    parts = _parts(samples, cache, junction_format)
    scans = _scan([part for wanted in parts.values() for part in wanted], cache, executor, genome)
    checked = dict(zip(scans, check_scans(list(scans.values()), transcripts, catalog, genome, executor), strict=True))
    prepared = [SampleScan(name, _distinct(checked[part] for part in wanted)) for name, wanted in parts.items()]
    if old := [scan.info.source for scan in scans.values() if scan.version == 1 and scan.info.fragment_length]:
        log.warning(
            "The scans of %s are from an earlier version, which kept only the median fragment length. Differences in "
            "insert size are corrected less exactly. Give the BAM files to have them scanned again.",
            examples(old),
        )
    by_reads = defaultdict(list)
    for sample in prepared:
        by_reads[sample.fingerprint].append(sample.name)
    for names in by_reads.values():
        if len(names) > 1:
            log.warning("The samples %s have the same short reads, so they are no replicates.", examples(names))
    return prepared


def pooled_scans(
    paths: Sequence[Path],
    cache: Path,
    executor: Executor,
    *,
    transcripts: Sequence[Transcript] = (),
    catalog: object = "the catalog",
    genome: Genome | None = None,
    junction_format: str | None = None,
) -> tuple[FileScan, ...]:
    """As `prepare_scans`, for files that belong to no sample. Every column of a count table is taken."""
    if not paths:
        raise InputError("No short reads were given. Give BAM, CRAM or junction files.")
    sources = _identify(paths, cache, junction_format)
    given = [sources[Path(path).resolve()] for path in paths]
    scans = _scan([(source, column) for source in given for column in source.columns], cache, executor, genome)
    return _distinct(check_scans(list(scans.values()), transcripts, catalog, genome, executor))


def short_read_evidence(
    paths: Sequence[Path], genome: Genome, cache: Path, executor: Executor, junction_format: str | None = None
) -> tuple[dict[str, JunctionEvidence], list[str]]:
    """The files' pooled evidence by the genome's contig names, for contigs with reads, and their fingerprints."""
    files = pooled_scans(paths, cache, executor, genome=genome, junction_format=junction_format)
    contigs = sorted({name for file in files for name in file.names} & genome.lengths.keys())
    pooled = track(executor.map(partial(pool_evidence, files), contigs), "Pooling short reads", len(contigs))
    return dict(zip(contigs, pooled, strict=True)), sorted(file.info.fingerprint for file in files)


def check_short_reads(
    samples: Mapping[str, Sequence[Path]],
    cache: Path,
    scratch: Path,
    executor: Executor,
    genome: Genome | None,
    junction_format: str | None,
) -> None:
    """The part of the checks of `prepare_scans` that needs no scan."""
    missing = _stored([part for own in _parts(samples, cache, junction_format).values() for part in own], cache)[1]
    checks = executor.map(partial(_check_source, genome, scratch), missing.items())
    list(track(checks, "Checking short reads", len(missing)))


def _check_source(genome: Genome | None, scratch: Path, task: tuple[ShortReadFile, list[str]]) -> None:
    task[0].check(task[1], genome, scratch)


def _parts(samples: Mapping[str, Sequence[Path]], cache: Path, junction_format: str | None) -> dict[str, list[Part]]:
    sources = _identify((path for paths in samples.values() for path in paths), cache, junction_format)
    return {
        name: [
            (source, column_of(source.path, name, source.columns) if source.kind == "counts" else "")
            for source in (sources[Path(path).resolve()] for path in paths)
        ]
        for name, paths in samples.items()
    }


def _stored(parts: list[Part], cache: Path) -> tuple[dict[Part, StoredScan], dict[ShortReadFile, list[str]]]:
    """The scans that the cache holds, and the columns of each file that it lacks."""
    for (source, column), uses in Counter(parts).items():
        if uses > 1:
            what = f"The column {column} of {source.path}" if column else source.path
            raise InputError(f"{what} is given {uses} times. Give each sample its own reads, once.")
    scans, missing = {}, defaultdict(list)
    for source, column in parts:
        if scan := source.cached(column, cache):
            scans[source, column] = scan
        else:
            missing[source].append(column)
    return scans, missing


def _identify(paths: Iterable[Path], cache: Path, junction_format: str | None) -> dict[Path, ShortReadFile]:
    distinct = {Path(path).resolve(): Path(path) for path in paths}
    return {resolved: identify(path, cache, junction_format) for resolved, path in distinct.items()}


def _scan(parts: list[Part], cache: Path, executor: Executor, genome: Genome | None) -> dict[Part, StoredScan]:
    scans, missing = _stored(parts, cache)
    if scans:
        log.info("Reusing %d stored scan(s).", len(scans))
    sweep(cache)
    if missing:
        cache.mkdir(parents=True, exist_ok=True)
    sources = list(missing)
    results = executor.map(partial(_scan_source, cache, genome), missing.items())
    tracked = track(results, "Scanning short reads", len(sources), lambda i: sources[i].path.name)
    for source, made in zip(sources, tracked, strict=True):
        scans.update(((source, column), scan) for column, scan in zip(missing[source], made, strict=True))
    sweep(cache)  # what a lost worker left
    for format, description in FORMATS.items():
        if names := sorted({scan.info.source for scan in scans.values() if scan.info.format == format}):
            log.info("Read %s as %s. Coverage and intron retention are unmeasured.", examples(names), description)
    return {part: scans[part] for part in parts}


def _scan_source(cache: Path, genome: Genome | None, task: tuple[ShortReadFile, list[str]]) -> list[StoredScan]:
    return task[0].scan(task[1], cache, genome)


def _distinct(files: Iterable[FileScan]) -> tuple[FileScan, ...]:
    """Files to be pooled, in an order of their own."""
    seen: dict[tuple[str, str], FileScan] = {}
    for file in files:
        if (other := seen.setdefault((file.info.fingerprint, file.info.column), file)) is not file:
            raise InputError(f"{other.info} and {file.info} hold the same reads, which would count twice. Give one.")
    return tuple(seen[key] for key in sorted(seen))
