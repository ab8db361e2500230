import numpy as np
import pytest
from scipy.spatial.distance import cdist

from resemblance import measures
from resemblance.recommend import ItemNeighbors, Ratings, evaluate
from resemblance.reference import recommend as reference

LEVELS = np.arange(1, 6)


@pytest.fixture(scope="module")
def untied(tastes):
    """Ratings whose similarities do not tie."""
    R = tastes(70, 50)
    # Some profiles are short.
    R[60:][np.cumsum(~np.isnan(R[60:]), axis=1) > np.arange(1, 11)[:, None]] = np.nan
    return R + np.random.default_rng(1).uniform(0, 0.3, R.shape)


@pytest.mark.parametrize(
    ("options", "similarity"),
    [
        ({}, None),
        ({"user_neighbors": 0}, None),
        ({"measure": measures.cosine}, lambda X: 1 - cdist(X, X, "cosine")),
        ({"measure": measures.pearson}, np.corrcoef),
        (
            {"measure": measures.cosine.mapped(lambda v: v - 0.1)},
            lambda X: 1 - cdist(X - 0.1, X - 0.1, "cosine"),
        ),
        ({"measure": measures.euclidean, "user_neighbors": 3}, lambda X: 1 / (1 + cdist(X, X))),
        (
            {"measure": measures.fuzzy_jaccard.complement()},
            lambda X: np.minimum(X[:, None], X).sum(2) / np.maximum(X[:, None], X).sum(2),
        ),
    ],
)
def test_scores_match_the_reference(untied, as_table, options, similarity):
    ratings = Ratings(as_table(untied))
    model = ItemNeighbors(k=9, **options).fit(ratings)
    formula = {"similarity": similarity} if similarity else {}
    scores = reference.item_scores(
        untied, ratings.levels, k=9, user_neighbors=model.user_neighbors, **formula
    )
    top = model.recommend(range(70), n=5)
    np.testing.assert_allclose(
        top["score"], reference.top_n(scores, untied, 5)[1].ravel(), rtol=1e-5
    )
    np.testing.assert_allclose(top["score"], scores[top["user"], top["item"]], rtol=1e-5)
    best = top.iloc[0]
    why = model.explain(best["user"], best["item"])
    assert why["contribution"].sum() == pytest.approx(best["score"])


def test_a_set_measure_runs_from_the_rated_item_to_the_candidate(tastes, table):
    R = tastes()
    rated = R >= 3
    inclusion = rated.T.astype(float) @ rated / rated.sum(axis=0)[:, None]
    top = ItemNeighbors(measure=measures.inclusion).fit(Ratings(table)).recommend(range(60))
    scores = np.where(rated, R / 5, 0) @ inclusion
    np.testing.assert_allclose(top["score"], scores[top["user"], top["item"]])


@pytest.mark.parametrize("direction", ["from", "to"])
def test_nearest_items_and_users_in_both_directions(tastes, table, direction):
    model, R = ItemNeighbors().fit(Ratings(table)), tastes()
    for find, name, rows in ((model.similar_items, "item", R.T), (model.similar_users, "user", R)):
        S = reference.vector_asm(reference.opinions(rows, LEVELS), 0.5, 0.475, 0.025)
        scores = S[3] if direction == "from" else S[:, 3]
        found = find(3, n=6, direction=direction)
        assert list(found[name]) == [i for i in np.argsort(-scores) if i != 3][:6]
        np.testing.assert_allclose(found["score"], scores[found[name]])
        np.testing.assert_allclose(found["mean"], np.nanmean(rows[found[name]], axis=1))
    with pytest.raises(KeyError, match="item 999 has no ratings"):
        model.similar_items(999)


def test_a_given_measure_compares_whole_ratings(tastes, table):
    found = ItemNeighbors(measure=measures.cosine).fit(Ratings(table)).similar_items(3)
    X = np.nan_to_num(tastes().T / 5)
    np.testing.assert_allclose(found["score"], 1 - cdist(X[[3]], X[found["item"]], "cosine")[0])


def test_a_measure_must_be_one():
    with pytest.raises(TypeError, match="measure is 'cosine'"):
        ItemNeighbors(measure="cosine")


def test_accuracy_on_movielens_100k(standard_fold):
    for options, least in (({}, 0.385), ({"user_neighbors": 0}, 0.375)):
        folds = map(standard_fold, range(2, 6))
        found = [evaluate(ItemNeighbors(**options).fit(Ratings(a)), b)["ndcg"] for a, b in folds]
        assert np.mean(found) >= least
