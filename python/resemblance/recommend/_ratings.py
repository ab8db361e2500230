"""Who rated what, and how."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from .._caching import cached_property
from .._inputs import Array, Sparse, as_frame, is_sparse, one_of, per_entry, plain, true_or_false
from .._inputs.times import times_as_given
from .._machine import TooLargeError, require_memory
from .._storage import require, stored
from ._ids import positions
from ._log import DUPLICATES, Log, Rows
from ._reading import Columns, check_ratings, read_entries, sparse_as_table
from ._scale import RatingScale

_MOST_RATINGS = 2**31 - 1


@stored("recommend.Ratings")
class Ratings:
    """Ratings of items by users, checked once and kept in order of id.

    Parameters
    ----------
    table : pandas, polars or Arrow table, or SciPy sparse matrix
        A row a rating; wholly empty rows are skipped. In a users x items matrix every stored
        entry is a rating, a stored 0 too, and the ids are the row and column numbers.
    user, item, rating : column labels
        Matched whatever their case and outer spaces. With `rating=None` every row is an amount
        of 1. Ids keep their type, and text loses only its outer spaces.
    time : column label, optional
        When each row happened: dates, with or without a time zone, text that spells them in only
        one way, or numbers of any one unit, such as seconds since 1970.
    levels : list of numbers, optional
        The ratings that may be given; any other is an error. By default they are the ratings
        seen, with a few gaps in an even spacing filled. More than 101 distinct ratings are taken
        as continuous, and distributions then have 21 evenly spaced levels.
    duplicates : {"error", "last", "mean", "sum", "count"}
        What to do when a user has several rows for an item. The last is the latest, if there are
        times. "sum" adds amounts up and "count" counts the rows, so both imply `implicit`.
    implicit : bool
        Whether the values are amounts, such as plays or purchases. Any amount of 0 or more is
        then valid, and every row is relevant and shows the same interest. Otherwise they are
        ratings, and one below the middle of the scale is a dislike.

    Attributes
    ----------
    users, items : Index
        The ids that have a rating, in ascending order.

    Examples
    --------
    >>> import pandas as pd
    >>> from resemblance.recommend import Ratings
    >>> Ratings(pd.DataFrame({"user": ["ann", "bo"], "item": [7, 7], "rating": [4, 5]}))
    <Ratings: 2 by 2 users of 1 items, on 4, 5>
    """

    users: pd.Index
    items: pd.Index
    _log: Log
    _by_user: Sparse
    # For each entry of `_by_user`, its latest time, and its number of rows unless all have one.
    _times: Array | None
    _row_counts: Array | None
    _scale: RatingScale

    def __init__(
        self,
        table: Any,
        *,
        user: Hashable = "user",
        item: Hashable = "item",
        rating: Hashable | None = "rating",
        time: Hashable | None = None,
        levels: Any = None,
        duplicates: str = "error",
        implicit: bool = False,
    ) -> None:
        self._duplicates = one_of(duplicates, "duplicates", DUPLICATES)
        implicit = true_or_false(implicit, "implicit")
        if levels is not None and (implicit or self._duplicates in ("sum", "count")):
            cause = "implicit=True" if implicit else f"duplicates={self._duplicates!r}"
            raise ValueError(f"amounts have no levels; leave out either levels= or {cause}")
        if self._duplicates == "count":
            rating = None
        self._names = Columns(user, item, rating, time)
        if is_sparse(table):
            if time is not None:
                raise ValueError("a sparse matrix has no times; pass a table, or leave out time=")
            table = sparse_as_table(table)
            self._names = Columns(rating=None if rating is None else "rating")
        if (frame := as_frame(table, "table")) is None:
            raise TypeError(
                "table must be a DataFrame or Arrow table with a row a rating, or a SciPy sparse "
                f"matrix of users by items, not {type(table).__name__}"
            )
        if len(frame) > _MOST_RATINGS:
            raise TooLargeError(f"table may have {_MOST_RATINGS:,} ratings; use a sample of users")
        needed = (40 if time is None else 80) * len(frame)
        require_memory(needed, f"reading {len(frame):,} ratings", "use a sample of users")
        implicit = implicit or rating is None or self._duplicates == "sum"
        given = None if levels is None or implicit else RatingScale.given(levels)
        rows, self.users, columns, self.items, values, times, self._clock = read_entries(
            frame, self._names, given or RatingScale(np.empty(0), implicit=implicit)
        )
        if not len(values):
            raise ValueError("table has no ratings, but at least one is needed")
        self._hold(Rows(rows, columns, values, times))
        self._scale = given or self._scale_seen(implicit)

    def _to_state(self) -> dict[str, Any]:
        return {
            "users": self.users,
            "items": self.items,
            "rated": self._log.rated,
            "times": self._log.times,
            "names": tuple(self._names),
            "scale": self._scale,
            "duplicates": self._duplicates,
            "clock": self._clock,
        }

    @classmethod
    def _from_state(
        cls,
        *,
        users: pd.Index,
        items: pd.Index,
        rated: Sparse,
        times: Array | None,
        names: tuple[Hashable, ...],
        scale: RatingScale,
        duplicates: str,
        clock: str | None,
    ) -> "Ratings":
        require(rated.shape == (len(users), len(items)), "its ids do not fit its ratings")
        require(times is None or len(times) == rated.nnz, "its times do not fit its ratings")
        own = cls.__new__(cls)
        own.users, own.items, own._names, own._scale = users, items, Columns(*names), scale
        own._duplicates, own._clock, own._log = duplicates, clock, Log(rated, times)
        own._by_user, own._times, own._row_counts = own._log.merged(duplicates)
        return own

    def _scale_seen(self, implicit: bool) -> RatingScale:
        return RatingScale.of((self._by_user if implicit else self._log.rated).data, implicit)

    def _hold(self, rows: Rows) -> None:
        self._log = Log.of(rows, (len(self.users), len(self.items)), self._duplicates)
        self._by_user, self._times, self._row_counts = self._log.merged(self._duplicates)
        if self._duplicates == "error" and (counts := self._row_counts) is not None:
            at = np.argmax(counts > 1)
            given = ", ".join(f"{v:g}" for v in self._log.rated.data[at : at + min(counts[at], 5)])
            raise ValueError(
                f"user {plain(self.users[self._entry_users()[at]])!r} rated item "
                f"{plain(self.items[self._by_user.indices[at]])!r} more than once ({given}); "
                "pass duplicates='last' or 'mean', or for amounts 'sum' or 'count'"
            )

    @property
    def implicit(self) -> bool:
        """Whether the values are amounts, not ratings."""
        return self._scale.implicit

    @property
    def levels(self) -> Array:
        """The levels of the scale, in ascending order."""
        return self._scale.levels

    def to_frame(self) -> pd.DataFrame:
        """The columns user, item, rating and, if known, the latest time; by user and then item."""
        columns = {
            "user": self.users[self._entry_users()],
            "item": self.items[self._by_user.indices],
            "rating": self._by_user.data,
        }
        if self._times is not None and self._clock is not None:
            columns["time"] = times_as_given(self._times, self._clock)
        return pd.DataFrame(columns)

    def to_sparse(self) -> csr_array:
        """A CSR array with a row for each of `users` and a column for each of `items`."""
        return self._by_user.copy()

    def __len__(self) -> int:
        return self._by_user.nnz

    def __repr__(self) -> str:
        return (
            f"<Ratings: {len(self):,} by {len(self.users):,} users of {len(self.items):,} items, "
            f"on {self._scale}>"
        )

    def _entry_users(self) -> Array:
        return per_entry(self._by_user, np.arange(len(self.users), dtype=np.int32))

    @cached_property
    def _item_counts(self) -> Array:
        return np.bincount(self._by_user.indices, minlength=len(self.items))

    @cached_property
    def _popular(self) -> Array:
        """Items from the most rated to the least."""
        return np.argsort(-self._item_counts, kind="stable").astype(np.int32)

    def _read_alike(self, table: Any, *, timed: bool) -> "Ratings":
        """Another table, read with the options that this one was."""
        if isinstance(table, Ratings):
            return table
        return Ratings(
            table,
            **self._names._replace(time=self._names.time if timed else None)._asdict(),
            levels=self.levels if self._scale.closed else None,
            duplicates=self._duplicates,
            implicit=self.implicit,
        )

    def _require_clock(self, clock: str | None, name: str) -> None:
        if self._clock not in (None, clock):
            raise ValueError(
                f"the model's ratings have {self._clock} for times, but {name} has "
                f"{clock or 'none'}; give times of the same kind, in the column named by time="
            )

    def _subset(self, kept: Array) -> "Ratings":
        """Some of the ratings, on the same scale."""
        return self._of_rows(kept if self._row_counts is None else kept.repeat(self._row_counts))

    def _of_rows(self, kept: Array) -> "Ratings":
        """What some of the entries of the log come to, on the same scale."""
        rows = self._log.rows().where(kept)
        users, seen_users = pd.factorize(rows.users, sort=True)
        items, seen_items = pd.factorize(rows.items, sort=True)
        rows = rows._replace(users=users, items=items)
        return self._with(self.users[seen_users], self.items[seen_items], rows, self._duplicates)

    def _with(self, users: pd.Index, items: pd.Index, rows: Rows, duplicates: str) -> "Ratings":
        """Other rows, on the same scale and clock."""
        other = object.__new__(Ratings)
        other.users, other.items, other._duplicates = users, items, duplicates
        other._names, other._scale, other._clock = self._names, self._scale, self._clock
        other._hold(rows)
        return other

    def _as_update(self, table: Any) -> "Ratings":
        """Later rows, checked against these. Where repeats are errors, a later rating replaces."""
        more = self._read_alike(table, timed=True)
        self._require_clock(more._clock, "the update")
        if more.implicit and not self.implicit:
            raise ValueError("the model was fitted to ratings, but the update has only amounts")
        positions(more.users, self.users, "the update's users")
        positions(more.items, self.items, "the update's items")
        rows = more._log.rows()
        if self._names.rating is None:
            rows = rows._replace(values=np.ones(len(rows.values)))
        if self._clock is None:
            rows = rows._replace(times=None)
        check_ratings(rows.values, self._scale, lambda _: "a rating in the update")
        duplicates = "last" if self._duplicates == "error" else self._duplicates
        return self._with(more.users, more.items, rows, duplicates)

    def _then(self, later: "Ratings") -> "Ratings":
        """These rows and those of an update, as if they had been one table."""
        users, items = self.users.union(later.users), self.items.union(later.items)

        def renumbered(part: Ratings) -> Rows:
            rows = part._log.rows()
            return rows._replace(
                users=users.get_indexer(part.users).astype(np.int32)[rows.users],
                items=items.get_indexer(part.items).astype(np.int32)[rows.items],
            )

        whole = self._with(
            users, items, renumbered(self).then(renumbered(later)), later._duplicates
        )
        if not self._scale.closed:
            whole._scale = whole._scale_seen(self.implicit)
        return whole


def require_ratings(ratings: Any, name: str = "ratings") -> Ratings:
    if not isinstance(ratings, Ratings):
        raise TypeError(
            f"{name} must be Ratings, not {type(ratings).__name__}; pass recommend.Ratings(table)"
        )
    return ratings
