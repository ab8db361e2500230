import functools
import os
import signal
import threading
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

from resemblance import TooLargeError, belief
from resemblance.reference import belief as reference

INTERSECTING = ["conjunctive", "dempster", "yager", "dubois_prade", "dsmh"]
PROPORTIONAL = ["pcr5", "pcr6", "pcr5_plus", "pcr6_plus", "pcr6_sequential"]
ENUMERABLE = [*INTERSECTING, *PROPORTIONAL, "disjunctive", "average"]
FRAMES = [
    *(belief.Frame(range(n)) for n in (1, 2, 3, 7, 20, 63, 64, 65, 128, 300)),
    belief.Frame(range(3), overlaps="all"),
    belief.Frame(range(7), overlaps="all"),
    belief.Frame(range(5), overlaps=[{0, 1}, {1, 2, 3}]),
    belief.Frame(range(70), overlaps=[{i, j} for i in range(70) for j in range(i % 5, i, 5)]),
]


def check(make, sources, rule, empty=(), rel=1e-11):
    frame = sources[0].frame
    options = {
        "whole": frame.all._bits,
        "empty": frame[empty]._bits,
        "named": lambda bits: frame[belief.Proposition(frame, bits).labels]._bits,
    }
    plain = list(map(make.plain, sources))
    expected = reference.combine(plain, rule=rule, **options)
    if not expected:
        with pytest.raises(ValueError, match="total conflict"):
            belief.combine(sources, rule=rule, empty=empty)
        return
    result = belief.combine(sources, rule=rule, empty=empty)
    make.assert_same(result, expected, rel)
    if result.conflict is not None:
        clash = reference.combine(plain, rule="conjunctive", **options).get(0, 0)
        assert result.conflict == pytest.approx(clash, abs=1e-13)


@pytest.mark.parametrize("rule", ENUMERABLE)
def test_rule_matches_enumeration(rule, make, isa):
    for frame in FRAMES:
        for counts in ([4], [1, 3], [9, 17], [3, 5, 4], [2, 3, 1, 2, 3]):
            check(make, make.masses(frame, counts, skew=make.rng.choice([1, 30])), rule)


@pytest.mark.parametrize("rule", INTERSECTING)
def test_rule_with_propositions_found_empty(rule, make):
    for frame in FRAMES[2:]:
        for counts in ([4], [2, 2], [6, 7], [3, 4, 3], [2, 2, 2, 2]) * 2:
            sources = make.masses(frame, counts, pool=4)
            empty = [p for p in list(sources[0])[:2] if len(p) < len(frame.all) / 2]
            check(make, sources, rule, empty)


@pytest.mark.parametrize("rule", ["conjunctive", "dsmh", "disjunctive", "pcr6"])
@pytest.mark.parametrize("size", [9, 16, 40, 130])
def test_many_focal_sets(rule, size, make, isa):
    check(make, make.masses(belief.Frame(range(size)), [65, 70], pool=size), rule)


@pytest.mark.parametrize("rule", ENUMERABLE)
@pytest.mark.parametrize("reliability", [[1, 1, 1], [0.9, 1, 0.2], [0, 0.5, 1], [1 - 1e-15] * 3])
def test_probabilities_discounted_or_not(rule, reliability, make):
    frame = belief.Frame(range(5))
    for count, skew in [(2, 1), (3, 1), (3, 20)]:
        rows = make.rng.random((count, 5)) ** skew * [1, 1, 0, 1, 1]
        sources = [
            frame.mass(row / row.sum()).discount(r)
            for row, r in zip(rows, reliability, strict=False)
        ]
        check(make, sources, rule, rel=1e-9)


def test_probabilities_on_a_wide_frame_reach_the_array_kernels(rng):
    frame, P = belief.Frame(range(3000)), rng.dirichlet(np.full(3000, 0.3), 20)
    for rule in ["pcr6", "dempster", "rc", "mrc", "average"]:
        result = belief.combine(map(frame.mass, P), rule=rule)
        np.testing.assert_allclose(
            result.betp().of_regions, belief.fuse(P, rule=rule).masses, 1e-12
        )
    sources = [frame.mass(row).discount(0.8) for row in P]
    expected = belief.fuse(P, rule="pcr6", reliability=0.8).ignorance
    assert belief.combine(sources, rule="pcr6")[frame.all] == pytest.approx(expected)


@pytest.mark.parametrize("rule", ["yager", "pcr6"])
@pytest.mark.parametrize("reliability", [1, 0.9])
def test_small_probabilities_keep_their_digits(rule, reliability, make):
    frame, rows = belief.Frame(range(12)), make.rng.random((3, 12)) ** 25
    sources = [frame.mass(row / row.sum()).discount(reliability) for row in rows]
    result = belief.combine(sources, rule=rule)
    expected = reference.combine(list(map(make.plain, sources)), rule=rule, whole=frame.all._bits)
    make.assert_same(result, expected, 1e-9)


@pytest.mark.parametrize("rule", ["yager", "pcr6"])
@pytest.mark.parametrize("doubt", [0, 1e-13])
def test_ignorance_does_not_come_from_rounding(rule, doubt, make):
    frame = belief.Frame(range(3))
    sure = frame.mass([1 - doubt, doubt, 0])
    for r in np.linspace(0.1, 0.9, 9):
        for other in ([0, 0.3, 0.7], [1, 0, 0]):
            check(make, [sure, frame.mass(other).discount(r), sure], rule, rel=1e-9)


def test_a_vacuous_source_counts_on_a_wide_frame(make):
    frame = belief.Frame(range(1000))
    sources = [
        frame.mass({0: 0.3, 1: 0.7}),
        frame.mass({frame.all: 1}),
        frame.mass({1: 0.5, 2: 0.5}),
    ]
    check(make, sources, "pcr6")


@pytest.mark.parametrize("rule", ["rc", "mrc"])
@pytest.mark.parametrize("reliability", [1, 0.3])
def test_coarsening_takes_dsmp_and_splits_overlaps(rule, reliability, make):
    frame = belief.Frame(range(4), overlaps=[{0, 1}])
    sources = [mass.discount(reliability) for mass in make.masses(frame, [4, 5, 3])]
    plain = list(map(make.plain, sources))
    ignorance = np.array([[masses.pop(frame.all._bits, 0)] for masses in plain])
    regions = np.array([reference.probabilities(masses, 5, 1e-3) for masses in plain])
    P = regions[:, :4] + np.outer(regions[:, 4], [0.5, 0.5, 0, 0]) + ignorance / 4
    expected = belief.fuse(P, rule=rule)
    result = belief.combine(sources, rule=rule)
    assert [result[i] for i in frame] == pytest.approx(expected.masses)


@pytest.mark.parametrize("rule", ["rc", "mrc"])
def test_coarsening_does_not_undo_a_discount(rule):
    frame = belief.Frame(["a", "b"])
    sources = [frame.mass([0.7, 0.3]), frame.mass([0.01, 0.99]).discount(0.01)]
    assert belief.combine(sources, rule=rule)["a"] == pytest.approx(0.644, abs=5e-4)


@pytest.mark.parametrize(("size", "counts"), [(3, [4] * 9), (5, [7] * 7), (6, [5, 30, 9, 11, 13])])
@pytest.mark.parametrize("skew", [1, 12])
def test_joint_pcr6_as_an_integral(size, counts, skew, make, isa):
    frame = belief.Frame(range(size))
    dense = [make.scattered(frame, count).to_dense() ** skew for count in counts]
    sources = [belief.Mass.from_dense(frame, masses / masses.sum()) for masses in dense]
    expected = reference.pcr6(list(map(make.plain, sources)))
    make.assert_same(belief.combine(sources, rule="pcr6"), expected)


def test_joint_pcr6_as_an_integral_on_a_wide_frame(make):
    narrow, wide = belief.Frame([7, 64, 100, 299]), belief.Frame(range(300))
    sources = [make.scattered(narrow, 6) for _ in range(40)]
    result = belief.combine([wide.mass(mass.to_dict()) for mass in sources], rule="pcr6")
    assert result.to_dict() == pytest.approx(belief.combine(sources, rule="pcr6").to_dict(), 1e-12)


def test_joint_pcr6_of_200_sources_in_any_order(make):
    frame = belief.Frame(range(5))
    sources = [make.scattered(frame, 8) for _ in range(200)]
    expected = make.plain(belief.combine(sources, rule="pcr6"))
    for _ in range(3):
        shuffled = [sources[i] for i in make.rng.permutation(200)]
        make.assert_same(belief.combine(shuffled, rule="pcr6"), expected, 1e-12)


def test_joint_pcr6_of_1000_sources_on_pairs_of_hypotheses(rng):
    frame, P = belief.Frame(range(8)), rng.dirichlet(np.ones(4), 1000)
    pairs = [(0, 1), (2, 3), (4, 5), (6, 7)]
    result = belief.combine([frame.mass(dict(zip(pairs, p, strict=True))) for p in P], rule="pcr6")
    np.testing.assert_allclose(list(result.values()), belief.fuse(P, rule="pcr6").masses, 1e-11)


@pytest.mark.parametrize(
    ("rule", "size", "counts"),
    [("pcr6", 14, [2000, 1500]), ("pcr6", 8, [30] * 60), ("pcr5_plus", 6, [9] * 5)],
)
def test_threads_do_not_change_a_result(rule, size, counts, make):
    sources = [make.scattered(belief.Frame(range(size)), count) for count in counts]
    assert belief.combine(sources, rule=rule, threads=1) == belief.combine(
        sources, rule=rule, threads=3
    )


def test_dempster_lets_a_set_recover_from_below_the_range_of_floats(make):
    frame = belief.Frame(range(6))
    a, b, c = (0, 1), (2, 3), (3, 4, 5)
    for_a = frame.mass({a: 1, b: 1e-90, c: 3e-170})
    for_b = frame.mass({a: 1e-90, b: 0.7, c: 0.3})
    for sources in ([for_a] * 4 + [for_b] * 4, [for_a] * 7 + [frame.mass({(2, 3, 4): 1})]):
        exact = [{k: Fraction(v) for k, v in make.plain(mass).items()} for mass in sources]
        step = lambda x, y: reference.combine([x, y], rule="dempster", whole=63)  # noqa: E731
        make.assert_same(belief.combine(sources, rule="dempster"), functools.reduce(step, exact))


def conjoined_pair_by_pair(a, b):
    result = np.zeros(len(a))
    held = np.flatnonzero(b)
    for x in np.flatnonzero(a):
        result += np.bincount(x & held, a[x] * b[held], len(a))
    return result


@pytest.mark.parametrize("size", [6, 7, 8, 9, 10, 13])
@pytest.mark.parametrize("shape", ["even", "sparse", "skewed", "top-heavy", "large sets only"])
def test_dense_masses_keep_small_masses_and_exact_zeros(size, shape, rng, isa):
    frame, sizes = belief.Frame(range(size)), np.bitwise_count(np.arange(1 << size)).astype(int)
    factor = {
        "even": lambda: 1,
        "sparse": lambda: rng.random(1 << size) < 0.25,
        "skewed": lambda: rng.random(1 << size) ** 60,
        "top-heavy": lambda: 1e-8 ** (size - sizes),
        "large sets only": lambda: sizes > size * 0.55,
    }[shape]
    a, b = (rng.random(1 << size) * factor() * (sizes > 0) for _ in range(2))
    if size > 10:
        a *= rng.random(1 << size) < 0.3
    a, b = a / a.sum(), b / b.sum()
    sources = [belief.Mass.from_dense(frame, masses) for masses in (a, b)]
    result = belief.combine(sources, rule="conjunctive")
    np.testing.assert_allclose(result.to_dense(), conjoined_pair_by_pair(a, b), 1e-9)


def test_dense_masses_in_nearly_total_conflict(rng):
    frame, sets = belief.Frame(range(12)), np.arange(1 << 12)
    a, b = (rng.random(1 << 12) * np.where(sets & half, 1e-40, 1) for half in (63, 63 << 6))
    a[0] = b[0] = 0
    sources = [belief.Mass.from_dense(frame, masses / masses.sum()) for masses in (a, b)]
    expected = conjoined_pair_by_pair(a, b)[1:]
    found = belief.combine(sources, rule="dempster").to_dense()[1:]
    np.testing.assert_allclose(found, expected / expected.sum(), 1e-9)


def test_many_dense_sources(make):
    frame = belief.Frame(range(9))
    sources = [make.scattered(frame, 511) for _ in range(150)]
    chained = functools.reduce(lambda a, b: belief.combine([a, b], rule="dempster"), sources)
    found = belief.combine(sources, rule="dempster").to_dense()
    np.testing.assert_allclose(found, chained.to_dense(), 1e-9, 1e-280)


def all_but_one(size):
    frame = belief.Frame(range(size))
    return [frame.mass({~frame[i]: 0.25, frame.all: 0.75}) for i in frame]


@pytest.mark.parametrize("size", [20, 70])
def test_a_million_focal_sets(size):
    result = belief.combine(all_but_one(size)[-20:], rule="conjunctive")
    assert len(result) == len(result.to_frame()) == 1 << 20
    assert result[tuple(range(size - 3))] == pytest.approx(0.25**3 * 0.75**17)
    assert result.pl(size - 1) == pytest.approx(0.75)
    assert len(repr(result)) < 2000


def test_a_combination_past_a_limit_is_refused(make):
    sources = [make.scattered(belief.Frame(range(5)), 8) for _ in range(11)]
    with pytest.raises(TooLargeError, match="1e9 ways.*'pcr6'"):
        belief.combine(sources, rule="pcr5")
    with pytest.raises(TooLargeError, match="intersections.*'pcr6_sequential' or 'mrc'"):
        belief.combine(make.masses(belief.Frame(range(60)), [60] * 9, pool=60), rule="pcr6")
    dense = belief.Mass.from_dense(belief.Frame(range(18)), np.arange(2**18) / 2**17 / (2**18 - 1))
    with pytest.raises(TooLargeError, match="2e10 pairs"):
        belief.combine([dense, dense], rule="pcr6")


@pytest.mark.parametrize("rule", ["dempster", "disjunctive", "dsmh", "pcr6", "pcr5_plus"])
def test_too_many_focal_sets_are_refused(rule, rng):
    frame, sets = belief.Frame(range(60)), rng.random((2, 5000, 60)) < 0.5
    sources = [frame.mass(pd.DataFrame(flags).assign(mass=1 / 5000)) for flags in sets]
    with pytest.raises(TooLargeError, match="8388608 focal sets.*'mrc'"):
        belief.combine(sources, rule=rule)


def test_focal_sets_that_keep_doubling_are_refused():
    with pytest.raises(TooLargeError, match="8388608 focal sets"):
        belief.combine(all_but_one(40), rule="yager")


def test_many_choices_with_few_results_are_not_refused():
    result = belief.combine(all_but_one(30)[-18:] * 2, rule="conjunctive")
    assert len(result) == 1 << 18
    assert result.pl(29) == pytest.approx(0.75**2)


def test_ctrl_c_stops_a_combination(make):
    sources = [make.scattered(belief.Frame(range(5)), 7) for _ in range(10)]
    timer = threading.Timer(0.05, os.kill, [os.getpid(), signal.SIGINT])
    with pytest.raises(KeyboardInterrupt):
        timer.start()
        belief.combine(sources, rule="pcr5", threads=1)
    timer.join()
    assert sum(belief.combine(sources, rule="pcr6").values()) == pytest.approx(1)


def test_progress_shows_a_bar(make, capsys):
    belief.combine(make.masses(FRAMES[3], [3, 3]), rule="yager", progress=True)
    assert "100%" in capsys.readouterr().err


def test_bad_arguments():
    frame = belief.Frame(["a", "b", "c"])
    a, b = frame.mass({"a": 1}), frame.mass({"b": 1})
    open_world = belief.combine([a, b], rule="conjunctive")
    lossy = belief.combine([frame.mass({"a": 0.5, "b": 0.5}), a], rule="dubois_prade", empty=["a"])
    assert lossy.to_dict() == {"b": 0.5}
    other = belief.Frame(["b", "a", "c"]).mass({"a": 1})
    for masses, options, error, message in [
        ([a, b], {"rule": "dempster"}, ValueError, "total conflict.*pcr6"),
        ([a, other], {"rule": "pcr6"}, ValueError, r"masses\[1\] is on another frame"),
        ([a, {"a": 1}], {"rule": "pcr6"}, TypeError, r"masses\[1\] must be a mass function"),
        (a, {"rule": "pcr6"}, TypeError, "list of mass functions"),
        ([], {"rule": "pcr6"}, ValueError, "at least one"),
        ([a, b], {"rule": "pcr7"}, ValueError, "pcr7.*'pcr6'"),
        ([a, b], {"rule": "pcr6", "empty": ["c"]}, ValueError, "does not take empty=.*dsmh"),
        ([a, b], {"rule": "dsmh", "empty": [frame.all]}, ValueError, "whole frame"),
        ([a, b], {"rule": "dsmh", "empty": ["d"]}, KeyError, "'d' is not among"),
        ([a, open_world], {"rule": "pcr6"}, ValueError, r"masses\[1\] has mass on the empty set"),
        ([lossy, b], {"rule": "yager"}, ValueError, "less than 1.*normalize"),
    ]:
        with pytest.raises(error, match=message):
            belief.combine(masses, **options)


@pytest.mark.parametrize("rule", [*INTERSECTING, "disjunctive", "average"])
def test_a_source_with_mass_on_the_empty_set(rule, make):
    frame = FRAMES[3]
    open_world = frame.mass({frame.empty: 0.2, (0, 1): 0.5, 2: 0.3})
    check(make, [open_world, *make.masses(frame, [4, 3])], rule)
    check(make, [open_world, open_world], rule)
