"""The scale that ratings are given on."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .._inputs import Array, numeric_array, refuse_cells
from .._machine import TooLargeError
from .._storage import Outdated, stored

MOST_LEVELS = 101
_CONTINUOUS_LEVELS = 21
_ROUNDING, _CANCELLATION = 1e-6, 1e-14
_LARGEST = 1e150
# A long tail has more levels than stars do, and under this share of the ratings in its upper half.
_STARS, _TAIL_SHARE = 5, 0.05
# pandas does not stop for Ctrl-C, and hashes this many values in about a tenth of a second.
_BLOCK = 1 << 20


def blocks(values: Any) -> Iterator[Any]:
    """An array in at least one piece, between which Ctrl-C takes effect."""
    return (values[start : start + _BLOCK] for start in range(0, len(values) or 1, _BLOCK))


@stored("recommend.RatingScale")
@dataclass(frozen=True, eq=False)
class RatingScale:
    """Ascending levels, and what is known of them."""

    levels: Array
    # Ratings may also lie between the levels.
    continuous: bool = False
    # The user listed the levels, so that any other rating is a mistake.
    closed: bool = False
    # The values are amounts, which all show interest.
    implicit: bool = False
    # A few outliers set the range, whose middle therefore does not part likes from dislikes.
    long_tailed: bool = False

    def __post_init__(self) -> None:
        self.levels.flags.writeable = False

    @classmethod
    def given(cls, levels: Any) -> "RatingScale":
        values = numeric_array(levels, "levels").astype(np.float64)
        if values.ndim != 1 or values.size == 0:
            raise ValueError(f"levels is {levels!r}, but must list the ratings that may be given")
        refuse_cells(~usable(values), values, "levels", "must be finite and below 1e150")
        values = _apart(np.unique(values), values.min(), values.max())
        if len(values) > MOST_LEVELS:
            raise TooLargeError(
                f"levels has {len(values):,} values, but may have {MOST_LEVELS}; leave it out to "
                "treat the ratings as continuous"
            )
        return cls(values, closed=True)

    @classmethod
    def of(cls, ratings: Array, implicit: bool) -> "RatingScale":
        """The distinct ratings, with any few gaps in an even spacing filled."""
        low, high, levels = ratings.min(), ratings.max(), np.empty(0)
        for block in blocks(ratings):
            levels = _apart(np.sort(np.append(levels, pd.unique(block))), low, high)
            if continuous := len(levels) > MOST_LEVELS:
                break
        levels = np.linspace(low, high, _CONTINUOUS_LEVELS) if continuous else _filled(levels)
        long_tailed = len(levels) > _STARS and bool(
            np.count_nonzero(ratings >= low + (0.5 - _ROUNDING) * (high - low))
            < _TAIL_SHARE * len(ratings)
        )
        return cls(levels, continuous, implicit=implicit, long_tailed=long_tailed)

    @property
    def span(self) -> float:
        return float(self.levels[-1] - self.levels[0]) or 1.0

    def unit(self, ratings: Array) -> Array:
        """Ratings from 0 for the lowest level to 1 for the highest. Those beyond count as these."""
        unit = np.minimum(ratings, self.levels[-1])
        unit -= self.levels[0]
        unit = np.maximum(unit, 0, out=unit)
        unit /= self.span
        return unit

    def grades(self, ratings: Array) -> Array:
        """Ratings up to 1, the lowest being a step above the 0 that stands for no rating."""
        count = len(self.levels)
        if self.implicit or count == 1:
            return np.ones(len(ratings))
        return (self.unit(ratings) * (count - 1) + 1) / count

    def dislikes(self, ratings: Array) -> Array:
        """Which ratings are below the middle of the scale."""
        if self.implicit or self.long_tailed or len(self.levels) == 1:
            return np.zeros(len(ratings), bool)
        return ratings < self.levels[0] + (0.5 - _ROUNDING) * self.span

    @property
    def top_quarter(self) -> float:
        """The lowest level in the top quarter of the scale: 4 of 1 to 5."""
        first = int(np.searchsorted(self.unit(self.levels), 0.75 - _ROUNDING))
        return float(self.levels[min(first, len(self.levels) - 1)])

    def reach(self, ratings: Array, least: float) -> Array:
        """Which ratings are at least `least`, rounding aside."""
        return ratings >= least - _noise(least, self.levels[0], self.levels[-1])

    def nearest(self, ratings: Array) -> Array:
        """The position of each rating's level. One that is halfway goes to the lower."""
        borders = self.levels[:-1] + (0.5 + _ROUNDING) * np.diff(self.levels)
        pieces = map(pd.factorize, blocks(ratings))
        return np.concatenate([np.searchsorted(borders, seen)[codes] for codes, seen in pieces])

    def lacks(self, ratings: Array) -> Array:
        """Which ratings are on no level."""
        nearest = self.nearest(ratings)
        noise = _noise(self.levels, self.levels[0], self.levels[-1])
        return abs(ratings - self.levels[nearest]) > noise[nearest]

    def __str__(self) -> str:
        low, high = self.levels[[0, -1]]
        if self.implicit:
            return f"amounts from {low:g} to {high:g}"
        if self.continuous:
            return f"{low:g} to {high:g}, continuous"
        if len(self.levels) > 10:
            return f"{low:g} to {high:g} in {len(self.levels)} levels"
        return ", ".join(f"{level:g}" for level in self.levels)


def _noise(values: Any, low: float, high: float) -> Any:
    """How far rounding may have moved values. A wide range does not blur its small values."""
    return _ROUNDING * np.minimum(abs(values), high - low) + _CANCELLATION * max(-low, high)


def _apart(ascending: Array, low: float, high: float) -> Array:
    """Without the values that only rounding parts from the one before."""
    return ascending[np.append(True, np.diff(ascending) > _noise(ascending[1:], low, high))]


def _filled(seen: Array) -> Array:
    if len(seen) > 2:
        steps = (seen - seen[0]) / np.diff(seen).min()
        whole = np.round(steps)
        if whole[-1] < min(2 * len(seen), MOST_LEVELS) and abs(steps - whole).max() < 1e-3:
            return np.interp(np.arange(whole[-1] + 1), whole, seen)
    return seen


def usable(ratings: Array) -> Array:
    """Which values are numbers whose differences and squares stay finite."""
    return abs(ratings) < _LARGEST


# The pickles of version 0.1.0 name it.
Scale = Outdated
