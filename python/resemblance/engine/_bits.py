"""Rows of packed bits."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._inputs import Array, is_pandas, numeric_array, refuse_cells, whole_number
from .._machine import require_memory

BINARY_REASON = "sets hold only 0 and 1; to count any positive value as present, pass `X > 0`"


def labels_of(rows: Any) -> tuple[Any, Any]:
    """The labels of the rows and of the features, or None for either. A Series is one row."""
    if is_pandas(rows, "Series"):
        return None if rows.name is None else type(rows)(index=[rows.name]).index, rows.index
    return (rows.index, rows.columns) if isinstance(rows, Bits) or is_pandas(rows) else (None, None)


class Bits:
    """Rows of 0 and 1, eight features to a byte.

    Parameters
    ----------
    packed : array of uint8
        Rows as ``numpy.packbits(B, axis=1)`` gives them. They are not copied.
    n_features : int
        The number of features in a row, which the bytes alone do not tell.
    """

    def __init__(self, packed: Any, *, n_features: int) -> None:
        self.n_features = whole_number(n_features, "n_features")
        array = numeric_array(packed, "packed")
        if array.dtype != np.uint8 and array.size:
            if array.dtype.kind not in "iu":
                raise TypeError(f"packed holds {array.dtype}, not bytes; see Bits.from_dense")
            refuse_cells((array < 0) | (array > 255), array, "packed", "a byte is 0 to 255")
        array = np.ascontiguousarray(np.atleast_2d(array), dtype=np.uint8)
        if array.shape[1:] != (size := -(-n_features // 8),):
            raise ValueError(
                f"packed has shape {array.shape}, but {n_features} features take rows of {size} "
                "bytes; for rows of 0 and 1 use Bits.from_dense"
            )
        if n_features % 8 and (stray := array[:, -1] & (0xFF >> n_features % 8)).any():
            row = int(np.argmax(stray > 0))
            raise ValueError(
                f"packed[{row}, {size - 1}] is {array[row, -1]}, which sets a padding bit "
                f"beyond the {n_features} features"
            )
        self.packed: Array = array
        # The labels of a DataFrame, when the rows came from one.
        self.index: Any = None
        self.columns: Any = None

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Stored bytes may be damaged, so they are checked as new ones are.
        Bits.__init__(self, state["packed"], n_features=state["n_features"])
        self.index, self.columns = state["index"], state["columns"]

    @classmethod
    def from_dense(cls, B: Any) -> Bits:
        """Pack rows of 0 and 1. The labels of a DataFrame or a Series are kept."""
        array = np.atleast_2d(numeric_array(B, "B"))
        if array.ndim > 2:
            raise ValueError(f"B has shape {array.shape}, but must be a table of rows and features")
        axes = labels_of(B)
        present = array.astype(bool, copy=False)
        if present is not array:
            refuse_cells(present != array, array, "B", BINARY_REASON, axes)
        bits = cls(np.packbits(present, axis=1), n_features=array.shape[1])
        bits.index, bits.columns = axes
        return bits

    def to_dense(self) -> Array:
        """The rows as a boolean array."""
        require_memory(len(self) * self.n_features, "unpacking the rows", "take a slice of them")
        return np.unpackbits(self.packed, axis=1, count=self.n_features).view(bool)

    @property
    def shape(self) -> tuple[int, int]:
        """Rows and features."""
        return len(self.packed), self.n_features

    def __len__(self) -> int:
        return len(self.packed)

    def __getitem__(self, rows: Any) -> Bits:
        """The chosen rows; one row gives Bits of length 1."""
        if isinstance(rows, tuple):
            if rows[1:] not in ((), (...,), (slice(None),)):
                raise TypeError("Bits are indexed by rows; choose features with measure.on(...)")
            rows = rows[0]
        rows = [rows] if isinstance(rows, int | np.integer) else rows
        bits = Bits(self.packed[rows, :], n_features=self.n_features)
        bits.index, bits.columns = None if self.index is None else self.index[rows], self.columns
        return bits

    def __repr__(self) -> str:
        return f"<Bits: {len(self)} rows of {self.n_features} features>"
