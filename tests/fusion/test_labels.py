"""Labels are matched, and come out, whatever holds the sources."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from resemblance import belief

TABLE = pd.DataFrame(
    [[0.6, 0.3, 0.1], [0.2, 0.7, 0.1], [0.5, 0.25, 0.25]],
    pd.Index(["radar", "camera", "sonar"], name="sensor"),
    pd.Index(["cat", "dog", "fox"], name="animal"),
)
TRUST = pd.Series([0.9, 0.5, 0.7], TABLE.index)
EXPECTED = belief.fuse(TABLE.to_numpy(), rule="pcr6", reliability=TRUST.to_numpy())


def held_by(library, table):
    module = pytest.importorskip(library)
    if library == "xarray":
        return module.DataArray(table)
    columns = {name: table[name].to_numpy() for name in table}
    return module.DataFrame(columns) if library == "polars" else module.table(columns)


@pytest.mark.parametrize("library", ["polars", "pyarrow", "xarray"])
@pytest.mark.parametrize("call", [belief.fuse, belief.coarsening])
def test_a_table_of_any_library(library, call):
    shuffled = TABLE[["fox", "cat", "dog"]]
    found = call(held_by(library, shuffled), rule="mrc", reliability=list(TRUST)).masses
    expected = call(shuffled, rule="mrc", reliability=TRUST).masses
    assert found.to_dict() == expected.to_dict()


@pytest.mark.parametrize("library", ["polars", "pyarrow", "xarray"])
def test_a_batch_of_tables_is_matched_by_column(library):
    batch = [held_by(library, TABLE), held_by(library, TABLE.iloc[:, ::-1])]
    fused = belief.fuse(batch, rule="pcr6", reliability=list(TRUST))
    assert list(fused.hypotheses) == list(TABLE)
    assert library == "xarray" or list(fused.probabilities.columns) == list(TABLE)
    assert_allclose(fused.probabilities, [EXPECTED.probabilities] * 2)


def test_batches_of_labelled_sources():
    forward = [row for _, row in TABLE.iterrows()]
    backward = [row[::-1].to_dict() for row in forward]
    for batch in ([forward, backward], [TABLE, TABLE.iloc[::-1, ::-1]], [[forward, backward]] * 3):
        fused = belief.fuse(batch, rule="pcr6", reliability=list(TRUST))
        assert list(fused.hypotheses) == list(TABLE)
        assert_allclose(fused.masses, np.broadcast_to(EXPECTED.masses, fused.masses.shape))


def test_xarray_is_read_by_coordinate(rng):
    xr = pytest.importorskip("xarray")
    one = xr.DataArray(TABLE)
    sources = [one[0], one[1, ::-1], one[2, [1, 2, 0]]]
    assert_allclose(
        belief.fuse(sources, rule="pcr6", reliability=list(TRUST)).masses, EXPECTED.masses
    )

    coords = {"day": [7, 8, 9], "sensor": TABLE.index, "animal": TABLE.columns}
    P = xr.DataArray(rng.dirichlet(np.ones(3), (3, 3)), coords, list(coords))
    trust = xr.DataArray(rng.random((3, 3)), P[..., 0].drop_vars("animal").coords, P.dims[:2])
    for given, plain in [
        (trust[::-1, [2, 0, 1]].T, trust.values),
        (trust[::-1, 0], trust.values[:, :1]),
        (trust[0, ::-1].to_series().to_dict(), trust.values[0]),
    ]:
        fused = belief.fuse(P, rule="yager", reliability=given)
        expected = belief.fuse(P.values, rule="yager", reliability=plain)
        assert_allclose(fused.probabilities.sel(animal="dog"), expected.probabilities[:, 1])
        assert fused.conflict.sel(day=8) == expected.conflict[1]
    with pytest.raises(ValueError, match="rename them"):
        belief.fuse(P, rule="yager", reliability=trust.rename(day="date"))
    P[1, 2, 0] = -1
    with pytest.raises(ValueError, match=r"P\[8, 'sonar', 'cat'\] is -1"):
        belief.fuse(P, rule="yager")


def test_labels_match_by_the_one_rule():
    sources = [{"USA": 0.9, "UK": 0.1, 7: 0}, pd.Series({"uk ": 0.3, "usa": 0.5, "7": 0.2})]
    fused = belief.fuse(sources, rule="average").masses
    assert fused.to_dict() == pytest.approx({"USA": 0.7, "UK": 0.2, 7: 0.1})
    assert list(belief.fuse([{"a": 0.5, "A": 0.5}, {"A": 1}], rule="average").masses) == [
        0.25,
        0.75,
    ]
    loud = {" SONAR": 0.7, "Radar": 0.9, "camera": 0.5}
    for P in (TABLE, [row for _, row in TABLE.iterrows()], TABLE.to_dict("index")):
        assert_allclose(belief.fuse(P, rule="pcr6", reliability=loud).masses, EXPECTED.masses)


def test_sources_that_share_a_name_share_its_reliability():
    table = TABLE.set_axis(["radar", "camera", "radar"])
    found = belief.fuse(table, rule="pcr6", reliability={"camera": 0.5, "radar": 0.9})
    assert_allclose(
        found.masses, belief.fuse(table, rule="pcr6", reliability=[0.9, 0.5, 0.9]).masses
    )


def test_named_reliabilities_need_named_sources():
    with pytest.raises(TypeError, match="give a list in the order.*DataFrame that is indexed"):
        belief.fuse(TABLE.to_numpy(), rule="pcr6", reliability=TRUST.to_dict())


def test_masked_cells_are_missing():
    masked = np.ma.array(TABLE.to_numpy(), mask=np.eye(3) * [0, 1, 0])
    for P in (masked, list(masked), [masked]):
        with pytest.raises(ValueError, match="is nan.*reliability of 0"):
            belief.fuse(P, rule="pcr6")
        found = belief.fuse(P, rule="pcr6", reliability=[1, 0, 1]).masses
        assert_allclose(found.ravel(), belief.fuse(TABLE.iloc[::2], rule="pcr6").masses)
    with pytest.raises(ValueError, match=r"reliability\['camera'\] is nan"):
        belief.fuse(TABLE, rule="pcr6", reliability=np.ma.array([1, 1, 1], mask=[0, 1, 0]))


def test_labelled_float32_keeps_its_allowance_for_noise():
    noisy = pd.Series({"a": 1, "b": -2e-7}, dtype="float32")
    trust = pd.Series({"y": 1 + 2e-7, "x": 1}, dtype="float32")
    fused = belief.fuse({"x": noisy, "y": noisy[::-1]}, rule="dempster", reliability=trust)
    assert fused.masses.to_dict() == {"a": 1, "b": 0}


def test_the_remedies_for_total_conflict_work():
    with pytest.raises(ValueError, match="rule='pcr6' or 'yager', or a reliability below 1"):
        belief.fuse(np.eye(2), rule="dempster")
    for options in ({"rule": "pcr6"}, {"rule": "yager"}, {"rule": "dempster", "reliability": 0.9}):
        assert_allclose(belief.fuse(np.eye(2), **options).probabilities, 0.5)
