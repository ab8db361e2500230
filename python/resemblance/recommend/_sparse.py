"""Choosing rows and columns of compressed sparse rows."""

import numpy as np
from scipy.sparse import csr_array

from .._core import Csr
from .._inputs import Array, Sparse, per_entry


def rows_of(matrix: Sparse, rows: Array) -> Sparse:
    """The chosen rows, with an empty one for each -1."""
    known = rows >= 0
    part = matrix[rows[known]]
    starts = part.indptr[np.append(0, np.cumsum(known))]
    return csr_array((part.data, part.indices, starts), shape=(len(rows), matrix.shape[1]))


def entries_of(matrix: Sparse, rows: Array) -> tuple[Array, Array]:
    """The entries of the chosen rows, with none for a -1, and where each row's begin among them."""
    firsts = matrix.indptr[rows]
    counts = np.where(rows >= 0, matrix.indptr[rows + 1] - firsts, 0)
    starts = np.append(0, np.cumsum(counts))
    return np.arange(starts[-1]) + np.repeat(firsts - starts[:-1], counts), starts


def owners_of(matrix: Sparse) -> Array:
    """The row of each entry."""
    return per_entry(matrix, np.arange(matrix.shape[0]))


def column_of(matrix: Csr, column: int) -> Array:
    """One column as a dense vector, which is all 0 for the column -1."""
    entries = np.flatnonzero(matrix.indices == column)
    values = np.zeros(len(matrix.starts) - 1)
    values[np.searchsorted(matrix.starts, entries, side="right") - 1] = matrix.values[entries]
    return values
