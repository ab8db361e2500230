"""A formula over counts, rewritten so that it is rounded once.

Floats add and multiply whole numbers exactly. So each part of the formula is kept as a fraction of
two whole-numbered formulas, and the one division comes last: 1 - 7/10 is then 3/10, where plain
arithmetic gives 0.30000000000000004.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from fractions import Fraction

from .formula import Node, clamp, constant, is_zero, simple_fraction, walk, where

_LAST_EXACT_DOUBLE = 2**53
_FAR_FROM_OVERFLOW = 2**400


@dataclass(frozen=True)
class _Whole:
    """A formula whose value is a whole number, and a bound on it and on every step towards it."""

    node: Node
    size: float

    def __mul__(self, other: _Whole) -> _Whole:
        if self == _ZERO or other == _ONE:
            return self
        if other == _ZERO or self == _ONE:
            return other
        return _Whole(self.node * other.node, self.size * other.size)

    def __add__(self, other: _Whole) -> _Whole:
        if _ZERO in (self, other):
            return other if self == _ZERO else self
        return _Whole(self.node + other.node, self.size + other.size)

    def __sub__(self, other: _Whole) -> _Whole:
        return _Whole(self.node - other.node, self.size + other.size)


def _whole(number: int) -> _Whole:
    return _Whole(constant(number), float(abs(number)))


_ZERO, _ONE = _whole(0), _whole(1)


def _either(condition: Node, chosen: _Whole, otherwise: _Whole) -> _Whole:
    if chosen == otherwise:
        return chosen
    return _Whole(where(condition, chosen.node, otherwise.node), max(chosen.size, otherwise.size))


def _factored(*numbers: Fraction) -> tuple[Fraction, list[int]]:
    """The greatest fraction that the numbers are whole multiples of, and the multiples."""
    top = math.gcd(*(number.numerator for number in numbers))
    unit = Fraction(top or 1, math.lcm(*(number.denominator for number in numbers)))
    return unit, [int(number / unit) for number in numbers]


def _mixed(m: int, first: _Whole, n: int, second: _Whole) -> _Whole:
    if n < 0:
        return _whole(m) * first - _whole(-n) * second
    return _whole(m) * first + _whole(n) * second


@dataclass(frozen=True)
class _Value:
    """offset + scale · top / bottom.

    With the offset kept apart, `top` is 0 for rows that share nothing. Bounds on the formula are
    then as tight for those rows as they were before, and a sparse search still skips them.
    """

    top: _Whole
    bottom: _Whole = _ONE
    scale: Fraction = Fraction(1)
    offset: Fraction = Fraction(0)
    # Otherwise the bottom may be 0 or negative, as after a division that the user wrote.
    positive_bottom: bool = True

    @property
    def is_whole(self) -> bool:
        return self.bottom == _ONE and self.scale.denominator == self.offset.denominator == 1

    @property
    def size(self) -> float:
        """A bound on the whole numbers that `rounded` meets."""
        top, bottom = self.as_quotient()
        return max(top.size, bottom.size)

    def times(self, factor: Fraction) -> _Value:
        return replace(self, scale=self.scale * factor, offset=self.offset * factor)

    def plus(self, term: Fraction) -> _Value:
        return replace(self, offset=self.offset + term)

    def without_offset(self) -> _Value:
        if not self.offset:
            return self
        unit, (m, n) = _factored(self.offset, self.scale)
        top = _mixed(m, self.bottom, n, self.top)
        return replace(self, top=top, scale=unit, offset=Fraction(0))

    def as_quotient(self) -> tuple[_Whole, _Whole]:
        own = self.without_offset()
        return _whole(own.scale.numerator) * own.top, _whole(own.scale.denominator) * own.bottom

    def rounded(self) -> Node:
        if self.top == _ZERO:
            return constant(float(self.offset))
        if self.is_whole:
            return self.as_quotient()[0].node
        if self.offset == 0 and self.scale == 1:
            return self.top.node / self.bottom.node
        multiples = _factored(self.offset, self.scale, Fraction(1))[1]
        return Node("fraction", self.top.node, self.bottom.node, params=tuple(multiples))


def _number(value: Fraction) -> _Value:
    return _Value(_ZERO, scale=Fraction(0), offset=value)


def _sum(u: _Value, v: _Value) -> _Value:
    if _ZERO in (u.top, v.top):
        return v.plus(u.offset) if u.top == _ZERO else u.plus(v.offset)
    unit, (m, n) = _factored(u.scale, v.scale)
    if u.bottom == v.bottom:
        top, bottom = _mixed(m, u.top, n, v.top), u.bottom
    else:
        top, bottom = _mixed(m, u.top * v.bottom, n, v.top * u.bottom), u.bottom * v.bottom
    if not (u.positive_bottom or v.positive_bottom):
        # Two infinities add up to an infinity, which multiplying across would turn into 0/0.
        sign = clamp(u.rounded() + v.rounded(), -1, 1)
        some_bottom = Node("abs", u.bottom.node) + Node("abs", v.bottom.node)
        top = _either(some_bottom, top, _Whole(sign, 1))
    return _Value(top, bottom, unit, u.offset + v.offset, u.positive_bottom and v.positive_bottom)


def _product(u: _Value, v: _Value) -> _Value | None:
    if _ZERO in (u.top, v.top):
        number, other = (u.offset, v) if u.top == _ZERO else (v.offset, u)
        # 0 times what may be infinite is not 0.
        return other.times(number) if number or other.positive_bottom else None
    unit, (m, n, both) = _factored(u.scale * v.offset, v.scale * u.offset, u.scale * v.scale)
    top = _mixed(1, _mixed(m, u.top * v.bottom, n, v.top * u.bottom), both, u.top * v.top)
    positive = u.positive_bottom and v.positive_bottom
    return _Value(top, u.bottom * v.bottom, unit, u.offset * v.offset, positive)


def _quotient(u: _Value, v: _Value) -> _Value | None:
    if v.top == _ZERO:
        return u.times(1 / v.offset) if v.offset else None
    if not v.scale:
        return None
    v = v.without_offset()
    return _product(u.without_offset(), _Value(v.bottom, v.top, 1 / v.scale, positive_bottom=False))


def _choice(condition: Node, u: _Value, v: _Value) -> _Value:
    v = v.plus(-u.offset).without_offset()
    unit, (m, n) = _factored(u.scale, v.scale)
    top = _either(condition, _whole(m) * u.top, _whole(n) * v.top)
    bottom = _either(condition, u.bottom, v.bottom)
    return _Value(top, bottom, unit, u.offset, u.positive_bottom and v.positive_bottom)


def _root(u: _Value) -> tuple[Node, _Value]:
    """A root that is no fraction depends on the value of `u` alone, so that ties stay ties."""
    top, bottom = u.as_quotient()
    size = max(top.size, bottom.size)
    if bottom == _ONE:
        rounded = Node("sqrt", top.node)
        return rounded, _Value(_Whole(rounded, size))
    rounded = Node("fraction_root", top.node, bottom.node)
    whole = Node("whole_root", top.node, bottom.node)
    exact = _Value(_Whole(whole, size), _Whole(Node("abs", bottom.node), size))
    value = _choice(whole, exact, _Value(_Whole(rounded, size)))
    if not u.positive_bottom:
        # Infinity is 1/0, since a top must be finite.
        infinite = _Value(_Whole(clamp(rounded, 0, 1), 1), _ZERO, positive_bottom=False)
        value = _choice(bottom.node, value, infinite)
    elif u.offset == 1:
        # The root of a complement keeps its offset.
        value = _choice(is_zero(u.top.node), _number(Fraction(1)), value)
        rounded = where(u.top.node, rounded, 1)
    return rounded, value


def _ratio(parts: list[_Value], weights: tuple[float, ...]) -> tuple[Node, _Value] | None:
    fractions = [f for weight in weights if (f := simple_fraction(weight)) is not None]
    if len(fractions) < len(weights) or any(part.bottom != _ONE for part in parts):
        return None
    parts = [part.without_offset() for part in parts]
    _, whole = _factored(*(f * part.scale for f, part in zip(fractions, parts, strict=True)))
    # No feature is in two of the parts.
    size = max(max(weight, 1) * part.top.size for weight, part in zip(whole, parts, strict=True))
    rounded, top, bottom = (
        Node(op, *(part.top.node for part in parts), params=tuple(whole))
        for op in ("ratio", "ratio_top", "ratio_bottom")
    )
    return rounded, _Value(_Whole(top, size), _Whole(bottom, size))


class RoundedOnce:
    """Rewrites formulas in which `counts` are whole numbers, each at most its size."""

    def __init__(self, counts: Mapping[Node, float]) -> None:
        self._sizes = dict(counts)
        self._rounded = {count: count for count in counts}
        self._values = {count: _Value(_Whole(count, size)) for count, size in counts.items()}
        self._squares: dict[Node, _Value] = {}

    def __call__(self, formula: Node) -> Node:
        if not self._sizes:
            return formula
        for node in walk(formula):
            if node not in self._rounded:
                self._rounded[node] = self._rewritten(node)
        return self._rounded[formula]

    def largest_whole(self, rewritten: Node) -> float:
        """A bound on the whole numbers that must be exact for the result to be rounded once."""
        return max(self._sizes.get(node, 0) for node in walk(rewritten))

    def _rewritten(self, node: Node) -> Node:
        plain = Node(node.op, *(self._rounded[arg] for arg in node.args), params=node.params)
        if node.op == "constant" and (number := simple_fraction(node.params[0])) is not None:
            self._values[node] = _number(number)
        if not node.args or not all(arg in self._values for arg in node.args):
            return plain
        if (found := self._exact(node, plain)) is None:
            return plain
        rounded, value = found
        if (size := value.size) > _FAR_FROM_OVERFLOW:
            return plain
        self._values[node] = value
        if rounded == plain and node.op not in ("add", "subtract", "multiply", "divide", "ratio"):
            return plain
        if size > _LAST_EXACT_DOUBLE and rounded != plain:
            # The bound is for full rows; most pairs stay far below it.
            bottom = Node("abs", value.as_quotient()[1].node)
            rounded = where(Node("less", bottom, _LAST_EXACT_DOUBLE), rounded, plain)
        self._sizes[rounded] = size
        return rounded

    def _exact(self, node: Node, plain: Node) -> tuple[Node, _Value] | None:
        """The node rounded once, and its value. `plain` is the node on its rounded arguments."""
        args = [self._values[arg] for arg in node.args]
        value: _Value | None
        match node.op:
            case "add":
                value = _sum(*args)
            case "subtract":
                value = _sum(args[0], args[1].times(Fraction(-1)))
                if plain.args[0] == constant(1) and plain.args[1].op == "ratio":
                    return plain, value  # The program has one instruction for this.
            case "multiply":
                square = self._squares.get(node.args[0]) if node.args[0] == node.args[1] else None
                value = square or _product(*args)
            case "divide":
                value = _quotient(*args)
            case "sqrt":
                self._squares[node] = args[0]
                return _root(args[0])
            case "ratio":
                return _ratio(args, node.params)
            case "cosine":
                return self._cosine(node, *args)
            case _:
                value = _chosen(plain, args)
                return (plain, value) if value else None
        return (value.rounded(), value) if value else None

    def _cosine(self, node: Node, *parts: _Value) -> tuple[Node, _Value] | None:
        if any(
            part.bottom != _ONE or part.offset or part.scale != parts[0].scale for part in parts
        ):
            return None
        shared, x_size, y_size = (part.top for part in parts)
        # Two empty rows score 1/1, and one 0/1.
        top = _Whole(shared.node + is_zero((x_size + y_size).node), shared.size)
        square = _Whole(Node("maximum", (x_size * y_size).node, 1), (x_size * y_size).size)
        self._squares[node] = _Value(top * top, square)
        # The root of a square is exact even if the square was rounded.
        bottom = _Whole(Node("sqrt", square.node), max(x_size.size, y_size.size))
        return Node("cosine", shared.node, x_size.node, y_size.node), _Value(top, bottom)


def _chosen(plain: Node, args: list[_Value]) -> _Value | None:
    """The value of an operation that picks one of its arguments or a whole number, if it is one."""
    first = plain.args[0]
    kept = Node("equal", plain, first)
    match plain.op:
        case "less" | "equal":
            return _Value(_Whole(plain, 1))
        case "exp" | "log" | "power" | "root":
            return None
        case _ if all(arg.is_whole for arg in args):
            return _Value(_Whole(plain, max(arg.size for arg in args)))
        case "where":
            return _choice(first, args[1], args[2])
        case "minimum" | "maximum":
            undefined = 1 - Node("equal", first, first)
            return _choice(kept + undefined, args[0], args[1])
        case "abs":
            return _choice(kept, args[0], args[0].times(Fraction(-1)))
        case "clamp" | "checked" | "resolve":
            return _choice(kept, args[0], _Value(_Whole(plain, 1)))
    raise ValueError(f"the measure is damaged: its formula has the operation {plain.op!r}")
