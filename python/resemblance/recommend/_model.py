"""What every recommender does with ids: top-N, newcomers and explanations."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

import numpy as np
import pandas as pd
from scipy.sparse import coo_array, csr_array

from .. import _core
from .._core import Csr
from .._inputs import Array, Integer, Sparse, as_frame, compressed, plain, whole_number
from .._jobs import Job, part_of, quiet_job, running
from .._machine import require_memory
from ._ids import encode, is_one, listed, positions
from ._ratings import Ratings
from ._reading import by_item, check_ratings, column, numbers
from ._sparse import rows_of


class Ballot(NamedTuple):
    """Some users' scores of the items, as the sum of each `weights[i] @ votes[i]`.

    With `trust`, a score is multiplied by trust[user] + (1 - trust[user]) * fame[item].
    """

    weights: list[Csr]
    votes: list[Csr]
    trust: Array | None = None
    fame: Array | None = None


class Fit(Protocol):
    """A model's learnt state. It speaks of positions, with -1 for what it does not know.

    A `newcomer` is a one-row matrix of ratings, which then takes the place of user 0.
    """

    ratings: Ratings

    def users_at_once(self, count: int) -> int:
        """How many of `count` users to score in one step."""

    def ballot(self, users: Array, newcomer: Sparse, job: Job) -> Ballot:
        """The users' scores of the items."""

    def explain(self, user: int, item: int, newcomer: Sparse) -> pd.DataFrame:
        """The neighbours behind one answer."""


State = TypeVar("State", bound=Fit)


class Recommender(ABC, Generic[State]):
    """The calls that all recommenders share. A fitted model may be used from many threads."""

    _state: State | None = None

    @abstractmethod
    def _options(self) -> dict[str, Any]:
        """The arguments of the constructor."""

    @property
    def _fit(self) -> State:
        if self._state is None:
            raise ValueError(f"this {type(self).__name__} is not fitted; call .fit(ratings) first")
        return self._state

    @property
    def ratings(self) -> Ratings:
        """The ratings that the model was fitted to."""
        return self._fit.ratings

    def __repr__(self) -> str:
        options = ", ".join(
            f"{name}={getattr(value, 'name', None) or repr(value)}"
            for name, value in self._options().items()
        )
        fitted = "" if self._state is None else f" fitted to {self.ratings!r}"
        return f"{type(self).__name__}({options}){fitted}"

    def recommend(
        self,
        users: Any,
        *,
        n: Integer = 10,
        exclude: Any = None,
        threads: Integer | None = None,
        progress: bool = False,
    ) -> pd.DataFrame:
        """The n best items for each user, never one that they rated.

        Parameters
        ----------
        users : id or list of ids
        n : int
            A user gets fewer items only when fewer are left.
        exclude : list of items, mapping from user to items, or table, optional
            Items to keep from everyone, or from some users; a table has the columns user and
            item. They are removed before the best n are taken.
        threads : int, optional
            The default is every usable CPU.
        progress : bool
            Whether to show a progress bar.

        Returns
        -------
        DataFrame
            The columns user, item, rank (from 1) and score. A score of 0 marks a fallback: no
            neighbour speaks for the item, which is listed because many rated it. An unknown user
            gets only those.
        """
        fit = self._fit
        asked = listed(users, fit.ratings.users, "users")
        codes = positions(asked, fit.ratings.users, "users")
        unwanted, banned = rows_of(fit.ratings._by_user, codes), exclude
        pairs = exclude if isinstance(exclude, Mapping | None) else as_frame(exclude, "exclude")
        if pairs is not None:
            more, banned = _excluded_pairs(pairs, asked, fit.ratings), None
            unwanted.data[:] = 1
            unwanted = unwanted + more
        with running("recommend", threads, progress) as job:
            rows, table = _top_n(fit, codes, None, unwanted, banned, n, job)
        return pd.DataFrame({"user": asked[rows], **table}, copy=False)

    def recommend_for(
        self, ratings: Any, *, n: Integer = 10, exclude: Any = None, threads: Integer | None = None
    ) -> pd.DataFrame:
        """The n best items for a newcomer, without refitting.

        Parameters
        ----------
        ratings : mapping or Series from item to rating, or a table of items and ratings
            Items that the model does not know are passed over. A rating beyond those seen counts
            as the nearest end of the scale, unless the `levels` were given.
        n, exclude, threads
            As in `recommend`; `exclude` is a list of items.

        Returns
        -------
        DataFrame
            The columns item, rank and score, as in `recommend`.
        """
        fit = self._fit
        row = newcomer_row(ratings, fit.ratings, "ratings")
        _, table = _top_n(fit, np.zeros(1, np.int64), row, row, exclude, n, quiet_job(threads))
        return pd.DataFrame(table, copy=False)

    def explain(self, user: Any, item: Any) -> pd.DataFrame:
        """The neighbours behind the answer for one user and item, strongest first.

        Parameters
        ----------
        user : id, or a newcomer's ratings as in `recommend_for`
        item : id

        Returns
        -------
        DataFrame
            A row a neighbour, and none for a fallback. Where `kind` is "item", `neighbor` is a
            similar item and `rating` is the user's rating of it; where it is "user", `neighbor`
            is a similar user and `rating` is their rating of the item. Then come `similarity`
            and the model's own columns.
        """
        fit = self._fit
        target = one_position(item, fit.ratings.items, "item")
        if isinstance(user, Mapping) or len(getattr(user, "shape", ())) > 0:
            return fit.explain(0, target, newcomer_row(user, fit.ratings, "user"))
        return fit.explain(one_position(user, fit.ratings.users, "user"), target, None)


def steps(count: int, size: int, job: Job) -> Iterator[tuple[slice, Job]]:
    """Slices of at most `size` that cover `count`, each with its part of the progress bar."""
    size = max(size, 1)
    for start in range(0, count, size):
        stop = min(start + size, count)
        yield slice(start, stop), part_of(job, start / count, stop / count)


def one_position(wanted: Any, ids: pd.Index, name: str) -> int:
    if not is_one(wanted, ids):
        raise TypeError(f"{name} must be one id, not {type(wanted).__name__}")
    return int(positions(listed(wanted, ids, name), ids, name)[0])


def newcomer_row(given: Any, ratings: Ratings, name: str) -> Sparse:
    """A newcomer's ratings of the known items, as a one-row matrix."""
    names = ratings._names
    keys, cells = by_item(given, name, names.item, names.rating, "rating")
    items = listed(keys, ratings.items, name)

    def where(at: int) -> str:
        return f"{name}[{plain(items[at])!r}]"

    values = numbers(cells, where)
    check_ratings(values, ratings._scale, where)
    codes = positions(items, ratings.items, f"the items of {name}")
    known = np.flatnonzero(codes >= 0)
    known = known[np.argsort(codes[known])]
    if (repeats := np.flatnonzero(np.diff(codes[known]) == 0)).size:
        raise ValueError(f"{where(known[repeats[0]])} is given twice; keep one rating an item")
    parts = values[known], codes[known].astype(np.int32), np.array([0, len(known)], np.int32)
    return csr_array(parts, shape=(1, len(ratings.items)))


def explanation(
    ratings: Ratings, is_user: Array, neighbors: Array, **columns: Array
) -> pd.DataFrame:
    """The table of `explain`, from the positions of item and user neighbours."""
    ids = [
        plain((ratings.users if user else ratings.items)[at])
        for user, at in zip(is_user, neighbors, strict=True)
    ]
    return pd.DataFrame({"kind": np.where(is_user, "user", "item"), "neighbor": ids, **columns})


def _excluded_pairs(exclude: Any, asked: pd.Index, ratings: Ratings) -> Sparse:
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


def _top_n(
    fit: Fit, users: Array, newcomer: Sparse, unwanted: Sparse, banned: Any, n: Integer, job: Job
) -> tuple[Array, dict[str, Any]]:
    """For each recommendation its row among `users`, and the columns item, rank and score."""
    ids, candidates = fit.ratings.items, fit.ratings._popular
    if banned is not None:
        banned = positions(listed(banned, ids, "exclude"), ids, "exclude")
        candidates = candidates[~np.isin(candidates, banned)]
    n = min(whole_number(n, "n"), len(candidates))
    require_memory(
        64 * len(users) * n, f"{n:,} items for {len(users):,} users", "ask for fewer at a time"
    )
    items, scores = np.empty((len(users), n), np.int64), np.empty((len(users), n))
    for part, step in steps(len(users), fit.users_at_once(len(users)), job):
        ballot = fit.ballot(users[part], newcomer, part_of(step, 0, 0.9))
        excluded = unwanted if part == slice(0, len(users)) else unwanted[part]
        items[part], scores[part] = _core.recommend.best_items(
            **ballot._asdict(),
            excluded=compressed(excluded),
            candidates=candidates,
            n=n,
            job=part_of(step, 0.9, 1),
        )
    found = items >= 0
    rows, ranks = np.nonzero(found)
    return rows, {"item": ids[items[found]], "rank": ranks + 1, "score": scores[found]}
