"""The pickles of 0.1.0 give the objects that the same calls make today."""

import pickle
from pathlib import Path

import numpy as np
import pytest

import resemblance as rs
from stored import objects
from stored.answers import answers, assert_answers

RELEASE = Path(__file__).parent / "0.1.0"
PICKLES = sorted(path.stem for path in RELEASE.glob("*.pickle"))


@pytest.fixture(scope="module")
def today():
    return objects.others() | objects.estimators()


@pytest.mark.parametrize("name", sorted(set(PICKLES) - {"measures", "decomposition", "prediction"}))
def test_an_upgraded_object_answers_as_a_new_one(today, name):
    upgraded = rs.upgrade(RELEASE / f"{name}.pickle")
    assert type(upgraded) is type(today[name])
    assert_answers(upgraded, answers(today[name]))


@pytest.mark.parametrize("name", PICKLES)
def test_a_plain_load_is_right_or_names_the_remedy(name):
    path = RELEASE / f"{name}.pickle"
    try:
        opened = pickle.loads(path.read_bytes())
    except pickle.UnpicklingError as error:
        assert "rs.upgrade" in str(error)
    else:
        assert_answers(opened, answers(rs.upgrade(path)))


def test_a_decomposition_keeps_what_it_found():
    found = rs.upgrade(RELEASE / "decomposition.pickle")
    assert found.loss == 92 and found.members[0] == ["Japan", "France", "USA"]
    assert np.isnan(found.explained).all() and "Japan" in found.summary()


def test_a_prediction_keeps_its_values():
    found = rs.upgrade(RELEASE / "prediction.pickle")
    np.testing.assert_allclose(found.mean, [3.552409, 3.880143], atol=1e-6)
    assert list(found.items) == [1, 2]
