import enum
from collections.abc import Sequence

from resemblance._core import Job
from resemblance._core.belief import Rule
from resemblance._inputs import Array

class Step(enum.IntEnum):
    products = 0
    pooled = 1
    reciprocal = 2
    is_zero = 3
    require_positive = 4
    require_mass = 5
    require_one = 6
    __pybind11_native_enum__: object

class Numbers(enum.Enum):
    floats = 0
    doubles = 1
    wide = 2
    __pybind11_native_enum__: object

def run(
    steps: Array,
    inputs: Sequence[tuple[Array, Array | None]],
    results: Sequence[int],
    outputs: Sequence[tuple[Array, Array | None]],
    numbers: Numbers,
    stoppable: bool,
    job: Job,
) -> int:
    """Operands are planes with their exponents, if any. Gives the first cell that fails, or -1."""

def combine_cells(
    rule: Rule,
    regions: int,
    sources: Sequence[tuple[Array, Array]],
    result: tuple[Array, Array],
    conflict: Array,
    job: Job,
) -> bool:
    """Operands are sets with their planes. Says whether the rule finds the conflict."""
