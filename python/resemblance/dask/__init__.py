"""`pairwise`, `nearest`, `pairs`, `compose` and `fuse` over Dask arrays, with lazy results.

Each task makes the single-machine call on its blocks. `threads` counts the threads of one task,
and is 1 by default because Dask already runs a task on each thread of a worker.
"""

from .._extras import needs_extra

with needs_extra("dask"):
    from ._compose import compose
    from ._fuse import LazyFusion, fuse
    from ._nearest import LazyNeighbors, nearest
    from ._pairs import LazyPairs, pairs
    from ._pairwise import pairwise

__all__ = [
    "LazyFusion",
    "LazyNeighbors",
    "LazyPairs",
    "compose",
    "fuse",
    "nearest",
    "pairs",
    "pairwise",
]
