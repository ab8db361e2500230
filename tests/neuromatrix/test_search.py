import itertools
import pickle
import signal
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
        assert decompose(S, k=2, levels=[1, 2, 3], overshoot=overshoot).loss == least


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
        (("Cuba", "Cuba"), r"S\['Cuba', 'Brazil'\] is 4 and S\['Cuba', 'Cuba'\] is 3.*diagonal"),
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
        [{"k": 2}, {"k": "exact"}, {"importance": 0.9}, {"k": 1, "method": "heuristic"}]
    ),
    st.sampled_from([None, 4]),
    st.booleans(),
)
def test_odd_tables_give_a_consistent_fit_or_a_clear_error(S, goal, bins, mirrored):
    S = np.minimum(S, S.T) if mirrored else S[::-1]
    try:
        result = decompose(S, bins=bins, effort=0.1, **goal)
    except ValueError as error:
        assert "S" in str(error) or "importance" in str(error)
        return
    assert np.isin(result.vectors, result.levels).all()
    assert np.isfinite(result.levels).all() and np.isfinite(result.importance).all()
    assert not S.size or (result.reconstruction == reference.liberal(result.vectors)).all()
    if goal.get("k") == "exact" and bins is None:
        known = S == S
        assert_allclose(1.0 * result.reconstruction[known], 1.0 * S[known], rtol=1e-5)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({}, ValueError, "give one of k"),
        ({"k": 2, "importance": 0.8}, ValueError, "give one of k"),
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


def test_ctrl_c_does_not_wait_for_the_set_cover(monkeypatch):
    heard, waited_in_vain = threading.Event(), threading.Event()

    def deaf_solver(*args, **options):
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        if not heard.wait(30):
            waited_in_vain.set()

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr("scipy.optimize.milp", deaf_solver)
            decompose(datasets.nations(), k="exact")
    finally:
        heard.set()
        signal.signal(signal.SIGINT, previous)
    assert not waited_in_vain.is_set()
    assert decompose(datasets.nations(), k="exact").proven_least
