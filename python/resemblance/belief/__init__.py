"""Belief functions and the fusion of evidence."""

from ._coarsening import Coarsening, CoarseningNode, coarsening
from ._combine import RULES, combine, conflict
from ._decisions import Decision
from ._distances import distance, distances
from ._fuse import Fusion, fuse
from ._mass import Frame, Mass
from ._masses import Masses
from ._probabilities import Probabilities
from ._venn import Proposition

__all__ = [
    "RULES",
    "Coarsening",
    "CoarseningNode",
    "Decision",
    "Frame",
    "Fusion",
    "Mass",
    "Masses",
    "Probabilities",
    "Proposition",
    "coarsening",
    "combine",
    "conflict",
    "distance",
    "distances",
    "fuse",
]
