"""Frames and their mass functions, each of which makes the other."""

from __future__ import annotations

import itertools
from collections.abc import ItemsView, Iterable, Iterator, Mapping, Sequence, ValuesView
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from .._core.belief import MassFunction
from .._inputs import Array, Integer, Real, real_number
from .._jobs import ONE_THREAD, quiet_job
from .._machine import require_memory
from .._storage import require, stored
from ._bitsets import integers_of
from ._decisions import Decision, decide
from ._evidence import Evidence, by_label
from ._json import as_json, read_json
from ._kernels import combined
from ._masses import Masses
from ._probabilities import DSMP_EPSILON, Probabilities
from ._reading import read_dense, read_masses
from ._reading_grids import read_grid
from ._venn import Proposition, Statement, Venn, abridged
from ._writing import as_dict, as_table, rows_of_sets

if TYPE_CHECKING:
    import pandas as pd

# Long runs of combinations leave the sum this near to 1.
_MOST_DRIFT = 1e-6


@stored("belief.Frame")
class Frame(Venn):
    """The hypotheses under discussion, and which of them may hold at once.

    A frame is cut into regions, as a Venn diagram is: one for each hypothesis on its own, and one
    for each allowed overlap. Frames with the same labels, order and overlaps are equal.

    Parameters
    ----------
    labels : iterable of str or int
        The hypotheses. A label is never split or parsed.
    overlaps : None, "all" or iterable of groups of labels
        None makes the hypotheses exclusive (Shafer's model) and "all" lets any hold together (the
        free DSm model). In a hybrid model, any of the hypotheses of one group may hold together.

    Attributes
    ----------
    labels : tuple
    all, empty : Proposition
        The whole frame and the impossible proposition.

    Examples
    --------
    >>> from resemblance.belief import Frame
    >>> frame = Frame(["cat", "dog", "fox"], overlaps=[{"cat", "fox"}])
    >>> frame["cat"] & frame["fox"] | frame["dog"]
    'dog' | 'cat' & 'fox'
    """

    def mass(self, masses: Any) -> Mass:
        """A mass function on this frame.

        Parameters
        ----------
        masses : mapping, labelled column, table or array
            A mapping, Series or DataArray from propositions, labels or tuples of labels to their
            masses; a table as `Mass.to_frame` gives it; or one mass for each hypothesis, in order.
            Masses must sum to 1 within 0.001, and are then rescaled. Keys that name the same
            proposition add up.

        Returns
        -------
        Mass

        Examples
        --------
        >>> from resemblance.belief import Frame
        >>> Frame(["cat", "dog"]).mass({"cat": 0.6, ("cat", "dog"): 0.4})
        Mass({'cat': 0.6, 'cat' | 'dog': 0.4})
        """
        if type(masses) is Mass and masses.frame == self and not masses._lost:
            return Mass(self, masses._focal)
        return Mass(self, read_masses(self, masses))

    def masses(
        self,
        masses: Any,
        sets: Iterable[Statement] | None = None,
        *,
        threads: Integer | None = None,
    ) -> Masses:
        """A mass function on this frame for every cell of an array.

        Parameters
        ----------
        masses : array of shape (..., sets), table, DataArray or mapping
            A table's columns, or the last coordinate of a DataArray, name the sets. A mapping goes
            from propositions to arrays that broadcast. Each cell must sum to 1 within 0.001, and
            is then rescaled. float32 stays float32.
        sets : list of propositions, optional
            The set of each number along the last axis; by default its labels, or the hypotheses.
        threads : int, optional
            The default is every usable CPU.

        Returns
        -------
        Masses

        Examples
        --------
        >>> from resemblance.belief import Frame
        >>> frame = Frame(["cat", "dog"])
        >>> frame.masses([[0.6, 0.4], [0.1, 0.9]], sets=["cat", frame.all])
        Masses(shape=(2,), sets=['cat', 'cat' | 'dog'], dtype=float64)
        """
        if isinstance(masses, Masses):
            self._require_same(masses.frame, "masses")
            if sets is None:
                return masses
        return read_grid(self, masses, sets, quiet_job(threads))

    def _mass(self, focal: MassFunction, conflict: float | None, lost: bool) -> Mass:
        return Mass(self, focal, conflict, lost)


@stored("belief.Mass")
class Mass(Evidence[float], Mapping[Proposition, float]):
    """A mass function: a read-only mapping from focal propositions to their masses.

    Make one with `Frame.mass`. Wherever a proposition is asked for, a label or a tuple of labels
    will do, and one that is not focal has mass 0. A mass below the range of a float reads as 0
    too, but is kept for later combinations, in which it may yet win.

    Attributes
    ----------
    frame : Frame
    conflict : float or None
        For a result of `combine`, the mass that the conjunctive rule puts on the empty set. None
        if the rule does not find it along the way; `belief.conflict` always does.
    """

    def __init__(
        self, frame: Frame, focal: MassFunction, conflict: float | None = None, lost: bool = False
    ) -> None:
        if type(focal) is not MassFunction:
            raise TypeError("make a mass function with frame.mass(...), not Mass(frame, ...)")
        self.frame = frame
        self.conflict = conflict
        self._focal = focal
        # Whether the masses sum to less than 1, as Dubois and Prade's rule can leave them.
        self._lost = lost
        # Whether they sum to 1 on the possible propositions.
        self._proper = not (lost or focal.has_empty())

    def _rounded(self) -> MassFunction:
        """What the mapping shows: the masses that a float can hold."""
        return self._focal.rounded() if self._focal.has_faint() else self._focal

    def _rows(self) -> Array:
        return rows_of_sets(self.frame, self._focal)

    def _weighted(self, weights: Array) -> Array:
        masses, exponents = self._focal.masses(), self._focal.exponents()
        return weights @ (masses if exponents is None else np.ldexp(masses, exponents))

    def _moved(self, frame: Frame, parts: Sequence[tuple[Array, Any]]) -> Mass:
        rows, shares = zip(*parts, strict=True)
        masses, exponents = np.outer(shares, self._focal.masses()).ravel(), self._focal.exponents()
        exponents = None if exponents is None else np.tile(exponents, len(parts))
        focal = MassFunction.on_sets(frame._size, np.concatenate(rows), masses, exponents)
        return Mass(frame, focal, lost=self._lost)

    def _betp_of_regions(self) -> Array:
        return self.betp().of_regions

    def _number(self, values: Array) -> float:
        return float(values)

    def __getitem__(self, statement: Statement) -> float:
        frame = self.frame
        bits = frame._bits(statement)
        if (mass := self._focal.mass_of(frame._bytes(bits))) or frame.exclusive:
            return mass
        # What `empty=` has left of a proposition still answers to its name.
        outermost = sum(1 << region for region, _ in frame._terms(bits))
        return self._focal.mass_where(frame._bytes(outermost), frame._bytes(bits), b"")

    def __contains__(self, statement: Any) -> bool:
        try:
            return self[statement] > 0
        except KeyError:
            return False

    def __len__(self) -> int:
        return len(self._rounded())

    def __iter__(self) -> Iterator[Proposition]:
        sets = integers_of(rows_of_sets(self.frame, self._rounded()))
        # Only the first can be empty, which must be `frame.empty` itself.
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
            and self._rounded().equals(other._rounded())
        )

    def __repr__(self) -> str:
        focal = self._rounded()
        sets, masses = rows_of_sets(self.frame, focal), focal.masses()
        entries = (
            f"{self.frame._text(int.from_bytes(sets[i], 'little'))}: {masses[i]:.6g}"
            for i in np.argsort(-masses, kind="stable")
        )
        return f"Mass({{{abridged(entries)}}})"

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        if dtype is not None and np.dtype(dtype) == object:
            # An array of mass functions is being made.
            return np.fromiter([self], object).reshape(())
        singles = self._focal.singles()
        if not self.frame.exclusive or np.count_nonzero(singles) < len(self):
            raise TypeError(
                "this mass function is no array by hypothesis, since it speaks of sets of them; "
                "use its betp(), decide() or to_dense()"
            )
        return np.asarray(singles, dtype)

    def _to_state(self) -> dict[str, Any]:
        focal = self._focal
        return {
            "frame": self.frame,
            "sets": rows_of_sets(self.frame, focal) if (at := focal.places()) is None else at,
            "masses": focal.masses(),
            "exponents": focal.exponents(),
            "conflict": self.conflict,
            "lost": bool(self._lost),
        }

    @classmethod
    def _from_state(
        cls,
        *,
        frame: Frame,
        sets: Array,
        masses: Array,
        exponents: Array | None,
        conflict: float | None,
        lost: bool,
    ) -> Mass:
        require(type(lost) is bool, "lost is no truth value")
        make = MassFunction.on_places if sets.ndim == 1 else MassFunction.on_sets
        focal = make(frame._size, sets, masses, exponents)
        total = real_number(focal.total(), "the sum", least=0 if lost else 1 - _MOST_DRIFT)
        require(focal and total <= 1 + _MOST_DRIFT, f"the sum is {total}")
        if conflict is not None:
            conflict = real_number(conflict, "conflict", least=0, most=1)
        return cls(frame, focal, conflict, lost)

    def bel(self, proposition: Statement) -> float:
        """Belief: the mass of the possible propositions that imply `proposition`."""
        given = self.frame._bytes(self.frame._bits(proposition))
        return self._focal.mass_where(b"", given, given)

    def pl(self, proposition: Statement) -> float:
        """Plausibility: the mass of the propositions that are consistent with `proposition`."""
        return self._focal.mass_where(b"", b"", self.frame._bytes(self.frame._bits(proposition)))

    def commonality(self, proposition: Statement) -> float:
        """The mass of the propositions that `proposition` implies."""
        return self._focal.mass_where(self.frame._bytes(self.frame._bits(proposition)), b"", b"")

    def discount(self, reliability: Real | Mapping[Any, Real]) -> Mass:
        """Each mass times `reliability`, from 0 to 1, with the rest on the whole frame.

        A mapping discounts by context (Mercier, Quost and Denoeux, 2008). It says how reliable the
        source is when each label is the truth, and 1 for a label that it omits.
        """
        if type(reliability) is not float and (
            (contexts := by_label(self.frame, reliability)) is not None
        ):
            return self._discounted_by_label(contexts, partial(real_number, least=0, most=1))
        kept = real_number(reliability, "reliability", least=0, most=1)
        return Mass(self.frame, self._focal.discounted(kept), lost=self._lost and kept > 0)

    def normalize(self) -> Mass:
        """The masses of the possible propositions, rescaled to sum to 1."""
        if self._proper:
            return self
        if not (focal := self._focal.normalised()):
            raise ValueError("all the mass is on the empty set (total conflict)")
        return Mass(self.frame, focal)

    def condition(self, proposition: Statement) -> Mass:
        """The mass function once `proposition` is known to hold, by Dempster's conditioning."""
        known = self.frame[proposition]
        ruled_out = self.frame.all._bits ^ known._bits
        result = combined(self.frame, "dempster", [self.normalize()._focal], ruled_out, ONE_THREAD)
        if not result.masses:
            raise ValueError(f"cannot condition on {known!r}, whose plausibility is 0")
        return Mass(self.frame, result.masses, result.conflict)

    def betp(self) -> Probabilities:
        """Pignistic probabilities: each mass is shared equally among its regions."""
        return Probabilities(self.frame, self.normalize()._focal.betp())

    def dsmp(self, epsilon: Real = DSMP_EPSILON) -> Probabilities:
        """DSmP probabilities (Dezert and Smarandache, 2008).

        Each mass is shared among its regions in proportion to their own masses plus `epsilon`,
        or equally if those are all 0.
        """
        added = real_number(epsilon, "epsilon", least=0)
        return Probabilities(self.frame, self.normalize()._focal.dsmp(added))

    def decide(
        self, by: str = "betp", *, among: Iterable[Statement] | None = None, loss: Any = None
    ) -> Decision:
        """The best hypothesis, or all that tie for best.

        Parameters
        ----------
        by : {"betp", "dsmp", "bel", "pl", "interval", "worst"}
            The greatest probability, belief or plausibility, or the least interval distance to
            certainty of the candidate. With `loss`, the least expected loss: under "betp", or with
            each set at the "worst" of its hypotheses.
        among : list of propositions, optional
            The candidates; by default, the hypotheses.
        loss : dict of dicts, or table, optional
            `{action: {hypothesis: loss}}`, whose actions are then the candidates. A table has the
            hypotheses on one axis and the actions on the other.

        Returns
        -------
        Decision

        Examples
        --------
        >>> from resemblance.belief import Frame
        >>> mass = Frame(["a", "b"]).mass({"a": 0.6, ("a", "b"): 0.4})
        >>> mass.decide("worst", loss={"stop": {"a": 0, "b": 1}, "go": {"a": 10, "b": 0}})
        Decision('stop', score=0.4)
        """
        return decide(self, by, among, loss)

    def to_dict(self) -> dict[Any, float]:
        """A dict for `Frame.mass`, keyed by labels and tuples wherever those can say it."""
        return as_dict(self)

    def to_frame(self) -> pd.DataFrame:
        """A DataFrame for `Frame.mass`: a row a focal set, a flag for each region, and "mass"."""
        return as_table(self.frame, self._rounded())

    def to_dense(self) -> Array:
        """The masses of all sets of regions; bit i of an index stands for region i."""
        size = self.frame._size
        require_memory(8 << min(size, 64), f"a vector of 2^{size} masses", "use to_frame()")
        return self._focal.of_all_sets()

    def to_json(self) -> str:
        """The mass function and its frame as versioned JSON text, for `from_json`."""
        return as_json(self)

    @staticmethod
    def from_dense(frame: Frame, masses: Any) -> Mass:
        """The mass function whose `to_dense` is `masses`."""
        if not isinstance(frame, Frame):
            raise TypeError(f"frame must be a Frame, not {type(frame).__name__}")
        return Mass(frame, read_dense(frame, masses))

    @staticmethod
    def from_json(text: str | bytes) -> Mass:
        """The mass function whose `to_json` is `text`."""
        return Mass(*read_json(text, Frame))


class _Values(ValuesView[float]):
    _mapping: Mass

    def __iter__(self) -> Iterator[float]:
        return iter(self._mapping._rounded().masses().tolist())


class _Items(ItemsView[Proposition, float]):
    _mapping: Mass

    def __iter__(self) -> Iterator[tuple[Proposition, float]]:
        return zip(self._mapping, self._mapping.values(), strict=True)


def checked_masses(
    masses: Any, name: str, frame: Frame | None = None, arrays: bool = False
) -> list[Any]:
    """`masses` as a list of mass functions on one frame, or of `arrays` of them too."""
    if isinstance(masses, Mapping | Masses | str) or not hasattr(masses, "__iter__"):
        raise TypeError(f"{name} must be a list of mass functions, not {type(masses).__name__}")
    listed = list(masses)
    for i, mass in enumerate(listed):
        if type(mass) is not Mass or mass.frame is not frame:
            frame = checked_mass(mass, f"{name}[{i}]", frame, arrays).frame
    return listed


def checked_mass(mass: Any, name: str, frame: Frame | None = None, arrays: bool = False) -> Any:
    if not arrays and isinstance(mass, Masses):
        raise TypeError(f"{name} must be one mass function; take a cell with its at[...]")
    if not isinstance(mass, (Mass, Masses)):
        raise TypeError(
            f"{name} must be a mass function, not {type(mass).__name__}; make one with frame.mass, "
            "or give arrays of probabilities to belief.fuse"
        )
    if frame is not None:
        frame._require_same(mass.frame, name)
    return mass


def require_proper(mass: Mass | Masses, name: str, user: str) -> None:
    if not mass._proper:
        fault = "sums to less than 1" if mass._lost else "has mass on the empty set"
        raise ValueError(f"{name} {fault}, which {user} does not allow; call its normalize() first")
