"""Tells which kind of rows an argument holds, and hands it to the reader of that kind."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping, Sequence, Set, ValuesView
from functools import partial, reduce
from itertools import repeat
from operator import add
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np

from .._inputs import (
    InputTypeError,
    InputValueError,
    Sparse,
    as_frame,
    as_series,
    from_arrow,
    is_blank,
    is_instance,
    is_pandas,
    is_sparse,
    labelled,
    place,
    read_array,
    row_labels,
)
from .._inputs.tokens import holds_tokens, is_text_list, read_tokens
from ._bits import Bits, labelled_rows
from ._plan import Plan
from ._rdkit import is_rdkit, read_rdkit
from .mixed import AnyValues, parts_on_numbers, read_mixed

if TYPE_CHECKING:
    from ._bare import BareMeasure

# What an argument is: a table, a single row, or either.
Expected: TypeAlias = Literal["table", "row", "either"]
_IS_ABOUT_TEXT = re.compile(r"must hold numbers$|real numbers, not (?!complex)")
_MIXED_REMEDY = "; for columns of text or dates, use measures.gower(table)"
_DICT_REMEDY = ", or pandas.DataFrame({0}) if it holds columns, or pandas.Series({0}) if rows"


def read_rows(
    given: Any, name: str, measure: BareMeasure | None, expected: Expected
) -> tuple[Any, Any, Any]:
    """An array, a sparse matrix, `Bits` or `KeyedRows`; and the labels of rows and of columns."""
    if (steps := getattr(measure, "_any_values", None)) and _is_mixed(given, steps):
        return read_mixed(
            given, name, steps, expected != "table", partial(_read_as_numbers, measure)
        )
    if is_sparse(given):
        return given, None, None
    try:
        return _read(given, name, measure, expected)
    except InputTypeError as error:
        if is_instance(given, "resemblance", "Index"):
            raise TypeError(
                f"{name} is an Index, but must be rows; to search it, call its own .nearest, "
                ".pairs or .pairwise"
            ) from None
        if isinstance(given, str):
            raise TypeError(
                f"{name} is the text {given!r:.40}, but must be rows; a row of tokens is a set, "
                "such as set(text.split())"
            ) from None
        if measure is not None and _IS_ABOUT_TEXT.search(str(error)):
            raise InputTypeError(*error.parts, _MIXED_REMEDY) from None
        raise


def _read(
    given: Any, name: str, measure: BareMeasure | None, expected: Expected
) -> tuple[Any, Any, Any]:
    reads_every_column = not getattr(measure, "_column_steps", None)
    if type(given) is list and reads_every_column and _starts_as_matrix(given):
        return read_array(given, name).values, None, None
    if is_pandas(given):
        if _is_sparse_frame(given):
            return _sparse_frame(given), given.index, given.columns
        if reads_every_column:
            return read_array(given, name).values, given.index, given.columns
    elif isinstance(given, Bits):
        return given, given.index, given.columns
    elif is_instance(given, "pyarrow", "Scalar"):
        return read_rows(from_arrow(given), name, measure, expected)
    elif _is_one_row(given):
        if isinstance(given, dict) and is_rdkit(type(next(iter(given.values()), None))):
            raise TypeError(
                f"{name} is a dict of RDKit vectors, but a dict is one row; to label the vectors "
                f"by its keys, pass pandas.Series({name})"
            )
        if expected == "table":
            other = _DICT_REMEDY.format(name) if isinstance(given, dict) else ""
            raise ValueError(f"{name} is one row, but must be a list of rows; pass [{name}]{other}")
        return _listed([given], name, None, measure)
    else:
        cells, index = _cells(given)
        kinds = set(map(type, cells))
        if any(map(_is_row, kinds)):
            return _listed(cells, name, index, measure)
        if kinds == {str}:
            raise InputTypeError(
                place(name, [0], [index]),
                f" is the text {cells[0]!r:.40}, but a row holds numbers or tokens; split each "
                "text, as .str.split() does, or for one row of tokens pass a set",
            )
    return _dense(given, name, measure)


def _is_mixed(given: Any, steps: list[AnyValues]) -> bool:
    """Whether a measure of any values has to read these rows column by column."""
    if any(step.scales for step in steps):
        return True
    if (frame := as_frame(given, "the table")) is not None:
        return any(dtype.kind not in "biuf" for dtype in frame.dtypes)
    if not (isinstance(given, list | tuple | np.ndarray | Mapping) or as_series(given) is not None):
        return False
    cells = _cells(given)[0]
    if any(issubclass(kind, Set) or is_rdkit(kind) for kind in set(map(type, cells))):
        return False
    if isinstance(given, Mapping) or any(isinstance(cell, Mapping) for cell in cells):
        return not any(isinstance(row, Counter) for row in (given, *cells))
    return read_array(given, "the table", text=True).values.dtype.kind not in "biuf"


def _read_as_numbers(measure: Any, width: int, columns: Any) -> set[int]:
    """The columns that the measure reads in parts that take numbers only."""
    if not (parts := parts_on_numbers(measure.expression)):
        return set()
    names = None if columns is None else tuple(columns)
    read = Plan(reduce(add, parts), False, "dense", width, names).columns
    return set(range(width) if read is None else read)


def _starts_as_matrix(rows: list[Any]) -> bool:
    """Whether these are lists of one length that start with a number, and so are no tokens."""
    if set(map(type, rows)) != {list} or len(set(map(len, rows))) > 1 or not rows[0]:
        return False
    return type(first := rows[0][0]) in (float, int) and first == first


def _is_one_row(given: Any) -> bool:
    if isinstance(given, Set | Mapping):
        return not is_instance(given, "xarray", "Dataset")
    return is_rdkit(type(given)) or is_text_list(given)


def _is_row(kind: type) -> bool:
    return is_rdkit(kind) or (hasattr(kind, "__len__") and not issubclass(kind, str | bytes))


def _cells(given: Any) -> tuple[list[Any], Any]:
    """The items of a list or of a column of objects, and their labels."""
    if isinstance(given, Sequence | ValuesView) and not isinstance(given, str | bytes):
        return list(given), None
    if type(given) is np.ndarray:
        return given.tolist() if given.ndim == 1 and given.dtype == object else [], None
    if (column := as_series(given)) is not None and column.dtype.kind == "O":
        return column.to_numpy().tolist(), row_labels(given, column)
    return [], None


def _listed(
    rows: list[Any], name: str, index: Any, measure: BareMeasure | None
) -> tuple[Any, Any, Any]:
    """A list that holds rows, which may be of any kind."""
    kinds = set(map(type, rows))
    if not all(map(_is_row, kinds)):
        at = next(i for i, row in enumerate(rows) if not _is_row(type(row)))
        remedy = "drop it, or put an empty row there" if is_blank(rows[at]) else "put it in a list"
        raise InputValueError(place(name, [at], [index]), f" is {rows[at]!r}, not a row; {remedy}")
    if any(map(is_rdkit, kinds)):
        return read_rdkit(rows, name, index), index, None
    if holds_tokens(rows):
        return (
            read_tokens(rows, name, index, lambda keys: _unread(measure, len(keys), keys)),
            index,
            None,
        )
    if kinds <= {list, tuple} and len(set(map(len, rows))) > 1:
        raise ValueError(
            f"{name} has rows of different lengths; if they list ids, pass each as a Python set"
        )
    values, own_index, columns = _dense(rows, name, measure)
    return values, own_index if index is None else index, columns


def _unread(measure: Any, width: int, columns: Any) -> list[int]:
    """The positions of the columns that the measure does not read."""
    if not getattr(measure, "_column_steps", None):
        return []
    read = measure._plan("dense", width, None if columns is None else tuple(columns)).columns
    return [] if read is None else np.setdiff1d(np.arange(width), read).tolist()


def _dense(given: Any, name: str, measure: BareMeasure | None) -> tuple[Any, Any, Any]:
    """Columns that the measure does not read need not hold numbers, and become zeros if not."""
    picks = bool(getattr(measure, "_column_steps", None))
    if picks and (frame := as_frame(given, name)) is not None:
        # Column by column, which spares the numbers from becoming Python objects.
        index, frame = row_labels(given, frame), frame.copy(deep=False)
        if others := {at for at, dtype in enumerate(frame.dtypes) if dtype.kind not in "biuf"}:
            for at in others.intersection(_unread(measure, frame.shape[1], frame.columns)):
                frame.isetitem(at, np.zeros(len(frame), bool))
        return read_array(frame, name).values, index, frame.columns
    values, (index, columns) = labelled_rows(given, name, text=picks)
    if values.dtype.kind not in "biuf":
        cells = np.atleast_2d(values).astype(object)
        cells[:, _unread(measure, cells.shape[1], columns)] = 0
        values = read_array(labelled(cells, index, columns), name).values.reshape(values.shape)
    return values, index, columns


def _is_sparse_frame(frame: Any) -> bool:
    fills = map(getattr, set(frame.dtypes), repeat("fill_value"), repeat(None))
    return set(fills) == {0}


def _sparse_frame(frame: Any) -> Sparse:
    """pandas's own `to_coo` fails on booleans beside numbers."""
    from scipy import sparse

    columns = [column.array for _, column in frame.items()]
    values = np.concatenate([column.sp_values for column in columns])
    rows = np.concatenate([column.sp_index.to_int_index().indices for column in columns])
    starts = np.cumsum([0, *(column.npoints for column in columns)])
    return sparse.csc_array((values, rows, starts), frame.shape)
