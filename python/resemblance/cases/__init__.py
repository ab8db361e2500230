"""Product selection by case-based reasoning."""

from ._base import CaseBase
from ._criteria import Criterion, at_least, at_most, between, equal, has, near, one_of, similar
from ._retrieval import Retrieval

__all__ = [
    "CaseBase",
    "Criterion",
    "Retrieval",
    "at_least",
    "at_most",
    "between",
    "equal",
    "has",
    "near",
    "one_of",
    "similar",
]
