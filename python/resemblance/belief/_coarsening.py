"""The tree behind rigid and modified rigid coarsening."""

from collections.abc import Iterator, Mapping, ValuesView
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from .._caching import cached_property
from .._core import fusion as core
from .._inputs import Array, labelled, one_of
from .._jobs import ONE_THREAD
from .._storage import stored
from ._kernels import probability_rows
from ._mass import Mass, checked_masses, require_proper
from .sources import RULES, read_sources, refuse_sources

if TYPE_CHECKING:
    import pandas as pd

_MOST_SHOWN = 32


@stored("belief.CoarseningNode")
@dataclass(frozen=True, slots=True)
class CoarseningNode:
    """A group of hypotheses in a coarsening tree.

    Attributes
    ----------
    hypotheses : tuple
        Its leaves from left to right, as labels or column numbers.
    weight : float
        Its fused share of its parent. Siblings that no source gives any mass have 0.5 each.
    mass : float
        The product of the weights from the root down to it.
    children : tuple of CoarseningNode
        Two, or none for a leaf.
    """

    hypotheses: tuple[Any, ...]
    weight: float
    mass: float
    children: tuple["CoarseningNode", ...] = field(repr=False)

    def walk(self, depth: int = 0) -> Iterator[tuple[int, "CoarseningNode"]]:
        """Yield (depth, node) for this node and all below it, parents first."""
        yield depth, self
        for child in self.children:
            yield from child.walk(depth + 1)


@stored("belief.Coarsening")
@dataclass(eq=False, repr=False)
class Coarsening:
    """The result of `coarsening`. It prints as the tree.

    Attributes
    ----------
    rule : str
    masses : ndarray or Series
        What `fuse` gives, in the frame's order.
    disagreement : ndarray or Series
        How far the sources disagree on each hypothesis, in the frame's order. "mrc" sorts by it.
    order : list
        The leaves from left to right, as labels or column numbers.
    """

    rule: str
    masses: Any
    disagreement: Any
    order: list[Any]
    _left_weights: Array
    _right_weights: Array

    @cached_property
    def root(self) -> CoarseningNode:
        """The node that holds every hypothesis."""
        lefts, rights = self._left_weights.tolist(), self._right_weights.tolist()

        # Slots and splits are numbered as in cpp/kernels/belief/fusion_bintree.hpp.
        def node(leaves: Any, slot: int, step: int, weight: float, mass: float) -> CoarseningNode:
            if len(leaves) == 1:
                return CoarseningNode(leaves, weight, mass, ())
            half, split = (len(leaves) + 1) // 2, slot + step
            children = (
                node(leaves[:half], slot, 2 * step, lefts[split], mass * lefts[split]),
                node(leaves[half:], split, 2 * step, rights[split], mass * rights[split]),
            )
            return CoarseningNode(leaves, weight, mass, children)

        return node(tuple(self.order), 0, 1, 1.0, float(self.masses.any()))

    @property
    def tree(self) -> Any:
        """The shape alone, as nested pairs such as ``((0, 1), 2)``."""

        def pairs(node: CoarseningNode) -> Any:
            return tuple(map(pairs, node.children)) or node.hypotheses[0]

        return pairs(self.root)

    def to_frame(self) -> "pd.DataFrame":
        """A DataFrame of each node's depth, hypotheses, weight and mass, parents first."""
        import pandas as pd

        rows = [(at, node.hypotheses, node.weight, node.mass) for at, node in self.root.walk()]
        return pd.DataFrame(rows, columns=["depth", "hypotheses", "weight", "mass"])

    def __repr__(self) -> str:
        lines = [f"Coarsening by {self.rule} of {len(self.order):,} hypotheses"]
        if len(self.order) <= _MOST_SHOWN:
            lines += [
                f"{'  ' * depth}{node.weight:.4f}  {', '.join(map(str, node.hypotheses))}"
                for depth, node in self.root.walk()
                if depth
            ]
        return "\n".join(lines)


def _as_probabilities(P: Any) -> Any:
    """Mass functions as the table that the rules fuse, and anything else as it is."""
    given = P.values() if isinstance(P, Mapping) else P
    if not isinstance(given, list | tuple | ValuesView) or Mass not in map(type, given):
        return P
    import pandas as pd

    sources = checked_masses(given, "P")
    for i, mass in enumerate(sources):
        require_proper(mass, f"P[{i}]", "coarsening")
    frame = sources[0].frame
    rows = probability_rows(frame, [mass._focal for mass in sources])
    return pd.DataFrame(rows, list(P) if isinstance(P, Mapping) else None, list(frame.labels))


def coarsening(P: Any, *, rule: str, reliability: Any = None) -> Coarsening:
    """Show how `fuse` reaches its result under a coarsening rule.

    Parameters
    ----------
    P : array_like of shape (sources, hypotheses), table, or list or dict of Mass
        One problem, as for `fuse`; or mass functions, whose tree is that of `combine`.
    rule : {"rc", "mrc"}
    reliability : array_like, optional
        As for `fuse`.

    Returns
    -------
    Coarsening
        The tree with its weights, and the disagreement vector.

    Examples
    --------
    >>> from resemblance.belief import coarsening
    >>> P = [[0.1, 0.2, 0.3, 0.3, 0.1], [0.4, 0, 0.1, 0.1, 0.4], [0, 0.1, 0.5, 0.4, 0]]
    >>> coarsening(P, rule="mrc").tree
    (((1, 3), 2), (0, 4))
    """
    rule = one_of(rule, "rule", ("rc", "mrc"))
    masses, trust, noise, axes, axis = read_sources(_as_probabilities(P), reliability)
    if masses.ndim > 2:
        raise ValueError(
            f"P has shape {masses.shape}, but a tree belongs to one problem of shape "
            "(sources, hypotheses); pass one row, such as P[0]"
        )
    tree = core.bintree(masses, trust, noise, RULES[rule], ONE_THREAD)
    if tree.fused.failure is not None:
        refuse_sources(masses, trust, noise, axes, axis)
    fused, disagreement, order = tree.fused.masses, tree.disagreement, tree.order
    if axes is not None and axes[1] is not None:
        fused, disagreement = labelled(fused, axes[1]), labelled(disagreement, axes[1])
        order = axes[1][order]
    return Coarsening(
        rule, fused, disagreement, order.tolist(), tree.left_weights, tree.right_weights
    )
