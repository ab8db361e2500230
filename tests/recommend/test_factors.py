import numpy as np
import pytest
from scipy import sparse, stats

from resemblance import _core
from resemblance._inputs import compressed
from resemblance.recommend._factors import fit_factors
from resemblance.reference import factors as reference

JOB = _core.Job(2)


def rows_of(R):
    rated = ~np.isnan(R)
    return sparse.csr_array((R[rated], np.nonzero(rated)), shape=R.shape)


@pytest.mark.parametrize("alike", [False, True])
@pytest.mark.parametrize(("count", "width"), [(1, 1), (17, 9), (131, 66)])
def test_a_draw_matches_the_reference(isa, rng, count, width, alike):
    def random(*shape):
        return rng.uniform(-1, 1, shape).astype(np.float32)

    R = random(count, 300)
    R[np.argsort(random(count, 300)) >= np.resize([5, 0, 1, 128, 129, 300], (count, 1))] = np.nan
    others, state, totals = random(300, 16), random(count, 16), random(count, 16)
    features, pulls = random(count, width), random(width, 16)
    precision, exposure = (x @ x.T for x in random(2, 13, 30))
    weights = 1.5 * np.outer(state[:, 13], others[:, 13]).astype(float) ** 2
    before = totals.copy()
    moments = _core.recommend.draw(
        compressed(rows_of(R)),
        features,
        others,
        pulls,
        precision,
        exposure,
        sharpness=1.5,
        shape=10,
        seed=7,
        alike=alike,
        state=state,
        totals=totals,
        job=JOB,
    )

    normals = reference.counted_normals(np.arange(count) * (not alike), 7)
    means, terms = reference.draw_terms(
        R, weights, others, features @ pulls[:, :13], precision, normals[:, :13]
    )
    errors = np.nan_to_num(R - reference.predicted(terms, others)) ** 2 @ others[:, 13] ** 2
    gamma = stats.gamma(10 + (~np.isnan(R)).sum(axis=1) / 2).ppf(stats.norm.cdf(normals[:, 13]))
    weight = gamma / (10 + 1.5 * errors / 2)
    moved = ((terms - means) @ exposure * (terms - means)).sum(axis=1)
    np.testing.assert_allclose(state[:, :13], terms, atol=1e-3)
    np.testing.assert_allclose((totals - before)[:, :13], means, atol=1e-3)
    # The kernel's gamma is an approximation.
    found = np.column_stack([state[:, 13:15], (totals - before)[:, 13:15]])
    expected = np.column_stack([np.sqrt(weight), weight * errors, 1 / weight, moved])
    np.testing.assert_allclose(found, expected, rtol=0.01, atol=1e-5)
    np.testing.assert_allclose(
        moments, np.hstack([features, state[:, :13]]).T @ state.astype(float), rtol=1e-4, atol=1e-3
    )


def test_the_random_numbers_are_independent_standard_normals():
    draws = np.stack([reference.counted_normals(np.arange(5000), seed) for seed in range(3)])
    assert stats.kstest(draws.ravel(), "norm").pvalue > 0.01
    beside_the_next_row = np.hstack([*draws[:, 1:], *draws[:, :-1]])
    np.testing.assert_allclose(np.corrcoef(beside_the_next_row.T), np.eye(84), atol=0.065)


def test_paired_dots_match_the_reference(isa, rng):
    x, y = rng.normal(size=(2, 20, 64)).astype(np.float32)
    rows, columns = rng.integers(20, size=(2, 50), dtype=np.int32)
    dots = _core.recommend.paired_dots(x, rows, y, columns, JOB)
    np.testing.assert_allclose(dots, reference.paired_dots(x, rows, y, columns), atol=1e-5)


def test_a_newcomer_gets_nearly_their_twins_posterior_whoever_else_comes(tastes):
    rows = rows_of((tastes(150, 80) - 1) / 4)
    factors, known = fit_factors(rows, JOB)
    again = factors.of(rows, JOB)
    users, items = np.indices(rows.shape).reshape(2, -1)
    gaps = factors.centres(again, users, items, JOB) - factors.centres(known, users, items, JOB)
    assert np.sqrt(np.mean(gaps**2)) < 0.015
    for alone, together in zip(factors.of(rows[[77]], JOB), again, strict=True):
        np.testing.assert_array_equal(alone[0], together[77])


def test_what_a_user_chose_to_rate_tells_their_taste(rng):
    # Two camps keep to their own items, and rate the last ten in opposite ways.
    camp = np.arange(200) % 2
    rated = (rng.random((200, 50)) < 0.4) & (camp[:, None] == np.arange(50) % 2)
    rated[:, 40:] = (np.arange(200) >= 20)[:, None]
    R = np.where(np.arange(50) < 40, 0.5, 0.2 + 0.6 * camp[:, None]) + rng.normal(0, 0.1, (200, 50))
    factors, known = fit_factors(rows_of(np.where(rated, R, np.nan)), JOB)
    found = factors.centres(known, np.arange(20), np.full(20, 45), JOB)
    assert found[1::2].mean() > found[::2].mean() + 0.3


def test_an_erratic_user_gets_a_wider_prior(rng):
    R = 0.5 + rng.normal(0, 0.05, (40, 200)) * np.where(np.arange(40) == 0, 3, 1)[:, None]
    _, known = fit_factors(rows_of(R), JOB)
    assert known.noise[0] > 4 * known.noise[1:].max()


def test_ratings_without_noise_are_fitted_closely(rng):
    camp = np.arange(3000)[:, None] % 2 == np.arange(20) % 2
    rows = rows_of(np.where(rng.random(camp.shape) < 0.7, camp, np.nan))
    factors, known = fit_factors(rows, JOB)
    found = factors.centres(known, *np.indices(camp.shape).reshape(2, -1), JOB)
    np.testing.assert_allclose(found, camp.ravel(), atol=0.05)


def test_an_unrated_item_is_like_the_rarest(rng):
    R = np.hstack([rng.normal(0.7, 0.1, (100, 100)), np.where(np.eye(100), 0.3, np.nan)])
    factors, known = fit_factors(rows_of(R), JOB)
    found = factors.centres(known, np.arange(100), np.full(100, -1), JOB)
    # The average item has 0.5.
    assert 0.3 < found.mean() < 0.4
