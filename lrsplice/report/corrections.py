"""The report on how the libraries differ, and how much was corrected."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from lrsplice.draw.report import Fold, Part, Report, Table, Text, shown
from lrsplice.model.platforms import PLATFORMS
from lrsplice.store.study import Study

SIGNIFICANT, MOST_GROUPS = 0.05, 6


class Trait(NamedTuple):
    words: str
    pattern: str  # empty if the value is not shown: it holds for 2 kb molecules, which a library may lack
    matters: float  # the least difference between groups that is worth a warning
    meaning: str = ""


TRAITS = {
    "three_prime_bias": Trait("3′ bias", "{:.2f}", 0.2, "log₂ of the coverage at the 3′ over the 5′ end of a 2 kb RNA"),
    "intronic_share": Trait("unspliced RNA", "{:.1%}", 0.005, "the coverage of introns over that of exons"),
    "read_length": Trait("read length", "{:,.0f}", 10),
    "fragment_length": Trait("fragment length", "{:,.0f}", 25),
    "full_length_share": Trait("truncation", "", 0.1),
    "length_preference": Trait(
        "length preference", "{:.2f}", 0.2, "log₂ of the yield of 4 kb over 1 kb molecules, against the typical library"
    ),
}
# These stay at 0 where there are too few genes to estimate them.
FITTED = "three_prime_bias", "intronic_share", "length_preference"
CORRECTION = Trait("correction", "{:.3f}", np.inf, "by how much an isoform's share was moved, on average")


def add_corrections(report: Report, study: Study, compared: str | None) -> None:
    """`compared` is the sheet's column that tells the groups apart, if a result names one."""
    parts: list[Part] = []
    for platform in study.platforms:
        libraries, words = study.libraries(platform), PLATFORMS[platform].words
        known = TRAITS | {"correction": CORRECTION}
        traits = {name: trait for name, trait in known.items() if name in libraries and libraries[name].notna().any()}
        if not traits or len(libraries) < 2:
            continue
        if absent := [name for name in FITTED if name in traits and not libraries[name].any()]:
            listed = " or ".join(traits.pop(name).words for name in absent)
            parts.append(Text(f"The {words} show no {listed}, or have too few genes to estimate that."))
        values = libraries[list(traits)].astype(float)
        groups = _groups(study.samples[compared].reindex(values.index)) if compared in study.samples else None
        corrected = study.is_corrected(platform)
        listable = {name: trait for name, trait in traits.items() if trait.pattern}
        tables: list[Part] = [_by_sample(values, listable, words)]
        follows = []
        if groups is not None and groups.nunique() > 1:
            follows = [name for name, trait in traits.items() if _follows(values[name], groups, trait.matters)]
            tables.insert(0, _by_group(values, groups, listable, follows, words))
            if follows:
                report.warnings.append(_warning(values, groups, follows, words, corrected))
        if listable and values[list(listable)].any(axis=None):
            parts.append(Fold(f"What was estimated of the libraries of {words}", tables, opened=bool(follows)))
        if corrected:
            report.methods.append(f"Measurements by {words} were corrected for each library's own biases.")
    if parts:
        report.add("Library bias", *parts)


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
        differences.append(f"{trait.words} ({', '.join(ends) if trait.pattern else f'most in {means.idxmin()}'})")
    found = f"The groups' libraries of {platform} differ in {' and in '.join(differences)}."
    if not corrected:
        return f"{found} The study was made without a correction, so this may pass for a change in splicing."
    return (
        f"{found} The measurements are corrected for this. The calls that would differ without the correction are "
        "marked as depends_on_correction in the results, and deserve an independent check."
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
