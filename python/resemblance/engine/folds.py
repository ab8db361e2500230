"""The sums over the features of two rows that a formula may take, one record each."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from .._core.formula import FoldKind


@dataclass(frozen=True, kw_only=True, eq=False)
class Fold:
    """All that Python knows of a sum. Its step is in cpp/kernels/engine/fold_steps.hpp."""

    # What one feature adds, from its two values and the sum's power.
    term: Callable[[float, float, float], float]
    # The term in print, and that of a row with itself.
    text: str
    own_text: str
    kernel: FoldKind
    # Which of the kernel's outputs it is, from x to y and from y to x.
    outputs: tuple[int, int] = (0, 0)
    # Other kernels that give it as their first output.
    also_from: tuple[FoldKind, ...] = ()
    # Scaling both rows by t scales the sum by t to this degree; None stands for the sum's power,
    # and 0 also serves a sum that has no degree.
    degree: float | None
    # Whether the term depends on x - y alone.
    of_gaps: bool = False
    # Whether float32 rows too are summed in float64.
    needs_doubles: bool = False

    @property
    def symmetric(self) -> bool:
        return self.outputs[0] == self.outputs[1]


def _divergence(x: float, y: float, power: float) -> float:
    return sum(v * math.log(2 * v / (x + y)) for v in (x, y) if v > 0)


FOLDS = {
    # The features that are 1 in both of two rows of 0 and 1.
    "count": Fold(
        term=lambda x, y, power: x * y,
        text="{x}·{y}",
        own_text="{x}",
        kernel=FoldKind.minimum,
        also_from=(FoldKind.bounded_parts, FoldKind.fuzzy_parts),
        degree=1,
    ),
    "dot": Fold(
        term=lambda x, y, power: x * y,
        text="{x}·{y}",
        own_text="{x}^2",
        kernel=FoldKind.dot,
        also_from=(FoldKind.vector_parts,),
        degree=2,
    ),
    "minimum": Fold(
        term=lambda x, y, power: min(x, y),
        text="min({x}, {y})",
        own_text="{x}",
        kernel=FoldKind.minimum,
        also_from=(FoldKind.bounded_parts, FoldKind.fuzzy_parts),
        degree=1,
    ),
    # An infinite power stands for the largest gap.
    "gap": Fold(
        term=lambda x, y, power: abs(x - y) ** power,
        text="|{x} - {y}|{power}",
        own_text="0",
        kernel=FoldKind.gap,
        degree=None,
        of_gaps=True,
    ),
    "surplus": Fold(
        term=lambda x, y, power: max(x - y, 0),
        text="max({x} - {y}, 0)",
        own_text="0",
        kernel=FoldKind.bounded_parts,
        outputs=(1, 2),
        degree=1,
        of_gaps=True,
    ),
    "excess": Fold(
        term=lambda x, y, power: max(x - y, 0) ** 2,
        text="max({x} - {y}, 0)^2",
        own_text="0",
        kernel=FoldKind.vector_parts,
        outputs=(1, 2),
        degree=2,
        of_gaps=True,
    ),
    "outside": Fold(
        term=lambda x, y, power: min(x, 1 - y),
        text="min({x}, 1 - {y})",
        own_text="min({x}, 1 - {x})",
        kernel=FoldKind.fuzzy_parts,
        outputs=(1, 2),
        degree=1,
    ),
    "unequal": Fold(
        term=lambda x, y, power: float(x != y),
        text="({x} ≠ {y})",
        own_text="0",
        kernel=FoldKind.unequal,
        degree=0,
    ),
    "capped_gap": Fold(
        term=lambda x, y, power: min(abs(x - y), 1),
        text="min(|{x} - {y}|, 1)",
        own_text="0",
        kernel=FoldKind.capped_gap,
        degree=0,
    ),
    "canberra": Fold(
        term=lambda x, y, power: abs(x - y) / (abs(x) + abs(y) or 1),
        text="(|{x} - {y}| / (|{x}| + |{y}|))",
        own_text="0",
        kernel=FoldKind.canberra,
        degree=0,
    ),
    # For values of 0 or more.
    "jensen_shannon": Fold(
        term=_divergence,
        text="({x}·log(2·{x} / ({x} + {y})) + {y}·log(2·{y} / ({x} + {y})))",
        own_text="0",
        kernel=FoldKind.jensen_shannon,
        degree=1,
        needs_doubles=True,
    ),
}


def fold_of(kind: str | Fold) -> Fold:
    """A sum's kind is a name in `FOLDS`, or else a `terms.TracedFold`."""
    return FOLDS[kind] if isinstance(kind, str) else kind
