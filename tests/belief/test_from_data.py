import math

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import resemblance as rs
from resemblance.belief import Frame, combine, fit_reliability, from_likelihoods, from_votes, fuse
from resemblance.reference import fusion as reference

TWO = Frame(["a", "b"])
CONFUSION = [[9, 4], [1, 6]]


@pytest.mark.parametrize("L", [[0.8, 0.5], {"b": 0.5, "a": 0.8}, pd.Series({"B": 0.5, "a": 0.8})])
def test_likelihoods_of_smets(L):
    expected = {"a": 4 / 9, "b": 1 / 9, ("a", "b"): 4 / 9}
    assert from_likelihoods(TWO, L).to_dict() == pytest.approx(expected)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("fixed", [0, 1, 0.5])
def test_likelihoods_follow_the_definition(rng, make, dtype, fixed):
    L = rng.random((2, 3, 5)).astype(dtype)
    L[..., 2], L[0, 0, 1] = fixed, 1
    grid = from_likelihoods(Frame(range(5)), L)
    assert grid.dtype == dtype
    for at in np.ndindex(2, 3):
        masses = {
            a: math.prod(p if a >> i & 1 else 1 - p for i, p in enumerate(L[at].tolist()))
            for a in range(1, 32)
        }
        expected = {a: mass / sum(masses.values()) for a, mass in masses.items()}
        make.assert_same(grid.at[at], expected, 1e-5)
        make.assert_same(from_likelihoods(grid.frame, L[at]), expected)


@pytest.mark.parametrize("tiny", [1e-20, 1e-200, 1e-310])
def test_tiny_likelihoods_keep_their_ratio(tiny):
    mass = from_likelihoods(TWO, [3 * tiny, tiny])
    assert_allclose([mass["a"], mass["b"], mass[TWO.all]], [0.75, 0.25, 0.75 * tiny])


def test_likelihoods_on_a_wide_frame():
    frame, L = Frame(range(200)), np.zeros(200)
    L[[3, 150]] = 0.8, 0.5
    assert from_likelihoods(frame, L)[3, 150] == pytest.approx(4 / 9)
    with pytest.raises(rs.TooLargeError, match=r"2\^200 sets.*belief.fuse"):
        from_likelihoods(frame, L + 0.1)


@pytest.mark.parametrize(
    ("L", "message"),
    [
        ([[0.5, 0.5], [0, 0]], r"L\[1\] is 0 for every"),
        ([0.5, 2], r"L\['b'\] is 2.0, but must be from 0 to 1"),
        ([0.5, np.nan], "is nan"),
        ([0.5], "each of the 2 hypotheses"),
    ],
)
def test_bad_likelihoods(L, message):
    with pytest.raises(ValueError, match=message):
        from_likelihoods(TWO, L)


def test_votes_are_weighed_by_precision():
    fused = combine([from_votes(TWO, vote, confusion=CONFUSION) for vote in "ab"], rule="dempster")
    assert fused.to_dict() == pytest.approx({"a": 18 / 23, "b": 3 / 23, ("a", "b"): 2 / 23})


@pytest.mark.parametrize(
    "confusion",
    [
        CONFUSION,
        pd.DataFrame(CONFUSION),
        pd.DataFrame([[1, 6], [9, 4]], ["b", "a"], ["A", "B"]),
        pd.DataFrame({"b": [6, 4], "a": [1, 9]}),
        pd.DataFrame({"truth": ["b", "a"], "a": [1, 9], "b": [6, 4], "?": [5, 5]}),
    ],
)
def test_arrays_of_votes(confusion):
    grid = from_votes(TWO, [["b", " A"], ["?", None]], confusion=confusion, absent="?")
    assert_allclose(grid, [[[0, 0.6, 0.4], [0.9, 0, 0.1]], [[0, 0, 1], [0, 0, 1]]])


def test_a_raster_of_votes_with_a_class_that_was_never_voted_for():
    frame, table = Frame([3, 1, 2]), pd.crosstab([1, 1, 2, 3], np.array([1, 1, 1, 3]))
    votes = np.ma.array([1, 2, 3, 255, 1], mask=[0, 0, 0, 0, 1], dtype=np.uint8)
    grid = from_votes(frame, votes, confusion=table, absent=255)
    assert_allclose(grid[frame.all], [1 / 3, 1, 0, 1, 1])
    assert_allclose(grid[1], [2 / 3, 0, 0, 0, 0])
    with pytest.raises(KeyError, match=r"255.*absent="):
        from_votes(frame, votes, confusion=table)
    with pytest.raises(ValueError, match="a row and a column for each"):
        from_votes(frame, 1, confusion=CONFUSION)


def test_labelled_rows_are_matched_when_they_are_combined():
    L = pd.DataFrame([[0.8, 0.5], [0.1, 0.9]], ["x", "y"], TWO.labels)
    votes = from_votes(TWO, pd.Series({"y": "b", "x": "a"}), confusion=CONFUSION)
    plain = [from_likelihoods(TWO, L.to_numpy()), from_votes(TWO, ["a", "b"], confusion=CONFUSION)]
    for given in (L, dict(L.items())):
        fused = combine([from_likelihoods(TWO, given), votes], rule="dempster")
        assert_allclose(fused, combine(plain, rule="dempster"))


def sources_of(rng, rows):
    """Two sources that are right 80% and 60% of the time and too sure of it, and pure noise."""
    truth = rng.integers(3, size=rows)
    right = rng.random((rows, 2)) < [0.8, 0.6]
    votes = (truth[:, None] + ~right * rng.integers(1, 3, (rows, 2))) % 3
    noise = rng.dirichlet([0.5] * 3, (rows, 1))
    return np.concatenate([np.eye(3)[votes] * 0.97 + 0.01, noise], axis=1), truth


@pytest.mark.parametrize(
    "rule", ["dempster", "yager", "average", "pcr6", "pcr6_sequential", "rc", "mrc"]
)
def test_no_other_reliabilities_have_less_log_loss(rng, rule):
    P, truth = sources_of(rng, 600)

    def log_loss(reliability):
        masses, ignorance = reference.fuse(P, rule=rule, reliability=reliability)
        return -np.log(masses[np.arange(600), truth] + ignorance / 3).mean()

    found = fit_reliability(P, truth, rule=rule)
    assert found[0] >= found[1] > 0.2 and found[2] < 0.15
    others = [*rng.random((8, 3)), *np.clip(found * rng.normal(1, 0.05, (8, 3)), 0, 1)]
    assert log_loss(found) <= min(map(log_loss, others)) + (5e-3 if rule == "mrc" else 1e-6)


def test_one_source_gets_the_reliability_that_calibrates_it():
    P = [[[1, 0]]] * 10
    found = fit_reliability(P, [0] * 9 + [1])
    assert_allclose(
        fuse([[1, 0]], rule="dempster", reliability=found).probabilities, [0.9, 0.1], 1e-3
    )


def test_rows_are_matched_and_sources_may_be_missing(rng):
    xarray = pytest.importorskip("xarray")
    P, truth = sources_of(rng, 300)
    P[::7, 1] = np.nan
    labelled = xarray.DataArray(P, {"row": range(300), "source": list("xyz"), "class": list("abc")})
    found = fit_reliability(labelled, pd.Series(truth)[::-1])
    assert_allclose(found[list("xyz")], fit_reliability(P, truth))
    for bad in (truth + 1, truth.astype(str), truth / 2):
        with pytest.raises(ValueError, match="must be a position from 0 to 2"):
            fit_reliability(P, bad)


def test_reliabilities_of_named_rasters(rng):
    xr = pytest.importorskip("xarray")
    P, truth = rng.dirichlet([1, 1, 1], (6, 5, 2)), rng.integers(3, size=(6, 5))
    rasters = xr.Dataset({name: (("y", "x", "class"), P[:, :, i]) for i, name in enumerate("ab")})
    found = fit_reliability(rasters, truth)
    assert found.index.tolist() == ["a", "b"]
    np.testing.assert_allclose(found, fit_reliability(P, truth))
