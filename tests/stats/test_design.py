"""The design builder."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from lrsplice.runtime.errors import InputError
from lrsplice.stats.design import build_design
from lrsplice.stats.linear import fit_linear
from lrsplice.stats.variables import Question

SHEET = pd.DataFrame(
    {
        "condition": ["wt"] * 6 + ["ko-1"] * 6,
        "stage": ["c", "a", "b"] * 4,
        "sex": list("MMMMFFFFFFMM"),
        "Age (y)": "31 45 52 28 60 39 44 71 23 35 58 49".split(),
        "batch": list("112233123123"),
        "site": ["x"] * 6 + ["y"] * 6,
        "donor": list("123456") * 2,
        "weight": "60 71 80kg 55 64 77 90 58 66 73 81 69".split(),
        "rin": ["7.5", None, *["8.1"] * 10],
    },
    index=[f"s{i}" for i in range(12)],
)
KO, MALE = (SHEET["condition"] == "ko-1").to_numpy(), (SHEET["sex"] == "M").to_numpy()
AGE = SHEET["Age (y)"].to_numpy(float)
STAGE = SHEET["stage"].map({"c": 0, "a": 1, "b": 5}).to_numpy(float)


def effects(values, *arguments, **options):
    design = build_design(SHEET, Question(*arguments, **options))
    values = pd.Series(values, SHEET.index)[design.samples].to_numpy(float)
    return fit_linear(values[None], design.matrix, design.contrasts).estimate[0]


def test_effects_are_adjusted_and_are_second_minus_reference():
    values = 2 * KO + 5 * MALE + 0.1 * AGE
    assert_allclose(effects(values, "Condition", ["sex", "age (y)"]), [2])
    assert_allclose(effects(values, "condition", ["sex", "Age (y)"], reference="KO-1"), [-2])
    assert_allclose(effects(values, "condition", formula="~ sex + scale(`Age (y)`) + condition"), [2])
    assert_allclose(effects(values, "Age (y)", ["condition", "sex"]), [0.1 * (71 - 23)])


def test_groups_contrasts_and_interactions():
    assert_allclose(effects(STAGE, "stage"), [1, 5, 4])
    assert_allclose(effects(STAGE, "stage", groups=["b", "a"]), [-4])
    assert_allclose(effects(STAGE, "stage", contrast="late=(a + b)/2 - c"), [3])
    assert_allclose(effects(KO, "condition", contrast="wt - ko-1"), [-1])
    assert_allclose(effects(SHEET["batch"].astype(float), "batch", contrast="(2 + 3)/2 - 1"), [1.5])
    assert_allclose(effects(KO + 3.0 * (KO & ~MALE), "condition:sex"), [3])


def test_the_null_model_keeps_the_covariates_and_loses_the_question():
    design = build_design(SHEET, Question("stage", ["sex"]))
    variance = fit_linear(np.array([MALE, STAGE]), design.null, np.zeros((2, 0))).variance
    assert design.tested == 2 and variance[0] < 1e-20 and variance[1] > 1


def test_types_are_inferred_and_can_be_overridden():
    types = build_design(SHEET, Question("condition", ["batch", "Age (y)"])).types
    assert types == {"condition": "categorical", "Age (y)": "numeric", "batch": "categorical"}
    assert build_design(SHEET, Question("condition", ["batch"], numeric=["batch"])).types["batch"] == "numeric"
    assert build_design(SHEET, Question("condition", pairs="donor")).matrix.shape == (12, 7)


def test_uncovered_groups_cost_degrees_of_freedom():
    design = build_design(SHEET, Question("stage"))
    tested, residual, estimable = design.freedom(np.array([STAGE >= 0, STAGE > 0, STAGE > 1]))
    assert tested.tolist() == [2, 1, 0] and residual.tolist() == [9, 6, 3]
    assert estimable.tolist() == [[True] * 3, [False, False, True], [False] * 3]


@pytest.mark.parametrize(
    ("question", "words"),
    [
        (Question("condition", ["sex", "site"]), "confounded.* of 'condition' and 'site'\\."),
        (Question("genotype"), "no column 'genotype'.*condition"),
        (Question("condition", ["weight"]), "s2 has '80kg'"),
        (Question("condition", ["rin"]), "empty for s1.*--exclude"),
        (Question("condition", reference="het"), "no condition 'het'.*wt, ko-1"),
        (Question("condition", ["condition"]), "both compared"),
        (Question("condition", groups=["wt"]), "same for all"),
        (Question("stage", contrast="a + b"), "sum to 0"),
        (Question("stage", contrast="a - d"), "groups are: c, a, b"),
        (Question("condition", formula="~ sex"), "must hold 'condition'"),
        (Question("condition", formula="~ condition + gender"), "no column 'gender'"),
        (Question("condition", formula="~ condition + (sex"), "cannot be used"),
    ],
)
def test_unanswerable_questions_are_refused(question, words):
    with pytest.raises(InputError, match=words):
        build_design(SHEET, question)
