"""The measures of SciPy, vegan and RDKit, each with that library's direction, scale and 0/0."""

import math
from collections.abc import Mapping
from typing import Any

from .._inputs import Real, labelled, read_array, real_number, refuse_cells
from ..engine import formula as f
from ..engine import names
from ..engine.formula import Node, fold
from ..engine.steps import Map, Normalize, Rescale
from . import _numeric as numeric
from . import _sets as sets
from ._asm import tversky
from ._matrices import root_of
from ._measure import HIGHEST_POWER, Measure
from ._negations import one_minus, opposite
from ._sums import NON_NEGATIVE, SETS, resolved, rows, squares, table, total
from ._terms import sum_of

_U, _V = f.variable(0), f.variable(1)
_PRESENCE = Map(Node("less", 0, _U))
_UNWEIGHTED = ("jensenshannon", "mahalanobis", "seuclidean")

a, b, c, d = table()
_x_size, _y_size = (fold("count", row, row) for row in rows(SETS))


def _spelled(peer: str, text: str) -> str:
    if not isinstance(text, str):
        raise TypeError(f"{peer} takes the name of a measure as text, not {text!r}")
    if name := names.spelling(peer, text):
        return name
    elsewhere = " or ".join(names.calls_for(text))
    raise ValueError(
        f"measures.{peer} has no {text!r}; use {elsewhere + ', or ' if elsewhere else ''}one of "
        + ", ".join(map(repr, names.SPELLINGS[peer]))
    )


def _check_options(name: str, given: Mapping[str, Any], *optional: str) -> None:
    required = names.REQUIRED_OPTIONS.get(name, ())
    for option, value in given.items():
        if value is None and option in required:
            raise TypeError(f"{name!r} needs {option}=, which is not estimated from the rows")
        if value is not None and option not in required + optional:
            raise TypeError(f"{name!r} takes no {option}=; leave it out")


def _named(name: str, measure: Measure) -> Measure:
    return Measure(name, measure.expression, measure.kind, measure.properties, measure.negation)


def _on_sets(score: Node, kind: str) -> Measure:
    return Measure("", score, kind, {}, one_minus)


def _on_numbers(score: Node, kind: str = "distance") -> Measure:
    return Measure("", score, kind, {}, None if NON_NEGATIVE in f.steps_in(score) else opposite)


def _undefined_without(amount: Node, score: Node) -> Node:
    """`score`, but NaN where `amount` is 0."""
    return Node("add", score, 0 / amount, params=(0,))


def scipy(
    metric: str, *, p: Real | None = None, V: Any = None, VI: Any = None, w: Any = None
) -> Measure:
    """A metric of SciPy's `cdist`, with the same number: lowest is best, and NaN where it has NaN.

    Unlike SciPy's, the metrics on sets refuse values other than 0 and 1; pass ``X != 0``.

    Parameters
    ----------
    metric : str
        Any of the 19, in any case.
    p : float, optional
        For "minkowski": 2 by default, and at most 32 unless infinite.
    V : array_like or Series
        For "seuclidean", which needs it: each feature's variance.
    VI : array_like or table
        For "mahalanobis", which needs it: the inverse of the covariance.
    w : array_like or mapping, optional
        Feature weights, as for `Measure.weighted`, wherever SciPy takes them.

    Returns
    -------
    Measure

    Examples
    --------
    >>> from resemblance import measures as m
    >>> m.scipy("jaccard")([1, 1, 1, 1], [1, 0, 1, 1]), m.scipy("sqeuclidean")([0, 0], [3, 4])
    (0.25, 25.0)
    """
    metric = _spelled("scipy", metric)
    options = {"p": p, "V": V, "VI": VI, "w": w}
    _check_options(
        metric, options, *["p"] * (metric == "minkowski"), *["w"] * (metric not in _UNWEIGHTED)
    )
    measure = _scipy(metric, 2 if p is None else p, V, VI)
    shown = (
        f", p={p}" if key == "p" else f", {key}=..." for key in options if options[key] is not None
    )
    return _named(
        f"scipy({metric!r}{''.join(shown)})", measure if w is None else measure.weighted(w)
    )


def _scipy(metric: str, p: Real, V: Any, VI: Any) -> Measure:
    match metric:
        case "braycurtis":
            return _on_numbers(numeric.bray_curtis_quotient())
        case "cityblock":
            return numeric.manhattan
        case "correlation":
            return numeric.pearson.complement()
        case "cosine":
            x, y = rows(Rescale())
            cosine = fold("dot", x, y) / (squares(x) * squares(y)) ** 0.5
            return _on_numbers(1 - f.clamp(cosine, -1, 1))
        case "dice":
            return _on_sets((b + c) / (_x_size + _y_size), "dissimilarity")
        case "jaccard":
            return sets.jaccard.complement()
        case "jensenshannon":
            x, y = rows(NON_NEGATIVE, Normalize(1))
            score = numeric.jensen_shannon.expression
            return _on_numbers(Node("where", total(x) * total(y), score, math.inf, params=(1,)))
        case "mahalanobis":
            return numeric.euclidean._on_linear("", root_of(VI, "VI"))
        case "minkowski" if p != math.inf and real_number(p, "p", above=0, most=HIGHEST_POWER) < 1:
            return _on_numbers(sum_of(Node("abs", _U - _V) ** float(p), *rows()) ** (1 / float(p)))
        case "minkowski":
            return numeric.minkowski(p)
        case "rogerstanimoto":
            return sets.s_theta(2).complement()
        case "russellrao":
            return sets.russell_rao.complement()
        case "seuclidean":
            return numeric.euclidean.weighted(_reciprocals(V))
        case "sokalsneath":
            return _on_sets(2 * (b + c) / (a + 2 * (b + c)), "dissimilarity")
        case "sqeuclidean":
            return _on_numbers(fold("gap", *rows(), 2))
        case "yule":
            return _on_sets(
                resolved(2 * (b * c) / (a * d + b * c), f.constant(0), 0, 0), "distance"
            )
    same: Measure = getattr(numeric, metric)
    return same


def _reciprocals(V: Any) -> Any:
    values, axes = read_array(V, "V")
    if values.ndim != 1:
        raise ValueError(f"V has shape {values.shape}, but must hold a variance for each feature")
    refuse_cells(~(values > 0), values, "V", "a variance must be above 0; drop that feature", axes)
    return labelled(1 / values.astype(float), *axes)


def vegan(method: str = "bray", *, binary: bool = False) -> Measure:
    """A method of vegan's `vegdist`, with the same number: lowest is best, and NaN where it has NA.

    Negative values are refused, except by "manhattan", "euclidean", "canberra" and "chord".

    Parameters
    ----------
    method : str
        "altGower", "binomial", "bray", "canberra", "cao", "chord", "clark", "euclidean",
        "hellinger", "horn", "jaccard", "kulczynski", "manhattan" or "morisita", in any case.
    binary : bool
        First turn each value into 1 if it is above 0, and else into 0.

    Returns
    -------
    Measure

    Examples
    --------
    >>> from resemblance import measures as m
    >>> m.vegan("bray")([6, 0, 1], [1, 1, 1]), m.vegan("bray", binary=True)([6, 0, 1], [1, 1, 1])
    (0.6, 0.2)
    """
    method = _spelled("vegan", method)
    if binary not in (True, False):
        raise TypeError(f"binary must be True or False, not {binary!r}")
    measure = _vegan(method)
    if not binary:
        return _named(f"vegan({method!r})", measure)
    if method == "morisita":
        raise ValueError("'morisita' needs counts above 1; with binary=True, use 'horn'")
    return _named(f"vegan({method!r}, binary=True)", measure._on_rows("", (_PRESENCE,)))


def _vegan(method: str) -> Measure:
    x, y = rows() if method in ("canberra", "chord") else rows(NON_NEGATIVE)
    gaps, x_total, y_total = fold("gap", x, y, 1), total(x), total(y)
    p, q = (row.then(Map(f.where(_U, 1, 0))) for row in (x, y))
    # The species that either site has.
    species = (fold("count", p, p) + fold("count", q, q)) - fold("count", p, q)
    match method:
        case "altGower":
            return _on_numbers(gaps / species)
        case "binomial":
            deviance = sum_of(
                _share(_U, _V) * _surprise(_U, _V) + _share(_V, _U) * _surprise(_V, _U), x, y
            )
            return _on_numbers(
                _undefined_without(x_total + y_total, f.clamp(deviance, 0, math.inf))
            )
        case "bray":
            return _on_numbers(f.clamp(gaps / (x_total + y_total), 0, 1), "dissimilarity")
        case "canberra":
            return _on_numbers(numeric.canberra.expression / species, "dissimilarity")
        case "cao":
            u, v = Node("maximum", _U, 0.1), Node("maximum", _V, 0.1)
            term = 0 - (_share(v, u) * _surprise(u, v) + _share(u, v) * _surprise(v, u))
            return _on_numbers(f.clamp(sum_of(term, x, y) / species, 0, math.inf))
        case "chord" | "hellinger":
            steps = (Normalize(2),) if method == "chord" else (Normalize(1), Map(_U**0.5))
            x, y = x.then(*steps), y.then(*steps)
            return _on_numbers(
                _undefined_without(squares(x) * squares(y), fold("gap", x, y, 2) ** 0.5)
            )
        case "clark":
            contrast = Node("abs", _U - _V) / (_U + _V)
            return _on_numbers((sum_of(contrast**2, x, y) / species) ** 0.5, "dissimilarity")
        case "horn":
            x, y = x.then(Normalize(1)), y.then(Normalize(1))
            score = f.clamp(fold("gap", x, y, 2) / (squares(x) + squares(y)), 0, 1)
            return _on_numbers(_undefined_without(squares(x) * squares(y), score), "dissimilarity")
        case "jaccard":
            score = 2 * gaps / ((x_total + y_total) + gaps)
            return _on_numbers(f.clamp(score, 0, 1), "dissimilarity")
        case "kulczynski":
            common = fold("minimum", x, y)
            score = 1 - (common / x_total + common / y_total) / 2
            return _on_numbers(f.clamp(score, 0, 1), "dissimilarity")
        case "morisita":
            # Simpson's index of each site, times both totals.
            x_part, y_part = (
                total(other) * ((squares(own) - total(own)) / (total(own) - 1))
                for own, other in ((x, y), (y, x))
            )
            shared = fold("dot", x, y)
            # Equal sites score 0 or less, whatever the rounding.
            unequal = 1 - Node("equal", shared, squares(x)) * Node("equal", shared, squares(y))
            score = f.clamp(1 - 2 * shared / (x_part + y_part), 0, math.inf)
            return _on_numbers(Node("multiply", score, unequal))
    same: Measure = getattr(numeric, method)
    return same


def _share(u: Node, v: Node) -> Node:
    return u / (u + v)


def _surprise(u: Node, v: Node) -> Node:
    """The logarithm of u's share over an even one."""
    return Node("log", 2 * _share(u, v))


def rdkit(name: str, *, a: Real | None = None, b: Real | None = None) -> Measure:
    """One of RDKit's `...Similarity` functions of bit vectors, with the same number.

    All but "AllBit" and "OffBitProj" are 0 if a row is empty. Of the two numbers that "OnBitProj"
    and "OffBitProj" return in RDKit, this is the first, and its `reversed` is the second.

    Parameters
    ----------
    name : str
        Such as "Tanimoto" or "DiceSimilarity", in any case.
    a, b : float
        For "Tversky", which needs them: the weights of the bits in x alone and in y alone.

    Returns
    -------
    Measure

    Examples
    --------
    >>> from resemblance import measures as m
    >>> m.rdkit("Tanimoto")([1, 1], [1, 0]), m.rdkit("Tanimoto")([0, 0], [0, 0])
    (0.5, 0.0)
    """
    name = _spelled("rdkit", name)
    _check_options(name, {"a": a, "b": b})
    if a is None or b is None:
        return _named(f"rdkit({name!r})", _rdkit(name))
    a, b = real_number(a, "a", least=0), real_number(b, "b", least=0)
    measure = _zero_if_disjoint(tversky(x_only=a, y_only=b))
    if not (a or b):
        measure = _on_sets(Node("minimum", _x_size * _y_size, 1), "similarity")
    return _named(f"rdkit({name!r}, {a=:g}, {b=:g})", measure)


def _zero_if_disjoint(measure: Measure) -> Measure:
    return _on_sets(Node("minimum", measure.expression, a, params=(0,)), "similarity")


def _quotient(top: Node, bottom: Node, kind: str = "similarity") -> Measure:
    """Of whole numbers, and 0 for 0/0."""
    return _on_sets(top / Node("maximum", bottom, 1, params=(0,)), kind)


def _rdkit(name: str) -> Measure:
    sizes, product = _x_size + _y_size, _x_size * _y_size
    match name:
        case "AllBit":
            return sets.simple_matching
        case "Asymmetric":
            return _quotient(a, Node("minimum", _x_size, _y_size))
        case "BraunBlanquet":
            return _quotient(a, Node("maximum", _x_size, _y_size))
        case "McConnaughey":
            return _quotient(a * sizes - product, product, "correlation")
        case "OffBitProj":
            return _quotient(d, c + d)
        case "OnBitProj":
            return _quotient(a, _x_size)
        case "RogotGoldberg":
            score = resolved(a / sizes + d / (2 * d + (b + c)), f.constant(0))
            return _on_sets(Node("where", product, score, 0, params=(1,)), "similarity")
        case "Russel":
            return sets.russell_rao
    own = {
        "Cosine": sets.ochiai,
        "Dice": sets.dice,
        "Kulczynski": sets.kulczynski,
        "Sokal": sets.t_theta(2),
    }
    return _zero_if_disjoint(own.get(name, sets.jaccard))
