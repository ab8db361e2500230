"""Broad tastes: a few latent factors of the residuals, by variational Bayes.

Each factor's variance is estimated, so a factor that would only fit noise shrinks to nothing.
"""

from dataclasses import dataclass

import numpy as np

from .. import _core
from .._core import Csr
from .._inputs import Array, Sparse, compressed
from .._jobs import Job, part_of
from .._storage import stored
from ._baselines import LEAST_VARIANCE

RANK = _core.recommend.RANK
_WARM_UPS, _PASSES = 3, 12
_FIRST_SHARE = 0.3


@stored("recommend.Factors")
@dataclass(frozen=True, eq=False)
class Factors:
    """The items' posterior moments, the variances of the users' factors, and that of the noise."""

    moments: Array
    user_prior: Array
    noise: float

    @property
    def items(self) -> Array:
        return self.moments[:, :RANK]

    def of(self, rows: Sparse, job: Job) -> tuple[Array, Array]:
        """The factors of each row's user, and the part of each residual that they explain."""
        moments, _, explained = _core.recommend.posteriors(
            compressed(rows), self.moments, self.user_prior, self.noise, explain=True, job=job
        )
        return moments[:, :RANK], explained


def fit_factors(by_user: Sparse, by_item: Sparse, variance: float, job: Job) -> Factors:
    """Alternate between users and items, from the residuals' leading singular vectors."""
    noise, squares = variance, max(np.square(by_user.data).sum(), 1e-30)

    def update(rows: Csr, others: Array, prior: Array, step: Job) -> tuple[Array, Array]:
        nonlocal noise
        moments, errors, _ = _core.recommend.posteriors(
            rows, others, prior, noise, explain=False, job=step
        )
        noise = max(variance * (1 + errors.sum() / squares), LEAST_VARIANCE)
        # MacKay's update, which prunes in far fewer passes than the mean second moment would.
        of_means = np.square(moments[:, :RANK]).mean(axis=0)
        determined = 1 - (moments[:, RANK : 2 * RANK].mean(axis=0) - of_means) / prior
        return moments, np.maximum(of_means / np.maximum(determined, 1e-6), 1e-9)

    users, items = compressed(by_user), compressed(by_item)
    user_prior, item_prior = np.ones(RANK), np.full(RANK, _FIRST_SHARE * variance / RANK)
    start = _leading_directions(by_user, by_item) * np.sqrt(by_item.shape[0] * item_prior)
    first, second = np.triu_indices(RANK, 1)
    moments = np.zeros((len(start), _core.recommend.MOMENTS))
    known = np.hstack([start, start**2, start[:, first] * start[:, second]])
    moments[:, : known.shape[1]] = known
    for done in range(_PASSES):
        step = part_of(job, done / _PASSES, (done + 1) / _PASSES)
        of_users, user_prior = update(users, moments, user_prior, part_of(step, 0, 0.5))
        moments, item_prior = update(items, of_users, item_prior, part_of(step, 0.5, 1))
    return Factors(moments, user_prior, noise)


def _leading_directions(by_user: Sparse, by_item: Sparse) -> Array:
    """Orthonormal columns by subspace iteration, with zeros past the rank."""
    directions = np.random.default_rng(0).standard_normal((by_item.shape[0], RANK))
    for _ in range(_WARM_UPS):
        # einsum, because BLAS would leave its threads spinning on the CPUs that the kernels need.
        directions = by_item @ (by_user @ directions)
        sizes, axes = np.linalg.eigh(np.einsum("ij,ik->jk", directions, directions))
        scales = (sizes > 1e-12 * sizes[-1]) / np.sqrt(np.maximum(sizes, 1e-300))
        directions = np.einsum("ij,jk->ik", directions, axes * scales)
    return directions
