# mypy: allow-subclassing-any
"""Nearest-neighbour estimators for scikit-learn, by any measure."""

from typing import Any, Literal, Self, overload

import numpy as np
from scipy.sparse import csr_array

from ._extras import needs_extra
from ._inputs import Array, Integer, Place, is_sparse, one_of, read_array, relocated, whole_number
from .engine import BareMeasure, Index
from .engine.rows import Rows
from .measures import Measure, euclidean

with needs_extra("sklearn"):
    from sklearn import base
    from sklearn.utils import check_array, check_consistent_length, column_or_1d
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_is_fitted, validate_data

__all__ = ["NeighborsClassifier", "NeighborsRegressor", "NeighborsTransformer"]

_WORST_CORRELATION_DISTANCE = 2
_STEEP = ("multiply", "power", "exp")


def _searched_by(measure: Measure) -> Measure:
    """The complement of a ratio or of a set measure, which rounds a distance only once.

    Other measures rank by their own scores, since 1 - s would make ties of all that are tiny, as
    powers and exponentials can be.
    """
    if isinstance(measure, Measure) and measure.kind in ("similarity", "correlation"):
        last = measure.expression.op
        if last == "ratio" or (measure.domain == "0 and 1" and last not in _STEEP):
            return measure.complement()
    return measure


def _distances(scores: Array, measure: BareMeasure) -> Array:
    if measure.kind == "score":
        tail = 0.5 / (1 + np.abs(scores))
        distances = np.where(scores < 0, 1 - tail, tail)
    else:
        distances = scores if measure.lower_is_better else 1 - scores
    if (undefined := np.isnan(distances)).any():
        worst = np.fmax.reduce(distances, 1, keepdims=True, initial=_WORST_CORRELATION_DISTANCE)
        np.copyto(distances, worst, where=undefined)
    return distances


class _Neighbors(base.BaseEstimator):
    n_neighbors: Integer
    measure: Measure
    threads: Integer | None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "index_")

    def _rows(self, X: Any, *, reset: bool) -> Rows:
        """scikit-learn checks bare matrices, in its own words. It would lose labels and masks."""
        is_matrix = is_sparse(X) or (type(X) is np.ndarray and (X.ndim != 1 or X.dtype != object))
        if is_matrix and not getattr(self.measure, "_column_steps", ()):
            return Rows(
                validate_data(self, X, reset=reset, accept_sparse=("csr", "csc", "coo")), "X"
            )
        rows = Rows(X, "X", self.measure)
        if reset:
            for stale in ("n_features_in_", "feature_names_in_"):
                self.__dict__.pop(stale, None)
            if rows.n_features is not None:
                self.n_features_in_ = rows.n_features
            if rows.columns is not None and rows.columns.inferred_type == "string":
                self.feature_names_in_ = rows.columns.to_numpy(object)
        return rows

    def _fit_rows(self, X: Any) -> None:
        self.__dict__.pop("index_", None)
        whole_number(self.n_neighbors, "n_neighbors", least=1)
        rows = self._rows(X, reset=True)
        with relocated(Y=Place("X")):
            self.index_ = Index(rows, measure=_searched_by(self.measure), threads=self.threads)
        self.n_samples_fit_ = len(self.index_)

    @overload
    def kneighbors(
        self,
        X: Any = None,
        n_neighbors: Integer | None = None,
        return_distance: Literal[True] = True,
    ) -> tuple[Array, Array]: ...
    @overload
    def kneighbors(
        self, X: Any = None, n_neighbors: Integer | None = None, *, return_distance: Literal[False]
    ) -> Array: ...
    def kneighbors(
        self, X: Any = None, n_neighbors: Integer | None = None, return_distance: bool = True
    ) -> tuple[Array, Array] | Array:
        """The distances and positions of the nearest fitted rows, nearest first.

        A similarity or correlation s gives the distance 1 - s, and a score 1 minus its
        `to_similarity`. An undefined one is 2, or the query's greatest distance if that is more.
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
        return _distances(found.scores, self.index_.measure), found.indices


class _Voters(_Neighbors):
    def __init__(
        self,
        n_neighbors: Integer = 5,
        *,
        measure: Measure = euclidean,
        weights: str = "uniform",
        threads: Integer | None = None,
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
        if isinstance(y, np.ma.MaskedArray):
            y = read_array(y, "y", text=True).values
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
        self,
        n_neighbors: Integer = 5,
        *,
        measure: Measure = euclidean,
        threads: Integer | None = None,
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

    def transform(self, X: Any) -> csr_array:
        """A CSR array of queries by fitted rows, each row nearest first and with its zeros kept."""
        k = self.n_neighbors + 1
        distances, neighbors = self.kneighbors(X, k)
        # Several of scikit-learn's compiled steps take 32-bit indices only.
        narrow = np.int32 if neighbors.size < 2**31 else np.int64
        starts = np.arange(0, neighbors.size + 1, k, dtype=narrow)
        return csr_array(
            (distances.ravel(), neighbors.ravel().astype(narrow), starts),
            shape=(len(neighbors), self.n_samples_fit_),
        )
