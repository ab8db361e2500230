"""A measure, and everything that can be built from one."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping
from types import MappingProxyType
from typing import Any

import numpy as np

from .._inputs import (
    Integer,
    Real,
    as_series,
    is_blank,
    one_of,
    plain,
    real_number,
    row_labels,
    whole_number,
)
from .._storage import stored
from ..engine import BareMeasure, steps
from ..engine import formula as f
from ..engine.formula import Node
from ..engine.transforms import Difference, Project, Rank
from . import _laws
from ._combining import HOWS, combined, require_meaning
from ._matrices import read_matrix
from ._missing import over_shared
from ._negations import Negation, opposite
from ._printing import formula_text
from ._proofs import never_falls
from ._tracing import branch, checked, trace_variables, values_of

_COMPLEMENTS = {"similarity": "dissimilarity", "dissimilarity": "similarity"}
CENTRES = ("mean", "median", "min", "max")
HIGHEST_POWER = 32


@stored("measures.Measure")
class Measure(BareMeasure):
    """A formula of two rows, with its kind and known properties.

    Call it on one pair, pass it to `pairwise`, `nearest`, `pairs`, `paired` or `Index`, or build
    another from it. ``s ** p`` is a power, ``s & t`` the least of two and ``s | t`` the greatest.

    Attributes
    ----------
    name : str
        How it was built.
    kind : str
        "similarity" or "dissimilarity" (0 to 1), "distance" (0 up), "correlation" (-1 to 1) or
        "score" (any number, and the highest is best).
    negation : Negation or None
        The default negation, to which "consistent" and "cosymmetric" refer.
    """

    def __init__(
        self,
        name: str,
        expression: Node,
        kind: str,
        laws: _laws.Laws,
        negation: Negation | None,
    ) -> None:
        super().__init__(expression, kind)
        self.name = name
        self.negation = negation
        symmetric = {"symmetric": True} if expression == f.swapped(expression) else {}
        self._laws = _laws.completed({**laws, **symmetric}, kind)

    def _to_state(self) -> dict[str, Any]:
        return super()._to_state() | {
            "name": self.name,
            "laws": self._laws,
            "negation": self.negation,
        }

    @property
    def properties(self) -> Mapping[str, bool]:
        """Properties known to hold (True) or to fail (False); see `check` for their meaning."""
        return MappingProxyType(self._laws)

    @property
    def formula(self) -> str:
        """The formula as text, in which a, b, c and d are the cells of the 2x2 table."""
        return formula_text(self.expression)

    @property
    def domain(self) -> str:
        """The values that the measure accepts, after any transform."""
        rules = [step for step in f.steps_in(self.expression) if isinstance(step, steps.Require)]
        if any(rule.binary for rule in rules):
            return "0 and 1"
        least = max((rule.least for rule in rules), default=-np.inf)
        greatest = min((rule.greatest for rule in rules), default=np.inf)
        if greatest < np.inf:
            return f"{least:g} to {greatest:g}"
        return f"{least:g} or more" if least > -np.inf else "any"

    def __repr__(self) -> str:
        holds = ", ".join(name for name, value in self._laws.items() if value) or "none known"
        return f"<{self.name}: {self.kind} {self.formula}; properties: {holds}>"

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Measure):
            return NotImplemented
        return self.kind == other.kind and self.expression == other.expression

    def __hash__(self) -> int:
        return hash(self.expression)

    def _derived(self, call: str, expression: Node, laws: _laws.Laws, kind: str = "") -> Measure:
        return Measure(self.name + call, expression, kind or self.kind, laws, self.negation)

    def _require_kind(self, action: str, *kinds: str) -> None:
        if self.kind not in kinds:
            remedy = "; call .to_similarity() first" if "similarity" in kinds else ""
            raise ValueError(f"{action} has no meaning for {self.name}, a {self.kind}{remedy}")

    def _under(self, negation: Negation | None) -> tuple[Measure, Negation]:
        """This measure with `negation` as its default."""
        if negation is None and self.negation is None:
            raise ValueError(
                f"{self.name} has no default negation; pass negation=, such as "
                "measures.one_minus or measures.reversed_scale(1, 5)"
            )
        chosen = self.negation if negation is None else negation
        if not isinstance(chosen, Negation):
            raise TypeError(f"negation is {negation!r}, but must be one such as measures.one_minus")
        if chosen == self.negation:
            return self, chosen
        laws = _laws.kept(self._laws, self._laws.keys() - _laws.NEGATION)
        return Measure(self.name, self.expression, self.kind, laws, chosen), chosen

    # Changing the score

    def complement(self) -> Measure:
        """1 - s. Similarity and dissimilarity swap, and a correlation becomes a distance."""
        self._require_kind("1 - s", "similarity", "dissimilarity", "correlation")
        laws = dict(self._laws)
        if self.kind == "correlation":
            laws = _laws.kept(laws, {"reflexive", "strictly_reflexive", "cosymmetric", "triangle"})
        kind = _COMPLEMENTS.get(self.kind, "distance")
        return self._derived(".complement()", 1 - self.expression, laws, kind)

    def __pow__(self, exponent: Real) -> Measure:
        self._require_kind("a power", "similarity", "dissimilarity", "distance")
        exponent = real_number(exponent, "the exponent", above=0)
        laws = _laws.kept(self._laws, _laws.ORDINAL)
        if not self.lower_is_better:
            laws |= _laws.kept(self._laws, ["product_transitive"])
        if exponent <= 1 if self.lower_is_better else exponent >= 1:
            laws |= _laws.holding([self._laws], ["triangle"])
        power = self.expression**exponent
        if self.kind == "distance" and exponent > 1:
            power = checked(power, 0, float(np.finfo(np.float64).max))
        return Measure(f"({self.name} ** {exponent:g})", power, self.kind, laws, self.negation)

    def remapped(self, function: Callable[[Any], Any]) -> Measure:
        """`function` of the score: a traced, strictly rising map of [0, 1] onto itself.

        The laws that rest on the order of scores are kept only if its formula proves that it rises.
        """
        self._require_kind("a map of [0, 1]", *_COMPLEMENTS)
        formula = trace_variables(function, 1)
        values = values_of(formula, np.linspace(0, 1, 33))
        if not ((np.diff(values) > 0).all() and np.allclose(values[[0, -1]], [0, 1], 0, 1e-12)):
            raise ValueError("function must rise strictly, from 0 at 0 to 1 at 1")
        score = self.expression
        # The ends are fixed exactly, whatever the function's rounding.
        mapped = branch(score * (1 - score), checked(f.substitute(formula, [score]), 0, 1), score)
        if never_falls(formula):
            laws = _laws.kept(self._laws, _laws.ORDINAL)
        else:
            laws = _laws.holding([self._laws], {"reflexive", "normal", *_laws.NEGATION})
        return self._derived(".remapped(...)", mapped, laws)

    def rescaled(self, worst: Real) -> Measure:
        """Stretch the scores so that `worst`, the worst that occurs, becomes the kind's worst.

        A similarity becomes (s - worst) / (1 - worst), which is 0-normal; a dissimilarity or a
        distance becomes the 1-normal dissimilarity d / worst. A worse score is then an error.
        """
        self._require_kind("rescaling", "similarity", "dissimilarity", "distance")
        if self.lower_is_better:
            score = self.expression / real_number(worst, "worst", above=0)
        elif (worst := real_number(worst, "worst", least=0)) < 1:
            score = (self.expression - worst) / (1 - f.constant(worst))
        else:
            raise ValueError(f"worst is {worst!r}, but must be below 1")
        laws = _laws.holding(
            [self._laws], (_laws.ORDINAL - {"normal", "consistent"}) | {"triangle"}
        )
        kind = "dissimilarity" if self.lower_is_better else "similarity"
        return self._derived(f".rescaled({worst:g})", checked(score, 0, 1), laws, kind)

    def to_similarity(self, how: str | None = None, *, maximum: Real | None = None) -> Measure:
        """The similarity that orders pairs as this measure does.

        A dissimilarity gives 1 - d, a correlation (1 + s) / 2 and a score (1 + s / (1 + |s|)) / 2.
        For a distance, `how` is "reciprocal", 1 / (1 + d), the default; "gaussian", exp(-d²); or
        "linear", 1 - d / maximum.
        """
        if self.kind != "distance":
            if how is not None or maximum is not None:
                raise ValueError(f"how= and maximum= are for distances, not for a {self.kind}")
            if self.kind in _COMPLEMENTS:
                return self.complement() if self.kind == "dissimilarity" else self
            s = self.expression
            # Written by its tails, so that an infinite score gives 0 or 1.
            squashed = f.where(Node("less", s, 0), 0.5 / (1 - s), 1 - 0.5 / (1 + s))
            score = squashed if self.kind == "score" else (1 + s) / 2
            return self._derived(".to_similarity()", score, self._laws, "similarity")
        how = how or ("reciprocal" if maximum is None else "linear")
        how = one_of(how, "how", ("reciprocal", "gaussian", "linear"))
        if (how == "linear") != (maximum is not None):
            raise ValueError(
                "how='linear' needs maximum=, the greatest distance, and no other does"
            )
        if maximum is not None:
            return self.rescaled(real_number(maximum, "maximum", above=0)).complement()
        d = self.expression
        laws = _laws.holding([self._laws], {"reflexive", "cosymmetric", "monotone", "ultrametric"})
        if how == "reciprocal":
            laws |= _laws.holding([self._laws], ["triangle", "strictly_reflexive"])
        score = 1 / (1 + d) if how == "reciprocal" else Node("exp", 0 - d * d)
        return self._derived(f".to_similarity({how!r})", score, laws, "similarity")

    # Changing the rows

    def _on_rows(self, call: str, view: f.View, keeps: Iterable[str] = ()) -> Measure:
        laws = _laws.holding([self._laws], {*_laws.UNIVERSAL, *keeps})
        laws |= _laws.kept(self._laws, _laws.NEGATION.intersection(keeps))
        return self._derived(call, f.preceded(self.expression, view), laws)

    def _on_columns(self, call: str, step: steps.Step, *, every: bool) -> Measure:
        keeps = {"monotone", *_laws.NEGATION}
        if not every and self.domain != "0 and 1" and self._laws.get("consistent"):
            # A row of numbers can be its own negation in just the columns that count.
            keeps.remove("consistent")
        return self._on_rows(call, (step,), keeps)

    def on(self, columns: Iterable[Hashable]) -> Measure:
        """The measure on some columns only: labels of a table, or else positions."""
        if (series := as_series(columns)) is not None:
            columns = series.tolist()
        several = isinstance(columns, Iterable) and not isinstance(columns, str)
        keys = tuple(map(plain, columns if several else [columns]))
        if not keys or any(isinstance(key, bool | slice | list) for key in keys):
            raise ValueError(f"columns is {columns!r}, but must list labels or positions")
        shown = repr(list(keys)) if len(keys) <= 6 else "..."
        return self._on_columns(f".on({shown})", steps.Select(keys), every=False)

    def weighted(self, weights: Iterable[Real] | Mapping[Any, Real]) -> Measure:
        """Each feature's term in every sum times its weight, so that 2 counts it twice.

        `weights` has one for each column, or maps some columns to theirs and leaves the rest at 1.
        """
        used = f.steps_in(self.expression)
        if any(isinstance(s, Rank | Difference | Project) for s in used):
            raise ValueError(
                f"{self.name} makes new features of the columns; to weigh those, call .weighted() "
                "before .ranked(), .differenced() or .projected()"
            )
        if any(isinstance(s, steps.Centre | steps.Normalize) for s in used):
            raise ValueError(
                f"{self.name} normalises rows without regard to weights; scale the columns instead"
            )
        named = isinstance(weights, Mapping)
        if (series := as_series(weights)) is not None:
            named, items = row_labels(weights, series) is not None, list(series.items())
        elif isinstance(weights, Iterable):
            items = list(weights.items() if isinstance(weights, Mapping) else enumerate(weights))
        else:
            raise TypeError(f"weights is {weights!r}, but must hold a number for each column")
        values = tuple(real_number(w, f"weights[{key!r}]", least=0) for key, w in items)
        if not (named or any(values)):
            raise ValueError("weights must include one above 0")
        step = steps.Weigh(values, tuple(plain(key) for key, _ in items) if named else None)
        return self._on_columns(".weighted(...)", step, every=all(values))

    def mapped(self, function: Callable[[Any], Any]) -> Measure:
        """The measure on `function` of each value, such as `numpy.log1p`. It is traced."""
        result = self._on_rows(".mapped(...)", (steps.Map(trace_variables(function, 1)),))
        result.negation = None
        return result

    def normalized(self, p: Real = 2, *, about: str | None = None) -> Measure:
        """The measure on rows scaled to a p-norm of 1. Rows of zeros stay as they are.

        `about` first subtracts each row's "mean", "median", "min" or "max".
        """
        view: f.View = (steps.Normalize(real_number(p, "p", least=1, most=HIGHEST_POWER)),)
        if about is not None:
            about = one_of(about, "about", CENTRES)
            view = (steps.Rescale(), steps.Centre(about), *view)
        odd = self.negation == opposite and about not in ("min", "max")
        call = f".normalized({p:g}{f', about={about!r}' if about else ''})"
        return self._on_rows(
            call, view, ["cosymmetric"] if odd and self._laws.get("cosymmetric") else []
        )

    def ranked(self) -> Measure:
        """The measure on each value's rank in its row, from 1. Ties get their mean rank.

        Returns
        -------
        Measure

        Examples
        --------
        >>> from resemblance import measures as m
        >>> m.manhattan.ranked()([10, 20, 30], [7, 7, 5])
        4.0
        """
        return self._on_rows(".ranked()", (Rank(),))

    def differenced(self) -> Measure:
        """The measure on each feature's change to the next, which compares trends.

        Returns
        -------
        Measure
            It sees one feature fewer. A change has the label of the column that it leads to.

        Examples
        --------
        >>> from resemblance import measures as m
        >>> m.cosine.differenced()([1, 2, 4], [11, 12, 14])
        1.0
        """
        return self._on_linear(".differenced()", Difference())

    def projected(self, matrix: Any) -> Measure:
        """The measure on ``row @ matrix``. Sparse rows are multiplied as they are.

        Parameters
        ----------
        matrix : array_like or table, shape (features, new features)
            If its rows and the features both have labels, they are matched by them.

        Returns
        -------
        Measure

        Examples
        --------
        >>> from resemblance import measures as m
        >>> m.manhattan.projected([[1, 0], [1, 0], [0, 2]])([1, 0, 3], [0, 1, 1])
        4.0
        """
        return self._on_linear(".projected(...)", Project.by(*read_matrix(matrix, "matrix")))

    def _on_linear(self, call: str, step: steps.Step) -> Measure:
        odd = self.negation == opposite and self._laws.get("cosymmetric")
        return self._on_rows(call, (step,), ["cosymmetric"] if odd else [])

    def skip_missing(self, min_shared: Integer = 1, missing_values: Real = np.nan) -> Measure:
        """The measure over the features that both rows know, as if there were no others.

        A distance that is a plain sum, such as `euclidean`, is scaled before any root by features
        over shared features, or rows with many gaps would look near. Measures that rank or
        normalise whole rows are refused.

        Parameters
        ----------
        min_shared : int
            A pair that shares fewer features scores NaN, which ranks last.
        missing_values : float
            A value that is unknown too, beside NaN, None, NA and masked cells. With 0, so are a
            sparse row's absent entries. It is looked for before any transform.

        Returns
        -------
        Measure

        Examples
        --------
        >>> from resemblance import measures as m
        >>> m.jaccard.skip_missing()([1, None, 0, 1], [1, 1, 1, None])
        0.5
        >>> m.cosine.skip_missing(missing_values=0)([3, 4, 0], [3, 0, 4])
        1.0
        """
        least = whole_number(min_shared, "min_shared")
        value = None if is_blank(missing_values) else real_number(missing_values, "missing_values")
        options = [f"min_shared={least}"] * (least != 1)
        options += [] if value is None else [f"missing_values={value:g}"]
        score = over_shared(self.expression, self.kind, least, value)
        laws = _laws.holding([self._laws], ["reflexive", "cosymmetric"])
        return self._derived(f".skip_missing({', '.join(options)})", score, laws)

    def reversed(self) -> Measure:
        """The measure from y to x."""
        return self._derived(".reversed()", f.swapped(self.expression), self._laws)

    def negated(self, *, negation: Negation | None = None) -> Measure:
        """The measure on both rows' negations: S(N(x), N(y)) (proposition 13)."""
        own, chosen = self._under(negation)
        keeps = {"strictly_reflexive", "monotone", *_laws.NEGATION}
        return own._on_rows(".negated()", chosen.steps, keeps)

    # Combining scores

    def symmetrize(self, how: str = "mean") -> Measure:
        """Combine S(x, y) and S(y, x) by "mean", "min", "max", "product" or "geometric"."""
        return self._with(self.reversed(), "symmetrize", how, {})

    def cosymmetrize(self, how: str = "mean", *, negation: Negation | None = None) -> Measure:
        """Combine S(x, y) and S(N(x), N(y)), as `symmetrize` does (proposition 16)."""
        own, _ = self._under(negation)
        laws = {"cosymmetric": True}
        if own._laws.get("consistent") is False and own._laws.get("symmetric"):
            laws["consistent"] = False
        return own._with(own.negated(), "cosymmetrize", how, laws)

    def _with(self, other: Measure, method: str, how: str, laws: _laws.Laws) -> Measure:
        how = one_of(how, "how", HOWS)
        require_meaning(how, self.kind)
        known = _laws.aggregated([self._laws, other._laws], how, self.lower_is_better)
        score = combined([self.expression, other.expression], how)
        return self._derived(f".{method}({how!r})", score, {**known, **laws})

    def correlation(self, *, negation: Negation | None = None) -> Measure:
        """S(x, y) - S(x, N(y)), or D(x, N(y)) - D(x, y) for a dissimilarity (theorem 1).

        The measure must be consistent and co-symmetric; one known not to be is refused.
        """
        self._require_kind("a correlation", *_COMPLEMENTS)
        own, chosen = self._under(negation)
        if own._laws.get("consistent") is False:
            raise ValueError(
                f"{self.name} is not consistent: it finds some rows like their own negation, "
                "which .cosymmetrize() does not cure"
            )
        if own._laws.get("cosymmetric") is False:
            raise ValueError(f"{self.name} is not co-symmetric; call .cosymmetrize() first")
        score = own.expression
        opposed = f.preceded(score, chosen.steps, "y")
        if own._laws.get("cosymmetric") and own._laws.get("symmetric"):
            # Equal in theory; taking both makes the result exactly symmetric.
            opposed = (opposed + f.swapped(opposed)) / 2
        result = opposed - score if own.lower_is_better else score - opposed
        if chosen == opposite:
            # A row and its opposite are as far apart as can be only up to rounding.
            same = Node("equal", score, 0 if own.lower_is_better else 1)
            result = f.where(same * Node("less", 1 - 1e-5, result), 1, result)
        laws = _laws.holding([own._laws], ["cosymmetric"])
        return own._derived(".correlation()", result, laws, "correlation")

    def __and__(self, other: Measure) -> Measure:
        return self._lattice(other, "&", "min", "dissimilarity")

    def __or__(self, other: Measure) -> Measure:
        return self._lattice(other, "|", "max", "similarity")

    def _lattice(self, other: Measure, sign: str, how: str, mixed_kind: str) -> Measure:
        if not isinstance(other, Measure):
            return NotImplemented
        name = f"({self.name} {sign} {other.name})"
        if {self.kind, other.kind} != set(_COMPLEMENTS):
            return joined(name, [self, other], how)
        # Equation 21: the part of the result's kind settles the score of equal rows.
        settling = self if self.kind == mixed_kind else other
        laws = _laws.holding([settling._laws], ["reflexive"])
        score = combined([self.expression, other.expression], how)
        return Measure(name, score, mixed_kind, laws, _shared_negation([self, other]))


def _shared_negation(parts: list[Measure]) -> Negation | None:
    negations = {part.negation for part in parts}
    return negations.pop() if len(negations) == 1 else None


def joined(
    name: str, parts: list[Measure], how: str, weights: list[float] | None = None
) -> Measure:
    """The aggregate of measures of one kind."""
    first = parts[0]
    for part in parts:
        if part.kind != first.kind:
            raise ValueError(
                f"{first.name} is a {first.kind} and {part.name} is a {part.kind}, so their scores "
                "cannot be combined; bring them to one kind with .to_similarity()"
            )
    require_meaning(how, first.kind)
    laws = _laws.aggregated([part.properties for part in parts], how, first.lower_is_better)
    if (negation := _shared_negation(parts)) is None:
        laws = _laws.kept(laws, laws.keys() - _laws.NEGATION)
    score = combined([part.expression for part in parts], how, weights)
    return Measure(name, score, first.kind, laws, negation)
