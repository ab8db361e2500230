"""Measures on dense rows."""

import numpy as np
import pandas as pd
from scipy.spatial import distance

import resemblance as rs
from benchmarks.harness import THREADS, Case, close, workload
from resemblance import measures as m
from resemblance.reference import measures as reference

WEIGHTS = {"common": 0.5, "x_only": 0.2, "y_only": 0.3}
# The most rows x rows x features that a plain NumPy or SciPy loop is asked to do.
SLOW_PEER_LIMIT = 1e10
SQUARE = {"tiny": dict(n=10, d=10), "usual": dict(n=4000, d=512), "large": dict(n=12_650, d=512)}
NARROW = {"usual": dict(n=6000, d=8), "large": dict(n=19_000, d=8)}
WIDE = {"usual": dict(n=600, d=10_000), "large": dict(n=1900, d=10_000)}


def rows(n, d, dtype=np.float64, seed=0):
    return np.random.default_rng(seed).random((n, d), dtype)


def matrix_case(X, measure, peers, plain, slow_peers=None):
    affordable = len(X) * X.size <= SLOW_PEER_LIMIT
    return Case(
        lambda: rs.pairwise(X, measure=measure, threads=THREADS),
        close(1e-4 if X.dtype == np.float32 else 1e-9),
        peers | (slow_peers if slow_peers and affordable else {}),
        (lambda: plain(X, X)) if affordable else None,
    )


def asm_matrix(form, dtype):
    def build(n, d):
        from benchmarks import numba_peers

        X, weights = rows(n, d, dtype), [dtype(w) for w in WEIGHTS.values()]
        measure = (m.vector_asm if form == "vector" else m.fuzzy_asm)(**WEIGHTS)
        peers = {"numba": lambda: numba_peers.asm(X, form == "vector", *weights)}
        return matrix_case(X, measure, peers, lambda X, Y: reference.asm(X, Y, form, **WEIGHTS))

    return build


def blas_cosine(X):
    Z = X / np.sqrt(np.einsum("ij,ij->i", X, X))[:, None]
    return Z @ Z.T


def cosine_matrix(dtype):
    def build(n, d):
        X = rows(n, d, dtype)
        return matrix_case(X, m.cosine, {"BLAS": lambda: blas_cosine(X)}, reference.cosine)

    return build


for dtype in (np.float32, np.float64):
    name = dtype.__name__
    workload(f"fuzzy 3p-ASM, {name}", target=3, hot=True, **SQUARE)(asm_matrix("bounded", dtype))
    workload(f"vector 3p-ASM, {name}", target=2, hot=True, **SQUARE)(asm_matrix("vector", dtype))
    workload(f"cosine, {name}", target=1, **SQUARE)(cosine_matrix(dtype))
for shape, sizes in (("narrow", NARROW), ("wide", WIDE)):
    workload(f"fuzzy 3p-ASM, {shape}", **sizes)(asm_matrix("bounded", np.float32))
    workload(f"cosine, {shape}", **sizes)(cosine_matrix(np.float32))


@workload("manhattan, float32", target=5, **SQUARE)
def manhattan(n, d):
    import faiss

    X = rows(n, d, np.float32)
    peers = {"faiss": lambda: faiss.pairwise_distances(X, X, metric=faiss.METRIC_L1)}
    return matrix_case(X, m.manhattan, peers, reference.manhattan)


@workload("pearson", **SQUARE)
def pearson(n, d):
    X = rows(n, d)
    return matrix_case(X, m.pearson, {"numpy.corrcoef": lambda: np.corrcoef(X)}, reference.pearson)


SMALLER = {"tiny": dict(n=10, d=10), "usual": dict(n=1000, d=100), "large": dict(n=3200, d=100)}


def against_cdist(measure, plain, *metric, **options):
    def build(n, d):
        X = rows(n, d)
        peer = {"SciPy": lambda: distance.squareform(distance.pdist(X, *metric, **options))}
        if n < 100:
            peer = {"SciPy": lambda: distance.cdist(X, X, *metric, **options)}
        return matrix_case(X, measure, peer, plain)

    return build


workload("euclidean", **SMALLER)(against_cdist(m.euclidean, reference.euclidean, "euclidean"))
workload("minkowski 2.7", tiny=SMALLER["tiny"], usual=dict(n=300, d=100), large=dict(n=950, d=100))(
    against_cdist(m.minkowski(2.7), lambda X, Y: reference.minkowski(X, Y, 2.7), "minkowski", p=2.7)
)


def against_pdist(measure, metric):
    def build(n, d):
        X = rows(n, d)
        return Case(
            lambda: rs.pairwise(X, measure=measure, condensed=True, threads=THREADS),
            close(1e-9),
            {"SciPy": lambda: distance.pdist(X, metric)},
        )

    return build


workload("canberra, condensed", target=4, **SMALLER)(against_pdist(m.canberra, "canberra"))
workload("jensen-shannon, condensed", target=15, **SMALLER)(
    against_pdist(m.jensen_shannon, "jensenshannon")
)
workload("hamming, condensed", **SMALLER)(against_pdist(m.hamming, "hamming"))


@workload("canberra by from_terms", target=2.5, **SMALLER)
def traced_canberra(n, d):
    X, measure = rows(n, d), m.from_terms(lambda x, y: abs(x - y) / (abs(x) + abs(y)))
    peer = {"SciPy": lambda: distance.cdist(X, X, "canberra")}
    return matrix_case(X, measure, peer, reference.canberra)


@workload("euclidean, weighted", **SMALLER)
def weighted_euclidean(n, d):
    X, w = rows(n, d), rows(1, d, seed=1)[0]
    peer = {"SciPy": lambda: distance.squareform(distance.pdist(X, w=w))}
    return matrix_case(
        X, m.euclidean.weighted(w), peer, lambda X, Y: reference.euclidean(X * w**0.5, Y * w**0.5)
    )


@workload("bray-curtis, DataFrame", **SMALLER)
def labelled(n, d):
    table, measure = pd.DataFrame(rows(n, d)), m.fuzzy_dice.complement()

    def scipy():
        scores = distance.squareform(distance.pdist(table, "braycurtis"))
        return pd.DataFrame(scores, table.index, table.index)

    return Case(
        lambda: rs.pairwise(table, measure=measure, threads=THREADS), close(1e-9), {"SciPy": scipy}
    )


@workload("one pair, cosine", target=2, tiny=dict(d=4), usual=dict(d=64), large=dict(d=640))
def one_pair(d):
    x, y = rows(2, d)
    return Case(lambda: m.cosine(x, y), close(1e-12), {"SciPy": lambda: 1 - distance.cosine(x, y)})


@workload("one pair, pearson", usual=dict(d=64))
def one_pair_pearson(d):
    x, y = rows(2, d)
    return Case(
        lambda: m.pearson(x, y), close(1e-12), {"SciPy": lambda: 1 - distance.correlation(x, y)}
    )


@workload(
    "paired cosine",
    tiny=dict(n=10, d=10),
    usual=dict(n=100_000, d=64),
    large=dict(n=1_000_000, d=64),
)
def paired(n, d):
    X, Y = rows(n, d), rows(n, d, seed=1)

    def plain():
        return np.vecdot(X, Y) / np.sqrt(np.vecdot(X, X) * np.vecdot(Y, Y))

    return Case(
        lambda: rs.paired(X, Y, measure=m.cosine, threads=THREADS), close(1e-9), {"NumPy": plain}
    )


def flat_search(metric, indexed=False):
    def build(queries, n, d):
        import faiss
        from sklearn.neighbors import NearestNeighbors

        X, Y, measure = (
            rows(queries, d, np.float32, 1) - 0.5,
            rows(n, d, np.float32) - 0.5,
            getattr(m, metric),
        )
        cosine = metric == "cosine"

        def unit(rows):
            if cosine:
                faiss.normalize_L2(rows := rows.copy())
            return rows

        def flat_index():
            index = (faiss.IndexFlatIP if cosine else faiss.IndexFlatL2)(d)
            index.add(unit(Y))
            return index

        ready = (rs.Index(Y, measure=measure), flat_index()) if indexed else None

        def ours():
            if ready:
                return ready[0].nearest(X, k=10, threads=THREADS).scores
            return rs.nearest(X, Y, measure=measure, k=10, threads=THREADS).scores

        def with_faiss():
            scores = (ready[1] if ready else flat_index()).search(unit(X), 10)[0]
            return scores if cosine else np.sqrt(scores)

        def with_sklearn():
            model = NearestNeighbors(n_neighbors=10, algorithm="brute", metric=metric)
            distances = model.fit(Y).kneighbors(X)[0]
            return 1 - distances if cosine else distances

        slow = {} if indexed or queries * n > 2e8 else {"scikit-learn": with_sklearn}
        return Case(ours, close(1e-3), {"faiss": with_faiss} | slow)

    return build


def searches(queries, n, d):
    return {"usual": dict(queries=queries, n=n, d=d), "large": dict(queries=queries, n=10 * n, d=d)}


for metric in ("cosine", "euclidean"):
    tiny, build = dict(queries=10, n=10, d=10), flat_search(metric)
    workload(f"top 10, {metric}", target=1, tiny=tiny, **searches(1000, 100_000, 128))(build)
    workload(f"top 10, {metric}, narrow", target=1, **searches(1000, 100_000, 8))(build)
    workload(f"top 10, {metric}, wide", target=1, **searches(300, 3000, 10_000))(build)
workload("top 10, cosine, one query", **searches(1, 100_000, 128))(flat_search("cosine"))
workload("Index, cosine, one query", tiny=dict(queries=1, n=10, d=10), **searches(1, 100_000, 128))(
    flat_search("cosine", indexed=True)
)


@workload(
    "pairs, cosine", tiny=dict(n=10, d=10), usual=dict(n=10_000, d=32), large=dict(n=32_000, d=32)
)
def pairs(n, d):
    X = rows(n, d) - 0.5

    def blas():
        Z = X / np.linalg.norm(X, axis=1, keepdims=True)
        blocks = (Z[i : i + 500] @ Z[i:].T for i in range(0, n, 500))
        return np.concatenate([S[np.triu(S >= 0.5, 1)] for S in blocks])

    return Case(
        lambda: rs.pairs(X, measure=m.cosine, threshold=0.5, threads=THREADS).scores,
        close(1e-9),
        {"BLAS": blas},
    )


@workload("check, every law", tiny=dict(n=10), usual=dict(n=500), large=dict(n=1100))
def check(n):
    X = rows(n, 40)

    def agree(verdicts, _):
        assert all(
            verdicts[name]
            for name, holds in m.fuzzy_jaccard.properties.items()
            if holds and name != "normal"
        )

    return Case(lambda: dict(m.check(m.fuzzy_jaccard, X, threads=THREADS)), agree)


@workload("fit_asm", tiny=dict(n=10), usual=dict(n=300), large=dict(n=950))
def fit(n):
    X = rows(n, 40)
    S = rs.pairwise(X, measure=m.fuzzy_asm(**WEIGHTS)) + 0.01 * (rows(n, n, seed=1) - 0.5)
    return Case(
        lambda: m.fit_asm(X, S, threads=THREADS).x_only, lambda x_only, _: close(0.01)(x_only, 0.2)
    )


LONG = {"tiny": dict(n=10, d=10), "usual": dict(n=2000, d=500), "large": dict(n=2000, d=10_000)}


@workload("spearman", **LONG)
def spearman(n, d):
    from scipy import stats

    X = rows(n, d)
    peer = {"SciPy": lambda: np.corrcoef(stats.rankdata(X, axis=1))}
    return Case(lambda: rs.pairwise(X, measure=m.spearman, threads=THREADS), close(1e-9), peer)


@workload("mahalanobis, condensed", **SMALLER)
def mahalanobis(n, d):
    X, covariance = rows(n, d), np.cov(rows(d, 3 * d, seed=1))
    measure, root = m.mahalanobis(covariance), np.linalg.cholesky(np.linalg.inv(covariance))
    return Case(
        lambda: rs.pairwise(X, measure=measure, condensed=True, threads=THREADS),
        close(1e-9),
        {"SciPy on whitened rows": lambda: distance.pdist(X @ root)},
    )


workload("bray-curtis, condensed", **SMALLER)(against_pdist(m.bray_curtis, "braycurtis"))
workload("SciPy's cosine, condensed", **SMALLER)(against_pdist(m.scipy("cosine"), "cosine"))
