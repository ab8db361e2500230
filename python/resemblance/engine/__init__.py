"""The engine: it scores each row of one table against the rows of another, by any measure.

A measure is data: a formula (`formula`) whose leaves are sums over the features of two rows, each
after some steps (`steps`). A call takes the path below. The right-hand side is settled once for
each kind of input and kept on the measure, so a warm call only walks down the left.

    pairwise, nearest, pairs, paired (_calls)     Index (_index)     measure(x, y) (_bare)
        |
        v
    Rows (rows)          dense, bits or sparse,          Plan (_plan)     the sums as the kernels'
        |                with labels, aligned                |            folds, and a program for
        v                                                    v            the rest of the formula
    run (_search)  <------------------------------------ Setup (_setup)   layout and precision
        |                                                    |
        v                                                    v
    operands             checked and transformed  <----- Recipe (_operands)
        |
        v
    Base (cpp/engine)    packed -> fold on a tile -> formula -> sink: matrix, top-k or threshold

`run` is the one place where a call can go wrong in ways that need an answer:

- The first attempt takes the rows to be of moderate size, so it rescales nothing and may sum in
  float32. If its checks find otherwise, the call is made once more with the careful setup.
- A formula that leaves its range, and memory that runs out, become errors that say what to do.

With `skip_missing`, steps keep the rows' gaps (`missing`) and sums become a pair's own (`_shared`).
For `gower` and `hamming`, the reader turns text and dates into numbers (`mixed`).

An `Index` points to a snapshot (`_snapshot`) of segments (`_segments`), each a copy of some `Rows`
with the bases that were packed from it, and all feeding one sink.

Small NumPy arrays first try the short route (cpp/bindings/short_route.cpp), a single compiled call
that gives None for anything unusual. Every other input takes the path above.
"""

from ._bare import KINDS, BareMeasure
from ._bits import BINARY_REASON, Bits
from ._calls import nearest, nearest_both_ways, paired, pairs, pairwise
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
    "nearest_both_ways",
    "paired",
    "pairs",
    "pairwise",
]
