"""What a query can ask of a column."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from .._inputs import as_frame, from_arrow, is_blank, plain, read_array, real_number, row_labels
from .._inputs.values import DURATION, NUMBER, as_number, as_real, key_of, kind_of
from .._storage import stored


@stored("cases.Criterion")
@dataclass(frozen=True, slots=True, repr=False)
class Criterion:
    """A wish about one column, made by `at_least`, `equal` and the like."""

    name: str
    values: tuple[Any, ...]
    hard: bool
    scale: Any = None
    order: tuple[Any, ...] | None = None
    # For the criteria that list values: the score of each.
    scores: tuple[float, ...] | None = None
    sep: str | None = None

    def __repr__(self) -> str:
        shown = [repr(plain(value)) for value in self.values]
        if self.name == "one_of":
            shown = [f"[{', '.join(shown)}]"]
        elif self.name == "similar":
            shown[1:] = [
                repr({self.values[0]: dict(zip(self.values, self.scores or (), strict=True))})
            ]
        options = {"scale": self.scale, "order": self.order, "sep": self.sep, "hard": self.hard}
        shown += [f"{option}={value!r}" for option, value in options.items() if value]
        return f"{self.name}({', '.join(shown)})"


def at_least(value: Any, *, scale: Any = None, order: Any = None, hard: bool = False) -> Criterion:
    """Score 1 from `value` up, and v / value below it: a surplus neither helps nor hurts.

    This is the measure of Amroush, "Proposing a similarity measure in case based reasoning for
    products selection" (ICAART 2012).

    Parameters
    ----------
    value : number, date, duration or level
    scale : number or duration, optional
        Fall linearly to 0 over this distance instead. A ratio needs a true zero, so give a scale
        for years, dates, temperatures and negative values.
    order : sequence, optional
        The column's levels from lowest to highest; an ordered Categorical brings its own. Levels
        are one apart, and the default scale is the distance from the first to the last.
    hard : bool
        Remove the cases that miss the criterion or have no value.
    """
    return _made("at_least", hard, scale, order, value)


def at_most(value: Any, *, scale: Any = None, order: Any = None, hard: bool = False) -> Criterion:
    """Score 1 up to `value`, and value / v above it. The options are those of `at_least`."""
    return _made("at_most", hard, scale, order, value)


def between(
    low: Any, high: Any, *, scale: Any = None, order: Any = None, hard: bool = False
) -> Criterion:
    """Score 1 from `low` to `high`, as `at_least` below and as `at_most` above."""
    return _made("between", hard, scale, order, low, high)


def near(value: Any, *, scale: Any, order: Any = None, hard: bool = False) -> Criterion:
    """Score max(0, 1 - abs(v - value) / scale), the traditional measure.

    `hard` removes the cases that lie beyond the scale. `order` is as for `at_least`.
    """
    if scale is None:
        raise TypeError("near needs a scale: the distance at which the score reaches 0")
    return _made("near", hard, scale, order, value)


def equal(value: Any, *, hard: bool = False) -> Criterion:
    """Score 1 for `value` and 0 otherwise. Text matches whatever its case and outer spaces."""
    return _made("equal", hard, None, None, value)


def one_of(values: Iterable[Any], *, hard: bool = False) -> Criterion:
    """Score 1 for any of `values` and 0 otherwise, matching as `equal` does."""
    return _listed("one_of", [(value, 1.0) for value in _several(values, "values")], hard)


def has(*tags: Any, sep: str | None = None, hard: bool = False) -> Criterion:
    """Score the share of `tags` that a cell holds, matching each as `equal` does.

    Parameters
    ----------
    *tags
        The wanted values. A cell is a list, tuple, set or array of them, or just one.
    sep : str, optional
        What joins the tags in cells of text, such as "|".
    hard : bool
        Remove the cases that lack any of the tags.

    Returns
    -------
    Criterion

    Examples
    --------
    >>> import pandas as pd
    >>> from resemblance import cases
    >>> base = cases.CaseBase(pd.DataFrame({"genres": ["Comedy", "Drama|Comedy", "War"]}))
    >>> base.retrieve({"genres": cases.has("comedy", "drama", sep="|")}).scores.to_dict()
    {1: 1.0, 0: 0.5, 2: 0.0}
    """
    if not tags:
        raise TypeError("has needs at least one tag")
    if sep is not None and not (isinstance(sep, str) and sep):
        raise ValueError(f"sep is {sep!r}, but must be text such as '|'")
    tags = tuple(map(from_arrow, tags))
    for tag in tags:
        if pd.api.types.is_list_like(tag):
            raise TypeError(f"has takes each tag by itself, not {tag!r:.80}; write has(*tags)")
        if sep and isinstance(tag, str) and sep in tag:
            raise ValueError(
                f"the tag {tag!r} contains sep; write has(*{tag.split(sep)}, sep={sep!r})"
            )
    distinct = {key_of(_single(tag, "has")): tag for tag in tags}
    return Criterion("has", tuple(distinct.values()), _flag(hard), sep=sep)


def similar(value: Any, table: Any, *, hard: bool = False) -> Criterion:
    """Score each category by its similarity to `value`.

    Parameters
    ----------
    value : category
    table : table or dict
        Similarities from 0 to 1: ``table.loc[wanted, offered]``, ``table[wanted][offered]`` or
        ``table[wanted, offered]``. An empty cell takes its mirror's value. Failing that, a
        category scores 1 against itself and 0 against any other. A polars or Arrow table
        names its rows in a column of text.
    hard : bool
        Remove the cases that score 0.
    """
    wanted = key_of(_single(value, "similar"))
    given: dict[tuple[Any, Any], tuple[Any, float]] = {}
    mirrored = {}
    cells = list(_cells(table))
    for row, column, cell in cells:
        if is_blank(cell):
            continue
        place = f"table[{plain(row)!r}, {plain(column)!r}]"
        # A narrow float that is out of range stays narrow, since its type says what is noise.
        is_outside = isinstance(cell, np.floating) and not 0 <= cell <= 1
        score = real_number(cell if is_outside else as_real(cell), place, least=0, most=1)
        if given.setdefault((key_of(row), key_of(column)), (column, score))[1] != score:
            raise ValueError(f"{place} is given twice with different values; keep one")
        if key_of(column) == wanted:
            mirrored[key_of(row)] = row, score
    if not any(wanted in (key_of(row), key_of(column)) for row, column, _ in cells):
        raise KeyError(f"the table of similarities does not name {plain(value)!r}")
    if given.get((wanted, wanted), (value, 1))[1] == 0 and any(s for _, s in given.values()):
        raise ValueError(
            f"the table gives {plain(value)!r} a similarity of 0 to itself, so it looks like "
            "distances; pass similarities, such as 1 - table"
        )
    direct = {column: pair for (row, column), pair in given.items() if row == wanted}
    return _listed("similar", ({wanted: (value, 1.0)} | mirrored | direct).values(), hard)


def as_criterion(given: Any, column: Any) -> Criterion:
    """A query's entry for that column. Plain text stands for `equal`."""
    if isinstance(given, Criterion):
        return given
    if isinstance(given, str):
        return equal(given)
    raise TypeError(
        f"query[{column!r}] is {plain(given)!r}, but must be a criterion such as equal(...), "
        "at_most(...) or near(..., scale=...)"
    )


def _cells(table: Any) -> Iterable[tuple[Any, Any, Any]]:
    if (frame := as_frame(table, "table")) is not None:
        if row_labels(table, frame) is None:
            frame = _labelled_by_text(frame)
        cells, (rows, columns) = read_array(frame, "table", text=True)
        if len(rows) > 2 and [*map(key_of, rows)] == [*map(key_of, columns)]:
            above = np.triu_indices(len(rows), 1)
            halves = cells[above], cells.T[above]
            if any((a == 0).all() and (b > 0).any() for a, b in (halves, halves[::-1])):
                raise ValueError(
                    "one triangle of the table is all zeros; leave it empty to mirror the other, "
                    "or pass table.to_dict('index') if the zeros are meant"
                )
        for row, scores in zip(rows.array, cells, strict=True):
            yield from ((row, *pair) for pair in zip(columns.array, scores, strict=True))
        return
    if not isinstance(table, Mapping):
        raise TypeError(f"table must be a DataFrame or a dict, not {type(table).__name__}")
    for key, entry in table.items():
        if isinstance(entry, Mapping):
            yield from ((key, *pair) for pair in entry.items())
        elif isinstance(key, tuple) and len(key) == 2:
            yield key[0], key[1], entry
        else:
            raise TypeError(
                f"table[{key!r}] is {entry!r}; write {{wanted: {{offered: score}}}} or "
                "{(wanted, offered): score}"
            )


def _labelled_by_text(frame: pd.DataFrame) -> pd.DataFrame:
    """A polars or Arrow table, indexed by its one column that does not hold numbers."""
    names = (
        [name for name, column in frame.items() if isinstance(column.iloc[0], str)]
        if len(frame)
        else []
    )
    if len(names) != 1:
        raise ValueError("table has no labels for its rows; give it one column of text with them")
    return frame.set_index(names[0])


def _single(value: Any, name: str) -> Any:
    value = from_arrow(value)
    if pd.api.types.is_list_like(value):
        raise TypeError(f"{name} takes one value, not {value!r}; for several, use one_of or has")
    if is_blank(value):
        raise ValueError(f"{name} was given the blank {plain(value)!r}; leave the criterion out")
    return value


def _several(values: Any, name: str) -> tuple[Any, ...]:
    if not pd.api.types.is_list_like(values):
        raise TypeError(f"{name} must be a list, not {values!r}")
    return tuple(map(from_arrow, values))


def _flag(hard: Any) -> bool:
    if not isinstance(hard, bool | np.bool_):
        raise TypeError(f"hard must be True or False, not {hard!r}")
    return bool(hard)


def _listed(name: str, scored: Iterable[tuple[Any, float]], hard: Any) -> Criterion:
    pairs = list(scored)
    values = tuple(_single(value, name) for value, _ in pairs)
    return Criterion(name, values, _flag(hard), scores=tuple(score for _, score in pairs))


def _made(*arguments: Any) -> Criterion:
    """`_checked`, but the same object as before for the same arguments, so it compiles once."""
    try:
        return _remembered(*arguments)
    except TypeError:
        # A list cannot be remembered. If an argument is at fault, this says which.
        pass
    return _checked(*arguments)


def _checked(name: str, hard: Any, scale: Any, order: Any, *values: Any) -> Criterion:
    if name == "equal":
        return _listed(name, [(values[0], 1.0)], hard)
    values = tuple(_single(value, name) for value in values)
    if kind_of(scale) == NUMBER:
        real_number(as_real(scale), "scale", above=0)
    elif scale is not None and not as_number(scale, DURATION) > 0:
        raise ValueError(f"scale is {scale!r}, but must be a positive number or duration")
    if order is not None:
        if isinstance(order, set | frozenset):
            raise TypeError("order must be a list from lowest to highest, not a set")
        order = _several(order, "order")
        if len(set(map(key_of, order))) < len(order):
            raise ValueError(f"order is {list(order)}, which names a level twice")
    return Criterion(name, values, _flag(hard), scale, order)


_remembered = lru_cache(maxsize=256, typed=True)(_checked)
