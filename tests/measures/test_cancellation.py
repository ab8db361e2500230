"""Small differences beside large values, and powers that would underflow."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import resemblance as rs
from measure_cases import WEIGHTS, assert_searches_match_matrix, in_layout
from resemblance import measures as m
from resemblance.engine.formula import needs_width

LAYOUTS = ["float64", "float32", "sparse", "sparse32"]
ONE_APART = {
    "both": m.from_fuzzy_sums(lambda c, x, y: x + y, kind="distance"),
    "one side": m.from_fuzzy_sums(lambda c, x, y: y, kind="distance"),
    "squares": m.from_vector_sums(lambda c, x, y: x + y, kind="distance"),
    "total less overlap": m.from_sums(lambda x, y: y.sum() - x.overlap(y), kind="distance"),
    "totals": m.from_sums(lambda x, y: x.sum() + y.sum() - 2 * x.overlap(y), kind="distance"),
    "products": m.from_sums(lambda x, y: np.sqrt(x @ x - 2 * (x @ y) + y @ y), kind="distance"),
    "weighted": m.manhattan.weighted([0.7, 1]),
}


def in_every_call(rows, measure):
    """The score from the first row to the second."""
    first, second = rows[[0]], rows[[1]]
    return [
        rs.pairwise(rows, measure=measure)[0, 1],
        rs.paired(first, second, measure=measure)[0],
        rs.nearest(first, second, measure=measure, k=1).scores[0, 0],
        rs.Index(second, measure=measure).pairwise(first)[0, 0],
    ]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("name", ONE_APART)
def test_a_distance_does_not_cancel(isa, name, layout):
    large = 2e7 if "32" in layout else 1e17
    rows = in_layout(np.array([[large, 0], [large, 1]]), layout)
    assert in_every_call(rows, ONE_APART[name]) == [1] * 4


@pytest.mark.parametrize("layout", LAYOUTS)
def test_one_side_does_not_cancel_beside_a_large_other_side(layout):
    rows = in_layout(np.array([[1e17, 0, 1e17], [1e17, 1, 0]]), layout)
    assert in_every_call(rows, ONE_APART["one side"]) == [1] * 4


def test_weights_do_not_magnify_the_rounding_of_totals():
    rows = np.float32([[2e7, 1], [2e7, 0]])
    assert m.fuzzy_asm(common=1, x_only=2e7, y_only=1)(*rows) == 0.5
    gap = m.manhattan.weighted([0.7])(*np.float32([[2e7], [2e7 + 2]]))
    assert gap == pytest.approx(1.4)


@pytest.mark.parametrize("layout", [*LAYOUTS, "bits"])
def test_small_weights_count_beside_large_ones(layout):
    rows = in_layout(np.array([[1.0, 1, 0], [1, 0, 0]]), layout)
    for cell, weight in ((lambda a, b, c, d: b, np.pi), (lambda a, b, c, d: d, np.e)):
        measure = m.from_table(cell, kind="distance").weighted([1e20, np.pi, np.e])
        assert in_every_call(rows, measure) == pytest.approx([weight] * 4, rel=1e-7)


NEGATED = {
    "cosine": m.cosine,
    "fuzzy_jaccard": m.fuzzy_jaccard,
    "vector_asm": m.vector_asm(**WEIGHTS),
    "complement_asm": m.fuzzy_asm(**WEIGHTS, difference="complement"),
    "traced": m.from_fuzzy_sums(lambda c, x, y: c / (c + 2 * x + y)),
    "weighted": m.cosine.weighted([1e9, 0.1, np.pi, 1, 2]),
}


@pytest.mark.parametrize("name", NEGATED)
def test_negated_sparse_rows_score_as_dense_ones(rng, name):
    rows = rng.random((20, 5)) * (rng.random((20, 5)) < 0.6)
    rows[:4] = 1 - np.array([[0], [1e-9], [1e-13], [1]]) * rng.random((4, 5))
    rows[4], rows[5] = 0, [0.3, 0, 0, 0, 0]
    measure = NEGATED[name].negated(negation=m.one_minus)
    found = rs.pairwise(sparse.csr_array(rows), measure=measure)
    np.testing.assert_allclose(found, rs.pairwise(1 - rows, measure=NEGATED[name]), 1e-6, 1e-12)
    assert_searches_match_matrix(sparse.csr_array(rows), None, measure)


def test_a_sparse_row_of_ones_negates_to_nothing():
    rows = sparse.csr_array([[1, 1, 1], [0.3, 0, 0]])
    assert in_every_call(rows, m.cosine.negated(negation=m.one_minus)) == [0] * 4


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("p", [1.5, 2, 2.7, 3, 32])
@pytest.mark.parametrize("beside", [0, 1])
def test_tiny_gaps_do_not_underflow(isa, rng, p, layout, beside):
    tiny = 2.0 ** (-100 if "32" in layout else -800)
    small = rng.integers(0, 3, (70, 9))
    rows = in_layout(np.c_[tiny * small, np.full(70, beside)], layout)
    expected = tiny * np.linalg.norm(small[:, None] - small, p, axis=2)
    np.testing.assert_allclose(rs.pairwise(rows, measure=m.minkowski(p)), expected, rtol=1e-6)
    np.testing.assert_allclose(in_every_call(rows, m.minkowski(p)), expected[0, 1], rtol=1e-6)
    assert_searches_match_matrix(rows, None, m.minkowski(p))


def test_tiny_gaps_between_normalised_rows():
    assert m.normalized_minkowski(32)([1, 0], [1, 1e-11]) == pytest.approx(5e-12, abs=0)


@pytest.mark.parametrize(
    ("measure", "expected"),
    [
        (m.jaccard.weighted({3: 2}), 2 / 3),
        (m.jaccard.weighted({-1: 0}), 1),
        (m.manhattan.weighted({-1: 0.5}), 0.5),
        (m.jaccard.on([3, -1, 3]), 2 / 3),
    ],
)
def test_columns_of_sparse_rows_are_named_without_listing_the_others(measure, expected):
    width = 10**8
    rows = sparse.csr_array((np.ones(3), [3, width - 1, 3], [0, 2, 3]), shape=(2, width))
    tracemalloc.start()
    found = rs.paired(rows[[0]], rows[[1]], measure=measure)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found.tolist() == [expected] and peak < 1e7


def test_named_weights_are_found_without_comparing_every_name():
    comparisons = []

    class Name(str):
        __hash__ = str.__hash__

        def __eq__(self, other):
            comparisons.append(other)
            return str.__eq__(self, other)

    names = [Name(f"c{i}") for i in range(500)]
    table = pd.DataFrame(np.eye(2, 500), columns=pd.Index(names, dtype=object))
    measure = m.manhattan.weighted({f"c{i}": 2 for i in range(500)})
    assert rs.pairwise(table, measure=measure).iloc[0, 1] == 4
    assert len(comparisons) < 20 * 500


def test_measures_that_need_the_number_of_features_are_known():
    with_width = [m.simple_matching, m.russell_rao, m.pearson, m.jaccard.negated(), m.yule_q]
    with_width += [m.cosine.normalized(about="mean"), m.cosine.mapped(np.exp)]
    without = [m.jaccard, m.cosine, m.euclidean.mapped(np.exp), m.de_baets(1, 0, 2, 1)]
    without += [m.fuzzy_asm(**WEIGHTS, difference="complement"), m.dice.negated().negated()]
    assert all(needs_width(measure.expression) for measure in with_width)
    assert not any(needs_width(measure.expression) for measure in without)
