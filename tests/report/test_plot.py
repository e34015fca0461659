import copy
import io

import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from scipy.cluster import hierarchy

from dlda_jax import HBBMM, plot
from dlda_jax._plot import lettering
from dlda_jax._plot.hierarchy import dendrogram
from dlda_jax._plot.rates import RateGrid


@pytest.fixture
def ax():
    return Figure().subplots()


def row_labels(ax):
    return [label.get_text() for label in ax.get_yticklabels()]


def test_numbers_and_colours_agree_between_figures_and_report(selection, table, report):
    model = selection.model
    clusters = report(model, table)[1]["clusters"]
    colors = [cluster["color"] for cluster in clusters]
    bars, dots, heat = Figure().subplots(3)
    assert plot.cluster_sizes(model, ax=bars) is bars
    assert [(bar.get_width(), to_hex(bar.get_facecolor())) for bar in bars.patches] == list(
        zip([30, 20, 10], colors, strict=True)
    )
    plot.cluster_map(model, table, ax=dots)
    assert [to_hex(group.get_facecolor()[0]) for group in dots.collections] == colors
    assert [len(group.get_offsets()) for group in dots.collections] == [30, 20, 10]
    places = [cluster["center"] for cluster in clusters]
    np.testing.assert_allclose(
        [9999 * np.array(t.get_position()) for t in dots.texts], places, atol=1
    )
    plot.defining_features(model, ax=heat)
    chips = [label.get_bbox_patch().get_facecolor() for label in heat.get_xticklabels()]
    assert list(map(to_hex, chips)) == colors


def heat_cells(ax):
    return {
        (row_labels(ax)[text.get_position()[1]], text.get_position()[0]): int(text.get_text())
        for text in ax.texts
    }


def test_the_heat_map_gives_the_rate_among_observed_cells(selection, table, ax):
    cells = heat_cells(plot.defining_features(selection.model, ax=ax))
    rates = table.groupby(selection.model.labels_).mean()
    assert len(cells) >= 12
    for (feature, cluster), percent in cells.items():
        assert percent == pytest.approx(100 * rates.loc[cluster, feature], abs=1)


def test_the_heat_map_gives_the_share_of_texts_with_a_word(texts, ax):
    model = texts.model("direct")
    cells = heat_cells(plot.defining_features(model, ax=ax))
    assert len(cells) == 24
    for (word, cluster), percent in cells.items():
        members = np.array(texts.short)[model.labels_ == cluster]
        assert percent == round(100 * np.mean([word in text.split() for text in members]))


def test_the_tree_joins_what_scipy_joins_without_crossings():
    linkage = hierarchy.linkage(np.random.default_rng(0).normal(size=(9, 2)), "average")
    tree = dendrogram(linkage)
    np.testing.assert_array_equal(tree.links[:, 1, 0], linkage[:, 2])
    for node in hierarchy.to_tree(linkage, rd=True)[1]:
        places = sorted(map(tree.clusters.index, node.pre_order()))
        assert places == list(range(places[0], places[-1] + 1))
    assert {tree.clusters[int(place)] for place in tree.links[0, [0, 3], 1]} == set(linkage[0, :2])


def test_the_hierarchy_and_the_breakdown_follow_edits(texts):
    model = copy.deepcopy(texts.model("direct")).rename({2: "Weather"}).split(texts.short, 0)
    tree, bars = Figure().subplots(2)
    plot.hierarchy(model, ax=tree)
    assert "2: Weather" in row_labels(tree)
    assert [line.get_xdata()[1] for line in tree.lines] == model.hierarchy()[:, 2].tolist()
    dates = [f"2024-{1 + row % 3:02}-01" for row in range(49)]
    plot.breakdown(model, dates, ax=bars)
    assert row_labels(bars) == ["2024-01", "2024-02", "2024-03"]
    assert [text.get_text() for text in bars.texts[-3:]] == ["n = 17", "n = 16", "n = 16"]
    assert bars.containers[2].get_label() == "2: Weather"
    drawn = np.transpose([container.datavalues for container in bars.containers])
    np.testing.assert_allclose(drawn.ravel(), model.breakdown(dates)["share"])


@pytest.mark.slow
def test_profiles_and_coefficients_are_drawn_with_their_intervals(survey):
    model, (rates, effects) = survey.model, Figure().subplots(2)
    plot.profiles(model, ax=rates)
    assert row_labels(rates)[:3] == [f"a={answer}" for answer in model.categories_[0]]
    np.testing.assert_allclose([line.get_xdata() for line in rates.lines], model.feature_probs_)
    ends = np.concatenate([lines.get_segments() for lines in rates.collections])[:, :, 0]
    np.testing.assert_allclose(ends.T, [model.profiles()["low"], model.profiles()["high"]])
    [[dot, _, [bar]]] = plot.coefficients(model, ax=effects).containers
    age = list(model.coefficients())[1]
    assert dot.get_xdata() == [age["coefficient"]]
    assert np.ptp(bar.get_segments()[0][:, 0]) == pytest.approx(3.92 * age["standard_error"])


def test_very_low_rates_get_decimals():
    heat = RateGrid(clusters=[0, 1, 2], names=["rare"], rates=np.array([[0.0012, 0, np.nan]]))
    assert heat.texts == [["0.12", "", "?"]]
    assert heat.shades.tolist() == [[1, 0, 0]]


@pytest.mark.parametrize(
    "draw", [plot.cluster_sizes, plot.cluster_map, plot.defining_features, plot.profiles]
)
def test_new_figures_render_dollar_signs_as_text(draw, selection):
    figure = draw(selection.model).figure
    picture = io.StringIO()
    with pyplot.rc_context({"svg.fonttype": "none"}):
        figure.savefig(picture, format="svg")
    pyplot.close(figure)
    assert r"$\nothing$" in picture.getvalue()


def test_emoji_that_the_font_lacks_are_left_out(texts):
    names = {0: "🔥, fruit, 👍🏽, jam ❤️", 1: "🔥", 2: f"{'How often ' * 9}=never"}
    ax = plot.cluster_sizes(copy.deepcopy(texts.model("direct")).rename(names))
    ax.figure.savefig(io.BytesIO())  # A missing glyph would warn.
    pyplot.close(ax.figure)
    assert row_labels(ax)[:2] == ["0: fruit, jam ❤", "1: (fire)"]
    assert row_labels(ax)[2].endswith("…never")


def test_letters_that_the_font_lacks_come_from_another():
    # Both fonts come with matplotlib.
    with pyplot.rc_context({"font.family": ["cmss10"]}):
        ax = Figure().subplots()
        ax.set_yticks([0], ["счёт"], **lettering.style(["счёт"]))
        ax.figure.savefig(io.BytesIO())
    assert len(ax.get_yticklabels()[0].get_fontfamily()) > 1


def test_curves_show_the_history_and_the_choice(selection):
    history, scores = Figure().subplots(2)
    [line] = plot.convergence(selection.model, ax=history).lines
    np.testing.assert_array_equal(line.get_ydata(), selection.model.history_["objective"])
    line, ring = plot.selection(selection, ax=scores).lines
    np.testing.assert_array_equal(line.get_ydata(), selection.table["icl"])
    assert ring.get_xydata().tolist() == [[3, selection.table["icl"].min()]]


@pytest.mark.slow
def test_topics_come_by_kind_with_their_share_of_both_corpora(texts, ax):
    model = texts.model()
    fitted = model.topic_model_
    short, long = plot.topics(model, n_topics=1, ax=ax).containers
    shares = fitted.doc_topic_.mean(axis=0)
    shown = [
        np.argmax(shares * kind)
        for kind in (~fitted.is_auxiliary_topic_, fitted.is_auxiliary_topic_)
    ]
    np.testing.assert_allclose(short.datavalues, shares[shown], rtol=1e-5)
    np.testing.assert_allclose(
        long.datavalues, fitted.auxiliary_doc_topic_.mean(axis=0)[shown], rtol=1e-5
    )
    direct = plot.topics(fitted, model.vocabulary_, n_topics=1, ax=Figure().subplots())
    assert row_labels(direct) == row_labels(ax)


@pytest.mark.slow
def test_the_relevance_histogram_holds_every_auxiliary_text(texts, ax):
    used, left_out = plot.auxiliary_relevance(texts.model(), ax=ax).containers
    assert (used.datavalues.sum(), left_out.datavalues.sum()) == (12, 3)


@pytest.mark.slow
def test_pyldavis_arrays_fit_together(texts):
    model = texts.model()
    arrays = plot.pyldavis_data(model, texts.short)
    assert arrays["topic_term_dists"].shape == (6, len(model.vocabulary_))
    assert arrays["doc_topic_dists"].shape == (48, 6)
    for name in ("topic_term_dists", "doc_topic_dists"):
        np.testing.assert_allclose(arrays[name].sum(axis=1), 1, rtol=1e-12)
    assert arrays["doc_lengths"].tolist() == [4] * 48
    frequency = dict(zip(arrays["vocab"], arrays["term_frequency"], strict=True))
    assert frequency["kiwi"] == " ".join(texts.short).count("kiwi")
    counts = model.vectorize(texts.short)
    for name, array in plot.pyldavis_data(model.topic_model_, counts, model.vocabulary_).items():
        np.testing.assert_array_equal(array, arrays[name])


def test_a_figure_that_a_model_cannot_have_is_refused(texts, selection):
    direct = texts.model("direct")
    for draw, model, message in [
        (plot.topics, direct, "'direct' has no topics"),
        (plot.topics, selection.model, "not HBBMM"),
        (plot.coefficients, selection.model, "no covariates"),
        (plot.profiles, direct, "not TextClusterer"),
        (plot.convergence, direct, "no record"),
        (plot.auxiliary_relevance, direct, "no auxiliary texts"),
        (plot.selection, direct, "select_n_clusters"),
        (plot.cluster_map, HBBMM(2), "not fitted"),
    ]:
        with pytest.raises(ValueError, match=message):
            draw(model)
