"""Every container gives the answer of the plain array, and pandas's added types come back."""

from io import StringIO

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal

from resemblance import datasets, neuromatrix, relations

S = datasets.nations().iloc[:5, :5]
SHUFFLED = S.iloc[:, [3, 0, 4, 1, 2]]
CALLS = [
    relations.closure,
    lambda table: relations.compose(table, table).reindex(columns=S.columns),
    lambda table: neuromatrix.decompose(table, k=2).reconstruction,
    lambda table: relations.clusters(table, level=5).to_frame(),
]


def columns_of(frame):
    return {str(name): column.tolist() for name, column in frame.items()}


@pytest.fixture(params=["polars", "pyarrow", "pandas"])
def make(request):
    library = pytest.importorskip(request.param)
    return library.table if request.param == "pyarrow" else library.DataFrame


@pytest.mark.parametrize("call", CALLS)
def test_a_leading_column_labels_the_rows(make, call):
    table = make({"nation": list(S.index)} | columns_of(SHUFFLED))
    assert_frame_equal(call(table), call(S), check_names=False)


def test_column_names_label_both_axes(make):
    assert_frame_equal(
        relations.closure(make(columns_of(S))), relations.closure(S), check_names=False
    )


def test_leading_numbers_that_name_the_columns_are_labels(make):
    closed = relations.closure(make({"nm": [434, 445], "445": [0.8, 1.0], "434": [1.0, 0.8]}))
    assert closed.loc[434].tolist() == [1, 0.8]


def test_words_are_not_taken_for_labels(make):
    words = {"a": ["high", "low"], "b": ["low", "high"]}
    for table in (words, {"name": ["a", "b"]} | words):
        found = neuromatrix.liberal(make(table), levels=["low", "high"])
        assert np.asarray(found).tolist() == [["high", "low"], ["low", "high"]]
    assert list(found.index) == ["a", "b"]


@pytest.mark.parametrize("call", CALLS)
def test_xarray_is_matched_by_its_coordinates(call):
    xr = pytest.importorskip("xarray")
    assert_frame_equal(
        call(xr.DataArray(SHUFFLED)),
        call(S),
        check_names=False,
        check_index_type=False,
        check_column_type=False,
    )


def test_masked_cells_are_empty():
    masked = np.ma.array(np.tril(S), mask=~np.tri(5, dtype=bool))
    assert_array_equal(relations.closure(masked), relations.closure(S))
    assert_array_equal(relations.closure(masked, levels=range(1, 8)), relations.closure(S))
    with pytest.raises(ValueError, match=r"A\[0, 1\] is nan"):
        relations.compose(masked, masked, levels=range(1, 8))


@pytest.mark.parametrize(
    "dtype",
    [
        "Float32",
        "Int64",
        "UInt8",
        "int32[pyarrow]",
        "float[pyarrow]",
        pd.CategoricalDtype(range(2, 8), ordered=True),
    ],
)
@pytest.mark.parametrize("call", CALLS[:3])
def test_added_types_come_back(dtype, call):
    if "pyarrow" in str(dtype):
        pytest.importorskip("pyarrow")
    assert_frame_equal(call(S.astype(dtype)), call(S).astype(dtype))
    triangle = S.astype(dtype).where(np.tri(5, dtype=bool))
    assert_frame_equal(relations.closure(triangle), relations.closure(S).astype(dtype))


def test_added_types_keep_their_precision():
    near = pd.DataFrame([[1, 0.7], [0.7, 1]]).astype("Float32")
    assert relations.clusters(near, level=0.7).tolist() == [0, 0]
    for table in ((S + 2**60).astype("Int64"), (S > 4).astype("boolean")):
        expected = relations.closure(table.to_numpy(table.dtypes.iloc[0].numpy_dtype))
        for given in (table, table.where(np.tri(5, dtype=bool))):
            closed = relations.closure(given)
            assert closed.dtypes.equals(table.dtypes)
            assert closed.to_numpy().tolist() == expected.tolist()


@pytest.mark.parametrize(
    ("text", "message", "remedy"),
    [
        (",a,b\na,1,#DIV/0!\nb,.5,1", r"na_values=\['#DIV/0!'\]", {"na_values": ["#DIV/0!"]}),
        (',a,b\na,1,"0,5"\nb,"0,5",1', "decimal=','", {"decimal": ","}),
        (";a;b\na;1;.5\nb;.5;1", "semicolons.*sep=';'", {"sep": ";"}),
        ("Title,,\n,a,b\na,1,.5\nb,.5,1", "title.*skiprows=", {"skiprows": 1}),
        ("Title\n,a,b\na,1,.5\nb,.5,1", "title.*skiprows=", {"skiprows": 1}),
    ],
)
def test_the_remedy_for_a_misread_file_works(text, message, remedy):
    with pytest.raises(ValueError, match=message):
        relations.closure(pd.read_csv(StringIO(text)))
    found = relations.closure(pd.read_csv(StringIO(text), **remedy))
    assert found.loc["a"].tolist() == [1, 0.5]


def test_a_dict_is_a_fuzzy_set_and_a_label_that_it_lacks_is_named():
    rules = pd.DataFrame([[1.0, 0.2], [0.1, 0.8]], ["cold", "hot"], ["heater", "fan"])
    inferred = relations.compose({"hot": 0.7, "cold": 0.3}, rules)
    assert inferred.to_dict() == {"heater": 0.3, "fan": 0.7}
    with pytest.raises(ValueError, match="'cold' is among the rows of B but not"):
        relations.compose(pd.Series({"hot": 0.7}), rules)
    with pytest.raises(ValueError, match=r"A\['cold'\] is nan"):
        relations.compose({"hot": 0.7, "cold": None}, rules)
