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
_OUTCOME_FOLDER = re.compile(r"((fastq|bam)_)?(pass|fail|skip)(_duplex|_simplex)?")
_FAILED = re.compile(r"(^|/)((fastq|bam)_)?(fail|skip)(_duplex|_simplex)?/|(^|/)[A-Z]{3}\d+_(fail|skip)_")
_BARCODE = re.compile(r"(?<![a-z])(barcode\d+|unclassified)(?![a-z])")
# MinKNOW and dorado write FLOWCELL_pass_ALIAS_RUN_RUN_NUMBER, with no alias in a run without barcodes. Guppy wrote
# fastq_runid_RUN_NUMBER_NUMBER, and early MinKNOW FLOWCELL_RUN_NUMBER.
_CHUNKS = (
    re.compile(
        r"(?P<run>[A-Z0-9-]+)_(?:pass|fail|skip)(?:_duplex|_simplex)?(?:_(?P<alias>.+?))??(?:_[0-9a-f]{8}){1,2}_\d+"
    ),
    re.compile(r"(?P<run>[A-Z]{3}\d+)_(?:pass|fail|skip)(?:_(?P<alias>.+))?_[0-9a-f]+_\d+"),
    re.compile(r"(?:fastq|bam)_runid_(?P<run>[^_]+)(?:_\d+)+"),
    re.compile(r"(?P<run>[A-Z]{3}\d+)_[0-9a-f]{40}_\d+"),
)
_NUMBERED = re.compile(r"(.*)_(\d+)")


class ReadSource(NamedTuple):
    path: Path
    from_sequencer: bool = False  # any alignments in it are the sequencer's, which are not spliced


class Place(NamedTuple):
    """Files with the same place are one sample."""

    parts: tuple[str, ...]  # the sample's folders, then its name
    label: str = ""  # the barcode or alias that sets it apart from the other samples of its run


def group_samples(inputs: Inputs, failed: bool = False, unclassified: bool = False) -> dict[str, list[ReadSource]]:
    """Each sample's files, with samples and files in sorted order."""
    if not inputs:
        raise InputError("No long reads were given. Name at least one file or run folder.")
    if isinstance(inputs, Mapping):
        samples = {name: _pooled(name, paths, failed, unclassified) for name, paths in inputs.items()}
        for sources in samples.values():  # samples may share a file that holds several, which only its reads tell
            _refuse_reuse([sources])
    else:
        found = [sample for path in inputs for sample in _samples_at(Path(path), failed, unclassified).items()]
        _refuse_reuse(sources for _, sources in found)
        samples = _named(found)
    return {name: sorted(samples[name], key=lambda source: source.path.resolve()) for name in sorted(samples)}


def _pooled(name: str, paths: Sequence[Path | str], failed: bool, unclassified: bool) -> list[ReadSource]:
    if not paths:
        raise InputError(f"Sample {name} has no long reads. Name at least one file or folder for it.")
    sources = []
    for path in paths:
        found = _samples_at(Path(path), failed, unclassified)
        if len(labels := {place.label for place in found if place.label}) > 1:
            raise InputError(
                f"{path}, given for sample {name}, holds several barcodes or samples ({examples(sorted(labels))}). "
                "Name this sample's own folder, or each of its files on a row."
            )
        sources += [source for group in found.values() for source in group]
    return sources


def _samples_at(path: Path, failed: bool, unclassified: bool) -> dict[Place, list[ReadSource]]:
    absolute = Path(os.path.abspath(path))
    if not path.is_dir():
        require_file(path)
        return {Place((*absolute.parts[1:-1], _stem(path))): [ReadSource(path)]}
    groups, left_out = defaultdict(list), Counter[str]()
    asked_for_failed = _FAILED.search(f"{absolute.parent.name}/{absolute.name}/")
    files = _read_files(path)
    # Beside a sequencer's own folders lie things made from them: merged copies, alignments, our own results.
    sequenced = {file for file in files if any(map(_OUTCOME_FOLDER.fullmatch, file.relative_to(path).parts))}
    if sequenced and (others := [file for file in files if file not in sequenced]):
        log.warning("Left out %s: outside the run's pass folders. Name any that you want.", examples(others))
        files = sorted(sequenced)
    places = _places([absolute / file.relative_to(path) for file in files])
    for file, (place, from_sequencer) in zip(files, places, strict=True):
        relative = file.relative_to(path)
        if not failed and _FAILED.search(relative.as_posix()) and not asked_for_failed:
            left_out["failed"] += 1
        elif not unclassified and place.label == "unclassified" != absolute.name:
            left_out["unclassified"] += 1
        else:
            groups[place].append(ReadSource(file, from_sequencer))
    for kind, count in sorted(left_out.items()):
        log.info("%s: left out %d file(s) of %s reads.", path, count, kind)
    if not groups:
        raise InputError(f"{path} holds no FASTQ, FASTA or BAM file of passed reads. Give basecalled reads.")
    samples = {}
    for place, sources in groups.items():
        rejected = {source for source in sources if _FAILED.search("/".join(source.path.parts[-3:]))}
        samples[place] = _one_copy(sorted(set(sources) - rejected)) + _one_copy(sorted(rejected))
        if len(samples[place]) > 1:
            log.info("%s: pooled %d files as %s.", path, len(samples[place]), place.parts[-1])
    return samples


def _read_files(folder: Path) -> list[Path]:
    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename} cannot be listed: {error.strerror}. Check its permissions.")

    files = []
    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        folders[:] = [name for name in folders if not name.startswith(".") and not is_output(Path(parent, name))]
        files += [Path(parent, name) for name in names if _SUFFIX.search(name) and not name.startswith(".")]
    return sorted(files)


def _places(files: list[Path]) -> list[tuple[Place, bool]]:
    """The sample of each file, and whether a sequencer wrote the file."""
    by_folder = defaultdict(list)
    for file in files:
        by_folder[file.parent].append(_stem(file))
    places = {folder: _places_in(folder, set(stems)) for folder, stems in by_folder.items()}
    return [places[file.parent][_stem(file)] for file in files]


def _places_in(folder: Path, stems: set[str]) -> dict[str, tuple[Place, bool]]:
    """Only a barcode's folder and an instrument's names pool files: liver_1 and liver_2 may be replicates."""
    parts = tuple(name for name in folder.parts[1:] if not _OUTCOME_FOLDER.fullmatch(name)) or ("reads",)
    in_pass = bool(_OUTCOME_FOLDER.fullmatch(folder.name))
    in_alias = not in_pass and bool(_OUTCOME_FOLDER.fullmatch(folder.parent.name))
    chunks = {stem: chunk for stem in stems for pattern in _CHUNKS[::-1] if (chunk := pattern.fullmatch(stem))}
    several_runs = len({chunk["run"] for chunk in chunks.values()}) > 1 and not (in_pass or in_alias)
    # What is left of each other name without its chunk number, if the files are numbered as chunks are.
    series = _series(stems - chunks.keys())
    names = {stem: series.get(stem, stem) for stem in stems - chunks.keys()}
    barcodes = {name: found[0] for name in set(names.values()) if (found := _BARCODE.search(name))}
    uses = Counter(barcodes.values())
    places = {}
    for stem in stems:
        chunk, name = chunks.get(stem), names.get(stem, "")
        alias = chunk and chunk.groupdict().get("alias")
        run = (*parts, chunk["run"]) if chunk and several_runs else parts
        if _BARCODE.fullmatch(parts[-1]):
            place = Place(parts, parts[-1])
        elif alias and not in_alias:
            place = Place((*run, alias), alias)
        elif barcode := barcodes.get(name):
            place = Place((*parts, barcode if uses[barcode] == 1 else name), barcode)
        elif chunk or (stem in series and (in_pass or in_alias) and len(set(names.values())) == 1):
            place = Place(run, parts[-1] if in_alias else "")
        else:
            place = Place((*parts, stem), f"{parts[-1]}/{stem}" if in_alias else stem if in_pass else "")
        places[stem] = place, bool(chunk) or (stem[-1:].isdigit() and (in_pass or in_alias))
    return places


def _series(stems: set[str]) -> dict[str, str]:
    """The names that count up from NAME_0 without a gap, each with its NAME."""
    numbers: dict[str, dict[str, int]] = defaultdict(dict)
    for match in filter(None, map(_NUMBERED.fullmatch, stems)):
        numbers[match[1]][match[0]] = int(match[2])
    return {stem: name for name, own in numbers.items() if set(own.values()) == set(range(len(own))) for stem in own}


def _one_copy(sources: list[ReadSource]) -> list[ReadSource]:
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


def _named(found: list[tuple[Place, list[ReadSource]]]) -> dict[str, list[ReadSource]]:
    """Name samples by their last part; those that clash also get the nearest folders in which they differ."""
    by_stem = defaultdict(list)
    for place, sources in found:
        by_stem[place.parts[-1]].append((place.parts, sources))
    samples: dict[str, list[ReadSource]] = {}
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


def _refuse_reuse(samples: Iterable[list[ReadSource]]) -> None:
    seen: dict[Path, Path] = {}
    for sources in samples:
        for path, _ in sources:
            require_file(path)
            if (target := path.resolve()) in seen:
                again = "" if seen[target] == path else f" (also as {seen[target]})"
                raise InputError(f"{path} is given twice{again}, so its reads would count twice. Give it once.")
            seen[target] = path
