"""The one rule by which labels match.

A label matches exactly, or else the one label that equals it apart from case, outer spaces and
being a number or its text.
"""

import difflib
import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from itertools import chain, combinations
from typing import Any

import numpy as np

from .errors import Array, plain
from .tables import from_arrow

_INTEGER = re.compile(r"[+-]?\d{1,100}")
_DECIMAL = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?")
_MOST_SHOWN = 12


def folded(text: str) -> str:
    """Text without its case and outer spaces. A file's byte-order mark counts as a space."""
    return unicodedata.normalize("NFC", text.removeprefix("\ufeff").strip().casefold())


def _key(label: Any) -> Any:
    """What labels that may match have in common."""
    if isinstance(label, tuple):
        return tuple(map(_key, label))
    if not isinstance(label, str):
        # A NaN equals no other, so dicts find it only if it is always the same object.
        return math.nan if isinstance(key := plain(label), float) and key != key else key
    text = folded(label)
    if _INTEGER.fullmatch(text):
        return int(text)
    return float(text) if _DECIMAL.fullmatch(text) else text


def _alike(label: Any, other: Any) -> bool:
    """Of two labels with one key. The texts "1.10" and "1.1" each match 1.1, but not each other."""
    if isinstance(label, tuple):
        return all(map(_alike, label, other))
    both_text = isinstance(label, str) and isinstance(other, str)
    return not both_text or folded(label) == folded(other)


def _listed(labels: Iterable[Any]) -> list[Any]:
    # A list would hold float32 labels as the float64 numbers that they widen to.
    if getattr(labels, "dtype", None) in (np.float16, np.float32):
        return [plain(label) for label in np.asarray(labels)]
    return labels.tolist() if hasattr(labels, "tolist") else list(from_arrow(labels))


def _shown(labels: Sequence[Any], joiner: str = ", ") -> str:
    shown = [repr(plain(label)) for label in labels[:_MOST_SHOWN]]
    return joiner.join(shown if len(labels) <= _MOST_SHOWN else [*shown, "..."])


def nearest_spelling(label: Any, known: Iterable[Any]) -> Any:
    """The one of `known` that `label` may be a slip for, or None."""
    spellings = {folded(str(other)): other for other in known}
    close = difflib.get_close_matches(folded(str(label)), spellings, 1)
    return plain(spellings[close[0]]) if close else None


def spelling_hint(label: Any, known: Iterable[Any]) -> str:
    """The end of a sentence that says that `label` is not among `known`."""
    return "" if (close := nearest_spelling(label, known)) is None else f"; did you mean {close!r}?"


class Labels:
    """The labels of one axis, in which others are looked up."""

    def __init__(self, labels: Iterable[Hashable]) -> None:
        self.labels = _listed(labels)
        self._exact: dict[Any, list[int]] = {}
        for position, label in enumerate(self.labels):
            self._exact.setdefault(label, []).append(position)
        # Not a cached_property: on Python 3.11 its lock could be held when the process forks.
        self._keyed: dict[Any, list[int]] | None = None

    def extend(self, labels: Iterable[Hashable]) -> None:
        keyed = self._by_key()
        for position, label in enumerate(labels, len(self.labels)):
            self.labels.append(label)
            self._exact.setdefault(label, []).append(position)
            keyed.setdefault(_key(label), []).append(position)

    def _by_key(self) -> dict[Any, list[int]]:
        if self._keyed is None:
            positions: dict[Any, list[int]] = {}
            for position, label in enumerate(self.labels):
                positions.setdefault(_key(label), []).append(position)
            self._keyed = positions
        return self._keyed

    def matches(self, label: Hashable) -> list[int]:
        """The positions of the labels that equal `label`, or else of those that are like it."""
        return self._exact.get(label) or [
            at for at in self._by_key().get(_key(label), ()) if _alike(label, self.labels[at])
        ]

    def position(self, label: Hashable, asker: str, among: str, hint: str = "") -> int:
        """Where `label` is. The error reads "`asker` names 'x', which is not among `among`"."""
        found = self.matches(label)
        if len(found) == 1:
            return found[0]
        named = f"{asker} names {plain(label)!r}"
        if found:
            several = _shown([self.labels[at] for at in found], " and ")
            raise ValueError(f"{named}, but {among} include {several}; rename one")
        close = None if hint else nearest_spelling(label, self.labels)
        guess = "" if close is None else f"did you mean {close!r}? "
        raise KeyError(
            f"{named}, which is not among {among}; {guess}they are {_shown(self.labels) or 'none'}"
            + (f"; {hint}" if hint else "")
        )


def match_labels(wanted: Any, given: Any, wanted_as: str, given_as: str) -> Array | None:
    """Where each `wanted` label is among the `given` ones, which must match them in full.

    None stands for the same order. `wanted_as` and `given_as` are such as "the columns of X".
    """
    if wanted is given or (hasattr(wanted, "equals") and wanted.equals(given)):
        return None
    if _listed(wanted) == _listed(given):
        return None
    here, there = Labels(wanted), Labels(given)
    sides = (here, there, wanted_as, given_as), (there, here, given_as, wanted_as)
    found = [[theirs.matches(label) for label in ours.labels] for ours, theirs, _, _ in sides]
    unmatched = [
        f"{plain(ours.labels[matches.index([])])!r} is among {inside} but not among {outside}"
        for (ours, _, inside, outside), matches in zip(sides, found, strict=True)
        if [] in matches
    ]
    if unmatched:
        raise ValueError(", and ".join(unmatched) + "; both must name the same")
    for (ours, theirs, inside, outside), matches in zip(sides, found, strict=True):
        claimed: set[int] = set()
        for label, positions in zip(ours.labels, matches, strict=True):
            if len(positions) > 1:
                several = _shown([theirs.labels[at] for at in positions], " and ")
                raise ValueError(
                    f"{plain(label)!r} is among {outside} twice, as {several}; keep or rename one"
                )
            if positions[0] in claimed:
                twice = plain(theirs.labels[positions[0]])
                raise ValueError(f"{twice!r} is among {inside} twice; keep or rename one")
            claimed.add(positions[0])
    order = np.array(found[0], np.intp).ravel()
    return None if (order == np.arange(len(order))).all() else order


def unite_labels(axes: Sequence[Iterable[Any]], name: str) -> tuple[list[Any], dict[Any, int]]:
    """The labels of several axes, each once and as first spelled, and every spelling's position.

    Labels that one axis tells apart, such as "a" and "A", stay apart. `name` is the argument's.
    """
    lists = [_listed(axis) for axis in axes]
    spellings = list(dict.fromkeys(chain.from_iterable(lists)))
    alike = defaultdict(list)
    for label in spellings:
        alike[_key(label)].append(label)
    shared = {label: key for key, group in alike.items() if len(group) > 1 for label in group}
    apart: set[Any] = set()
    for labels in lists if shared else ():
        own = defaultdict(list)
        for label in shared.keys() & labels:
            own[shared[label]].append(label)
        apart.update(chain.from_iterable(group for group in own.values() if len(group) > 1))

    first_spelling = {}
    for group in alike.values():
        for label, other in combinations(group, 2):
            if _alike(label, other) and not {label, other} <= apart:
                rivals = [like for like in group if _alike(label, like) or _alike(other, like)]
                if apart.intersection(rivals) or not all(
                    _alike(*two) for two in combinations(rivals, 2)
                ):
                    raise ValueError(
                        f"{name} has the labels {_shown(rivals)}, and does not show which of "
                        "them are the same; spell each in one way"
                    )
                first_spelling[other] = rivals[0]
    united = [label for label in spellings if label not in first_spelling]
    positions = {label: at for at, label in enumerate(united)}
    return united, positions | {label: positions[first] for label, first in first_spelling.items()}
