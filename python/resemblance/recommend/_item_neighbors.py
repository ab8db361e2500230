"""Top-N recommendation by an asymmetric similarity."""

from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from .. import measures
from .._caching import cached_property
from .._core import Csr
from .._inputs import (
    Array,
    Integer,
    Sparse,
    compressed,
    per_entry,
    whole_number,
    with_values,
)
from .._jobs import Job, quiet_job
from .._machine import require_memory
from .._storage import stored
from ..engine import Index, nearest
from ..engine.names import refuse_as_measure
from ._explaining import explained_votes
from ._histories import Histories
from ._model import Recommender
from ._ratings import Ratings, require_ratings
from ._scale import RatingScale
from ._similar import as_taken, opinions_of, usual_measure
from ._sparse import column_of, rows_of
from ._top_n import Ballot

_BLENDED_USERS, _BLENDED_ITEMS, _ITEMS = 20, 35, 50
_USERS_AT_ONCE = 2048
# What the similar users add to a user's scores, as a multiple of what the items add.
_USERS_SHARE = 1.5
# Trust in a profile grows with the square of its length, and is full from this many ratings.
_FULL_PROFILE = 10
# The circle of similar users doubles whenever the trust halves, but at most this often.
_MOST_DOUBLINGS = 4
# A similar user weighs their similarity to this power, without trust and with full trust.
_FLAT_POWER, _SHARP_POWER = 0.5, 3
# Busy users and much rated items tell less, so each weighs its count of ratings to this power.
_COUNT_POWER = -0.15
# Without trust, a score is multiplied by this power of all the votes that the item has.
_FAME_POWER = 0.75


def _weights(measure: Any, scores: Array) -> Array:
    """Scores as weights that grow with likeness."""
    if measure.kind == "score" and np.isposinf(scores).any():
        raise ValueError(
            f"{measure.name} gives some items an infinite score, which cannot weigh a vote; "
            "pass its .to_similarity()"
        )
    if measure.kind == "distance":
        return 1 / (1 + scores)
    return 1 - scores if measure.kind == "dissimilarity" else scores


def likes_of(rated: Sparse, scale: RatingScale) -> Array:
    """The grade of each rating, or 0 for a dislike."""
    return scale.grades(rated.data) * ~scale.dislikes(rated.data)


def trust_in(rated: Sparse) -> Array:
    """How far each row is trusted as a profile, up to 1."""
    counts = np.diff(rated.indptr)
    return np.where(counts > 0, np.minimum(counts / _FULL_PROFILE, 1) ** 2, 1)


def _stored(rated: Sparse, values: Array) -> Sparse:
    """The entries of `rated` whose new value is not 0."""
    matrix = csr_array((values, rated.indices.copy(), rated.indptr.copy()), shape=rated.shape)
    matrix.eliminate_zeros()
    return matrix


def _dense_row(row: Csr) -> Array:
    return np.bincount(row.indices, row.values, row.columns)


@stored("recommend.ItemNeighborsFit")
class NeighborsFit:
    def __init__(
        self, ratings: Ratings, model: "ItemNeighbors", threads: Integer | None, progress: bool
    ) -> None:
        self.ratings, self.measure = ratings, model.measure
        self.user_neighbors = min(model.user_neighbors, len(ratings.users))
        rated, likes = ratings._by_user, likes_of(ratings._by_user, ratings._scale)
        if self.user_neighbors:
            votes = _stored(rated, likes**2)
            self.user_votes, self.user_totals = compressed(votes), votes.sum(axis=1)
            received = votes.sum(axis=0)
            self.fame = (received / (received.max() or 1)) ** _FAME_POWER
            self.rarity = ratings._item_counts**_COUNT_POWER
        if not model._own_measure:
            likes *= per_entry(rated, np.diff(rated.indptr) ** _COUNT_POWER)
        items = _stored(rated, likes).T.tocsr()
        del likes
        found = nearest(
            as_taken(self.measure, items),
            measure=self.measure.reversed(),
            k=model.k,
            threads=quiet_job(threads).threads or None,
            progress=progress,
        )
        # Items that nobody likes would be alike in their emptiness.
        is_liked = np.diff(items.indptr) > 0
        weights = _weights(self.measure, found.scores)
        kept = (weights > 0) & is_liked[:, None] & is_liked[found.indices]
        parts = weights[kept], found.indices[kept], np.append(0, np.cumsum(kept.sum(axis=1)))
        # Row i holds S(i, j) for each item j that has i among its neighbours.
        votes = csr_array(parts, shape=(len(kept), len(kept))).T.tocsr()
        self.item_votes, self.item_totals = compressed(votes, np.float64), votes.sum(axis=1)

    @cached_property
    def _users(self) -> Index:
        # This is vector_asm(common=0.5, x_only=0.25, y_only=0.25), from one fold in place of three.
        alike = measures.from_sums(
            lambda x, y: 2 * (x @ y) / (x @ x + y @ y), kind="score", undefined=0
        )
        return Index(self._opinions(self.ratings._by_user), measure=alike)

    def _opinions(self, rated: Sparse) -> Sparse:
        opinions = opinions_of(rated, self.ratings._scale, self.rarity)
        return with_values(opinions, opinions.data.astype(np.float32))

    def _similar_users(self, rated: Sparse, own: Array, trust: Array, job: Job) -> Csr:
        opinions = self._opinions(rated)
        everyone = len(self.ratings.users)
        doublings = np.minimum(np.log2(1 / trust).astype(int), _MOST_DOUBLINGS)
        wanted = np.minimum(self.user_neighbors << doublings, everyone)
        parts = []
        for k in np.unique(wanted):
            group = np.flatnonzero(wanted == k)
            queries = opinions if len(group) == len(own) else opinions[group]
            found = self._users.nearest(queries, k=k + 1, threads=job.threads or None)
            other = found.indices != own[group, None]
            kept = other & (np.cumsum(other, axis=1) <= k) & (found.scores > 0)
            parts.append((group.repeat(kept.sum(axis=1)), found.indices[kept], found.scores[kept]))
        owners, neighbors, similarities = map(np.concatenate, zip(*parts, strict=True))
        order = np.argsort(owners, kind="stable")
        return Csr(
            starts=np.searchsorted(owners[order], np.arange(len(own) + 1)),
            indices=neighbors[order].astype(np.int32),
            values=similarities[order].astype(np.float64),
            columns=everyone,
        )

    def _rated(self, users: Array, newcomer: Histories | None) -> tuple[Sparse, Array]:
        if newcomer is None:
            return rows_of(self.ratings._by_user, users), users
        return newcomer.rated, newcomer.own

    def poll(self, rated: Sparse, own: Array, job: Job) -> tuple[Ballot, Csr | None]:
        """The ballot, and the similarities of the users who vote in it."""
        likes, counts = likes_of(rated, self.ratings._scale), np.diff(rated.indptr)
        if not self.user_neighbors:
            return Ballot([compressed(with_values(rated, likes))], [self.item_votes]), None
        # A few items are mostly the neighbours of obscure ones, and a few users are noisy. So a
        # short profile hears little from its items, and many users about what is well known.
        trust = trust_in(rated)
        weighed = (likes * trust.repeat(counts)) ** 2 * self.rarity[rated.indices]
        of_items = with_values(rated, weighed)
        similar = self._similar_users(rated, own, trust, job)
        owners = np.arange(len(own)).repeat(np.diff(similar.starts))
        power = _FLAT_POWER + (_SHARP_POWER - _FLAT_POWER) * trust
        weights = similar.values ** power[owners]
        # The users' share is of what fully trusted items would add, and is 1 where no item votes.
        due = (of_items @ self.item_totals) * _USERS_SHARE / trust**2
        cast = np.bincount(owners, weights * self.user_totals[similar.indices], len(own))
        weights *= (np.where(due > 0, due, 1) / np.where(cast > 0, cast, 1))[owners]
        of_users = Csr(similar.starts, similar.indices, weights, similar.columns)
        votes = [self.item_votes, self.user_votes]
        return Ballot([compressed(of_items), of_users], votes, trust, self.fame), similar

    def users_at_once(self, count: int) -> int:
        return _USERS_AT_ONCE if self.user_neighbors else count

    def ballot(self, users: Array, newcomer: Histories | None, repeats: bool, job: Job) -> Ballot:
        return self.poll(*self._rated(users, newcomer), job)[0]

    def explain(self, user: int, item: int, newcomer: Histories | None) -> pd.DataFrame:
        rated, own = self._rated(np.array([user]), newcomer)
        ballot, similar_users = self.poll(rated, own, quiet_job(None))
        votes = np.concatenate([column_of(matrix, item) for matrix in ballot.votes])
        shares = np.concatenate([_dense_row(row) for row in ballot.weights]) * votes
        items = rated.shape[1]
        rating, similarity = rated.toarray().ravel(), votes[:items]
        if similar_users is not None and ballot.trust is not None:
            shares *= ballot.trust + (1 - ballot.trust) * self.fame[item]
            rating = np.append(rating, self.ratings._by_user[:, [item]].toarray())
            similarity = np.append(similarity, _dense_row(similar_users))
        return explained_votes(self.ratings, shares, rating, similarity)


# The name in the pickles of 0.1.0, which must get as far as the error that names rs.upgrade.
_Fit = NeighborsFit


@stored("recommend.ItemNeighbors")
class ItemNeighbors(Recommender[NeighborsFit]):
    """Top-N recommendation from the items most like those that a user rated.

    An item is its row of likes r: ratings scaled up to 1, with 0 for those below the middle of the
    scale. Each candidate j keeps the k items i with the greatest S(i, j), and scores the sum of
    r(user, i) * S(i, j) over those that the user liked. `explain` adds the column `contribution`,
    which sums to the score.

    Parameters
    ----------
    measure : Measure, optional
        Runs from the rated item to the candidate. The default is
        `vector_asm(common=0.5, x_only=0.475, y_only=0.025)`, with busy users counting less. A set
        measure sees who liked an item. A distance d weighs 1 / (1 + d), a dissimilarity 1 - d, and
        a negative correlation or score 0.
    k : int, optional
        Neighbours of an item. The default is 35 with the default measure, else 50.
    user_neighbors : int, optional
        How many similar users vote too. The default is 20 with the default measure, else 0. With
        any, r is squared, much rated items count less, and a user with under 10
        ratings hears less from the items, and more from a wider circle about well-known ones.
    """

    def __init__(
        self,
        *,
        measure: Any = None,
        k: Integer | None = None,
        user_neighbors: Integer | None = None,
    ) -> None:
        if not isinstance(measure, measures.Measure | None):
            refuse_as_measure(measure)
        if user_neighbors is None:
            user_neighbors = _BLENDED_USERS if measure is None else 0
        if k is None:
            k = _BLENDED_ITEMS if measure is None else _ITEMS
        self._own_measure = measure is not None
        if measure is None:
            measure = usual_measure()
        self.measure = measure
        self.k = whole_number(k, "k", least=1)
        self.user_neighbors = whole_number(user_neighbors, "user_neighbors")

    def _options(self) -> dict[str, Any]:
        return {"measure": self.measure, "k": self.k, "user_neighbors": self.user_neighbors}

    def _measure_of_likeness(self) -> Any:
        return self._fit.measure if self._own_measure else None

    def fit(
        self, ratings: Ratings, *, threads: Integer | None = None, progress: bool = False
    ) -> Self:
        """Find each item's neighbours, on every usable CPU unless `threads` is given."""
        count = len(require_ratings(ratings))
        require_memory(50 * count, f"ItemNeighbors on {count:,} ratings", "use a sample of users")
        self._state = NeighborsFit(ratings, self, threads, progress)
        return self
