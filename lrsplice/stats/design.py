"""The one design builder: from the sheet's columns and the user's question to matrices."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, product
from typing import Any

import numpy as np
import pandas as pd
from formulaic import Formula, ModelMatrix
from formulaic.errors import FormulaicError
from formulaic.utils.constraints import LinearConstraints

from lrsplice.runtime.errors import InputError
from lrsplice.stats.linear import FEWEST_BLOCKS, NormalEquations, chunk_rows
from lrsplice.stats.variables import Question, find_name, typed_column, typed_columns

NUMERIC_SETTINGS = 9
MAX_GROUPS, MAX_COEFFICIENTS = 60, 600


@dataclass(frozen=True)
class Design:
    """A linear model of the samples, and what to ask of it.

    The columns of `matrix` are orthogonal, and its last `tested` ones are what the null model lacks. `settings`
    holds that matrix as it would be if every sample had one of the `levels` and kept its covariates. An effect
    is a weighted sum over levels; of several, results report the largest.
    """

    samples: list[str]
    matrix: np.ndarray  # samples × coefficients
    tested: int
    levels: list[str]  # groups, the reference first, or rising values of a numeric predictor
    settings: np.ndarray  # levels × samples × coefficients
    membership: np.ndarray  # samples × levels; a numeric predictor lies between two levels
    effects: np.ndarray  # effects × levels
    effect_names: list[str]
    compare: str
    numeric: bool
    covariates: list[str]
    formula: str
    types: dict[str, str]

    @property
    def null(self) -> np.ndarray:
        return self.matrix[:, : -self.tested]

    @property
    def contrasts(self) -> np.ndarray:
        """The effects as coefficients × effects, for linear models."""
        return (self.effects @ self.settings.mean(axis=1)).T

    @property
    def groups(self) -> np.ndarray:
        """Each sample's (nearest) level."""
        return self.membership.argmax(axis=1)

    @property
    def replicated(self) -> bool:
        return len(self.samples) > self.matrix.shape[1]

    @property
    def pairs(self) -> list[tuple[int, int]]:
        """The first and second level of each effect, or nothing if the effects are not plain pairs of groups."""
        plain = not self.numeric and (np.count_nonzero(self.effects, axis=1) == 2).all()
        return [(int(row.argmin()), int(row.argmax())) for row in self.effects] if plain else []

    def freedom(self, covered: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For rows × samples that have data: tested and residual degrees of freedom, and the estimable effects."""
        packed = np.ascontiguousarray(np.packbits(covered, axis=1))
        _, first, back = np.unique(packed.view(f"V{packed.shape[1]}").ravel(), return_index=True, return_inverse=True)
        parts, step = [], chunk_rows(self.matrix)
        for start in range(0, max(1, len(first)), step):
            patterns = covered[first[start : start + step]]
            full, null = (NormalEquations(matrix, patterns.astype(float)) for matrix in (self.matrix, self.null))
            estimable = np.isfinite(full.variances(self.contrasts))
            parts.append((full.rank - null.rank, patterns.sum(axis=1) - full.rank, estimable))
        tested, residual, estimable = (np.concatenate(part)[back] for part in zip(*parts, strict=True))
        return tested, residual, estimable

    def observed(self, covered: np.ndarray) -> np.ndarray:
        """Rows × levels: whether a level has a sample with data. A numeric predictor's levels need none."""
        return (covered @ self.membership > 0) | self.numeric

    def sides(self, sheet: pd.DataFrame) -> np.ndarray:
        """Effects × any samples of the sheet × 2: whether a sample is of the groups subtracted, or of those added.

        A numeric predictor is split at its midpoint.
        """
        if self.numeric:
            middle = (float(self.levels[0]) + float(self.levels[-1])) / 2
            weights = pd.to_numeric(sheet[self.compare], errors="coerce").to_numpy(float)[None] - middle
        else:
            cells = sheet[Question(self.compare).compared(sheet)].fillna("").agg(":".join, axis=1)
            weights = self.effects @ (np.array(self.levels, object)[:, None] == cells.to_numpy(object))
        return np.stack([weights < 0, weights > 0], axis=2)

    def record(self) -> dict[str, Any]:
        """What a result's JSON says about the design."""
        groups = {} if self.numeric else {s: self.levels[i] for s, i in zip(self.samples, self.groups, strict=True)}
        levels = [self.levels[0], self.levels[-1]] if self.numeric else self.levels
        plain = {name: getattr(self, name) for name in ("compare", "covariates", "formula", "types", "samples")}
        contrast = "; ".join(self.effect_names)
        weights = (dict(zip(self.levels, row, strict=True)) for row in self.effects.tolist())
        plain["effects"] = dict(zip(self.effect_names, weights, strict=True))
        return plain | {"levels": levels, "reference": levels[0], "contrast": contrast, "groups": groups}


def build_design(sheet: pd.DataFrame, question: Question) -> Design:
    """`sheet` holds the covariates as text, indexed by sample. Raises InputError if it cannot answer the question."""
    compared = question.compared(sheet)
    given = [*question.covariates, *([question.pairs] if question.pairs else [])]
    given = list(dict.fromkeys(find_name(name, sheet.columns, "column") for name in given))
    if both := set(given) & set(compared):
        raise InputError(f"'{both.pop()}' is both compared and a covariate. Remove it from the covariates.")
    text = question.formula or "~ " + "*".join(f"`{name}`" for name in compared)
    text = " + ".join([text, *(f"`{name}`" for name in given)])
    try:
        formula = Formula(text)
        used = {str(name) for name in formula.required_variables}
        # formulaic does not list the columns inside calls such as bs(age, df=3).
        used |= {word.strip("`") for word in re.findall(r"`[^`]+`|\w+", text)} & set(sheet.columns)
        if hasattr(formula, "lhs") or not used >= set(compared):
            raise InputError(
                f"The formula must hold '{question.compare}' and nothing left of ~, as in '~ sex + group'."
            )
        if unknown := sorted(used - set(sheet.columns)):
            raise InputError(f"The sheet has no column '{unknown[0]}'. It has: {', '.join(sheet.columns)}.")
        covariates = [name for name in sheet.columns if name in used and name not in compared]
        data = typed_columns(sheet, question, compared, covariates)
        model = formula.get_model_matrix(data, na_action="raise", context={})
    except (FormulaicError, SyntaxError, ValueError) as error:
        raise InputError(f"The formula '{text}' cannot be used: {str(error).splitlines()[0]} Correct it.") from error
    _check_model(model)
    numeric = data[compared[0]].dtype == float
    values, membership = _numeric_levels(data[compared[0]]) if numeric else _group_levels(data[compared])
    levels = [f"{value[0]:.4g}" if numeric else ":".join(value) for value in values]
    settings = np.stack([_matrix_at(model, data, dict(zip(compared, value, strict=True))) for value in values])
    names, effects = _effects(data[compared], levels, numeric, question.contrast)
    hypothesis = (np.diff(np.eye(len(levels)), axis=0) if numeric else effects) @ settings.mean(axis=1)
    basis, tested = _orthogonal_basis(model.to_numpy(float), hypothesis)
    if not 0 < tested < len(basis):
        raise InputError(f"The formula '{text}' cannot test {question.compare}. Give it that term and an intercept.")
    types = {name: "numeric" if data[name].dtype == float else "categorical" for name in data}
    shown = re.sub(r"`(\w+)`", r"\1", text)
    factors = [data[name] for name in covariates if types[name] == "categorical"]
    matrix, rotation = _blocks_first(model.to_numpy(float) @ basis, tested, factors)
    matrices = matrix, tested, levels, settings @ (basis @ rotation), membership, effects
    return Design(list(data.index), *matrices, names, ":".join(compared), numeric, covariates, shown, types)


def cohort_design(sheet: pd.DataFrame, question: Question) -> Design:
    """For a method that compares no groups: all samples are of one level, and nothing is tested."""
    for name in "compare", "pairs", "formula", "reference", "groups", "contrast":
        if getattr(question, name):
            raise InputError(f"Each sample is tested against all others, so leave out --{name}. See --covariates.")
    sheet = sheet.drop([find_name(name, sheet.index, "sample") for name in question.exclude])
    numeric = {find_name(name, sheet.columns, "column"): False for name in question.categorical}
    numeric |= {find_name(name, sheet.columns, "column"): True for name in question.numeric}
    covariates = list(dict.fromkeys(find_name(name, sheet.columns, "column") for name in question.covariates))
    data = pd.DataFrame({name: typed_column(sheet[name], numeric.get(name)) for name in covariates}, sheet.index)
    model = Formula(" + ".join(["1", *(f"`{name}`" for name in covariates)])).get_model_matrix(data, context={})
    _check_model(model)
    ones = np.ones((len(data), 1))
    matrix = np.hstack([ones, np.linalg.qr(model.to_numpy(float))[0][:, 1:] * np.sqrt(len(data))])
    types = {name: "numeric" if data[name].dtype == float else "categorical" for name in data}
    formula = "~ " + (" + ".join(covariates) or "1")
    matrices = matrix, 0, ["cohort"], matrix[None], ones, np.zeros((0, 1))
    return Design(list(data.index), *matrices, [], "", False, covariates, formula, types)


def _check_model(model: ModelMatrix) -> None:
    matrix = model.to_numpy(float)
    if not np.isfinite(matrix).all():
        raise InputError("The formula gives an infinite value, as the logarithm of 0 does. Correct it.")
    if matrix.shape[1] > MAX_COEFFICIENTS:
        raise InputError(f"The design has {matrix.shape[1]} coefficients; the limit is {MAX_COEFFICIENTS}. Drop some.")
    matrix = matrix / np.maximum(np.linalg.norm(matrix, axis=0), 1e-300)
    values, vectors = np.linalg.eigh(matrix.T @ matrix)
    involved = np.abs(vectors[:, values < 1e-13 * values[-1]]).sum(axis=1) > 1e-6
    if involved.any():
        terms = [str(term) for term, at in model.model_spec.term_indices.items() if involved[at].any()]
        raise InputError(
            f"The design is confounded: these samples cannot tell apart the effects of "
            f"{' and '.join(repr(term) for term in terms if term != '1')}. Drop a covariate, or add samples."
        )


def _numeric_levels(cells: pd.Series) -> tuple[list[tuple], np.ndarray]:
    values = np.unique(cells)
    if len(values) > NUMERIC_SETTINGS:
        values = np.linspace(values[0], values[-1], NUMERIC_SETTINGS)
    membership = np.column_stack([np.interp(cells, values, row) for row in np.eye(len(values))])
    return [(value,) for value in values], membership


def _group_levels(data: pd.DataFrame) -> tuple[list[tuple], np.ndarray]:
    values = list(product(*(data[name].cat.categories for name in data)))
    if len(values) > MAX_GROUPS:
        raise InputError(f"There are {len(values)} groups; the limit is {MAX_GROUPS}. Choose some with --groups.")
    return values, np.eye(len(values))[[values.index(row) for row in data.itertuples(index=False, name=None)]]


def _matrix_at(model: ModelMatrix, data: pd.DataFrame, setting: dict[str, Any]) -> np.ndarray:
    columns = {name: pd.Series(value, data.index, data[name].dtype) for name, value in setting.items()}
    return model.model_spec.get_model_matrix(data.assign(**columns), context={}).to_numpy(float)


def _effects(
    data: pd.DataFrame, levels: list[str], numeric: bool, contrast: str | None
) -> tuple[list[str], np.ndarray]:
    if numeric:
        if contrast:
            raise InputError(f"A contrast needs groups, but '{data.columns[0]}' is numeric. Add --categorical.")
        return [f"{data.columns[0]} {levels[-1]} - {levels[0]}"], np.eye(len(levels))[-1:] - np.eye(len(levels))[:1]
    if contrast:
        name, _, expression = contrast.partition("=") if "=" in contrast else (contrast, "", contrast)
        return [name.strip()], _contrast_weights(expression, levels)[None, :]
    differences = []
    for name in data:
        own = data[name].cat.categories
        unit = np.eye(len(own))
        differences.append([(f"{own[j]} - {own[i]}", unit[j] - unit[i]) for i, j in combinations(range(len(own)), 2)])
    if len(differences) == 2:
        differences = [[(f"({a}) x ({b})", np.kron(u, v)) for (a, u), (b, v) in product(*differences)]]
    return [name for name, _ in differences[0]], np.array([weights for _, weights in differences[0]])


def _contrast_weights(expression: str, levels: Sequence[str]) -> np.ndarray:
    """Levels may hold signs or be numbers, so each becomes a plain symbol before the arithmetic is parsed."""
    symbols = {level: f"level{i}" for i, level in enumerate(levels)}
    choices = "|".join(map(re.escape, sorted(levels, key=len, reverse=True)))
    plain = re.sub(rf"(?<![\w./])({choices})(?![\w.*])", lambda match: symbols[match[1]], expression)
    problem = InputError(
        f"The contrast '{expression.strip()}' must weigh groups against each other, as in '{levels[1]} - {levels[0]}' "
        f"or '(b + c)/2 - a', with weights that sum to 0. The groups are: {', '.join(levels)}."
    )
    try:
        parsed = LinearConstraints.from_spec(plain, variable_names=list(symbols.values()))
    except (FormulaicError, KeyError, RuntimeError, ValueError, SyntaxError, ZeroDivisionError) as error:
        raise problem from error
    weights = np.asarray(parsed.constraint_matrix, float)
    if len(weights) != 1 or parsed.constraint_values.any() or not weights.any() or abs(weights.sum()) > 1e-9:
        raise problem
    return weights[0]


def _orthogonal_basis(matrix: np.ndarray, hypothesis: np.ndarray) -> tuple[np.ndarray, int]:
    """A change of coefficients that puts the tested ones last and gives each column a mean square of 1."""
    whiten = np.linalg.inv(np.linalg.qr(matrix, mode="r")) * np.sqrt(len(matrix))
    _, sizes, directions = np.linalg.svd(hypothesis @ whiten)
    return whiten @ directions[::-1].T, int((sizes > 1e-7).sum())


def _blocks_first(matrix: np.ndarray, tested: int, factors: list[pd.Series]) -> tuple[np.ndarray, np.ndarray]:
    """The same model, with a column for each level of the largest factor in front (see `split_blocks`).

    The columns stay orthogonal, and the rotation that gives them is returned too.
    """
    rotation, null = np.eye(matrix.shape[1]), matrix[:, :-tested]
    largest = max(factors, key=pd.Series.nunique, default=None)
    if largest is None or largest.nunique() < FEWEST_BLOCKS:
        return matrix, rotation
    blocks = np.eye(largest.nunique())[largest.factorize()[0]]
    blocks /= np.sqrt(blocks.mean(axis=0))
    within = null.T @ blocks / len(matrix)
    if not np.allclose(null @ within, blocks):  # the formula gives the factor no term of its own
        return matrix, rotation
    rotation[:-tested, :-tested] = np.hstack([within, np.linalg.qr(within, "complete")[0][:, blocks.shape[1] :]])
    return np.hstack([blocks, matrix @ rotation[:, blocks.shape[1] :]]), rotation
