"""From users' long-read files to samples of sorted, indexed alignments."""

import logging
import re
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from pathlib import Path

from lrsplice.discover import align
from lrsplice.io.aligner_index import check_index_file
from lrsplice.io.alignment_checks import check_coverage
from lrsplice.io.bam import build_index, sort_and_index, write_unsorted
from lrsplice.io.contigs import examples
from lrsplice.io.files import quiet_htslib
from lrsplice.io.genome import Genome
from lrsplice.io.inspection import ReadFile, inspect_reads
from lrsplice.io.run_folder import Inputs, group_samples
from lrsplice.model.sample import AlignedFile, LongSample
from lrsplice.runtime.errors import InputError
from lrsplice.runtime.executor import Executor
from lrsplice.runtime.progress import track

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
) -> list[LongSample]:
    """Check all inputs, then align, sort and index whichever need it. Samples are sorted by name.

    `inputs` is a sequence of files and run folders, or a mapping from sample names to them. `failed` and
    `unclassified` take in those reads of a run folder. New alignments go to `folder`/alignments; the samples may
    also point into `scratch`. `index` is where the aligner's index is kept between runs.
    """
    checked = check_samples(inputs, genome, scratch, index=index, failed=failed, unclassified=unclassified)
    return prepare_checked(checked, genome, folder, scratch, executor, index=index)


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
    _check_copies(samples)
    if index and index.exists():
        check_index_file(index)
    return samples


def prepare_checked(
    samples: CheckedSamples,
    genome: Genome,
    folder: Path,
    scratch: Path,
    executor: Executor,
    *,
    index: Path | None = None,
) -> list[LongSample]:
    """The heavy half of `prepare_samples`."""
    scratch.mkdir(parents=True, exist_ok=True)
    ready = {
        name: [_indexed(file, genome, scratch, executor.threads) for file in files if file.aligned]
        for name, files in samples.items()
    }
    unaligned = {name: raw for name, files in samples.items() if (raw := [file for file in files if not file.aligned])}
    if unaligned:
        for name, file in _align(unaligned, genome, folder / "alignments", scratch, executor, index):
            ready[name].append(file)
    return [LongSample(name, tuple(files)) for name, files in ready.items()]


def _check_copies(samples: CheckedSamples) -> None:
    seen: dict[tuple[str, int], tuple[str, Path]] = {}
    for name, files in samples.items():
        for file in files:
            if file.first_read in seen:
                sample, other = seen[file.first_read]
                problem = f"{other} and {file.path} start with the same read, {file.first_read[0]}"
                if sample == name:
                    raise InputError(f"{problem}, which sample {name} would count twice. Give only one copy.")
                log.warning("%s: samples %s and %s are not independent.", problem, sample, name)
            seen[file.first_read] = name, file.path


def _indexed(file: ReadFile, genome: Genome, scratch: Path, threads: int) -> AlignedFile:
    if file.index:
        return AlignedFile(file.path, file.index, file.contigs, file.reference)
    folder = Path(tempfile.mkdtemp(prefix="reads-", dir=scratch))
    # Headers lie about order in both directions; indexing finds out.
    if index := build_index(file.path, folder):
        aligned = AlignedFile(file.path, index, file.contigs, file.reference)
    else:
        log.info("Sorting %s.", file.path)
        path = folder / "sorted.bam"
        aligned = AlignedFile(path, sort_and_index(file.path, path, folder, threads, file.reference), file.contigs)
    check_coverage(file.path, aligned, genome)
    return aligned


def _align(
    samples: CheckedSamples, genome: Genome, folder: Path, scratch: Path, executor: Executor, index: Path | None
) -> Iterator[tuple[str, AlignedFile]]:
    lengths, names = genome.lengths, bam_names(samples)
    # Reading a file costs a hundredth of aligning it, and finds damage at its end before hours are spent.
    queue = [(name, file) for name, files in samples.items() for file in files]
    counts = track(executor.map(_count_chunks, [file for _, file in queue]), "Checking reads", len(queue))
    steps, tallies = Counter[str](), {name: Counter[str]() for name in samples}
    for count, (name, _) in zip(counts, queue, strict=True):
        steps[name] += count
    with tempfile.TemporaryDirectory(prefix="aligning-", dir=scratch) as temporary:
        work = Path(temporary)
        with align.loaded_index(genome, index, executor.threads) as reference, quiet_htslib():
            tasks = (
                align.Chunk(reference, name, reads) for name, file in queue for reads in align.batches(file.reads())
            )
            for name, results in groupby(executor.map(align.align_chunk, tasks), key=lambda result: result.sample):
                lines = _tallied(track(results, f"Aligning {name}", steps[name]), tallies[name])
                write_unsorted(work / names[name], lengths, lines, align.DESCRIPTION)
                _report(name, tallies[name], samples[name], genome)
        if not any(tally["mapped"] for tally in tallies.values()):
            raise _nothing_aligns([file for _, file in queue], genome)
        # Only now, with every read aligned and the index freed, does anything appear in `folder`.
        folder.mkdir(parents=True, exist_ok=True)
        for name in track(samples, "Sorting alignments", len(samples)):
            path = folder / names[name]
            bam_index = sort_and_index(work / names[name], path, work, executor.threads)
            (work / names[name]).unlink()
            yield name, AlignedFile(path, bam_index, {contig: contig for contig in lengths})


def _count_chunks(file: ReadFile) -> int:
    with quiet_htslib():
        return sum(1 for _ in align.batches(file.reads()))


def _tallied(results: Iterable[align.AlignedChunk], tally: Counter[str]) -> Iterator[str]:
    for result in results:
        tally.update(reads=result.reads, mapped=result.mapped)
        yield from result.lines


def _report(name: str, tally: Counter[str], files: Sequence[ReadFile], genome: Genome) -> None:
    mapped, reads = tally["mapped"], tally["reads"]
    if not mapped and not all(file.from_sequencer for file in files):  # one stray barcode must not stop a run
        raise _nothing_aligns(files, genome)
    level = logging.WARNING if mapped < reads / 2 else logging.INFO
    log.log(level, "%s: %s of %s reads aligned to the genome.", name, f"{mapped:,}", f"{reads:,}")


def _nothing_aligns(files: Sequence[ReadFile], genome: Genome) -> InputError:
    return InputError(
        f"No read in {examples(file.path for file in files)} aligns to {genome}. "
        "Check that the genome is of the right species, or leave these reads out."
    )


def bam_names(samples: Iterable[str]) -> dict[str, str]:
    """A BAM name for each sample, safe and distinct even where the file system ignores case."""
    names, used = {}, Counter[str]()
    for sample in samples:
        stem = re.sub(r"[^\w.-]|^[.-]", "_", sample)[:100]
        used[stem.lower()] += 1
        names[sample] = f"{stem}.bam" if used[stem.lower()] == 1 else f"{stem}+{used[stem.lower()]}.bam"
    return names
