import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist

pytest.importorskip("sklearn")

from sklearn import cluster, manifold, neighbors
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import resemblance as rs
from resemblance import measures as m
from resemblance.sklearn import (
    EvidentialNeighbors,
    NeighborsClassifier,
    NeighborsRegressor,
    NeighborsTransformer,
)

METRICS = [(m.euclidean, "euclidean"), (m.cosine, "cosine"), (m.pearson, "correlation")]


@parametrize_with_checks(
    [
        NeighborsClassifier(),
        NeighborsRegressor(),
        EvidentialNeighbors(),
        EvidentialNeighbors(measure=m.manhattan.to_similarity()),
        NeighborsTransformer(),
        NeighborsClassifier(measure=m.manhattan.to_similarity(), weights="distance"),
    ]
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("weights", ["uniform", "distance"])
@pytest.mark.parametrize(("measure", "metric"), METRICS)
def test_predictions_are_scikit_learns(rng, measure, metric, weights):
    X, queries = rng.normal(size=(200, 9)), rng.normal(size=(70, 9))
    classes, targets = rng.choice(["a", "b", "c"], 200), rng.normal(size=(200, 2))
    ours = NeighborsClassifier(4, measure=measure, weights=weights).fit(X, classes)
    theirs = neighbors.KNeighborsClassifier(4, metric=metric, weights=weights).fit(X, classes)
    for rows in (queries, None):
        assert_allclose(ours.kneighbors(rows), theirs.kneighbors(rows), atol=1e-12)
    assert_allclose(ours.predict_proba(queries), theirs.predict_proba(queries))
    assert_array_equal(ours.predict(queries), theirs.predict(queries))
    ours = NeighborsRegressor(4, measure=measure, weights=weights).fit(X, targets)
    theirs = neighbors.KNeighborsRegressor(4, metric=metric, weights=weights).fit(X, targets)
    assert_allclose(ours.predict(queries), theirs.predict(queries))


def test_exact_matches_decide_alone():
    model = NeighborsRegressor(3, weights="distance").fit([[0], [0], [1]], [2, 4, 100])
    assert model.predict([[0]]) == [3]


def test_the_measure_runs_from_the_query():
    model = NeighborsClassifier(1, measure=m.inclusion).fit([[1, 0, 0, 0], [1, 1, 1, 1]], [0, 1])
    assert model.predict([[1, 1, 0, 0]]) == [1]


def test_an_undefined_correlation_is_the_greatest_distance():
    model = NeighborsTransformer(1, measure=m.pearson).fit([[1, 1, 1], [1, 2, 3]])
    assert_array_equal(model.transform([[1, 2, 3]]).toarray(), [[2, 0]])


@pytest.mark.parametrize("layout", [np.float32, sparse.csc_array, pd.DataFrame, rs.Bits.from_dense])
def test_every_layout_gives_jaccard_distances(rng, layout):
    X = rng.random((60, 40)) < 0.3
    model = pickle.loads(pickle.dumps(NeighborsTransformer(measure=m.jaccard).fit(layout(X))))
    graph = model.transform(layout(X))
    assert_allclose(graph.data.reshape(60, 6), np.sort(cdist(X, X, "jaccard"))[:, :6], atol=1e-6)


def test_a_measure_may_name_columns():
    X = pd.DataFrame({"size": [0.0, 10.0], "noise": [100.0, 0.0]})
    model = NeighborsClassifier(1, measure=m.euclidean.on(["size"])).fit(X, ["small", "big"])
    assert model.predict(pd.DataFrame({"size": [1.0], "noise": [0.0]})) == ["small"]


def test_a_grid_search_finds_the_measure_that_fits(rng):
    classes = np.arange(90) % 2
    X = (np.eye(2)[classes] + 3) * 10 ** rng.uniform(-4, 4, (90, 1))
    grid = {"neighborsclassifier__measure": [m.euclidean, m.cosine, m.fuzzy_jaccard]}
    search = GridSearchCV(make_pipeline(NeighborsClassifier()), grid, cv=3).fit(X, classes)
    assert search.best_params_ == {"neighborsclassifier__measure": m.cosine}
    assert search.best_score_ == 1


def test_the_graph_feeds_precomputed_steps(rng):
    X, queries, y = rng.normal(size=(80, 3)), rng.normal(size=(20, 3)), rng.integers(0, 3, 80)

    def after_graph(step, k):
        return make_pipeline(NeighborsTransformer(k, measure=m.cosine), step(metric="precomputed"))

    assert_array_equal(
        after_graph(neighbors.KNeighborsClassifier, 5).fit(X, y).predict(queries),
        neighbors.KNeighborsClassifier(metric="cosine").fit(X, y).predict(queries),
    )
    assert_allclose(
        after_graph(manifold.Isomap, 5).fit(X)[-1].dist_matrix_,
        manifold.Isomap(metric="cosine").fit(X).dist_matrix_,
    )
    assert_array_equal(
        after_graph(lambda metric: cluster.DBSCAN(0.05, metric=metric), 30).fit_predict(X),
        cluster.DBSCAN(0.05, metric="cosine").fit_predict(X),
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_neighbors": 0}, "n_neighbors is 0"),
        ({"weights": "nearest"}, "weights is 'nearest'"),
        ({"measure": "cosine"}, "measure is 'cosine'"),
        ({"measure": m.jaccard}, r"\bX\[1, 0\] is 2"),
    ],
)
def test_bad_options_fail_in_fit(options, message):
    model = NeighborsRegressor(**options)
    with pytest.raises((ValueError, TypeError), match=message):
        model.fit([[1], [2]], [0, 1])
    with pytest.raises(NotFittedError):
        model.predict([[1]])


def test_too_few_rows_are_refused():
    with pytest.raises(ValueError, match="lower n_neighbors"):
        NeighborsRegressor(3).fit([[1], [2]], [0, 1]).predict([[1]])


def test_columns_are_matched_by_label_where_scikit_learn_does_not_check_them():
    numbered = pd.DataFrame(np.eye(4))
    model = NeighborsClassifier(1).fit(numbered, [0, 0, 1, 1])
    assert model.predict(numbered[[3, 2, 1, 0]]).tolist() == [0, 0, 1, 1]


def test_a_sparse_frame_keeps_its_column_names():
    dummies = pd.get_dummies(pd.Series(list("abab")), sparse=True)
    model = NeighborsClassifier(1, measure=m.jaccard.on(["a"])).fit(dummies, [0, 1, 0, 1])
    assert model.predict(dummies).tolist() == [0, 1, 0, 1]


def test_scores_too_small_to_change_a_distance_still_rank():
    model = NeighborsClassifier(1, measure=m.euclidean.to_similarity("gaussian"))
    assert model.fit([[20], [10]], ["far", "near"]).predict([[0]]) == ["near"]


@pytest.mark.parametrize("estimator", [NeighborsTransformer, NeighborsClassifier])
def test_distances_of_sets_are_rounded_once(estimator):
    X = [[1] * 10, [1] * 7 + [0] * 3]
    model = estimator(1, measure=m.jaccard).fit(X, [0, 1])
    assert model.kneighbors()[0].tolist() == [[0.3], [0.3]]


@pytest.mark.parametrize(
    ("library", "kind"), [("pandas", "DataFrame"), ("polars", "DataFrame"), ("pyarrow", "table")]
)
def test_any_table_is_matched_by_name(library, kind):
    table = getattr(pytest.importorskip(library), kind)
    columns = {"u": [0.0, 9], "note": ["p", "q"], "v": [9.0, 0]}
    model = NeighborsClassifier(1, measure=m.euclidean.on(["u", "v"])).fit(table(columns), [0, 1])
    assert model.predict(table(dict(reversed(columns.items())))).tolist() == [0, 1]
    assert (model.n_features_in_, model.feature_names_in_.tolist()) == (3, list(columns))


def test_tokens_go_through_a_grid_search():
    tags = pd.Series([{"a", f"x{i}"} if i % 2 else ["b", f"x{i}"] for i in range(12)])
    search = GridSearchCV(NeighborsClassifier(1), {"measure": [m.jaccard, m.dice]}, cv=2)
    assert search.fit(tags, np.arange(12) % 2).best_score_ == 1


def test_masked_cells_are_not_used():
    M = np.ma.masked_equal([[1.0], [2.0]], 2)
    with pytest.raises(ValueError, match=r"X\[1, 0\] is nan"):
        NeighborsRegressor(1).fit(M, [0, 1])
    with pytest.raises(ValueError, match="y contains NaN"):
        NeighborsRegressor(1).fit(M.data, M[:, 0])


def test_evidential_neighbours_give_evclasss_masses():
    model = EvidentialNeighbors(3, gamma=1).fit([[0], [1], [3]], ["a", "a", "b"])
    assert_allclose(model.predict_masses([[2]]), [[0.2686, 0.2556, 0.4758]], atol=5e-5)
    assert_array_equal(model.predict([[-1000], [1000]]), ["a", "b"])


@pytest.mark.parametrize(
    ("measure", "metric", "layout"),
    [
        (None, "euclidean", lambda X: pd.DataFrame(X * 1.0, index=np.arange(len(X))[::-1])),
        (m.cosine, "cosine", sparse.csr_array),
        (m.jaccard, "jaccard", np.asarray),
        (m.jaccard, "jaccard", lambda X: [set(np.flatnonzero(row).tolist()) for row in X]),
    ],
)
def test_evidential_neighbours_are_dempsters_rule(rng, monkeypatch, measure, metric, layout):
    monkeypatch.setattr("resemblance.sklearn._PAIRS_AT_ONCE", 100)
    X, y = rng.random((60, 30)) < 0.4, rng.choice([1.0, 2.0, 5.0], 60)
    model = EvidentialNeighbors(4, measure=measure).fit(layout(X), y)
    means = {
        c: cdist(X[y == c], X[y == c], metric)[np.triu_indices(sum(y == c), 1)].mean() for c in y
    }
    frame, queries = model.frame_, layout(rng.random((5, 30)) < 0.4)
    assert frame.labels == (1, 2, 5)
    masses = model.predict_masses(queries)
    assert_allclose(model.predict_proba(queries), masses.betp())
    for i, (distances, found) in enumerate(zip(*model.kneighbors(queries), strict=True)):
        sources = [
            frame.mass({int(c): 1}).discount(0.95 * np.exp(-((d / means[c]) ** 2)))
            for c, d in zip(y[found], distances, strict=True)
        ]
        assert masses.at[i].to_dict() == pytest.approx(
            rs.belief.combine(sources, rule="dempster").to_dict()
        )


def test_evidential_neighbours_bear_lone_rows_and_thousands_of_neighbours():
    assert_allclose(EvidentialNeighbors(1).fit([[0], [2], [9]], [0, 0, 1]).gamma_, [0.25, 0.25])
    model = EvidentialNeighbors(2001).fit(np.zeros((2001, 1)), np.arange(2001) % 2)
    assert_allclose(model.predict_proba([[0]]), [[20 / 21, 1 / 21]])
