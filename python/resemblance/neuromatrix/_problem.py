"""A similarity table as steps on an ordinal scale, and what vectors achieve on it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._caching import cached_property
from .._inputs import Array, Integer, whole_number
from .._jobs import Job, part_of
from .._machine import require_memory
from ..relations.square import Relation, read_relation
from ._scale import binned, implied_scale, require_few_levels

MISSING = 255


class Fit(NamedTuple):
    """Vectors as rows, most important first, and the loss that each leaves."""

    vectors: Array
    losses: Array

    def cut(self, allowed_loss: int) -> "Fit":
        """The vectors up to the first that leaves at most `allowed_loss`, or all."""
        enough = np.flatnonzero(self.losses <= allowed_loss)
        count = enough[0] + 1 if len(enough) else None
        return Fit(self.vectors[:count], self.losses[:count])


@dataclass
class Problem:
    """`steps` holds each cell's position among `levels` (from far to close), or MISSING."""

    table: Relation
    steps: Array
    levels: Array

    @cached_property
    def worst_loss(self) -> int:
        """The loss if every known cell were as far off as the scale allows."""
        top = max(len(self.levels) - 1, 0)
        known = self._known
        return int(np.maximum(known, top - known).sum(dtype=np.int64))

    @cached_property
    def baseline_loss(self) -> int:
        """The loss that no vectors leave, with every cell on the first level."""
        return int(self._known.sum(dtype=np.int64))

    @property
    def _known(self) -> Array:
        return self.steps[self.steps != MISSING] if self.table.has_gaps else self.steps

    @property
    def unavoidable_loss(self) -> int:
        """What the table's asymmetry costs any vectors."""
        if self.table.symmetric:
            return 0
        return int((self.steps - np.minimum(self.steps, self.steps.T)).sum(dtype=np.int64))

    def ranked(self, vectors: Array, job: Job, *, overshoot: bool, count: int | None = None) -> Fit:
        """The first `count` of `vectors`, ordered greedily by the loss that they leave."""
        vectors = np.ascontiguousarray(vectors)
        order, losses = _core.neuromatrix.rank(
            self.steps,
            len(self.levels),
            overshoot,
            vectors,
            count or len(vectors),
            part_of(job, 0, 0),
        )
        return Fit(vectors[order], losses)


def read_problem(
    S: Any,
    kind: str | None,
    directed: bool | None,
    levels: Iterable[Any] | None,
    bins: Integer | None,
    job: Job,
) -> Problem:
    """`S` on the scale that `levels` or `bins` gives, or that its values imply."""
    if bins is not None:
        require_few_levels(bins := whole_number(bins, "bins", least=2), f"bins is {bins}")
    table = read_relation(S, levels, job, kind=kind, directed=directed, judged=True)
    if table.levels and bins is not None:
        raise ValueError("bins is for values without levels; give one or the other")
    values = table.values
    if not values.size:
        return Problem(
            table, values.astype(np.uint8), table.levels.values if table.levels else values.ravel()
        )
    if directed is None:
        table.refuse_triangle_of_zeros()
    working_bytes = 24 if values.dtype.kind == "f" or bins else 3
    require_memory(working_bytes * values.size, "putting S on its scale", "use fewer objects")
    known = ~np.isnan(values) if table.has_gaps else ...
    if table.levels:
        require_few_levels(len(table.levels), f"levels has {len(table.levels)} entries")
        scale, positions = table.levels.values, values[known]
    else:
        least, greatest = values[known].min(), values[known].max()
        if np.isinf(least) or np.isinf(greatest):
            table.refuse(np.isinf(values), "the cells of S must be finite; give it a value")
        if bins is None:
            scale, positions = implied_scale(values[known], least, greatest)
        else:
            scale, positions = binned(values[known], float(least), float(greatest), bins)
    if table.distances:
        scale, positions = scale[::-1], len(scale) - 1 - positions.astype(np.uint8)
    steps = np.full(values.shape, MISSING, dtype=np.uint8)
    steps[known] = positions
    return Problem(table, steps, scale)
