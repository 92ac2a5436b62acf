"""Times of the viewer on a study of 2,000 samples and 20,000 genes. It needs Chromium, and about 6 GB in WORK.

    python scripts/benchmark_viewer.py WORK [--samples N] [--genes N]

A few simulated genes are quantified and tested in all samples. Their rows are then repeated on further contigs, in
the matrices that the viewer reads. The study is kept for the next run.
"""

import argparse
import os
import re
import subprocess
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from browser import open_browser, wait_for
from simulator import random_reference
from simulator.cohort import write_cohort

from lrsplice.api import quantify, test
from lrsplice.store.results import write_result
from lrsplice.store.study import TABLES, Study
from lrsplice.store.study_writer import StudyChunk, StudyWriter

SEED_GENES, PAGES = 50, 12
MATRICES = "edge_counts", "counts", "psi", "isoform_counts", "isoform_share"
NAMES = "gene_id", "gene_name", "event_id", "transcript_id", "contig"


def renamed(table: pa.Table, copy: int) -> pa.Table:
    for name in set(NAMES) & set(table.column_names):
        cells = pc.binary_join_element_wise(table[name].cast(pa.string()), str(copy), "x")
        table = table.set_column(table.column_names.index(name), name, cells)
    return table


def build(work: Path, samples: int, genes: int) -> None:
    cohort = write_cohort(work / "inputs", random_reference(SEED_GENES, seed=1), samples // 2, switched=10)
    seed, copies = quantify(cohort.sheet, work / "seed", isoforms=cohort.catalog), range(genes // SEED_GENES)
    (study := work / "large/study").mkdir(parents=True)
    writer = StudyWriter(study, {"short": seed.libraries()})
    tables = {name: seed.reader(name).table() for name in ("genes", *TABLES)}
    matrices = {"short": {name: seed.whole().matrix(name).astype("float32") for name in MATRICES}}
    for copy in copies:
        writer.add(StudyChunk({name: renamed(table, copy) for name, table in tables.items()}, matrices, {}))
    writer.finish(seed.samples, {"options": seed.info["options"]})
    for method in ("isoform", "dsr"):
        result = test(seed.path, "condition", method=method)
        rows = pa.Table.from_pandas(result.table)
        table = pd.concat([renamed(rows, copy).to_pandas() for copy in copies]).sort_values("p_value", kind="stable")
        large = replace(result, table=table, alternatives=None, adjusted=None, switches=None)
        write_result(replace(large, info=result.info | {"study": str(study)}), work / f"large/results/{method}.tsv")


def measure(folder: Path) -> None:
    study = Study(folder / "study")
    genes = study.genes.index[study.genes["events"] > 0].to_series().sample(PAGES, random_state=0)
    pages = [f"gene?id={gene}&event={study.gene(gene).events['event_id'].iloc[0]}" for gene in genes]
    print(f"{len(study.samples):,} samples, {len(study.genes):,} genes, {study.genes['events'].sum():,} events.")
    with open_browser() as browser:
        browser.get("about:blank")

        def clocks() -> np.ndarray:
            """Elapsed seconds, and those that the server has computed for."""
            ticks = Path(f"/proc/{server.pid}/stat").read_text().split()[13:15]
            return np.array([time.perf_counter(), sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")])

        def timed(address: str, selector: str = "#rows td a") -> np.ndarray:
            before = clocks()
            browser.get(url + address)
            wait_for(browser, selector, 300)
            browser.execute_async_script("requestAnimationFrame(() => setTimeout(arguments[0]))")  # once painted
            return clocks() - before

        begun = np.array([time.perf_counter(), 0])
        server = subprocess.Popen(["lrsplice", "view", folder, "--port", "0"], stderr=subprocess.PIPE, text=True)
        try:
            url = re.search(r"http\S+", server.stderr.readline())[0]
            times = {"Start, until the link is printed": clocks() - begun}
            timed("")
            times["Start, until the index is drawn"] = clocks() - begun
            opened = np.array([timed(page, "#violins") for page in pages])
            times[f"Gene page with violins, median of {PAGES}"] = np.median(opened, axis=0)
            times["The slowest of them"] = opened.max(axis=0)
            times["Search for a gene"] = timed(f"?search={genes.iloc[0]}")
            times["First page of all events"] = timed("?table=/events")
            times["First filter of all events by reads"] = timed("?table=/events&reads=50")
            times["The next such filter"] = timed("?table=/events&reads=20")
            own = re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{server.pid}/status").read_text())[1]
        finally:
            server.terminate()
    print(f"Server memory, without mapped files: {int(own) / 1e6:.1f} GB. Load average: {os.getloadavg()[0]:.1f}.\n")
    print("| Step | Elapsed s | Server CPU s |\n|---|---|---|")
    print("\n".join(f"| {step} | {elapsed:.2f} | {cpu:.2f} |" for step, (elapsed, cpu) in times.items()))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("work", type=Path)
    parser.add_argument("--samples", type=int, default=2000)
    parser.add_argument("--genes", type=int, default=20_000)
    arguments = parser.parse_args()
    if not (arguments.work / "large/results/dsr.tsv").exists():
        build(arguments.work, arguments.samples, arguments.genes)
    measure(arguments.work / "large")
