"""User and item biases, shrunk by as much as the data call for."""

from dataclasses import dataclass

import numpy as np

from .._inputs import Array, Sparse, per_entry, with_values
from .._storage import stored

_PASSES = 10
_FIRST_SHRINKAGE = 5.0, 3.0
_LEAST_VARIANCE = 1e-4


@stored("recommend.Baselines")
@dataclass(frozen=True, eq=False)
class Baselines:
    """A rating from 0 to 1 is `mean` plus both biases, and an error."""

    mean: float
    item_bias: Array
    user_shrinkage: float

    def of(self, rows: Sparse) -> Array:
        """The baseline of each entry, with the bias of its row's user."""
        centres = self.mean + self.item_bias[rows.indices]
        left = with_values(rows, rows.data - centres).sum(axis=1)
        centres += per_entry(rows, left / (np.diff(rows.indptr) + self.user_shrinkage))
        return centres


def fit_baselines(rows: Sparse) -> Baselines:
    """Alternate between the biases, estimating their variances as in empirical Bayes."""
    mean = rows.data.mean()
    centred = with_values(rows, rows.data - mean)
    pattern = with_values(rows, np.ones(rows.nnz))
    transposed = pattern.T
    user_counts, item_counts = np.diff(rows.indptr), pattern.sum(axis=0)
    user_totals, item_totals = centred.sum(axis=1), centred.sum(axis=0)
    squares = np.square(centred.data).sum()

    user_bias = np.zeros(rows.shape[0])
    user_shrinkage, item_shrinkage = _FIRST_SHRINKAGE
    for _ in range(_PASSES):
        item_bias = (item_totals - transposed @ user_bias) / (item_counts + item_shrinkage)
        left = user_totals - pattern @ item_bias
        user_bias = left / (user_counts + user_shrinkage)
        # The sum of squared residuals, by algebra on the totals.
        errors = squares + (item_bias * (item_counts * item_bias - 2 * item_totals)).sum()
        errors += (user_bias * (user_counts * user_bias - 2 * left)).sum()
        user_freedom = (user_counts / (user_counts + user_shrinkage)).sum()
        item_freedom = (item_counts / (item_counts + item_shrinkage)).sum()
        variance = max(errors / max(rows.nnz - user_freedom - item_freedom, 1), _LEAST_VARIANCE)
        user_shrinkage = _shrinkage(variance * user_freedom, user_bias)
        item_shrinkage = _shrinkage(variance * item_freedom, item_bias)
    return Baselines(mean, item_bias, user_shrinkage)


def _shrinkage(noise: float, bias: Array) -> float:
    return float(min(max(noise / max(np.square(bias).sum(), 1e-30), 0.5), 1000))
