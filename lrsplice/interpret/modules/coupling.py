"""Testing whether the choices in two modules go together on the same long-read molecules."""

from collections import Counter
from collections.abc import Iterable

import numpy as np
import pandas as pd

from lrsplice.interpret.modules.boundaries import ModuleBoundary, Molecule
from lrsplice.interpret.modules.survey import GeneBoundaries
from lrsplice.stats.contingency import Tables, odds_ratio, stratified_test
from lrsplice.stats.multiple import benjamini_hochberg
from lrsplice.stats.status import TESTED

FEWEST_MOLECULES, FEWEST_PER_CHOICE = 20, 5
FDR, LEAST_ODDS = 0.05, 1.5
NULL_ODDS = 1.2  # truncation alone can give these odds, since longer molecules break more often
CELLS = ["both", "first_only", "second_only", "neither"]
COLUMNS = (
    "gene_id gene_name contig strand first_module second_module exons_between molecules status first_choice "
    "second_choice both first_only second_only neither odds_ratio p_value isoforms_both"
).split()


def with_calls(rows: list[tuple]) -> pd.DataFrame:
    table = pd.DataFrame([row + (None,) * (len(COLUMNS) - len(row)) for row in rows], columns=COLUMNS)
    table = table.astype(dict.fromkeys(CELLS, "Int64") | {"odds_ratio": float, "p_value": float})
    table["q_value"] = benjamini_hochberg(table["p_value"].to_numpy())
    # A few badly aligned reads can make two rare choices at once.
    strong = (table["odds_ratio"] >= LEAST_ODDS) & (table["both"].fillna(0).astype(int) >= FEWEST_PER_CHOICE)
    table["coupled"] = (table["q_value"] < FDR) & strong
    for name in ("isoforms_both", "status"):  # these come last
        table[name] = table.pop(name)
    return table.sort_values("p_value", kind="stable", ignore_index=True)


def gene_rows(gene: GeneBoundaries, molecules: Iterable[tuple[int, Molecule]], samples: int) -> list[tuple]:
    """A row for each pair of modules, from each molecule and its sample's number."""
    sides = list({(side.module, side.mirrored): side for pair in gene.pairs for side in pair[:2]}.values())
    column = {(side.module, side.mirrored): i for i, side in enumerate(sides, 1)}
    patterns: Counter[tuple] = Counter()
    for sample, molecule in molecules:
        views = molecule, molecule.mirrored()
        patterns[sample, *(side.read(views[side.mirrored]) for side in sides)] += 1
    rows = []
    for left, right, exons in gene.pairs:
        counts = np.zeros((len(left.names), len(right.names), samples), int)
        i, j = column[left.module, False], column[right.module, True]
        for pattern, n in patterns.items():
            # Unspliced RNA retains every intron, so a molecule must be spliced between modules that lie apart.
            if pattern[i] and pattern[j] and (exons == 1 or pattern[i][1] != pattern[j][1]):
                counts[pattern[i][0], pattern[j][0], pattern[0]] += n
        if exons == 1 and left.retains and right.retains:
            counts[left.run_on] = counts[:, right.run_on] = 0
        if left.module > right.module:
            left, right, counts = right, left, counts.transpose(1, 0, 2)
        modules = (f"{gene.gene_id}_{side.module + 1}" for side in (left, right))
        head = gene.gene_id, gene.gene_name or None, gene.contig, gene.strand, *modules, exons
        rows.append((*head, int(counts.sum()), *_tested(counts, left, right, gene.isoforms)))
    return rows


def _tested(counts: np.ndarray, first: ModuleBoundary, second: ModuleBoundary, isoforms: list[str]) -> tuple:
    """Each common choice is set against the rest. The row shows the pair of choices that go together most."""
    total = counts.sum(axis=(0, 1))
    if total.sum() < FEWEST_MOLECULES:
        return ("too few molecules span both",)
    margins = counts.sum(axis=1), counts.sum(axis=0)
    common = [np.flatnonzero(own.sum(axis=1) >= FEWEST_PER_CHOICE) for own in margins]
    if min(map(len, common)) < 2:
        return ("one choice dominates",)
    i, j = (own.ravel() for own in np.meshgrid(*common, indexing="ij"))
    tables = Tables(counts[i, j], margins[0][i], margins[1][j], total[None])
    z, p = stratified_test(tables, 0, NULL_ODDS)
    if np.isnan(z).all():
        return ("no sample shows a choice in both",)
    best = np.lexsort((tables.first.sum(axis=1), -np.nan_to_num(z, nan=-np.inf).round(6)))[0]
    # Two choices mirror each other, and count as one test.
    tests = np.prod([1 if own.any(axis=1).sum() == 2 else len(kept) for own, kept in zip(margins, common, strict=True)])
    both, one, other = (int(own[best].sum()) for own in tables[:3])
    cells = both, one - both, other - both, int(total.sum()) - one - other + both
    names = ",".join(isoforms[k] for k in sorted(first.isoforms[i[best]] & second.isoforms[j[best]])) or None
    found = odds_ratio(tables)[best], min(1.0, tests * np.nanmin(p)), names
    return TESTED, first.names[i[best]], second.names[j[best]], *cells, *found
