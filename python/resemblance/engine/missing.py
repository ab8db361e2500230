"""The steps of rows that have unknown cells.

After `Skip`, a dense row holds NaN where it is unknown, and a sparse row has no entry there. Every
later step keeps it so, until `Fill` makes the row an ordinary one again.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._inputs import per_entry, with_values
from .._storage import stored
from .formula import Node, Row, View, variable, walk, where
from .steps import Map, Precentre, Require, Rescale, Select, Step, Take, Weigh

_VALUE = variable(0)
_IS_KNOWN = Node("equal", _VALUE, _VALUE)


@stored("engine.Skip")
@dataclass(frozen=True)
class Skip(Step):
    """Marks as unknown the cells that hold NaN or `value`. Every sum after it is a pair's own."""

    value: float | None = None
    elementwise = True

    def of_absent(self, value: float) -> float:
        return math.nan

    @property
    def drops_absent(self) -> bool:
        return self.value == 0

    def apply(self, rows: Any) -> Any:
        if isinstance(rows, np.ndarray):
            return rows if self.value is None else np.where(rows == self.value, np.nan, rows)
        unknown = np.isnan(rows.data) | (rows.data == (self.value or 0))
        if unknown.any():
            rows = with_values(rows, np.where(unknown, 0, rows.data)).copy()
            rows.eliminate_zeros()
        return rows


@stored("engine.Fill")
@dataclass(frozen=True)
class Fill(Map):
    """A map that gives 0 for an unknown cell, which then adds nothing to a product."""


ZEROED, KNOWN = Fill(where(_IS_KNOWN, _VALUE, 0)), Fill(_IS_KNOWN)


@stored("engine.Shift")
@dataclass(frozen=True)
class Shift(Step):
    """`Precentre` by the mean of the known cells. cpp/engine/moments.hpp mends what it leaves."""

    optional = True

    def apply(self, rows: Any) -> Any:
        if isinstance(rows, np.ndarray):
            sums, counts = (step.apply(rows).sum(axis=1, keepdims=True) for step in (ZEROED, KNOWN))
            return rows - sums / np.maximum(counts, 1)
        means = rows.sum(axis=1) / np.maximum(np.diff(rows.indptr), 1)
        return with_values(rows, rows.data - per_entry(rows, means))


def both_known() -> Node:
    """Whether variables 0 and 1 are."""
    return _IS_KNOWN * Node("equal", variable(1), variable(1))


def skips(view: View) -> bool:
    return any(isinstance(step, Skip) for step in view)


def has_gaps(view: View) -> bool:
    """Whether some cells may still be unknown after `view`."""
    return skips(view) and not any(isinstance(step, Fill) for step in view)


def needs_dense_rows(formula: Node) -> bool:
    """Whether some part skips cells but counts a sparse row's absent ones as known zeros."""
    rows = (p for node in walk(formula) for p in node.params if type(p) is Row)
    return any(skips(row.view) and Skip(0) not in row.view for row in rows)


def skipping_first(view: View) -> View:
    """The view as it is run. What is unknown is settled on the rows as given."""
    if not skips(view):
        return view
    steps: list[Step] = [step for step in dict.fromkeys(view) if isinstance(step, Skip)]
    for step in view:
        if isinstance(step, Map):
            # A known cell that is mapped to NaN must not pass for an unknown one.
            mapped = Node("resolve", step.formula, 0, params=(math.inf, math.inf))
            steps.append(Map(where(_IS_KNOWN, mapped, _VALUE)))
        elif isinstance(step, Precentre):
            steps.append(Shift())
        elif isinstance(step, Skip | Rescale):
            continue
        elif step.elementwise or step.cellwise or isinstance(step, Require | Select | Take | Weigh):
            steps.append(step)
        else:
            raise ValueError(
                "skip_missing cannot serve a measure that ranks, normalises, projects or "
                "differences whole rows, since its features then depend on others; transform the "
                "rows yourself, keeping their gaps, and skip them in the plain measure"
            )
    return tuple(steps)
