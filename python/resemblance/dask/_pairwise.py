"""Tasks over pairs of row chunks, and the matrix of scores."""

from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
from scipy import sparse

from .. import engine
from .._extras import reworded
from .._inputs import Array, is_sparse
from ..engine import BareMeasure, Bits
from ._blocks import BLOCK_ROWS, as_lazy, chunk_starts, placed


def pairwise(
    X: Any, Y: Any = None, *, measure: BareMeasure, dtype: Any = None, threads: int | None = 1
) -> Any:
    """`resemblance.pairwise` as a Dask array, with a block for each pair of row chunks.

    `X` and `Y` are Dask arrays of dense or sparse blocks, or else arrays, sparse matrices or Bits.
    """
    x, y, score_type = read_sides(X, None if Y is X else Y, measure, dtype, threads)
    score = partial(engine.pairwise, measure=measure, dtype=score_type, threads=threads)
    return over_pairs(partial(_score_block, score), x, y, score_type, "pairwise")


def _score_block(score: Callable[..., Array], x: Any, y: Any, row: int, column: int) -> Array:
    with placed(X=[row], Y=[column]):
        return score(x, y)


class Side(NamedTuple):
    """Chunks of whole rows, which are packed if there is a number of `bits`."""

    blocks: Any
    bits: int | None

    @property
    def width(self) -> int:
        return self.blocks.shape[1] if self.bits is None else self.bits


def _side(rows: Any, name: str) -> Side:
    bits = rows.n_features if isinstance(rows, Bits) else None
    if bits is not None and rows.columns is not None:
        raise TypeError(f"{name} has labels, which Dask arrays lack; pack it from an array")
    blocks = as_lazy(rows if bits is None else rows.packed, name, {0: BLOCK_ROWS, 1: -1})
    if blocks.ndim != 2:
        raise ValueError(f"{name} has shape {blocks.shape}, but must be a table of rows")
    # Without empty chunks, a chunk is known by its first row.
    if 0 in blocks.chunks[0]:
        blocks = blocks.blocks[np.flatnonzero(blocks.chunks[0]).tolist() or [0]]
    return Side(blocks, bits)


def read_sides(
    X: Any, Y: Any, measure: BareMeasure, dtype: Any, threads: int | None
) -> tuple[Side, Side, np.dtype[Any]]:
    """Both sides and the scores' type. A call on no rows checks the options at once."""
    x = _side(X, "X")
    y = x if Y is None else _side(Y, "Y")
    if x.width != y.width:
        raise ValueError(f"X has {x.width} features and Y has {y.width}, but they must match")
    empty = (np.empty((0, side.width), side.blocks.dtype) for side in (x, y))
    return x, y, engine.pairwise(*empty, measure=measure, dtype=dtype, threads=threads).dtype


def over_pairs(task: Callable[..., Any], x: Side, y: Side, dtype: Any, name: str) -> Any:
    """The blocks task(x, y, first row of x, first row of y), for each pair of chunks."""
    return da.blockwise(
        partial(_on_pair, task, x.bits, y.bits, x is y),
        "ij",
        *(
            x.blocks,
            "if",
            y.blocks,
            "jg",
            chunk_starts(x.blocks, 0),
            "i",
            chunk_starts(y.blocks, 0),
            "j",
        ),
        align_arrays=False,
        meta=np.empty((0, 0), dtype),
        token=name,
    )


def _on_pair(
    task: Callable[..., Any],
    x_bits: int | None,
    y_bits: int | None,
    same: bool,
    xs: list[Any],
    ys: list[Any],
    row: Array,
    column: Array,
) -> Any:
    x, y = _joined(xs, x_bits), _joined(ys, y_bits)
    with reworded(r"\bY(?=\[)", "X") if same else nullcontext():
        return task(x, None if same and row == column else y, int(row[0]), int(column[0]))


def _joined(blocks: list[Any], bits: int | None) -> Any:
    """Whole rows from blocks of their columns. Dask before 2025.3 cannot join sparse blocks."""
    join = sparse.hstack if is_sparse(blocks[0]) else np.ma.hstack
    rows = blocks[0] if len(blocks) == 1 else join(blocks)
    return rows if bits is None else Bits(rows, n_features=bits)
