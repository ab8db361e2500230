"""Checks, conversions and labels of arguments that every area shares."""

import math
import numbers
import sys
from collections.abc import Collection, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]


def is_pandas(value: object, kind: str = "DataFrame") -> bool:
    """Whether `value` is of that pandas class, without importing pandas."""
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(value, getattr(pandas, kind, ()))


def is_sparse(value: object) -> bool:
    """Whether `value` is a SciPy sparse array or matrix, without importing SciPy."""
    sparse = sys.modules.get("scipy.sparse")
    return sparse is not None and isinstance(
        value, (getattr(sparse, "sparray", ()), getattr(sparse, "spmatrix", ()))
    )


def labelled(values: Array, rows: Any, columns: Any) -> Any:
    """`values` as a DataFrame if it has any labels."""
    if rows is None and columns is None:
        return values
    import pandas as pd

    return pd.DataFrame(values, index=rows, columns=columns, copy=False)


def plain(value: Any) -> Any:
    """A NumPy scalar as the Python value that prints well in a message."""
    if isinstance(value, np.floating):
        return float(str(value))
    return value.item() if isinstance(value, np.generic) else value


def place(name: str, position: Sequence[Any], axes: Sequence[Any] | None = None) -> str:
    """`X[2, 5]`, with each position replaced by its label where that axis has labels."""
    labels = axes or [None] * len(position)
    keys = [i if axis is None else axis[i] for i, axis in zip(position, labels, strict=True)]
    return f"{name}[{', '.join(repr(plain(key)) for key in keys)}]" if keys else name


def refuse_cells(
    bad: Array, values: Array, name: str, why: str, axes: Sequence[Any] | None = None
) -> None:
    """Raise a ValueError that names the first cell marked `bad`, if there is one."""
    if bad.any():
        position = np.unravel_index(int(np.argmax(bad)), bad.shape)
        raise ValueError(f"{place(name, position, axes)} is {plain(values[position])!r}, but {why}")


def numeric_array(data: Any, name: str) -> Array:
    """`data` as a native, aligned array of booleans, integers or floats, copied only if need be.

    Masked and missing cells become NaN, for the caller to allow or refuse.
    """
    axes = None
    if type(data) is np.ndarray:
        array = data
    elif is_pandas(data) or is_pandas(data, "Series"):
        array, axes = data.to_numpy(), data.axes
        if array.dtype == object:
            array = np.where(data.isna().to_numpy(), np.nan, array)
    elif isinstance(data, np.ma.MaskedArray) and data.mask.any():
        array = np.where(data.mask, np.nan, data.data)
    elif is_sparse(data):
        raise TypeError(f"{name} must be dense here; pass {name}.toarray()")
    else:
        try:
            array = np.asarray(data)
        except ValueError as error:
            raise ValueError(f"{name} has rows of different lengths") from error
    if array.dtype.kind == "O":
        array = _objects_as_numbers(array, name, axes)
    if array.dtype.kind not in "biuf":
        example = f", such as {plain(array.flat[0])!r}" if array.size else ""
        raise TypeError(f"{name} must hold real numbers, not {array.dtype} values{example}")
    if not (array.dtype.isnative and array.flags.aligned):
        array = array.astype(array.dtype.newbyteorder("="))
    return array


def _objects_as_numbers(array: Array, name: str, axes: Sequence[Any] | None) -> Array:
    odd = {kind for kind in set(map(type, array.flat)) if not _is_number_type(kind)}
    if odd:
        position = next(at for at, value in np.ndenumerate(array) if type(value) in odd)
        raise TypeError(
            f"{place(name, position, axes)} is {array[position]!r}, but {name} must hold numbers"
        )
    try:
        return array.astype(np.float64)
    except OverflowError as error:
        raise ValueError(f"{name} holds a whole number too large for a float") from error


def _is_number_type(kind: type) -> bool:
    real = issubclass(kind, numbers.Real) or not issubclass(kind, numbers.Complex)
    return issubclass(kind, np.bool_ | type(None)) or (issubclass(kind, numbers.Number) and real)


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
    if not isinstance(value, float | numbers.Real):
        raise TypeError(f"{name} must be a number, not {value!r}")
    number = float(value)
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
