"""From a user's function of one feature's two values to its sum over two rows."""

from collections.abc import Callable
from functools import reduce
from operator import add
from typing import Any

from ..engine import formula as f
from ..engine.formula import Node, Row
from ..engine.terms import TracedFold, exchanged
from ._proofs import Expander
from ._tracing import checked, trace_variables

_X, _Y = f.variable(0), f.variable(1)


def traced_term(function: Callable[[Any, Any], Any]) -> Node:
    """Its formula, which also rounds symmetrically if algebra proves it symmetric."""
    term, expand = trace_variables(function, 2), Expander()
    # Rounding could tip a comparison.
    if term == exchanged(term) or f.ops_in(term) & {"less", "equal", "where"}:
        return term
    if expand(term) != expand(exchanged(term)):
        return term
    # Each prints as it was written.
    ordered = Node("minimum", _X, _Y, params=(0,)), Node("maximum", _X, _Y, params=(1,))
    return f.substitute(term, [*ordered])


def vanishes_on_equals(term: Node) -> bool:
    """Whether its structure makes the term 0, or 0/0, wherever x equals y."""
    alike = {_Y, Node("minimum", _X, _X), Node("maximum", _X, _X)}
    same, zero = f.rewrite(term, lambda node: _X if node in alike else node), {f.constant(0)}
    for node in f.walk(same):
        args = [arg in zero for arg in node.args]
        if (
            (node.op in ("subtract", "less") and node.args[0] == node.args[1])
            or (node.op in ("add", "subtract", "minimum", "maximum", "abs", "sqrt") and all(args))
            or (node.op == "multiply" and any(args))
            or (node.op in ("divide", "checked") and args[0])
            or (node.op == "power" and args[0] and node.args[1].op == "constant")
        ):
            zero.add(node)
    return same in zero


def _never_negative(term: Node) -> set[Node]:
    found: set[Node] = set()
    for node in f.walk(term):
        if (
            node.op in ("abs", "sqrt", "exp", "power", "less", "equal")
            or (node.op == "constant" and node.params[0] >= 0)
            or (node.op == "multiply" and node.args[0] == node.args[1])
            or (node.op in ("add", "multiply", "divide") and found.issuperset(node.args))
        ):
            found.add(node)
    return found


def _for_kernel(node: Node) -> Node:
    if node.op == "checked":
        return f.clamp(node.args[0], *node.params)
    if node.op == "multiply":
        factors = [arg for arg in node.args if "log" not in f.ops_in(arg)]
        if len(factors) == 1:
            # 0·log 0 is 0, and must not take the rest of the term with it. It prints as written.
            return Node("where", factors[0], node, 0, params=(1,))
    return node


def sum_of(term: Node, x: Row, y: Row) -> Node:
    """Σ term(x, y). A root or logarithm of a negative number is an error, and no 0/0."""
    fold = TracedFold(f.rewrite(term, _for_kernel))
    total, safe = f.fold(fold, x, y), _never_negative(term)
    risky = [n.args[0] for n in f.walk(term) if n.op == "checked" and n.args[0] not in safe]
    if not risky:
        return total
    # A kernel cannot stop, so a second sum gathers what is negative. It adds 0, and is not printed.
    negatives = reduce(add, (f.where(Node("less", value, 0), value, 0) for value in risky))
    guard = TracedFold(f.rewrite(negatives, _for_kernel), fold.symmetric)
    return Node("add", total, checked(f.fold(guard, x, y), 0, float("inf")), params=(0,))
