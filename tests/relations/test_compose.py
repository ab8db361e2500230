import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from numpy.testing import assert_array_equal
from scipy import sparse

import resemblance as rs
from resemblance import _core, relations
from resemblance.reference import relations as reference
from resemblance.relations import _keys

SHAPES = [(1, 1, 1), (5, 3, 17), (7, 257, 65), (97, 20, 130), (13, 9, 1031), (2, 131, 1031)]
DTYPES = ["?", "u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8", "g"]


def anything(rng, shape, dtype):
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return rng.random(shape) < 0.1
    if dtype.kind == "f":
        return (rng.normal(size=shape) - 1).astype(dtype) / 3
    return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)


@pytest.mark.parametrize("dtype", DTYPES)
def test_max_min_is_exact_in_every_dtype(isa, rng, dtype):
    for n, m, p in SHAPES:
        A, B = anything(rng, (n, m), dtype), anything(rng, (m, p), dtype)
        assert_array_equal(relations.compose(A, B), reference.compose(A, B), strict=True)


@pytest.mark.parametrize("tnorm", reference.TNORMS)
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_each_tnorm_equals_its_formula(isa, rng, tnorm, dtype):
    for n, m, p in SHAPES:
        A, B = rng.random((n, m)).astype(dtype) ** 3, rng.random((m, p)).astype(dtype)
        A[0, 0] = -0.0
        found = relations.compose(A, B, tnorm=tnorm)
        assert_array_equal(found, reference.compose(A, B, tnorm), strict=True)


@pytest.mark.parametrize("least", [-(2**63), -100, 250, 2**63 - 70_001])
@pytest.mark.parametrize("span", [255, 256, 70_000])
def test_integers_of_a_narrow_range(rng, least, span):
    A = rng.integers(least, least + span, (70, 70), endpoint=True)
    A[0], A[:, 1] = least + span, least
    assert_array_equal(relations.compose(A, A.T), reference.compose(A, A.T), strict=True)


@pytest.mark.parametrize("tnorm", reference.TNORMS)
@pytest.mark.parametrize("dtype", ["?", "i8"])
def test_all_tnorms_agree_on_crisp_relations(rng, tnorm, dtype):
    A = (rng.random((70, 70)) < 0.1).astype(dtype)
    expected = (A.astype(int) @ A > 0).astype(dtype)
    assert_array_equal(relations.compose(A, A, tnorm=tnorm), expected, strict=True)


@given(st.data())
def test_odd_arrays(data):
    n, m, p = data.draw(st.tuples(st.integers(0, 5), st.integers(1, 5), st.integers(0, 70)))
    dtypes = hnp.boolean_dtypes() | hnp.integer_dtypes() | hnp.floating_dtypes()
    A, B = (
        data.draw(hnp.arrays(dtypes, shape, elements={"allow_nan": False}))
        for shape in [(n, m), (m, p)]
    )
    layout = data.draw(st.sampled_from([np.asfortranarray, lambda X: X[::-1, ::-1], np.asarray]))
    A, B = layout(A), layout(B)
    expected = np.minimum(A[:, :, None], B).max(axis=1)
    assert_array_equal(relations.compose(A, B), expected, strict=True)


def test_no_middle_objects_give_no_relation():
    assert_array_equal(relations.compose(np.ones((2, 0)), np.ones((0, 3))), np.zeros((2, 3)))


@pytest.mark.parametrize("tnorm", reference.TNORMS)
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_fuzzy_set_on_either_side_gives_one(rng, form, tnorm):
    R, x, y = rng.random((7, 5)).round(), rng.random(7), rng.random(5)
    after = reference.compose(x[None], R, tnorm)[0]
    before = reference.compose(R, y[:, None], tnorm)[:, 0]
    assert_array_equal(relations.compose(list(x), form(R), tnorm=tnorm), after, strict=True)
    assert_array_equal(relations.compose(form(R), y, tnorm=tnorm), before, strict=True)
    assert relations.compose(x, x, tnorm=tnorm) == reference.TNORMS[tnorm](x, x).max()


def test_fuzzy_sets_are_matched_by_label():
    rules = pd.DataFrame([[1, 0.2], [0.1, 0.8]], index=["cold", "hot"], columns=["heat", "fan"])
    weather = pd.Series({"Hot": 0.7, "cold": 0.3})
    assert relations.compose(weather, rules).to_dict() == {"heat": 0.3, "fan": 0.7}
    assert relations.compose(rules.T, weather).to_dict() == {"heat": 0.3, "fan": 0.7}
    words = pd.Series(pd.Categorical(["low", "high"], ["low", "high"], ordered=True))
    found = relations.compose(words, [["high", "low"], ["low", "high"]])
    assert found.tolist() == ["low", "high"]
    assert relations.compose(words, words) == "high"


def many_kinds_of_floats(rng, n):
    uniform = rng.random((n, n))
    yield np.round(uniform * 9) / 7 - 0.5
    yield np.round(uniform * 300) / 7
    yield uniform
    yield np.where(uniform < 0.6, 0, uniform)
    yield 1 + np.round(uniform * 5000) * 2.0**-52
    wide = rng.normal(size=(n, n)) * 10.0 ** rng.integers(-320, 300, (n, n))
    wide[0, :4] = np.inf, -np.inf, 0.0, -0.0
    yield wide


def test_floats_that_are_ranked_stay_exact(isa, rng, monkeypatch):
    """Ranking pays only for sizes that would make a slow test, so here it is said to be free."""
    for name in ("_HASHING", "_SORTING", "_RESTORING", "_FEWEST_STEPS_TO_RANK"):
        monkeypatch.setattr(_keys, name, 0)
    monkeypatch.setattr(_keys, "_STEPS_PER_VALUE", 1000)
    for S in many_kinds_of_floats(rng, 90):
        for A, B in ((S, S), (S[:70], S.T[:, :81] / 3)):
            assert_array_equal(relations.compose(A, B), reference.compose(A, B), strict=True)
        assert_array_equal(relations.closure(S), reference.closure(S), strict=True)
        S = S.clip(-9, 9).astype("f4")
        assert_array_equal(relations.compose(S, S), reference.compose(S, S), strict=True)


def test_ranks_have_the_order_of_their_values(rng):
    job = _core.Job(threads=3)
    for S in many_kinds_of_floats(rng, 400):
        distinct, expected = np.unique(np.append(S, -S[:9]), return_inverse=True)
        ranks, values = _core.relations.rank_all([S, -S[:9]], job)
        assert_array_equal(values[ranks], distinct[expected])
        assert_array_equal(ranks, values.searchsorted(distinct)[expected])
        few = _core.relations.rank_few([S, -S[:9]], 1 << 16, job)
        assert_array_equal(few and few[0], expected if len(distinct) <= 1 << 16 else None)


def test_threads_and_progress_change_nothing(rng, capsys):
    A = rng.normal(size=(400, 400))
    alone = relations.compose(A, A, threads=1)
    assert_array_equal(relations.compose(A, A, threads=3, progress=True), alone)
    assert "100%" in capsys.readouterr().err


def test_frames_are_matched_by_label():
    A = pd.DataFrame([[0.2, 0.9]], index=["ann"], columns=["tea", "jam"])
    B = pd.DataFrame([[0.7], [1.0]], index=["Jam ", "TEA"], columns=["shop"])
    assert relations.compose(A, B).to_dict() == {"shop": {"ann": 0.7}}
    with pytest.raises(ValueError, match="'jam' is among the columns of A but not"):
        relations.compose(A, B.set_axis(["ham", "tea"]))


def test_the_papers_product_of_words():
    V = np.array([["big", "low", "low"], ["low", "Big", "med"], ["big", "low", " med"]])
    E = [["big", "low", "big"], ["low", "big", "med"], ["big", "med", "big"]]
    assert relations.compose(V, V.T, levels=["low", "med", "big"]).tolist() == E


@pytest.mark.parametrize("tnorm", reference.TNORMS)
def test_powers_are_repeated_products(rng, tnorm):
    S = expected = rng.random((20, 20))
    for exponent in range(1, 8):
        found = relations.power(S, exponent, tnorm=tnorm)
        np.testing.assert_allclose(found, expected, atol=1e-14)
        assert not np.shares_memory(found, S)
        expected = reference.compose(expected, S, tnorm)


@pytest.mark.parametrize(
    ("A", "options", "message"),
    [
        ([[0, np.nan]], {}, r"A\[0, 1\] is nan"),
        ([[0, 1.5]], {"tnorm": "product"}, r"A\[0, 1\] is 1.5, but tnorm='product' needs"),
        ([[-1, 1]], {"tnorm": "lukasiewicz"}, r"A\[0, 0\] is -1"),
        ([[0, 1, 1]], {}, r"\(1, 3\) and B has shape \(2, 2\)"),
        ([[[0, 1]]], {}, "must be a matrix or a vector"),
        ([0, np.nan], {}, r"A\[1\] is nan"),
        ([["low", "high"]], {}, r"A\[0, 0\] is 'low'.*levels="),
        ([[0, 1]], {"tnorm": "max"}, "use one of"),
        ([[0, 1]], {"tnorm": "product", "levels": [0, 1]}, "only an order"),
    ],
)
def test_bad_input_is_named(A, options, message):
    with pytest.raises(ValueError, match=message):
        relations.compose(A, np.eye(2), **options)


def test_a_result_beyond_memory_is_refused():
    column = np.ones((3_000_000, 1))
    with pytest.raises(rs.TooLargeError, match="band of rows"):
        relations.compose(column, column.T)


def test_the_square_of_a_real_item_matrix(movielens):
    users, items = np.loadtxt(movielens / "u.data", dtype=int, usecols=(0, 1)).T
    seen = np.zeros((items.max(), users.max()), dtype=np.float32)
    seen[items - 1, users - 1] = 1
    S = seen @ seen.T / seen.sum(axis=1, keepdims=True)
    assert_array_equal(relations.compose(S, S)[::50], reference.compose(S[::50], S))


def test_signed_with_unsigned_integers_stay_exact():
    A, B = np.array([[2**64 - 1, 5]], np.uint64), np.array([[2**62 + 1, -3], [7, -9]], np.int64)
    assert relations.compose(A, B).tolist() == [[2**62 + 1, -3]]
