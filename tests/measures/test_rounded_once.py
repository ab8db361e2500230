"""Set measures, and what is built from them, equal exact fractions rounded once."""

import itertools
import math
from fractions import Fraction as F

import numpy as np
import pytest
from scipy import sparse

import resemblance as rs
from measure_cases import assert_searches_match_matrix, in_layout
from resemblance import measures as m

WIDTH = 20


def over(top, bottom, t):
    """0/0 is 1 for equal rows and 0 for others."""
    return F(top) / bottom if bottom else F(t.b + t.c == 0)


def root(value):
    """None unless it is a fraction."""
    top, bottom = math.isqrt(value.numerator), math.isqrt(value.denominator)
    return F(top, bottom) if F(top, bottom) ** 2 == value else None


class Table:
    def __init__(self, a, b, c, d):
        self.a, self.b, self.c, self.d = a, b, c, d

    def asm(self, common, x_only, y_only):
        shared = F(common) * self.a
        return over(shared, shared + F(x_only) * self.b + F(y_only) * self.c, self)

    def family(self, k1, k2, k3, k4=0):
        matches, others = F(k1) * self.a + F(k2) * self.d, self.b + self.c
        return over(matches + F(k4) * others, matches + F(k3) * others, self)


def J(t):
    return t.asm(1, 1, 1)


def D(t):
    return t.asm(2, 1, 1)


def sorgenfrei(t):
    return over(t.a**2, (t.a + t.b) * (t.a + t.c), t)


def kulczynski(t):
    return (t.asm(1, 1, 0) + t.asm(1, 0, 1)) / 2


CASES = {
    "jaccard": (m.jaccard, J),
    "dice": (m.dice, D),
    "inclusion": (m.inclusion, lambda t: t.asm(1, 1, 0)),
    "tversky": (m.tversky(x_only=0.9, y_only=0.1), lambda t: t.asm(1, "0.9", "0.1")),
    "thirds": (m.crisp_asm(common=1 / 3, x_only=1 / 3, y_only=1 / 3), J),
    "simple_matching": (m.simple_matching, lambda t: t.family(1, 1, 1)),
    "negative_matching": (m.negative_matching, lambda t: t.family(0, 1, 1)),
    "a_pd": (m.a_pd(0.3, 1.7), lambda t: t.family(1, "0.3", "1.7")),
    "de_baets": (m.de_baets(1, 0.4, 3, 0.7), lambda t: t.family(1, "0.4", 3, "0.7")),
    "sorgenfrei": (m.sorgenfrei, sorgenfrei),
    "kulczynski": (m.kulczynski, kulczynski),
    "ochiai": (m.ochiai, lambda t: root(sorgenfrei(t))),
    "russell_rao": (m.russell_rao, lambda t: F(t.a, t.a + t.b + t.c + t.d)),
    "yule_q": (m.yule_q, lambda t: over(t.a * t.d - t.b * t.c, t.a * t.d + t.b * t.c, t)),
    "mean": (m.inclusion.symmetrize(), kulczynski),
    "product": (m.inclusion.symmetrize("product"), sorgenfrei),
    "geometric": (m.inclusion.symmetrize("geometric"), lambda t: root(sorgenfrei(t))),
    "square of a root": (m.ochiai**2, sorgenfrei),
    "cube": (m.dice.complement() ** 3, lambda t: (1 - D(t)) ** 3),
    "root": (m.jaccard.complement() ** 0.5, lambda t: root(1 - J(t))),
    "weighted mean": (
        m.aggregate([m.jaccard, m.dice, m.sorgenfrei], weights=[0.1, 0.3, 0.7]),
        lambda t: (J(t) + 3 * D(t) + 7 * sorgenfrei(t)) / 11,
    ),
    "meet": (m.kulczynski & m.dice.complement(), lambda t: min(kulczynski(t), 1 - D(t))),
    "remapped": (m.jaccard.remapped(lambda s: 2 * s / (1 + s)), D),
    "rescaled": (
        m.de_baets(1, 1, 10, 3).rescaled(0.3),
        lambda t: (t.family(1, 1, 10, 3) - F("0.3")) / F("0.7"),
    ),
    "correlation": (m.simple_matching.correlation(), lambda t: 2 * t.family(1, 1, 1) - 1),
    "traced": (m.from_table(lambda a, b, c, d: (a / (a + b) + a / (a + c)) / 2), kulczynski),
    "harmonic": (m.from_table(lambda a, b, c, d: 2 / ((a + b) / a + (a + c) / a)), D),
    "branches": (
        m.from_table(lambda a, b, c, d: np.where(a > 2, a / (a + b), abs(b - c) / 20)),
        lambda t: t.asm(1, 1, 0) if t.a > 2 else F(abs(t.b - t.c), 20),
    ),
}


@pytest.fixture(scope="module")
def rows():
    """Runs of ones, which give a wide choice of tables."""
    runs = itertools.product((0, 1, 3, 6, 11), (0, 1, 2, 3, 4, 5, 7, 9, 10, 16, 20))
    return np.array([np.roll(np.arange(WIDTH) < size, start) for start, size in runs], float)


def exact_scores(rows, score, weights=1):
    cells = [(p * weights) @ q.T for p in (rows, 1 - rows) for q in (rows, 1 - rows)]
    tables = [tuple(map(int, table)) for table in np.reshape(cells, (4, -1)).T]
    known = {table: score(Table(*table)) for table in set(tables)}
    return [known[table] for table in tables]


def assert_rounded_once(found, exact):
    rational = [value is not None for value in exact]
    expected = np.array([float(value) for value in exact if value is not None], found.dtype)
    np.testing.assert_array_equal(found.ravel()[rational], expected, strict=True)


@pytest.mark.parametrize("name", CASES)
def test_a_measure_and_its_complement_in_every_layout_and_call(isa, rows, name):
    measure, score = CASES[name]
    exact = exact_scores(rows, score)
    rest = [None if value is None else 1 - value for value in exact]
    for each, expected in ((measure, exact), (measure.complement(), rest)):
        for layout in ("float64", "float32", "sparse", "sparse32", "bits"):
            X = in_layout(rows, layout)
            assert_rounded_once(rs.pairwise(X, measure=each), expected)
            assert_searches_match_matrix(X, None, each)
        assert_rounded_once(rs.pairwise(rows > 0, measure=each, dtype="float32"), expected)
        found = np.array([each(rows[8], row) for row in rows])
        assert_rounded_once(found, expected[8 * len(rows) : 9 * len(rows)])


@pytest.mark.parametrize("name", CASES)
def test_a_sparse_search_skips_no_row_that_it_needs(rng, name):
    X = sparse.csr_array(rng.random((300, 400)) < 0.005)
    for measure in (CASES[name][0], CASES[name][0].complement()):
        assert_searches_match_matrix(X, None, measure)


@pytest.mark.parametrize("layout", ["float64", "float32", "sparse", "bits"])
@pytest.mark.parametrize("name", ["jaccard", "ochiai", "russell_rao", "yule_q"])
def test_weights_with_decimals(rows, name, layout):
    measure, score = CASES[name]
    tenths = np.arange(WIDTH) % 7
    found = rs.pairwise(in_layout(rows, layout), measure=measure.weighted(tenths / 10))
    assert_rounded_once(found, exact_scores(rows, score, tenths))


@pytest.mark.parametrize("name", ["tversky", "kulczynski", "weighted mean", "product"])
def test_counts_whose_products_outgrow_float32(rng, name):
    rows = 1.0 * (rng.random((12, 9000)) < 0.9)
    measure, score = CASES[name]
    rest = [1 - value for value in exact_scores(rows, score)]
    found = rs.pairwise(rows > 0, measure=measure.complement(), dtype="float32")
    assert_rounded_once(found, rest)


def test_a_mean_of_very_many_measures(rng):
    rows = rng.random((8, 3000)) < 0.5
    parts = [m.t_theta(theta) for theta in range(1, 60)]
    found = rs.pairwise(rows, measure=m.aggregate(parts))
    np.testing.assert_allclose(found, np.mean([rs.pairwise(rows, measure=s) for s in parts], 0))
    assert set(np.diagonal(found)) == {1}


def test_equal_fractions_have_equal_roots(isa, rows):
    plain, roots = (rs.pairwise(rows, measure=s).ravel() for s in (m.jaccard, m.jaccard**0.5))
    assert len(set(zip(plain, roots, strict=True))) == len(set(plain))


def test_a_pair_exactly_on_the_threshold_is_kept():
    rows = [[1] * 10, [1] * 7 + [0] * 3]
    assert rs.pairs(rows, measure=m.jaccard.complement(), threshold=0.3).scores.tolist() == [0.3]
    assert m.fuzzy_dice.complement()([7, 3, 0], [7, 0, 3]) == 0.3


def test_fingerprints_within_a_distance(data):
    lines = next(data.rglob("chebi_rdmaccs.fps")).read_text().splitlines()
    packed = [list(bytes.fromhex(line.split()[0])) for line in lines if not line.startswith("#")]
    rows = rs.Bits(np.array(packed, np.uint8), n_features=168)
    assert len(rs.pairs(rows, measure=m.jaccard.complement(), threshold=0.3).rows) == 33_874
