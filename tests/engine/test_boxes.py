"""Searches among many rows of few features equal the full matrix, bit for bit."""

import numpy as np
import pytest

import resemblance as rs
from resemblance import measures as m

ROWS = 6_789
MEASURES = {
    "euclidean": m.euclidean,
    "chebyshev": m.chebyshev,
    "minkowski": m.minkowski(1.5),
    "weighted": m.manhattan.weighted([3, 0, 0.1]),
    "cosine": m.cosine,
    "fuzzy": m.fuzzy_asm(common=1, x_only=0.2, y_only=0.8),
    "vector": m.vector_asm(common=1, x_only=0.7, y_only=0.1),
    "ring": m.from_sums(lambda x, y: abs(x.gaps(y, 2) - 0.01), kind="distance"),
    "farthest": m.from_sums(lambda x, y: x.gaps(y, 1), kind="score"),
}


def awkward(kind, rng):
    points = rng.random((ROWS, 3))
    if kind == "duplicates":
        return np.floor(points * 6) / 8
    if kind == "offset":
        return 1e6 + points
    if kind == "outliers":
        points[rng.integers(ROWS, size=30)] *= 1e7
    if kind == "tiny":
        points[::2] *= 1e-25
    return points


def assert_equals_scan(X, Y, measure, k, every=97):
    """`Y` may be None. Only some rows are compared, since the matrix is large."""
    base = X if Y is None else Y
    chosen = np.arange(0, len(X), every)
    scores = rs.pairwise(X[chosen], base, measure=measure)
    sign = 1 if measure.kind in ("distance", "dissimilarity") else -1
    keys = sign * scores
    if Y is None:
        keys[np.arange(len(chosen)), chosen] = np.inf
    best = np.argsort(keys, axis=1, kind="stable")[:, :k]
    found = rs.nearest(X, Y, measure=measure, k=k)
    np.testing.assert_array_equal(found.indices[chosen], best)
    np.testing.assert_array_equal(found.scores[chosen], np.take_along_axis(scores, best, 1))

    if Y is not None:
        threshold = np.sort(keys, axis=None)[5 * len(chosen)]
        pairs = rs.pairs(X, Y, measure=measure, threshold=sign * threshold)
        kept = pairs.rows % every == 0
        rows, columns = np.nonzero(keys <= threshold)
        np.testing.assert_array_equal(pairs.rows[kept], chosen[rows])
        np.testing.assert_array_equal(pairs.columns[kept], columns)
        np.testing.assert_array_equal(pairs.scores[kept], scores[rows, columns])


@pytest.mark.parametrize("name", MEASURES)
@pytest.mark.parametrize("kind", ["uniform", "duplicates", "offset", "outliers", "tiny"])
def test_awkward_rows(name, kind, rng):
    Y = awkward(kind, rng).astype(np.float32 if len(name + kind) % 2 else np.float64)
    assert_equals_scan(Y[rng.integers(ROWS, size=2500)], Y, MEASURES[name], 7, every=101)


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.uint8])
@pytest.mark.parametrize("k", [1, 130])
def test_rows_against_themselves(isa, dtype, k, rng):
    X = np.floor(rng.random((ROWS, 2)) * 100).astype(dtype)
    assert_equals_scan(X, None, m.euclidean, k, every=211)


def test_pairs_match_a_kd_tree(rng):
    from scipy.spatial import KDTree

    X = rng.integers(0, 60, (ROWS, 3)).astype(float)
    pairs = rs.pairs(X, measure=m.euclidean, threshold=2)
    assert set(zip(pairs.rows, pairs.columns, strict=True)) == KDTree(X).query_pairs(2)


def test_rows_that_boxes_cannot_help_are_scanned_once(rng):
    Y = rng.random((2100, 16), np.float32)
    assert_equals_scan(rng.random((2500, 16), np.float32), Y, m.euclidean, 5, every=3)


def test_an_index_answers_alike_before_and_after_it_builds_boxes(rng):
    Y = np.floor(rng.random((ROWS, 2)) * 30)
    index = rs.Index(Y, measure=m.manhattan)
    for query in rng.random((5, 2)) * 30:
        expected = np.argsort(abs(Y - query).sum(1), kind="stable")[:20]
        np.testing.assert_array_equal(index.nearest(query, k=20).indices[0], expected)


def test_a_formula_that_fails_far_away_is_still_refused(rng):
    measure = m.from_sums(lambda x, y: 1 - x.gaps(y, 1), kind="similarity")
    Y = rng.random((ROWS, 2)) / 4
    Y[777] = 5
    with pytest.raises(ValueError, match=r"Y\[777\]"):
        rs.nearest(Y[1000:], Y, measure=measure)


def test_a_million_points(rng):
    """A scan of these pairs would outlast any run of the tests."""
    X = rng.permutation(np.indices((100, 100, 100), np.float32).reshape(3, -1).T)
    assert (rs.nearest(X, measure=m.euclidean, k=3).scores == 1).all()
