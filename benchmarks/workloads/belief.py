"""Mass functions: combination, transforms, distances and conversions."""

import functools
import operator

import numpy as np

from resemblance import belief
from resemblance.reference import belief as reference

from ..harness import THREADS, Case, close, workload

# The most choices of one set from each source that a peer or the reference is made to visit.
MOST_ENUMERATED = 400_000
MOST_GRIDDED = 2e7


def plain_sources(sources, sets, hypotheses):
    """Each source has `sets` distinct subsets of the frame, drawn evenly, and the form of dicts."""
    rng, made = np.random.default_rng(0), []
    for _ in range(sources):
        chosen = 1 + rng.choice((1 << hypotheses) - 1, sets, replace=False)
        made.append(dict(zip(chosen.tolist(), rng.dirichlet(np.ones(sets)).tolist(), strict=True)))
    return made


def labelled(plain):
    return {
        tuple(f"h{i}" for i in range(a.bit_length()) if a >> i & 1): mass
        for a, mass in plain.items()
    }


def frame_of(hypotheses):
    return belief.Frame(f"h{i}" for i in range(hypotheses))


def our_sources(plain, hypotheses):
    frame = frame_of(hypotheses)
    return [frame.mass(labelled(source)) for source in plain]


def peer_sources(plain, hypotheses):
    import evidencelib

    frame = evidencelib.Frame.dst(frame_of(hypotheses).labels)
    union = lambda labels: functools.reduce(operator.or_, map(frame.atom, labels))  # noqa: E731
    return [frame.mass({union(a): m for a, m in labelled(source).items()}) for source in plain]


def same_masses(ours, other):
    """`other` is a dict of the reference, a mass function of evidencelib, or None."""
    np.testing.assert_allclose(sum(ours.values()), 1)
    if other is None:
        return
    if not isinstance(other, dict):
        other = {proposition._mask: mass for proposition, mass in other.items()}
    found = {proposition._bits: mass for proposition, mass in ours.items()}
    assert max(abs(found.get(a, 0) - other.get(a, 0)) for a in found | other) < 1e-11


def combination(rule, sources, sets, hypotheses):
    plain = plain_sources(sources, sets, hypotheses)
    masses = our_sources(plain, hypotheses)
    case = Case(lambda: belief.combine(masses, rule=rule, threads=THREADS), same_masses)
    if sets**sources <= MOST_ENUMERATED:
        case.reference = lambda: reference.combine(plain, rule=rule, whole=(1 << hypotheses) - 1)
        if rule not in ("average", "pcr6_sequential"):
            first, *rest = peer_sources(plain, hypotheses)
            case.peers["evidencelib"] = lambda: getattr(first, rule)(*rest)
    if rule == "pcr6" and sets**sources <= MOST_GRIDDED:
        case.reference = lambda: reference.pcr6(plain)
    return case


def register(name, rule, target=None, **sizes):
    keys = ("sources", "sets", "hypotheses")
    sizes = {size: dict(zip(keys, values, strict=True)) for size, values in sizes.items()}
    workload(name, target=target, **sizes)(functools.partial(combination, rule))


register("PCR6, 2 sources of 100 focal sets", "pcr6", 100, tiny=(2, 3, 3), usual=(2, 100, 10))
register("PCR6, 2 sources of 600 focal sets", "pcr6", 300, usual=(2, 600, 12), large=(2, 1900, 14))
register("PCR6, 2 sources on 40 hypotheses", "pcr6", usual=(2, 100, 40), large=(2, 320, 40))
register("Joint PCR6, 5 sources of 8 focal sets", "pcr6", 300, tiny=(3, 3, 3), usual=(5, 8, 5))
register("Joint PCR6, many sources of focal sets", "pcr6", usual=(200, 8, 5), large=(2000, 8, 5))
for each in belief.RULES:
    if each not in ("pcr6", "rc", "mrc", "cautious"):
        register(f"combine, {each}", each, tiny=(2, 3, 3), usual=(3, 25, 8), large=(3, 54, 8))


def wide_sources(sets, hypotheses, size):
    """Two sources, whose sets hold about `size` hypotheses each."""
    rng, made = np.random.default_rng(0), []
    for _ in range(2):
        chosen = set()
        while len(chosen) < sets:
            chosen.add(sum(1 << i for i in set(rng.integers(hypotheses, size=size).tolist())))
        made.append(dict(zip(sorted(chosen), rng.dirichlet(np.ones(sets)).tolist(), strict=True)))
    return made


def wide_pcr6(share, sets, hypotheses):
    plain = wide_sources(sets, hypotheses, max(round(share * hypotheses), 3))
    masses = our_sources(plain, hypotheses)
    first, second = peer_sources(plain, hypotheses)
    return Case(
        lambda: belief.combine(masses, rule="pcr6", threads=THREADS),
        same_masses,
        {"evidencelib": lambda: first.pcr6(second)},
    )


for name, share in {"small sets": 0.02, "large sets": 0.5}.items():
    workload(
        f"PCR6, 2 sources on a wide frame, {name}",
        target=150,
        tiny={"sets": 5, "hypotheses": 70},
        usual={"sets": 100, "hypotheses": 70},
        large={"sets": 1000, "hypotheses": 1000},
    )(functools.partial(wide_pcr6, share))


@workload("combine, cautious", tiny={"sets": 3}, usual={"sets": 25}, large={"sets": 200})
def cautious(sets):
    masses = [mass.discount(0.9) for mass in our_sources(plain_sources(3, sets, 8), 8)]
    plain = [{p._bits: value for p, value in mass.items()} for mass in masses]
    return Case(
        lambda: belief.combine(masses, rule="cautious"),
        same_masses,
        reference=lambda: reference.cautious(plain, 255),
    )


@workload(
    "Dempster, dense masses",
    target=4,
    tiny={"hypotheses": 6},
    usual={"hypotheses": 16},
    large={"hypotheses": 19},
)
def dense_dempster(hypotheses):
    from evtools.conversions import mtoq, qtom

    vectors = np.random.default_rng(0).random((2, 1 << hypotheses))
    vectors[:, 0] = 0
    vectors /= vectors.sum(axis=1, keepdims=True)
    masses = [belief.Mass.from_dense(frame_of(hypotheses), vector) for vector in vectors]

    def transforms():
        combined = qtom(mtoq(vectors[0]) * mtoq(vectors[1]))
        combined[0] = 0
        return combined / combined.sum()

    return Case(
        lambda: belief.combine(masses, rule="dempster", threads=THREADS),
        lambda ours, other: np.testing.assert_allclose(ours.to_dense(), other, 1e-8),
        {"evtools-dst": transforms},
        lambda: reference.dense_dempster(vectors),
    )


def probability_masses(rule, sources, hypotheses):
    P = np.random.default_rng(0).dirichlet(np.ones(hypotheses), sources)
    masses = list(map(frame_of(hypotheses).mass, P))
    expected = belief.fuse(P, rule=rule).masses
    return Case(
        lambda: belief.combine(masses, rule=rule, threads=THREADS),
        lambda ours, _: close(1e-12)(ours.betp().of_regions, expected),
    )


for each in ("pcr6", "rc", "mrc"):
    workload(
        f"combine, {each}, probabilities",
        tiny={"sources": 2, "hypotheses": 3},
        usual={"sources": 1000, "hypotheses": 20},
        large={"sources": 10_000, "hypotheses": 20},
    )(functools.partial(probability_masses, each))


def distance_matrix(metric, count, sets, hypotheses):
    plain = plain_sources(count, sets, hypotheses)
    masses = our_sources(plain, hypotheses)
    return Case(
        lambda: belief.distances(masses, metric=metric, threads=THREADS),
        close(1e-9),
        reference=lambda: reference.distances(plain, hypotheses, metric=metric),
    )


def one_distance(metric, sets):
    plain = plain_sources(2, sets, 14)
    masses = our_sources(plain, 14)
    case = Case(
        lambda: belief.distance(*masses, metric=metric),
        close(1e-9),
        reference=lambda: reference.distances(plain, 14, metric=metric)[0, 1],
    )
    if metric == "jousselme" and sets**2 <= MOST_ENUMERATED:
        first, second = peer_sources(plain, 14)
        case.peers["evidencelib"] = lambda: first.jousselme_distance(second)
    return case


for each in ("interval", "jousselme"):
    workload(
        f"Distances between masses, {each}",
        tiny={"count": 4, "sets": 3, "hypotheses": 3},
        usual={"count": 300, "sets": 20, "hypotheses": 8},
        large={"count": 950, "sets": 20, "hypotheses": 8},
    )(functools.partial(distance_matrix, each))
    workload(
        f"Distance of two masses, {each}",
        tiny={"sets": 3},
        usual={"sets": 300},
        large={"sets": 950},
    )(functools.partial(one_distance, each))

ONE_MASS = {"tiny": {"sets": 4}, "usual": {"sets": 2000}, "large": {"sets": 20_000}}


def transform(ours, expected, sets):
    (plain,) = plain_sources(1, sets, 16)
    (mass,) = our_sources([plain], 16)
    return Case(lambda: ours(mass), close(1e-12), reference=lambda: expected(plain))


for name, calls in {
    "BetP": (lambda m: m.betp().of_regions, lambda m: reference.probabilities(m, 16)),
    "DSmP": (lambda m: m.dsmp().of_regions, lambda m: reference.probabilities(m, 16, 1e-3)),
    "Belief": (lambda m: m.bel(("h0", "h1")), lambda m: reference.bel(m, 3)),
    "Plausibility": (lambda m: m.pl(("h0", "h1")), lambda m: reference.pl(m, 3)),
    "Commonality": (lambda m: m.commonality(("h0", "h1")), lambda m: reference.commonality(m, 3)),
    "Decision by plausibility": (
        lambda m: list(m.decide("pl").scores.values()),
        lambda m: [reference.pl(m, 1 << i) for i in range(16)],
    ),
}.items():
    workload(f"{name} of a mass", **ONE_MASS)(functools.partial(transform, *calls))


def round_trip(there_and_back, sets):
    (mass,) = our_sources(plain_sources(1, sets, 16), 16)
    return Case(lambda: there_and_back(mass), lambda ours, _: np.testing.assert_(ours == mass))


for name, call in {
    "a dict": lambda m: m.frame.mass(m.to_dict()),
    "a DataFrame": lambda m: m.frame.mass(m.to_frame()),
    "JSON": lambda m: belief.Mass.from_json(m.to_json()),
    "a dense vector": lambda m: belief.Mass.from_dense(m.frame, m.to_dense()),
}.items():
    workload(f"A mass to and from {name}", **ONE_MASS)(functools.partial(round_trip, call))
