"""Scores over the features that both rows know."""

import pickle
import tracemalloc

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.metrics.pairwise import nan_euclidean_distances
from sklearn.neighbors import KNeighborsRegressor

import resemblance as rs
from resemblance import dask as lazy
from resemblance import measures as m
from resemblance.reference import measures as plain
from resemblance.reference.tables import skip_missing
from resemblance.sklearn import NeighborsRegressor

NAN = np.nan
ASM = {"common": 0.5, "x_only": 0.2, "y_only": 0.3}
# Each with the root under which it is a plain sum, or 0.
OF_NUMBERS = [
    (m.euclidean, 2),
    (m.manhattan, 1),
    (m.minkowski(2.5), 2.5),
    (m.canberra, 1),
    (m.from_terms(lambda x, y: (x < y) + abs(x - y) + 1, kind="distance"), 1),
    (m.from_terms(lambda x, y: x * y + 1, kind="score"), 0),
    (m.minkowski(np.inf), 0),
    (m.hamming, 0),
    (m.n_features, 0),
    (m.cosine, 0),
    (m.pearson, 0),
    (m.pearson.mapped(np.log), 0),
    (m.pearson.to_similarity().correlation(), 0),
    (m.bhattacharyya, 0),
    (m.fuzzy_dice.complement(), 0),
    (m.vector_asm(**ASM), 0),
    (m.fuzzy_asm(**ASM, difference="complement"), 0),
    (m.fuzzy_jaccard.negated(), 0),
    (m.from_sums(lambda x, y: x.gaps(y) / (x.sum() + y.sum()), kind="distance"), 0),
    (m.from_sums(lambda x, y: x.map(np.exp) @ x - y.sum(), kind="score"), 0),
    (m.aggregate([m.cosine, m.pearson]), 0),
]


def gappy(rows, width, seed=0, known=0.6):
    random = np.random.default_rng(seed)
    X = random.integers(1, 11, (rows, width)) / 10
    X[random.random(X.shape) > known] = NAN
    X[0] = NAN
    return X


def as_sparse(X):
    return sparse.csr_array(np.nan_to_num(X))


def test_known_values():
    assert m.jaccard.skip_missing()([1, NAN, 0, 1], [1, 1, 1, NAN]) == 0.5
    assert m.n_features.skip_missing()([1, None, 0, 1], [1, 1, 1, pd.NA]) == 2
    assert m.euclidean.skip_missing()([3, NAN, NAN, 6], [1, NAN, 4, 5]) == np.sqrt(10)
    assert m.cosine.skip_missing(missing_values=0)([3, 4, 0], [3, 0, 4]) == 1
    assert m.manhattan.skip_missing(missing_values=-9)([-9, 1, NAN], [5, 3, 1]) == 6
    assert m.manhattan.skip_missing()(np.ma.array([7, 1], mask=[1, 0]), [5, 3]) == 4
    assert np.isnan(m.cosine.skip_missing(min_shared=2)([1, NAN], [1, 2]))


@pytest.mark.parametrize(("measure", "root"), OF_NUMBERS, ids=lambda v: getattr(v, "name", ""))
def test_a_pair_scores_as_its_shared_features_do(measure, root):
    X, Y = gappy(9, 11), gappy(13, 11, seed=1)
    expected = skip_missing(measure, X, Y, 2, root)
    for given, value in ((np.asarray, NAN), (np.nan_to_num, 0), (as_sparse, 0)):
        own = pickle.loads(pickle.dumps(measure.skip_missing(2, value)))
        assert own == measure.skip_missing(2, value)
        assert_allclose(rs.pairwise(given(X), given(Y), measure=own), expected, 1e-9, 1e-12)
        assert_allclose(
            rs.pairwise(given(X[3:4]), given(Y), measure=own)[0], expected[3], 1e-9, 1e-12
        )
        assert_allclose(
            rs.paired(given(X), given(Y[:9]), measure=own), expected.diagonal(), 1e-9, 1e-12
        )


@pytest.mark.parametrize("measure", [m.jaccard, m.yule_q, m.simple_matching, m.inclusion])
def test_sets(measure):
    X = np.round(gappy(12, 20))
    expected = skip_missing(measure, X, X)
    for given in (X, sparse.csr_array(X)):
        assert_allclose(rs.pairwise(given, measure=measure.skip_missing()), expected)
    bits = X[1:] > 0
    assert_allclose(
        rs.pairwise(bits, measure=measure.skip_missing()), rs.pairwise(bits, measure=measure)
    )


@pytest.mark.parametrize("measure", [m.euclidean, m.pearson, m.cosine, m.fuzzy_jaccard, m.canberra])
def test_a_weight_counts_a_column_so_many_times(measure):
    X, weights = gappy(14, 6), [1, 3, 0, 2, 1, 5]
    expected = rs.pairwise(np.repeat(X, weights, axis=1), measure=measure.skip_missing())
    assert_allclose(
        rs.pairwise(X, measure=measure.weighted(weights).skip_missing()), expected, 1e-9, 1e-12
    )
    corated = measure.skip_missing(missing_values=0).weighted(weights)
    assert_allclose(rs.pairwise(as_sparse(X), measure=corated), expected, 1e-9, 1e-12)


def test_min_shared_counts_features_whatever_their_weights():
    assert m.manhattan.skip_missing().weighted([0.25, 0.25])([1, NAN], [3, 4]) == 1
    assert np.isnan(m.manhattan.skip_missing(2).weighted([5, 1])([1, NAN], [3, 4]))


def test_it_commutes_with_other_constructions():
    X = gappy(8, 7)
    for build in (
        lambda s: s.to_similarity("gaussian"),
        lambda s: s.on([0, 2, 3]),
        lambda s: s.mapped(np.log),
    ):
        inner, outer = build(m.euclidean.skip_missing()), build(m.euclidean).skip_missing()
        assert_allclose(rs.pairwise(X, measure=inner), rs.pairwise(X, measure=outer))


@pytest.mark.parametrize("offset", [0, 2.0**40])
def test_pearson_equals_pandas_at_any_offset_and_on_constant_cells(offset):
    X = np.round(gappy(150, 9, known=0.5) * 4) + 1
    expected = pd.DataFrame(X).T.corr()
    # A cell that no other row shares draws a row's mean far from the shared ones.
    X = np.hstack([(X + offset) * (1 if offset else 0.1), np.where(np.eye(150), 1e15, NAN)])
    apart = ~np.eye(150, dtype=bool)
    for given, value in ((X, NAN), (as_sparse(X), 0)):
        scores = rs.pairwise(given, measure=m.pearson.skip_missing(missing_values=value))
        assert_allclose(scores[apart], expected.to_numpy()[apart], 1e-9, 1e-12)
        assert_array_equal(scores, scores.T)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_euclidean_equals_scikit_learn(dtype):
    X = gappy(130, 300).astype(dtype)
    scores = rs.pairwise(X, measure=m.euclidean.skip_missing())
    assert scores.dtype == dtype
    assert_allclose(scores, nan_euclidean_distances(X.astype(float)), 1e-5)


@pytest.mark.parametrize("measure", [m.pearson, m.euclidean, m.cosine])
def test_every_call_agrees_and_undefined_ranks_last(measure):
    X = gappy(300, 200, known=0.02)
    for given, own in ((X, measure.skip_missing()), (as_sparse(X), measure.skip_missing(1, 0))):
        scores = rs.pairwise(given, measure=own)
        indices, _ = plain.nearest(scores, 40, own.lower_is_better, True)
        assert_array_equal(rs.nearest(given, measure=own, k=40).indices, indices)
        assert_array_equal(rs.Index(given, measure=own).nearest(k=40).indices, indices)
        passing = scores <= 0.9 if own.lower_is_better else scores >= 0.9
        assert len(rs.pairs(given, measure=own, threshold=0.9).rows) == np.triu(passing, 1).sum()
        blocks = da.from_array(given, (120, -1), asarray=False)
        assert_allclose(lazy.pairwise(blocks, measure=own).compute(), scores)


def test_estimators_and_check():
    X = np.where(np.isnan(gappy(30, 20)), NAN, np.random.default_rng(2).random((30, 20)))[1:]
    y = np.arange(29.0)
    ours = NeighborsRegressor(3, measure=m.euclidean.skip_missing()).fit(X, y)
    assert_allclose(
        ours.predict(X), KNeighborsRegressor(3, metric="nan_euclidean").fit(X, y).predict(X)
    )
    report = m.check(m.euclidean.skip_missing(), [[0, NAN], [0, 5], [NAN, 5], [9, 5], [9, NAN]])
    assert report["symmetric"] and report["reflexive"] and report["cosymmetric"]
    assert report["triangle"].holds is False
    assert "triangle" in repr(report)


def test_wide_ratings_stay_sparse():
    X = sparse.csr_array(([1.0, 2, 4, 3, 1], [0, 7, 10**9, 0, 10**9], [0, 3, 5]), (2, 10**9 + 1))
    tracemalloc.start()
    scores = rs.pairwise(X, measure=m.pearson.skip_missing(missing_values=0))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert scores[0, 1] == -1 and peak < 10**7
    assert m.pearson.skip_missing(missing_values=0)({"a": 1, "b": 2, "c": 9}, {"a": 5, "b": 7}) == 1


def test_refusals():
    with pytest.raises(ValueError, match=r"x\[0, 1\] is nan.*\.skip_missing\(\)"):
        m.cosine([1, NAN], [1, 2])
    for measure in (m.euclidean.normalized(), m.spearman, m.cosine.differenced()):
        with pytest.raises(ValueError, match="depend on others"):
            measure.skip_missing()
    with pytest.raises(ValueError, match=r"x\[0, 2\] is inf"):
        m.cosine.skip_missing()([1, NAN, np.inf], [1, 2, 3])
    with pytest.raises(ValueError, match=r"x\[0, 1\] is -1.0, but this measure needs values of 0"):
        m.fuzzy_dice.skip_missing()([NAN, -1], [1, 2])
    with pytest.raises(ValueError, match=r"x\[0, 1\] is 2.0, but sets"):
        m.jaccard.skip_missing()([NAN, 2], [1, 1])
    with pytest.raises(ValueError, match="transformed to"):
        m.cosine.mapped(lambda v: v / v).skip_missing()([0, 1], [1, 1])
    with pytest.raises(ValueError, match="missing_values=0"):
        m.cosine.skip_missing()({"a": 1}, {"a": 2})
