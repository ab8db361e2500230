"""The pairwise engine: rows -> pack -> fold on a tile -> formula -> sink."""

from ._bare import KINDS, BareMeasure
from ._bits import BINARY_REASON, Bits
from ._calls import nearest, paired, pairs, pairwise
from ._index import Index
from ._results import Neighbors, Pairs

__all__ = [
    "BINARY_REASON",
    "KINDS",
    "BareMeasure",
    "Bits",
    "Index",
    "Neighbors",
    "Pairs",
    "nearest",
    "paired",
    "pairs",
    "pairwise",
]
