"""Columns that a measure names, and the remedies that its errors name."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import resemblance as rs
from resemblance import measures as m
from resemblance.engine._plan import Plan

TABLE = pd.DataFrame([[0, 0, 0], [1, 10, 100]], columns=["Price ", "2019", "size"])


def distance(measure, table=TABLE):
    return np.asarray(rs.pairwise(table, measure=measure))[0, 1]


@pytest.mark.parametrize(
    ("key", "gap"), [("Price ", 1), ("price", 1), (" SIZE", 100), (2019, 10), (np.int64(2), 100)]
)
def test_keys_follow_the_rule_for_labels(key, gap):
    assert distance(m.manhattan.on([key])) == gap
    assert distance(m.manhattan.weighted({key: 2})) == 111 + gap


def test_an_exact_name_wins_and_a_doubtful_one_is_refused():
    table = TABLE.set_axis(["ab", "AB", "c"], axis=1)
    assert distance(m.manhattan.on(["AB"]), table) == 10
    with pytest.raises(ValueError, match="'ab' and 'AB'"):
        distance(m.manhattan.on(["Ab"]), table)
    with pytest.raises(ValueError, match="weighs column 'C' twice"):
        distance(m.manhattan.weighted({"c": 2, "C": 3}), table)
    with pytest.raises(KeyError, match="did you mean 'size'"):
        distance(m.manhattan.on(["sise"]))


def test_numbered_columns_have_no_positions():
    with pytest.raises(KeyError, match="names 0"):
        distance(m.manhattan.on([0]), TABLE.set_axis([5, 6, 7], axis=1))


def test_keys_and_weights_in_any_container():
    polars, arrow, xarray = map(pytest.importorskip, ("polars", "pyarrow", "xarray"))
    for column in (np.array, pd.Series, polars.Series, arrow.array, xarray.DataArray):
        assert distance(m.manhattan.on(column(["size", "price"]))) == 101
        assert distance(m.manhattan.weighted(column([3, 2, 1]))) == 123
    named = pd.Series({"size": 2, "price": 3})
    for weights in (named, xarray.DataArray(named)):
        assert distance(m.manhattan.weighted(weights)) == 213


@pytest.mark.parametrize(
    ("measure", "read"),
    [
        (m.jaccard.on(["c"]).negated(), [2]),
        (m.cosine.on([0]).on(["d", "b"]).mapped(np.sqrt), [3]),
        (m.euclidean.on(["a"]) & m.manhattan.on(["d"]), [0, 3]),
        (m.fuzzy_dice.weighted([0, 1, 2, 0]), [1, 2]),
        (m.euclidean.on(["a"]).normalized(), None),
        (m.euclidean.on(["a"]) & m.manhattan, None),
    ],
)
def test_a_plan_knows_the_columns_that_it_reads(measure, read):
    assert Plan(measure.expression, False, "dense", 4, tuple("abcd")).columns == read


def test_a_model_of_very_many_groups(rng):
    X = rng.random((2, 600))
    bashon = m.bashon([[i] for i in range(600)], common=1, x_only=1, y_only=1)
    assert pickle.loads(pickle.dumps(bashon))(*X) == pytest.approx((X.min(0) / X.max(0)).mean())


def test_rounding_noise_is_not_refused():
    assert m.one_minus([1 + 2e-16, -1e-12]).tolist() == [0, 1]
    assert m.manhattan.to_similarity(maximum=1 - 1e-10)([0], [1]) == 0
    with pytest.raises(ValueError, match="from 0 to 1"):
        m.one_minus([1.001])


WIDE_SCALE = m.cosine.negated(negation=m.reversed_scale(-1, 2))
OFF_UNIT = sparse.csr_array([[2.0, 0], [1, -1]])


@pytest.mark.parametrize(
    ("refused", "remedy", "mended"),
    [
        (lambda: m.cosine**2, r"\.to_similarity\(\)", lambda: m.cosine.to_similarity() ** 2),
        (
            lambda: m.jaccard & m.euclidean,
            r"\.to_similarity\(\)",
            lambda: m.jaccard & m.euclidean.to_similarity(),
        ),
        (
            lambda: m.aggregate([m.cosine] * 2, how="product"),
            r"\.to_similarity\(\)",
            lambda: m.aggregate([m.cosine.to_similarity()] * 2, how="product"),
        ),
        (m.jaccard.correlation, r"\.cosymmetrize\(\)", m.jaccard.cosymmetrize().correlation),
        (m.vector_dice.negated, "negation=", lambda: m.vector_dice.negated(negation=m.one_minus)),
        (
            lambda: m.euclidean.to_similarity("linear"),
            "maximum=",
            lambda: m.euclidean.to_similarity("linear", maximum=2),
        ),
        (
            lambda: m.fuzzy_dice.negated()([2], [1]),
            "another negation=",
            lambda: m.fuzzy_dice.negated(negation=m.reversed_scale(1, 5))([2], [1]),
        ),
        (
            lambda: rs.pairwise(OFF_UNIT, measure=WIDE_SCALE),
            "dense rows",
            lambda: rs.pairwise(OFF_UNIT.toarray(), measure=WIDE_SCALE),
        ),
    ],
)
def test_the_remedy_that_an_error_names_works(refused, remedy, mended):
    with pytest.raises(ValueError, match=remedy):
        refused()
    assert mended() is not None


def test_a_remedy_that_would_not_work_is_not_named():
    with pytest.raises(ValueError, match="not consistent"):
        m.fuzzy_dice.correlation()


def test_laws_are_checked_on_the_columns_that_a_measure_reads():
    table = pd.DataFrame({"x": [0.1, 0.5, 0.9], "y": [1, 0.2, 0], "note": ["u", "v", "w"]})
    measure = m.fuzzy_dice.on(["x", "y"])
    report = m.check(measure, table)
    assert report["symmetric"] and report["cosymmetric"].holds is False
    assert "'note'" in report["monotone"].reason
    assert m.same_order(measure, m.fuzzy_jaccard.on(["x", "y"]), table)
    assert m.entropy(measure, table).tolist() == m.entropy(m.fuzzy_dice, table[["x", "y"]]).tolist()


def test_laws_are_checked_on_tokens():
    report = m.check(m.dice, [{"a"}, {"a", "b"}, {"b"}])
    assert report["monotone"] and report["strictly_reflexive"] and not report["triangle"]
    assert report["cosymmetric"].holds is None and report["consistent"].holds is None
