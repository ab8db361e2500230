"""What a query can ask of a column."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, NoReturn

import pandas as pd

from .._inputs import from_arrow, is_blank, plain, real_number, true_or_false
from .._inputs.values import DURATION, NUMBER, as_number, as_real, key_of, kind_of
from .._storage import stored


@stored("cases.Criterion")
@dataclass(frozen=True, slots=True, repr=False)
class Criterion:
    """A wish about one column, made by `at_least`, `equal` and the like.

    `~criterion` scores 1 less its score, and if it is hard, keeps the cases that it would remove;
    `~has` keeps those with none of the tags. A blank fails either way.
    """

    name: str
    values: tuple[Any, ...]
    hard: bool
    scale: Any = None
    order: tuple[Any, ...] | None = None
    # For the criteria that list values: the score of each.
    scores: tuple[float, ...] | None = None
    sep: str | None = None
    negated: bool = False

    def __invert__(self) -> "Criterion":
        return replace(self, negated=not self.negated)

    def __or__(self, other: object) -> NoReturn:
        raise TypeError(
            "criteria are not joined by | or &; use one_of([...]) for any of several values, or "
            "give the column a list of criteria"
        )

    __and__ = __or__

    def __repr__(self) -> str:
        shown = [repr(plain(value)) for value in self.values]
        if self.name == "one_of":
            shown = [f"[{', '.join(shown)}]"]
        elif self.name in ("similar", "related"):
            shown[1:] = ["..."]
        options = {"scale": self.scale, "order": self.order, "sep": self.sep, "hard": self.hard}
        shown += [f"{option}={value!r}" for option, value in options.items() if value]
        return f"{'~' * self.negated}{self.name}({', '.join(shown)})"


def at_least(value: Any, *, scale: Any = None, order: Any = None, hard: bool = False) -> Criterion:
    """Score 1 from `value` up, and v / value below it: a surplus neither helps nor hurts.

    This is the measure of Amroush, "Proposing a similarity measure in case based reasoning for
    products selection" (ICAART 2012).

    Parameters
    ----------
    value : number, date, duration or level
    scale : number or duration, optional
        Fall linearly to 0 over this distance instead. A ratio needs a true zero, so give a scale
        for years, dates, temperatures and negative values.
    order : sequence, optional
        The column's levels from lowest to highest; an ordered Categorical brings its own. Levels
        are one apart, and the default scale is the distance from the first to the last.
    hard : bool
        Remove the cases that miss the criterion or have no value.
    """
    return _made("at_least", hard, scale, order, value)


def at_most(value: Any, *, scale: Any = None, order: Any = None, hard: bool = False) -> Criterion:
    """Score 1 up to `value`, and value / v above it. The options are those of `at_least`."""
    return _made("at_most", hard, scale, order, value)


def between(
    low: Any, high: Any, *, scale: Any = None, order: Any = None, hard: bool = False
) -> Criterion:
    """Score 1 from `low` to `high`, as `at_least` below and as `at_most` above."""
    return _made("between", hard, scale, order, low, high)


def near(value: Any, *, scale: Any, order: Any = None, hard: bool = False) -> Criterion:
    """Score max(0, 1 - abs(v - value) / scale), the traditional measure.

    `hard` removes the cases that lie beyond the scale. `order` is as for `at_least`.
    """
    if scale is None:
        raise TypeError("near needs a scale: the distance at which the score reaches 0")
    return _made("near", hard, scale, order, value)


def equal(value: Any, *, hard: bool = False) -> Criterion:
    """Score 1 for `value` and 0 otherwise. Text matches whatever its case and outer spaces."""
    return _made("equal", hard, None, None, value)


def one_of(values: Iterable[Any], *, hard: bool = False) -> Criterion:
    """Score 1 for any of `values` and 0 otherwise, matching as `equal` does."""
    return scoring("one_of", [(value, 1.0) for value in _several(values, "values")], hard)


def has(*tags: Any, sep: str | None = None, hard: bool = False) -> Criterion:
    """Score the share of `tags` that a cell holds, matching each as `equal` does.

    Parameters
    ----------
    *tags
        The wanted values. A cell is a list, tuple, set or array of them, or just one.
    sep : str, optional
        What joins the tags in cells of text, such as "|".
    hard : bool
        Remove the cases that lack any of the tags.

    Returns
    -------
    Criterion

    Examples
    --------
    >>> import pandas as pd
    >>> from resemblance import cases
    >>> base = cases.CaseBase(pd.DataFrame({"genres": ["Comedy", "Drama|Comedy", "War"]}))
    >>> base.retrieve({"genres": cases.has("comedy", "drama", sep="|")}).scores.to_dict()
    {1: 1.0, 0: 0.5, 2: 0.0}
    """
    if not tags:
        raise TypeError("has needs at least one tag")
    if sep is not None and not (isinstance(sep, str) and sep):
        raise ValueError(f"sep is {sep!r}, but must be text such as '|'")
    tags = tuple(map(from_arrow, tags))
    for tag in tags:
        if pd.api.types.is_list_like(tag):
            raise TypeError(f"has takes each tag by itself, not {tag!r:.80}; write has(*tags)")
        if sep and isinstance(tag, str) and sep in tag:
            raise ValueError(
                f"the tag {tag!r} contains sep; write has(*{tag.split(sep)}, sep={sep!r})"
            )
    distinct = {key_of(one_value(tag, "has")): tag for tag in tags}
    return Criterion("has", tuple(distinct.values()), true_or_false(hard, "hard"), sep=sep)


def contains(text: str, *, hard: bool = False) -> Criterion:
    """Score 1 for a cell that has `text` anywhere in it, whatever the case and outer spaces.

    Parameters
    ----------
    text : str
        Taken as it is written, not as a pattern.
    hard : bool
        Remove the other cases.

    Returns
    -------
    Criterion

    Examples
    --------
    >>> import pandas as pd
    >>> from resemblance import cases
    >>> base = cases.CaseBase(pd.DataFrame({"memory": ["1TB HDD", "256GB SSD"]}))
    >>> base.retrieve({"memory": cases.contains("ssd")}).scores.to_dict()
    {1: 1.0, 0: 0.0}
    """
    if not isinstance(text := one_value(text, "contains"), str):
        raise TypeError(f"contains takes text, not {plain(text)!r}; for other values, use equal")
    return Criterion("contains", (text,), true_or_false(hard, "hard"))


def as_criteria(given: Any, column: Any) -> list[Criterion]:
    """A query's entry for that column. Plain text stands for `equal`."""
    if isinstance(given, str):
        return [equal(given)]
    several = [*given] if isinstance(given, list | tuple) else [given]
    if several and all(isinstance(criterion, Criterion) for criterion in several):
        return several
    raise TypeError(
        f"query[{column!r}] is {plain(given)!r}, but must be a criterion such as equal(...), "
        "one_of([...]) or at_most(...), or a list of criteria"
    )


def one_value(value: Any, name: str) -> Any:
    value = from_arrow(value)
    if pd.api.types.is_list_like(value):
        several = "a list of criteria" if name in ("contains", "related") else "one_of or has"
        raise TypeError(f"{name} takes one value, not {value!r}; for several, use {several}")
    if is_blank(value):
        raise ValueError(f"{name} was given the blank {plain(value)!r}; leave the criterion out")
    return value


def _several(values: Any, name: str) -> tuple[Any, ...]:
    if not pd.api.types.is_list_like(values):
        raise TypeError(f"{name} must be a list, not {values!r}")
    return tuple(map(from_arrow, values))


def scoring(name: str, scored: Iterable[tuple[Any, float]], hard: Any) -> Criterion:
    pairs = list(scored)
    values = tuple(one_value(value, name) for value, _ in pairs)
    return Criterion(
        name, values, true_or_false(hard, "hard"), scores=tuple(score for _, score in pairs)
    )


def _made(*arguments: Any) -> Criterion:
    """`_checked`, but the same object as before for the same arguments, so it compiles once."""
    try:
        return _remembered(*arguments)
    except TypeError:
        # A list cannot be remembered. If an argument is at fault, this says which.
        pass
    return _checked(*arguments)


def _checked(name: str, hard: Any, scale: Any, order: Any, *values: Any) -> Criterion:
    if name == "equal":
        return scoring(name, [(values[0], 1.0)], hard)
    values = tuple(one_value(value, name) for value in values)
    if kind_of(scale) == NUMBER:
        real_number(as_real(scale), "scale", above=0)
    elif scale is not None and not as_number(scale, DURATION) > 0:
        raise ValueError(f"scale is {scale!r}, but must be a positive number or duration")
    if order is not None:
        if isinstance(order, set | frozenset):
            raise TypeError("order must be a list from lowest to highest, not a set")
        order = _several(order, "order")
        if len(set(map(key_of, order))) < len(order):
            raise ValueError(f"order is {list(order)}, which names a level twice")
    return Criterion(name, values, true_or_false(hard, "hard"), scale, order)


_remembered = lru_cache(maxsize=256, typed=True)(_checked)
