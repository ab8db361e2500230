import numpy as np
import pandas as pd
import pytest

from resemblance import TooLargeError, _core
from resemblance.recommend import DSmT, Ratings, evaluate
from resemblance.recommend._fill_in import soft_ratings
from resemblance.reference import recommend as reference


@pytest.mark.parametrize("overlaps", [False, True])
@pytest.mark.parametrize("count", [1, 2, 3, 5, 10])
def test_soft_ratings_match_the_reference(count, overlaps):
    found = soft_ratings(count, 0.9, 2 / 3, overlaps)
    np.testing.assert_allclose(found, reference.soft_ratings(count, overlaps=overlaps))
    np.testing.assert_allclose(found.sum(axis=1), 1)


def test_a_soft_rating_worked_by_hand():
    # Mass 0.3 on the level, 0.6 on it and its two neighbours, 0.1 on all five.
    expected = 0.3 + 0.6 * 0.301 / 0.303 + 0.1 * 0.301 / 0.305
    assert soft_ratings(5, 0.9, 2 / 3, False)[2, 2] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("users", "items", "levels"), [(1, 1, 1), (3, 15, 2), (33, 17, 5), (70, 430, 5), (5, 40, 101)]
)
def test_distances_match_the_reference(isa, rng, users, items, levels):
    table = rng.dirichlet(np.ones(levels), 50)
    cells = rng.integers(50, size=(users, items), dtype=np.int32)
    logs, expected = np.log(table).astype(np.float32), reference.chan_darwiche(table[cells])
    found = _core.recommend.distances(cells, logs, cells, logs, _core.Job(2))
    np.testing.assert_allclose(found, expected, rtol=1e-5)
    np.testing.assert_array_equal(found, found.T)
    last = _core.recommend.distances(cells[-1:].copy(), logs, cells, logs, _core.Job(1))
    np.testing.assert_array_equal(last, found[-1:])


@pytest.mark.parametrize("rule", ["mrc", "rc", "pcr6_sequential", "pcr6"])
@pytest.mark.parametrize(("soft", "concepts"), [("dsmt", 2), ("dst", 1), ("dsmt", 0)])
def test_predictions_match_the_reference(tastes, as_table, rng, rule, soft, concepts):
    R = tastes(26, 19, 0.25)
    members = [rng.random((19, count)) < 0.25 for count in (5, 3)][:concepts]
    groups = [dict(enumerate(map(np.flatnonzero, member))) for member in members]
    options = {"rule": rule, "k": 3, "gamma": 0.01}
    ratings, (users, items) = Ratings(as_table(R)), np.indices(R.shape).reshape(2, -1)
    found = DSmT(soft=soft, **options).fit(ratings, groups=groups).predict(users, items)
    P, support, margin = reference.dsmt(
        R, ratings.levels, users, items, members, overlaps=soft == "dsmt", **options
    )
    # Similarities are single precision, so two nearly equal neighbours may change places.
    # The distance takes logs of tiny masses, of which a quadrature has fewer digits right.
    tolerance = 1e-3 if rule == "pcr6" else 1e-5
    clear = margin > 1e-6
    assert clear.mean() > 0.8
    np.testing.assert_allclose(found.probabilities[clear], P[clear], rtol=0, atol=tolerance)
    np.testing.assert_array_equal(found.support[clear], support[clear])


def test_groups_as_people_keep_them(table):
    clean = {item: [["drama"], ["drama", "war"], []][item % 3] for item in range(45)}
    messy = pd.Series([["Drama ", " drama|WAR", np.nan][item % 3] for item in range(50)])
    found = [
        DSmT().fit(Ratings(table), groups=groups).predict(range(45), range(45)).probabilities
        for groups in (clean, messy)
    ]
    np.testing.assert_array_equal(*found)
    with pytest.raises(TypeError, match="is '1'"):
        DSmT().fit(Ratings(table), groups={"1": "war"})
    with pytest.raises(ValueError, match="none of the rated items"):
        DSmT().fit(Ratings(table), groups={999: "war"})


@pytest.mark.parametrize(("users", "items"), [(10_001, 2), (5_000, 10_001)])
def test_the_limit_is_refused_at_once(users, items):
    lines = np.arange(max(users, items))
    table = pd.DataFrame({"user": lines % users, "item": lines % items, "rating": 1})
    with pytest.raises(TooLargeError, match="limit of 10,000 users.*use Evidential"):
        DSmT().fit(Ratings(table))


def test_too_little_memory_is_refused_at_once(monkeypatch):
    monkeypatch.setattr("resemblance._machine.memory_limit", lambda: 5e8)
    lines = np.arange(9000)
    table = pd.DataFrame({"user": lines, "item": lines % 50, "rating": lines % 5})
    with pytest.raises(TooLargeError, match="9,000 users.*use Evidential"):
        DSmT().fit(Ratings(table))


def test_accuracy_on_movielens_100k(films, standard_fold):
    train, test = standard_fold(1)
    model = DSmT(soft="dst").fit(Ratings(train), groups=films.genres)
    assert evaluate(model, test, metrics="rmse")["rmse"] == pytest.approx(1.18, abs=0.01)
