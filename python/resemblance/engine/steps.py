"""Steps that a row goes through before it is folded. Each takes dense or CSR floats."""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from .._core import Job
from .._core.arrays import centred
from .._core.formula import OutOfRange
from .._inputs import Array, per_entry, with_values
from .._jobs import ONE_THREAD
from .._storage import stored
from .formula import Node, variable
from .program import evaluate


def _reduce_entries(rows: Any, ufunc: np.ufunc, values: Array) -> Array:
    filled = np.diff(rows.indptr) > 0
    result = np.zeros(rows.shape[0])
    result[filled] = ufunc.reduceat(values, rows.indptr[:-1][filled], dtype=np.float64)
    return result


def _look_up(ordered: Array, columns: Array) -> tuple[Array, Array]:
    """Where each column is among the `ordered` ones, and whether it is there at all."""
    at = np.searchsorted(ordered, columns)
    return at, np.append(ordered, -1)[at] == columns


def _scaled_to_unit_peak(rows: Any) -> Any:
    """Each row times a power of two, which rounds nothing, to a peak in [0.5, 1)."""
    if isinstance(rows, np.ndarray):
        return np.ldexp(rows, -np.frexp(np.abs(rows).max(axis=1, initial=0))[1][:, None])
    exponents = np.frexp(_reduce_entries(rows, np.maximum, np.abs(rows.data)))[1]
    return with_values(rows, np.ldexp(rows.data, -per_entry(rows, exponents)))


def _mean(rows: Array) -> Array:
    """Row means that are exact for constant rows."""
    first = rows[:, :1]
    mean = rows.sum(axis=1, keepdims=True, dtype=np.float64) / max(rows.shape[1], 1)
    if (level := (np.abs(mean - first) <= 1e-13 * np.abs(first)).any(axis=1)).any():
        mean[level] = first[level] + (rows[level] - first[level]).mean(axis=1, keepdims=True)
    return mean


class Step:
    """A transform of whole rows."""

    # Treats each value alone, so that choosing columns may come first.
    elementwise: ClassVar[bool] = False
    # Only guards against rounding or overflow: the formula is right without it.
    optional: ClassVar[bool] = False
    # Treats each value alone, though not every column alike.
    cellwise: ClassVar[bool] = False

    def of_absent(self, value: float) -> float:
        """What becomes of a feature that holds `value`; NaN if that depends on the others."""
        return value

    @property
    def drops_absent(self) -> bool:
        """Whether features that a row lacks take no part in the score."""
        return False

    @property
    def keeps_zeros(self) -> bool:
        return self.of_absent(0) == 0

    @property
    def keeps_bits(self) -> bool:
        """Whether rows of 0 and 1 may skip the step."""
        return self.optional

    def apply(self, rows: Any) -> Any:
        raise NotImplementedError

    def run(self, rows: Any, job: Job) -> Any:
        """`apply`, which a step that can use threads replaces."""
        return self.apply(rows)


class Elementwise(Step):
    elementwise = True

    def function(self, values: Array) -> Array:
        raise NotImplementedError

    def of_absent(self, value: float) -> float:
        try:
            return float(self.function(np.full(1, value, float))[0])
        except OutOfRange:
            return math.nan

    @property
    def keeps_bits(self) -> bool:
        return self.keeps_zeros and self.of_absent(1) == 1

    def apply(self, rows: Any) -> Any:
        if isinstance(rows, np.ndarray):
            return self.function(rows)
        return with_values(rows, self.function(rows.data))


@stored("engine.Reflect")
@dataclass(frozen=True)
class Reflect(Elementwise):
    """x -> about - x."""

    about: float

    @property
    def formula(self) -> Node:
        return self.about - variable(0)

    def function(self, values: Array) -> Array:
        return self.about - values


COMPLEMENT = Reflect(1.0)


@stored("engine.Map")
@dataclass(frozen=True)
class Map(Elementwise):
    """A formula of one variable, on each value."""

    formula: Node

    def function(self, values: Array) -> Array:
        return evaluate(self.formula, values.reshape(1, -1)).reshape(values.shape)


@stored("engine.ScaleColumns")
@dataclass(frozen=True)
class ScaleColumns(Step):
    """The `columns`, which are in order, times their `factors`, and the rest times `others`."""

    columns: tuple[int, ...]
    factors: tuple[float, ...]
    others: float

    @property
    def rounds(self) -> bool:
        """Whether some factor is not a power of two."""
        return not np.isin(np.frexp([*self.factors, self.others])[0], (0, 0.5)).all()

    def factors_at(self, columns: Array) -> Array:
        at, listed = _look_up(np.array(self.columns, np.int64), columns)
        return np.array([*self.factors, self.others])[np.where(listed, at, -1)]

    def apply(self, rows: Any) -> Any:
        if isinstance(rows, np.ndarray):
            return rows * self.factors_at(np.arange(rows.shape[1])).astype(rows.dtype)
        return with_values(rows, rows.data * self.factors_at(rows.indices).astype(rows.dtype))


@stored("engine.Take")
@dataclass(frozen=True)
class Take(Step):
    """The columns at these positions."""

    positions: tuple[int, ...]

    def apply(self, rows: Any) -> Any:
        if isinstance(rows, np.ndarray):
            return rows.take(np.array(self.positions, dtype=np.intp), axis=1)
        # SciPy would allocate by the rows' width, so they are first narrowed to the used columns.
        used, order = np.unique(np.array(self.positions, np.int64), return_inverse=True)
        at, kept = _look_up(used, rows.indices)
        starts = np.append(0, np.cumsum(kept))[rows.indptr]
        narrow = type(rows)((rows.data[kept], at[kept], starts), shape=(rows.shape[0], len(used)))
        return narrow[:, order].sorted_indices()


@stored("engine.Centre")
@dataclass(frozen=True)
class Centre(Step):
    """Each row minus its "mean", "median", "min" or "max"."""

    about: str

    def of_absent(self, value: float) -> float:
        return math.nan

    def apply(self, rows: Array) -> Array:
        if rows.size == 0:
            return rows
        if self.about == "mean":
            return (rows - _mean(rows)).astype(rows.dtype, copy=False)
        return rows - getattr(np, self.about)(rows, axis=1, keepdims=True)


@stored("engine.Normalize")
@dataclass(frozen=True)
class Normalize(Step):
    """Each row over its p-norm. A row of zeros stays as it is."""

    p: float

    def of_absent(self, value: float) -> float:
        return math.nan if value else 0

    def apply(self, rows: Any) -> Any:
        rows = _scaled_to_unit_peak(rows)
        if isinstance(rows, np.ndarray):
            norms = (np.abs(rows) ** self.p).sum(axis=1, dtype=np.float64) ** (1 / self.p)
            return np.divide(rows, np.where(norms > 0, norms, 1)[:, None], out=rows)
        norms = _reduce_entries(rows, np.add, np.abs(rows.data) ** self.p) ** (1 / self.p)
        rows.data /= per_entry(rows, np.where(norms > 0, norms, 1))
        return rows


@stored("engine.Rescale")
@dataclass(frozen=True)
class Rescale(Step):
    """Brings rows of extreme size to a moderate one, for measures that ignore a row's scale."""

    optional = True

    def apply(self, rows: Any) -> Any:
        return _scaled_to_unit_peak(rows)


@stored("engine.Precentre")
@dataclass(frozen=True)
class Precentre(Step):
    """Removes most of a row's mean, so that the formula that removes the rest does not cancel."""

    optional = True

    def apply(self, rows: Any) -> Any:
        if isinstance(rows, np.ndarray):
            return centred(rows, ONE_THREAD)
        from scipy import sparse

        # Only a row that is more than half full can have a mean above its spread.
        full = 2 * np.diff(rows.indptr) > rows.shape[1]
        if not full.any():
            return rows
        shifted = sparse.csr_array(self.apply(rows[full].toarray()))
        order = np.argsort(np.argsort(~full, kind="stable"))
        return sparse.vstack([shifted, rows[~full]], format="csr")[order].sorted_indices()


# The steps below change no value; _views.py turns them into checks, weights and positions.


@stored("engine.Require")
@dataclass(frozen=True)
class Require(Step):
    """Refuses values outside a range, or with `binary` other than its ends."""

    why: str = "scores need finite values"
    least: float = -math.inf
    greatest: float = math.inf
    binary: bool = False


@stored("engine.Select")
@dataclass(frozen=True)
class Select(Step):
    """Columns as the user names them: by label in a table, else by position."""

    keys: tuple[Hashable, ...]


@stored("engine.Weigh")
@dataclass(frozen=True)
class Weigh(Step):
    """Feature weights, in column order or for the columns that `keys` names."""

    weights: tuple[float, ...]
    keys: tuple[Hashable, ...] | None = None
