"""One BAM per sample, with each read tagged by its isoform."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from lrsplice.longreads.align.samples import bam_names
from lrsplice.longreads.tagged_bam import index_assignments, write_tagged_bam
from lrsplice.model.long_reads import LongSample
from lrsplice.runtime.executor import Executor
from lrsplice.runtime.progress import track
from lrsplice.store.discovery import ASSIGNMENTS


def write_tagged_reads(samples: Sequence[LongSample], folder: Path, scratch: Path, executor: Executor) -> None:
    """Write `folder`/tagged from the assignments in `folder`."""
    database, names = scratch / "assignments.sqlite", bam_names(sample.name for sample in samples)
    index_assignments(folder / ASSIGNMENTS.file, database)
    (folder / "tagged").mkdir(exist_ok=True)
    tasks = [(sample, folder / "tagged" / names[sample.name]) for sample in samples]
    list(track(executor.map(partial(_write, database), tasks), "Tagging reads", len(tasks)))


def _write(database: Path, task: tuple[LongSample, Path]) -> None:
    write_tagged_bam(task[0], database, task[1])
