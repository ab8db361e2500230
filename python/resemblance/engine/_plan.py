"""Everything that the engine needs to run a measure on tables of one layout and width."""

import math
from functools import cached_property

from .._core import formula as compiled
from .._core import short_route
from ._lowering import Call, Lowering, Operand
from ._views import Labels
from .formula import Node, swapped, walk
from .program import compile_program
from .steps import Precentre, Require

# In the order of cpp/kernels/engine/folds.hpp.
_KINDS = ("dot", "minimum", "gap", "vector_parts", "fuzzy_parts")
# Folds whose first output is another fold.
_WIDER = {"dot": "vector_parts", "minimum": "fuzzy_parts"}


def _leaves(*roots: Node) -> list[Node]:
    return [node for root in roots for node in walk(root) if node.op == "fold"]


def _distinct(calls: list[Call]) -> dict[Call, Call]:
    """Maps each call to the one that is made for it."""
    wider = {call: call._replace(kind=_WIDER.get(call.kind, "")) for call in calls}
    return {call: wider[call] if wider[call] in wider else call for call in calls}


def _excesses_are_forgiving(root: Node) -> bool:
    """Whether excesses occur only in ratios that an error of the totals' rounding cannot sway."""

    def is_excess(node: Node) -> bool:
        return node.op == "fold" and node.params[1].kind == "vector_parts"

    def forgives(node: Node) -> bool:
        return node.op == "ratio" and 32 * min(node.params) >= max(node.params)

    users = (node for node in walk(root) if any(map(is_excess, node.args)))
    return not is_excess(root) and all(map(forgives, users))


def _degree(root: Node) -> float:
    """The highest power of the rows' values that arises anywhere in the formula."""
    degrees: dict[Node, float] = {}
    highest = 0.0
    for node in walk(root):
        own = [degrees[arg] for arg in node.args]
        if node.op == "fold":
            call = node.params[1]
            gap = call.power if call.power < math.inf else 1
            degree = {"dot": 2, "vector_parts": 2, "gap": gap}.get(call.kind, 1)
            own = [0 if call.left.packed else degree]
        elif node.op in ("multiply", "cosine"):
            own = [own[-2] + own[-1]]
        highest = max([highest, *own])
        if node.op in ("ratio", "cosine", "less", "equal", "exp", "log"):
            own = []
        elif node.op == "divide":
            own = [abs(own[0] - own[1])]
        elif node.op == "sqrt":
            own = [own[0] / 2]
        degrees[node] = max(own, default=0)
    return highest


class Plan:
    def __init__(
        self, formula: Node, lower_is_better: bool, layout: str, width: int, labels: Labels
    ) -> None:
        lower = Lowering(layout, width, labels)
        self.layout = layout
        self._lower_is_better = lower_is_better
        self._formula = lower(formula)
        self._symmetric = formula == swapped(formula)
        self._folds = _distinct(
            [n.params[1] for n in _leaves(self._formula) if n.params[0] == "pair"]
        )
        self._mirror = None if self._symmetric else self._usable(lower(swapped(formula)))
        self._leaves = _leaves(self._formula, self._mirror or self._formula)
        derivable = layout != "sparse" and _excesses_are_forgiving(self._formula)
        self._squares = {
            call: call._replace(kind="dot")
            for call in self._folds.values()
            if derivable and call.kind == "vector_parts" and call.left == call.right
        }
        totals = [node.params[1] for node in self._leaves if node.params[0] != "pair"]
        self._totals = _distinct([*totals, *self._squares.values()])
        calls = [*self._folds.values(), *self._totals.values()]
        self.operands: list[Operand] = list(dict.fromkeys(o for call in calls for o in call[2:]))
        self.checks = list(lower.checks)
        self.counts_only = lower.counts_only
        self.degree = max(_degree(self._formula), 1)

    def _usable(self, mirror: Node) -> Node | None:
        pairs = {node.params[1] for node in _leaves(mirror) if node.params[0] == "pair"}
        return mirror if pairs <= self._folds.keys() else None

    def safe_peaks(self, single: bool) -> tuple[float, float]:
        """The sizes that a row's largest value may have, if the sums are to stay in range."""
        lowest, highest = (-100, 84) if single else (-900, 900)
        return 2 ** (lowest / self.degree) if self.degree > 1 else 0, 2 ** (highest / self.degree)

    @cached_property
    def exact(self) -> compiled.Plan:
        return self._compile(rounded=False)

    @cached_property
    def rounded(self) -> compiled.Plan:
        """For float32 scores of float64 sums, which must be ranked as they will be returned."""
        return self._compile(rounded=True)

    def _compile(self, rounded: bool) -> compiled.Plan:
        starts, count = {}, 0
        for role, calls in (("pair", self._folds), ("x", self._totals), ("y", self._totals)):
            for call in dict.fromkeys(calls.values()):
                starts[role, call] = count
                count += 3 if call.kind in _WIDER.values() else 1
            starts |= {(role, call): starts[role, made] for call, made in calls.items()}
        slots = {leaf: starts[leaf.params[:2]] + leaf.params[2] for leaf in self._leaves}
        first_total = min((at for (role, _), at in starts.items() if role == "x"), default=0)
        squares = {call: starts["x", dot] - first_total for call, dot in self._squares.items()}

        def program(formula: Node) -> compiled.Program:
            return compile_program(Node("single", formula) if rounded else formula, slots, count)

        def numbered(calls: dict[Call, Call]) -> list[tuple[int, float, int, int, int]]:
            number = self.operands.index
            return [
                (
                    _KINDS.index(call.kind),
                    call.power,
                    number(call.left),
                    number(call.right),
                    squares.get(call, -1),
                )
                for call in dict.fromkeys(calls.values())
            ]

        return compiled.Plan(
            numbered(self._folds),
            numbered(self._totals),
            program(self._formula),
            None if self._mirror is None else program(self._mirror),
            self._symmetric,
            self._lower_is_better,
        )

    @cached_property
    def plain_range(self) -> Require | None:
        """All that the checks demand, if the rows themselves are the one operand of floats."""
        views = [operand.view for operand in self.operands] + [view for view, _ in self.checks]
        if len(self.operands) != 1 or not all(step.optional for view in views for step in view):
            return None
        rules = [Require(), *(rule for _, rule in self.checks)]
        return Require(
            least=max(rule.least for rule in rules),
            greatest=min(rule.greatest for rule in rules),
            binary=any(rule.binary for rule in rules),
        )

    def short_route(self, single: bool) -> short_route.Doubles | None:
        if (rule := self.plain_range) is None or (single and self.degree > 4):
            return None
        least_peak, peak = self.safe_peaks(single)
        return (short_route.Floats if single else short_route.Doubles)(
            self.exact,
            max(-peak, rule.least),
            min(peak, rule.greatest),
            least_peak,
            rule.binary,
            Precentre() in self.operands[0].view,
        )
