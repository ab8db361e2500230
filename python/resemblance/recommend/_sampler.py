"""The Gibbs sampler of Bayesian matrix factorisation.

A standardised rating is normal around p·q + b + c, where the user's terms are (p, b) and the item's
(q, c). Its precision is a common sharpness times a weight of the user and one of the item. A row's
terms are normal around a linear function of its features, with a Wishart precision, and the slopes
are normal with a sampled precision of their own.
"""

from typing import NamedTuple

import numpy as np

from .. import _core
from .._core import Csr
from .._inputs import Array
from .._jobs import ONE_THREAD, Job, part_of
from .._storage import stored
from ._dense import dots

# Places in a row's line; see Draws in cpp/kernels/recommend/factors.hpp.
BIAS = _core.recommend.RANK
_TERMS, _LINE = BIAS + 1, _core.recommend.LINE
WEIGHT, SQUARES = _TERMS, _TERMS + 1

# Factors slowly turn, so they are averaged within a stretch of sweeps, and their products over the
# stretches. One more stretch comes first, and is dropped.
_STRETCHES, _SWEEPS, _NEWCOMER_SWEEPS = 4, 20, 3
# The gamma priors of the weights, and the priors' shares of the terms' and slopes' squares.
_USER_SHAPE, _ITEM_SHAPE = 10.0, 30.0
_TERM_SCATTER, _SLOPE_SCATTER = 0.5, 0.02
_FIRST_PRECISION, _MOST_SHARPNESS = 10.0, 1e3
_BELOW_DIAGONAL = np.tri(_TERMS, k=-1)


@stored("recommend.Given")
class Given(NamedTuple):
    """What the rows of one side are drawn from; see Conditional in the kernel."""

    others: Array
    pulls: Array
    precision: Array
    exposure: Array
    sharpness: float


class _Rows:
    """The current draw of some users or items, and the totals over their draws."""

    def __init__(self, ratings: Csr, features: Array, shape: float) -> None:
        self.ratings, self.features, self.shape = ratings, features, shape
        self.state, self.totals = _lines(len(features)), _lines(len(features))
        self.state[:, WEIGHT] = 1

    def draw(self, given: Given, seed: int, job: Job, *, alike: bool = False) -> Array:
        """Draw every row, and give the products of the features and terms with the lines."""
        return _core.recommend.draw(
            self.ratings,
            self.features,
            *given,
            self.shape,
            seed,
            alike,
            self.state,
            self.totals,
            job,
        )

    def take_means(self, sweeps: int) -> Array:
        means = self.totals / sweeps
        self.totals[:] = 0
        return means


class _Prior:
    """The current draw of the prior of all users or all items."""

    def __init__(self, features: Array) -> None:
        self.count, self.width = features.shape
        self.products = dots(features.T, None, ONE_THREAD).astype(np.float64)
        self.pulls = np.zeros((self.width, _LINE), np.float32)
        self.precision = _FIRST_PRECISION * np.eye(_TERMS, dtype=np.float32)
        self.exposure = np.eye(_TERMS, dtype=np.float32)
        self.slope_precision = _FIRST_PRECISION

    def draw(self, moments: Array, rng: np.random.Generator) -> None:
        """Draw the precision of the terms, then the slopes, then the precision of the slopes."""
        crossed, products = moments[: self.width, :_TERMS], moments[self.width :, :_TERMS]
        # The features are uncorrelated, so the slopes of each are drawn apart.
        ridge = np.full(self.width, self.slope_precision)
        ridge[0] = 1
        certainty = self.products.diagonal() + ridge
        slopes = crossed / certainty[:, None]
        # Written out in full, this is a sum of squares even if rounding correlated the features.
        surplus = self.products @ slopes + ridge[:, None] * slopes - crossed
        scatter = products - crossed.T @ slopes + slopes.T @ surplus
        # The second part is more than single precision can have taken away.
        scatter.flat[:: _TERMS + 1] += _TERM_SCATTER + 1e-4 * products.diagonal()
        # Bartlett's decomposition of a Wishart matrix.
        lower = rng.standard_normal((_TERMS, _TERMS)) * _BELOW_DIAGONAL
        lower.flat[:: _TERMS + 1] = np.sqrt(rng.chisquare(self.count + np.arange(_TERMS, 0, -1)))
        root = np.linalg.solve(np.linalg.cholesky(scatter).T, lower)
        whitened = slopes @ root + rng.standard_normal(slopes.shape) / np.sqrt(certainty)[:, None]
        self.precision = (root @ root.T).astype(np.float32)
        self.pulls = np.zeros_like(self.pulls)
        self.pulls[:, :_TERMS] = whitened @ root.T
        sloping = whitened[1:].ravel()
        squares = _SLOPE_SCATTER + sloping @ sloping
        self.slope_precision = rng.chisquare(2 + sloping.size) / squares

        # To the other side, a row is its factors and a 1.
        self.exposure = (products / self.count).astype(np.float32)
        self.exposure[BIAS] = crossed[0] / self.count
        self.exposure[BIAS, BIAS] = 1


class _Sampler:
    def __init__(self, by_user: Csr, of_users: Array, by_item: Csr, of_items: Array) -> None:
        self.users, self.user_prior = _Rows(by_user, of_users, _USER_SHAPE), _Prior(of_users)
        self.items, self.item_prior = _Rows(by_item, of_items, _ITEM_SHAPE), _Prior(of_items)
        self.rng, self.sharpness = np.random.default_rng(0), 1.0

    def _given(self, prior: _Prior, others: _Rows, of_others: _Prior) -> Given:
        return Given(others.state, prior.pulls, prior.precision, of_others.exposure, self.sharpness)

    def _sweep(self, number: int, job: Job) -> Given:
        """Draw everything once, and give what the users were drawn from."""
        for_users = self._given(self.user_prior, self.items, self.item_prior)
        self.user_prior.draw(self.users.draw(for_users, 2 * number, job), self.rng)
        for_items = self._given(self.item_prior, self.users, self.user_prior)
        moments = self.items.draw(for_items, 2 * number + 1, job)
        self.item_prior.draw(moments, self.rng)
        # The first feature is 1, so its moments are plain sums.
        drawn = self.rng.chisquare(2 + len(self.items.ratings.values)) / (2 + moments[0, SQUARES])
        self.sharpness = min(drawn, _MOST_SHARPNESS)
        return for_users

    def stretch(self, number: int, job: Job) -> tuple[Array, Array, Given]:
        """The mean lines of the users and of the items, and what to draw a newcomer from."""
        priors = [
            self._sweep(number * _SWEEPS + i, part_of(job, i / _SWEEPS, i / _SWEEPS))[1:]
            for i in range(_SWEEPS)
        ]
        pulls, precision, exposure, sharpness = (
            np.mean(x, axis=0) for x in zip(*priors, strict=True)
        )
        users, items = self.users.take_means(_SWEEPS), self.items.take_means(_SWEEPS)
        # To a newcomer, what is uncertain about an item is more noise.
        others = items.copy()
        others[:, WEIGHT] = (items[:, WEIGHT] + sharpness * items[:, SQUARES]) ** -0.5
        return users, items, Given(others, pulls, precision, exposure, float(sharpness))


def sample(
    by_user: Csr, user_features: Array, by_item: Csr, item_features: Array, job: Job
) -> tuple[Array, Array, list[Given]]:
    """Each user's and each item's mean line in each stretch, and what to draw newcomers from."""
    sampler, count = _Sampler(by_user, user_features, by_item, item_features), 1 + _STRETCHES
    runs = [sampler.stretch(i, part_of(job, i / count, (i + 1) / count)) for i in range(count)]
    users, items, stretches = zip(*runs[1:], strict=True)
    return np.stack(users, axis=1), np.stack(items, axis=1), list(stretches)


def sample_newcomers(by_user: Csr, features: Array, stretches: list[Given], job: Job) -> Array:
    """The same lines for other users. Each gets the same whoever else is drawn."""
    users, means = _Rows(by_user, features, _USER_SHAPE), []
    for number, given in enumerate(stretches):
        for i in range(_NEWCOMER_SWEEPS):
            users.draw(given, number * _NEWCOMER_SWEEPS + i, job, alike=True)
        means.append(users.take_means(_NEWCOMER_SWEEPS))
    return np.stack(means, axis=1)


def _lines(count: int) -> Array:
    """Zeros, with each row on a cache line of its own."""
    memory = np.zeros((count + 1) * _LINE, np.float32)
    skipped = -memory.ctypes.data // memory.itemsize % _LINE
    return memory[skipped : skipped + count * _LINE].reshape(count, _LINE)
