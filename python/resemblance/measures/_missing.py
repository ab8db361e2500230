"""A formula as it is taken over the features that both rows know."""

import functools
import math

from ..engine import formula as f
from ..engine.formula import Node, Row
from ..engine.missing import Skip, skipping_first, skips
from ..engine.mixed import Stretch
from ..engine.steps import Select, Weigh

_ALWAYS_DISTANCES = ("gap", "canberra")
_AGGREGATIONS = ("add", "minimum", "maximum")


def _leaves(root: Node) -> list[Node]:
    return [node for node in f.walk(root) if node.op in ("sum", "width")]


def _rows(leaf: Node) -> list[Row]:
    return [param for param in leaf.params if type(param) is Row]


def _columns(row: Row, *kinds: type) -> Row:
    return Row("x", tuple(step for step in row.view if isinstance(step, kinds)))


@functools.lru_cache(maxsize=256)
def _scaled(node: Node, is_distance: bool, skip: Skip) -> Node:
    """With each plain sum of a distance scaled up to all features, and every sum skipping."""
    if node.op == "sum":
        left, right = _rows(node)
        shared = f.preceded(node, (skip,))
        is_plain = left.side != right.side and node.params[1] != math.inf and not skips(left.view)
        if not (is_plain and (is_distance or node.params[0] in _ALWAYS_DISTANCES)):
            return shared
        columns = _columns(left, Select, Weigh)
        return shared * (f.full_width(columns) / f.width(Row("x", (skip, *columns.view))))
    if node.op == "checked" and node.params[0] == 0 and 1 < node.params[1] < math.inf:
        is_distance = True  # It was one, whatever has been made of it since.
    varying = {arg for arg in node.args if _leaves(arg)}
    if node.op == "resolve":
        varying = {node.args[0]}
    # Where sums divide one another, the number of features cancels already.
    is_ratio = len(varying) > 1 and node.op not in _AGGREGATIONS and len(_leaves(node)) > 1
    if is_ratio or not node.args:
        return f.preceded(node, (skip,))
    args = (
        _scaled(arg, is_distance, skip) if arg in varying else f.preceded(arg, (skip,))
        for arg in node.args
    )
    return Node(node.op, *args, params=node.params)


def over_shared(formula: Node, kind: str, min_shared: int, value: float | None) -> Node:
    """NaN unless each set of columns that the formula reads has `min_shared` known in both rows."""
    if value is not None and any(isinstance(step, Stretch) for step in f.steps_in(formula)):
        raise ValueError(
            f"gower's ranges may have counted {value:g} as a value; blank such cells in the table "
            f"and the rows instead, as with .replace({value:g}, numpy.nan)"
        )
    score = _scaled(formula, kind == "distance", Skip(value))
    rows = dict.fromkeys(row for leaf in _leaves(score) for row in _rows(leaf) if skips(row.view))
    for row in rows:
        skipping_first(row.view)  # It refuses what cannot be done, before any rows are given.
    for columns in (
        dict.fromkeys(_columns(row, Skip, Select, Weigh) for row in rows) if min_shared else ()
    ):
        too_few = Node("less", f.unweighted_width(columns), min_shared)
        # The parameter makes it print as the score.
        score = Node("where", too_few, f.constant(0) / 0, score, params=(2,))
    return score
