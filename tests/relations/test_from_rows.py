"""Clusters and hierarchies from rows equal those of the full matrix."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist

import resemblance as rs
from resemblance import measures as m
from resemblance import relations
from resemblance.reference import relations as reference


def blobs(rng, n, d, centres=40):
    return 6 * rng.normal(size=(centres, d))[rng.integers(centres, size=n)] + rng.normal(
        size=(n, d)
    )


def families(rng, n=600):
    parents = rng.random((25, 300)) < 0.03
    return parents[rng.integers(25, size=n)] & (rng.random((n, 300)) < 0.8)


INPUTS = {
    "plane": lambda rng: (blobs(rng, 2500, 2), m.euclidean),
    "wide": lambda rng: (blobs(rng, 900, 30).astype(np.float32), m.manhattan),
    "ties": lambda rng: (rng.integers(0, 12, (2200, 2)).astype(np.uint8), m.euclidean),
    "correlation": lambda rng: (blobs(rng, 400, 20), m.pearson),
    "bits": lambda rng: (families(rng), m.jaccard),
    "sparse": lambda rng: (sparse.csr_array(families(rng)), m.dice),
    "few": lambda rng: (rng.random((3, 4)), m.fuzzy_jaccard),
    "own": lambda rng: (
        rng.random((300, 5)),
        m.fuzzy_asm(common=1, x_only=1, y_only=0).symmetrize(),
    ),
}


@pytest.mark.parametrize("name", INPUTS)
def test_rows_give_the_hierarchy_of_their_matrix(name, rng):
    X, measure = INPUTS[name](rng)
    S = rs.pairwise(X, measure=measure)
    kind = "distance" if measure.kind == "distance" else "similarity"
    found, expected = relations.linkage(X, measure=measure), relations.linkage(S, kind=kind)
    np.testing.assert_array_equal(hierarchy.cophenet(found), hierarchy.cophenet(expected))
    for level in np.quantile(S, [0.001, 0.02, 0.98, 0.995], method="nearest"):
        np.testing.assert_array_equal(
            relations.clusters(X, measure=measure, level=level),
            relations.clusters(S, kind=kind, level=level),
        )


def test_heights_are_those_of_the_best_spanning_tree(rng):
    X = blobs(rng, 300, 40)
    best = reference.spanning_scores(-rs.pairwise(X, measure=m.chebyshev))
    np.testing.assert_array_equal(relations.linkage(X, measure=m.chebyshev)[:, 2], -best)


def test_scipy_agrees(isa, rng):
    X = blobs(rng, 2100, 3)
    expected = hierarchy.linkage(pdist(X), "single")
    np.testing.assert_allclose(relations.linkage(X, measure=m.euclidean), expected, rtol=1e-12)


def test_ties_do_not_depend_on_threads(rng):
    X = np.round(blobs(rng, 20_000, 2))
    one, two = (relations.linkage(X, measure=m.euclidean, threads=n) for n in (1, 2))
    np.testing.assert_array_equal(one, two)


def test_labels_come_out():
    tags = pd.Series([{"a", "b"}, {"c"}, {"a", "b", "d"}], index=list("xyz"))
    found = relations.clusters(tags, measure=m.jaccard, level=2 / 3)
    assert found.to_dict() == {"x": 0, "y": 1, "z": 0}


@pytest.mark.parametrize("rows", [0, 1])
def test_too_few_rows_to_link(rows):
    assert relations.linkage(np.ones((rows, 2)), measure=m.euclidean).shape == (0, 4)
    assert len(relations.clusters(np.ones((rows, 2)), measure=m.euclidean, level=1)) == rows


def test_refusals():
    X = [[1, np.nan], [2, np.nan], [np.nan, 3]]
    with pytest.raises(ValueError, match=r"joins S\[0\] and S\[2\]"):
        relations.linkage(X, measure=m.euclidean.skip_missing())
    assert relations.clusters(X, measure=m.euclidean.skip_missing(), level=9).tolist() == [0, 0, 1]
    with pytest.raises(ValueError, match="symmetrize"):
        relations.linkage(np.eye(3), measure=m.fuzzy_asm(common=1, x_only=1, y_only=0))
    with pytest.raises(TypeError, match="kind="):
        relations.linkage(np.eye(3), measure=m.euclidean, kind="distance")
