"""The share of small p-values where nothing differs, and its QQ plot.

    python scripts/calibrate_tests.py WORK [--mouse STUDY] [--plot FILE.png] [--methods M,M] [--paired]

A cohort of 50 v 50 is simulated with no change in splicing, and tested on random subsets of each size. For the
tests of ratios, a third of its genes double or halve their expression. --mouse is a study of the real mouse data
(see benchmark_tests.py), whose 12 controls are split at random.
"""

import argparse
import logging
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from simulator import random_reference
from simulator.cohort import write_cohort

from lrsplice.differential.planning import find, plan, split_options
from lrsplice.draw.style import GREY, new_figure, save_figure, styled
from lrsplice.quantify.quantification import quantify
from lrsplice.runtime.executor import Executor
from lrsplice.stats.design import build_design
from lrsplice.stats.variables import Question
from lrsplice.store.study import Study

GENES, DOUBLED, LARGEST = 1500, 500, 50
SIMULATED, REAL = {3: 8, 5: 6, 10: 4, 20: 2, 50: 2}, {3: 10, 6: 10}  # group size -> random draws
METHODS = "isoform,dsr,dsa,paths"


def null_study(work: Path) -> Study:
    if not (work / "study/study.json").exists():
        cohort = write_cohort(work, random_reference(GENES, contigs=30), LARGEST, doubled=DOUBLED, seed=1)
        quantify(cohort.sheet, work / "study", isoforms=cohort.catalog)
    return Study(work / "study")


def p_values(study: Study, method: str, first: list[str], second: list[str], paired: bool) -> pd.Series:
    name, _, statistic = method.partition(":")
    options = {"method": name, "statistic": statistic or None}
    job = plan(study, *split_options(study.samples.columns[0], **options), Executor())
    pairs = [f"pair{i}" for i in range(len(first))] * 2
    sheet = pd.DataFrame({"half": ["a"] * len(first) + ["b"] * len(second), "pair": pairs}, [*first, *second])
    findings = find(replace(job, design=build_design(sheet, Question("half", pairs="pair" if paired else None))))
    return pd.Series(findings.p, findings.events["gene_id"]).dropna()


def draws(
    work: Path, mouse: Path | None, methods: list[str], paired: bool
) -> Iterator[tuple[str, str, int, pd.Series]]:
    study, random = null_study(work), np.random.default_rng(0)
    groups = [list(rows.index) for _, rows in study.samples.groupby("condition")]
    unchanged = [f"G{i + 1}" for i in range(GENES - DOUBLED)]
    for size, repeats in SIMULATED.items():
        for repeat in range(repeats):
            first, second = (random.permutation(group)[:size].tolist() for group in groups)
            if size == LARGEST and repeat:  # all samples are in use, so only another split is new
                first, second = random.permutation(first + second).reshape(2, size).tolist()
            for method in methods:
                p = p_values(study, method, first, second, paired)
                yield "simulated", method, size, p[p.index.isin(unchanged)] if method == "dsa" else p
    if mouse:
        study = Study(mouse)
        controls = study.samples.index[study.samples.iloc[:, 0] == "control"]
        for size, repeats in REAL.items():
            for _ in range(repeats):
                first, second = random.permutation(controls)[: 2 * size].reshape(2, size).tolist()
                for method in (method for method in methods if method in ("dsr", "dsa")):
                    yield "mouse controls", method, size, p_values(study, method, first, second, paired)


@styled
def qq_plot(pooled: dict[tuple[str, str, int], np.ndarray], path: Path) -> None:
    panels = list(dict.fromkeys(key[:2] for key in pooled))
    rows = -(-len(panels) // 3)
    figure = new_figure(5.4, 1.9 * rows)
    grid = figure.subplots(rows, 3, sharex=True, sharey=True, squeeze=False).ravel()
    for axes, panel in zip(grid, panels, strict=False):
        axes.axline((0, 0), slope=1, color=GREY, linewidth=0.8)
        for i, size in enumerate(sorted({*SIMULATED, *REAL})):
            if (p := pooled.get((*panel, size))) is not None:
                expected = np.geomspace(1, 5 / len(p), 100)
                x, y = -np.log10([expected, np.quantile(p, expected)])
                axes.plot(x, y, color=f"C{i}", linewidth=1, label=f"{size} v {size}")
        axes.set(title=f"{panel[1]}, {panel[0]}", xlim=(0, 4.5), ylim=(0, 6))
    lines = {line.get_label(): line for axes in grid for line in axes.lines[1:]}
    labels = sorted(lines, key=lambda label: int(label.split()[0]))
    figure.legend(
        [lines[label] for label in labels], labels, loc="outside upper center", ncols=6, columnspacing=1, handlelength=1
    )
    figure.supxlabel("Expected -log10 p", fontsize="medium")
    figure.supylabel("Observed -log10 p", fontsize="medium")
    save_figure(figure, path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("work", type=Path)
    parser.add_argument("--mouse", type=Path)
    parser.add_argument("--plot", type=Path)
    parser.add_argument("--methods", default=METHODS, help="paths:drs and the like choose a statistic")
    parser.add_argument("--paired", action="store_true", help="fit a coefficient for each pair of samples")
    args = parser.parse_args()
    logging.disable(logging.WARNING)
    pooled: dict[tuple[str, str, int], np.ndarray] = {}
    for data, method, size, p in draws(args.work, args.mouse, args.methods.split(","), args.paired):
        pooled[data, method, size] = np.append(pooled.get((data, method, size), []), p)
    rows = [(*key, len(p), (p < 0.05).mean(), (p < 0.001).mean()) for key, p in sorted(pooled.items())]
    table = pd.DataFrame(rows, columns=["data", "method", "per_group", "tests", "p<0.05", "p<0.001"])
    print(table.round(4).to_string(index=False))
    if args.plot:
        qq_plot(pooled, args.plot)


if __name__ == "__main__":
    main()
