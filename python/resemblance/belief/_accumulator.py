"""Evidence that arrives as a stream of scans."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from .._inputs import Array, Integer, Real, one_of, real_number, whole_number
from .._jobs import Job, quiet_job
from .._storage import checked_array, require, stored
from ._cells import CellLabels, cells_of, labels_at, new_planes
from ._combine_grids import (
    as_operand,
    combine_each_cell,
    refuse_total_conflict,
    require_fit,
    spread_operand,
)
from ._fuse import forgives_conflict
from ._kernels import RULES
from ._mass import Frame, Mass, checked_mass
from ._masses import Masses
from ._planning import Plan, Sets, plan_update
from ._programs import Operand, Writer
from ._reading import on_sets

# Rules without a program work on copies, of this many cells at a time.
_BLOCK_CELLS = 1 << 12
_LEAST_EXPONENT = -(2**53)


class _State(NamedTuple):
    sets: Sets
    # Of shape (parts, sets, ...). A second part holds the binary exponents of the first.
    parts: Array

    def operand(self, count: int | None = None) -> Operand:
        return self.parts[0, :count], self.parts[1, :count] if len(self.parts) > 1 else None

    def at(self, index: Any) -> "_State":
        picked = cells_of(
            self.parts.reshape(math.prod(self.parts.shape[:2]), *self.parts.shape[2:]), index
        )
        return _State(self.sets, picked.reshape(*self.parts.shape[:2], *picked.shape[1:]))

    def on(self, sets: Sets) -> "_State":
        """Itself, or a copy with no mass on the further sets."""
        if len(sets) == len(self.sets):
            return self
        count, _, *shape = self.parts.shape
        parts = new_planes(count * len(sets), tuple(shape), float).reshape(count, len(sets), *shape)
        parts[:, : len(self.sets)] = self.parts
        parts[:, len(self.sets) :] = 0
        return _State(sets, parts)


@stored("belief.Accumulator")
class Accumulator:
    """A grid of mass functions that starts vacuous and is updated in place, scan after scan.

    Under Dempster's rule with no decay, the state equals one call of `combine` on all the scans,
    however many there are: no mass underflows.

    Parameters
    ----------
    frame : Frame
    shape : tuple of int
        The shape of the grid; () for one cell.
    rule : str
        Any rule of `combine`.
    decay : float
        From 0 to 1. Each update first discounts the cells that it covers by this reliability.
    on_conflict : {"raise", "vacuous"}
        Whether a scan in total conflict with a cell is rejected, or makes that cell vacuous.
    threads : int, optional
        The default is every usable CPU.

    Examples
    --------
    >>> from resemblance.belief import Accumulator, Frame
    >>> frame = Frame(["free", "occupied"])
    >>> state = Accumulator(frame, shape=(3,))
    >>> state.update(frame.mass({"free": 0.5, frame.all: 0.5}))
    >>> state.update(frame.mass({"free": 0.5, frame.all: 0.5}), at=[0, 2])
    >>> state.result()["free"]
    array([0.75, 0.5 , 0.75])
    """

    def __init__(
        self,
        frame: Frame,
        shape: Integer | Iterable[Integer] = (),
        *,
        rule: str = "dempster",
        decay: Real = 1.0,
        on_conflict: str = "raise",
        threads: Integer | None = None,
    ) -> None:
        if not isinstance(frame, Frame):
            raise TypeError(f"frame must be a Frame, not {type(frame).__name__}")
        sizes = shape if isinstance(shape, Iterable) else [shape]
        self.frame = frame
        self.shape = tuple(whole_number(size, "each size in shape") for size in sizes)
        self._rule = one_of(rule, "rule", RULES)
        self._decay = real_number(decay, "decay", least=0, most=1)
        self._vacuous = forgives_conflict(on_conflict)
        self._threads = quiet_job(threads).threads or None
        # Only here can a mass that has become tiny yet take over; decay keeps a floor of ignorance.
        self._extended = self._rule == "dempster" and self._decay == 1
        self._dtypes: set[np.dtype[Any]] = set()
        # Those of the first scan that covers the grid and has any. Later ones are matched to them.
        self._labels: CellLabels | None = None
        nothing = _State((), np.empty((1 + self._extended, 0, *self.shape)))
        self._state = nothing.on((frame.all._bits,))
        self._state.parts[0] = 1

    def _to_state(self) -> dict[str, Any]:
        return {
            "frame": self.frame,
            "rule": self._rule,
            "decay": self._decay,
            "on_conflict": "vacuous" if self._vacuous else "raise",
            "threads": self._threads,
            "dtypes": sorted(map(str, self._dtypes)),
            "labels": self._labels,
            "sets": self._state.sets,
            "parts": self._state.parts,
        }

    @classmethod
    def _from_state(
        cls, *, dtypes: list[str], labels: Any, sets: Sets, parts: Array, **options: Any
    ) -> "Accumulator":
        own = cls(**options)
        own.shape, own._labels, own._dtypes = parts.shape[2:], labels, set(map(np.dtype, dtypes))
        own.frame._require_sets(sets)
        parts = checked_array(parts, "parts", float, (1 + own._extended, len(sets), *own.shape))
        require(np.isfinite([parts.min(initial=0), parts.max(initial=0)]).all(), "it holds NaN")
        # Updates are made in place.
        own._state = _State(sets, parts.copy())
        return own

    def __repr__(self) -> str:
        options = f"shape={self.shape}, rule={self._rule!r}, decay={self._decay:g}"
        return f"Accumulator({self.frame!r}, {options})"

    def update(self, scan: Mass | Masses, at: Any = None) -> None:
        """Discount the state by `decay`, and combine it with `scan`.

        Parameters
        ----------
        scan : Mass or Masses
            It broadcasts to the cells that it covers.
        at : NumPy index, optional
            The cells that it covers; by default, all. The others neither decay nor change. A cell
            that is named several times decays once, and then takes each of its readings in order.

        Raises
        ------
        ValueError
            If the scan does not fit, or is in total conflict with a cell. Nothing has then changed.
        """
        checked_mass(scan, "scan", self.frame, arrays=True)
        require_fit(scan, "scan", self._rule)
        job = quiet_job(self._threads)
        read = as_operand(scan, self._labels if at is None else labels_at(self._labels, at), "scan")
        if at is None or all(map(_is_basic, at if isinstance(at, tuple) else (at,))):
            self._update_view(*read, ... if at is None else at, job)
        else:
            self._update_listed(*read, self._numbers(at), job)
        if isinstance(scan, Masses):
            self._dtypes.add(scan.dtype)
            if at is None and scan.shape == self.shape:
                self._labels = self._labels or scan._labels

    def result(self) -> Any:
        """A copy of the state: `Masses`, in float32 if the scans were, or a `Mass` for shape ()."""
        sets, (masses, exponents) = self._state.sets, self._state.operand()
        if not self.shape:
            powers = None if exponents is None else exponents.clip(_LEAST_EXPONENT).astype(np.int64)
            return Mass(self.frame, on_sets(self.frame, list(sets), masses, powers))
        planes = new_planes(len(sets), self.shape, np.result_type(*self._dtypes or [float]))
        writer = Writer([len(sets)])
        # In the order that `combine` gives.
        copy = writer.finish([mass for _, mass in sorted(zip(sets, writer.inputs[0], strict=True))])
        copy.run([(masses, exponents)], [(planes, None)], quiet_job(self._threads))
        return Masses(self.frame, tuple(sorted(sets)), planes, labels=self._labels)

    def _numbers(self, at: Any) -> Array:
        """The flat number of each cell that `at` picks, found without an array of all of them."""
        numbers = np.zeros_like(np.broadcast_to(False, self.shape)[at], np.intp)
        for along, size in zip(np.indices(self.shape, sparse=True), self.shape, strict=True):
            numbers *= size
            numbers += np.broadcast_to(along, self.shape)[at]
        return numbers

    def _update_view(self, sets: Sets, scan: Operand, at: Any, job: Job) -> None:
        old = self._state.at(at)
        operand = _covering(scan, old.parts.shape[2:])
        state = self._state.on(self._plan(old.sets, sets, self._decay).sets)
        new = old if state is self._state else state.at(at)
        if (cell := self._advance(new, old.sets, sets, operand, self._decay, job)) is not None:
            self._reject(self._numbers(at)[cell])
        self._state = state

    def _update_listed(self, sets: Sets, scan: Operand, numbers: Array, job: Job) -> None:
        masses, exponents = _covering(scan, numbers.shape)
        masses, numbers = masses.reshape(len(sets), -1), numbers.ravel()
        exponents = None if exponents is None else exponents.reshape(masses.shape)
        order = np.argsort(numbers, kind="stable")
        cells, starts, counts = np.unique(numbers[order], return_index=True, return_counts=True)
        # With the most often named cells first, each round of readings is for the first few.
        often = np.argsort(-counts, kind="stable")
        cells, starts = cells[often], starts[often]
        own = _State(self._state.sets, _flat(self._state.parts).take(cells, axis=2))
        for turn, count in enumerate(np.bincount(counts)[:0:-1].cumsum()[::-1]):
            readings = order[starts[:count] + turn]
            operand = (
                masses.take(readings, 1),
                None if exponents is None else exponents.take(readings, 1),
            )
            old, decay = own.sets, 1.0 if turn else self._decay
            own = own.on(self._plan(old, sets, decay).sets)
            first = _State(own.sets, own.parts[..., :count])
            if (cell := self._advance(first, old, sets, operand, decay, job)) is not None:
                self._reject(cells[cell])
        state = self._state.on(own.sets)
        _flat(state.parts)[..., cells] = own.parts
        self._state = state

    def _plan(self, old: Sets, sets: Sets, decay: float) -> Plan:
        return plan_update(self.frame, self._rule, old, sets, decay < 1, self._vacuous)

    def _advance(
        self, state: _State, old: Sets, sets: Sets, scan: Operand, decay: float, job: Job
    ) -> tuple[int, ...] | None:
        """Update `state` from its `old` sets, or change nothing and give a cell in conflict."""
        program = self._plan(old, sets, decay).program
        if program is None:
            self._advance_blocks(state, old, sets, scan, decay, job)
            return None
        inputs, constants = [state.operand(len(old)), scan], (decay, 1 - decay)
        whole = self.frame.all._bits
        # A scan with some ignorance everywhere cannot be in total conflict, and needs no trial.
        harmless = not self._extended or self._vacuous
        harmless = harmless or (whole in sets and scan[0][sets.index(whole)].min(initial=1) > 0)
        if not harmless and (cell := program.run(inputs, [], job, constants)) is not None:
            return cell
        program.run(inputs, [state.operand()], job, constants, stoppable=False)
        return None

    def _advance_blocks(
        self, state: _State, old: Sets, sets: Sets, scan: Operand, decay: float, job: Job
    ) -> None:
        planes, masses = state.parts[0][:, None], scan[0][:, None]
        cells = planes[0].size
        for start in range(0, cells, _BLOCK_CELLS):
            numbers = np.arange(start, min(start + _BLOCK_CELLS, cells))
            block: Any = (slice(None), *np.unravel_index(numbers, planes.shape[1:]))
            before = Masses(self.frame, old, planes[: len(old)][block]).discount(decay)
            operands = [
                (before._planes, None),
                (masses[block], None if scan[1] is None else scan[1][:, None][block]),
            ]
            after = np.empty((len(planes), len(numbers)))
            combine_each_cell(self.frame, self._rule, (old, sets), operands, state.sets, after, job)
            planes[block] = after / after.sum(axis=0)

    def _reject(self, number: Any) -> None:
        cell = tuple(map(int, np.unravel_index(number, self.shape)))
        refuse_total_conflict("the state and the scan", cell, self._rule, 0)


def _is_basic(index: Any) -> bool:
    """Whether NumPy gives a view for this part of an index."""
    whole = isinstance(index, int | np.integer) and not isinstance(index, bool)
    return whole or index is None or index is ... or isinstance(index, slice)


def _flat(parts: Array) -> Array:
    return parts.reshape(*parts.shape[:2], -1)


def _covering(scan: Operand, shape: tuple[int, ...]) -> Operand:
    try:
        return spread_operand(scan, shape)
    except ValueError:
        raise ValueError(
            f"scan has shape {scan[0].shape[1:]}, which does not broadcast to {shape}, the "
            "cells that it covers; name those with at="
        ) from None
