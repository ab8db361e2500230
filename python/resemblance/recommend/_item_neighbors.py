"""Top-N recommendation by an asymmetric similarity."""

import functools
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.sparse import hstack, vstack

from .. import measures
from .._inputs import Array, one_of, plain, whole_number
from .._jobs import Job, quiet_job
from .._machine import require_memory
from ..engine import Index, nearest, pairwise
from ._model import Recommender, explanation, one_position
from ._ratings import Ratings, require_ratings
from ._sparse import (
    Compressed,
    Sparse,
    compressed,
    from_neighbors,
    per_entry,
    rows_of,
    with_values,
)

_BLENDED_USERS = 20
_USER_POWER = 3
_USERS_AT_ONCE = 2048


def _weights(measure: Any, scores: Array) -> Array:
    """Scores as weights that grow with likeness."""
    if measure.kind == "distance":
        return 1 / (1 + scores)
    return 1 - scores if measure.kind == "dissimilarity" else scores


def _takes(measure: Any, row: Any) -> bool:
    try:
        pairwise(row, measure=measure)
    except ValueError:
        return False
    return True


def _others(found: Any, own: Array, k: int) -> tuple[Array, Array]:
    """The first k neighbours of each row that are not the row itself, padded with score 0."""
    other = found.indices != own[:, None]
    return found.indices, np.where(other & (np.cumsum(other, axis=1) <= k), found.scores, 0)


class _Fit:
    def __init__(
        self,
        ratings: Ratings,
        measure: Any,
        k: int,
        user_neighbors: int,
        threads: int | None,
        progress: bool,
    ) -> None:
        self.ratings, self.measure = ratings, measure
        self.user_neighbors = min(user_neighbors, len(ratings.users))
        items = self.rows(ratings._by_user.T.tocsr())
        found = nearest(items, measure=measure.reversed(), k=k, threads=threads, progress=progress)
        weights = _weights(measure, found.scores)
        # Row i holds S(i, j) for each item j that has i among its neighbours.
        votes = from_neighbors(found.indices, weights, items.shape[0]).T.tocsr()
        self.similar = votes
        if self.user_neighbors:
            votes = vstack([votes, self._liking(ratings._by_user)], format="csr")
        self.votes, self.vote_totals = compressed(votes), votes.sum(axis=1)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_users"}

    def rows(self, rated: Sparse) -> Any:
        """Ratings as the measure takes them: as strengths or else as sets, sparse or else dense."""
        forms = self._strengths(rated), with_values(rated, np.ones(rated.nnz))
        # A row with a value other than 0 and 1 shows whether the measure is one of sets.
        probe = [np.searchsorted(rated.indptr, np.argmin(forms[0].data), side="right") - 1]
        for rows in forms:
            if _takes(self.measure, rows[probe]):
                return rows
            if _takes(self.measure, rows[probe].toarray()):
                what = f"{self.measure!r} fills in the unrated cells, and so"
                require_memory(24 * np.prod(rows.shape), what, "use a measure that keeps zeros")
                return rows.toarray()
        return forms[0]

    def _strengths(self, rated: Sparse) -> Sparse:
        return with_values(rated, self.ratings._scale.strength(rated.data))

    def _liking(self, rated: Sparse) -> Sparse:
        strengths = self._strengths(rated)
        return strengths.power(2) if self.user_neighbors else strengths

    @functools.cached_property
    def _users(self) -> Index:
        alike = measures.vector_asm(common=0.5, x_only=0.25, y_only=0.25)
        return Index(self._strengths(self.ratings._by_user), measure=alike)

    def _similar_users(self, rated: Sparse, own: Array, job: Job) -> Sparse:
        k = self.user_neighbors
        found = self._users.nearest(self._strengths(rated), k=k + 1, threads=job.threads or None)
        return from_neighbors(*_others(found, own, k), len(self.ratings.users))

    def _weighed(self, liking: Sparse, similar_users: Sparse) -> Sparse:
        """The weights of a user's items and then neighbours, who add as much as the items do."""
        weights, items = similar_users.power(_USER_POWER), liking.shape[1]
        of_items, of_users = liking @ self.vote_totals[:items], weights @ self.vote_totals[items:]
        balance = np.divide(of_items, of_users, out=np.zeros(len(of_items)), where=of_users > 0)
        weights.data *= per_entry(weights, balance)
        weights.eliminate_zeros()
        return hstack([liking, weights], format="csr")

    def _rated(self, users: Array, newcomer: Sparse) -> tuple[Sparse, Array]:
        if newcomer is None:
            return rows_of(self.ratings._by_user, users), users
        return newcomer, np.array([-1])

    def users_at_once(self, count: int) -> int:
        return _USERS_AT_ONCE if self.user_neighbors else count

    def factors(self, users: Array, newcomer: Sparse, job: Job) -> tuple[Sparse, Compressed]:
        rated, own = self._rated(users, newcomer)
        weights = self._liking(rated)
        if self.user_neighbors:
            weights = self._weighed(weights, self._similar_users(rated, own, job))
        return weights, self.votes

    def explain(self, user: int, item: int, newcomer: Sparse) -> pd.DataFrame:
        rated, own = self._rated(np.array([user]), newcomer)
        weights = self._liking(rated)
        rating, similarity = _line(rated), _line(self.similar[:, [item]])
        votes = similarity
        if self.user_neighbors:
            similar_users = self._similar_users(rated, own, quiet_job(None))
            weights = self._weighed(weights, similar_users)
            theirs = self.ratings._by_user[:, [item]]
            rating = np.append(rating, _line(theirs))
            votes = np.append(votes, _line(self._liking(theirs)))
            similarity = np.append(similarity, _line(similar_users))
        shares = _line(weights) * votes * (item >= 0)
        used = np.flatnonzero(shares)
        used = used[np.argsort(-shares[used], kind="stable")]
        is_user = used >= rated.shape[1]
        return explanation(
            self.ratings,
            is_user,
            used - is_user * rated.shape[1],
            rating=rating[used],
            similarity=similarity[used],
            contribution=shares[used],
        )


def _line(matrix: Sparse) -> Array:
    return matrix.toarray().ravel()


class ItemNeighbors(Recommender[_Fit]):
    """Top-N recommendation from the items most like those that a user rated.

    An item is its row of ratings, scaled up to 1 with the lowest level a step above 0. Each
    candidate j keeps the k items i with the greatest S(i, j), and scores the sum of
    r(user, i) * S(i, j) over those that the user rated. `explain` adds the column `contribution`,
    which sums to the score.

    Parameters
    ----------
    measure : Measure, optional
        Runs from the rated item to the candidate. The default is
        `vector_asm(common=0.5, x_only=0.475, y_only=0.025)`. A set measure sees who rated an
        item. A distance d weighs 1 / (1 + d), a dissimilarity 1 - d, and a negative correlation 0.
    k : int
        Neighbours of an item.
    user_neighbors : int, optional
        How many similar users vote too, adding as much to a user's scores as the items do; the
        scaled ratings r are then squared. The default is 20 with the default measure, else 0.
    """

    def __init__(
        self, *, measure: Any = None, k: int = 50, user_neighbors: int | None = None
    ) -> None:
        if not isinstance(measure, measures.Measure | None):
            raise TypeError(f"measure is {measure!r}, but must be one from resemblance.measures")
        if user_neighbors is None:
            user_neighbors = _BLENDED_USERS if measure is None else 0
        if measure is None:
            measure = measures.vector_asm(common=0.5, x_only=0.475, y_only=0.025)
        self.measure = measure
        self.k = whole_number(k, "k", least=1)
        self.user_neighbors = whole_number(user_neighbors, "user_neighbors")

    def _options(self) -> dict[str, Any]:
        return {"measure": self.measure, "k": self.k, "user_neighbors": self.user_neighbors}

    def fit(self, ratings: Ratings, *, threads: int | None = None, progress: bool = False) -> Self:
        """Find each item's neighbours, on every usable CPU unless `threads` is given."""
        self._state = _Fit(
            require_ratings(ratings), self.measure, self.k, self.user_neighbors, threads, progress
        )
        return self

    def similar_items(self, item: Any, *, n: int = 10, direction: str = "from") -> pd.DataFrame:
        """The n items nearest to one, best first.

        Parameters
        ----------
        item : id
        n : int
        direction : {"from", "to"}
            Rank by S(item, other) or by S(other, item).

        Returns
        -------
        DataFrame
            The columns item, rank, score, and the `count` and `mean` of its ratings.
        """
        fit = self._fit
        by_item = fit.ratings._by_user.T.tocsr()
        return _nearest_of(fit, by_item, fit.ratings.items, "item", item, n, direction)

    def similar_users(self, user: Any, *, n: int = 10, direction: str = "from") -> pd.DataFrame:
        """The n users nearest to one by the same measure; see `similar_items`."""
        fit = self._fit
        return _nearest_of(fit, fit.ratings._by_user, fit.ratings.users, "user", user, n, direction)


def _nearest_of(
    fit: _Fit, rated: Sparse, ids: pd.Index, name: str, wanted: Any, n: int, direction: str
) -> pd.DataFrame:
    n, at = whole_number(n, "n"), one_position(wanted, ids, name)
    if at < 0:
        raise KeyError(f"{name} {plain(wanted)!r} has no ratings")
    forward = one_of(direction, "direction", ["from", "to"]) == "from"
    rows = fit.rows(rated)
    measure = fit.measure if forward else fit.measure.reversed()
    found = nearest(rows[[at]], rows, measure=measure, k=n + 1)
    kept = np.flatnonzero(found.indices[0] != at)[:n]
    others = found.indices[0, kept]
    counts = np.diff(rated.indptr)[others]
    return pd.DataFrame(
        {
            name: ids[others],
            "rank": np.arange(1, len(kept) + 1),
            "score": found.scores[0, kept],
            "count": counts,
            "mean": rated[others].sum(axis=1) / counts,
        }
    )
