"""Composition by blocks."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import dask.array as da
import numpy as np
from dask.base import is_dask_collection

from .. import relations
from .._inputs import Array, Integer, refuse_cells
from ..relations.cells import Cells, Levels, read_cells, read_factors
from ._blocks import BLOCK_ROWS, as_lazy, chunk_starts, placed, unchanged


def compose(
    A: Any,
    B: Any,
    *,
    tnorm: str = "min",
    levels: Iterable[Any] | None = None,
    threads: Integer | None = 1,
) -> da.Array:
    """`relations.compose` as a Dask array. All three axes may be chunked."""
    scale = None if levels is None else Levels(levels)
    if not (is_dask_collection(A) or is_dask_collection(B)):
        left, right, order = read_factors(A, B, scale)
        scale, A, B = left.levels, _as_array(left, "A"), _as_array(right, "B")
        B = B if order is None else B[order]
    a, b = (as_lazy(*side, BLOCK_ROWS, words=bool(scale)) for side in ((A, "A"), (B, "B")))
    if a.ndim != 2 or b.ndim != 2 or a.shape[1] != len(b):
        raise ValueError(
            f"A has shape {a.shape} and B has shape {b.shape}, but they must be matrices, and A "
            "needs a column per row of B"
        )
    # An empty chunk would compose to 0, which can exceed the true maximum.
    inner = tuple(filter(None, a.chunks[1])) or (0,)
    a, b = a.rechunk({1: inner}), b.rechunk({0: inner})
    product = partial(
        relations.compose, tnorm=tnorm, levels=scale.values if scale else None, threads=threads
    )
    task = partial(_compose_block, product, scale)
    sample = task(np.empty((0, 0), a.dtype), np.empty((0, 0), b.dtype), [0], [0], [0])
    parts = da.blockwise(
        task,
        "ikj",
        *(a, "ik", b, "kj"),
        *(chunk_starts(a, 0), "i", chunk_starts(a, 1), "k", chunk_starts(b, 1), "j"),
        adjust_chunks={"k": 1},
        align_arrays=False,
        meta=sample,
        token="compose",
    )
    best = da.reduction(parts, unchanged, np.max, axis=1, dtype=sample.dtype, meta=sample[:, 0])
    return best.map_blocks(scale.values.take, dtype=scale.values.dtype) if scale else best


def _as_array(cells: Cells, name: str) -> Array:
    if not cells.levels:
        return cells.values
    refuse_cells(np.isnan(cells.values), cells.values, name, "every cell needs a value", cells.axes)
    return cells.levels.values[cells.values]


def _compose_block(
    product: Callable[..., Array], scale: Levels | None, a: Any, b: Any, i: Any, k: Any, j: Any
) -> Array:
    with placed(A=(i[0], k[0]), B=(k[0], j[0])):
        block = product(a, b)
    # Levels are compared by their positions.
    return (read_cells(block, "the product", scale).values if scale else block)[:, None]
