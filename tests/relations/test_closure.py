import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist, squareform

from resemblance import relations
from resemblance.reference import relations as reference

squares = st.integers(0, 7).flatmap(
    lambda n: hnp.arrays(
        hnp.boolean_dtypes() | hnp.integer_dtypes() | hnp.floating_dtypes(),
        (n, n),
        elements={"allow_nan": False},
    )
)


def symmetric(S):
    return np.minimum(S, S.T)


@pytest.mark.parametrize("dtype", ["?", "u1", "i2", "u4", "i8", "f4", "f8"])
@pytest.mark.parametrize("shape", [symmetric, np.asarray])
def test_min_closure_is_exact(isa, rng, dtype, shape):
    for n in (1, 2, 17, 65, 129, 261):
        S = rng.random((n, n)) ** (n / 2)
        S = shape(S > 0.3 if dtype == "?" else (S * 250 - 125 * (dtype[0] != "u")).astype(dtype))
        assert_array_equal(relations.closure(S), reference.closure(S), strict=True)


@pytest.mark.parametrize("tnorm", ["product", "lukasiewicz"])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_other_closures_are_transitive(isa, rng, tnorm, dtype):
    for S in (rng.random((9, 9)), rng.random((270, 270)) ** 30, symmetric(rng.random((150, 150)))):
        S = S.astype(dtype)
        closed = relations.closure(S, tnorm=tnorm)
        assert_allclose(closed, reference.closure(S, tnorm), atol=16 * np.finfo(dtype).eps)
        assert relations.is_transitive(closed, tnorm=tnorm)
        assert not relations.is_transitive(S, tnorm=tnorm)
    assert_array_equal(closed, closed.T)


def test_one_asymmetric_cell_anywhere_is_seen(isa, rng):
    for dtype in ("u1", "u2", "f4", "f8"):
        for i, j in rng.integers(0, 83, (25, 2)):
            S = np.zeros((83, 83), dtype)
            S[i, j] = 1
            assert_array_equal(relations.closure(S), S)


def test_the_two_references_agree(rng):
    S = symmetric(rng.random((40, 40)))
    assert_array_equal(reference.symmetric_closure(S), reference.closure(S))


@given(squares, st.booleans())
def test_odd_relations(S, mirrored):
    S = symmetric(S) if mirrored else S[::-1]
    closed = reference.closure(S)
    assert_array_equal(relations.closure(S), closed)
    assert_array_equal(relations.complete(S), S)
    assert_array_equal(relations.power(S, 2), relations.compose(S, S))
    assert relations.is_transitive(S) == np.array_equal(closed, S)


@given(squares)
def test_odd_clusterings(S):
    S = symmetric(S)
    closed, numbers = reference.closure(S), relations.clusters(S, level=1, kind="similarity")
    assert_array_equal(
        numbers[:, None] == numbers,
        (closed >= (1 - 1e-5 if S.dtype.char == "f" else 1 - 1e-9)) | np.eye(len(S), dtype=bool),
    )
    assert (relations.correct(S, kind="similarity") <= S).all()
    either, both = relations.neighbor_counts(S, kind="similarity")
    assert (both <= either).all()
    try:
        tree = relations.linkage(S, kind="similarity")
    except ValueError as error:
        assert "finite" in str(error)
    else:
        assert len(S) < 2 or hierarchy.is_valid_linkage(tree)


@pytest.mark.parametrize("tnorm", reference.TNORMS)
@pytest.mark.parametrize("shape", [symmetric, np.asarray])
def test_a_late_violation_is_found(rng, tnorm, shape):
    S = np.eye(120)
    S[100:, 100:] = relations.closure(shape(rng.random((20, 20))), tnorm=tnorm)
    assert relations.intransitive_triple(S, tnorm=tnorm) is None
    S[110, 115] = S[115, 110] = 0
    x, y, z = relations.intransitive_triple(S, tnorm=tnorm)
    assert (x, z) == (110, 115)
    assert S[x, z] < reference.TNORMS[tnorm](S[x, y], S[y, z])


def test_only_the_minimum_is_tested_exactly():
    S = np.array([[1, 1, np.nextafter(0.5, 0)], [0, 1, 0.5], [0, 0, 1]])
    assert [relations.is_transitive(S, tnorm=t) for t in reference.TNORMS] == [False, True, True]


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "g"])
def test_entropy(isa, rng, dtype):
    S = rng.random((37, 37)).astype(dtype)
    assert relations.entropy(S) == pytest.approx(reference.entropy(S.astype(float)), rel=1e-6)
    assert relations.entropy(np.full((3, 3), 0.5, dtype)) == 1
    assert relations.entropy(np.eye(3, dtype=bool)) == 0
    with pytest.raises(ValueError, match=r"S\[0, 0\] is 7"):
        relations.entropy([[7]])


def test_linkage_and_clusters_equal_scipys(isa, rng):
    distances = pdist(rng.random((150, 2))) / 2
    S = 1 - squareform(distances)
    tree = hierarchy.linkage(distances, "single")
    assert_allclose(relations.linkage(S), tree, atol=1e-15)
    assert_allclose(relations.linkage(10 * S - 3), tree * [1, 1, 10, 1], atol=1e-14)
    expected = pd.factorize(hierarchy.fcluster(tree, 0.03, "distance"))[0]
    assert_array_equal(relations.clusters(S, level=0.97), expected)
    assert_array_equal(reference.clusters(S, 0.97), expected)


def test_the_level_is_included_in_float32():
    S = np.float32([[1, 0.7], [0.7, 1]])
    assert relations.clusters(S, level=np.float64(0.7)).tolist() == [0, 0]


def test_ekmans_colours(data):
    numbers = relations.clusters(pd.read_csv(data / "ekman_raw.csv", index_col=0), level=0.6)
    assert [list(group.index) for _, group in numbers.groupby(numbers)] == [
        [434, 445], [465, 472], [490, 504, 537, 555], [584], [600, 610, 628, 651, 674]
    ]  # fmt: skip


def test_clusters_need_symmetry_up_to_rounding(rng):
    with pytest.raises(ValueError, match=r"S\[0, 1\] is 0.2, but S\[1, 0\] is 0.9.*np.minimum"):
        relations.clusters([[1, 0.2], [0.9, 1]], level=0.5)
    S = np.corrcoef(rng.random((30, 8)))
    assert_array_equal(relations.clusters(S, level=0.7), reference.clusters(symmetric(S), 0.7))


@pytest.mark.parametrize("distinct", [3, 10**6])
def test_correction_equals_its_definition(isa, rng, distinct):
    for n in (2, 3, 16, 51):
        S = symmetric(rng.integers(0, distinct, (n, n)))
        np.fill_diagonal(S, distinct)
        assert_array_equal(relations.neighbor_counts(S), reference.neighbor_counts(S))
        for support in (0, 0.28, 0.5, 1):
            assert_array_equal(relations.correct(S, support=support), reference.correct(S, support))


def test_correction_commutes_with_rescaling_and_renumbering(rng):
    S = symmetric(rng.integers(0, 20, (40, 40)))
    corrected, shuffle = relations.correct(S), np.ix_(*[rng.permutation(40)] * 2)
    assert (corrected < S).any()
    assert_array_equal(relations.correct(np.exp(S)), np.exp(corrected))
    assert_array_equal(relations.correct(S[shuffle]), corrected[shuffle])


def test_correction_breaks_a_thin_bridge(rng):
    truth = np.repeat([0, 1], 10)
    S = np.where(truth[:, None] == truth, 0.7, 0.1) + symmetric(rng.random((20, 20))) / 5
    S[0, 19] = S[19, 0] = 0.8
    assert not relations.clusters(S, level=0.6).any()
    assert_array_equal(relations.clusters(relations.correct(S), level=0.6), truth)
