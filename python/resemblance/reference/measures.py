"""Measures as functions of two tables of dense rows, which give the matrix of scores."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def _sum_over_features(term: Callable[[Array, Array], Array], X: Array, Y: Array) -> Array:
    """Σ term(x, y) for every pair, a row of X at a time so that memory stays small."""
    sums = [term(x, Y).sum(axis=1) for x in X]
    return np.array(sums).reshape(len(X), len(Y))


def _quotient(top: Array, bottom: Array, X: Array, Y: Array) -> Array:
    """0/0 is 1 for equal rows and 0 for others."""
    with np.errstate(invalid="ignore", divide="ignore"):
        scores = top / bottom
    i, j = np.nonzero(np.isnan(scores))
    scores[i, j] = (X[i] == Y[j]).all(axis=1)
    return scores


def table(X: Array, Y: Array) -> tuple[Array, Array, Array, Array]:
    """The counts a, b, c and d of each pair's 2x2 table."""
    a = X.astype(float) @ Y.astype(float).T
    b, c = X.sum(axis=1)[:, None] - a, Y.sum(axis=1) - a
    return a, b, c, X.shape[1] - a - b - c


def on_table(fraction: Callable[..., tuple[Array, Array]], X: Array, Y: Array) -> Array:
    """The measure whose numerator and denominator are `fraction(a, b, c, d)`."""
    return _quotient(*fraction(*table(X, Y)), X, Y)


jaccard = partial(on_table, lambda a, b, c, d: (a, a + b + c))
dice = partial(on_table, lambda a, b, c, d: (2 * a, 2 * a + b + c))
ochiai = partial(on_table, lambda a, b, c, d: (a, np.sqrt((a + b) * (a + c))))
simple_matching = partial(on_table, lambda a, b, c, d: (a + d, a + b + c + d))
negative_matching = partial(on_table, lambda a, b, c, d: (d, b + c + d))
sorgenfrei = partial(on_table, lambda a, b, c, d: (a * a, (a + b) * (a + c)))
kulczynski = partial(on_table, lambda a, b, c, d: (a * (2 * a + b + c), 2 * (a + b) * (a + c)))
russell_rao = partial(on_table, lambda a, b, c, d: (a, a + b + c + d))
inclusion = partial(on_table, lambda a, b, c, d: (a, a + b))
yule_q = partial(on_table, lambda a, b, c, d: (a * d - b * c, a * d + b * c))


def turnover(X: Array, Y: Array) -> Array:
    return 1 - on_table(lambda a, b, c, d: (a, a + np.minimum(b, c)), X, Y)


def nestedness(X: Array, Y: Array) -> Array:
    return 1 - dice(X, Y) - turnover(X, Y)


def contrast(X: Array, Y: Array, common: float, x_only: float, y_only: float) -> Array:
    a, b, c, _ = table(X, Y)
    return common * a - x_only * b - y_only * c


def de_baets(X: Array, Y: Array, k1: float, k2: float, k3: float, k4: float) -> Array:
    """Every parametric family is a case of this one."""
    a, b, c, d = table(X, Y)
    return _quotient(k1 * a + k2 * d + k4 * (b + c), k1 * a + k2 * d + k3 * (b + c), X, Y)


def excess(X: Array, Y: Array, power: int) -> Array:
    """Σ max(x - y, 0)^power."""
    return _sum_over_features(lambda x, y: np.maximum(x - y, 0) ** power, X, Y)


def asm_parts(X: Array, Y: Array, form: str) -> tuple[Array, Array, Array]:
    """(C, X, Y) of the "crisp", "bounded", "complement" or "vector" 3p-ASM."""
    if form == "crisp":
        return table(X, Y)[:3]
    if form == "vector":
        x_only = excess(X, Y, 2)
        y_only = (x_only if X is Y else excess(Y, X, 2)).T
        return X @ Y.T, x_only, y_only
    common = _sum_over_features(np.minimum, X, Y)
    if form == "bounded":
        return common, X.sum(axis=1)[:, None] - common, Y.sum(axis=1) - common
    return (
        common,
        _sum_over_features(np.minimum, X, 1 - Y),
        _sum_over_features(np.minimum, 1 - X, Y),
    )


def asm(X: Array, Y: Array, form: str, common: float, x_only: float, y_only: float) -> Array:
    shared, x_alone, y_alone = asm_parts(X, Y, form)
    return _quotient(common * shared, common * shared + x_only * x_alone + y_only * y_alone, X, Y)


def fuzzy_jaccard(X: Array, Y: Array) -> Array:
    top, bottom = (_sum_over_features(term, X, Y) for term in (np.minimum, np.maximum))
    return _quotient(top, bottom, X, Y)


def fuzzy_dice(X: Array, Y: Array) -> Array:
    totals = X.sum(axis=1)[:, None] + Y.sum(axis=1)
    return _quotient(2 * _sum_over_features(np.minimum, X, Y), totals, X, Y)


def _squares(X: Array, Y: Array) -> tuple[Array, Array]:
    return (X * X).sum(axis=1)[:, None], (Y * Y).sum(axis=1)


def vector_jaccard(X: Array, Y: Array) -> Array:
    return _quotient(X @ Y.T, np.add(*_squares(X, Y)) - X @ Y.T, X, Y)


def vector_dice(X: Array, Y: Array) -> Array:
    return _quotient(2 * X @ Y.T, np.add(*_squares(X, Y)), X, Y)


def cosine(X: Array, Y: Array) -> Array:
    return _quotient(X @ Y.T, np.sqrt(np.multiply(*_squares(X, Y))), X, Y)


def bhattacharyya(X: Array, Y: Array) -> Array:
    totals = np.sqrt(X.sum(axis=1)[:, None] * Y.sum(axis=1))
    return _quotient(np.sqrt(X) @ np.sqrt(Y).T, totals, X, Y)


def centred(X: Array) -> Array:
    return X - X.mean(axis=1, keepdims=True)


def pearson(X: Array, Y: Array) -> Array:
    scores = cosine(centred(X), centred(Y))
    return np.where((np.ptp(X, axis=1) == 0)[:, None] | (np.ptp(Y, axis=1) == 0), np.nan, scores)


def ranks(X: Array) -> Array:
    """Each value's rank in its row, from 1, with the mean rank for ties."""
    own, others = X[:, :, None], X[:, None, :]
    return (others < own).sum(axis=2) + ((others == own).sum(axis=2) + 1) / 2


def projected(X: Array, matrix: Array) -> Array:
    return (X[:, :, None] * matrix).sum(axis=1)


def spearman(X: Array, Y: Array) -> Array:
    return pearson(ranks(X), ranks(Y))


def dot(X: Array, Y: Array) -> Array:
    return X @ Y.T


def morisita_horn(X: Array, Y: Array) -> Array:
    def shares(rows: Array) -> Array:
        totals = rows.sum(axis=1, keepdims=True)
        return rows / np.where(totals, totals, 1)

    return vector_dice(shares(X), shares(Y))


def bray_curtis(X: Array, Y: Array) -> Array:
    gaps = minkowski(X, Y, 1)
    with np.errstate(divide="ignore"):
        return gaps / np.where(gaps, minkowski(X, -Y, 1), 1)


def soft_cosine(X: Array, Y: Array, similarities: Array) -> Array:
    x_square, y_square = ((rows @ similarities * rows).sum(axis=1) for rows in (X, Y))
    return _quotient(X @ similarities @ Y.T, np.sqrt(np.outer(x_square, y_square)), X, Y)


def mahalanobis(X: Array, Y: Array, covariance: Array) -> Array:
    inverse = np.linalg.inv(covariance)
    return np.sqrt(_sum_over_features(lambda x, y: (x - y) @ inverse * (x - y), X, Y))


def minkowski(X: Array, Y: Array, p: float) -> Array:
    if p == np.inf:
        return np.array([np.abs(x - Y).max(axis=1, initial=0) for x in X]).reshape(len(X), len(Y))
    return _sum_over_features(lambda x, y: np.abs(x - y) ** p, X, Y) ** (1 / p)


manhattan = partial(minkowski, p=1)
euclidean = partial(minkowski, p=2)
chebyshev = partial(minkowski, p=np.inf)


def from_terms(X: Array, Y: Array, term: Callable[[Array, Array], Array]) -> Array:
    def counted(x: Array, y: Array) -> Array:
        terms = np.broadcast_to(term(x, y), y.shape)
        return np.where(np.isnan(terms), 0, terms)

    with np.errstate(all="ignore"):
        return _sum_over_features(counted, X, Y)


canberra = partial(from_terms, term=lambda x, y: abs(x - y) / (abs(x) + abs(y)))


def hamming(X: Array, Y: Array) -> Array:
    return from_terms(X, Y, np.not_equal) / X.shape[1]


def jensen_shannon(X: Array, Y: Array) -> Array:
    P, Q = (rows / np.where(rows.any(axis=1), rows.sum(axis=1), 1)[:, None] for rows in (X, Y))
    entropy = partial(from_terms, term=lambda p, q: p * np.log(2 * p / (p + q)))
    divergence = np.maximum(entropy(P, Q) + entropy(Q, P).T, 0) / 2
    return np.sqrt(np.where(np.equal.outer(X.any(axis=1), Y.any(axis=1)), divergence, np.log(2)))


def normalized_minkowski(
    X: Array, Y: Array, p: float, about: str | None, root: bool, nonnegative: bool
) -> Array:
    """For rows that can be normalised."""

    def unit(rows: Array) -> Array:
        rows = rows if about is None else rows - getattr(np, about)(rows, axis=1, keepdims=True)
        return rows / np.linalg.norm(rows, p, axis=1, keepdims=True)

    scores = minkowski(unit(X), unit(Y), p) ** p / (2 if nonnegative else 2**p)
    return scores ** (1 / p) if root else scores


def nearest(scores: Array, k: int, lower_is_better: bool, own: bool) -> tuple[Array, Array]:
    """The indices and scores of each row's k best; with `own`, the diagonal is left out."""
    order = np.argsort(scores if lower_is_better else -scores, axis=1, kind="stable")
    if own:
        order = order[order != np.arange(len(order))[:, None]].reshape(len(order), -1)
    return order[:, :k], np.take_along_axis(scores, order[:, :k], axis=1)
