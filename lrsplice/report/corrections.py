"""The report on how the libraries differ, how much was corrected, and which calls depend on that."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from lrsplice.draw.report import Part, Report, Table, Text, shown
from lrsplice.model.platforms import PLATFORMS
from lrsplice.runtime.messages import counted
from lrsplice.store.results import Result
from lrsplice.store.study import Study

SIGNIFICANT, MOST_GROUPS = 0.05, 6


class Trait(NamedTuple):
    words: str
    pattern: str
    matters: float  # the least difference between groups that is worth a warning
    meaning: str = ""


TRAITS = {
    "three_prime_bias": Trait("3′ bias", "{:.2f}", 0.2, "log₂ of the coverage at the 3′ over the 5′ end of a 2 kb RNA"),
    "intronic_share": Trait("unspliced RNA", "{:.1%}", 0.005, "the coverage of introns over that of exons"),
    "read_length": Trait("read length", "{:,.0f}", 10),
    "fragment_length": Trait("fragment length", "{:,.0f}", 25),
    "full_length_share": Trait("complete reads", "{:.0%}", 0.1, "the share of 2 kb molecules read to their 5′ end"),
    "length_preference": Trait(
        "length preference", "{:.2f}", 0.2, "log₂ of the yield of 4 kb over 1 kb molecules, against the typical library"
    ),
}
CORRECTION = Trait("correction", "{:.3f}", np.inf, "by how much an isoform's share was moved, on average")


def add_corrections(report: Report, study: Study, compared: str | None, results: Mapping[str, Result]) -> None:
    """`compared` is the sheet's column that tells the groups apart, if a result names one."""
    parts: list[Part] = []
    for platform in study.platforms:
        libraries, words = study.libraries(platform), PLATFORMS[platform].words
        known = TRAITS | {"correction": CORRECTION}
        traits = {name: trait for name, trait in known.items() if name in libraries and libraries[name].notna().any()}
        if not traits or len(libraries) < 2:
            continue
        values = libraries[list(traits)].astype(float)
        groups = _groups(study.samples[compared].reindex(values.index)) if compared in study.samples else None
        corrected = study.is_corrected(platform)
        if groups is not None and groups.nunique() > 1:
            follows = [name for name, trait in traits.items() if _follows(values[name], groups, trait.matters)]
            parts.append(_by_group(values, groups, traits, follows, words))
            if follows:
                report.warnings.append(_warning(values, groups, follows, words, corrected))
        parts.append(_by_sample(values, traits, words))
        if corrected:
            report.methods.append(f"Measurements by {words} were corrected for each library's own biases.")
    calls = [Text(text) for name, result in results.items() if (text := _dependent_calls(name, result.table))]
    if parts:
        report.sections["Library bias"] = [*calls, *parts]


def _groups(cells: pd.Series) -> pd.Series:
    """A column of many numbers is cut at its median."""
    numbers = pd.to_numeric(cells, errors="coerce")
    if numbers.count() < cells.count() or numbers.nunique() <= MOST_GROUPS:
        return cells
    halves = (numbers > numbers.median()).map({False: "low", True: "high"})
    return (halves + f" {cells.name}").where(numbers.notna())


def _follows(values: pd.Series, groups: pd.Series, matters: float) -> bool:
    """Whether the groups' means differ by enough to matter, and by more than their samples do (an F test)."""
    values = values[groups.notna()].dropna()
    grouped = values.groupby(groups)
    if not grouped.mean().max() - grouped.mean().min() >= matters:
        return False
    fitted, between, within = grouped.transform("mean"), grouped.ngroups - 1, len(values) - grouped.ngroups
    if not within or not (residual := ((values - fitted) ** 2).sum()):
        return True
    ratio = ((fitted - values.mean()) ** 2).sum() / between / (residual / within)
    return bool(special.fdtrc(between, within, ratio) < SIGNIFICANT)


def _warning(values: pd.DataFrame, groups: pd.Series, follows: list[str], platform: str, corrected: bool) -> str:
    differences = []
    for name in follows:
        means, trait = values[name].groupby(groups).mean(), TRAITS[name]
        ends = (f"{trait.pattern.format(means[group])} in {group}" for group in (means.idxmin(), means.idxmax()))
        differences.append(f"{trait.words} ({', '.join(ends)})")
    found = f"The groups' libraries of {platform} differ in {' and in '.join(differences)}."
    if not corrected:
        return f"{found} The study was made without a correction, so this may pass for a change in splicing."
    return (
        f"{found} The measurements allow for this. If it may be biology and not the libraries, look at the events "
        "that the results mark as depends_on_correction, or run again with --no-correct-bias."
    )


def _by_group(
    values: pd.DataFrame, groups: pd.Series, traits: Mapping[str, Trait], follows: list[str], platform: str
) -> Table:
    means = values.groupby(groups).mean()
    table = pd.DataFrame({"Property": [_title(trait) for trait in traits.values()]})
    table["Follows the groups"] = ["–" if name not in TRAITS else "yes" if name in follows else "no" for name in traits]
    cells = pd.DataFrame({name: shown(means[name], trait.pattern) for name, trait in traits.items()})
    table = pd.concat([table, cells.head(MOST_GROUPS).T.reset_index(drop=True)], axis=1)
    note = f"The first {MOST_GROUPS} of {len(means)} groups." if len(means) > MOST_GROUPS else ""
    return Table(f"Libraries of {platform}: the means of the groups", table, note, words=2)


def _by_sample(values: pd.DataFrame, traits: Mapping[str, Trait], platform: str) -> Table:
    if "correction" in values:
        values = values.sort_values("correction", ascending=False, kind="stable")
    cells = {_title(trait): shown(values[name], trait.pattern) for name, trait in traits.items()}
    note = " ".join(f"{_title(trait)}: {trait.meaning}." for trait in traits.values() if trait.meaning)
    return Table(f"Libraries of {platform}, by sample", pd.DataFrame({"Sample": values.index, **cells}), note)


def _title(trait: Trait) -> str:
    return trait.words[0].upper() + trait.words[1:]


def _dependent_calls(name: str, table: pd.DataFrame) -> str:
    if "depends_on_correction" not in table:
        return ""
    depends = table["depends_on_correction"].fillna(False).astype(bool)
    if not depends.any():
        return f"In “{name}”, no call depends on the correction."
    gained, lost = (depends & table["changing"]).sum(), (depends & ~table["changing"]).sum()
    return f"In “{name}”, the correction adds {counted(gained, 'call')} and takes away {lost:,}."
