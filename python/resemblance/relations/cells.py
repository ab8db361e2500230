"""The cells of a relation as people type them: numerals, words and blanks.

Shared by the packages that read such tables; not part of the public interface.
"""

import math
import numbers
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from .._inputs import (
    Array,
    Labels,
    as_frame,
    as_series,
    checked_sparse,
    from_arrow,
    is_blank,
    is_instance,
    is_pandas,
    is_sparse,
    labelled,
    match_labels,
    number_in,
    numbers_in,
    plain,
    plain_column,
    read_array,
    refuse_cells,
    rounding_noise,
    row_labels,
)
from .._machine import require_memory
from ..engine import Index, Neighbors
from ._links import is_links, read_sparse

_WORDS_PANDAS_DROPS = ("none", "null", "na", "n/a")
# A file may hold a level such as 1/3 to six digits.
_SIX_DIGITS = 5e-6
_UNKNOWN = -1
_OFFER_SPARSE = (
    "use fewer objects, or a call that keeps it sparse: compose, power, is_transitive, clusters, "
    "linkage, or closure with sources="
)
OFFER_LEVELS = "give the words of a scale in rising order as levels=[...]"


class Levels:
    """A scale in rising order. Computations see a level as its position."""

    def __init__(self, levels: Iterable[Any]) -> None:
        if isinstance(levels, str | set | frozenset) or not isinstance(levels, Iterable):
            raise TypeError(
                f"levels must list the scale in rising order, such as range(1, 8) or "
                f"['low', 'medium', 'high'], not {levels!r}"
            )
        if not (given := list(from_arrow(levels))):
            raise ValueError("levels is empty; list the scale in rising order")
        for position, level in enumerate(given):
            if not isinstance(level, str | numbers.Real | np.bool_) or level != level:
                raise TypeError(f"levels[{position}] is {level!r}, but must be a number or a word")
        self._labels = Labels(map(_single_spaced, given))
        for position, level in enumerate(given):
            if self._labels.matches(_single_spaced(level))[0] != position:
                raise ValueError(f"levels[{position}] is {plain(level)!r}, which is listed twice")
        has_words = any(isinstance(level, str) for level in given)
        self.values: Array = np.array(given, dtype=object if has_words else None)

    def __len__(self) -> int:
        return len(self.values)

    def __str__(self) -> str:
        shown = [repr(plain(level)) for level in self.values]
        return ", ".join(shown if len(shown) <= 12 else [*shown[:3], "...", shown[-1]])

    def position(self, value: Any) -> int | None:
        """Where `value` stands on the scale, if it does."""
        if len(found := self._labels.matches(_single_spaced(value))) == 1:
            return found[0]
        nearest = int(self._nearest(np.array([number_in(value)], float))[0])
        return None if nearest == _UNKNOWN else nearest

    def positions(self, cells: Array) -> tuple[Array, Array]:
        """Each cell's position, or NaN if it is blank; and a mask of those that are no level."""
        import pandas as pd

        codes, distinct = pd.factorize(cells.ravel())
        if distinct.dtype.kind == "f":
            found = self._nearest(distinct).tolist()
        else:
            found = [self._position_of_cell(cell) for cell in distinct]
        # A missing cell has the code -1, which picks the last entry.
        positions = np.array([*found, math.nan])[codes].reshape(cells.shape)
        return positions, positions == _UNKNOWN

    def narrowed(self, positions: Array) -> Array:
        """`positions` in the narrowest type."""
        return positions.astype(np.min_scalar_type(len(self) - 1), copy=False)

    def word_lost_in_reading(self, positions: Array) -> Any:
        """A level that no cell has and that pandas.read_csv takes for an empty cell, if any."""
        suspects = [at for word in _WORDS_PANDAS_DROPS for at in self._labels.matches(word)]
        return next((self.values[at] for at in suspects if at not in positions), None)

    def _position_of_cell(self, cell: Any) -> float:
        if (position := self.position(cell)) is not None:
            return position
        return math.nan if math.isnan(number_in(cell) or 0) else _UNKNOWN

    def _nearest(self, cells: Array) -> Array:
        """The position of the level that each number equals up to rounding, or _UNKNOWN."""
        levels = np.array([number_in(level) for level in self._labels.labels], float)
        order = levels.argsort()
        above = levels[order].searchsorted(cells).clip(max=len(order) - 1)
        neighbors = order[[above, (above - 1).clip(min=0)]]
        with np.errstate(all="ignore"):
            gaps = np.where(levels[neighbors] == cells, 0, abs(levels[neighbors] - cells))
            nearest = np.where(gaps[0] == np.fmin(*gaps), *neighbors)
            reach = abs(levels[np.isfinite(levels)]).max(initial=0)
            slack = np.maximum(_SIX_DIGITS * abs(cells), rounding_noise(cells.dtype) * reach)
        # Rounding leaves no whole numbers behind, so those must match exactly.
        return np.where(
            np.fmin(*gaps) <= np.where(cells == cells.round(), 0, slack), nearest, _UNKNOWN
        )


def _single_spaced(level: Any) -> Any:
    return " ".join(level.split()) if isinstance(level, str) else plain(level)


class Cells(NamedTuple):
    """A matrix of numbers, or of positions among `levels`, with NaN for its empty cells."""

    values: Array
    # The labels of the rows and of the columns; either may be None.
    axes: tuple[Any, ...]
    levels: Levels | None = None
    # The nullable, Arrow or categorical type that all columns had, which results get too.
    column_type: Any = None

    @property
    def relation_axes(self) -> tuple[Any, ...]:
        """`axes`, but the columns of a square table also label its rows if nothing else does."""
        if self.axes[0] is None and self.values.shape[:1] == self.values.shape[1:]:
            return self.axes[1], self.axes[1]
        return self.axes

    def as_given(self, values: Array, *axes: Any) -> Any:
        """Values such as these in the levels and the type that the user gave, and labelled."""
        if self.levels:
            values = self.levels.values[self.levels.narrowed(values)]
        return self.typed(values, *axes)

    def typed(self, values: Array, *axes: Any) -> Any:
        """`values` with labels, and in the type of the columns if that can hold them."""
        if self.column_type is None or all(axis is None for axis in axes):
            return labelled(values, *axes)
        plain_type = getattr(self.column_type, "numpy_dtype", values.dtype)
        with np.errstate(invalid="ignore"):
            narrow = values.astype(plain_type, copy=False)
        if plain_type.kind != "f" and (narrow != values).any():
            return labelled(values, *axes)
        return labelled(narrow, *axes).astype(self.column_type)


def read_cells(
    data: Any,
    name: str,
    levels: Iterable[Any] | Levels | None,
    for_words: str = OFFER_LEVELS,
    *,
    any_factor: bool = False,
) -> Cells:
    """Any matrix or table. Without `levels`, ordered categoricals bring their own.

    `for_words` is the remedy for a table of words without levels. With `any_factor` a vector is
    taken too, and a sparse matrix without levels stays sparse.
    """
    scale = levels if levels is None or isinstance(levels, Levels) else Levels(levels)
    if type(data) is np.ndarray and data.ndim == 2:
        (values, axes), column_type = read_array(data, name, text=True), None
    elif any_factor and scale is None and is_links(data) and len(data.shape) != 1:
        return Cells(read_sparse(data, name), (None, None))
    else:
        values, axes, scale, column_type = _read_container(data, name, scale, any_factor)
    if scale is None and values.dtype.kind in "biuf":
        return Cells(values, axes, None, column_type)
    if values.dtype.kind not in "biufOUT":
        read_array(values, name)
    found, unknown = scale.positions(values) if scale else numbers_in(values)
    if unknown.any():
        why = _remedy(
            values[unknown][0], scale, for_words, beside_numbers=not np.isnan(found).all()
        )
        refuse_cells(unknown, values, name, why, axes)
    if scale and not np.isnan(found).any():
        found = scale.narrowed(found)
    return Cells(found, axes, scale, column_type)


def read_factors(
    A: Any, B: Any, levels: Iterable[Any] | Levels | None, *, any_factor: bool = False
) -> tuple[Cells, Cells, Array | None]:
    """Both sides of a composition on one scale, and the order of B's rows that fits A's columns."""
    left = read_cells(A, "A", levels, any_factor=any_factor)
    right = left if B is A else read_cells(B, "B", left.levels, any_factor=any_factor)
    if right.levels and not left.levels:
        left = read_cells(A, "A", right.levels, any_factor=any_factor)
    inner, middle, order = left.axes[-1], right.relation_axes[0], None
    if inner is not None and middle is not None:
        order = match_labels(inner, middle, "the columns of A", "the rows of B")
    if left.values.shape[-1] != right.values.shape[0]:
        raise ValueError(
            f"A has shape {left.values.shape} and B has shape {right.values.shape}, but A needs a "
            "column per row of B"
        )
    return left, right, order


def _remedy(cell: Any, scale: Levels | None, for_words: str, *, beside_numbers: bool) -> str:
    if scale:
        unused = "; if 0 marks an unused cell, leave it empty (NaN)" * (number_in(cell) == 0)
        return f"the levels are {scale}{unused}"
    text = str(cell).strip()
    if number_in(text.replace(",", ".")) is not None:
        return "that is no number; if its comma is a decimal mark, read the file with decimal=','"
    if beside_numbers or not text[:1].isalpha():
        return (
            "that is no number; correct it, or if it stands for an empty cell, read the file with "
            f"na_values=[{cell!r}]"
        )
    return f"that is no number; {for_words}"


def _read_container(data: Any, name: str, scale: Levels | None, vectors: bool) -> Cells:
    """The cells as they are, which may be text."""
    if isinstance(data, Index):
        raise TypeError(f"{name} is an Index, but must hold scores; pass the result of its pairs")
    if isinstance(data, Neighbors):
        raise TypeError(
            f"{name} is a Neighbors; pass {name}.to_sparse(), with directed=False if links go both "
            "ways, and kind='distance' if they are distances"
        )
    if vectors and isinstance(data, Mapping) and not any(map(np.ndim, data.values())):
        import pandas as pd

        data = pd.Series(dict(data))
    if is_sparse(data):
        nbytes = math.prod(data.shape) * data.dtype.itemsize
        require_memory(nbytes, f"{name} as a dense relation", _OFFER_SPARSE)
        data = checked_sparse(data, name).toarray()
    elif vectors and (series := as_series(data)) is not None:
        column = _read_frame(series.to_frame(), row_labels(data, series), name, scale)
        return column._replace(values=column.values[:, 0], axes=column.axes[:1])
    elif (
        not is_instance(data, "xarray", "DataArray") and (frame := as_frame(data, name)) is not None
    ):
        return _read_frame(frame, row_labels(data, frame), name, scale)
    values, axes = read_array(data, name, text=True)
    if values.shape == (0,):
        return Cells(values.reshape(0, 0), (None, None), scale)
    if values.ndim != 2 and not (vectors and values.ndim == 1):
        wanted = "a matrix or a vector" if vectors else "a matrix"
        if values.ndim == 1:
            wanted += (
                "; expand condensed scores with scipy.spatial.distance.squareform, and score rows "
                "with rs.pairwise, or with measure= where the call takes it"
            )
        raise ValueError(f"{name} has shape {values.shape}, but must be {wanted}")
    return Cells(values, axes, scale)


def _read_frame(frame: Any, rows: Any, name: str, scale: Levels | None) -> Cells:
    if is_numbering(frame.index) and _first_column_labels_rows(frame, scale):
        rows = _first_column(frame)
        frame = frame.iloc[:, 1:].set_axis(rows)
    dtypes = set(frame.dtypes)
    only_type: Any = dtypes.pop() if len(dtypes) == 1 else None
    is_plain = isinstance(only_type, np.dtype)
    # Plain numbers need no second look at their columns.
    values = read_array(
        frame.to_numpy() if is_plain and only_type.kind in "biuf" else frame, name, text=True
    ).values
    axes = rows, frame.columns
    if scale or is_plain or only_type is None:
        return Cells(values, axes, scale)
    # Arrow's type does not tell the categories, so it is pandas's that must agree.
    first, *others = (plain_column(column).dtype for _, column in frame.items())
    if getattr(first, "ordered", False) and all(other == first for other in others):
        return Cells(values, axes, Levels(first.categories), first)
    is_numeric = only_type.kind in "biuf" and hasattr(only_type, "numpy_dtype")
    return Cells(values, axes, None, only_type if is_numeric else None)


def is_numbering(labels: Any) -> bool:
    """Whether these are the 0, 1, 2, ... that pandas puts on an axis without labels."""
    return is_pandas(labels, "RangeIndex") and (labels.start, labels.step, labels.name) == (
        0,
        1,
        None,
    )


def _first_column(frame: Any) -> Any:
    import pandas as pd

    name = frame.columns[0]
    return pd.Index(plain_column(frame.iloc[:, 0])).rename(None if is_unnamed(name) else name)


def is_unnamed(label: Any) -> bool:
    """Whether a label is blank, or is what pandas calls a column without one."""
    return is_blank(label) or (isinstance(label, str) and label.startswith("Unnamed: "))


def _first_column_labels_rows(frame: Any, scale: Levels | None) -> bool:
    """It does if it names the other columns, or if it is text of which none could be a cell.

    It also does in a pivot on numeric ids, where it alone has a name that is no number.
    """
    rows, columns = frame.shape
    if columns < 2 or not rows or (columns != rows + 1 and is_numbering(frame.columns)):
        return False
    first = _first_column(frame)
    if columns == rows + 1 and first.is_unique and not is_numbering(frame.columns):
        others = Labels(frame.columns[1:])
        if all(map(others.matches, first)):
            return True
    own, *ids = map(number_in, frame.columns)
    if own is None and None not in ids and first.dtype.kind in "iu" and first.is_unique:
        return True
    if first.dtype.kind != "O" or getattr(first.dtype, "ordered", False):
        return False
    found, unknown = (scale.positions if scale else numbers_in)(first.to_numpy(object))
    return bool(unknown.any() and (unknown | np.isnan(found)).all())
