"""Values and arguments that are easy to misread."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial import distance

import resemblance as rs
from resemblance import measures as m

X = np.random.default_rng(0).random((6, 4))
TABLE = pd.DataFrame(X, columns=list("abcd"))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("function", [np.log1p, np.expm1])
def test_log1p_and_expm1_keep_small_values(isa, function, dtype):
    sizes = np.geomspace(1e-20, 0.99, 200)
    values = np.concatenate([sizes, -sizes, [0, 1, 2, 30]]).astype(dtype)[:, None]
    found = rs.paired(values, 0 * values, measure=m.manhattan.mapped(function))
    np.testing.assert_allclose(found, abs(function(values[:, 0])), rtol=8 * np.finfo(dtype).eps)


def test_log1p_prints_plainly():
    assert m.manhattan.mapped(np.log1p).formula == "Σ|log(1 + x) - log(1 + y)|"


@pytest.mark.parametrize("measure", [m.cosine, m.fuzzy_jaccard, m.vector_dice, m.ochiai])
def test_a_weighted_sparse_row_of_ones_has_an_empty_complement(measure):
    rows = np.array([[1.0] * 9, [1, 0, 0] * 3, [0] * 9, [1] * 9])
    for weights in np.random.default_rng(0).random((10, 9)):
        weighted = measure.weighted(weights)
        found = rs.pairwise(sparse.csr_array(rows), measure=weighted.negated(negation=m.one_minus))
        np.testing.assert_allclose(found, rs.pairwise(1 - rows, measure=weighted), atol=1e-12)


def test_a_large_offset_does_not_pass_for_a_constant_row():
    centred = m.euclidean.normalized(about="mean")
    assert centred(1e14 + np.array([0, 1, 5]), [0, 1, 5]) == pytest.approx(0, abs=1e-12)
    assert centred([0.1] * 3, [0.7] * 3) == 0


def test_float32_scores_do_not_round_the_rows_that_sets_are_made_of():
    rows = [[1e-60, 1], [1, 1]]
    assert rs.pairwise(rows, measure=m.jaccard.mapped(lambda v: v > 0), dtype="float32").min() == 1


def test_positions_are_refused_between_columns_in_two_orders():
    turned = TABLE[list("dcba")]
    for measure in (m.euclidean.on([0]), m.euclidean.weighted([9, 1, 1, 1])):
        with pytest.raises(ValueError, match="by position, but X and Y"):
            rs.pairwise(TABLE, turned, measure=measure)
    found = rs.pairwise(TABLE, turned, measure=m.euclidean.weighted({"a": 9}))
    np.testing.assert_allclose(found, distance.cdist(X, X, w=[9, 1, 1, 1]))


def test_bits_keep_the_labels_of_a_series():
    row = pd.Series([1, 1, 0, 0], list("abcd"))
    assert m.jaccard(rs.Bits.from_dense(row), row[::-1]) == 1


def test_groups_may_be_a_dict():
    bashon = m.bashon({0: [0, 1], 1: [2, 3]}, common=1, x_only=1, y_only=1)
    assert bashon([1, 0, 1, 1], [1, 1, 1, 1]) == 0.75


def test_a_condition_may_be_negated():
    disjoint = m.from_table(lambda a, b, c, d: np.where(~(a > 0), 0, 1))
    assert (disjoint([1, 0], [0, 1]), disjoint([1, 1], [0, 1])) == (0, 1)


@pytest.mark.parametrize("index", [list("uvwxyz"), pd.MultiIndex.from_product([[1, 2], [1, 2, 3]])])
def test_judgements_are_matched_by_label(index):
    table = TABLE.set_axis(index)
    judged = rs.pairwise(table, measure=m.fuzzy_asm(common=0.5, x_only=0.1, y_only=0.4))
    for rows in (X, table):
        fit = m.fit_asm(rows, judged.iloc[:, ::-1])
        assert (fit.common, fit.x_only, fit.y_only) == pytest.approx((0.5, 0.1, 0.4))


def test_consistency_is_not_declared_when_columns_are_left_out():
    for measure in (m.cosine.on([0, 1]), m.cosine.weighted([1, 1, 0])):
        assert not m.check(measure, [[0, 0, 1]])["consistent"]
        assert "consistent" not in measure.properties
    assert m.simple_matching.on([0, 1]).properties["consistent"]


def test_a_correlation_is_refused_after_a_change_of_rows_too():
    for measure in (m.jaccard.on([0, 1]), m.jaccard.weighted([1, 2]), m.jaccard.negated()):
        assert not m.check(measure, [[1, 0], [1, 1]])["cosymmetric"]
        with pytest.raises(ValueError, match="cosymmetrize"):
            measure.correlation()


def test_normality_needs_a_score():
    assert m.check(m.pearson, np.ones((3, 3)))["normal"].holds is None


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: m.fit_asm(X, np.triu(np.full((6, 6), 0.5))), "lower triangle of S is all 0"),
        (lambda: m.fit_asm(X, np.tril(np.full((6, 6), 0.5))), "upper triangle of S is all 0"),
        (lambda: m.fit_asm(X, np.eye(6), form="vector", difference="complement"), "is for form"),
        (lambda: m.aggregate([m.jaccard, m.dice], weights={0: 1, 1: 3}), "must list a number"),
        (lambda: rs.pairs(X, measure=m.cosine, threshold=X[0]), "threshold must be a number"),
        (lambda: rs.Bits.from_dense(np.ones((2, 2, 8))), "B has shape"),
        (lambda: m.cosine.on(slice(2)), "must list labels or positions"),
        (lambda: m.cosine.weighted(2), "a number for each column"),
        (lambda: m.from_sums(lambda x, y: (x - y) @ x), "uses a row as an array"),
        (lambda: m.from_sums(lambda x, y: np.dot(x, y)), "uses a row as an array"),
        (lambda: m.from_sums(lambda x, y: x @ np.ones(3)), "uses a row as an array"),
        (lambda: m.from_sums(lambda x, y: x.sum() * (x == y)), "uses a row as an array"),
    ],
)
def test_refusals_give_the_reason(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()
