"""Composition, closure and clustering."""

import functools

import numpy as np
import pandas as pd

import resemblance as rs
from benchmarks.harness import THREADS, Case, close, workload
from resemblance import relations
from resemblance.reference import relations as reference

equal = np.testing.assert_array_equal
# Ten times the work of the usual size.
CUBIC = {"tiny": {"n": 12}, "usual": {"n": 600}, "large": {"n": 1300}}
QUADRATIC = {"tiny": {"n": 12}, "usual": {"n": 1500}, "large": {"n": 4800}}


def random_relation(n, dtype="float64", seed=0):
    values = np.random.default_rng(seed).random((n, n))
    if dtype == "bool":
        return values < n**-0.5
    return (values if np.dtype(dtype).kind == "f" else values * 256).astype(dtype)


def proximities(n):
    from scipy.spatial.distance import pdist, squareform

    return 1 - squareform(pdist(np.random.default_rng(0).random((n, 8)))) / 3


@functools.cache
def numba_max_min():
    import numba

    numba.set_num_threads(min(THREADS, numba.config.NUMBA_NUM_THREADS))

    @numba.njit(parallel=True, fastmath=True)
    def max_min(A, B):
        C = np.zeros((A.shape[0], B.shape[1]), A.dtype)
        for i in numba.prange(A.shape[0]):
            c = C[i]
            for k in range(A.shape[1]):
                a, b = A[i, k], B[k]
                for j in range(len(c)):
                    c[j] = max(c[j], min(a, b[j]))
        return C

    return max_min


def max_min_product(n, dtype):
    A, B, peer = random_relation(n, dtype), random_relation(n, dtype, seed=1), numba_max_min()
    peer(A[:1], B)
    return Case(
        lambda: relations.compose(A, B, threads=THREADS),
        equal,
        {"numba": lambda: peer(A, B)},
        (lambda: reference.compose(A, B)) if n <= 2000 else None,
    )


for dtype, large in (("float64", 3000), ("float32", 4300), ("uint8", 4300)):
    workload(
        f"max-min product, {dtype}",
        target=3,
        hot=True,
        tiny={"n": 12},
        usual={"n": 2000},
        large={"n": large},
    )(functools.partial(max_min_product, dtype=dtype))


def other_product(n, make, tnorm):
    A = make(n)
    plain = np.asarray(A)
    return Case(
        lambda: relations.compose(A, A, tnorm=tnorm, threads=THREADS),
        equal,
        reference=lambda: reference.compose(plain, plain, tnorm),
    )


for name, make, tnorm in (
    ("max-product product", random_relation, "product"),
    ("max-Lukasiewicz product", random_relation, "lukasiewicz"),
    ("max-min product, signed floats", lambda n: random_relation(n) - 0.5, "min"),
    ("max-min product, int64", lambda n: random_relation(n, "int64"), "min"),
    ("max-min product, DataFrame", lambda n: pd.DataFrame(random_relation(n)), "min"),
):
    workload(name, **CUBIC)(functools.partial(other_product, make=make, tnorm=tnorm))


@workload("Boolean product", **CUBIC)
def boolean_product(n):
    A = random_relation(n, "bool")
    return Case(
        lambda: relations.compose(A, A, threads=THREADS),
        equal,
        {"BLAS": lambda: A.astype(np.float32) @ A.astype(np.float32) > 0},
        lambda: reference.compose(A, A),
    )


@workload("fourth power of a relation", **CUBIC)
def fourth_power(n):
    S = random_relation(n, "float32")

    def plain():
        square = reference.compose(S, S)
        return reference.compose(square, square)

    return Case(lambda: relations.power(S, 4, threads=THREADS), equal, reference=plain)


def single_linkage(S):
    import fastcluster
    from scipy.spatial.distance import squareform

    return fastcluster.linkage(1 - squareform(S, checks=False), "single", preserve_input=False)


def min_closure(n, wrap):
    from scipy.cluster.hierarchy import cophenet
    from scipy.spatial.distance import squareform

    S = proximities(n)
    given = wrap(S)

    def peer():
        heights = cophenet(single_linkage(S))
        closed = squareform(np.subtract(1, heights, out=heights))
        np.fill_diagonal(closed, 1)
        return closed

    def agree(ours, other):
        for rows in range(0, n, 500):
            close(1e-12)(np.asarray(ours)[rows : rows + 500], other[rows : rows + 500])

    return Case(
        lambda: relations.closure(given, threads=THREADS),
        agree,
        {"fastcluster and cophenet": peer},
        (lambda: reference.symmetric_closure(S)) if n <= 5000 else None,
    )


workload(
    "min-transitive closure", target=2.5, tiny={"n": 12}, usual={"n": 5000}, large={"n": 10_000}
)(functools.partial(min_closure, wrap=np.asarray))
workload("min-transitive closure, DataFrame", **QUADRATIC)(
    functools.partial(min_closure, wrap=pd.DataFrame)
)


def directed_closure(n, tnorm):
    S = random_relation(n) ** 20
    return Case(
        lambda: relations.closure(S, tnorm=tnorm, threads=THREADS),
        close(1e-12),
        reference=lambda: reference.closure(S, tnorm),
    )


def transitivity(n, tnorm):
    S = relations.closure(proximities(n))
    return Case(
        lambda: relations.is_transitive(S, tnorm=tnorm, threads=THREADS),
        equal,
        reference=lambda: reference.is_transitive(S, tnorm),
    )


for tnorm in ("min", "product"):
    workload(f"directed closure, {tnorm}", **CUBIC)(
        functools.partial(directed_closure, tnorm=tnorm)
    )
    workload(f"transitivity test, {tnorm}", **CUBIC)(functools.partial(transitivity, tnorm=tnorm))


@workload("linkage of a relation", **QUADRATIC)
def linkage(n):
    S = proximities(n)
    return Case(
        lambda: relations.linkage(S, threads=THREADS),
        close(1e-12),
        {"fastcluster": lambda: single_linkage(S)},
    )


@workload("clusters of a relation", **QUADRATIC)
def clusters(n):
    from scipy.cluster.hierarchy import fcluster

    S = proximities(n)
    return Case(
        lambda: relations.clusters(S, level=0.88, threads=THREADS),
        lambda ours, other: equal(ours, pd.factorize(other)[0]),
        {"fastcluster and fcluster": lambda: fcluster(single_linkage(S), 0.12, "distance")},
        lambda: reference.clusters(S, 0.88),
    )


@workload("entropy of a relation", **QUADRATIC)
def entropy(n):
    S = proximities(n)
    return Case(
        lambda: relations.entropy(S, threads=THREADS),
        close(1e-12),
        reference=lambda: reference.entropy(S),
    )


@workload("neighbour counts of a relation", tiny={"n": 12}, usual={"n": 400}, large={"n": 860})
def neighbor_counts(n):
    S = proximities(n)
    return Case(
        lambda: relations.neighbor_counts(S, threads=THREADS),
        equal,
        reference=lambda: reference.neighbor_counts(S),
    )


@workload("correction of a relation", tiny={"n": 12}, usual={"n": 350}, large={"n": 750})
def correct(n):
    S = proximities(n)
    return Case(
        lambda: relations.correct(S, threads=THREADS), equal, reference=lambda: reference.correct(S)
    )


def rated_items(n):
    """Ratings of n items by 943 users, with unequal popularity and a few tastes."""
    rng = np.random.default_rng(0)
    liking = rng.normal(size=(n, 4)) @ rng.normal(size=(4, 943)) / 2
    popularity = rng.permutation(np.arange(1, n + 1) ** -0.4)[:, None] * rng.random(943)
    seen = rng.random((n, 943)) < 2 * popularity * np.exp(liking / 2)
    return np.where(seen, np.clip(np.rint(3 + liking), 1, 5) / 5, 0)


def asm_scores(n):
    """Nearly every score differs from all others."""
    rows = rated_items(n) * np.random.default_rng(1).uniform(0.8, 1, (n, 943))
    return rs.pairwise(rows, measure=rs.measures.fuzzy_asm(common=1, x_only=0.7, y_only=0.3))


def tanimoto_scores(n):
    """Ratios of small counts, which take some thousands of values."""
    return rs.pairwise(rated_items(n) > 0, measure=rs.measures.jaccard, dtype="float64")


def product_of_scores(n, make):
    S, peer = make(n), numba_max_min()
    peer(S[:1], S)
    return Case(
        lambda: relations.compose(S, S, threads=THREADS), equal, {"numba": lambda: peer(S, S)}
    )


for name, make, target in (("3p-ASM", asm_scores, 9), ("Tanimoto", tanimoto_scores, 22)):
    workload(
        f"float64 product of {name} scores",
        target=target,
        tiny={"n": 12},
        usual={"n": 2000},
        large={"n": 4300},
    )(functools.partial(product_of_scores, make=make))


@workload("fuzzy set composed with a relation", **QUADRATIC)
def inference(n):
    R = random_relation(n)
    return Case(
        lambda: relations.compose(R[0], R, threads=THREADS),
        equal,
        reference=lambda: reference.compose(R[:1], R)[0],
    )
