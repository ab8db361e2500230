import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from resemblance import _core
from resemblance._inputs import compressed
from resemblance.datasets import read_movielens
from resemblance.recommend import Evidential, Ratings, _corated, _prediction, evaluate, kfold
from resemblance.reference import factors
from resemblance.reference import recommend as reference


def every_pair(R):
    return np.indices(R.shape).reshape(2, -1)


def prior_of(model, R):
    fit, (users, items) = model._fit, every_pair(R)
    tastes = fit.known.tastes
    means = fit.factors.centres(tastes, users, items, _core.Job(1)).reshape(R.shape)
    variances = fit.factors.variances(tastes, users, items).reshape(R.shape)
    return factors.Moments(means, variances, tastes.noise[:-1])


def assert_matches_reference(R, table, **options):
    ratings, (users, items) = Ratings(table), every_pair(R)[:, ::7]
    model = Evidential(**options).fit(ratings)
    found = model.predict(users, items)
    P, ignorance, support, margin = reference.evidential(
        R, ratings.levels, users, items, prior=prior_of(model, R), **options
    )
    # Similarities are single precision, so two nearly equal neighbours may change places.
    clear = margin > 1e-7
    assert clear.mean() > (0.5 if model.rule == "mrc" else 0.9)
    np.testing.assert_allclose(found.probabilities[clear], P[clear], rtol=0, atol=1e-5)
    np.testing.assert_allclose(found.ignorance[clear], ignorance[clear], rtol=0, atol=1e-5)
    np.testing.assert_array_equal(found.support[clear], support[clear])


def test_the_prior_matches_a_plain_sampler(tastes, as_table):
    R = tastes(90, 70, 0.3)
    found, expected = (
        prior_of(Evidential().fit(Ratings(as_table(R))), R),
        factors.moments((R - 1) / 4),
    )
    # The two have other random numbers, so they agree only as far as 80 draws allow.
    assert np.sqrt(np.mean((found.means - expected.means) ** 2 / expected.variances)) < 0.15
    for part in ("variances", "user_noise"):
        ratios = getattr(found, part) / getattr(expected, part)
        assert ratios.mean() == pytest.approx(1, abs=0.1)
        assert ratios.std() < 0.2


@pytest.mark.parametrize("k", [1, 8, 20, 500])
def test_predictions_match_the_reference(isa, tastes, as_table, k):
    R = tastes(130, 37, 0.6)
    assert_matches_reference(R, as_table(R), k=k)


@pytest.mark.parametrize("rule", ["pcr6", "dempster", "yager", "average", "mrc"])
def test_other_rules_match_the_reference(tastes, table, rule):
    assert_matches_reference(tastes(), table, rule=rule, k=4)


def test_continuous_ratings_match_the_reference(tastes, as_table, rng):
    R = tastes(40, 30) + rng.normal(0, 0.2, (40, 30))
    assert_matches_reference(R, as_table(R), k=5)


@pytest.mark.parametrize("k", [1, 3, 16, 20, 70])
@pytest.mark.parametrize("distinct", [2, 7, 10**6])
def test_picking_is_a_stable_sort_of_the_raters(isa, rng, k, distinct):
    width = 700
    similarity = (rng.integers(-1, distinct, (3, width)) / distinct).astype(np.float32)
    lengths = [0, 1, 15, 16, 17, 64, 65, 130, 300, width]
    rated = np.array([rng.permutation(width) < length for length in lengths])
    ratings = sparse.csr_array(rated)
    rows, lists = np.indices((3, len(lengths))).reshape(2, -1)
    entries, values = _core.recommend.pick(
        similarity, compressed(ratings, float), rows, lists, rows, k, 1e-12, _core.Job(1)
    )
    eligible = np.maximum(similarity[rows], 0) * rated[lists] * (np.arange(width) != rows[:, None])
    order = np.argsort(-eligible, axis=1, kind="stable")[:, :k]
    np.testing.assert_array_equal(values, np.take_along_axis(eligible, order, axis=1))
    np.testing.assert_array_equal(ratings.indices[entries][values > 0], order[values > 0])
    assert (entries[values == 0] == -1).all()


@pytest.mark.parametrize("k", [3, 200])
def test_similarities_match_the_reference(isa, rng, k):
    E = rng.normal(size=(90, 12)).astype(np.float32) * (rng.random((90, 12)) < 0.5)
    base = sparse.csr_array(E)
    base.data[::9] = 0
    lists = np.repeat(np.arange(6), [1, 15, 16, 17, 40, 2])
    rows, raters = rng.integers(90, size=len(lists)), base.T.tocsr()
    entries, values = _core.recommend.pick_corated(
        compressed(base), 5, compressed(raters, float), rows, lists, k, 1e-12, _core.Job(2)
    )
    S = reference.corated_similarity(base.toarray().astype(float), 5)
    whole = _core.recommend.corated_similarities(
        compressed(base), rows, compressed(raters), 5, _core.Job(2)
    )
    np.testing.assert_allclose(whole, S[rows], atol=1e-6)
    np.fill_diagonal(S, 0)
    eligible = np.pad(np.maximum(S[rows], 0) * (E.T != 0)[lists], ((0, 0), (0, k)))
    np.testing.assert_allclose(values, -np.sort(-eligible)[:, :k], atol=1e-6)
    chosen = np.take_along_axis(eligible, raters.indices[entries], axis=1)
    np.testing.assert_allclose(values, chosen * (entries >= 0), atol=1e-6)


@pytest.mark.parametrize("cost", [0, np.inf], ids=["by rows", "by lists"])
def test_working_in_blocks_changes_nothing(isa, tastes, table, monkeypatch, cost):
    monkeypatch.setattr(_corated, "_SCATTER_COST", cost)
    users, items = every_pair(tastes()) - 1
    whole = Evidential().fit(Ratings(table))
    expected, top = whole.predict(users, items), whole.recommend(range(9))
    monkeypatch.setattr(_corated, "_AT_FIT", 0)
    monkeypatch.setattr(_corated, "_BLOCK", 400)
    monkeypatch.setattr(_prediction, "_NEIGHBORS_AT_ONCE", 30_000)
    model = Evidential().fit(Ratings(table))
    found = model.predict(users, items)
    np.testing.assert_array_equal(found.probabilities, expected.probabilities)
    pd.testing.assert_frame_equal(model.recommend(range(9)), top, rtol=1e-4)


@pytest.mark.parametrize("count", [2, 5, 21])
@pytest.mark.parametrize("width", [0.003, 0.03, 0.07, 0.2, 0.35])
def test_aiming_a_bell_brings_its_mean_nearer(isa, count, width):
    levels, wanted = np.linspace(0, 1, count), np.linspace(0.051, 0.95, 200)
    widths, habits = np.full(200, width), np.ones((200, count))
    found = _core.recommend.bell_sums(np.arange(201), wanted, habits, levels, widths, _core.Job(1))
    np.testing.assert_allclose(found, reference.aimed_bells(levels, wanted, widths, 1), atol=1e-9)
    before = abs(reference.bells(levels, wanted, widths, 1) @ levels - wanted)
    after = abs(found @ levels - wanted)
    assert (after <= before + 1e-4).all()
    assert width < 0.2 or count == 2 or after.mean() < 0.7 * before.mean()


def test_an_outlier_does_not_lift_the_predictions(table):
    model = Evidential().fit(
        Ratings(table.assign(rating=table["rating"].where(table.index > 0, 900)))
    )
    assert np.median(model.predict(table["user"], table["item"]).mean) < 6


def test_scores_are_the_chance_of_liking_times_the_evidence(table):
    model = Evidential().fit(Ratings(table))
    top = model.recommend([2, 9])
    found = model.predict(top["user"], top["item"])
    liking = found.probabilities[:, 3:].sum(axis=1)
    np.testing.assert_allclose(top["score"], liking * (1 - found.ignorance))


def test_a_newcomer_is_judged_by_their_ratings(table):
    model = Evidential().fit(Ratings(table))
    harsh, kind = (model.predict_for(dict.fromkeys(range(15), r), range(15, 45)) for r in (1, 5))
    assert (harsh.mean + 0.5 < kind.mean).all()
    assert harsh.mean.mean() + 2 < kind.mean.mean()


def test_neighbours_are_not_trusted_when_they_are_noise(tastes, as_table):
    ignorance = []
    for signal in (0, 0.8):
        model = Evidential().fit(Ratings(as_table(tastes(300, 200, 0.4, signal))))
        ignorance.append(model.predict(range(200), range(200)).ignorance.mean())
    assert ignorance[0] > 0.9
    assert ignorance[1] < 0.7


def test_broad_tastes_are_found(tastes, as_table):
    # The ratings have noise of 0.6 and are rounded; the best baseline is left with about 1.1.
    train, test = next(kfold(Ratings(as_table(tastes(400, 300, 0.15)))))
    assert evaluate(Evidential().fit(train), test, metrics="rmse")["rmse"] < 0.72


def test_accuracy_on_movielens_100k(standard_fold):
    names = ["rmse", "log_loss", "calibration_error"]
    folds = map(standard_fold, range(2, 6))
    found = [evaluate(Evidential().fit(Ratings(a)), b, metrics=names) for a, b in folds]
    assert (np.mean(found, axis=0) <= [0.878, 1.19, 0.02]).all()


def test_accuracy_on_other_ratings(data):
    # On the same folds, the best of Surprise's KNNBaseline, SVD and BaselineOnly has .656 and .849.
    restaurants = Ratings(
        pd.read_csv(data / "restaurant_ratings.csv"), user="userID", item="placeID"
    )
    latest = read_movielens(data / "ml-latest-small").ratings
    for splits, bound in ((kfold(restaurants), 0.645), ([next(kfold(latest))], 0.812)):
        errors = [evaluate(Evidential().fit(a), b, metrics="rmse")["rmse"] for a, b in splits]
        assert np.mean(errors) <= bound
