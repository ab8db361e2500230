"""What can be told about a user from which items they rated, whatever the ratings were.

Items mirror this.
"""

from dataclasses import dataclass

import numpy as np

from .. import _core
from .._core import Csr
from .._inputs import Array
from .._jobs import Job
from .._storage import stored
from ._dense import dots, lapack_threads

# The singular directions are found by subspace iteration.
_COORDINATES, _PASSES = 64, 6
# Directions with less than this share of the greatest variance are lost in single precision.
_LEAST_SHARE = 1e-6
# The standard deviation of the log count, where a usual coordinate has 1.
_COUNT_WEIGHT = 10.0


@stored("recommend.Features")
@dataclass(frozen=True, eq=False)
class Features:
    """Turns rows of ratings into uncorrelated features, of which the first is always 1.

    They mix the log of a row's count with the leading singular coordinates of rated-or-not, whose
    rows are divided by the root of their counts.
    """

    directions: Array
    low: Array
    high: Array
    centre: Array
    axes: Array

    def of(self, rows: Csr, job: Job) -> Array:
        # Nothing is known of tastes beyond the rows that were seen, so a row that is shorter than
        # any of those comes closer to the average.
        described = np.clip(_described(_pattern(rows), self.directions, job), self.low, self.high)
        features = dots(described - self.centre, self.axes, job)
        features *= np.minimum(np.diff(rows.starts) / np.exp(self.low[0]), 1)[:, None]
        features[:, 0] = 1
        return features


def fit_features(rows: Csr, columns: Csr, job: Job) -> Features:
    """The features of `rows`, given also their transpose. Both end with an empty row."""
    rated, raters, counts = _pattern(rows), _pattern(columns), _counts(rows)[:-1]
    directions = np.random.default_rng(0).random((rows.columns, _COORDINATES), np.float32) - 0.5
    for _ in range(_PASSES):
        sums = _core.recommend.product(rated, directions, job)[:-1]
        directions = _core.recommend.product(raters, sums / counts, job)[:-1]
        sizes, axes = _principal_axes(directions, job)
        directions = dots(directions, axes / np.sqrt(sizes)[:, None], job)

    described = _described(rated, directions, job)[:-1]
    centre = described.mean(axis=0, dtype=np.float64).astype(np.float32)
    centred = described - centre
    # The coordinates share one scale, so that the leading ones may count for more.
    variances = np.square(centred).mean(axis=0, dtype=np.float64) + 1e-6
    scales = np.full(len(centre), variances[1:].mean() ** -0.5, np.float32)
    scales[0] = _COUNT_WEIGHT * variances[0] ** -0.5
    axes = _principal_axes(centred * scales, job)[1] * scales
    low, high = described.min(axis=0), described.max(axis=0)
    return Features(directions, low, high, centre, np.pad(axes, ((1, 0), (0, 0))))


def _pattern(rows: Csr) -> Csr:
    return Csr(rows.starts, rows.indices, np.ones_like(rows.values), rows.columns)


def _counts(rows: Csr) -> Array:
    return np.maximum(np.diff(rows.starts), 1).astype(np.float32)[:, None]


def _described(rated: Csr, directions: Array, job: Job) -> Array:
    counts, sums = _counts(rated), _core.recommend.product(rated, directions, job)
    return np.hstack([np.log(counts), sums / np.sqrt(counts)])


def _principal_axes(table: Array, job: Job) -> tuple[Array, Array]:
    """The sums of squares along orthogonal axes, and the axes as rows, with zeros past the rank."""
    products = dots(table.T, None, job).astype(np.float64)
    with lapack_threads(1):
        sizes, axes = np.linalg.eigh(products)
    kept = sizes > _LEAST_SHARE * sizes[-1]
    return np.where(kept, sizes, 1).astype(np.float32), (axes * kept).T.astype(np.float32)
