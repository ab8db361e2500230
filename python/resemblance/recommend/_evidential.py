"""The evidential recommender."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from .. import _core
from .._inputs import Array, one_of, whole_number
from .._jobs import Job, part_of, quiet_job, running
from ..belief import fuse
from ..belief._fuse import RULES
from ._baselines import fit_baselines
from ._corated import LEAST_SIMILARITY, USUAL_SIGNAL, Similarities, estimate_signal
from ._factors import fit_factors
from ._habits import fit_habits
from ._model import explanation, steps
from ._prediction import CELLS_AT_ONCE, Answer, PredictingFit, RatingPredictor
from ._ratings import Ratings, require_ratings
from ._sparse import Compressed, Sparse, compressed, per_entry, with_values

# Widths of a neighbour's soft rating and of the prior, in standard deviations of the noise.
_SOFT_WIDTH, _PRIOR_WIDTH = 0.8, 1.13
_SHRINKAGE, _EXPONENT, _USER_FACTOR, _DOUBT = 3, 1.1, 0.9, 0.35
_LEAST_RESIDUAL = 1e-6


@dataclass(frozen=True, eq=False)
class _Profiles:
    """Some users. The arrays have one more row, for the unknown user at position -1."""

    residuals: Compressed
    bias: Array
    tastes: Array
    habits: Array
    # A newcomer's similarities to the known users.
    similarities: Array | None = None


class _Fit(PredictingFit):
    def __init__(self, ratings: Ratings, rule: str, k: int, job: Job) -> None:
        self.ratings, self.rule = ratings, rule
        self.k = min(k, max(ratings._by_user.shape))
        self.sources = 2 * self.k
        scale, rows = ratings._scale, ratings._by_user
        self.levels, self.liked = scale.unit(scale.levels), scale.levels >= scale.liked
        self.baselines = fit_baselines(with_values(rows, scale.unit(rows.data)))
        self.item_bias = np.append(self.baselines.item_bias, 0)

        bias, by_user = self._unbiased(rows)
        by_item = by_user.T.tocsr()
        self.latent = fit_factors(by_user, by_item, self.baselines.variance, part_of(job, 0.1, 0.5))
        self.traits = _with_unknown(self.latent.items, 0)
        by_item = _single(by_item)
        signal = estimate_signal(by_item, job.threads or None)
        shrinkage = _SHRINKAGE / signal
        # What makes correlations unusually strong is mostly explained by the factors already.
        self.doubt = _DOUBT * max(signal / USUAL_SIGNAL, 1)
        self.similar_items = Similarities(by_item, shrinkage, part_of(job, 0.5, 0.6))
        self.similar_users = Similarities(_single(by_user), shrinkage, part_of(job, 0.6, 0.7))

        tastes, given, expected = self._describe(rows, by_user, part_of(job, 0.7, 0.9))
        self.habits = fit_habits(given, expected)
        self.known = self._profiles(by_user, bias, tastes, self.habits.of(given, expected), None)
        self.raters = compressed(with_values(by_item, by_user.T.tocsr().data))

    def _unbiased(self, rows: Sparse) -> tuple[Array, Sparse]:
        """The users' biases, and the residuals of the baseline, on which similarity is measured."""
        unit = self.ratings._scale.unit(rows.data)
        bias, centres = self.baselines.of(with_values(rows, unit))
        unit -= centres
        unit[abs(unit) < _LEAST_RESIDUAL] = 0
        return bias, with_values(rows, unit)

    def _describe(self, rows: Sparse, residuals: Sparse, job: Job) -> tuple[Array, Array, Array]:
        """Tastes, and how often each user gave and was expected to give each level.

        What the tastes explain is taken out of `residuals`.
        """
        scale, shape = self.ratings._scale, (rows.shape[0], len(self.levels))
        tastes, explained = self.latent.of(residuals, job)
        residuals.data -= explained
        centres = np.subtract(scale.unit(rows.data), residuals.data, out=explained)
        expected = self._priors(rows.indptr, centres, np.ones(shape), job)
        cells = per_entry(rows, np.arange(shape[0]) * shape[1])
        cells += scale.nearest(rows.data)
        return tastes, np.bincount(cells, minlength=expected.size).reshape(shape), expected

    def _profiles(
        self, left: Sparse, bias: Array, tastes: Array, habits: Array, similarities: Array | None
    ) -> _Profiles:
        tastes, habits = _with_unknown(tastes, 0), _with_unknown(habits, self.habits.overall)
        return _Profiles(compressed(left), np.append(bias, 0), tastes, habits, similarities)

    def _audience(self, newcomer: Sparse, job: Job) -> _Profiles:
        if newcomer is None:
            return self.known
        bias, residuals = self._unbiased(newcomer)
        similarities = self.similar_users.to(_single(residuals), job)
        tastes, given, expected = self._describe(newcomer, residuals, job)
        habits = self.habits.of(given, expected)
        return self._profiles(residuals, bias, tastes, habits, similarities)

    def _priors(self, starts: Array, centres: Array, habits: Array, job: Job) -> Array:
        width = _PRIOR_WIDTH * self.latent.noise**0.5
        return _core.recommend.bell_sums(starts, centres, habits, self.levels, width, job)

    def _neighbors(
        self, who: _Profiles, users: Array, items: Array, job: Job
    ) -> tuple[Array, Array, Array, Array]:
        """Entries and similarities of the item neighbours, then of the user neighbours."""
        by_items = self.similar_items.pick(
            items, who.residuals, users, self.k, part_of(job, 0, 0.3)
        )
        job = part_of(job, 0.3, 1)
        if who.similarities is None:
            by_users = self.similar_users.pick(users, self.raters, items, self.k, job)
        else:
            nobody = np.full_like(users, -1)
            by_users = _core.recommend.pick(
                who.similarities, self.raters, users, items, nobody, self.k, LEAST_SIMILARITY, job
            )
        return *by_items, *by_users

    def _testimony(
        self, who: _Profiles, users: Array, items: Array, neighbors: list[Array], job: Job
    ) -> tuple[Array, Array, Array, Array]:
        """The priors, and the soft ratings, reliabilities and numbers of the neighbours."""
        centres = self.baselines.mean + who.bias[users] + self.item_bias[items]
        centres += np.einsum("ij,ij->i", who.tastes[users], self.traits[items])
        habits = who.habits[users]
        priors = self._priors(np.arange(len(users) + 1), centres, habits, job)
        return priors, *_core.recommend.testimony(
            (neighbors[0], neighbors[1], who.residuals[2], 1.0),
            (neighbors[2], neighbors[3], self.raters[2], _USER_FACTOR),
            centres,
            habits,
            self.levels,
            _SOFT_WIDTH * self.latent.noise**0.5,
            _EXPONENT,
            self.doubt,
            job,
        )

    def predictor(self, newcomer: Sparse, job: Job) -> Callable[[Array, Array, Job], Answer]:
        return functools.partial(self._answer, self._audience(newcomer, job))

    def _answer(self, who: _Profiles, users: Array, items: Array, job: Job) -> Answer:
        neighbors = self._neighbors(who, users, items, part_of(job, 0, 0.8))
        probabilities = np.empty((len(users), len(self.levels)))
        ignorance, support = np.empty(len(users)), np.empty(len(users), np.int64)
        size = CELLS_AT_ONCE // (self.sources * len(self.levels))
        for part, step in steps(len(users), size, part_of(job, 0.8, 1)):
            prior, soft, reliability, _ = self._testimony(
                who, users[part], items[part], [side[part] for side in neighbors], step
            )
            fused = fuse(soft, rule=self.rule, reliability=reliability, threads=job.threads or None)
            probabilities[part] = fused.masses + fused.ignorance[:, None] * prior
            ignorance[part], support[part] = fused.ignorance, np.count_nonzero(reliability, axis=1)
        return probabilities, ignorance, support

    def factors(self, users: Array, newcomer: Sparse, job: Job) -> tuple[Sparse, Compressed]:
        # Ranking needs every item's similarities again for each batch of users.
        if self.similar_items.could_keep_all:
            self.similar_users.drop_index()
            self.similar_items.keep_all(part_of(job, 0, 0))
        return super().factors(users, newcomer, job)

    def score(self, probabilities: Array, ignorance: Array) -> Array:
        return probabilities[:, self.liked].sum(axis=1) * (1 - ignorance)

    def explain(self, user: int, item: int, newcomer: Sparse) -> pd.DataFrame:
        job = quiet_job(None)
        who, users, items = self._audience(newcomer, job), np.array([user]), np.array([item])
        neighbors = list(self._neighbors(who, users, items, job))
        _, soft, reliability, sources = (
            part[0] for part in self._testimony(who, users, items, neighbors, job)
        )
        sources = sources[sources >= 0]
        is_user = sources >= self.k
        entries = np.append(neighbors[0], neighbors[2])[sources]
        found, rating = np.empty(len(sources), np.int64), np.empty(len(sources))
        by_user = self.ratings._by_user
        found[~is_user] = who.residuals[1][entries[~is_user]]
        rating[~is_user] = (by_user if newcomer is None else newcomer).data[entries[~is_user]]
        found[is_user] = self.raters[1][entries[is_user]]
        rating[is_user] = [by_user[rater, item] for rater in found[is_user]]
        return explanation(
            self.ratings,
            is_user,
            found,
            rating=rating,
            similarity=np.append(neighbors[1], neighbors[3])[sources],
            reliability=reliability[: len(sources)],
            suggests=soft[: len(sources)] @ self.ratings.levels,
        )


def _with_unknown(rows: Array, last: Any) -> Array:
    return np.vstack([rows, np.broadcast_to(last, rows.shape[1])])


def _single(matrix: Sparse) -> Sparse:
    return with_values(matrix, matrix.data.astype(np.float32))


class Evidential(RatingPredictor[_Fit]):
    """A calibrated distribution for each rating, fused from item and user neighbours.

    A baseline of biases and a few latent factors gives the prior. Each neighbour says how far
    from the baseline the rating should lie, and is trusted as far as it is similar. The rule fuses
    these soft ratings, and the prior takes the mass that they leave open, which is the ignorance.
    Shrinkages and widths are estimated from the ratings.

    `recommend` scores an item as the probability of a rating in the top quarter of the scale,
    times 1 - ignorance. `explain` adds the columns `reliability` and `suggests`, the mean of the
    neighbour's soft rating.

    Parameters
    ----------
    rule : str
        A rule of `belief.fuse`. "rc" and "mrc" keep no ignorance, and so ignore the prior.
    k : int
        The most item neighbours, and the most user neighbours, of a prediction.
    """

    def __init__(self, *, rule: str = "pcr6_sequential", k: int = 20) -> None:
        self.rule = one_of(rule, "rule", RULES)
        self.k = whole_number(k, "k", least=1)

    def _options(self) -> dict[str, Any]:
        return {"rule": self.rule, "k": self.k}

    def fit(self, ratings: Ratings, *, threads: int | None = None, progress: bool = False) -> Self:
        """Learn from `ratings`, on every usable CPU unless `threads` is given."""
        with running("fit", threads, progress) as job:
            self._state = _Fit(require_ratings(ratings), self.rule, self.k, job)
        return self
