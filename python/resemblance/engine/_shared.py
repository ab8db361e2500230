"""Sums over the features that both rows know, as folds that the kernels have.

With unknown cells set to 0, a product needs no more care, and a row's total is its product with the
other row's mask. Only the remaining folds have to test each pair of cells.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from ._views import ResolvedView
from .folds import Fold
from .formula import Node, Row, View, substitute, variable, where
from .missing import KNOWN, ZEROED, Fill, Shift, Skip
from .steps import Map, Reflect, Select, Take, Weigh
from .terms import TracedFold

_OTHER = {"x": "y", "y": "x"}
_VALUE = variable(0)
# The terms of the sums that a formula may take within one row.
_TERMS: dict[str, Callable[[Node, Node, float], Node]] = {
    "count": lambda a, b, power: a * b,
    "dot": lambda a, b, power: a * b,
    "minimum": lambda a, b, power: Node("minimum", a, b),
    "gap": lambda a, b, power: Node("abs", a - b) ** power,
    "surplus": lambda a, b, power: Node("maximum", a - b, 0),
}


class Moments(NamedTuple):
    """The leaves n, Σx, Σy, Σx², Σy² and Σxy of shifted rows, and the views that they come from."""

    leaves: tuple[Node, ...]
    x: View
    y: View
    weights: View | None


def counted(row: Row, how: str = "") -> Row:
    """The row whose features a "width" node with these parameters weighs."""
    if how == "full":
        return Row(row.side, tuple(s for s in row.view if isinstance(s, Select | Weigh)))
    if how == "unweighted":
        steps = (
            Weigh(tuple(float(w > 0) for w in s.weights), s.keys) if isinstance(s, Weigh) else s
            for s in row.view
            if not (isinstance(s, Weigh) and all(s.weights))
        )
        return Row(row.side, tuple(steps))
    return row


def _known(side: str, view: View) -> Row:
    return Row(side, (*(step for step in view if isinstance(step, Skip | Take)), KNOWN))


def _unshifted(view: View) -> View:
    return tuple(step for step in view if not isinstance(step, Shift))


def _own_terms(kind: str | Fold, power: float, a: Row, b: Row) -> Row:
    """The row of each feature's term, for two views of one side that differ only by maps."""
    if a == b and kind in ("count", "minimum"):
        return a.then(ZEROED)
    parting = (at for at, (p, q) in enumerate(zip(a.view, b.view, strict=False)) if p != q)
    alike = next(parting, min(len(a.view), len(b.view)))
    values = [_VALUE, _VALUE]
    for i, row in enumerate((a, b)):
        for step in row.view[alike:]:
            assert isinstance(step, Map | Reflect)
            values[i] = substitute(step.formula, [values[i]])
    if isinstance(kind, TracedFold):
        term = Node("resolve", substitute(kind.formula, values), 0, params=(0, 0))
    else:
        term = _TERMS[str(kind)](values[0], values[1], power)
    return Row(a.side, (*a.view[:alike], Fill(where(KNOWN.formula, term, 0))))


class SharedSums:
    """`count` and `leaf` give the weighted count and the weighted fold of two plain rows."""

    def __init__(self, count: Callable[..., Node], leaf: Callable[..., Node]) -> None:
        self._count, self._leaf = count, leaf
        self.moments: dict[Moments, None] = {}

    def width(self, columns: ResolvedView) -> Node:
        """The weight of the shared features."""
        x, y = (_known(side, columns.steps) for side in "xy")
        if columns.weights and Shift() in columns.steps:
            return self._dot(x, y, columns)
        return self._count(x, y, columns)

    def sum(self, kind: str | Fold, power: float, a: Row, b: Row, columns: ResolvedView) -> Node:
        if a.side == b.side:
            return self._total(kind, power, a, b, columns)
        if kind == "count":
            return self._count(a.then(ZEROED), b.then(ZEROED), columns)
        if kind not in ("dot", "minimum"):
            return self._leaf(kind, power, a, b, columns)
        pair = self._leaf(kind, power, a.then(ZEROED), b.then(ZEROED), columns)
        if Shift() in columns.steps:
            x, y = sorted((a, b), key=lambda row: row.side)
            sums = [
                self._total(k, 0, row, row, columns) for k in ("minimum", "dot") for row in (x, y)
            ]
            weights = None
            if columns.weights:
                weights = _known("x", x.view).then(columns.weights.as_step()).view
            leaves = self.width(columns), *sums, pair
            self.moments[Moments(leaves, _unshifted(x.view), _unshifted(y.view), weights)] = None
        return pair

    def _total(self, kind: str | Fold, power: float, a: Row, b: Row, columns: ResolvedView) -> Node:
        return self._dot(_own_terms(kind, power, a, b), _known(_OTHER[a.side], a.view), columns)

    def _dot(self, a: Row, b: Row, columns: ResolvedView) -> Node:
        return self._leaf("dot", 0, a, b, columns)
