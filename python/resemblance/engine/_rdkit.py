"""RDKit's vectors as rows, through the exports that it makes fastest."""

from itertools import chain, islice
from typing import Any

import numpy as np

from .._core import arrays
from .._inputs import Array, InputValueError, place
from .._inputs.tokens import keyed_columns
from ._bits import Bits

# The type of the positions in each kind of count vector.
_COUNTS = {
    "IntSparseIntVect": "<i4",
    "UIntSparseIntVect": "<u4",
    "LongSparseIntVect": "<i8",
    "ULongSparseIntVect": "<u8",
}
_KINDS = ("ExplicitBitVect", "SparseBitVect", *_COUNTS)
_WIDEST_FOLDED = 2**24


def is_rdkit(kind: type) -> bool:
    return kind.__name__ in _KINDS and kind.__module__.startswith("rdkit.")


def read_rdkit(vectors: list[Any], name: str, index: Any) -> Any:
    """`Bits` for explicit bit vectors, and sparse rows for the others."""
    from scipy import sparse

    _require_alike(list(map(type, vectors)), "type", name, index)
    kind = type(vectors[0])
    length = kind.GetLength if kind.__name__ in _COUNTS else kind.GetNumBits
    _require_alike(lengths := list(map(length, vectors)), "length", name, index)
    width = lengths[0]
    if kind.__name__ == "ExplicitBitVect":
        return _bits(vectors, width)
    sizes, positions, values = (_counts if kind.__name__ in _COUNTS else _on_bits)(vectors)
    starts = np.concatenate([[0], np.cumsum(sizes)])
    if width >= 2**31 - 16:
        return keyed_columns(starts, positions, values, width)
    return sparse.csr_array((values, positions.astype(np.int32), starts), (len(vectors), width))


def _require_alike(found: list[Any], what: str, name: str, index: Any) -> None:
    if found.count(found[0]) < len(found):
        at = next(i for i, value in enumerate(found) if value != found[0])
        shown = [getattr(value, "__name__", value) for value in (found[at], found[0])]
        raise InputValueError(
            place(name, [at], [index]),
            f" has the {what} {shown[0]}, and the first vector {shown[1]}; make all in one way",
        )


def _bits(vectors: list[Any], width: int) -> Bits:
    from rdkit import DataStructs

    kind, shape = type(vectors[0]), (len(vectors), -(-width // 8))
    # Both give the same bits. The binary form lists those that are set, which is faster for few.
    if 8 * sum(map(kind.GetNumOnBits, vectors)) < len(vectors) * width and width <= _WIDEST_FOLDED:
        packed = np.zeros(shape, np.uint8)
        arrays.read_rdkit_bits(list(map(kind.ToBinary, vectors)), packed, width)
        return Bits(packed, n_features=width)
    joined = b"".join(map(DataStructs.BitVectToBinaryText, vectors))
    return Bits(np.frombuffer(joined, np.uint8).reshape(shape), n_features=width, bitorder="little")


def _on_bits(vectors: list[Any]) -> tuple[Array, Array, Array]:
    kind = type(vectors[0])
    sizes = list(map(kind.GetNumOnBits, vectors))
    # RDKit ends an iteration with a C++ exception, which costs more than all the items.
    listed = chain.from_iterable(map(islice, map(kind.GetOnBits, vectors), sizes))
    # It gives the positions from 2^31 on as negative numbers.
    positions = np.fromiter(listed, np.int32, sum(sizes)).view(np.uint32)
    return np.array(sizes), positions, np.ones(len(positions), bool)


def _counts(vectors: list[Any]) -> tuple[Array, Array, Array]:
    kind = type(vectors[0])
    entry = np.dtype([("position", _COUNTS[kind.__name__]), ("count", "<i4")])
    # The entries follow a version, the size of a position, the length and the number of entries.
    header = 8 + 2 * entry["position"].itemsize
    parts = [binary[header:] for binary in map(kind.ToBinary, vectors)]
    entries = np.frombuffer(b"".join(parts), entry)
    sizes = np.fromiter(map(len, parts), np.int64) // entry.itemsize
    return sizes, entries["position"], entries["count"].astype(np.float64)
