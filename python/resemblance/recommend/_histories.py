"""What users have rated, on the items of a fit: known users, newcomers, and users with updates."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from .._inputs import (
    Array,
    Labels,
    Sparse,
    as_frame,
    as_series,
    folded,
    plain,
    row_labels,
)
from .._inputs.times import read_times
from ._ids import listed, positions
from ._log import Log, Rows
from ._ratings import Ratings
from ._reading import by_item, check_ratings, column, numbers
from ._sparse import entries_of


class Histories(NamedTuple):
    """Some users' ratings, a row a user."""

    rated: Sparse
    # For each entry, its latest time if that is known, and its number of rows unless all have one.
    times: Array | None
    row_counts: Array | None
    # Each user's position among those of the fit, or -1.
    own: Array

    def of(self, users: Array) -> "Histories":
        """The histories of some of the users, with an empty one for each -1."""
        rated = self.rated
        if np.array_equal(users, np.arange(len(self.own))):
            return self
        at, starts = entries_of(rated, users)
        parts = rated.data[at], rated.indices[at], starts.astype(np.int32)
        return Histories(
            csr_array(parts, shape=(len(users), rated.shape[1])),
            None if self.times is None else self.times[at],
            None if self.row_counts is None else self.row_counts[at],
            np.where(users >= 0, self.own[users], -1),
        )


def known_histories(ratings: Ratings) -> Histories:
    everyone = np.arange(len(ratings.users))
    return Histories(ratings._by_user, ratings._times, ratings._row_counts, everyone)


def updated_histories(ratings: Ratings, added: Ratings, users: Array) -> Histories:
    """The whole histories of the users at these positions in `added`."""
    own = ratings.users.get_indexer(added.users[users])
    old, new = ratings._log.rows(own), added._log.rows(users)
    new = new._replace(items=ratings.items.get_indexer(added.items[new.items]))
    rows = old.then(new.where(new.items >= 0))
    log = Log.of(rows, (len(users), len(ratings.items)), added._duplicates)
    return Histories(*log.merged(added._duplicates), own)


def newcomer_history(given: Any, ratings: Ratings, name: str) -> Histories:
    """A newcomer's ratings, or the items that they like. Unknown items are passed over."""
    duplicates = ratings._duplicates
    keys, cells, when = _columns(given, name, ratings)
    items = listed(keys, ratings.items, name)

    def where(at: int) -> str:
        return f"{name}[{plain(items[at])!r}]"

    if cells is None:
        values = np.full(len(items), 1.0 if ratings.implicit else ratings.levels[-1])
    else:
        check_ratings(values := numbers(cells, where), ratings._scale, where)
    times = None
    if when is not None and len(when):
        times, clock = read_times(when, lambda at: f"the time of {where(at)}")
        ratings._require_clock(clock, name)
    codes = positions(items, ratings.items, f"the items of {name}")
    rows = Rows(np.zeros_like(codes), codes, values, times).where(codes >= 0)
    rated, times, counts = Log.of(rows, (1, len(ratings.items)), duplicates).merged(duplicates)
    if counts is not None and cells is not None and duplicates == "error":
        twice = int(np.argmax(codes == rated.indices[np.argmax(counts)]))
        raise ValueError(f"{where(twice)} is given twice; keep one rating an item")
    return Histories(rated, times, rated.data if duplicates == "count" else counts, np.array([-1]))


def listed_items(given: Any, ratings: Ratings, name: str) -> pd.Index:
    """Some items. A Series by item, such as the stock of each, would be read by its values."""
    if isinstance(given, pd.Series):
        item = folded(str(ratings._names.item))
        if folded(str(given.index.name)) == item != folded(str(given.name)):
            raise TypeError(
                f"{name} is a Series by {given.index.name!r}, but must list items; pass its "
                ".index, or only that of some rows, as in stock.index[stock > 0]"
            )
    return listed(given, ratings.items, name)


def _may_hold_items(cells: pd.Series, ratings: Ratings) -> bool:
    """Whether a Series that would be read as ratings by item could well be a basket."""
    if folded(str(cells.index.name)) == folded(str(ratings._names.item)):
        return False
    if not (is_item := cells.isin(ratings.items)).any():
        return False
    if cells.dtype.kind not in "iuf" or cells.index.equals(pd.RangeIndex(len(cells))):
        return True
    return bool(is_item[cells > ratings.levels[-1]].any())


def _columns(given: Any, name: str, ratings: Ratings) -> tuple[Any, Any, Any]:
    """A newcomer's items, and their ratings and times where those are given."""
    names = ratings._names
    if (cells := as_series(given)) is not None:
        item = folded(str(names.item))
        holds_items = folded(str(cells.name)) == item != folded(str(cells.index.name))
        if holds_items or row_labels(given, cells) is None:
            return cells, None, None
        if _may_hold_items(cells, ratings):
            raise ValueError(
                f"{name} is a Series whose values could be items or their ratings; pass its "
                ".tolist() for a basket, or its .to_dict() for ratings by item"
            )
    elif (table := as_frame(given, name)) is not None:
        when = None
        if names.time is not None and any(map(Labels(table.columns).matches, (names.time, "time"))):
            when = column(table, name, names.time, "time")
            table = table.drop(columns=when.name)
        items = column(table, name, names.item, "item")
        if names.rating is None or table.shape[1] == 1:
            return items, None, when
        return *by_item(table, name, names.item, names.rating, "rating"), when
    elif not isinstance(given, Mapping):
        return given, None, None
    return *by_item(given, name, names.item, "rating"), None
