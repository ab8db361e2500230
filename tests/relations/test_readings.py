"""Distances, directed tables and rounding noise."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy import inf, nan
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist, squareform

from resemblance import datasets, relations
from resemblance.reference import relations as reference

D = np.array([[0, 1, 4], [1, 0, 3], [4, 3, 0]])
CYCLE = np.array([[nan, 0.9, nan], [nan, nan, 0.5], [0.2, nan, nan]])
CLUSTERING = [
    relations.linkage,
    partial(relations.clusters, level=1),
    relations.correct,
    relations.neighbor_counts,
]
ANY_RELATION = [
    relations.closure,
    relations.complete,
    relations.entropy,
    relations.is_transitive,
    relations.intransitive_triple,
    partial(relations.power, exponent=2),
]


@pytest.mark.parametrize("call", CLUSTERING)
@pytest.mark.parametrize(
    "table",
    [D, D + 1, D + np.diag([2e-16, -2e-16, 0]), np.tril(D), np.where(np.tri(3), D, nan), D[:2, :2]],
)
def test_distances_are_not_taken_for_similarities(call, table):
    with pytest.raises(ValueError, match="kind='distance'"):
        call(table)


def test_a_noisy_diagonal_beside_repeated_objects_is_still_zero():
    table = D[np.ix_([0, 0, 1, 2], [0, 0, 1, 2])] + 1e-7 * np.eye(4)
    with pytest.raises(ValueError, match="kind='distance'"):
        relations.linkage(table)


def test_graphs_need_no_diagonal():
    assert relations.linkage(D, kind="similarity")[0, :2].tolist() == [0, 2]
    assert relations.closure(D)[0, 1] == 3
    assert relations.clusters(sparse.csr_array(D), level=4).tolist() == [0, 1, 0]


@pytest.mark.parametrize("table", [D, D.astype("u1"), np.where(np.tri(3, k=-1), D, nan)])
def test_distances_are_their_own_heights(table):
    assert relations.linkage(table, kind="distance")[:, 2].tolist() == [1, 3]
    for level, expected in ((0.9, [0, 1, 2]), (1, [0, 0, 1]), (2.9, [0, 0, 1]), (3, [0, 0, 0])):
        assert relations.clusters(table, kind="distance", level=level).tolist() == expected
    assert_array_equal(relations.closure(table, kind="distance"), np.minimum(D, 3))


def test_distances_on_levels():
    words = np.array(["same", "near", "-", "far", "remote"])[D]
    options = {"kind": "distance", "levels": ["same", "near", "far", "remote"]}
    assert relations.closure(words, **options)[0, 2] == "far"
    assert relations.clusters(words, level="near", **options).tolist() == [0, 0, 1]
    assert relations.linkage(words, **options)[:, 2].tolist() == [1, 2]
    assert relations.linkage(D, kind="distance", levels=[0, 1, 3, 4])[:, 2].tolist() == [1, 3]


def test_distances_equal_scipys(isa, rng):
    condensed = pdist(rng.random((150, 2)))
    table, tree = squareform(condensed), hierarchy.linkage(condensed, "single")
    assert_array_equal(relations.linkage(table, kind="distance"), tree)
    assert_array_equal(
        relations.closure(table, kind="distance"), squareform(hierarchy.cophenet(tree))
    )
    expected = pd.factorize(hierarchy.fcluster(tree, tree[99, 2], "distance"))[0]
    assert_array_equal(relations.clusters(table, kind="distance", level=tree[99, 2]), expected)
    assert_array_equal(relations.correct(table, kind="distance"), -reference.correct(-table))


def test_real_distances(data):
    table = pd.read_csv(data / "moving_pictures_dm.tsv", sep="\t", index_col=0)
    with pytest.raises(ValueError, match="kind="):
        relations.linkage(table)
    expected = hierarchy.linkage(squareform(table), "single")
    assert_array_equal(relations.linkage(table, kind="distance"), expected)


@pytest.mark.parametrize("dtype", ["?", "u1", "i2", "u4", "i8", "f2", "f4", "f8", "g"])
def test_the_closure_of_distances_is_min_max(isa, rng, dtype):
    directed = (rng.random((70, 70)) < 0.97) * rng.integers(1, 100, (70, 70))
    for table in (directed.astype(dtype), np.maximum(directed, directed.T).astype(dtype)):
        expected = (-reference.closure(-table.astype(float))).astype(dtype)
        assert_array_equal(relations.closure(table, kind="distance"), expected, strict=True)


def test_what_distances_cannot_be():
    with pytest.raises(ValueError, match=r"above the diagonal is 0.*np.maximum\(S, S.T\)"):
        relations.closure(np.tril(D), kind="distance")
    assert relations.closure(np.tril(D), kind="distance", directed=True)[0, 2] == 0
    with pytest.raises(ValueError, match="cannot be negative"):
        relations.linkage(-D, kind="distance")
    with pytest.raises(ValueError, match="tnorm='min'"):
        relations.closure(D / 4, kind="distance", tnorm="product")


def test_missing_distances_are_no_links():
    gaps = [[0, 2, nan], [2, 0, nan], [nan, nan, 0]]
    for table in (gaps, sparse.csr_array(np.nan_to_num(gaps))):
        assert relations.clusters(table, kind="distance", level=9).tolist() == [0, 0, 1]
        assert relations.closure(table, kind="distance", directed=False)[0].tolist() == [0, 2, inf]


@pytest.mark.parametrize("call", CLUSTERING + ANY_RELATION)
def test_links_on_both_sides_are_not_mirrored_unasked(call):
    with pytest.raises(ValueError, match="directed=True.*directed=False"):
        call(CYCLE)
    mirrored = np.fmax(np.fmax(CYCLE, CYCLE.T), np.eye(3))
    assert_array_equal(call(CYCLE, directed=False), call(mirrored))


@pytest.mark.parametrize("call", ANY_RELATION)
def test_an_empty_cell_of_a_directed_table_is_no_link(call):
    assert_array_equal(call(CYCLE, directed=True), call(np.nan_to_num(CYCLE)))


def test_no_link_is_weaker_than_any():
    assert relations.closure(CYCLE, directed=True)[1, 0] == 0.2
    assert relations.closure(CYCLE - 1, directed=True)[1, 0] == -0.8
    assert relations.closure(CYCLE, directed=True, kind="distance")[1, 0] == 0.5


@pytest.mark.parametrize("names", ["abcd", [0, 1, 2, 3]])
def test_a_pivot_has_its_axes_united(names):
    a, b, c, d = names
    links = pd.DataFrame({"from": [a, b, c], "to": [b, c, d], "trust": [0.9, 0.5, 0.7]})
    pivoted = links.pivot(index="from", columns="to", values="trust")
    with pytest.raises(ValueError, match="directed=True"):
        relations.closure(pivoted)
    closed = relations.closure(pivoted, directed=True)
    assert list(closed.index) == list(closed.columns) == [a, b, c, d]
    assert (closed.loc[a, d], closed.loc[d, a]) == (0.5, 0)
    assert relations.closure(pivoted, directed=False).loc[d, a] == 0.5
    assert relations.clusters(pivoted, level=0.6, directed=False).tolist() == [0, 0, 1, 1]


def test_numbering_that_may_be_labels_is_not_guessed():
    table = pd.DataFrame([[1, 0.8], [nan, 1]], columns=[1, 2])
    with pytest.raises(ValueError, match="rename_axis.*set_axis"):
        relations.complete(table)
    assert len(relations.complete(table.rename_axis(index="from", columns="to"))) == 3
    assert len(relations.complete(table.set_axis(table.columns))) == 2


def test_clusters_of_directed_links_say_how_to_choose():
    with pytest.raises(ValueError, match=r"np.maximum.*complete\(S, directed=True\)"):
        relations.clusters(CYCLE, level=0.6, directed=True)
    S = relations.complete(CYCLE, directed=True)
    assert relations.clusters(np.maximum(S, S.T), level=0.6, kind="similarity").tolist() == [
        0,
        0,
        1,
    ]


def test_a_pair_that_no_chain_joins_may_be_no_link():
    S = [[1, 0.5, nan], [0.5, 1, nan], [nan, nan, 1]]
    with pytest.raises(ValueError, match="no chain.*directed=False"):
        relations.closure(S)
    assert relations.closure(S, directed=False)[0].tolist() == [1, 0.5, 0]


def test_directed_false_needs_symmetry():
    with pytest.raises(ValueError, match="directed=False needs a symmetric"):
        relations.closure([[1, 0.2], [0.9, 1]], directed=False)


@pytest.mark.parametrize(("dtype", "noise"), [("f8", 1e-16), ("f8", 5e-10), ("f4", 5e-6)])
def test_noise_gives_the_clean_result(rng, dtype, noise):
    clean = (datasets.nations().to_numpy() - 1) / 6
    noisy = (clean + rng.uniform(-noise, noise, clean.shape)).astype(dtype)
    for call in (
        partial(relations.clusters, level=4 / 6),
        partial(relations.closure, tnorm="product"),
        partial(relations.closure, levels=np.arange(7) / 6),
        partial(relations.power, exponent=2, tnorm="lukasiewicz"),
        lambda S: relations.compose(S, S, tnorm="product"),
        lambda S: relations.linkage(S)[:, 2],
        lambda S: relations.linkage(1 - S, kind="distance")[:, 2],
        lambda S: relations.closure(np.where(np.eye(12, k=3), nan, S)),
        relations.entropy,
    ):
        assert_allclose(call(noisy), call(clean), atol=20 * noise)


def test_noise_beside_a_gap_and_on_the_level():
    S = [[1, 0.8, nan], [0.8, 1, 0.1 + 0.2], [nan, 0.3, 1]]
    assert relations.clusters(S, level=0.6).tolist() == [0, 0, 1]
    assert relations.clusters([[1, 0.3], [0.3, 1]], level=0.1 + 0.2).tolist() == [0, 0]
    assert relations.clusters([[9, 3], [3, 9]], level=(0.1 + 0.2) * 10).tolist() == [0, 0]


def test_kernels_of_iris():
    kernels = pytest.importorskip("sklearn.metrics.pairwise")
    iris = pytest.importorskip("sklearn.datasets").load_iris().data
    exact = np.exp(-squareform(pdist(iris, "sqeuclidean")) / 4)
    found = relations.clusters(kernels.rbf_kernel(iris), level=0.9)
    assert_array_equal(found, reference.clusters(exact, 0.9))
    cosines = kernels.cosine_similarity(iris)
    expected = reference.closure(cosines.clip(max=1), "product")
    assert_allclose(relations.closure(cosines, tnorm="product"), expected)


def test_a_stand_in_for_infinity_hides_no_asymmetry():
    table = squareform(np.arange(1.0, 11))
    table[0, 4] = table[4, 0] = 1e30
    table[1, 2] += 1
    with pytest.raises(ValueError, match="symmetric"):
        relations.linkage(table, kind="distance")


def test_units_and_order_change_no_hierarchy(rng):
    S = np.exp(-squareform(pdist(rng.random((30, 2)))))
    merges, order = relations.linkage(S)[:, [0, 1, 3]], rng.permutation(30)
    for other in (S * 1e-200, S * 1e200, S**400):
        assert_array_equal(relations.linkage(other)[:, [0, 1, 3]], merges)
    numbers = relations.clusters(S, level=0.9)[order]
    shuffled = relations.clusters(1e-30 * S[np.ix_(order, order)], level=0.9e-30)
    assert_array_equal(shuffled, pd.factorize(numbers)[0])
