"""Thresholds on sets, sparse rows and fingerprints, where most pairs can be skipped."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
from scipy import sparse

import resemblance as rs
from benchmarks.harness import THREADS, Case, data_folder, workload
from benchmarks.released import released
from benchmarks.workloads.sets import fingerprints
from resemblance import measures as m


def zipf_rows(n, words, mean_length):
    """Counts of words by Zipf's law. A fifth of the rows copy another, but for a word or so."""
    rng, longest = np.random.default_rng(0), 4 * mean_length
    chances = 1 / np.arange(1, words + 1)
    drawn = rng.choice(rng.permutation(words), (n, longest), p=chances / chances.sum())
    kept = np.arange(longest) < 3 + rng.poisson(mean_length - 3, (n, 1))
    copies, originals = rng.integers(0, n, (2, n // 5))
    changed = rng.random((len(copies), longest)) < 0.1
    drawn[copies] = np.where(changed, drawn[copies], drawn[originals])
    kept[copies] = kept[originals]
    cells = np.nonzero(kept)[0].astype(np.int32), drawn[kept].astype(np.int32)
    return sparse.csr_array((np.ones(kept.sum(), np.float32), cells), (n, words))


def families(n, bits):
    """Families of about 30 fingerprints of 2,048 bits, of which some are far more common."""
    rng = np.random.default_rng(0)
    chances = rng.gamma(2 if bits > 100 else 0.3, size=2048).astype(np.float32)
    chances *= bits / chances.sum()
    packed = []
    for first in range(0, n, 9000):
        count = min(9000, n - first)
        scales = rng.lognormal(0, 0.3, (count // 30 + 1, 1)).astype(np.float32)
        parents = rng.random((len(scales), 2048), np.float32) < scales * chances
        family = rng.integers(0, len(scales), count)
        own = rng.random((count, 2048), np.float32) < scales[family] * chances
        changed = rng.random((count, 2048), np.float32) < rng.uniform(0, 0.4, (count, 1))
        packed.append(np.packbits(np.where(changed, own, parents[family]), axis=1))
    return rs.Bits(rng.permutation(np.concatenate(packed)), n_features=2048)


def pairs(X, Y, measure, threshold):
    return lambda: rs.pairs(X, Y, measure=measure, threshold=threshold, threads=THREADS)


def same_pairs(threshold):
    """A peer gives rows, columns and scores. Its rounding may move a pair across the threshold."""

    def clear_of_it(rows, columns, scores):
        clear = np.asarray(scores) > threshold + 1e-5
        return np.sort(np.asarray(rows, np.int64)[clear] << 32 | np.asarray(columns)[clear])

    def agree(ours, other):
        own = clear_of_it(ours.rows, ours.columns, ours.scores)
        assert len(np.setxor1d(own, clear_of_it(*other))) <= len(own) // 10_000

    return agree


@workload(
    "Jaccard >= .8, baskets",
    target=50,
    tiny=dict(n=200),
    usual=dict(n=150_000),
    large=dict(n=600_000),
)
def baskets(n):
    from SetSimilaritySearch import all_pairs

    X = zipf_rows(n, n // 3, 12).sign()
    sets = [row.tolist() for row in np.split(X.indices, X.indptr[1:-1])]

    def peer():
        one, other, scores = np.array(list(all_pairs(sets, "jaccard", 0.8))).T
        return np.minimum(one, other), np.maximum(one, other).astype(int), scores

    return Case(
        pairs(X, None, m.jaccard, 0.8),
        same_pairs(0.8),
        {"SetSimilaritySearch": peer},
    )


def cosine_join(X):
    from sklearn.feature_extraction.text import TfidfTransformer
    from sparse_dot_topn import sp_matmul_topn

    X = TfidfTransformer().fit_transform(X).astype(np.float32)
    # The peer must be told the most matches that a row has.
    most = int(np.bincount(pairs(X, X, m.cosine, 0.799)().rows).max())

    def peer():
        found = sp_matmul_topn(X, X.T, most, threshold=0.8, n_threads=THREADS)
        found = sparse.triu(found, 1)
        return found.row, found.col, found.data

    return Case(pairs(X, None, m.cosine, 0.8), same_pairs(0.8), {"sparse_dot_topn": peer})


@workload(
    "cosine >= .8, TF-IDF",
    target=12,
    tiny=dict(n=200),
    usual=dict(n=60_000),
    large=dict(n=200_000),
)
def titles(n):
    return cosine_join(zipf_rows(n, n // 2, 8))


@workload("cosine >= .8, titles of films", usual={})
def real_titles():
    import pandas as pd
    from sklearn.feature_extraction.text import CountVectorizer

    films = pd.read_csv(data_folder() / "ml-latest-small" / "movies.csv")
    counter = CountVectorizer(analyzer="char_wb", ngram_range=(3, 3))
    return cosine_join(counter.fit_transform(films["title"]))


def tanimoto(queries, n, bits, threshold):
    import numkong

    Y = families(n, bits)
    X = Y[:queries]

    def peer():
        packed = numkong.hammings_pack(Y.packed)

        def scan(first):
            distances = np.asarray(numkong.jaccards_packed(X.packed[first : first + 16], packed))
            at = np.flatnonzero(distances <= 1 - threshold)
            return first + at // n, at % n, 1 - distances.ravel()[at]

        with ThreadPoolExecutor(THREADS) as pool:
            parts = list(pool.map(scan, range(0, queries, 16)))
        return map(np.concatenate, zip(*parts, strict=True))

    return Case(pairs(X, Y, m.jaccard, threshold), same_pairs(threshold), {"numkong": peer})


for bits, threshold, target in ((500, 0.7, 12), (500, 0.9, 50), (50, 0.8, None)):
    sizes = (("tiny", 10, 100), ("usual", 10_000, 100_000), ("large", 10_000, 1_000_000))
    workload(
        f"Tanimoto >= {threshold:.1f}, {bits} bits set".replace("0.", "."),
        target=target,
        **{size: dict(queries=q, n=n, bits=bits, threshold=threshold) for size, q, n in sizes},
    )(tanimoto)


def as_released(X, Y, name, threshold):
    """Skipping may cost 15% more than 0.1.0's scan where it gains nothing."""
    source = f"pairs(X, Y, measure=measures.{name}, threshold={threshold}, threads={THREADS})"
    wrapped = [rs.Bits(Z, n_features=2048) if isinstance(Z, np.ndarray) else Z for Z in (X, Y)]
    if isinstance(X, np.ndarray):
        source = source.replace("X, Y", "Bits(X, n_features=2048), Bits(Y, n_features=2048)")
    measure = getattr(m, name)
    scores = rs.pairwise(wrapped[0][:10], wrapped[1], measure=measure)

    def agree(ours, other):
        np.testing.assert_array_equal(ours.scores[ours.rows < 10], scores[scores >= threshold])
        assert other is None or np.array_equal(ours.scores, other)

    peers = released(f"{source}.scores", X=X, Y=Y)
    return Case(pairs(*wrapped, measure, threshold), agree, peers)


@workload("threshold, bits, nothing to skip", target=0.87, tiny=dict(n=100), usual=dict(n=100_000))
def uniform_bits(n):
    X, Y = fingerprints(n // 50, 0.25, 1), fingerprints(n, 0.25)
    return as_released(X.packed, Y.packed, "jaccard", 0.18)


@workload("threshold, sparse, nothing to skip", target=0.87, tiny=dict(n=100), usual=dict(n=30_000))
def uniform_sparse_rows(n):
    X = sparse.random_array((n, 300), density=0.1, format="csr", random_state=0)
    return as_released(X, X.copy(), "cosine", 0.45)


@workload("clusters of fingerprints", tiny=dict(n=100), usual=dict(n=100_000), large=dict(n=10**6))
def clusters(n):
    from scipy.sparse import csgraph

    X = families(n, 50)

    def from_pairs():
        links = rs.pairs(X, measure=m.jaccard, threshold=0.8, threads=THREADS).to_sparse()
        return csgraph.connected_components(links)[1]

    return Case(
        lambda: rs.relations.clusters(X, measure=m.jaccard, level=0.8, threads=THREADS),
        np.testing.assert_array_equal,
        {"our pairs and SciPy": from_pairs},
    )
