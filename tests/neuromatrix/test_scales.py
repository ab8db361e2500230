import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from numpy.testing import assert_allclose, assert_array_equal

from resemblance import datasets, neuromatrix
from resemblance.neuromatrix import decompose
from resemblance.reference import neuromatrix as reference

GROUPS = [[0, 1], [2, 3]]
STICKS = np.array(
    [[3, 1, 2, 1], [2, 1, 1, 3], [1, 3, 2, 1], [1, 2, 2, 3], [2, 1, 3, 1], [1, 3, 2, 2]]
)


def digits(rows):
    return np.array([list(map(int, row)) for row in rows.split()])


def test_the_papers_binary_sticks():
    V = digits("1001 1010 0110 0101 1010 0110").astype(bool)
    assert_array_equal(neuromatrix.liberal(V), digits("110110 111011 011111 101101 111011 011111"))
    assert_array_equal(
        neuromatrix.conservative(V, groups=GROUPS),
        digits("100000 010010 001001 000100 010010 001001"),
    )


def test_the_papers_graded_sticks_with_misprints_corrected():
    printed = digits("322122 231321 213223 132312 222132 213223")
    for i, j in [(0, 3), (1, 5), (3, 4)]:
        printed[i, j] = printed[j, i] = 2
    assert_array_equal(neuromatrix.liberal(STICKS), printed)
    combined = digits("2111 1211 1121 1122 2111 1122")
    assert_array_equal(neuromatrix.conservative(STICKS, groups=GROUPS), reference.liberal(combined))


@given(
    hnp.arrays(
        hnp.integer_dtypes() | hnp.floating_dtypes(),
        st.tuples(st.integers(0, 5), st.just(4)),
        elements={"allow_nan": False},
    )
)
def test_forward_models_equal_their_definitions(V):
    assert_array_equal(neuromatrix.liberal(V), reference.liberal(V))
    assert_array_equal(
        neuromatrix.conservative(V, groups=GROUPS), reference.conservative(V, GROUPS)
    )


def test_forward_models_keep_words_and_labels():
    words = np.array(["low", "med", "high"])
    table = pd.DataFrame(words[STICKS - 1], index=list("abcdef"), columns=list("lswn"))
    S = neuromatrix.conservative(table, groups=[("l", "s"), ("w", "n")], levels=words)
    assert (S.loc["a", "e"], S.loc["a", "b"]) == ("med", "low")
    with pytest.raises(KeyError, match="'x'"):
        neuromatrix.conservative(table, groups=[("l", "x")], levels=words)


@pytest.mark.parametrize(
    ("cells", "levels"),
    [
        ([9.0, 5, 6], [5, 6, 7, 8, 9]),
        ([90, 50, 60], [50, 60, 70, 80, 90]),
        ([0.9, 0.5, 0.6], [0.5, 0.6, 0.7, 0.8, 0.9]),
        ([0.2, -0.1, 0.1], [-0.1, 0, 0.1, 0.2]),
        ([1000, 1, 2], [1, 2, 1000]),
        ([1e12, 0.1, 0.2], [0.1, 0.2, 1e12]),
        ([1, 0, 0.5**0.5], [0, 0.5**0.5, 1]),
        (np.int8([127, -127, 0]), [-127, 0, 127]),
    ],
)
def test_the_step_is_the_greatest_common_divisor_of_the_gaps(cells, levels):
    S = np.array(cells)[[[0, 1, 2], [1, 0, 1], [2, 1, 0]]]
    assert decompose(S, k=1).levels.tolist() == levels


def test_units_change_nothing(rng):
    for _ in range(8):
        S = reference.liberal(rng.integers(0, 60, (7, 3))) * rng.integers(1, 9)
        clean = decompose(S, k=2, effort=0.1)
        for unit in (100, 1 / 3, 0.01, 1e-200, 1e200):
            found = decompose(S * unit, k=2, effort=0.1)
            assert_array_equal(found.losses, clean.losses)
            assert_allclose(found.vectors / unit, clean.vectors)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_kinship_in_percent_and_in_shares(data, dtype):
    K = pd.read_csv(data / "kinship.csv", index_col=0)
    assert_allclose(
        decompose((K / 100).astype(dtype), k=3).vectors * 100, decompose(K, k=3).vectors, rtol=1e-5
    )


def test_distances_mirror_similarities():
    S = datasets.nations()
    with pytest.raises(ValueError, match="kind='distance'"):
        decompose(7 - S, k=3)
    clean, triangle = decompose(S, k=3), (7 - S).where(np.tri(12, k=-1, dtype=bool))
    for D in (7 - S, triangle):
        found = decompose(D, k=3, kind="distance")
        assert_array_equal(found.vectors, 7 - clean.vectors)
        assert_array_equal(found.reconstruction, 7 - clean.reconstruction)
        assert (found.summary(), found.levels.tolist()) == (clean.summary(), list(range(7)))


def test_links_that_are_given_once_need_directed():
    S = np.array([[np.nan, 3, np.nan], [np.nan, np.nan, 2], [1, np.nan, np.nan]])
    with pytest.raises(ValueError, match="directed="):
        decompose(S, k=1)
    assert decompose(S, k="exact", directed=False).reconstruction[1, 0] == 3
    assert decompose(S, k=3, directed=True).loss == 6


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_bins_are_equal_and_include_their_lower_edge(dtype):
    S = np.array([[1, 0.7, 0], [0.7, 1, 0.29], [0, 0.29, 1]], dtype)
    result = decompose(S, k="exact", bins=10)
    assert_allclose(
        result.reconstruction, [[0.95, 0.75, 0.05], [0.75, 0.95, 0.25], [0.05, 0.25, 0.95]]
    )


def test_too_many_levels_ask_for_bins(rng):
    for S in (rng.random((20, 20)), rng.permutation(400).reshape(20, 20)):
        with pytest.raises(ValueError, match="bins="):
            decompose(S, k=2)


def test_a_missing_pair_costs_nothing_and_is_predicted():
    S = reference.liberal(np.array([[5], [4], [3], [1]])).astype(float)
    S[1, 2] = S[2, 1] = np.nan
    for k in (1, "exact"):
        result = decompose(S, k=k)
        assert (result.loss, result.reconstruction[1, 2]) == (0, 3)


def test_a_triangle_of_zeros_is_refused():
    with pytest.raises(ValueError, match=r"S\[1, 0\] is 4.*above the diagonal is 0.*NaN"):
        decompose(np.tril(datasets.nations()), k=2)
    with pytest.raises(ValueError, match=r"S\[0, 1\] is 0.*leave it empty"):
        decompose(np.tril(datasets.nations()), k=2, levels=range(1, 8))


def test_one_triangle_of_words_gives_the_clean_result():
    S = datasets.nations()
    words = np.array(["nil", "faint", "low", "some", "fair", "high", "same"], dtype=object)
    kept = S.map(lambda v: words[v - 1].upper() + " ").where(np.tri(12, k=-1, dtype=bool))
    found, clean = decompose(kept, k=3, levels=words), decompose(S, k=3)
    assert_array_equal(found.vectors, words[clean.vectors - 1])
    assert found.summary() == clean.summary()


@pytest.mark.parametrize(("dtype", "noise"), [("f4", 1e-5), ("f8", 1e-9), ("f8", 1e-16)])
def test_values_that_only_rounding_parts_are_one_level(rng, dtype, noise):
    S = (datasets.nations().to_numpy() / 10).astype(dtype)
    S = S + rng.uniform(-noise, noise, S.shape).astype(dtype)
    result = decompose(S, k=4)
    assert result.loss == 54
    assert_allclose(result.levels, np.arange(1, 8) / 10, atol=2 * noise)
    assert decompose(S, k="exact").vectors.shape[1] == 13


def test_a_computed_correlation_matrix_has_an_exact_decomposition():
    S = np.corrcoef(np.random.default_rng(0).random((8, 20)))
    assert_allclose(decompose(S, k="exact").reconstruction, S, rtol=1e-14)
