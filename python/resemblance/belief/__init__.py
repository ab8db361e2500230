"""Belief functions and the fusion of evidence."""

from ._accumulator import Accumulator
from ._coarsening import Coarsening, CoarseningNode, coarsening
from ._combine import combine, conflict
from ._decisions import Decision
from ._distances import distance, distances
from ._from_data import from_likelihoods, from_votes
from ._fuse import Fusion, fuse
from ._grid_decisions import Decisions
from ._kernels import RULES
from ._mass import Frame, Mass
from ._masses import Masses
from ._probabilities import Probabilities
from ._reliability import fit_reliability
from ._venn import Proposition

__all__ = [
    "RULES",
    "Accumulator",
    "Coarsening",
    "CoarseningNode",
    "Decision",
    "Decisions",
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
    "fit_reliability",
    "from_likelihoods",
    "from_votes",
    "fuse",
]
