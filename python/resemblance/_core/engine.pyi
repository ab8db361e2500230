from typing import TypeAlias

from resemblance._core import Job
from resemblance._inputs import Array

from .formula import Plan

_Operands: TypeAlias = list[Array | tuple[Array, Array, Array, int]]

class DoubleBase:
    def __init__(
        self, plan: Plan, operands: _Operands, rows: int, one_query: bool, job: Job, /
    ) -> None: ...
    def matrix(self, queries: _Operands | None, out: Array, job: Job, /) -> None: ...
    def nearest(
        self, queries: _Operands | None, rows: int, k: int, job: Job, /
    ) -> tuple[Array, Array]: ...
    def nearest_both_ways(
        self, queries: _Operands | None, rows: int, k: int, job: Job, /
    ) -> tuple[tuple[Array, Array], tuple[Array, Array]] | None: ...
    def pairs(
        self, queries: _Operands | None, rows: int, threshold: float, most: int, job: Job, /
    ) -> tuple[Array, Array, Array] | None: ...

FloatBase = DoubleBase

def paired(plan: Plan, x: _Operands, y: _Operands, out: Array, job: Job, /) -> None: ...
