"""Dask workers against threads, and the estimators against scikit-learn's."""

import functools
import logging
import os
import warnings
import weakref
from unittest import mock

import numpy as np

import resemblance as rs
from benchmarks.harness import THREADS, Case, close, workload

K = 10
ONE_PROCESS = f"resemblance, {THREADS} threads"


class Workers:
    """A worker process for each of the peer's threads. They end with the case that uses them."""

    def __init__(self):
        from distributed import Client, LocalCluster

        logging.getLogger("distributed").setLevel(logging.WARNING)
        # Starting a cluster sets OMP_NUM_THREADS=1 here too, which would slow later peers.
        with mock.patch.dict(os.environ):
            cluster = LocalCluster(
                n_workers=THREADS,
                threads_per_worker=1,
                host="127.0.0.1",
                dashboard_address=None,
                scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
            )
        self.client = client = Client(cluster, set_as_default=False)
        weakref.finalize(self, lambda: (client.close(), cluster.close()))

    def hold(self, array, chunks):
        """`array` in the workers' memory, as the peer's is in its own."""
        import dask.array as da

        with warnings.catch_warnings(action="ignore"):  # That the graph is large.
            held = self.client.persist(da.from_array(array, chunks))
        self.compute(held.sum())
        return held

    def compute(self, lazy):
        return lazy.compute(scheduler=self.client)


def same_neighbors(ours, other):
    np.testing.assert_array_equal(ours.indices, other.indices)
    np.testing.assert_array_equal(ours.scores, other.scores)


def nearest(rows, queries=None):
    measure = rs.measures.fuzzy_asm(common=0.5, x_only=0.2, y_only=0.3)
    rng = np.random.default_rng(0)
    tables = [rng.random((count, 256), np.float32) for count in (queries, rows) if count]
    workers = Workers()
    held = [workers.hold(table, (len(table) // THREADS, -1)) for table in tables]
    return Case(
        lambda: workers.compute(rs.dask.nearest(*held, measure=measure, k=K)),
        same_neighbors,
        {ONE_PROCESS: lambda: rs.nearest(*tables, measure=measure, k=K, threads=THREADS)},
    )


workload(
    "Dask nearest, queries in a base",
    target=0.8,
    tiny={"queries": 20, "rows": 200},
    usual={"queries": 20_000, "rows": 100_000},
    large={"queries": 20_000, "rows": 400_000},
)(nearest)
workload(
    "Dask nearest, rows against themselves",
    target=0.8,
    tiny={"rows": 200},
    usual={"rows": 100_000},
)(nearest)


@workload(
    "Dask pairs, rows against themselves",
    tiny={"rows": 200},
    usual={"rows": 100_000},
    large={"rows": 300_000},
)
def pairs(rows):
    X = np.random.default_rng(0).random((rows, 64), np.float32)
    X[1::10] = X[::10]
    workers, options = Workers(), {"measure": rs.measures.cosine, "threshold": 0.999}
    x = workers.hold(X, (rows // 8, -1))
    return Case(
        lambda: workers.compute(rs.dask.pairs(x, **options)).columns,
        np.testing.assert_array_equal,
        {ONE_PROCESS: lambda: rs.pairs(X, threads=THREADS, **options).columns},
    )


@workload("Dask pairwise, row means", tiny={"rows": 100}, usual={"rows": 12_000})
def pairwise(rows):
    X, Y = np.random.default_rng(0).random((2, rows, 256), np.float32)
    workers = Workers()
    x, y, measure = workers.hold(X, (3000, -1)), workers.hold(Y, (3000, -1)), rs.measures.manhattan
    return Case(
        lambda: workers.compute(rs.dask.pairwise(x, y, measure=measure).mean(axis=1)),
        close(1e-4),
        {ONE_PROCESS: lambda: rs.pairwise(X, Y, measure=measure, threads=THREADS).mean(axis=1)},
    )


@workload("Dask compose", tiny={"rows": 100}, usual={"rows": 5000})
def compose(rows):
    A = np.random.default_rng(0).random((rows, rows), np.float32)
    workers = Workers()
    a = workers.hold(A, rows // 2)
    return Case(
        lambda: workers.compute(rs.dask.compose(a, a)),
        np.testing.assert_array_equal,
        {ONE_PROCESS: lambda: rs.relations.compose(A, A, threads=THREADS)},
    )


@workload("Dask fuse", tiny={"rows": 100}, usual={"rows": 100_000})
def fuse(rows):
    P = np.random.default_rng(0).dirichlet(np.ones(5), (rows, 50))
    workers = Workers()
    p = workers.hold(P, (rows // 4, -1, -1))
    return Case(
        lambda: workers.compute(rs.dask.fuse(p, rule="pcr6")).masses,
        close(1e-12),
        {ONE_PROCESS: lambda: rs.belief.fuse(P, rule="pcr6", threads=THREADS).masses},
    )


def estimators(kind, metric, rows, features):
    """Fit, then answer a fifth as many queries."""
    from sklearn import neighbors

    rng = np.random.default_rng(0)
    X, queries = rng.random((rows, features)), rng.random((rows // 5, features))
    y = rng.integers(0, 5, rows)
    ours = getattr(rs.sklearn, f"Neighbors{kind}")(
        n_neighbors=K, measure=getattr(rs.measures, metric), threads=THREADS
    )
    theirs = getattr(neighbors, f"KNeighbors{kind}")(n_neighbors=K, metric=metric, n_jobs=THREADS)

    def answer(model):
        model.fit(X, y)
        return model.transform(queries).data if kind == "Transformer" else model.predict(queries)

    return Case(lambda: answer(ours), close(1e-7), {"scikit-learn": lambda: answer(theirs)})


for kind, metric, features in (
    ("Classifier", "euclidean", 64),
    ("Classifier", "euclidean", 3),
    ("Regressor", "manhattan", 64),
    ("Transformer", "cosine", 64),
):
    workload(
        f"Neighbors{kind}, {metric}, {features} features",
        tiny={"rows": 100},
        usual={"rows": 10_000},
        large={"rows": 30_000},
    )(functools.partial(estimators, kind, metric, features=features))
