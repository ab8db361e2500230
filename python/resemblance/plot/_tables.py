"""Similarity tables, and what is found in them."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from .. import relations
from .._inputs import labelled, refuse_cells
from .._jobs import quiet_job
from ..engine import BareMeasure, pairwise
from ..neuromatrix import Decomposition
from ..relations.cells import read_cells
from ..relations.square import read_relation, refuse_beside_measure
from ._drawing import axes, coloured_table, label_ticks, require_type

_NO_COLOUR = "no colour stands for that"


def heatmap(
    S: Any, *, levels: Iterable[Any] | None = None, ax: Axes | None = None, **style: Any
) -> Axes:
    """A table of scores as colours, with its labels. Empty cells are grey.

    Parameters
    ----------
    S : array_like or table, shape (n, m)
    levels : sequence, optional
        The scale in rising order, as numbers or words.
    ax : Axes, optional
    **style
        For `Axes.imshow`, such as `cmap`, `vmin` and `vmax`.
    """
    cells = read_cells(S, "S", levels)
    values = cells.values.astype(np.float64, copy=False)
    rows, columns = (
        range(n) if axis is None else axis
        for axis, n in zip(cells.relation_axes, values.shape, strict=True)
    )
    refuse_cells(np.isinf(values), values, "S", _NO_COLOUR, (rows, columns))
    words = cells.levels.values if cells.levels else None
    return coloured_table(ax, values, rows, columns, "score", levels=words, **style)


def asymmetry(
    S: Any,
    *,
    directed: bool | None = None,
    levels: Iterable[Any] | None = None,
    ax: Axes | None = None,
    **style: Any,
) -> Axes:
    """``S[i, j] - S[j, i]`` of a square table: red where the score from the row is the greater.

    The parameters are those of `heatmap`, and `directed` is as in `relations.complete`. With
    `levels`, differences count steps of the scale.
    """
    table = read_relation(S, levels, quiet_job(None), directed=directed)
    table.even_out()
    values = table.values.astype(np.float64)
    table.refuse(np.isinf(values), _NO_COLOUR)
    gaps = values - values.T
    labels = range(len(gaps)) if table.labels is None else table.labels
    reach = np.fmax.reduce(gaps, axis=None, initial=0) or 1
    style = {"cmap": "RdBu_r", "vmin": -reach, "vmax": reach} | style
    return coloured_table(ax, gaps, labels, labels, "S(row, column) − S(column, row)", **style)


def dendrogram(
    S: Any,
    *,
    measure: BareMeasure | None = None,
    kind: str | None = None,
    directed: bool | None = None,
    levels: Iterable[Any] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The hierarchy of `relations.clusters`, against the level at which the groups join.

    Parameters
    ----------
    S : array_like, table, sparse matrix or Pairs, shape (n, n)
        Symmetric. Groups that no finite distance joins are drawn as separate trees.
    measure, kind, directed
        As in `relations.clusters`.
    levels, ax
        As in `heatmap`.
    """
    from scipy.cluster.hierarchy import leaves_list

    if measure is not None:
        refuse_beside_measure(kind=kind, directed=directed, levels=levels)
        S = pairwise(S, measure=measure)
        kind = "distance" if measure.kind in ("distance", "dissimilarity") else "similarity"
    table = read_relation(
        S, levels, quiet_job(None), kind=kind, directed=directed, symmetric_for="a dendrogram"
    )
    kind = "distance" if table.distances else "similarity"
    values, count, no_link = table.values, len(table.values), np.inf
    if table.distances and (apart := values == np.inf).any():
        no_link = 2 * float(values[np.isfinite(values)].max(initial=0)) + 1
        values = np.where(apart, np.float64(no_link), values)
    merges = relations.linkage(labelled(values, *table.axes), kind=kind)
    if count < 2:
        raise ValueError(f"S has shape {table.values.shape}, but a dendrogram needs two objects")
    # Similarities fall as heights rise, and the first merge is the closest pair.
    sign = 1 if table.distances else -1
    leaves = float(values[tuple(merges[0, :2].astype(int))]) - sign * merges[0, 2]
    order = leaves_list(merges)
    across = np.concatenate([np.full(count, leaves), leaves + sign * merges[:, 2]])
    down = np.concatenate([np.argsort(order), np.empty(count - 1)])
    # SciPy's own drawing recurses, and single linkage makes chains too deep for that.
    brackets, merges = [], merges[merges[:, 2] < no_link]
    for node, (a, b) in enumerate(merges[:, :2].astype(int), count):
        down[node] = (down[a] + down[b]) / 2
        brackets.append(np.column_stack([across[[a, node, node, b]], down[[a, a, b, b]]]))
    ax = axes(ax)
    ax.add_collection(LineCollection(brackets, colors="C0"))
    ax.set_xlabel("distance" if table.distances else "similarity level")
    label_ticks(ax.yaxis, order if table.labels is None else table.labels[order])
    if table.levels:
        label_ticks(ax.xaxis, list(table.levels.values))
    span = sign * (merges[:, 2].max(initial=0) or 1)
    ax.set(xlim=(leaves - 0.01 * span, leaves + 1.05 * span), ylim=(count - 0.5, -0.5))
    return ax


def loadings(result: Decomposition, *, ax: Axes | None = None, **style: Any) -> Axes:
    """The vectors of `neuromatrix.decompose`, each with what it explains. See `heatmap`."""
    import pandas as pd

    require_type(result, "result", Decomposition, "neuromatrix.decompose")
    vectors = pd.DataFrame(result.vectors)
    positions = pd.Index(result.levels).get_indexer(vectors.to_numpy().ravel())
    values, objects = positions.reshape(vectors.shape), vectors.index
    names = [f"v{number}\n{share:.1%}" for number, share in enumerate(result.explained, 1)]
    ax = coloured_table(ax, values, objects, names, "loading", levels=result.levels, **style)
    ax.set_xlabel(f"vector and what it explains ({result.explained.sum():.1%} in all)")
    return ax


def reasons(retrieval: Any, *, ax: Axes | None = None, **style: Any) -> Axes:
    """How well each case of `CaseBase.retrieve` meets each criterion, beside its overall score.

    A skipped value is grey. `ax` and `style` are as in `heatmap`.
    """
    from ..cases import Retrieval

    require_type(retrieval, "retrieval", Retrieval, "CaseBase.retrieve")
    local = retrieval.local
    values, names = np.column_stack([retrieval.scores, local]), ["overall", *local.columns]
    style = {"vmin": 0, "vmax": 1} | style
    ax = coloured_table(ax, values, local.index, names, "score", **style)
    if len(local):
        ax.axvline(0.5, color="white", linewidth=4)
    return ax
