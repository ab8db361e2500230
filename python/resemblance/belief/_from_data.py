"""Mass functions from likelihoods and from votes."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from .._core.belief import MassFunction
from .._inputs import (
    Array,
    InputValueError,
    Labels,
    is_blank,
    place,
    plain,
    read_array,
    refuse_cells,
    rounding_noise,
)
from .._machine import TooLargeError, require_memory
from ._bitsets import integers_of, rows_of
from ._cells import cell_labels, new_planes
from ._evidence import MOST_SET_BITS, checked_frame
from ._mass import Frame, Mass
from ._masses import Masses
from ._tables import by_hypothesis, names_hypotheses, read_table


def from_likelihoods(frame: Frame, L: Any) -> Any:
    """The evidence of an observation, by the generalised Bayesian theorem (Smets, 1993).

    A set's mass is proportional to the product of L over its hypotheses and of 1 - L over the
    others. So the plausibilities are proportional to L.

    Parameters
    ----------
    frame : Frame
        It must be exclusive.
    L : array of shape (..., hypotheses), table or mapping
        How likely the observation is under each hypothesis, from 0 to 1. Labels are matched to the
        frame's. float32 stays float32.

    Returns
    -------
    Mass or Masses
        A `Mass` if `L` has one dimension. Each hypothesis doubles the number of sets, unless its
        likelihood is 0 everywhere or 1 everywhere.

    Raises
    ------
    TooLargeError
        If there would be more than 2^23 sets, or they do not fit in memory.

    Examples
    --------
    >>> from resemblance.belief import Frame, from_likelihoods
    >>> from_likelihoods(Frame(["a", "b"]), [0.75, 0.25])
    Mass({'a': 0.692308, 'a' | 'b': 0.230769, 'b': 0.0769231})
    """
    checked_frame(frame, "frame")._require_exclusive("from_likelihoods", "use frame.mass")
    if isinstance(L, Mass | Masses):
        raise TypeError("L holds mass functions already, but must hold likelihoods")
    given, axes = by_hypothesis(frame, L, "L")
    shape, noise = given.shape[:-1], rounding_noise(given.dtype)
    dtype = np.float32 if shape and given.dtype == np.float32 else np.float64
    if given.size and not (given.min() >= -noise and given.max() <= 1 + noise):
        why = "must be from 0 to 1; divide densities by the greatest that they can reach"
        refuse_cells(~((given >= -noise) & (given <= 1 + noise)), given, "L", why, axes)
    chances = np.moveaxis(given, -1, 0).astype(dtype, order="C").reshape(len(frame), -1)
    np.clip(chances, 0, 1, out=chances)
    sure = chances.min(axis=1, initial=1) == 1
    unsure = np.flatnonzero(chances.any(axis=1) & ~sure)
    remedy = (
        "divide L by its sum over the hypotheses and use belief.fuse, which ranks them as "
        "Dempster's rule would by plausibility"
    )
    if len(unsure) > MOST_SET_BITS:
        raise TooLargeError(
            f"L gives mass to 2^{len(unsure)} sets, but the limit is 2^{MOST_SET_BITS}; {remedy}"
        )
    each = chances.shape[1] * chances.itemsize + 64 * frame._words
    require_memory(each << len(unsure), f"the masses of 2^{len(unsure)} sets", remedy)

    # The mass of all the possible sets, found without subtraction.
    possible = np.zeros_like(chances[0])
    for chance in chances:
        possible += chance * (1 - possible)
    if not possible.all():
        raise InputValueError(
            place("L", np.unravel_index(np.argmin(possible), shape), axes),
            " is 0 for every hypothesis, so none is possible; give 1 to all if nothing is known",
        )
    rows = rows_of([sum(1 << i for i in np.flatnonzero(sure).tolist())], frame._words)
    planes = np.empty((1 << len(unsure), len(possible)), dtype)
    planes[0] = 1
    # Masses are rescaled as they leave the first set, so that tiny likelihoods do not underflow.
    for i in unsure.tolist():
        known = len(rows)
        np.multiply(planes[0], chances[i] / possible, out=planes[known])
        np.multiply(planes[1:known], chances[i], out=planes[known + 1 : 2 * known])
        planes[:known] *= 1 - chances[i]
        rows = np.concatenate([rows, rows | rows_of([1 << i], frame._words)])
    if not sure.any():
        rows, planes = rows[1:], planes[1:]
    if shape:
        labels = cell_labels(next(iter(L.values())) if isinstance(L, Mapping) else L, axes[:-1])
        planes = planes.reshape(len(rows), *shape)
        return Masses(frame, tuple(integers_of(rows)), planes, labels=labels)
    return Mass(frame, MassFunction.on_sets(frame._size, rows, planes[:, 0], None))


def from_votes(frame: Frame, votes: Any, *, confusion: Any, absent: Any = None) -> Any:
    """The evidence of a classifier's votes: the class gets its precision, and the frame the rest.

    Parameters
    ----------
    frame : Frame
    votes : label, or array of labels
    confusion : array of shape (hypotheses, hypotheses), or table
        Counts from held-out rows, with the truth in rows and the votes in columns, as scikit-learn
        and ``pandas.crosstab(truth, votes)`` give them. An array is in the frame's order. A table
        is matched by label and may omit some. A class that was never voted for has precision 0.
    absent : label or list of labels, optional
        What stands for no vote, which gives everything to the whole frame. So does an empty cell.

    Returns
    -------
    Mass or Masses
        A `Mass` for one label.

    Examples
    --------
    >>> from resemblance.belief import Frame, from_votes
    >>> from_votes(Frame(["a", "b"]), "a", confusion=[[9, 4], [1, 6]])
    Mass({'a': 0.9, 'a' | 'b': 0.1})
    """
    import pandas as pd

    count = len(checked_frame(frame, "frame"))
    no_votes = [] if absent is None else np.asarray(absent, object).ravel().tolist()
    if any(map(Labels(frame.labels).matches, no_votes)):
        raise ValueError(f"absent is {absent!r}, which is a hypothesis; leave it out of the frame")
    labels = Labels([*frame.labels, *no_votes])

    def positions(given: Any, name: str, hint: str = "") -> Array:
        """`count` stands for no vote."""
        found = [
            count if is_blank(label) else labels.position(label, name, "the frame's labels", hint)
            for label in given
        ]
        return np.array(found, np.intp).clip(max=count)

    counts, axes = read_table(confusion, "confusion")
    bad = ~(np.isfinite(counts) & (counts >= 0))
    refuse_cells(bad, counts, "confusion", "a count must be 0 or more", axes)
    named = [axis if names_hypotheses(frame, axis) else None for axis in axes]
    if any(axis is None and size != count for axis, size in zip(named, counts.shape, strict=True)):
        raise ValueError(
            f"confusion has shape {counts.shape}, but the frame has {count} hypotheses; give it a "
            "row and a column for each, or label them in a DataFrame"
        )
    if named[0] is None and named[1] is not None and len(named[1]) == count:
        # Rows without labels follow the columns, which keeps the right votes on the diagonal.
        named[0] = named[1]
    truth, voted = (np.arange(count) if a is None else positions(a, "confusion") for a in named)
    counts = np.where(truth[:, None] < count, counts, 0.0)
    right = np.bincount(voted, counts.sum(axis=0, where=truth[:, None] == voted), count + 1)
    precision = right / np.maximum(np.bincount(voted, counts.sum(axis=0), count + 1), 1e-300)

    cells, axes = read_array(votes, "votes", text=True)
    codes, distinct = pd.factorize(cells.ravel())
    hint = "if it means no vote, pass it as absent="
    # An empty cell has the code -1, which picks the last entry.
    chosen = positions([*map(plain, distinct), None], "votes", hint)[codes]
    planes = new_planes(count + 1, cells.shape, np.float64)
    flat, kept = planes.reshape(count + 1, math.prod(cells.shape)), precision[chosen]
    for i in range(count):
        np.multiply(chosen == i, kept, out=flat[i])
    np.subtract(1, kept, out=flat[count])
    sets = [*map(frame._hypothesis, range(count)), frame.all._bits]
    if count == 1:
        sets, planes = sets[:1], planes.sum(axis=0, keepdims=True)
    masses = Masses(frame, tuple(sets), planes, labels=cell_labels(votes, axes))
    return masses if cells.shape else masses.at[()]
