"""Which files make which sample: single files, MinKNOW and dorado run folders, and sample sheets' lists."""

import logging
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from lrsplice.io.files import require_file
from lrsplice.runtime.errors import InputError
from lrsplice.runtime.messages import examples
from lrsplice.runtime.output_lock import is_output

log = logging.getLogger(__name__)

Inputs = Sequence[Path | str] | Mapping[str, Sequence[Path | str]]

_SUFFIX = re.compile(r"\.((?P<text>fastq|fq|fasta|fa|fna)|u?bam|sam|cram)(\.b?gz)?$", re.IGNORECASE)
_OUTCOME_FOLDER = re.compile(r"((fastq|bam)_)?(pass|fail|skip)")
_FAILED = re.compile(r"(^|/)((fastq|bam)_)?(fail|skip)/|(^|/)[A-Z]{3}\d+_(fail|skip)_")
_BARCODE = re.compile(r"(?<![a-z])(barcode\d+|unclassified)(?![a-z])")
_CHUNK = re.compile(r"([A-Z]{3}\d+_(pass|fail|skip)_.*|(fastq|bam)_runid_.*)_\d+")


class ReadFile(NamedTuple):
    path: Path
    from_sequencer: bool = False  # any alignments in it are the sequencer's, which are not spliced


Place = tuple[str, ...]  # a sample's folders, then its name


def group_samples(inputs: Inputs, failed: bool = False, unclassified: bool = False) -> dict[str, list[ReadFile]]:
    """Each sample's files, with samples and files in sorted order."""
    if not inputs:
        raise InputError("No long reads were given. Name at least one file or run folder.")
    if isinstance(inputs, Mapping):
        samples = {name: _pooled(name, paths, failed, unclassified) for name, paths in inputs.items()}
        _refuse_reuse(samples.values())
    else:
        found = [sample for path in inputs for sample in _samples_at(Path(path), failed, unclassified).items()]
        _refuse_reuse(sources for _, sources in found)
        samples = _named(found)
    return {name: sorted(samples[name], key=lambda source: source.path.resolve()) for name in sorted(samples)}


def _pooled(name: str, paths: Sequence[Path | str], failed: bool, unclassified: bool) -> list[ReadFile]:
    if not paths:
        raise InputError(f"Sample {name} has no long reads. Name at least one file or folder for it.")
    sources = []
    for path in paths:
        found = _samples_at(Path(path), failed, unclassified)
        if len(barcodes := {place[-1] for place in found if _BARCODE.fullmatch(place[-1])}) > 1:
            raise InputError(
                f"{path}, given for sample {name}, holds several barcodes ({examples(sorted(barcodes))}). "
                "Name the folder of this sample's barcode."
            )
        sources += [source for group in found.values() for source in group]
    return sources


def _samples_at(path: Path, failed: bool, unclassified: bool) -> dict[Place, list[ReadFile]]:
    absolute = Path(os.path.abspath(path))
    if not path.is_dir():
        require_file(path)
        return {(*absolute.parts[1:-1], _stem(path)): [ReadFile(path)]}
    groups, left_out = defaultdict(list), Counter[str]()
    asked_for_failed = _FAILED.search(f"{absolute.parent.name}/{absolute.name}/")
    files = _read_files(path)
    # Beside a sequencer's own folders lie things made from them: merged copies, alignments, our own results.
    sequenced = {file for file in files if any(map(_OUTCOME_FOLDER.fullmatch, file.relative_to(path).parts))}
    if sequenced and (others := [file for file in files if file not in sequenced]):
        log.warning("Left out %s: outside the run's pass folders. Name any that you want.", examples(others))
        files = sorted(sequenced)
    for file in files:
        relative = file.relative_to(path)
        place, from_sequencer = _place(absolute, relative)
        if not failed and _FAILED.search(relative.as_posix()) and not asked_for_failed:
            left_out["failed"] += 1
        elif not unclassified and place[-1] == "unclassified" != absolute.name:
            left_out["unclassified"] += 1
        else:
            groups[place].append(ReadFile(file, from_sequencer))
    for kind, count in sorted(left_out.items()):
        log.info("%s: left out %d file(s) of %s reads.", path, count, kind)
    if not groups:
        raise InputError(f"{path} holds no FASTQ, FASTA or BAM file of passed reads. Give basecalled reads.")
    samples = {}
    for place, sources in groups.items():
        rejected = {source for source in sources if _FAILED.search("/".join(source.path.parts[-3:]))}
        samples[place] = _one_copy(sorted(set(sources) - rejected)) + _one_copy(sorted(rejected))
        if len(samples[place]) > 1:
            log.info("%s: pooled %d files as %s.", path, len(samples[place]), place[-1])
    return samples


def _read_files(folder: Path) -> list[Path]:
    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename} cannot be listed: {error.strerror}. Check its permissions.")

    files = []
    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        folders[:] = [name for name in folders if not name.startswith(".") and not is_output(Path(parent, name))]
        files += [Path(parent, name) for name in names if _SUFFIX.search(name) and not name.startswith(".")]
    return sorted(files)


def _place(folder: Path, relative: Path) -> tuple[Place, bool]:
    """The sample of a file in a folder, and whether the file is a sequencer's chunk."""
    folders, stem = (folder / relative).parts[1:-1], _stem(relative)
    place = tuple(name for name in folders if not _OUTCOME_FOLDER.fullmatch(name))
    numbered = stem[-1:].isdigit() and any(map(_OUTCOME_FOLDER.fullmatch, folders[-2:]))
    chunk = numbered or bool(_CHUNK.fullmatch(stem))
    if place and _BARCODE.fullmatch(place[-1]):
        return place, chunk
    if barcode := _BARCODE.search(stem):
        return (*place, barcode[0]), chunk
    # Other files are samples of their own: pooling liver_1 with liver_2 would hide replicates.
    return (place or ("reads",) if chunk else (*place, stem)), chunk


def _one_copy(sources: list[ReadFile]) -> list[ReadFile]:
    """Of FASTQ and BAM copies, the BAM, which has the tags; but the FASTQ if only that has every chunk."""
    text = [source for source in sources if (suffix := _SUFFIX.search(source.path.name)) and suffix["text"]]
    binary = sorted(set(sources) - set(text))
    if not text or not binary:
        return sources
    incomplete = {_stem(source.path) for source in binary} < {_stem(source.path) for source in text}
    used, copies = (text, binary) if incomplete else (binary, text)
    log.info("Left out %s, as copies of %s.", *(examples((s.path for s in group), 1) for group in (copies, used)))
    return used


def _stem(path: Path) -> str:
    return _SUFFIX.sub("", path.name) if _SUFFIX.search(path.name) else Path(path.name.removesuffix(".gz")).stem


def _named(found: list[tuple[Place, list[ReadFile]]]) -> dict[str, list[ReadFile]]:
    """Name samples by their last part; those that clash also get the nearest folders in which they differ."""
    by_stem = defaultdict(list)
    for place, sources in found:
        by_stem[place[-1]].append((place, sources))
    samples: dict[str, list[ReadFile]] = {}
    for stem, group in by_stem.items():
        names = [stem] * len(group)
        for depth in range(2, max(len(place) for place, _ in group) + 1):
            folders = [place[-depth] if depth <= len(place) else "" for place, _ in group]
            if len(set(zip(folders, names, strict=True))) > len(set(names)):
                names = [f"{folder}_{name}" if folder else name for folder, name in zip(folders, names, strict=True)]
        for name, (_, sources) in zip(names, group, strict=True):
            name = re.sub(r"[\t\r\n]", "_", name)
            if name in samples:
                raise InputError(
                    f"{samples[name][0].path} and {sources[0].path} would both be the sample {name}. "
                    "If they are copies, give only one; if not, rename one."
                )
            samples[name] = sources
    return samples


def _refuse_reuse(samples: Iterable[list[ReadFile]]) -> None:
    seen: dict[Path, Path] = {}
    for sources in samples:
        for path, _ in sources:
            require_file(path)
            if (target := path.resolve()) in seen:
                again = "" if seen[target] == path else f" (also as {seen[target]})"
                raise InputError(f"{path} is given twice{again}, so its reads would count twice. Give it once.")
            seen[target] = path
