"""Interval arithmetic on formulas: a bound holds for every rounded score, and is close to one."""

import numpy as np
import pytest

from resemblance._core.formula import Op
from resemblance.engine.formula import Node, variable
from resemblance.engine.program import evaluate, program_of_variables

a, b, c = map(variable, range(3))
WEIGHTS = (1.0, 0.3, 0.7)
ANY_SIGN = [
    *(Node(op, a) for op in ("copy", "sqrt", "exp", "log", "abs", "single")),
    *(Node(op, a, b) for op in ("add", "subtract", "multiply", "divide", "minimum", "maximum")),
    *(Node(op, a, b) for op in ("power", "gap", "less", "equal", "fraction_root", "whole_root")),
    Node("where", a, b, c / a),
    Node("fraction", a, b, params=(1, -2, 3)),
    Node("cosine", a, Node("abs", b), Node("abs", c)),
    Node("resolve", a / b, c, params=(1, 0)),
    Node("clamp", a, params=(0, 1)),
    Node("checked", a, params=(-1e9, np.inf)),
]
OF_PARTS = [
    *(Node(op, a, b, c, params=WEIGHTS) for op in ("ratio", "rest", "ratio_top", "ratio_bottom")),
    *(Node(op, a, a + b, a + c, params=WEIGHTS) for op in ("ratio_of_totals", "rest_of_totals")),
    *(Node("root", a, params=(p,)) for p in (1 / 2, 1 / 3)),
]


def points(formula, dtype, shape):
    """Whole numbers, zeros, ordinary values and their next neighbours."""
    rng = np.random.default_rng(0)
    values = rng.normal(size=shape[:2]) * rng.choice([0, 1, 1, 3], shape[:2])
    values = np.where(rng.random(shape[:2]) < 0.4, values.round(), values)
    spread = rng.choice([0, 3 * np.finfo(dtype).eps, 0.5], shape[:2])
    values = values[..., None] * (1 + spread[..., None] * rng.normal(size=shape))
    return (abs(values) if formula in OF_PARTS else values).astype(dtype)


def test_every_operation_is_tried():
    assert {formula.op for formula in ANY_SIGN + OF_PARTS} == set(Op.__members__)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_no_score_beats_its_bound(isa, dtype):
    for formula in ANY_SIGN + OF_PARTS:
        leaves = points(formula, dtype, (3, 2000, 12))
        scores = evaluate(formula, leaves.reshape(3, -1)).reshape(2000, 12)
        for sign in (1, -1):
            bounds = program_of_variables(formula, 3).best_keys(leaves.min(2), leaves.max(2), sign)
            keys = np.where(np.isnan(scores), np.inf, sign * scores)
            assert (keys.max(1) <= bounds).all(), formula.op


def test_the_bound_of_one_point_is_its_score():
    leaves = np.random.default_rng(0).uniform(0.1, 3, (3, 200))
    for formula in ANY_SIGN + OF_PARTS:
        if formula.op != "whole_root":
            bounds = program_of_variables(formula, 3).best_keys(leaves, leaves, 1)
            np.testing.assert_allclose(bounds, evaluate(formula, leaves), atol=1e-9)


def test_a_check_that_could_fail_allows_anything():
    program = program_of_variables(Node("checked", a, params=(0, 1)) * 0, 1)
    bounds = program.best_keys(np.array([[0.0, -0.1, 0.5]]), np.array([[1.0, 0.5, 1.1]]), 1)
    assert bounds.tolist() == [0, np.inf, np.inf]
