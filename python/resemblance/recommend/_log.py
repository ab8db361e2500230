"""The rows of a table of ratings, in order, and what they come to when repeats are merged."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from .. import _core
from .._inputs import Array, Sparse, per_entry
from .._jobs import ONE_THREAD
from ._sparse import entries_of

DUPLICATES = ("error", "last", "mean", "sum", "count")


class Rows(NamedTuple):
    """Rows of a table, with positions for ids."""

    users: Array
    items: Array
    values: Array
    times: Array | None

    def where(self, kept: Array) -> "Rows":
        times = None if self.times is None else self.times[kept]
        return Rows(self.users[kept], self.items[kept], self.values[kept], times)

    def then(self, later: "Rows") -> "Rows":
        users, items, values = map(np.concatenate, zip(self[:3], later[:3], strict=True))
        if self.times is None or later.times is None:
            return Rows(users, items, values, None)
        return Rows(users, items, values, np.append(self.times, later.times))


class Log(NamedTuple):
    """Users by items with an entry for each row of a table, repeats too, and the entries' times."""

    rated: Sparse
    times: Array | None = None

    @classmethod
    def of(cls, table: Rows, shape: tuple[int, int], duplicates: str) -> "Log":
        """Rows in any order. Repeats are summed in order of value, so that it rounds no sum."""
        users, items, values, times = table
        summed = duplicates in ("mean", "sum")
        carried = values if times is None else np.arange(len(values), dtype=np.float64)
        parts = _core.recommend.sorted_entries(
            users.astype(np.int32, copy=False),
            items.astype(np.int32, copy=False),
            carried,
            height=shape[0],
            by_value=summed and times is None,
            job=ONE_THREAD,
        )
        rated = csr_array(parts, shape=shape)
        if times is None:
            return cls(rated)
        order = rated.data.astype(np.int32)
        if not rated.has_canonical_format:
            counts = np.diff(_firsts(rated), append=rated.nnz)
            repeated = np.flatnonzero(np.repeat(counts > 1, counts))
            rows, pairs = order[repeated], np.repeat(np.arange(len(counts)), counts)[repeated]
            order[repeated] = rows[np.lexsort([values[rows]] * summed + [times[rows], pairs])]
        rated.data = values[order]
        return cls(rated, times[order])

    def users(self) -> Array:
        """The user of each entry."""
        return per_entry(self.rated, np.arange(self.rated.shape[0], dtype=np.int32))

    def rows(self, users: Array | None = None) -> Rows:
        """All the rows, or those of some users, who are then numbered in that order."""
        rated, times = self
        if users is None:
            return Rows(self.users(), rated.indices, rated.data, times)
        at, starts = entries_of(rated, users)
        owners = np.repeat(np.arange(len(users)), np.diff(starts))
        return Rows(owners, rated.indices[at], rated.data[at], None if times is None else times[at])

    def merged(self, duplicates: str) -> tuple[Sparse, Array | None, Array | None]:
        """An entry for each pair, its latest time, and how many rows it has, unless all have 1."""
        rated, times = self
        if rated.has_canonical_format:
            return rated, times, None
        firsts = _firsts(rated)
        counts = np.diff(firsts, append=rated.nnz).astype(np.int32)
        lasts = firsts + counts - 1
        if duplicates in ("error", "last"):
            values = rated.data[lasts]
        else:
            values = np.add.reduceat(rated.data, firsts) / (counts if duplicates == "mean" else 1)
        starts = np.searchsorted(firsts, rated.indptr).astype(np.int32)
        merged = csr_array((values, rated.indices[firsts], starts), shape=rated.shape)
        return merged, None if times is None else times[lasts], counts


def _firsts(rated: Sparse) -> Array:
    """The first entry of each pair of a user and an item."""
    is_first = np.append(True, np.diff(rated.indices, append=-1) != 0)
    is_first[rated.indptr] = True
    return np.flatnonzero(is_first[:-1])
