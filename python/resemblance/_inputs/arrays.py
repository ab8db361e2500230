"""Any dense container as a NumPy array, with the labels of its axes."""

import numbers
from collections.abc import Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from .cells import is_blank
from .errors import Array, InputTypeError, Place, place, plain
from .labels import match_labels
from .tables import (
    as_frame,
    as_series,
    column_values,
    is_instance,
    misreading,
    row_labels,
    with_gaps,
)

_NUMERIC_TYPES = frozenset(map(np.dtype, "?bBhHiIlLqQefdg"))
_SEQUENCES = frozenset([list, tuple])
_SCALARS = (float, int, str, np.generic, type(None))


class Labelled(NamedTuple):
    values: Array
    # For each axis a pandas Index, or None. A polars or Arrow table has no labels for its rows.
    axes: tuple[Any, ...]


def read_array(data: Any, name: str, *, text: bool = False) -> Labelled:
    """The values and labels of an array, a table, a column, or nested lists of such.

    The values are a native, aligned array of booleans, integers or floats, copied only if need be.
    Masked and missing cells become NaN, for the caller to allow or refuse. With `text`, values that
    are not all numbers are left to the caller too, in place of an error.
    """
    is_plain = type(data) is np.ndarray and data.dtype.names is None
    values, axes = (data, (None,) * data.ndim) if is_plain else _unpacked(data, name)
    if values.dtype.kind not in "biuf":
        try:
            values = _as_numbers(values, name, axes)
        except TypeError:
            if (frame := as_frame(data, name)) is not None and (fault := misreading(frame)):
                raise ValueError(f"{name} cannot be read: {fault}") from None
            if not text:
                raise
    if not (values.dtype.isnative and values.flags.aligned):
        values = values.astype(values.dtype.newbyteorder("="))
    return Labelled(values, axes)


def numeric_array(data: Any, name: str) -> Array:
    """The values that `read_array` gives, for an argument whose labels mean nothing."""
    return read_array(data, name).values


def labelled(values: Array, *axes: Any) -> Any:
    """`values` as a pandas Series or DataFrame, if any of its one or two `axes` has labels."""
    if axes[0] is None and axes[-1] is None:
        return values
    import pandas as pd

    return (pd.Series if len(axes) == 1 else pd.DataFrame)(values, *axes, copy=False)


def _unpacked(data: Any, name: str) -> Labelled:
    if isinstance(data, list | tuple):
        if hasattr(data, "_fields"):
            import pandas as pd

            values, axes = _unpacked(list(data), name)
            return Labelled(values, (pd.Index(data._fields), *axes[1:]))
        if _holds_containers(data):
            return _stacked(data, name)
    elif is_instance(data, "xarray", "DataArray"):
        return Labelled(data.to_numpy(), tuple(map(data.indexes.get, data.dims)))
    elif (frame := as_frame(data, name)) is not None:
        if frame.columns.empty and (fault := misreading(frame)):
            raise ValueError(f"{name} cannot be read: {fault}")
        return Labelled(_matrix_of(frame), (row_labels(data, frame), frame.columns))
    elif (column := as_series(data)) is not None:
        return Labelled(column_values(column), (row_labels(data, column),))
    elif is_instance(data, "numpy.ma", "MaskedArray"):
        data = with_gaps(np.asarray(data), np.ma.getmaskarray(data))
    elif is_instance(data, "scipy.sparse", "sparray", "spmatrix"):
        raise TypeError(f"{name} must be dense here; pass {name}.toarray()")
    try:
        values = np.asarray(data)
    except ValueError as error:
        raise ValueError(f"{name} has rows of different lengths") from error
    if values.dtype.kind == "U" and not hasattr(data, "dtype"):
        # NumPy has turned the numbers that stand beside text into text too.
        values = np.asarray(data, object)
    return Labelled(values, (None,) * values.ndim)


def _matrix_of(frame: Any) -> Array:
    """pandas would go through Python objects for booleans among numbers, and for nullable types."""
    dtypes = set(frame.dtypes)
    if dtypes <= _NUMERIC_TYPES:
        return frame.to_numpy(np.result_type(*dtypes) if dtypes else float)
    columns = [column_values(column) for _, column in frame.items()]
    if all(column.dtype.kind in "biuf" for column in columns):
        return np.stack(columns).T
    return frame.to_numpy(object)


def _holds_containers(items: Any) -> bool:
    """Whether nested lists hold more than lists and plain arrays, such as masks or labels."""
    while items and not isinstance(items[0], _SCALARS):
        kinds = set(map(type, items))
        if kinds - _SEQUENCES - {np.ndarray}:
            others = kinds - {np.ndarray}
            return any(hasattr(kind, "__array__") or hasattr(kind, "_fields") for kind in others)
        lists = [item for item in items if type(item) is not np.ndarray]
        if not (lists and lists[0]) or isinstance(lists[0][0], _SCALARS):
            break
        items = list(chain.from_iterable(lists))
    return False


def _stacked(parts: Sequence[Any], name: str) -> Labelled:
    """Parts with labels are put in the order of the first that has them."""
    dims = next((part.dims for part in parts if is_instance(part, "xarray", "DataArray")), ())
    read = [
        _unpacked(
            part.transpose(*dims) if dims and set(getattr(part, "dims", ())) == set(dims) else part,
            f"{name}[{i}]",
        )
        for i, part in enumerate(parts)
    ]
    if len({part.values.ndim for part in read}) > 1:
        raise ValueError(f"{name} has rows of different lengths")
    arrays, axes = [part.values for part in read], []
    for axis, given in enumerate(zip(*(part.axes for part in read), strict=True)):
        first, *others = [i for i, labels in enumerate(given) if labels is not None] or [0]
        for i in others:
            described = (f"the labels of {name}[{at}]" for at in (first, i))
            if (order := match_labels(given[first], given[i], *described)) is not None:
                if len(others) + 1 < len(parts):
                    raise ValueError(
                        f"{name}[{first}] and {name}[{i}] have their labels in different orders, "
                        "so the parts without labels cannot be matched to them; label those too"
                    )
                arrays[i] = arrays[i].take(order, axis)
        axes.append(given[first])
    if len({array.shape for array in arrays}) > 1:
        raise ValueError(f"{name} has rows of different lengths")
    is_mixed = any(array.dtype.kind not in "biuf" for array in arrays)
    return Labelled(np.stack(arrays, dtype=object if is_mixed else None), (_names(parts), *axes))


def _names(parts: Sequence[Any]) -> Any:
    """The names of pandas Series, which label the rows that they become."""
    if not all(is_instance(part, "pandas", "Series") and part.name is not None for part in parts):
        return None
    import pandas as pd

    return pd.Index([part.name for part in parts])


def _as_numbers(values: Array, name: str, axes: Sequence[Any]) -> Array:
    if values.dtype.kind != "O":
        example = f", such as {plain(values.flat[0])!r}" if values.size else ""
        why = f" must hold real numbers, not {values.dtype} values{example}"
        raise InputTypeError(Place(name), why)
    kinds = set(map(type, values.flat))
    if odd := {kind for kind in kinds if not _is_number_type(kind)}:
        values = values.copy()
        for at, value in np.ndenumerate(values):
            if type(value) in odd:
                if not is_blank(value):
                    raise InputTypeError(
                        place(name, at, axes),
                        f" is {value!r}, but ",
                        Place(name),
                        " must hold numbers",
                    )
                values[at] = None
    try:
        return values.astype(bool if kinds and kinds <= {bool, np.bool_} else np.float64)
    except OverflowError as error:
        raise ValueError(f"{name} holds a whole number too large for a float") from error


def _is_number_type(kind: type) -> bool:
    real = issubclass(kind, numbers.Real) or not issubclass(kind, numbers.Complex)
    return issubclass(kind, np.bool_ | type(None)) or (issubclass(kind, numbers.Number) and real)
