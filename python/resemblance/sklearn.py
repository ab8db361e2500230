# mypy: allow-subclassing-any
"""Nearest-neighbour estimators for scikit-learn, by any measure."""

from typing import Any, Literal, Self, overload

import numpy as np
from scipy.sparse import csr_array

from ._extras import needs_extra
from ._inputs import (
    Array,
    Integer,
    Place,
    Real,
    is_sparse,
    labelled,
    match_labels,
    one_of,
    read_array,
    real_number,
    relocated,
    whole_number,
)
from ._storage import stored
from .belief import Frame, Masses
from .engine import BareMeasure, Bits, Index
from .engine.rows import Rows
from .measures import Measure, euclidean

with needs_extra("sklearn"):
    from sklearn import base
    from sklearn.utils import check_array, check_consistent_length, column_or_1d
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_is_fitted, validate_data

__all__ = [
    "EvidentialNeighbors",
    "NeighborsClassifier",
    "NeighborsRegressor",
    "NeighborsTransformer",
]

_WORST_CORRELATION_DISTANCE = 2
_PAIRS_AT_ONCE = 1 << 22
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
    return distances


class _Neighbors(base.BaseEstimator):
    n_neighbors: Integer
    measure: Measure | None
    threads: Integer | None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = getattr(self.measure, "_skips", False)
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "index_")

    def _measure(self) -> Measure:
        return euclidean if self.measure is None else self.measure

    def _rows(self, X: Any, *, reset: bool) -> Rows:
        """scikit-learn checks bare matrices, in its own words. It would lose labels and masks."""
        is_matrix = is_sparse(X) or (type(X) is np.ndarray and (X.ndim != 1 or X.dtype != object))
        if is_matrix and not any(
            getattr(self.measure, s, ()) for s in ("_column_steps", "_any_values")
        ):
            finite = "allow-nan" if getattr(self.measure, "_skips", False) else True
            formats = "csr", "csc", "coo"
            X = validate_data(self, X, reset=reset, accept_sparse=formats, ensure_all_finite=finite)
            return Rows(X, "X")
        rows = Rows(X, "X", self._measure())
        if reset:
            for stale in ("n_features_in_", "feature_names_in_"):
                self.__dict__.pop(stale, None)
            if rows.n_features is not None:
                self.n_features_in_ = rows.n_features
            if rows.columns is not None and rows.columns.inferred_type == "string":
                self.feature_names_in_ = rows.columns.to_numpy(object)
        return rows

    def _fit_rows(self, X: Any) -> Rows:
        self.__dict__.pop("index_", None)
        whole_number(self.n_neighbors, "n_neighbors", least=1)
        rows = self._rows(X, reset=True)
        with relocated(Y=Place("X")):
            self.index_ = Index(rows, measure=_searched_by(self._measure()), threads=self.threads)
        self.n_samples_fit_ = len(self.index_)
        return rows

    def _targets(self, X: Any, y: Any, dtype: Any) -> Array:
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None"
            )
        if isinstance(y, np.ma.MaskedArray):
            y = read_array(y, "y", text=True).values
        y = check_array(y, ensure_2d=False, dtype=dtype, copy=True, input_name="y")
        check_consistent_length(X, y)
        return y

    def _fit_classes(self, X: Any, y: Any) -> Rows:
        y = column_or_1d(self._targets(X, y, None), warn=True)
        check_classification_targets(y)
        rows = self._fit_rows(X)
        self.classes_, self._codes = np.unique(y, return_inverse=True)
        return rows

    def _sums_by_class(self, neighbors: Array, weights: Array) -> Array:
        rows, classes = len(neighbors), len(self.classes_)
        cells = self._codes[neighbors] + classes * np.arange(rows)[:, None]
        return np.bincount(cells.ravel(), weights.ravel(), rows * classes).reshape(rows, classes)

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
        distances, neighbors = self._nearest(X, n_neighbors)
        # Undefined is farther than all else, but finite, as scikit-learn's steps need.
        unbounded = self._measure().kind == "distance"
        farthest = np.finfo(distances.dtype).max if unbounded else _WORST_CORRELATION_DISTANCE
        distances[np.isnan(distances)] = farthest
        return (distances, neighbors) if return_distance else neighbors

    def _nearest(self, X: Any, n_neighbors: Integer | None = None) -> tuple[Array, Array]:
        """`kneighbors`, with NaN for an undefined distance."""
        check_is_fitted(self)
        k = self.n_neighbors if n_neighbors is None else n_neighbors
        if whole_number(k, "n_neighbors", least=1) > self.n_samples_fit_ - (X is None):
            raise ValueError(
                f"{k} neighbours are needed, but n_samples_fit = {self.n_samples_fit_}; "
                "lower n_neighbors"
            )
        queries = None if X is None else self._rows(X, reset=False)
        found = self.index_.nearest(queries, k=k, threads=self.threads)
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

    def _votes(self, X: Any) -> tuple[Array, Array]:
        """Each query's neighbours and their weights. One at an undefined distance has none."""
        distances, neighbors = self._nearest(X)
        weights = (~np.isnan(distances)).astype(float)
        if self._by_distance():
            # Relative to the nearest, so that none overflows and exact matches take all.
            np.divide(distances[:, :1], distances, out=weights, where=distances > 0)
        return neighbors, weights


@stored("sklearn.NeighborsClassifier")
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
        self._by_distance()
        self._fit_classes(X, y)
        return self

    def predict_proba(self, X: Any) -> Array:
        """Each class's share of the vote, in the order of `classes_`."""
        votes = self._sums_by_class(*self._votes(X))
        if (unheard := ~votes.any(axis=1)).any():
            votes[unheard] = np.bincount(self._codes)
        return votes / votes.sum(axis=1, keepdims=True)

    def predict(self, X: Any) -> Array:
        """The class of each row."""
        winners = self.predict_proba(X).argmax(axis=1)
        return self.classes_[winners]


@stored("sklearn.EvidentialNeighbors")
class EvidentialNeighbors(base.ClassifierMixin, _Neighbors):
    """Denoeux's evidential nearest neighbours (1995), which can say that it does not know.

    A neighbour at distance d gives its class the mass ``alpha * exp(-gamma * d**2)`` and the whole
    frame the rest, and Dempster's rule combines them.

    Parameters
    ----------
    n_neighbors : int
    measure : Measure, optional
        Euclidean by default. Distances are those of `kneighbors`.
    alpha : float
        The most that one neighbour can give, above 0 and below 1.
    gamma : float, or one for each of `classes_` or by class, optional
        By default, 1 over the square of the mean distance between two rows of the class, which
        takes all those pairs. A class whose rows are all alike takes the mean of the others.
    threads : int, optional
        By default, every CPU that this process may use.

    Attributes
    ----------
    classes_, gamma_ : ndarray
    frame_ : Frame
        The classes. Floats and booleans become integers, and other such labels their positions.

    Examples
    --------
    >>> from resemblance.sklearn import EvidentialNeighbors
    >>> model = EvidentialNeighbors(3, gamma=1).fit([[0], [1], [3]], ["a", "a", "b"])
    >>> model.predict_masses([[2], [9]])[model.frame_.all].round(2)
    array([0.48, 1.  ])
    """

    def __init__(
        self,
        n_neighbors: Integer = 5,
        *,
        measure: Measure | None = None,
        alpha: Real = 0.95,
        gamma: Any = None,
        threads: Integer | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.measure = measure
        self.alpha = alpha
        self.gamma = gamma
        self.threads = threads

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "gamma_")

    def fit(self, X: Any, y: Any) -> Self:
        """Keep the rows `X` and the class of each, and find `gamma_`."""
        self.__dict__.pop("gamma_", None)
        self._alpha = real_number(self.alpha, "alpha", above=0, most=1)
        if self._alpha == 1:
            raise ValueError("alpha is 1, but must be below it, or neighbours can conflict totally")
        rows, classes = self._fit_classes(X, y), self.classes_
        if classes.dtype.kind in "bf":
            self.frame_ = Frame(map(int, classes))
        else:
            plain = all(type(label) in (str, int) for label in classes.tolist())
            self.frame_ = Frame(classes.tolist() if plain else range(len(classes)))
        if self.gamma is None:
            means = np.array([self._spread(rows, self._codes == i) for i in range(len(classes))])
            known = means[means > 0]
            usual = known.mean() if len(known) else self._spread(rows, self._codes >= 0) or 1.0
            self.gamma_ = np.where(means > 0, means, usual) ** -2.0
            return self
        gamma = self.gamma
        if hasattr(gamma, "keys"):
            keys, values = zip(*gamma.items(), strict=True)
            order = match_labels(classes, keys, "the classes", "the keys of gamma")
            gamma = values if order is None else [values[at] for at in order]
        given = [gamma] * len(classes) if np.ndim(gamma) == 0 else list(gamma)
        if len(given) != len(classes):
            raise ValueError(f"gamma has {len(given)} values, but there are {len(classes)} classes")
        self.gamma_ = np.array([real_number(value, "gamma", least=0) for value in given])
        return self

    def _spread(self, rows: Rows, chosen: Array) -> float:
        """The mean distance between two of the chosen rows."""

        def part(positions: Array) -> Rows:
            values = rows.data[positions]
            if rows.layout == "bits":
                values = Bits(values, n_features=rows.width)
            taken = rows.with_values(values)
            taken.index = None
            return taken

        members, measure, total, pairs = np.flatnonzero(chosen), self.index_.measure, 0.0, 0
        index = Index(part(members), measure=measure, threads=self.threads)
        step = max(_PAIRS_AT_ONCE // len(members), 1)
        for start in range(0, len(members), step):
            scores = index.pairwise(part(members[start : start + step]), threads=self.threads)
            distances = _distances(np.asarray(scores), measure)
            np.fill_diagonal(distances[:, start:], np.nan)
            defined = ~np.isnan(distances)
            total += float(distances.sum(dtype=np.float64, where=defined))
            pairs += int(np.count_nonzero(defined))
        return total / max(pairs, 1)

    def _masses(self, X: Any) -> tuple[Array, Array, Array]:
        """Each row's masses of the classes and of the whole frame, and its likeliest class."""
        distances, neighbors = self._nearest(X)
        codes = self._codes[neighbors]
        with np.errstate(over="ignore"):
            remoteness = (np.sqrt(self.gamma_)[codes] * distances) ** 2
        remoteness[np.isnan(remoteness)] = np.inf
        # Dempster's rule adds these weights of evidence, and a class's odds are exp(weight) - 1.
        weights = self._sums_by_class(neighbors, -np.log1p(-self._alpha * np.exp(-remoteness)))
        most = weights.max(axis=1)
        masses, ignorance = np.exp(weights - most[:, None]) * -np.expm1(-weights), np.exp(-most)
        total = masses.sum(axis=1) + ignorance
        # Far from all rows the weights underflow, but the least remote neighbour still has most.
        nearest = codes[np.arange(len(codes)), remoteness.argmin(axis=1)]
        likeliest = np.where(
            (most > 1e-300) | np.isnan(distances[:, 0]), weights.argmax(axis=1), nearest
        )
        return masses / total[:, None], ignorance / total, likeliest

    def predict_masses(self, X: Any) -> Masses:
        """Each row's mass function, on the classes and the whole of `frame_`."""
        masses, ignorance, _ = self._masses(X)
        sets = [*self.frame_.labels, self.frame_.all]
        table = np.column_stack([masses, ignorance])
        return self.frame_.masses(labelled(table, self._rows(X, reset=False).index, None), sets)

    def predict_proba(self, X: Any) -> Array:
        """The pignistic probabilities, in the order of `classes_`."""
        masses, ignorance, _ = self._masses(X)
        return masses + ignorance[:, None] / len(self.classes_)

    def predict(self, X: Any) -> Array:
        """The class of each row. A tie goes to the first class."""
        likeliest = self._masses(X)[2]
        return self.classes_[likeliest]


@stored("sklearn.NeighborsRegressor")
class NeighborsRegressor(base.MultiOutputMixin, base.RegressorMixin, _Voters):
    """Predict the mean target of the nearest rows, with `NeighborsClassifier`'s parameters."""

    def fit(self, X: Any, y: Any) -> Self:
        """Keep the rows `X` and their targets, of shape (rows,) or (rows, outputs)."""
        self._by_distance()
        y = self._targets(X, y, np.float64)
        self._fit_rows(X)
        self._y = y
        return self

    def predict(self, X: Any) -> Array:
        """The target of each row."""
        neighbors, weights = self._votes(X)
        totals = weights.sum(axis=1, keepdims=True)
        shares = weights / np.where(totals > 0, totals, 1)
        targets = np.einsum("ik,ik...->i...", shares, self._y[neighbors])
        if not totals.all():
            targets[totals[:, 0] == 0] = self._y.mean(axis=0)
        return targets


@stored("sklearn.NeighborsTransformer")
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
