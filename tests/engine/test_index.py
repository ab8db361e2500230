"""An index that grows, shrinks, filters and is saved, against plain calls on its rows."""

import copy
import pickle
import sys
import threading
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import resemblance as rs
from resemblance import measures as m

ASM = m.fuzzy_asm(common=0.5, x_only=0.25, y_only=0.125)
WIDTH = 24
NAMES = [f"f{column}" for column in range(WIDTH)]


def as_sets(B):
    return [{NAMES[at] for at in np.flatnonzero(row)} for row in B]


def as_dicts(X):
    return [{NAMES[at]: row[at] for at in np.flatnonzero(row)} for row in X]


# The greatest value, the layout and the measure. Small whole numbers sum exactly, and often tie.
CASES = {
    "float64": (3, np.float64, m.euclidean),
    "float32": (3, np.float32, ASM),
    "uint8": (3, np.uint8, m.manhattan),
    "bits": (1, rs.Bits.from_dense, m.jaccard),
    "asymmetric bits": (1, np.bool_, m.inclusion),
    "sparse": (3, lambda X: sparse.csr_array(X * 1.0), m.fuzzy_jaccard),
    "sparse distance": (3, lambda X: sparse.csr_array(np.float32(X)), m.manhattan),
    "sets": (1, as_sets, m.jaccard),
    "weighted sets": (1, as_sets, m.jaccard.weighted({"f3": 2, "f20": 4})),
    "dicts": (3, as_dicts, ASM),
}


def best_of(scores, allowed, k, measure, threshold=None):
    """The neighbours by definition, from a full matrix."""
    keys = scores if measure.lower_is_better else -scores
    if threshold is not None:
        allowed = allowed & (keys <= (threshold if measure.lower_is_better else -threshold))
    order = np.lexsort((keys, ~allowed))[:, :k]
    filled = np.take_along_axis(allowed, order, 1)
    found = np.take_along_axis(scores, order, 1)
    return np.where(filled, order, -1), np.where(filled, found, np.nan)


def check_searches(rng, index, held, left, queries):
    """`held` is every row ever added, and `left` flags those that are not removed."""
    measure, is_own = index.measure, queries is None
    scores = np.array(rs.pairwise(held if is_own else queries, held, measure=measure))
    scores[:, ~left] = np.nan
    if is_own:
        scores[~left] = np.nan
    assert len(index) == left.sum()
    assert_array_equal(index.pairwise(queries), scores, strict=True)

    mask = rng.random(len(left)) < rng.choice([0.02, 0.3, 0.9, 1, 1])
    among = None if mask.all() else mask if rng.random() < 0.5 else set(np.flatnonzero(mask))
    allowed = ~np.isnan(scores) & mask
    if is_own:
        np.fill_diagonal(allowed, False)
    threshold = rng.choice(scores[allowed]) if allowed.any() else 0.5
    k = int(rng.choice([1, 4, 140]))
    width = min(k, (mask & left).sum(), max(left.sum() - is_own, 0))
    for bar in (None, threshold):
        found = index.nearest(queries, k=k, among=among, threshold=bar)
        indices, best = best_of(scores, allowed, width, measure, bar)
        assert_array_equal(found.indices, indices)
        assert_array_equal(found.scores, best)
        assert found.shape == scores.shape

    found = index.pairs(queries, threshold=threshold, among=among)
    allowed &= scores <= threshold if measure.lower_is_better else scores >= threshold
    if found.symmetric:
        allowed &= ~np.tril(allowed.T)
    assert_array_equal([found.rows, found.columns], allowed.nonzero())
    assert_array_equal(found.scores, scores[allowed])


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("case", CASES)
def test_any_history_equals_a_fresh_search(case, seed, tmp_path):
    greatest, layout, measure = CASES[case]
    rng = np.random.default_rng(seed)

    def draw(count, width=WIDTH):
        rows = rng.integers(1, greatest + 1, (count, WIDTH)) * (rng.random((count, WIDTH)) < 0.2)
        return rows * (np.arange(WIDTH) < width)

    held = draw(150 * seed, width=8)
    index, left = rs.Index(layout(held), measure=measure), np.ones(len(held), bool)
    for step in ["add", *rng.choice(["add", "add", "remove", "save", "pickle"], 18)]:
        if step == "add":
            rows = draw(rng.choice([1, 2, 9, 60]))
            assert index.add(layout(rows)) == range(len(held), len(held) + len(rows))
            held, left = np.vstack([held, rows]), np.append(left, [True] * len(rows))
        elif step == "remove":
            gone = rng.random(len(left)) < rng.choice([0.03, 0.03, 0.03, 0.4, 1])
            index.remove(gone if rng.random() < 0.5 else np.flatnonzero(gone))
            left &= ~gone
        elif step == "save":
            rs.save(index, tmp_path / "index")
            index = rs.load(tmp_path / "index", mmap=rng.random() < 0.7)
        else:
            index = pickle.loads(pickle.dumps(index))
        for count in rng.choice([0, 1, 1, 7, 7], rng.integers(3)):
            check_searches(rng, index, layout(held), left, layout(draw(count)) if count else None)


@pytest.mark.parametrize("case", ["float32", "bits", "sparse"])
def test_large_segments_share_their_bars(rng, case):
    greatest, layout, measure = CASES[case]
    held = rng.integers(0, greatest + 1, (24_000, WIDTH)) * (rng.random((24_000, WIDTH)) < 0.3)
    index, left = rs.Index(layout(held[:21_500]), measure=measure), rng.random(24_000) < 0.95
    index.add(layout(held[21_500:]))
    index.remove(~left)
    assert len(index._snapshot.segments) == 2
    check_searches(rng, index, layout(held), left, layout(held[:12]))


@pytest.mark.parametrize("width", [2, 64])
def test_searches_that_skip_honour_segments_masks_and_thresholds(rng, width):
    held = np.float32(rng.normal(size=(40, width))[rng.integers(40, size=24_000)] * 9)
    held += rng.standard_normal(held.shape, np.float32)
    index, left = rs.Index(held[:21_500], measure=m.euclidean), rng.random(24_000) < 0.95
    index.add(held[21_500:])
    index.remove(~left)
    expected = rs.nearest(held[:400], held[left], measure=m.euclidean)
    positions = np.flatnonzero(left)[expected.indices]
    assert_array_equal(index.nearest(held[:400]).indices, positions)
    threshold = np.sort(expected.scores, axis=None)[2000]
    found = index.nearest(held[:400], threshold=threshold)
    assert_array_equal(found.indices, np.where(expected.scores <= threshold, positions, -1))
    assert len(index._snapshot.segments) == 2


@pytest.mark.parametrize("layout", [np.asarray, np.float32, sparse.csr_array, rs.Bits.from_dense])
@pytest.mark.parametrize("k", [3, 200])
def test_a_threshold_on_nearest(rng, layout, k):
    X, Y = layout(rng.random((9, 12)) < 0.4), layout(rng.random((300, 12)) < 0.4)
    for measure, threshold in ((m.jaccard, 0.75), (m.manhattan, 1)):
        scores = rs.pairwise(X, Y, measure=measure)
        indices, best = best_of(scores, np.ones(scores.shape, bool), k, measure, threshold)
        found = rs.nearest(X, Y, measure=measure, k=k, threshold=threshold)
        assert_array_equal(found.indices, indices)
        assert_array_equal(found.scores, best)
        assert 0 < len(found.to_frame()) == found.to_sparse().nnz == (indices >= 0).sum() < 9 * k


def test_no_threshold_admits_an_undefined_score():
    found = rs.nearest([1, 2], [[3, 3], [2, 1]], measure=m.pearson, threshold=-np.inf)
    assert found.indices.tolist() == [[1, -1]]


FORMS = [
    np.bool_,
    np.uint8,
    lambda X: np.float32(X * 0.1),
    lambda X: X * 1e-3 + X,
    sparse.csr_array,
    lambda X: sparse.csr_array(np.float32(X * 0.3)),
    lambda X: sparse.coo_matrix(X * 0.7),
]


@pytest.mark.parametrize("first", FORMS)
@pytest.mark.parametrize("second", FORMS)
def test_an_add_in_another_form_loses_nothing(rng, first, second):
    parts = [form(rng.random((20, 9)) < 0.5) for form in (first, second, first)]
    whole = np.vstack([part.toarray() if sparse.issparse(part) else part for part in parts]) * 1.0
    index = rs.Index(parts[0], measure=m.manhattan)
    index.remove(1)
    index.add(parts[1])
    index.add(parts[2])
    expected = rs.pairwise(np.float64(whole), measure=m.manhattan)
    expected[:, 1] = np.nan
    assert_allclose(index.pairwise(np.float64(whole)), expected, rtol=1e-13, atol=1e-14)


def test_added_rows_are_copied_and_keep_the_type_where_they_fit():
    index, row = rs.Index(np.float32([[0, 0]]), measure=m.euclidean), np.float32([3, 4])
    index.add(row)
    index.add([[6, 8]])
    row[:] = 0
    assert_array_equal(index.pairwise(row), np.float32([[0, 5, 10]]), strict=True)


@pytest.mark.parametrize(
    ("first", "bad", "message"),
    [
        ([[1.0, 0]], [[1, 1], [np.nan, 1]], r"rows\[1, 0\] is nan"),
        ([[True, False]], [[0.5, -1]], r"rows\[0, 1\] is -1"),
        ([[1.0, 0]], [[1, 1, 1]], "same number of features"),
        ([{"a": 1}], [{"b": 1}, {"c": -1}], r"rows\[1, 'c'\] is -1"),
        (pd.DataFrame([[1, 0]]), pd.DataFrame([[1, 0]], columns=[0, 7]), "name the same"),
        (pd.DataFrame([[1, 0]], [1]), [[1, 0]], "rows has no labels"),
    ],
)
def test_a_refused_add_changes_nothing(first, bad, message):
    index = rs.Index(first, measure=m.fuzzy_jaccard)
    before = pickle.dumps(index)
    with pytest.raises(ValueError, match=message):
        index.add(bad)
    assert pickle.dumps(index) == before


def test_labels_and_columns_last(tmp_path):
    table = pd.DataFrame({"x": [0, 1, 5], "y": 0}, ["a", "b", "c"])
    index = rs.Index(table, measure=m.euclidean.weighted({"x": 4}))
    index.add(pd.DataFrame({"Y": [0], "x": [3]}, ["d"]))
    index.add([9, 0])
    index.remove([1])
    rs.save(index, tmp_path / "index")
    for kept in (index, rs.load(tmp_path / "index")):
        found = kept.nearest(pd.Series({"y": 0, "x": 1})).to_frame()
        assert found["neighbor"].tolist() == ["a", "d", "c", 4]
        assert found["score"].tolist() == [2, 4, 8, 16]
        assert kept.pairwise(table).columns.tolist() == kept.labels.tolist() == [*"abcd", 4]
        mask = pd.Series([False, True, False, False, True], [4, *"dcba"])
        assert kept.nearest([1, 0], among=mask).indices.tolist() == [[0, 3]]


def test_an_index_takes_the_names_of_the_first_columns_that_have_any():
    index = rs.Index(pd.DataFrame(), measure=m.manhattan)
    index.add(pd.DataFrame({"x": [1], "y": [2]}))
    index.add(pd.DataFrame({"y": [2], "x": [1]}))
    assert index.pairwise([1, 2]).to_numpy().tolist() == [[0, 0]]


def test_mixed_columns_are_added_and_saved():
    table = pd.DataFrame({"size": [1.0, 3, 2, None], "kind": list("abac")})
    index = rs.Index(table[:2], measure=m.gower(table))
    index = copy.deepcopy(index)
    index.add(table[2:])
    assert_allclose(index.pairwise(table), rs.pairwise(table, measure=m.gower(table)))


@pytest.mark.parametrize("measure", [m.jaccard, m.jaccard.weighted({"t700": 3})])
def test_the_tokens_outgrow_their_spare_columns(measure):
    rows = [{f"t{at}" for at in range(start, start + 70)} for start in range(0, 1500, 50)]
    index = rs.Index(rows[:1], measure=measure)
    twin = copy.copy(index)
    for at, row in enumerate(rows[1:], 1):
        twin.add({f"other {at}"})
        index.add(row)
        assert index.nearest(row | {"unseen"}, k=1).indices == at
    assert_array_equal(index.pairwise(), rs.pairwise(rows, measure=measure))


def test_added_keys_match_as_labels_do():
    index = rs.Index([{"a": 1}], measure=m.manhattan)
    index.add({"Price": 2})
    index.add({"price ": 2})
    assert index.pairwise({"PRICE": 2}).tolist() == [[3, 0, 0]]


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_gaps_in_a_matrix_of_the_index_itself(rng, dtype):
    X = rng.random((9, 3))
    index = rs.Index(X, measure=m.euclidean)
    index.remove([0, 4])
    expected = rs.pairwise(X, measure=m.euclidean, dtype=dtype)
    expected[[0, 4]] = expected[:, [0, 4]] = np.nan
    assert_array_equal(index.pairwise(out=np.zeros((9, 9), dtype).T), expected)
    assert_array_equal(index.pairwise(condensed=True, dtype=dtype), expected[np.triu_indices(9, 1)])


def test_a_removed_row_cannot_break_the_formula():
    measure = m.from_sums(lambda x, y: x.sum_of(y, lambda a, b: a * b), kind="similarity")
    index = rs.Index(np.full((30, 2), 0.5), measure=measure)
    index.add([9, 9])
    index.add([0, 0])
    with pytest.raises(ValueError, match=r"Y\[30\]"):
        index.nearest([1, 0])
    assert index.nearest([1, 0], k=1, among=np.arange(32) != 30).scores == 0.5
    index.remove(30)
    assert index.nearest([1, 0], k=1).scores == 0.5


@pytest.mark.parametrize(
    ("choice", "error", "message"),
    [
        ([3], ValueError, r"\[0\] is 3"),
        (-1, ValueError, "is -1"),
        ([True], ValueError, "each of the 3"),
        ([0, 1, 1], ValueError, "mask or positions"),
        (["a"], TypeError, "labels"),
        ([1.5], TypeError, "whole positions"),
    ],
)
def test_a_bad_choice_of_rows(choice, error, message):
    index = rs.Index(np.eye(3), measure=m.cosine)
    for call in (index.remove, lambda among: index.nearest(among=among)):
        with pytest.raises(error, match=message):
            call(choice)
    assert len(index) == 3


@pytest.mark.parametrize("dtype", ["int64", "Int64", "float64"])
def test_ids_that_are_numbers_do_not_pass_for_positions(dtype):
    table = pd.DataFrame({"x": [0, 1, 5]}, pd.Index([1, 2, 3], dtype))
    index = rs.Index(table, measure=m.euclidean)
    ids = index.nearest([[0]], k=1).to_frame()["neighbor"]
    for choice in (ids, index.labels[:1]):
        for call in (index.remove, lambda among: index.nearest(among=among)):
            with pytest.raises((ValueError, TypeError), match=r"labels\.isin"):
                call(choice)
    index.remove(index.labels.isin(ids))
    assert index.nearest([[0]]).to_frame()["neighbor"].tolist() == [2, 3]


def test_labels_that_are_positions_choose_rows():
    table = pd.DataFrame({"x": [0, 1, 5, 6]})
    index = rs.Index(table, measure=m.euclidean)
    index.remove(table.index[table["x"] == 1])
    index.remove(at for at in [3])
    assert index.nearest([[0]]).indices.tolist() == [[0, 2]]


def test_the_remedies_for_a_bad_choice_work():
    index = rs.Index(pd.Series([{"a"}, {"b"}], ["p", "q"]), measure=m.jaccard)
    mask = pd.Series([False, True])
    with pytest.raises(ValueError, match=r"to_numpy\(\)"):
        index.nearest({"a"}, among=mask)
    assert index.nearest({"a"}, among=mask.to_numpy()).indices.tolist() == [[1]]
    indices = index.nearest({"a"}, threshold=0.5).indices
    with pytest.raises(ValueError, match=r"indices\[indices >= 0\]"):
        index.remove(indices)
    index.remove(indices[indices >= 0])
    assert index.nearest({"a"}).indices.tolist() == [[1]]


@pytest.mark.parametrize(
    ("rows", "read"),
    [
        ([[3, 9]], rs.Bits.from_indices),
        ([{3, 9}], rs.Bits.from_indices),
        (np.uint8([[16, 64]]), rs.Bits),
    ],
)
def test_fingerprints_in_another_form_are_told_their_reader(rows, read):
    index = rs.Index(np.eye(16, dtype=bool), measure=m.jaccard)
    with pytest.raises(ValueError, match=rf"{read.__qualname__}\(rows, n_features=16\)"):
        index.add(rows)
    index.add(read(rows, n_features=16))
    assert index.nearest(np.isin(np.arange(16), [3, 9]), k=1).indices == 16


def test_a_dict_of_rdkit_vectors_is_told_to_be_a_series():
    vectors = {"empty": pytest.importorskip("rdkit.DataStructs").ExplicitBitVect(16)}
    index = rs.Index([], measure=m.jaccard)
    with pytest.raises(TypeError, match=r"Series\(rows\)"):
        index.add(vectors)
    index.add(pd.Series(vectors))
    assert index.labels.tolist() == ["empty"]


def test_rows_are_seldom_packed_again_and_segments_stay_few(rng):
    index, built = rs.Index([], measure=m.euclidean), {}
    for _ in range(300):
        index.add(rng.random((5, 2)))
        index.nearest([0, 0])
        built |= {id(segment): segment for segment in index._snapshot.segments}
        assert len(index._snapshot.segments) <= 3
    assert sum(segment.size for segment in built.values()) < 15 * len(index)
    assert len(index._snapshot.segments) > 1
    index.nearest(rng.random((200, 2)))
    assert len(index._snapshot.segments) == 1


def test_a_mapped_index_answers_in_place_until_packing_pays(rng, tmp_path):
    bits = rs.Bits(rng.integers(0, 256, (20_000, 256), np.uint8), n_features=2048)
    fresh = rs.Index(bits, measure=m.jaccard)
    rs.save(fresh, tmp_path / "index")
    tracemalloc.start()
    index = rs.load(tmp_path / "index", mmap=True)
    index.add(bits[:1])
    index.remove([5, 20_000])
    first = index.nearest(bits[3])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < bits.packed.nbytes / 4
    (segment,) = index._snapshot.segments
    assert [key[-1] for key in segment.bases] == ["in place"]
    for _ in range(10):
        assert_array_equal(index.nearest(bits[3]).indices, first.indices)
    assert [key[-1] for key in segment.bases] == [None]
    expected = fresh.nearest(bits[3], among=np.arange(len(bits)) != 5)
    assert_array_equal([first.indices, first.scores], [expected.indices, expected.scores])


@pytest.mark.parametrize("measure", [m.cosine, m.euclidean, ASM])
def test_one_query_in_many_rows_scores_as_in_a_batch(rng, measure):
    Y = rng.random((9001, 130), np.float32)
    assert_array_equal(
        rs.pairwise(Y[7], Y, measure=measure), rs.pairwise(Y[7:9], Y, measure=measure)[:1]
    )
    one, two = (rs.nearest(X, Y, measure=measure) for X in (Y[7], Y[7:9]))
    assert_array_equal(one.indices, two.indices[:1])


def test_a_filter_that_is_used_again_follows_its_mask_and_the_index():
    index, mask = rs.Index(np.arange(99.0)[:, None], measure=m.euclidean), np.arange(99) % 9 == 8
    for _ in range(9):
        assert index.nearest([[0]], k=1, among=mask).indices == 8
    mask[8] = False
    assert index.nearest([[0]], k=1, among=mask).indices == 17
    index.remove(17)
    assert index.nearest([[0]], k=1, among=mask).indices == 26


def test_other_threads_see_whole_changes():
    index, seen = rs.Index([{"all"}] * 3, measure=m.inclusion), []

    def change(name):
        for step in range(60):
            added = index.add([{"all", f"{name} {step} {at}"} for at in range(3)])
            if step % 3 == 0:
                index.remove(added)

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        writers = [threading.Thread(target=change, args=[name]) for name in "ab"]
        for writer in writers:
            writer.start()
        while not seen or any(writer.is_alive() for writer in writers):
            seen.append(index.nearest({"all", "unseen"}, k=1000).scores)
    finally:
        sys.setswitchinterval(interval)
    assert all(scores.size % 3 == 0 and (scores == 0.5).all() for scores in seen)
    assert len(index) == 3 + 2 * 40 * 3
    assert index.pairs({"a 59 2"}, threshold=1).scores.tolist() == [1]
