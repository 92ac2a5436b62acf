"""Which outputs in a run's folder are the run's own, to replace or to remove."""

from collections.abc import Sequence
from dataclasses import replace

from lrsplice.longreads.align.samples import withdraw_alignments
from lrsplice.pipeline.inputs import RunInputs
from lrsplice.runtime.errors import InputError
from lrsplice.runtime.output_lock import OutputLock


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
