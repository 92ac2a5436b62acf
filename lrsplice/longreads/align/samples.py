"""Aligning samples. Each sample's BAM is kept, and reused while its reads and the genome are unchanged."""

import logging
import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from lrsplice.io.bam import sort_and_index, write_unsorted
from lrsplice.io.files import quiet_htslib
from lrsplice.io.genome import Genome
from lrsplice.longreads.align.aligner import Aligner, AlignmentSettings
from lrsplice.longreads.inspection import ReadFile
from lrsplice.model.long_reads import AlignedFile
from lrsplice.runtime.errors import InputError
from lrsplice.runtime.executor import Executor
from lrsplice.runtime.locks import temporary_folder
from lrsplice.runtime.messages import examples
from lrsplice.runtime.output_lock import OutputLock, single_outputs
from lrsplice.runtime.progress import track

log = logging.getLogger(__name__)

COMMAND = "align"

Files = Mapping[str, Sequence[ReadFile]]


def align_samples(
    samples: Files,
    genome: Genome,
    folder: Path,
    scratch: Path,
    executor: Executor,
    index: Path | None,
    settings: AlignmentSettings,
) -> dict[str, AlignedFile]:
    options = settings.record() if samples else {}
    locks = {
        name: _lock(name, folder / bam, samples[name], genome, options) for name, bam in bam_names(samples).items()
    }
    waiting = {name: files for name, files in samples.items() if not locks[name].reuse()}
    if reused := len(samples) - len(waiting):
        log.info("Reusing the alignments of %d sample(s).", reused)
    for name in waiting:
        locks[name].check()
    mapped = 0
    if waiting:
        with (
            temporary_folder(scratch) as work,
            Aligner(genome, settings, index, work, executor) as aligner,
            quiet_htslib(),
        ):
            for name, files in waiting.items():
                mapped += _align(name, files, locks[name], aligner, genome, work, executor.threads)
    if waiting and not mapped and not reused:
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


def _lock(sample: str, bam: Path, files: Sequence[ReadFile], genome: Genome, settings: Mapping[str, Any]) -> OutputLock:
    inputs = [genome.source or genome.path, *(file.path for file in files)]
    reference, *reads = (path.name for path in inputs)
    options = {"sample": sample, **settings, "genome": reference, "reads": sorted(reads)}
    if any(file.label for file in files):  # the files hold other samples too
        options["labels"] = sorted(f"{file.path.name}: {file.label}" for file in files)
    return OutputLock(COMMAND, bam, single=True, options=options, inputs=inputs, movable=True)


def _align(
    name: str, files: Sequence[ReadFile], lock: OutputLock, aligner: Aligner, genome: Genome, work: Path, threads: int
) -> int:
    """Write a sample's BAM, and return the number of reads that aligned."""
    with lock.hold(), lock.staging() as staging:
        in_order = sorted(files, key=lambda file: file.first_read)  # so that the files' names do not matter
        records, tally = aligner.align(read for file in in_order for read in file.reads())
        steps = track(records, f"Aligning {name}", detail=lambda _: f"{tally['reads']:,} reads")
        unsorted = work / "unsorted.sam.gz"
        write_unsorted(unsorted, genome.lengths, chain.from_iterable(steps), lock.options["aligner"])
        _report(name, tally, files, genome)
        sort_and_index(unsorted, staging / lock.out.name, work, threads)
        unsorted.unlink()
    return tally["mapped"]


def _report(name: str, tally: Counter[str], files: Sequence[ReadFile], genome: Genome) -> None:
    mapped, reads = tally["mapped"], tally["reads"]
    if not mapped and not all(file.from_sequencer for file in files):  # one stray barcode must not stop a run
        raise _nothing_aligns(files, genome)
    level = logging.WARNING if mapped < reads / 2 else logging.INFO
    log.log(level, "%s: %s of %s reads aligned to the genome.", name, f"{mapped:,}", f"{reads:,}")
    log.debug("%s: %d reads fitted a template, and %d in part.", name, tally["fitted"], tally["patched"])


def _nothing_aligns(files: Sequence[ReadFile], genome: Genome) -> InputError:
    return InputError(
        f"No read in {examples(file.path for file in files)} aligns to {genome}. "
        "Check that the genome is of the right species, or leave these reads out."
    )
