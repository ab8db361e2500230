"""Straight-line programs for the cells of a grid; see cpp/kernels/belief/grids.hpp."""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from .._core import grids as core
from .._core.grids import Numbers, Step
from .._inputs import Array
from .._jobs import Job

Pairs: TypeAlias = list[tuple[int, int]]
# Planes of masses, and of their binary exponents if they have any.
Operand: TypeAlias = tuple[Array, Array | None]

# The first registers hold 1 and two numbers that are given when the program runs.
ONE, FIRST_CONSTANT, SECOND_CONSTANT = range(3)
# A longer program would gather too much rounding error in single precision.
_MOST_STEPS_IN_FLOATS = 2000


class Writer:
    """Writes a program. Each step fills a new register, whose number it gives."""

    def __init__(self, input_sizes: Sequence[int]) -> None:
        self.steps: list[int] = []
        self.inputs: list[range] = []
        self._filled = 3
        for size in input_sizes:
            self.inputs.append(range(self._filled, self._filled + size))
            self._filled += size

    def step(self, kind: Step, a: int, b: int = ONE) -> int:
        return self._write(kind, [(a, b)])

    def products(self, pairs: Pairs) -> int:
        if len(pairs) == 1 and pairs[0][1] == ONE:
            return pairs[0][0]
        return self._write(Step.products, pairs)

    def total(self, registers: Sequence[int]) -> int:
        return self.products([(register, ONE) for register in registers])

    def _write(self, kind: Step, pairs: Pairs) -> int:
        self.steps += [kind, len(pairs), *(register for pair in pairs for register in pair)]
        self._filled += 1
        return self._filled - 1

    def finish(self, results: list[int]) -> "Program":
        return Program(np.array(self.steps, np.int64), results)


class Program(NamedTuple):
    steps: Array
    results: list[int]

    def run(
        self,
        inputs: list[Operand],
        outputs: list[Operand],
        job: Job,
        constants: tuple[float, float] = (0, 0),
        stoppable: bool = True,
    ) -> tuple[int, ...] | None:
        """The first cell that fails, if any does. The outputs may be just the first few."""
        shape = inputs[0][0].shape[1:]
        shared = np.ndarray(
            (3, *shape), float, np.array([1.0, *constants]), strides=(8, *[0] * len(shape))
        )
        numbers = Numbers.doubles
        if any(exponents is not None for _, exponents in inputs):
            numbers = Numbers.wide
        elif outputs and outputs[0][0].itemsize == 4 and len(self.steps) <= _MOST_STEPS_IN_FLOATS:
            numbers = Numbers.floats
        results = self.results[: sum(len(planes) for planes, _ in outputs)]
        cell = core.run(
            self.steps, [(shared, None), *inputs], results, outputs, numbers, stoppable, job
        )
        return None if cell < 0 else tuple(map(int, np.unravel_index(cell, shape)))
