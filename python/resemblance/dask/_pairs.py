"""The pairs that pass a threshold, found in each pair of chunks."""

from functools import partial
from typing import Any

import dask.array as da
import numpy as np
import pandas as pd
from dask.base import compute
from dask.delayed import delayed
from numpy.typing import DTypeLike

from .. import engine
from .._inputs import Array, Integer, Real
from ..engine import BareMeasure
from ._pairwise import Block, on_blocks, over_pairs, read_sides


class LazyPairs(engine.Pairs):
    """`Pairs` whose `rows`, `columns` and `scores` are Dask arrays of unknown length."""

    def compute(self, **options: Any) -> engine.Pairs:
        """All three arrays from one search. The options are those of `dask.compute`."""
        rows, columns, scores = compute(self.rows, self.columns, self.scores, **options)
        return engine.Pairs(**vars(self) | {"rows": rows, "columns": columns, "scores": scores})

    def __len__(self) -> int:
        raise TypeError("the number of pairs is not known yet; take len() of their .compute()")

    def to_sparse(self) -> Any:
        """Compute the pairs, as a SciPy sparse array."""
        return self.compute().to_sparse()

    def to_frame(self) -> pd.DataFrame:
        """Compute the pairs, as a pandas DataFrame with one line each."""
        return self.compute().to_frame()


def pairs(
    X: object,
    Y: object = None,
    *,
    measure: BareMeasure,
    threshold: Real,
    dtype: DTypeLike | None = None,
    threads: Integer | None = 1,
) -> LazyPairs:
    """`resemblance.pairs`, with a task for each pair of row chunks.

    Parameters
    ----------
    X, Y, measure, dtype, threads
        As in `pairwise`. Without `Y`, a symmetric measure needs only half of the tasks.
    threshold : float
        The worst score that is kept.

    Returns
    -------
    LazyPairs
        By row and then by column. Its arrays have a chunk for each chunk of `X`.

    Examples
    --------
    >>> import dask.array as da
    >>> from resemblance import dask as rd, measures as m
    >>> rows = da.from_array([[0.0], [1.0], [5.0]], chunks=2)
    >>> found = rd.pairs(rows, measure=m.euclidean, threshold=4).compute()
    >>> found.rows.tolist(), found.columns.tolist()
    ([0, 1], [1, 2])
    """
    x, y, score_type = read_sides(X, Y, measure, dtype, threads)
    search = partial(
        engine.pairs, measure=measure, threshold=threshold, dtype=score_type, threads=threads
    )
    once = on_blocks(search, x.empty, None if Y is None else y.empty).symmetric
    pair = np.dtype([("row", np.int64), ("column", np.int64), ("score", score_type)])
    blocks = over_pairs(partial(_search_block, search, pair), x, y, pair, "pairs").to_delayed()
    bands = [delayed(_by_row, pure=True)(*band[at * once :]) for at, band in enumerate(blocks)]
    found = da.concatenate(
        [da.from_delayed(band, (np.nan,), meta=np.empty(0, pair)) for band in bands]
    )
    arrays = found["row"], found["column"], found["score"]
    shape = len(x.blocks), len(y.blocks)
    return LazyPairs(*arrays, x.index, y.index, shape, measure.kind, once, float(threshold))


def _search_block(search: Any, pair: np.dtype[Any], x: Block, y: Block | None) -> Array:
    found = on_blocks(search, x, y)
    block = np.empty(len(found), pair)
    block["row"], block["column"] = found.rows + x.first, found.columns + (y or x).first
    block["score"] = found.scores
    return block


def _by_row(*blocks: Array) -> Array:
    # The blocks come in the order of their columns, which a stable sort keeps.
    band = np.concatenate(blocks)
    return band.take(np.argsort(band["row"], kind="stable"))
