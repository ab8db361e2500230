from typing import TypeAlias

from resemblance._core import Job
from resemblance._inputs import Array

_Sparse: TypeAlias = tuple[Array, Array, Array, int]
_Side: TypeAlias = tuple[Array, Array, Array, float]

RANK: int
MOMENTS: int

def posteriors(
    residuals: _Sparse, columns: Array, prior: Array, noise: float, explain: bool, job: Job, /
) -> tuple[Array, Array, Array]:
    """Each row's moments and change of squared error, and if asked each entry's explained part."""

def pick(
    similarity: Array,
    ratings: _Sparse,
    rows: Array,
    lists: Array,
    own: Array,
    k: int,
    least: float,
    job: Job,
    /,
) -> tuple[Array, Array]:
    """Each query's k best neighbours, as entries of `ratings` and similarities."""

def testimony(
    items: _Side,
    users: _Side,
    baselines: Array,
    habits: Array,
    levels: Array,
    width: float,
    exponent: float,
    doubt: float,
    job: Job,
    /,
) -> tuple[Array, Array, Array]:
    """Soft ratings, reliabilities and numbers of both sides' neighbours, strongest first."""

def bell_sums(
    starts: Array, centres: Array, habits: Array, levels: Array, width: float, job: Job, /
) -> Array:
    """For each run of `centres`, the sum of the distributions around them."""

def distances(x_cells: Array, x_logs: Array, y_cells: Array, y_logs: Array, job: Job, /) -> Array:
    """Chan-Darwiche distances, summed over the columns, of rows whose cells name rows of logs."""

def best_items(
    weights: _Sparse, votes: _Sparse, excluded: _Sparse, candidates: Array, n: int, job: Job, /
) -> tuple[Array, Array]:
    """The n best columns of each row of `weights @ votes`, and their scores."""
