"""Top-N recommendation by several voters, each trusted as far as a hold-out bears out."""

import functools
import operator
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, eye_array

from .._inputs import Array, Integer, Sparse, compressed, whole_number, with_values
from .._jobs import Job, part_of, quiet_job, running
from .._machine import require_memory
from .._storage import stored
from ._ease import CELLS_AT_ONCE
from ._explaining import explained_votes
from ._histories import Histories, known_histories
from ._hold_out import hold_out, learn, usual_weights
from ._item_neighbors import likes_of
from ._model import Recommender
from ._ratings import Ratings, require_ratings
from ._sparse import column_of, owners_of
from ._top_n import Ballot
from ._voters import Voters, voter_names

# The dense voters invert a matrix of the users or of the items, if either are at most this many.
_LARGEST_SOLVE = 6000
_SPARSE_USERS_AT_ONCE = 1024


def _learnt(
    ratings: Ratings, names: list[str], dense: bool, seed: int, job: Job
) -> dict[str, float]:
    if (held := hold_out(ratings, seed)) is None:
        return usual_weights(names)
    return learn(held, Voters(held.train, names, dense, part_of(job, 0, 0.6)), part_of(job, 0.6, 1))


@stored("recommend.BlendFit")
class BlendFit:
    def __init__(self, ratings: Ratings, dense: bool, seed: int, job: Job) -> None:
        self.ratings, self.names = ratings, voter_names(ratings, dense)
        self.weights = _learnt(ratings, self.names, dense, seed, part_of(job, 0, 0.6))
        # An EASE without a share is not solved again.
        heard = self.names[:2] + [name for name in self.names[2:] if self.weights[name] > 0]
        self.voters = Voters(ratings, heard, dense, part_of(job, 0.6, 1))
        self.appeal = self.voters.appeal(self.weights)[0]

    def users_at_once(self, count: int) -> int:
        if not self.voters.dense:
            return _SPARSE_USERS_AT_ONCE
        return CELLS_AT_ONCE // max(self.ratings._by_user.shape)

    def _histories(self, users: Array, newcomer: Histories | None) -> Histories:
        return (known_histories(self.ratings) if newcomer is None else newcomer).of(users)

    def _factors(self, rated: Sparse, users: Array, items: Array, job: Job) -> Array:
        """What the votes of these users for these items are multiplied by."""
        factors = self.appeal[items] * self.voters.fame(rated, users, items) ** self.weights["fame"]
        if self.voters.liking is not None:
            logs = self.voters.liking.logs(rated, job)[users, items]
            factors = factors * np.exp(self.weights["liking"] * logs)
        return factors

    def _repeat_scores(self, histories: Histories) -> Sparse:
        traits = self.voters.repeat_traits(histories)
        logs = sum(self.weights[name] * trait for name, trait in traits.items())
        rated = histories.rated
        return with_values(rated, likes_of(rated, self.ratings._scale) * np.exp(logs))

    def ballot(self, users: Array, newcomer: Histories | None, repeats: bool, job: Job) -> Ballot:
        histories, quiet = self._histories(users, newcomer), Job(job.threads)
        rated = histories.rated
        votes = self.voters.votes(histories, self.weights, quiet)
        total = functools.reduce(operator.iadd, (vote.scores for vote in votes))
        if isinstance(total, np.ndarray):
            total[owners_of(rated), rated.indices] = 0
            scores = _positive(total)
        elif repeats:
            scores = total - total * with_values(rated, np.ones(rated.nnz))
        else:
            scores = total
        scores.data *= self._factors(rated, owners_of(scores), scores.indices, quiet)
        parts = [scores, self._repeat_scores(histories).copy()] if repeats else [scores]
        for part in parts:
            part.eliminate_zeros()
        alone = compressed(eye_array(len(users), format="csr"))
        return Ballot([alone] * len(parts), [compressed(part) for part in parts])

    def explain(self, user: int, item: int, newcomer: Histories | None) -> pd.DataFrame:
        histories, job = self._histories(np.array([user]), newcomer), quiet_job(None)
        rated, (everyone, items) = histories.rated, self.ratings._by_user.shape
        # The items come first, and then the users.
        shares, similarity = np.zeros((2, items + everyone))
        if item in rated.indices:
            shares[item], similarity[item] = self._repeat_scores(histories)[0, item], 1
        elif item >= 0:
            polled = self.voters.neighbors.poll(rated, histories.own, job)
            similarity[:items] = column_of(polled[0].votes[0], item)
            assert polled[1] is not None
            similarity[items + polled[1].indices] = polled[1].values
            for vote in self.voters.votes(histories, self.weights, job):
                at, first = vote.weights.indices, items if vote.name == "users" else 0
                shares[first + at] += vote.weights.data * vote.column(item)[at]
            shares *= self._factors(rated, np.array([0]), np.array([item]), job) * (
                shares.sum() > 0
            )
        rating = np.append(rated.toarray(), self.ratings._by_user[:, [item]].toarray())
        return explained_votes(self.ratings, shares, rating, similarity)


def _positive(scores: Array) -> Sparse:
    kept = scores > 0
    cells = np.flatnonzero(kept)
    starts = np.searchsorted(cells, np.arange(len(scores) + 1) * scores.shape[1]).astype(np.int32)
    columns = np.tile(np.arange(scores.shape[1], dtype=np.int32), len(scores))[cells]
    return csr_array(
        (scores.ravel()[cells].astype(np.float64), columns, starts), shape=scores.shape
    )


@stored("recommend.Blend")
class Blend(Recommender[BlendFit]):
    """The best top-N lists, with nothing to tune.

    Similar items, similar users and EASE vote, and their sum is multiplied by powers of an item's
    popularity and of the chance that the user likes it. A fifth of the ratings is held out to learn
    the shares and the powers. With times, recent items vote more. An item that the user already
    has is scored by how often and how lately they chose it.

    `explain` adds the column `contribution`, which sums to the score and may be negative. Its
    `similarity` is that of `ItemNeighbors`, and 0 for an item that votes only through EASE.

    With more than 6,000 users and more than 6,000 items, similar items and users vote alone.

    Parameters
    ----------
    seed : int
        Chooses what is held out.

    Examples
    --------
    >>> from resemblance import datasets, recommend
    >>> model = recommend.Blend().fit(datasets.simulate_films().ratings)
    >>> model.recommend([1, 2], n=3).shape
    (6, 4)
    >>> model.weights.index.tolist()
    ['items', 'users', 'ease', 'sharp ease']
    """

    def __init__(self, *, seed: Integer = 0) -> None:
        self.seed = whole_number(seed, "seed")

    def _options(self) -> dict[str, Any]:
        return {"seed": self.seed}

    @property
    def weights(self) -> pd.Series:
        """Each voter's learnt share of the vote. They sum to 1."""
        fit = self._fit
        return pd.Series({name: fit.weights[name] for name in fit.names}, name="weight")

    @property
    def powers(self) -> pd.Series:
        """The learnt power of each trait by which the votes are multiplied."""
        fit = self._fit
        return pd.Series({name: fit.weights[name] for name in fit.voters.traits}, name="power")

    def fit(
        self, ratings: Ratings, *, threads: Integer | None = None, progress: bool = False
    ) -> Self:
        """Learn how far to trust each voter, and then fit the voters to all the ratings.

        Parameters
        ----------
        ratings : Ratings
        threads : int, optional
            The default is every usable CPU. The dense solves are LAPACK's: their last bits can
            depend on the threads, and Ctrl-C waits for the one that is running.
        progress : bool
            Whether to show a progress bar.

        Returns
        -------
        The model itself.
        """
        count, side = len(require_ratings(ratings)), min(ratings._by_user.shape)
        dense = side <= _LARGEST_SOLVE
        needed = 120 * count + 24 * side**2 * dense
        require_memory(needed, f"Blend on {count:,} ratings", "use a sample of users")
        with running("fit", threads, progress) as job:
            self._state = BlendFit(ratings, dense, self.seed, job)
        return self
