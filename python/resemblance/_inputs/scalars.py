"""Single options: choices and numbers."""

import decimal
import math
import numbers
from collections.abc import Collection
from typing import Any, TypeAlias

import numpy as np

from .errors import plain

Integer: TypeAlias = int | np.integer[Any]
Real: TypeAlias = float | np.floating[Any] | np.integer[Any]


def rounding_noise(dtype: Any) -> float:
    """How far, as a share of their scale, earlier arithmetic may have moved values of this type."""
    dtype = np.dtype(dtype)
    if dtype.kind != "f":
        return 0.0
    return 1e-9 if dtype.itemsize >= 8 else 1e-5


def one_of(value: Any, name: str, choices: Collection[str]) -> str:
    """The choice that `value` names, whatever its case and outer spaces."""
    if isinstance(value, str) and (choice := value.strip().lower()) in choices:
        return choice
    raise ValueError(f"{name} is {value!r}; use one of {', '.join(map(repr, choices))}")


def true_or_false(value: Any, name: str) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def float_type(dtype: Any, name: str) -> np.dtype[Any]:
    """The type that results are asked for in."""
    if (chosen := np.dtype(dtype)) not in (np.float32, np.float64):
        raise TypeError(f"{name} is {chosen}, but must be float32 or float64")
    return chosen


def whole_number(value: Any, name: str, *, least: int = 0) -> int:
    """`value` as an int that is at least `least`."""
    if isinstance(value, bool) or not isinstance(value, int | np.integer):
        raise TypeError(f"{name} must be a whole number, not {value!r}")
    if value < least:
        raise ValueError(f"{name} is {value}, but must be at least {least}")
    return int(value)


def real_number(
    value: Any,
    name: str,
    *,
    least: float = -math.inf,
    most: float = math.inf,
    above: float = -math.inf,
) -> float:
    """`value` as a finite float in [least, most] that is greater than `above`.

    Between two bounds, a value that rounding has pushed just past one is taken to be on it.
    """
    if not isinstance(value, float | numbers.Real | decimal.Decimal):
        raise TypeError(f"{name} must be a number, not {value!r}")
    try:
        number = float(value)
    except OverflowError:
        raise ValueError(f"{name} is too large for a float") from None
    if not least <= number <= most and math.isfinite(span := most - least):
        bound = least if number < least else most
        if abs(number - bound) <= span * rounding_noise(getattr(value, "dtype", float)):
            number = float(bound)
    for fails, need in (
        (not math.isfinite(number), "finite"),
        (number < least, f"at least {least:g}"),
        (number > most, f"at most {most:g}"),
        (number <= above, f"above {above:g}"),
    ):
        if fails:
            raise ValueError(f"{name} is {plain(value)!r}, but must be {need}")
    return number
