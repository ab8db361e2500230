"""Formulas as text."""

import math

from ..engine import steps as s
from ..engine.folds import Fold, fold_of
from ..engine.formula import Node, Row, walk
from ..engine.terms import TracedFold
from ..engine.transforms import Difference, Project, Rank

_SUM, _PRODUCT, _ATOM = range(3)
_INFIX = {"add": (" + ", _SUM), "subtract": (" - ", _SUM), "multiply": ("·", _PRODUCT)}
_CALLS = {"minimum": "min", "maximum": "max"}
_LONGEST = 2000


def _listed(values: tuple[object, ...]) -> str:
    shown = [f"{v:g}" if isinstance(v, float) else repr(v) for v in values[:6]]
    return ", ".join(shown + ["..."] * (len(values) > 6))


def _row(row: Row) -> str:
    text = row.side
    for step in row.view:
        if isinstance(step, s.Reflect):
            opening = f"({step.about:g} - " if step.about else "(-"
            if text.startswith(opening) and text.endswith(")"):
                text = text[len(opening) : -1]  # Two reflections cancel.
            else:
                text = f"{opening}{text})"
        elif isinstance(step, s.Map):
            text = _bracketed(_described(step.formula, text), _ATOM)
        elif isinstance(step, s.Select):
            text = f"{text}[{_listed(step.keys)}]"
        elif isinstance(step, s.Centre):
            text = f"({text} - {step.about})"
        elif isinstance(step, s.Normalize):
            text = f"unit{step.p:g}({text})"
        elif isinstance(step, Rank | Difference | Project):
            text = f"{type(step).__name__.lower()}({text})"
    return text


def _sum(kind: str | Fold, power: float, left: Row, right: Row) -> str:
    a, b = _row(left), _row(right)
    sigma = "Σw·" if any(isinstance(step, s.Weigh) for step in left.view) else "Σ"
    cells = {("x", "y"): "a", ("x", "(1 - y)"): "b", ("(1 - x)", "y"): "c"}
    cells["(1 - x)", "(1 - y)"] = "d"
    if kind == "count" and sigma == "Σ" and (cell := cells.get((a, b)) or cells.get((b, a))):
        return cell
    if power == math.inf:
        return f"max|{a} - {b}|"
    if isinstance(kind, TracedFold):
        return sigma + _bracketed(_described(kind.formula, a, b), _ATOM)
    term = fold_of(kind).own_text if a == b else fold_of(kind).text
    return sigma + term.format(x=a, y=b, power="" if power == 1 else f"^{power:g}")


def _bracketed(part: tuple[str, int], least: int) -> str:
    return part[0] if part[1] >= least else f"({part[0]})"


def _describe(
    node: Node, args: list[tuple[str, int]], variables: tuple[str, ...]
) -> tuple[str, int]:
    op = node.op
    if op == "constant":
        return f"{node.params[0]:g}", _ATOM
    if op in ("variable", "width"):
        return variables[node.params[0]] if op == "variable" else "nN"[len(node.params) - 1], _ATOM
    if op == "sum":
        text = _sum(*node.params)
        return text, _ATOM if len(text) <= 2 else _PRODUCT
    if op in ("resolve", "clamp", "checked"):
        return args[0]
    if op in (*_CALLS, "add", "where") and node.params:
        # It only settles rounding or guards a branch, and prints as the argument that was written.
        return args[node.params[0]]
    if op in _INFIX:
        sign, level = _INFIX[op]
        # In a - (b + c) the right side needs brackets that a + (b + c) does not.
        right = _bracketed(args[1], _PRODUCT if op == "subtract" else level)
        return f"{_bracketed(args[0], level)}{sign}{right}", level
    if op == "divide":
        return f"{_bracketed(args[0], _PRODUCT)} / {_bracketed(args[1], _ATOM)}", _PRODUCT
    if op == "power":
        return f"{_bracketed(args[0], _ATOM)}^{_bracketed(args[1], _ATOM)}", _ATOM
    if op in ("less", "equal"):
        return f"({args[0][0]} {'<' if op == 'less' else '='} {args[1][0]})", _ATOM
    factors = [_bracketed(arg, _PRODUCT) for arg in args]
    if op == "cosine":
        return f"{factors[0]} / sqrt({factors[1]} · {factors[2]})", _PRODUCT
    if op == "ratio":
        terms = [
            f if w == 1 else f"{w:g}·{f}" for w, f in zip(node.params, factors, strict=True) if w
        ]
        return f"{terms[0]} / ({' + '.join(terms)})", _PRODUCT
    return f"{_CALLS.get(op, op)}({', '.join(text for text, _ in args)})", _ATOM


def _described(root: Node, *variables: str) -> tuple[str, int]:
    done: dict[Node, tuple[str, int]] = {}
    for node in walk(root):
        text, level = _describe(node, [done[arg] for arg in node.args], variables)
        done[node] = text if len(text) <= _LONGEST else f"{text[:_LONGEST]}...", level
    return done[root]


def formula_text(root: Node) -> str:
    """a, b, c and d count the features in both rows, in x alone, in y alone and in neither."""
    return _described(root)[0]
