"""A view as written, resolved for a table: plain steps, with checks and weights set apart."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeAlias

import numpy as np

from .._inputs import Array, Labels, match_labels
from .formula import View
from .missing import skipping_first
from .mixed import AnyValues
from .steps import (
    COMPLEMENT,
    Precentre,
    Reflect,
    Require,
    Rescale,
    ScaleColumns,
    Select,
    Step,
    Take,
    Weigh,
)
from .transforms import Difference, Project, Rank, RankFromZero

Names: TypeAlias = tuple[Hashable, ...] | None
_NOT_IN_MATRIX = Require("the measure's matrix has no row for that feature; add one", 0, 0)


class TermWeights(NamedTuple):
    """Weights as the kernels take them: of every feature, or of `features` and then of the rest."""

    values: tuple[float, ...] = ()
    features: tuple[int, ...] = ()


@dataclass(frozen=True)
class Weights:
    """The weights of some of `width` columns, in order, and last the one that the others share."""

    columns: Array
    values: Array
    width: int

    @property
    def total(self) -> float:
        return float(self.values[:-1].sum() + self.values[-1] * (self.width - len(self.columns)))

    def at(self, columns: Sequence[int] | Array) -> Array:
        return self.as_step().factors_at(np.asarray(columns))

    def as_step(self, degree: float = 1) -> ScaleColumns:
        """The scaling of both rows that weighs a sum of this degree."""
        factors = np.where(self.values > 0, self.values ** (1 / degree), 0).tolist()
        return ScaleColumns(tuple(self.columns.tolist()), tuple(factors[:-1]), factors[-1])

    def of_terms(self, *, sparse: bool) -> TermWeights:
        if sparse and len(self.columns):
            return TermWeights(tuple(self.values.tolist()), tuple(self.columns.tolist()))
        return TermWeights(() if sparse else tuple(self.at(np.arange(self.width)).tolist()))

    @property
    def are_extreme(self) -> bool:
        """Whether they could take a sum out of the range that the rows' checks leave it."""
        return bool((np.abs(np.frexp(self.values)[1]) > 16).any())

    def split(self, degree: float) -> tuple[ScaleColumns, Weights]:
        """A scaling of the rows by powers of two, and the moderate weights that are then left."""
        factors = 2 ** np.floor((np.frexp(self.values)[1] - 1) / degree)
        scaling = replace(self, values=factors).as_step()
        return scaling, replace(self, values=self.values / factors / factors ** (degree - 1))

    def as_whole_numbers(self) -> tuple[Weights, int] | None:
        """Weights with a few decimals, times the power of ten that clears those, and that power."""
        for factor in (10**decimals for decimals in range(7)):
            if self.total * factor < 2**52:
                whole = np.round(self.values * factor)
                if (whole / factor == self.values).all():
                    return replace(self, values=whole), factor
        return None

    def in_exact_parts(self) -> list[Weights]:
        """Weights that add up to these, each of so few digits that no sum of them is rounded."""
        parts, rest = [], self
        while (rest.values > 2.0**-40 * self.values).any():
            unit = 2 * np.spacing(rest.total)
            parts.append(replace(self, values=np.floor(rest.values / unit) * unit))
            rest = replace(self, values=rest.values - parts[-1].values)
            if not parts[-1].values.any():
                break
        return parts


def _listed(values: Array, columns: Array, width: int) -> Weights:
    return Weights(columns, np.append(values, float(len(columns) < width)), width)


def _with_take(view: View, positions: list[int]) -> View:
    """Columns are chosen before the last steps that treat each value alone."""
    at = len(view)
    while at and (view[at - 1].elementwise or view[at - 1].optional):
        at -= 1
    before, after = view[:at], view[at:]
    if before and isinstance(earlier := before[-1], Take):
        before, positions = before[:-1], [earlier.positions[i] for i in positions]
    return (*before, Take(tuple(positions)), *after)


class ResolvedView:
    """Columns are chosen as early as they can be, and a negation cancels a negation."""

    def __init__(self, view: View, width: int, names: Names, *, sparse: bool) -> None:
        self.steps: View = ()
        self.width = width
        self.checks: list[tuple[View, Require]] = []
        self.weights: Weights | None = None
        self._names, self._sparse = names, sparse
        # Checks from this one on were made of the columns as they are now.
        self._first_open_check = 0
        for step in skipping_first(view):
            if not isinstance(step, AnyValues):
                self._add(step)
        # Columns of no weight are left unread, unless listing the others would outgrow the rows.
        weights, listable = self.weights, not sparse or self.width <= 2**16
        if weights and listable and not weights.values[:-1].all():
            self._take(np.flatnonzero(weights.at(np.arange(self.width))).tolist())

    def _add(self, step: Step) -> None:
        last = self.steps[-1] if self.steps else None
        if isinstance(step, Require):
            self._require(step)
        elif isinstance(step, Select):
            self._take(self._positions(step.keys))
        elif isinstance(step, Weigh):
            self._weigh(step)
        elif isinstance(step, Project):
            self._match(step)
            self._renew(replace(step, stays_sparse=self._sparse), step.shape[1], step.names)
        elif isinstance(step, Difference):
            self._renew(step, max(self.width - 1, 0), self._names and self._names[1:])
        elif self._sparse and (*self.steps[-2:], step) == (Rank(), Rescale(), Precentre()):
            # A formula that centres its rows does not mind where ranks are counted from.
            self.steps = (*self.steps[:-2], RankFromZero(self.width), Rescale(), step)
        elif isinstance(step, Reflect) and last == step:
            self.steps = self.steps[:-1]
        elif not (isinstance(step, Rescale) and last == COMPLEMENT):
            self.steps += (step,)
            if not (step.elementwise or step.optional):
                self._first_open_check = len(self.checks)

    def _renew(self, step: Step, width: int, names: Names) -> None:
        """Add a step after which there are other columns."""
        self.steps += (step,)
        self.width, self._names, self._first_open_check = width, names, len(self.checks)

    def _match(self, step: Project) -> None:
        """Put the columns in the order of the matrix's rows."""
        if step.keys is None or self._names is None:
            if self.width != step.shape[0]:
                raise ValueError(
                    f"the measure's matrix has {step.shape[0]} rows, but must have one for each of "
                    f"the {self.width} features"
                )
        elif None in self._names:
            # Tokens have spare columns. One that the matrix lacks is refused where it occurs.
            positions = self._positions(step.keys)
            others = np.setdiff1d(np.arange(self.width), positions).tolist()
            check = _with_take(self.steps, others), _NOT_IN_MATRIX
            self._take(positions)
            self.checks.append(check)
        else:
            described = "the features of the measure's matrix", "the rows' columns"
            if (order := match_labels(step.keys, self._names, *described)) is not None:
                self._take(order.tolist())

    def _require(self, step: Require) -> None:
        # Checked before the complement, which sparse and bit rows never take.
        if self.steps[-1:] == (COMPLEMENT,):
            mirrored = replace(step, least=1 - step.greatest, greatest=1 - step.least)
            self.checks.append((self.steps[:-1], mirrored))
        else:
            self.checks.append((self.steps, step))

    def _positions(self, keys: tuple[Hashable, ...]) -> list[int]:
        """A key is a label. Where no label is a whole number, a whole number may be a position."""
        labels = Labels(self._names or ())
        numbered = any(isinstance(label, int) for label in labels.labels)
        positions = []
        for key in keys:
            by_position = isinstance(key, int) and not numbered and not labels.matches(key)
            if by_position and isinstance(key, int) and -self.width <= key < self.width:
                positions.append(key % self.width)
            elif by_position or self._names is None:
                have = f"{self.width} columns" + " without names" * (not by_position)
                raise KeyError(f"the measure reads column {key!r}, but the rows have {have}")
            else:
                positions.append(labels.position(key, "the measure", "the rows' columns"))
        return positions

    def _take(self, positions: list[int]) -> None:
        self.steps = _with_take(self.steps, positions)
        first = self._first_open_check
        self.checks[first:] = [(_with_take(v, positions), rule) for v, rule in self.checks[first:]]
        self.width = len(positions)
        if self._names is not None:
            self._names = tuple(self._names[i] for i in positions)
        if self.weights:
            self.weights = _listed(self.weights.at(positions), np.arange(self.width), self.width)

    def _weigh(self, step: Weigh) -> None:
        if step.keys is None and len(step.weights) != self.width:
            raise ValueError(
                f"the measure has {len(step.weights)} weights, but the rows have {self.width} "
                "features"
            )
        named = range(self.width) if step.keys is None else self._positions(step.keys)
        columns, first = np.unique(np.array(named, np.int64), return_index=True)
        if step.keys and len(columns) < len(named):
            again = step.keys[np.setdiff1d(np.arange(len(named)), first)[0]]
            raise ValueError(f"the measure weighs column {again!r} twice; give it one weight")
        weights = _listed(np.array(step.weights)[first], columns, self.width)
        if earlier := self.weights:
            columns = np.union1d(earlier.columns, columns)
            weights = _listed(earlier.at(columns) * weights.at(columns), columns, self.width)
        self.weights = weights
