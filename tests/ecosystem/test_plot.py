import io
import xml.etree.ElementTree as ET

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from numpy.testing import assert_allclose, assert_array_equal

pytest.importorskip("matplotlib")

import matplotlib
from matplotlib.figure import Figure

import resemblance as rs
from resemblance import belief, cases, neuromatrix, plot
from resemblance import measures as m

LABELS = ["$5_a", "$5_a_b or $6", r"_\$x^"]
WORDS = ["$", "$$", "$$$"]
S = pd.DataFrame([[1, 0.8, 0.1], [0.8, 1, 0.3], [0.1, 0.3, 1]], LABELS, LABELS)
PRICES = pd.DataFrame(np.take(WORDS, [[2, 1, 0], [1, 2, 0], [0, 0, 2]]), LABELS, LABELS)


@pytest.fixture
def ax():
    return Figure().add_subplot()


def written(ax):
    """The texts of the rendered figure. Mathtext would come out in pieces."""
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(svg := io.StringIO(), format="svg")
    return [node.text or "" for node in ET.fromstring(svg.getvalue()).iterfind(".//{*}text")]


def shown(ax):
    return ax.images[0].get_array().astype(float).filled(np.nan)


def ticks(axis):
    return [label.get_text() for label in axis.get_ticklabels()]


def mass():
    frame = belief.Frame(LABELS)
    return frame.mass({LABELS[0]: 0.5, tuple(LABELS[:2]): 0.2, frame.all: 0.3})


def retrieval():
    return cases.CaseBase(S).retrieve({label: cases.near(0.9, scale=1) for label in LABELS})


def tree():
    return belief.coarsening(S.div(S.sum(axis=1), axis=0), rule="mrc")


@pytest.mark.parametrize(
    ("draw", "build"),
    [
        (plot.heatmap, S.copy),
        (plot.asymmetry, S.copy),
        (plot.dendrogram, S.copy),
        (plot.loadings, lambda: neuromatrix.decompose(PRICES, k=2, levels=WORDS)),
        (plot.intervals, mass),
        (plot.coarsening_tree, tree),
        (plot.reasons, retrieval),
    ],
)
def test_labels_stay_text(ax, draw, build):
    assert draw(build(), ax=ax) is ax
    texts = written(ax)
    assert all(any(text.endswith(label) for text in texts) for label in LABELS)


@pytest.mark.parametrize("draw", [plot.heatmap, plot.dendrogram])
def test_levels_stay_text(ax, draw):
    assert set(WORDS) <= set(written(draw(PRICES, levels=WORDS, ax=ax)))


def test_without_axes_a_figure_is_made():
    from matplotlib import pyplot

    pyplot.switch_backend("agg")
    ax = plot.heatmap(S.iloc[:2])
    assert ax.figure is pyplot.gcf()
    assert_array_equal(shown(ax), S.iloc[:2])
    pyplot.close(ax.figure)


def test_asymmetry_matches_columns_to_rows(ax):
    table = pd.DataFrame([[0.9, 1], [1, 0.2]], ["a", "b"], ["B", "A "])
    assert_allclose(shown(plot.asymmetry(table, ax=ax)), [[0, 0.7], [-0.7, 0]])
    assert_allclose(ax.images[0].get_clim(), (-0.7, 0.7))


@pytest.mark.parametrize("scale", [0.5, 1, 10])
def test_groups_join_at_their_similarity(ax, scale):
    brackets = plot.dendrogram(S * scale, ax=ax).collections[0].get_segments()
    assert_allclose([bracket[1, 0] for bracket in brackets], [0.8 * scale, 0.3 * scale])
    assert {ticks(ax.yaxis)[int(row)] for row in brackets[0][:, 1]} == set(LABELS[:2])


def test_groups_join_at_their_distance(ax):
    D = [[0, 1, 4], [1, 0, 3], [4, 3, 0]]
    with pytest.raises(ValueError, match="kind='distance'"):
        plot.dendrogram(D, ax=ax)
    brackets = plot.dendrogram(D, kind="distance", ax=ax).collections[0].get_segments()
    assert [bracket[:, 0].tolist() for bracket in brackets] == [[0, 1, 1, 0], [0, 3, 3, 1]]
    assert ax.get_xlabel() == "distance"


def test_a_long_chain_is_drawn_with_few_labels(ax):
    chain = rs.pairwise(np.arange(1500.0)[:, None] ** 2, measure=m.manhattan.to_similarity())
    assert len(plot.dendrogram(chain, ax=ax).collections[0].get_segments()) == 1499
    assert len(ticks(ax.yaxis)) <= 40


def test_loadings_show_levels_and_what_they_explain(ax):
    result = neuromatrix.decompose(rs.datasets.nations(), k=3)
    plot.loadings(result, ax=ax)
    assert [int(text.get_text()) for text in ax.texts] == list(result.vectors.to_numpy().flat)
    assert ticks(ax.xaxis)[0] == f"v1\n{result.explained[0]:.1%}"


def test_reasons_show_the_score_and_its_parts(ax):
    values = shown(plot.reasons(retrieval(), ax=ax))
    assert_allclose(values[:, 1:], 1 - abs(S.loc[ticks(ax.yaxis)] - 0.9))
    assert_allclose(values[:, 0], values[:, 1:].mean(axis=1))


def test_intervals_run_from_belief_to_plausibility(ax):
    plot.intervals(mass(), propositions=[LABELS[1], tuple(LABELS[:2])], ax=ax)
    assert_allclose(np.array(ax.collections[0].get_segments())[..., 0], [[0, 0.5], [0.7, 1]])
    assert_allclose(ax.lines[0].get_xdata(), [0.2, 0.9])


def test_intervals_of_a_fusion_are_as_wide_as_its_ignorance(ax):
    fused = belief.fuse([[[0.5, 0.5]], [[0.75, 0.25]]], rule="dempster", reliability=[0.8])
    with pytest.raises(ValueError, match=r"row is None.*\(2,\)"):
        plot.intervals(fused)
    plot.intervals(fused, row=1, ax=ax)
    assert_allclose(np.array(ax.collections[0].get_segments())[..., 0], [[0.6, 0.8], [0.2, 0.4]])
    plot.intervals(belief.fuse(S / S.sum(axis=1).to_numpy()[:, None], rule="pcr6"), ax=ax)
    assert set(LABELS) <= set(written(ax))


def test_a_map_shows_belief_ignorance_and_conflict(ax, rng):
    fused = belief.fuse(rng.dirichlet([1, 1, 1], (4, 5, 2)), rule="yager")
    maps = plot.belief_map(fused, (0, 2), ax=ax).child_axes[:3]
    expected = [fused.masses[..., 0] + fused.masses[..., 2], fused.ignorance, fused.conflict]
    assert_allclose(list(map(shown, maps)), expected)
    grid = belief.Frame(LABELS).masses(fused.probabilities).discount(0.75)
    ax = plot.belief_map(grid, LABELS[1], ax=Figure().add_subplot())
    assert_allclose(shown(ax.child_axes[0]), 0.75 * fused.probabilities[..., 1])
    assert_allclose(shown(ax.child_axes[1]), 0.25)
    assert f"belief in {LABELS[1]}" in written(ax) and "conflict" not in written(ax)
    with pytest.raises(ValueError, match="rows and columns"):
        plot.belief_map(grid.at[0], LABELS[0])


def test_the_tree_shows_every_weight_and_mass(ax):
    result = tree()
    plot.coarsening_tree(result, ax=ax)
    weights = sorted(float(text.get_text()) for text in ax.texts)
    assert_allclose(weights, sorted(result.to_frame().weight[1:]), atol=5e-4)
    assert ticks(ax.yaxis) == [f"{result.masses[label]:.3f}  {label}" for label in result.order]


@pytest.mark.parametrize(
    ("measure", "formula"),
    [
        (m.simple_matching, lambda a, d: a + d),
        (m.tversky(x_only=1, y_only=0), lambda a, d: a / (a + (1 - a - d) / 4)),
    ],
)
def test_the_surface_is_the_formula(ax, monkeypatch, measure, formula):
    def record(*points, real=ax.tricontourf, **style):
        drawn.extend(points)
        return real(*points, **style)

    drawn = []
    monkeypatch.setattr(ax, "tricontourf", record)
    plot.surface(measure, x_share=0.25, ax=ax)
    a, d, scores = np.array(drawn)[:, drawn[1] < 1]
    assert_allclose(scores, formula(a, d), atol=1e-12)


@pytest.mark.parametrize("measure", [m.pearson, m.euclidean, m.yule_q])
@pytest.mark.parametrize("projection", [None, "3d"])
def test_surfaces_of_other_kinds(measure, projection):
    ax = plot.surface(measure, ax=Figure().add_subplot(projection=projection))
    assert {measure.kind, measure.name} <= set(written(ax))


def test_a_contour_of_the_weights_has_its_score(ax):
    contours = plot.asm_weights([1, 1, 1, 0], [1, 0, 0, 1], form="crisp", ax=ax).collections[0]
    x_only, y_only = contours.get_paths()[10].vertices.T
    assert_allclose(1 / (1 + 2 * x_only + y_only), 0.525, atol=0.03)


def test_a_rating_is_drawn_on_its_scale(ax):
    from resemblance import recommend

    table = pd.DataFrame({"user": np.repeat(LABELS, 3), "item": WORDS * 3})
    table["rating"] = [1, 2, 2.5, 1, 2.5, 2, 2, 1, 1.5]
    model = recommend.Evidential().fit(recommend.Ratings(table))
    prediction = model.predict(LABELS[1], WORDS)
    plot.rating(prediction, row=1, ax=ax)
    assert_allclose([bar.get_height() for bar in ax.patches], prediction.probabilities[1])
    assert_allclose([bar.get_center()[0] for bar in ax.patches], prediction.levels)
    assert f"User {LABELS[1]}, item $$" in written(ax)
    with pytest.raises(ValueError, match="one of the 3 pairs"):
        plot.rating(prediction, ax=ax)


@settings(max_examples=20)
@given(
    arrays(
        st.sampled_from(["?", ">i2", "u8", "f2", "f4"]),
        array_shapes(min_dims=2, max_dims=2, min_side=0, max_side=3),
    )
)
def test_any_table_is_shown_or_refused(table):
    ax = Figure().add_subplot()
    if np.isinf(table).any():
        with pytest.raises(ValueError, match="no colour"):
            plot.heatmap(table, ax=ax)
    elif table.size:
        assert_array_equal(shown(plot.heatmap(table.T, ax=ax)), table.T.astype(float))
    else:
        assert "Nothing to show" in written(plot.heatmap(table, ax=ax))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: plot.heatmap(S, ax=Figure()), "one matplotlib Axes"),
        (lambda: plot.asymmetry(np.ones((2, 3))), "must be square"),
        (lambda: plot.dendrogram([[1]]), "two objects"),
        (lambda: plot.loadings(S), "neuromatrix.decompose"),
        (lambda: plot.intervals({"a": 1}), "Frame.mass"),
        (lambda: plot.surface("jaccard"), "measure is 'jaccard'"),
        (lambda: plot.asm_weights([1], [1], form="soft"), "form is 'soft'"),
        (lambda: plot.coarsening_tree(belief.coarsening(np.eye(41), rule="rc")), "to_frame"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


@pytest.mark.parametrize(
    "shown",
    ["1000 7001 250 -12345", "0.998 0.9991 1 0.996", "0.25 1.25 12.5 0", "1e+09 2.5e-07 0 1"],
)
def test_cells_show_numbers_that_can_be_told_apart(ax, shown):
    plot.heatmap([[float(number) for number in shown.split()]], ax=ax)
    assert [text.get_text() for text in ax.texts] == shown.split()


def test_a_dendrogram_of_rows_or_of_their_pairs():
    def heights(S, **options):
        brackets = plot.dendrogram(S, **options).collections[-1].get_segments()
        return [bracket[1, 0] for bracket in brackets]

    rows = [[1], [2], [4], [8]]
    assert heights(rows, measure=rs.measures.manhattan) == [1, 2, 4]
    assert heights(rows, measure=rs.measures.fuzzy_jaccard) == [0.5] * 3
    assert heights(rs.pairs(rows, measure=rs.measures.manhattan, threshold=3)) == [1, 2]
    assert heights(rs.pairs(rows, measure=rs.measures.manhattan, threshold=0)) == []
