"""The mean and variance of any rating, from biases and latent factors."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .. import _core
from .._core import Csr
from .._inputs import Array, Sparse, with_values
from .._jobs import Job, part_of
from .._storage import stored
from ._features import Features, fit_features
from ._sampler import BIAS, SQUARES, WEIGHT, Given, sample, sample_newcomers

_LEAST_SPREAD = 1e-6
_RARE_COUNT, _ENOUGH_RARE_ITEMS = 1, 10


@stored("recommend.Posterior")
class Posterior(NamedTuple):
    """What is known of some users or items. The last row is for one that has no ratings."""

    # A rating's mean is the dot product of the user's and the item's terms.
    terms: Array
    # Its variance is the product of their noises, plus both uncertainties.
    noise: Array
    uncertainty: Array


@stored("recommend.Factors")
@dataclass(frozen=True, eq=False)
class Factors:
    """The items' posterior, and all that it takes to find that of a user. Ratings are 0 to 1."""

    mean: float
    spread: float
    features: Features
    stretches: list[Given]
    items: Posterior

    def of(self, rows: Sparse, job: Job) -> Posterior:
        """The posterior of users who were not among those fitted."""
        ratings = _with_empty_row(_standardised(rows, self.mean, self.spread))
        features = self.features.of(ratings, job)
        return self._of_users(sample_newcomers(ratings, features, self.stretches, job))

    def _of_users(self, lines: Array) -> Posterior:
        noise, uncertainty = self.spread**2 * _variances(lines)
        noise /= sum(given.sharpness for given in self.stretches) / len(self.stretches)
        # Opposite its bias and these, an item has a 1, its own bias and a 1.
        lines[..., WEIGHT:] = 1, self.mean / self.spread, 0
        lines *= self.spread / len(self.stretches)
        return Posterior(lines.reshape(len(lines), -1), noise, uncertainty)

    def centres(self, who: Posterior, users: Array, items: Array, job: Job) -> Array:
        """The mean rating of each pair, where -1 is a user or item with no ratings."""
        users, items = _rows(users, who), _rows(items, self.items)
        return _core.recommend.paired_dots(who.terms, users, self.items.terms, items, job)

    def variances(self, who: Posterior, users: Array, items: Array) -> Array:
        noise = who.noise[users] * self.items.noise[items]
        return noise + who.uncertainty[users] + self.items.uncertainty[items]


def fit_factors(by_user: Sparse, job: Job) -> tuple[Factors, Posterior]:
    """The factors, and the posterior of the users whom they were fitted to."""
    mean, spread = float(by_user.data.mean()), max(float(by_user.data.std()), _LEAST_SPREAD)
    standard = _standardised(by_user, mean, spread)
    rows, columns = _with_empty_row(standard), _with_empty_row(standard.T.tocsr())
    features = fit_features(rows, columns, step := part_of(job, 0, 0))
    of_users = features.of(rows, step)
    of_items = fit_features(columns, rows, step := part_of(job, 0.05, 0.05)).of(columns, step)
    users, items, stretches = sample(rows, of_users, columns, of_items, part_of(job, 0.1, 1))

    # An item that nobody rated is like those that next to nobody did, if there are enough of them.
    rare = items[:-1][np.diff(columns.starts[:-1]) <= _RARE_COUNT, :, :WEIGHT]
    unrated = items[-1, :, :WEIGHT]
    unrated += (rare - unrated).sum(axis=0) / (len(rare) + _ENOUGH_RARE_ITEMS)
    noise, uncertainty = _variances(items)
    items[..., WEIGHT] = items[..., BIAS]
    items[..., [BIAS, SQUARES]] = 1
    posterior = Posterior(items.reshape(len(items), -1), noise, spread**2 * uncertainty)
    factors = Factors(mean, spread, features, stretches, posterior)
    return factors, factors._of_users(users)


def _variances(lines: Array) -> Array:
    """The rows' shares of the noise, and their uncertainties."""
    return lines[..., WEIGHT : SQUARES + 1].mean(axis=1, dtype=np.float64).T.copy()


def _standardised(rows: Sparse, mean: float, spread: float) -> Sparse:
    return with_values(rows, ((rows.data - mean) / spread).astype(np.float32))


def _with_empty_row(rows: Sparse) -> Csr:
    starts = np.append(rows.indptr, rows.nnz).astype(np.int64)
    return Csr(starts, rows.indices.astype(np.int32, copy=False), rows.data, rows.shape[1])


def _rows(positions: Array, side: Posterior) -> Array:
    return np.where(positions < 0, len(side.terms) - 1, positions).astype(np.int32, copy=False)
