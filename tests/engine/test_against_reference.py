"""Every measure, in every layout and call, on every instruction set."""

import numpy as np
import pytest

import resemblance as rs
from measure_cases import (
    ALL,
    SETS,
    assert_close,
    assert_searches_match_matrix,
    in_layout,
    random_rows,
)

LAYOUTS = ["float64", "float32", "sparse", "sparse32", "bits"]
# Around the widths of vectors, panels, tiles and depth blocks.
SHAPES = [(1, 1, 1), (7, 17, 3), (13, 65, 33), (5, 31, 257), (97, 9, 70), (3, 530, 16)]
FOLDS = ["crisp_asm", "yule_q", "fuzzy_asm", "complement_asm", "vector_asm", "cosine", "euclidean"]


def rows_for(rng, name, layout, count, width, density=0.5):
    rows = random_rows(rng, name, count, width, density)
    return (rows != 0).astype(float) if layout == "bits" else rows


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("name", ALL)
def test_every_call(isa, rng, name, layout):
    measure, reference = ALL[name]
    for rows, columns, width in SHAPES:
        A, B = (rows_for(rng, name, layout, count, width) for count in (rows, columns))
        X, Y, expected = in_layout(A, layout), in_layout(B, layout), reference(A, B)
        assert_close(rs.pairwise(X, Y, measure=measure), expected)
        n = min(rows, columns)
        assert_close(rs.paired(X[:n], Y[:n], measure=measure), np.diagonal(expected))
        assert_close(measure(X[[0]] if "sparse" in layout else X[0], Y[[0]]), expected[0, 0])
        assert_close(measure(A[-1], B[-1]), expected[-1, -1])
    assert_searches_match_matrix(X, Y, measure)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("name", [*FOLDS, "pearson", "manhattan"])
def test_rows_against_themselves(isa, rng, name, layout):
    measure, reference = ALL[name]
    A = rows_for(rng, name, layout, 401, 61)
    X = in_layout(A, layout)
    scores = rs.pairwise(X, measure=measure, threads=3)
    assert_close(scores, reference(A, A))
    # The mirrored half, and a pair scored among other rows, round as the plain computation does.
    np.testing.assert_array_equal(
        scores, rs.pairwise(X, in_layout(A, layout), measure=measure, threads=1)
    )
    np.testing.assert_array_equal(
        scores[300:303, 7:9], rs.pairwise(X[300:303], X[7:9], measure=measure)
    )
    assert_searches_match_matrix(X, None, measure, threads=3)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("name", ALL)
def test_exact_promises(isa, rng, name, layout):
    measure = ALL[name][0]
    X = in_layout(rows_for(rng, name, layout, 20, 300), layout)
    scores = rs.pairwise(X, measure=measure)
    if measure.properties.get("symmetric"):
        np.testing.assert_array_equal(scores, scores.T)
    if measure.properties.get("reflexive"):
        equal = np.r_[np.diagonal(scores), scores[2, 5], rs.paired(X, X, measure=measure)]
        assert set(equal[~np.isnan(equal)]) == {0 if measure.lower_is_better else 1}
    if measure.kind == "score":
        return
    assert np.nanmin(scores) >= (-1 if measure.kind == "correlation" else 0)
    assert measure.kind == "distance" or np.nanmax(scores) <= 1


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", SETS)
def test_set_scores_are_identical_in_every_layout(rng, name, dtype):
    measure, A = SETS[name][0], random_rows(rng, name, 30, 77)
    scores = rs.pairwise(A, measure=measure, dtype=dtype)
    for layout in [*LAYOUTS, "bool"]:
        X = in_layout(A, layout)
        np.testing.assert_array_equal(rs.pairwise(X, A, measure=measure, dtype=dtype), scores)
        np.testing.assert_array_equal(rs.pairwise(X, measure=measure, dtype=dtype), scores)
        pairs = rs.paired(X, A[::-1], measure=measure, dtype=dtype)
        np.testing.assert_array_equal(pairs, np.diagonal(scores[:, ::-1]))
    assert measure(A[8].astype(dtype), A[9].astype(dtype)) == scores[8, 9]


@pytest.mark.parametrize("name", ALL)
def test_very_sparse_rows_rank_those_that_share_nothing(isa, rng, name):
    measure, reference = ALL[name]
    A, B = (random_rows(rng, name, count, 300, 0.004) for count in (20, 1300))
    B[3] = 0
    X, Y = in_layout(A, "sparse"), in_layout(B, "sparse")
    assert_close(rs.pairwise(X, Y, measure=measure), reference(A, B))
    assert_searches_match_matrix(X, Y, measure, k=30)
    assert_searches_match_matrix(X, Y[10:], measure, k=2, dtype=np.float32)


@pytest.mark.parametrize(("width", "density"), [(100, 0.1), (700, 0.5)])
@pytest.mark.parametrize(
    "name", ["jaccard", "crisp_asm", "negative_matching", "yule_q", "euclidean", "pearson"]
)
def test_bit_searches_that_skip_most_rows(isa, rng, name, width, density):
    measure = ALL[name][0]
    # Few distinct sizes make the filter pay on a small base.
    pattern = np.arange(width) < width * density
    B = rng.permuted(np.tile(pattern, (20_003, 1)), axis=1)
    B[::7, :3], B[5], B[-1] = True, False, B[0]
    assert_searches_match_matrix(B[:40], B, measure, threads=3)
    assert_searches_match_matrix(B[1], B, measure, dtype=np.float32)


@pytest.mark.parametrize("k", [1, 8, 50, 128, 129, 700, 2000])
@pytest.mark.parametrize("name", ["jaccard", "pearson", "euclidean"])
def test_short_and_long_rankings_with_ties(isa, rng, name, k):
    X = (rng.random((1100, 7)) < 0.5).astype(np.float32 if k % 2 else np.float64)
    assert_searches_match_matrix(X[:300], X, ALL[name][0], k=k, threads=3)
    assert_searches_match_matrix(X[:300], None, ALL[name][0], k=k)


@pytest.mark.parametrize("name", FOLDS)
def test_one_query_rounds_as_many_do(isa, rng, name):
    measure, X = ALL[name][0], random_rows(rng, name, 1100, 300)
    expected = rs.pairwise(X[:3], X, measure=measure)[2:]
    np.testing.assert_array_equal(rs.pairwise(X[2], X, measure=measure), expected)


@pytest.mark.parametrize("name", ["jaccard", "crisp_asm"])
def test_full_bit_rows_against_themselves(isa, rng, name):
    (measure, reference), B = ALL[name], rng.random((1100, 2000)) < 0.5
    assert_close(rs.pairwise(B, measure=measure), reference(B, B))
    assert_searches_match_matrix(B, None, measure, dtype=np.float32, threads=3)


def test_bit_search_of_rows_against_themselves(rng):
    assert_searches_match_matrix(rng.random((2600, 40)) < 0.3, None, ALL["jaccard"][0], threads=3)


def test_counts_above_one_and_two_bytes(isa, rng):
    B = rng.random((9, 70_001)) < np.linspace(0.003, 1, 9)[:, None]
    measure, reference = ALL["crisp_asm"]
    assert_close(rs.pairwise(B, measure=measure), reference(B, B))


@pytest.mark.parametrize("layout", ["float32", "sparse32"])
@pytest.mark.parametrize("name", ["vector_asm", "euclidean", "manhattan", "pearson"])
def test_near_duplicates_do_not_cancel(isa, rng, name, layout):
    measure, reference = ALL[name]
    A = (1000 + rng.random(200) + 1e-2 * rng.random((30, 200))).astype(np.float32).astype(float)
    assert_close(rs.pairwise(in_layout(A, layout), measure=measure), reference(A, A))
