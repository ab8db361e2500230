"""A formula's sums, rewritten as the folds that the kernels have for one layout.

Bit rows and sparse rows cannot hold a complement, so a sum over one is put together from sums over
the rows themselves.
"""

import math
from functools import reduce
from operator import add
from typing import NamedTuple

from .._core.formula import FoldKind
from ._shared import SharedSums, counted
from ._views import Names, ResolvedView, TermWeights, Weights
from .folds import Fold, fold_of
from .formula import Node, Row, View, clamp, constant, rewrite, variable, walk, where
from .missing import Shift, both_known, has_gaps, skips
from .steps import COMPLEMENT, Map, Reflect, Require, Take
from .terms import TracedFold, exchanged

# Of a sparse row: 1 at its entries, and the complement of those entries alone.
_SUPPORT = Map(where(variable(0), 1, 0))
_OWN_COMPLEMENT = Map(where(variable(0), 1 - variable(0), 0))
_UNWEIGHTED = TermWeights()
_MEMBERSHIPS = Require("sparse rows are negated only from 0 to 1; pass dense rows", 0, 1)


class Operand(NamedTuple):
    """The rows of either side after `view`, as floats or as packed bits."""

    view: View
    packed: bool = False


class Call(NamedTuple):
    """One run of a kernel over the features of two operands."""

    kernel: FoldKind
    power: float
    left: Operand
    right: Operand
    weights: TermWeights
    term: Node | None


class Leaf(NamedTuple):
    """The parameters of a "fold" node. Its `role` is "pair", or the side of a total."""

    role: str
    call: Call
    output: int
    fold: Fold


def leaf_of(node: Node) -> Leaf:
    return Leaf(*node.params)


def _leaf(
    kind: str | Fold,
    a: Row,
    b: Row,
    power: float = 0,
    *,
    packed: bool = False,
    weights: TermWeights = _UNWEIGHTED,
) -> Node:
    fold = fold_of(kind)
    term = fold.formula if isinstance(fold, TracedFold) else None
    output, backward_output = fold.outputs
    if (a.side, b.side) == ("y", "x"):
        a, b, output = b, a, backward_output
        term = exchanged(term) if term and not fold.symmetric else term
    if term and has_gaps(a.view):
        term = where(both_known(), term, 0)
    call = Call(fold.kernel, power, Operand(a.view, packed), Operand(b.view, packed), weights, term)
    return Node("fold", params=Leaf(a.side if a.side == b.side else "pair", call, output, fold))


def _is_complement(row: Row) -> bool:
    return row.view[-1:] == (COMPLEMENT,)


def _plain(row: Row) -> Row:
    """The row before a final complement."""
    return Row(row.side, row.view[:-1]) if _is_complement(row) else row


def _complement(row: Row) -> Row:
    return _plain(row) if _is_complement(row) else row.then(COMPLEMENT)


def _weighted(row: Row, weights: Weights | None, degree: float = 1) -> Row:
    return row.then(weights.as_step(degree)) if weights else row


def _times(term: float, count: Node) -> Node:
    return term * count if math.isfinite(term) else where(count, term, 0)


def _as_bits(row: Row) -> Row | None:
    """The same view of bit rows as chosen columns and at most one complement, if there is one."""
    result = Row(row.side, tuple(step for step in row.view if isinstance(step, Take)))
    for step in row.view:
        if step == COMPLEMENT:
            result = _complement(result)
        elif not (isinstance(step, Take) or step.keeps_bits):
            return None
    return result


def _as_norm(node: Node) -> Node:
    """The p-th root of a sum of gaps to the power p, as a fold that cannot underflow."""
    if node.op == "sqrt":
        exponent = 0.5
    elif node.op == "power" and node.args[1].op == "constant":
        exponent = node.args[1].params[0]
    else:
        return node
    base = node.args[0]
    if base.op == "checked" and base.params == (0, math.inf):
        base = base.args[0]
    if base.op != "fold":
        return node
    leaf = leaf_of(base)
    if has_gaps(leaf.call.left.view):
        return node
    if leaf.call.kernel != FoldKind.gap or exponent != 1 / leaf.call.power:
        return node
    norm = leaf._replace(call=leaf.call._replace(kernel=FoldKind.norm))
    return Node("root", Node("fold", params=norm), params=(exponent,))


class Lowering:
    """`layout` is "dense", "bits", "sparse", or "vector" for dense rows that are never packed.

    Attributes
    ----------
    checks
        What the rows must satisfy, each after a view.
    counts
        The nodes that are whole numbers, each with the most that it can be.
    counts_only
        Whether the scores depend on nothing but which values are 0.
    needs_doubles
        Whether some sum, or its weights, would lose too much in float32.
    """

    def __init__(self, layout: str, width: int, names: Names) -> None:
        self.checks: dict[tuple[View, Require], None] = {}
        self.counts: dict[Node, float] = {}
        self.counts_only = True
        self.needs_doubles = False
        self._layout, self._width, self._names = layout, width, names
        self.shared = SharedSums(self._count, self._weighed)
        self._views: dict[View, ResolvedView] = {}
        self._of_gaps: set[FoldKind] = set()

    def __call__(self, formula: Node) -> Node:
        folds = (fold_of(node.params[0]) for node in walk(formula) if node.op == "sum")
        self._of_gaps = {fold.kernel for fold in folds if fold.of_gaps}
        return rewrite(formula, self._lower)

    def _resolved(self, row: Row) -> ResolvedView:
        if row.view not in self._views:
            view = ResolvedView(row.view, self._width, self._names, sparse=self._layout == "sparse")
            self._views[row.view] = view
            self.checks |= dict.fromkeys(view.checks)
        return self._views[row.view]

    def _lower(self, node: Node) -> Node:
        if node.op == "width":
            columns = self._resolved(counted(*node.params))
            if skips(columns.steps):
                self.counts_only = False
                return self.shared.width(columns)
            return self._whole(columns)
        if node.op != "sum":
            return _as_norm(node)
        kind, power, left, right = node.params
        columns = self._resolved(right)
        a, b = (Row(row.side, self._resolved(row).steps) for row in (left, right))
        if skips(columns.steps):
            self.counts_only = False
            self.needs_doubles |= fold_of(kind).needs_doubles or Shift() in columns.steps
            return self.shared.sum(kind, power, a, b, columns)
        if self._layout == "bits" and not columns.weights:
            p, q = _as_bits(a), _as_bits(b)
            if p and q:
                return self._of_bits(fold_of(kind), power, p, q, columns)
        if kind == "count":
            # Sets that a function makes of numbers depend on every digit of those.
            self.counts_only &= not any(isinstance(step, Map) for step in a.view + b.view)
            return self._count(a, b, columns)
        self.counts_only = False
        return self._of_numbers(kind, power, a, b, columns)

    def _whole(self, columns: ResolvedView) -> Node:
        """The weight of all features; for sets, exactly the count of a full row."""
        if not (weights := columns.weights):
            return constant(columns.width)
        if not any(rule.binary for _, rule in columns.checks):
            return constant(weights.total)
        if whole := weights.as_whole_numbers():
            return constant(whole[0].total) / whole[1]
        return reduce(add, (constant(part.total) for part in weights.in_exact_parts()))

    def _of_bits(self, fold: Fold, power: float, a: Row, b: Row, columns: ResolvedView) -> Node:
        """Each cell of the 2x2 table, times the term of its features."""
        cells = [
            _times(fold.term(x, y, power), self._count(p, q, columns))
            for x, p in ((1, a), (0, _complement(a)))
            for y, q in ((1, b), (0, _complement(b)))
            if fold.term(x, y, power)
        ]
        total = reduce(add, cells) if cells else 0 * self._count(a, b, columns)
        return Node("minimum", total, 1) if power == math.inf else total

    def _count(self, a: Row, b: Row, columns: ResolvedView) -> Node:
        if not (weights := columns.weights):
            count = self._cell(a, b, None, columns.width)
            self.counts[count] = max(columns.width, 1)
            return count
        if whole := weights.as_whole_numbers():
            weights, factor = whole
            count = self._cell(a, b, weights, weights.total)
            self.counts[count] = max(weights.total, 1)
            self.needs_doubles |= weights.total > 2**23
            return count / factor
        self.needs_doubles = True
        return reduce(add, (self._cell(a, b, w, w.total) for w in weights.in_exact_parts()))

    def _cell(self, a: Row, b: Row, weights: Weights | None, whole: float) -> Node:
        """A cell of the 2x2 table, from the plain rows' sizes and the count that they share."""
        packed = not weights and self._layout in ("dense", "bits")
        p, q = _weighted(_plain(a), weights), _weighted(_plain(b), weights)
        shared, p_size, q_size = (
            _leaf("count", *rows, packed=packed) for rows in ((p, q), (p, p), (q, q))
        )
        if _is_complement(a) and _is_complement(b):
            return (whole - (p_size + q_size)) + shared
        if _is_complement(a):
            return q_size - shared
        return p_size - shared if _is_complement(b) else shared

    def _of_numbers(
        self, kind: str | Fold, power: float, a: Row, b: Row, columns: ResolvedView
    ) -> Node:
        fold, weights = fold_of(kind), columns.weights
        self.needs_doubles |= fold.needs_doubles
        if self._layout == "sparse" and (absent := fold.term(0, 0, power)):
            raise ValueError(
                f"the measure's term is {absent:g} where both values are 0, but sparse rows need "
                "it to be 0; pass a dense table (of a sparse matrix, its .toarray()) if it fits"
            )
        if fold.of_gaps and a.view[-1:] == b.view[-1:] != () and isinstance(a.view[-1], Reflect):
            # (c - x) - (c - y) is y - x.
            a, b = Row(b.side, b.view[:-1]), Row(a.side, a.view[:-1])
        complements = _is_complement(a) + _is_complement(b)
        if kind == "minimum" and complements == 1 and not weights:
            inner, outer = (b, a) if _is_complement(a) else (a, b)
            return _leaf("outside", inner, _plain(outer))
        if self._layout == "sparse" and complements:
            if kind in ("dot", "minimum"):
                return self._of_sparse_complements(str(kind), a, b, columns)
            if kind == "surplus":
                size, common = (self._of_numbers("minimum", 0, a, row, columns) for row in (a, b))
                return clamp(size - common, 0, math.inf)
        return self._weighed(kind, power, a, b, columns)

    def _weighed(
        self, kind: str | Fold, power: float, a: Row, b: Row, columns: ResolvedView
    ) -> Node:
        fold, weights = fold_of(kind), columns.weights
        if not weights:
            return _leaf(kind, a, b, power)
        degree = power if fold.degree is None else fold.degree
        # Scaled rows cost the kernel nothing, but their rounding would blur a gap. A sum that comes
        # from the same kernel as gaps is weighed as they are, so that one run still gives both.
        is_of_gaps = fold.of_gaps or not self._of_gaps.isdisjoint(fold.also_from)
        if degree and not (is_of_gaps and weights.as_step(degree).rounds):
            return _leaf(kind, _weighted(a, weights, degree), _weighted(b, weights, degree), power)
        if weights.are_extreme and degree:
            scaling, weights = weights.split(degree)
            a, b = a.then(scaling), b.then(scaling)
        self.needs_doubles |= weights.are_extreme
        return _leaf(kind, a, b, power, weights=weights.of_terms(sparse=self._layout == "sparse"))

    def _of_sparse_complements(self, kind: str, a: Row, b: Row, columns: ResolvedView) -> Node:
        """A sum whose term is v for the values (v, 1), taken in parts that cannot cancel.

        Where a row has no entry its complement is 1, so the term is the other row's value.
        """
        self.checks |= {(_plain(row).view, _MEMBERSHIPS): None for row in (a, b)}
        p, q = (_plain(row).then(_OWN_COMPLEMENT) if _is_complement(row) else row for row in (a, b))
        parts = [self._of_numbers(kind, 0, p, q, columns)]
        absent = []
        for row, other in ((a, q), (b, p)):
            if _is_complement(row):
                support = _plain(row).then(_SUPPORT)
                parts.append(self._of_numbers("surplus", 0, other, support, columns))
                absent.append(support.then(COMPLEMENT))
        total = parts[0] + reduce(add, parts[1:])
        return total + self._count(absent[0], absent[1], columns) if len(absent) == 2 else total
