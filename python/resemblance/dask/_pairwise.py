"""Tasks over pairs of row chunks, and the matrix of scores."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
from dask.base import is_dask_collection
from numpy.typing import DTypeLike
from scipy import sparse

from .. import engine
from .._inputs import Array, Integer, Place, is_instance, is_sparse, relocated
from ..engine import BareMeasure, Bits
from ..engine.rows import Rows, aligned
from ._blocks import BLOCK_ROWS, as_lazy, chunk_starts


def pairwise(
    X: object,
    Y: object = None,
    *,
    measure: BareMeasure,
    dtype: DTypeLike | None = None,
    threads: Integer | None = 1,
) -> da.Array:
    """`resemblance.pairwise` as a Dask array, with a block for each pair of row chunks.

    `X` and `Y` are Dask arrays of dense or sparse blocks, or any rows that the plain call takes.
    Columns are matched by name, but the result has no labels: its rows are in the order of `X`, and
    its columns in that of `Y`.
    """
    x, y, score_type = read_sides(X, None if Y is X else Y, measure, dtype, threads)
    score = partial(engine.pairwise, measure=measure, dtype=score_type, threads=threads)
    return over_pairs(partial(_score_block, score), x, y, score_type, "pairwise")


class Block(NamedTuple):
    """Whole rows of the argument `name`, from row `first` on."""

    values: Any
    name: str
    first: int
    # Makes the rows that the engine takes from such values.
    as_rows: Callable[[Any], Any]

    def part(self, start: int, stop: int) -> "Block":
        return self._replace(values=self.values[start:stop], first=self.first + start)


def on_blocks(call: Callable[..., Any], x: Block, y: Block | None) -> Any:
    """The engine's `call`, whose errors then name places in the whole arguments."""
    other = y or x
    with relocated(X=Place(x.name, (x.first,)), Y=Place(other.name, (other.first,))):
        return call(x.as_rows(x.values), y and y.as_rows(y.values))


class Side(NamedTuple):
    """One argument in chunks. `empty` is a block of no rows, and `index` the rows' labels."""

    blocks: Any
    empty: Block
    width: int | None
    index: Any


def _as_they_are(values: Any) -> Any:
    return values


def _with_columns(columns: Any, values: Array) -> Any:
    import xarray

    return xarray.DataArray(values, {"feature": columns.rename("feature")}, ("row", "feature"))


def _like(template: Rows, values: Any) -> Rows:
    is_packed = template.layout == "bits"
    return template.with_values(Bits(values, n_features=template.width) if is_packed else values)


def _lazy_side(given: Any, name: str) -> Side:
    index = columns = None
    if is_instance(given, "xarray", "DataArray") and given.ndim == 2:
        (index, columns), given = map(given.indexes.get, given.dims), given.data
    blocks = as_lazy(given, name, BLOCK_ROWS)
    if blocks.ndim != 2:
        raise ValueError(f"{name} has shape {blocks.shape}, but must be a table of rows")
    # Without empty chunks, a chunk is known by its first row.
    if 0 in blocks.chunks[0]:
        blocks = blocks.blocks[np.flatnonzero(blocks.chunks[0]).tolist() or [0]]
    shape = 0, blocks.shape[1]
    empty = (sparse.csr_array if is_sparse(blocks._meta) else np.empty)(shape, dtype=blocks.dtype)
    as_rows = _as_they_are if columns is None else partial(_with_columns, columns)
    return Side(blocks, Block(empty, name, 0, as_rows), shape[1], index)


def _chunked_side(rows: Rows) -> Side:
    template = Rows(rows, rows.name)
    template.data, template.index = rows.data[:0].copy(), None
    blocks = da.from_array(rows.data, (BLOCK_ROWS, -1), asarray=False)
    return Side(
        blocks,
        Block(template.data, rows.name, 0, partial(_like, template)),
        rows.n_features,
        rows.index,
    )


def read_sides(
    X: Any, Y: Any, measure: BareMeasure, dtype: Any, threads: Any
) -> tuple[Side, Side, np.dtype[Any]]:
    """Both sides and the scores' type. A call on no rows checks the options at once."""
    given = {"X": X} if Y is None else {"X": X, "Y": Y}
    held = {n: Rows(rows, n, measure) for n, rows in given.items() if not is_dask_collection(rows)}
    for rows in held.values():
        if (rows.keys or rows.columns is not None) and any(isinstance(a, da.Array) for a in (X, Y)):
            raise TypeError(
                f"{rows.name} names its features, but a Dask array has no labels to match them by; "
                "make it a table in the same order, and pass the result of its .to_numpy()"
            )
    if len(held) == 2:
        held["X"], held["Y"] = aligned(held["X"], held["Y"], measure)
    sides = [_chunked_side(held[n]) if n in held else _lazy_side(given[n], n) for n in given]
    x, y = sides[0], sides[-1]
    if len(held) < len(given) and x.width != y.width:
        raise ValueError(f"X has {x.width} features and Y has {y.width}, but they must match")
    score = partial(engine.pairwise, measure=measure, dtype=dtype, threads=threads)
    return x, y, _score_block(score, x.empty, y.empty).dtype


def _score_block(score: Callable[..., Any], x: Block, y: Block | None) -> Array:
    return np.asarray(on_blocks(score, x, y))


def over_pairs(task: Callable[..., Any], x: Side, y: Side, dtype: Any, name: str) -> da.Array:
    """The blocks task(x, y) for each pair of chunks, where y is None if they are the same."""
    return da.blockwise(
        partial(_on_pair, task, x.empty, y.empty),
        "ij",
        *(x.blocks, "if", y.blocks, "jg"),
        *(chunk_starts(x.blocks, 0), "i", chunk_starts(y.blocks, 0), "j"),
        align_arrays=False,
        meta=np.empty((0, 0), dtype),
        token=name,
    )


def _on_pair(
    task: Callable[..., Any],
    x: Block,
    y: Block,
    x_parts: list[Any],
    y_parts: list[Any],
    row: Array,
    column: Array,
) -> Any:
    x = x._replace(values=_joined(x_parts), first=int(row[0]))
    if x.name == y.name and row == column:
        return task(x, None)
    return task(x, y._replace(values=_joined(y_parts), first=int(column[0])))


def _joined(parts: list[Any]) -> Any:
    """Whole rows from blocks of their columns. Dask before 2025.3 cannot join sparse blocks."""
    if is_sparse(parts[0]):
        return parts[0].tocsr() if len(parts) == 1 else sparse.hstack(parts, format="csr")
    return parts[0] if len(parts) == 1 else np.ma.hstack(parts)
