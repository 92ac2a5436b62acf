"""CPU seconds of each command that follows discovery, and of its function in a program that has done its imports.

python scripts/benchmark_commands.py RUN SHEET GENOME [COMMAND...]

RUN is the folder that `lrsplice run SHEET --genome GENOME` wrote, with long reads, short reads and a `condition`.
"""

import argparse
import logging
import tempfile
import time
from pathlib import Path

import pandas as pd
from benchmark_alignment import measured

from lrsplice import api


def calls(run: Path, sheet: Path, genome: Path) -> dict[str, tuple[list, dict]]:
    """Each command's arguments and options, which its function takes under the same names."""
    found, study = run / "discovery", run / "study"
    gtf, result, other = found / "isoforms.gtf", run / "results/short_isoform.tsv", run / "results/short_dsr.tsv"
    short = [sheet.parent / name for name in pd.read_table(sheet)["short_reads"].dropna()]
    isoform = pd.read_table(found / "counts.tsv", nrows=1).iloc[0, 0]
    scans = {"scans": run / "scans", "genome": genome}
    return {
        "explain": ([found, isoform], {}),
        "compare": ([gtf], {"reference": gtf}),
        "validate": ([gtf, short], scans),
        "project": ([gtf], {}),
        "quantify": ([sheet], {"isoforms": gtf, "long_counts": found, **scans}),
        "test": ([study], {"compare": "condition"}),
        "concord": ([other, other], {}),
        "modules": ([study, other], {}),
        "motifs": ([study, other], {"genome": genome}),
        "primers": ([other], {"genome": genome}),
        "export": ([study], {"genome": genome}),
        "plot volcano": ([result], {}),
        "plot heatmap": ([result], {}),
        "plot switch": ([result], {}),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in "run", "sheet", "genome":
        parser.add_argument(name, type=Path)
    parser.add_argument("only", nargs="*")
    given = parser.parse_args()
    logging.disable(logging.WARNING)
    for name, (arguments, options) in calls(given.run, given.sheet, given.genome).items():
        if given.only and name not in given.only:
            continue
        with tempfile.TemporaryDirectory() as folder:
            suffix = ".png" if name.startswith("plot") else ".tsv" if name in ("test", "explain") else ""
            words = [word for own in arguments for word in (own if isinstance(own, list) else [own])]
            words += [word for key, value in options.items() for word in (f"--{key.replace('_', '-')}", value)]
            function = getattr(api, name.replace(" ", "_"))
            try:
                start = time.process_time()
                function(*arguments, **options, out=Path(folder, f"function{suffix}"))
                inside = time.process_time() - start
            except api.InputError as error:  # such as a result with no change to draw
                print(f"{name}\t{error}")
                continue
            command, *_ = measured("lrsplice", *name.split(), *words, "-o", Path(folder, f"command{suffix}"))
            print(f"{name}\tcommand {command:.1f} s\tfunction {inside:.1f} s", flush=True)


if __name__ == "__main__":
    main()
