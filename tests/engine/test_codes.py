"""Searches of wide rows that skip by their codes give what the full matrix holds, bit for bit."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import resemblance as rs
from measure_cases import WEIGHTS, assert_searches_match_matrix
from resemblance import measures as m
from resemblance.reference import measures as reference

ROWS, WIDTH = 6001, 43


def clustered(rng, count=ROWS, width=WIDTH, clusters=150):
    centres = rng.random((clusters, width))
    return centres[rng.integers(0, clusters, count)] + 0.1 * rng.random((count, width))


def with_outliers(rng):
    rows = clustered(rng)
    rows[1::97, 3] *= 1e4
    rows[5] = 0
    return rows


def with_a_wide_column(rng):
    rows = clustered(rng)
    rows[:, 0] *= 100
    return rows


def on_a_line(rng):
    """Every column rounds the same way, so the codes' errors add up as far as they can."""
    return np.repeat(rng.random((ROWS, 1)), WIDTH, axis=1)


INPUTS = {
    "clustered": clustered,
    "cells": lambda rng: clustered(rng, clusters=8),
    "offset": lambda rng: clustered(rng) + 1e5,
    "outliers": with_outliers,
    "wide column": with_a_wide_column,
    "duplicates": lambda rng: clustered(rng, 200)[rng.integers(0, 200, ROWS)],
    "whole numbers": lambda rng: np.floor(clustered(rng) * 232),
    "line": on_a_line,
    "tiny": lambda rng: clustered(rng) * 1e-12,
    "constant": lambda rng: np.ones((ROWS, WIDTH)),
}
MEASURES = {
    "euclidean": m.euclidean,
    "manhattan": m.manhattan,
    "cosine": m.cosine,
    "fuzzy_asm": m.fuzzy_asm(**WEIGHTS),
}
OTHERS = {
    "dot": m.dot,
    "pearson": m.pearson,
    "weighted euclidean": m.euclidean.weighted(np.linspace(0, 3, WIDTH)),
    "weighted manhattan": m.manhattan.weighted(np.geomspace(1e-6, 1e-3, WIDTH)),
    "weighted cosine": m.cosine.weighted(np.linspace(0.1, 3, WIDTH)),
    "vector_jaccard": m.vector_jaccard,
    "bray_curtis": m.bray_curtis,
    "three parts": m.fuzzy_asm(common=1, x_only=500, y_only=2),
    "ring": m.from_sums(lambda x, y: abs(x.gaps(y, 2) - 0.07), kind="distance"),
    "two rings": m.from_sums(
        lambda x, y: np.minimum(x.gaps(y, 1), abs(x.gaps(y, 1) - 9)), kind="distance"
    ),
    "furthest": m.from_sums(lambda x, y: x.gaps(y, 2), kind="score"),
    "undefined": m.from_sums(lambda x, y: 0 * (x @ y) / np.maximum(x @ y - 15, 0), kind="score"),
}


def assert_index_matches_matrix(X, Y, measure, **options):
    index = rs.Index(Y, measure=measure, **options)
    scores = index.pairwise(X)
    indices, best = reference.nearest(scores, 3, measure.lower_is_better, own=False)
    for count in (1, len(X)):
        found = index.nearest(X[:count], k=3)
        assert_array_equal(found.scores, best[:count], strict=True)
        assert_array_equal(found.indices, indices[:count])
    for threshold in np.sort(best[np.isfinite(best)])[[len(best), -len(best)]]:
        passing = scores <= threshold if measure.lower_is_better else scores >= threshold
        kept = index.pairs(X, threshold=threshold)
        assert_array_equal([kept.rows, kept.columns], np.nonzero(passing))
        assert_array_equal(kept.scores, scores[passing], strict=True)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("measure", MEASURES)
@pytest.mark.parametrize("kind", INPUTS)
def test_hard_inputs(rng, kind, measure, dtype):
    rows = INPUTS[kind](rng).astype(dtype)
    assert_index_matches_matrix(rows[:14], rows[4:], MEASURES[measure])


@pytest.mark.parametrize("measure", MEASURES | OTHERS)
def test_measures_and_instruction_sets(isa, rng, measure):
    rows = clustered(rng).astype(np.float32)
    assert_index_matches_matrix(rows[:14], rows[4:], (MEASURES | OTHERS)[measure])


@pytest.mark.parametrize("measure", [m.euclidean, m.manhattan, m.cosine, m.dot])
def test_signed_rows_and_queries_beyond_the_scale(rng, measure):
    rows = clustered(rng) - 0.5
    X = rows[:14] * np.geomspace(0.5, 20, 14)[:, None]
    assert_index_matches_matrix(X, rows, measure)
    assert_index_matches_matrix(X, rows, measure, dtype="float32")


@pytest.mark.parametrize("types", [("float16", "float16"), ("float32", "uint8")])
def test_narrow_rows(rng, types):
    rows = clustered(rng) * 200
    assert_index_matches_matrix(rows[:14].astype(types[0]), rows.astype(types[1]), m.euclidean)


def test_a_formula_that_fails_far_away_still_fails(rng):
    rows = clustered(rng)
    rows[-1] = 9
    measure = m.from_sums(lambda x, y: 1 - x.gaps(y, 1) / 100)
    with pytest.raises(ValueError, match=r"Y\[6000\]"):
        rs.nearest(rows[:200], rows, measure=measure)


def test_a_single_call_of_many_queries(rng):
    rows = clustered(rng).astype(np.float32)
    assert_searches_match_matrix(rows[:200], rows[100:], m.euclidean, threads=2)


@pytest.mark.parametrize("spread", [0, 100])
@pytest.mark.parametrize("measure", [m.manhattan, m.fuzzy_asm(**WEIGHTS)])
def test_rows_against_themselves(rng, measure, spread):
    rows = clustered(rng, width=96).astype(np.float32)
    rows[0] *= 1 + spread
    found = rs.nearest(rows, measure=measure, k=2)
    some = np.arange(0, ROWS, 17)
    scores = rs.pairwise(rows[some], rows, measure=measure)
    scores[np.arange(len(some)), some] = np.nan
    indices, best = reference.nearest(scores, 2, measure.lower_is_better, own=False)
    assert_array_equal(found.indices[some], indices)
    assert_array_equal(found.scores[some], best)

    threshold = np.sort(best[:, 0])[len(best) // 2]
    kept = rs.pairs(rows, measure=measure, threshold=threshold)
    passing = scores <= threshold if measure.lower_is_better else scores >= threshold
    if measure.properties["symmetric"]:
        passing &= np.arange(ROWS) > some[:, None]
    assert_array_equal(kept.columns[kept.rows % 17 == 0], np.nonzero(passing)[1])


@pytest.mark.parametrize("measure", MEASURES | OTHERS)
def test_rows_that_form_cells(isa, rng, measure):
    """Rows near a plane, so that a query's neighbours lie in several cells."""
    rows = (
        rng.random((ROWS, 2)) @ rng.random((2, WIDTH)) / 1.5
        + 0.2
        + 0.03 * rng.random((ROWS, WIDTH))
    )
    X, Y = np.split(rows.astype(np.float32), [140])
    assert_index_matches_matrix(X, Y, (MEASURES | OTHERS)[measure])


@pytest.mark.parametrize("k", [1, 40, 900])
def test_cells_of_rows_against_themselves(rng, k):
    rows = np.floor(40 * clustered(rng, 4200, clusters=9)).astype(np.float16)
    scores = rs.pairwise(rows[::50], rows, measure=m.euclidean)
    scores[np.arange(84), np.arange(0, 4200, 50)] = np.nan
    indices, best = reference.nearest(scores, k, True, own=False)
    assert_array_equal(rs.nearest(rows, measure=m.euclidean, k=k).indices[::50], indices)
    kept = rs.pairs(rows, measure=m.euclidean, threshold=best[0, 0])
    later = np.arange(4200) > np.arange(0, 4200, 50)[:, None]
    assert_array_equal(
        kept.columns[kept.rows % 50 == 0], np.nonzero(later & (scores <= best[0, 0]))[1]
    )
