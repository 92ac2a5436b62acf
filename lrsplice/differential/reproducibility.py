"""`reproducibility`: how well a comparison repeats within the study (Vaquero-Garcia et al. 2023)."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from lrsplice.differential import options
from lrsplice.differential.job import Job
from lrsplice.differential.options import EventKind, MethodName, Names, Statistic
from lrsplice.differential.planning import find, plan, split_options
from lrsplice.differential.tables import PLACE, best_first, event_table
from lrsplice.differential.testing import announce
from lrsplice.draw.options import PLOT_FORMAT, PlotFormat
from lrsplice.draw.style import BLUE, GREY, INK, figure_bytes, new_figure, plain_ticks, styled
from lrsplice.io.tables import column_key, write_table
from lrsplice.model.platforms import PlatformName
from lrsplice.runtime.errors import InputError
from lrsplice.runtime.executor import Executor
from lrsplice.runtime.options import checked
from lrsplice.runtime.output import staged_file, writes
from lrsplice.stats import status
from lrsplice.stats.design import build_design
from lrsplice.stats.variables import Question
from lrsplice.store.results import companion
from lrsplice.store.study import Study

MIN_GROUP, ATTEMPTS = 4, 50
CURVE_EVENTS = 1000  # the curve runs this far, or to twice the calls


@checked(*options.OF_TESTS, options.SPLITS, options.SEED, PLOT_FORMAT)
@writes("reproducibility", "study", single=True)
def reproducibility(
    study: Path | str,
    compare: str,
    out: Path | str | None = None,
    *,
    method: MethodName = options.METHOD.default,
    covariates: Names = None,
    pairs: str | None = None,
    formula: str | None = None,
    reference: str | None = None,
    groups: Names = None,
    contrast: str | None = None,
    categorical: Names = None,
    numeric: Names = None,
    exclude: Names = None,
    platform: PlatformName | None = None,
    events: EventKind | None = None,
    min_reads: int = options.MIN_READS.default,
    fdr: float = options.FDR.default,
    min_delta: float = options.MIN_DELTA.default,
    statistic: Statistic = options.STATISTIC.default,
    zero_inflated: bool = False,
    tests: Names = options.HET_TESTS,
    splits: int = options.SPLITS.default,
    seed: int = options.SEED.default,
    plot_format: PlotFormat = PLOT_FORMAT.default,
    threads: int = 1,
) -> pd.DataFrame:
    """Halve two groups at random, and return a row per split. The other keywords are those of `test`.

    reproducibility_ratio: the share of one half's calls that are among as many top events of the other half.
    intra_to_inter_ratio: calls between the halves of one group, over calls between groups of the same size.
    With `out`, the ratio at every number of top events is written beside it, as FILE.curve.tsv and its plot.
    """
    question, settings = split_options(
        compare,
        covariates=covariates,
        pairs=pairs,
        formula=formula,
        reference=reference,
        groups=groups,
        contrast=contrast,
        categorical=categorical,
        numeric=numeric,
        exclude=exclude,
        method=method,
        platform=platform,
        events=events,
        min_reads=min_reads,
        fdr=fdr,
        min_delta=min_delta,
        statistic=statistic,
        zero_inflated=zero_inflated,
        tests=tests,
    )
    job = plan(Study(study), question, settings, Executor(threads))
    design = job.design
    if len(design.levels) != 2 or design.numeric or question.pairs:
        raise InputError("The check needs two groups of unpaired samples. Choose them with --groups.")
    members = [np.array(design.samples, object)[design.groups == level] for level in (0, 1)]
    if (least := min(map(len, members))) < MIN_GROUP:
        raise InputError(f"Halving a group takes {MIN_GROUP} samples, but one has {least}. The check cannot be made.")
    announce(job)
    question = replace(question, compare=design.compare, reference=None, groups=(), contrast=None, exclude=())
    types = {
        kind: [name for name in design.covariates if design.types[name] == kind] for kind in ("categorical", "numeric")
    }
    question = replace(question, categorical=types["categorical"], numeric=types["numeric"])
    random, rows, curves = np.random.default_rng(seed), [], []
    for split in range(1, splits + 1):
        one, other, *within = (_ranking(half) for half in _halves(job, question, members, least // 2, random))
        between, inside = len(one.calls) + len(other.calls), sum(len(half.calls) for half in within)
        repeated = one.repeated_in(other) + other.repeated_in(one)
        agreement = {"between_groups": one.agreement(other), "within_groups": within[0].agreement(within[1])}
        curves.append(pd.DataFrame(agreement).rename_axis("top_events").reset_index().assign(split=split))
        rows.append(
            {
                "split": split,
                "samples_per_group": least // 2,
                "calls_between": between / 2,
                "calls_within": inside / 2,
                "reproducibility_ratio": repeated / between if between else np.nan,
                "intra_to_inter_ratio": inside / between if between else np.nan,
            }
        )
    table = pd.DataFrame(rows)
    if out:
        with staged_file(Path(out)) as staged:
            write_table(table, staged)
            curve, calls = pd.concat(curves), table["calls_between"].mean()
            curve = curve[curve["top_events"] <= max(CURVE_EVENTS, 2 * calls)]
            write_table(curve[["split", "top_events", *agreement]], companion(staged, "curve.tsv"))
            figure = curve_plot(curve, calls, f"Reproducibility of {method}, at {least // 2} v {least // 2} samples")
            companion(staged, f"curve.{plot_format}").write_bytes(figure_bytes(figure, plot_format))
    return table


@styled
def curve_plot(curve: pd.DataFrame, calls: float, title: str) -> Figure:
    """The mean over the splits, and their range."""
    figure = new_figure(5.6, 4.2)
    axes = figure.subplots()
    lines = ("between_groups", "Between the groups", BLUE), ("within_groups", "Within a group, by chance", GREY)
    for column, label, shade in lines:
        own = curve.groupby("top_events")[column].agg(["mean", "min", "max"])
        axes.fill_between(own.index, own["min"], own["max"], color=shade, alpha=0.2, lw=0)
        axes.plot(own["mean"], color=shade, label=label)
    if calls:
        axes.axvline(calls, color=INK, ls=":", lw=1, label=f"Calls ({calls:,.0f})")
    axes.set(xlabel="Top events of one half", ylabel="Share among as many of the other half", title=title)
    axes.set(xlim=(0, None), ylim=(0, 1.02))
    plain_ticks(axes.xaxis)
    figure.legend(loc="outside lower center", ncols=3, fontsize=8)
    return figure


def _halves(
    job: Job, question: Question, groups: list[np.ndarray], size: int, random: np.random.Generator
) -> list[Job]:
    """Two comparisons between the groups and one within each. A split that confounds a covariate is drawn again."""
    for _ in range(ATTEMPTS):
        (a1, a2), (b1, b2) = (random.permutation(group)[: 2 * size].reshape(2, size) for group in groups)
        sheets = [
            job.study.samples.loc[[*first, *second]].assign(**{question.compare: ["first"] * size + ["second"] * size})
            for first, second in ((a1, b1), (a2, b2), (a1, a2), (b1, b2))
        ]
        try:
            designs = [build_design(sheet, _without_constants(question, sheet)) for sheet in sheets]
        except InputError:
            continue
        if all(design.replicated for design in designs):
            return [replace(job, design=design, calls_only=True) for design in designs]
    raise InputError(f"Halves of {size} v {size} samples cannot carry these covariates. Check with fewer of them.")


def _without_constants(question: Question, sheet: pd.DataFrame) -> Question:
    constant = {column_key(name) for name in sheet if sheet[name].nunique() < 2}
    return replace(question, covariates=[name for name in question.covariates if column_key(name) not in constant])


class _Ranking(NamedTuple):
    """An event that shares a junction with a better one is no call of its own, and takes no place of its own."""

    calls: list[str]
    places: pd.Series  # by event, from 1

    def repeated_in(self, other: "_Ranking") -> int:
        return int((other.places.reindex(self.calls) <= len(self.calls)).sum())

    def agreement(self, other: "_Ranking") -> pd.Series:
        """By n: the share of either ranking's top n events that are among the other's top n."""
        sizes, shared = np.arange(1, min(len(self.leaders()), len(other.leaders())) + 1), []
        for one, two in ((self, other), (other, self)):
            reached = np.maximum(one.leaders(), two.places.reindex(one.leaders().index)).dropna()
            shared.append(np.searchsorted(np.sort(reached), sizes, "right"))
        return pd.Series(np.mean(shared, axis=0) / sizes, sizes)

    def leaders(self) -> pd.Series:
        """The places of the events that have one of their own."""
        return self.places.drop_duplicates()


def _ranking(job: Job) -> _Ranking:
    findings = find(job)
    table = best_first(event_table(job, findings).assign(number=np.arange(len(findings.events))))
    table = table[table["status"].isin([status.TESTED, status.POSTERIOR])]
    table = table.sort_values("changing", ascending=False, kind="stable")
    junctions = findings.alternatives.groupby(PLACE).ngroup().tolist()
    offsets, taken, new = findings.offsets.tolist(), set[int](), np.ones(len(table), bool)
    for i, number in enumerate(table["number"] if job.kind != "isoform" else ()):
        own = junctions[offsets[number] : offsets[number + 1]]
        new[i] = taken.isdisjoint(own)
        taken.update(own if new[i] else ())
    return _Ranking(table["event_id"][table["changing"] & new].tolist(), pd.Series(new.cumsum(), table["event_id"]))
