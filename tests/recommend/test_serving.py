"""Stock, repeats, baskets, similar items and updates, on every model."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from resemblance import recommend
from resemblance.recommend import ItemNeighbors, RatingPredictor, Ratings

KINDS = [
    kind
    for kind in vars(recommend).values()
    if isinstance(kind, type) and issubclass(kind, recommend.Recommender) and hasattr(kind, "fit")
]


@pytest.fixture(scope="module", params=KINDS)
def model(request, table):
    return request.param().fit(Ratings(table))


def rows(*cells):
    return pd.DataFrame(cells, columns=["user", "item", "rating"])


def test_only_items_in_stock_are_ranked(model):
    stock = [*range(0, 45, 3), 999]
    others = sorted(set(range(45)) - set(stock))
    assert_frame_equal(
        model.recommend([1, 999], items=stock), model.recommend([1, 999], exclude=others)
    )
    assert set(model.recommend_for([3], items={3, 6, 9}, exclude=[6])["item"]) == {9}
    assert model.recommend(1, items=[]).empty
    with pytest.raises(TypeError, match="not be a mask"):
        model.recommend(1, items=np.arange(45) > 3)


def test_repeats_rank_a_users_own_items_too(model):
    assert sorted(model.recommend(1, n=99, repeats=True)["item"]) == list(range(45))
    assert len(model.recommend(1, n=99, repeats=True, exclude={1: [1]})) == 44
    assert len(model.recommend_for([1, 2], n=99, repeats=True)) == 45
    with pytest.raises(TypeError, match="True or False"):
        model.recommend(1, repeats="no")


def test_a_basket_is_liked_items(model):
    expected = model.recommend_for({4: 5, 9: 5})
    basket = pd.DataFrame({"Item": [4, 9]})
    for given in ([9, 4, 999], {4, 9}, np.array([4, 9]), basket, basket["Item"]):
        assert_frame_equal(model.recommend_for(given), expected)
    assert_frame_equal(model.explain([4, 9], 1), model.explain({4: 5, 9: 5}, 1))
    assert_frame_equal(model.recommend_for([]), model.recommend_for({}))


def test_similar_items_in_batches(model, table, monkeypatch):
    monkeypatch.setattr("resemblance.recommend._similar._CELLS_AT_ONCE", 100)
    found = model.similar_items([7, 2], n=4, items=range(2, 45, 2))
    raters = table.groupby("item")["user"].agg(set)
    for query, part in found.groupby("query"):
        whole = model.similar_items(query, n=99)
        expected = whole[whole["item"].isin(range(2, 45, 2))][:4]
        assert list(part["item"]) == list(expected["item"])
        assert list(part["rank"]) == [1, 2, 3, 4]
        assert list(part["shared"]) == [len(raters[query] & raters[item]) for item in part["item"]]
    assert list(found["query"]) == [7] * 4 + [2] * 4
    assert model.similar_items([]).shape == model.similar_items([1], items=[]).shape == (0, 7)
    with pytest.raises(KeyError, match="item 999"):
        model.similar_items([1, 999])
    owned = table.groupby("user")["item"].agg(set)
    for row in model.similar_users([0, 1], n=2).itertuples():
        assert row.shared == len(owned[row.query] & owned[row.user])


def test_a_new_user_gets_what_a_newcomer_gets(model, monkeypatch):
    monkeypatch.setattr("resemblance.recommend._model._NEWCOMERS_AT_ONCE", 2)
    updated = copy.copy(model).update(rows((100, 1, 5), (101, 2, 1), (102, 999, 4)))
    updated = pickle.loads(pickle.dumps(updated.update(Ratings(rows((100, 8, 4), (101, 2, 5))))))
    histories = {100: {1: 5, 8: 4}, 101: {2: 5}, 102: {}}
    asked = [101, 3, 102, 100, 101]
    expected = [
        model.recommend_for(histories[user]) if user > 99 else model.recommend(user).iloc[:, 1:]
        for user in asked
    ]
    found = updated.recommend(asked)
    assert list(found["user"][::10]) == asked
    assert_frame_equal(found.iloc[:, 1:], pd.concat(expected, ignore_index=True), rtol=1e-4)
    assert_frame_equal(updated.explain(100, 5), model.explain(histories[100], 5))
    if isinstance(model, RatingPredictor):
        means = [model.predict_for(histories[100], 5).mean[0], model.predict(3, 5).mean[0]]
        assert updated.predict([100, 3], 5).mean == pytest.approx(means)


def test_a_known_users_history_grows(model, table):
    best = model.recommend(5, n=1)["item"][0]
    updated = copy.copy(model).update(rows((5, best, 5)))
    found = updated.recommend(5, n=99)["item"]
    assert set(found) == set(model.recommend(5, n=99)["item"]) - {best}
    why = updated.explain(5, table["item"][table["user"] == 5].iloc[0])
    assert 5 not in set(why["neighbor"][why["kind"] == "user"])
    assert len(updated.ratings) == len(model.ratings) + 1
    assert len(updated.fit(model.ratings).ratings) == len(model.ratings)


@pytest.mark.parametrize("how", ["last", "mean", "sum", "count"])
def test_updates_add_up_to_one_table(rng, how):
    log = pd.DataFrame(rng.integers(1, 12, (300, 4)), columns=["user", "item", "rating", "time"])
    log = log.assign(user=log["user"] + log.index // 50, item=log["item"] - log.index // 100)
    model = ItemNeighbors().fit(Ratings(log[:100], time="time", duplicates=how))
    model.update(log[100:200]).update(log[:0]).update(log[200:])
    assert_frame_equal(
        model.ratings.to_frame(), Ratings(log, time="time", duplicates=how).to_frame()
    )
    new = log[log["user"] == 14]
    assert_frame_equal(model.recommend(14).iloc[:, 1:], model.recommend_for(new))
    assert model.recommend(log["user"], n=99)["item"].min() == 1


def test_a_bad_update_changes_nothing(table):
    model = ItemNeighbors().fit(Ratings(table.assign(time=1), time="time", levels=range(1, 6)))
    good = rows((1, 1, 5)).assign(time=2)
    for bad, error, message in [
        (good.assign(user="1"), TypeError, "update's users"),
        (good.assign(time="2024-01-01"), ValueError, "numbers for times, but the update has dates"),
        (Ratings(good), ValueError, "the update has none"),
        (Ratings(good.assign(rating=55), time="time"), ValueError, "off the scale"),
        (Ratings(good, rating=None, time="time"), ValueError, "only amounts"),
    ]:
        with pytest.raises(error, match=message):
            model.update(bad)
    assert len(model.ratings) == len(table)


def test_a_series_that_could_be_a_basket_is_not_read_as_ratings(model):
    for basket in (pd.Series([2, 3]), pd.Series([12, 13], [7, 9], name="product")):
        with pytest.raises(ValueError, match=r"tolist\(\) for a basket"):
            model.recommend_for(basket)
    rated = {7: 2, 9: 3}
    assert_frame_equal(model.recommend_for(pd.Series(rated)), model.recommend_for(rated))


def test_counts_of_stock_are_not_read_as_items(model):
    stock = pd.Series({7: 2, 9: 0}).rename_axis("Item")
    for call in (
        lambda: model.recommend(1, items=stock),
        lambda: model.recommend_for([1], exclude=stock),
        lambda: model.similar_items(1, items=stock),
        lambda: recommend.evaluate(model, model.ratings, items=stock),
    ):
        with pytest.raises(TypeError, match="Series by 'Item'"):
            call()
    assert model.recommend_for([1], items=stock.index[stock > 0])["item"].tolist() == [7]


def test_lists_are_not_judged_on_what_they_must_leave_out(model):
    with pytest.raises(ValueError, match="already has every relevant rating"):
        recommend.evaluate(model, model.ratings, metrics="ndcg")
    assert recommend.evaluate(model, model.ratings, metrics="ndcg", repeats=True)["ndcg"] > 0
