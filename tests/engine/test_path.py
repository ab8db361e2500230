"""What a warm call costs, and the ways in which the path may branch."""

import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import resemblance as rs
from resemblance import _core
from resemblance import measures as m
from resemblance.reference import measures as reference

PACKAGE = str(Path(rs.__file__).parent)


def python_calls(call):
    files = []
    call()
    sys.setprofile(
        lambda frame, event, _: event == "call" and files.append(frame.f_code.co_filename)
    )
    try:
        call()
    finally:
        sys.setprofile(None)
    return sum(file.startswith(PACKAGE) for file in files)


@pytest.mark.parametrize("measure", [m.jaccard, m.cosine, m.pearson, m.euclidean])
@pytest.mark.parametrize("layout", [np.float32, np.int64, np.bool_, rs.Bits.from_dense])
def test_a_warm_nearest_makes_few_python_calls(rng, measure, layout):
    X, Y = layout(rng.random((50, 64)) < 0.3), layout(rng.random((200, 64)) < 0.3)
    index = rs.Index(Y, measure=measure)
    assert python_calls(lambda: rs.nearest(X, Y, measure=measure, threads=1)) <= 35
    assert python_calls(lambda: index.nearest(X)) <= 25


@pytest.mark.parametrize("queries", [1, 2, 3, 12, 13])
@pytest.mark.parametrize("rows", [10, 64, 2100])
def test_bits_score_alike_in_place_and_packed(rng, isa, queries, rows):
    X, Y = rng.random((queries, 333)) < 0.3, rng.random((rows, 333)) < 0.3
    x, y = rs.Bits.from_dense(X), rs.Bits.from_dense(Y)
    assert_allclose(rs.pairwise(x, y, measure=m.jaccard), reference.jaccard(X, Y), rtol=1e-15)
    for measure in (m.inclusion, m.jaccard & m.dice.on(range(70))):
        found, index = rs.nearest(x, y, measure=measure), rs.Index(y, measure=measure)
        assert_array_equal(found.indices, index.nearest(x).indices)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("width", [1, 3, 16, 37])
def test_centring_rows(rng, isa, dtype, width):
    X = rng.normal(size=(5, width)).astype(dtype)
    X[0] = 0.1
    centred = _core.arrays.centred(X, _core.Job())
    assert_allclose(centred, reference.centred(X), atol=8 * np.finfo(dtype).eps)
    assert not centred[0].any()


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(("base", "query"), [(1, 1e30), (1e30, 1), (1e-30, 1e-30)])
def test_an_index_takes_extreme_rows_on_either_side(rng, layout, base, query):
    X = rng.random((6, 5), np.float32)
    index = rs.Index(layout(X * np.float32(base)), measure=m.cosine)
    for scale in (query, 1, query):
        scores = index.pairwise(layout(X * np.float32(scale)))
        assert scores.dtype == np.float32
        assert_allclose(scores, reference.cosine(X, X), atol=1e-6)


def test_sparse_rows_make_few_python_calls_too():
    X = sparse.csr_array(np.eye(9))
    assert python_calls(lambda: rs.nearest(X, X, measure=m.cosine)) <= 35
