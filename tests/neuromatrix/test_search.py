import itertools
import pickle
import signal
import subprocess
import sys
import threading

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from numpy.testing import assert_allclose, assert_array_equal

import resemblance as rs
from resemblance import _core, datasets
from resemblance.neuromatrix import decompose
from resemblance.reference import neuromatrix as reference

BEST_KNOWN = {
    ("nations", True): [125, 92, 69, 54, 41, 31],
    ("nations", False): [215, 132, 98, 70, 53, 38],
    ("ekman", True): [321, 196, 131, 96, 69, 54],
    ("ekman", False): [367, 240, 165, 123, 83, 59],
}


@pytest.fixture
def table(request):
    if request.param == "nations":
        return datasets.nations()
    return pd.read_csv(request.getfixturevalue("data") / f"{request.param}.csv", index_col=0)


@pytest.mark.parametrize(
    ("table", "overshoot", "losses"),
    [(*case, losses) for case, losses in BEST_KNOWN.items()],
    indirect=["table"],
)
def test_defaults_reach_the_best_known_losses_from_any_seed(table, overshoot, losses):
    for (k, loss), seed in itertools.product(enumerate(losses, 1), range(2)):
        result = decompose(table, k=k, overshoot=overshoot, seed=seed)
        assert result.loss == loss == reference.loss(table.to_numpy(), result.vectors.to_numpy())
        assert overshoot or (result.reconstruction.to_numpy() <= table.to_numpy()).all()


@pytest.mark.parametrize("table", ["kinship", "morse_same_percent"], indirect=True)
def test_a_search_ten_times_longer_gains_under_two_percent(table):
    assert decompose(table, k=4).loss <= 1.02 * decompose(table, k=4, effort=10, seed=1).loss


@pytest.mark.parametrize("table", ["kinship"], indirect=True)
@pytest.mark.parametrize(("k", "best_known"), [(10, 414), (12, 258)])
def test_many_vectors_on_a_fine_scale_come_within_two_percent(table, k, best_known):
    assert decompose(table, k=k).loss <= 1.02 * best_known


# With the lesser skew nearly all pairs reach the second level, which then settles only slowly.
@pytest.mark.parametrize("skew", [4, 20])
def test_planted_factors_are_recovered_from_noise(rng, skew):
    n, k = 2000, 30
    V = (1 + 7 * rng.random((n, k)) ** skew).astype(np.int8)
    noise = np.triu(rng.choice(np.int8([-1, 0, 1]), (n, n), p=[0.1, 0.8, 0.1]), 1)
    S = np.clip(reference.liberal(V) + noise + noise.T, 1, 7)
    assert decompose(S, k=k).loss <= 1.02 * reference.loss(S, V)


@pytest.mark.parametrize("overshoot", [True, False])
def test_tiny_problems_equal_brute_force(rng, overshoot):
    every_V = np.reshape(list(itertools.product([1, 2, 3], repeat=8)), (-1, 4, 1, 2))
    products = np.minimum(every_V, every_V.swapaxes(1, 2)).max(axis=3)
    for _ in range(10):
        S = rng.integers(1, 4, (4, 4)).astype(float)
        S[0, 1] = S[1, 0] = np.nan
        allowed = products if overshoot else products[~(products > S).any(axis=(1, 2))]
        least = np.nansum(np.abs(allowed - S), axis=(1, 2)).min()
        assert (
            decompose(S, k=2, kind="similarity", levels=[1, 2, 3], overshoot=overshoot).loss
            == least
        )


@pytest.mark.parametrize(("n", "top"), [(15, 5), (17, 255), (33, 9), (65, 4), (70, 90)])
@pytest.mark.parametrize("overshoot", [True, False])
def test_results_are_the_same_on_any_machine(isa, rng, n, top, overshoot):
    S = rng.integers(1, top + 1, (n, n))
    options = {"k": 3, "overshoot": overshoot, "effort": 0.1, "levels": range(1, top + 1)}
    result = decompose(S, threads=3, **options)
    V = result.vectors
    assert result.losses.tolist() == [reference.loss(S, V[:, :k]) for k in (1, 2, 3)]
    assert_array_equal(reference.ordered(S, V, 3), V)
    assert_array_equal(result.reconstruction, reference.liberal(V))
    for i, step in itertools.product(range(0, n, 5), (-1, 1)):
        W = V.copy()
        W[i, 0] = np.clip(W[i, 0] + step, 1, top)
        if overshoot or (reference.liberal(W) <= S).all():
            assert reference.loss(S, W) >= result.loss
    _core.cap_isa(_core.Isa.baseline)
    assert_array_equal(decompose(S, threads=1, **options).vectors, V)


def test_the_result_describes_itself():
    S = datasets.nations()
    result = pickle.loads(pickle.dumps(decompose(S, k=4)))
    assert result.vectors.index.equals(S.index)
    assert_allclose(result.importance.sum(), 1 - 54 / np.maximum(S - 1, 7 - S).to_numpy().sum())
    for members, (_, vector) in zip(result.members, result.vectors.items(), strict=True):
        assert set(members) == set(S.index[vector > 4])
        assert ", ".join(members) in result.summary()
    assert "4 vectors for 12 objects: loss 54" in repr(result)


@pytest.mark.parametrize(("importance", "k"), [(0.1, 1), (0.8, 2), (0.88, 3), (0.93, 5), (1, 13)])
def test_importance_picks_the_fewest_vectors(importance, k):
    result = decompose(datasets.nations(), importance=importance)
    assert result.vectors.shape[1] == k
    assert result.importance.sum() >= importance - 1e-9


@pytest.mark.parametrize(
    ("S", "finding"), [([[3, 1], [2, 3]], "asymmetry of S allows"), ([[1, 3], [3, 1]], "best fit")]
)
def test_an_importance_out_of_reach_is_refused(S, finding):
    with pytest.raises(ValueError, match=finding):
        decompose(S, importance=0.99)


@pytest.mark.parametrize(("table", "k"), [("nations", 13), ("ekman", 14)], indirect=["table"])
def test_exact_decompositions_are_proven_least(table, k):
    result = decompose(table, k="exact")
    assert (result.vectors.shape[1], result.loss, result.proven_least) == (k, 0, True)
    assert_array_equal(reference.liberal(result.vectors.to_numpy()), table)


def test_exact_counts_equal_brute_force(rng):
    every_vector = np.array(list(itertools.product([1, 2, 3], repeat=4)))
    squares = np.minimum(every_vector[:, None], every_vector[:, :, None])
    for _ in range(25):
        S = reference.liberal(rng.integers(1, 4, (4, 3)))
        result = decompose(S, k="exact")
        assert result.proven_least
        assert_array_equal(result.reconstruction, S)
        allowed = squares[(squares <= S).all(axis=(1, 2))]
        fewer = itertools.combinations(allowed, result.vectors.shape[1] - 1)
        assert not any(some and (np.max(some, axis=0) == S).all() for some in fewer)


def test_exact_finds_planted_factors_beyond_the_solvers_reach(isa, rng):
    S = reference.liberal(np.where(rng.random((200, 8)) < 0.2, rng.integers(2, 8, (200, 8)), 1))
    result = decompose(S, k="exact")
    assert result.vectors.shape[1] == 8
    assert_array_equal(result.reconstruction, S)


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        (("Cuba", "USA"), r"S\['Cuba', 'USA'\] is 3 and S\['USA', 'Cuba'\] is 2.*symmetric"),
        (
            ("Cuba", "Cuba"),
            r"S\['Cuba', 'Brazil'\] is 4 and S\['Cuba', 'Cuba'\] is 3.*closest to itself",
        ),
    ],
)
def test_an_impossible_exact_decomposition_names_the_cell(cell, message):
    S = datasets.nations()
    S.loc[cell] = 3
    with pytest.raises(ValueError, match=message):
        decompose(S, k="exact")


def test_the_heuristic_on_the_nations():
    losses = [decompose(datasets.nations(), k=k, method="heuristic").loss for k in range(1, 7)]
    assert losses == [183, 114, 92, 79, 69, 60]
    assert len(decompose(datasets.nations(), importance=0.8, method="heuristic").losses) == 2


@pytest.mark.parametrize("mirrored", [True, False])
def test_the_heuristic_equals_its_reference(rng, mirrored):
    for n, top in itertools.product((3, 6, 11), (2, 5, 10)):
        S = rng.integers(1, top + 1, (n, n))
        S = np.minimum(S, S.T) if mirrored else S
        S[0, 0] = top
        found = decompose(S, k=n - 1, method="heuristic", levels=range(1, top + 1))
        assert_array_equal(found.vectors, reference.heuristic(S, n - 1))


@given(
    st.integers(0, 5).flatmap(
        lambda n: hnp.arrays(
            hnp.boolean_dtypes() | hnp.integer_dtypes() | hnp.floating_dtypes(), (n, n)
        )
    ),
    st.sampled_from(
        [{"k": 2}, {"k": "exact"}, {"explained": 0.9}, {"k": 1, "method": "heuristic"}]
    ),
    st.sampled_from([None, 4]),
    st.booleans(),
)
def test_odd_tables_give_a_consistent_fit_or_a_clear_error(S, goal, bins, mirrored):
    S = np.minimum(S, S.T) if mirrored else S[::-1]
    try:
        result = decompose(S, bins=bins, effort=0.1, **goal)
    except ValueError as error:
        assert "S" in str(error) or "explained" in str(error)
        return
    assert np.isin(result.vectors, result.levels).all()
    assert np.isfinite(result.levels).all() and np.isfinite(result.importance).all()
    assert not S.size or (result.reconstruction == reference.liberal(result.vectors)).all()
    if goal.get("k") == "exact" and bins is None:
        known = S == S
        assert_allclose(1.0 * result.reconstruction[known], 1.0 * S[known], rtol=2e-4, atol=2e-4)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({}, ValueError, "give one of k"),
        ({"k": 2, "importance": 0.8}, ValueError, "give one of k"),
        ({"explained": 0.8, "importance": 0.8}, ValueError, "give one of k"),
        ({"k": 0}, ValueError, "at least 1"),
        ({"k": 2.5}, TypeError, "whole number"),
        ({"k": 10**6}, rs.TooLargeError, "at most 5000"),
        ({"importance": 80}, ValueError, "at most 1"),
        ({"k": 13, "method": "heuristic"}, ValueError, "only 12"),
        ({"k": "exact", "method": "heuristic"}, ValueError, "method='search'"),
        ({"k": 2, "bins": 3, "levels": range(1, 8)}, ValueError, "one or the other"),
        ({"k": 2, "levels": range(1, 7)}, ValueError, r"S\['Brazil', 'Brazil'\] is 7"),
    ],
)
def test_bad_options_are_named(options, error, message):
    with pytest.raises(error, match=message):
        decompose(datasets.nations(), **options)


def test_ctrl_c_stops_a_search_that_would_take_hours(rng):
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, 0.2)
            decompose(rng.integers(1, 8, (300, 300)), k=20, effort=1e5)
    finally:
        signal.signal(signal.SIGALRM, previous)


def paired_off(n):
    """Every object is like all others but its partner."""
    S = np.ones((n, n), int)
    S[np.arange(n), np.arange(n) ^ 1] = 0
    return S


def test_a_table_with_thousands_of_maximal_vectors_is_solved():
    # Kleitman and Spencer: k vectors serve C(k - 1, ceil(k / 2)) pairs, so 6 serve only 10.
    result = decompose(paired_off(24), k="exact")
    assert (result.vectors.shape[1], result.loss, result.proven_least) == (7, 0, True)


def test_ctrl_c_stops_the_set_cover_and_leaves_no_thread(rng):
    threads, holds = threading.active_count(), rng.random((3000, 300)) < 0.05
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, 0.1)
            _core.neuromatrix.least_set_cover(holds, 300, 1, 10**15, _core.Job())
    finally:
        signal.signal(signal.SIGALRM, previous)
    assert threading.active_count() == threads


def test_the_set_cover_equals_enumeration(rng):
    for _ in range(60):
        holds = rng.random((13, 20)) < rng.uniform(0.1, 0.5)
        holds[rng.integers(0, 13, 20), np.arange(20)] = True
        cover = _core.neuromatrix.least_set_cover(holds, 14, 1, 10**9, _core.Job())
        assert len(cover.sets) == cover.least == reference.least_set_cover(holds)
        assert holds[cover.sets].any(axis=0).all()
        assert _core.neuromatrix.least_set_cover(holds, 14, 1, 1, _core.Job()).least <= cover.least


def test_exact_works_in_a_thread_that_outlives_the_main_one():
    program = """
import threading
from resemblance import datasets, neuromatrix
S = datasets.nations()
def late():
    threading.main_thread().join()
    print(neuromatrix.decompose(S, k="exact").proven_least)
threading.Thread(target=late).start()
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "True\n"


def test_explained_leaves_out_what_no_vectors_score(data):
    S = pd.read_csv(data / "morse_same_percent.csv", index_col=0)
    result = decompose(S, importance=0.8)
    baseline = (S.to_numpy() - S.to_numpy().min()).sum()
    assert_allclose(result.explained.cumsum(), 1 - result.losses / baseline)
    assert result.explained[0] < 0.55 < 0.85 < result.importance[0]
    assert f"{result.explained[0]:.1%}" in result.summary().splitlines()[2]


@pytest.mark.parametrize("share", [0.3, 0.7, 0.85, 1])
def test_explained_picks_the_fewest_vectors(share):
    S = datasets.nations()
    enough = np.less_equal(BEST_KNOWN["nations", True], (1 - share) * (S - 1).to_numpy().sum())
    result = decompose(S, explained=share)
    assert len(result.losses) == (enough.argmax() + 1 if enough.any() else 13)
    assert result.explained.sum() >= share - 1e-9
