"""The attributes of a file's transcript rows, which a Transcript does not keep."""

import re
from pathlib import Path
from urllib.parse import unquote

from lrsplice.io.compressed import open_text

_PAIR = re.compile(r'([^\s=;"]+)(?:\s*=\s*|\s+)(?:"([^"]*)"|([^;]*))')
_NAMES = "transcript_id", "ID", "gene_id", "gene_name", "Parent"


def transcript_attributes(path: Path) -> dict[str, dict[str, str]]:
    """By transcript ID, all but the names of transcript and gene. Repeated attributes are joined by commas.

    The file must have passed `read_transcripts`.
    """
    found: dict[str, dict[str, str]] = {}
    with open_text(path) as lines:
        for line in lines:
            fields = line.split("\t", 8)
            if len(fields) == 9 and fields[2].strip().lower().endswith(("transcript", "rna")) and line[0] != "#":
                values: dict[str, str] = {}
                for key, quoted, bare in _PAIR.findall(fields[8]):
                    value = unquote(quoted or bare.strip())
                    values[key] = f"{values[key]},{value}" if key in values else value
                names = [values.pop(name, "") for name in _NAMES]
                found[names[0] or names[1]] = values
    return found
