from io import StringIO

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from resemblance import datasets, relations

CLEAN = [[1, 0.8, 0.2], [0.8, 1, 0.5], [0.2, 0.5, 1]]


def read(lines):
    return pd.read_csv(StringIO(lines.replace("|", "\n")), index_col=0)


@pytest.mark.parametrize(
    "lines",
    [
        ",a,b,c|a,1,,|b,.8,1,|c,.2,.5,1",
        ",a,b,c|a,,.8,.2|b,,,.5|c,,,",
        ",a,b,c|a,-,.8,.2|b, ,-,.5|c,,,-",
        ",C,A , b|a,.2,1,.8| b,.5,.8,1|c ,1,.2,.5",
        ",a,,b,c,|a,1,,.8,.2,|,,,,,|b,.8,,1,.5,|c,.2,,.5,1,|,,,,,",
        ",a,b|b,.8,|c,.2,.5",
        ",b,c|a,.8,.2|b,,.5",
    ],
)
def test_tables_as_people_keep_them(lines):
    found = relations.complete(read(lines))
    assert list(found.index) == list(found.columns) == ["a", "b", "c"]
    assert_array_equal(found, CLEAN)


@pytest.mark.parametrize("blank", ["", "|,,,"])
def test_numbers_as_row_labels_match_numerals_as_column_labels(blank):
    found = relations.complete(read(f",30,10,20|10,.2,1,.8{blank}|20,.5,.8,1|30,1,.2,.5"))
    assert found.columns.astype(str).tolist() == ["10", "20", "30"]
    assert_array_equal(found, CLEAN)


def test_labels_on_one_side_serve_both():
    for frame in (pd.DataFrame(CLEAN, columns=list("abc")), pd.DataFrame(CLEAN, index=list("abc"))):
        assert relations.closure(frame).loc["a", "c"] == 0.5


def test_labels_that_differ_only_in_case_stay_apart():
    frame = pd.DataFrame([[0.1, 1], [1, 0.3]], index=["a", "A"], columns=["A", "a"])
    assert_array_equal(relations.complete(frame), [[1, 0.1], [0.3, 1]])


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (",a,b,c|a,1,2,3|b,1,2,3", "2 rows and 3 columns.*'c' is among the columns"),
        (",a,x|a,1,2|b,1,2", "'b' is among the rows of S but not.*'x' is among the columns"),
        (",a,b|a,1,2|a,1,2", "'a' is among the rows of S twice"),
        (",a,b|a,1,x|b,1,2", r"S\['a', 'b'\] is 'x'.*na_values="),
        (";a;b|a;1;2|b;2;1", "sep="),
        ("Title,,|,a,b|a,1,2|b,2,1", "skiprows="),
        (",a,b,c|a,1,0,|b,1,1,0|c,0,0,1", r"S\['a', 'c'\] is nan, but S is not symmetric"),
        (",a,b|a,1,|b,,1", r"S\['a', 'b'\] is nan, but so is its mirror"),
    ],
)
def test_unclear_tables_name_the_cause(lines, message):
    with pytest.raises(ValueError, match=message):
        relations.complete(read(lines))


def test_an_array_must_be_square():
    with pytest.raises(ValueError, match="2 rows and 3 columns.*column 2"):
        relations.closure(np.ones((2, 3)))


def test_words_go_in_and_come_out():
    S, levels = read(",a,b,c|a,,,|b,High,,|c,low, MED,"), ["low", "med", "high"]
    assert relations.closure(S, levels=levels).loc["a"].tolist() == ["high", "high", "med"]
    assert relations.clusters(S, level="High", levels=levels).tolist() == [0, 0, 1]
    assert relations.linkage(S, levels=levels)[:, 2].tolist() == [0, 1]
    assert relations.entropy(S, levels=levels) == pytest.approx(2 / 9)
    with pytest.raises(ValueError, match=r"S\['c', 'b'\] is ' MED', but the levels are 'low'"):
        relations.closure(S, levels=["low", "high"])


def test_ordered_categoricals_bring_their_levels():
    kind = pd.CategoricalDtype(["far", "near", "equal"], ordered=True)
    S = pd.DataFrame([["equal", "near"], ["near", "equal"]]).astype(kind)
    assert relations.clusters(S, level="equal").tolist() == [0, 1]


def test_a_level_that_pandas_read_as_empty_is_noticed():
    with pytest.raises(ValueError, match="keep_default_na=False"):
        relations.closure(read(",a,b|a,all,None|b,None,all"), levels=["None", "all"])


def test_paths_go_around_missing_pairs():
    S = np.array(CLEAN)
    S[0, 2] = S[2, 0] = np.nan
    assert relations.closure(S)[0, 2] == 0.5
    assert relations.closure(S, tnorm="product")[0, 2] == 0.4
    assert relations.linkage(S)[:, 2] == pytest.approx([0.2, 0.5])
    S[1, 2] = S[2, 1] = np.nan
    assert relations.clusters(S, level=0).tolist() == [0, 0, 1]
    for call in (relations.closure, relations.linkage):
        with pytest.raises(ValueError, match=r"S\[0, 2\] is nan, but no chain"):
            call(S)


def test_the_shipped_nations_equal_the_published_table(data):
    pd.testing.assert_frame_equal(
        datasets.nations(), pd.read_csv(data / "nations.csv", index_col=0)
    )
