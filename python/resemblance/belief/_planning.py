"""What a rule does with given lists of sets, worked out once for all cells.

Which products belong together follows from the sets alone. Where each group of products goes is
then asked of the rule itself, by combining sources that are certain of one set each.
"""

import functools
import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, NoReturn, TypeAlias

import numpy as np

from .._core.grids import Step
from .._jobs import ONE_THREAD
from .._machine import TooLargeError
from ._bitsets import integers_of
from ._kernels import COARSENING, PROPORTIONAL, combined, named_by
from ._programs import FIRST_CONSTANT, ONE, SECOND_CONSTANT, Pairs, Program, Writer
from ._reading import on_sets
from ._venn import Venn

Sets: TypeAlias = tuple[int, ...]
# For each set, the register that holds its mass, or the products that add up to it.
Registers: TypeAlias = dict[int, int]
Terms: TypeAlias = dict[int, Pairs]

# The limits on the sets reached besides single regions, and on the pairs of two sources.
MOST_SETS, MOST_PAIRS = 1 << 14, 1 << 20
_MOST_STEPS = 1 << 23
# With more pairs, the PCR kernels for one cell are the faster.
_MOST_POOLED_PAIRS = 1 << 12
# With more pairs of single regions, running sums find their conflict sooner.
_MOST_SINGLE_PAIRS = 36


class Plan(NamedTuple):
    sets: Sets
    # It gives a plane for each set and then the conflict. None if each cell needs the rule itself.
    program: Program | None
    finds_conflict: bool = False
    # Whether mass can be lost, as Dubois and Prade's rule loses it.
    loses: bool = False


class _Outcome(NamedTuple):
    terms: Terms
    conflict: Pairs | None
    drops: bool = False


@functools.lru_cache(maxsize=64)
def plan_combination(
    frame: Venn, rule: str, sources: tuple[Sets, ...], ruled_out: int, vacuous: bool
) -> Plan:
    if (reached := _sets_without_program(frame, rule, sources)) is not None:
        return Plan(tuple(sorted(reached)), None)
    writer = Writer(list(map(len, sources)))
    given = [dict(zip(*pair, strict=True)) for pair in zip(sources, writer.inputs, strict=True)]
    terms, conflict, drops = _apply(writer, frame, rule, given, ruled_out)
    masses = {bits: writer.products(pairs) for bits, pairs in terms.items()}
    rescales = rule in ("dempster", "average")
    if rescales or drops:
        rest = frame.all._bits ^ ruled_out if vacuous and drops else None
        masses, dead = _guarded(writer, masses, rescales, rest)
        conflict = conflict and conflict + dead
    sets = tuple(sorted(masses))
    results = [*map(masses.__getitem__, sets), writer.products(conflict or [])]
    return Plan(sets, writer.finish(results), conflict is not None, drops and not rescales)


@functools.lru_cache(maxsize=256)
def plan_update(
    frame: Venn, rule: str, state: Sets, scan: Sets, decays: bool, vacuous: bool
) -> Plan:
    """The state keeps its sets, and new ones follow. The constants are the decay and 1 less it."""
    if (sets := _sets_without_program(frame, rule, (state, scan))) is not None:
        return Plan((*state, *sorted(sets.difference(state))), None)
    writer = Writer([len(state), len(scan)])
    old, new = (
        dict(zip(*pair, strict=True)) for pair in zip((state, scan), writer.inputs, strict=True)
    )
    whole = frame.all._bits
    for bits, mass in old.items() if decays else ():
        rest = [(SECOND_CONSTANT, ONE)] if bits == whole else []
        old[bits] = writer.products([(mass, FIRST_CONSTANT), *rest])
    terms, _, drops = _apply(writer, frame, rule, [old, new], 0)
    masses = {bits: writer.products(terms.get(bits, [])) for bits in (*state, *terms)}
    # Every rule is rescaled, since rounding would build up over a long stream.
    masses, _ = _guarded(writer, masses, True, whole if vacuous and drops else None)
    return Plan(tuple(masses), writer.finish(list(masses.values())))


def _guarded(
    writer: Writer, masses: Registers, rescales: bool, rest: int | None
) -> tuple[Registers, Pairs]:
    """A cell with no mass left fails, or gives 1 to the set `rest`. The terms for that 1 follow."""
    total = writer.total(list(masses.values()))
    scale = writer.step(Step.reciprocal, total)
    terms = {bits: [(mass, scale if rescales else ONE)] for bits, mass in masses.items()}
    dead = []
    if rest is None:
        writer.step(Step.require_positive, total)
    else:
        dead = [(writer.step(Step.is_zero, total), ONE)]
        terms[rest] = terms.get(rest, []) + dead
    # Twice, so that a conflict which rounding left below 1 is cut back to exactly 1.
    return {bits: writer.products(pairs) for bits, pairs in terms.items()}, dead * 2


def _apply(
    writer: Writer, frame: Venn, rule: str, sources: list[Registers], ruled_out: int
) -> _Outcome:
    if rule in PROPORTIONAL:
        terms, conflict = _redistribute(writer, sources)
        return _Outcome(terms, None if rule == "pcr6_sequential" else conflict)
    if rule != "average":
        return _multiply(writer, frame, rule, sources, ruled_out)
    terms = defaultdict(list)
    for bits, mass in itertools.chain.from_iterable(source.items() for source in sources):
        terms[bits].append((mass, ONE))
    return _Outcome(terms, None)


def _redistribute(writer: Writer, sources: list[Registers]) -> tuple[Terms, Pairs]:
    """PCR, two sources at a time. Any empty set that they list has no mass."""
    terms: Terms = {bits: [(mass, ONE)] for bits, mass in sources[0].items()}
    conflict: Pairs = []
    for source in sources[1:]:
        so_far = {bits: writer.products(pairs) for bits, pairs in terms.items()}
        terms, conflict = defaultdict(list), []
        for (left, a), (right, b) in itertools.product(so_far.items(), source.items()):
            if left & right:
                terms[left & right].append((a, b))
            elif left and right:
                pooled = writer.step(Step.pooled, a, b)
                terms[left].append((a, pooled))
                terms[right].append((b, pooled))
                conflict.append((a, b))
    return terms, conflict


def _multiply(
    writer: Writer, frame: Venn, rule: str, sources: list[Registers], ruled_out: int
) -> _Outcome:
    """The rules that send each product of one mass from every source to a single set."""
    # Products are grouped by the intersection of their sets' keys, and each group has an example.
    groups: Terms = {}
    examples: dict[int, frozenset[int]] = {}
    for number, source in enumerate(sources):
        keyed: Terms = defaultdict(list)
        chosen: dict[int, frozenset[int]] = {}
        for bits, mass in source.items():
            key = _key(frame, rule, bits, ruled_out)
            keyed[key].append((mass, ONE))
            chosen[key] = frozenset([bits])
        if number:
            left, right = (
                {key: writer.products(pairs) for key, pairs in side.items()}
                for side in (groups, keyed)
            )
            keyed, origins = _conjoin(writer, left, right, rule)
            chosen = {key: examples[a] | chosen[b] for key, (a, b) in origins.items()}
        groups, examples = keyed, chosen
        if len(writer.steps) > _MOST_STEPS:
            _refuse(rule, "each cell would take millions of products")

    certain = functools.cache(lambda bits: on_sets(frame, [bits], np.ones(1)))
    terms: Terms = defaultdict(list)
    conflict: Pairs = []
    drops = False
    for key, pairs in groups.items():
        if rule != "disjunctive" and (met := key & frame.all._bits):
            terms[met] += pairs
            continue
        result = combined(frame, rule, list(map(certain, examples[key])), ruled_out, ONE_THREAD)
        missed = (writer.products(pairs), ONE)
        conflict.append(missed)
        drops |= not result.masses
        for target in integers_of(result.masses.sets()):
            terms[target].append(missed)
    return _Outcome(terms, None if rule == "disjunctive" else conflict, drops)


def _key(frame: Venn, rule: str, bits: int, ruled_out: int) -> int:
    """All that a rule asks of a set. A union is tracked as the intersection of complements."""
    allowed = frame.all._bits ^ ruled_out
    if rule == "disjunctive":
        return allowed & ~bits
    key = bits & allowed
    if rule in ("dubois_prade", "dsmh"):
        named = named_by(frame, bits) if rule == "dsmh" and not key else 0
        key |= (allowed & ~bits | (allowed & ~named) << frame._size) << frame._size
    return key


def _conjoin(
    writer: Writer, left: Registers, right: Registers, rule: str
) -> tuple[Terms, dict[int, tuple[int, int]]]:
    """The products of each intersection, and a pair of keys that has it."""
    terms: Terms = defaultdict(list)
    origins = {}
    for a, b in _pairs(left, right, rule):
        terms[a & b].append((left[a], right[b]))
        origins[a & b] = a, b
        if len(terms) > MOST_SETS + len(left) + len(right):
            _refuse_sets(rule)
    singles = _singles(left), _singles(right)
    if _are_many(*singles):
        origins[0] = next((a, b) for a, b in itertools.product(*singles) if a != b)
        for own, other in ((left, right), (right, left)):
            before = writer.products([])
            for key in sorted({*singles[0], *singles[1]}):
                if key in own:
                    terms[0].append((own[key], before))
                if key in other:
                    before = writer.total([before, other[key]])
    return terms, origins


def _singles(sets: Iterable[int]) -> list[int]:
    return [bits for bits in sets if bits.bit_count() == 1]


def _are_many(left: Sequence[int], right: Sequence[int]) -> bool:
    return len(left) * len(right) > _MOST_SINGLE_PAIRS


def _pairs(left: Iterable[int], right: Iterable[int], rule: str) -> Iterator[tuple[int, int]]:
    """All pairs but those of different single regions, if there are many such."""
    singles = _singles(left), _singles(right)
    unions = [[bits for bits in side if bits.bit_count() != 1] for side in (left, right)]
    if len(unions[0]) * len(list(right)) + len(singles[0]) * len(unions[1]) > MOST_PAIRS:
        _refuse(rule, f"two of its sources have more than {MOST_PAIRS:,} pairs of sets")
    yield from itertools.product(unions[0], right)
    yield from itertools.product(singles[0], unions[1])
    if _are_many(*singles):
        yield from ((bits, bits) for bits in sorted(set(singles[0]).intersection(singles[1])))
    else:
        yield from itertools.product(*singles)


def _sets_without_program(frame: Venn, rule: str, sources: tuple[Sets, ...]) -> set[int] | None:
    """The sets that the rule can reach, if it must run on each cell, and else None."""
    if rule in COARSENING:
        return set(map(frame._hypothesis, range(len(frame))))
    if rule not in (*PROPORTIONAL, "cautious"):
        return None

    def meets(left: set[int], right: Iterable[int]) -> set[int]:
        found = {a & b for a, b in _pairs(left, right, rule)} - {0}
        if len(found) > MOST_SETS + frame._size:
            _refuse_sets(rule)
        return found

    given = set().union(*sources) - {0}
    if rule == "cautious":
        reached = {frame.all._bits, *_singles(given)}
        for bits in given - reached:
            reached |= meets(reached, [bits])
        return reached
    in_turn = rule == "pcr6_sequential" or len(sources) <= 2
    reached, most_pairs = set(sources[0]), 0
    for source in sources[1:]:
        most_pairs = max(most_pairs, len(reached) * len(source))
        reached = meets(reached, source).union(*([reached, source] if in_turn else []))
    return None if in_turn and most_pairs <= _MOST_POOLED_PAIRS else (reached | given) - {0}


def _refuse_sets(rule: str) -> NoReturn:
    _refuse(rule, f"it reaches more than {MOST_SETS:,} sets, which every cell would have to hold")


def _refuse(rule: str, why: str) -> NoReturn:
    smaller = "'yager', " if rule in ("dubois_prade", "dsmh") else ""
    raise TooLargeError(
        f"rule={rule!r} is refused for these arrays: {why}; use fewer sets, or "
        f"rule={smaller}'mrc' or 'average', which reach few new ones"
    )
