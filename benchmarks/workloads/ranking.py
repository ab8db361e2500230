"""Top-N lists for everyone, against other models. The answers agree in being as good."""

import numpy as np
from scipy import sparse

from benchmarks import quality
from benchmarks.harness import THREADS, Case, workload
from benchmarks.workloads.recommend import SIZES, has_rows, purchases, simulated
from resemblance import recommend


def everyone(kind, train, **options):
    model = kind().fit(train, threads=THREADS)
    return model.recommend(train.users, threads=THREADS, **options)


def no_worse(test):
    """An `agree` for tables of lists."""
    wanted = test.to_frame().query("rating >= 4")
    slack = 0.3 / np.sqrt(len(test.users))

    def agree(ours, other):
        assert quality.ndcg(ours, wanted) >= quality.ndcg(other, wanted) - slack

    return agree


def against_ease(train, test):
    def ease():
        """What a user of EASE does: try some ridges, and keep the best."""
        X, wanted = train.to_sparse().toarray() / 5, test.to_frame().query("rating >= 4")
        tried = (quality.ease(X, ridge) for ridge in (30, 100, 300, 1000))
        lists = (quality.lists_of(scores, train, repeats=False) for scores in tried)
        return max(lists, key=lambda top: quality.ndcg(top, wanted))

    peers = {"EASE in NumPy at 4 ridges": ease}
    return Case(lambda: everyone(recommend.Blend, train), no_worse(test), peers)


@workload("recommend: Blend, fit and top 10 for everyone, MovieLens 100K", target=0.4, usual={})
def blend_movielens():
    return against_ease(*quality.standard_folds()[0])


@workload("recommend: Blend, fit and top 10 for everyone", **SIZES)
def blend(**size):
    return against_ease(*next(recommend.kfold(simulated(**size).ratings)))


@workload("recommend: Blend on a log with times, fit and top 10 with repeats", **SIZES)
def blend_repeats(**size):
    log = recommend.Ratings(purchases(**size), time="time", duplicates="count")
    return Case(lambda: everyone(recommend.Blend, log, repeats=True), has_rows(10 * len(log.users)))


def against_cosine(**size):
    train, test = next(recommend.kfold(simulated(**size).ratings, folds=20))
    matrix = sparse.csr_matrix(train.to_sparse())

    def cosine():
        from implicit.nearest_neighbours import CosineRecommender

        model = CosineRecommender(K=50, num_threads=THREADS)
        model.fit(matrix, show_progress=False)
        return quality.table_of(model.recommend(np.arange(matrix.shape[0]), matrix)[0], train)

    peers = {"implicit's cosine": cosine}
    return Case(lambda: everyone(recommend.ItemNeighbors, train), no_worse(test), peers)


workload(
    "recommend: ItemNeighbors, fit and top 10 for everyone, a million ratings",
    target=1.3,
    tiny=SIZES["tiny"],
    usual=SIZES["large"],
    large={"users": 70_000, "items": 10_000, "per_user": 143},
)(against_cosine)
