"""Neighbours in each chunk, merged in a tree."""

from functools import partial
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
import pandas as pd
from dask.base import compute
from numpy.typing import DTypeLike

from .. import engine
from .._inputs import Array, Integer, Real, whole_number
from ..engine import BareMeasure, nearest_both_ways
from ._blocks import unchanged
from ._pairwise import Block, on_blocks, over_pairs, read_sides

_MERGED_AT_ONCE = 8


class LazyNeighbors(engine.Neighbors):
    """`Neighbors` whose `indices` and `scores` are Dask arrays."""

    def compute(self, **options: Any) -> engine.Neighbors:
        """Both arrays from one search. The options are those of `dask.compute`."""
        indices, scores = compute(self.indices, self.scores, **options)
        return engine.Neighbors(indices, scores, self.row_labels, self.column_labels, self.shape)

    def to_sparse(self) -> Any:
        """Compute the neighbours, as a SciPy sparse array."""
        return self.compute().to_sparse()

    def to_frame(self) -> pd.DataFrame:
        """Compute the neighbours, as a pandas DataFrame with one line a match."""
        return self.compute().to_frame()


def nearest(
    X: object,
    Y: object = None,
    *,
    measure: BareMeasure,
    k: Integer = 10,
    threshold: Real | None = None,
    dtype: DTypeLike | None = None,
    threads: Integer | None = 1,
) -> LazyNeighbors:
    """`resemblance.nearest`: the `k` best in each chunk of `Y`, merged in a tree.

    The inputs are those of `pairwise`. Ties go to the lower index, however the rows are chunked.
    Places that `threshold` leaves empty hold -1 and NaN.
    """
    x, y, score_type = read_sides(X, Y, measure, dtype, threads)
    k = min(whole_number(k, "k"), max(len(y.blocks) - (Y is None), 0))
    match = np.dtype([("index", np.int64), ("score", score_type)])
    options = {"measure": measure, "k": k, "dtype": score_type, "threads": threads}
    if threshold is not None:
        options["threshold"] = threshold
        _search_block(options, x.empty, y.empty)  # A bad threshold is refused at once.
    # The pass that scores both ways takes no threshold.
    if Y is None and threshold is None:
        halves = over_pairs(partial(_search_half, options), x, y, match, "nearest")
        # Indexing the blocks keeps Dask from fusing a search into both of the tasks that read it.
        halves = halves.blocks[:, :]
        found = da.blockwise(
            _join_halves,
            "ij",
            halves,
            "ij",
            halves,
            "ji",
            align_arrays=False,
            meta=np.empty((0, 0), match),
        )
    else:
        found = over_pairs(partial(_search_block, options), x, y, match, "nearest")
    merge = partial(_merge, k, measure.lower_is_better)
    # The widths that `found` declares are not its blocks', which a reduction never consults.
    best = da.reduction(
        found,
        unchanged,
        merge,
        axis=1,
        keepdims=True,
        dtype=match,
        meta=np.empty((0, 0), match),
        split_every=_MERGED_AT_ONCE,
        output_size=k,
        name="merge-nearest",
    )
    shape = len(x.blocks), len(y.blocks)
    return LazyNeighbors(best["index"], best["score"], x.index, y.index, shape)


class _Half(NamedTuple):
    """The matches between half of an earlier chunk's rows and all of a later chunk's."""

    earlier: Array
    later: Array | None
    is_first: bool


def _matches(found: engine.Neighbors, first: int) -> Array:
    matches = np.empty(found.indices.shape, [("index", np.int64), ("score", found.scores.dtype)])
    matches["index"] = np.where(found.indices < 0, -1, found.indices + first)
    matches["score"] = found.scores
    return matches


def _search_block(options: dict[str, Any], x: Block, y: Block | None) -> Array:
    return _matches(on_blocks(partial(engine.nearest, **options), x, y), (y or x).first)


def _search_half(options: dict[str, Any], x: Block, y: Block | None) -> _Half:
    """One pass scores a pair and its reverse, so blocks (i, j) and (j, i) each take half."""
    if y is None:
        return _Half(_search_block(options, x, None), None, True)
    is_first = x.first < y.first
    earlier, later = (x, y) if is_first else (y, x)
    height = earlier.values.shape[0]
    half = earlier.part(0, height // 2) if is_first else earlier.part(height // 2, height)
    forward, back = on_blocks(partial(nearest_both_ways, **options), half, later)
    return _Half(_matches(forward, later.first), _matches(back, half.first), is_first)


def _join_halves(own: _Half, opposite: _Half) -> Array:
    if own.later is None or opposite.later is None:
        return own.earlier
    if own.is_first:
        return np.concatenate([own.earlier, opposite.earlier])
    return np.concatenate([opposite.later, own.later], axis=1)


def _merge(k: int, lower_is_better: bool, matches: Array, axis: Any, keepdims: bool) -> Array:
    # The lists arrive in the order of their chunks, so a stable sort settles ties. NaN sorts last.
    keys = matches["score"] if lower_is_better else -matches["score"]
    return np.take_along_axis(matches, np.argsort(keys, axis=1, kind="stable")[:, :k], axis=1)
