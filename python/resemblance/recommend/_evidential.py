"""The evidential recommender."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from .. import _core
from .._core import Csr
from .._inputs import (
    Array,
    Integer,
    Sparse,
    compressed,
    one_of,
    per_entry,
    whole_number,
    with_values,
)
from .._jobs import Job, part_of, quiet_job, running
from .._machine import require_memory
from .._storage import stored
from ..belief import fuse
from ._baselines import fit_baselines
from ._corated import USUAL_SIGNAL, Neighbors, Similarities, estimate_signal, pick
from ._explaining import explanation
from ._factors import Posterior, fit_factors
from ._habits import fit_habits
from ._histories import Histories
from ._prediction import CELLS_AT_ONCE, Answer, PredictingFit, RatingPredictor, require_varied
from ._ratings import Ratings
from ._top_n import Ballot, steps

# The width of a neighbour's soft rating, in standard deviations of the prior.
_SOFT_WIDTH = 0.6
_SHRINKAGE, _EXPONENT, _USER_FACTOR, _DOUBT = 3, 1.1, 0.9, 1.05
_LEAST_RESIDUAL = 1e-6


@stored("recommend.Profiles")
@dataclass(frozen=True, eq=False)
class _Profiles:
    """Some users. The arrays have one more row, for the unknown user at position -1."""

    residuals: Csr
    tastes: Posterior
    habits: Array
    # A newcomer's similarities to the known users.
    similarities: Array | None = None


@stored("recommend.EvidentialFit")
class _Fit(PredictingFit):
    def __init__(self, ratings: Ratings, rule: str, k: int, job: Job) -> None:
        self.ratings, self.rule = ratings, rule
        self.k = min(k, max(ratings._by_user.shape))
        self.sources = 2 * self.k
        scale, rows = ratings._scale, ratings._by_user
        self.levels = scale.unit(scale.levels)
        # Next to nothing is in the top quarter of a long tail, so its items rank by expected grade.
        liked = (scale.levels >= scale.top_quarter).astype(float)
        self.worth = scale.grades(scale.levels) if scale.long_tailed else liked
        unit = with_values(rows, scale.unit(rows.data))
        self.factors, tastes = fit_factors(unit, part_of(job, 0, 0.8))
        self.baselines = fit_baselines(unit)

        by_user = self._unbiased(unit)
        by_item = by_user.T.tocsr()
        signal = estimate_signal(by_item, job.threads or None)
        shrinkage = _SHRINKAGE / signal
        # What makes correlations unusually strong is mostly explained by the factors already.
        self.doubt = _DOUBT * max(signal / USUAL_SIGNAL, 1)
        users, items = compressed(by_user), compressed(by_item)
        self.similar_items = Similarities(items, users, shrinkage, part_of(job, 0.85, 0.9))
        self.similar_users = Similarities(users, items, shrinkage, part_of(job, 0.9, 0.95))

        left, given, expected = self._describe(rows, tastes, part_of(job, 0.95, 1))
        self.habits = fit_habits(given, expected)
        self.known = self._profiles(left, tastes, given, expected, None)
        self.raters = compressed(with_values(by_item, left.T.tocsr().data))

    def _unbiased(self, unit: Sparse) -> Sparse:
        """The residuals of the biases alone, on which similarity is measured."""
        residuals = (unit.data - self.baselines.of(unit)).astype(np.float32)
        residuals[abs(residuals) < _LEAST_RESIDUAL] = 0
        return with_values(unit, residuals)

    def _describe(self, rows: Sparse, tastes: Posterior, job: Job) -> tuple[Sparse, Array, Array]:
        """What the tastes leave unexplained, and the given and expected counts of the levels."""
        scale, shape = self.ratings._scale, (rows.shape[0], len(self.levels))
        users = per_entry(rows, np.arange(shape[0], dtype=np.int32))
        centres = self.factors.centres(tastes, users, rows.indices, part_of(job, 0, 0.2))
        widths = np.sqrt(tastes.noise[:-1])
        expected = _core.recommend.bell_sums(
            rows.indptr, centres, np.ones(shape), self.levels, widths, part_of(job, 0.2, 1)
        )
        left = np.subtract(scale.unit(rows.data), centres, out=centres)
        cells = scale.nearest(rows.data)
        cells += per_entry(rows, np.arange(shape[0]) * shape[1])
        given = np.bincount(cells, minlength=expected.size).reshape(shape)
        return with_values(rows, left), given, expected

    def _profiles(
        self, left: Sparse, tastes: Posterior, given: Array, expected: Array, similar: Array | None
    ) -> _Profiles:
        habits = np.vstack([self.habits.of(given, expected), self.habits.overall])
        return _Profiles(compressed(left), tastes, habits, similar)

    def _audience(self, newcomer: Histories | None, job: Job) -> _Profiles:
        if newcomer is None:
            return self.known
        rated = newcomer.rated
        unit = with_values(rated, self.ratings._scale.unit(rated.data))
        residuals = compressed(self._unbiased(unit))
        similarities = self.similar_users.to(residuals, np.arange(rated.shape[0]), job)
        # Users with updates are not their own neighbours.
        updated = np.flatnonzero(newcomer.own >= 0)
        similarities[updated, newcomer.own[updated]] = 0
        tastes = self.factors.of(unit, job)
        left, given, expected = self._describe(rated, tastes, job)
        return self._profiles(left, tastes, given, expected, similarities)

    def _neighbors(
        self, who: _Profiles, users: Array, items: Array, job: Job
    ) -> tuple[Neighbors, Neighbors]:
        """The item neighbours and the user neighbours."""
        by_items = self.similar_items.pick(
            items, who.residuals, users, self.k, part_of(job, 0, 0.3)
        )
        job = part_of(job, 0.3, 1)
        if who.similarities is None:
            by_users = self.similar_users.pick(users, self.raters, items, self.k, job)
        else:
            nobody = np.full_like(users, -1)
            by_users = pick(
                who.similarities, self.raters, users, items, own=nobody, k=self.k, job=job
            )
        return by_items, by_users

    def _testimony(
        self,
        who: _Profiles,
        users: Array,
        items: Array,
        by_items: Neighbors,
        by_users: Neighbors,
        job: Job,
    ) -> tuple[Array, Array, Array, Array]:
        """The priors, and the soft ratings, reliabilities and numbers of the neighbours."""
        centres = self.factors.centres(who.tastes, users, items, job)
        spreads = np.sqrt(self.factors.variances(who.tastes, users, items))
        habits, starts = who.habits[users], np.arange(len(users) + 1)
        priors = _core.recommend.bell_sums(starts, centres, habits, self.levels, spreads, job)
        return priors, *_core.recommend.testimony(
            items=_core.recommend.Side(*by_items, residuals=who.residuals, factor=1.0),
            users=_core.recommend.Side(*by_users, residuals=self.raters, factor=_USER_FACTOR),
            baselines=centres,
            habits=habits,
            levels=self.levels,
            widths=_SOFT_WIDTH * spreads,
            exponent=_EXPONENT,
            doubt=self.doubt,
            job=job,
        )

    def predictor(
        self, newcomer: Histories | None, job: Job
    ) -> Callable[[Array, Array, Job], Answer]:
        return functools.partial(self._answer, self._audience(newcomer, job))

    def _answer(self, who: _Profiles, users: Array, items: Array, job: Job) -> Answer:
        neighbors = self._neighbors(who, users, items, part_of(job, 0, 0.8))
        probabilities = np.empty((len(users), len(self.levels)))
        ignorance, support = np.empty(len(users)), np.empty(len(users), np.int64)
        size = CELLS_AT_ONCE // (self.sources * len(self.levels))
        for part, step in steps(len(users), size, part_of(job, 0.8, 1)):
            by_items, by_users = (
                Neighbors(side.entries[part], side.similarities[part]) for side in neighbors
            )
            prior, soft, reliability, _ = self._testimony(
                who, users[part], items[part], by_items, by_users, step
            )
            fused = fuse(soft, rule=self.rule, reliability=reliability, threads=job.threads or None)
            probabilities[part] = fused.masses + fused.ignorance[:, None] * prior
            ignorance[part], support[part] = fused.ignorance, np.count_nonzero(reliability, axis=1)
        return probabilities, ignorance, support

    def ballot(self, users: Array, newcomer: Histories | None, repeats: bool, job: Job) -> Ballot:
        # Ranking needs every item's similarities again for each batch of users.
        self.similar_items.keep_all(part_of(job, 0, 0))
        return super().ballot(users, newcomer, repeats, job)

    def score(self, probabilities: Array, ignorance: Array) -> Array:
        return np.einsum("ij,j->i", probabilities, self.worth) * (1 - ignorance)

    def explain(self, user: int, item: int, newcomer: Histories | None) -> pd.DataFrame:
        job = quiet_job(None)
        who, users, items = self._audience(newcomer, job), np.array([user]), np.array([item])
        by_items, by_users = self._neighbors(who, users, items, job)
        _, soft, reliability, sources = (
            part[0] for part in self._testimony(who, users, items, by_items, by_users, job)
        )
        sources = sources[sources >= 0]
        is_user = sources >= self.k
        entries = np.append(by_items.entries, by_users.entries)[sources]
        found, rating = np.empty(len(sources), np.int64), np.empty(len(sources))
        by_user = self.ratings._by_user
        found[~is_user] = who.residuals.indices[entries[~is_user]]
        rating[~is_user] = (by_user if newcomer is None else newcomer.rated).data[entries[~is_user]]
        found[is_user] = self.raters.indices[entries[is_user]]
        rating[is_user] = [by_user[rater, item] for rater in found[is_user]]
        return explanation(
            self.ratings,
            is_user,
            found,
            rating=rating,
            similarity=np.append(by_items.similarities, by_users.similarities)[sources],
            reliability=reliability[: len(sources)],
            suggests=soft[: len(sources)] @ self.ratings.levels,
        )


@stored("recommend.Evidential")
class Evidential(RatingPredictor[_Fit]):
    """A calibrated distribution for each rating, fused from item and user neighbours.

    Bayesian matrix factorisation gives the prior, from the ratings and from who rated what. Each
    neighbour says how far from the prior's mean the rating should lie, and is trusted as far as it
    is similar. The rule fuses these soft ratings, and the prior takes the mass that they leave
    open, which is the ignorance. Shrinkages and widths are estimated from the ratings, and the
    sampler has a fixed seed.

    `recommend` scores an item as the probability of a rating in the top quarter of the scale,
    times 1 - ignorance. `explain` adds the columns `reliability` and `suggests`, the mean of the
    neighbour's soft rating.

    Parameters
    ----------
    rule : str
        A rule of `belief.fuse`. "rc" and "mrc" keep no ignorance, and so ignore the prior.
    k : int
        The most item neighbours, and the most user neighbours, of a prediction.

    Examples
    --------
    >>> from resemblance import datasets, recommend
    >>> model = recommend.Evidential().fit(datasets.simulate_films().ratings)
    >>> model.predict(1, [10, 20]).probabilities.shape
    (2, 5)
    """

    def __init__(self, *, rule: str = "pcr6_sequential", k: Integer = 20) -> None:
        self.rule = one_of(rule, "rule", _core.fusion.Rule.__members__)
        self.k = whole_number(k, "k", least=1)

    def _options(self) -> dict[str, Any]:
        return {"rule": self.rule, "k": self.k}

    def fit(
        self, ratings: Ratings, *, threads: Integer | None = None, progress: bool = False
    ) -> Self:
        """Learn from `ratings`, on every usable CPU unless `threads` is given."""
        require_varied(ratings, self)
        cells = 64 * len(ratings.users) * len(ratings.levels)
        require_memory(
            60 * len(ratings) + cells + 1500 * (len(ratings.users) + len(ratings.items)),
            f"Evidential on {len(ratings):,} ratings",
            "use a sample of users",
        )
        with running("fit", threads, progress) as job:
            self._state = _Fit(ratings, self.rule, self.k, job)
        return self
