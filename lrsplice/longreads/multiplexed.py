"""Files that hold several samples: which samples they give, and a file for each."""

import logging
import tempfile
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from lrsplice.longreads.inspection import ReadFile
from lrsplice.longreads.sample_labels import UNCLASSIFIED, count_labels, split_file
from lrsplice.runtime.errors import InputError
from lrsplice.runtime.executor import Executor
from lrsplice.runtime.messages import examples

log = logging.getLogger(__name__)

MOST_SAMPLES = 500  # in one file; each is an open file while it is split
# A demultiplexer gives a few reads to barcodes that were not in the run.
STRAY_READS, STRAY_SHARE = 2, 0.001
DEMULTIPLEXED_SHARE = 0.9

Samples = dict[str, list[ReadFile]]


class Contents:
    """The samples of one file. `samples` is empty if the file is to be used whole."""

    def __init__(self, file: ReadFile) -> None:
        labels = count_labels(file.path, file.fastx, file.reference) if file.may_be_multiplexed else Counter()
        self.path, self.reads = file.path, Counter[str]()
        for label, count in labels.items():
            self.reads[label.sample or UNCLASSIFIED] += count
        classified = {name: count for name, count in self.reads.items() if name != UNCLASSIFIED}
        largest = max(classified.values(), default=0)
        self.samples = sorted(
            name for name, count in classified.items() if count > max(STRAY_READS, STRAY_SHARE * largest)
        )
        # After a second demultiplexing, a file is named for its barcode but a few reads keep their first label.
        demultiplexed = any(
            name in file.path.name and self.reads[name] > DEMULTIPLEXED_SHARE * sum(classified.values())
            for name in self.samples
        )
        if len(self.samples) < 2 or demultiplexed:
            self.samples = []
        if len(self.samples) > MOST_SAMPLES:
            raise InputError(
                f"{file.path} holds {len(self.samples):,} samples ({examples(self.samples)}), and one file may hold "
                f"{MOST_SAMPLES}. Divide it with samtools split or dorado demux --no-classify."
            )
        runs = Counter(label.run for label in labels if label.sample in self.samples)
        self.share_a_run = any(count > 1 for count in runs.values())

    def report_unused(self, used: set[str], remedy: str) -> None:
        if unused := [f"{count:,} of {name}" for name, count in self.reads.most_common() if name not in used]:
            log.warning("%s: left out the reads of other labels (%s). %s", self.path, examples(unused), remedy)


def by_own_labels(samples: Samples, unclassified: bool) -> Samples:
    """Replace each sample whose files hold several by those. Labels that clash get that sample's name in front."""
    found: dict[tuple[str, str], list[ReadFile]] = defaultdict(list)
    for name, files in samples.items():
        for file in files:
            contents = Contents(file)
            if not (labels := contents.samples):
                found[name, ""].append(file)
                continue
            log.info("%s holds %d samples: %s.", file.path, len(labels), examples(labels, 12))
            if unclassified and UNCLASSIFIED in contents.reads:
                labels = [*labels, UNCLASSIFIED]
            contents.report_unused(set(labels), "They are unclassified (see --unclassified), or too few for a sample.")
            for label in labels:
                found[name, label].append(replace(file, label=label))
    uses = Counter(label or name for name, label in found)
    named: Samples = {}
    for (name, label), files in found.items():
        own = name if not label else label if uses[label] == 1 else f"{name}_{label}"
        if own in named:
            raise InputError(f"{named[own][0].path} and {files[0].path} would both give the sample {own}. Rename one.")
        named[own] = files
    return dict(sorted(named.items()))


def by_given_names(samples: Samples) -> Samples:
    """Where a file holds several samples, each that names it gets the reads with its own name as their label."""
    users: dict[Path, list[tuple[str, ReadFile]]] = defaultdict(list)
    for name, files in samples.items():
        for file in files:
            users[file.path.resolve()].append((name, file))
    named: Samples = {name: [] for name in samples}
    for sharing in users.values():
        names, contents = [name for name, _ in sharing], Contents(sharing[0][1])
        labels = _matching_labels(names, contents)
        for (name, file), label in zip(sharing, labels, strict=True):
            named[name].append(replace(file, label=label))
    return {name: sorted(files, key=lambda file: file.path.resolve()) for name, files in named.items()}


def _matching_labels(names: list[str], contents: Contents) -> list[str]:
    """For each of the samples that name a file, its label there; empty for the whole file."""
    path, held = contents.path, examples(contents.samples, 12)
    if not contents.samples:
        if len(names) > 1:
            raise InputError(
                f"{path} is given twice: samples {names[0]} and {names[1]} both use it, and its reads are not "
                "labelled by sample. Give each its own reads."
            )
        return [""]
    if len(names) == 1 and not contents.share_a_run:
        log.warning("%s holds runs with different labels (%s). All count as sample %s.", path, held, names[0])
        return [""]
    spellings = {label.casefold(): label for label in contents.reads}
    labels = [name if name in contents.reads else spellings.get(name.casefold(), "") for name in names]
    if "" in labels:
        raise InputError(
            f"{path}, given for sample {names[labels.index('')]}, holds several samples ({held}). Give a row to each "
            "under that name, or divide the file with samtools split or dorado demux --no-classify."
        )
    contents.report_unused(set(labels), "To use them, add a sample of that name.")
    return labels


def split_samples(samples: Mapping[str, Sequence[ReadFile]], scratch: Path, executor: Executor) -> Samples:
    """The same samples, with the reads of each label in a file of their own."""
    parts: dict[ReadFile, dict[str, Path]] = defaultdict(dict)
    for file in (file for files in samples.values() for file in files if file.label):
        suffix = "fastq.gz" if file.fastx else "bam"
        own = parts[replace(file, label="")]
        own[file.label] = Path(tempfile.mkdtemp(prefix="reads-", dir=scratch)) / f"{len(own)}.{suffix}"
    list(executor.map(_split, parts.items()))
    return {
        name: [
            replace(file, part=parts[replace(file, label="")][file.label], index=None) if file.label else file
            for file in files
        ]
        for name, files in samples.items()
    }


def _split(task: tuple[ReadFile, Mapping[str, Path]]) -> None:
    file, parts = task
    split_file(file.path, file.fastx, file.reference, parts)
