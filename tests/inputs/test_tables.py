"""One reader for every container."""

import datetime
import decimal
import io
import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy import nan
from numpy.testing import assert_array_equal
from scipy import sparse

from resemblance import _core
from resemblance._inputs import (
    Place,
    as_frame,
    compressed,
    is_blank,
    misreading,
    numbers_in,
    read_array,
    real_number,
    relocated,
)


def in_arrow_types(frame):
    pyarrow = pytest.importorskip("pyarrow")
    return pyarrow.table(frame).to_pandas(types_mapper=pd.ArrowDtype)


def in_polars(frame):
    return pytest.importorskip("polars").from_arrow(in_arrow(frame))


def in_arrow(frame):
    return pytest.importorskip("pyarrow").table(frame).replace_schema_metadata()


CONTAINERS = pytest.mark.parametrize("make", [pd.DataFrame, in_arrow_types, in_polars, in_arrow])


@CONTAINERS
@pytest.mark.parametrize(
    ("dtype", "cells", "plain"),
    [
        ("Float32", [0.7, 1], "f4"),
        ("Float32", [0.7, None], "f4"),
        ("Int64", [2**60 + 1, 3], "i8"),
        ("UInt8", [1, None], "f8"),
        ("boolean", [True, False], "?"),
        ("boolean", [True, None], "f8"),
    ],
)
def test_a_nullable_type_is_read_as_the_plain_one(make, dtype, cells, plain):
    values, axes = read_array(make(pd.DataFrame({"a": cells, "b": cells}, dtype=dtype)), "X")
    assert_array_equal(values, np.array([cells, cells], plain).T, strict=True)
    assert list(axes[1]) == ["a", "b"]


@pytest.mark.parametrize("make", [in_arrow_types, in_polars, in_arrow])
def test_other_libraries_columns_keep_their_meaning(make):
    frame = pd.DataFrame(
        {
            "id": pd.array([2**60 + 1, None], "Int64"),
            "zoned": pd.to_datetime(["2024-01-15 10:00", None]).tz_localize("Asia/Tokyo"),
            "day": [datetime.date(2024, 1, 15), None],
            "price": [decimal.Decimal("19.99"), None],
            "text": ["a", None],
            "tags": [["a", "b"], None],
        }
    )
    read = as_frame(make(frame), "table")
    first = [read[name].iloc[0] for name in read]
    assert first[:2] == [2**60 + 1, pd.Timestamp("2024-01-15 01:00", tz="UTC")]
    assert pd.Timestamp(first[2]) == pd.Timestamp("2024-01-15")
    assert first[3:5] == [decimal.Decimal("19.99"), "a"] and list(first[5]) == ["a", "b"]
    assert all(is_blank(read[name].iloc[1]) for name in read)


def test_ordered_categories_stay_ordered():
    polars = pytest.importorskip("polars")
    grades = pd.DataFrame({"g": pd.Categorical(["low", "high"], ["low", "high"], ordered=True)})
    enum = polars.DataFrame({"g": ["low", "high"]}, schema={"g": polars.Enum(["low", "high"])})
    for table in (enum, in_arrow(grades)):
        column = as_frame(table, "table")["g"]
        assert column.cat.ordered and list(column.cat.categories) == ["low", "high"]


def test_only_real_row_labels_come_out():
    pyarrow, xarray = pytest.importorskip("pyarrow"), pytest.importorskip("xarray")
    frame = pd.DataFrame([[1.0, 2.0]], ["r"], ["a", "b"])
    for table in (frame, pyarrow.table(frame), xarray.DataArray(frame), [frame.loc["r"]]):
        assert [list(axis) for axis in read_array(table, "X").axes] == [["r"], ["a", "b"]]
    assert read_array(in_polars(frame.reset_index(drop=True)), "X").axes[0] is None
    assert read_array(xarray.DataArray(np.eye(2)), "X").axes == (None, None)
    with pytest.raises(TypeError, match="collect"):
        read_array(in_polars(frame).lazy(), "X")


def test_labelled_parts_of_a_list_are_matched_by_name():
    first, second = pd.Series({"x": 1, "y": 2}), pd.Series({"Y": 4, "x": 3})
    assert read_array([first, second], "X").values.tolist() == [[1, 2], [3, 4]]
    assert read_array([[first], [second]], "X").values.tolist() == [[[1, 2]], [[3, 4]]]
    with pytest.raises(ValueError, match="label those too"):
        read_array([[0, 0], first, second], "X")
    with pytest.raises(ValueError, match=r"'y' is among the labels of X\[0\] but not"):
        read_array([first, pd.Series({"x": 1, "z": 2})], "X")


def test_a_mask_is_never_dropped():
    M = np.ma.array([[1, 2], [3, 99]], mask=[[0, 0], [0, 1]])
    for rows in (M, list(M), ([1, 2], M[1]), [[M[0]], [M[1]]]):
        assert_array_equal(read_array(rows, "X").values.ravel(), [1, 2, 3, nan])


def test_a_bool_column_among_floats_makes_no_python_objects(rng):
    frame = pd.DataFrame(rng.random((20_000, 9), "f4")).assign(flag=True)
    tracemalloc.start()
    values = read_array(frame, "X").values
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert values.dtype == np.float32 and values[:, -1].all() and peak < 1.5 * values.nbytes


def test_blanks_and_numerals():
    cells = np.array([" 1.5", 2, "", " ", None, pd.NA, "-", "#DIV/0!", "1_0"], object)
    values, unreadable = numbers_in(cells)
    assert_array_equal(values, [1.5, 2, *[nan] * 7])
    assert unreadable.tolist() == [False] * 7 + [True] * 2
    assert_array_equal(read_array(cells[1:6], "X").values, [2, nan, nan, nan, nan])


@pytest.mark.parametrize("index_col", [None, 0])
@pytest.mark.parametrize(
    ("text", "remedy"),
    [
        ("name;a;b\nx;1;2\ny;3;4\n", {"sep": ";"}),
        ("name\ta\tb\nx\t1\t2\ny\t3\t4\n", {"sep": "\t"}),
        ("My table,,\nname,a,b\nx,1,2\ny,3,4\n", {"skiprows": 1}),
        ("My table\nname,a,b\nx,1,2\ny,3,4\n", {"skiprows": 1}),
    ],
)
def test_a_misread_file_is_named_as_such(text, remedy, index_col):
    try:
        misread = pd.read_csv(io.StringIO(text), index_col=index_col)
    except (pd.errors.ParserError, ValueError):
        pytest.skip("pandas refuses this itself")
    with pytest.raises(ValueError, match=f"pandas has .* {next(iter(remedy))}="):
        read_array(misread, "X")
    mended = pd.read_csv(io.StringIO(text), index_col=0, **remedy)
    assert not misreading(mended) and read_array(mended, "X").values.tolist() == [[1, 2], [3, 4]]


def test_an_error_can_move_to_the_callers_argument_and_across_processes():
    with pytest.raises(TypeError) as caught, relocated(Y=Place("X", (100,))):
        read_array(np.array([[1, "Y[0]"]], object), "Y")
    error = pickle.loads(pickle.dumps(caught.value))
    assert str(error) == "X[100, 1] is 'Y[0]', but X must hold numbers"
    assert error.parts[0].position == (100, 1)


def test_rounding_past_a_bound_is_forgiven():
    assert real_number(1 + 2e-16, "r", least=0, most=1) == 1
    assert real_number(np.float32(1.000001), "r", least=0, most=1) == 1
    assert real_number(0.3 - 0.1 - 0.2, "r", least=0, most=1) == 0
    with pytest.raises(ValueError, match="at most 1"):
        real_number(1.000001, "r", least=0, most=1)


@pytest.mark.parametrize(
    ("starts", "indices"),
    [
        ([0, 2, 1, 2], [0, 1]),
        ([0, 3], [0, 1]),
        ([1, 2], [0, 1]),
        ([0, 2], [0, 3]),
        ([0, 2], [-1, 0]),
    ],
)
def test_damaged_sparse_rows_never_reach_a_kernel(starts, indices):
    with pytest.raises(ValueError, match="damaged"):
        _core.Csr(np.array(starts), np.array(indices, "i4"), np.ones(2), 3)


def test_checked_sparse_rows_pickle():
    rows = pickle.loads(pickle.dumps(compressed(sparse.csr_array([[0, 2.0], [3, 0]]))))
    assert (rows.indices.tolist(), rows.values.tolist(), rows.columns) == ([1, 0], [2, 3], 2)
