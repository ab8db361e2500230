import enum
from collections.abc import Callable
from typing import type_check_only

from resemblance._inputs import Array

from . import arrays as arrays
from . import belief as belief
from . import cases as cases
from . import engine as engine
from . import formula as formula
from . import fusion as fusion
from . import grids as grids
from . import neuromatrix as neuromatrix
from . import recommend as recommend
from . import relations as relations
from . import short_route as short_route

version: str
compiler: str

@type_check_only
class _Pybind11Type(type): ...

@type_check_only
class Bound(metaclass=_Pybind11Type):
    """A class that pybind11 makes."""

class Job(Bound):
    """A long call's threads (0 for the default number), and who is told the fraction done."""

    def __init__(self, threads: int = 0, report: Callable[[float], None] | None = None) -> None: ...
    @property
    def threads(self) -> int: ...
    @property
    def report(self) -> Callable[[float], None] | None: ...

class Csr(Bound):
    """Sparse rows whose indices have been checked."""

    def __init__(self, starts: Array, indices: Array, values: Array, columns: int) -> None: ...
    @property
    def starts(self) -> Array: ...
    @property
    def indices(self) -> Array: ...
    @property
    def values(self) -> Array: ...
    @property
    def columns(self) -> int: ...
    @property
    def ascending(self) -> bool: ...

class Isa(enum.IntEnum):
    baseline = ...
    avx2 = ...
    avx512 = ...
    __pybind11_native_enum__: object

def default_threads() -> int: ...
def cap_default_threads(most: int) -> None: ...
def active_isa() -> Isa: ...
def best_isa() -> Isa: ...
def cap_isa(cap: Isa) -> None: ...
