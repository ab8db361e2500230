import numpy as np
import pandas as pd
import pytest

import resemblance as rs
from resemblance import measures as m

X = pd.DataFrame(np.random.default_rng(0).random((6, 5)), index=["a", "b", "c", "D", "5", "6"])
S = rs.pairwise(X, measure=m.fuzzy_asm(common=0.5, x_only=0.1, y_only=0.4))


def assert_planted(fit):
    assert (fit.common, fit.x_only, fit.y_only) == pytest.approx((0.5, 0.1, 0.4), abs=1e-6)


def test_distances_are_refused_or_fitted_as_such():
    with pytest.raises(ValueError, match="kind='distance'"):
        m.fit_asm(X, 1 - S)
    assert_planted(m.fit_asm(X, 1 - S, kind="distance"))
    assert_planted(m.fit_asm(X, S - np.eye(6), kind="similarity"))


def test_rounding_may_pass_the_ends_of_the_scale():
    rows = X.to_numpy()[[0, 0, 1, 2, 3]]
    judged = rs.pairwise(rows, measure=m.fuzzy_asm(common=0.5, x_only=0.1, y_only=0.4))
    assert_planted(m.fit_asm(rows, judged + 1e-10))


def test_labels_follow_the_one_rule():
    typed = S.set_axis(["A", " b", "c", "d", 5, 6]).iloc[::-1, [2, 0, 1, 5, 4, 3]]
    assert_planted(m.fit_asm(X, typed))
    with pytest.raises(ValueError, match="'a' is among the rows of X but not"):
        m.fit_asm(X, S.iloc[1:, 1:])


def test_axes_that_disagree_are_not_sent_to_an_option_that_is_not_there():
    with pytest.raises(ValueError, match="both must name the same$"):
        m.fit_asm(X, S.rename(index={"a": "z"}))


def test_polars_judgements_are_matched_by_name():
    pl = pytest.importorskip("polars")
    table = {"name": list(S.index)} | {name: S[name].to_numpy() for name in S.columns[::-1]}
    assert_planted(m.fit_asm(X, pl.DataFrame(table).reverse()))


def test_masked_judgements_are_left_out():
    hidden = np.eye(6, k=1, dtype=bool)
    assert_planted(m.fit_asm(X, np.ma.array(np.where(hidden, 0.99, S), mask=hidden)))


def test_words_are_not_sent_to_an_option_that_is_not_there():
    with pytest.raises(ValueError, match="replace words with numbers"):
        m.fit_asm(X, np.full((6, 6), "high"))


def test_errors_tell_a_fit_from_noise():
    rng = np.random.default_rng(0)
    rows = rng.random((30, 6)) < 0.4
    known = ~np.eye(30, dtype=bool) & (rng.random((30, 30)) < 0.8)

    def error(measure, judged):
        return np.sqrt(np.nanmean((rs.pairwise(rows, measure=measure) - judged) ** 2))

    planted = rs.pairwise(rows, measure=m.tversky(x_only=2, y_only=0.2))
    for scores, is_noise in ((planted, False), (rng.random((30, 30)), True)):
        judged = np.where(known, scores, np.nan)
        fit = m.fit_asm(rows, judged, form="crisp", kind="similarity")
        scan = min(error(m.t_theta(theta), judged) for theta in np.geomspace(0.1, 10, 60))
        assert type(fit) is m.ASM
        assert fit.error == pytest.approx(error(fit, judged), abs=1e-9)
        assert scan - 1e-3 < fit.symmetric_error <= scan
        assert fit.constant_error == pytest.approx(np.nanstd(judged))
        assert (fit.error > fit.constant_error) == is_noise
        assert f"{fit.constant_error:.3g} for a constant" in repr(fit)
    assert m.jaccard.error is None


def test_parts_are_those_of_the_paper():
    x, y = [0.7, 0.5, 0.8, 0.6, 0.3], [0.6, 0.7, 0.7, 0.4, 0.3]
    weights = {"common": 0.5, "x_only": 0.2, "y_only": 0.3}
    assert m.fuzzy_asm(**weights).parts(x, y) == pytest.approx((2.5, 0.4, 0.2))
    assert m.vector_asm(**weights).parts(x, y) == pytest.approx((1.66, 0.06, 0.04))
    complement = m.fuzzy_asm(**weights, difference="complement")
    assert complement.parts(x, y) == pytest.approx((2.5, 1.9, 1.7))
    assert m.inclusion.parts({"a", "b"}, {"b", "c", "d"})._asdict() == dict(
        common=1, x_only=1, y_only=2
    )
    assert m.fuzzy_jaccard.parts([1e17, 1], [1e17, 0]).x_only == 1
