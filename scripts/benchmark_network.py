"""`lrsplice network` on ASpediaFI's SF3B1 example: agreement with the original, time and memory.

python scripts/benchmark_network.py [--shared ../shared]
"""

import argparse
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

RUNS = {
    "paper": "--features 300 --min-correlation 0.4",
    "vignette": "--features 200 --min-correlation 0.3 --restart 0.9",
}
FILES = {
    "psi": "psi.tsv.gz",
    "expression": "fpkm.tsv.gz",
    "interactions": "interactions.tsv.gz",
    "pathways": "pathways.gmt",
    "query": "query.txt",
}


def measure(name: str, data: Path, out: Path) -> None:
    inputs = [word for option, file in FILES.items() for word in (f"--{option}", data / file)]
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    command = [Path(sys.executable).with_name("lrsplice"), "network", *inputs, *RUNS[name].split(), "-o", out]
    subprocess.run(command, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    print(f"{name}: {seconds:.1f} CPU s, {after.ru_maxrss / 1e3:.0f} MB")
    for table in ("genes", "events", "pathways"):
        ours, theirs = (
            pd.read_table(folder / f"{table}.tsv", index_col=0) for folder in (out, data / f"expected_{name}")
        )
        shared, error = ours.index.intersection(theirs.index), (ours["probability"] - theirs["StatP"]).abs().max()
        print(f"  {table}: {len(ours)}, with {len(shared)} of the original's {len(theirs)}; largest error {error:.1e}")
        if table == "genes":
            p = ((theirs["PermPvalue"] * 10_000 + 1) / 10_002).dropna()
            errors = ((ours["p_value"] - p).abs() - 1 / 1001) / np.sqrt(p * (1 - p) * (1 / 1000 + 1 / 10_000))
            print(f"  p-values beyond four standard errors: {(errors > 4).sum()} of {errors.notna().sum()}")
    auc = pd.read_table(out / "cross_validation.tsv")["stage2"].mean()
    print(f"  heme metabolism ranks {ours.loc['HALLMARK_HEME_METABOLISM', 'rank']}; stage-2 AUC {auc:.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--shared", type=Path, default=Path("../shared"))
    data = parser.parse_args().shared / "data/aspediafi-gse114922"
    for name in RUNS:  # the smaller first: the peak is that of all runs so far
        with tempfile.TemporaryDirectory() as out:
            measure(name, data, Path(out))


if __name__ == "__main__":
    main()
