"""Sums of traced terms, the native sums beside them, and weights inside the kernels."""

import pickle
from decimal import Decimal, localcontext

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import cdist

import resemblance as rs
from measure_cases import WEIGHTS, assert_close, assert_searches_match_matrix, in_layout
from resemblance import measures as m
from resemblance.reference import measures as ref


def canberra(x, y):
    return abs(x - y) / (abs(x) + abs(y))


def signed(x, y):
    return x * y - 0.5 * x + np.sqrt(abs(y))


def some_rows(rng, count, width):
    return rng.integers(-4, 5, (count, width)) * (rng.random((count, width)) < 0.6) / 4


def joined(operation, *parts):
    return lambda x, y: operation(*(part(x, y) for part in parts))


UNARY = [abs, np.square, lambda a: np.sqrt(abs(a)), lambda a: np.exp(-abs(a)), lambda a: a - 0.5]
BINARY = [
    *(np.add, np.subtract, np.multiply, np.minimum, np.maximum),
    *(lambda a, b: a / (abs(a) + abs(b)), lambda a, b: np.where(a < b, a, 2 * b)),
]
TERMS = st.recursive(
    st.sampled_from([lambda x, y: x, lambda x, y: y]),
    lambda parts: (
        st.builds(joined, st.sampled_from(UNARY), parts)
        | st.builds(joined, st.sampled_from(BINARY), parts, parts)
    ),
    max_leaves=6,
)


@settings(max_examples=60)
@given(TERMS, st.sampled_from([1, 3, 20, 49, 400]), st.integers(0, 99))
def test_a_term_gives_what_it_does_on_numpy_arrays(term, width, seed):
    rng = np.random.default_rng(seed)
    X, Y = some_rows(rng, 5, width), some_rows(rng, 43, width)
    measure = m.from_terms(term, kind="score")
    scores = rs.pairwise(X, Y, measure=measure)
    np.testing.assert_allclose(scores, ref.from_terms(X, Y, term), 1e-10, 1e-10)
    np.testing.assert_array_equal(rs.paired(X, Y[:5], measure=measure), scores.diagonal())
    np.testing.assert_array_equal(rs.pairwise(X[:1], Y, measure=measure), scores[:1])
    bits = rs.Bits.from_dense(X > 0), rs.Bits.from_dense(Y > 0)
    expected = ref.from_terms(1.0 * (X > 0), 1.0 * (Y > 0), term)
    np.testing.assert_allclose(rs.pairwise(*bits, measure=measure), expected, 1e-10, 1e-10)
    compressed = sparse.csr_array(X), sparse.csr_array(Y)
    if ref.from_terms(np.zeros((1, 1)), np.zeros((1, 1)), term) == 0:
        np.testing.assert_allclose(rs.pairwise(*compressed, measure=measure), scores, 1e-10, 1e-10)
    else:
        with pytest.raises(ValueError, match="where both values are 0"):
            rs.pairwise(*compressed, measure=measure)


@pytest.mark.parametrize("layout", ["float64", "float32", "sparse"])
def test_constructions_on_a_term(rng, layout):
    X, w = some_rows(rng, 150, 9), rng.random(9)
    rows, measure = in_layout(X, layout), m.from_terms(signed, kind="score")
    plain = ref.from_terms(X, X, signed)
    for built, expected in [
        (measure.reversed(), plain.T),
        (measure.symmetrize("max"), np.maximum(plain, plain.T)),
        (measure.negated(), ref.from_terms(-X, -X, signed)),
        (measure.on([4, 1]), ref.from_terms(X[:, [4, 1]], X[:, [4, 1]], signed)),
        (measure.weighted(w), ref.from_terms(X, X, lambda x, y: w * signed(x, y))),
        (measure.weighted({}), plain),
        (m.canberra.weighted(w), cdist(X, X, "canberra", w=w)),
        (m.hamming.weighted(w), cdist(X, X, "hamming", w=w)),
    ]:
        assert_close(rs.pairwise(rows, measure=built), expected)
        assert_close(rs.paired(rows, rows[::-1], measure=built), expected[:, ::-1].diagonal())
    assert_searches_match_matrix(rows, None, measure.weighted(w))


def test_a_search_of_very_sparse_rows_finds_those_that_share_nothing(rng):
    X = sparse.random_array((300, 2000), density=0.002, format="csr", random_state=rng)
    assert_searches_match_matrix(X, None, m.from_terms(signed, kind="score"))
    assert_searches_match_matrix(X, None, m.from_terms(canberra))


def test_sum_of_takes_pairs_and_totals(rng):
    X = some_rows(rng, 20, 7)

    def formula(x, y):
        return y.sum_of(x, signed) - x.sum_of(x, signed) + x.sum_of(y.map(abs), canberra)

    sums = ref.from_terms(X, X, signed)
    expected = sums.T - sums.diagonal()[:, None] + ref.canberra(X, abs(X))
    assert_close(rs.pairwise(X, measure=m.from_sums(formula, kind="score")), expected)


def test_properties_come_from_structure(rng):
    X = rng.random((20, 30))
    for term in (canberra, lambda x, y: ((x - y) / (x + y)) ** 2, lambda x, y: (x - y) ** 2 / 3):
        measure = m.from_terms(term)
        assert dict(measure.properties) == {"symmetric": True, "reflexive": True}
        scores = rs.pairwise(X, X.copy(), measure=measure)
        np.testing.assert_array_equal(scores, scores.T)
    assert not m.from_terms(lambda x, y: abs(x - y) + (x > 1e6)).properties


def test_a_term_prints_and_pickles():
    measure = m.from_terms(canberra)
    assert measure.formula == "Σ(abs(x - y) / (abs(x) + abs(y)))"
    restored = pickle.loads(pickle.dumps(measure))
    assert restored == measure != m.from_terms(lambda x, y: abs(x - y))
    assert restored([1, 0, 3], [3, 0, 0]) == 1.5


def test_zero_log_zero_leaves_the_rest_of_the_term():
    measure = m.from_terms(lambda x, y: x * np.log(2 * x / (x + y)) + y * np.log(2 * y / (x + y)))
    assert measure([1, 0, 0], [0, 1, 0]) == pytest.approx(2 * np.log(2))


@pytest.mark.parametrize("layout", ["float64", "sparse", "bits"])
def test_the_root_of_a_negative_number_is_no_zero(layout):
    measure = m.from_terms(lambda x, y: np.sqrt(x - y))
    X, Y = (in_layout(np.array(rows), layout) for rows in ([[1.0, 1, 0]], [[1.0, 0, 0]]))
    assert rs.pairwise(X, Y, measure=measure) == 1
    with pytest.raises(ValueError, match="reaches -1"):
        rs.pairwise(Y, X, measure=measure)


@pytest.mark.parametrize("value", [1e200, 1e-200])
def test_a_term_that_would_leave_the_range_of_floats_is_no_zero(value):
    with pytest.raises(ValueError, match="rescale the rows"):
        m.from_terms(lambda x, y: (x - y) ** 2 / (x * x + y * y))([value], [0])


def test_rows_without_features_are_equal():
    for measure in (m.hamming, m.canberra, m.from_terms(canberra)):
        assert rs.pairwise(np.zeros((2, 0)), measure=measure).tolist() == [[0, 0], [0, 0]]


def test_weights_of_very_wide_sparse_rows():
    X = sparse.csr_array(([1e9, 3, 1e9 + 1], [10**9, 5, 10**9], [0, 1, 3]), shape=(2, 2 * 10**9))
    assert rs.pairwise(X, measure=m.manhattan.weighted({10**9: 0.1}))[0, 1] == pytest.approx(
        3.1, 1e-14
    )
    assert rs.pairwise(X, measure=m.from_terms(canberra).weighted({5: 3, 10**9: 0}))[0, 1] == 3


def test_a_term_too_long_for_the_kernel_is_refused():
    measure = m.from_terms(lambda x, y: sum(abs(x - k * y) for k in range(120)))
    with pytest.raises(ValueError, match="split it"):
        measure([1], [2])


@pytest.mark.parametrize("name", ["canberra", "hamming", "jensen_shannon"])
def test_the_native_sums_are_scipys(rng, name):
    X = abs(some_rows(rng, 70, 33)) ** 5
    scores = rs.pairwise(X, measure=getattr(m, name))
    assert_close(scores, cdist(X, X, name.replace("_", "")))
    assert not scores.diagonal().any()


@pytest.mark.parametrize("gap", [2.0**-40, 2.0**-20, 0.046875, 0.0625, 0.375])
def test_jensen_shannon_is_accurate_for_near_equal_rows(gap):
    x, y = [0.5 + gap, 0.5 - gap], [0.5 - gap, 0.5 + gap]
    with localcontext(prec=60):
        exact = sum(p * (2 * p).ln() for p in map(Decimal, x)).sqrt()
    assert m.jensen_shannon(x, y) == pytest.approx(float(exact), rel=5e-14, abs=0)


@pytest.mark.parametrize("layout", ["float64", "sparse"])
@pytest.mark.parametrize("weight", [2, 3e-200, 3e200])
@pytest.mark.parametrize("p", [1, 2, 2.5, 3])
def test_weights_do_not_blur_the_gap_between_large_values(layout, weight, p):
    X = in_layout(np.array([[1e9, 5], [1e9 + 1, 5]]), layout)
    score = rs.pairwise(X, measure=m.minkowski(p).weighted([weight * 1.1, 1]))[0, 1]
    assert score == pytest.approx((weight * 1.1) ** (1 / p), rel=1e-13, abs=0)


def test_weights_do_not_blur_excesses_or_tiny_gaps():
    apart = m.vector_asm(**WEIGHTS).weighted([3]).complement()([1e9 + 1], [1e9])
    assert apart == pytest.approx(0.2 / (0.5 * (1e9 + 1) * 1e9), rel=1e-13, abs=0)
    for layout in ("float64", "sparse"):
        X = in_layout(np.array([[1, 1e-200], [1, 0]]), layout)
        score = rs.pairwise(X, measure=m.euclidean.weighted([5, 3]))[0, 1]
        assert score == pytest.approx(3**0.5 * 1e-200, rel=1e-13, abs=0)
