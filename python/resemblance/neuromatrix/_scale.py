"""The scale that a table's numbers imply, or that bins give it."""

import math
from typing import Any

import numpy as np

from .._inputs import Array, rounding_noise
from .._machine import TooLargeError

MOST_LEVELS = 255
_FIRST_CELLS = 4096
_SIX_DECIMALS = 2e-6


def require_few_levels(count: int, finding: str) -> None:
    if count > MOST_LEVELS:
        raise TooLargeError(
            f"{finding}, but a scale has at most {MOST_LEVELS} levels; "
            "cut the values into fewer, such as bins=10"
        )


def implied_scale(values: Array, least: Any, greatest: Any) -> tuple[Array, Array]:
    """The levels, and each value's position among them. Neither depends on the unit.

    The step is the greatest common divisor of the gaps between values. If that gives too many
    levels, they are the distinct values.
    """
    is_exact = max(-float(least), float(greatest)) < 2**53
    if values.dtype.kind == "f" and is_exact and (np.rint(values) == values).all():
        # Empty cells turn whole numbers into floats, which the result need not keep.
        values = values.astype(np.int64)
    if values.dtype.kind != "f" and (found := _whole_steps(values, int(least), int(greatest))):
        return found
    distinct = _without_near_repeats(np.unique(values))
    require_few_levels(len(distinct), f"S has {len(distinct):,} distinct values")
    ranks = np.searchsorted(distinct, values, side="right") - 1
    if values.dtype.kind == "f" and len(distinct) > 2 and (found := _even_steps(distinct)):
        levels, positions = found
        return levels, positions[ranks]
    return distinct, ranks


def _whole_steps(values: Array, least: int, greatest: int) -> tuple[Array, Array] | None:
    span = greatest - least
    # This may wrap around, and stays exact.
    gaps = np.subtract(
        values, values.dtype.type(least), dtype=np.min_scalar_type(span), casting="unsafe"
    )
    # The first cells nearly always prove that the step is 1.
    is_one = span <= 1 or np.gcd.reduce(gaps.flat[:_FIRST_CELLS]) == 1
    step = 1 if is_one else int(np.gcd.reduce(gaps, axis=None))
    if span // step >= MOST_LEVELS:
        return None
    return np.array(
        range(least, greatest + 1, step), values.dtype
    ), gaps if is_one else gaps // step


def _without_near_repeats(distinct: Array) -> Array:
    """Values that only rounding parts, as 0.1 + 0.2 from 0.3, are one level: the least of them."""
    if distinct.dtype.kind != "f":
        return distinct
    sizes = abs(distinct)
    with np.errstate(over="ignore", under="ignore"):
        # Near 0, noise goes by the greatest value, unless that may be a stand-in for infinity.
        slack = 4 * rounding_noise(distinct.dtype) * sizes.clip(min=min(sizes.max(), 1))
        is_first = np.append(True, np.diff(distinct) > slack[1:])
        widths = distinct[np.roll(is_first, -1)] - distinct[is_first]
    # Values that lie densely over a wide range are no repeats.
    return distinct[is_first] if (widths <= 4 * slack[is_first]).all() else distinct


def _even_steps(distinct: Array) -> tuple[Array, Array] | None:
    """The fewest evenly spaced levels that include `distinct`, and where those stand on them."""
    reach = abs(distinct).max()
    offsets = (distinct / reach).astype(np.float64) - float(distinct[0] / reach)
    # A file may hold the values to six decimals, or they may have passed through float32.
    slack = max(4 * rounding_noise(distinct.dtype) / offsets[-1], _SIX_DECIMALS)
    counts = np.arange(len(distinct) - 1, MOST_LEVELS)[:, None]
    along = counts * (offsets / offsets[-1])
    positions = np.rint(along)
    fits = (abs(along - positions) <= counts * slack).all(axis=1) & np.diff(positions).all(axis=1)
    if not fits.any():
        return None
    positions = positions[fits.argmax()].astype(np.intp)
    shares = np.linspace(0, 1, positions[-1] + 1, dtype=distinct.dtype)
    # A level between the values is to read 0.3, not 0.30000000000000004.
    digits = min(np.finfo(distinct.dtype).precision, 12) - math.floor(np.log10(reach))
    levels = distinct[0] * (1 - shares) + distinct[-1] * shares
    levels[:] = [round(level, digits) for level in levels.tolist()]
    levels[positions] = distinct
    return (levels, positions) if (levels[1:] > levels[:-1]).all() else None


def binned(values: Array, least: float, greatest: float, bins: int) -> tuple[Array, Array]:
    """The bins' middles, and each value's bin. A bin includes its lower edge."""
    if least == greatest:
        return np.array([least]), np.zeros(values.shape)
    # A power of two brings huge and tiny values near 1, where the arithmetic is safe.
    exponent = int(np.frexp(max(-least, greatest))[1])
    low, high = np.ldexp([least, greatest], -exponent)
    middles = np.ldexp(low + (np.arange(bins) + 0.5) * (high - low) / bins, exponent)
    along = (np.ldexp(values.astype(np.float64), -exponent) - low) * (bins / (high - low))
    # 0.3 lies on the edge of a tenth, though in binary it is a shade below.
    slack = bins * max(rounding_noise(values.dtype), rounding_noise(float))
    return middles, np.minimum(along + slack, bins - 1)
