"""Rows with missing cells, and tables of mixed columns."""

import numpy as np
import pandas as pd
from scipy import sparse

import resemblance as rs
from benchmarks.harness import THREADS, Case, close, workload
from resemblance import measures as m

GAPS = {"tiny": dict(n=10, d=20), "usual": dict(n=1700, d=380), "large": dict(n=5400, d=380)}
MIXED = {"tiny": dict(n=10), "usual": dict(n=3000), "large": dict(n=9500)}


def with_gaps(n, d):
    random = np.random.default_rng(0)
    return np.where(random.random((n, d)) < 0.2, np.nan, random.random((n, d)))


def matrix(X, measure):
    return lambda: np.asarray(rs.pairwise(X, measure=measure, threads=THREADS))


def mixed(n):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.random((n, 6))).add_prefix("number")
    for column in "abcd":
        table[column] = pd.Series(random.choice(list("uvwxyz"), n), dtype=object)
    return table


@workload("pearson with gaps", target=15, **GAPS)
def pearson(n, d):
    table = pd.DataFrame(with_gaps(n, d))
    return Case(matrix(table, m.pearson.skip_missing()), close(1e-9), {"pandas": table.T.corr})


@workload("euclidean with gaps", target=10, **GAPS)
def euclidean(n, d):
    from sklearn.metrics.pairwise import nan_euclidean_distances

    X = with_gaps(n, d)
    peers = {"scikit-learn": lambda: nan_euclidean_distances(X)}
    return Case(matrix(X, m.euclidean.skip_missing()), close(1e-6), peers)


@workload(
    "co-rated cosine", tiny=dict(n=10, d=200), usual=dict(n=1700, d=950), large=dict(n=3700, d=6000)
)
def corated(n, d):
    X = sparse.random_array((n, d), density=0.06, format="csr", random_state=0)

    def by_products():
        lengths = (X.power(2) @ X.sign().T).toarray()
        with np.errstate(invalid="ignore"):
            return (X @ X.T).toarray() / np.sqrt(lengths * lengths.T)

    ours = matrix(X, m.cosine.skip_missing(missing_values=0))
    return Case(ours, close(1e-9), {"SciPy": by_products})


@workload("gower", target=80, **MIXED)
def gower(n):
    from gower import gower_matrix

    table = mixed(n)
    # The peer gives float32.
    return Case(
        lambda: np.asarray(
            rs.pairwise(table, measure=m.gower(table).complement(), threads=THREADS)
        ),
        close(1e-5),
        {"gower": lambda: gower_matrix(table)},
    )


@workload("hamming, text", **MIXED)
def hamming(n):
    from scipy.spatial.distance import cdist

    table = mixed(n)

    def by_codes():
        codes = table.apply(lambda column: column.factorize()[0]).to_numpy()
        return cdist(codes, codes, "hamming")

    return Case(matrix(table, m.hamming), close(1e-12), {"SciPy": by_codes})
