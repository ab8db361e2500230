"""The probabilities that a mass function gives."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from .._inputs import Array
from .._storage import stored
from ._bitsets import flags_of, rows_of
from ._venn import Label, Statement, abridged

if TYPE_CHECKING:
    from ._mass import Frame

DSMP_EPSILON = 1e-3


@stored("belief.Probabilities")
class Probabilities(Mapping[Label, float]):
    """A mapping from each label to its probability, which also answers for propositions.

    Hypotheses that overlap have probabilities that sum to more than 1. NumPy reads it as the
    probabilities, in the order of the labels.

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
        chosen = flags_of(rows_of([bits], frame._words), frame._size)[0]
        return min(float(self.of_regions[chosen].sum()), 1.0)

    def __iter__(self) -> Iterator[Label]:
        return iter(self.frame.labels)

    def __len__(self) -> int:
        return len(self.frame)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.of_regions if self.frame.exclusive else list(self.values()), dtype)

    def __repr__(self) -> str:
        return f"Probabilities({{{abridged(f'{k!r}: {p:.6g}' for k, p in self.items())}}})"
