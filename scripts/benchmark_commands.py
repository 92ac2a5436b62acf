"""CPU seconds of each command that follows discovery, and of its function in a program that has done its imports.

python scripts/benchmark_commands.py RUN SHEET GENOME [COMMAND...] [--beside PROGRAM RUN]

RUN is the folder that `lrsplice run SHEET --genome GENOME` wrote, with long reads, short reads and a `condition`.
--beside also times the commands of another installation, such as the last release, on the folder that it wrote.
"""

import argparse
import logging
import subprocess
import tempfile
import time
from contextlib import suppress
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
        "test dsr": ([study], {"compare": "condition", "method": "dsr"}),
        "test dpsi": ([study], {"compare": "condition", "method": "dpsi"}),
        "test outlier": ([study], {"method": "outlier"}),
        "reproducibility": ([study], {"compare": "condition"}),
        "concord": ([other, other], {}),
        "modules": ([study, other], {}),
        "motifs": ([study, other], {"genome": genome}),
        "primers": ([other], {"genome": genome}),
        "export": ([study], {"genome": genome}),
        "plot volcano": ([result], {}),
        "plot heatmap": ([result], {}),
        "plot switch": ([result], {}),
        "plot sashimi": ([result], {}),
        "plot pca": ([study], {}),
        "plot types": ([other], {}),
        "plot overlap": ([[result, other]], {}),
    }


def command_seconds(program: str, name: str, arguments: list, options: dict, out: Path) -> float:
    words = name.split() if name.startswith("plot") else name.split()[:1]
    words += [word for own in arguments for word in (own if isinstance(own, list) else [own])]
    words += [word for key, value in options.items() for word in (f"--{key.replace('_', '-')}", value)]
    if "--threads" in subprocess.run([program, *words[:2], "--help"], capture_output=True, text=True).stdout:
        words += ["--threads", "1"]
    return measured(program, *words, "-o", out)[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in "run", "sheet", "genome":
        parser.add_argument(name, type=Path)
    parser.add_argument("only", nargs="*")
    parser.add_argument("--beside", nargs=2, metavar=("PROGRAM", "RUN"))
    given = parser.parse_args()
    logging.disable(logging.WARNING)
    for name, (arguments, options) in calls(given.run, given.sheet, given.genome).items():
        if given.only and name not in given.only:
            continue
        command = name.split()[0]
        suffix = ".png" if command == "plot" else ".tsv" if command in ("test", "explain", "reproducibility") else ""
        function = getattr(api, name.replace(" ", "_") if command == "plot" else command)
        with tempfile.TemporaryDirectory() as folder:
            try:
                start = time.process_time()
                function(*arguments, **options, out=Path(folder, f"function{suffix}"))
                inside = time.process_time() - start
            except api.InputError as error:  # such as a result with no change to draw
                print(f"{name}\t{error}")
                continue
            ours = command_seconds("lrsplice", name, arguments, options, Path(folder, f"command{suffix}"))
            line = f"{name}\tcommand {ours:.1f} s\tfunction {inside:.1f} s"
            if given.beside:
                call = calls(Path(given.beside[1]), given.sheet, given.genome)[name]
                with suppress(SystemExit):  # it may lack the command
                    theirs = command_seconds(given.beside[0], name, *call, Path(folder, f"beside{suffix}"))
                    line += f"\tbeside {theirs:.1f} s\tratio {ours / theirs:.2f}"
            print(line, flush=True)


if __name__ == "__main__":
    main()
