"""Aligning samples in chunks. Each sample's BAM is kept, and reused while its reads and the genome are unchanged."""

import json
import logging
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from lrsplice.io.bam import sort_and_index, write_unsorted
from lrsplice.io.files import quiet_htslib
from lrsplice.io.genome import Genome
from lrsplice.longreads.align import minimap as align
from lrsplice.longreads.inspection import ReadFile
from lrsplice.model.long_reads import AlignedFile, Read
from lrsplice.runtime.errors import InputError
from lrsplice.runtime.executor import Executor, on_cluster
from lrsplice.runtime.locks import temporary_folder
from lrsplice.runtime.messages import examples
from lrsplice.runtime.output_lock import OutputLock, single_outputs
from lrsplice.runtime.progress import track
from lrsplice.runtime.record import place

log = logging.getLogger(__name__)

COMMAND = "align"

Files = Mapping[str, Sequence[ReadFile]]


class _Stored(NamedTuple):
    """A chunk that travels as a file: its reads to the worker, and its SAM records back."""

    sample: str
    path: Path
    reads: int
    mapped: int = 0


def align_samples(
    samples: Files, genome: Genome, folder: Path, scratch: Path, executor: Executor, index: Path | None
) -> dict[str, AlignedFile]:
    locks = {name: _lock(name, folder / bam, samples[name], genome) for name, bam in bam_names(samples).items()}
    waiting = {name: files for name, files in samples.items() if not locks[name].reuse()}
    if reused := len(samples) - len(waiting):
        log.info("Reusing the alignments of %d sample(s).", reused)
    for name in waiting:
        locks[name].check()
    if waiting and not _align(waiting, locks, genome, scratch, executor, index) and not reused:
        for lock in locks.values():
            lock.withdraw()
        raise _nothing_aligns([file for files in samples.values() for file in files], genome)
    contigs = {contig: contig for contig in genome.lengths}
    return {
        name: AlignedFile(lock.out, folder / max(lock.earlier().files, key=len), contigs)
        for name, lock in locks.items()
    }


def made_alignments(folder: Path) -> dict[str, Path]:
    """By sample, those that `align_samples` left there."""
    records = {path: OutputLock(COMMAND, path, single=True).earlier() for path in single_outputs(folder)}
    return {own.options["sample"]: path for path, own in records.items() if own.command == COMMAND and path.exists()}


def withdraw_alignments(folder: Path, used: Collection[Path] = ()) -> None:
    """Remove those that we made for samples which are gone."""
    kept = {path.resolve() for path in used}
    for path in single_outputs(folder):
        if path.resolve() not in kept:
            OutputLock(COMMAND, path, single=True).withdraw()


def bam_names(samples: Iterable[str]) -> dict[str, str]:
    """A BAM name for each sample, safe and distinct even where the file system ignores case."""
    names, used = {}, Counter[str]()
    for sample in samples:
        stem = re.sub(r"[^\w.-]|^[.-]", "_", sample)[:100]
        used[stem.lower()] += 1
        names[sample] = f"{stem}.bam" if used[stem.lower()] == 1 else f"{stem}+{used[stem.lower()]}.bam"
    return names


def _lock(sample: str, bam: Path, files: Sequence[ReadFile], genome: Genome) -> OutputLock:
    inputs = [genome.source or genome.path, *(file.path for file in files)]
    reference, *reads = (place(path, bam.parent) for path in inputs)
    options = {"sample": sample, "aligner": align.DESCRIPTION, "genome": reference, "reads": reads}
    return OutputLock(COMMAND, bam, single=True, options=options, inputs=inputs)


def _align(
    samples: Files,
    locks: Mapping[str, OutputLock],
    genome: Genome,
    scratch: Path,
    executor: Executor,
    index: Path | None,
) -> int:
    """Returns the number of reads that aligned."""
    # Reading a file costs a hundredth of aligning it, and finds damage at its end before hours are spent.
    queue = [(name, file) for name, files in samples.items() for file in files]
    counts = track(executor.map(_count_chunks, [file for _, file in queue]), "Checking reads", len(queue))
    steps, mapped = Counter[str](), 0
    for count, (name, _) in zip(counts, queue, strict=True):
        steps[name] += count
    with temporary_folder(scratch) as work, _reference(genome, index, work, executor) as reference, quiet_htslib():
        results = executor.map(partial(_align_stored, reference), _stored_chunks(queue, work))
        for name, own in groupby(results, key=lambda result: result.sample):
            with locks[name].hold() as lock, lock.staging() as staging:
                tally, unsorted = Counter[str](), work / "unsorted.bam"
                lines = _lines(track(own, f"Aligning {name}", steps[name]), tally)
                write_unsorted(unsorted, genome.lengths, lines, align.DESCRIPTION)
                _report(name, tally, samples[name], genome)
                sort_and_index(unsorted, staging / lock.out.name, work, executor.threads)
            mapped += tally["mapped"]
    return mapped


@contextmanager
def _reference(genome: Genome, index: Path | None, work: Path, executor: Executor) -> Iterator[Path]:
    """Local workers inherit the index. On a cluster one worker saves it, and all load it from there."""
    with ExitStack() as stack:
        if on_cluster():
            stack.callback(executor.on_lasting_workers, align.unload)
            (reference,) = executor.map(partial(_save_index, genome, executor.threads), [index or work / "genome.mmi"])
            yield reference
        else:
            yield stack.enter_context(align.loaded_index(genome, index, executor.threads))


def _save_index(genome: Genome, threads: int, index: Path) -> Path:
    with align.loaded_index(genome, index, threads):
        return index


def _count_chunks(file: ReadFile) -> int:
    with quiet_htslib():
        return sum(1 for _ in align.batches(file.reads()))


def _stored_chunks(queue: Sequence[tuple[str, ReadFile]], work: Path) -> Iterator[_Stored]:
    chunks = ((name, reads) for name, file in queue for reads in align.batches(file.reads()))
    for number, (name, reads) in enumerate(chunks):
        (path := work / f"{number}.json").write_text(json.dumps(reads))
        yield _Stored(name, path, len(reads))


def _align_stored(reference: Path, chunk: _Stored) -> _Stored:
    reads = [
        Read(name, bases, quality, tuple(tags)) for name, bases, quality, tags in json.loads(chunk.path.read_text())
    ]
    lines, mapped = align.align_reads(reference, reads)
    chunk.path.with_suffix(".sam").write_text("\n".join(lines), encoding="utf-8")
    return chunk._replace(mapped=mapped)


def _lines(chunks: Iterable[_Stored], tally: Counter[str]) -> Iterator[str]:
    for chunk in chunks:
        tally.update(reads=chunk.reads, mapped=chunk.mapped)
        yield from (records := chunk.path.with_suffix(".sam")).read_text(encoding="utf-8").split("\n")
        chunk.path.unlink()
        records.unlink()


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
