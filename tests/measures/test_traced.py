"""A traced formula gives what its function gives on arrays, and claims only the laws it proves."""

import itertools

import numpy as np
import pytest

import resemblance as rs
from measure_cases import in_layout
from resemblance import measures as m
from resemblance.reference import measures as ref

SCALES = [1e-9, 1e-3, 0.3, 1, 40, 1e6]
FUNCTIONS = {
    "clipped": lambda c, x, y: np.maximum(0, 1 - 2 * x - y),
    "lopsided only far out": lambda c, x, y: x + y + np.maximum(x - 1e4, 0),
    "slightly lopsided": lambda c, x, y: (x + y) + 1e-12 * x * x,
    "between the whole numbers": lambda c, x, y: np.minimum(x, 0.5) + np.minimum(y, 0.25) * 2,
    "one side": lambda c, x, y: x,
    "symmetric": lambda c, x, y: (c + x + y) / (1 + c) + abs(x - y),
    "fading": lambda c, x, y: np.exp(-40 * x - 80 * y),
    "guarded root": lambda c, x, y: np.where(x > 2 * y, np.sqrt(x - 2 * y), np.log1p(y)),
    "nested guards": lambda c, x, y: np.where(
        x < y / 2, 0, np.where(c > 2 * x, (c - 2 * x) ** 1.5, np.sqrt(x - y / 2))
    ),
    "root of infinity": lambda c, x, y: np.minimum(np.sqrt((1 + c) / x), 3),
}


def sums(rows, power):
    common = ref.asm_parts(rows, rows, "bounded" if power == 1 else "vector")[0]
    return common, ref.excess(rows, rows, power), ref.excess(rows, rows, power).T


@pytest.mark.parametrize("layout", ["float64", "sparse"])
@pytest.mark.parametrize("scale", SCALES)
@pytest.mark.parametrize("name", FUNCTIONS)
def test_the_same_function_on_arrays(rng, name, scale, layout):
    rows = scale * rng.random((12, 4)) * (rng.random((12, 4)) < 0.7)
    rows[1] = rows[0] * (1 + 1e-11)
    for build, power in ((m.from_fuzzy_sums, 1), (m.from_vector_sums, 2)):
        with np.errstate(all="ignore"):
            expected = FUNCTIONS[name](*sums(rows, power))
        found = rs.pairwise(
            in_layout(rows, layout), measure=build(FUNCTIONS[name], kind="distance")
        )
        np.testing.assert_allclose(found, expected, rtol=1e-10, atol=1e-300)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_only_a_symmetric_formula_is_called_so(name):
    measure = m.from_fuzzy_sums(FUNCTIONS[name], kind="distance")
    assert measure.properties.get("symmetric", False) == (name == "symmetric")


def test_an_asymmetric_formula_keeps_its_direction():
    measure = m.from_fuzzy_sums(FUNCTIONS["clipped"])
    assert measure([0.8, 0.5], [0.5, 0.6]) == pytest.approx(0.3)


def test_a_symmetric_formula_is_exactly_so(rng):
    measure = m.from_fuzzy_sums(lambda c, x, y: (c / (c + x) + c / (y + c) + c / (c + x + y)) / 3)
    scores = rs.pairwise(rng.random((30, 5)), measure=measure)
    assert measure.properties["symmetric"]
    np.testing.assert_array_equal(scores, scores.T)


@pytest.mark.parametrize("layout", ["float64", "float32", "sparse"])
def test_where_guards_a_branch_of_a_map(layout):
    measure = m.euclidean.mapped(lambda v: np.where(v > 0, np.sqrt(v), 0))
    assert rs.pairwise(in_layout(np.array([[1.0, -2], [4, 0]]), layout), measure=measure)[0, 1] == 1
    assert "where((0 < x), sqrt(x), 0)" in measure.formula


def test_the_branch_that_is_taken_is_still_checked():
    with pytest.raises(ValueError, match="root or a logarithm of -2"):
        m.euclidean.mapped(lambda v: np.where(v < 0, np.sqrt(v), 0))([1, -2], [4, 0])
    with pytest.raises(ValueError, match="root or a logarithm"):
        rs.pairwise(np.eye(2, dtype=bool), measure=m.euclidean.mapped(lambda v: np.sqrt(v - 1)))


@pytest.mark.parametrize(
    "function",
    [np.sqrt, np.square, lambda s: s**0.3, lambda s: 2 * s / (1 + s), lambda s: np.log2(1 + s)],
)
def test_a_map_that_provably_rises_keeps_the_laws_of_order(function):
    assert m.jaccard.remapped(function).properties["monotone"]


def test_a_map_that_rises_only_where_it_was_tried_does_not():
    dented = m.jaccard.remapped(lambda s: s - 0.2 * np.exp(-1e7 * (s - 0.6) ** 2))
    assert not m.check(dented, np.tri(9))["monotone"] and "monotone" not in dented.properties


def test_an_inverse_must_be_the_true_one():
    with pytest.raises(ValueError, match="inverse must undo"):
        m.generated_negation(np.square, lambda v: v**0.501)
    assert m.generated_negation(lambda v: v**8, lambda v: v**0.125)([1, 0]).tolist() == [0, 1]


@pytest.mark.parametrize(
    "function",
    [
        lambda a, b, c, d: 1 / (1 + b / a + c / a),
        lambda a, b, c, d: np.sqrt(a / b) * (1 - c) ** 2,
        lambda a, b, c, d: 0 * (a / b) + d / 9,
        lambda a, b, c, d: a / np.sqrt((a + b) * (a + c)),
        lambda a, b, c, d: 0 / b + d / 9,
        lambda a, b, c, d: np.maximum(a / (b - c), d / (c - a)) / 7 - 0.25,
        lambda a, b, c, d: abs(1 / b - 1 / c) / (1 + d),
    ],
)
def test_fractions_of_counts_treat_division_by_zero_as_arrays_do(function):
    rows = np.array(list(itertools.product([0, 1], repeat=5)))
    a, b, c, d = ref.table(rows, rows)
    with np.errstate(all="ignore"):
        expected = np.clip(function(a, b, c, d), -1, 1)
    measure = m.from_table(lambda *table: np.clip(function(*table), -1, 1), kind="correlation")
    found = rs.pairwise(rows, measure=measure)
    np.testing.assert_allclose(
        found, np.where(np.isnan(expected), b + c == 0, expected), atol=1e-15
    )
