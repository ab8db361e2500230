"""What a decomposition found."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from .._inputs import Array, Integer
from .._storage import stored
from ..relations import compose
from ._problem import Fit, Problem

if TYPE_CHECKING:
    import pandas as pd


@stored("neuromatrix.Decomposition")
@dataclass(frozen=True, eq=False, repr=False)
class Decomposition:
    """The vectors of `decompose`, most important first, and how well they fit.

    Attributes
    ----------
    vectors : ndarray or DataFrame, shape (n, k)
        How strongly each object has each factor, on the table's scale. Columns are "v1", "v2", ...
    reconstruction : ndarray or DataFrame, shape (n, n)
        The max-min product of the vectors with their transpose. It also predicts missing pairs.
    loss : int
        The distance between table and reconstruction, in level steps, summed over known cells.
    losses : ndarray, shape (k,)
        The loss that the first 1, 2, ..., k vectors leave.
    explained : ndarray, shape (k,)
        The share that each vector removes of the loss that no vectors leave.
    importance : ndarray, shape (k,)
        What each vector adds to the paper's cumulative importance, ``1 - loss / worst possible
        loss``. The first includes what no vectors at all would score.
    members : list of list
        For each vector, the objects whose value is past the scale's median, strongest first.
    levels : ndarray
        The scale, in rising order.
    proven_least : bool
        Whether the loss is 0 and it is proven that fewer vectors cannot achieve that.
    """

    vectors: Array | pd.DataFrame
    reconstruction: Array | pd.DataFrame
    loss: int
    losses: Array
    explained: Array
    importance: Array
    members: list[list[Any]]
    levels: Array
    proven_least: bool

    def summary(self) -> str:
        """A table of what each vector explains, the loss that it leaves, and its members."""
        lines = [self._headline(), "vector  explained  cumulative      loss  members"]
        rows = zip(self.explained, self.explained.cumsum(), self.losses, self.members, strict=True)
        for name, (added, total, loss, members) in zip(_names(len(self.losses)), rows, strict=True):
            listed = ", ".join(map(str, members)) or "(none)"
            lines.append(f"{name:<6}  {added:>9.1%}  {total:>10.1%}  {loss:>8}  {listed}")
        lines.append(f"The paper's cumulative importance is {self.importance.sum():.1%}.")
        return "\n".join(lines)

    def _headline(self) -> str:
        n, k = self.vectors.shape
        proof = " (proven least)" if self.proven_least else ""
        return (
            f"{k} vector{'s' * (k != 1)}{proof} for {n} object{'s' * (n != 1)}: "
            f"loss {self.loss}, {self.explained.sum():.1%} explained"
        )

    def __repr__(self) -> str:
        return f"<Decomposition of {self._headline()}>"


def _names(k: int) -> list[str]:
    return [f"v{number}" for number in range(1, k + 1)]


def _shares(losses: Array, whole: int) -> Array:
    """The share of `whole` by which each loss is below the one before, or at first below it."""
    shares = 1 - losses / max(whole, 1)
    shares[1:] -= shares[:-1].copy()
    return shares


def present(
    problem: Problem, fit: Fit, proven_least: bool, threads: Integer | None
) -> Decomposition:
    """`fit` on the table's own scale and with its labels."""
    labels, levels, vectors = problem.table.labels, problem.levels, fit.vectors
    objects = np.arange(vectors.shape[1]) if labels is None else labels
    product = compose(np.ascontiguousarray(vectors.T), vectors, threads=threads)
    strongest_first = np.argsort(~vectors, axis=1, kind="stable")
    counts = (vectors > (len(levels) - 1) / 2).sum(axis=1)
    rising = levels[::-1] if problem.table.distances else levels
    typed, names = problem.table.source.typed, None if labels is None else _names(len(vectors))
    return Decomposition(
        vectors=typed(levels[vectors.T], labels, names),
        reconstruction=typed(levels[product], labels, labels),
        loss=int(fit.losses[-1]) if len(vectors) else 0,
        losses=fit.losses,
        explained=_shares(fit.losses, problem.baseline_loss),
        importance=_shares(fit.losses, problem.worst_loss),
        members=[
            objects[row[:count]].tolist()
            for row, count in zip(strongest_first, counts, strict=True)
        ],
        levels=rising,
        proven_least=proven_least,
    )
