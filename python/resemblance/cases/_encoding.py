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


def without_decimals(values: Array, precision: Any) -> tuple[Array, float] | None:
    """Whole numbers, and the least power of ten by which they divide to give `values`, if any.

    Prices in cents subtract exactly, and prices in euros do not.
    """
    powers, unfit = _POWERS_OF_TEN, values
    with np.errstate(over="ignore"):
        while True:
            # A few values rule out most powers, before all of them are tried.
            misses = _scaled(unfit[:_SAMPLE, None], powers, precision)[1]
            powers = powers[~misses.any(axis=0)]
            if not powers.size:
                return None
            whole, misses = _scaled(values, powers[0], precision)
            if not misses.any():
                return whole, float(powers[0])
            unfit = values[misses]


def _scaled(values: Array, power: Any, precision: Any) -> tuple[Array, Array]:
    """The nearest whole numbers to `values * power`, and which finite values they misstate."""
    whole = values * power
    np.rint(whole, out=whole)
    restored = (whole / power).astype(precision, copy=False)
    # With more digits than the type has, any value would pass for a decimal.
    most = 1e15 if precision is np.float64 else 2**31
    return whole, ((restored != values) | (whole > most) | (whole < -most)) & np.isfinite(values)


def in_coarsest_unit(times: Array, tick: int) -> tuple[Array, int]:
    """Counts of `tick` nanoseconds as counts of the longest unit that fits, and its nanoseconds."""
    for unit in (_DAY, _SECOND, 1000):
        step = unit // tick
        if step > 1 and np.array_equal((coarse := times // step) * step, times):
            return coarse, unit
    return times, tick
