"""Condensed and sparse results, as SciPy takes them."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.cluster.hierarchy import linkage
from scipy.sparse import csgraph
from scipy.spatial.distance import pdist, squareform

import resemblance as rs
from measure_cases import ALL, in_layout, random_rows
from resemblance import measures as m


@pytest.mark.parametrize("count", [0, 1, 2, 33, 700])
@pytest.mark.parametrize(
    ("name", "layout"),
    [
        *(("canberra", "float64"), ("euclidean", "float32"), ("jensen_shannon", "float32")),
        *(("manhattan", "sparse"), ("cosine", "sparse32"), ("pearson", "float64")),
        *(("jaccard", "bits"), ("yule_q", "bool")),
    ],
)
def test_condensed_is_the_upper_triangle(rng, name, layout, count):
    X, measure = in_layout(random_rows(rng, name, count, 40, 0.1), layout), ALL[name][0]
    expected = rs.pairwise(X, measure=measure)[np.triu_indices(count, 1)]
    out = np.full_like(expected, -7)
    assert rs.pairwise(X, measure=measure, condensed=True, out=out, threads=3) is out
    np.testing.assert_array_equal(out, expected)
    found = rs.Index(X, measure=measure).pairwise(condensed=True)
    np.testing.assert_array_equal(found, expected, strict=True)


def test_condensed_reaches_every_pair_of_many_bit_rows_and_of_very_sparse_ones(rng):
    B = rng.random((2600, 24)) < 0.3
    S = sparse.random_array((600, 5000), density=0.001, format="csr", random_state=rng)
    for X in (rs.Bits.from_dense(B), S != 0):
        expected = squareform(rs.pairwise(X, measure=m.jaccard), checks=False)
        out = np.full_like(expected, -7)
        rs.pairwise(X, measure=m.jaccard, condensed=True, out=out)
        np.testing.assert_array_equal(out, expected)


def test_condensed_goes_into_linkage(rng):
    table = pd.DataFrame(rng.random((60, 5)), index=[f"r{i}" for i in range(60)])
    ours = linkage(rs.pairwise(table, measure=m.canberra, condensed=True), "average")
    np.testing.assert_allclose(ours, linkage(pdist(table, "canberra"), "average"))


def test_condensed_needs_no_memory_beside_out(rng, tmp_path):
    X = rng.random((1500, 3))
    out = np.memmap(tmp_path / "scores", np.float32, "w+", shape=1500 * 1499 // 2)
    tracemalloc.start()
    rs.pairwise(X, measure=m.euclidean, condensed=True, out=out)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < out.nbytes / 8
    np.testing.assert_allclose(out, pdist(X), rtol=1e-6)


def test_what_condensed_refuses():
    X = np.eye(3)
    with pytest.raises(ValueError, match="symmetrize"):
        rs.pairwise(X, measure=m.inclusion, condensed=True)
    assert len(rs.pairwise(X, measure=m.inclusion.symmetrize(), condensed=True)) == 3
    with pytest.raises(ValueError, match="against itself"):
        rs.pairwise(X, X, measure=m.jaccard, condensed=True)
    with pytest.raises(ValueError, match="against itself"):
        rs.Index(X, measure=m.jaccard).pairwise(X, condensed=True)
    for out, why in ((np.empty((3, 3)), "shape"), (np.empty(6)[::2], "contiguous")):
        with pytest.raises(ValueError, match=why):
            rs.pairwise(X, measure=m.jaccard, condensed=True, out=out)
    with pytest.raises(ValueError, match="too large for float32"):
        rs.pairwise(X * 1e50, measure=m.euclidean, condensed=True, dtype="float32")


def test_pairs_go_into_csgraph():
    found = rs.pairs([[0], [0], [1], [3], [9]], measure=m.euclidean, threshold=2)
    assert (found.shape, found.kind, found.symmetric) == ((5, 5), "distance", True)
    graph = found.to_sparse()
    assert graph.nnz == 8
    assert csgraph.connected_components(graph, connection="strong")[0] == 2
    assert csgraph.dijkstra(graph, indices=3).tolist() == [3, 3, 2, 0, np.inf]


def test_pairs_of_two_tables_or_of_an_asymmetric_measure_are_not_mirrored():
    X = np.array([[1, 0], [1, 1], [0, 0]])
    own = rs.Index(X[:2], measure=m.inclusion).pairs(threshold=1)
    assert own.to_sparse().toarray().tolist() == [[0, 1], [0, 0]]
    other = rs.pairs(X[:1], X, measure=m.jaccard, threshold=0.5)
    assert other.to_sparse().toarray().tolist() == [[1, 0.5, 0]]
    assert rs.pairs(X, measure=m.jaccard, threshold=2).to_sparse().shape == (3, 3)


@pytest.mark.parametrize("container", [np.array, list])
def test_neighbours_go_into_csgraph(container):
    X = container([[0.0], [0.0], [7.0], [8.0], [20.0]])
    graph = rs.nearest(X, measure=m.euclidean, k=1).to_sparse()
    assert (graph.shape, graph.nnz) == ((5, 5), 5)
    assert csgraph.connected_components(graph)[1].tolist() == [0, 0, 1, 1, 1]
    assert rs.nearest(X[:2], X, measure=m.euclidean, k=1).to_sparse().shape == (2, 5)


def test_an_undefined_neighbour_is_no_link():
    assert rs.nearest([[1, 2], [2, 1], [3, 3]], measure=m.pearson).to_sparse().nnz == 2
