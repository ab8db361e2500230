"""Running a user's function once, on symbols, to get its formula."""

from __future__ import annotations

import math
import numbers
from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np

from .._core.formula import OutOfRange
from .._inputs import Array
from ..engine.formula import Node, clamp, constant, is_zero, rewrite, variable, where
from ..engine.program import evaluate

_ALLOWED = (
    "A formula may use + - * / **, comparisons, abs, and NumPy's sqrt, exp, log, minimum, "
    "maximum, clip and where"
)


def checked(node: Node, least: float, greatest: float) -> Node:
    return Node("checked", node, params=(least, greatest))


def _not_negative(node: Node) -> Node:
    # Otherwise the root of a negative number would pass for a 0/0.
    return checked(node, 0, math.inf)


def branch(condition: Node, chosen: Node, otherwise: Node) -> Node:
    """As numpy.where: a root or logarithm of a negative number in the other branch is no error."""

    def guarded(node: Node, taken: Node) -> Node:
        if node.op != "checked":
            return node
        # The parameter makes it print as its second argument.
        return Node(
            "checked", Node("where", taken, node.args[0], 0, params=(1,)), params=node.params
        )

    return where(
        condition,
        rewrite(chosen, lambda node: guarded(node, condition)),
        rewrite(otherwise, lambda node: guarded(node, is_zero(condition))),
    )


def _power(base: Node, exponent: Node) -> Node:
    if exponent.op != "constant":
        return Node("power", _not_negative(base), exponent)
    value = exponent.params[0]
    return (_not_negative(base) if value % 1 else base) ** value


def _binary(op: str) -> Callable[[Node, Node], Node]:
    return lambda a, b: Node(op, a, b)


def _at_most(a: Node, b: Node) -> Node:
    return Node("less", a, b) + Node("equal", a, b)


def _refined(plain: Node, correction: Node) -> Node:
    """Their sum, which prints as `plain`."""
    return Node("add", plain, correction, params=(0,))


def _log1p(a: Node) -> Node:
    """log(1 + a), and to first order what rounding 1 + a loses of a small a."""
    small = clamp(a, -0.5, 1)
    return _refined(Node("log", _not_negative(1 + a)), (small - ((1 + small) - 1)) / (1 + small))


def _expm1(a: Node) -> Node:
    """exp(a) - 1, and to first order what rounding exp(a) loses of a small a."""
    small = clamp(a, -1, 1)
    grown = Node("exp", small)
    return _refined(Node("exp", a) - 1, (small - Node("log", grown)) * grown)


_FUNCTIONS: dict[str, Callable[..., Node]] = {
    **{op: _binary(op) for op in ("add", "subtract", "multiply", "divide", "minimum", "maximum")},
    "power": _power,
    "negative": lambda a: 0 - a,
    "positive": lambda a: a,
    "absolute": lambda a: Node("abs", a),
    "square": lambda a: a * a,
    "sqrt": lambda a: Node("sqrt", _not_negative(a)),
    "exp": lambda a: Node("exp", a),
    "expm1": _expm1,
    "log": lambda a: Node("log", _not_negative(a)),
    "log2": lambda a: Node("log", _not_negative(a)) / math.log(2),
    "log10": lambda a: Node("log", _not_negative(a)) / math.log(10),
    "log1p": _log1p,
    "less": _binary("less"),
    "greater": lambda a, b: Node("less", b, a),
    "less_equal": _at_most,
    "greater_equal": lambda a, b: _at_most(b, a),
    "equal": _binary("equal"),
    "not_equal": lambda a, b: 1 - Node("equal", a, b),
    "bitwise_and": _binary("minimum"),
    "bitwise_or": _binary("maximum"),
    "invert": is_zero,
    "where": branch,
    "clip": lambda a, least, greatest: Node("minimum", Node("maximum", a, least), greatest),
}


def _refuse(what: str) -> NoReturn:
    raise TypeError(f"the formula cannot be traced, because it {what}. {_ALLOWED}")


def node_of(value: Any) -> Node:
    if isinstance(value, Term):
        return value.node
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value.item()
    if not isinstance(value, numbers.Real | np.bool_):
        _refuse(f"uses or returns {value!r}, which is not a number")
    return constant(float(value))


class Term(np.lib.mixins.NDArrayOperatorsMixin):
    """A number that is not known yet. Arithmetic on it records a formula."""

    def __init__(self, node: Node) -> None:
        self.node = node

    @staticmethod
    def _apply(name: str, args: tuple[Any, ...], options: dict[str, Any]) -> Term:
        # `t += u` arrives with out=, and like a float it must leave the old value alone.
        if name not in _FUNCTIONS or options.keys() - {"out"}:
            _refuse(f"calls numpy.{name}")
        return Term(_FUNCTIONS[name](*map(node_of, args)))

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Any, **options: Any) -> Term:
        return self._apply(ufunc.__name__ if method == "__call__" else method, args, options)

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Term:
        return self._apply(function.__name__, args, options)

    def __bool__(self) -> bool:
        _refuse("branches on a value, as `if`, `or`, `min` and `max` do")

    def __float__(self) -> float:
        _refuse("needs a plain number, as the `math` module does")

    __index__ = __round__ = __float__


def trace(function: Callable[..., Any], *symbols: Any) -> Node:
    if not callable(function):
        raise TypeError(f"expected a function, not {function!r}")
    return node_of(function(*symbols))


def trace_variables(function: Callable[..., Any], count: int) -> Node:
    return trace(function, *(Term(variable(i)) for i in range(count)))


def values_of(formula: Node, values: Array) -> Array:
    """A formula of one variable on each value; all NaN if some value is outside its domain."""
    try:
        return evaluate(formula, values[None])
    except OutOfRange:
        return np.full_like(values, np.nan)
