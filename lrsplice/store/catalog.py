"""The GTF of whichever output a user gives, and its note of the short reads that guided discovery."""

import hashlib
from collections.abc import Mapping, Sequence
from itertools import takewhile
from os import PathLike
from pathlib import Path

from lrsplice.io.files import open_text
from lrsplice.runtime.output import current_path

# The header lists the fingerprints of the guiding files once, under a key. Transcripts have the key as an attribute.
GUIDED = "short_read_guided"


def catalog_file(given: PathLike[str] | str) -> Path:
    """The GTF of a discovery folder, a validation, a study or a run. Anything else is itself."""
    path = Path(given)
    if path.is_dir():
        for name in ("isoforms.gtf", "validated.gtf", "discovery/isoforms.gtf"):
            if (file := current_path(path, name)).is_file():
                return file
    return path


def keyed_guides(fingerprints: Sequence[str]) -> dict[str, str]:
    listed = ",".join(fingerprints)
    return {hashlib.blake2b(listed.encode(), digest_size=4).hexdigest(): listed} if listed else {}


def guides_header(guides: Mapping[str, str]) -> str:
    return "".join(f"#!{GUIDED} {key} {listed}\n" for key, listed in guides.items())


def read_guides(gtf: Path) -> dict[str, str]:
    with open_text(gtf) as lines:
        comments = [line.split() for line in takewhile(lambda line: line.startswith("#"), lines)]
    return {words[1]: words[2] for words in comments if len(words) == 3 and words[0] == f"#!{GUIDED}"}
