"""Ratings as people keep them, checked cell by cell."""

from collections.abc import Callable, Hashable, Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from .._inputs import (
    Array,
    Labels,
    as_frame,
    as_series,
    checked_sparse,
    misreading,
    numbers_in,
    numeric_array,
    plain,
    plain_column,
    row_labels,
)
from .._inputs.times import read_times
from ._ids import encode
from ._scale import RatingScale, blocks, usable

Where: TypeAlias = Callable[[int], str]
"""Names the place of the i-th rating, for a message."""

_ONE_ROW_EACH = "name or rename one of them (a table with a column for each item first needs .melt)"


class Columns(NamedTuple):
    """What a table of ratings calls its columns."""

    user: Hashable = "user"
    item: Hashable = "item"
    rating: Hashable | None = "rating"
    time: Hashable | None = None


class Entries(NamedTuple):
    """Each rating's user and item, as positions among the sorted ids, its value and its time."""

    rows: Array
    users: pd.Index
    columns: Array
    items: pd.Index
    values: Array
    times: Array | None
    clock: str | None


def column(table: pd.DataFrame, asker: str, *names: Hashable) -> pd.Series:
    """The column that has the first of `names` to be found."""
    labels = Labels(table.columns)
    found = next(filter(labels.matches, names), names[0])
    hint = "" if labels.matches(found) else misreading(table) or _ONE_ROW_EACH
    return plain_column(table.iloc[:, labels.position(found, asker, "the table's columns", hint)])


def by_item(given: Any, name: str, item: Hashable, *value: Hashable) -> tuple[Any, pd.Series]:
    """The items and values of a mapping, a labelled column, or a table with a column of items.

    A table's values are in its only other column, or else in the one called `value`.
    """
    if isinstance(given, Mapping):
        return given.keys(), pd.Series(list(given.values()), dtype=object)
    if (cells := as_series(given)) is not None and row_labels(given, cells) is not None:
        return cells.index, plain_column(cells)
    if (table := as_frame(given, name)) is None:
        raise TypeError(
            f"{name} must map items to {'ratings' if value else 'their groups'}, as a dict, a "
            f"pandas Series or a table of two columns does, not be a {type(given).__name__}"
        )
    items = column(table, name, item, "item")
    others = [label for label in table.columns if label != items.name]
    if len(others) != 1 and not value:
        raise ValueError(f"{name} has the columns {others} beside its items; keep just one of them")
    return items, column(table, name, *(others if len(others) == 1 else value))


def numbers(cells: pd.Series, where: Where) -> Array:
    """Ratings as floats, with NaN for empty cells. Numbers written as text are read."""
    if cells.dtype.kind != "O":
        return numeric_array(cells, "the ratings").astype(np.float64, copy=False)
    array = cells.to_numpy() if cells.dtype == object else cells.array
    try:
        values, bad = map(np.concatenate, zip(*map(numbers_in, blocks(array)), strict=True))
    except TypeError as error:
        raise TypeError(f"each rating must be one number: {error}") from None
    if bad.any():
        at = int(np.argmax(bad))
        raise ValueError(
            f"{where(at)} is {cells.iloc[at]!r}, but ratings must be numbers; correct or drop it, "
            "turn words into numbers with .map, or read decimal commas with decimal=','"
        )
    return values


def check_ratings(values: Array, scale: RatingScale, where: Where) -> None:
    """Refuse a rating that is missing, a negative amount, or one off the levels that were given."""
    if not (good := usable(values)).all():
        at = int(np.argmin(good))
        if np.isnan(values[at]):
            raise ValueError(f"{where(at)} is missing; leave such ratings out, as with .dropna()")
        raise ValueError(f"{where(at)} is {values[at]:g}, but must be finite and below 1e150")
    if scale.implicit and (negative := values < 0).any():
        at = int(np.argmax(negative))
        raise ValueError(
            f"{where(at)} is {values[at]:g}, but amounts must be 0 or more; leave out such rows, "
            "as of returns"
        )
    if scale.closed and (off := scale.lacks(values)).any():
        at = int(np.argmax(off))
        raise ValueError(
            f"{where(at)} is {values[at]:.12g}, which is off the scale ({scale}); correct it, or "
            "give Ratings all the levels="
        )


def read_entries(table: pd.DataFrame, names: Columns, scale: RatingScale) -> Entries:
    """The ratings of a table, less its empty rows."""
    user, item = column(table, "user", names.user), column(table, "item", names.item)
    rating = None if names.rating is None else column(table, "rating", names.rating)
    when = None if names.time is None else column(table, "time", names.time)
    if user.name == item.name:
        raise ValueError(f"user and item both name the column {user.name!r}")
    rows, users = encode(user, f"column {user.name!r}")
    columns, items = encode(item, f"column {item.name!r}")
    labels = table.index

    def where(at: int, cells: Any = rating) -> str:
        return f"{getattr(cells, 'name', 'the rating')!r} in row {plain(labels[at])!r}"

    values = np.ones(len(table)) if rating is None else numbers(rating, where)
    if (rows < 0).any() or (columns < 0).any():
        filled = (rows >= 0) | (columns >= 0) | (~np.isnan(values) & (rating is not None))
        rows, columns, values, labels = (part[filled] for part in (rows, columns, values, labels))
        when = None if when is None else when[filled]
        for codes, cells in ((rows, user), (columns, item)):
            if (codes < 0).any():
                raise ValueError(
                    f"{where(int(np.argmin(codes)), cells)} is missing; fill it in or drop the "
                    "row (to keep ids such as 'NA', read the file with keep_default_na=False)"
                )
    check_ratings(values, scale, where)
    times, clock = (None, None) if when is None else read_times(when, lambda at: where(at, when))
    return Entries(rows, users, columns, items, values, times, clock)


def sparse_as_table(matrix: Any) -> pd.DataFrame:
    """The stored entries of a users x items matrix."""
    if matrix.ndim != 2 or matrix.format in ("bsr", "dia"):
        raise TypeError(
            "a sparse table must be a users x items matrix in a format that stores the ratings "
            f"alone, such as CSR or COO, not {matrix.format.upper()} of shape {matrix.shape}"
        )
    entries = checked_sparse(matrix, "table").tocoo()
    user, item = (np.asarray(axis, np.int64) for axis in entries.coords)
    cells = pd.MultiIndex([pd.RangeIndex(size) for size in matrix.shape], entries.coords)
    values = entries.data.astype(np.float64)
    return pd.DataFrame({"user": user, "item": item, "rating": values}, cells, copy=False)
