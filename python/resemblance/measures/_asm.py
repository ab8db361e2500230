"""3p-ASM: αC / (αC + γX + βY), in its crisp, fuzzy and vector forms."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from .._inputs import Real, one_of, real_number
from .._storage import stored
from ..engine import BareMeasure
from ..engine.formula import Node
from ._aggregate import aggregate
from ._laws import laws
from ._measure import Measure
from ._negations import one_minus
from ._sums import (
    DIFFERENCES,
    crisp_parts,
    fuzzy_parts,
    fuzzy_parts_from_totals,
    ratio,
    vector_parts,
)

FORMS = ("crisp", "fuzzy", "vector")
# The rounding of a row's total reaches the score times the weight of a difference over `common`.
_MOST_MAGNIFIED = 128
_NUMBERS = ("common", "x_only", "y_only", "error", "symmetric_error", "constant_error")


@stored("measures.PairParts")
class PairParts(NamedTuple):
    """A 3p-ASM's three sums for one pair, before they are weighted."""

    common: float
    x_only: float
    y_only: float


@lru_cache
def _measures_of_parts(score: Node) -> list[BareMeasure]:
    # A difference of totals is good enough for the ratio, but cancels on its own.
    parts = fuzzy_parts("bounded") if score.args[1].op == "subtract" else score.args
    return [BareMeasure(part, "distance") for part in parts]


@stored("measures.ASM")
class ASM(Measure):
    """A 3p-ASM.

    Attributes
    ----------
    common, x_only, y_only : float
        The weights α, γ and β.
    error, symmetric_error, constant_error : float or None
        If `fit_asm` made it, the root mean squared error over the judged cells: its own, that of
        the best weights with γ = β, and that of one constant score.
    """

    error: float | None = None
    symmetric_error: float | None = None
    constant_error: float | None = None

    def __init__(
        self,
        form: str,
        common: Real,
        x_only: Real,
        y_only: Real,
        *,
        difference: str = "bounded",
        name: str = "",
    ) -> None:
        form = one_of(form, "form", FORMS)
        self.common = real_number(common, "common", above=0)
        self.x_only = real_number(x_only, "x_only", least=0)
        self.y_only = real_number(y_only, "y_only", least=0)
        weights = self.common, self.x_only, self.y_only
        if min(w for w in weights if w) < 1e-20 * max(weights):
            raise ValueError(f"the weights {weights} differ by more than a factor of 1e20")
        complement = one_of(difference, "difference", DIFFERENCES) == "complement"
        if complement and form != "fuzzy":
            raise ValueError(f"difference='complement' is for form='fuzzy', not {form!r}")
        if form != "fuzzy":
            parts = crisp_parts() if form == "crisp" else vector_parts()
        elif complement or max(weights) > _MOST_MAGNIFIED * self.common:
            parts = fuzzy_parts("complement" if complement else "bounded")
        else:
            parts = fuzzy_parts_from_totals()
        arguments = "common={:g}, x_only={:g}, y_only={:g}".format(*weights)
        arguments += ", difference='complement'" * complement
        super().__init__(
            name or f"{form}_asm({arguments})",
            ratio(parts, *weights),
            "similarity",
            _asm_laws(form, complement, *weights),
            None if form == "vector" else one_minus,
        )

    def _to_state(self) -> dict[str, Any]:
        return super()._to_state() | {name: getattr(self, name) for name in _NUMBERS}

    @classmethod
    def _from_state(cls, **state: Any) -> "ASM":
        measure = cls.__new__(cls)
        vars(measure).update({name: state.pop(name) for name in _NUMBERS})
        Measure.__init__(measure, **state)
        return measure

    def __repr__(self) -> str:
        if self.error is None:
            return super().__repr__()
        return (
            f"{super().__repr__()[:-1]}; error {self.error:.3g}, against "
            f"{self.symmetric_error:.3g} for symmetric weights and "
            f"{self.constant_error:.3g} for a constant>"
        )

    def parts(self, x: Any, y: Any) -> PairParts:
        """The sums behind the score from row `x` to row `y`, before they are weighted.

        Parameters
        ----------
        x, y : row
            As for a call of the measure itself.

        Returns
        -------
        named tuple
            The floats `common`, `x_only` and `y_only`.

        Examples
        --------
        >>> from resemblance import measures as m
        >>> m.fuzzy_jaccard.parts([3, 1, 0], [1, 1, 4])
        PairParts(common=2.0, x_only=2.0, y_only=4.0)
        """
        return PairParts(*(float(part(x, y)) for part in _measures_of_parts(self.expression)))


def _asm_laws(
    form: str, complement: bool, common: float, x_only: float, y_only: float
) -> dict[str, bool]:
    known = {"symmetric": x_only == y_only, "normal": True}
    if not (x_only or y_only):
        return known
    if form != "vector":
        known |= {"consistent": form == "crisp", "cosymmetric": False}
    if complement:
        return known | laws(fails="reflexive")
    known |= {"reflexive": True, "strictly_reflexive": bool(x_only and y_only)}
    known["monotone"] = form != "vector"
    if form != "vector" and x_only == y_only:
        known |= {"lukasiewicz_transitive": x_only >= common, "product_transitive": False}
    return known


def crisp_asm(*, common: Real, x_only: Real, y_only: Real) -> ASM:
    """3p-ASM on sets.

    Parameters
    ----------
    common, x_only, y_only : float
        The weights α of the features in both rows, γ of those in x alone and β of those in y
        alone. Only their ratios matter; α must be above 0.
    """
    return ASM("crisp", common, x_only, y_only)


def fuzzy_asm(*, common: Real, x_only: Real, y_only: Real, difference: str = "bounded") -> ASM:
    """3p-ASM on non-negative rows, with C = Σ min(x, y) and the weights of `crisp_asm`.

    `difference` is "bounded", X = Σ max(x - y, 0), or "complement", X = Σ min(x, 1 - y), which
    needs values up to 1 and is not reflexive.
    """
    return ASM("fuzzy", common, x_only, y_only, difference=difference)


def vector_asm(*, common: Real, x_only: Real, y_only: Real) -> ASM:
    """3p-ASM on non-negative rows, with C = x·y, X = Σ max(x - y, 0)² and `crisp_asm`'s weights."""
    return ASM("vector", common, x_only, y_only)


def tversky(*, x_only: Real, y_only: Real) -> ASM:
    """Tversky's index: `crisp_asm` with `common` 1. RDKit calls the weights alpha and beta."""
    return ASM("crisp", 1, x_only, y_only, name=f"tversky(x_only={x_only}, y_only={y_only})")


def bashon(
    groups: Iterable[Iterable[Hashable]] | Mapping[Hashable, Iterable[Hashable]],
    *,
    common: Real,
    x_only: Real,
    y_only: Real,
    weights: Sequence[Real] | None = None,
) -> Measure:
    """Bashon's model: the weighted mean of a bounded `fuzzy_asm` on each group of columns.

    Each group holds the memberships of one feature, which is itself a fuzzy set. `groups` is a
    list of them, or a dict by feature.
    """
    each = fuzzy_asm(common=common, x_only=x_only, y_only=y_only)
    groups = groups.values() if isinstance(groups, Mapping) else groups
    result = aggregate([each.on(group) for group in groups], weights=weights)
    result.name = each.name.replace("fuzzy_asm(", "bashon(..., ")
    return result
