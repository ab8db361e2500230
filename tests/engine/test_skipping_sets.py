"""Searches of bit rows and of sparse rows skip most pairs, and still give what the matrix does."""

import numpy as np
import pytest
from scipy import sparse

import resemblance as rs
from resemblance import measures as m
from resemblance.reference import measures as reference

SET_MEASURES = {
    "jaccard": m.jaccard,
    "asymmetric": m.crisp_asm(common=2, x_only=3, y_only=0.25),
    "inclusion": m.inclusion,
    "distance": m.from_table(lambda a, b, c, d: b + c, kind="distance"),
    "absences": m.yule_q,
    "composed": (m.jaccard.cosymmetrize("product") ** 0.5) & m.dice,
    "not monotone": m.from_table(lambda a, b, c, d: -abs(a - 3 * b) - c, kind="score"),
    "undefined": m.from_table(lambda a, b, c, d: np.log(a / (b + c)), kind="score"),
}


def sign_of(measure):
    return -1 if measure.kind in ("distance", "dissimilarity") else 1


def bars_on_scores(scores, measure, shares):
    """Scores that occur, and that about these shares of the pairs reach."""
    keys = sign_of(measure) * scores[np.isfinite(scores)]
    return sign_of(measure) * np.quantile(keys, 1 - np.array(shares), method="lower")


def assert_pairs(found, scores, measure, threshold, own=False):
    """`scores` has the first rows of the matrix."""
    passes = sign_of(measure) * scores >= sign_of(measure) * threshold
    if own:
        passes = np.triu(passes, 1) | (np.tril(passes, -1) & (not found.symmetric))
    first = found.rows < len(scores)
    np.testing.assert_array_equal([found.rows[first], found.columns[first]], np.nonzero(passes))
    np.testing.assert_array_equal(found.scores[first], scores[passes])


def families(rng, count, width, density):
    """Near-copies of a few rows of many sizes, with duplicates, empty rows and a full one."""
    chances = density * rng.uniform(0.1, 1.9, (60, 1)) * rng.uniform(0, 2, width)
    rows = (rng.random((60, width)) < chances)[rng.integers(0, 60, count)]
    rows ^= rng.random(rows.shape) < density * rng.choice([0, 0.02, 0.1, 0.5], (count, 1))
    rows[[3, 70, count - 1]], rows[5] = False, True
    return rows


@pytest.fixture(scope="module", params=[(203, 0.08), (1024, 0.35)])
def bit_rows(request):
    return rs.Bits.from_dense(families(np.random.default_rng(0), 4700, *request.param))


@pytest.mark.parametrize("name", SET_MEASURES)
def test_bit_rows(isa, bit_rows, name):
    measure, Y = SET_MEASURES[name], bit_rows
    X, index = Y[:72], rs.Index(Y, measure=measure)
    scores = index.pairwise(X)
    for threshold in bars_on_scores(scores, measure, [0.001, 0.02]):
        assert_pairs(index.pairs(X, threshold=threshold), scores, measure, threshold)
    indices, best = reference.nearest(scores, 70, sign_of(measure) < 0, False)
    for queries, k in ((slice(None), 3), (slice(None), 70), (slice(9, 10), 10)):
        found = index.nearest(X[queries], k=k)
        np.testing.assert_array_equal(found.indices, indices[queries, :k])
        np.testing.assert_array_equal(found.scores, best[queries, :k])


@pytest.mark.parametrize(
    ("name", "dtype"), [("jaccard", "float32"), ("asymmetric", "float64"), ("distance", "float64")]
)
def test_bit_rows_against_themselves(rng, name, dtype):
    rows = families(rng, 2600, 256, 0.2)
    rows[100:200] = rows[0]
    measure, X = SET_MEASURES[name], rs.Bits.from_dense(rows)
    scores = rs.pairwise(X, measure=measure, dtype=dtype)
    for threshold in bars_on_scores(scores[:300], measure, [0.015, 0.1]):
        found = rs.pairs(X, measure=measure, threshold=threshold, dtype=dtype, threads=3)
        assert_pairs(found, scores, measure, threshold, own=True)
    found = rs.nearest(X, measure=measure, k=4, dtype=dtype, threads=3)
    expected = reference.nearest(scores[:300], 5, sign_of(measure) < 0, False)[0]
    others = [[j for j in row if j != i][:4] for i, row in enumerate(expected)]
    np.testing.assert_array_equal(found.indices[:300], others)


def test_an_index_of_bits_answers_alike_before_and_after_it_packs(rng):
    rows = families(rng, 2100, 100, 0.2)
    index = rs.Index(rs.Bits.from_dense(rows), measure=m.jaccard)
    expected = reference.nearest(reference.jaccard(rows[:6], rows), 5, False, False)[0]
    found = [index.nearest(rs.Bits.from_dense(rows[[i]]), k=5).indices[0] for i in range(6)]
    np.testing.assert_array_equal(found, expected)


def test_segments_of_bit_rows_with_some_removed(rng):
    rows = rs.Bits.from_dense(families(rng, 4700, 128, 0.2))
    index = rs.Index(rows[:2600], measure=m.jaccard)
    index.add(rows[2600:])
    index.remove(np.arange(0, 4700, 50))
    scores = rs.pairwise(rows[:300], rows, measure=m.jaccard)
    scores[::50] = scores[:, ::50] = 0
    assert_pairs(index.pairs(threshold=0.8), scores, m.jaccard, 0.8, own=True)


def test_a_formula_that_fails_at_a_skippable_pair_is_still_refused(rng):
    rows = families(rng, 2100, 100, 0.2)
    measure = m.from_table(lambda a, b, c, d: np.where(c == 100, -1, a / (a + b + c + 1)))
    with pytest.raises(ValueError, match=r"reaches -1 for X\[3\] and Y\[5\]"):
        rs.pairs(*map(rs.Bits.from_dense, (rows[:20], rows)), measure=measure, threshold=0.9)


def baskets(rng, count, longest=14, spacing=1):
    """Sets of Zipf's items, a third of them near-copies, with duplicates and empty rows."""
    chances = 1 / np.arange(1, 3001)
    items = rng.choice(rng.permutation(3000), (count, longest), p=chances / chances.sum())
    kept = np.arange(longest) < rng.integers(0, longest + 1, (count, 1))
    copies, originals = rng.integers(0, count, (2, count // 3))
    items[copies], kept[copies] = items[originals % 400], kept[originals % 400]
    kept[copies] ^= rng.random((len(copies), longest)) < 0.08
    cells = np.nonzero(kept)[0], items[kept] * spacing
    return sparse.csr_array((np.ones(kept.sum()), cells), (count, 3000 * spacing)).sign()


def amounts(rng, rows, signed=False):
    """Rare features weigh more, and rows have very different scales."""
    rows, weights = rows.copy(), np.log(2 + rows.shape[0] / (1 + rows.sum(axis=0)))
    if signed:
        weights *= rng.choice([-1, 1], len(weights))
    scales = np.repeat(rng.choice([1, 1.1, 1e-3, 70], rows.shape[0]), np.diff(rows.indptr))
    rows.data = weights[rows.indices] * scales * rng.choice([1, 1, 1, 1.3, 1e-9], rows.nnz)
    if signed:
        rows.data *= np.sign(rng.random(rows.nnz) - 0.05)
    return rows


def assert_thresholds(Y, measure, dtype=None, shares=(0.0004, 0.003)):
    index = rs.Index(Y, measure=measure, dtype=dtype)
    scores = index.pairwise(Y[:100])
    for threshold in bars_on_scores(scores, measure, shares):
        # Only a search as large as this one builds the prefixes, which the next then finds.
        assert_pairs(index.pairs(threshold=threshold), scores, measure, threshold, own=True)
        assert_pairs(index.pairs(Y[:100], threshold=threshold), scores, measure, threshold)


@pytest.mark.parametrize("name", SET_MEASURES)
def test_sparse_sets(rng, name):
    assert_thresholds(baskets(rng, 7000), SET_MEASURES[name], shares=[0.003])


@pytest.mark.parametrize("choices", [[0, 1, 2, 5], [0.25, 1.5], [np.pi, 0.1]])
def test_weighted_sparse_sets(rng, choices):
    measure = m.jaccard.weighted(rng.choice(choices, 3000))
    assert_thresholds(baskets(rng, 7000), measure, shares=[0.004])


def test_long_sparse_rows_among_very_many_features(rng):
    assert_thresholds(baskets(rng, 4000, longest=150, spacing=500_000), m.dice, shares=[0.001])


@pytest.mark.parametrize(
    ("measure", "signed", "dtype"),
    [
        (m.cosine, True, "float32"),
        (m.cosine, False, "float64"),
        (m.dot, True, "float64"),
        (m.vector_dice, False, "float32"),
        (m.fuzzy_jaccard, False, "float32"),
    ],
)
def test_sparse_amounts(isa, rng, measure, signed, dtype):
    rows = amounts(rng, baskets(rng, 7000), signed).astype(dtype)
    assert_thresholds(rows[np.diff(rows.indptr) > 0], measure, shares=[0.0005])


def test_sparse_rows_that_differ_by_rounding_at_a_cosine_of_one(rng):
    rows = amounts(rng, baskets(rng, 2500)).astype(np.float32)
    rows = sparse.vstack([rows, rows * np.float32(3), rows * np.float32(0.7)], format="csr")
    # Unit rows share one group, whose bounds leave no room but that for rounding.
    rows.data /= np.repeat(np.sqrt((rows**2).sum(axis=1)), np.diff(rows.indptr))
    scores = rs.pairwise(rows[:300], rows, measure=m.cosine)
    assert_pairs(rs.pairs(rows, measure=m.cosine, threshold=1), scores, m.cosine, 1, own=True)
