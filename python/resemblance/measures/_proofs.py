"""What the structure of a traced formula proves. Trying values can only ever refute a law."""

import math
from collections import defaultdict
from collections.abc import Hashable
from fractions import Fraction
from typing import TypeAlias

import numpy as np

from .._inputs import Array
from ..engine.formula import Node, walk

# From each product of atoms, as their numbers in order, to its coefficient.
Polynomial: TypeAlias = dict[tuple[int, ...], Fraction]

_MOST_PRODUCTS = 400
_PIECES = 1024


class Expander:
    """Multiplies formulas out. Two with the same expansion are equal in exact arithmetic."""

    def __init__(self) -> None:
        self._atoms: dict[Hashable, int] = {}
        self._expansions: dict[Node, Polynomial] = {}

    def __call__(self, root: Node) -> Polynomial:
        if root not in self._expansions:
            for node in walk(root):
                if node not in self._expansions:
                    self._expansions[node] = self._expanded(node)
        return self._expansions[root]

    def _atom(self, *key: Hashable) -> Polynomial:
        return {(self._atoms.setdefault(key, len(self._atoms)),): Fraction(1)}

    def _expanded(self, node: Node) -> Polynomial:
        args = [self._expansions[arg] for arg in node.args]
        keys = [frozenset(arg.items()) for arg in args]
        match node.op:
            case "constant" if math.isfinite(node.params[0]):
                return _collected([((), Fraction(node.params[0]))])
            case "add":
                return _collected([*args[0].items(), *args[1].items()])
            case "subtract":
                return _collected([*args[0].items(), *scaled(args[1], -1).items()])
            case "multiply" if len(args[0]) * len(args[1]) <= _MOST_PRODUCTS:
                return _product(*args)
            case "divide":
                return _product(args[0], self._atom("reciprocal", keys[1]))
            case "abs":
                return self._atom(
                    "abs", frozenset([keys[0], frozenset(scaled(args[0], -1).items())])
                )
            case "multiply" | "minimum" | "maximum" | "equal":
                return self._atom(node.op, frozenset(keys))
        return self._atom(node.op, node.params, *keys) if args else self._atom(node)


def scaled(polynomial: Polynomial, factor: Fraction | int) -> Polynomial:
    return {atoms: factor * coefficient for atoms, coefficient in polynomial.items()}


def _collected(terms: list[tuple[tuple[int, ...], Fraction]]) -> Polynomial:
    sums: Polynomial = defaultdict(Fraction)
    for atoms, coefficient in terms:
        sums[atoms] += coefficient
    # Terms that cancel are kept, since 0 times a quotient may still be 0/0.
    return dict(sums)


def _product(first: Polynomial, second: Polynomial) -> Polynomial:
    return _collected(
        [(tuple(sorted(p + q)), a * b) for p, a in first.items() for q, b in second.items()]
    )


def _times(first: Array, second: Array) -> Array:
    """The product of intervals, each a row of lower ends and a row of upper ends."""
    corners = first[:, None] * second
    corners[np.isnan(corners)] = 0  # Of 0 and an unbounded end.
    return np.array([corners.min(axis=(0, 1)), corners.max(axis=(0, 1))])


def never_falls(formula: Node) -> bool:
    """Whether a smooth formula of one variable provably has no negative slope on [0, 1].

    Interval arithmetic bounds each node's value and slope on every small piece of that range.
    """
    ends = np.linspace(0, 1, _PIECES + 1)
    flat = np.zeros((2, _PIECES))
    bounds: dict[Node, tuple[Array, Array] | None] = {}
    with np.errstate(all="ignore"):
        for node in walk(formula):
            if node.op == "variable":
                bounds[node] = np.array([ends[:-1], ends[1:]]), flat + 1
            elif node.op == "constant":
                bounds[node] = flat + node.params[0], flat
            elif node.op == "checked" or (node.op == "add" and node.params):
                # Such a sum only corrects the rounding of its first part.
                bounds[node] = bounds[node.args[0]]
            else:
                args = [found for arg in node.args if (found := bounds[arg])]
                bounds[node] = _bounded(node.op, args) if len(args) == len(node.args) else None
    found = bounds[formula]
    return found is not None and bool((found[1] >= 0).all())


def _bounded(op: str, args: list[tuple[Array, Array]]) -> tuple[Array, Array] | None:
    (u, du), (v, dv) = args[0], args[-1]
    if np.isnan([u, du, v, dv]).any():
        return None
    match op:
        case "add":
            return u + v, du + dv
        case "subtract":
            return u - v[::-1], du - dv[::-1]
        case "multiply":
            return _times(u, v), _times(du, v) + _times(u, dv)
        case "divide" if (v[0] * v[1] > 0).all():
            quotient = _times(u, 1 / v)
            return quotient, _times(du - _times(quotient, dv)[::-1], 1 / v)
        case "exp":
            return np.exp(u), _times(np.exp(u), du)
        case "log" if (u > 0).all():
            return np.log(u), _times(du, 1 / u)
        case "sqrt" | "power" if (u >= 0).all() and (op == "sqrt" or not dv.any()):
            exponent = 0.5 if op == "sqrt" else v[0, 0]
            return np.sort(u**exponent, axis=0), _times(exponent * u ** (exponent - 1), du)
    return None
