"""The voters of `Blend`, and the traits by which it multiplies their votes."""

import functools
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from .. import _core
from .._core import Csr
from .._inputs import Array, Sparse, compressed, per_entry, with_values
from .._jobs import Job, part_of
from .._storage import stored
from ._ease import Ease
from ._histories import Histories
from ._item_neighbors import ItemNeighbors, NeighborsFit, trust_in
from ._ratings import Ratings
from ._scale import RatingScale
from ._sparse import column_of, owners_of
from ._top_n import Ballot

# A voter's scores are divided by the mean of its best few for the user, or by this if it is more.
_BEST_FEW, _FAINTEST = 10, 1e-6
# An item's recent vote halves with each so many items that the user came to later.
_HALF_LIFE = 5
# Busy users and much rated items count less in EASE, by these powers of their counts.
_USER_POWER, _ITEM_POWER = -0.15, -0.25
# A mean rating is shrunk as if there were this many more, all average.
_SHRINKAGE = 5
_LIKING_RIDGE = 4
# Mixing a broad EASE of the grades with a sharp one of what was rated does as well as searching
# for the best ridge.
_RIDGES = {"broad": 6.5, "sharp": 0.6}
_SOLVE_OF = {"ease": "broad", "recent ease": "broad", "sharp ease": "sharp"}


def voter_names(ratings: Ratings, dense: bool) -> list[str]:
    """Who votes, with or without dense solves."""
    timed = ["recent ease"] if ratings._times is not None else []
    return ["items", "users", *(["ease", "sharp ease", *timed] if dense else [])]


def _has_tastes(scale: RatingScale) -> bool:
    """Whether some ratings are likes and others are not."""
    return not (scale.implicit or scale.long_tailed or len(scale.levels) == 1)


def are_hits(ratings: Ratings) -> Array:
    """Which ratings a list should find."""
    scale, values = ratings._scale, ratings._by_user.data
    return scale.reach(values, scale.top_quarter) | (not _has_tastes(scale))


def _strengths(rated: Sparse, scale: RatingScale, solve: str) -> Array:
    """EASE's input. A dislike shows a field of interest only as far as the profile is trusted."""
    values = scale.grades(rated.data) if solve == "broad" else np.ones(rated.nnz)
    trust = per_entry(rated, trust_in(rated))
    return np.where(scale.dislikes(rated.data), values * trust, values)


def _fitted(ratings: Ratings, solve: str, job: Job) -> Ease:
    rated = ratings._by_user
    values = _strengths(rated, ratings._scale, solve)
    values *= per_entry(rated, np.diff(rated.indptr) ** _USER_POWER)
    weights = (ratings._item_counts + 3) ** _ITEM_POWER
    return Ease(with_values(rated, values), weights, _RIDGES[solve], job)


def _ages_of(rated: Sparse, times: Array | None) -> Array:
    """For each entry, how many of its user's entries are later."""
    if times is None or not rated.nnz:
        return np.zeros(rated.nnz)
    moments = np.unique(times, return_inverse=True)[1]
    keys = owners_of(rated) * rated.nnz + moments
    return per_entry(rated, rated.indptr[1:]) - np.searchsorted(np.sort(keys), keys, side="right")


def _recency(rated: Sparse, times: Array | None) -> Array:
    return 0.5 ** (_ages_of(rated, times) / _HALF_LIFE)


def _as_scipy(matrix: Csr) -> Sparse:
    parts = matrix.values, matrix.indices, matrix.starts.astype(np.int32)
    return csr_array(parts, shape=(len(matrix.starts) - 1, matrix.columns))


@stored("recommend.Liking")
class _Liking:
    """The chance that a user would like an item: two biases, and EASE on what they leave."""

    def __init__(self, ratings: Ratings, job: Job) -> None:
        rated, self.scale = ratings._by_user, ratings._scale
        grades = self.scale.grades(rated.data)
        self.mean, self.spread = grades.mean(), grades.std() or 1.0
        self.item_biases = np.zeros(rated.shape[1])
        for _ in range(2):
            left = self._residuals(rated)[0].data + self.item_biases[rated.indices]
            self.item_biases = np.bincount(rated.indices, left) / (
                ratings._item_counts + _SHRINKAGE
            )
        self.ease = Ease(self._residuals(rated)[0], np.ones(rated.shape[1]), _LIKING_RIDGE, job)

    def _residuals(self, rated: Sparse) -> tuple[Sparse, Array]:
        left = (self.scale.grades(rated.data) - self.mean) / self.spread
        left -= self.item_biases[rated.indices]
        biases = with_values(rated, left).sum(axis=1) / (np.diff(rated.indptr) + _SHRINKAGE)
        return with_values(rated, left - per_entry(rated, biases)), biases

    def logs(self, rated: Sparse, job: Job) -> Array:
        residuals, biases = self._residuals(rated)
        half_odds = 2 * self.ease.scores(residuals, job)
        half_odds += self.item_biases.astype(np.float32)
        half_odds += biases[:, None].astype(np.float32)
        # A logistic curve from 0.01 to 1.
        return np.log(0.505 + 0.495 * np.tanh(half_odds, out=half_odds))


class Vote(NamedTuple):
    """One voter's scores of all items for some users, which are dense if any solve is."""

    name: str
    scores: Array | Sparse
    # An item's scores are `weights @ column(item)`, a sum over neighbours.
    weights: Sparse
    column: Callable[[int], Array]


@stored("recommend.Voters")
class Voters:
    """The voters and the traits, fitted to one set of ratings. Items and users are named first."""

    def __init__(self, ratings: Ratings, names: list[str], dense: bool, job: Job) -> None:
        rated, counts = ratings._by_user, ratings._item_counts
        self.ratings, self.names, self.dense = ratings, names, dense
        self.neighbors = NeighborsFit(ratings, ItemNeighbors(), job.threads or None, False)
        self.item_traits = {"popularity": np.log(counts + 1)}
        if _has_tastes(ratings._scale):
            hits = np.bincount(rated.indices, are_hits(ratings))
            usual = (hits.sum() + 1) / (rated.nnz + 1)
            rates = (hits + _SHRINKAGE * usual) / (counts + _SHRINKAGE)
            self.item_traits["like rate"] = np.log(rates)
        if ratings._times is not None:
            recency = _recency(rated, ratings._times)
            self.item_traits["recent popularity"] = np.log(np.bincount(rated.indices, recency) + 1)
        self.rows_a_user = np.log(np.bincount(rated.indices, ratings._row_counts) / counts)
        solves = [*dict.fromkeys(_SOLVE_OF[name] for name in names if name in _SOLVE_OF)]
        self.eases = {
            solve: _fitted(ratings, solve, part_of(job, (i + 1) / 4, (i + 2) / 4))
            for i, solve in enumerate(solves)
        }
        self.liking = None
        if dense and _has_tastes(ratings._scale):
            self.liking = _Liking(ratings, part_of(job, 0.75, 1))
        self.traits = [*self.item_traits, "fame", *["liking"] * (self.liking is not None)]

    def appeal(self, powers: dict[str, float]) -> tuple[Array, float]:
        """The product of each item's traits, up to 1, and the log of what it was divided by."""
        logs = np.sum([powers[name] * trait for name, trait in self.item_traits.items()], axis=0)
        return np.exp(logs - logs.max()), logs.max()

    def votes(self, histories: Histories, shares: dict[str, float], job: Job) -> Iterator[Vote]:
        """Each voter's scores, on a scale where its best few new items have about its share.

        As in ItemNeighbors, a short profile hears little from its items. Its wider circle of users
        has up to the share "circle" more.
        """
        rated = histories.rated
        ballot, trust = self.neighbors.poll(rated, histories.own, job)[0], trust_in(rated)
        heard = shares["items"] * trust, shares["users"] + shares["circle"] * (1 - trust)
        for side, name in enumerate(("items", "users")):
            poll = ballot.weights[side], ballot.votes[side]
            yield self._neighbors_vote(name, *poll, heard[side], rated, job)
        for name in self.names[2:]:
            yield self._ease_vote(name, shares[name], histories, job)

    def _neighbors_vote(
        self, name: str, weights: Csr, votes: Csr, shares: Array, rated: Sparse, job: Job
    ) -> Vote:
        best = _core.recommend.best_items(
            **Ballot([weights], [votes])._asdict(),
            excluded=compressed(rated),
            candidates=self.ratings._popular,
            n=min(_BEST_FEW, rated.shape[1]),
            job=job,
        )[1].mean(axis=1)
        scaled = _as_scipy(weights)
        scaled.data *= per_entry(scaled, shares / np.where(best > 0, best, 1))
        scores = scaled @ _as_scipy(votes)
        if self.dense:
            scores = with_values(scores, scores.data.astype(np.float32)).toarray()
        return Vote(name, scores, scaled, functools.partial(column_of, votes))

    def _ease_vote(self, name: str, share: float, histories: Histories, job: Job) -> Vote:
        rated, solve = histories.rated, _SOLVE_OF[name]
        values = _strengths(rated, self.ratings._scale, solve)
        if name == "recent ease":
            values *= _recency(rated, histories.times)
        ease, few = self.eases[solve], min(_BEST_FEW, rated.shape[1])
        scores = ease.scores(with_values(rated, values), job)
        scores[owners_of(rated), rated.indices] = 0
        best = np.maximum(np.sort(np.partition(scores, -few)[:, -few:]), 0).mean(axis=1)
        scales = share / np.maximum(best, _FAINTEST)
        scores *= scales[:, None]
        return Vote(
            name, scores, with_values(rated, values * per_entry(rated, scales)), ease.column
        )

    def fame(self, rated: Sparse, users: Array, items: Array) -> Array | float:
        """How well known the items are, as far as that counts: only for short profiles."""
        trust = trust_in(rated)
        if (trust == 1).all():
            return 1.0
        return np.asarray(trust[users] + (1 - trust[users]) * self.neighbors.fame[items])

    def repeat_traits(self, histories: Histories) -> dict[str, Array]:
        """For each item that a user has, the logs of what tells whether they will want it again."""
        rated, ones = histories.rated, np.ones(histories.rated.nnz)
        rows = ones if histories.row_counts is None else histories.row_counts
        amounts = np.minimum(rated.data, 1e9) if self.ratings.implicit else 0 * ones
        return {
            "repeat": ones,
            "repeat: rows": np.log(rows),
            "repeat: more than once": 1 - 1 / rows,
            "repeat: amount": np.log1p(amounts),
            "repeat: age": np.log1p(_ages_of(rated, histories.times)),
            "repeat: item's rows a user": self.rows_a_user[rated.indices],
            "repeat: user's items": np.log(per_entry(rated, np.diff(rated.indptr))),
        }
