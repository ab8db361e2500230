"""What is known of a measure's properties, and what each construction keeps of it.

A property maps to True if it holds on all rows that the measure accepts, and to False if it is
known to fail on some. One that is absent is unknown. Symmetry is read off the formula instead.
"""

from collections.abc import Iterable, Mapping
from typing import TypeAlias

Laws: TypeAlias = Mapping[str, bool]

_OF_TRIPLES = (
    "min_transitive",
    "product_transitive",
    "lukasiewicz_transitive",
    "triangle",
    "ultrametric",
)
PROPERTIES = (
    *("symmetric", "reflexive", "strictly_reflexive", "normal", "consistent", "cosymmetric"),
    *("monotone", *_OF_TRIPLES),
)
NEGATION = frozenset({"consistent", "cosymmetric"})
# Kept by any strictly increasing map of [0, 1] onto itself (propositions 9 and 10).
ORDINAL = NEGATION | {
    *("reflexive", "strictly_reflexive", "normal", "monotone", "min_transitive", "ultrametric")
}
TRANSITIVITY = frozenset(_OF_TRIPLES)
# Kept when rows are transformed first (proposition 1).
UNIVERSAL = TRANSITIVITY | {"reflexive"}

_IMPLIES = (
    ("strictly_reflexive", "reflexive"),
    ("ultrametric", "triangle"),
)
# On [0, 1], a similarity's transitivity is its complement's inequality.
_IMPLIES_IF_BOUNDED = (
    ("min_transitive", "ultrametric"),
    ("ultrametric", "min_transitive"),
    ("min_transitive", "product_transitive"),
    ("product_transitive", "lukasiewicz_transitive"),
    ("lukasiewicz_transitive", "triangle"),
    ("triangle", "lukasiewicz_transitive"),
)


def laws(holds: str = "", fails: str = "") -> dict[str, bool]:
    return dict.fromkeys(holds.split(), True) | dict.fromkeys(fails.split(), False)


def completed(known: Laws, kind: str) -> dict[str, bool]:
    """`known` with all that follows from it, in the usual order."""
    rules = _IMPLIES if kind in ("distance", "score") else _IMPLIES + _IMPLIES_IF_BOUNDED
    result = dict(known)
    # No chain of implications is longer than this.
    for _ in range(4):
        for premise, conclusion in rules:
            if result.get(premise):
                result[conclusion] = True
            if result.get(conclusion) is False:
                result[premise] = False
    return {name: result[name] for name in PROPERTIES if name in result}


def kept(known: Laws, names: Iterable[str]) -> dict[str, bool]:
    """What is known of `names`, for a construction that changes none of them either way."""
    return {name: known[name] for name in names if name in known}


def holding(parts: Iterable[Laws], names: Iterable[str]) -> dict[str, bool]:
    """Those of `names` that hold in every part."""
    every = list(parts)
    return {name: True for name in names if all(part.get(name) for part in every)}


def aggregated(parts: list[Laws], how: str, lower_is_better: bool) -> dict[str, bool]:
    """Proposition 14, and the inequalities that each aggregation is known to keep."""
    names = {"reflexive", "strictly_reflexive", "monotone", *NEGATION}
    if how == "mean":
        names.add("triangle")
    elif how == ("max" if lower_is_better else "min"):
        names |= TRANSITIVITY
    elif how in ("product", "geometric") and not lower_is_better:
        names.add("product_transitive")
    return holding(parts, names)
