"""Bayesian matrix factorisation of a dense matrix `R`, with NaN where there is no rating."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.stats import wishart

Array: TypeAlias = NDArray[Any]
RANK = 12


class Moments(NamedTuple):
    """The mean and variance of every rating, and the variance of each user's noise."""

    means: Array
    variances: Array
    user_noise: Array


def counted_normals(rows: Array, seed: int) -> Array:
    """The 14 standard normals that the sampler's kernel gives each row."""

    def scrambled(x: Array) -> Array:
        x = (x ^ x >> 16) * np.uint32(0x7FEB352D)
        x = (x ^ x >> 15) * np.uint32(0x846CA68B)
        return x ^ x >> 16

    keys = scrambled(scrambled(rows.astype(np.uint32)) + np.uint32(seed))
    uniform = (scrambled(keys[:, None] + np.arange(14, dtype=np.uint32)) >> 8 | 1) / 2**24
    radius, angle = np.sqrt(-2 * np.log(uniform[:, ::2])), 2 * np.pi * (uniform[:, 1::2] - 0.5)
    return np.stack([radius * np.cos(angle), radius * np.sin(angle)], axis=2).reshape(-1, 14)


def draw_terms(
    R: Array, weights: Array, others: Array, pull: Array, precision: Array, normals: Array
) -> tuple[Array, Array]:
    """The conditional mean of each row's factors and bias, and a draw.

    `weights` are the ratings' precisions, and `pull` is the prior's mean times its precision.
    """
    design, weights = _design(others), weights * ~np.isnan(R)
    precisions = precision + np.tensordot(weights, design[:, :, None] * design[:, None], 1)
    pull = pull + weights * np.nan_to_num(R - others[:, RANK]) @ design
    means = np.linalg.solve(precisions, pull[..., None])[..., 0]
    return means, means + np.linalg.solve(np.linalg.cholesky(precisions).mT, normals[..., None])[
        ..., 0
    ]


def _design(terms: Array) -> Array:
    return np.column_stack([terms[:, :RANK], np.ones(len(terms))])


def predicted(terms: Array, others: Array) -> Array:
    """The product of the factors plus both biases."""
    return terms @ _design(others).T + others[:, RANK]


def paired_dots(x: Array, rows: Array, y: Array, columns: Array) -> Array:
    """The dot product of each pair of rows."""
    return (x[rows] * y[columns]).sum(axis=1)


def features(rated: Array) -> Array:
    """A 1, the log of each row's count, and its leading singular coordinates."""
    counts = np.maximum(rated.sum(axis=1, keepdims=True), 1)
    left, sizes, _ = np.linalg.svd(rated / np.sqrt(counts), full_matrices=False)
    logs, coordinates = (x - x.mean(axis=0) for x in (np.log(counts), (left * sizes)[:, :64]))
    logs *= 10 / np.sqrt(logs.var() + 1e-6)
    coordinates /= np.sqrt(coordinates.var(axis=0).sum() / 64 + 1e-6)
    return np.hstack([np.ones_like(logs), logs, coordinates])


class _Side:
    """The current draw of the users or the items, and of their prior."""

    def __init__(self, R: Array, shape: float) -> None:
        self.R, self.shape, self.features = R, shape, features(~np.isnan(R))
        self.terms, self.weights = np.zeros((len(R), RANK + 1)), np.ones(len(R))
        self.slopes = np.zeros((self.features.shape[1], RANK + 1))
        self.precision, self.slope_precision = 10 * np.eye(RANK + 1), 10.0

    def draw(self, other: "_Side", sharpness: float, rng: np.random.Generator) -> float:
        """Draw all anew, and give the weighted sum of squared errors."""
        R, F = self.R, self.features
        weights = sharpness * np.outer(self.weights, other.weights)
        pull, normals = F @ self.slopes @ self.precision, rng.standard_normal(self.terms.shape)
        _, X = draw_terms(R, weights, other.terms, pull, self.precision, normals)
        errors = np.nan_to_num(R - predicted(X, other.terms)) ** 2 @ other.weights
        shapes = self.shape + (~np.isnan(R)).sum(axis=1) / 2
        self.terms, self.weights = X, rng.gamma(shapes) / (self.shape + sharpness * errors / 2)

        ridge = np.append(1, np.full(F.shape[1] - 1, self.slope_precision))
        spread = np.linalg.inv(F.T @ F + np.diag(ridge))
        slopes = spread @ F.T @ X
        scatter = 0.5 * np.eye(RANK + 1) + X.T @ (X - F @ slopes)
        self.precision = wishart.rvs(len(R) + RANK + 1, np.linalg.inv(scatter), random_state=rng)
        noise = np.linalg.cholesky(spread) @ rng.standard_normal(slopes.shape)
        self.slopes = slopes + noise @ np.linalg.inv(np.linalg.cholesky(self.precision))
        squares = (self.slopes[1:] @ self.precision * self.slopes[1:]).sum()
        self.slope_precision = rng.chisquare(2 + self.slopes[1:].size) / (0.02 + squares)
        return float(errors @ self.weights)


def moments(R: Array, sweeps: int = 100) -> Moments:
    """The predictive moments by Gibbs sampling, with the first fifth of the sweeps dropped."""
    mean, spread = np.nanmean(R), np.nanstd(R)
    users, items = _Side((R - mean) / spread, 10), _Side((R.T - mean) / spread, 30)
    rng, sharpness, kept = np.random.default_rng(0), 1.0, sweeps - sweeps // 5
    first, second, noise = np.zeros(R.shape), np.zeros(R.shape), np.zeros(len(R))
    for sweep in range(sweeps):
        users.draw(items, sharpness, rng)
        errors = items.draw(users, sharpness, rng)
        sharpness = rng.chisquare(2 + (~np.isnan(R)).sum()) / (2 + errors)
        if sweep >= sweeps - kept:
            centres = predicted(users.terms, items.terms)
            first += centres / kept
            second += (centres**2 + 1 / np.outer(sharpness * users.weights, items.weights)) / kept
            noise += 1 / (sharpness * users.weights) / kept
    return Moments(mean + spread * first, spread**2 * (second - first**2), spread**2 * noise)
