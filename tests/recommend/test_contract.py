"""What every model promises."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from resemblance import TooLargeError, _jobs
from resemblance.recommend import Blend, DSmT, Evidential, ItemNeighbors, RatingPredictor, Ratings

MODELS = [Blend, ItemNeighbors, Evidential, DSmT]
every_model = pytest.mark.parametrize("kind", MODELS)
predictors = pytest.mark.parametrize("kind", [Evidential, DSmT])


def fitted(kind, table, **options):
    if kind is DSmT:
        options["groups"] = {item: i % 3 for i, item in enumerate(sorted(set(table["item"])))}
    return kind().fit(Ratings(table), **options)


@pytest.fixture(scope="module", params=MODELS)
def model(request, table):
    return fitted(request.param, table)


def test_top_n_is_the_head_of_the_ranking_of_unrated_items(model, table):
    whole = model.recommend(range(60), n=1000)
    assert list(whole.columns) == ["user", "item", "rank", "score"]
    assert len(whole) == 60 * 45 - len(table)
    assert whole.merge(table, on=["user", "item"]).empty
    assert (whole.groupby("user")["score"].diff().dropna() <= 0).all()
    head = whole[whole["rank"] <= 4].reset_index(drop=True)
    assert_frame_equal(model.recommend(range(60), n=4), head)


def test_exclusions_come_before_the_cut(model):
    whole = model.recommend([3, 8, 3], n=1000)
    best = list(whole["item"][:5])
    ranking = {user: list(dict.fromkeys(part["item"])) for user, part in whole.groupby("user")}
    without = {user: [i for i in items if i not in best][:5] for user, items in ranking.items()}
    found = model.recommend([3, 8, 3], n=5, exclude=[*best, 999])
    assert list(found["item"]) == without[3] + without[8] + without[3]
    for pairs in ({3: best, 77: [1]}, pd.DataFrame({"user": 3, "item": best})):
        found = model.recommend([3, 8, 3], n=5, exclude=pairs)
        assert list(found["item"]) == without[3] + ranking[8][:5] + without[3]


def test_a_fallback_is_popular_items_with_score_zero(model, table):
    popular = table.groupby("item").size().sort_values(ascending=False, kind="stable").index[:5]
    for found in (model.recommend(999, n=5), model.recommend_for({999: 4}, n=5)):
        assert list(found["item"]) == list(popular)
        assert (found["score"] == 0).all()
    assert model.explain(999, 1).empty
    assert model.explain(1, 999).empty


def test_a_newcomer_gets_much_what_their_twin_gets(model, table):
    own = table[table["user"] == 5].set_index("item")["rating"]
    newcomer, twin = model.recommend_for(own, n=8), model.recommend(5, n=8)
    assert list(newcomer.columns) == ["item", "rank", "score"]
    assert len(set(newcomer["item"]) & set(twin["item"])) >= 6
    assert_frame_equal(model.recommend_for(dict(own[::-1]), n=8), newcomer)
    assert not model.explain(own, newcomer["item"][0]).empty


def test_explanations_quote_real_ratings(model, table):
    rating = table.set_index(["user", "item"])["rating"]
    item = model.recommend(5, n=1)["item"][0]
    why = model.explain(5, item)
    assert len(why) > 1
    for row in why.itertuples():
        pair = (5, row.neighbor) if row.kind == "item" else (row.neighbor, item)
        assert row.rating == rating[pair]
    if isinstance(model, RatingPredictor):
        assert len(why) == model.predict(5, item).support[0]


def test_empty_requests_give_empty_answers(model):
    assert model.recommend([]).shape == model.recommend([1], n=0).shape == (0, 4)
    assert model.recommend([], exclude={1: [2]}).empty
    assert model.recommend([1], exclude=range(45)).empty
    if isinstance(model, RatingPredictor):
        assert model.predict([], []).probabilities.shape == (0, 5)


def test_bad_requests(model):
    for call, error, message in [
        (lambda: model.recommend(["3"]), TypeError, r"users\[0\] is '3', but .* like 0"),
        (lambda: model.recommend([1, None]), ValueError, r"users\[1\] is .*no id"),
        (lambda: model.recommend([[1, 2]]), TypeError, "users"),
        (lambda: model.recommend([1], n=-1), ValueError, "n is -1"),
        (lambda: model.recommend([1], exclude=["x"]), TypeError, r"exclude\[0\] is 'x'"),
        (lambda: model.recommend_for({1: None}), ValueError, r"ratings\[1\] is missing"),
        (lambda: model.recommend_for({"1": 3}), TypeError, "is '1'"),
        (lambda: model.recommend_for(pd.Series([1, 2], [4, 4])), ValueError, "given twice"),
        (lambda: model.explain(3, [1, 2]), TypeError, "one id"),
        (lambda: type(model)().recommend([1]), ValueError, "not fitted"),
        (lambda: type(model)().fit(pd.DataFrame()), TypeError, r"Ratings\(table\)"),
    ]:
        with pytest.raises(error, match=message):
            call()


def test_a_result_too_large_is_refused(model, monkeypatch):
    monkeypatch.setattr("resemblance._machine.memory_limit", lambda: 20e6)
    with pytest.raises(TooLargeError, match="fewer at a time"):
        model.recommend(np.zeros(20_000, int), n=45)


def test_models_pickle_and_serve_many_threads(model):
    expected = model.recommend(range(20))
    copy = pickle.loads(pickle.dumps(model))
    assert repr(copy) == repr(model)
    assert "60 users of 45 items" in repr(copy)
    with ThreadPoolExecutor(4) as pool:
        for found in pool.map(copy.recommend, [range(20)] * 4):
            assert_frame_equal(found, expected)


def test_a_pickle_whose_positions_are_damaged_is_refused(model):
    items = model.ratings._by_user.indices
    for whole in (model, model.ratings):
        damaged = pickle.dumps(whole).replace(items.tobytes(), (items + 45).tobytes())
        with pytest.raises(ValueError, match="damaged"):
            pickle.loads(damaged)


@every_model
def test_row_order_scale_ids_and_threads_change_nothing(kind, tastes, as_table):
    table = as_table(tastes(200, 150, 0.2))
    expected = fitted(kind, table, threads=1).recommend(range(40), threads=1)
    other = table.sample(frac=1, random_state=0)
    other = other.assign(user=other["user"].map("u{:03}".format), rating=other["rating"] * 20 - 20)
    before = other.copy()
    found = fitted(kind, other, threads=3).recommend([f"u{u:03}" for u in range(40)], threads=3)
    assert_frame_equal(found.drop(columns="user"), expected.drop(columns="user"), check_exact=True)
    assert_frame_equal(other, before)


@every_model
def test_progress_is_shown(kind, table, capsys):
    fitted(kind, table, progress=True).recommend([1], progress=True)
    assert capsys.readouterr().err.count("100%") >= 2


@predictors
def test_an_interrupted_fit_leaves_the_model_as_it_was(kind, table, monkeypatch):
    model = fitted(kind, table)
    expected = model.recommend([1])

    def interrupt(self, fraction):
        raise KeyboardInterrupt

    monkeypatch.setattr(_jobs.running, "_report", interrupt)
    with pytest.raises(KeyboardInterrupt):
        model.fit(Ratings(table[:50]), progress=True)
    assert_frame_equal(model.recommend([1]), expected)


@predictors
def test_unknown_ids_get_the_prior(kind, table):
    found = fitted(kind, table).predict([999, 1, 999, 1], [1, 999, 999, 2])
    assert list(found.support > 0) == [False, False, False, True]
    assert list(found.ignorance == 1) == [True, True, True, False]
    assert found.mean[2] == pytest.approx(table["rating"].mean(), abs=0.15)


@predictors
def test_predictions_do_not_depend_on_how_they_are_asked_for(kind, table):
    model = fitted(kind, table)
    batch = model.predict([4, 4, 4, 7], [1, 2, 3, 1])
    for users in (4, np.array([4, 4, 4], ">i2"), pd.Series([4.0] * 3), iter([4] * 3)):
        found = model.predict(users, (1, 2, 3))
        np.testing.assert_allclose(found.probabilities, batch.probabilities[:3], atol=1e-12)
    np.testing.assert_allclose(model.predict([4, 7], 1).mean, batch.mean[[0, 3]])
    assert list(batch.to_frame())[:6] == ["user", "item", "mean", "ignorance", "support", "p(1)"]
    with pytest.raises(ValueError, match="users has 2 ids and items has 3"):
        model.predict([1, 2], [1, 2, 3])


@every_model
@settings(max_examples=40)
@given(
    cells=st.dictionaries(
        st.tuples(st.integers(0, 5), st.integers(0, 5)),
        st.sampled_from([0, 1, 2, 5e-324, -3.5, 1e-200, 1e140]) | st.integers(1, 3),
        min_size=1,
    )
)
def test_any_small_table_gives_sound_answers(kind, cells):
    rows = [(*pair, float(value)) for pair, value in cells.items()]
    assume(kind in (Blend, ItemNeighbors) or len(set(cells.values())) > 1)
    model = fitted(kind, pd.DataFrame(rows, columns=["user", "item", "rating"]))
    top = model.recommend(range(7), n=3)
    assert (top["score"] >= 0).all()
    assert np.isfinite(top["score"]).all()
    assert not set(zip(top["user"], top["item"], strict=True)) & set(cells)
    assert (model.recommend_for({rows[0][1]: rows[0][2]})["score"] >= 0).all()
    assert np.isfinite(model.explain(*rows[0][:2])["similarity"]).all()
    if isinstance(model, RatingPredictor):
        found = model.predict(np.repeat(range(7), 7), np.tile(range(7), 7))
        np.testing.assert_allclose(found.probabilities.sum(axis=1), 1)
        assert (found.probabilities >= 0).all()
        assert (found.ignorance[found.support == 0] == 1).all()
        assert np.isfinite(found.mean).all()
