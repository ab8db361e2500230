import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from resemblance import recommend
from resemblance.recommend import DSmT, Evidential, ItemNeighbors, Prediction, Ratings


@pytest.fixture(scope="module")
def split(table):
    return next(recommend.kfold(Ratings(table)))


def test_folds_test_each_rating_once(table):
    splits = list(recommend.kfold(Ratings(table), folds=3, seed=4))
    for parts in [*splits, [test for _, test in splits]]:
        joined = pd.concat([part.to_frame() for part in parts])
        pd.testing.assert_frame_equal(
            joined.sort_values(["user", "item"], ignore_index=True), table
        )
    with pytest.raises(ValueError, match="only 2 ratings"):
        recommend.kfold(Ratings(table[:2]))


def test_prediction_metrics_match_scikit_learn(split):
    model, test = Evidential().fit(split[0]), split[1].to_frame()
    found, predicted = recommend.evaluate(model, test), model.predict(test["user"], test["item"])
    truth = test["rating"]
    assert found["mae"] == pytest.approx(metrics.mean_absolute_error(truth, predicted.mean))
    assert found["rmse"] == pytest.approx(metrics.root_mean_squared_error(truth, predicted.mean))
    assert found["log_loss"] == pytest.approx(metrics.log_loss(truth, predicted.probabilities))
    by_level = recommend.ds_mae(predicted, truth)
    assert found["ds_mae"] == pytest.approx(by_level[truth].mean())


def test_ranking_metrics_match_scikit_learn(split):
    model, test = ItemNeighbors().fit(split[0]), split[1].to_frame()
    relevant, scores = np.zeros((2, 60, 45))
    relevant[test["user"], test["item"]] = test["rating"] >= 4
    top = model.recommend(range(60), n=5)
    scores[top["user"], top["item"]] = 1 / top["rank"]
    relevant, scores = relevant[relevant.any(axis=1)], scores[relevant.any(axis=1)]
    found = recommend.evaluate(model, test, n=5)
    assert found["ndcg"] == pytest.approx(metrics.ndcg_score(relevant, scores, k=5))
    assert found["recall"] == pytest.approx(
        metrics.recall_score(relevant, scores > 0, average="samples")
    )


def by_definition(lists, wanted, n):
    """Precision, hit rate and MAP."""
    rows = []
    for user, items in wanted.items():
        hits = np.isin(lists[user][:n], list(items))
        precisions = [hits[: rank + 1].mean() for rank in np.flatnonzero(hits)]
        rows.append([hits.sum() / n, hits.any(), sum(precisions) / min(n, len(items))])
    return np.mean(rows, axis=0)


@pytest.mark.parametrize("repeats", [False, True])
def test_lists_and_baselines_are_judged_by_the_definitions(rng, repeats):
    log = pd.DataFrame({"user": rng.integers(0, 30, 700), "item": rng.geometric(0.08, 700)})
    train, test, stock = log[:500], log[500:], set(range(2, 40))
    model = ItemNeighbors().fit(Ratings(train, duplicates="count"))
    options = {"n": 4, "items": stock, "repeats": repeats}
    found = recommend.evaluate(model, test, baseline=True, **options)

    had = train.groupby("user")["item"].agg(list)
    allowed = {user: stock - set([] if repeats else items) for user, items in had.items()}
    wanted = {user: set(items) & allowed[user] for user, items in test.groupby("user")["item"]}
    wanted = {user: items for user, items in wanted.items() if items}
    fame = train.groupby("item")["user"].nunique().sort_values(ascending=False, kind="stable")
    popular = {user: [item for item in fame.index if item in allowed[user]] for user in wanted}
    lists = {
        "ItemNeighbors": model.recommend(wanted.keys(), **options)
        .groupby("user")["item"]
        .agg(list),
        "popularity": popular,
        "buy again": {u: sorted(popular[u], key=lambda i, u=u: -had[u].count(i)) for u in wanted},
    }
    assert list(found) == list(lists)[: 2 + repeats]
    for name, column in found.items():
        expected = by_definition(lists[name], wanted, 4)
        np.testing.assert_allclose(column[["precision", "hit_rate", "map"]], expected)
        shown = {item for user in wanted for item in lists[name][user][:4]}
        assert column["catalogue_coverage"] == len(shown) / len(stock & set(fame.index))


def test_ds_mae_and_calibration_worked_by_hand():
    P, ids = np.array([[0.75, 0.25, 0], [0.25, 0.75, 0], [0, 0.25, 0.75]]), pd.Index([1, 2, 3])
    prediction = Prediction(ids, ids, np.array([1.0, 2, 4]), P, np.zeros(3), np.ones(3))
    assert recommend.ds_mae(prediction, [1, 1, 4]).to_dict() == {1: 0.5, 4: 0.5}
    table = recommend.calibration(prediction, [1, 1, 4], bins=2)
    np.testing.assert_allclose(table, [[0.125, 1 / 6, 6], [0.75, 2 / 3, 3]])
    with pytest.raises(ValueError, match=r"truth\[2\] is 9, which is off the scale"):
        recommend.ds_mae(prediction, [1, 1, 9])
    with pytest.raises(ValueError, match="one rating for each of the 3"):
        recommend.calibration(prediction, [1])


def test_cross_validation_is_a_table_and_leaves_the_models_alone(table, split):
    models = {"top": ItemNeighbors(), "evidential": Evidential(), "paper": DSmT()}
    found = recommend.cross_validate(models, Ratings(table), groups=dict.fromkeys(range(45), "a"))
    assert found.shape == (15, 12)
    assert found.loc["top", "rmse"].isna().all()
    expected = recommend.evaluate(Evidential().fit(split[0]), split[1])
    np.testing.assert_allclose(found.loc["evidential", 1], expected)
    assert not any("fitted" in repr(model) for model in models.values())


def test_bad_evaluations(split):
    model = ItemNeighbors().fit(split[0])
    with pytest.raises(ValueError, match="predicts no ratings"):
        recommend.evaluate(model, split[1], metrics=["rmse"])
    with pytest.raises(ValueError, match="metrics is 'auc'"):
        recommend.evaluate(model, split[1], metrics="auc")
    with pytest.raises(ValueError, match="pass more items="):
        recommend.evaluate(model, split[1], items=[999])
    with pytest.raises(ValueError, match="lower relevant="):
        recommend.evaluate(model, split[1], relevant=6)
