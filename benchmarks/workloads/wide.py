"""Wide dense rows: searches that skip by eight-bit codes, and rows of bytes or half precision."""

from functools import partial

import numpy as np

import resemblance as rs
from benchmarks.harness import THREADS, Case, close, workload
from benchmarks.released import released
from benchmarks.workloads.dense import WEIGHTS
from benchmarks.workloads.points import clustered
from resemblance import measures as m

WIDTH = 128


def patches(n):
    """Grey patches of 8 x 16 pixels from scikit-learn's two photographs."""
    from sklearn.datasets import load_sample_images

    grey = np.stack(load_sample_images().images).mean(axis=3, dtype=np.float32)
    windows = np.lib.stride_tricks.sliding_window_view(grey, (8, 16), axis=(1, 2))
    count = np.prod(windows.shape[:3])
    chosen = np.random.default_rng(0).choice(count, n, replace=n > count)
    return windows[np.unravel_index(chosen, windows.shape[:3])].reshape(n, WIDTH)


def searches(queries):
    sizes = {"tiny": 100, "usual": 100_000, "large": 500_000}
    return {size: dict(queries=queries, n=n) for size, n in sizes.items()}


def flat_index(Y):
    import faiss

    index = faiss.IndexFlatL2(Y.shape[1])
    index.add(Y)
    return index


def top_ten(index, X):
    return lambda: index.nearest(X, k=10, threads=THREADS).scores


def as_squares(Y):
    """The peers subtract sums of squares in float32, and are only as good as those."""
    tolerance = 2e-5 * np.einsum("ij,ij->i", Y, Y, dtype=float).max()
    return lambda ours, squares: np.testing.assert_allclose(ours**2, squares, 0, tolerance)


def against_faiss(make):
    def build(queries, n):
        X, Y = np.split(make(queries + n), [queries])
        index, flat = rs.Index(Y, measure=m.euclidean), flat_index(Y)
        return Case(top_ten(index, X), as_squares(Y), {"faiss": lambda: flat.search(X, 10)[0]})

    return build


clusters = partial(clustered, d=WIDTH)
workload("Index, wide clusters", target=5, hot=True, **searches(1000))(against_faiss(clusters))
workload("Index, patches", target=4, **searches(1000))(against_faiss(patches))


@workload("Index, fuzzy 3p-ASM of patches", target=3.5, **searches(1000))
def asm_of_patches(queries, n):
    X, Y = np.split(patches(queries + n), [queries])
    index, flat = rs.Index(Y, measure=m.fuzzy_asm(**WEIGHTS)), flat_index(Y)

    def agree(ours, _):
        # No peer has this measure, so faiss is timed on its own and the matrix gives the answer.
        np.testing.assert_array_equal(ours[:20], -np.sort(-index.pairwise(X[:20]))[:, :10])

    return Case(top_ten(index, X), agree, {"faiss, by L2": lambda: flat.search(X, 10)})


@workload("Index, wide clusters, one query", target=4, **searches(1))
def one_query(queries, n):
    X, Y = np.split(clusters(queries + n), [queries])
    index, squares = rs.Index(Y, measure=m.euclidean), np.einsum("ij,ij->i", Y, Y)

    def plain():
        distances = squares + Y @ (-2 * X[0])
        return np.sort(distances[np.argpartition(distances, 9)[:10]])[None] + X[0] @ X[0]

    return Case(top_ten(index, X), as_squares(Y), {"NumPy": plain})


@workload("top 10, wide rows that codes cannot tell apart", target=0.87, **searches(1000))
def unskippable(queries, n):
    # One column of two values takes all the levels, and leaves one for each of the others.
    rows = np.random.default_rng(0).random((queries + n, WIDTH), np.float32)
    rows[:, 0] = 1e4 * (rows[:, 0] > 0.5)
    X, Y = np.split(rows, [queries])
    call = f"nearest(X, Y, measure=measures.euclidean, k=10, threads={THREADS}).scores"
    return Case(
        lambda: rs.nearest(X, Y, measure=m.euclidean, k=10, threads=THREADS).scores,
        close(0),
        released(call, X=X, Y=Y) or {"the matrix": lambda: by_matrix(X, Y)},
    )


def by_matrix(X, Y):
    blocks = (rs.pairwise(x, Y, measure=m.euclidean, threads=THREADS) for x in np.split(X, 10))
    return np.concatenate([np.sort(np.partition(block, 9)[:, :10]) for block in blocks])


def signed_bytes(n, d):
    return np.random.default_rng(0).integers(-128, 128, (n, d), np.int8)


@workload("Index, one int8 query", target=2, **searches(1))
def one_byte_query(queries, n):
    import faiss

    X, Y = np.split(signed_bytes(queries + n, WIDTH), [queries])
    flat = faiss.IndexScalarQuantizer(WIDTH, faiss.ScalarQuantizer.QT_8bit_direct_signed)
    flat.add(Y.astype(np.float32))
    index, query = rs.Index(Y, measure=m.euclidean), X.astype(np.float32)
    return Case(top_ten(index, X), as_squares(Y), {"faiss": lambda: flat.search(query, 10)[0]})


@workload("Index, float16", **searches(1000))
def halves(queries, n):
    X, Y = np.split(clusters(queries + n, dtype=np.float16), [queries])
    index = rs.Index(Y, measure=m.euclidean, dtype="float32")
    wide = rs.Index(Y.astype(np.float32), measure=m.euclidean, dtype="float32")
    return Case(top_ten(index, X), close(0), {"float32 rows": top_ten(wide, X)})


def squares(n, d):
    return {"tiny": dict(n=10, d=40), "usual": dict(n=n, d=d), "large": dict(n=3 * n, d=d)}


@workload("cosine, int8", target=1.5, **squares(4000, 768))
def byte_cosine(n, d):
    import numkong

    X = signed_bytes(n, d)

    def distances():
        return np.asarray(numkong.angulars_packed(X, numkong.dots_pack(X), threads=THREADS))

    return Case(
        lambda: rs.pairwise(X, measure=m.cosine, dtype="float32", threads=THREADS),
        lambda ours, other: close(1e-3)(ours, 1 - other),
        {"numkong": distances},
    )


@workload("fuzzy 3p-ASM, uint8", target=2, hot=True, **squares(3907, 496))
def byte_asm(n, d):
    X = np.random.default_rng(0).integers(0, 6, (n, d), np.uint8)
    matrix = partial(rs.pairwise, measure=m.fuzzy_asm(**WEIGHTS), dtype="float32", threads=THREADS)
    peer = {"float32 rows": partial(matrix, X.astype(np.float32))}
    return Case(partial(matrix, X), close(0), peer)
