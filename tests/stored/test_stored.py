"""What users stored with a released version still opens."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest

import resemblance as rs
from resemblance import belief
from stored import objects
from stored.answers import assert_answers, scores_of

RELEASE = Path(__file__).parent / "0.1.0"
SAVED = sorted(RELEASE.parent.glob("format-*/*.rs"))
SCORES = json.loads((RELEASE / "scores.json").read_text())


@pytest.fixture(scope="module")
def old_measures():
    return pickle.loads((RELEASE / "measures.pickle").read_bytes())


@pytest.mark.parametrize("name", SCORES)
def test_a_pickled_measure_keeps_its_scores(old_measures, name):
    measure = old_measures[name]
    np.testing.assert_allclose(scores_of(measure), SCORES[name], rtol=1e-12, atol=1e-15)
    np.testing.assert_allclose(scores_of(measure.reversed()), np.transpose(SCORES[name]))
    assert measure.name and measure.formula


@pytest.mark.parametrize("name", objects.masses())
def test_a_mass_in_json_opens_whole(name):
    opened = belief.Mass.from_json((RELEASE / f"{name}.json").read_text())
    built = objects.masses()[name]
    assert opened.frame == built.frame
    assert opened.to_dict() == pytest.approx(built.to_dict())
    assert opened.conflict == pytest.approx(built.conflict)


@pytest.mark.parametrize("path", SAVED, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_saved_file_gives_the_answers_that_it_gave(path):
    saved = rs.load(path)
    assert_answers(saved["thing"], json.loads(saved["answers"]))
