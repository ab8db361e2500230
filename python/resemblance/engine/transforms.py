"""Steps that make new features of a row's own: ranks, changes and linear combinations."""

from __future__ import annotations

import math
from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import numpy as np

from .._core import Job, arrays
from .._inputs import Array, compressed, per_entry, with_values
from .._machine import require_memory
from .._storage import stored
from .steps import Step


@stored("engine.Rank")
@dataclass(frozen=True)
class Rank(Step):
    """Each value's rank in its row, from 1, with the mean rank for ties."""

    def of_absent(self, value: float) -> float:
        return math.nan

    def run(self, rows: Array, job: Job) -> Array:
        starts = np.arange(len(rows) + 1) * rows.shape[1]
        return arrays.ranks(starts, rows, job).reshape(rows.shape)


@stored("engine.RankFromZero")
@dataclass(frozen=True)
class RankFromZero(Step):
    """Ranks less that of 0, which keeps rows of `width` features sparse."""

    width: int

    def run(self, rows: Any, job: Job) -> Any:
        entries, signs = compressed(rows), np.sign(rows.data, dtype=np.float64)
        among_entries = arrays.ranks(entries.starts, rows.data, job)
        absent = per_entry(rows, self.width - np.diff(entries.starts))
        # Among a row's entries, 0 ranks in the middle of those that are not on either side of it.
        balance = np.diff(np.append(0, np.cumsum(signs))[entries.starts])
        zero = per_entry(rows, (np.diff(entries.starts) - balance + 1) / 2)
        return with_values(rows, (among_entries - zero + signs * absent / 2).astype(rows.dtype))


@stored("engine.Difference")
@dataclass(frozen=True)
class Difference(Step):
    """Each feature's change to the next."""

    # It goes by the columns' positions.
    keys: ClassVar[None] = None

    def of_absent(self, value: float) -> float:
        return 0

    def apply(self, rows: Any) -> Any:
        return rows[:, 1:] - rows[:, :-1] if rows.shape[1] else rows


@stored("engine.Project")
@dataclass(frozen=True)
class Project(Step):
    """The rows times a matrix of `shape`, whose rows are labelled by `keys` and columns by `names`.

    It is held as the kernel reads it, and in bytes, which can be hashed and cannot be changed.
    """

    panels: bytes = field(repr=False)
    shape: tuple[int, int]
    keys: tuple[Hashable, ...] | None
    names: tuple[Hashable, ...] | None
    stays_sparse: bool = False

    @classmethod
    def by(cls, matrix: Array, keys: Any = None, names: Any = None) -> Project:
        height, width = matrix.shape
        padded = np.pad(matrix.astype(np.float64), ((0, 0), (0, -width % arrays.PROJECTION_PANEL)))
        panels = padded.reshape(height, -1, arrays.PROJECTION_PANEL).swapaxes(0, 1).tobytes()
        keys, names = (None if axis is None else tuple(axis.tolist()) for axis in (keys, names))
        return cls(panels, (height, width), keys, names)

    def _to_state(self) -> dict[str, Any]:
        height, width = self.shape
        panels = np.frombuffer(self.panels).reshape(-1, height, arrays.PROJECTION_PANEL)
        matrix = panels.swapaxes(0, 1).reshape(height, -1)[:, :width]
        return {"matrix": matrix, "keys": self.keys, "names": self.names}

    @classmethod
    def _from_state(cls, *, matrix: Array, keys: Any, names: Any) -> Project:
        return replace(cls.by(matrix), keys=keys, names=names)

    def of_absent(self, value: float) -> float:
        return math.nan if value else 0

    def run(self, rows: Any, job: Job) -> Any:
        height, width = self.shape
        size = rows.shape[0] * width * rows.dtype.itemsize * (4 if self.stays_sparse else 1)
        require_memory(size, "projecting the rows", "pass fewer rows, or a narrower matrix")
        panels = np.frombuffer(self.panels).reshape(-1, height, arrays.PROJECTION_PANEL)
        if isinstance(rows, np.ndarray):
            return arrays.projected(rows, panels, width, job)
        entries = compressed(rows)
        result = arrays.projected_sparse(
            entries.starts, entries.indices, entries.values, panels, width, job
        )
        return type(rows)(result) if self.stays_sparse else result
