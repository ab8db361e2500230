"""A formula's sums, rewritten as the folds that the kernels have for one layout.

Complements are worked out by algebra wherever bit or sparse rows could not hold them.
"""

import math
from typing import NamedTuple

from .._inputs import Array
from ._views import Labels, ResolvedView
from .formula import Node, Row, View, clamp, constant, is_zero, map_leaves, where
from .steps import COMPLEMENT, Map, Reflect, Require, Scale, Take


class Operand(NamedTuple):
    """The rows of either side after `view`, as floats or as packed bits."""

    view: View
    packed: bool = False


class Call(NamedTuple):
    """A fold of cpp/kernels/engine/folds.hpp."""

    kind: str
    power: float
    left: Operand
    right: Operand


def _leaf(
    kind: str, a: Row, b: Row, power: float = 0, output: int = 0, packed: bool = False
) -> Node:
    """Its parameters are "pair" or a total's side, the call, and which of the call's outputs."""
    if a.side > b.side:
        a, b, output = b, a, -output % 3
    call = Call(kind, power, Operand(a.view, packed), Operand(b.view, packed))
    return Node("fold", params=(a.side if a.side == b.side else "pair", call, output))


def _split(row: Row) -> tuple[Row, bool]:
    """The row before a final complement, and whether there is one."""
    flipped = row.view[-1:] == (COMPLEMENT,)
    return Row(row.side, row.view[: len(row.view) - flipped]), flipped


def _flipped(row: Row) -> Row:
    before, flipped = _split(row)
    return before if flipped else row.then(COMPLEMENT)


def _by_algebra(a: Row, b: Row, whole: float, shared: Node, sizes: tuple[Node, Node]) -> Node:
    """A sum over possibly complemented rows, from the same sum over the plain ones."""
    flips = _split(a)[1], _split(b)[1]
    if all(flips):
        return (whole - (sizes[0] + sizes[1])) + shared
    return sizes[flips.index(False)] - shared if any(flips) else shared


class Lowering:
    """`layout` is "dense", "bits", "sparse", or "vector" for dense rows that are never packed."""

    def __init__(self, layout: str, width: int, labels: Labels) -> None:
        self.checks: dict[tuple[View, Require], None] = {}
        self.counts_only = True
        self._layout, self._width, self._labels = layout, width, labels
        self._views: dict[View, ResolvedView] = {}

    def __call__(self, formula: Node) -> Node:
        return map_leaves(formula, self._lower)

    def _resolved(self, row: Row) -> ResolvedView:
        if row.view not in self._views:
            self._views[row.view] = ResolvedView(row.view, self._width, self._labels)
            self.checks |= dict.fromkeys(self._views[row.view].checks)
        return self._views[row.view]

    def _lower(self, leaf: Node) -> Node:
        if leaf.op == "constant":
            return leaf
        view = self._resolved(leaf.params[-1])
        weights, width = view.weights, view.width
        if leaf.op == "width":
            return constant(width if weights is None else weights.sum())
        kind, power = leaf.params[:2]
        a, b = (Row(row.side, self._resolved(row).steps) for row in leaf.params[2:])
        if self._layout == "bits" and weights is None:
            p, q = _as_bits(a), _as_bits(b)
            if p and q:
                return self._of_bits(kind, power, p, q, width)
        if kind == "count":
            # Sets that a function makes of numbers depend on every digit of those.
            self.counts_only &= not any(isinstance(step, Map) for step in a.view + b.view)
            return self._count(a, b, width, weights)
        self.counts_only = False
        return self._of_numbers(kind, power, a, b, width, weights)

    def _of_bits(self, kind: str, power: float, a: Row, b: Row, width: int) -> Node:
        if kind not in ("gap", "excess"):
            return self._count(a, b, width)
        excess = self._count(a, _flipped(b), width)
        if kind == "excess":
            return excess
        gaps = excess + self._count(_flipped(a), b, width)
        return Node("minimum", gaps, 1) if power == math.inf else gaps

    def _count(self, a: Row, b: Row, width: int, weights: Array | None = None) -> Node:
        packed = weights is None and self._layout in ("dense", "bits")
        p, q = (_weighted(_split(row)[0], weights, 1) for row in (a, b))
        shared, *sizes = (
            _leaf("minimum", *rows, packed=packed) for rows in ((p, q), (p, p), (q, q))
        )
        whole = width if weights is None else weights.sum()
        count = _by_algebra(a, b, whole, shared, (sizes[0], sizes[1]))
        if weights is None or not (_split(a)[1] and _split(b)[1]):
            return count
        # Rounding must not leave a weight where there is no feature.
        return where(is_zero(self._count(a, b, width)), 0, clamp(count, 0, math.inf))

    def _of_numbers(
        self, kind: str, power: float, a: Row, b: Row, width: int, weights: Array | None
    ) -> Node:
        reflected = a.view and a.view[-1:] == b.view[-1:] and isinstance(a.view[-1], Reflect)
        if reflected and kind in ("gap", "excess"):
            a, b = Row(b.side, b.view[:-1]), Row(a.side, a.view[:-1])
        (p, a_flipped), (q, b_flipped) = _split(a), _split(b)
        if kind == "minimum" and a_flipped != b_flipped and weights is None:
            return _leaf("fuzzy_parts", p, q, output=2 if a_flipped else 1)
        if self._layout == "sparse" and (
            (kind == "dot" and (a_flipped or b_flipped))
            or (kind == "minimum" and a_flipped and b_flipped)
        ):
            shared = self._of_numbers(kind, power, p, q, width, weights)
            x_size, y_size = (self._of_numbers("minimum", 0, r, r, width, weights) for r in (p, q))
            whole = width if weights is None else weights.sum()
            result = clamp(_by_algebra(a, b, whole, shared, (x_size, y_size)), 0, math.inf)
            # Rounding must leave nothing of a row of ones, whose complement is empty.
            for row in [p] * a_flipped + [q] * b_flipped if weights is not None else []:
                result = where(Node("equal", _leaf("minimum", row, row), width), 0, result)
            return result
        degree = {"minimum": 1, "gap": power}.get(kind, 2)
        a, b = _weighted(a, weights, degree), _weighted(b, weights, degree)
        return (
            _leaf("vector_parts", a, b, output=1) if kind == "excess" else _leaf(kind, a, b, power)
        )


def _weighted(row: Row, weights: Array | None, degree: float) -> Row:
    return row if weights is None else row.then(Scale(tuple(weights ** (1 / degree))))


def _as_bits(row: Row) -> Row | None:
    """The same view of bit rows as chosen columns and at most one complement, if there is one."""
    result = Row(row.side, tuple(step for step in row.view if isinstance(step, Take)))
    for step in row.view:
        if step == COMPLEMENT:
            result = _flipped(result)
        elif not (isinstance(step, Take) or step.keeps_bits):
            return None
    return result
