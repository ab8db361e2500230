"""Belief functions by enumeration.

A mass function is a dict from sets of regions, written as the bits of an integer, to masses.
`whole` is the set of all regions.
"""

import functools
import itertools
import math
import operator
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Masses: TypeAlias = dict[int, float]


def combine(
    sources: Sequence[Masses],
    *,
    rule: str,
    whole: int,
    empty: int = 0,
    named: Callable[[int], int] = int,
) -> Masses:
    """Every rule but "rc" and "mrc". `named` gives the union of the hypotheses that a set names."""
    if rule == "pcr6_sequential":
        return functools.reduce(lambda a, b: combine([a, b], rule="pcr6", whole=whole), sources)
    if rule == "cautious":
        return cautious(sources, whole)
    result: Masses = defaultdict(int)
    if rule == "average":
        for chosen, mass in itertools.chain.from_iterable(source.items() for source in sources):
            result[chosen] += mass / len(sources)
        return dict(result)
    whole &= ~empty
    for choice in itertools.product(*(source.items() for source in sources)):
        sets = [chosen for chosen, _ in choice]
        product = math.prod(mass for _, mass in choice)
        meet, join = functools.reduce(operator.and_, sets, whole), _union(sets) & whole
        if rule == "disjunctive":
            result[join] += product
        elif meet or rule == "conjunctive":
            result[meet] += product
        elif rule == "yager":
            result[whole] += product
        elif rule == "dsmh":
            result[join or _union(map(named, sets)) & whole or whole] += product
        elif rule == "dubois_prade" and join:
            result[join] += product
        elif rule.startswith("pcr"):
            claims = _claims(choice, rule)
            for chosen, claim in claims.items():
                result[chosen] += product * (claim / sum(claims.values()))
    total = sum(result.values()) if rule == "dempster" else 1
    return {chosen: mass / total for chosen, mass in result.items()}


def cautious(sources: Sequence[Masses], whole: int) -> Masses:
    """From the canonical weights of all sets. Masses that are rounding error are left out."""
    logs = []
    for source in sources:
        vector = np.array([float(source.get(a, 0)) for a in range(whole + 1)])
        logs.append(-_over_supersets(np.log(_over_supersets(vector, np.add)), np.subtract))
    least = np.min(logs, axis=0)
    least[whole] = 0
    log_commonalities = -_over_supersets(least, np.add)
    log_commonalities[0] = log_commonalities[1:].max()
    masses = _over_supersets(np.exp(log_commonalities - log_commonalities[0]), np.subtract)[1:]
    return {a: m for a, m in enumerate((masses / masses.sum()).tolist(), 1) if m > 1e-13}


def _union(sets: Iterable[int]) -> int:
    return functools.reduce(operator.or_, sets, 0)


def _claims(choice: Sequence[tuple[int, float]], rule: str) -> Masses:
    gather: Any = math.prod if rule.startswith("pcr5") else sum
    claims = {a: gather(mass for b, mass in choice if a == b) for a, _ in choice}
    while rule.endswith("plus") and _union(claims) in claims:
        del claims[_union(claims)]
    return claims


def pcr6(sources: Sequence[Masses]) -> Masses:
    """Joint PCR6 over a grid of all choices, for at most 63 regions."""
    sets = np.ix_(*(np.array(list(source)) for source in sources))
    masses = np.ix_(*(np.array(list(source.values())) for source in sources))
    meet, product = functools.reduce(operator.and_, sets), math.prod(masses)
    rate = np.where(meet == 0, product / sum(masses), 0)
    targets, amounts = [meet[meet != 0]], [np.asarray(product)[meet != 0]]
    for axis, (chosen, mass) in enumerate(zip(sets, masses, strict=True)):
        targets.append(chosen.ravel())
        amounts.append(mass.ravel() * np.moveaxis(rate, axis, 0).reshape(mass.size, -1).sum(axis=1))
    distinct, places = np.unique(np.concatenate(targets), return_inverse=True)
    totals = np.bincount(places, np.concatenate(amounts))
    return {a: mass for a, mass in zip(distinct.tolist(), totals.tolist(), strict=True) if mass}


def dense_dempster(sources: Sequence[Array]) -> Array:
    """Dempster's rule on vectors of all 2^n masses, by Moebius transforms."""
    masses = _over_supersets(np.prod([_over_supersets(m, np.add) for m in sources], 0), np.subtract)
    masses[0] = 0
    return masses / masses.sum()


def _over_supersets(values: Array, join: np.ufunc) -> Array:
    values = values.copy()
    for region in range(values.size.bit_length() - 1):
        halves = values.reshape(-1, 2, 1 << region)
        join(halves[:, 0], halves[:, 1], out=halves[:, 0])
    return values


def bel(masses: Masses, proposition: int) -> float:
    return sum(mass for a, mass in masses.items() if a and not a & ~proposition)


def pl(masses: Masses, proposition: int) -> float:
    return sum(mass for a, mass in masses.items() if a & proposition)


def commonality(masses: Masses, proposition: int) -> float:
    return sum(mass for a, mass in masses.items() if not proposition & ~a)


def _flags(sets: Iterable[int], regions: int) -> Array:
    packed = b"".join(a.to_bytes(regions // 8 + 1, "little") for a in sets)
    rows = np.frombuffer(packed, np.uint8).reshape(-1, regions // 8 + 1)
    return np.unpackbits(rows, axis=1, count=regions, bitorder="little").astype(float)


def probabilities(masses: Masses, regions: int, epsilon: float | None = None) -> Array:
    """DSmP of each region, or BetP without `epsilon`."""
    flags = weights = _flags(masses, regions)
    if epsilon is not None:
        weights = flags * (np.array([masses.get(1 << r, 0) for r in range(regions)]) + epsilon)
        weights = np.where(weights.any(axis=1, keepdims=True), weights, flags)
    return np.array(list(masses.values())) @ (weights / weights.sum(axis=1, keepdims=True))


def interval_distance(a: Masses, b: Masses, regions: int) -> float:
    """By its definition, over all 2^regions sets."""
    square = 0.0
    for subset in range(1 << regions):
        low, high = bel(a, subset) - bel(b, subset), pl(a, subset) - pl(b, subset)
        square += ((high + low) / 2) ** 2 + ((high - low) / 2) ** 2 / 3
    return math.sqrt(square * 2 ** (1 - regions))


def distances(all_masses: Sequence[Masses], regions: int, *, metric: str) -> Array:
    """The matrix of "interval" or "jousselme" distances, as quadratic forms."""
    sets = list(dict.fromkeys(itertools.chain.from_iterable(all_masses)))
    flags = _flags(sets, regions)
    common = flags @ flags.T
    either = flags.sum(axis=1)[:, None] + flags.sum(axis=1) - common
    if metric == "jousselme":
        form = np.divide(common, either, out=np.ones_like(common), where=either > 0) / 2
    else:
        form = 2 / 3 * 2.0**-either * np.where(common > 0, 2, 1)
    table = np.array([[masses.get(a, 0) for a in sets] for masses in all_masses])
    images = table @ form
    squares = [
        np.einsum("ij,ij->i", table - row, images - image)
        for row, image in zip(table, images, strict=True)
    ]
    return np.sqrt(np.maximum(squares, 0))
