"""The kind "score", and `undefined=`."""

import itertools
import pickle

import numpy as np
import pandas as pd
import pytest

import resemblance as rs
from measure_cases import assert_close, assert_searches_match_matrix, in_layout
from resemblance import measures as m
from resemblance.reference import measures as ref

SETS = np.array(list(itertools.product([0.0, 1.0], repeat=6)))
LAYOUTS = ["float64", "float32", "sparse", "sparse32", "bits"]
FORMULAS = {
    "log odds": lambda a, b, c, d: np.log(a * d / (b * c)),
    "odds": lambda a, b, c, d: a * d / (b * c),
    "negative": lambda a, b, c, d: a - 2 * b - 3 * c - 10,
    "ratio": lambda a, b, c, d: a / (a + b),
}
log_odds = m.from_table(FORMULAS["log odds"], kind="score")


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("undefined", [None, np.nan, -2.5])
@pytest.mark.parametrize("name", FORMULAS)
def test_scores_in_every_call(name, undefined, layout):
    measure = m.from_table(FORMULAS[name], kind="score", undefined=undefined)
    with np.errstate(all="ignore"):
        expected = FORMULAS[name](*ref.table(SETS, SETS))
    expected[np.isnan(expected)] = np.nan if undefined is None else undefined
    X = in_layout(SETS, layout)
    assert_close(rs.pairwise(X, measure=measure), expected)
    for k in (3, 63):
        assert_searches_match_matrix(X, None, measure, k=k)
    assert pickle.loads(pickle.dumps(measure)) == measure


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("kind", ["similarity", "dissimilarity", "distance", "correlation"])
@pytest.mark.parametrize("undefined", [np.nan, 0.25])
def test_undefined_serves_equal_rows_too(undefined, kind, layout):
    X = in_layout(SETS, layout)
    for measure in (
        m.from_table(lambda a, b, c, d: a / (a + b), kind=kind, undefined=undefined),
        m.from_fuzzy_sums(lambda a, b, c: a / (a + b), kind=kind, undefined=undefined),
        m.from_vector_sums(lambda a, b, c: a / (a + b), kind=kind, undefined=undefined),
        m.from_sums(lambda x, y: (x @ y) / (x @ x), kind=kind, undefined=undefined),
    ):
        scores = rs.pairwise(X, measure=measure)
        np.testing.assert_array_equal(scores[0], undefined)
        assert_close(scores[1:], ref.inclusion(SETS[1:], SETS))
        assert_searches_match_matrix(X, None, measure)


def test_undefined_must_lie_in_the_range():
    with pytest.raises(ValueError, match="undefined is 2, but must be at most 1"):
        m.from_table(FORMULAS["ratio"], undefined=2)


def test_constructions():
    bounded = log_odds.to_similarity()
    scores = rs.pairwise(SETS, measure=bounded)
    assert (np.nanmin(scores), np.nanmax(scores)) == (0, 1)
    assert m.same_order(log_odds, bounded, SETS)
    assert (log_odds & log_odds.negated()).kind == "score"
    for build in (log_odds.complement, lambda: log_odds**2, lambda: log_odds.symmetrize("product")):
        with pytest.raises(ValueError, match=r"to_similarity\(\)"):
            build()


def test_check():
    report = m.check(log_odds, SETS)
    assert report["symmetric"] and report["cosymmetric"]
    assert report["reflexive"].holds is report["triangle"].holds is None
    assert (
        m.check(m.from_table(FORMULAS["negative"], kind="score"), SETS)["symmetric"].holds is False
    )


def test_estimators_get_distances_in_order():
    from resemblance.sklearn import NeighborsRegressor

    model = NeighborsRegressor(63, measure=log_odds, weights="distance").fit(SETS, SETS[:, 0])
    distances, indices = model.kneighbors()
    np.testing.assert_array_equal(indices, rs.nearest(SETS, measure=log_odds, k=63).indices)
    assert (distances >= 0).all() and (np.diff(distances) >= 0).all()
    assert np.isfinite(model.predict(SETS)).all()


def test_float32_keeps_an_infinite_score_and_refuses_one_that_overflows():
    ratio = m.from_sums(lambda x, y: x.sum() / y.sum(), kind="score")
    assert rs.pairwise([[-1.0]], [[0.0]], measure=ratio, dtype="float32") == -np.inf
    with pytest.raises(ValueError, match="too large for float32"):
        rs.pairwise([[1e30]], [[1e-30]], measure=ratio, dtype="float32")


def test_plot_and_recommender():
    measure = m.contrast(common=1, x_only=0.1, y_only=0.1)
    least, most = rs.plot.surface(measure).collections[0].get_clim()
    assert (least, most) == pytest.approx((-80, 800))
    log = pd.DataFrame({"user": [1, 1, 2, 2, 3], "item": list("ababa"), "rating": [5, 5, 5, 5, 1]})
    model = rs.recommend.ItemNeighbors(measure=m.dot).fit(rs.recommend.Ratings(log))
    assert model.recommend_for({"a": 5})[["item", "score"]].to_numpy().tolist() == [["b", 2]]
