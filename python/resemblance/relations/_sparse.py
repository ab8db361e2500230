"""Products, transitivity and best paths of sparse relations, in work that follows their links."""

from typing import Any

import numpy as np

from .. import _core
from .._core.relations import TNorm
from .._inputs import Array, Sparse, compressed, is_sparse, refuse_cells, with_values
from .._jobs import Job, part_of
from .._machine import memory_limit, require_memory
from ._keys import as_floats, ordered_keys, outside_unit
from ._links import refuse_entries
from ._products import MIN, checked_for, computable, in_one_type, product_of

# Rough nanoseconds: for a pair of entries in the sparse kernel; for each byte of a pair of cells in
# the dense one; and for a cell on its way to the dense form or back.
_SPARSE_STEP, _DENSE_STEP, _DENSE_CELL = 3.0, 0.006, 10.0
_NO_LIMIT = 2**63 - 1
_ALWAYS_FITS = 1 << 24


def checked_links(values: Any, name: str, axes: Any, norm: TNorm, job: Job) -> Any:
    """`checked_for`, for a sparse matrix or for the dense array that it is composed with."""
    if not is_sparse(values):
        values = checked_for(values, name, axes, norm, job)[0]
        why = "a sparse relation takes no negative partner; make both dense with toarray()"
        refuse_cells(values < 0, values, name, why, axes)
        return values.astype(np.float32) if values.dtype == np.float16 else values
    if norm == MIN or values.data.max(initial=0) <= 1:
        return values
    outside, why = outside_unit(values.data, name, f"tnorm={norm.name!r}")
    refuse_entries(outside, values, name, why)
    return with_values(values, values.data.clip(max=1))


def _most_sparse_steps(a: Any, b: Any) -> int:
    """Past this many pairs of entries the dense kernel is faster, if its matrices fit."""
    (n, m), p = a.shape, b.shape[1]
    cells, itemsize = n * m + m * p + n * p, np.promote_types(a.dtype, b.dtype).itemsize
    nbytes = cells * (3 * itemsize + 6)
    if nbytes > _ALWAYS_FITS and nbytes > memory_limit():
        return _NO_LIMIT
    return int((_DENSE_STEP * itemsize * n * m * p + _DENSE_CELL * cells) / _SPARSE_STEP)


def sparse_product(a: Sparse, b: Sparse, norm: TNorm, job: Job) -> Sparse:
    """An entry wherever two links meet, even if their strength is 0. Rows are left unsorted."""
    from scipy import sparse

    x, y = in_one_type(a.data, b.data)
    keys, restore = ordered_keys([computable(v, norm) for v in ([x] if b is a else [x, y])])
    shape = a.shape[0], b.shape[1]

    def admit(entries: float) -> None:
        # SciPy needs wider indices for so many entries, and a change of type needs a copy.
        each = (
            4 + 8 * (entries >= 2**31) + x.itemsize + keys[0].itemsize * (keys[0].dtype != x.dtype)
        )
        remedy = "compose a band of rows at a time, or drop the weakest links"
        require_memory(entries * each + 8 * sum(shape), "the composition", remedy)

    admit(0)
    left = compressed(with_values(a, keys[0]))
    right = left if b is a else compressed(with_values(b, keys[1]))
    found = _core.relations.compose_sparse(left, right, norm, _most_sparse_steps(a, b), admit, job)
    if found is None:
        values, indices, starts = _by_dense_kernel(a, b, norm, job)
    else:
        values, indices, starts = restore(found[0]).astype(x.dtype, copy=False), *found[1:]
    starts = starts.astype(np.int32) if starts[-1] < 2**31 else starts
    return sparse.csr_array((values, indices, starts), shape)


def _by_dense_kernel(a: Sparse, b: Sparse, norm: TNorm, job: Job) -> tuple[Array, Array, Array]:
    links = (with_values(m, np.ones(len(m.data), bool)).toarray() for m in (a, b))
    linked = product_of(next(links), next(links), MIN, False, part_of(job, 0, 0))
    dense = a.toarray()
    product = product_of(dense, dense if b is a else b.toarray(), norm, False, job)
    columns = np.broadcast_to(np.arange(b.shape[1], dtype=np.int32), linked.shape)
    return product[linked], columns[linked], np.append(0, linked.sum(axis=1).cumsum())


def mixed_product(a: Any, b: Any, norm: TNorm, job: Job) -> Array:
    """The dense product of a sparse matrix and a dense one, in either order."""
    from scipy import sparse

    steps = a.nnz * b.shape[1] if is_sparse(a) else a.shape[0] * b.nnz
    if steps > _most_sparse_steps(a, b):
        a, b = (m.toarray() if is_sparse(m) else m for m in (a, b))
        return product_of(a, b, norm, False, job)
    nbytes = 20 * a.shape[0] * b.shape[1] + 32 * (b if is_sparse(a) else a).size
    require_memory(nbytes, "the composition", "make both relations sparse")
    return np.asarray(sparse_product(sparse.csr_array(a), sparse.csr_array(b), norm, job).toarray())


def first_failing_row(s: Sparse, norm: TNorm, slack: float, job: Job) -> int | None:
    """The first row that is not transitive, or else their number; None if `s` is nearly dense."""
    floats, _ = as_floats(computable(s.data, norm), 0)
    links = compressed(with_values(s, floats[:-1]))
    return _core.relations.first_raised_row(links, norm, slack, _most_sparse_steps(s, s), job)


def best_paths(s: Sparse, no_link: Any, norm: TNorm, sources: Array, job: Job) -> Array:
    """The rows `sources` of the closure. `no_link` is at most the least value."""
    nbytes = 2 * len(sources) * s.shape[0] * max(s.dtype.itemsize, 4)
    require_memory(nbytes, "the closure", "pass fewer sources at a time")
    floats, restore = as_floats(computable(s.data, norm), no_link)
    found = _core.relations.best_paths(compressed(with_values(s, floats[:-1])), norm, sources, job)
    return restore(np.maximum(found, floats[-1], out=found)).astype(s.dtype, copy=False)
