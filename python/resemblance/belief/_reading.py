"""Mass functions from dicts, tables, vectors and JSON."""

import json
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from .. import _core
from .._inputs import Array, is_pandas, numeric_array, real_number, refuse_cells, rounding_noise
from .._jobs import ONE_THREAD
from ._bitsets import rows_of, rows_of_flags
from ._frame import Frame, Proposition, abridged
from ._mass import Mass
from ._writing import JSON_FORMAT, JSON_VERSION, column_names

_SUM_TOLERANCE = _core.fusion.SUM_TOLERANCE
# A sum this near to its goal is left alone, so that what was written is read back bit for bit.
_ROUNDING = 1e-12


def _checked(values: Any, count: int, keys: Any = None, total: float = 1.0) -> Array:
    """`count` masses as floats that sum to `total`."""
    if isinstance(values, list) and not set(map(type, values)) <= {float, int, np.float64}:
        for key, value in zip(keys or range(len(values)), values, strict=True):
            if isinstance(value, str | bytes) or np.ndim(value):
                raise TypeError(f"masses[{key!r}] is {value!r}, but a mass must be a number")
    given = numeric_array(values, "masses")
    masses = given.astype(np.float64)
    if masses.shape != (count,):
        raise ValueError(f"masses has shape {masses.shape}, but {count:,} numbers are needed")
    if count and not (masses.min() >= 0 and masses.max() <= 1 + _SUM_TOLERANCE):
        bad = ~((masses >= -rounding_noise(given.dtype)) & (masses <= 1 + _SUM_TOLERANCE))
        refuse_cells(bad, masses, "masses", "a mass must be from 0 to 1", [keys])
        masses = np.maximum(masses, 0)
    found = float(masses.sum())
    if abs(found - total) > _SUM_TOLERANCE * total:
        remedy = "give the rest to frame.all, or divide" if found < total else "divide"
        raise ValueError(f"masses sum to {found:.6g}, not {total:g}; {remedy} them by their sum")
    return masses if abs(found - total) <= _ROUNDING else masses / (found / total)


def _collected(frame: Frame, sets: Array, masses: Array, lost: bool = False) -> Mass:
    return Mass(frame, _core.belief.collect([(sets, masses)], frame._size, ONE_THREAD), lost=lost)


def read_mass(frame: Frame, masses: Any) -> Mass:
    if is_pandas(masses):
        return _read_table(frame, masses)
    if is_pandas(masses, "Series"):
        return _read_items(frame, list(masses.index), masses)
    if isinstance(masses, Mapping):
        items = list(masses.items())
        return _read_items(frame, [key for key, _ in items], [value for _, value in items])
    if np.isscalar(masses) or masses is None:
        raise TypeError(f"masses is {masses!r}, but must map propositions to their masses")
    values = _checked(numeric_array(masses, "masses"), len(frame))
    if frame.exclusive and len(frame) > 1:
        return Mass._from_row(frame, np.append(values, 0.0))
    return _read_items(frame, list(frame.labels), values)


def _fits_a_row(frame: Frame, key: Any) -> bool:
    return isinstance(key, (str, int, np.integer)) or key is frame.all


def _read_items(frame: Frame, keys: list[Any], values: Any) -> Mass:
    if frame.exclusive and len(frame) > 1 and all(_fits_a_row(frame, key) for key in keys):
        places = [len(frame) if key is frame.all else frame._position(key) for key in keys]
        masses = _checked(values, len(keys), keys)
        return Mass._from_row(frame, np.bincount(places, masses, len(frame) + 1))
    sets = list(map(frame._bits, keys))
    masses = _checked(values, len(keys), keys)
    if 0 in sets:
        for key, bits, mass in zip(keys, sets, masses, strict=True):
            if mass and not bits and isinstance(key, Proposition) and key is not frame.empty:
                raise ValueError(
                    f"masses gives {mass:g} to a proposition that is empty on {frame!r}; allow the "
                    "intersection with overlaps=, or use frame.empty if that is meant"
                )
    return _collected(frame, rows_of(sets, frame._words), masses)


def _read_table(frame: Frame, table: Any) -> Mass:
    names = column_names(frame)
    if list(map(str, table.columns)) != list(map(str, names)):
        table = table.iloc[:, _column_order(list(table.columns), names)]
    table = table.dropna(how="all")
    cells = table.iloc[:, :-1]
    flags = numeric_array(cells, "masses")
    if flags.dtype != bool:
        flags = np.where(np.isnan(flags), 0, flags)
        bad = (flags != 0) & (flags != 1)
        refuse_cells(bad, flags, "masses", "a region's flag must be 0 or 1", cells.axes)
    masses = _checked(table.iloc[:, -1], len(table), table.index)
    return _collected(frame, rows_of_flags(flags != 0, frame._words), masses)


def _column_order(columns: list[Any], names: list[Any]) -> list[int]:
    """Where each name is among the columns, which a file may have turned into text."""
    spellings: tuple[Callable[[Any], Any], ...] = (repr, lambda name: str(name).strip().casefold())
    for spelling in spellings:
        places = {spelling(column): i for i, column in enumerate(columns)}
        order = [places.get(spelling(name), -1) for name in names]
        if sorted(order) == list(range(len(columns))):
            return order
    raise ValueError(
        f"masses has the columns {abridged(map(repr, columns))}, but needs just "
        f"{abridged(map(repr, names))}; for a column of propositions, pass a Series of masses "
        "that is indexed by it"
    )


def read_dense(frame: Frame, values: Any) -> Mass:
    if not isinstance(frame, Frame):
        raise TypeError(f"frame must be a Frame, not {type(frame).__name__}")
    if frame._size >= 64:
        raise ValueError(f"no vector holds 2^{frame._size} masses; use frame.mass")
    masses = _checked(numeric_array(values, "masses"), 1 << frame._size)
    held = np.flatnonzero(masses > 0)
    return Mass(frame, (held.view(np.uint64)[:, None], masses[held]))


def read_json(text: str | bytes) -> Mass:
    try:
        document = json.loads(text)
    except (json.JSONDecodeError, RecursionError) as error:
        raise ValueError(f"text is not valid JSON: {error}") from None
    if not isinstance(document, dict) or document.get("format") != JSON_FORMAT:
        raise ValueError(f'text lacks "format": "{JSON_FORMAT}", which Mass.to_json writes')
    if document.get("version") != JSON_VERSION:
        raise ValueError(
            f"text has version {document.get('version')!r}, but this release reads {JSON_VERSION}"
        )
    for field in ("labels", "sets", "masses"):
        if not isinstance(document.get(field), list):
            raise ValueError(f'"{field}" in text is {document.get(field)!r}, but must be a list')
    frame = Frame(document["labels"], document.get("overlaps"))
    total = real_number(document.get("total", 1), "total", above=0, most=1)
    sets = rows_of(_json_sets(frame, document["sets"]), frame._words)
    masses = _checked(document["masses"], len(sets), total=total)
    mass = _collected(frame, sets, masses, lost=total < 1)
    if document.get("conflict") is not None:
        mass.conflict = real_number(document["conflict"], "conflict", least=0, most=1)
    return mass


def _json_sets(frame: Frame, sets: list[Any]) -> list[int]:
    overlaps = {group: region for region, group in enumerate(frame._overlaps, len(frame))}
    found = []
    for i, names in enumerate(sets):
        if not isinstance(names, list):
            raise ValueError(f"sets[{i}] in text is {names!r}, but must be a list of regions")
        bits = 0
        for name in names:
            if not isinstance(name, list):
                bits |= 1 << frame._position(name)
            elif (group := tuple(sorted(map(frame._position, name)))) in overlaps:
                bits |= 1 << overlaps[group]
            else:
                raise ValueError(f"sets[{i}] in text holds {name!r}, which is no allowed overlap")
        found.append(bits)
    return found
