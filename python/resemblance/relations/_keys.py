"""Values in the types that the kernels take: unsigned integers, float32 and float64."""

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from .. import _core
from .._inputs import Array, refuse_cells, rounding_noise
from .._jobs import Job, part_of
from .._machine import memory_limit

Restore: TypeAlias = Callable[[Array], Array]

# Below this many cells, finding the range of integers costs more than narrower ones save.
_WORTH_NARROWING = 4096
# Rough nanoseconds for a step of the max-min kernel, by the bytes of a key.
_STEP, _STEP_WITH_AVX512 = {8: 0.088, 4: 0.024, 2: 0.012}, {8: 0.02, 4: 0.012, 2: 0.006}
# The same for a cell that is ranked by hashing or by sorting, and for one that is restored.
_HASHING, _SORTING, _RESTORING = 6, 30, 3
_FEWEST_STEPS_TO_RANK = 1 << 22
# Hashing gives up at one distinct value in this many steps, which bounds what it can waste.
_STEPS_PER_VALUE = 1 << 14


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


def max_min_keys(arrays: Sequence[Array], columns: int, job: Job) -> tuple[list[Array], Restore]:
    """`ordered_keys` for a product of the first array with so many columns.

    Floats become ranks, which are narrower, where the product is long enough to pay for that.
    """
    keys, restore = ordered_keys(arrays)
    steps, itemsize = keys[0].size * columns, keys[0].itemsize
    if steps < _FEWEST_STEPS_TO_RANK or keys[0].dtype.kind != "f":
        return keys, restore
    step = _STEP_WITH_AVX512 if _core.active_isa() == _core.Isa.avx512 else _STEP
    cells, results = sum(key.size for key in keys), len(keys[0]) * columns

    def pays(rank_bytes: int, each_cell: float) -> bool:
        return (
            steps * (step[itemsize] - step[rank_bytes]) > cells * each_cell + results * _RESTORING
        )

    found, most = None, min(steps // _STEPS_PER_VALUE, 1 << 16)
    if pays(2, _HASHING) and _may_have_few_values(keys[0], most):
        found = _core.relations.rank_few(keys, most, part_of(job, 0, 0))
    if (
        not found
        and pays(4, _SORTING)
        and cells < 2**32
        and 48 * cells + 12 * results < memory_limit()
    ):
        found = _core.relations.rank_all(keys, part_of(job, 0, 0))
    if not found:
        return keys, restore
    ranks, values = found
    parts = np.split(ranks.astype(np.uint8) if len(values) <= 256 else ranks, [keys[0].size])
    return (
        [part.reshape(key.shape) for part, key in zip(parts, keys, strict=False)],
        lambda ranked: restore(_core.relations.unrank(ranked, values, part_of(job, 1, 1))),
    )


def _may_have_few_values(values: Array, most: int) -> bool:
    """With at most `most` values, a sample of 8 √most cells is expected to hold 30 repeats."""
    sample = values.ravel()[:: values.size // (8 * math.isqrt(most)) | 1]
    return len(sample) - len(np.unique(sample)) >= 8


def as_floats(values: Array, last: Any) -> tuple[Array, Restore]:
    """`values` and then `last` as floats in the same order, and the way back to equal values."""
    values = np.append(values, values.dtype.type(last))
    is_long = values.dtype.kind != "f" and max(int(values.max()), -int(values.min())) > 2**53
    if values.itemsize <= 8 and not is_long:
        return values.astype(np.promote_types(values.dtype, np.float32), copy=False), lambda v: v
    (ranks,), restore = _ranked([values])
    return ranks.astype(np.float64), lambda floats: restore(floats.astype(np.intp))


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
        found = _core.arrays.survey(
            stored if stored.ndim == 2 else stored[None], part_of(job, 0, 0)
        )
        if found.finite:
            return found.least, found.greatest
    return values.min(), values.max()


def within_unit(values: Array, name: str, axes: Sequence[Any], user: str, job: Job) -> Array:
    """`values` in [0, 1], as `user` needs. Those that rounding has pushed out are put back."""
    least, greatest = extent(values, job)
    if least >= 0 and greatest <= 1:
        return values
    outside, why = outside_unit(values, name, user)
    refuse_cells(outside, values, name, why, axes)
    return values.clip(0, 1)


def outside_unit(values: Array, name: str, user: str) -> tuple[Array, str]:
    """Which values miss [0, 1] by more than rounding, and what to say of them."""
    noise = 4 * rounding_noise(values.dtype)
    inside = (values >= -noise) & (values <= 1 + noise)
    return ~inside, f"{user} needs values from 0 to 1; rescale {name}"
