"""Every measure beside its reference, and rows in every layout, for the tests to share."""

from functools import partial

import numpy as np
from scipy import sparse

import resemblance as rs
from resemblance import measures as m
from resemblance.reference import measures as ref

WEIGHTS = {"common": 0.5, "x_only": 0.2, "y_only": 0.3}
SET_NAMES = (
    *("jaccard", "dice", "ochiai", "simple_matching", "negative_matching", "sorgenfrei"),
    *("kulczynski", "russell_rao", "inclusion", "yule_q"),
)


def _named(*names):
    return {name: (getattr(m, name), getattr(ref, name)) for name in names}


def _asm(form):
    return partial(ref.asm, form=form, **WEIGHTS)


def _lopsided(x, y):
    return abs(x - y) / (abs(x) + 2 * abs(y))


def _family(*k):
    return lambda X, Y: ref.de_baets(X, Y, *k)


SETS = _named(*SET_NAMES, "turnover", "nestedness") | {
    "contrast": (m.contrast(**WEIGHTS), partial(ref.contrast, **WEIGHTS)),
    "crisp_asm": (m.crisp_asm(**WEIGHTS), _asm("crisp")),
    "t_theta": (m.t_theta(0.59), _family(1, 0, 0.59, 0)),
    "s_theta": (m.s_theta(2), _family(1, 1, 2, 0)),
    "d_theta": (m.d_theta(3), _family(0, 1, 3, 0)),
    "a_pd": (m.a_pd(0.3, 1.5), _family(1, 0.3, 1.5, 0)),
    "de_baets": (m.de_baets(1, 0.5, 3, 1), _family(1, 0.5, 3, 1)),
}
FUZZY = _named(
    "fuzzy_jaccard", "fuzzy_dice", "vector_jaccard", "vector_dice", "bhattacharyya", "morisita_horn"
) | {
    "fuzzy_asm": (m.fuzzy_asm(**WEIGHTS), _asm("bounded")),
    "complement_asm": (m.fuzzy_asm(**WEIGHTS, difference="complement"), _asm("complement")),
    "vector_asm": (m.vector_asm(**WEIGHTS), _asm("vector")),
    "jensen_shannon": (m.jensen_shannon, ref.jensen_shannon),
    "nonnegative_cosine": (m.nonnegative_cosine, ref.cosine),
}
SIGNED = _named(
    "cosine", "pearson", "manhattan", "euclidean", "dot", "spearman", "chebyshev", "bray_curtis"
) | {
    f"minkowski_{p}": (m.minkowski(p), partial(ref.minkowski, p=p))
    for p in (1.5, 2.7, 3, 5, np.inf)
}
SIGNED |= _named("canberra", "hamming") | {
    "from_terms": (m.from_terms(_lopsided), partial(ref.from_terms, term=_lopsided))
}
ALL = SETS | FUZZY | SIGNED


def random_rows(rng, name, count, width, density=0.5):
    """Rows in the measure's domain, with an empty row, a full one and a repeated one."""
    rows = rng.uniform(-1 if name in SIGNED else 0, 1, (count, width))
    rows *= rng.random((count, width)) < density
    if count > 6:
        rows[1], rows[3], rows[5] = 0, 0.75, rows[2]
    return (rows != 0).astype(float) if name in SETS else rows.astype(np.float32).astype(float)


def in_layout(rows, layout):
    return {
        "float64": lambda: rows,
        "float32": lambda: rows.astype(np.float32),
        "sparse": lambda: sparse.csr_array(rows),
        "sparse32": lambda: sparse.csr_array(rows.astype(np.float32)),
        "bool": lambda: rows.astype(bool),
        "bits": lambda: rs.Bits.from_dense(rows),
    }[layout]()


def assert_close(actual, expected):
    tolerance = 2e-5 if np.asarray(actual).dtype == np.float32 else 1e-12
    np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance)


def assert_searches_match_matrix(X, Y, measure, k=5, **options):
    """nearest and pairs must give exactly what the full matrix holds."""
    scores = np.asarray(rs.pairwise(X, Y, measure=measure, **options))
    indices, best = ref.nearest(scores, k, measure.lower_is_better, own=Y is None)
    found = rs.nearest(X, Y, measure=measure, k=k, **options)
    np.testing.assert_array_equal(found.scores, best, strict=True)
    np.testing.assert_array_equal(found.indices, indices)

    threshold = np.nanmedian(best) if np.isfinite(best).any() else 0.5
    threshold = scores.dtype.type(threshold)
    passing = scores <= threshold if measure.lower_is_better else scores >= threshold
    if Y is None:
        np.fill_diagonal(passing, False)
        passing = np.triu(passing) if measure.properties.get("symmetric") else passing
    kept = rs.pairs(X, Y, measure=measure, threshold=threshold, **options)
    np.testing.assert_array_equal([kept.rows, kept.columns], np.nonzero(passing))
    np.testing.assert_array_equal(kept.scores, scores[passing], strict=True)
