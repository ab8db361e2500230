"""Measures on rows of real numbers."""

import math
from typing import Any

from .._inputs import Real, one_of, real_number
from ..engine import formula as f
from ..engine.formula import Node, Row, fold
from ..engine.mixed import AnyValues
from ..engine.steps import Centre, Map, Normalize, Precentre, Rescale, Step
from ..engine.transforms import Rank
from ._asm import ASM
from ._laws import laws
from ._matrices import root_of
from ._measure import CENTRES, HIGHEST_POWER, Measure
from ._negations import one_minus, opposite
from ._sums import NON_NEGATIVE, resolved, rows, squares, total


def _cosine(*steps: Step) -> Node:
    x, y = rows(*steps, Rescale())
    return Node("cosine", fold("dot", x, y), squares(x), squares(y))


def _pearson() -> Node:
    x, y = rows(Rescale(), Precentre())

    def covariance(p: Row, q: Row) -> Node:
        return f.width(p) * fold("dot", p, q) - total(p) * total(q)

    return f.clamp(covariance(x, y) / (covariance(x, x) * covariance(y, y)) ** 0.5, -1, 1)


def _of_products(name: str, score: Node) -> Measure:
    known = laws("strictly_reflexive normal", "monotone lukasiewicz_transitive")
    return Measure(name, f.clamp(resolved(score, _both), 0, 1), "similarity", known, None)


_x, _y = rows(NON_NEGATIVE)
_dot, _both = fold("dot", _x, _y), squares(_x) + squares(_y)

fuzzy_jaccard = ASM("fuzzy", 1, 1, 1, name="fuzzy_jaccard")
"""Σ min(x, y) / Σ max(x, y), also called Ruzicka's."""

fuzzy_dice = ASM("fuzzy", 2, 1, 1, name="fuzzy_dice")
"""2 Σ min(x, y) / (Σx + Σy): one minus the Bray-Curtis dissimilarity."""

vector_jaccard = _of_products("vector_jaccard", _dot / (_both - _dot))
"""x·y / (x·x + y·y - x·y), on non-negative rows."""

vector_dice = _of_products("vector_dice", 2 * _dot / _both)
"""2 x·y / (x·x + y·y), on non-negative rows."""

cosine = Measure(
    "cosine",
    _cosine(),
    "correlation",
    laws("reflexive normal consistent cosymmetric", "strictly_reflexive"),
    opposite,
)
"""x·y / (‖x‖ ‖y‖), on signed rows."""

nonnegative_cosine = Measure(
    "nonnegative_cosine",
    _cosine(NON_NEGATIVE),
    "similarity",
    laws("reflexive normal", "strictly_reflexive"),
    None,
)
"""The cosine of non-negative rows, which is a similarity."""

bhattacharyya = Measure(
    "bhattacharyya",
    _cosine(NON_NEGATIVE, Map(f.variable(0) ** 0.5)),
    "similarity",
    laws("reflexive normal", "strictly_reflexive"),
    None,
)
"""Σ √(xy) of non-negative rows scaled to sum to 1."""

pearson = Measure(
    "pearson",
    _pearson(),
    "correlation",
    laws("reflexive normal consistent cosymmetric", "strictly_reflexive"),
    opposite,
)
"""Pearson's correlation. With a constant row it is NaN, which ranks last."""

spearman = Measure(
    "spearman",
    f.preceded(pearson.expression, (Rank(),)),
    "correlation",
    pearson.properties,
    opposite,
)
"""Spearman's correlation: `pearson` of each row's ranks."""

dot = Measure("dot", fold("dot", *rows()), "score", laws("cosymmetric", "monotone"), opposite)
"""The inner product x·y."""

morisita_horn = Measure(
    "morisita_horn",
    f.preceded(vector_dice.expression, (NON_NEGATIVE, Normalize(1))),
    "similarity",
    laws("reflexive normal", "strictly_reflexive"),
    None,
)
"""2 x·y / (x·x + y·y) of non-negative rows scaled to sum to 1."""


def soft_cosine(similarities: Any) -> Measure:
    """The cosine x'Sy / √(x'Sx · y'Sy), in which different features may be alike.

    Parameters
    ----------
    similarities : array_like or table, shape (features, features)
        Symmetric and positive semidefinite. Labels are matched with columns, tokens or keys.

    Returns
    -------
    Measure

    Examples
    --------
    >>> from resemblance import measures as m
    >>> round(m.soft_cosine([[1, 0.5], [0.5, 1]])([1, 0], [0, 1]), 12)
    0.5
    """
    score = _cosine(root_of(similarities, "similarities"))
    return Measure(
        "soft_cosine(...)", score, "correlation", laws("reflexive cosymmetric"), opposite
    )


def minkowski(p: Real) -> Measure:
    """The distance (Σ |x - y|^p)^(1/p), for p from 1 to 32, or the largest gap for infinite p."""
    p = math.inf if p == math.inf else real_number(p, "p", least=1, most=HIGHEST_POWER)
    gaps = fold("gap", *rows(), p)
    name = {1.0: "manhattan", 2.0: "euclidean", math.inf: "chebyshev"}.get(p, f"minkowski({p:g})")
    known = laws("strictly_reflexive cosymmetric monotone triangle", "ultrametric")
    return Measure(name, gaps if p == math.inf else gaps ** (1 / p), "distance", known, opposite)


manhattan = minkowski(1)
"""Σ |x - y|."""

euclidean = minkowski(2)
"""√Σ (x - y)²."""

chebyshev = minkowski(math.inf)
"""max |x - y|."""


def mahalanobis(covariance: Any) -> Measure:
    """The distance √((x - y)' C⁻¹ (x - y)).

    Parameters
    ----------
    covariance : array_like or table, shape (features, features)
        C itself, such as ``table.cov()``, and not its inverse. Labels are matched with columns.

    Returns
    -------
    Measure

    Examples
    --------
    >>> from resemblance import measures as m
    >>> m.mahalanobis([[4, 0], [0, 1]])([6, 4], [0, 0])
    5.0
    """
    score = f.preceded(euclidean.expression, (root_of(covariance, "covariance", inverse=True),))
    known = laws("strictly_reflexive cosymmetric triangle", "ultrametric")
    return Measure("mahalanobis(...)", score, "distance", known, opposite)


def bray_curtis_quotient() -> Node:
    """Σ|x + y| comes from |x + y| + |x - y| = |x| + |y| + ||x| - |y||, whose sums are native."""
    x, y = rows(Map(Node("abs", f.variable(0))))
    gaps = fold("gap", *rows(), 1)
    sums = (total(x) + total(y)) + (fold("gap", x, y, 1) - gaps)
    return gaps / f.clamp(sums, 0, math.inf)


bray_curtis = Measure(
    "bray_curtis",
    resolved(bray_curtis_quotient(), f.constant(0), 0, 0),
    "distance",
    laws("strictly_reflexive cosymmetric", "triangle"),
    opposite,
)
"""Σ |x - y| / Σ |x + y|. On non-negative rows it is one minus `fuzzy_dice`."""


canberra = Measure(
    "canberra",
    fold("canberra", *rows()),
    "distance",
    laws("strictly_reflexive cosymmetric triangle", "ultrametric"),
    opposite,
)
"""Σ |x - y| / (|x| + |y|), to which a feature that is 0 in both rows adds nothing."""

hamming = Measure(
    "hamming",
    f.clamp(
        resolved(fold("unequal", *rows(AnyValues())) / f.width(Row("x")), f.constant(0), 0), 0, 1
    ),
    "dissimilarity",
    laws("strictly_reflexive normal cosymmetric monotone triangle", "ultrametric"),
    opposite,
)
"""The share of the features in which two rows differ. They may hold any values, text too."""


def _jensen_shannon() -> Node:
    x, y = rows(NON_NEGATIVE, Normalize(1))
    # A row of zeros is no distribution: it equals its like, and is as far as can be from the rest.
    one_is_empty = Node("abs", f.is_zero(total(x)) - f.is_zero(total(y)))
    divergence = Node(
        "where", one_is_empty, math.log(2), fold("jensen_shannon", x, y) / 2, params=(2,)
    )
    return f.clamp(divergence, 0, math.log(2)) ** 0.5


jensen_shannon = Measure(
    "jensen_shannon",
    _jensen_shannon(),
    "distance",
    laws("reflexive triangle", "strictly_reflexive ultrametric"),
    None,
)
"""The root of the Jensen-Shannon divergence of rows scaled to sum to 1. It is at most √(log 2)."""


def _between_units(
    name: str, p: float, before: f.View, after: f.View, span: float, root: bool, known: str
) -> Measure:
    """Σ|x - y|^p / span of rows that were transformed and normalised; 0/0 if one cannot be."""
    x, y = rows(*before, *after)
    exponent = 1 / p if root else 1
    score = f.clamp(fold("gap", x, y, p) ** exponent / f.constant(span) ** exponent, 0, 1)
    # Rows that cannot be normalised are constant, so their totals tell whether they are equal.
    equal = f.is_zero(squares(x) + squares(y))
    if any(isinstance(step, Centre) for step in before):
        equal *= Node("equal", *map(total, rows()))
    score = f.where(squares(x) * squares(y), score, 1 - equal)
    known += " triangle" * (root or p == 1)
    negation = None if NON_NEGATIVE in before else opposite
    return Measure(name, score, "dissimilarity", laws(f"reflexive normal {known}"), negation)


def normalized_minkowski(
    p: Real = 2, *, about: str | None = None, root: bool = True, nonnegative: bool = False
) -> Measure:
    """The dissimilarity of rows scaled to a p-norm of 1 (Batyrshin, eq. 11-18).

    It is (Σ |x - y|^p / 2^p)^(1/p), a metric on the scaled rows.

    Parameters
    ----------
    about : {"mean", "median", "min", "max"}, optional
        First subtract this from each row.
    root : bool
        False leaves out the p-th root.
    nonnegative : bool
        Require scaled rows without negative values, and divide by 2 in place of 2^p.
    """
    p = real_number(p, "p", least=1, most=HIGHEST_POWER)
    before: f.View = () if about is None else (Rescale(), Centre(one_of(about, "about", CENTRES)))
    odd = not nonnegative and Centre("min") not in before and Centre("max") not in before
    before += (NON_NEGATIVE,) * nonnegative
    name = f"normalized_minkowski({p:g}, {about=}, {root=}, {nonnegative=})"
    span = 2 if nonnegative else 2**p
    return _between_units(
        name, p, before, (Normalize(p),), span, root, "consistent cosymmetric" * odd
    )


def hellinger(p: Real = 2, *, root: bool = True) -> Measure:
    """(Σ |x^(1/p) - y^(1/p)|^p / 2)^(1/p) of rows scaled to sum to 1 (Batyrshin, eq. 19-20).

    With `root=False` and p = 2 it is the complement of `bhattacharyya`.
    """
    p = real_number(p, "p", least=1, most=HIGHEST_POWER)
    after = Normalize(1), Map(f.variable(0) ** (1 / p))
    return _between_units(f"hellinger({p:g}, {root=})", p, (NON_NEGATIVE,), after, 2, root, "")


_gaps = fold("gap", *rows(), 1)

least_similarity = Measure(
    "least_similarity",
    f.is_zero(_gaps),
    "similarity",
    laws("strictly_reflexive normal consistent cosymmetric monotone min_transitive"),
    one_minus,
)
"""1 for equal rows and 0 for all others: the bottom of the lattice of similarities."""

greatest_similarity = Measure(
    "greatest_similarity",
    Node("maximum", least_similarity.expression, 1),
    "similarity",
    laws("reflexive cosymmetric monotone min_transitive", "strictly_reflexive normal consistent"),
    one_minus,
)
"""1 for all rows: the top of the lattice. The two complements bound the dissimilarities."""
