"""Dislikes, amounts and short profiles are taken for what they are."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from resemblance import measures, recommend
from resemblance.datasets import read_movielens, simulate_films
from resemblance.recommend import Blend, DSmT, Evidential, ItemNeighbors, Ratings


def crowd(*groups):
    """Each group is a number of users and the ratings that each of them gives."""
    profiles = [profile for count, profile in groups for _ in range(count)]
    rows = [(user, *pair) for user, profile in enumerate(profiles) for pair in profile.items()]
    return Ratings(pd.DataFrame(rows, columns=["user", "item", "rating"]))


@pytest.fixture(scope="module")
def plays():
    table = simulate_films().table
    amounts = np.minimum(np.random.default_rng(0).zipf(1.6, len(table)), 350_000)
    return table.assign(rating=amounts)


@pytest.mark.parametrize(("no", "yes"), [(-1, 1), (0, 1), (1, 5)])
@pytest.mark.parametrize(
    "options",
    [{}, {"user_neighbors": 0}, {"measure": measures.cosine}, {"measure": measures.jaccard}],
)
def test_a_dislike_is_no_vote(options, no, yes):
    ratings = crowd((1, {"x": yes}), (90, {"x": yes, "y": no}), (10, {"x": yes, "z": yes}))
    model = ItemNeighbors(**options).fit(ratings)
    for found in (model.recommend(0), model.recommend_for({"x": yes})):
        assert list(found["item"]) == ["z", "y"]
        assert list(found["score"] > 0) == [True, False]


@pytest.mark.parametrize(("no", "yes"), [(0, 1), (1, 5)])
def test_blend_puts_what_the_like_minded_dislike_last(no, yes):
    ratings = crowd((1, {"x": yes}), (90, {"x": yes, "y": no}), (10, {"x": yes, "z": yes}))
    assert list(Blend().fit(ratings).recommend(0)["item"]) == ["z", "y"]


def test_a_like_and_a_dislike_do_not_agree():
    ratings = crowd((10, {"x": 1, "z": 1}), (30, {"x": -1, "y": 1}), (30, {"w": 1, "v": 1}))
    model = ItemNeighbors().fit(ratings)
    assert model.recommend_for({"x": 1, "w": -1}).query("score > 0")["item"].tolist() == ["z"]
    assert model.recommend_for({"x": -1}).query("score > 0")["item"].tolist() == ["y"]
    model = ItemNeighbors().fit(crowd((30, {"x": 1, "y": -1}), (10, {"x": 1, "z": 1})))
    assert model.similar_items("x")["item"][0] == "z"


def newcomers_against_popularity(kind, table, given):
    """The mean nDCG@10 of both, for a third of the users and `given` of their ratings."""
    is_new = table["user"] % 3 == 0
    train, discounts = table[~is_new], 1 / np.log2(np.arange(10) + 2)
    model = kind().fit(Ratings(train))
    popular = train.loc[train["rating"] >= 4, "item"].value_counts().index[:20]
    gains = []
    for _, own in table[is_new].sample(frac=1, random_state=0).groupby("user"):
        known, rest = own[:given], own[given:]
        if liked := set(rest.loc[rest["rating"] >= 4, "item"]):
            lists = model.recommend_for(known)["item"], popular[~popular.isin(known["item"])][:10]
            gains.append(
                [top.isin(liked) @ discounts / discounts[: len(liked)].sum() for top in lists]
            )
    return np.mean(gains, axis=0)


@pytest.mark.parametrize("given", [1, 2, 5])
def test_a_short_profile_beats_popularity(data, films, given):
    for table in (films.table, read_movielens(data / "ml-latest-small").table):
        ours, popularity = newcomers_against_popularity(ItemNeighbors, table, given)
        assert ours > popularity


def test_blend_beats_popularity_from_one_rating(films):
    ours, popularity = newcomers_against_popularity(Blend, films.table, 1)
    assert ours > popularity


@pytest.mark.parametrize("kind", [Blend, ItemNeighbors])
def test_one_well_known_item_brings_no_obscure_ones(kind):
    fans = [(1, {"hit": 5, "other hit": 5, f"rare {i}": 5}) for i in range(80)]
    assert kind().fit(crowd(*fans)).recommend_for({"hit": 5})["item"][0] == "other hit"


@pytest.mark.parametrize("kind", [ItemNeighbors, Evidential, DSmT])
def test_an_unseen_rating_is_refused_only_if_the_levels_were_given(kind, table):
    amounts = table.assign(rating=np.array([3, 4, 7, 12, 40])[table["rating"].astype(int) - 1])
    model = kind().fit(Ratings(amounts))
    assert len(model.recommend_for({1: 5})) == 10
    assert_frame_equal(model.recommend_for({1: 900, 2: 0}), model.recommend_for({1: 40, 2: 3}))
    test = pd.DataFrame({"user": [1, 2], "item": [1, 2], "rating": [5, 41]})
    assert recommend.evaluate(model, test, repeats=True).notna().all()
    model = kind().fit(Ratings(amounts, levels=[3, 4, 7, 12, 40]))
    with pytest.raises(ValueError, match=r"ratings\[1\] is 5, which is off the scale"):
        model.recommend_for({1: 5})
    with pytest.raises(ValueError, match="is 5, which is off the scale"):
        recommend.evaluate(model, test)


def test_a_metric_does_not_rest_on_a_few_rows(plays):
    def ndcg(ratings, **options):
        return recommend.cross_validate(ItemNeighbors(), ratings, folds=3, **options)["ndcg"]

    with pytest.raises(ValueError, match="too few.*relevant=.*implicit=True"):
        ndcg(Ratings(plays))
    as_amounts = ndcg(Ratings(plays, implicit=True))
    np.testing.assert_array_equal(as_amounts, ndcg(Ratings(plays, rating=None)))
    np.testing.assert_allclose(ndcg(Ratings(plays), relevant=1), as_amounts, rtol=0.1)
    assert np.ptp(as_amounts) < 0.05


def test_any_amount_of_zero_or_more_is_valid(plays):
    model = ItemNeighbors().fit(Ratings(plays[1000:], implicit=True))
    assert_frame_equal(model.recommend_for({1: 0, 2: 0.5}), model.recommend_for({1: 1e9, 2: 1}))
    assert recommend.evaluate(model, plays[:1000].assign(rating=0))["ndcg"] > 0
    with pytest.raises(ValueError, match=r"ratings\[1\] is -1, .* 0 or more"):
        model.recommend_for({1: -1})
    with pytest.raises(ValueError, match="row 0 is -.* 0 or more"):
        Ratings(plays.assign(rating=-plays["rating"]), implicit=True)
    with pytest.raises(ValueError, match="amounts have no levels"):
        Ratings(plays, implicit=True, levels=[1, 2])


@pytest.mark.parametrize("kind", [Evidential, DSmT])
def test_a_model_with_nothing_to_predict_names_the_one_to_use(kind, table):
    for ratings in (
        Ratings(table, rating=None),
        Ratings(table, implicit=True),
        Ratings(table.assign(rating=5)),
        Ratings(table.assign(rating=5), levels=range(1, 6)),
    ):
        with pytest.raises(ValueError, match="nothing to predict.*use ItemNeighbors"):
            kind().fit(ratings)
        assert (ItemNeighbors().fit(ratings).recommend(1)["score"] > 0).all()


@pytest.mark.parametrize("kind", [ItemNeighbors, Evidential, DSmT])
@pytest.mark.parametrize(("factor", "shift"), [(0.1, 0), (1e-200, 0), (1e120, 0), (1 / 3, -1e3)])
def test_units_and_row_order_change_no_metric(kind, table, factor, shift):
    def measured(table):
        ratings = Ratings(table, duplicates="mean")
        return recommend.cross_validate(kind(), ratings, folds=2).mean()

    repeated = pd.concat([table, table[::5].assign(rating=3.0)])
    other = repeated.assign(rating=repeated["rating"] * factor + shift)
    found = measured(other.sample(frac=1, random_state=0))
    found[found.index.isin(["mae", "rmse", "ds_mae"])] /= factor
    np.testing.assert_allclose(found, measured(repeated), rtol=1e-4)
