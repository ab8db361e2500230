import enum

from resemblance._core import Job
from resemblance._inputs import Array

class TNorm(enum.Enum):
    min = 0
    product = 1
    lukasiewicz = 2
    bits = 3
    __pybind11_native_enum__: object

def compose(a: Array, b: Array, tnorm: TNorm, negative: bool, job: Job) -> Array: ...
def compose_if_small(a: Array, b: Array, job: Job) -> Array | None:
    """The max-min product of small matrices that are keys as they stand, or else None."""

def close_directed(s: Array, tnorm: TNorm, negative: bool, job: Job) -> Array: ...
def close_symmetric(s: Array, distances: bool, job: Job) -> Array: ...
def is_symmetric(s: Array, job: Job) -> bool:
    """False also if `s` holds a NaN."""

def chain(s: Array, distances: bool, job: Job) -> tuple[Array, Array]:
    """The objects in Prim's order, and the link by which each was reached."""

def link_runs(order: Array, merges: Array) -> Array:
    """A linkage matrix whose heights are yet to be written."""

def fuzziness(s: Array, job: Job) -> float: ...
def count_neighbors(ranks: Array, job: Job) -> tuple[Array, Array]: ...
def correct(ranks: Array, support: float, job: Job) -> Array: ...
