import itertools
from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import binom

from resemblance import belief
from resemblance.reference import belief as by_enumeration
from resemblance.reference import fusion as reference

RULES = ["pcr6", "pcr6_sequential", "rc", "mrc", "dempster", "yager", "average"]
EXAMPLE = [[0.1, 0.2, 0.3, 0.3, 0.1], [0.4, 0, 0.1, 0.1, 0.4], [0, 0.1, 0.5, 0.4, 0]]


def sources(rng, shape, zeros=0.0):
    P = rng.random(shape) * (rng.random(shape) >= zeros)
    P[..., 0] += 0.01
    return P / P.sum(axis=-1, keepdims=True)


def reliabilities(rng, shape):
    return np.clip(rng.uniform(-0.3, 1.3, shape), 0, 1)


def assert_as_reference(P, rule, reliability=None, atol=1e-12):
    result = belief.fuse(P, rule=rule, reliability=reliability)
    masses, ignorance = reference.fuse(P, rule=rule, reliability=reliability)
    assert_allclose(result.masses, masses, rtol=0, atol=atol, equal_nan=False)
    assert_allclose(result.ignorance, ignorance, rtol=0, atol=atol)
    assert_allclose(result.conflict, reference.conflict(P, reliability=reliability), 0, atol)
    assert_allclose(result.probabilities.sum(axis=-1), 1, rtol=0, atol=1e-13)
    assert result.masses.min() >= 0


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("rc", [0.0808, 0.1797, 0.3692, 0.3007, 0.0696]),
        ("mrc", [0.0833, 0.0318, 0.3586, 0.4430, 0.0833]),
        ("pcr6_sequential", [0.1173, 0.0464, 0.4037, 0.3152, 0.1173]),
        ("pcr6", [0.1667, 0.0592, 0.3381, 0.2693, 0.1667]),
    ],
)
def test_worked_example(isa, rule, expected):
    assert_allclose(belief.fuse(EXAMPLE, rule=rule).masses, expected, atol=5e-5)
    assert_allclose(belief.fuse([EXAMPLE] * 9, rule=rule).masses, [expected] * 9, atol=5e-5)
    assert_allclose(reference.fuse(EXAMPLE, rule=rule)[0], expected, atol=5e-5)


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("dempster", [3 / 7, 2 / 7, 2 / 7]),
        ("yager", [0.3, 0.2, 0.5]),
        ("pcr6", [51 / 110, 37 / 110, 0.2]),
        ("average", [0.3, 0.25, 0.45]),
    ],
)
def test_two_simple_supports(rule, expected):
    result = belief.fuse(np.eye(2), rule=rule, reliability=[0.6, 0.5])
    assert_allclose([*result.masses, result.ignorance], expected)
    assert result.conflict == pytest.approx(0.3)


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("batch", [(), (3,), (4,), (17,), (2, 4)])
def test_equals_reference(isa, rng, rule, batch):
    for count, n in [(1, 3), (2, 1), (2, 2), (3, 7), (4, 8), (5, 9), (9, 17), (35, 5), (3, 33)]:
        P = sources(rng, (*batch, count, n), zeros=0.3 * (n % 2))
        assert_as_reference(P, rule)
        assert_as_reference(P, rule, reliabilities(rng, (*batch, count)))


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("shape", [(2, 500), (4, 81), (3, 80), (1000, 20)])
def test_wide_and_deep(isa, rng, rule, shape):
    P = sources(rng, shape)
    assert_as_reference(P, rule, atol=1e-10 if rule == "dempster" else 1e-12)
    assert_as_reference(P, rule, reliabilities(rng, shape[0]), atol=1e-11)


@pytest.mark.parametrize("spread", [0, 1, 10, 100])
def test_two_wide_sources_of_any_spread(isa, rng, spread):
    P = np.exp(spread * rng.normal(size=(2, 1500))) * (rng.random((2, 1500)) < 0.9)
    P /= P.sum(axis=1, keepdims=True)
    assert_allclose(belief.fuse(P, rule="pcr6").masses, reference.pcr6_of_two(*P), 1e-13, 1e-15)


@pytest.mark.parametrize("discounted", [False, True])
@pytest.mark.parametrize("power", [1, 8, 60])
def test_joint_pcr6_equals_enumeration(isa, rng, discounted, power):
    P = sources(rng, (5, 4, 4), zeros=0.2) ** power
    P /= P.sum(axis=-1, keepdims=True)
    r = reliabilities(rng, (5, 4)) if discounted else [None] * 5
    batch = belief.fuse(P, rule="pcr6", reliability=r if discounted else None)
    for row in range(5):
        masses, ignorance = reference.pcr6_by_enumeration(P[row], reliability=r[row])
        alone = belief.fuse(P[row], rule="pcr6", reliability=r[row])
        assert_allclose([alone.masses, batch.masses[row]], [masses] * 2, rtol=0, atol=1e-13)
        assert_allclose([alone.ignorance, batch.ignorance[row]], ignorance, rtol=0, atol=1e-13)


def test_joint_pcr6_ignores_order_and_is_cautious(rng):
    P = sources(rng, (200, 5))
    fused = belief.fuse(P, rule="pcr6").masses
    assert_allclose(belief.fuse(rng.permutation(P), rule="pcr6").masses, fused, rtol=1e-12)
    assert belief.fuse([[0.8, 0.2]] * 14, rule="pcr6").masses[0] == pytest.approx(0.937, abs=5e-4)


@pytest.mark.parametrize("rule", RULES)
def test_a_million_hypotheses(rng, rule):
    # Every hypothesis of a block is alike, so all rules but the trees treat them alike.
    small = sources(rng, (3, 4))
    result = belief.fuse(np.repeat(small / 250_000, 250_000, axis=1), rule=rule)
    blocks = result.probabilities.reshape(4, -1).sum(axis=1)
    if rule == "mrc":
        assert blocks.sum() == pytest.approx(1)
    elif rule == "yager":
        assert_allclose(blocks, 0.25)
    else:
        assert_allclose(blocks, reference.fuse(small, rule=rule)[0], rtol=1e-9)


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("batch", [(), (9,)])
def test_absent_sources_are_not_read(isa, rng, rule, batch):
    P = sources(rng, (*batch, 6, 5))
    r = np.array([0, 0.9, 0, 1, 0.5, 0])
    expected = belief.fuse(P[..., r > 0, :], rule=rule, reliability=r[r > 0])
    P[..., r == 0, :] = [[np.nan], [0], [-np.inf]]
    result = belief.fuse(P, rule=rule, reliability=r)
    assert_allclose(result.masses, expected.masses, rtol=1e-13)
    for nothing in (
        belief.fuse(P, rule=rule, reliability=0),
        belief.fuse(P[..., :0, :], rule=rule),
    ):
        assert_array_equal(nothing.masses, 0)
        assert_array_equal([nothing.ignorance, 1 - nothing.conflict], 1)


@pytest.mark.parametrize("copies", [1, 5])
def test_dempster_survives_underflow(isa, copies):
    def fused(P):
        return belief.fuse([P] * copies, rule="dempster").masses[-1]

    for e in (1e-12, 1e-200, 5e-324):
        assert_allclose(fused([[1 - e, 0, e], [0, 1 - e, e]]), [0, 0, 1])
    assert_allclose(fused([[0.9, 0.1]] * 1000 + [[0.1, 0.9]] * 1001), [0.1, 0.9], rtol=1e-12)


@pytest.mark.parametrize("rule", RULES)
def test_threads_do_not_change_results(rng, rule):
    P, r = sources(rng, (4001, 10, 5)), reliabilities(rng, (4001, 10))
    one, three = (belief.fuse(P, rule=rule, reliability=r, threads=t) for t in (1, 3))
    assert_array_equal(one.masses, three.masses)


def test_disagreement_by_definition(isa, rng):
    for count in (2, 3, 7, 16, 33):
        P = sources(rng, (count, 11))
        P[0] = [1 - 1e-8, *[1e-9] * 10]
        distances = np.linalg.norm(P[:, None] - np.eye(11), axis=-1) / np.sqrt(2)
        expected = sum(abs(a - b) for a, b in itertools.combinations(distances, 2))
        assert_allclose(belief.coarsening(P, rule="rc").disagreement, expected, 0, 1e-12)


@pytest.mark.parametrize(
    ("rule", "share"), [("dempster", 0.97749), ("average", 0.91782), ("pcr6", 0.924)]
)
def test_occupancy_sensors(data, rule, share):
    table = np.loadtxt(data / "occupancy_sensor_probs.csv", delimiter=",", skiprows=1)
    P = np.stack([1 - table[:, :4], table[:, :4]], axis=-1)
    right = belief.fuse(P, rule=rule).masses.argmax(axis=1) == table[:, 4]
    assert right.mean() == pytest.approx(share, abs=5e-4 if rule == "pcr6" else 5e-6)
    assert_as_reference(P, rule)


def test_joint_pcr6_for_every_range_of_sums(isa):
    # The range decides which quadrature is used; these sweep through all of them.
    for top in 0.5 + np.geomspace(1e-8, 0.45, 400):
        P = [[top, 1 - top], [top, 1 - top], [1 - top, top]]
        expected, _ = reference.pcr6_by_enumeration(P)
        assert_allclose(belief.fuse(P, rule="pcr6").masses, expected, rtol=0, atol=1e-14)


@pytest.mark.parametrize("count", [17, 60, 300, 5000])
@pytest.mark.parametrize("p", [0.5, 0.6, 0.9, 0.999])
def test_joint_pcr6_of_equal_sources_is_a_binomial_sum(isa, count, p):
    k = np.arange(count + 1)
    expected = binom.pmf(k, count, p) @ (k * p / (k * p + (count - k) * (1 - p)))
    fused = belief.fuse([[p, 1 - p]] * count, rule="pcr6").masses
    assert fused[0] == pytest.approx(expected, rel=0, abs=1e-12)


@pytest.mark.parametrize("rule", RULES)
def test_a_row_does_not_depend_on_its_neighbours(isa, rng, rule):
    P, r = sources(rng, (21, 40, 3), zeros=0.1), reliabilities(rng, (21, 40))
    r *= np.arange(40) < rng.integers(0, 41, (21, 1))
    order = rng.permutation(21)
    fused = belief.fuse(P, rule=rule, reliability=r).masses
    assert_array_equal(belief.fuse(P[order], rule=rule, reliability=r[order]).masses, fused[order])


def exactly(P, trust, rule):
    """The masses, then the ignorance, then the conflict, from exact fractions."""
    whole, plain = (1 << P.shape[1]) - 1, []
    for row, r in zip(P[trust > 0], map(Fraction, trust[trust > 0]), strict=True):
        masses = {1 << i: r * Fraction(p) for i, p in enumerate(row)} | {whole: 1 - r}
        plain.append({a: mass for a, mass in masses.items() if mass})
    fused = by_enumeration.combine(plain, rule=rule, whole=whole)
    conflict = by_enumeration.combine(plain, rule="conjunctive", whole=whole).get(0, 0)
    sets = [*(1 << i for i in range(P.shape[1])), whole]
    return [*(float(fused.get(a, 0)) for a in sets), float(conflict)]


@pytest.mark.parametrize("rule", ["pcr6", "pcr6_sequential", "dempster", "yager", "average"])
def test_small_results_keep_their_digits(isa, rng, rule):
    P = 10.0 ** -rng.choice([0, 0, 1, 5, 12, 20, 40, 400], (40, 3, 3))
    P[..., 0] += 1e-30
    P /= P.sum(axis=-1, keepdims=True)
    trust = rng.choice([1, 1, 1 - 1e-12, 0.5, 1e-9, 0], (40, 3))
    trust[:, 0] = trust[:, 0].clip(0.5)
    for r in (None, trust):
        batch = belief.fuse(P, rule=rule, reliability=r)
        for i, row in enumerate(P):
            expected = exactly(row, np.ones(3) if r is None else r[i], rule)
            alone = belief.fuse(row, rule=rule, reliability=None if r is None else r[i])
            assert_allclose([*alone.masses, alone.ignorance, alone.conflict], expected, 1e-9)
            found = [*batch.masses[i], batch.ignorance[i], batch.conflict[i]]
            assert_allclose(found, expected, 1e-9)


def test_small_masses_of_two_wide_sources_keep_their_digits(isa, rng):
    P = 10.0 ** rng.uniform(-140, 0, (2, 200))
    P /= P.sum(axis=1, keepdims=True)
    a, b = P[0][:, None], P[1]
    expected = P[0] ** 2 * (b / (a + b)).sum(axis=1) + P[1] ** 2 * (a / (a + b)).sum(axis=0)
    assert_allclose(belief.fuse(P, rule="pcr6").masses, expected, 1e-9)


def test_dempster_keeps_a_small_mass_beside_a_greater_ignorance(isa):
    P = [[1, 0, 1e-30], [0, 1, 0]] * 500
    fused = belief.fuse(P, rule="dempster", reliability=0.5)
    assert fused.masses[2] / fused.ignorance == pytest.approx(500e-30, rel=1e-9, abs=0)
