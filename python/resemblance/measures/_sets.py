"""Measures on the 2x2 table: a features in both rows, b in x alone, c in y alone, d in neither."""

from .._inputs import Real, real_number
from ..engine.formula import Node, fold, width
from ._asm import ASM
from ._laws import laws
from ._measure import Measure
from ._negations import one_minus
from ._sums import SETS, Parts, ratio, resolved, rows, table

a, b, c, d = table()
_x, _y = rows(SETS)
_x_size, _y_size = fold("count", _x, _x), fold("count", _y, _y)
_USUAL = laws("strictly_reflexive normal consistent monotone", "product_transitive")
_POSITIVE = _USUAL | laws(fails="cosymmetric lukasiewicz_transitive")


def _similarity(name: str, score: Node, known: dict[str, bool]) -> Measure:
    return Measure(name, score, "similarity", known, one_minus)


def _family(name: str, matches: Node, theta: Real, cosymmetric: bool) -> Measure:
    theta = real_number(theta, "theta", above=0)
    known = _USUAL | {"cosymmetric": cosymmetric, "lukasiewicz_transitive": theta >= 1}
    return _similarity(name, ratio(Parts(matches, b, c), 1, theta, theta), known)


def t_theta(theta: Real) -> Measure:
    """Gower and Legendre's a / (a + θ(b + c)): `jaccard` at 1, `dice` at 1/2."""
    return _family(f"t_theta({theta})", a, theta, False)


def s_theta(theta: Real) -> Measure:
    """Gower and Legendre's (a + d) / (a + d + θ(b + c)): `simple_matching` at 1."""
    return _family(f"s_theta({theta})", a + d, theta, True)


def d_theta(theta: Real) -> Measure:
    """d / (d + θ(b + c)), which counts shared absences alone: `negative_matching` at 1."""
    return _family(f"d_theta({theta})", d, theta, False)


def a_pd(p: Real, theta: Real) -> Measure:
    """(a + pd) / (a + pd + θ(b + c)), for p from 0 (`t_theta`) to 1 (`s_theta`)."""
    p = real_number(p, "p", least=0, most=1)
    return _family(f"a_pd({p:g}, {theta})", a + p * d if p else a, theta, p == 1)


def de_baets(k1: Real, k2: Real, k3: Real, k4: Real) -> Measure:
    """De Baets's (k1·a + k2·d + k4(b + c)) / (k1·a + k2·d + k3(b + c)), with k3 > k4."""
    k1, k2, k4 = (real_number(k, name, least=0) for k, name in ((k1, "k1"), (k2, "k2"), (k4, "k4")))
    k3 = real_number(k3, "k3", above=k4)
    matches = k1 * a + k2 * d if k2 else k1 * a
    score = resolved((matches + k4 * (b + c)) / (matches + k3 * (b + c)), b + c)
    known = laws("strictly_reflexive monotone") | dict.fromkeys(["normal", "consistent"], k4 == 0)
    known["cosymmetric"] = k1 == k2
    if k3 >= max(k1, k2):
        known["lukasiewicz_transitive"] = True
    if k3 * k4 >= max(k1, k2) ** 2:
        known["product_transitive"] = True
    return _similarity(f"de_baets({k1:g}, {k2:g}, {k3:g}, {k4:g})", score, known)


jaccard = ASM("crisp", 1, 1, 1, name="jaccard")
"""a / (a + b + c), also called Tanimoto's."""

dice = ASM("crisp", 2, 1, 1, name="dice")
"""2a / (2a + b + c), also called Sørensen's."""

inclusion = ASM("crisp", 1, 1, 0, name="inclusion")
"""a / (a + b): the share of x's features that y has."""

simple_matching = _family("simple_matching", a + d, 1, True)
"""(a + d) / (a + b + c + d)."""

negative_matching = _family("negative_matching", d, 1, False)
"""d / (b + c + d)."""

ochiai = _similarity("ochiai", Node("cosine", a, _x_size, _y_size), _POSITIVE)
"""a / √((a + b)(a + c)): the cosine of two sets."""

sorgenfrei = _similarity(
    "sorgenfrei", resolved(a * a / (_x_size * _y_size), _x_size + _y_size), _POSITIVE
)
"""a² / ((a + b)(a + c))."""

kulczynski = _similarity(
    "kulczynski",
    resolved(a * (_x_size + _y_size) / (2 * (_x_size * _y_size)), _x_size + _y_size),
    _POSITIVE,
)
"""(a / (a + b) + a / (a + c)) / 2."""

russell_rao = _similarity(
    "russell_rao",
    resolved(a / width(_x), a),
    laws("normal consistent lukasiewicz_transitive", "reflexive cosymmetric"),
)
"""a / (a + b + c + d), which is not reflexive."""

yule_q = Measure(
    "yule_q",
    resolved((a * d - b * c) / (a * d + b * c), b + c),
    "correlation",
    laws("reflexive normal cosymmetric", "strictly_reflexive"),
    one_minus,
)
"""(ad - bc) / (ad + bc)."""

_lesser = Node("minimum", b, c)

turnover = Measure(
    "turnover",
    resolved(_lesser / (a + _lesser), b + c, 0, 1),
    "dissimilarity",
    laws("reflexive normal consistent", "strictly_reflexive cosymmetric triangle"),
    one_minus,
)
"""Baselga's min(b, c) / (a + min(b, c)): replacement's part of Sørensen's dissimilarity."""

nestedness = Measure(
    "nestedness",
    resolved(
        a * (Node("maximum", b, c) - _lesser) / ((_x_size + _y_size) * (a + _lesser)), a, 0, 0
    ),
    "dissimilarity",
    laws("reflexive", "strictly_reflexive normal consistent cosymmetric triangle"),
    one_minus,
)
"""Baselga's remainder: Sørensen's dissimilarity less `turnover`."""


def contrast(*, common: Real, x_only: Real, y_only: Real) -> Measure:
    """Tversky's contrast model θ·a - α·b - β·c, a score on sets.

    Parameters
    ----------
    common, x_only, y_only : float
        The weights θ, α and β, each 0 or more.

    Returns
    -------
    Measure

    Examples
    --------
    >>> from resemblance import measures as m
    >>> m.contrast(common=1, x_only=0.5, y_only=2)({"a", "b"}, {"b", "c"})
    -1.5
    """
    common = real_number(common, "common", least=0)
    x_only, y_only = real_number(x_only, "x_only", least=0), real_number(y_only, "y_only", least=0)
    name = f"contrast({common=:g}, {x_only=:g}, {y_only=:g})"
    known = {"symmetric": x_only == y_only, "monotone": True}
    return Measure(name, common * a - (x_only * b + y_only * c), "score", known, one_minus)
