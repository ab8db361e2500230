"""Rows of packed bits."""

from __future__ import annotations

import gzip
import os
import re
from itertools import chain
from typing import Any

import numpy as np

from .._inputs import (
    Array,
    InputValueError,
    Integer,
    as_series,
    is_pandas,
    numeric_array,
    one_of,
    place,
    plain,
    read_array,
    refuse_cells,
    row_labels,
    whole_number,
)
from .._machine import require_memory
from .._storage import require, stored

BINARY_REASON = (
    "sets hold only 0 and 1; for amounts, pass `X > 0` of an array or a table to count any as "
    "present, and for ids, pass each row as a Python set"
)
_REVERSED_BITS = np.packbits(np.unpackbits(np.arange(256, dtype=np.uint8)), bitorder="little")


def labelled_rows(given: Any, name: str, *, text: bool = False) -> tuple[Array, tuple[Any, Any]]:
    """Dense values, and the labels of their rows and features. A Series is a row with a name."""
    values, axes = read_array(given, name, text=text)
    if len(axes) != 1:
        return values, (axes[0], axes[1]) if axes else (None, None)
    is_named = is_pandas(given, "Series") and given.name is not None
    return values, (_as_index([given.name], 1) if is_named else None, axes[0])


def _as_bytes(packed: Any) -> Any:
    """NumPy would take a bytes object for text."""
    if isinstance(packed, list | tuple) and set(map(type, packed)) == {bytes}:
        return list(map(_as_bytes, packed))
    return np.frombuffer(packed, np.uint8) if isinstance(packed, bytes) else packed


def _as_index(labels: Any, count: int) -> Any:
    import pandas as pd

    index = labels
    if not isinstance(labels, pd.Index):
        index = pd.Index(labels if (column := as_series(labels)) is None else column)
    if len(index) != count:
        raise ValueError(f"labels has {len(index)} names, but there are {count} rows")
    return index


@stored("engine.Bits")
class Bits:
    """Rows of 0 and 1, eight features to a byte.

    Parameters
    ----------
    packed : array of uint8, or list of bytes
        Rows as ``numpy.packbits(B, axis=1, bitorder=bitorder)`` gives them.
    n_features : int
        The number of features in a row, which the bytes alone do not tell.
    bitorder : {"big", "little"}
        Whether a byte's first feature is its highest bit, as by NumPy's default, or its lowest, as
        in RDKit and FPS files. Big rows are not copied.
    labels : sequence, optional
        A name for each row.

    Attributes
    ----------
    packed : array of uint8
        The rows, in big order.
    index, columns : pandas.Index or None
        The labels of the rows and of the features.

    Examples
    --------
    >>> import resemblance as rs
    >>> rs.Bits([[0b011]], n_features=3, bitorder="little").to_dense().tolist()
    [[True, True, False]]
    """

    def __init__(
        self, packed: object, *, n_features: Integer, bitorder: str = "big", labels: Any = None
    ) -> None:
        self.n_features = width = whole_number(n_features, "n_features")
        is_big = one_of(bitorder, "bitorder", ("big", "little")) == "big"
        array = numeric_array(_as_bytes(packed), "packed")
        if array.dtype != np.uint8 and array.size:
            if array.dtype.kind not in "iu":
                raise TypeError(f"packed holds {array.dtype}, not bytes; see Bits.from_dense")
            refuse_cells((array < 0) | (array > 255), array, "packed", "a byte is 0 to 255")
        array = np.ascontiguousarray(np.atleast_2d(array), dtype=np.uint8)
        if array.shape[1:] != (size := -(-width // 8),):
            raise ValueError(
                f"packed has shape {array.shape}, but {width} features take rows of {size} "
                "bytes; for rows of 0 and 1 use Bits.from_dense"
            )
        self.packed: Array = array if is_big else _REVERSED_BITS[array]
        if width % 8 and (stray := self.packed[:, -1] & (0xFF >> width % 8)).any():
            row = int(np.argmax(stray > 0))
            raise InputValueError(
                place("packed", (row, size - 1)),
                f" is {array[row, -1]}, which sets a padding bit beyond the {width} features; "
                f"correct n_features, or pass bitorder={'little' if is_big else 'big'!r}",
            )
        self.index: Any = None if labels is None else _as_index(labels, len(array))
        self.columns: Any = None

    def _to_state(self) -> dict[str, Any]:
        return {
            "packed": self.packed,
            "n_features": self.n_features,
            "index": self.index,
            "columns": self.columns,
        }

    @classmethod
    def _from_state(cls, *, packed: Array, n_features: int, index: Any, columns: Any) -> Bits:
        bits = cls(packed, n_features=n_features, labels=index)
        require(columns is None or len(columns) == n_features, "its columns do not fit its rows")
        bits.columns = columns
        return bits

    @classmethod
    def from_dense(cls, B: object) -> Bits:
        """Pack rows of 0 and 1.

        Parameters
        ----------
        B : array or table
            Its labels are kept. A Series is one row.

        Returns
        -------
        Bits

        Examples
        --------
        >>> import resemblance as rs
        >>> rs.Bits.from_dense([[1, 0, 1], [0, 0, 1]])
        <Bits: 2 rows of 3 features>
        """
        array, axes = labelled_rows(B, "B")
        array = np.atleast_2d(array)
        if array.ndim > 2:
            raise ValueError(f"B has shape {array.shape}, but must be a table of rows and features")
        present = array.astype(bool, copy=False)
        if present is not array and (bad := present != array).any():
            refuse_cells(np.isnan(array), array, "B", "sets have no gaps; fill or drop it", axes)
            remedy = "for amounts, pass `B > 0`, and for ids, use Bits.from_indices"
            refuse_cells(bad, array, "B", f"sets hold only 0 and 1; {remedy}", axes)
        bits = cls(np.packbits(present, axis=1), n_features=array.shape[1])
        bits.index, bits.columns = axes
        return bits

    @classmethod
    def from_indices(cls, indices: Any, *, n_features: Integer, labels: Any = None) -> Bits:
        """Pack rows that each list the positions of their ones.

        Parameters
        ----------
        indices : list or column of collections of int
            Positions count from 0, in any order, and a repeat counts once.
        n_features : int
        labels : sequence, optional
            A name for each row; by default the index of a pandas Series.

        Returns
        -------
        Bits

        Examples
        --------
        >>> import resemblance as rs
        >>> rs.Bits.from_indices([[0, 2], []], n_features=3).to_dense().tolist()
        [[True, False, True], [False, False, False]]
        """
        width = whole_number(n_features, "n_features")
        if (column := as_series(indices)) is not None:
            labels = row_labels(indices, column) if labels is None else labels
            indices = column.tolist()
        try:
            sizes = np.fromiter(map(len, indices), np.intp)
        except TypeError:
            raise TypeError(
                "indices must hold a list of positions for each row; for one row, pass [indices]"
            ) from None
        if any(hasattr(kind, "ToBinary") for kind in set(map(type, indices))):
            raise TypeError(
                "indices holds RDKit's vectors, which list bits and not positions; search them "
                "as they are, or pass each one's .GetOnBits()"
            )
        listed = list(chain.from_iterable(indices))
        rows = np.repeat(np.arange(len(sizes)), sizes)
        odd = {
            k for k in set(map(type, listed)) if k is bool or not issubclass(k, int | np.integer)
        }
        if odd or (listed and not 0 <= min(listed) <= max(listed) < width):
            at = next(i for i, v in enumerate(listed) if type(v) in odd or not 0 <= v < width)
            raise InputValueError(
                place("indices", [rows[at]]),
                f" holds {plain(listed[at])!r}, but positions are integers, 0 to {width - 1}",
            )
        shape = len(sizes), -(-width // 8)
        require_memory(shape[0] * shape[1], "packing the rows", "pass them as Python sets instead")
        packed, ones = np.zeros(shape, np.uint8), np.array(listed, np.int64)
        np.bitwise_or.at(packed, (rows, ones // 8), (0x80 >> ones % 8).astype(np.uint8))
        return cls(packed, n_features=width, labels=labels)

    @classmethod
    def from_fps(cls, path: str | os.PathLike[str]) -> Bits:
        """Read fingerprints in chemfp's FPS format. Their ids become the labels.

        Parameters
        ----------
        path : str or path
            A name that ends in ".gz" is read through gzip.

        Returns
        -------
        Bits

        Examples
        --------
        >>> import pathlib, tempfile
        >>> import resemblance as rs
        >>> path = pathlib.Path(tempfile.mkdtemp(), "two.fps")
        >>> _ = path.write_text("#FPS1\\n#num_bits=12\\n0300\\twater\\n0108\\tsalt\\n")
        >>> rs.Bits.from_fps(path).index.tolist()
        ['water', 'salt']
        """
        name = os.fspath(path)
        with (gzip.open if name.lower().endswith(".gz") else open)(
            name, "rt", encoding="utf-8-sig"
        ) as file:
            lines = file.read().split("\n")
        header = dict(line[1:].partition("=")[::2] for line in lines if line.startswith("#"))
        records = {
            number: line.split("\t", 2)
            for number, line in enumerate(lines, 1)
            if line.strip() and not line.startswith("#")
        }
        # Without num_bits, the format takes every bit of the first record for a feature.
        stated = header.get("num_bits", str(4 * len(next(iter(records.values()), [""])[0]))).strip()
        if not stated.isdecimal():
            raise ValueError(f"{name} has #num_bits={stated}, but it must be a whole number")
        size = -(-int(stated) // 8)
        hexadecimal = re.compile(f"[0-9a-fA-F]{{{2 * size}}}").fullmatch
        for number, fields in records.items():
            if len(fields) < 2 or not hexadecimal(fields[0]):
                raise ValueError(
                    f"line {number} of {name} is {lines[number - 1]!r:.60}, but a record of "
                    f"{stated} bits is {2 * size} hexadecimal digits, a tab and an id"
                )
        joined = bytes.fromhex("".join(fields[0] for fields in records.values()))
        packed = np.frombuffer(joined, np.uint8).reshape(len(records), size)
        if int(stated) % 8 and (stray := packed[:, -1] >> int(stated) % 8).any():
            number = list(records)[np.argmax(stray > 0)]
            raise ValueError(f"line {number} of {name} sets a bit beyond its #num_bits={stated}")
        ids = [fields[1].strip() for fields in records.values()]
        return cls(packed, n_features=int(stated), bitorder="little", labels=ids)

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
