"""Aligned rows of several tables, brought to one layout and type and put one below another."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._inputs import Array, Sparse
from .._machine import require_memory
from .rows import Rows

_REMEDY = "index a part of the rows at a time"


def holding(like: Rows, data: Any) -> Rows:
    """Rows without labels, from data that is known to have the layout and type of `like`."""
    rows = Rows(like, like.name)
    rows.data, rows.count, rows.index = data, data.shape[0], None
    return rows


def able_to_hold(like: Rows, rows: Rows) -> Rows:
    """`like` if its layout and type lose nothing of `rows`, or else no rows of ones that do not."""
    if not like.count:
        return holding(like.with_values(rows.values), rows.data[:0].copy())
    own = np.dtype(bool) if like.layout == "bits" else like.data.dtype
    if rows.layout == "bits" or (values := rows.entries).dtype == own:
        return like
    with np.errstate(all="ignore"):
        if np.array_equal(values.astype(own), values, equal_nan=True):
            return like
    wider = np.result_type(own, values.dtype)
    if (rows if like.layout == "bits" else like).layout == "dense":
        return like.with_values(np.empty((0, like.width), wider))
    from scipy import sparse

    return like.with_values(sparse.csr_array((0, like.width), dtype=np.result_type(wider, "f")))


def conformed(rows: Rows, like: Rows) -> Rows:
    """`rows` in the layout, type and width of `like`, which must be able to hold them."""
    dtype = like.data.dtype
    if rows.layout == like.layout and rows.width == like.width and rows.data.dtype == dtype:
        return rows
    if like.layout == "sparse":
        matrix = rows.as_sparse()
        entries = matrix.data.astype(dtype, copy=False), matrix.indices, matrix.indptr
        values = type(matrix)(entries, (rows.count, like.width))
    else:
        size = rows.count * rows.width * (dtype.itemsize + rows.data.dtype.itemsize)
        require_memory(size, f"{rows.name} as a table of {dtype}", _REMEDY)
        values = rows.data
        if rows.layout != "dense":
            values = values.toarray() if rows.layout == "sparse" else rows.values.to_dense()
        values = values.astype(bool if like.layout == "bits" else dtype, copy=False)
    return rows.with_values(values)


def stacked(parts: Sequence[Rows], chosen: Sequence[Array | None], like: Rows) -> Rows:
    """The chosen rows of each part, where None stands for all."""
    pairs = list(zip(parts, chosen, strict=True))
    size = sum(p.entries.nbytes * (1 if at is None else len(at) / p.count) for p, at in pairs)
    require_memory(size, "merging the rows of an Index", _REMEDY)
    blocks = [
        conformed(part if at is None else holding(part, part.data[at]), like).data
        for part, at in pairs
    ]
    if len(blocks) == 1:
        return holding(like, blocks[0])
    if like.layout != "sparse":
        return holding(like, np.concatenate(blocks))
    return holding(like, _stacked_csr(blocks))


def _stacked_csr(blocks: list[Sparse]) -> Sparse:
    """SciPy's `vstack` spends longer on each small block than an add may take."""
    values = np.concatenate([block.data for block in blocks])
    kind = np.int32 if len(values) < 2**31 else np.int64
    indices = np.concatenate([block.indices for block in blocks], dtype=kind)
    sizes = np.concatenate([[0], *(block.indptr[1:] - block.indptr[:-1] for block in blocks)])
    shape = len(sizes) - 1, blocks[0].shape[1]
    return type(blocks[0])((values, indices, sizes.cumsum(dtype=kind)), shape)
