"""The rows and sums from which the catalogue's formulas are written."""

import math
from typing import NamedTuple

from ..engine import BINARY_REASON
from ..engine.formula import Node, Row, fold
from ..engine.steps import COMPLEMENT, Require, Step

SETS = Require(BINARY_REASON, 0, 1, binary=True)
NON_NEGATIVE = Require("this measure needs values of 0 or more; shift or clip the rows", 0)
MEMBERSHIPS = Require(
    "difference='complement' needs values from 0 to 1; divide the rows by the top of their scale",
    0,
    1,
)
DIFFERENCES = ("bounded", "complement")


class Parts(NamedTuple):
    """What two rows have in common, and what each has alone."""

    common: Node
    x_only: Node
    y_only: Node


def rows(*steps: Step) -> tuple[Row, Row]:
    return Row("x", steps), Row("y", steps)


def total(row: Row) -> Node:
    return fold("minimum", row, row)


def squares(row: Row) -> Node:
    return fold("dot", row, row)


def table() -> tuple[Node, Node, Node, Node]:
    """The counts of features in both rows, in x alone, in y alone and in neither."""
    x, y = rows(SETS)
    a, b, c, d = (
        fold("count", p, q) for p in (x, x.then(COMPLEMENT)) for q in (y, y.then(COMPLEMENT))
    )
    return a, b, c, d


def crisp_parts() -> Parts:
    return Parts(*table()[:3])


def fuzzy_parts_from_totals() -> Parts:
    """The bounded parts in a third of the time, but good only to the rounding of the totals."""
    x, y = rows(NON_NEGATIVE)
    common = fold("minimum", x, y)
    return Parts(common, total(x) - common, total(y) - common)


def fuzzy_parts(difference: str) -> Parts:
    if difference == "bounded":
        x, y = rows(NON_NEGATIVE)
        return Parts(fold("minimum", x, y), fold("surplus", x, y), fold("surplus", y, x))
    x, y = rows(NON_NEGATIVE, MEMBERSHIPS)
    x_only, y_only = fold("minimum", x, y.then(COMPLEMENT)), fold("minimum", x.then(COMPLEMENT), y)
    return Parts(fold("minimum", x, y), x_only, y_only)


def vector_parts() -> Parts:
    x, y = rows(NON_NEGATIVE)
    return Parts(fold("dot", x, y), fold("excess", x, y), fold("excess", y, x))


def ratio(parts: Parts, common: float = 1, x_only: float = 1, y_only: float = 1) -> Node:
    """αC / (αC + γX + βY). Extreme weights are scaled by a power of two, which rounds nothing."""
    weights = common, x_only, y_only
    exponent = math.frexp(max(weights))[1]
    shift = -exponent if abs(exponent) > 8 else 0
    return Node("ratio", *parts, params=tuple(math.ldexp(w, shift) for w in weights))


def resolved(score: Node, gap: Node, best: float = 1, otherwise: float = 0) -> Node:
    """Where `score` is 0/0: `best` for equal rows, whose `gap` is 0, and else `otherwise`."""
    return Node("resolve", score, gap, params=(best, otherwise))
