import numpy as np
import pandas as pd
import pytest
import threadpoolctl
from pandas.testing import assert_frame_equal
from scipy import linalg, sparse

from resemblance import _core
from resemblance._inputs import compressed
from resemblance._jobs import ALL_THREADS
from resemblance.datasets import simulate_films
from resemblance.recommend import (
    Blend,
    ItemNeighbors,
    Ratings,
    _blend,
    _ease,
    evaluate,
    split_by_time,
)
from resemblance.recommend._ease import Ease
from resemblance.reference import recommend as reference


@pytest.mark.parametrize("width", [0, 1, 3, 9, 33, 64, 150])
def test_the_product_of_sparse_and_dense_rows(isa, rng, width):
    left = np.float32(rng.normal(size=(300, 40)) * (rng.random((300, 40)) < 0.1))
    right = np.float32(rng.normal(size=(40, width)))
    found = _core.recommend.product(compressed(sparse.csr_array(left)), right, ALL_THREADS)
    np.testing.assert_allclose(found, left @ right, atol=1e-5)


@pytest.mark.parametrize("shape", [(50, 20), (20, 50)])
def test_ease_regresses_each_item_on_the_others(rng, shape):
    X, scales = rng.random(shape) * (rng.random(shape) < 0.3), rng.uniform(0.5, 1, shape[1])
    squares = ((X * scales) ** 2).sum(axis=0)
    weights = reference.ease(X * scales, 2 * squares[np.nonzero(X)[1]].mean())
    weights *= scales[:, None] / scales
    ease = Ease(sparse.csr_array(X), scales, 2, ALL_THREADS)
    np.testing.assert_allclose(
        ease.scores(sparse.csr_array(X), ALL_THREADS), X @ weights, atol=1e-5
    )
    np.testing.assert_allclose(ease.column(7), weights[:, 7], atol=1e-5)


@pytest.fixture(scope="module")
def purchases():
    """Each user keeps coming back to a few items, and tries others once."""
    rng, table = np.random.default_rng(0), simulate_films(users=200, items=120, per_user=20).table
    log = table.loc[table.index.repeat(np.minimum(rng.zipf(2, len(table)), 20))]
    return log.assign(day=rng.integers(0, 100, len(log)))


@pytest.fixture(params=["dense", "sparse"])
def size(request, monkeypatch):
    if request.param == "sparse":
        monkeypatch.setattr(_blend, "_LARGEST_SOLVE", 10)
    return request.param


@pytest.mark.parametrize("duplicates", ["last", "count"])
def test_contributions_sum_to_the_score(purchases, size, duplicates):
    model = Blend().fit(Ratings(purchases, time="day", duplicates=duplicates))
    voters = ["items", "users"] + ["ease", "sharp ease", "recent ease"] * (size == "dense")
    assert list(model.weights.index) == voters
    assert model.weights.min() >= 0
    assert model.weights.sum() == pytest.approx(1)
    for user, top in (
        (3, model.recommend(3, n=120, repeats=True)),
        ([5, 9], model.recommend_for([5, 9], n=120, repeats=True)),
    ):
        for item, score in zip(top["item"][::12], top["score"][::12], strict=True):
            found = model.explain(user, item)["contribution"].sum()
            assert found == pytest.approx(score, rel=1e-3, abs=1e-5)


def test_repeats_leave_the_new_items_as_they_were(purchases, size):
    model = Blend().fit(Ratings(purchases, time="day", duplicates="count"))
    new, every = (model.recommend(3, n=120, repeats=repeats) for repeats in (False, True))
    columns, kept = ["item", "score"], every["item"].isin(new["item"])
    assert_frame_equal(every.loc[kept, columns].reset_index(drop=True), new[columns])


def test_what_was_bought_often_is_offered_again(purchases, size):
    train, test = split_by_time(Ratings(purchases, time="day", duplicates="count"))
    later = test.to_frame()[["user", "item"]]
    again = train.to_frame().sort_values("rating", kind="stable").groupby("user").tail(3)
    found = Blend().fit(train).recommend(train.users, n=3, repeats=True)
    assert len(found.merge(later)) > 0.95 * len(again.merge(later))


def test_amounts_order_the_repeats_of_a_table_without_any(purchases):
    totals = purchases.groupby(["user", "item"]).size().rename("rating").reset_index()
    top = Blend().fit(Ratings(totals, implicit=True)).recommend(3, n=5, repeats=True)
    own = totals[totals["user"] == 3].set_index("item")["rating"]
    assert list(own[top["item"]]) == list(own.nlargest(5))


def test_times_tell_what_comes_next(rng):
    """Everyone walks along a ring of items, so the next lies ahead of the latest."""
    steps = np.tile(np.arange(20), 300)
    items = (rng.integers(0, 100, 300).repeat(20) + steps) % 100
    log = pd.DataFrame({"user": np.arange(300).repeat(20), "item": items, "day": steps})
    model = Blend().fit(Ratings(log, rating=None, time="day"))
    assert model.weights.idxmax() == "recent ease"
    walk = pd.DataFrame({"item": range(40, 55), "day": range(15)})
    assert model.recommend_for(walk, n=1)["item"][0] == 55
    assert model.recommend_for(walk.assign(day=-walk["day"]), n=1)["item"][0] == 39


def test_a_list_does_not_depend_on_who_else_is_asked_for(tastes, as_table):
    model = Blend().fit(Ratings(as_table(tastes(80, 150))))
    together = model.recommend(range(80)).query("user == 7").reset_index(drop=True)
    assert_frame_equal(model.recommend(7), together, rtol=1e-5)


def test_lapack_keeps_to_the_threads(table, monkeypatch):
    def threads():
        pools = threadpoolctl.threadpool_info()
        return {pool["num_threads"] for pool in pools if pool["user_api"] == "blas"}

    def spy(*args, **options):
        seen.update(threads())
        return cholesky(*args, **options)

    monkeypatch.setattr(_ease, "_LARGEST_ON_ONE_THREAD", 0)
    seen, cholesky = set(), linalg.cholesky
    monkeypatch.setattr(linalg, "cholesky", spy)
    with threadpoolctl.threadpool_limits(2):
        before = threads()
        Blend().fit(Ratings(table), threads=1)
        assert (seen, threads()) == ({1}, before)


def test_accuracy_on_movielens_100k(standard_fold):
    folds = map(standard_fold, range(2, 6))
    assert np.mean([evaluate(Blend().fit(Ratings(a)), b)["ndcg"] for a, b in folds]) >= 0.408


def test_the_sparse_voters_alone_match_item_neighbors(standard_fold, monkeypatch):
    monkeypatch.setattr(_blend, "_LARGEST_SOLVE", 10)
    train, test = standard_fold(2)
    ours, theirs = (evaluate(kind().fit(Ratings(train)), test) for kind in (Blend, ItemNeighbors))
    assert ours["ndcg"] > theirs["ndcg"] - 0.003
