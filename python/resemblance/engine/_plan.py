"""Everything that the engine needs to run a measure on tables of one layout and width."""

import math
from collections.abc import Iterable

from .._caching import cached_property
from .._core import formula as compiled
from .._core import short_route
from .._core.arrays import Limits
from .._core.formula import FoldKind
from ._fractions import RoundedOnce
from ._lowering import Call, Leaf, Lowering, Operand, leaf_of
from ._views import Names
from .formula import Node, swapped, walk
from .missing import has_gaps, skips
from .program import compile_program, program_of_variables
from .steps import Precentre, Require, Rescale, Take
from .transforms import Project

_LAST_EXACT_FLOAT = 2**24
# Beyond this power of the rows' values, float32 leaves them too little range.
_HIGHEST_FLOAT_DEGREE = 4
_WHOLE_KERNELS = FoldKind.dot, FoldKind.minimum, FoldKind.gap


def _leaves(*roots: Node) -> dict[Node, Leaf]:
    return {node: leaf_of(node) for root in roots for node in walk(root) if node.op == "fold"}


def _calls_made(leaves: Iterable[Leaf]) -> dict[Call, Call]:
    """Maps each leaf's call to the one that is made for it, which may have more outputs."""
    also_from = {leaf.call: leaf.fold.also_from for leaf in leaves}
    made = {}
    for call, kernels in also_from.items():
        wider = (call._replace(kernel=kernel) for kernel in kernels)
        made[call] = next((other for other in wider if other in also_from), call)
    return made


def _excesses_are_forgiving(root: Node) -> bool:
    """Whether excesses occur only in ratios that an error of the totals' rounding cannot sway."""

    def is_excess(node: Node) -> bool:
        return node.op == "fold" and leaf_of(node).call.kernel == FoldKind.vector_parts

    def forgives(node: Node) -> bool:
        return node.op == "ratio" and 32 * min(node.params) >= max(node.params)

    users = (node for node in walk(root) if any(map(is_excess, node.args)))
    return not is_excess(root) and all(map(forgives, users))


def _subtracts_projections(leaf: Leaf) -> bool:
    """Whether a matrix has rounded the rows whose gaps are summed."""
    return leaf.fold.of_gaps and any(isinstance(step, Project) for step in leaf.call.left.view)


def _degree(root: Node, *, within_norms: bool) -> float:
    """The highest power of the rows' values that arises in the formula, and at least 1."""
    degrees: dict[Node, float] = {}
    highest = 1.0
    for node in walk(root):
        args = [degrees[arg] for arg in node.args]
        match node.op:
            case "fold":
                leaf = leaf_of(node)
                degree = leaf.call.power if leaf.fold.degree is None else leaf.fold.degree
                if leaf.call.left.packed:
                    degree = 0
                elif degree == math.inf or (leaf.call.kernel == FoldKind.norm and not within_norms):
                    degree = 1
                elif leaf.call.term:
                    # A term that overflowed to inf/inf would pass for a 0/0.
                    highest = max(highest, _degree(leaf.call.term, within_norms=True))
            case "multiply":
                degree = args[0] + args[1]
            case "divide":
                degree = abs(args[0] - args[1])
            case "sqrt":
                degree = args[0] / 2
            case "root" | "variable":
                degree = 1
            case "power" if node.args[1].op == "constant":
                degree = args[0] * node.args[1].params[0]
            case "cosine":
                highest, degree = max(highest, args[1] + args[2]), 0
            case "ratio" | "less" | "equal" | "exp" | "log":
                degree = 0
            case _:
                degree = max(args, default=0)
        degrees[node], highest = degree, max(highest, degree)
    return highest


class Plan:
    """A formula as folds of operands, and a program over those.

    Attributes
    ----------
    operands : list of Operand
        What each side must hand to the compiled plan, in order.
    checks : list of (view, Require)
        What the rows must satisfy, each after its view.
    counts_only : bool
        Whether the scores depend on nothing but which values are 0.
    fits_floats : bool
        Whether the formula may run in float32.
    """

    def __init__(
        self, formula: Node, lower_is_better: bool, layout: str, width: int, names: Names
    ) -> None:
        self.layout = layout
        self._lower_is_better = lower_is_better
        self._symmetric = formula == (backward := swapped(formula))
        lower = Lowering(layout, width, names)
        forward = lower(formula)
        self._folds = _calls_made(leaf for leaf in _leaves(forward).values() if leaf.role == "pair")
        mirror = None if self._symmetric else self._usable(lower(backward))
        self._leaves = _leaves(forward, mirror or forward)

        forgiving = _excesses_are_forgiving(forward)
        totals = (leaf for leaf in self._leaves.values() if leaf.role != "pair")
        self._totals = _calls_made(totals)
        # Excesses come sooner from each row's Σx², where the formula forgives the rounding.
        self._squares = {
            call: call._replace(kernel=FoldKind.dot)
            for call in self._folds.values()
            if call.kernel == FoldKind.vector_parts and call.left == call.right
            if not has_gaps(call.left.view)
            if forgiving and layout != "sparse" and not call.weights.values
        }
        self._totals |= {dot: self._totals.get(dot, dot) for dot in self._squares.values()}

        calls = [*self._folds.values(), *self._totals.values()]
        operands = (operand for call in calls for operand in (call.left, call.right))
        self._moments = [m for m in lower.shared.moments if self._leaves.keys() >= set(m.leaves)]
        unshifted = (Operand(v) for m in self._moments for v in (m.x, m.y, m.weights) if v)
        self.operands: list[Operand] = list(dict.fromkeys([*operands, *unshifted]))
        self.skips = any(skips(operand.view) for operand in self.operands)
        self.checks = list(lower.checks)
        self.counts_only = lower.counts_only

        round_once = RoundedOnce(lower.counts)
        self._formula, self._mirror = round_once(forward), mirror and round_once(mirror)
        self._degree = _degree(forward, within_norms=True)
        self._underflow_degree = _degree(forward, within_norms=False)
        self.fits_floats = (
            not lower.needs_doubles
            and not any(map(_subtracts_projections, self._leaves.values()))
            and round_once.largest_whole(self._formula) <= _LAST_EXACT_FLOAT
            # The sum of two rows' sizes must be exact too.
            and 2 * max(lower.counts.values(), default=0) <= _LAST_EXACT_FLOAT
            and (self.counts_only or self._degree <= _HIGHEST_FLOAT_DEGREE)
        )

    def _usable(self, mirror: Node) -> Node | None:
        """The formula from y to x, if it needs no further fold."""
        pairs = {leaf.call for leaf in _leaves(mirror).values() if leaf.role == "pair"}
        return mirror if pairs <= self._folds.keys() else None

    @cached_property
    def columns(self) -> list[int] | None:
        """The positions of the columns that the operands and checks read, or None for all."""
        read: set[int] = set()
        for view in [operand.view for operand in self.operands] + [v for v, _ in self.checks]:
            if not (view and isinstance(view[0], Take)):
                return None
            read.update(view[0].positions)
        return sorted(read)

    def sums_exactly_in_floats(self, least: int, greatest: int, width: int) -> bool:
        """Whether float32 holds every sum over rows of whole numbers in this range."""
        if not all(isinstance(s, Take | Rescale) for rows in self.operands for s in rows.view):
            return False
        ends = least, greatest
        return all(
            leaf.fold.kernel in _WHOLE_KERNELS
            and leaf.call.power in (0, 1, 2)
            and not leaf.call.weights.values
            and all(
                width * abs(leaf.fold.term(x, y, leaf.call.power)) <= _LAST_EXACT_FLOAT
                for x in ends
                for y in ends
            )
            for leaf in self._leaves.values()
        )

    def safe_peaks(self, single: bool) -> tuple[float, float]:
        """The sizes that a row's largest value may have, if the sums are to stay in range."""
        lowest, highest = (-100, 84) if single else (-900, 900)
        # A norm is rescued when it underflows, but doubles are the faster cure.
        degree = self._degree if single else self._underflow_degree
        return 2 ** (lowest / degree) if degree > 1 else 0, 2 ** (highest / self._degree)

    @cached_property
    def exact(self) -> compiled.Plan:
        return self._compile(rounded=False)

    @cached_property
    def rounded(self) -> compiled.Plan:
        """For float32 scores of float64 sums, which must be ranked as they will be returned."""
        return self._compile(rounded=True)

    def _compile(self, rounded: bool) -> compiled.Plan:
        # The program's leaves are the outputs of the folds, then of x's totals, then of y's.
        starts: dict[tuple[str, Call], int] = {}
        count = 0
        for role, calls in (("pair", self._folds), ("x", self._totals), ("y", self._totals)):
            for call in dict.fromkeys(calls.values()):
                starts[role, call] = count
                count += compiled.outputs(call.kernel, call.power)
            starts |= {(role, call): starts[role, made] for call, made in calls.items()}
        slots = {
            node: starts[leaf.role, leaf.call] + leaf.output for node, leaf in self._leaves.items()
        }
        first_total = min((at for (role, _), at in starts.items() if role == "x"), default=0)
        squares = {call: starts["x", dot] - first_total for call, dot in self._squares.items()}
        numbers = {operand: i for i, operand in enumerate(self.operands)}

        def program(formula: Node) -> compiled.Program:
            return compile_program(Node("single", formula) if rounded else formula, slots, count)

        def fold_calls(calls: dict[Call, Call]) -> list[compiled.FoldCall]:
            return [
                compiled.FoldCall(
                    kind=call.kernel,
                    power=call.power,
                    left=numbers[call.left],
                    right=numbers[call.right],
                    squares=squares.get(call),
                    term=program_of_variables(call.term, 2) if call.term else None,
                    weights=call.weights.values,
                    weighted_features=call.weights.features,
                    skips=has_gaps(call.left.view),
                )
                for call in dict.fromkeys(calls.values())
            ]

        return compiled.Plan(
            folds=fold_calls(self._folds),
            totals=fold_calls(self._totals),
            program=program(self._formula),
            mirror=program(self._mirror) if self._mirror else None,
            symmetric=self._symmetric,
            lower_is_better=self._lower_is_better,
            moments=[
                compiled.Moments(
                    leaves=[slots[leaf] for leaf in sums.leaves],
                    left=numbers[Operand(sums.x)],
                    right=numbers[Operand(sums.y)],
                    weights=numbers[Operand(sums.weights)] if sums.weights else -1,
                )
                for sums in self._moments
            ],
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
        if (rule := self.plain_range) is None or (single and not self.fits_floats):
            return None
        least_peak, peak = self.safe_peaks(single)
        return (short_route.Floats if single else short_route.Doubles)(
            self.exact,
            Limits(max(-peak, rule.least), min(peak, rule.greatest), least_peak),
            binary=rule.binary,
            spread=Precentre() in self.operands[0].view,
        )
