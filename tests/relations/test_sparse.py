import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.cluster import hierarchy
from scipy.sparse import csgraph

import resemblance as rs
from resemblance import datasets, neuromatrix, relations
from resemblance import measures as m
from resemblance.reference import relations as reference

DTYPES = ["?", "u1", "i2", "u4", "i8", "f4", "f8", "g"]


def graph(rng, shape, density, dtype="f8", steps=None):
    """Random links, of which a few are stored zeros. With `steps` there are many ties."""
    rows, columns = np.nonzero(rng.random(shape) < density)
    values = rng.random(len(rows)) * (rng.random(len(rows)) < 0.9)
    values = np.round(values * steps) / steps if steps else values
    if np.dtype(dtype).kind in "iu":
        values = (values * (np.iinfo(dtype).max // 2)).astype(dtype) | (values > 0.5)
    return sparse.csr_array((values.astype(dtype), (rows, columns)), shape)


def undirected(rng, n, density, dtype="f8", steps=None):
    upper = sparse.triu(graph(rng, (n, n), density, dtype, steps), 1)
    ends = np.append(upper.row, upper.col), np.append(upper.col, upper.row)
    return sparse.csr_array((np.tile(upper.data, 2), ends), (n, n))


def stored(matrix):
    mask = np.zeros(matrix.shape, bool)
    mask[matrix.tocoo().coords] = True
    return mask


def check_product(A, B, tnorm="min", **options):
    found = relations.compose(A, B, tnorm=tnorm, **options)
    values, linked = reference.compose_sparse(A, B, tnorm)
    assert isinstance(found, sparse.csr_array)
    assert_array_equal(found.toarray(), values, strict=True)
    assert_array_equal(stored(found), linked)
    assert found.nnz == linked.sum()
    return found


# The higher density goes to the dense kernel.
@pytest.mark.parametrize("density", [0, 0.03, 0.8])
@pytest.mark.parametrize(
    ("dtype", "tnorm"),
    [(dtype, "min") for dtype in DTYPES]
    + [(dtype, tnorm) for dtype in ("f4", "f8") for tnorm in ("product", "lukasiewicz")],
)
def test_sparse_products_equal_dense_ones(isa, rng, dtype, tnorm, density):
    A, B = graph(rng, (50, 70), density, dtype), graph(rng, (70, 41), density, dtype)
    dense = relations.compose(A.toarray(), B.toarray(), tnorm=tnorm)
    assert_array_equal(check_product(A, B, tnorm).toarray(), dense, strict=True)
    assert_array_equal(relations.compose(A, B.toarray(), tnorm=tnorm), dense, strict=True)
    assert_array_equal(relations.compose(A.toarray(), B, tnorm=tnorm), dense, strict=True)


def test_threads_change_not_even_the_order_of_entries(rng):
    A = graph(rng, (500, 500), 0.05, "i8")
    A = sparse.csr_array((A.data % 200 + 7, A.indices, A.indptr), A.shape)
    alone, shared = check_product(A, A, threads=1), relations.compose(A, A, threads=3)
    assert_array_equal([alone.indices, alone.data], [shared.indices, shared.data])


@pytest.mark.parametrize("form", ["coo", "csc", "lil", "dok"])
def test_every_format_and_mixed_types(rng, form):
    A, B = graph(rng, (9, 9), 0.3, "u1"), graph(rng, (9, 9), 0.3, "f4")
    check_product(sparse.csr_matrix(A).asformat(form), B.asformat(form))


def test_repeated_entries_are_summed_in_a_copy():
    A = sparse.csr_array(([0.25, 0.5, 0.25], [1, 0, 1], [0, 3, 3]), (2, 2))
    assert relations.power(A, 1).toarray().tolist() == [[0.5, 0.5], [0, 0]]
    assert A.indices.tolist() == [1, 0, 1]


@pytest.mark.parametrize("tnorm", reference.TNORMS)
def test_powers_and_transitivity_equal_dense_ones(isa, rng, tnorm):
    for density in (0.01, 0.04, 0.7):
        S = graph(rng, (60, 60), density)
        found = relations.power(S, 5, tnorm=tnorm)
        assert_array_equal(found.toarray(), relations.power(S.toarray(), 5, tnorm=tnorm))
        closed = relations.closure(S, tnorm=tnorm)
        assert relations.is_transitive(sparse.csr_array(closed), tnorm=tnorm)
        closed[30:] *= rng.random((30, 60)) < 0.9
        for dense in (S.toarray(), closed):
            triple = relations.intransitive_triple(sparse.csr_array(dense), tnorm=tnorm)
            assert triple == relations.intransitive_triple(dense, tnorm=tnorm)


def test_a_ring_too_large_to_be_dense():
    n = 200_000
    weights = np.linspace(0.1, 1, n)
    ring = sparse.csr_array((weights, np.roll(np.arange(n), -1), np.arange(n + 1)))
    assert_array_equal(relations.power(ring, 2).data, np.minimum(weights, np.roll(weights, -1)))
    assert relations.intransitive_triple(ring) == (0, 1, 2)
    assert_array_equal(relations.compose(np.ones(n), ring), np.roll(weights, 1))
    paths = relations.closure(ring, sources=[7])[0]
    assert_array_equal(paths, np.where(np.isin(np.arange(n), range(1, 8)), 0.1, weights[7]))
    assert relations.clusters(ring, level=0.55, directed=False).max() == n // 2 - 1
    assert_array_equal(relations.linkage(ring, directed=False)[:, 2], 1 - weights[:0:-1])
    with pytest.raises(rs.TooLargeError, match="closure with sources="):
        relations.closure(ring)


def test_a_sparse_product_beyond_memory_is_refused():
    column = sparse.csr_array(np.ones((500_000, 1)))
    with pytest.raises(rs.TooLargeError, match="band of rows"):
        relations.compose(column[:, :1], sparse.csr_array(column.T))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("kind", ["similarity", "distance"])
def test_sources_give_rows_of_the_closure(rng, dtype, kind):
    S, sources = graph(rng, (140, 140), 0.015, dtype), [139, 3]
    dense = relations.complete(S, kind=kind)
    whole = relations.closure(dense, kind=kind)
    for given in (S, dense):
        found = relations.closure(given, sources=sources, kind=kind)
        assert_array_equal(found, whole[sources], strict=True)
    assert_array_equal(relations.closure(S, sources=range(140), kind=kind), whole)
    assert_array_equal(relations.closure(dense, sources=range(140), kind=kind), whole)


@pytest.mark.parametrize("tnorm", reference.TNORMS)
def test_sources_under_each_tnorm(rng, tnorm):
    S = graph(rng, (70, 70), 0.1)
    expected = reference.closure(S.toarray(), tnorm)
    assert_allclose(relations.closure(S, sources=range(70), tnorm=tnorm), expected, atol=1e-14)
    signed = rng.normal(size=(70, 70)) - 2
    assert_array_equal(relations.closure(signed, sources=[5]), reference.closure(signed)[[5]])


def test_sources_are_labels_or_positions_that_cannot_be_labels():
    S = datasets.nations()
    expected = relations.closure(S).iloc[[3, 0]]
    for sources in ([3, 0], [name.upper() for name in expected.index]):
        pd.testing.assert_frame_equal(relations.closure(S, sources=sources), expected)
    numbered = pd.DataFrame(np.eye(2), [10, 20], [10, 20])
    assert relations.closure(numbered, sources=["20"]).index.tolist() == [20]
    with pytest.raises(KeyError, match="no object has that label"):
        relations.closure(numbered, sources=[0])
    for bad in (0, [True], [-1], [2], [0.5]):
        with pytest.raises((TypeError, ValueError), match="sources"):
            relations.closure(sparse.eye_array(2), sources=bad)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("density", [0, 0.02, 0.3])
def test_clustering_equals_that_of_the_dense_table_ties_included(isa, rng, dtype, density):
    S = undirected(rng, 60, density, dtype, steps=5)
    dense = relations.linkage(S.toarray(), kind="similarity")
    for given in (S, sparse.triu(S), sparse.tril(S)):
        assert_array_equal(relations.linkage(given), dense)
    for level in np.unique(S.data[S.data > 0]).tolist():
        expected = relations.clusters(S.toarray(), level=level + 0, kind="similarity")
        assert_array_equal(relations.clusters(S, level=level + 0), expected)


def test_sparse_distances_follow_scipy(rng):
    D = undirected(rng, 80, 0.02, steps=50)
    count, parts = csgraph.connected_components(D)
    assert_array_equal(relations.clusters(D, kind="distance", level=1), parts)
    tree = relations.linkage(D, kind="distance")
    assert hierarchy.is_valid_linkage(tree)
    assert np.isinf(tree[:, 2]).sum() == count - 1 > 0
    closed = relations.closure(D, kind="distance")
    assert_array_equal(hierarchy.cophenet(tree), closed[np.triu_indices(80, 1)])


def test_a_decomposition_needs_no_diagonal():
    S = sparse.csr_array([[0, 3, 0], [3, 0, 1], [0, 1, 0]])
    found = neuromatrix.decompose(S, k="exact").reconstruction
    assert_array_equal(found, S.toarray() + 3 * np.eye(3))


def test_a_stored_zero_is_a_link():
    S = sparse.coo_array(([0.0], ([0], [2])), (3, 3))
    for kind in ("similarity", "distance"):
        assert relations.clusters(S, level=0, kind=kind).tolist() == [0, 1, 0]


@pytest.mark.parametrize(
    ("measure", "threshold"), [(m.euclidean, 0.3), (m.fuzzy_jaccard, 0.7), (m.pearson, -0.5)]
)
def test_pairs_know_their_kind_and_labels(rng, measure, threshold):
    X = pd.DataFrame(rng.random((40, 4)), index=[f"row {i}" for i in range(40)])
    pairs, table = (
        rs.pairs(X, measure=measure, threshold=threshold),
        rs.pairwise(X, measure=measure),
    )
    kind = "distance" if measure is m.euclidean else "similarity"
    for level in np.quantile(pairs.scores, [0.1, 0.5, 0.97]):
        expected = relations.clusters(table, level=level, kind=kind)
        pd.testing.assert_series_equal(relations.clusters(pairs, level=level), expected)
    linked = 39 - relations.clusters(pairs, level=threshold).max()
    expected = relations.linkage(table, kind=kind)[:linked, 2]
    assert_allclose(relations.linkage(pairs)[:linked, 2], expected, atol=1e-12)
    with pytest.raises(ValueError, match="leave out any kind="):
        relations.linkage(pairs, kind="similarity" if kind == "distance" else "distance")
    with pytest.raises(TypeError, match=r"to_sparse\(\)"):
        relations.is_transitive(pairs)
    if measure is not m.pearson:
        rows = relations.closure(pairs, sources=["row 7"])
        pd.testing.assert_frame_equal(rows, relations.closure(pairs).iloc[[7]])


def test_links_that_go_one_way_are_mirrored_only_when_asked():
    S = sparse.coo_array(([0.9, 0.5, 0.5 + 1e-15, 0.7], ([0, 1, 2, 3], [1, 2, 1, 0])), (4, 4))
    with pytest.raises(ValueError, match=r"S\[0, 1\] is 0.9.*absent.*directed=False"):
        relations.linkage(S)
    both = np.maximum(S.toarray(), S.toarray().T)
    assert_array_equal(relations.power(S, 1, directed=False).toarray(), both)
    assert_array_equal(relations.closure(S, directed=False), reference.closure(both))
    assert relations.clusters(S, level=0.6, directed=False).tolist() == [0, 0, 1, 0]
    with pytest.raises(ValueError, match="absent"):
        relations.linkage(sparse.triu(S), directed=True)
    with pytest.raises(ValueError, match="mirror entry differs"):
        relations.linkage(sparse.csr_array([[0, 1], [2, 0]]), directed=False)


@pytest.mark.parametrize("value", [-1, np.nan])
def test_negative_and_missing_entries_are_named(value):
    S = sparse.csr_array([[0, 0], [value, 0]])
    for call in (relations.linkage, relations.closure, relations.is_transitive):
        with pytest.raises(ValueError, match=r"S\[1, 0\] is .*toarray"):
            call(S)
    with pytest.raises(ValueError, match=r"B\[1, 0\] is"):
        relations.compose(sparse.eye_array(2), S.toarray())
    with pytest.raises(ValueError, match=r"A\[0, 0\] is 2.0, but tnorm='product' needs"):
        relations.compose(2 * sparse.eye_array(2), np.eye(2), tnorm="product")


@pytest.mark.parametrize(
    ("measure", "within", "past"), [(m.manhattan, 1, 4), (m.fuzzy_jaccard, 0.5, 0.1)]
)
def test_pairs_refuse_a_level_whose_links_they_lack(measure, within, past, tmp_path):
    rs.save(rs.pairs([[1], [2], [6]], measure=measure, threshold=within), tmp_path / "pairs")
    found = rs.load(tmp_path / "pairs")
    for level in within, within - 1e-15, within + 1e-15:
        assert relations.clusters(found, level=level).tolist() == [0, 0, 1]
    with pytest.raises(ValueError, match=f"find them with threshold={past}"):
        relations.clusters(found, level=past)


def test_complete_takes_the_kind_of_pairs():
    found = rs.pairs([[1], [2], [6]], measure=m.manhattan, threshold=1)
    assert relations.complete(found)[0].tolist() == [0, 1, np.inf]


@pytest.mark.parametrize("dtype", ["u1", "i1", "i4", "u8"])
def test_repeats_never_wrap_around(dtype):
    def thrice(weight):
        return sparse.coo_array((np.full(3, weight, dtype), ([0] * 3, [1] * 3)), (2, 2))

    assert relations.power(thrice(40), 1).data.tolist() == [120]
    with pytest.raises(ValueError, match="does not fit"):
        relations.clusters(thrice(np.iinfo(dtype).max), level=1)


def test_what_is_no_relation_gets_its_remedy():
    rows = [{"a"}, {"a", "b"}, {"c"}]
    for given, remedy in [
        (rows, "measure="),
        (rs.pairwise(rows, measure=m.jaccard, condensed=True), "squareform"),
        (rs.nearest(rows, measure=m.jaccard, k=1), "to_sparse"),
        (rs.Index(rows, measure=m.jaccard), "its pairs"),
    ]:
        with pytest.raises((TypeError, ValueError), match=remedy):
            relations.clusters(given, level=0.5)


def test_pairs_of_unknown_kind_are_not_taken_for_similarities():
    found = rs.Pairs(np.array([0, 1]), np.array([1, 2]), np.array([0.1, 0.9]), shape=(3, 3))
    with pytest.raises(ValueError, match="kind='distance'"):
        relations.clusters(found, level=0.5, directed=False)
    numbers = relations.clusters(found, level=0.5, directed=False, kind="distance")
    assert numbers.tolist() == [0, 0, 1]
