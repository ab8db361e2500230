"""Searches among rows of few features, where trees are the strongest peers."""

import numpy as np

import resemblance as rs
from benchmarks.harness import THREADS, Case, close, workload
from benchmarks.released import released
from resemblance import measures as m
from resemblance import relations


def pixels(n):
    """Colours from scikit-learn's two photographs."""
    from sklearn.datasets import load_sample_images

    colours = np.concatenate([image.reshape(-1, 3) for image in load_sample_images().images])
    return np.random.default_rng(0).choice(colours, n, replace=n > len(colours)).astype(np.float32)


def clustered(n, d, dtype=np.float32):
    """About 100 Gaussian clusters of unequal size."""
    rng = np.random.default_rng(0)
    members = rng.choice(100, n, p=rng.dirichlet(np.ones(100)))
    return (3 * rng.normal(size=(100, d))[members] + rng.normal(size=(n, d))).astype(dtype)


def against_a_tree(X):
    from pykdtree.kdtree import KDTree

    return Case(
        lambda: rs.nearest(X, measure=m.euclidean, k=10, threads=THREADS).scores,
        close(1e-4),
        {"pykdtree": lambda: KDTree(X).query(X, k=11)[0][:, 1:]},
    )


SIZES = {"tiny": dict(n=100), "usual": dict(n=100_000), "large": dict(n=2_000_000)}


@workload("top 10, pixels", target=2.5, hot=True, **SIZES)
def top_pixels(n):
    return against_a_tree(pixels(n))


@workload("top 10, 8 clustered features", target=4, **SIZES | {"large": dict(n=500_000)})
def top_clustered(n):
    return against_a_tree(clustered(n, 8))


@workload("top 10, 3 uniform features, float64", **SIZES)
def top_uniform(n):
    return against_a_tree(np.random.default_rng(0).random((n, 3)))


@workload("pairs within a radius, 3 features", **SIZES)
def within(n):
    from scipy.spatial import KDTree

    X, radius = np.random.default_rng(0).random((n, 3)), (2 / n) ** (1 / 3)
    return Case(
        lambda: len(rs.pairs(X, measure=m.euclidean, threshold=radius, threads=THREADS).rows),
        close(0),
        {"SciPy": lambda: len(KDTree(X).query_pairs(radius, output_type="ndarray"))},
    )


def against_the_scan(X, measure):
    call = f"nearest(X, measure=measures.{measure}, k=10, threads={THREADS}).scores"
    return Case(
        lambda: eval(call, vars(rs) | {"X": X, "measures": m}), close(1e-5), released(call, X=X)
    )


@workload("top 10, fuzzy 3p-ASM of pixels", usual=dict(n=50_000))
def top_asm(n):
    return against_the_scan(pixels(n), "fuzzy_asm(common=1, x_only=0.2, y_only=0.8)")


@workload("top 10, 32 uniform features", target=0.87, usual=dict(n=30_000))
def top_unskippable(n):
    X = np.random.default_rng(0).random((n, 32), np.float32)
    return against_the_scan(X, "euclidean")


def single_linkage(n, d):
    import quitefastmst

    X = clustered(n, d, np.float64)
    return Case(
        lambda: relations.linkage(X, measure=m.euclidean, threads=THREADS)[:, 2],
        close(1e-9),
        {"quitefastmst": lambda: quitefastmst.mst_euclid(X)[0]},
    )


for d, n, target in ((2, 200_000, 1), (48, 14_000, 3)):
    sizes = {"tiny": dict(n=100, d=d), "usual": dict(n=n, d=d), "large": dict(n=5 * n, d=d)}
    workload(f"linkage from rows, {d} features", target=target, **sizes)(single_linkage)
