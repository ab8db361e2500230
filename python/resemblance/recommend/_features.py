"""What can be told about a user from which items they rated, whatever the ratings were.

Items mirror this.
"""

from dataclasses import dataclass

import numpy as np

from .. import _core, measures
from .._core import Csr
from .._inputs import Array
from .._jobs import Job
from .._storage import stored
from ..engine import pairwise

_PASSES = 6
# Directions with less than this share of the greatest variance are lost in single precision.
_LEAST_SHARE = 1e-6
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
        described = np.clip(_described(rows, self.directions, job), self.low, self.high)
        features = _dots(described - self.centre, self.axes, job)
        features *= np.minimum(np.diff(rows.starts) / np.exp(self.low[0]), 1)[:, None]
        features[:, 0] = 1
        return features


def fit_features(rows: Csr, columns: Csr, job: Job) -> Features:
    """The features of `rows`, given also their transpose. Both end with an empty row."""
    counts = np.maximum(np.diff(rows.starts), 1).astype(np.float32)[:, None]
    shape = rows.columns, _core.recommend.COORDINATES
    directions = np.random.default_rng(0).random(shape, np.float32) - 0.5
    for _ in range(_PASSES):
        sums = _core.recommend.summed_rows(rows, directions, job)
        directions = _core.recommend.summed_rows(columns, sums / counts, job)
        sizes, axes = _principal_axes(directions, job)
        directions = _dots(directions, axes / np.sqrt(sizes)[:, None], job)

    described = _described(rows, directions, job)[:-1]
    centre = described.mean(axis=0, dtype=np.float64).astype(np.float32)
    centred = described - centre
    # The coordinates share one scale, so that the leading ones may count for more.
    variances = np.square(centred).mean(axis=0, dtype=np.float64) + 1e-6
    scales = np.full(len(centre), variances[1:].mean() ** -0.5, np.float32)
    scales[0] = _COUNT_WEIGHT * variances[0] ** -0.5
    axes = _principal_axes(centred * scales, job)[1] * scales
    low, high = described.min(axis=0), described.max(axis=0)
    return Features(directions, low, high, centre, np.pad(axes, ((1, 0), (0, 0))))


def _described(rows: Csr, directions: Array, job: Job) -> Array:
    counts = np.maximum(np.diff(rows.starts), 1).astype(np.float32)[:, None]
    sums = _core.recommend.summed_rows(rows, directions, job)
    return np.hstack([np.log(counts), sums / np.sqrt(counts)])


def _principal_axes(table: Array, job: Job) -> tuple[Array, Array]:
    """The sums of squares along orthogonal axes, and the axes as rows, with zeros past the rank."""
    sizes, axes = np.linalg.eigh(_dots(table.T, table.T, job).astype(np.float64))
    kept = sizes > _LEAST_SHARE * sizes[-1]
    return np.where(kept, sizes, 1), (axes * kept).T


def _dots(x: Array, y: Array, job: Job) -> Array:
    # BLAS would round by its number of threads, and leave them spinning on the kernels' CPUs.
    y = y.astype(np.float32, copy=False)
    return np.asarray(pairwise(x, y, measure=measures.dot, threads=job.threads or None))
