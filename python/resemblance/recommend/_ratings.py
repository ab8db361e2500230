"""Who rated what, and how."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from .._caching import cached_property
from .._inputs import Array, Sparse, as_frame, is_sparse, one_of, per_entry, plain
from .._inputs.times import times_as_given
from .._machine import TooLargeError, require_memory
from ._checksum import Checksummed
from ._log import DUPLICATES, Log
from ._reading import Columns, read_entries, sparse_as_table
from ._scale import RatingScale

_MOST_RATINGS = 2**31 - 1


class Ratings(Checksummed):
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
        if not isinstance(implicit, bool | np.bool_):
            raise TypeError(f"implicit must be True or False, not {implicit!r}")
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
        require_memory(40 * len(frame), f"reading {len(frame):,} ratings", "use a sample of users")
        implicit = bool(implicit) or rating is None or self._duplicates == "sum"
        given = None if levels is None or implicit else RatingScale.given(levels)
        rows, self.users, columns, self.items, values, times, self._clock = read_entries(
            frame, self._names, given or RatingScale(np.empty(0), implicit=implicit)
        )
        if not len(values):
            raise ValueError("table has no ratings, but at least one is needed")
        self._hold(rows, columns, values, times)
        summed = self._duplicates in ("sum", "count")
        self._scale = given or RatingScale.of(self._by_user.data if summed else values, implicit)

    def _hold(self, rows: Array, columns: Array, values: Array, times: Array | None) -> None:
        shape = len(self.users), len(self.items)
        self._log = Log.of(rows, columns, values, times, shape, self._duplicates)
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

    def _read_alike(self, table: Any) -> "Ratings":
        """Another table, read with the options that this one was."""
        return Ratings(
            table,
            **self._names._asdict(),
            levels=self.levels if self._scale.closed else None,
            duplicates=self._duplicates,
            implicit=self.implicit,
        )

    def _subset(self, kept: Array) -> "Ratings":
        """Some of the ratings, on the same scale."""
        return self._of_rows(kept if self._row_counts is None else kept.repeat(self._row_counts))

    def _of_rows(self, kept: Array) -> "Ratings":
        """What some of the entries of the log come to, on the same scale."""
        rated, times = self._log
        part = object.__new__(Ratings)
        rows, users = pd.factorize(self._log.users()[kept], sort=True)
        columns, items = pd.factorize(rated.indices[kept], sort=True)
        part.users, part.items = self.users[users], self.items[items]
        part._names, part._scale, part._duplicates = self._names, self._scale, self._duplicates
        part._clock = self._clock
        part._hold(rows, columns, rated.data[kept], None if times is None else times[kept])
        return part


def require_ratings(ratings: Any, name: str = "ratings") -> Ratings:
    if not isinstance(ratings, Ratings):
        raise TypeError(
            f"{name} must be Ratings, not {type(ratings).__name__}; pass recommend.Ratings(table)"
        )
    return ratings
