import _thread
import pickle
import threading

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from numpy.testing import assert_allclose, assert_array_equal

from resemblance import TooLargeError, belief
from resemblance.belief.sources import RULES
from resemblance.reference import fusion as reference

TABLE = pd.DataFrame([[0.6, 0.4], [0.2, 0.8]], ["radar", "camera"], ["cat", "dog"])


def test_labels_come_out_and_reliabilities_follow_them():
    expected = belief.fuse(TABLE.to_numpy(), rule="pcr6", reliability=[0.9, 0.5])
    trust = {"camera": 0.5, "radar": 0.9}
    for reliability in (trust, pd.Series(trust)):
        result = belief.fuse(TABLE, rule=" PCR6", reliability=reliability)
        result = pickle.loads(pickle.dumps(result))
        assert list(result.masses.index) == list(result.probabilities.index) == ["cat", "dog"]
        assert_array_equal(result.probabilities, expected.probabilities)
    with pytest.raises(ValueError, match="'camera' is among the sources of P but not"):
        belief.fuse(TABLE, rule="pcr6", reliability={"radar": 1})


def test_lists_of_labelled_sources_are_matched_by_label():
    expected = belief.fuse(TABLE, rule="pcr6").masses
    radar, camera = TABLE.iloc[0], TABLE.iloc[1, ::-1]
    for sources in ([radar, camera], [radar.to_dict(), camera.to_dict()]):
        pd.testing.assert_series_equal(belief.fuse(sources, rule="pcr6").masses, expected)
    partial = belief.fuse([{"a": 1}, {"b": 0.5, "a": 0.5}], rule="average")
    assert partial.masses.to_dict() == {"a": 0.75, "b": 0.25}


@pytest.mark.parametrize("shape", [(), (4,), (1,), (3, 1), (1, 4), (2, 1, 1), (2, 3, 4)])
def test_reliability_broadcasts(rng, shape):
    P, r = rng.dirichlet(np.ones(3), (2, 3, 4)), rng.random(shape)
    expected, _ = reference.fuse(P, rule="yager", reliability=r)
    assert_allclose(belief.fuse(P, rule="yager", reliability=r).masses, expected, atol=1e-15)


@pytest.mark.parametrize("rows", [1, 11])
@pytest.mark.parametrize(
    ("value", "message"),
    [
        (np.nan, r"1, 2\] is nan"),
        (np.inf, r"1, 2\] is inf"),
        (-1e-7, r"1, 2\] is -1e-07"),
        (0.4, r"1\] sums to 1.4"),
        (0.002, r"1\] sums to 1.002"),
    ],
)
def test_bad_cells_are_named(isa, rows, value, message):
    P = np.tile([0.5, 0.5, 0], (rows, 3, 1))
    P[-1, 1, 2] = value
    with pytest.raises(ValueError, match=rf"P\[{rows - 1}, {message}"):
        belief.fuse(P, rule="rc")


@pytest.mark.parametrize(
    ("P", "options", "error", "message"),
    [
        (TABLE * 100, {}, ValueError, r"P\['radar'\] sums to 100"),
        (TABLE, {"reliability": [1, 1.5]}, ValueError, r"reliability\['camera'\] is 1.5"),
        (TABLE, {"reliability": [np.nan, 1]}, ValueError, "is nan"),
        (TABLE, {"reliability": [1, 1, 1]}, ValueError, r"shape \(3,\)"),
        (TABLE, {"rule": "pcr5"}, ValueError, "'pcr6_sequential'"),
        (TABLE, {"threads": 0}, ValueError, "threads is 0"),
        ([0.5, 0.5], {}, ValueError, r"shape \(2,\)"),
        (np.ones((2, 0)), {}, ValueError, "at least one"),
        ([["a"]], {}, TypeError, "'a'"),
        ([[[1, 0], [1, 0]]] * 6 + [np.eye(2)], {"rule": "dempster"}, ValueError, r"P\[6\] are in"),
        (np.broadcast_to(0.5, (10**12, 3, 2)), {}, TooLargeError, "fewer rows"),
    ],
)
def test_bad_arguments(P, options, error, message):
    with pytest.raises(error, match=message):
        belief.fuse(P, **({"rule": "pcr6"} | options))


def test_rounded_sources_are_rescaled():
    assert_allclose(belief.fuse([[0.333] * 3] * 2, rule="yager").masses, 1 / 9)


@pytest.mark.parametrize("dtype", ["?", "u1", ">i4", "f2", ">f8", "g", "O"])
def test_any_dtype_and_stride(dtype):
    votes = np.eye(3)[[0, 0, 0, 2]].astype(dtype)
    votes.flags.writeable = False
    assert_allclose(belief.fuse(votes[::-1, ::-1], rule="pcr6").masses, [0.25, 0, 0.75])


@given(
    weights=arrays.arrays(
        float,
        arrays.array_shapes(min_dims=3, max_dims=3, min_side=0, max_side=6),
        elements=st.floats(0, 1) | st.sampled_from([0, 5e-324, 1e-310, 1e-160]),
    ),
    trust=st.none() | st.lists(st.floats(0, 1) | st.just(5e-324), min_size=6, max_size=6),
    rule=st.sampled_from(list(RULES)),
)
def test_extreme_masses_stay_a_mass_function(isa, weights, trust, rule):
    P = np.concatenate([weights, weights.sum(axis=-1, keepdims=True) == 0], axis=-1)
    P /= P.sum(axis=-1, keepdims=True)
    trust = trust and trust[: P.shape[1]]
    try:
        result = belief.fuse(P, rule=rule, reliability=trust)
    except ValueError as error:
        assert "total conflict" in str(error)
        assert not P[:, np.equal(trust or [1] * P.shape[1], 1)].all(axis=1).any(axis=1).all()
        return
    assert result.probabilities.shape == (len(P), P.shape[-1])
    assert (result.masses >= 0).all()
    assert_allclose(result.masses.sum(axis=-1) + result.ignorance, 1, atol=1e-12)
    if rule != "mrc" and P.size and (not trust or all(r == 0 or r > 1e-9 for r in trust)):
        expected, _ = reference.fuse(P, rule=rule, reliability=trust)
        assert_allclose(result.masses, expected, atol=1e-11)


def test_ctrl_c_stops_one_long_problem():
    P = np.full((100_000, 80), 1 / 80)
    timer = threading.Timer(0.02, _thread.interrupt_main)
    with pytest.raises(KeyboardInterrupt):
        timer.start()
        for _ in range(1000):
            belief.fuse(P, rule="pcr6_sequential")
    assert_allclose(belief.fuse(P[:2], rule="pcr6_sequential").masses, 1 / 80)


def test_progress_bar(capsys):
    belief.fuse(TABLE, rule="rc", progress=True)
    assert "100%" in capsys.readouterr().err


def test_any_labelled_sources_are_matched_by_label():
    frame = belief.Frame([0, 1])
    sources = [frame.mass([0.9, 0.1]).betp(), {1: 0.3, 0: 0.7}]
    assert belief.fuse(sources, rule="average").masses.to_dict() == pytest.approx({0: 0.8, 1: 0.2})
    named = {"radar": {"a": 1}, "camera": {"b": 1}}
    fused = belief.fuse(named, rule="average", reliability={"camera": 0.5, "radar": 1})
    assert fused.masses.to_dict() == {"a": 0.5, "b": 0.25}


def test_labelled_sources_are_never_stacked_by_position():
    ab, ba = pd.Series({"a": 0.9, "b": 0.1}), pd.Series({"b": 0.1, "a": 0.9})
    frame = belief.Frame([0, 1])
    mass = frame.mass([0.9, 0.1])
    for P, error, message in [
        ([[0.5, 0.5], ab, ba], ValueError, r"P\[1\] and P\[2\].*label those too"),
        ([[mass.betp()] * 2, np.eye(2)], TypeError, r"P\[0\] is a list"),
        ([mass.betp(), [0.5, 0.5]], TypeError, r"P\[1\] is a list"),
        ([{"a": [0.5], "b": [0.5]}], TypeError, "one number"),
        ([mass, mass], TypeError, "belief.combine"),
        ([pd.Series([0, 0.5, 0.5], [*"aab"])], ValueError, "names a hypothesis twice"),
    ]:
        with pytest.raises(error, match=message):
            belief.fuse(P, rule="pcr6")


@pytest.mark.parametrize("call", [belief.fuse, belief.coarsening])
def test_a_union_is_not_taken_for_a_label(call):
    frame = belief.Frame(["a", "b"])
    for union in (("a", "b"), frozenset("ab"), frame.all):
        sources = [{"a": 0.6, union: 0.4}, {"b": 0.5, union: 0.5}]
        for P in (sources, dict(enumerate(sources)), pd.DataFrame(sources).fillna(0)):
            with pytest.raises(ValueError, match="belief.combine"):
                call(P, rule="mrc")
        fused = belief.combine(map(frame.mass, sources), rule="dempster")
        assert fused["a"] == pytest.approx(3 / 7)
    with pytest.raises(ValueError, match="belief.combine"):
        call([pd.Series({("a", "b"): 0.5, ("b", "c"): 0.5})], rule="mrc")


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("rows", [1, 9])
@pytest.mark.parametrize(("dtype", "noise"), [(np.float64, 2e-16), (np.float32, 2e-7)])
def test_rounding_noise_gives_the_clean_result(isa, rule, rows, dtype, noise):
    P = np.array([[[0.5, 0.5, -noise], [0.25, 0.5, 0.25], [np.nan] * 3]] * rows, dtype)
    trust = np.array([1 + noise, 0.5, -noise], dtype)
    clean = belief.fuse(P.clip(0), rule=rule, reliability=trust.clip(0, 1))
    assert_array_equal(belief.fuse(P, rule=rule, reliability=trust).masses, clean.masses)
