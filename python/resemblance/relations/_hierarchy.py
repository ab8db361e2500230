"""From weighted edges to clusters and to a linkage matrix, wherever the edges came from."""

import math
from typing import Any

import numpy as np

from .. import _core
from .._inputs import Array, labelled, plain, real_number, rounding_noise
from .._jobs import Job
from .._machine import require_memory
from ._keys import as_floats, reversed_order
from ._links import Edges

# However large they are, rounding is never taken to part one whole number from the next.
_MOST_SLACK = 0.25
_FEW_LINKS = 1000


def clusters_of(edges: Edges, level: Any, job: Job) -> Any:
    """The result of `clusters`: the components of the edges that reach `level`."""
    threshold = threshold_of(level, edges)
    joins = edges.weights <= threshold if edges.distances else edges.weights >= threshold
    require_memory(12 * edges.objects, "the clusters", "use fewer objects")
    numbers = _core.relations.components(*_ends(edges, joins), edges.objects, job)
    return as_clusters(numbers, edges.labels)


def as_clusters(numbers: Array, labels: Any) -> Any:
    return numbers if labels is None else labelled(numbers, labels).rename("cluster")


def linkage_of(edges: Edges, job: Job) -> Array:
    """The result of `linkage`. Groups that no edge joins merge last, as if by no link."""
    if edges.objects < 2:
        return np.empty((0, 4))
    weights = edges.weights
    require_memory(120 * (len(weights) + edges.objects), "the linkage", "drop the weakest links")
    least, top = (weights.min(), weights.max()) if len(weights) else (0, 0)
    # As in a dense table, no link is a similarity of 0 unless some are negative.
    ends_at_zero = not edges.distances and least >= 0
    # A link of 0 then has the height of no link, and must tie with it.
    used = np.flatnonzero(weights) if ends_at_zero else np.arange(len(weights))
    closeness = as_floats(weights[used], 0)[0][:-1].astype(np.float64, copy=False)
    order, reached_by = _core.relations.chain_edges(
        *_ends(edges, used), -closeness if edges.distances else closeness, edges.objects, job
    )
    apart = reached_by[1:] < 0
    links = np.zeros(len(apart), weights.dtype)
    links[~apart] = weights[used[reached_by[1:][~apart]]]
    if edges.distances:
        heights = links.astype(np.float64)
    else:
        if not math.isfinite(float(top) - float(least)):
            raise ValueError("S holds an infinite score, but heights must be finite; rescale S")
        top = max(top, 1) if edges.kind == "correlation" else top_of_scale(least, top)
        heights = drops(links, top)
    if not ends_at_zero:
        heights[apart] = np.inf
    merges = merge_order(links, edges.distances)
    return chain_linkage(order, merges[apart[merges].argsort(kind="stable")], heights)


def merge_order(links: Array, distances: bool) -> Array:
    """Links decide the order, since tiny similarities all round to one height."""
    keys = links if distances else reversed_order(links)
    # The unstable sort is vectorised, and as good where nothing ties.
    if len(keys) > _FEW_LINKS:
        order = keys.argsort()
        if (keys[order[1:]] != keys[order[:-1]]).all():
            return order
    return keys.argsort(kind="stable")


def chain_linkage(order: Array, merges: Array, heights: Array) -> Array:
    """SciPy's matrix for objects in Prim's `order`, with a height between each and the next."""
    matrix = _core.relations.link_runs(order, merges + 1)
    matrix[:, 2] = heights[merges]
    return matrix


def top_of_scale(least: Any, greatest: Any) -> Any:
    """1 for values in [0, 1], and else the greatest."""
    return 1 if greatest < 1 and least >= -4 * rounding_noise(type(least)) else greatest


def drops(links: Array, top: Any) -> Array:
    """The heights of links that are similarities: how far they lie under the top of the scale."""
    # Integers are subtracted as integers, which may wrap around but stay exact.
    exact = np.float64 if links.dtype.kind == "f" else np.uint64
    return (np.array(top).astype(exact) - links.astype(exact)).astype(np.float64)


def _ends(edges: Edges, which: Array) -> tuple[Array, Array]:
    return np.asarray(edges.first[which], np.int32), np.asarray(edges.second[which], np.int32)


def threshold_of(level: Any, edges: Edges) -> Any:
    """`level` as what each of the weights must reach."""
    number, weights = real_number(exact := plain(level), "level"), edges.weights
    if weights.dtype.kind != "f":
        # As a whole number, since NumPy would round long integers to compare them with a float.
        whole = (math.floor if edges.distances else math.ceil)(exact)
        if abs(exact - round(exact)) <= rounding_noise(float) * min(abs(exact), 1):
            whole = round(exact)
        return float(whole) if weights.dtype.kind == "b" else whole
    size = abs(number) or min(float(abs(weights).max(initial=0)), 1)
    slack = min(size * rounding_noise(weights.dtype), _MOST_SLACK)
    with np.errstate(over="ignore"):
        return weights.dtype.type(number + slack if edges.distances else number - slack)
