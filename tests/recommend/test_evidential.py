import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from resemblance import _core
from resemblance._inputs import compressed
from resemblance.datasets import read_movielens
from resemblance.recommend import Evidential, Ratings, _corated, _prediction, evaluate, kfold
from resemblance.reference import recommend as reference


def every_pair(R):
    return np.indices(R.shape).reshape(2, -1)


def assert_matches_reference(R, table, **options):
    ratings, (users, items) = Ratings(table), every_pair(R)[:, ::7]
    found = Evidential(**options).fit(ratings).predict(users, items)
    P, ignorance, support = reference.evidential(R, ratings.levels, users, items, **options)
    # Similarities are single precision, so two nearly equal neighbours may change places.
    assert (abs(found.probabilities - P).max(axis=1) < 1e-5).mean() > 0.98
    assert (abs(found.ignorance - ignorance) < 1e-5).mean() > 0.98
    assert (found.support == support).mean() > 0.99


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


def test_working_in_blocks_changes_nothing(tastes, table, monkeypatch):
    users, items = every_pair(tastes()) - 1
    whole = Evidential().fit(Ratings(table))
    expected, top = whole.predict(users, items), whole.recommend(range(9))
    monkeypatch.setattr(_corated, "_AT_FIT", 0)
    monkeypatch.setattr(_corated, "_BLOCK", 400)
    monkeypatch.setattr(_prediction, "_NEIGHBORS_AT_ONCE", 30_000)
    model = Evidential().fit(Ratings(table))
    found = model.predict(users, items)
    np.testing.assert_allclose(found.probabilities, expected.probabilities, atol=1e-5)
    pd.testing.assert_frame_equal(model.recommend(range(9)), top, rtol=1e-4)


def test_scores_are_the_chance_of_liking_times_the_evidence(table):
    model = Evidential().fit(Ratings(table))
    top = model.recommend([2, 9])
    found = model.predict(top["user"], top["item"])
    liking = found.probabilities[:, 3:].sum(axis=1)
    np.testing.assert_allclose(top["score"], liking * (1 - found.ignorance))


def test_a_newcomer_is_judged_by_their_ratings(table):
    model = Evidential().fit(Ratings(table))
    harsh, kind = (model.predict_for(dict.fromkeys(range(15), r), range(15, 45)) for r in (1, 5))
    assert (harsh.mean + 1 < kind.mean).all()


def test_neighbours_are_not_trusted_when_they_are_noise(tastes, as_table):
    ignorance = []
    for signal in (0, 0.8):
        model = Evidential().fit(Ratings(as_table(tastes(300, 200, 0.4, signal))))
        ignorance.append(model.predict(range(200), range(200)).ignorance.mean())
    assert ignorance[0] > 0.7
    assert ignorance[1] < 0.4


def test_broad_tastes_are_found(tastes, as_table):
    # The ratings have noise of 0.6 and are rounded; the best baseline is left with about 1.1.
    train, test = next(kfold(Ratings(as_table(tastes(400, 300, 0.15)))))
    assert evaluate(Evidential().fit(train), test, metrics="rmse")["rmse"] < 0.72


def test_accuracy_on_movielens_100k(standard_fold):
    names = ["rmse", "log_loss", "calibration_error"]
    folds = map(standard_fold, range(2, 6))
    found = [evaluate(Evidential().fit(Ratings(a)), b, metrics=names) for a, b in folds]
    assert (np.mean(found, axis=0) <= [0.905, 1.225, 0.02]).all()


def test_accuracy_on_other_ratings(data):
    # Each bound is the best of Surprise's KNNBaseline, SVD and BaselineOnly on the same folds.
    restaurants = Ratings(
        pd.read_csv(data / "restaurant_ratings.csv"), user="userID", item="placeID"
    )
    latest = read_movielens(data / "ml-latest-small").ratings
    for splits, bound in ((kfold(restaurants), 0.656), ([next(kfold(latest))], 0.849)):
        errors = [evaluate(Evidential().fit(a), b, metrics="rmse")["rmse"] for a, b in splits]
        assert np.mean(errors) <= bound
