"""Criteria that score categories by a table of similarities, or by a taxonomy."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from .._inputs import (
    as_frame,
    from_arrow,
    is_blank,
    plain,
    read_array,
    real_number,
    row_labels,
    spelling_hint,
)
from .._inputs.values import as_real, key_of
from ._criteria import Criterion, one_value, scoring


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
    wanted = key_of(one_value(value, "similar"))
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
    return scoring("similar", ({wanted: (value, 1.0)} | mirrored | direct).values(), hard)


def related(value: Any, taxonomy: Mapping[Any, Any], *, hard: bool = False) -> Criterion:
    """Score each category by how much of its path in a taxonomy it shares with `value`.

    The score is Wu and Palmer's, 2 * depth(common ancestor) / (depth + depth). A category that the
    taxonomy lacks scores 0.

    Parameters
    ----------
    value : category or group
    taxonomy : dict
        From each group to a list of its members, or to a dict of its own groups. The outermost dict
        is the root, at depth 0.
    hard : bool
        Remove the cases that score 0.

    Returns
    -------
    Criterion

    Examples
    --------
    >>> import pandas as pd
    >>> from resemblance import cases
    >>> base = cases.CaseBase(pd.DataFrame({"make": ["Opel", "Skoda", "Audi"]}))
    >>> makes = {"vw group": ["audi", "skoda"], "psa": ["opel"]}
    >>> base.retrieve({"make": cases.related("audi", makes)}).scores.to_dict()
    {2: 1.0, 1: 0.5, 0: 0.0}
    """
    if not isinstance(taxonomy, Mapping):
        raise TypeError(f"taxonomy must be a dict from groups to members, not {taxonomy!r:.80}")
    paths: dict[Any, tuple[Any, ...]] = {}
    names = []
    for name, path in _paths(taxonomy, ()):
        if paths.setdefault(path[-1], path) != path:
            raise ValueError(
                f"taxonomy has {plain(name)!r} in two places; it must map each group to its "
                "members, so rename one, or give the scores with similar"
            )
        names.append(name)
    if (own := paths.get(key_of(value := one_value(value, "related")))) is None:
        raise KeyError(f"taxonomy lacks {plain(value)!r}{spelling_hint(value, names)}")
    # A name has one place, so what two paths have in common is where they begin.
    shared = ((name, paths[key_of(name)]) for name in [value, *names])
    scored = [(name, 2 * len({*own} & {*path}) / (len(own) + len(path))) for name, path in shared]
    return scoring("related", {name: score for name, score in scored if score}.items(), hard)


def _paths(members: Any, above: tuple[Any, ...]) -> Iterable[tuple[Any, tuple[Any, ...]]]:
    """Each name in a part of a taxonomy, with the keys that lead from the root to it."""
    if isinstance(members, Mapping):
        for name, inner in members.items():
            yield name, (path := (*above, key_of(name)))
            yield from _paths(inner, path)
    elif pd.api.types.is_list_like(members):
        for member in from_arrow(members):
            yield from _paths(member, above)
    elif not is_blank(members):
        yield members, (*above, key_of(members))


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
