"""Masses from mappings, tables and vectors."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .._core.belief import MassFunction
from .._core.fusion import SUM_TOLERANCE
from .._inputs import (
    Array,
    as_frame,
    match_labels,
    misreading,
    numeric_array,
    read_array,
    refuse_cells,
    rounding_noise,
)
from .._machine import require_memory
from ._bitsets import rows_of, rows_of_flags
from ._venn import Proposition, Venn
from ._writing import column_names

# A sum this near to its goal is left alone, so that what was written is read back bit for bit.
_ROUNDING = 1e-12


def checked_values(
    values: Any, count: int, keys: Any = None, total: float = 1.0, exponents: Array | None = None
) -> Array:
    """`count` masses as floats that sum to `total`, each being times 2 to its exponent if any."""
    given = _numbers_in_list(values, keys) if isinstance(values, list) else values
    masses = given.astype(np.float64, copy=False)
    if masses.shape != (count,):
        raise ValueError(f"masses has shape {masses.shape}, but {count:,} numbers are needed")
    if count and not (masses.min() >= 0 and masses.max() <= 1 + SUM_TOLERANCE):
        bad = ~((masses >= -rounding_noise(given.dtype)) & (masses <= 1 + SUM_TOLERANCE))
        refuse_cells(bad, given, "masses", "a mass must be from 0 to 1", [keys])
        masses = np.maximum(masses, 0)
    found = float((masses if exponents is None else np.ldexp(masses, exponents)).sum())
    if abs(found - total) > SUM_TOLERANCE * total:
        remedy = "give the rest to frame.all, or divide" if found < total else "divide"
        raise ValueError(f"masses sum to {found:.6g}, not {total:g}; {remedy} them by their sum")
    return masses if abs(found - total) <= _ROUNDING else masses / (found / total)


def _numbers_in_list(values: list[Any], keys: Any) -> Array:
    if set(map(type, values)) <= {float, np.float64}:
        return np.array(values)
    for key, value in zip(keys or range(len(values)), values, strict=False):
        if isinstance(value, str | bytes | list) or np.ndim(value):
            raise TypeError(f"masses[{key!r}] is {value!r}, but a mass must be a number")
    return numeric_array(values, "masses")


def on_sets(frame: Venn, sets: list[int], masses: Array, exponents: Any = None) -> MassFunction:
    if frame._words > 1:
        require_memory(24 * len(sets) * frame._words, "this mass function", "use fewer unions")
    return MassFunction.on_sets(frame._size, rows_of(sets, frame._words), masses, exponents)


def read_masses(frame: Venn, masses: Any) -> MassFunction:
    if isinstance(masses, Mapping):
        return _read_items(frame, list(masses), list(masses.values()))
    if (table := as_frame(masses, "masses")) is not None:
        return _read_table(frame, table)
    if np.isscalar(masses) or masses is None:
        raise TypeError(f"masses is {masses!r}, but must map propositions to their masses")
    values, axes = read_array(masses, "masses")
    if values.ndim == 1 and axes[0] is not None:
        return _read_items(frame, list(axes[0]), values)
    if not frame.exclusive:
        return _read_items(frame, list(frame.labels), values)
    return MassFunction.on_places(frame._size, None, checked_values(values, len(frame)), None)


def _read_items(frame: Venn, keys: list[Any], values: Any) -> MassFunction:
    whole, size = frame.all, frame._size
    if frame.exclusive and all(isinstance(k, (str, int, np.integer)) or k is whole for k in keys):
        places = np.array([size if key is whole else frame._position(key) for key in keys], np.intp)
        return MassFunction.on_places(size, places, checked_values(values, len(keys), keys), None)
    sets = list(map(frame._bits, keys))
    masses = checked_values(values, len(keys), keys)
    if 0 in sets:
        for key, bits, mass in zip(keys, sets, masses, strict=True):
            if mass and not bits and isinstance(key, Proposition) and key is not frame.empty:
                raise ValueError(
                    f"masses gives {mass:g} to a proposition that is empty on {frame!r}; allow the "
                    "intersection with overlaps=, or use frame.empty if that is meant"
                )
    return on_sets(frame, sets, masses)


def _read_table(frame: Venn, table: Any) -> MassFunction:
    try:
        needed = 'the regions of the frame and "mass"'
        order = match_labels(column_names(frame), table.columns, needed, "the columns of masses")
    except ValueError as error:
        hint = "for a column of propositions, pass a Series of masses that is indexed by it"
        raise ValueError(f"{error}; {misreading(table) or hint}") from None
    table = (table if order is None else table.iloc[:, order]).dropna(how="all")
    flags, axes = read_array(table.iloc[:, :-1], "masses")
    if flags.dtype != bool:
        flags = np.where(np.isnan(flags), 0, flags)
        bad = (flags != 0) & (flags != 1)
        refuse_cells(bad, flags, "masses", "a region's flag must be 0 or 1", axes)
    masses = checked_values(numeric_array(table.iloc[:, -1], "masses"), len(table), table.index)
    return MassFunction.on_sets(frame._size, rows_of_flags(flags != 0, frame._words), masses, None)


def read_dense(frame: Venn, values: Any) -> MassFunction:
    if frame._size >= 63:
        raise ValueError(f"no vector holds 2^{frame._size} masses; use frame.mass")
    masses = checked_values(numeric_array(values, "masses"), 1 << frame._size)
    return MassFunction.on_all_sets(frame._size, masses)
