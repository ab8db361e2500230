"""The product of two plain matrices under a t-norm, and what that t-norm needs of them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import _core
from .._core.relations import TNorm
from .._inputs import Array, one_of, refuse_cells
from .._jobs import Job
from .._machine import require_memory
from ._keys import Restore, extent, max_min_keys, ordered_keys, within_unit
from .cells import Levels

MIN = TNorm.min
_TNORMS = {"min": MIN, "product": TNorm.product, "lukasiewicz": TNorm.lukasiewicz}
_WORTH_PACKING = 64


def named_tnorm(name: str, levels: Levels | None) -> TNorm:
    norm = _TNORMS[one_of(name, "tnorm", _TNORMS)]
    if levels is not None and norm != MIN:
        raise ValueError(f"tnorm is {name!r}, but levels have only an order; use tnorm='min'")
    return norm


def checked_for(
    values: Array, name: str, axes: Sequence[Any], norm: TNorm, job: Job
) -> tuple[Array, bool]:
    """The values, if the t-norm can take them, and whether any float among them is negative."""
    if norm == MIN and values.dtype.kind != "f":
        return values, False
    least, greatest = extent(values, job)
    if least != least:
        why = "every cell needs a value; relations.complete fills in a triangle or a diagonal"
        refuse_cells(np.isnan(values), values, name, why, axes)
    if norm != MIN and (least < 0 or greatest > 1):
        return within_unit(values, name, axes, f"tnorm={norm.name!r}", job), False
    return values, bool(least < 0)


def computable(values: Array, norm: TNorm) -> Array:
    """Extended floats can be ordered as they are, but arithmetic is done in float64."""
    return values.astype(np.float64) if norm != MIN and values.itemsize > 8 else values


def in_one_type(a: Array, b: Array) -> tuple[Array, Array]:
    if a.dtype == b.dtype:
        return a, b
    dtype = np.promote_types(a.dtype, b.dtype)
    if dtype.kind == "f" and "f" not in (a.dtype.kind, b.dtype.kind):
        # A minimum with a signed value fits that type, where NumPy's float would round it.
        dtype, top = np.dtype(np.int64), np.uint64(2**63 - 1)
        a, b = (np.minimum(m, top) if m.dtype.kind == "u" else m for m in (a, b))
    return a.astype(dtype, copy=False), b.astype(dtype, copy=False)


def keys_for(arrays: list[Array], norm: TNorm, job: Job) -> tuple[list[Array], Restore]:
    """Keys for the product of the first array and the last, and the way back to values."""
    if norm == MIN:
        return max_min_keys(arrays, arrays[-1].shape[1], job)
    return ordered_keys([computable(array, norm) for array in arrays])


def product_of(a: Array, b: Array, norm: TNorm, negative: bool, job: Job) -> Array:
    shape = len(a), b.shape[1]
    cells = shape[0] * shape[1] + a.size + 2 * b.size
    needed = cells * np.promote_types(a.dtype, b.dtype).itemsize
    require_memory(needed, "the composition", "compose a band of rows at a time")
    if a.dtype != b.dtype:
        # A cast to floats can only bring in negative values from signed integers.
        negative = negative or "i" in (a.dtype.kind, b.dtype.kind)
        a, b = in_one_type(a, b)
    dtype = a.dtype
    if not (a.size and b.size):
        return np.zeros(shape, dtype)
    if not (a.flags.c_contiguous or b.flags.c_contiguous) and a.flags.f_contiguous:
        turned = b.T
        return product_of(turned, turned if b is a else a.T, norm, negative, job).T
    if dtype.kind == "b" and shape[1] > _WORTH_PACKING:
        masks, bits = np.negative(a, dtype=np.uint8, order="C"), np.packbits(b, axis=1)
        packed = _core.relations.compose(masks, bits, TNorm.bits, False, job)
        return np.unpackbits(packed, axis=1, count=shape[1]).view(bool)
    keys, restore = keys_for([a] if b is a else [a, b], norm, job)
    negative = negative and norm == MIN
    found = _core.relations.compose(keys[0], keys[-1], norm, negative, job)
    return restore(found).astype(dtype, copy=False)
