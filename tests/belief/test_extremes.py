"""Masses near and below the range of a float, and stored ones that are damaged."""

import contextlib
import functools
import json
import pickle
from fractions import Fraction

import numpy as np
import pytest

from resemblance import belief
from resemblance.belief import Frame, Mass
from resemblance.reference import belief as reference

TWO = Frame(["a", "b"])
REOPENINGS = {
    "as it is": lambda mass: mass,
    "discount": lambda mass: mass.discount(1),
    "frame.mass": lambda mass: mass.frame.mass(mass),
    "pickle": lambda mass: pickle.loads(pickle.dumps(mass)),
    "JSON": lambda mass: Mass.from_json(mass.to_json()),
}


def folded(sources, rule, between=lambda mass: mass):
    return functools.reduce(lambda a, b: belief.combine([between(a), b], rule=rule), sources)


def exact(mass):
    """The masses as fractions, read by the documented format."""
    stored = json.loads(mass.to_json())
    exponents = stored["exponents"] or [0] * len(stored["masses"])
    return {
        mass.frame[labels]._bits: Fraction(mantissa) * Fraction(2) ** exponent
        for labels, mantissa, exponent in zip(
            stored["sets"], stored["masses"], exponents, strict=True
        )
    }


def faint_pair(frame, a, b):
    """Certain of `a`, but for 1e-600 on `b`."""
    return belief.combine([frame.mass({a: 1, b: 1e-200})] * 3, rule="dempster")


@pytest.mark.parametrize("between", REOPENINGS.values(), ids=REOPENINGS)
@pytest.mark.parametrize(
    ("frame", "a", "b"),
    [
        (TWO, "a", "b"),
        (Frame(range(4)), (0, 1), (2, 3)),
        (Frame(range(99)), 98, 3),
        (Frame(range(99)), 98, (0, 70)),
    ],
)
def test_folding_dempsters_rule_equals_one_call(frame, a, b, between):
    sources = [frame.mass({a: 0.99, b: 0.01})] * 170 + [frame.mass({a: 0.01, b: 0.99})] * 200
    for mass in (folded(sources, "dempster", between), belief.combine(sources, rule="dempster")):
        assert mass[b] == 1 and mass[a] == pytest.approx(99.0**-30, rel=1e-11, abs=0)


def test_a_faint_mass_reads_as_0_and_yet_survives():
    mass = faint_pair(TWO, "a", "b")
    assert mass.to_dict() == {"a": 1} and len(mass) == 1 and mass.pl("b") == 0
    assert mass == TWO.mass([1, 0]) and belief.distance(mass, TWO.mass([1, 0])) == 0
    assert mass.condition("b").to_dict() == {"b": 1}
    clash = belief.combine([mass, TWO.mass([0, 1])], rule="conjunctive")
    assert clash.to_dict() == {(): 1} and clash.normalize().to_dict() == {"b": 1}
    assert float(exact(mass.discount(1e-300))[2] * 10**900) == pytest.approx(1)
    frame = Frame(range(3))
    nested = belief.combine([frame.mass({(0, 1): 1, 0: 1e-300, 1: 3e-300})] * 2, rule="average")
    assert nested.discount(1e-200).dsmp(0).of_regions == pytest.approx([0.25, 0.75, 0])


@pytest.mark.parametrize(
    "rule", ["conjunctive", "dempster", "yager", "dubois_prade", "dsmh", "disjunctive", "average"]
)
@pytest.mark.parametrize("size", [3, 70])
@pytest.mark.parametrize("probabilities", [False, True])
def test_faint_masses_match_exact_fractions(rule, size, probabilities, make):
    frame = Frame(range(size))
    for _ in range(10):
        sources = []
        for shape in make.masses(frame, [4, 4, 4], pool=3 if size == 3 else 5):
            keys = (
                [0, 1, size - 1, frame.all][: make.rng.integers(3, 5)]
                if probabilities
                else list(shape)
            )
            stored = json.loads(frame.mass(dict.fromkeys(keys, 1 / len(keys))).to_json())
            exponents = -make.rng.choice([60, 499, 501, 1000, 1030, 1074, 1500, 4000], len(keys))
            masses, top = make.rng.uniform(0.5, 1, len(keys)), make.rng.integers(len(keys))
            masses[top], exponents[top] = 1, 0
            stored |= {"masses": masses.tolist(), "exponents": exponents.tolist()}
            sources.append(Mass.from_json(json.dumps(stored)))
        expected = reference.combine(list(map(exact, sources)), rule=rule, whole=frame.all._bits)
        if expected:
            result = belief.combine(sources, rule=rule)
            found = exact(result)
            assert list(found) == sorted(expected)
            assert [float(found[a] / expected[a]) for a in found] == pytest.approx(
                [1] * len(found), 1e-12
            )
            assert all(exact(reopen(result)) == found for reopen in REOPENINGS.values())
        for other in ("pcr6", "pcr5_plus", "pcr6_sequential", "mrc"):
            assert sum(belief.combine(sources, rule=other).values()) == pytest.approx(1)


def test_a_mass_combined_with_itself_without_end():
    for keys in ([0, 1], [(0, 1), 2]):
        mass = Frame(range(3)).mass(dict(zip(keys, [0.9, 0.1], strict=True)))
        for _ in range(100):
            mass = REOPENINGS["JSON"](belief.combine([mass] * 3, rule="dempster"))
        assert mass[keys[0]] == mass.condition(keys[1])[keys[1]] == 1


def test_many_wide_probabilities_need_no_sets(rng):
    frame, P = Frame(range(65536)), rng.dirichlet(np.full(65536, 0.1), 12)
    result = belief.combine([frame.mass(row).discount(0.9) for row in P], rule="dempster")
    expected = belief.fuse(P, rule="dempster", reliability=0.9)
    np.testing.assert_allclose(result.betp(), expected.probabilities, 1e-11)
    assert result.conflict == pytest.approx(expected.conflict, 1e-12)
    assert len(pickle.dumps(result)) < 2e6


@pytest.mark.parametrize("metric", ["interval", "jousselme"])
@pytest.mark.parametrize("keys", [[0, 1], [(0, 1), (1, 2)]])
@pytest.mark.parametrize("gap", [1e-9, 1e-20, 1e-250])
def test_tiny_distances_keep_their_digits(metric, keys, gap):
    frame = Frame(range(4))
    unit = belief.distance(*(frame.mass({key: 1}) for key in keys), metric=metric)
    near = [frame.mass({3: 1 - gap, key: gap}) for key in keys]
    for found in (
        belief.distance(*near, metric=metric),
        belief.distances(near * 9, metric=metric)[0, 1],
    ):
        assert found == pytest.approx(gap * unit, rel=1e-9, abs=0)


def test_large_sets_are_told_apart():
    frame = Frame(range(1300))
    a, b = (frame.mass({range(start, start + 1200): 1}) for start in (0, 1))
    # 2/3 (2 * 2^-1200 + 2 * 2^-1200 - 4 * 2^-1201), by the closed form.
    assert belief.distance(a, b) == pytest.approx((4 / 3) ** 0.5 * 2.0**-600, rel=1e-12, abs=0)
    assert a.decide("interval").best == tuple(range(1200))
    assert a.decide("interval", among=[1250, 5]).best == (5,)


STORED = [
    faint_pair(TWO, "a", "b"),
    Frame(range(70)).mass({(1, 69): 0.5, 3: 0.5}),
    belief.combine([Frame(["a", "b"], "all").mass([0.5, 0.5])], rule="dubois_prade", empty="a"),
]


def assert_sound(mass):
    assert sum(mass.values()) <= 1.00001 and all(p <= mass.frame.all for p in mass)
    assert sum(belief.combine([mass.normalize()] * 2, rule="pcr6").values()) == pytest.approx(1)
    assert sum(mass.betp().of_regions) == pytest.approx(1, abs=1e-5) and repr(mass)


@pytest.mark.parametrize("mass", STORED)
def test_a_damaged_pickle_gives_a_mass_function_or_an_error(mass):
    restore, (name, state) = mass.__reduce__()
    for key, part in state.items():
        damaged = [None, 10**400, -1.0, "a", np.zeros(0), np.zeros((1, 3), np.uint64), Frame([0])]
        if isinstance(part, np.ndarray):
            for flip in np.packbits(np.eye(8 * part.nbytes, dtype=bool), axis=1):
                damaged.append(part.copy())
                damaged[-1].reshape(-1).view(np.uint8)[:] ^= flip
        for wrong in damaged:
            try:
                restored = restore(name, state | {key: wrong})
            except ValueError as error:
                assert "damaged" in str(error)
            else:
                assert_sound(restored)


def with_each_part_replaced(document, wrong):
    yield wrong
    if isinstance(document, dict | list):
        for key in list(document if isinstance(document, dict) else range(len(document)))[:9]:
            for part in with_each_part_replaced(document[key], wrong):
                copy = document.copy()
                copy[key] = part
                yield copy


@pytest.mark.parametrize("mass", STORED)
def test_damaged_json_gives_a_mass_function_or_a_value_error(mass):
    numbers = [0, 1, -1, 2**63, -(2**63), 10**400, -(10**400), 1e308, 5e-324, np.nan, np.inf]
    for wrong in [*numbers, None, True, "", "all", "\ud800", [], [[]], {}, {"a": 1}, [10**400]]:
        for document in with_each_part_replaced(json.loads(mass.to_json()), wrong):
            opened = None
            with contextlib.suppress(ValueError):
                opened = Mass.from_json(json.dumps(document))
            if opened is not None and opened.pl(opened.frame.all):
                assert_sound(opened)
    for text in (b"\xff\xfe\x00", "[" * 10**5, "1" * 10**4):
        with pytest.raises(ValueError, match="not valid JSON"):
            Mass.from_json(text)


@pytest.mark.parametrize("rule", ["pcr5", "pcr6", "pcr5_plus", "pcr6_plus", "pcr6_sequential"])
@pytest.mark.parametrize("sets", [[1, 2, 4, 7], range(1, 8)])
def test_small_shares_of_conflict_keep_their_digits(rule, sets, make):
    frame = Frame(range(3))
    for count in [2, 3, 4] * 5:
        dense = np.zeros((count, 8))
        for row in dense:
            row[make.rng.choice(sets, 3, replace=False)] = 10.0 ** -make.rng.choice(
                [0, 4, 17, 30], 3
            )
        sources = [Mass.from_dense(frame, row / row.sum()) for row in dense]
        expected = reference.combine(list(map(exact, sources)), rule=rule, whole=7)
        found = belief.combine(sources, rule=rule).to_dense()
        np.testing.assert_allclose(
            found, [float(expected.get(a, 0)) for a in range(8)], 2e-9, 1e-150
        )
