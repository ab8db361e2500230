"""EASE (Steck, 2019): the ridge regression of each item's column on all the other columns.

With the hat matrix H = (XᵀX + λI)⁻¹XᵀX = Xᵀ(XXᵀ + λI)⁻¹X, item i weighs H[i, j] / (1 - H[j, j]) in
the score of item j. Of the two inverses, the smaller is taken.
"""

import numpy as np
from scipy.sparse import csr_array, eye_array

from .. import _core
from .._inputs import Array, Sparse, compressed, with_values
from .._jobs import ALL_THREADS, Job, part_of
from .._storage import stored
from ._dense import dots, lapack_threads
from ._sparse import owners_of
from ._top_n import steps

CELLS_AT_ONCE = 1 << 22
_LARGEST_ON_ONE_THREAD = 500


def _inverse(matrix: Array, job: Job) -> Array:
    """Of a positive definite matrix, which is overwritten."""
    from scipy import linalg

    threads = job.threads or _core.default_threads()
    with lapack_threads(threads if len(matrix) > _LARGEST_ON_ONE_THREAD else 1):
        factor = linalg.cholesky(matrix.T, overwrite_a=True, check_finite=False)
        triangle = linalg.lapack.spotri(factor, overwrite_c=True)[0]
    inverse = np.add(triangle, triangle.T, order="C")
    np.fill_diagonal(inverse, triangle.diagonal())
    return inverse


@stored("recommend.Ease")
class Ease:
    """Of sparse users by items, whose columns count `weights` times in the fit.

    The ridge is `ridge` times the squared length of an entry's column, on average, so that a long
    tail of rare items does not move it.
    """

    def __init__(self, rows: Sparse, weights: Array, ridge: float, job: Job) -> None:
        self.weights = weights.astype(np.float32)
        by_user = self._weighed(rows)
        by_item, is_wide = by_user.T.tocsr(), rows.shape[1] > rows.shape[0]
        gram = dots(by_user if is_wide else by_item, None, job)
        squares = np.bincount(rows.indices, by_user.data**2, rows.shape[1])
        ridge *= float(np.average(squares, weights=np.diff(by_item.indptr))) or 1.0
        gram.flat[:: len(gram) + 1] += ridge
        # The inverse of the users if there are sides, and else H.
        self.matrix = _inverse(gram, job)
        self.sides = (compressed(by_user), compressed(by_item)) if is_wide else None
        if is_wide:
            self.leverages = np.empty(len(self.weights), np.float32)
            size = CELLS_AT_ONCE // len(self.matrix)
            for part, step in steps(len(self.weights), size, part_of(job, 0.7, 1)):
                items = by_item[part]
                solved = _core.recommend.product(compressed(items), self.matrix, step)
                owners = owners_of(items)
                terms = items.data * solved[owners, items.indices]
                self.leverages[part] = np.bincount(owners, terms, len(solved))
        else:
            self.matrix *= -ridge
            self.matrix.flat[:: len(self.matrix) + 1] += 1
            self.leverages = self.matrix.diagonal().copy()
        self.gains = 1 / (np.maximum(1 - self.leverages, 1e-6) * self.weights)

    def _weighed(self, rows: Sparse) -> Sparse:
        return with_values(rows, rows.data.astype(np.float32) * self.weights[rows.indices])

    def _times_hat(self, rows: Sparse, job: Job) -> Array:
        """rows @ H, less each entry's vote for its own item."""
        product = _core.recommend.product
        if self.sides is None:
            result = product(compressed(rows), self.matrix, job)
        else:
            overlaps = product(self.sides[0], rows.T.toarray(order="C"), job)
            result = product(self.sides[1], dots(self.matrix, overlaps.T, job), job).T.copy()
        result[owners_of(rows), rows.indices] -= rows.data * self.leverages[rows.indices]
        return result

    def scores(self, rows: Sparse, job: Job) -> Array:
        """Each row's score of every item."""
        scores = self._times_hat(self._weighed(rows), job)
        scores *= self.gains
        return scores

    def column(self, item: int) -> Array:
        """What each item weighs in the score of one."""
        alone = csr_array(eye_array(1, len(self.weights), k=item, dtype=np.float32))
        return self._times_hat(alone, ALL_THREADS)[0] * self.weights * self.gains[item]
