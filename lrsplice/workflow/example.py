"""Where the bundled example is."""

from pathlib import Path


def example_folder() -> Path:
    """The folder with the example's genome.fa, truth.gtf, samples.tsv and reads. It may be read-only."""
    package = Path(__file__).resolve().parents[1]
    installed = package / "example"
    return installed if installed.is_dir() else package.parent / "data"  # the latter in a checkout
