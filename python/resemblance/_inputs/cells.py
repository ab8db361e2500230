"""Cells as people keep them: blanks, and numbers that are written as text."""

import decimal
import math
import sys
from typing import Any

import numpy as np

from .errors import Array

_DASHES = ("-", "–", "—")


def is_blank(value: Any) -> bool:
    """Whether a cell is empty: None, NaN, NaT, NA, masked, or text that is all spaces."""
    if isinstance(value, str):
        return not value.strip()
    if isinstance(value, float | np.generic | decimal.Decimal):
        return bool(value != value)
    pandas = sys.modules.get("pandas")
    if pandas and (value is pandas.NA or value is pandas.NaT):
        return True
    return value is None or (isinstance(value, np.ndarray) and value is np.ma.masked)


def number_in(cell: Any) -> float | None:
    """The number that a cell holds or spells, or None. A blank is NaN, and so is a lone dash."""
    if is_blank(cell) or (isinstance(cell, str) and cell.strip() in _DASHES):
        return math.nan
    # float() would read the text "1_0" as ten, and drop a NumPy number's imaginary part.
    if (isinstance(cell, str) and "_" in cell) or isinstance(cell, np.ndarray | np.complexfloating):
        return None
    try:
        return float(cell)
    except (TypeError, ValueError, OverflowError):
        return None


def numbers_in(cells: Any) -> tuple[Array, Array]:
    """`number_in` for each cell of an array or a Series, and a mask of those that hold none."""
    import pandas as pd

    codes, distinct = pd.factorize(cells.ravel() if isinstance(cells, np.ndarray) else cells)
    # A missing cell has the code -1, which picks the last entry.
    found = [*map(number_in, distinct.tolist()), math.nan]
    codes = codes.reshape(cells.shape)
    return np.array(found, float)[codes], np.array([number is None for number in found])[codes]
