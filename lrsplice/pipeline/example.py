"""The bundled example: where it is, a copy of it, and its analysis."""

import shutil
from pathlib import Path
from typing import TYPE_CHECKING

from lrsplice.runtime.output import staged_folder, writes

if TYPE_CHECKING:
    import pandas as pd

    from lrsplice.pipeline.analysis import Analysis


def example_folder() -> Path:
    """The folder with the example's genome.fa, truth.gtf, samples.tsv and reads. It may be read-only."""
    package = Path(__file__).resolve().parents[1]
    installed = package / "example"
    return installed if installed.is_dir() else package.parent / "data"  # the latter in a checkout


@writes("example", "")
def example(out: Path | str) -> "pd.DataFrame":
    """Copy the bundled example to the folder `out`, and return its sample sheet, whose files lie in that folder."""
    import pandas as pd

    with staged_folder(Path(out)) as folder:
        for file in sorted(example_folder().rglob("*")):  # an index after its genome, so that it is not the older
            copy = folder / file.relative_to(example_folder())
            if file.is_dir():
                copy.mkdir()
            else:
                shutil.copyfile(file, copy)
    return pd.read_table(Path(out) / "samples.tsv")


def demo(out: Path | str, *, threads: int = 1) -> "Analysis":
    """`run` on the bundled example, into the folder `out`."""
    from lrsplice.pipeline.analysis import run  # slow to import

    return run(example_folder() / "samples.tsv", out, genome=example_folder() / "genome.fa", threads=threads)
