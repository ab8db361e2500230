from collections.abc import Sequence
from typing import Never

from resemblance._core import Bound, Job
from resemblance._inputs import Array

class _Bound(type):
    """pybind11's metaclass."""

class Survey(Bound):
    """`least` and `greatest` mean nothing unless every value is `finite`."""

    def __init__(self, *args: Never, **kwargs: Never) -> None: ...
    @property
    def least(self) -> float: ...
    @property
    def greatest(self) -> float: ...
    @property
    def finite(self) -> bool: ...

def survey(rows: Array, job: Job) -> Survey: ...

class Limits(Bound):
    """Values are finite and in range, and a row that is not all zeros has one of `least_peak`."""

    def __init__(self, least: float, greatest: float, least_peak: float) -> None: ...
    def admit(self, rows: Array, job: Job) -> bool: ...
    def admit_sparse(self, starts: Array, values: Array, job: Job) -> bool: ...

def centred(rows: Array, job: Job) -> Array:
    """Each row minus its mean. A constant row gives exact zeros."""

def ranks(starts: Array, values: Array, job: Job) -> Array:
    """Each value's rank within its row, from 1. Ties get their mean rank."""

PROJECTION_PANEL: int

def projected(rows: Array, panels: Array, columns: int, job: Job) -> Array:
    """The rows times a matrix, given as (panels, its rows, `PROJECTION_PANEL` of its columns)."""

def projected_sparse(
    starts: Array, indices: Array, values: Array, panels: Array, columns: int, job: Job
) -> Array: ...
def read_rdkit_bits(vectors: Sequence[bytes], out: Array, features: int) -> None:
    """Set the bits of packed rows from what `ExplicitBitVect.ToBinary` gives for each."""
