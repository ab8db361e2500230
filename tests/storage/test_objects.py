"""Every public object comes back whole, from a file and from a pickle."""

import copy
import importlib
import pickle
import pickletools
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest

import resemblance as rs
from measure_cases import ALL
from resemblance import belief, cases
from resemblance import measures as m
from resemblance._storage._protocol import NAMES
from resemblance.engine.steps import Step
from stored import objects
from stored.answers import TABLE, answers

THINGS = objects.everything()
AREAS = "belief cases datasets measures neuromatrix recommend relations sklearn"
EXEMPT = {
    "TooLargeError": "an error",
    "SymbolicRow": "lives only while a formula is traced",
    "Recommender": "abstract",
    "RatingPredictor": "abstract",
}


def test_every_public_class_is_saved_and_tested_or_exempt():
    modules = [rs, *(importlib.import_module(f"resemblance.{area}") for area in AREAS.split())]
    public = [getattr(module, name) for module in modules for name in module.__all__]
    tested = set(map(type, [*THINGS.values(), *THINGS["measures"].values()])) & NAMES.keys()
    assert {cls.__name__ for cls in public if isinstance(cls, type) and cls not in tested} == set(
        EXEMPT
    )


def test_every_step_of_a_measure_is_saved():
    def leaves(cls):
        return [cls] + [leaf for child in cls.__subclasses__() for leaf in leaves(child)]

    assert {cls.__name__ for cls in leaves(Step) if cls not in NAMES} == {"Step", "Elementwise"}


@pytest.mark.parametrize("name", THINGS)
def test_an_object_answers_as_before(reloaded, name):
    found = reloaded(THINGS[name])
    assert type(found) is type(THINGS[name]) and repr(found) == repr(THINGS[name])
    np.testing.assert_equal(answers(found), answers(THINGS[name]))


@pytest.mark.parametrize("name", THINGS)
def test_a_pickle_answers_as_before_and_names_no_class(name):
    pickled = pickle.dumps(THINGS[name])
    np.testing.assert_equal(answers(pickle.loads(pickled)), answers(THINGS[name]))
    texts = {str(argument) for _, argument, _ in pickletools.genops(pickled)}
    assert {text for text in texts if text.startswith("resemblance.")} == {"resemblance._storage"}


def test_measures_keep_their_formulas(reloaded):
    mixed = pd.DataFrame(
        {
            "size": pd.Categorical(["s", "l"], ["s", "m", "l"], ordered=True),
            "sold": pd.to_datetime(["2024-01-01", "2024-03-01"]).tz_localize(
                ZoneInfo("Europe/Paris")
            ),
        }
    )
    measures = [m.gower(mixed), m.mahalanobis(TABLE.cov()), m.scipy("sokalsneath"), m.vegan("bray")]
    measures += [case[0] for case in ALL.values()]
    for found, measure in zip(reloaded(measures), measures, strict=True):
        assert found == measure and repr(found) == repr(measure)


def test_a_formula_of_any_depth_is_saved(reloaded):
    deep = m.inclusion
    for _ in range(200):
        deep = deep.complement()
    assert hash(reloaded(deep)) == hash(deep)


def test_what_changes_goes_on_changing_apart_from_its_file(reloaded):
    for copied in (reloaded, copy.deepcopy):
        state, base = copied(THINGS["accumulator"]), copied(THINGS["case_base"])
        state.update(THINGS["grid"])
        expected = belief.combine([THINGS["accumulator"].result(), THINGS["grid"]], rule="dempster")
        np.testing.assert_allclose(state.result().betp(), expected.betp())
        base.add({"price": 1})
        assert len(base) == len(THINGS["case_base"]) + 1


class Shop(cases.CaseBase):
    def __init__(self, table, owner):
        super().__init__(table)
        self.owner = owner


def test_a_users_subclass_pickles_but_is_not_saved(tmp_path):
    shop = pickle.loads(pickle.dumps(Shop(TABLE, "Ann")))
    assert type(shop) is Shop and shop.owner == "Ann" and shop.table.equals(TABLE)
    with pytest.raises(TypeError, match=r"cannot save a .*Shop"):
        rs.save(shop, tmp_path / "shop")
