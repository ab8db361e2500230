"""Measures from formulas that users write."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple, NoReturn

import numpy as np

from .._inputs import Array, Real, one_of, real_number
from ..engine import KINDS
from ..engine import formula as f
from ..engine.formula import Node, Row, fold
from ..engine.program import evaluate
from ..engine.steps import Map
from ._measure import HIGHEST_POWER, Measure
from ._negations import Negation, one_minus, opposite
from ._proofs import Expander, scaled
from ._sums import (
    DIFFERENCES,
    NON_NEGATIVE,
    fuzzy_parts,
    resolved,
    rows,
    squares,
    table,
    total,
    vector_parts,
)
from ._terms import sum_of, traced_term, vanishes_on_equals
from ._tracing import Term, checked, trace, trace_variables


class _Scores(NamedTuple):
    least: float
    greatest: float
    best: float
    # Of unequal rows, where the formula is 0/0.
    undefined: float


_SCORES = {
    "similarity": _Scores(least=0, greatest=1, best=1, undefined=0),
    "dissimilarity": _Scores(least=0, greatest=1, best=0, undefined=1),
    "distance": _Scores(
        least=0, greatest=float(np.finfo(np.float64).max), best=0, undefined=math.inf
    ),
    "correlation": _Scores(least=-1, greatest=1, best=1, undefined=0),
    "score": _Scores(least=-math.inf, greatest=math.inf, best=math.nan, undefined=math.nan),
}
# The order of (common, x alone, y alone, neither) when the two rows change places.
_FROM_Y_TO_X = [0, 2, 1, 3]
_COUNTS = (0.0, 1.0, 2.0, 3.0, 7.0, 20.0, 101.0, 5000.0)


def _resolved(formula: Node, gap: Node, kind: str, undefined: Real | None) -> Node:
    least, greatest, best, otherwise = _SCORES[kind]
    if undefined is not None:
        is_nan = isinstance(undefined, float | np.floating) and math.isnan(undefined)
        best = otherwise = (
            math.nan if is_nan else real_number(undefined, "undefined", least=least, most=greatest)
        )
        gap = f.constant(0)
    if math.isnan(best) or not f.ops_in(formula) & {"divide", "log", "exp", "power"}:
        return formula
    return resolved(formula, gap, best, otherwise)


def _finished(formula: Node, gap: Node, kind: str, undefined: Real | None = None) -> Node:
    score = _resolved(formula, gap, kind, undefined)
    return score if kind == "score" else checked(score, _SCORES[kind].least, _SCORES[kind].greatest)


def _alike(first: Array, second: Array) -> bool:
    return np.allclose(first, second, rtol=1e-9, atol=1e-9, equal_nan=True)


def _refuted(formula: Node, arity: int, kind: str, undefined: Real | None) -> dict[str, bool]:
    """The laws that some small 2x2 table breaks. Rows of 0 and 1 give any such table."""
    gap = f.variable(1) + f.variable(2)
    unchecked = f.rewrite(formula, lambda node: node.args[0] if node.op == "checked" else node)
    score = partial(evaluate, _resolved(unchecked, gap, kind, undefined))
    tables = np.array(list(itertools.product(_COUNTS, repeat=arity))).T
    scores = score(tables)
    holds = {"symmetric": _alike(scores, score(tables[_FROM_Y_TO_X[:arity]]))}
    if arity == 4:
        a, b, c, d = tables
        holds["cosymmetric"] = _alike(scores, score(np.array([d, c, b, a])))
        if kind in ("similarity", "dissimilarity"):
            opposed = scores[(a + d == 0) & (b * c > 0)]
            holds["consistent"] = _alike(opposed, np.array(1 - _SCORES[kind].best))
    return {law: False for law, seen in holds.items() if not seen}


def _is_symmetric(formula: Node, arity: int) -> bool:
    """Whether algebra proves it. Rounding could tip a comparison, so the formula may have none."""
    exchanged = f.substitute(formula, [f.variable(i) for i in _FROM_Y_TO_X[:arity]])
    expand = Expander()
    return not f.ops_in(formula) & {"less", "equal", "where"} and expand(formula) == expand(
        exchanged
    )


def _over_sums(
    name: str,
    function: Callable[..., Any],
    sums: list[Node],
    gap: Node,
    kind: str,
    undefined: Real | None,
    negation: Negation | None,
) -> Measure:
    """The measure that a function of (common, x alone, y alone, ...) gives."""
    kind = one_of(kind, "kind", KINDS)
    formula = trace_variables(function, len(sums))
    laws = _refuted(formula, len(sums), kind, undefined)
    score = f.substitute(formula, sums)
    if score != f.swapped(score) and _is_symmetric(formula, len(sums)):
        # Ordering the two makes the rounding symmetric too. Each prints as it was written.
        lesser = Node("minimum", sums[1], sums[2], params=(0,))
        greater = Node("maximum", sums[1], sums[2], params=(1,))
        score = f.substitute(formula, [sums[0], lesser, greater, *sums[3:]])
    return Measure(f"{name}(...)", _finished(score, gap, kind, undefined), kind, laws, negation)


def from_table(
    function: Callable[..., Any], *, kind: str = "similarity", undefined: Real | None = None
) -> Measure:
    """A measure on sets, from a function of the 2x2 table (a, b, c, d).

    The function is called once, on symbols, and its formula runs at compiled speed. It may use
    arithmetic, comparisons, `abs`, and NumPy's `sqrt`, `exp`, `log`, `minimum`, `maximum`, `clip`
    and `where`.

    Parameters
    ----------
    function : callable
    kind : {"similarity", "dissimilarity", "distance", "correlation", "score"}
        A score outside its range is an error. A "score" is any number, and the highest is best.
    undefined : float, optional
        The score wherever the formula is 0/0. NaN ranks last and passes no threshold. By default
        equal rows get the best score and others 0, or 1 for a dissimilarity; a "score" gets NaN.

    Returns
    -------
    Measure

    Examples
    --------
    >>> from resemblance import measures as m
    >>> odds = m.from_table(lambda a, b, c, d: a * d / (b * c), kind="score")
    >>> odds([1, 1, 1, 0, 0], [1, 1, 0, 1, 0]), odds([0, 0], [0, 1])
    (2.0, nan)
    """
    a, b, c, d = table()
    return _over_sums("from_table", function, [a, b, c, d], b + c, kind, undefined, one_minus)


def from_fuzzy_sums(
    function: Callable[..., Any],
    *,
    kind: str = "similarity",
    difference: str = "bounded",
    undefined: Real | None = None,
) -> Measure:
    """Like `from_table`, for a function of `fuzzy_asm`'s sums (common, x_only, y_only)."""
    difference = one_of(difference, "difference", DIFFERENCES)
    parts = fuzzy_parts(difference)
    gap = parts.x_only + parts.y_only if difference == "bounded" else fold("gap", *rows(), 1)
    return _over_sums("from_fuzzy_sums", function, [*parts], gap, kind, undefined, one_minus)


def from_vector_sums(
    function: Callable[..., Any], *, kind: str = "similarity", undefined: Real | None = None
) -> Measure:
    """Like `from_table`, for a function of `vector_asm`'s sums (common, x_only, y_only)."""
    parts = vector_parts()
    return _over_sums(
        "from_vector_sums", function, [*parts], parts.x_only + parts.y_only, kind, undefined, None
    )


class SymbolicRow:
    """One of the two rows in `from_sums`. Sums with a row of the same side are totals."""

    def __init__(self, row: Row) -> None:
        self._row = row

    def _refuse(self, *args: Any, **options: Any) -> NoReturn:
        raise TypeError(
            "the formula cannot be traced, because it uses a row as an array. Rows have only "
            "x @ y, x.sum(), x.overlap(y), x.gaps(y, p), x.sum_of(y, term), x.map(function) and "
            "x.support()"
        )

    __add__ = __sub__ = __mul__ = __truediv__ = __pow__ = __getitem__ = __abs__ = _refuse
    __radd__ = __rsub__ = __rmul__ = __rtruediv__ = __neg__ = __len__ = __bool__ = _refuse
    __lt__ = __le__ = __gt__ = __ge__ = __eq__ = __ne__ = _refuse
    __array_ufunc__ = __array_function__ = _refuse

    def __matmul__(self, other: SymbolicRow) -> Term:
        """``x @ y`` is Σ xy."""
        if not isinstance(other, SymbolicRow):
            self._refuse()
        return Term(fold("dot", self._row, other._row))

    def sum(self) -> Term:
        """Σ x."""
        return Term(total(self._row))

    def overlap(self, other: SymbolicRow) -> Term:
        """Σ min(x, y), of non-negative rows."""
        return Term(fold("minimum", self._row.then(NON_NEGATIVE), other._row.then(NON_NEGATIVE)))

    def gaps(self, other: SymbolicRow, p: Real = 1) -> Term:
        """Σ |x - y|^p."""
        power = real_number(p, "p", least=1, most=HIGHEST_POWER)
        return Term(fold("gap", self._row, other._row, power))

    def sum_of(self, other: SymbolicRow, term: Callable[[Any, Any], Any]) -> Term:
        """Σ term(x, y), as in `from_terms`."""
        if not isinstance(other, SymbolicRow):
            self._refuse()
        return Term(sum_of(traced_term(term), self._row, other._row))

    def map(self, function: Callable[[Any], Any]) -> SymbolicRow:
        """The row of `function` of each value."""
        return SymbolicRow(self._row.then(Map(trace_variables(function, 1))))

    def support(self) -> SymbolicRow:
        """The row that is 1 wherever this one is not 0."""
        return self.map(lambda value: value != 0)


def _direct_sums(formula: Node) -> Iterator[tuple[Node, Node]]:
    """Differences that cancel and that the formula may hold, each with the sum that it equals."""
    for node in f.walk(formula):
        if node.op != "sum":
            continue
        kind, _, x, y = node.params
        if kind == "dot" and x != y:
            yield squares(x) + squares(y) - 2 * node, fold("gap", x, y, 2)
        if kind == "minimum" and x != y:
            x_only, y_only = (total(Row(row.side, row.view[:-1])) - node for row in (x, y))
            yield x_only, fold("surplus", x, y)
            yield y_only, fold("surplus", y, x)
            yield x_only + y_only, fold("gap", x, y, 1)


def _without_cancellation(formula: Node) -> Node:
    expand = Expander()
    known = [(expand(difference), direct) for difference, direct in _direct_sums(formula)]
    done: dict[Node, Node] = {}
    for node in f.walk(formula):
        done[node] = Node(node.op, *(done[arg] for arg in node.args), params=node.params)
        for difference, direct in known if node.op in ("add", "subtract") else ():
            own = {atoms: factor for atoms, factor in expand(node).items() if factor}
            if own.keys() == difference.keys():
                factor = next(own[atoms] / difference[atoms] for atoms in own)
                if own == scaled(difference, factor):
                    done[node] = float(factor) * direct
    return done[formula]


def from_sums(
    function: Callable[[SymbolicRow, SymbolicRow], Any],
    *,
    kind: str = "similarity",
    undefined: Real | None = None,
) -> Measure:
    """Like `from_table`, for a function of two `SymbolicRow`, which gives any sums of them.

    ``lambda x, y: (x @ y) / np.sqrt((x @ x) * (y @ y))`` is the cosine.
    """
    kind = one_of(kind, "kind", KINDS)
    x, y = rows()
    formula = _without_cancellation(trace(function, SymbolicRow(x), SymbolicRow(y)))
    nodes, dot = set(f.walk(formula)), fold("dot", x, y)
    if not any(node.op == "sum" for node in nodes):
        raise ValueError("the formula takes no sum of the rows")
    # A dot product that is taken anyway tells equal rows, since it then equals both totals.
    gap = fold("gap", x, y, 1)
    if dot in nodes and gap not in nodes:
        gap = Node("abs", squares(x) - dot) + Node("abs", squares(y) - dot)
    return Measure("from_sums(...)", _finished(formula, gap, kind, undefined), kind, {}, opposite)


def from_terms(term: Callable[[Any, Any], Any], *, kind: str = "distance") -> Measure:
    """The sum over the features of `term`, a function of a feature's two values.

    The function is traced, as in `from_table`. A term that is 0/0 counts as 0, and so does
    0·log 0 within one. Sparse rows need the term to be 0 where both values are. To take a root
    of the sum, or to combine several, use ``x.sum_of(y, term)`` in `from_sums`.

    Parameters
    ----------
    term : callable
    kind : {"distance", "dissimilarity", "similarity", "correlation", "score"}
        A sum outside its range is an error.

    Returns
    -------
    Measure

    Examples
    --------
    >>> from resemblance import measures as m
    >>> chi_square = m.from_terms(lambda x, y: (x - y) ** 2 / (x + y), kind="distance")
    >>> chi_square([3, 0, 2], [1, 0, 2])
    1.0
    """
    kind = one_of(kind, "kind", KINDS)
    formula = traced_term(term)
    is_reflexive = _SCORES[kind].best == 0 and vanishes_on_equals(formula)
    score = _finished(sum_of(formula, *rows()), f.constant(0), kind)
    return Measure(
        "from_terms(...)", score, kind, {"reflexive": True} if is_reflexive else {}, opposite
    )
