"""The sum of any formula of a feature's two values, for which no kernel was written."""

import math
from functools import partial
from typing import Any

import numpy as np

from .._core.formula import FoldKind
from .._storage import stored
from .folds import Fold
from .formula import Node, substitute, variable
from .program import evaluate


def exchanged(term: Node) -> Node:
    """The term with variables 0 and 1 in each other's place."""
    return substitute(term, [variable(1), variable(0)])


def _value(term: Node, x: float, y: float, power: float) -> float:
    value = float(evaluate(term, np.array([[x], [y]], float))[0])
    return 0 if math.isnan(value) else value


@stored("engine.TracedFold")
class TracedFold(Fold):
    """Σ `formula`, in which x is variable 0 and y variable 1, and which has no "checked".

    A term that is NaN counts as 0. It is a `kind` for `formula.fold`.
    """

    def __init__(self, formula: Node, symmetric: bool = False) -> None:
        super().__init__(
            term=partial(_value, formula),
            text="",
            own_text="",
            kernel=FoldKind.traced,
            needs_doubles=True,
            degree=0,
        )
        self.formula = formula
        self._symmetric = symmetric or formula == exchanged(formula)

    @property
    def symmetric(self) -> bool:
        return self._symmetric

    def __eq__(self, other: object) -> bool:
        return isinstance(other, TracedFold) and self._to_state() == other._to_state()

    def __hash__(self) -> int:
        return hash(self.formula)

    def _to_state(self) -> dict[str, Any]:
        return {"formula": self.formula, "symmetric": self._symmetric}
