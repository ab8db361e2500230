"""Formulas: immutable expressions whose leaves are sums over the features of two rows."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterator
from fractions import Fraction
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from .._storage import stored
from .folds import Fold, fold_of

if TYPE_CHECKING:
    from .steps import Step

View: TypeAlias = "tuple[Step, ...]"
_COMMUTATIVE = frozenset({"add", "multiply", "minimum", "maximum", "equal"})


@stored("engine.Row")
class Row(NamedTuple):
    """One of the two rows, "x" or "y", after the steps of a view."""

    side: str
    view: View = ()

    def then(self, *steps: Step) -> Row:
        return Row(self.side, (*self.view, *steps))


@stored("engine.Node")
class Node:
    """An operation on `args` with constant `params`; cpp/kernels/engine/formula.hpp lists them.

    The leaves are "constant", "variable", "width" (the weight of a row's features) and "sum".
    Nodes are equal if they round alike, so a + b equals b + a but sums do not reassociate.
    """

    __slots__ = ("_hash", "_key", "args", "op", "params")

    def __init__(self, op: str, *args: Node | float, params: tuple[Any, ...] = ()) -> None:
        self.op = op
        self.args = tuple(arg if isinstance(arg, Node) else constant(arg) for arg in args)
        self.params = params
        self._key = op, self._canonical()
        self._hash = hash(self._key)

    def _canonical(self) -> Hashable:
        op, args, params = self.op, self.args, self.params
        is_even = op == "abs" or (op == "multiply" and args[0] == args[1])
        if is_even and args[0].op == "subtract":
            return "of a gap", frozenset(args[0].args)
        if op in _COMMUTATIVE:
            return frozenset(args)
        if op == "cosine":
            return args[0], frozenset(args[1:])
        if op == "ratio":
            return args[0], params[0], frozenset(zip(args[1:], params[1:], strict=True))
        if op == "sum" and fold_of(params[0]).symmetric:
            return params[:2], frozenset(params[2:])
        if op == "width":
            return params[0].view, params[1:]
        return args, params

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Node) and self._hash == other._hash and self._key == other._key

    def _to_state(self) -> dict[str, Any]:
        """A flat list, however deep the formula. Unlike `walk`, it keeps each node as written."""
        places: dict[int, int] = {}
        nodes: list[tuple[str, list[int], tuple[Any, ...]]] = []
        stack = [self]
        while stack:
            if waiting := [arg for arg in stack[-1].args if id(arg) not in places]:
                stack += waiting
            elif id(node := stack.pop()) not in places:
                places[id(node)] = len(nodes)
                nodes.append((node.op, [places[id(arg)] for arg in node.args], node.params))
        return {"nodes": nodes}

    @classmethod
    def _from_state(cls, *, nodes: list[Any]) -> Node:
        built: list[Node] = []
        for op, args, params in nodes:
            built.append(cls(op, *(built[at] for at in args), params=params))
        return built[-1]

    def __add__(self, other: Node | float) -> Node:
        return Node("add", self, other)

    def __radd__(self, other: float) -> Node:
        return Node("add", other, self)

    def __sub__(self, other: Node | float) -> Node:
        return Node("subtract", self, other)

    def __rsub__(self, other: float) -> Node:
        return Node("subtract", other, self)

    def __mul__(self, other: Node | float) -> Node:
        return self if other == 1 else Node("multiply", self, other)

    def __rmul__(self, other: float) -> Node:
        return self if other == 1 else Node("multiply", other, self)

    def __truediv__(self, other: Node | float) -> Node:
        return self if other == 1 else Node("divide", self, other)

    def __rtruediv__(self, other: float) -> Node:
        return Node("divide", other, self)

    def __pow__(self, exponent: float) -> Node:
        if exponent < 0:
            return 1 / self**-exponent
        if exponent == 0.5:
            return Node("sqrt", self)
        if exponent == 0:
            return constant(1)
        if exponent % 1:
            return Node("power", self, exponent)
        if exponent == 1:
            return self
        half = self ** (exponent // 2)
        return half * half * self if exponent % 2 else half * half


def _rebuilt(op: str, args: tuple[Node, ...], params: tuple[Any, ...]) -> Node:
    """The pickles of version 0.1.0 call this."""
    return Node(op, *args, params=params)


def constant(value: float) -> Node:
    return Node("constant", params=(float(value),))


def simple_fraction(value: float) -> Fraction | None:
    """The fraction that a constant such as 0.3 or 1/3 was written for, if it has few digits."""
    if not math.isfinite(value) or abs(value) > 2**53:
        return None
    fraction = Fraction(value).limit_denominator(10**6)
    return fraction if float(fraction) == value else None


def variable(number: int) -> Node:
    return Node("variable", params=(number,))


def width(row: Row) -> Node:
    return Node("width", params=(row,))


def full_width(row: Row) -> Node:
    """The `width` of all features, whether they are known or not."""
    return Node("width", params=(row, "full"))


def unweighted_width(row: Row) -> Node:
    """The number of features whose weight is not 0."""
    return Node("width", params=(row, "unweighted"))


def fold(kind: str | Fold, left: Row, right: Row, power: float = 0) -> Node:
    """A sum over features, of a `kind` for `fold_of`; a total if both rows are on one side."""
    return Node("sum", params=(kind, float(power), left, right))


def where(condition: Node, chosen: Node | float, otherwise: Node | float) -> Node:
    return Node("where", condition, chosen, otherwise)


def is_zero(node: Node) -> Node:
    return Node("equal", node, 0)


def clamp(node: Node, least: float, greatest: float) -> Node:
    return Node("clamp", node, params=(least, greatest))


def walk(root: Node) -> Iterator[Node]:
    """Each distinct node once, after its arguments."""
    seen: set[Node] = set()
    stack = [(root, False)]
    while stack:
        node, ready = stack.pop()
        if ready:
            yield node
        elif node not in seen:
            seen.add(node)
            stack.append((node, True))
            stack.extend((arg, False) for arg in reversed(node.args))


def rewrite(root: Node, change: Callable[[Node], Node]) -> Node:
    """The formula with `change` applied to every node, after that node's arguments."""
    done: dict[Node, Node] = {}
    for node in walk(root):
        args = [done[arg] for arg in node.args]
        done[node] = change(Node(node.op, *args, params=node.params) if args else node)
    return done[root]


def map_rows(root: Node, change: Callable[[Row], Row]) -> Node:
    def changed(node: Node) -> Node:
        if node.args:
            return node
        return Node(node.op, params=tuple(change(p) if type(p) is Row else p for p in node.params))

    return rewrite(root, changed)


def substitute(root: Node, values: list[Node]) -> Node:
    """The formula with variable i replaced by values[i]."""
    return rewrite(root, lambda node: values[node.params[0]] if node.op == "variable" else node)


def swapped(root: Node) -> Node:
    """The formula from y to x."""
    return map_rows(root, lambda row: Row("y" if row.side == "x" else "x", row.view))


def preceded(root: Node, steps: View, sides: str = "xy") -> Node:
    """The formula on rows that first go through `steps`."""
    return map_rows(root, lambda row: Row(row.side, steps + row.view) if row.side in sides else row)


def ops_in(root: Node) -> set[str]:
    return {node.op for node in walk(root)}


def steps_in(root: Node) -> set[Step]:
    rows = (p for node in walk(root) for p in node.params if type(p) is Row)
    return {step for row in rows for step in row.view}


def needs_width(root: Node) -> bool:
    """Whether the score depends on the number of features, as when shared absences count."""

    def counts_absences(kind: str | Fold, power: float, *rows: Row) -> bool:
        values = []
        for row in rows:
            value = 0.0
            for step in row.view:
                value = step.of_absent(value)
            values.append(value)
        return any(map(math.isnan, values)) or fold_of(kind).term(values[0], values[1], power) != 0

    def drops_absent(params: tuple[Any, ...]) -> bool:
        steps = (step for row in params if type(row) is Row for step in row.view)
        return "full" not in params and any(step.drops_absent for step in steps)

    return any(
        (node.op == "width" or counts_absences(*node.params)) and not drops_absent(node.params)
        for node in walk(root)
        if node.op in ("width", "sum")
    )
