"""The ids of users and items, and their positions."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from .._inputs import Array, as_series, from_arrow, is_instance, plain, plain_column
from ._scale import blocks

_NUMBERS = {"integer", "floating", "mixed-integer-float", "boolean", "decimal"}
_EXACT_FLOATS = 2**53


def encode(values: Any, name: str) -> tuple[Array, pd.Index]:
    """A position for each value (-1 if it is missing or blank) and the sorted, distinct ids."""
    try:
        pieces = [pd.factorize(block) for block in blocks(_indexable(values))]
        distinct = np.concatenate([np.asarray(seen) for _, seen in pieces])
        order, ids = pd.factorize(_tidied(distinct, name), sort=True)
    except TypeError as error:
        raise TypeError(f"{name} cannot be used as ids: {error}") from None
    if ids.dtype.kind == "f" and (abs(ids) <= _EXACT_FLOATS).all() and (ids % 1 == 0).all():
        # One empty cell makes pandas read whole numbers as floats.
        ids = ids.astype(np.int64)
    parts = []
    for codes, seen in pieces:
        # A missing value has the code -1, which picks the appended one.
        parts.append(np.append(order[: len(seen)], -1).astype(np.int32)[codes])
        order = order[len(seen) :]
    return np.concatenate(parts), ids


def _indexable(values: Any) -> Any:
    """pandas indexes neither masks, swapped bytes, NumPy's StringDType nor every width of float."""
    if not isinstance(values.dtype, np.dtype):
        return values.array
    if np.ma.is_masked(values):
        return np.where(values.mask, None, values.data.astype(object))
    if values.dtype.kind in "fT":
        return np.asarray(values, np.float64 if values.dtype.kind == "f" else object)
    return np.asarray(values, values.dtype.newbyteorder("="))


def _tidied(distinct: Any, name: str) -> pd.Index:
    ids = pd.Index(distinct, tupleize_cols=False).infer_objects()
    if ids.inferred_type == "string":
        stripped = ids.str.strip()
        return stripped.where(stripped != "")
    if ids.dtype == object and any(texts := [isinstance(value, str) for value in ids]):
        raise TypeError(
            f"it mixes text, such as {ids[texts.index(True)]!r}, with other values, such as "
            f"{plain(ids[texts.index(False)])!r}; convert {name} to one type, as with .astype(str)"
        )
    return ids


def listed(wanted: Any, ids: pd.Index, name: str) -> pd.Index:
    """One id, or any collection of them, as an index."""
    if isinstance(wanted, pd.Index | np.ndarray) and wanted.ndim <= 1:
        wanted = _indexable(wanted if wanted.ndim else wanted[None])
    elif is_one(wanted, ids):
        wanted = [from_arrow(wanted)]
    elif (column := as_series(wanted)) is not None:
        wanted = _indexable(plain_column(column))
    elif isinstance(wanted, Mapping) or hasattr(wanted, "shape"):
        raise TypeError(f"{name} must be one id or a flat list of ids, such as a table's column")
    else:
        wanted = list(wanted)
        if wanted and is_instance(wanted[0], "pyarrow", "Scalar"):
            wanted = list(map(from_arrow, wanted))
    return pd.Index(wanted, tupleize_cols=False, copy=True)


def is_one(wanted: Any, ids: pd.Index) -> bool:
    """Whether `wanted` is a single id, not a collection."""
    if isinstance(wanted, tuple):
        return isinstance(ids[0], tuple)
    if hasattr(wanted, "shape"):
        return wanted.shape == ()
    return isinstance(wanted, str | bytes) or not isinstance(wanted, Iterable)


def positions(wanted: pd.Index, ids: pd.Index, name: str) -> Array:
    """Where each id is among `ids`, or -1. One that is missing or of another type is an error."""
    try:
        found = ids.get_indexer(wanted)
    except TypeError as error:
        raise TypeError(f"{name} must be one id or a flat list of ids: {error}") from None
    unknown = np.flatnonzero(found < 0)
    if unknown.size:
        codes, strangers = encode(wanted[unknown], name)
        if (codes < 0).any():
            at = unknown[np.argmin(codes)]
            raise ValueError(f"{name}[{at}] is {plain(wanted[at])!r}, which is no id")
        if _kind(strangers) != _kind(ids):
            raise TypeError(
                f"{name}[{unknown[0]}] is {plain(wanted[unknown[0]])!r}, but the ids in the "
                f"ratings are like {plain(ids[0])!r}; convert {name} to their type"
            )
        found[unknown] = ids.get_indexer(strangers)[codes]
    return found.astype(np.int64, copy=False)


def chosen(wanted: Any, ids: pd.Index, name: str) -> Array:
    """Which of `ids` are among those `wanted`."""
    asked = listed(wanted, ids, name)
    if asked.inferred_type == "boolean" != ids.inferred_type:
        raise TypeError(f"{name} must list ids, not be a mask; pass the ids that it selects")
    mask = np.zeros(len(ids) + 1, bool)
    mask[positions(asked, ids, name)] = True
    return mask[:-1]


def _kind(ids: pd.Index) -> str:
    return "number" if ids.inferred_type in _NUMBERS else ids.inferred_type
