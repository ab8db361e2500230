"""Every kind of label, column and table comes back as it was."""

import collections
import datetime as dt
import decimal
import enum
import fractions
import pathlib
import uuid
import zoneinfo

import dateutil.tz
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import resemblance as rs

PARIS = zoneinfo.ZoneInfo("Europe/Paris")
LABELS = [
    *(None, True, 0, -(2**53) - 1, 2**64, 1 << 70_000, 0.1, -0.0, np.inf, np.nan, 1j),
    *("", "é\0\ud800", b"\0\xff", (1, ("a", None)), frozenset({1}), range(2, 9, 3)),
    *(decimal.Decimal("1.10"), fractions.Fraction(1, 3), uuid.UUID(int=7), pathlib.Path("a/b")),
    *(dt.date(2024, 2, 29), dt.time(1, 2, 3, 4), dt.timedelta(-1, 2, 3), dt.datetime(1, 1, 1)),
    dt.datetime(2024, 10, 27, 2, 30, tzinfo=PARIS, fold=1),
    dt.datetime(2024, 1, 1, tzinfo=dt.timezone(dt.timedelta(hours=-3))),
    *(np.float32(0.1), np.float64(2), np.uint64(2**63), np.True_, np.datetime64("2024-01")),
    *(pd.NA, pd.NaT, pd.Timestamp("2024-01-01 00:00:00.000000001", tz=PARIS), pd.Timedelta(1)),
    *(pd.Period("2024Q1"), pd.Period("2024-03"), pd.Interval(0, 1.5, "both")),
]
COLUMNS = {
    "integers": pd.Index([3, 1, 2], dtype="int8"),
    "range": pd.RangeIndex(9, 0, -3),
    "floats": pd.Index([0.1, np.nan, 1], dtype="float32"),
    "text": pd.Index(["a", None, "é"]),
    "sliced text": pd.Index(["skipped", "a", "", "b"])[1:],
    "no text": pd.Index(["a"])[:0],
    "object text": pd.Index(["a", "b", "c"], dtype=object),
    "string": pd.Index(["a", None, "é"], dtype="string"),
    "mixed": pd.Index([1, "1", (1, 2)]),
    "tuples": pd.Index([(1, 2), (3, 4)], tupleize_cols=False),
    "nullable": pd.Index([2**62 + 1, None], dtype="Int64"),
    "nullable floats": pd.Index([0.5, None], dtype="Float32"),
    "truths": pd.Index([True, None], dtype="boolean"),
    "categories": pd.CategoricalIndex(["b", None], ["c", "b"], ordered=True),
    "dates": pd.date_range("2024-01-31", periods=3, freq="ME", unit="s"),
    "zoned": pd.DatetimeIndex(["2024-10-27 01:30", None], tz="UTC").tz_convert(PARIS),
    "durations": pd.to_timedelta(["1s", None]),
    "periods": pd.period_range("2024-01", periods=3, freq="M"),
    "intervals": pd.interval_range(0, 3),
    "levels": pd.MultiIndex.from_tuples([("a", 1), ("b", None)], names=["x", None]),
}


@pytest.mark.parametrize("label", LABELS, ids=lambda label: type(label).__name__)
def test_a_label_keeps_its_type_and_value(reloaded, label):
    (found,) = reloaded([label])
    assert type(found) is type(label)
    assert found == label if type(label) is int else repr(found) == repr(label)


@pytest.mark.parametrize("name", COLUMNS)
def test_labels_and_columns_keep_their_types(reloaded, name):
    index = COLUMNS[name] if name == "levels" else COLUMNS[name].rename(("the", "name"))
    pd.testing.assert_index_equal(reloaded(index), index, exact=True)
    table = pd.DataFrame({"a": index.to_flat_index(), "b": 1.0}).set_axis(index)
    for own in (table, table[["a", "a"]], table[["b"]], table[[]]):
        pd.testing.assert_frame_equal(reloaded(own), own)
    pd.testing.assert_series_equal(reloaded(table["a"]), table["a"])


def test_sparse_columns_and_pythons_own_strings(reloaded):
    table = pd.DataFrame({"a": pd.arrays.SparseArray([0, 2]), "b": ["é", None]})
    table = table.astype({"b": "string[python]"})
    pd.testing.assert_frame_equal(reloaded(table), table.astype({"b": "string"}))
    with pd.option_context("mode.string_storage", "python"):
        pd.testing.assert_series_equal(reloaded(table)["b"], table["b"])


def test_arrow_columns(reloaded):
    pa = pytest.importorskip("pyarrow")
    table = pa.table({"tags": [["a"], None], "price": [decimal.Decimal("1.5"), None]})
    table = table.to_pandas(types_mapper=pd.ArrowDtype)
    pd.testing.assert_frame_equal(reloaded(table), table)


def test_data_arrays(reloaded):
    xr = pytest.importorskip("xarray")
    coords = {"y": ("y", ["a", "b"], {"units": "m"}), "x": [1, 2], "lat": ("x", [0.5, 1]), "t": 3}
    cube = xr.DataArray(np.eye(2), coords, ("y", "x"), "name", {"by": "me"})
    xr.testing.assert_identical(reloaded(cube), cube)
    stacked = cube.stack(cell=("y", "x"))
    xr.testing.assert_equal(reloaded(stacked), stacked)


def test_arrays_of_any_order(reloaded):
    grid = np.arange(24.0).reshape(2, 3, 4)
    arrays = [grid, grid.T, grid[:, ::2, ::-1], grid[:0], np.array(1.5), grid.astype(">i4")]
    arrays += [np.array(["a", "bc"]), np.array([[None, (1, 2)]], object), grid.ravel()[::2]]
    for found, array in zip(reloaded(arrays), arrays, strict=True):
        np.testing.assert_array_equal(found, array)
        assert found.shape == array.shape and found.dtype == array.dtype.newbyteorder("=")
    assert reloaded(np.ma.masked_equal([1, 2], 2)).tolist() == [1, None]


@pytest.mark.parametrize("make", [sparse.csr_array, sparse.csc_matrix, sparse.coo_array])
def test_sparse_matrices(reloaded, make):
    assert reloaded(make([[0, 2.0], [3, 0]])).toarray().tolist() == [[0, 2], [3, 0]]


def test_what_stands_for_a_plain_value_comes_back_as_that(reloaded):
    size, name = enum.IntEnum("Size", "small").small, enum.StrEnum("Name", "ann").ann
    point = collections.namedtuple("Point", "x y")(1, 2)
    assert reloaded([size, name, point, np.str_("a")]) == [1, "ann", (1, 2), "a"]
    time = dt.datetime(2024, 7, 1, tzinfo=dateutil.tz.gettz("Europe/Paris"))
    assert reloaded(time) == time and reloaded(time).tzinfo == PARIS


def test_what_is_shared_is_saved_once(reloaded):
    first, second = reloaded([bits := rs.Bits.from_dense([[1, 0]]), bits])
    assert first is second


@pytest.mark.parametrize("label", [object(), len, enum.Enum("Colour", "red").red])
def test_a_label_of_an_unknown_class_is_refused(tmp_path, label):
    with pytest.raises(TypeError, match=r"cannot save a .*pickle"):
        rs.save(rs.Bits.from_indices([[0]], n_features=1, labels=[label]), tmp_path / "bits")
    assert list(tmp_path.iterdir()) == []
