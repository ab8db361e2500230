"""Which laws a measure obeys on given rows."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from .. import relations
from .._inputs import Array, InputError, Integer, as_frame, as_series
from .._machine import require_memory
from .._storage import stored
from ..engine import BareMeasure, paired, pairwise
from ..engine import formula as f
from ..engine.names import refuse_as_measure
from ..engine.rows import Rows
from ..engine.steps import Map
from ._laws import PROPERTIES
from ._measure import Measure
from ._negations import Negation
from ._numeric import least_similarity
from ._sums import rows, total

if TYPE_CHECKING:
    import pandas as pd

_ROUNDING = 1e-9
_HUGE = 1e299
_RUN = 1 << 20
_OF_ORDER_ALONE = ("symmetric", "cosymmetric", "monotone", "min_transitive", "ultrametric")
# The most that a law of two rows, and one of three, holds at a time.
_BYTES_PER_PAIR, _BYTES_PER_PAIR_OF_TRIPLES = 36, 72


@stored("measures.Verdict")
@dataclass(frozen=True)
class Verdict:
    """Whether a law `holds`, or None where it does not apply, for the `reason` given.

    `counterexample` holds the positions of rows that break it.
    """

    holds: bool | None
    counterexample: tuple[int, ...] | None = None
    reason: str = ""

    def __bool__(self) -> bool:
        return bool(self.holds)


def _unless(broken: Array) -> Verdict:
    if not broken.any():
        return Verdict(True)
    return Verdict(False, tuple(map(int, np.unravel_index(np.argmax(broken), broken.shape))))


def _require_measure(measure: object) -> None:
    if not isinstance(measure, Measure):
        refuse_as_measure(measure)


def _require_room(rows: int, bytes_per_pair: int, what: str) -> None:
    require_memory(
        bytes_per_pair * rows**2, f"{what} on {rows:,} rows", "pass a sample of the rows"
    )


def _keys(measure: BareMeasure, X: Any, threads: Integer | None) -> Array:
    """Every pair's score, negated if need be so that higher is better."""
    scores = np.asarray(pairwise(X, measure=measure, dtype=np.float64, threads=threads))
    if np.isinf(scores).any():
        scores = scores.clip(-_HUGE, _HUGE)  # Equal infinities would differ by NaN.
    return -scores if measure.lower_is_better else scores


def _largest_finite(keys: Array) -> float:
    finite = (keys > -_HUGE) & (keys < _HUGE)
    return max(keys.max(initial=0, where=finite), -keys.min(initial=0, where=finite))


def _with_negation(measure: BareMeasure, negation: Negation, X: Any) -> Array | pd.Series:
    """The score from each row to its own negation."""
    opposed = BareMeasure(f.preceded(measure.expression, negation.steps, "y"), measure.kind)
    return paired(X, X, measure=opposed, dtype=np.float64)


def _is_own_negation(negation: Negation, X: Any) -> Array:
    is_fixed = f.Node("equal", f.variable(0), negation.transform.formula)
    # Either way the map keeps zeros, as sparse rows need.
    if negation.transform.keeps_zeros:
        score = f.is_zero(total(f.Row("x", (Map(f.is_zero(is_fixed)),))))
    else:
        fixed = f.Row("x", (Map(is_fixed),))
        score = f.Node("equal", total(fixed), f.width(fixed))
    return np.asarray(paired(X, X, measure=BareMeasure(score, "similarity"), dtype=np.float64)) > 0


@stored("measures.Report")
class Report(Mapping[str, Verdict]):
    """A `Verdict` for each property, worked out when it is first asked for."""

    def __init__(
        self, measure: Measure, X: Any, negation: Negation | None, threads: Integer | None
    ):
        self._measure, self._X, self._negation, self._threads = measure, X, negation, threads
        _require_room(Rows(X, "X", measure=measure).count, _BYTES_PER_PAIR, "checking laws")
        self._keys = _keys(measure, X, threads)
        self._verdicts: dict[str, Verdict] = {}
        self._sign = -1 if measure.lower_is_better else 1
        self._best = 0 if measure.lower_is_better else 1
        self._worst = {"similarity": 0, "distance": None}.get(measure.kind, -1)
        is_bounded = measure.kind not in ("distance", "score")
        self._slack: Any = _ROUNDING * max(_largest_finite(self._keys), is_bounded)

    def _to_state(self) -> dict[str, Any]:
        tables = (
            table for table in (as_frame(self._X, "X"), as_series(self._X)) if table is not None
        )
        return {
            "measure": self._measure,
            "X": next(tables, self._X),
            "negation": self._negation,
            "threads": self._threads,
            "verdicts": self._verdicts,
        }

    @classmethod
    def _from_state(cls, *, verdicts: dict[str, Verdict], **arguments: Any) -> Report:
        report = cls(**arguments)
        report._verdicts.update(verdicts)
        return report

    def __iter__(self) -> Iterator[str]:
        return iter(PROPERTIES)

    def __len__(self) -> int:
        return len(PROPERTIES)

    def __getitem__(self, name: str) -> Verdict:
        if name not in PROPERTIES:
            raise KeyError(f"{name!r} is no property; use one of {', '.join(PROPERTIES)}")
        if name not in self._verdicts:
            self._verdicts[name] = self._verdict(name)
        return self._verdicts[name]

    def _verdict(self, name: str) -> Verdict:
        bounded = name in ("normal", "consistent") or name.endswith("_transitive")
        if bounded and self._worst is None:
            return Verdict(None, reason="a distance has no worst score")
        if self._measure.kind == "score" and name not in _OF_ORDER_ALONE:
            return Verdict(None, reason="a score has no best or worst value")
        try:
            verdict: Verdict = getattr(self, f"_{name}")()
        except MemoryError:
            raise
        except (InputError, ValueError) as error:
            # The rows have no negation, or the law compares columns that hold no numbers.
            return Verdict(None, reason=str(error))
        return verdict

    def __repr__(self) -> str:
        def line(name: str, verdict: Verdict) -> str:
            if verdict.holds is None:
                return f"{name:<23}does not apply: {verdict.reason}"
            return f"{name:<23}{'holds' if verdict else f'fails at rows {verdict.counterexample}'}"

        return "\n".join(line(*item) for item in self.items())

    def _symmetric(self) -> Verdict:
        return _unless(np.abs(self._keys - self._keys.T) > self._slack)

    def _reflexive(self) -> Verdict:
        return _unless(self._best - np.diagonal(self._keys) > self._slack)

    def _strictly_reflexive(self) -> Verdict:
        if not self["reflexive"]:
            return self["reflexive"]
        unequal = _keys(least_similarity, self._X, self._threads) == 0
        return _unless(unequal & (self._keys >= self._best - 1e-15 * self._best))

    def _normal(self) -> Verdict:
        if np.isnan(self._keys).all():
            return Verdict(None, reason="no pair has a score")
        keys = np.nan_to_num(self._keys, nan=np.inf)
        least = keys.min()
        if least <= self._worst + self._slack:
            return Verdict(True)
        return Verdict(False, _unless(keys == least).counterexample, "this is the worst pair")

    def _consistent(self) -> Verdict:
        _, negation = self._measure._under(self._negation)
        keys = self._sign * np.asarray(_with_negation(self._measure, negation, self._X))
        broken = keys > self._worst + self._slack
        if broken.any():
            # A row that is its own negation is excused.
            broken &= ~_is_own_negation(negation, self._X)
        return _unless(broken)

    def _cosymmetric(self) -> Verdict:
        keys = _keys(self._measure.negated(negation=self._negation), self._X, self._threads)
        return _unless(np.abs(keys - self._keys) > self._slack)

    def _monotone(self) -> Verdict:
        _require_room(len(self._keys), _BYTES_PER_PAIR_OF_TRIPLES, "checking monotony")
        surplus = BareMeasure(f.fold("surplus", *rows()), "distance")
        below = _keys(surplus, self._X, self._threads) == 0
        # Composing finds, for each x and z, the costliest first or second step of a chain x, y, z.
        costs, far = np.nan_to_num(-self._keys, nan=-1e300), 1e300
        for order in (below, below.T):
            steps, links = np.where(order, costs, -far), np.where(order, far, -far)
            for first, second in ((steps, links), (links, steps)):
                dearest = relations.compose(first, second, threads=self._threads)
                if ends := _unless(dearest + self._keys > self._slack).counterexample:
                    middle = np.argmax(np.minimum(first[ends[0]], second[:, ends[1]]))
                    return Verdict(False, (ends[0], int(middle), ends[1]))
        return Verdict(True)

    def _similarities(self) -> Array:
        """The keys on [0, 1]."""
        worst: Any = self._worst
        if worst is None:
            # An infinite distance need only exceed the sum of any two others.
            worst = max(np.nanmin(self._keys, initial=0), -3 * _largest_finite(self._keys)) or -1
        return np.clip((self._keys - worst) / (self._best - worst), 0, 1)

    def _transitive(self, tnorm: str) -> Verdict:
        _require_room(len(self._keys), _BYTES_PER_PAIR_OF_TRIPLES, "checking transitivity")
        relation = self._keys if tnorm == "min" else self._similarities()
        scored = np.flatnonzero(~np.isnan(np.diagonal(relation)))
        part = relation[np.ix_(scored, scored)]
        if (undefined := np.isnan(part)).any():
            # An undefined pair neither links two rows nor needs a link.
            links = np.where(undefined, np.nanmin(part) if tnorm == "min" else 0, part)
            chains = relations.compose(links, links, tnorm=tnorm, threads=self._threads)
            ends = _unless(chains > part + (tnorm != "min") * _ROUNDING).counterexample
            if ends is None:
                return Verdict(True)
            join = {"min": np.minimum, "product": np.multiply, "lukasiewicz": np.add}[tnorm]
            middle = int(np.argmax(join(links[ends[0]], links[:, ends[1]])))
            return Verdict(False, tuple(scored[[ends[0], middle, ends[1]]].tolist()))
        triple = relations.intransitive_triple(part, tnorm=tnorm, threads=self._threads)
        return (
            Verdict(True) if triple is None else Verdict(False, tuple(scored[[*triple]].tolist()))
        )

    def _ultrametric(self) -> Verdict:
        return self._transitive("min")

    def _triangle(self) -> Verdict:
        return self._transitive("lukasiewicz")

    def _product_transitive(self) -> Verdict:
        return self._transitive("product")

    def _min_transitive(self) -> Verdict:
        return self["ultrametric"]

    def _lukasiewicz_transitive(self) -> Verdict:
        return self["triangle"]


def check(
    measure: Measure, X: Any, *, negation: Negation | None = None, threads: Integer | None = None
) -> Report:
    """Test a measure's laws on the rows `X`, with a counterexample for each that fails.

    The laws are stated for a similarity S. They apply to a dissimilarity through 1 - D and to a
    correlation through (1 + s) / 2; to a score, only those that need no best or worst value. NaN
    scores are passed over. All allow for rounding, except the two under the minimum.

    | Property | Law | Counterexample |
    |---|---|---|
    | `symmetric` | S(x, y) = S(y, x) | (x, y) |
    | `reflexive` | S(x, x) = 1 | (x,) |
    | `strictly_reflexive` | and S(x, y) < 1 for unequal rows | (x, y) |
    | `normal` | some pair scores 0 | the worst pair |
    | `consistent` | S(x, N(x)) = 0, unless x = N(x) | (x,) |
    | `cosymmetric` | S(N(x), N(y)) = S(x, y) | (x, y) |
    | `monotone` | S(x, z) ≤ min(S(x, y), S(y, z)) if x ≤ y ≤ z or x ≥ y ≥ z | (x, y, z) |
    | `min_transitive`, `product_transitive` | S(x, z) ≥ T(S(x, y), S(y, z)) | (x, y, z) |
    | `lukasiewicz_transitive` | the same | (x, y, z) |
    | `triangle`, `ultrametric` | the inequality, for a distance or for 1 - S | (x, y, z) |
    """
    _require_measure(measure)
    return Report(measure, X, negation, threads)


def same_order(
    first: Measure, second: Measure, X: Any, *, threads: Integer | None = None
) -> Verdict:
    """Whether two measures rank the pairs of rows in `X` alike, best first (section 8.1).

    A counterexample (x, y, u, v) names two pairs that they order differently.
    """
    for measure in (first, second):
        _require_measure(measure)
    count = Rows(X, "X", measure=first).count
    _require_room(count, _BYTES_PER_PAIR, "comparing two orders")
    keys = [_keys(measure, X, threads).ravel() for measure in (first, second)]
    sizes = np.array([[_largest_finite(key)] for key in keys])
    for cells in _ascending(keys[0], ~np.isnan(keys[1])):
        ranked = np.array([key[cells] for key in keys])
        rise = np.diff(ranked)
        no_rise = rise <= 1e-12 * np.abs(ranked[:, 1:])
        clear = np.abs(rise) > 1e-7 * sizes
        broken = (clear[0] & no_rise[1]) | (clear[1] & no_rise.any(axis=0))
        if broken.any():
            at = int(broken.argmax())
            return Verdict(
                False, (*divmod(int(cells[at]), count), *divmod(int(cells[at + 1]), count))
            )
    return Verdict(True)


def _ascending(values: Array, wanted: Array) -> Iterator[Array]:
    """The wanted positions by rising value, without NaN, in runs that overlap by one.

    Sorting one range of values at a time takes little memory, and lets Ctrl-C through.
    """
    sample = np.sort(values[:: len(values) // 4096 | 1])
    ranges = min(len(values) // _RUN + 1, 64)
    cuts = np.unique(sample[~np.isnan(sample)][:: len(sample) // ranges + 1][1:])
    last = np.empty(0, np.intp)
    for low, high in itertools.pairwise([-np.inf, *cuts, np.inf]):
        cells = np.flatnonzero(wanted & (values >= low) & (values < high))
        cells = cells[np.argsort(values[cells])]
        for start in range(0, len(cells), _RUN):
            run = np.append(last, cells[start : start + _RUN])
            last = run[-1:]
            yield run


@overload
def entropy(measure: Measure, X: Array, *, negation: Negation | None = None) -> Array: ...
@overload
def entropy(
    measure: Measure, X: object, *, negation: Negation | None = None
) -> Array | pd.Series: ...
def entropy(measure: Measure, X: object, *, negation: Negation | None = None) -> Array | pd.Series:
    """How like its own negation each row is: S(x, N(x)) (section 11.2)."""
    _require_measure(measure)
    measure._require_kind("entropy", "similarity")
    return _with_negation(measure, measure._under(negation)[1], X)
