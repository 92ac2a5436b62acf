"""Compare the events of `lrsplice export --to suppa` with those of SUPPA's generateEvents on the same GTF.

python scripts/compare_suppa.py exported/suppa.ioe suppa/*.ioe
"""

import argparse
from pathlib import Path

import pandas as pd


def events(paths: list[Path]) -> dict[str, tuple[set[str], set[str]]]:
    rows = pd.concat(map(pd.read_table, paths)).itertuples()
    return {
        inner(row.event_id): (set(row.alternative_transcripts.split(",")), set(row.total_transcripts.split(",")))
        for row in rows
    }


def inner(name: str) -> str:
    """A retained intron's name without the outer ends of its exons, by which only SUPPA tells events apart."""
    parts = name.split(":")
    return ":".join([*parts[:2], parts[3]]) if parts[0].endswith(";RI") else name


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("ours", type=Path)
    parser.add_argument("theirs", type=Path, nargs="+")
    arguments = parser.parse_args()
    ours, theirs = events([arguments.ours]), events(arguments.theirs)
    print("type\tours\tsuppa\tboth\tsame_isoforms")
    for type_ in ("SE", "MX", "A5", "A3", "RI"):
        a, b = ({name for name in found if f";{type_}:" in name} for found in (ours, theirs))
        print(type_, len(a), len(b), len(a & b), sum(ours[name] == theirs[name] for name in a & b), sep="\t")


if __name__ == "__main__":
    main()
