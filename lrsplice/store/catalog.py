"""The isoforms of whichever output a user gives."""

from os import PathLike
from pathlib import Path

from lrsplice.runtime.output import current_path


def catalog_file(given: PathLike[str] | str) -> Path:
    """The GTF of a discovery folder, a validation or a study, opened or as a path. Anything else is itself."""
    path = Path(given)
    if path.is_dir():
        for name in ("isoforms.gtf", "validated.gtf"):
            if (file := current_path(path, name)).is_file():
                return file
    return path
