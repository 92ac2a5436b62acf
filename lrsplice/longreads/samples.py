"""From users' long-read files to samples of sorted, indexed alignments."""

import logging
import tempfile
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from lrsplice.io.bam import build_index, sort_and_index
from lrsplice.io.genome import Genome
from lrsplice.longreads.align.aligner import AlignmentSettings
from lrsplice.longreads.align.index import check_index_file, seeding_for
from lrsplice.longreads.align.samples import align_samples
from lrsplice.longreads.alignment_checks import check_coverage
from lrsplice.longreads.inspection import ReadFile, inspect_reads
from lrsplice.longreads.multiplexed import by_given_names, by_own_labels, split_samples
from lrsplice.longreads.run_folder import Inputs, group_samples
from lrsplice.model.long_reads import AlignedFile, LongSample
from lrsplice.runtime.errors import InputError
from lrsplice.runtime.executor import Executor
from lrsplice.runtime.messages import examples

log = logging.getLogger(__name__)

CheckedSamples = Mapping[str, Sequence[ReadFile]]


def prepare_samples(
    inputs: Inputs,
    genome: Genome,
    folder: Path,
    scratch: Path,
    executor: Executor,
    *,
    index: Path | None = None,
    failed: bool = False,
    unclassified: bool = False,
    settings: AlignmentSettings | None = None,
) -> list[LongSample]:
    """Check all inputs, then align, sort and index whichever need it. Samples are sorted by name.

    `inputs` is a sequence of files and run folders, or a mapping from sample names to them. `failed` and
    `unclassified` take in those reads of a run folder. Alignments are kept in `folder`/alignments; the samples may
    also point into `scratch`. `index` is where the aligner's index is kept between runs.
    """
    checked = check_samples(inputs, genome, scratch, index=index, failed=failed, unclassified=unclassified)
    return prepare_checked(checked, genome, folder, scratch, executor, index=index, settings=settings)


def check_samples(
    inputs: Inputs,
    genome: Genome,
    scratch: Path,
    *,
    index: Path | None = None,
    failed: bool = False,
    unclassified: bool = False,
) -> CheckedSamples:
    """The cheap half of `prepare_samples`: find each sample's files, and inspect a few reads of each."""
    samples = {}
    for name, sources in group_samples(inputs, failed, unclassified).items():
        files = {path: inspect_reads(path, genome, scratch, from_sequencer) for path, from_sequencer in sources}
        if not any(files.values()):
            # A run has stray barcodes that nobody asked for.
            if isinstance(inputs, Mapping) or not all(source.from_sequencer for source in sources):
                raise InputError(f"Sample {name} is empty: there are no reads in {examples(files)}. Leave it out.")
            log.warning("Left out %s: there are no reads in %s.", name, examples(files))
            continue
        samples[name] = [file for file in files.values() if file]
        if empty := [path for path, file in files.items() if not file]:
            log.warning("Sample %s has %d empty file(s): %s.", name, len(empty), examples(empty))
        for file in samples[name]:
            if file.aligned and file.index:
                check_coverage(file.path, AlignedFile(file.path, file.index, file.contigs, file.reference), genome)
    if not samples:
        raise InputError(f"There are no reads in {examples(inputs)}. Give basecalled reads.")
    samples = by_given_names(samples) if isinstance(inputs, Mapping) else by_own_labels(samples, unclassified)
    _check_copies(samples)
    if index and index.exists():
        check_index_file(index, seeding_for(genome))
    return samples


def prepare_checked(
    samples: CheckedSamples,
    genome: Genome,
    folder: Path,
    scratch: Path,
    executor: Executor,
    *,
    index: Path | None = None,
    settings: AlignmentSettings | None = None,
) -> list[LongSample]:
    """The heavy half of `prepare_samples`."""
    scratch.mkdir(parents=True, exist_ok=True)
    samples = split_samples(samples, scratch, executor)
    aligned = [(name, file) for name, files in samples.items() for file in files if file.aligned]
    bare = [file for _, file in aligned if not file.index]
    sorting = partial(_indexed, genome, scratch, max(1, executor.threads // max(1, len(bare))))
    indexed = dict(zip(bare, executor.map(sorting, bare), strict=True))
    ready: dict[str, list[AlignedFile]] = {name: [] for name in samples}
    for name, file in aligned:
        ready[name].append(
            AlignedFile(file.path, file.index, file.contigs, file.reference) if file.index else indexed[file]
        )
    unaligned = {name: raw for name, files in samples.items() if (raw := [file for file in files if not file.aligned])}
    kept, settings = folder / "alignments", settings or AlignmentSettings()
    for name, made in align_samples(unaligned, genome, kept, scratch, executor, index, settings).items():
        ready[name].append(made)
    return [LongSample(name, tuple(files)) for name, files in ready.items()]


def _check_copies(samples: CheckedSamples) -> None:
    seen: dict[tuple[str, int, str], tuple[str, Path]] = {}
    for name, files in samples.items():
        for file in files:
            if (key := (*file.first_read, file.label)) in seen:
                sample, other = seen[key]
                problem = f"{other} and {file.path} start with the same read, {file.first_read[0]}"
                if sample == name:
                    raise InputError(f"{problem}, which sample {name} would count twice. Give only one copy.")
                log.warning("%s: samples %s and %s are not independent.", problem, sample, name)
            seen[key] = name, file.path


def _indexed(genome: Genome, scratch: Path, threads: int, file: ReadFile) -> AlignedFile:
    folder = Path(tempfile.mkdtemp(prefix="reads-", dir=scratch))
    # Headers lie about order in both directions; indexing finds out.
    source = file.part or file.path
    if index := build_index(source, folder):
        aligned = AlignedFile(source, index, file.contigs, file.reference)
    else:
        log.info("Sorting %s.", file.path)
        path = folder / "sorted.bam"
        aligned = AlignedFile(path, sort_and_index(source, path, folder, threads, file.reference), file.contigs)
    check_coverage(file.path, aligned, genome)
    return aligned
