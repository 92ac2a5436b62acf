"""What a run is given and what its folder holds, both checked before any work."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from lrsplice.discover.peaks import peaks_on_genome
from lrsplice.io.annotation import read_transcripts
from lrsplice.io.files import require_file
from lrsplice.io.genome import Genome
from lrsplice.io.reference import read_on_genome
from lrsplice.io.sheet import Sheet
from lrsplice.longreads.align.samples import withdraw_alignments
from lrsplice.longreads.samples import check_samples
from lrsplice.quantify.abundance import result_file
from lrsplice.quantify.arrays.probes import read_probes
from lrsplice.quantify.arrays.sources import common_chip
from lrsplice.runtime.errors import InputError
from lrsplice.runtime.executor import Executor
from lrsplice.runtime.output_lock import OutputLock
from lrsplice.runtime.progress import track
from lrsplice.shortreads.scans import check_short_reads


@dataclass(frozen=True)
class RunInputs:
    sheet: Sheet
    source: Path | pd.DataFrame  # the sheet as it was given
    genome: Path | None
    annotation: Path | None
    isoforms: Path | None
    probes: Sequence[Path]
    domains: Path | None
    index: Path | None
    junction_format: str | None
    previous: Path | None = None
    tss_peaks: Path | None = None
    polya_peaks: Path | None = None

    @property
    def discovers(self) -> bool:
        return bool(self.sheet.files["long_reads"]) and not self.isoforms

    @property
    def has_catalog(self) -> bool:
        return bool(self.discovers or self.isoforms or self.annotation)

    @property
    def peaks(self) -> list[Path]:
        return [path for path in (self.tss_peaks, self.polya_peaks) if path]

    def files(self, *columns: str) -> list[Path]:
        """Those that these columns of the sheet name, each once."""
        named = (path for column in columns for paths in self.sheet.files[column].values() for path in paths)
        return sorted({path.resolve(): path for path in named}.values())

    @property
    def everything(self) -> list[Path]:
        sheet = self.source if isinstance(self.source, Path) else None
        given = sheet, self.genome, self.annotation, self.isoforms, self.previous, *self.probes, self.domains
        return [*filter(None, given), *self.peaks, *self.files(*self.sheet.files)]


def check_needs(inputs: RunInputs) -> None:
    files, sheet = inputs.sheet.files, inputs.sheet.path
    for path in filter(None, (inputs.genome, inputs.annotation, inputs.isoforms, *inputs.probes, inputs.domains)):
        require_file(path)
    if inputs.previous:
        if not inputs.discovers:
            raise InputError("--previous names what is discovered, and this run discovers nothing. Leave it out.")
        require_file(inputs.previous)
    for path in inputs.peaks:
        if not inputs.discovers:
            raise InputError(f"The peaks in {path} guide discovery, and this run discovers nothing. Leave them out.")
        require_file(path)
    if files["long_reads"] and not inputs.genome:
        raise InputError(f"The long reads of {sheet} need --genome.")
    if files["array"] and not inputs.probes:
        raise InputError(f"The arrays of {sheet} need --probes, with their positions or sequences.")
    if inputs.probes and not files["array"]:
        raise InputError(f"{sheet} names no arrays for the probes. Add the column 'array', or leave out --probes.")
    if files["array"] and not inputs.has_catalog:
        raise InputError(f"The arrays of {sheet} need isoforms. Add long reads to the sheet, or give --annotation.")
    if files["abundance"] and (inputs.discovers or not inputs.has_catalog):
        raise InputError(f"The abundances of {sheet} need the catalog that they were estimated on. Give --isoforms.")


def check_files(inputs: RunInputs, genome: Genome | None, scans: Path, scratch: Path, executor: Executor) -> list[Path]:
    """Read the small files, and the start and end of the large ones. Returns the files of long reads."""
    files = inputs.sheet.files
    for path in filter(None, (inputs.annotation, inputs.isoforms)):
        read_on_genome(path, genome) if genome else read_transcripts(path)
    if genome:
        for path in inputs.peaks:
            peaks_on_genome(path, genome)
    long = (
        check_samples(files["long_reads"], genome, scratch, index=inputs.index)
        if genome and files["long_reads"]
        else {}
    )
    check_short_reads(files["short_reads"], scans, scratch, executor, genome, inputs.junction_format)
    if files["array"]:
        common_chip(files["array"])
        list(track(executor.map(_check_probes, inputs.probes), "Checking probes", len(inputs.probes)))
    for path in inputs.files("abundance"):
        require_file(result_file(path))
    return [file.path for own in long.values() for file in own]


def _check_probes(path: Path) -> None:
    read_probes(path)


class RunFolder:
    """Making one refuses a plan that would cost the user a file. The run's record lists its outputs."""

    def __init__(self, run: OutputLock, steps: Sequence[OutputLock], inputs: RunInputs) -> None:
        self._run, self._inputs = run, inputs.everything
        self._earlier: dict[str, str] = run.earlier().options.get("outputs", {})
        if inputs.isoforms and inputs.sheet.files["long_reads"]:
            steps = [*steps, OutputLock("discover", run.out / "study" / "long_reads")]
        self._planned = {str(step.out.relative_to(run.out)): step.command for step in steps}
        for name, step in zip(self._planned, steps, strict=True):
            replace(step, inputs=self._inputs).check()
            if step.earlier().command and name not in self._earlier:
                raise InputError(
                    f"{step.out} was not made by lrsplice run, and would be overwritten. "
                    "Choose another output folder, or move it away."
                )

    def take_over(self) -> None:
        """Remove what an earlier run made and this one will not, unless it is now an input. Then record this run."""
        outputs, given = dict(self._planned), [path.resolve() for path in self._inputs]
        for name in sorted(self._earlier.keys() - outputs.keys()):
            command, path = self._earlier[name], self._run.out / name
            if not path.resolve().is_relative_to(self._run.out.resolve()) or any(
                file.is_relative_to(path.resolve()) for file in given
            ):
                outputs[name] = command
                continue
            if command == "discover":
                withdraw_alignments(path / "alignments")
            OutputLock(command, path, single=command in ("test", "report")).withdraw()
        self._run.options["outputs"] = outputs
        self._run.add_inputs(self._inputs)
        with self._run.staging():
            pass  # the record alone: the steps write the files
