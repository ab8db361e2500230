"""Aggregation functions, as formulas."""

from collections.abc import Callable, Sequence
from functools import partial
from operator import add, mul

from ..engine.formula import Node, constant

HOWS = ("mean", "min", "max", "product", "geometric")


def require_meaning(how: str, kind: str) -> None:
    if kind in ("correlation", "score") and how in ("product", "geometric"):
        raise ValueError(
            f"how={how!r} has no meaning for {kind}s, since two negative ones would give a "
            "positive one; call .to_similarity() first"
        )


def _in_pairs(join: Callable[[Node, Node], Node], parts: Sequence[Node]) -> Node:
    """A balanced tree, which stays shallow enough to compare and to pickle."""
    if len(parts) == 1:
        return parts[0]
    half = (len(parts) + 1) // 2
    return join(_in_pairs(join, parts[:half]), _in_pairs(join, parts[half:]))


def combined(parts: Sequence[Node], how: str, weights: Sequence[float] | None = None) -> Node:
    if how in ("min", "max"):
        return _in_pairs(partial(Node, f"{how}imum"), parts)
    if how == "product":
        return _in_pairs(mul, parts)
    if weights is None and how == "mean":
        return _in_pairs(add, parts) / len(parts)
    if weights is None:
        return _in_pairs(mul, parts) ** (1 / len(parts))
    weighted, whole = zip(parts, weights, strict=True), sum(weights)
    if how == "geometric":
        return _in_pairs(mul, [part ** (w / whole) for part, w in weighted])
    # The divisor is summed as the scores are, so that scores of 1 give exactly 1.
    divisor = _in_pairs(add, [constant(w) for w in weights])
    return _in_pairs(add, [w * part for part, w in weighted]) / divisor
