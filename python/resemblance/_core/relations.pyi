import enum
from collections.abc import Callable, Sequence

from resemblance._core import Csr, Job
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

def chain_edges(
    first: Array, second: Array, closeness: Array, objects: int, job: Job
) -> tuple[Array, Array]:
    """The objects in Prim's order, and the edge by which each was reached, or -1."""

def components(first: Array, second: Array, objects: int, job: Job) -> Array: ...
def compose_sparse(
    a: Csr, b: Csr, tnorm: TNorm, most_steps: int, admit: Callable[[float], None], job: Job
) -> tuple[Array, Array, Array] | None:
    """Values, indices and starts; None past `most_steps`. `admit` may refuse that many entries."""

def first_raised_row(s: Csr, tnorm: TNorm, slack: float, most_steps: int, job: Job) -> int | None:
    """The first row that its square exceeds, or the number of rows; None past `most_steps`."""

def best_paths(s: Csr, tnorm: TNorm, sources: Array, job: Job) -> Array:
    """Rows of the closure, with -inf where no path leads."""

def rank_few(arrays: Sequence[Array], most: int, job: Job) -> tuple[Array, Array] | None:
    """The ranks of all cells and the values of the ranks, unless those are more than `most`."""

def rank_all(arrays: Sequence[Array], job: Job) -> tuple[Array, Array]: ...
def unrank(ranks: Array, values: Array, job: Job) -> Array: ...
def link_runs(order: Array, merges: Array) -> Array:
    """A linkage matrix whose heights are yet to be written."""

def fuzziness(s: Array, job: Job) -> float: ...
def count_neighbors(ranks: Array, job: Job) -> tuple[Array, Array]: ...
def correct(ranks: Array, support: float, job: Job) -> Array: ...
