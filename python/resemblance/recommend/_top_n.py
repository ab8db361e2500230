"""From a model's votes to each user's best items."""

from collections.abc import Iterator
from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd
from scipy.sparse import coo_array, csr_array

from .. import _core
from .._core import Csr
from .._inputs import (
    Array,
    Integer,
    Sparse,
    compressed,
    true_or_false,
    whole_number,
    with_values,
)
from .._jobs import Job, part_of
from .._machine import require_memory
from ._histories import Histories, listed_items
from ._ids import chosen, encode, listed, positions
from ._ratings import Ratings
from ._reading import column
from ._sparse import rows_of


class Ballot(NamedTuple):
    """Some users' scores of the items, as the sum of each `weights[i] @ votes[i]`.

    With `trust`, a score is multiplied by trust[user] + (1 - trust[user]) * fame[item].
    """

    weights: list[Csr]
    votes: list[Csr]
    trust: Array | None = None
    fame: Array | None = None


class Ranker(Protocol):
    """What scores items. It speaks of positions, with -1 for what it does not know.

    With a `newcomer`, the users are the rows of those histories, and not those of `ratings`. In a
    ballot they are all the rows, in order.
    """

    @property
    def ratings(self) -> Ratings: ...

    def users_at_once(self, count: int) -> int:
        """How many of `count` users to score in one step."""

    def ballot(self, users: Array, newcomer: Histories | None, repeats: bool, job: Job) -> Ballot:
        """The users' scores of the items. With `repeats`, their own items are ranked too."""


class Group(NamedTuple):
    """Where some users are among those asked for, and how a `Fit` is to be asked about them."""

    at: Array
    users: Array
    newcomer: Histories | None
    job: Job


def steps(count: int, size: int, job: Job) -> Iterator[tuple[slice, Job]]:
    """Slices of at most `size` that cover `count`, each with its part of the progress bar."""
    size = max(size, 1)
    for start in range(0, count, size):
        stop = min(start + size, count)
        yield slice(start, stop), part_of(job, start / count, stop / count)


def excluded_pairs(exclude: Any, asked: pd.Index, ratings: Ratings) -> Sparse:
    if isinstance(exclude, pd.DataFrame):
        users = column(exclude, "exclude", "user", ratings._names.user)
        items = column(exclude, "exclude", "item", ratings._names.item)
    else:
        lists = {user: listed(items, ratings.items, "exclude") for user, items in exclude.items()}
        users = [user for user, items in lists.items() for _ in items]
        items = [item for items in lists.values() for item in items]
    shape = len(asked), len(ratings.items)
    if not len(asked):
        return csr_array(shape)
    rows, distinct = encode(asked, "users")
    owners = positions(listed(users, distinct, "exclude"), distinct, "the users of exclude")
    columns = positions(
        listed(items, ratings.items, "exclude"), ratings.items, "the items of exclude"
    )
    kept = (owners >= 0) & (columns >= 0)
    pairs = np.ones(kept.sum()), (owners[kept], columns[kept])
    return coo_array(pairs, shape=(len(distinct), shape[1])).tocsr()[rows]


class TopN:
    """The lists of one call, filled a group of users at a time."""

    def __init__(
        self, fit: Ranker, count: int, n: Integer, allowed: Any, repeats: bool, banned: Any
    ) -> None:
        ids, candidates = fit.ratings.items, fit.ratings._popular
        if allowed is not None:
            allowed = listed_items(allowed, fit.ratings, "items")
            candidates = candidates[chosen(allowed, ids, "items")[candidates]]
        if banned is not None:
            banned = listed_items(banned, fit.ratings, "exclude")
            candidates = candidates[~chosen(banned, ids, "exclude")[candidates]]
        self.fit, self.candidates, self.repeats = fit, candidates, true_or_false(repeats, "repeats")
        n = min(whole_number(n, "n"), len(candidates))
        require_memory(
            64 * count * n, f"{n:,} items for {count:,} users", "ask for fewer at a time"
        )
        self.items, self.scores = np.empty((count, n), np.int64), np.empty((count, n))

    def fill(self, group: Group, unwanted: Sparse) -> None:
        fit, count = self.fit, len(group.users)
        for part, step in steps(count, fit.users_at_once(count), group.job):
            at, users, newcomer = group.at[part], group.users[part], group.newcomer
            if newcomer is not None:
                newcomer, users = newcomer.of(users), np.arange(len(users))
            if self.repeats:
                excluded = csr_array((len(users), len(fit.ratings.items)))
            else:
                excluded = (
                    rows_of(fit.ratings._by_user, users) if newcomer is None else newcomer.rated
                )
            if unwanted is not None:
                excluded = with_values(excluded, np.ones(excluded.nnz)) + unwanted[at]
            ballot = fit.ballot(users, newcomer, self.repeats, part_of(step, 0, 0.9))
            self.items[at], self.scores[at] = _core.recommend.best_items(
                **ballot._asdict(),
                excluded=compressed(excluded),
                candidates=self.candidates,
                n=self.items.shape[1],
                job=part_of(step, 0.9, 1),
            )

    def table(self) -> tuple[Array, dict[str, Any]]:
        """For each recommendation the place of its user, and the columns item, rank and score."""
        found = self.items >= 0
        rows, ranks = np.nonzero(found)
        items = self.fit.ratings.items[self.items[found]]
        return rows, {"item": items, "rank": ranks + 1, "score": self.scores[found]}
