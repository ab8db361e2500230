"""The one rule by which labels match."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest

from resemblance._inputs import Labels, match_labels, unite_labels


@pytest.mark.parametrize(
    ("wanted", "given", "order"),
    [
        (["USA", "UK"], ["uk", " usa "], [1, 0]),
        ([434, 445], ["445", "434 "], [1, 0]),
        ([0.1, 2], ["2.0", ".1"], [1, 0]),
        (pd.Index([0.1, 0.7], "f4"), ["0.7", "0.1"], [1, 0]),
        ([2**60, 2**60 + 1], [str(2**60 + 1), str(2**60)], [1, 0]),
        (["a", "A"], ["A", "a"], [1, 0]),
        (["1.1", "1.10"], ["1.10 ", "1.1 "], [1, 0]),
        (["Straße", "é"], ["e\u0301", "STRASSE"], [1, 0]),
        ([("a", 1), ("a", 2)], [("A", "2"), ("A", "1")], [1, 0]),
        (["a", "b"], ["\ufeffA", "B"], None),
        (["a", "a"], ["a", "a"], None),
    ],
)
def test_labels_match_exactly_or_else_loosely(wanted, given, order):
    found = match_labels(wanted, given, "these", "those")
    assert (found if found is None else found.tolist()) == order


@pytest.mark.parametrize(
    ("wanted", "given", "message"),
    [
        (["a", "b"], ["a", "c"], "'b' is among these but not among those, and 'c' is among those"),
        (["a"], ["a", "c"], "^'c' is among those but not among these"),
        (["1.10"], ["1.1"], "not among"),
        (["new york"], ["new  york"], "not among"),
        (["ab", "x"], ["AB", "Ab", "x"], "'ab' is among those twice, as 'AB' and 'Ab'"),
        (["a", "A"], ["a"], "'a' is among these twice"),
        (["a"], ["a", "A"], "'a' is among those twice"),
        (["a", "a", "b"], ["b", "a", "a"], "twice"),
    ],
)
def test_tables_must_match_in_full(wanted, given, message):
    with pytest.raises(ValueError, match=message):
        match_labels(wanted, given, "these", "those")


def test_looking_one_label_up():
    columns = Labels(["Price", "price", "Fuel", 2])
    assert [columns.position(label, "q", "them") for label in ("price", "FUEL", "2")] == [1, 2, 3]
    with pytest.raises(ValueError, match="include 'Price' and 'price'"):
        columns.position("PRICE", "query", "the columns")
    with pytest.raises(KeyError, match=r"query names 'fule'.*did you mean 'Fuel'"):
        columns.position("fule", "query", "the columns")


def test_keys_are_united_in_any_order():
    for axes in permutations([["USA", 1], ["uk", "usa "], ["1", "UK", "Peru"], ["x", "X"], ["X"]]):
        united, at = unite_labels(axes, "P")
        assert len(united) == 6
        assert at["USA"] == at["usa "] and at["uk"] == at["UK"] and at[1] == at["1"]
        assert at["x"] != at["X"] and united[at["Peru"]] == "Peru"


@pytest.mark.parametrize("axes", [[["a", "A"], ["a "]], [[1.1], ["1.1"], ["1.10"]]])
def test_a_key_that_is_like_two_is_refused(axes):
    for ordered in permutations(axes):
        with pytest.raises(ValueError, match="spell each in one way"):
            unite_labels(ordered, "P")


def test_numpy_labels_equal_pythons():
    assert match_labels(np.arange(3), [2, 0, 1], "these", "those").tolist() == [1, 2, 0]
