"""Arrays in the narrowest form that loses nothing."""

from typing import Any

import numpy as np

from .._inputs import Array

# A float holds these powers of ten exactly.
_POWERS_OF_TEN = np.array([float(10**digits) for digits in range(23)])
_DAY, _SECOND = 86_400 * 10**9, 10**9
_SAMPLE = 16


def narrowest(span: float) -> Any:
    """The limits of the least integer type with room for 0 to `span` and a mark for blanks."""
    fitting = (np.iinfo(t) for t in (np.int8, np.int16, np.int32) if span < 2 * np.iinfo(t).max + 1)
    return next(fitting, None)


def packed_codes(codes: Array, greatest: int) -> tuple[Array, float]:
    """Codes from 0 to `greatest` as cells, and the offset that gives them back."""
    limits = narrowest(greatest - 1)
    return (codes + limits.min).astype(limits.dtype), -float(limits.min)


def remainders(numbers: Array, floats: Array) -> Array:
    """What `floats` have rounded off the integers among `numbers`."""
    if numbers.dtype == object:
        rounded_off = np.frompyfunc(lambda n: n - int(float(n)) if type(n) is int else 0, 1, 1)
        return rounded_off(numbers).astype(np.float64)
    # Without its last 11 bits, any 64-bit integer is a float.
    last_bits = numbers & 2047
    return ((numbers - last_bits).astype(np.float64) - floats) + last_bits


def extremes(values: Array) -> tuple[float, float]:
    """The least and greatest value that is not NaN; without any, infinity and minus infinity."""
    least, most = np.fmin.reduce(values, initial=np.inf), np.fmax.reduce(values, initial=-np.inf)
    return float(least), float(most)


def without_decimals(values: Array, size: float, precision: Any) -> tuple[Array, float] | None:
    """Whole numbers, and the least power of ten by which they divide to give `values`, if any.

    Prices in cents subtract exactly, and prices in euros do not. `size` is the greatest magnitude.
    """
    if np.isinf(size):
        size = np.abs(values[np.isfinite(values)]).max(initial=0)
    # With more digits than the type has, any value would pass for a decimal.
    most = 1e15 if precision is np.float64 else 2**31
    powers, unfit = _POWERS_OF_TEN[size <= most / _POWERS_OF_TEN], values
    while True:
        # A few values rule out most powers, before all values are tried.
        sample = unfit[:_SAMPLE, None]
        misses = _differ(np.rint(sample * powers) / powers, sample, precision)
        powers = powers[~misses.any(axis=0)]
        if not powers.size:
            return None
        power = float(powers[0])
        whole = np.rint(values if power == 1 else values * power)
        misses = _differ(whole if power == 1 else whole / power, values, precision)
        if not misses.any():
            return whole, power
        unfit = values[misses]


def _differ(restored: Array, values: Array, precision: Any) -> Array:
    restored = restored.astype(precision, copy=False)
    # Unlike !=, this passes over NaN.
    return (restored < values) | (restored > values)


def in_coarsest_unit(times: Array, tick: int) -> tuple[Array, int]:
    """Counts of `tick` nanoseconds as counts of the longest unit that fits, and its nanoseconds."""
    for unit in (_DAY, _SECOND, 1000):
        step = unit // tick
        if step > 1 and np.array_equal((coarse := times // step) * step, times):
            return coarse, unit
    return times, tick
