"""Recommenders. The usual size is that of MovieLens 100K, and the large one has ten times more."""

import copy
import functools

import numpy as np
from scipy import sparse

from benchmarks.harness import THREADS, Case, data_folder, workload
from benchmarks.myfm_peer import myfm_predictions
from resemblance import datasets, recommend
from resemblance.reference import recommend as reference

SIZES = {
    "tiny": {"users": 40, "items": 30, "per_user": 10},
    "usual": {"users": 950, "items": 1700, "per_user": 100},
    "large": {"users": 6000, "items": 3700, "per_user": 160},
}
LEVELS = np.arange(1.0, 6.0)
simulated = functools.cache(datasets.simulate_films)


def fifth_held_out(table):
    tested = np.random.default_rng(0).permutation(len(table)) % 5 == 0
    return table[~tested], table[tested]


def dense(train, test):
    """The training matrix, and the test pairs as positions in it."""
    shape = [max(train[name].max(), test[name].max()) for name in ("user", "item")]
    R = np.full(shape, np.nan)
    R[train["user"] - 1, train["item"] - 1] = train["rating"]
    return R, test["user"].to_numpy() - 1, test["item"].to_numpy() - 1


def rmse(predicted, truth):
    return np.sqrt(np.mean((predicted - np.asarray(truth)) ** 2))


def fit_and_predict(train, test, compare=True):
    def ours():
        model = recommend.Evidential().fit(recommend.Ratings(train), threads=THREADS)
        return model.predict(test["user"], test["item"], threads=THREADS).mean

    def knn_baseline():
        import surprise

        data = surprise.Dataset.load_from_df(train[["user", "item", "rating"]], surprise.Reader())
        options = {"name": "pearson_baseline", "user_based": False}
        model = surprise.KNNBaseline(sim_options=options, verbose=False)
        model.fit(data.build_full_trainset())
        pairs = zip(test["user"].tolist(), test["item"].tolist(), strict=True)
        return np.array([model.predict(user, item).est for user, item in pairs])

    def plain():
        R, users, items = dense(train, test)
        return reference.evidential(R, LEVELS, users, items)[0] @ LEVELS

    def agree(found, other):
        # The peer is another model, so the answers agree in being at least as accurate.
        other = train["rating"].mean() if other is None else other
        slack = 1 / np.sqrt(len(test))
        assert rmse(found, test["rating"]) <= rmse(other, test["rating"]) + slack

    if not compare:
        return Case(ours, agree)
    return Case(ours, agree, {"Surprise KNNBaseline": knn_baseline}, plain)


def first_standard_fold():
    table = datasets.read_movielens(data_folder("RESEMBLANCE_MOVIELENS")).table
    return table[20_000:], table[:20_000]


@workload("recommend: fit and 20,000 predictions, MovieLens 100K", target=5, usual={})
def movielens():
    return fit_and_predict(*first_standard_fold())


@workload("recommend: Evidential beside myfm, MovieLens 100K", target=10, usual={})
def movielens_beside_myfm():
    train, test = first_standard_fold()
    case = fit_and_predict(train, test, compare=False)
    return Case(case.ours, case.agree, {"myfm": lambda: myfm_predictions(train, test)})


@workload(
    "recommend: Evidential, scattered predictions",
    tiny={"users": 40, "items": 30, "per_user": 10},
    usual={"users": 8000, "items": 2000, "per_user": 50},
    large={"users": 30_000, "items": 5000, "per_user": 100},
)
def scattered_predictions(**size):
    # Past the tiny size, the users are too many for their similarities to be kept.
    ratings, rng = simulated(**size).ratings, np.random.default_rng(0)
    model, count = recommend.Evidential().fit(ratings, threads=THREADS), 10 * len(ratings.items)
    users, items = rng.choice(ratings.users, count), rng.choice(ratings.items, count)
    return Case(lambda: model.predict(users, items, threads=THREADS), has_rows(count))


@workload("recommend: Evidential, fit and predict a fifth", **SIZES)
def evidential(**size):
    return fit_and_predict(*fifth_held_out(simulated(**size).table), compare=size["users"] < 1000)


@workload("recommend: ItemNeighbors, fit and top 10 for everyone", **SIZES)
def item_neighbors(**size):
    ratings = simulated(**size).ratings

    def ours():
        model = recommend.ItemNeighbors().fit(ratings, threads=THREADS)
        return model.recommend(ratings.users, threads=THREADS)["score"].to_numpy()

    def plain():
        R = ratings.to_sparse().toarray()
        R[R == 0] = np.nan
        scores = reference.top_n(reference.item_scores(R, LEVELS), R, 10)[1]
        return scores[np.isfinite(scores)]

    def agree(found, other):
        assert (found > 0).mean() > 0.9
        # Rounding decides which of two tied neighbours is kept.
        assert other is None or np.isclose(found, other, rtol=0.01).mean() > 0.98

    return Case(ours, agree, reference=plain if size["users"] < 1000 else None)


@workload(
    "recommend: DSmT, fit and predict a fifth",
    **{**SIZES, "large": {"users": 3000, "items": 1700, "per_user": 320}},
)
def dsmt(**size):
    films = simulated(**size)
    train, test = fifth_held_out(films.table)
    ratings = recommend.Ratings(train)

    def ours():
        model = recommend.DSmT().fit(ratings, groups=films.genres, threads=THREADS)
        return model.predict(test["user"], test["item"], threads=THREADS).mean

    def plain():
        member = films.genres.str.join("|").str.get_dummies().to_numpy(bool)
        R, users, items = dense(train, test)
        return reference.dsmt(R, LEVELS, users, items, [member[: R.shape[1]]])[0] @ LEVELS

    def agree(found, other):
        assert rmse(found, test["rating"]) < 1.6
        assert other is None or np.median(abs(found - other)) < 1e-3

    return Case(ours, agree, reference=plain if size["users"] < 100 else None)


def has_rows(count):
    return lambda found, _: np.testing.assert_equal(len(found), count)


@workload("recommend: Ratings from a DataFrame", **SIZES)
def from_table(**size):
    table = simulated(**size).table
    return Case(lambda: recommend.Ratings(table), has_rows(len(table)))


@workload("recommend: Ratings from a DataFrame with text ids", **SIZES)
def from_text(**size):
    table = simulated(**size).table.astype({"user": str, "item": str})
    return Case(lambda: recommend.Ratings(table), has_rows(len(table)))


@workload("recommend: Ratings from a sparse matrix", **SIZES)
def from_sparse(**size):
    matrix = sparse.csr_matrix(simulated(**size).ratings.to_sparse())
    return Case(lambda: recommend.Ratings(matrix), has_rows(matrix.nnz))


@workload("recommend: read MovieLens 100K", usual={})
def read():
    folder = data_folder("RESEMBLANCE_MOVIELENS")
    return Case(lambda: datasets.read_movielens(folder).table, has_rows(100_000))


@workload("recommend: cross-validate RMSE, 5 folds", **SIZES)
def cross_validate(**size):
    ratings, model = simulated(**size).ratings, recommend.Evidential()
    return Case(
        lambda: recommend.cross_validate(model, ratings, metrics="rmse", threads=THREADS),
        has_rows(5),
    )


def serving(kind, label, call, rows):
    @workload(f"recommend: {kind.__name__}, {label}", **SIZES)
    def build(**size):
        model = kind().fit(simulated(**size).ratings, threads=THREADS)
        users, items = model.ratings.users, model.ratings.items
        return Case(lambda: call(model, users, items), has_rows(rows))


for kind in (recommend.Blend, recommend.ItemNeighbors, recommend.Evidential, recommend.DSmT):
    serving(
        kind, "top 3 for 20 users", lambda m, u, i: m.recommend(u[:20], n=3, threads=THREADS), 60
    )
    serving(
        kind,
        "top 10 for a newcomer",
        lambda m, u, i: m.recommend_for(dict.fromkeys(i[:8], 4), threads=THREADS),
        10,
    )
    serving(kind, "explain", lambda m, u, i: m.explain(u[0], i[0]).columns[:4], 4)
for kind in (recommend.Evidential, recommend.DSmT):
    serving(kind, "one prediction", lambda m, u, i: m.predict(u[0], i[0], threads=THREADS), 1)
serving(recommend.ItemNeighbors, "similar items", lambda m, u, i: m.similar_items(i[0]), 10)
serving(
    recommend.ItemNeighbors,
    "similar items of 20",
    lambda m, u, i: m.similar_items(i[:20], threads=THREADS),
    200,
)


@functools.cache
def purchases(**size):
    """A log in which a third of the rows are repeats."""
    table = simulated(**size).table
    table = table.iloc[np.append(np.arange(len(table)), np.arange(0, len(table), 2))]
    seconds = np.random.default_rng(0).integers(1.7e9, 1.8e9, len(table))
    return table.assign(time=seconds.astype("datetime64[s]"))


@workload("recommend: Ratings from a log, with times and summed repeats", **SIZES)
def from_log(**size):
    log = purchases(**size)
    return Case(
        lambda: recommend.Ratings(log, time="time", duplicates="sum").to_sparse().data,
        np.testing.assert_array_equal,
        {
            "pandas": lambda: log.groupby(["user", "item"]).agg({"rating": "sum", "time": "max"})[
                "rating"
            ]
        },
    )


@workload("recommend: split by time", **SIZES)
def split_by_time(**size):
    ratings = recommend.Ratings(purchases(**size), time="time", duplicates="count")
    return Case(lambda: recommend.split_by_time(ratings)[1].users, has_rows(len(ratings.users)))


@workload("recommend: update with a basket, and its user's top 10", **SIZES)
def update(**size):
    log = purchases(**size)
    ratings = recommend.Ratings(log, time="time", duplicates="sum")
    model, basket = recommend.ItemNeighbors().fit(ratings, threads=THREADS), log[:5]
    return Case(
        lambda: copy.copy(model).update(basket).recommend(log["user"].iloc[0], threads=THREADS),
        has_rows(10),
    )
