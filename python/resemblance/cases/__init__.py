"""Product selection by case-based reasoning."""

from ._base import CaseBase
from ._criteria import Criterion, at_least, at_most, between, contains, equal, has, near, one_of
from ._retrieval import Retrieval
from ._similarities import related, similar

__all__ = [
    "CaseBase",
    "Criterion",
    "Retrieval",
    "at_least",
    "at_most",
    "between",
    "contains",
    "equal",
    "has",
    "near",
    "one_of",
    "related",
    "similar",
]
