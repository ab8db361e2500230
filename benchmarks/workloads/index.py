"""An index that grows, filters and is mapped from a file, against a fresh one."""

import tempfile
from pathlib import Path

import numpy as np
from scipy import sparse

import resemblance as rs
from benchmarks.harness import THREADS, Case, workload
from resemblance import measures as m

SAME = np.testing.assert_array_equal
SIZES = {"tiny": {"rows": 2000}, "usual": {"rows": 100_000}, "large": {"rows": 1_000_000}}
BATCH = 100


def clustered(rows, seed=0):
    centres = np.random.default_rng(0).normal(size=(100, 128)).astype(np.float32)
    rng = np.random.default_rng(seed)
    return 3 * centres[rng.integers(100, size=rows)] + rng.standard_normal((rows, 128), np.float32)


def fingerprints(rows, seed=0):
    """A sixteenth of the bits are set."""
    rng = np.random.default_rng(seed)
    packed = np.full((rows, 256), 255, np.uint8)
    for _ in range(4):
        packed &= rng.integers(0, 256, packed.shape, np.uint8)
    return rs.Bits(packed, n_features=2048)


def baskets(rows, seed=0):
    rng = np.random.default_rng(seed)
    cells = np.repeat(np.arange(rows), 30), rng.zipf(1.2, 30 * rows) % 50_000
    return sparse.csr_array((np.ones(30 * rows, bool), np.int32(cells)), (rows, 50_000))


def in_batches(Y):
    return [Y[first : first + BATCH] for first in range(0, Y.shape[0], BATCH)]


def top_ten(index, X, **options):
    return index.nearest(X, k=10, threads=THREADS, **options).indices


def adding(make, measure):
    def build(rows):
        Y, query = make(rows), make(1, 1)
        batches = in_batches(Y)

        def grow():
            index = rs.Index([], measure=measure)
            for batch in batches:
                index.add(batch, threads=THREADS)
            return top_ten(index, query)

        def fresh():
            return top_ten(rs.Index(Y, measure=measure, threads=THREADS), query)

        return Case(grow, SAME, {"one build": fresh})

    return build


def after_adding(make, measure):
    def build(rows):
        Y, X = make(rows), make(rows // 100, 1)
        grown, fresh = rs.Index([], measure=measure), rs.Index(Y, measure=measure)
        for batch in in_batches(Y):
            grown.add(batch)
            grown.nearest(X[:1])  # Searches between the adds leave the most segments.
        return Case(lambda: top_ten(grown, X), SAME, {"a fresh Index": lambda: top_ten(fresh, X)})

    return build


for kind, *rows_and_measure in (
    ("clustered", clustered, m.euclidean),
    ("bits", fingerprints, m.jaccard),
    ("sparse", baskets, m.jaccard),
):
    workload(f"Index, adds of 100 rows, {kind}", **SIZES)(adding(*rows_and_measure))
    workload(f"Index, search after adds, {kind}", target=0.8, **SIZES)(
        after_adding(*rows_and_measure)
    )


def filtering(queries):
    def build(rows):
        Y, X = clustered(rows), clustered(queries, 1)
        index, kept = rs.Index(Y, measure=m.euclidean), np.arange(rows) % 100 == 0
        expected = 100 * top_ten(rs.Index(Y[kept], measure=m.euclidean), X)
        return Case(
            lambda: top_ten(index, X, among=kept),
            lambda ours, _: SAME(ours, expected),
            {"no filter": lambda: top_ten(index, X)},
        )

    return build


workload("Index, among 1% of the rows", target=1, **SIZES)(filtering(200))
workload("Index, among 1% of the rows, one query", target=1, **SIZES)(filtering(1))


@workload(
    "Index, mapped load and first query",
    tiny={"rows": 2000},
    usual={"rows": 1_000_000},
    large={"rows": 3_000_000},
)
def first_query(rows):
    folder, query = tempfile.TemporaryDirectory(), fingerprints(1, 1)
    rs.save(rs.Index(fingerprints(rows), measure=m.jaccard), Path(folder.name, "index"))

    def open_and_ask(mmap):
        return top_ten(rs.load(Path(folder.name, "index"), mmap=mmap), query)

    return Case(lambda: open_and_ask(True), SAME, {"read in full": lambda: open_and_ask(False)})
