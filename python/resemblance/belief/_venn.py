"""The regions of a frame, and propositions as sets of them."""

from __future__ import annotations

import difflib
import functools
import itertools
import operator
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from .._caching import cached_property
from .._inputs import Array, Integer, from_arrow, one_of, plain
from .._machine import TooLargeError
from .._storage import require, stored
from ._bitsets import members

if TYPE_CHECKING:
    from ._mass import Frame

Label: TypeAlias = str | Integer
Statement: TypeAlias = "Proposition | Label | Iterable[Proposition | Label]"
"""What names a proposition: itself, a label, or several of those, which mean their union."""

MOST_REGIONS = 1 << 16
_MOST_SHOWN = 12
UNIONS = (tuple, frozenset, list, set, range)


class Venn:
    """All of a `Frame` that needs no mass function: its labels, regions and propositions."""

    def __init__(
        self, labels: Iterable[Label], overlaps: str | Iterable[Iterable[Label]] | None = None
    ) -> None:
        self.labels = _checked_labels(labels)
        self._positions = {label: i for i, label in enumerate(self.labels)}
        # Region i is hypothesis i on its own; the overlaps follow, smallest first.
        self._overlaps = self._checked_overlaps(overlaps)
        self._size = len(self.labels) + len(self._overlaps)
        self._words = -(-self._size // 64)
        self._shared: dict[int, int] = {}
        for region, group in enumerate(self._overlaps, len(self.labels)):
            for i in group:
                self._shared[i] = self._shared.get(i, 0) | 1 << region
        self.all = Proposition(self, (1 << self._size) - 1)
        self.empty = Proposition(self, 0)

    def _checked_overlaps(self, overlaps: Any) -> tuple[tuple[int, ...], ...]:
        if isinstance(overlaps, str):
            one_of(overlaps, "overlaps", ["all"])
            overlaps = [self.labels]
        if not isinstance(overlaps, Iterable | None):
            raise TypeError(f"overlaps is {overlaps!r}; use None, 'all' or groups of labels")
        found: set[tuple[int, ...]] = set()
        for group in () if overlaps is None else overlaps:
            if isinstance(group, str) or not isinstance(group, Iterable):
                raise TypeError(
                    f"overlaps holds {group!r}, but must hold groups of labels, as in "
                    "[{'cat', 'fox'}]"
                )
            positions = sorted(set(map(self._position, group)))
            if tuple(positions) in found:
                continue
            _require_regions((1 << len(positions)) - 1)
            for size in range(2, len(positions) + 1):
                found.update(itertools.combinations(positions, size))
            _require_regions(len(self.labels) + len(found))
        return tuple(sorted(found, key=lambda group: (len(group), group)))

    @property
    def exclusive(self) -> bool:
        """Whether no two hypotheses may hold at once."""
        return not self._overlaps

    @cached_property
    def regions(self) -> tuple[tuple[Label, ...], ...]:
        """For each region, the hypotheses that hold in it."""
        return tuple(tuple(self.labels[i] for i in self._holding(r)) for r in range(self._size))

    def __getitem__(self, statement: Statement) -> Proposition:
        return self._proposition(self._bits(statement))

    def __len__(self) -> int:
        return len(self.labels)

    def __iter__(self) -> Iterator[Label]:
        return iter(self.labels)

    def __contains__(self, label: object) -> bool:
        return label in self._positions

    def __eq__(self, other: object) -> bool:
        return self is other or (
            isinstance(other, Venn)
            and (self.labels, self._overlaps) == (other.labels, other._overlaps)
        )

    def __hash__(self) -> int:
        return hash(self.labels)

    def _to_state(self) -> dict[str, Any]:
        return {"labels": self.labels, "overlaps": self._groups()}

    def __repr__(self) -> str:
        groups = self._groups()
        overlaps = repr(groups) if groups == "all" else f"[{abridged(map(repr, groups or ()))}]"
        labels = abridged(map(repr, self.labels))
        return f"Frame([{labels}]{f', overlaps={overlaps}' if groups else ''})"

    def _groups(self) -> str | list[tuple[Label, ...]] | None:
        """The shortest `overlaps` that gives this frame."""
        if not self._overlaps:
            return None
        if len(self._overlaps[-1]) == len(self.labels):
            return "all"
        inner = {part for g in self._overlaps for part in itertools.combinations(g, len(g) - 1)}
        return [tuple(self.labels[i] for i in g) for g in self._overlaps if g not in inner]

    def _position(self, label: Any) -> int:
        try:
            return self._positions[label]
        except (KeyError, TypeError):
            folded = {str(known).strip().casefold(): known for known in self.labels}
            close = difflib.get_close_matches(str(label).strip().casefold(), folded, 1, 0.75)
            hint = f"did you mean {folded[close[0]]!r}?" if close else "a union is a tuple of them"
            raise KeyError(
                f"{plain(label)!r} is not among the frame's labels "
                f"({abridged(map(repr, self.labels))}); {hint}"
            ) from None

    def _hypothesis(self, position: int) -> int:
        return 1 << position | self._shared.get(position, 0)

    def _holding(self, region: int) -> tuple[int, ...]:
        count = len(self.labels)
        return (region,) if region < count else self._overlaps[region - count]

    def _bits(self, statement: Any) -> int:
        if isinstance(statement, Proposition):
            self._require_same(statement.frame, statement)
            return statement._bits
        if isinstance(statement, UNIONS):
            return functools.reduce(operator.or_, map(self._bits, statement), 0)
        return self._hypothesis(self._position(statement))

    def _bytes(self, bits: int) -> bytes:
        return bits.to_bytes(8 * self._words, "little")

    def _proposition(self, bits: int) -> Proposition:
        return Proposition(self, bits) if bits else self.empty

    def _require_same(self, other: Venn, what: object) -> None:
        if other is not self and other != self:
            raise ValueError(
                f"{what} is on another frame, {other!r}, than {self!r}; the labels, their order "
                "and the overlaps must be the same"
            )

    def _require_sets(self, sets: Sequence[int]) -> None:
        """Check the sets of a stored object."""
        inside = all(type(bits) is int and 0 <= bits <= self.all._bits for bits in sets)
        require(inside and 0 < len(sets) == len(set(sets)), "its sets do not fit its frame")

    def _require_exclusive(self, user: str, remedy: str) -> None:
        if self._overlaps:
            raise ValueError(f"{user} needs exclusive hypotheses, not {self!r}; {remedy}")

    def _terms(self, bits: int) -> Iterator[tuple[int, int]]:
        """The outermost regions of a set, each with the intersection of its hypotheses."""
        while bits:
            region = next(members(bits))
            term = functools.reduce(operator.and_, map(self._hypothesis, self._holding(region)))
            yield region, term
            bits &= ~term

    def _text(self, bits: int) -> str:
        if not bits:
            return "empty"
        terms = dict(self._terms(bits))
        names = (" & ".join(repr(self.labels[i]) for i in self._holding(r)) for r in terms)
        text = abridged(names, " | ")
        missing = functools.reduce(operator.or_, terms.values()) & ~bits
        return f"({text}) without ({self._text(missing)})" if missing else text

    def _per_hypothesis(self, of_regions: Array) -> Array:
        """Rows of values by region as rows by hypothesis, with each overlap shared equally."""
        count = len(self.labels)
        totals = of_regions[:, :count].copy()
        for i in np.flatnonzero(of_regions[:, count:].any(axis=0)) if self._overlaps else ():
            group = self._overlaps[i]
            totals[:, group] += of_regions[:, count + i, None] / len(group)
        return totals


@stored("belief.Proposition")
class Proposition:
    """A statement about a frame: `frame[label]`, or a union (`|`) or intersection (`&`) of such.

    `p <= q` says that p implies q, and `len(p)` counts its regions. On an exclusive frame, `~p`
    is the complement.
    """

    __slots__ = ("_bits", "frame")

    def __init__(self, frame: Any, bits: int) -> None:
        self.frame: Frame = frame
        self._bits = bits

    @property
    def labels(self) -> tuple[Label, ...]:
        """The hypotheses that the proposition names, in the frame's order."""
        frame = self.frame
        named = {i for region, _ in frame._terms(self._bits) for i in frame._holding(region)}
        return tuple(frame.labels[i] for i in sorted(named))

    @property
    def regions(self) -> tuple[tuple[Label, ...], ...]:
        """Its regions, each as the hypotheses that hold there."""
        regions = self.frame.regions
        return tuple(regions[region] for region in members(self._bits))

    def __or__(self, other: Statement) -> Proposition:
        return Proposition(self.frame, self._bits | self.frame._bits(other))

    def __and__(self, other: Statement) -> Proposition:
        return Proposition(self.frame, self._bits & self.frame._bits(other))

    __ror__ = __or__
    __rand__ = __and__

    def __invert__(self) -> Proposition:
        if not self.frame.exclusive:
            raise ValueError(f"{self!r} has no complement, because the frame has overlaps")
        return Proposition(self.frame, self.frame.all._bits ^ self._bits)

    def __le__(self, other: Statement) -> bool:
        return not self._bits & ~self.frame._bits(other)

    def __lt__(self, other: Statement) -> bool:
        return self <= other and self._bits != self.frame._bits(other)

    def __ge__(self, other: Statement) -> bool:
        return self.frame[other] <= self

    def __gt__(self, other: Statement) -> bool:
        return self.frame[other] < self

    def __len__(self) -> int:
        return self._bits.bit_count()

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Proposition)
            and self._bits == other._bits
            and self.frame == other.frame
        )

    def __hash__(self) -> int:
        # An integer's own hash repeats every 61 bits, which wide frames would notice.
        return hash(self._bits if self.frame._words == 1 else hex(self._bits))

    def _to_state(self) -> dict[str, Any]:
        return {"frame": self.frame, "bits": self._bits}

    @classmethod
    def _from_state(cls, *, frame: Venn, bits: int) -> Proposition:
        frame._require_sets([bits])
        return frame._proposition(bits)

    def __repr__(self) -> str:
        return self.frame._text(self._bits)


def abridged(texts: Iterable[str], separator: str = ", ") -> str:
    shown = list(itertools.islice(texts, _MOST_SHOWN + 1))
    return separator.join(shown if len(shown) <= _MOST_SHOWN else [*shown[:-1], "..."])


def _require_regions(count: int) -> None:
    if count > MOST_REGIONS:
        raise TooLargeError(
            f"a frame may have {MOST_REGIONS:,} regions, one for each hypothesis and overlap, "
            "which allows 16 hypotheses that all overlap; list in overlaps= only the groups that "
            "can hold at once, or use belief.fuse for probabilities"
        )


def _checked_labels(labels: Any) -> tuple[Label, ...]:
    if isinstance(labels, str | bytes) or not isinstance(labels, Iterable):
        raise TypeError(f"labels is {labels!r}, but must be a list of strings or integers")
    if isinstance(labels, set | frozenset):
        labels = sorted(labels, key=lambda label: (isinstance(label, str), label))
    seen: dict[Label, None] = {}
    for i, label in enumerate(from_arrow(labels)):
        if isinstance(label, bool) or not isinstance(label, str | int | np.integer):
            raise TypeError(f"labels[{i}] is {plain(label)!r}, but must be a string or an integer")
        if label in seen:
            raise ValueError(f"labels[{i}] repeats {plain(label)!r}; labels must be distinct")
        _require_regions(i + 1)
        seen[plain(label)] = None
    if not seen:
        raise ValueError("labels is empty, but a frame needs at least one hypothesis")
    return tuple(seen)
