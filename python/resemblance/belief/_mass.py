"""Mass functions, and the probabilities that they give."""

from __future__ import annotations

import bisect
import functools
import itertools
from collections.abc import ItemsView, Iterator, Mapping, ValuesView
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _core
from .._inputs import Array, real_number
from .._machine import require_memory
from ._bitsets import Focal, flags_of, integers_of, single_regions, sizes_of
from ._frame import Frame, Label, Proposition, Statement, abridged

if TYPE_CHECKING:
    import pandas as pd

    from ._decisions import Decision


class Mass(Mapping[Proposition, float]):
    """A mass function: a read-only mapping from focal propositions to their masses.

    Make one with `Frame.mass`. Wherever a proposition is asked for, a label or a tuple of labels
    will do, and one that is not focal has mass 0.

    Attributes
    ----------
    frame : Frame
    conflict : float or None
        For a result of `combine`, the mass that the conjunctive rule puts on the empty set. None
        if the rule does not find it along the way; `belief.conflict` always does.
    """

    def __init__(
        self, frame: Frame, focal: Focal | None, conflict: float | None = None, lost: bool = False
    ) -> None:
        if focal is not None and type(focal) is not tuple:
            raise TypeError("make a mass function with frame.mass(...), not Mass(frame, ...)")
        self.frame = frame
        self.conflict = conflict
        # Whether the masses sum to less than 1, as Dubois and Prade's rule can leave them.
        self._lost = lost
        if focal is not None:
            self._focal = focal

    @classmethod
    def _from_row(cls, frame: Frame, row: Array, conflict: float | None = None) -> Mass:
        mass = cls(frame, None, conflict)
        mass._row = row
        return mass

    @functools.cached_property
    def _row(self) -> Array | None:
        """The masses of the single regions and then of the frame, if nothing else is focal."""
        (sets, masses), size = self._focal, self.frame._size
        if len(sets) > size + 1 or self._lost or size == 1:
            return None
        sizes = sizes_of(sets)
        if not ((sizes == 1) | (sizes == size)).all():
            return None
        return np.append(self._of_single_regions(), masses[-1] if sizes[-1] == size else 0.0)

    @functools.cached_property
    def _focal(self) -> Focal:
        frame, row = self.frame, self._row
        assert row is not None
        held = np.flatnonzero(row)
        require_memory(8 * len(held) * frame._words, "this mass function", "use belief.fuse")
        sets = single_regions(np.minimum(held, frame._size - 1), frame._words)
        if row[-1]:
            sets[-1] = frame._whole
        return sets, row[held]

    def _known_row(self) -> Array | None:
        """`_row` if it is at hand; on a wide frame it is far smaller than the sets."""
        return vars(self).get("_row")

    @functools.cached_property
    def _proper(self) -> bool:
        """Whether masses that sum to 1 lie on possible propositions."""
        if self._known_row() is not None:
            return True
        return not self._lost and bool(self._focal[0][0].any())

    def _of_single_regions(self) -> Array:
        if (row := self._known_row()) is not None:
            return row[:-1]
        sets, masses = self._focal
        single = sizes_of(sets) == 1
        return _core.belief.share((sets[single], masses[single]), np.ones(self.frame._size))

    def _place(self, bits: int) -> int | None:
        sets = self._focal[0]
        at = bisect.bisect_left(sets, bits, key=lambda row: int.from_bytes(row, "little"))
        return at if at < len(sets) and int.from_bytes(sets[at], "little") == bits else None

    def __getitem__(self, statement: Statement) -> float:
        bits = self.frame._bits(statement)
        if (row := self._known_row()) is not None and bits.bit_count() == 1:
            return float(row[bits.bit_length() - 1])
        if (at := self._place(bits)) is not None:
            return float(self._focal[1][at])
        if self.frame.exclusive:
            return 0.0
        # What `empty=` has left of a proposition still answers to its name.
        outermost = sum(1 << region for region, _ in self.frame._terms(bits))
        around, inside = self.frame._bytes(outermost), self.frame._bytes(bits)
        return _core.belief.mass_where(*self._focal, around, inside, b"")

    def __contains__(self, statement: Any) -> bool:
        try:
            return self[statement] > 0
        except KeyError:
            return False

    def __len__(self) -> int:
        return len(self._focal[1])

    def __iter__(self) -> Iterator[Proposition]:
        sets = integers_of(self._focal[0])
        rest = map(Proposition, itertools.repeat(self.frame), itertools.islice(sets, 1, None))
        return itertools.chain(map(self.frame._proposition, sets[:1]), rest)

    def items(self) -> ItemsView[Proposition, float]:
        """The focal propositions, each with its mass."""
        return _Items(self)

    def values(self) -> ValuesView[float]:
        """The masses of the focal propositions."""
        return _Values(self)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Mass)
            and self.frame == other.frame
            and all(map(np.array_equal, self._focal, other._focal))
        )

    def __repr__(self) -> str:
        sets, masses = self._focal
        entries = (
            f"{self.frame._text(int.from_bytes(sets[i], 'little'))}: {masses[i]:.6g}"
            for i in np.argsort(-masses, kind="stable")
        )
        return f"Mass({{{abridged(entries)}}})"

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        if dtype is not None and np.dtype(dtype) == object:
            # An array of mass functions is being made.
            return np.fromiter([self], object).reshape(())
        singles = self._of_single_regions()
        if not self.frame.exclusive or np.count_nonzero(singles) < len(self):
            raise TypeError(
                "this mass function has no mass for each hypothesis, since it speaks of sets of "
                "them; use its betp(), decide() or to_dense()"
            )
        return np.array(singles, dtype)

    def bel(self, proposition: Statement) -> float:
        """Belief: the mass of the possible propositions that imply `proposition`."""
        given = self.frame._bytes(self.frame._bits(proposition))
        return _core.belief.mass_where(*self._focal, b"", given, given)

    def pl(self, proposition: Statement) -> float:
        """Plausibility: the mass of the propositions that are consistent with `proposition`."""
        given = self.frame._bytes(self.frame._bits(proposition))
        return _core.belief.mass_where(*self._focal, b"", b"", given)

    def commonality(self, proposition: Statement) -> float:
        """The mass of the propositions that `proposition` implies."""
        given = self.frame._bytes(self.frame._bits(proposition))
        return _core.belief.mass_where(*self._focal, given, b"", b"")

    def discount(self, reliability: float) -> Mass:
        """Each mass times `reliability`, from 0 to 1, with the rest on the whole frame."""
        reliability = real_number(reliability, "reliability", least=0, most=1)
        if self._row is not None:
            row = self._row * reliability
            row[-1] += 1 - reliability
            return Mass._from_row(self.frame, row)
        sets, masses = self._focal
        masses = masses * reliability
        if not np.array_equal(sets[-1], self.frame._whole):
            sets, masses = np.vstack([sets, self.frame._whole]), np.append(masses, 0.0)
        masses[-1] += 1 - reliability
        kept = masses > 0
        return Mass(self.frame, (sets[kept], masses[kept]), lost=self._lost and reliability > 0)

    def normalize(self) -> Mass:
        """The masses of the possible propositions, rescaled to sum to 1."""
        if self._proper:
            return self
        sets, masses = self._focal
        first = 0 if sets[0].any() else 1
        if first == len(sets):
            raise ValueError("all the mass is on the empty set (total conflict)")
        return Mass(self.frame, (sets[first:], masses[first:] / masses[first:].sum()))

    def condition(self, proposition: Statement) -> Mass:
        """The mass function once `proposition` is known to hold, by Dempster's conditioning."""
        from ._combine import combine

        known = self.frame[proposition]
        if not self.pl(known):
            raise ValueError(f"cannot condition on {known!r}, whose plausibility is 0")
        return combine([self.normalize(), self.frame.mass({known: 1})], rule="dempster")

    def betp(self) -> Probabilities:
        """Pignistic probabilities: each mass is shared equally among its regions."""
        return self._shared(np.ones(self.frame._size))

    def dsmp(self, epsilon: float = 1e-3) -> Probabilities:
        """DSmP probabilities (Dezert and Smarandache, 2008).

        Each mass is shared among its regions in proportion to their own masses plus `epsilon`,
        or equally if those are all 0.
        """
        epsilon = real_number(epsilon, "epsilon", least=0)
        weights = self.normalize()._of_single_regions() + epsilon
        return self._shared(weights / max(epsilon, 1.0))

    def _shared(self, weights: Array) -> Probabilities:
        if (row := self._known_row()) is not None:
            weights = weights if weights.any() else weights + 1
            return Probabilities(self.frame, row[:-1] + row[-1] * (weights / weights.sum()))
        return Probabilities(self.frame, _core.belief.share(self.normalize()._focal, weights))

    def decide(self, by: str = "betp", *, among: Any = None) -> Decision:
        """The best hypothesis, or all that tie for best.

        Parameters
        ----------
        by : {"betp", "dsmp", "bel", "pl", "interval"}
            The greatest probability, belief or plausibility, or the least interval distance to
            certainty of the candidate.
        among : list of propositions, optional
            The candidates; by default, the hypotheses.
        """
        from ._decisions import decide

        return decide(self, by, among)

    def to_dict(self) -> dict[Any, float]:
        """A dict for `Frame.mass`, keyed by labels and tuples wherever those can say it."""
        from ._writing import as_dict

        return as_dict(self)

    def to_frame(self) -> pd.DataFrame:
        """A DataFrame for `Frame.mass`: a row a focal set, a flag for each region, and "mass"."""
        from ._writing import as_table

        return as_table(self)

    def to_dense(self) -> Array:
        """The masses of all sets of regions; bit i of an index stands for region i."""
        from ._writing import as_dense

        return as_dense(self)

    def to_json(self) -> str:
        """The mass function and its frame as versioned JSON text, for `from_json`."""
        from ._writing import as_json

        return as_json(self)

    @staticmethod
    def from_dense(frame: Frame, masses: Any) -> Mass:
        """The mass function whose `to_dense` is `masses`."""
        from ._reading import read_dense

        return read_dense(frame, masses)

    @staticmethod
    def from_json(text: str | bytes) -> Mass:
        """The mass function whose `to_json` is `text`."""
        from ._reading import read_json

        return read_json(text)


class _Values(ValuesView[float]):
    _mapping: Mass

    def __iter__(self) -> Iterator[float]:
        return iter(self._mapping._focal[1].tolist())


class _Items(ItemsView[Proposition, float]):
    _mapping: Mass

    def __iter__(self) -> Iterator[tuple[Proposition, float]]:
        return zip(self._mapping, self._mapping.values(), strict=True)


class Probabilities(Mapping[Label, float]):
    """A mapping from each label to its probability, which also answers for propositions.

    Hypotheses that overlap have probabilities that sum to more than 1.

    Attributes
    ----------
    frame : Frame
    of_regions : ndarray
        The probability of each of `frame.regions`; these sum to 1.
    """

    def __init__(self, frame: Frame, of_regions: Array) -> None:
        self.frame = frame
        self.of_regions = of_regions

    def __getitem__(self, statement: Statement) -> float:
        frame = self.frame
        bits = frame._bits(statement)
        if bits.bit_count() == 1:
            return min(float(self.of_regions[bits.bit_length() - 1]), 1.0)
        chosen = flags_of(frame._row(bits)[None], frame._size)[0]
        return min(float(self.of_regions[chosen].sum()), 1.0)

    def __iter__(self) -> Iterator[Label]:
        return iter(self.frame.labels)

    def __len__(self) -> int:
        return len(self.frame)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.fromiter(self.values(), dtype or float, len(self))

    def __repr__(self) -> str:
        return f"Probabilities({{{abridged(f'{k!r}: {p:.6g}' for k, p in self.items())}}})"


def checked_masses(masses: Any, name: str, frame: Frame | None = None) -> list[Mass]:
    """`masses` as a list of mass functions on one frame."""
    if isinstance(masses, Mapping | str) or not hasattr(masses, "__iter__"):
        raise TypeError(f"{name} must be a list of mass functions, not {type(masses).__name__}")
    listed = list(masses)
    for i, mass in enumerate(listed):
        if type(mass) is not Mass or mass.frame is not frame:
            frame = checked_mass(mass, f"{name}[{i}]", frame).frame
    return listed


def checked_mass(mass: Any, name: str, frame: Frame | None = None) -> Mass:
    if not isinstance(mass, Mass):
        raise TypeError(
            f"{name} must be a mass function, not {type(mass).__name__}; make one with frame.mass, "
            "or give arrays of probabilities to belief.fuse"
        )
    if frame is not None:
        frame._require_same(mass.frame, name)
    return mass


def require_proper(mass: Mass, name: str, user: str) -> None:
    if not mass._proper:
        fault = "sums to less than 1" if mass._lost else "has mass on the empty set"
        raise ValueError(f"{name} {fault}, which {user} does not allow; call its normalize() first")
