# mypy: allow-subclassing-any
"""Nearest-neighbour estimators for scikit-learn, by any measure."""

from typing import Any, Self

import numpy as np

from ._extras import needs_extra, reworded
from ._inputs import Array, is_pandas, is_sparse, one_of, whole_number
from .engine import Bits, Index
from .measures import Measure, euclidean

with needs_extra("sklearn"):
    from sklearn import base
    from sklearn.utils import check_array, check_consistent_length, column_or_1d
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_is_fitted, validate_data

__all__ = ["NeighborsClassifier", "NeighborsRegressor", "NeighborsTransformer"]

_WORST_CORRELATION_DISTANCE = 2


def _searched_by(measure: Measure) -> Measure:
    """The complement where it has a formula of its own, which rounds a distance only once.

    Elsewhere the measure itself ranks, since 1 - s would make ties of all small scores.
    """
    if isinstance(measure, Measure) and measure.kind in ("similarity", "correlation"):
        complement = measure.complement()
        if complement.expression != 1 - measure.expression:
            return complement
    return measure


class _Neighbors(base.BaseEstimator):
    n_neighbors: int
    measure: Measure
    threads: int | None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "index_")

    def _rows(self, X: Any, *, reset: bool) -> Any:
        rows = validate_data(
            self,
            X,
            reset=reset,
            skip_check_array=isinstance(X, Bits),
            accept_sparse=("csr", "csc", "coo"),
        )
        if not is_pandas(X):
            return rows
        # Columns are matched by label, and a measure may pick or weigh them so.
        return X if is_sparse(rows) else type(X)(rows, X.index, X.columns, copy=False)

    def _fit_rows(self, X: Any) -> None:
        self.__dict__.pop("index_", None)
        whole_number(self.n_neighbors, "n_neighbors", least=1)
        rows = self._rows(X, reset=True)
        with reworded(r"\bY(?=\[)", "X"):
            self.index_ = Index(rows, measure=_searched_by(self.measure), threads=self.threads)
        self.n_samples_fit_ = len(self.index_)

    def kneighbors(
        self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> Any:
        """The distances and positions of the nearest fitted rows, nearest first.

        A similarity or correlation s gives the distance 1 - s, and an undefined correlation 2.
        Without `X`, each fitted row is a query and is left out of its own results.
        """
        check_is_fitted(self)
        k = self.n_neighbors if n_neighbors is None else n_neighbors
        if whole_number(k, "n_neighbors", least=1) > self.n_samples_fit_ - (X is None):
            raise ValueError(
                f"{k} neighbours are needed, but n_samples_fit = {self.n_samples_fit_}; "
                "lower n_neighbors"
            )
        queries = None if X is None else self._rows(X, reset=False)
        found = self.index_.nearest(queries, k=k, threads=self.threads)
        if not return_distance:
            return found.indices
        measure = self.index_.measure
        distances = found.scores if measure.lower_is_better else 1 - found.scores
        distances[np.isnan(distances)] = _WORST_CORRELATION_DISTANCE
        return distances, found.indices


class _Voters(_Neighbors):
    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        measure: Measure = euclidean,
        weights: str = "uniform",
        threads: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.measure = measure
        self.weights = weights
        self.threads = threads

    def _by_distance(self) -> bool:
        return one_of(self.weights, "weights", ("uniform", "distance")) == "distance"

    def _targets(self, X: Any, y: Any, dtype: Any) -> Array:
        self._by_distance()
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None"
            )
        y = check_array(y, ensure_2d=False, dtype=dtype, copy=True, input_name="y")
        check_consistent_length(X, y)
        return y

    def _votes(self, X: Any) -> tuple[Array, Array]:
        """Each query's neighbours and their weights."""
        distances, neighbors = self.kneighbors(X)
        weights = np.ones(distances.shape)
        if self._by_distance():
            # Relative to the nearest, so that none overflows and exact matches take all.
            np.divide(distances[:, :1], distances, out=weights, where=distances > 0)
        return neighbors, weights


class NeighborsClassifier(base.ClassifierMixin, _Voters):
    """Predict the class that the nearest rows vote for. A tied vote goes to the first class.

    Parameters
    ----------
    n_neighbors : int
    measure : Measure
        From `resemblance.measures`. It is taken from the query to the fitted row.
    weights : {"uniform", "distance"}
        "distance" weighs a neighbour by 1 / distance, and any at distance 0 decide alone.
    threads : int, optional
        By default, every CPU that this process may use.

    Attributes
    ----------
    classes_ : ndarray
    index_ : Index
        The fitted rows.
    """

    def fit(self, X: Any, y: Any) -> Self:
        """Keep the rows `X` and the class of each."""
        y = column_or_1d(self._targets(X, y, None), warn=True)
        check_classification_targets(y)
        self._fit_rows(X)
        self.classes_, self._codes = np.unique(y, return_inverse=True)
        return self

    def predict_proba(self, X: Any) -> Array:
        """Each class's share of the vote, in the order of `classes_`."""
        neighbors, weights = self._votes(X)
        rows, classes = len(neighbors), len(self.classes_)
        cells = self._codes[neighbors] + classes * np.arange(rows)[:, None]
        votes = np.bincount(cells.ravel(), weights.ravel(), rows * classes).reshape(rows, classes)
        return votes / votes.sum(axis=1, keepdims=True)

    def predict(self, X: Any) -> Array:
        """The class of each row."""
        winners = self.predict_proba(X).argmax(axis=1)
        return self.classes_[winners]


class NeighborsRegressor(base.MultiOutputMixin, base.RegressorMixin, _Voters):
    """Predict the mean target of the nearest rows, with `NeighborsClassifier`'s parameters."""

    def fit(self, X: Any, y: Any) -> Self:
        """Keep the rows `X` and their targets, of shape (rows,) or (rows, outputs)."""
        y = self._targets(X, y, np.float64)
        self._fit_rows(X)
        self._y = y
        return self

    def predict(self, X: Any) -> Array:
        """The target of each row."""
        neighbors, weights = self._votes(X)
        shares = weights / weights.sum(axis=1, keepdims=True)
        return np.einsum("ik,ik...->i...", shares, self._y[neighbors])


class NeighborsTransformer(base.ClassNamePrefixFeaturesOutMixin, base.TransformerMixin, _Neighbors):
    """Turn rows into a sparse graph of distances, for a step with ``metric="precomputed"``.

    Parameters
    ----------
    n_neighbors : int
        A row holds one more than this, since a fitted row is its own nearest neighbour.
    measure, threads
        As in `NeighborsClassifier`.
    """

    def __init__(
        self, n_neighbors: int = 5, *, measure: Measure = euclidean, threads: int | None = None
    ) -> None:
        self.n_neighbors = n_neighbors
        self.measure = measure
        self.threads = threads

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def fit(self, X: Any, y: Any = None) -> Self:
        """Keep the rows `X`."""
        self._fit_rows(X)
        self._n_features_out = self.n_samples_fit_
        return self

    def transform(self, X: Any) -> Any:
        """A CSR array of queries by fitted rows, each row nearest first and with its zeros kept."""
        from scipy.sparse import csr_array

        k = self.n_neighbors + 1
        distances, neighbors = self.kneighbors(X, k)
        # Several of scikit-learn's compiled steps take 32-bit indices only.
        narrow = np.int32 if neighbors.size < 2**31 else np.int64
        starts = np.arange(0, neighbors.size + 1, k, dtype=narrow)
        return csr_array(
            (distances.ravel(), neighbors.ravel().astype(narrow), starts),
            shape=(len(neighbors), self.n_samples_fit_),
        )
