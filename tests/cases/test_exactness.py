"""Scores and hard limits against exact fractions, whatever the type, unit or order."""

import itertools
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

from resemblance import cases
from resemblance.cases import at_least, at_most, between, equal, near, one_of, similar

PRICES = ["19.98", "19.99", "20.00", "0.10"]
TYPES = [float, np.float32, Decimal, Fraction]


def scores(values, criterion):
    """By row, with None where a case is removed."""
    found = cases.CaseBase(pd.DataFrame({"v": values})).retrieve({"v": criterion}, k=len(values))
    return [found.scores.get(row) for row in range(len(values))]


def prices(kind):
    if kind == "arrow decimal":
        pa = pytest.importorskip("pyarrow")
        return pd.Series(map(Decimal, PRICES), dtype=pd.ArrowDtype(pa.decimal128(6, 2)))
    if kind == "mixed":
        return pd.Series([make(text) for make, text in zip(TYPES, PRICES, strict=True)])
    if not isinstance(kind, str):
        return pd.Series([*map(kind, PRICES)], dtype=object)
    if "pyarrow" in kind:
        pytest.importorskip("pyarrow")
    if kind == "category":
        return pd.Categorical(np.float32(PRICES))
    return pd.Series(map(float, PRICES)).astype(kind)


@pytest.mark.parametrize("number", TYPES)
@pytest.mark.parametrize(
    "kind",
    [
        *TYPES,
        "float64",
        "float32",
        "Float32",
        "float32[pyarrow]",
        "Sparse[float32]",
        "category",
        "arrow decimal",
        "mixed",
    ],
)
def test_equal_numbers_are_equal_in_any_type(kind, number):
    values, price, cent, dime = prices(kind), number("19.99"), number("0.01"), number("0.1")
    assert scores(values, equal(price, hard=True)) == [None, 1, None, None]
    assert scores(values, one_of([price, dime], hard=True)) == [None, 1, None, 1]
    assert scores(values, at_least(price, hard=True)) == [None, 1, 1, None]
    assert scores(values, at_most(price, hard=True)) == [1, 1, None, 1]
    assert scores(values, between(price, price, hard=True)) == [None, 1, None, None]
    assert scores(values, near(price, scale=cent, hard=True)) == [0, 1, 0, None]
    assert scores(values, at_least(price)) == [1998 / 1999, 1, 1, 10 / 1999]
    assert scores(values, similar(price, {(19.99, 0.1): number("0.3")})) == [0, 1, 0, 0.3]
    assert scores(values, at_least(price, order=[20, 19.99, 19.98, dime])) == [1, 1, 2 / 3, 1]


def test_a_narrow_float_meets_every_double_that_rounds_to_it():
    third = np.float32(1 / 3)
    for values in ([1 / 3, float(third), 0.3], pd.Series([Fraction(1, 3), third, 0.3])):
        assert scores(values, equal(third)) == scores(values, one_of([third, 7])) == [1, 1, 0]
    assert scores(np.float32([1 / 3, 1e-9]), at_most(1 / 3, hard=True)) == [1, 1]


@pytest.mark.parametrize("bound", [0.3, 19.99, 0.07, 1234.57])
def test_a_hard_limit_is_the_comparison_itself(bound):
    values = [bound, 5000.01]
    assert scores(values, at_least(np.nextafter(bound, 1e9), hard=True)) == [None, 1]
    assert scores(values, at_most(np.nextafter(bound, 0), hard=True)) == [None, None]


@pytest.mark.parametrize("old", ["float64", "float32", "int64", "Float32", object])
@pytest.mark.parametrize("number", TYPES)
def test_added_numbers_keep_their_value(old, number):
    base = cases.CaseBase(pd.DataFrame({"v": pd.Series([3]).astype(old)}))
    base.add(pd.DataFrame({"v": [number("19.99")]}))
    base.add([{"v": number("19.99")}, {"v": 0.1}])
    assert list(base.retrieve({"v": equal(19.99, hard=True)}).scores.index) == [1, 2]
    base.add({"v": "unknown"})
    assert list(base.retrieve({"v": equal(19.99, hard=True)}).scores.index) == [1, 2]


@pytest.mark.parametrize("middle", [2**60 + 1, -(2**62) - 1, 2**63 + 5, 10**30 + 1, 2**53])
@pytest.mark.parametrize("make", [int, str, Decimal])
def test_long_integers_are_told_apart(middle, make):
    values = [make(middle + step) for step in (-1, 0, 1, 4)]
    assert scores(values, at_least(middle, hard=True)) == [None, 1, 1, 1]
    assert scores(values, at_most(middle, hard=True)) == [1, 1, None, None]
    assert scores(values, near(middle, scale=2, hard=True)) == [0.5, 1, 0.5, None]
    assert scores(values, one_of([middle, middle + 4])) == [0, 1, 0, 1]


@pytest.mark.parametrize("unit", ["ns", "us", "ms", "s", "h", "D"])
def test_times_are_exact(unit):
    step = pd.Timedelta(1, unit)
    times = pd.Series([pd.Timestamp("2024-03-05 07:00") + n * step for n in (-1, 0, 1, 3)])
    assert scores(times, near(times[1], scale=3 * step, hard=True)) == [2 / 3, 1, 2 / 3, 0]
    assert scores(times, at_most(times[1], hard=True)) == [1, 1, None, None]
    assert scores(times, one_of([times[1], times[3]])) == [0, 1, 0, 1]
    assert scores(times.astype(str), at_least(str(times[2]), hard=True)) == [None, None, 1, 1]


@pytest.mark.parametrize("digits", [0, 2, 9, -3])
@pytest.mark.parametrize("missing", ["zero", "skip"])
def test_scores_are_exact_fractions_in_any_unit_and_order(isa, rng, digits, missing):
    def in_unit(number):
        return float(Decimal(int(number)).scaleb(-digits))

    counts = rng.integers(0, 12, (400, 3)) + np.array([0, 1, 100_000])
    table = pd.DataFrame(counts).map(in_unit)
    query = {
        0: at_least(in_unit(7)),
        1: at_most(in_unit(3)),
        2: near(in_unit(100_005), scale=in_unit(3)),
    }
    exact = [
        (min(1, Fraction(a, 7)) + 2 * min(1, Fraction(3, b)))
        + 4 * max(0, 1 - Fraction(abs(c - 100_005), 3))
        for a, b, c in counts.tolist()
    ]
    for rows in (list(range(400)), rng.permutation(400).tolist()):
        base = cases.CaseBase(table.iloc[rows])
        best = base.retrieve(query, weights={0: 1, 1: 2, 2: 4}, k=300, missing=missing)
        expected = sorted(rows, key=lambda row: -exact[row])[:300]
        assert list(best.scores.items()) == [(row, float(exact[row] / 7)) for row in expected]


def test_the_order_of_a_sum_never_breaks_a_tie(isa, rng):
    # Enough sums that some lie halfway between two of the keys that cases are ranked by.
    levels = rng.integers(1, 1_000_003, (20_000, 3))
    table = pd.DataFrame(levels[:, list(itertools.permutations(range(3)))].reshape(-1, 3))
    query = dict.fromkeys(range(3), at_least(1_000_003))
    best = cases.CaseBase(table).retrieve(query, k=len(table))
    assert np.array_equal(best.scores.index, np.argsort(-table.sum(axis=1), kind="stable"))


def test_a_perfect_case_beats_a_nearly_perfect_one():
    best = cases.CaseBase(pd.DataFrame({"v": [1e14 - 1, 1e14]})).retrieve(
        {"v": at_least(1e14)}, k=1
    )
    assert best.scores.to_dict() == {1: 1}


def test_rounding_noise_in_a_table_of_similarities():
    for dtype in (np.float32, np.float64):
        one = np.nextafter(dtype(1), dtype(2))
        table = pd.DataFrame(np.array([[one, 0.3], [0.3, one]], dtype), [*"ab"], [*"ab"])
        assert scores([*"ab"], similar("a", table)) == [1, 0.3]
