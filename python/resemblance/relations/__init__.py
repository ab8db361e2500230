"""Fuzzy relations: composition, closure, transitivity and the clusters that follow from them.

Every function of one square relation `S` takes it as people keep it; see `complete`.
"""

from ._algebra import complete, compose, entropy, power
from ._closure import closure
from ._clustering import NeighborCounts, clusters, correct, linkage, neighbor_counts
from ._transitivity import intransitive_triple, is_transitive

__all__ = [
    "NeighborCounts",
    "closure",
    "clusters",
    "complete",
    "compose",
    "correct",
    "entropy",
    "intransitive_triple",
    "is_transitive",
    "linkage",
    "neighbor_counts",
    "power",
]
