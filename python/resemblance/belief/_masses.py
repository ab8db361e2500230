"""Arrays of mass functions that share their focal sets."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from .._inputs import (
    Array,
    InputValueError,
    Real,
    place,
    read_array,
    real_number,
    refuse_cells,
    rounding_noise,
)
from .._storage import checked_array, stored
from ._bitsets import integers_of, members, rows_of
from ._cells import (
    CellLabels,
    cell_labels,
    cells_of,
    common_shape,
    falls_short,
    labels_at,
    matched,
    new_planes,
    spread,
)
from ._evidence import Evidence, by_label
from ._grid_decisions import Decisions, decide_cells
from ._probabilities import DSMP_EPSILON
from ._reading import on_sets
from ._venn import Proposition, Statement, abridged

if TYPE_CHECKING:
    from ._mass import Frame


@stored("belief.Masses")
class Masses(Evidence[Array]):
    """A mass function for every cell of an array, all on one list of sets.

    Make one with `Frame.masses`. It never changes. `masses[proposition]` is the array of that
    proposition's masses, and `numpy.asarray(masses)` has shape (..., sets).

    Attributes
    ----------
    frame : Frame
    conflict : array or None
        For a result of `combine`, each cell's conflict. None where that of a `Mass` is.

    Examples
    --------
    >>> from resemblance.belief import Frame
    >>> frame = Frame(["free", "occupied"])
    >>> grid = frame.masses({"free": [0.6, 0.0], frame.all: [0.4, 1.0]})
    >>> grid.pl("occupied")
    array([0.4, 1. ])
    >>> grid.at[0]
    Mass({'free': 0.6, 'free' | 'occupied': 0.4})
    """

    # Indexing is by proposition, so Python must not try 0, 1, 2 in turn.
    __iter__ = None

    def __init__(
        self,
        frame: Frame,
        sets: tuple[int, ...],
        planes: Array,
        conflict: Array | None = None,
        lost: bool = False,
        labels: CellLabels | None = None,
    ) -> None:
        if type(planes) is not np.ndarray or planes.shape[:1] != (len(sets),):
            raise TypeError("make mass functions with frame.masses(...), not Masses(frame, ...)")
        self.frame = frame
        self.conflict = conflict
        self._sets = sets
        # Of shape (sets, ...), so that a vector loads one set's masses in adjacent cells.
        self._planes = planes
        planes.flags.writeable = False
        # Whether some cell sums to less than 1, as Dubois and Prade's rule can leave it.
        self._lost = lost
        # What matches these cells to those of another grid.
        self._labels = labels if labels and len(labels.axes) == len(self.shape) else None

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the array of cells."""
        return self._planes.shape[1:]

    @property
    def dtype(self) -> np.dtype[Any]:
        """float32 or float64."""
        return self._planes.dtype

    @property
    def sets(self) -> tuple[Proposition, ...]:
        """The propositions that may have mass."""
        return tuple(map(self.frame._proposition, self._sets))

    @property
    def at(self) -> _Cells:
        """`at[index]` is one cell's `Mass`, or the `Masses` of several, by any NumPy index."""
        return _Cells(self)

    @property
    def _proper(self) -> bool:
        """Whether every cell sums to 1 on the possible propositions."""
        return not (self._lost or (0 in self._sets and self._planes[self._sets.index(0)].any()))

    def __getitem__(self, statement: Statement) -> Array:
        frame = self.frame
        bits = frame._bits(statement)
        own = self._planes[self._sets.index(bits), ...] if bits in self._sets else None
        if frame.exclusive:
            return np.zeros(self.shape, self.dtype) if own is None else own
        # What `empty=` has left of a proposition still answers to its name.
        outermost = sum(1 << region for region, _ in frame._terms(bits))
        left = self._total([not (outermost & ~held or held & ~bits) for held in self._sets])
        return left if own is None else np.where(own > 0, own, left)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(np.moveaxis(self._planes, 0, -1), dtype, copy=copy)

    def __repr__(self) -> str:
        sets = abridged(map(self.frame._text, self._sets))
        return f"Masses(shape={self.shape}, sets=[{sets}], dtype={self.dtype})"

    def _to_state(self) -> dict[str, Any]:
        return {
            "frame": self.frame,
            "sets": self._sets,
            "planes": self._planes,
            "conflict": self.conflict,
            "lost": bool(self._lost),
            "labels": self._labels,
        }

    @classmethod
    def _from_state(
        cls, *, frame: Frame, sets: tuple[int, ...], planes: Array, **others: Any
    ) -> Masses:
        frame._require_sets(sets)
        shape = len(sets), *planes.shape[1:]
        return cls(frame, sets, checked_array(planes, "planes", ["f4", "f8"], shape), **others)

    def _rows(self) -> Array:
        return rows_of(self._sets, self.frame._words)

    def _weighted(self, weights: Array) -> Array:
        totals = new_planes(weights.size // len(self._sets), self.shape, self.dtype)
        planes = self._planes.reshape(len(self._sets), totals[0].size)
        matrix = np.atleast_2d(weights).astype(self.dtype)
        np.matmul(matrix, planes, out=totals.reshape(len(totals), planes.shape[1]))
        return totals if weights.ndim > 1 else totals[0, ...]

    def _moved(self, frame: Frame, parts: Sequence[tuple[Array, Any]]) -> Masses:
        moves = [(integers_of(rows), np.asarray(share, self.dtype)) for rows, share in parts]
        shape = common_shape({"the masses": self.shape, "reliability": moves[0][1].shape})
        moves = [(targets, share) for targets, share in moves if share.any() or not share.size]
        sets = tuple(dict.fromkeys(bits for targets, _ in moves for bits in targets))
        if len(parts) == 1 and len(sets) == len(self._sets):
            return Masses(frame, sets, self._planes, None, self._lost, self._labels)
        planes, spare = new_planes(len(sets), shape, self.dtype), np.empty(shape, self.dtype)
        places: dict[int, int] = {}
        for targets, share in moves:
            for bits, plane in zip(targets, self._planes, strict=True):
                if bits in places:
                    planes[places[bits]] += np.multiply(plane, share, out=spare)
                else:
                    np.multiply(plane, share, out=planes[places.setdefault(bits, len(places)), ...])
        return Masses(frame, sets, planes, None, self._lost, self._labels)

    def _betp_of_regions(self) -> Array:
        return self.normalize()._of_regions(None)

    def _dsmp_of_regions(self, epsilon: float = DSMP_EPSILON) -> Array:
        return self.normalize()._of_regions(epsilon)

    def _number(self, values: Array) -> Array:
        return values

    def _total(self, chosen: list[bool]) -> Array:
        total = np.zeros(self.shape, self.dtype)
        for i in np.flatnonzero(chosen):
            total += self._planes[i]
        return np.minimum(total, 1, out=total)

    def bel(self, proposition: Statement) -> Array:
        """Belief: the mass of the possible propositions that imply `proposition`."""
        bits = self.frame._bits(proposition)
        return self._total([held != 0 and not held & ~bits for held in self._sets])

    def pl(self, proposition: Statement) -> Array:
        """Plausibility: the mass of the propositions that are consistent with `proposition`."""
        bits = self.frame._bits(proposition)
        return self._total([held & bits != 0 for held in self._sets])

    def commonality(self, proposition: Statement) -> Array:
        """The mass of the propositions that `proposition` implies."""
        bits = self.frame._bits(proposition)
        return self._total([not bits & ~held for held in self._sets])

    def discount(self, reliability: Any) -> Masses:
        """As `Mass.discount`. A reliability, or each one of a mapping, broadcasts to the cells."""
        contexts = by_label(self.frame, reliability, self.shape, are_labelled=bool(self._labels))
        if contexts is not None:
            return self._discounted_by_label(contexts, self._read_reliability)
        kept = self._read_reliability(reliability, "reliability")
        shape = common_shape({"the masses": self.shape, "reliability": kept.shape})
        sets = tuple(dict.fromkeys([*self._sets, self.frame.all._bits]))
        planes = new_planes(len(sets), shape, self.dtype)
        own = len(self._sets)
        np.multiply(spread(self._planes, shape), kept.astype(self.dtype), out=planes[:own])
        planes[own:] = 0
        planes[sets.index(self.frame.all._bits)] += 1 - kept
        return Masses(self.frame, sets, planes, None, self._lost and bool(kept.any()), self._labels)

    def _read_reliability(self, reliability: Any, name: str) -> Array:
        kept, axes = read_array(reliability, name)
        noise = rounding_noise(kept.dtype)
        outside = ~((kept >= -noise) & (kept <= 1 + noise))
        refuse_cells(outside, kept, name, "must be from 0 to 1", axes)
        kept = np.clip(kept[None], 0.0, 1.0)
        return matched(kept, cell_labels(reliability, axes), self._labels, name)[0, ...]

    def normalize(self) -> Masses:
        """The masses of the possible propositions, rescaled to sum to 1."""
        if self._proper:
            return self
        planes = self._planes[[bits != 0 for bits in self._sets]]
        total = planes.sum(axis=0)
        if not total.all():
            cell = place("at", np.unravel_index(np.argmin(total), self.shape))
            raise InputValueError(
                "all the mass ",
                cell,
                " is on the empty set (total conflict), or the rest has underflowed; combine with "
                "rule='dempster', and on_conflict='vacuous' if need be",
            )
        planes /= total
        return Masses(self.frame, tuple(filter(None, self._sets)), planes, labels=self._labels)

    def betp(self) -> Array:
        """Pignistic probabilities, of shape (..., hypotheses); see `Mass.betp`."""
        return self._of_hypotheses(self._betp_of_regions())

    def dsmp(self, epsilon: Real = DSMP_EPSILON) -> Array:
        """DSmP probabilities, of shape (..., hypotheses); see `Mass.dsmp`."""
        added = real_number(epsilon, "epsilon", least=0)
        return self._of_hypotheses(self._dsmp_of_regions(added))

    def decide(
        self, by: str = "betp", *, among: Iterable[Statement] | None = None, loss: Any = None
    ) -> Decisions:
        """The best candidate of each cell, with the arguments of `Mass.decide`.

        Returns
        -------
        Decisions
            Arrays of the cells' shape. A tie goes to the first candidate.

        Examples
        --------
        >>> from resemblance.belief import Frame
        >>> Frame(["a", "b"]).masses([[0.3, 0.7], [0.5, 0.5]]).decide().best
        array(['b', 'a'], dtype='<U1')
        """
        return decide_cells(self, by, among, loss)

    def _of_regions(self, epsilon: float | None, without: int = 0) -> Array:
        """A plane for each region: DSmP, or BetP for no `epsilon`, of all sets but one."""
        singles = new_planes(self.frame._size, self.shape, self.dtype)
        singles[...] = 0
        unions = []
        for bits, plane in zip(self._sets, self._planes, strict=True):
            if bits.bit_count() == 1 and bits != without:
                singles[bits.bit_length() - 1] = plane
            elif bits not in (0, without):
                unions.append((list(members(bits)), plane))
        totals = singles if epsilon is None else singles.copy()
        for regions, plane in unions:
            if epsilon is None:
                totals[regions] += plane / len(regions)
                continue
            weights = (singles[regions] + np.float64(epsilon)) / max(epsilon, 1)
            weights += ~weights.any(axis=0)
            totals[regions] += weights / weights.sum(axis=0) * plane
        return totals

    def _of_hypotheses(self, of_regions: Array) -> Array:
        count = len(self.frame)
        for region, group in enumerate(self.frame._overlaps, count):
            of_regions[list(group)] += of_regions[region]
        return np.moveaxis(np.minimum(of_regions[:count], 1, out=of_regions[:count]), 0, -1)


class _Cells:
    def __init__(self, masses: Masses) -> None:
        self._masses = masses

    def __getitem__(self, index: Any) -> Any:
        whole = self._masses
        planes = cells_of(whole._planes, index)
        conflict = None if whole.conflict is None else whole.conflict[index]
        lost = whole._lost and falls_short(planes)
        if planes.ndim > 1:
            labels = labels_at(whole._labels, index)
            return Masses(whole.frame, whole._sets, planes, conflict, lost, labels)
        masses = planes.astype(np.float64)
        if whole.dtype == np.float32 and not lost:
            masses /= masses.sum()
        focal = on_sets(whole.frame, list(whole._sets), masses)
        return whole.frame._mass(focal, None if conflict is None else float(conflict), lost)
