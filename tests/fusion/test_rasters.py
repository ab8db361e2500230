"""Arrays as they lie in memory, results in float32, total conflict, and very wide problems."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from resemblance import belief
from resemblance.reference import fusion as reference

RULES = ["pcr6", "pcr6_sequential", "rc", "mrc", "dempster", "yager", "average"]
LAYOUTS = {
    "C": np.ascontiguousarray,
    "Fortran": np.asfortranarray,
    "planes": lambda P: np.moveaxis(np.ascontiguousarray(np.moveaxis(P, -1, 0)), 0, -1),
    "reversed": lambda P: np.flip(np.flip(P).copy()),
    "window": lambda P: np.pad(P, 1)[(slice(1, -1),) * P.ndim],
}


def parts(fusion):
    return fusion.masses, fusion.ignorance, fusion.conflict


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("classes", [1, 2, 3, 4, 5, 6, 7, 9, 20, 33])
def test_two_rasters_fuse_as_the_reference_does(rule, classes, isa, rng):
    P = rng.dirichlet(np.full(classes, 0.4), (2, 7, 43))
    P[0, 0, 0] = np.eye(classes)[0]
    masses, ignorance = reference.fuse(np.moveaxis(P, 0, -2), rule=rule)
    fused = belief.fuse(P, rule=rule, axis=0)
    assert_allclose(fused.masses, masses, rtol=0, atol=1e-12)
    assert_allclose(fused.ignorance, ignorance, rtol=0, atol=1e-12)
    assert_allclose(fused.conflict, reference.conflict(np.moveaxis(P, 0, -2)), rtol=0, atol=1e-12)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize(("sources", "classes"), [(2, 2), (2, 5), (1, 3), (3, 9), (2, 40)])
def test_any_source_axis_and_layout_gives_one_answer(layout, dtype, sources, classes, isa, rng):
    P = rng.dirichlet(np.ones(classes), (3, 21, sources)).astype(dtype)
    for trust in (None, rng.random(sources), rng.random(P.shape[:-1])):
        expected = belief.fuse(P.astype("f8"), rule="pcr6", reliability=trust)
        for axis in (0, 1, 2, -2, -4):
            moved = LAYOUTS[layout](np.moveaxis(P, 2, axis))
            per_cell = trust is not None and trust.ndim > 1
            own = np.moveaxis(trust, 2, axis % 4) if per_cell else trust
            fused = belief.fuse(moved, rule="pcr6", reliability=own, axis=axis)
            for found, wanted in zip(parts(fused), parts(expected), strict=True):
                assert_array_equal(found, wanted, strict=True)


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("shape", [(3, 4), (50, 3, 3), (50, 300, 2), (5, 3, 70)])
def test_float32_results_are_the_float64_ones_rounded(rule, shape, isa, rng):
    P = rng.dirichlet(np.ones(shape[-1]), shape[:-1]).astype("f4")
    single, double = (belief.fuse(P, rule=rule, dtype=dtype) for dtype in ("float32", "float64"))
    assert single.masses.dtype == single.probabilities.dtype == np.float32
    for found, wanted in zip(parts(single), parts(double), strict=True):
        assert_array_equal(found, np.float32(wanted))


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("classes", [1, 2, 3, 4, 5, 6, 7, 20])
@pytest.mark.parametrize("peakedness", [1, 12, 60])
def test_two_float32_rasters_keep_the_digits_of_float32(rule, classes, peakedness, isa, rng):
    P = np.exp(peakedness * rng.standard_normal((2, 9001, classes)))
    P = (P / P.sum(axis=-1, keepdims=True) * rng.uniform(0.9995, 1.0005, (2, 9001, 1))).astype("f4")
    P[P < 2e-38] = 0  # Subnormal numbers have fewer digits to begin with.
    P[:, 5000] = np.eye(classes)[[0, -1]]
    options = {"rule": rule, "axis": 0, "on_conflict": "vacuous"}
    single, double = belief.fuse(P, dtype="f4", **options), belief.fuse(P, **options)
    for found, wanted in zip(parts(single), parts(double), strict=True):
        assert found.flags.writeable
        assert_allclose(found, wanted, rtol=4e-6, atol=1e-30)
    P[1, 8000, 0] = np.nan
    with pytest.raises(ValueError, match=r"P\[1, 8000, 0\] is nan"):
        belief.fuse(P, dtype="f4", **options)


def test_a_float32_raster_is_not_copied(rng):
    P = rng.dirichlet(np.ones(4), (6, 300, 300)).astype("f4")
    tracemalloc.start()
    fused = belief.fuse(P, rule="dempster", axis=0, dtype="float32")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.3 * sum(part.nbytes for part in parts(fused))


@pytest.mark.parametrize("classes", [2, 9, 40])
@pytest.mark.parametrize("trust", [None, [1, 1]])
def test_a_cell_in_total_conflict_may_become_vacuous(classes, trust, isa, rng):
    P = rng.dirichlet(np.ones(classes), (2, 30, 30))
    clean = belief.fuse(P, rule="dempster", axis=0, reliability=trust)
    P[:, 17, 4] = np.eye(classes)[:2]
    with pytest.raises(ValueError, match=r"P\[:, 17, 4\].*on_conflict='vacuous'"):
        belief.fuse(P, rule="dempster", axis=0, reliability=trust)
    fused = belief.fuse(P, rule="dempster", axis=0, reliability=trust, on_conflict="vacuous")
    clean.masses[17, 4], clean.ignorance[17, 4], clean.conflict[17, 4] = 0, 1, 1
    for found, wanted in zip(parts(fused), parts(clean), strict=True):
        assert_array_equal(found, wanted)


def test_errors_name_the_cell_as_the_user_has_it():
    P = np.full((2, 5, 6, 2), 0.5, "f4")
    P[1, 3, 4, 0] = np.nan
    with pytest.raises(ValueError, match=r"P\[1, 3, 4, 0\] is nan"):
        belief.fuse(P, rule="pcr6", axis=0)
    P[1, 3, 4, 0] = 0.7
    with pytest.raises(ValueError, match=r"P\[1, 3, 4\] sums to 1.2"):
        belief.fuse(P, rule="pcr6", axis=0)
    for axis in (-1, 3, 4, -5):
        with pytest.raises(ValueError, match="axis"):
            belief.fuse(P, rule="pcr6", axis=axis)
    with pytest.raises(TypeError, match="float32 or float64"):
        belief.fuse(P, rule="pcr6", dtype=int)


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize(("sources", "trust"), [(2, None), (3, None), (3, [0.9, 0, 0.6])])
def test_threads_share_one_wide_problem_without_changing_it(rule, sources, trust, rng):
    P = rng.dirichlet(np.ones(33_001), sources)
    alone, shared = (belief.fuse(P, rule=rule, reliability=trust, threads=n) for n in (1, 3))
    for found, wanted in zip(parts(shared), parts(alone), strict=True):
        assert_array_equal(found, wanted)
    if rule in ("mrc", "dempster"):
        in_a_batch = belief.fuse([P] * 13, rule=rule, reliability=trust, threads=3)
        assert_array_equal(in_a_batch.masses[12], alone.masses)
    # The reference's sequence needs a table of all pairs, and two sources fuse as they do jointly.
    if rule != "pcr6_sequential" or sources == 2:
        masses, _ = reference.fuse(P, rule=rule.removesuffix("_sequential"), reliability=trust)
        assert np.isclose(alone.masses, masses, rtol=1e-8, atol=0).mean() > 0.99
