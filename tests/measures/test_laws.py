"""Declared properties hold, `check` finds true counterexamples, and `fit_asm` finds the weights."""

import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import resemblance as rs
from measure_cases import ALL, FUZZY, SETS, WEIGHTS
from resemblance import measures as m

EVERY_SET = np.array(list(itertools.product([0, 1], repeat=6)))
GRADED = np.array(list(itertools.product([0, 0.1, 0.25, 0.5, 1], repeat=3)))
SIGNED = np.array(list(itertools.product([-2, -1, 0, 1, 2], repeat=3)))
OTHERS = [
    *(m.least_similarity, m.greatest_similarity, m.hellinger(3), m.hellinger(root=False)),
    *(m.normalized_minkowski(p, about=about) for p in (1, 2) for about in (None, "mean", "max")),
    *(
        m.tversky(x_only=0, y_only=0),
        m.de_baets(1, 1, 2, 0.5),
        m.fuzzy_asm(common=1, x_only=2, y_only=2),
    ),
]


def rows_for(measure):
    if measure.domain == "0 and 1":
        return EVERY_SET
    return SIGNED if measure.domain == "any" and measure.negation == m.opposite else GRADED


def assert_declared_properties_hold(measure):
    report = m.check(measure, rows_for(measure))
    assert {name: report[name].holds for name in measure.properties} == dict(measure.properties)


@pytest.mark.parametrize(
    "measure", [case[0] for case in ALL.values()] + OTHERS, ids=lambda s: s.name
)
def test_the_catalogue(measure):
    assert_declared_properties_hold(measure)


def built_from(cases):
    hows = st.sampled_from(["mean", "min", "max", "product", "geometric"])
    similarities = [
        case[0] for case in cases.values() if case[0].kind == "similarity" and case[0].negation
    ]

    def extend(inner):
        return st.one_of(
            st.builds(pow, inner, st.sampled_from([0.5, 2, 1.5])),
            st.builds(
                lambda s, p: (s.complement() ** p).complement(), inner, st.sampled_from([0.5, 2])
            ),
            st.builds(m.Measure.symmetrize, inner, hows),
            st.builds(m.Measure.cosymmetrize, inner, hows),
            st.builds(m.Measure.negated, inner),
            st.builds(m.Measure.reversed, inner),
            st.builds(lambda s, t, how: m.aggregate([s, t], how=how), inner, inner, hows),
            st.builds(lambda s, t: s | t.complement(), inner, inner),
        )

    return st.recursive(st.sampled_from(similarities), extend, max_leaves=3)


@settings(max_examples=150)
@given(built_from(SETS) | built_from(FUZZY), st.booleans())
def test_constructions(measure, complement):
    assert_declared_properties_hold(measure.complement() if complement else measure)


@pytest.mark.parametrize("how", ["reciprocal", "gaussian"])
def test_similarities_from_distances(how):
    assert_declared_properties_hold((m.manhattan**0.5).to_similarity(how))


@pytest.mark.parametrize("family", [m.t_theta, m.s_theta, lambda theta: m.a_pd(0.4, theta)])
@pytest.mark.parametrize("theta", [0.3, 0.95, 1, 1.05, 4])
def test_lukasiewicz_transitive_exactly_when_theta_is_at_least_one(family, theta):
    assert m.check(family(theta), EVERY_SET)["lukasiewicz_transitive"].holds is (theta >= 1)


def test_counterexamples_break_their_law():
    measure = m.vector_asm(**WEIGHTS)
    S, report = rs.pairwise(GRADED, measure=measure), m.check(measure, GRADED, negation=m.one_minus)
    tnorms = {"min": min, "product": np.multiply, "lukasiewicz": lambda a, b: a + b - 1}
    for name, tnorm in tnorms.items():
        x, y, z = report[f"{name}_transitive"].counterexample
        assert S[x, z] < tnorm(S[x, y], S[y, z])
    x, y, z = report["monotone"].counterexample
    assert S[x, z] > min(S[x, y], S[y, z])
    assert len(set(np.sign(np.diff(GRADED[[x, y, z]], axis=0)).ravel()) - {0}) == 1
    x, y = report["symmetric"].counterexample
    assert S[x, y] != S[y, x]
    x, y = report["cosymmetric"].counterexample
    assert S[x, y] != pytest.approx(measure(1 - GRADED[x], 1 - GRADED[y]))
    (x,) = report["consistent"].counterexample
    assert measure(GRADED[x], 1 - GRADED[x]) > 0
    assert "fails at rows" in repr(report)


@pytest.mark.parametrize("layout", [rs.Bits.from_dense, sparse.csr_array, pd.DataFrame])
def test_check_takes_every_layout(layout):
    assert dict(m.check(m.dice, layout(EVERY_SET))) == dict(m.check(m.dice, EVERY_SET))


def test_laws_that_do_not_apply():
    assert m.check(m.euclidean, SIGNED)["min_transitive"].holds is None
    assert "negation=" in m.check(m.vector_dice, GRADED)["consistent"].reason


def test_same_order():
    assert m.same_order(m.jaccard, m.dice.complement() ** 3, EVERY_SET)
    x, y, u, v = m.same_order(m.jaccard, m.simple_matching, EVERY_SET).counterexample
    first, second = (rs.pairwise(EVERY_SET, measure=s) for s in (m.jaccard, m.simple_matching))
    assert np.sign(first[x, y] - first[u, v]) != np.sign(second[x, y] - second[u, v])


@pytest.mark.parametrize("weights", [(0.5, 0.2, 0.3), (0.05, 0.95, 0), (0.98, 0.01, 0.01)])
@pytest.mark.parametrize("form", ["crisp", "fuzzy", "vector"])
def test_planted_weights_are_recovered(rng, form, weights):
    X = rng.random((40, 12))
    X = X > 0.5 if form == "crisp" else X
    S = rs.pairwise(X, measure=m.ASM(form, *weights))
    S[rng.random(S.shape) < 0.3] = np.nan
    for noise, tolerance in ((0, 1e-6), (0.003, 0.01)):
        fitted = m.fit_asm(X, np.clip(S + rng.normal(0, noise, S.shape), 0, 1), form=form)
        assert (fitted.common, fitted.x_only, fitted.y_only) == pytest.approx(
            weights, abs=tolerance
        )


def test_judgements_are_matched_by_label(rng):
    X = pd.DataFrame(rng.random((6, 5)), index=list("abcdef"))
    S = rs.pairwise(X, measure=m.fuzzy_asm(**WEIGHTS))
    assert m.fit_asm(X, S.iloc[::-1, [1, 0, 2, 3, 5, 4]]).x_only == pytest.approx(0.2)
    with pytest.raises(ValueError, match=r"S\['a', 'b'\] is .*divide S"):
        m.fit_asm(X, 100 * S)
    with pytest.raises(ValueError, match="'z' is among the rows of S"):
        m.fit_asm(X, S.rename(index={"a": "z"}))


def test_same_order_sorts_in_ranges_and_misses_no_pair(rng, monkeypatch):
    monkeypatch.setattr("resemblance.measures._check._RUN", 50)
    X = rng.random((40, 3))
    assert m.same_order(m.euclidean, m.euclidean.to_similarity(), X)
    x, y, u, v = m.same_order(m.euclidean, m.manhattan, X).counterexample
    first, second = (s(X[x], X[y]) - s(X[u], X[v]) for s in (m.euclidean, m.manhattan))
    assert first * second < 0


@pytest.mark.parametrize("limit", [30, 60])
def test_checks_that_cannot_fit_are_refused(rng, monkeypatch, limit):
    X = rng.random((1000, 2))
    monkeypatch.setattr("resemblance._machine.memory_limit", lambda: limit * len(X) ** 2)
    with pytest.raises(MemoryError, match="sample of the rows"):
        m.same_order(m.euclidean, m.manhattan, X)
        m.check(m.euclidean, X)["triangle"]
    assert m.check(m.euclidean, X[:50])["triangle"]


@pytest.mark.parametrize("layout", [np.array, sparse.csr_array])
def test_only_a_row_that_is_exactly_its_own_negation_is_excused(layout):
    assert m.check(m.fuzzy_jaccard, layout([[0.5, 0.5], [1, 0]]))["consistent"]
    assert not m.check(m.fuzzy_jaccard, layout([[0.5, 0.5 + 1e-10]]))["consistent"]
