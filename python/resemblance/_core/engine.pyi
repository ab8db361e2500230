from typing import TypeAlias, overload

from resemblance._core import Bound, Csr, Job
from resemblance._inputs import Array

from .formula import Plan

_Operands: TypeAlias = list[Array | Csr]

class _Bound(type):
    """pybind11's metaclass."""

class Part(Bound):
    def __init__(
        self, base: DoubleBase, first: int, positions: Array | None, wanted: Array | None
    ) -> None: ...

class DoubleBase(Bound):
    """Rows packed for at most `most_queries` queries, or several such joined into one table.

    Queries of None stand for its own rows.
    """

    @overload
    def __init__(
        self, plan: Plan, operands: _Operands, rows: int, most_queries: int, job: Job
    ) -> None: ...
    @overload
    def __init__(self, plan: Plan, parts: list[Part], own: Part | None, positions: int) -> None: ...
    @property
    def fits_kernels(self) -> bool: ...
    def matrix(
        self, queries: _Operands | None, rows: int, out: Array | None, job: Job
    ) -> Array: ...
    def condensed(self, out: Array, job: Job) -> None: ...
    def nearest(
        self, queries: _Operands | None, rows: int, k: int, threshold: float | None, job: Job
    ) -> tuple[Array, Array]: ...
    def nearest_both_ways(
        self, queries: _Operands, rows: int, k: int, job: Job
    ) -> tuple[tuple[Array, Array], ...]: ...
    def clusters(self, threshold: float, job: Job) -> Array: ...
    def spanning_forest(self, job: Job) -> tuple[Array, Array, Array]: ...
    def pairs(
        self, queries: _Operands | None, rows: int, threshold: float, most: int, job: Job
    ) -> tuple[Array, Array, Array] | None: ...

class FloatBase(DoubleBase): ...

def paired(plan: Plan, x: _Operands, y: _Operands, out: Array, job: Job) -> None: ...
