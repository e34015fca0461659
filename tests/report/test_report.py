import copy
import re
import shlex
import subprocess
import sys
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from scipy import sparse

from dlda_jax import HBBMM, LDA, TextClusterer, load, plot, save, write_report
from dlda_jax._cli import main
from dlda_jax._clusterer.methods import METHODS
from dlda_jax._fitting.trends import trends
from dlda_jax._plot import maps, rates
from dlda_jax._plot.clusters import describe
from dlda_jax._plot.diagnostics import Curve
from dlda_jax._plot.rates import heat_maps, per_cent
from dlda_jax._report import payload as payloads
from dlda_jax._report.agreement import compare_with_labels
from dlda_jax._report.cards import cluster_cards
from dlda_jax._report.charts import make_axis
from dlda_jax._report.choice import explain_choice


def panel(html, name):
    return re.search(rf'id="{name}">(.*?)(<div class="panel|</section>)', html, re.S)[1]


@pytest.mark.slow
@pytest.mark.parametrize("method", METHODS)
def test_every_method_reports_the_same_after_loading(method, texts, report, tmp_path):
    model = texts.model(method)
    html, payload = report(model, texts.short)
    assert payload["rows"]["cluster"] == model.labels_.tolist()
    assert payload["rows"]["text"] == texts.short
    assert [cluster["name"] for cluster in payload["clusters"][:-1]] == list(model.cluster_names_)
    assert ("<polyline" in panel(html, "convergence")) == (method != "direct")
    assert ("lower is better" in panel(html, "convergence")) == (method == "self-taught")
    assert ("Target topics" in html) == method.endswith("dlda")
    assert ("All topics" in html) == method.startswith("lda")
    assert model.summary().notes[0] in panel(html, "relevance")
    assert ("</i>in the short texts" in html) == ("lda" in method and method != "lda-long")
    save(model, tmp_path / "model.npz")
    assert report(load(tmp_path / "model.npz"), texts.short)[0] == html
    save(model, tmp_path / "model.npz", compact=True)
    assert report(load(tmp_path / "model.npz"))[0].count('class="panel card') == 3


def test_a_text_without_known_words_is_listed_but_not_placed(texts, report):
    _, payload = report(texts.model("direct"), iter(texts.short))
    assert [place is None for place in payload["rows"]["x"]] == [not text for text in texts.short]
    assert [(cluster["number"], cluster["size"]) for cluster in payload["clusters"]] == [
        (0, 20),
        (1, 16),
        (2, 12),
        (-1, 1),
    ]


def test_without_data_a_text_model_keeps_its_map_and_typical_texts(texts, report):
    model = texts.model("direct")
    html, payload = report(model)
    assert "text" not in payload["rows"]
    assert payload["rows"]["x"] == report(model, texts.short)[1]["rows"]["x"]
    assert model.summary().table["typical"][0][0] in html


def section(html, name):
    return re.search(rf'<section id="{name}">(.*?)</section>', html, re.S)[1]


def test_a_compact_model_maps_its_clusters_and_reports_on_new_texts(texts, report, tmp_path):
    save(texts.model("direct"), tmp_path / "model.npz", compact=True)
    model = load(tmp_path / "model.npz")
    html, payload = report(model)
    assert [(own["size"], len(own["center"])) for own in payload["clusters"]] == [
        (20, 2),
        (16, 2),
        (12, 2),
    ]
    assert not re.search(r"\b(nan|inf)\b", html)
    with pytest.raises(ValueError, match="compact=True"):
        report(model, texts.short)
    again = report(model, texts.short, predict=True)[1]
    assert again["rows"]["cluster"] == texts.model("direct").labels_.tolist()


def test_new_texts_get_their_own_sizes_rates_and_outliers(texts, report):
    model = texts.model("direct")
    new = [
        "rain snow",
        "snow hail fog",
        "bus tram taxi",
        "zebra",
        "kiwi zebra quartz opal onyx jade",
    ]
    html, payload = report(model, new, predict=True)
    assert payload["rows"]["cluster"] == [2, 2, 1, -1, 0]
    assert [cluster["size"] for cluster in payload["clusters"]] == [1, 1, 2, 1]
    assert 'snow</button></th><td></td><td></td><td class="h24" title="2 of 2">100<' in html
    is_outlier = model.score_samples(new) < model.outlier_threshold_
    assert [rank < payload["n_outliers"] for rank in payload["rows"]["oddness"]] == list(is_outlier)
    assert f"{is_outlier.sum()} of 5 texts" in section(html, "outliers")
    assert report(model, ["zebra"], predict=True)[1]["rows"]["x"] == [None]


def test_new_rows_are_assigned_and_weighted_rates_are_called_estimates(selection, table, report):
    payload = report(selection.model, table[25:40], predict=True)[1]
    assert [cluster["size"] for cluster in payload["clusters"]] == [5, 10, 0]
    model = HBBMM(3, random_state=0).fit(table, sample_weight=np.arange(60) % 2 + 1)
    html = report(model, table)[0]
    assert "Sizes are sums of weights" in html
    assert "estimate" in section(html, "features")


def test_dates_that_read_both_ways_follow_day_first(texts, report):
    model, days = texts.model("direct", "auto"), [*["03/04/2025", "04/04/2025"] * 24, None]
    payload = report(model, texts.short, groups=days, day_first=True)[1]
    assert payload["groups"][:2] == ["2025-04-03", "2025-04-04"]


def test_edits_show_in_every_section(texts, report):
    model = copy.deepcopy(texts.model("direct", "auto"))
    chosen = model.n_clusters_
    model.rename({0: "Fruit & veg"}).split(texts.short, 1)
    html, payload = report(model, texts.short, labels=texts.labels, groups=[*"ab" * 24, None])
    assert payload["rows"]["cluster"] == model.labels_.tolist()
    assert payload["groups"] == ["a", "b", "(missing)"]
    for name in ("clusters", "search", "breakdown", "hierarchy", "features", "checks"):
        assert "Fruit &amp; veg" in section(html, name)
        assert model.cluster_names_[chosen] in section(html, name)
    assert f"Later changes have made it {chosen + 1}" in html


@pytest.mark.parametrize("name", ["texts-auto", "texts-self-taught", "hbbmm"])
def test_models_of_the_first_release_get_a_report(name, report):
    model = load(Path(__file__).parents[1] / "project" / "saved" / "v1" / f"model-{name}.npz")
    html, payload = report(model)
    assert [own["name"] for own in payload["clusters"] if own["number"] >= 0] == list(
        model.cluster_names_
    )
    assert 'id="outliers"' not in html


@pytest.mark.slow
def test_a_loaded_model_needs_neither_its_tokenizer_nor_its_encoder(texts, report, tmp_path):
    vectors = np.random.default_rng(0).normal(size=(49, 4))
    model = TextClusterer(3, n_topics=6, n_iter=40, tokenizer=str.split, random_state=0)
    model.fit(texts.short, embeddings=vectors)
    new = report(model, texts.short, predict=True, embeddings=vectors)[1]
    assert new["rows"]["cluster"] == model.labels_.tolist()
    save(model, tmp_path / "model.npz")
    assert 'data-query="&#34;kiwi&#34;"' in report(load(tmp_path / "model.npz"), texts.short)[0]


@pytest.mark.slow
def test_an_update_with_new_words_is_reported_and_keeps_its_topics(texts, report):
    batch = [*texts.short[:10], *["chess rook pawn", "pawn bishop rook", "chess bishop"] * 4]
    model = copy.deepcopy(texts.model()).partial_fit(batch)
    assert "chess" in model.vocabulary_
    html, payload = report(model, batch)
    assert payload["rows"]["cluster"] == model.labels_.tolist()
    assert model.changes_.title in html
    assert not [text for text in texts.short[10:48] if f">{text}<" in html and text not in batch]
    now, before = (section(own, "topics") for own in (html, report(texts.model())[0]))
    assert now.partition("</pre>")[2] == before.partition("</pre>")[2] != ""
    assert plot.pyldavis_data(model, batch)["vocab"].tolist() == list(texts.model().vocabulary_)


def test_whole_words_of_a_script_without_spaces_are_counted():
    texts = ["信用卡丢了", "我的信用卡被盗", "信用卡年费", "飞机票太贵", "飞机票改签", "退飞机票"]
    model = TextClusterer(2, method="direct", random_state=0).fit(texts)
    for data in (texts, None):
        [heat] = heat_maps(describe(model, data))
        assert sorted(heat.counts[heat.names.index("信用卡")]) == [0, 3]


@pytest.mark.parametrize(
    ("measure", "chosen", "verdict"),
    [
        (
            "score",
            5,
            "5 (9.000) did best; closest were 2 (7.000) and 3 (2.000).",
        ),
        ("icl", 3, "was 3 (2.0), since 4 (1.0) is not clearly better; closest were 2 (7.0)"),
        ("score", 5, "5 is the largest number tried"),
        ("blrt", 3, "3 is the last number that was"),
        ("blrt", 1, "none was beyond 1"),
    ],
)
def test_the_choice_is_explained_with_its_rivals(measure, chosen, verdict):
    x, y = np.arange(2, 6), np.array([7.0, 2, 1, 9])
    curve = Curve(x=x, y=y, x_label="", y_label="", measure=measure, chosen=chosen)
    assert verdict in explain_choice(curve, chosen)


def test_warnings_and_notes_stand_once_above_all_else(texts, report):
    model = texts.model("direct")
    own = model.summary().notes
    notes = ["25 rows <b>left</b> out.", UserWarning("the range is too narrow."), *own[:1] * 2]
    top = report(model, notes=iter(notes))[0].partition("<main")[2].partition("<section")[0]
    assert re.findall("<li>(.*?)</li>", top) == [
        "<b>Warning:</b> The range is too narrow.",
        "25 rows &lt;b&gt;left&lt;/b&gt; out.",
        *own,
    ]


@pytest.mark.slow
def test_the_command_that_measures_the_auxiliary_texts_runs(texts, report, tmp_path, capsys):
    pairs = zip(texts.labels[:48], texts.short, strict=False)
    files = {"TEXTS": tmp_path / "short.csv", "LONG_TEXTS": tmp_path / "long.txt"}
    files["TEXTS"].write_text("\n".join(["COLUMN,text", *map(",".join, pairs)]), "utf-8")
    files["LONG_TEXTS"].write_text("\n".join(texts.long), "utf-8")
    _, *words = shlex.split(re.search('id="compare">(.*?)<', report(texts.model())[0])[1])
    quick = ["--n-seeds", "1", "--n-topics", "6", "--n-iter", "40"]
    assert main([str(files.get(word, word)) for word in words] + quick) == 0
    assert re.search("NMI.*gamma-dlda.*lda-short", capsys.readouterr().out, re.S)
    assert 'id="compare"' not in report(texts.model("direct"))[0]


def test_every_term_of_a_card_is_in_a_heat_map_with_its_cluster(texts, monkeypatch):
    monkeypatch.setattr(rates, "_MAX_CLUSTERS", 2)
    clustering = describe(texts.model("direct"))
    shown = {cluster: grid.names for grid in heat_maps(clustering) for cluster in grid.clusters}
    for cluster in range(3):
        assert set(clustering.table["terms"][cluster]) <= set(shown[cluster])


def test_only_none_is_0_and_only_all_is_100():
    shares = [0, 1 / 300, 0.005, 0.125, 0.994, 0.996, 1]
    assert list(map(per_cent, shares)) == ["0", "<1", "1", "13", "99", ">99", "100"]
    assert per_cent(0.0001, 1) == "<0.1"


def test_weeks_have_their_days_and_the_tree_its_closest_pair(texts, report):
    model = texts.model("direct")
    html = report(model, groups=np.datetime64("2023-07-17") + np.arange(49))[0]
    assert "2023-W29 (17–23 Jul)" in section(html, "breakdown")
    assert "2023-W31 (31 Jul–6 Aug)" in section(html, "breakdown")
    assert section(html, "breakdown").count(">7 texts<") == 7
    *pair, distance, _ = model.hierarchy()[0]
    closest = re.search('id="closest">(.*?)</p>', html)[1]
    assert f"at {distance:.2f}" in closest
    assert list(map(int, re.findall(r"#cluster-(\d)", closest))) == sorted(pair)


def test_trends_part_the_clusters_that_move_from_the_steady_ones(texts, report):
    """The texts come by subject, so in this order fruit gives way to the weather."""
    model, days = texts.model("direct"), np.datetime64("2023-07-17") + np.arange(49)
    moving, steady = section(report(model, groups=days)[0], "trends").split("<details")
    for row in trends(model.labels_, model.cluster_names_, days):
        change = f"{100 * row['change']:+.1f} ({100 * row['low']:+.1f} to".replace("-", "−")
        assert change in (steady if row["verdict"] == "steady" else moving)
    assert re.findall("<small>(rising|falling)", moving) == ["rising", "falling"]
    ax = plot.trends(model, days, ax=Figure().subplots())
    assert [label.get_text()[0] for label in ax.get_yticklabels()] == ["2", "1", "0"]
    mixed = days[np.arange(49) % 4]
    assert "No cluster rose or fell" in section(report(model, groups=mixed)[0], "trends")
    for groups in (days[[0] * 49], [*"ab" * 24, None]):
        assert 'id="trends"' not in report(model, groups=groups)[0]


def test_cards_give_the_permanent_id_once_it_is_not_the_number(texts, report):
    model = copy.deepcopy(texts.model("direct"))
    assert "Permanent id" not in report(model)[0]
    model.merge(texts.short, [0, 1])
    ids = re.findall(r"Permanent id (\d)", report(model)[0])
    assert ids == list(map(str, model.cluster_ids_)) != ["0", "1"]


def test_texts_without_structure_get_no_confidence_and_the_note_that_says_so(report):
    rng = np.random.default_rng(0)
    words = ["".join(rng.choice(list("bdfklmnprtaiou"), 7)) for _ in range(100)]
    data = [" ".join(rng.choice(words, 5)) for _ in range(200)]
    with warnings.catch_warnings(action="ignore"):
        model = TextClusterer(method="direct", random_state=0).fit(data)
    html = report(model, data, groups=np.datetime64("2024-01-01") + np.arange(200))[0]
    assert "structure" in re.search('id="notes">(.*?)</ul>', html, re.S)[1]
    assert "all are in one cluster" in html
    assert "mean confidence" not in html


def test_unassigned_texts_do_not_set_the_scale_of_the_outliers(texts, report):
    new = ["kiwi zebra quartz opal onyx jade", *["zebra"] * 9]
    outliers = section(report(texts.model("direct"), new, predict=True)[0], "outliers")
    assert re.findall(r"width:([\d.]+)%", outliers) == ["100.0"]
    assert "9 had no word" in outliers


def test_a_chosen_number_of_clusters_has_its_curve(texts, selection, report):
    assert 'class="chosen"' in report(texts.model("direct", "auto"))[0]
    assert "ICL (lower is better)" in report(selection.model, selection=selection)[0]
    assert "<polyline" not in panel(report(selection.model)[0], "selection")


def test_binary_rows_list_their_ones_in_any_form_of_table(selection, table, report, tmp_path):
    html, payload = report(selection.model, table)
    assert payload["features"]["names"] == list(table.columns)
    for name, cells in {"has": table == 1, "missing": table.isna()}.items():
        assert payload["rows"][name] == [np.flatnonzero(row).tolist() for row in cells.to_numpy()]
    save(selection.model, tmp_path / "model.npz")
    for data in (table.to_numpy(), sparse.csr_array(table.to_numpy())):
        assert report(load(tmp_path / "model.npz"), data)[0] == html


def test_typical_binary_rows_are_distinct_members_and_start_with_the_pattern(selection, table):
    typical = cluster_cards(describe(selection.model, table), None)[1]["typical"]
    rows, features = zip(*(line.removeprefix("Row ").split(": ") for line in typical), strict=True)
    assert [selection.model.labels_[int(row) - 1] for row in rows] == [1, 1, 1]
    assert len(set(features)) == 3
    assert features[0] == ", ".join(table.columns[4:8])


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    ("X", "n_clusters", "weights"),
    [
        ([[1]], 1, None),
        ([[0, 0], [0, 0]], 2, None),
        ([[1, np.nan], [0, np.nan], [np.nan, np.nan]], 2, None),
        ([[1, 1, 0, 0], [1, 1, 1, 0], [0, 0, 1, 1], [0, 1, 1, 1]], 4, [0.3, 1, 0, 2]),
    ],
)
def test_degenerate_tables_still_get_a_report(X, n_clusters, weights, report):
    model = HBBMM(n_clusters, random_state=0).fit(X, sample_weight=weights)
    for data in (X, None):
        html, payload = report(model, data)
        assert sum(one["number"] >= 0 for one in payload["clusters"]) == n_clusters
        assert not re.search(r"\b(nan|inf)\b", html)


def test_markup_and_broken_unicode_stay_text(texts, report):
    hostile = "</script><!--<script>alert(1)</script> {{ 7 * 7 }} \u2028"
    column = [hostile] * len(texts.short)
    data = ["lone \udc80", *column[1:]]
    html, payload = report(
        texts.model("direct"), data, labels=column, row_names=column, title=hostile
    )
    assert html.count("<script") == html.count("</script") == 2
    assert payload["rows"]["text"][:2] == ["lone ?", hostile]


def test_rows_and_characters_beyond_the_limits_are_left_out_and_declared(
    texts, report, monkeypatch
):
    monkeypatch.setattr(maps, "MAX_ROWS", 30)
    monkeypatch.setattr(payloads, "_MAX_CHARACTERS", 30 * 500)
    model, data = texts.model("direct"), [f"{row} {'x' * 3000}" for row in range(1, 50)]
    html, payload = report(model, data, labels=range(1, 50))
    kept = payload["rows"]
    assert "A random 30 of the 49 texts" in html
    assert "Only the first 500 characters" in html
    labels = [payload["labels"][code] for code in kept["label"]]
    assert [text.split()[0] for text in kept["text"]] == labels == list(map(str, kept["number"]))
    assert kept["cluster"] == model.labels_[np.array(kept["number"]) - 1].tolist()


def test_agreement_counts_only_labelled_rows(texts, report):
    agreement = compare_with_labels(np.array([0, 0, 0, 1, 1]), ["a", "a", "b", "b", ""])
    assert (agreement.n_labelled, agreement.purity, agreement.accuracy) == (4, 0.75, 0.75)
    assert agreement.main_labels == {0: [("a", 2 / 3), ("b", 1 / 3)], 1: [("b", 1.0)]}
    model = texts.model("direct")
    assert "labels of 47 texts" in report(model, labels=[np.nan, *texts.labels[1:]])[0]
    assert 'id="agreement"' not in report(model, labels=[None] * 49)[0]


def test_bad_arguments_are_named_and_leave_the_old_report(texts, selection, table, tmp_path):
    path = tmp_path / "report.html"
    path.write_text("old")
    text_model, mixture = texts.model("direct"), selection.model
    other = replace(selection, n_clusters=4)
    for model, options, message in [
        (LDA(2), {}, "TextClusterer or HBBMM or .*, not LDA"),
        (TextClusterer(2), {}, "not fitted"),
        (text_model, {"data": texts.short[1:]}, "data has 48 rows.*fitted on 49"),
        (text_model, {"data": "one text"}, "list of texts"),
        (text_model, {"labels": [1, 2]}, "labels has 2 rows"),
        (text_model, {"row_names": "x" * 49}, "row_names must be a one-dimensional"),
        (text_model, {"covariates": {"age": [1] * 49}}, "for a mixture"),
        (mixture, {"covariates": {"age": [1] * 60}}, "had no covariates"),
        (text_model, {"passages": ["kiwi"]}, "model.assess"),
        (text_model, {"groups": [1, 2]}, "groups has 2 rows"),
        (text_model, {"predict": True}, "needs the new rows"),
        (text_model, {"data": ["kiwi"], "predict": True, "labels": [1, 2]}, "data has 1"),
        (text_model, {"embeddings": np.ones((49, 2))}, "need predict=True"),
        (mixture, {"data": table.to_numpy()[:, 1:]}, "11 features.*expecting 12"),
        (mixture, {"data": table.iloc[:, ::-1]}, "same order"),
        (mixture, {"selection": selection.table}, "result of select_n_clusters"),
        (mixture, {"outcomes": [1, 2]}, "the model's outcomes method"),
        (mixture, {"selection": other}, "chose 4 clusters"),
    ]:
        with pytest.raises(ValueError, match=message):
            write_report(model, path, **options)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
    with pytest.raises(FileNotFoundError, match="missing"):
        write_report(mixture, tmp_path / "missing" / "report.html")


@given(low=st.floats(-1e10, 1e10), width=st.just(0) | st.floats(1e-6, 1e10), whole=st.booleans())
def test_an_axis_holds_its_range_and_has_a_few_distinct_ticks(low, width, whole):
    axis = make_axis("", low, low + width, whole=whole)
    assert 0 <= axis.place(low) <= axis.place(low + width) <= 100
    assert 2 <= len(set(axis.ticks.values())) == len(axis.ticks) <= 8


@pytest.mark.slow
def test_the_report_loads_nothing_that_it_may_not_need():
    code = "import sys; from dlda_jax import write_report; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"matplotlib", "sklearn.metrics", "sklearn.preprocessing", "regex"} & set(loaded)
