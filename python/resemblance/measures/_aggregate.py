"""Several measures as one."""

from collections.abc import Iterable, Mapping
from fractions import Fraction

from .._inputs import Real, one_of, real_number
from ..engine.formula import simple_fraction
from ..engine.names import refuse_as_measure
from ._combining import HOWS
from ._measure import Measure, joined


def aggregate(
    measures: Iterable[Measure], *, how: str = "mean", weights: Iterable[Real] | None = None
) -> Measure:
    """Combine measures of one kind (Batyrshin, proposition 14).

    Parameters
    ----------
    how : {"mean", "min", "max", "product", "geometric"}
    weights : sequence of float, optional
        One for each measure, for "mean" and "geometric". Only their ratios matter.
    """
    parts, how = list(measures), one_of(how, "how", HOWS)
    if not parts:
        raise ValueError("measures is empty, but there must be one at least")
    for i, part in enumerate(parts):
        if not isinstance(part, Measure):
            refuse_as_measure(part, f"measures[{i}]")
    name = f"aggregate([{', '.join(part.name for part in parts)}], how={how!r}"
    if weights is None:
        return joined(f"{name})", parts, how)
    if how not in ("mean", "geometric"):
        raise ValueError(f"weights have no meaning with how={how!r}")
    if isinstance(weights, Mapping):
        raise TypeError(f"weights is {weights!r}, but must list a number for each part, in order")
    values = [real_number(w, f"weights[{i}]", least=0) for i, w in enumerate(weights)]
    if len(values) != len(parts) or not any(values):
        raise ValueError(f"weights is {values}, but must be {len(parts)} numbers, not all 0")
    used = [part for part, w in zip(parts, values, strict=True) if w]
    # As fractions, so that the weights 0.1 and 0.3 become those of 1 and 3.
    fractions = [simple_fraction(w) or Fraction(w) for w in values if w]
    greatest = max(fractions)
    shares = [float(w / greatest) for w in fractions]
    return joined(f"{name}, weights={values})", used, how, shares)
