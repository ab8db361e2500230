"""What one mass function and an array of them do alike, written on their sets and masses."""

from __future__ import annotations

import abc
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar

import numpy as np

from .._inputs import Array, is_instance
from .._machine import TooLargeError, require_memory
from ._bitsets import flags_of, rows_of, rows_of_flags, sizes_of
from ._venn import UNIONS, Label, Proposition, Venn

if TYPE_CHECKING:
    from ._mass import Frame

Number = TypeVar("Number", float, Array)
MOST_SET_BITS = 23


class Evidence(abc.ABC, Generic[Number]):
    """The base of `Mass`, whose numbers are floats, and `Masses`, whose numbers are arrays."""

    frame: Frame

    @abc.abstractmethod
    def normalize(self) -> Self: ...

    @abc.abstractmethod
    def _rows(self) -> Array:
        """The sets, as rows of words."""

    @abc.abstractmethod
    def _weighted(self, weights: Array) -> Array:
        """The sum of the masses times `weights`, whose last axis is by set. The cells come last."""

    @abc.abstractmethod
    def _moved(self, frame: Frame, parts: Sequence[tuple[Array, Any]]) -> Self:
        """Each part is a new row for every set, and the share of its mass that goes there."""

    @abc.abstractmethod
    def _betp_of_regions(self) -> Array:
        """The cells come last."""

    @abc.abstractmethod
    def _number(self, values: Array) -> Number: ...

    def _flags(self, regions: int = 0) -> Array:
        """The sets as rows of flags, with room for as many more of that width."""
        rows, size = self._rows(), self.frame._size
        require_memory(len(rows) * (size + 2 * regions), "listing these sets", "use fewer of them")
        return flags_of(rows, size)

    def refine(self, fine: Frame, parts: Mapping[Label, Any]) -> Self:
        """The same evidence on a finer frame: each hypothesis is replaced by its parts.

        Parameters
        ----------
        fine : Frame
            Both frames must be exclusive.
        parts : mapping
            From a label of this frame to its labels in `fine`. Other labels map to themselves.

        Returns
        -------
        Mass or Masses

        Examples
        --------
        >>> from resemblance.belief import Frame
        >>> seen = Frame(["vehicle", "person"]).mass([0.9, 0.1])
        >>> seen.refine(Frame(["car", "truck", "person"]), {"vehicle": ("car", "truck")})
        Mass({'car' | 'truck': 0.9, 'person': 0.1})
        """
        parents = _parents(checked_frame(fine, "fine"), self.frame, parts)
        flags = self._flags(len(fine))[:, parents]
        return self._moved(fine, [(rows_of_flags(flags, fine._words), 1.0)])

    def coarsen(self, coarse: Frame, parts: Mapping[Label, Any]) -> Self:
        """The evidence on a coarser frame: each set goes to the hypotheses that it touches.

        Parameters
        ----------
        coarse : Frame
            Both frames must be exclusive.
        parts : mapping
            From a label of `coarse` to its labels in this frame. Other labels map to themselves.

        Returns
        -------
        Mass or Masses

        Examples
        --------
        >>> from resemblance.belief import Frame
        >>> seen = Frame(["car", "truck", "person"]).mass([0.6, 0.3, 0.1])
        >>> seen.coarsen(Frame(["vehicle", "person"]), {"vehicle": ("car", "truck")})
        Mass({'vehicle': 0.9, 'person': 0.1})
        """
        parents = _parents(self.frame, checked_frame(coarse, "coarse"), parts)
        order = np.argsort(parents)
        starts = np.searchsorted(parents[order], np.arange(len(coarse)))
        flags = np.logical_or.reduceat(self._flags(len(parents))[:, order], starts, axis=1)
        return self._moved(coarse, [(rows_of_flags(flags, coarse._words), 1.0)])

    def nonspecificity(self) -> Number:
        """How vague the evidence is: the mean of log2 of a set's number of regions, by mass.

        Examples
        --------
        >>> from resemblance.belief import Frame
        >>> Frame(["a", "b"]).mass({"a": 0.6, ("a", "b"): 0.4}).nonspecificity()
        0.4
        """
        proper = self.normalize()
        return self._number(proper._weighted(np.log2(np.maximum(sizes_of(proper._rows()), 1))))

    def ambiguity(self) -> Number:
        """The entropy of the regions' pignistic probabilities, in bits.

        Examples
        --------
        >>> from resemblance.belief import Frame
        >>> round(Frame(["a", "b"]).mass({"a": 0.6, ("a", "b"): 0.4}).ambiguity(), 4)
        0.7219
        """
        chances = self._betp_of_regions()
        logs = np.clip(chances, np.finfo(chances.dtype).tiny, 1)
        return self._number(abs(np.einsum("i...,i...", chances, np.log2(logs, out=logs))))

    def _discounted_by_label(
        self, reliabilities: Mapping[Any, Any], read: Callable[[Any, str], Any]
    ) -> Self:
        """Contextual discounting: a label joins every set, as far as it is not reliable."""
        frame, result = self.frame, self
        contexts = rows_of(list(map(frame._bits, reliabilities)), frame._words)
        shares = [read(value, f"reliability[{key!r}]") for key, value in reliabilities.items()]
        # Each doubtful label that a set lacks doubles what comes of it.
        doublings = sum(
            (row & ~self._rows()).any(axis=1)
            for row, kept in zip(contexts, shares, strict=True)
            if np.any((kept > 0) & (kept < 1))
        )
        for row, kept in zip(contexts, shares, strict=True):
            if np.all(kept == 1):
                continue
            rows = result._rows()
            if np.max(doublings) > MOST_SET_BITS or len(rows) > 1 << MOST_SET_BITS:
                raise TooLargeError(
                    f"discounting by {len(shares)} labels makes more than 2^{MOST_SET_BITS} sets; "
                    "name fewer labels, group them in tuples, or give one reliability for all"
                )
            require_memory(48 * rows.size, "discounting by these labels", "name fewer")
            result = result._moved(frame, [(rows, kept), (rows | row, 1 - kept)])
        return result


def by_label(
    frame: Venn, reliability: Any, cells: tuple[int, ...] = (), *, are_labelled: bool = False
) -> Mapping[Any, Any] | None:
    """`reliability` as a mapping, if it is by hypothesis and not for `cells` of that shape."""
    if isinstance(reliability, Mapping):
        return reliability
    if not is_instance(reliability, "pandas", "Series"):
        return None
    if cells and not all(key in frame for key in reliability.index):
        return None
    if cells[-1:] == reliability.shape and (
        are_labelled or reliability.index.inferred_type != "string"
    ):
        raise ValueError(
            "the labels of reliability could name hypotheses or cells; pass its .to_dict() for "
            "hypotheses, or its .to_numpy() for cells in their order"
        )
    return dict(reliability.items())


def checked_frame(frame: Any, name: str) -> Any:
    if not isinstance(frame, Venn):
        raise TypeError(f"{name} must be a Frame, not {type(frame).__name__}")
    return frame


def _parents(fine: Venn, coarse: Venn, parts: Any) -> Array:
    """For each hypothesis of `fine`, the position of the one of `coarse` that it is a part of."""
    for frame in (fine, coarse):
        frame._require_exclusive("a change of frame", "make its regions a frame's labels")
    if not isinstance(parts, Mapping):
        raise TypeError(f"parts is {parts!r}, but must map coarse labels to tuples of fine ones")
    parents = np.full(len(fine), -1)
    for label, group in ({k: k for k in coarse if k in fine} | dict(parts)).items():
        parent = coarse._position(label)
        for part in fine[group].labels if isinstance(group, (*UNIONS, Proposition)) else [group]:
            if parents[at := fine._position(part)] >= 0:
                raise ValueError(
                    f"{part!r} is a part of both {coarse.labels[parents[at]]!r} and {label!r}; "
                    "parts must give each fine label to one coarse label"
                )
            parents[at] = parent
    if parents.min() < 0:
        raise ValueError(
            f"{fine.labels[parents.argmin()]!r} is a part of nothing in {coarse!r}; "
            "list it in parts under a coarse label"
        )
    if (counts := np.bincount(parents, minlength=len(coarse))).min() == 0:
        raise ValueError(
            f"{coarse.labels[counts.argmin()]!r} has no part in {fine!r}; give it some in parts"
        )
    return parents
