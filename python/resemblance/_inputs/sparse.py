"""SciPy's sparse matrices, checked, and in the form that compiled calls take."""

import sys
from typing import Any, TypeAlias

import numpy as np

from .._core import Csr
from .arrays import read_array
from .errors import Array

Sparse: TypeAlias = Any
_VALUE_TYPES = frozenset(map(np.dtype, "?fd"))


def is_sparse(value: object) -> bool:
    """Whether `value` is a SciPy sparse array or matrix, without importing SciPy."""
    sparse = sys.modules.get("scipy.sparse")
    return isinstance(value, (getattr(sparse, "sparray", ()), getattr(sparse, "spmatrix", ())))


def checked_sparse(matrix: Sparse, name: str) -> Sparse:
    """A new CSR, CSC or COO container of the same entries, whose indices SciPy can trust."""
    from scipy import sparse

    try:
        if matrix.format in ("csr", "csc"):
            matrix = type(matrix)((matrix.data, matrix.indices, matrix.indptr), shape=matrix.shape)
            matrix.check_format(full_check=True)
            if (np.diff(matrix.indptr) < 0).any():
                raise ValueError("its index pointers decrease")
        else:
            matrix = matrix.tocoo()
            matrix = sparse.coo_array((matrix.data, matrix.coords), shape=matrix.shape)
    except ValueError as error:
        raise ValueError(f"{name} is a damaged sparse matrix: {error}") from error
    matrix.data = read_array(matrix.data, name).values
    return matrix


def _is_canonical(matrix: Sparse) -> bool:
    """By one compiled check, since those of SciPy take most of a small call."""
    if matrix.format != "csr" or matrix.ndim != 2 or matrix.shape[1] >= 2**31:
        return False
    values, starts = matrix.data, matrix.indptr
    is_plain = type(values) is np.ndarray and values.dtype in _VALUE_TYPES and values.flags.aligned
    if not (is_plain and matrix.indices.dtype == starts.dtype == np.int32):
        return False
    try:
        rows = Csr(starts.astype(np.int64), matrix.indices, values, matrix.shape[1])
    except ValueError:
        return False
    return len(starts) == matrix.shape[0] + 1 and rows.ascending and values.all()


def canonical_csr(matrix: Sparse, name: str, shape: tuple[int, int] | None = None) -> Sparse:
    """Booleans or floats, sorted, with repeats summed and zeros dropped; copied only if need be."""
    from scipy import sparse

    if shape in (None, matrix.shape) and _is_canonical(matrix):
        return with_values(matrix, matrix.data)
    matrix = checked_sparse(matrix, name)
    if matrix.dtype.char not in "?fd":
        matrix.data = matrix.data.astype(np.float64)
    matrix = sparse.csr_array(matrix.reshape(shape or matrix.shape))
    if not (matrix.has_canonical_format and matrix.data.all()):
        matrix = matrix.copy()
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
    return matrix


def compressed(matrix: Sparse, dtype: Any = None) -> Csr:
    """CSR rows for compiled calls. Their indices are checked here, so keep the result for reuse."""
    return Csr(
        starts=np.ascontiguousarray(matrix.indptr, np.int64),
        indices=np.ascontiguousarray(matrix.indices, np.int32),
        values=np.ascontiguousarray(matrix.data, dtype),
        columns=matrix.shape[1],
    )


def with_values(matrix: Sparse, values: Array) -> Sparse:
    """CSR rows of the same pattern with other values."""
    from scipy import sparse

    if type(matrix) is not sparse.csr_array or values.shape != matrix.data.shape:
        return sparse.csr_array((values, matrix.indices, matrix.indptr), shape=matrix.shape)
    # The constructor would check the pattern again, which takes most of a small call.
    other = object.__new__(sparse.csr_array)
    vars(other).update(vars(matrix), data=values)
    return other


def per_entry(matrix: Sparse, of_rows: Array) -> Array:
    """For each entry of CSR rows, the value that its row has in `of_rows`."""
    return np.repeat(of_rows, np.diff(matrix.indptr))
