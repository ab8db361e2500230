"""The names that people give for a measure, and the call that each of them needs."""

from typing import NoReturn

from .._inputs import folded

SPELLINGS = {
    "scipy": (
        *("braycurtis", "canberra", "chebyshev", "cityblock", "correlation", "cosine", "dice"),
        *("euclidean", "hamming", "jaccard", "jensenshannon", "mahalanobis", "minkowski"),
        *("rogerstanimoto", "russellrao", "seuclidean", "sokalsneath", "sqeuclidean", "yule"),
    ),
    "vegan": (
        *("altGower", "binomial", "bray", "canberra", "cao", "chord", "clark", "euclidean"),
        *("hellinger", "horn", "jaccard", "kulczynski", "manhattan", "morisita"),
    ),
    "rdkit": (
        *("AllBit", "Asymmetric", "BraunBlanquet", "Cosine", "Dice", "Kulczynski", "McConnaughey"),
        *("OffBitProj", "OnBit", "OnBitProj", "RogotGoldberg", "Russel", "Sokal", "Tanimoto"),
        "Tversky",
    ),
}
REQUIRED_OPTIONS = {"mahalanobis": ("VI",), "seuclidean": ("V",), "Tversky": ("a", "b")}
# The catalogue's entries that are likely to be given as text.
OWN = (
    *(
        "bhattacharyya",
        "bray_curtis",
        "canberra",
        "chebyshev",
        "cosine",
        "dice",
        "dot",
        "euclidean",
    ),
    *("fuzzy_dice", "fuzzy_jaccard", "hamming", "inclusion", "jaccard", "jensen_shannon"),
    *("kulczynski", "manhattan", "morisita_horn", "nestedness", "ochiai", "pearson", "spearman"),
    *("simple_matching", "turnover", "yule_q"),
)


def spelling(peer: str, text: str) -> str | None:
    """The peer's own name that `text` stands for, whatever its case."""
    key = folded(text).removesuffix("similarity" if peer == "rdkit" else "")
    return next((name for name in SPELLINGS[peer] if name.lower() == key), None)


def calls_for(text: str) -> list[str]:
    """The calls that give a measure of this name."""
    calls = [f"measures.{name}" for name in OWN if name == folded(text)]
    for peer in SPELLINGS:
        if name := spelling(peer, text):
            options = "".join(f", {option}=..." for option in REQUIRED_OPTIONS.get(name, ()))
            calls.append(f'measures.{peer}("{name}"{options})')
    return calls


def refuse_as_measure(given: object, name: str = "measure") -> NoReturn:
    if isinstance(given, str) and (calls := calls_for(given)):
        remedy = f"; pass {' or '.join(calls)}"
        remedy += ", which may differ in direction and scale" * (len(calls) > 1)
    else:
        remedy = (
            ", such as measures.cosine or measures.tversky(x_only=0.9, y_only=0.1); for another "
            "library's name, call measures.scipy, measures.vegan or measures.rdkit on it"
        )
    raise TypeError(
        f"{name} is {given!r}, but must be one from resemblance.measures{remedy}"
    ) from None
