"""Whatever the user passes as rows, in one of three layouts, and two such matched by feature."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from .._inputs import Array, Sparse, canonical_csr, match_labels
from .._inputs.tokens import KeyedRows, Keys, keyed_columns, renumbered
from .._machine import TooLargeError, require_memory
from ._bits import Bits
from ._reading import Expected, read_rows

if TYPE_CHECKING:
    from ._bare import BareMeasure

MOST_ROWS_OR_FEATURES = 2**31 - 16
FLOAT32, FLOAT64 = np.dtype(np.float32), np.dtype(np.float64)
NARROW_TYPES = frozenset(map(np.dtype, "bBe"))
_PLAIN_TYPES = frozenset(map(np.dtype, "?bBhHiIlLefd"))
_SPARE_COLUMNS = 256


class Rows:
    """The argument `name`, read for `measure`. Given `Rows`, it shares their data.

    Attributes
    ----------
    layout, data
        "dense" and a 2-D array, "bits" and packed bytes, or "sparse" and canonical CSR.
    count, width : int
        The numbers of rows and of columns.
    type_code : str
        NumPy's character for the type of the values.
    index, columns, column_names
        The labels of the rows and of the columns, or None; and what errors call each column.
    keys : Keys or None
        What each column stands for, if the rows came as tokens or had too many columns to keep.
    n_features : int or None
        The width, unless there are keys; None if it is not known.
    labels : tuple or None
        A label for each column, if there are any and the measure picks or weighs columns.
    queries
        What queries of these rows may be. Against one column, a flat list could be either.
    """

    def __init__(
        self,
        given: Any,
        name: str,
        measure: BareMeasure | None = None,
        expected: Expected = "table",
    ) -> None:
        self.name = name
        self.keys: Keys | None = None
        self.labels: tuple[Any, ...] | None = None
        index = columns = None
        if (kind := type(given)) is Bits:
            index, columns = given.index, given.columns
        elif kind is Rows:
            vars(self).update(vars(given), name=name)
            return
        elif getattr(measure, "_any_values", None) or not (
            kind is np.ndarray and given.dtype in _PLAIN_TYPES and given.flags.aligned
        ):
            given, index, columns = read_rows(given, name, measure, expected)
        self.index: Any = index
        self.columns: Any = columns
        self.column_names: Any = columns
        if type(given) is KeyedRows:
            self._hold_keyed(given, measure)
            return
        self._hold(given, expected)
        if self.width > MOST_ROWS_OR_FEATURES:
            data = self.data
            self._hold_keyed(
                keyed_columns(data.indptr, data.indices, data.data, self.width), measure
            )
        elif columns is not None and getattr(measure, "_column_steps", None):
            self.labels = tuple(columns.tolist())

    def _hold(self, values: Any, expected: Expected = "table") -> None:
        self.data: Any
        if isinstance(values, Bits):
            self.layout, self.data, self.type_code = "bits", values.packed, "?"
            shape = len(values.packed), values.n_features
        else:
            shape = values.shape
            if len(shape) != 2:
                shape = _as_table(shape, self.name, expected)
            is_dense = isinstance(values, np.ndarray)
            if (max(shape) if is_dense else shape[0]) > MOST_ROWS_OR_FEATURES:
                raise TooLargeError(
                    f"{self.name} has shape {shape}, above the limit of {MOST_ROWS_OR_FEATURES:,} "
                    "rows or dense features; split it, or pass sparse rows"
                )
            self.type_code = code = values.dtype.char
            if not is_dense:
                self.layout, self.data = "sparse", canonical_csr(values, self.name, shape)
            elif code == "?":
                packed = np.packbits(values.reshape(shape), axis=1)
                self.layout, self.data = "bits", np.ascontiguousarray(packed)
            else:
                self.layout, self.data = "dense", values.reshape(shape)
        self.count, self.width = shape
        self.n_features: int | None = self.keys.n_features if self.keys else self.width
        self.queries: Expected = "table" if self.width == 1 else "either"

    def _hold_keyed(self, keyed: KeyedRows, measure: BareMeasure | None) -> None:
        steps = getattr(measure, "_column_steps", ())
        keys = keyed.keys.including([step.keys for step in steps], self.name)
        self.keys, self.column_names, self.labels = keys, keys.names, () if steps else None
        # Spare columns take the queries' unseen keys, so that an index need not be packed again.
        self._widen(keyed.matrix, 2 * len(keys.names) + _SPARE_COLUMNS)

    def _widen(self, matrix: Sparse, width: int) -> None:
        self._hold(
            type(matrix)((matrix.data, matrix.indices, matrix.indptr), (matrix.shape[0], width))
        )
        if self.keys and self.labels is not None:
            named = self.labels or self.keys.names
            self.labels = (*named, *[None] * (width - len(named)))

    @classmethod
    def restored(cls, values: Any, columns: Any, keys: Keys | None, measure: BareMeasure) -> Rows:
        """Rows from the `values`, `columns` and `keys` of ones that were read for `measure`."""
        rows = cls(values, "Y")
        if keys:
            rows._hold_keyed(KeyedRows(rows.data, keys), measure)
        elif columns is not None:
            if len(columns) != rows.width:
                raise ValueError("it has not one name a column")
            rows.columns = rows.column_names = columns
            rows.labels = tuple(columns.tolist()) if measure._column_steps else None
        return rows

    def with_values(self, values: Any) -> Rows:
        """Other rows of the same features, from an array, a sparse matrix or `Bits`."""
        other = Rows(self, self.name)
        other._hold(values)
        return other

    @property
    def values(self) -> Any:
        """The rows as `with_values` takes them."""
        return Bits(self.data, n_features=self.width) if self.layout == "bits" else self.data

    @property
    def entries(self) -> Array:
        """The array that holds the values."""
        return self.data.data if self.layout == "sparse" else self.data

    def _blocks(self) -> Iterator[Array]:
        """Bit rows unpacked a few megabytes at a time."""
        step = max(1, (1 << 22) // max(self.width, 1))
        for start in range(0, max(self.count, 1), step):
            yield np.unpackbits(self.data[start : start + step], axis=1, count=self.width)

    def as_sparse(self) -> Sparse:
        from scipy import sparse

        if self.layout == "bits":
            return sparse.vstack(
                [sparse.csr_array(block) for block in self._blocks()], format="csr"
            )
        # SciPy has no float16.
        return sparse.csr_array(self.data.astype(float) if self.data.dtype == "e" else self.data)

    def take_columns(self, positions: Array) -> Any:
        if self.layout == "bits":
            taken = [np.packbits(block.take(positions, axis=1), axis=1) for block in self._blocks()]
            return np.concatenate(taken)
        taken_rows = self.data[:, positions]
        return taken_rows.sorted_indices() if self.layout == "sparse" else taken_rows


def _as_table(shape: tuple[int, ...], name: str, expected: Expected) -> tuple[int, int]:
    if shape == (0,) and expected != "row":
        return 0, 0
    if len(shape) == 1 and expected != "table":
        return 1, shape[0]
    remedy = f"; for a single row, pass [{name}]" if len(shape) == 1 else ""
    if len(shape) > 2:
        remedy = (
            f"; pass {name}.reshape(-1, {shape[-1]}) if only the last axis holds features, as with "
            f"pixels, or {name}.reshape({shape[0]}, -1) if only the first counts rows"
        )
    raise ValueError(f"{name} has shape {shape}, but must be a table of rows and features{remedy}")


def aligned(x: Rows, y: Rows, measure: BareMeasure) -> tuple[Rows, Rows]:
    """Both with the features of `y`, in its order. `x` is changed, but `y` may be an index's."""
    if x.keys is not y.keys:
        x, y = _aligned_by_keys(x, y)
    elif x.columns is not None and y.columns is not None:
        described = f"the columns of {y.name}", f"the columns of {x.name}"
        if (order := match_labels(y.columns, x.columns, *described)) is not None:
            _refuse_positions(measure, x, y)
            x.data, x.columns, x.column_names = x.take_columns(order), y.columns, y.columns
    elif x.width != y.width:
        if x.count == x.width == 0:
            x = x.with_values(np.empty((0, y.width)))
        elif y.count == y.width == 0:
            y = y.with_values(np.empty((0, x.width)))
        else:
            raise _different_widths(x, y)
    if y.labels is None and x.labels is not None:
        y = Rows(y, y.name)
        y.labels = x.labels
    # This spares bit rows from being unpacked to meet dense queries of 0 and 1.
    if y.layout == "bits" and x.layout == "dense" and ((present := x.data != 0) == x.data).all():
        x._hold(present)
    return x, y


def _different_widths(x: Rows, y: Rows) -> ValueError:
    remedy = ""
    if y.layout == "bits" and x.layout == "dense" and x.data.dtype.kind in "iu":
        is_packed = x.data.dtype == np.uint8 and x.width == y.data.shape[1]
        holds, call = ("packed bytes", "") if is_packed else ("positions of ones", ".from_indices")
        remedy = f"; if {x.name} holds {holds}, pass Bits{call}({x.name}, n_features={y.width})"
    return ValueError(
        f"{x.name} has shape {x.count, x.n_features} and {y.name} has shape "
        f"{y.count, y.n_features}, but their rows must have the same number of features{remedy}"
    )


def _refuse_positions(measure: BareMeasure, x: Rows, y: Rows) -> None:
    for step in getattr(measure, "_column_steps", ()):
        if step.keys is None or any(isinstance(k, int) and k not in y.columns for k in step.keys):
            raise ValueError(
                f"the measure takes columns by position, but {x.name} and {y.name} have "
                "theirs in different orders; give it their names, or put both in one order"
            )


def _keys_of(rows: Rows, other: Rows) -> Keys:
    """What the columns of `rows` stand for, to be matched with the keys of `other`."""
    if rows.keys:
        return rows.keys
    if rows.columns is None and rows.width:
        remedy = "pass both as sets or dicts, or give the table column names"
        if rows.layout == "bits":
            remedy += (
                f"; if {other.name} holds the positions of ones, pass "
                f"Bits.from_indices({other.name}, n_features={rows.width})"
            )
        raise ValueError(
            f"{other.name} holds tokens or dicts, but the columns of {rows.name} have no names to "
            f"match them with; {remedy}"
        )
    if rows.width and rows.columns.has_duplicates:
        repeated = rows.columns[rows.columns.duplicated()][0]
        raise ValueError(f"{rows.name} has the column {repeated!r} twice; keep or rename one")
    return Keys(rows.columns.tolist() if rows.width else [], are_labels=True)


def _aligned_by_keys(x: Rows, y: Rows) -> tuple[Rows, Rows]:
    is_counted = any(rows.keys and rows.n_features for rows in (x, y))
    if is_counted and x.width and y.width and x.n_features != y.n_features:
        raise _different_widths(x, y)
    own, known = _keys_of(x, y), _keys_of(y, x)
    columns, matrix = known.columns_of(own), x.as_sparse()
    unseen = np.flatnonzero(columns < 0)
    if y.keys is None and y.width:
        if len(unseen):
            raise ValueError(
                f"{x.name} has the key {own.names[unseen[0]]!r}, which is not among the columns of "
                f"{y.name}; add a column of zeros for it, or pass both as sets or dicts"
            )
        matrix, x.keys, x.column_names = renumbered(matrix, columns, y.width), None, y.columns
        if y.layout != "sparse":
            require_memory(8 * x.count * y.width, f"{x.name} as a table", "pass fewer rows")
            matrix = matrix.toarray()
        return x.with_values(matrix), y
    if y.keys is None:
        return x, _without_features(y, like=x)
    columns[unseen] = len(known.names) + np.arange(len(unseen))
    # No row may be more than half full, or it would be centred as if these were all the columns.
    width, needed = (
        y.width,
        max(len(known.names) + len(unseen), 2 * np.diff(matrix.indptr).max(initial=0)),
    )
    while width < needed:
        width *= 4
    if width > y.width:
        y, count = Rows(y, y.name), y.count
        y._widen(y.data, width)
        y.count = count  # An index may keep its rows elsewhere.
    x.keys, x.columns, x.labels = y.keys, None, y.labels
    x.column_names = dict(zip(columns.tolist(), own.names, strict=True))
    return x.with_values(renumbered(matrix, columns, width)), y


def _without_features(empty: Rows, like: Rows) -> Rows:
    """Rows that have no columns, as empty rows with the keys of `like`."""
    rows = like.with_values(type(like.data)((empty.count, like.width)))
    rows.name, rows.index = empty.name, empty.index
    return rows
