"""Sets of regions as Python integers, as rows of 64-bit words and as rows of flags."""

from collections.abc import Iterator, Sequence

import numpy as np

from .._inputs import Array


def members(bits: int) -> Iterator[int]:
    """The positions of the set bits, in ascending order."""
    while bits:
        lowest = bits & -bits
        yield lowest.bit_length() - 1
        bits ^= lowest


def rows_of(sets: Sequence[int], words: int) -> Array:
    if words == 1:
        return np.array(sets, np.uint64).reshape(-1, 1)
    packed = b"".join(bits.to_bytes(8 * words, "little") for bits in sets)
    return np.frombuffer(packed, np.uint64).reshape(-1, words)


def integers_of(rows: Array) -> list[int]:
    if rows.shape[1] == 1:
        return rows[:, 0].tolist()
    packed = np.ascontiguousarray(rows).view(f"V{8 * rows.shape[1]}")[:, 0]
    return [int.from_bytes(row, "little") for row in packed.tolist()]


def flags_of(rows: Array, regions: int) -> Array:
    return np.unpackbits(rows.view(np.uint8), axis=1, count=regions, bitorder="little").view(bool)


def rows_of_flags(flags: Array, words: int) -> Array:
    packed = np.zeros((len(flags), 8 * words), np.uint8)
    packed[:, : -(-flags.shape[1] // 8)] = np.packbits(flags, axis=1, bitorder="little")
    return packed.view(np.uint64)


def sizes_of(rows: Array) -> Array:
    return np.bitwise_count(rows).sum(axis=1, dtype=np.int64)
