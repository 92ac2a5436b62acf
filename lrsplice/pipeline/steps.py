"""The steps of a run: each is one call of another command's function."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from lrsplice.catalog.project import project
from lrsplice.catalog.validate.validation import validate
from lrsplice.differential.planning import METHODS
from lrsplice.differential.testing import test
from lrsplice.discover.discovery import discover
from lrsplice.interpret.modules.summary import modules
from lrsplice.model.platforms import PLATFORMS
from lrsplice.pipeline.comparisons import Comparisons, platform_samples
from lrsplice.pipeline.inputs import RunInputs
from lrsplice.quantify.quantification import quantify
from lrsplice.runtime.messages import counted, examples
from lrsplice.runtime.output import lock_of
from lrsplice.runtime.output_lock import OutputLock
from lrsplice.stats.design import Design
from lrsplice.store.study import Study

LABEL_OPTIONS = "cell_tag", "umi_tag", "name_pattern"
FOLDERS = {"discover": "discovery", "validate": "validation", "project": "events", "quantify": "study"}
FOLDERS |= {"modules": "modules"}


@dataclass(frozen=True)
class Step:
    function: Callable[..., Any]
    arguments: dict[str, Any]
    description: str
    inside: list[Path] = field(default_factory=list)  # inputs that lie in the folders among its arguments
    needs_ends: bool = False

    @property
    def is_skipped(self) -> bool:
        """Whether it tests TSSs and poly(A) sites in a study that has none. Ask once the study is up to date."""
        return self.needs_ends and not Study(self.arguments["study"]).info["events"].get("end")

    @property
    def lock(self) -> OutputLock:
        """Made afresh each time, because earlier steps create the files that this one reads."""
        lock = lock_of(self.function, **self.arguments)
        lock.inputs = [*lock.inputs, *self.inside]
        return lock


@dataclass(frozen=True)
class Planner:
    inputs: RunInputs
    out: Path
    genome: Path | None  # indexed
    long_files: list[Path]
    scans: Path
    guide: bool | None
    discovery_options: dict[str, Any]
    correct_bias: bool
    threads: int

    def steps(self, comparisons: Comparisons) -> list[Step]:
        steps = [self._discover(), self._validate(), self._project(), self._quantify(), *self._tests(comparisons)]
        return [step for step in (*steps, self._modules(comparisons)) if step]

    @property
    def catalog(self) -> Path | None:
        """All that was discovered. Without the contradicted isoforms, their long reads would go uncounted."""
        inputs = self.inputs
        return self.out / "discovery" / "isoforms.gtf" if inputs.discovers else inputs.isoforms or inputs.annotation

    def _step(self, function: Callable[..., Any], description: str, **arguments: Any) -> Step:
        if function.__name__ in FOLDERS:
            arguments["out"] = self.out / FOLDERS[function.__name__]
        inside = self.long_files if function is discover else []
        return Step(function, arguments | {"threads": self.threads}, description, inside)

    @property
    def _scanning(self) -> dict[str, Any]:
        return {"genome": self.genome, "scans": self.scans, "junction_format": self.inputs.junction_format}

    @property
    def _guiding_files(self) -> list[Path]:
        """By default those of half the samples, so that the others can validate the result. Never the only ones."""
        files, samples = self.inputs.files("short_reads"), self.inputs.sheet.files["short_reads"]
        if self.guide is not None:
            return files if self.guide else []
        # The pattern ABBA BAAB halves groups alike, whether their names come in blocks or alternate.
        held_out = (samples[name] for i, name in enumerate(sorted(samples)) if i.bit_count() % 2 == 0)
        kept = {path.resolve() for paths in held_out for path in paths}
        return [path for path in files if path.resolve() not in kept]

    def _discover(self) -> Step | None:
        inputs, reads = self.inputs, self.inputs.sheet.files["long_reads"]
        if not inputs.discovers:
            return None
        short = self._guiding_files
        guides = " and ".join(
            ["the annotation"] * bool(inputs.annotation) + [counted(len(short), "short-read file")] * bool(short)
        )
        return self._step(
            discover,
            f"Find isoforms in the long reads of {counted(len(reads), 'sample')}{guides and ', guided by ' + guides}.",
            reads=reads,
            annotation=inputs.annotation,
            previous=inputs.previous,
            tss_peaks=inputs.tss_peaks,
            polya_peaks=inputs.polya_peaks,
            short=short,
            index=inputs.index,
            report=False,
            **self._scanning,
            **self.discovery_options,
        )

    def _validate(self) -> Step | None:
        inputs, short = self.inputs, self.inputs.files("short_reads")
        if not short or not (inputs.discovers or inputs.isoforms):
            return None
        caveat, guiding = "", len(self._guiding_files) * inputs.discovers
        if guiding == len(short):
            caveat = " They guided discovery, so this is not independent."
        elif guiding:
            caveat = f" The rates rest on the {len(short) - guiding:,} that did not guide discovery."
        text = f"Check the junctions against {counted(len(short), 'short-read file')}.{caveat}"
        return self._step(validate, text, gtf=self.catalog, short=short, annotation=inputs.annotation, **self._scanning)

    def _project(self) -> Step | None:
        text = f"List the splicing events of {'the isoforms' if self.inputs.discovers else self.catalog}."
        return self._step(project, text, isoforms=self.catalog) if self.catalog else None

    def _quantify(self) -> Step:
        inputs, samples = self.inputs, platform_samples(self.inputs.sheet)
        sizes = " and ".join(
            f"the {PLATFORMS[name].words} of {counted(len(own), 'sample')}" for name, own in samples.items()
        )
        what = "isoforms and events" if self.catalog else "junctions alone, for lack of long reads or --annotation,"
        return self._step(
            quantify,
            f"Measure {what} in {sizes}.",
            sheet=inputs.source,
            isoforms=self.catalog,
            probes=inputs.probes,
            correct_bias=self.correct_bias,
            long_counts=self.out / "discovery" if inputs.discovers else None,
            **self._scanning,
        )

    def _tests(self, comparisons: Comparisons) -> list[Step]:
        steps = []
        for own in comparisons.tests:
            switches = self.catalog and METHODS[own.method].switches
            step = self._step(
                test,
                f"Compare the {PLATFORMS[own.platform].words} of {_compared(own.design)} "
                f"by {own.method}: {own.reason}.",
                study=self.out / "study",
                compare=comparisons.compare,
                out=result_path(self.out, own.name),
                method=own.method,
                platform=own.platform,
                **({"genome": self.genome, "domains": self.inputs.domains} if switches else {}),
                **own.options,
            )
            steps.append(replace(step, needs_ends=own.of_ends))
        return steps

    def _modules(self, comparisons: Comparisons) -> Step | None:
        platforms = [name for name in platform_samples(self.inputs.sheet) if name != "array"]
        if not self.catalog or not platforms:
            return None
        tests = [own for own in comparisons.tests if own.platform != "array"][:1]
        # The test of coupling looks for UMIs in the usual places, so it would not count the molecules that were chosen.
        usual_labels = self.discovery_options.keys().isdisjoint(LABEL_OPTIONS)
        coupling = ", and find those coupled on long reads" if "long" in platforms and usual_labels else ""
        return self._step(
            modules,
            f"Group the events into typed modules{coupling}.",
            study=self.out / "study",
            results=[result_path(self.out, own.name) for own in tests],
            platform=None if tests else platforms[0],
            long_reads=[self.out / "discovery"] if self.inputs.discovers and usual_labels else None,
            coupling=usual_labels,
            genome=self.genome,
        )


def _compared(design: Design) -> str:
    samples = counted(len(design.samples), "sample")
    if design.numeric:
        return samples
    sizes = Counter(design.groups.tolist())
    return f"{samples} ({examples((f'{sizes[i]:,} {level}' for i, level in enumerate(design.levels)), 6)})"


def result_path(out: Path, name: str) -> Path:
    return out / "results" / f"{name}.tsv"
