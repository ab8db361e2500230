"""Negations: maps of a row's values that undo themselves (Batyrshin, section 7)."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .._inputs import Array, Real, numeric_array, real_number, refuse_cells, rounding_noise
from .._storage import stored
from ..engine.formula import clamp, substitute
from ..engine.steps import Map, Reflect, Require, Step
from ._tracing import trace_variables, values_of


@stored("measures.Negation")
@dataclass(frozen=True)
class Negation:
    """A negation of each value in a row. Call it on an array to apply it."""

    name: str
    domain: Require = field(repr=False)
    transform: Reflect | Map = field(repr=False)

    @property
    def steps(self) -> tuple[Step, ...]:
        return self.domain, self.transform

    def __call__(self, X: Any) -> Array:
        given, least, greatest = numeric_array(X, "X"), self.domain.least, self.domain.greatest
        noise = rounding_noise(given.dtype) * (greatest - least) if greatest < np.inf else 0
        values = given.astype(np.float64).clip(least, greatest)
        with np.errstate(invalid="ignore"):
            refuse_cells(~(np.abs(values - given) <= noise), given, "X", self.domain.why)
        return self.transform.function(values)


def _between(name: str, lowest: float, highest: float) -> Require:
    why = f"the negation {name} needs values from {lowest:g} to {highest:g}"
    return Require(f"{why}; rescale the rows or pass another negation=", lowest, highest)


one_minus = Negation("one_minus", _between("1 - x", 0, 1), Reflect(1.0))
"""x -> 1 - x on [0, 1]: the default of set and fuzzy measures."""

opposite = Negation("opposite", Require(), Reflect(0.0))
"""x -> -x: the default of measures on signed rows."""


def reversed_scale(lowest: Real, highest: Real) -> Negation:
    """x -> lowest + highest - x, on a rating scale."""
    lowest = real_number(lowest, "lowest")
    highest = real_number(highest, "highest", above=lowest)
    name = f"reversed_scale({lowest:g}, {highest:g})"
    return Negation(name, _between(name, lowest, highest), Reflect(lowest + highest))


def generated_negation(bijection: Callable[[Any], Any], inverse: Callable[[Any], Any]) -> Negation:
    """x -> inverse(1 - bijection(x)), for a rising bijection of [0, 1] (proposition 8).

    Both functions are traced, as in `from_table`.
    """
    forward, back = trace_variables(bijection, 1), trace_variables(inverse, 1)
    grid = np.linspace(0, 1, 1025)
    image = values_of(forward, grid)
    onto = np.allclose(image[[0, -1]], [0, 1], 0, 1e-9) and (np.diff(image) >= -1e-12).all()
    # Where the bijection is nearly flat, its value hardly tells the argument.
    returned = values_of(back, image)
    undone = np.isclose(returned, grid, 0, 1e-9) | np.isclose(
        values_of(forward, returned), image, 1e-9, 1e-300
    )
    if not (onto and undone.all()):
        raise ValueError("bijection must map [0, 1] onto itself in order, and inverse must undo it")
    transform = Map(clamp(substitute(back, [1 - forward]), 0, 1))
    return Negation("generated_negation(...)", _between("from a bijection", 0, 1), transform)
