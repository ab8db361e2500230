"""Values in the types that the kernels take: unsigned integers, float32 and float64."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from .. import _core
from .._inputs import Array, refuse_cells, rounding_noise
from .._jobs import Job, part_of

Restore: TypeAlias = Callable[[Array], Array]

# Below this many cells, finding the range of integers costs more than narrower ones save.
_WORTH_NARROWING = 4096


def as_keys(values: Array) -> Array:
    """A contiguous array for the kernels, whose cells are equal where those of `values` are."""
    if values.dtype.kind != "f":
        return np.ascontiguousarray(values).view(f"u{values.itemsize}")
    if values.itemsize > 8:
        return np.ascontiguousarray(np.where(np.isnan(values), np.nan, _ranked([values])[0][0]))
    return np.ascontiguousarray(values, np.float32 if values.itemsize == 2 else None)


def ordered_keys(arrays: Sequence[Array], *, narrow: bool = True) -> tuple[list[Array], Restore]:
    """Arrays of one dtype as keys in the same order, and the way back from keys to values.

    With `narrow`, integers get the narrowest type that holds their range, which is the fastest.
    """
    dtype = arrays[0].dtype
    if dtype.kind == "f":
        if dtype.itemsize > 8:
            return _ranked(arrays)
        return [as_keys(array) for array in arrays], lambda keys: keys.astype(dtype, copy=False)
    narrow = narrow and dtype.itemsize > 1 and min(a.size for a in arrays) >= _WORTH_NARROWING
    if dtype.kind != "i" and not narrow:
        return [as_keys(array) for array in arrays], lambda keys: keys.view(dtype)
    least, greatest = np.iinfo(dtype).min, np.iinfo(dtype).max
    if narrow:
        least, greatest = min(int(a.min()) for a in arrays), max(int(a.max()) for a in arrays)
    key, offset = np.min_scalar_type(greatest - least), dtype.type(least)
    # Both ways wrap around, and so are exact.
    return (
        [np.subtract(a, offset, dtype=key, casting="unsafe", order="C") for a in arrays],
        lambda keys: np.add(keys, offset, dtype=dtype, casting="unsafe"),
    )


def reversed_order(values: Array) -> Array:
    """Values whose order is the reverse of that of `values`, and the other way round. Exact."""
    return -values if values.dtype.kind == "f" else ~values


def _ranked(arrays: Sequence[Array]) -> tuple[list[Array], Restore]:
    distinct = np.unique(np.concatenate([array.ravel() for array in arrays]))
    return [as_keys(np.searchsorted(distinct, array)) for array in arrays], distinct.__getitem__


def extent(values: Array, job: Job) -> tuple[Any, Any]:
    """The least and the greatest value, which are NaN if any is; 0 and 0 without values."""
    if not values.size:
        return 0, 0
    stored = values.T if values.flags.f_contiguous else values
    if values.dtype.char in "fd" and stored.flags.c_contiguous:
        found = _core.arrays.survey(stored, part_of(job, 0, 0))
        if found.finite:
            return found.least, found.greatest
    return values.min(), values.max()


def within_unit(values: Array, name: str, axes: Sequence[Any], user: str, job: Job) -> Array:
    """`values` in [0, 1], as `user` needs. Those that rounding has pushed out are put back."""
    least, greatest = extent(values, job)
    if least >= 0 and greatest <= 1:
        return values
    noise = 4 * rounding_noise(values.dtype)
    why = f"{user} needs values from 0 to 1; rescale {name}"
    refuse_cells(~((values >= -noise) & (values <= 1 + noise)), values, name, why, axes)
    return values.clip(0, 1)
