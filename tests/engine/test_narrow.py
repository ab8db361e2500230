"""Rows of int8, uint8 and float16 score as the same rows of floats do, without being widened."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import resemblance as rs
from measure_cases import WEIGHTS
from resemblance import measures as m

SIGNED = [m.dot, m.cosine, m.euclidean, m.manhattan, m.chebyshev, m.canberra, m.pearson]
SIGNED += [m.cosine.on(range(2, 40)), m.from_terms(lambda x, y: abs(x - y) ** 3)]
UNSIGNED = [m.fuzzy_asm(**WEIGHTS), m.vector_asm(**WEIGHTS), m.fuzzy_jaccard, *SIGNED[:4]]
CASES = [("int8", measure) for measure in SIGNED] + [("uint8", measure) for measure in UNSIGNED]
CASES += [("float16", measure) for measure in SIGNED[:4]]


def rows(rng, dtype, count, width):
    if dtype == "float16":
        return (rng.normal(size=(count, width)) * 10.0 ** rng.integers(-7, 4, width)).astype(dtype)
    ends = np.iinfo(dtype)
    return rng.integers(ends.min, ends.max, (count, width), dtype, endpoint=True)


@pytest.mark.parametrize(("dtype", "measure"), CASES)
def test_every_call_equals_that_on_floats(isa, rng, dtype, measure):
    X, Y = rows(rng, dtype, 15, 75), rows(rng, dtype, 233, 75)
    Y[7], Y[8] = X[0], 0
    A, B = X.astype(float), Y.astype(float)
    index, wide = rs.Index(Y, measure=measure), rs.Index(B, measure=measure)
    expected = wide.pairwise(A)
    assert_array_equal(rs.pairwise(X, Y, measure=measure), expected)
    assert_array_equal(index.pairwise(X[:1]), expected[:1])
    assert_array_equal(index.pairwise(A), expected)
    assert_array_equal(wide.pairwise(X), expected)
    assert_array_equal(index.pairwise(), wide.pairwise())
    assert_array_equal(index.nearest(k=3).indices, wide.nearest(k=3).indices)
    bar = np.nanmedian(expected)
    assert_array_equal(index.pairs(threshold=bar).scores, wide.pairs(threshold=bar).scores)
    assert_array_equal(rs.paired(X, Y[:15], measure=measure), rs.paired(A, B[:15], measure=measure))


@pytest.mark.parametrize("dtype", ["int8", "uint8"])
@pytest.mark.parametrize("width", [33, 64, 513, 1025, 70_001])
def test_sums_of_the_largest_bytes_are_exact_at_any_depth(isa, rng, dtype, width):
    X = rows(rng, dtype, 7, width)
    X[0], X[1] = np.iinfo(dtype).min, np.iinfo(dtype).max
    whole = X.astype(np.int64)
    gaps = abs(whole[:, None] - whole)
    for measure, expected in (
        (m.dot, whole @ whole.T),
        (m.manhattan, gaps.sum(axis=2)),
        (m.euclidean, np.sqrt((gaps**2).sum(axis=2))),
    ):
        index = rs.Index(X, measure=measure)
        assert_array_equal(index.pairwise(X), expected)
        assert_array_equal(index.pairwise(X[:2]), expected[:2])
        assert_array_equal(index.pairwise(X, dtype="float32"), expected.astype(np.float32))


def test_float32_scores_of_ratings_are_those_of_float32_rows(isa, rng):
    X, measure = rng.integers(0, 6, (450, 200), np.uint8), m.fuzzy_asm(**WEIGHTS)
    assert_array_equal(
        rs.pairwise(X, measure=measure, dtype="float32"),
        rs.pairwise(X.astype(np.float32), measure=measure),
        strict=True,
    )


def test_sides_of_different_types_and_strides(rng):
    X, Y = rows(rng, "int8", 90, 100)[:, ::2], np.asfortranarray(rows(rng, "uint8", 90, 50))
    assert_array_equal(rs.pairwise(X, Y, measure=m.dot), X.astype(int) @ Y.T.astype(int))


@pytest.mark.parametrize(
    ("dtype", "value"), [("int8", -1), *(("float16", v) for v in (-1, np.nan, -np.nan, np.inf))]
)
def test_a_bad_cell_is_named(dtype, value):
    X = np.ones((200, 40), dtype)
    X[5, 6] = value
    with pytest.raises(ValueError, match=r"X\[5, 6\]"):
        rs.nearest(X, measure=m.fuzzy_jaccard)


@pytest.mark.parametrize("dtype", ["int8", "uint8", "float16"])
def test_narrow_rows_are_not_copied(rng, dtype):
    Y = rows(rng, dtype, 4000, 256)
    rs.nearest(Y[:5], Y, measure=m.cosine)
    tracemalloc.start()
    rs.nearest(Y[:5], Y, measure=m.cosine)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < Y.nbytes / 4
