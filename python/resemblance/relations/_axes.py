"""One list of objects for both axes of a table."""

from typing import Any

import numpy as np

from .._inputs import Array, Labels, match_labels, plain, unite_labels, with_gaps
from .._machine import require_memory
from .cells import is_numbering, is_unnamed

_READING_HINT = (
    "read a file with pandas.read_csv(path, index_col=0), its sep= if not a comma, and skiprows= "
    "for any title"
)
_LINKS_HINT = "For a table of links, pass directed=True, or directed=False if they go both ways"


def aligned(values: Array, rows: Any, columns: Any, *, unite: bool | None) -> tuple[Array, Any]:
    """The table without blank lines and with its columns in the order of its rows, and its labels.

    With `unite`, an object that only one axis names gets empty cells on the other. It is None for
    a call that has no `directed=` to ask for that.
    """
    if rows is None or columns is None:
        if len(values) != values.shape[1]:
            n, m = values.shape
            spare = f"row {m}" if n > m else f"column {n}"
            raise ValueError(
                f"S has {n} rows and {m} columns, but must be square: {spare} has no mirror"
            )
        return values, columns if rows is None else rows
    if rows.equals(columns) and (
        rows.dtype.kind in "iu" or not any(map(is_unnamed, rows.tolist()))
    ):
        return values, rows
    values, rows = _without_blank_rows(values, rows, "row")
    transposed, columns = _without_blank_rows(values.T, columns, "column")
    values = transposed.T
    try:
        order = match_labels(rows, columns, "the rows of S", "the columns of S")
    except ValueError as error:
        mismatch = str(error)
    else:
        return values if order is None else values[:, order], rows
    return _on_other_labels(values, rows, columns, unite, mismatch)


def _on_other_labels(
    values: Array, rows: Any, columns: Any, unite: bool | None, mismatch: str
) -> tuple[Array, Any]:
    """`aligned` for axes that do not name the same objects."""
    import pandas as pd

    united, position = unite_labels([rows, columns], "S")
    down, across = ([position[label] for label in Labels(axis).labels] for axis in (rows, columns))
    for axis, positions in (("rows", down), ("columns", across)):
        if len(set(positions)) < len(positions):
            twice = plain(united[np.bincount(positions).argmax()])
            raise ValueError(f"{twice!r} is among the {axis} of S twice; keep or rename one")
    is_square, overlap = len(down) == len(across), bool(set(down) & set(across))
    is_lower, is_upper = _is_triangle(values, down, across), _is_triangle(values.T, across, down)

    for numbered, named in ((rows, columns), (columns, rows)):
        if is_square and is_numbering(numbered):
            if overlap and (unite or is_lower or is_upper):
                raise ValueError(
                    "an axis of S runs 0, 1, 2, ..., which may be labels or mere positions; if "
                    "they are labels, pass S.rename_axis(index='from', columns='to'), and if not, "
                    "give it the labels of the other axis with set_axis"
                )
            return values, named
    if not (unite or is_lower or is_upper):
        if not is_square:
            sizes = f"{len(down)} rows and {len(across)} columns"
            mismatch = f"S has {sizes}, but must be square: {mismatch}"
        if not overlap:
            mismatch += f" ({_READING_HINT})"
        raise ValueError(mismatch if unite is None else f"{mismatch}. {_LINKS_HINT}")
    if is_lower and not unite:
        # The object that has no row comes first.
        united = united[-1:] + united[:-1]
        down, across = ([(at + 1) % len(united) for at in axis] for axis in (down, across))
    shape, given = (len(united),) * 2, np.ix_(down, across)
    require_memory(17 * len(united) ** 2, "S with all objects on both axes", "use fewer objects")
    square, missing = np.zeros(shape, values.dtype), np.ones(shape, bool)
    square[given], missing[given] = values, False
    return with_gaps(square, missing), pd.Index(united)


def _is_triangle(values: Array, down: list[int], across: list[int]) -> bool:
    """Whether this is a whole lower triangle, less the diagonal's empty row and column."""
    shifted = len(down) == len(across) > 1 and down[:-1] == across[1:]
    return shifted and np.array_equal(~np.isnan(values), np.tri(len(down), dtype=bool))


def _without_blank_rows(values: Array, labels: Any, line: str) -> tuple[Array, Any]:
    unnamed = np.array([is_unnamed(label) for label in labels.tolist()], dtype=bool)
    if unnamed.any():
        if (used := unnamed & ~np.isnan(values).all(axis=1)).any():
            raise ValueError(
                f"{line} {used.argmax()} of S has values but no label; {_READING_HINT}"
            )
        values, labels = values[~unnamed], labels[~unnamed]
        if labels.dtype.kind == "f" and (labels % 1 == 0).all():
            # A blank line turns a file's whole-number labels into floats.
            labels = labels.astype(np.int64)
    if any(isinstance(label, str) and label != label.strip() for label in labels):
        labels = labels.map(lambda label: label.strip() if isinstance(label, str) else label)
    return values, labels
