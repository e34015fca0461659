"""A mixture's part of the report: items of every kind, covariates, outcomes and fit statistics."""

import re
from dataclasses import replace
from html import unescape

import numpy as np
import pytest
from matplotlib.figure import Figure

from dlda_jax import HBBMM, LatentClasses, plot
from dlda_jax._plot.breakdown import covariate_shares
from dlda_jax._plot.clusters import describe
from dlda_jax._plot.diagnostics import Curve
from dlda_jax._plot.estimates import EstimatePanel, Interval
from dlda_jax._plot.rates import heat_maps, per_cent
from dlda_jax._report.charts import estimate_axis
from dlda_jax._report.choice import explain_choice
from dlda_jax._report.wording import estimate_text

pytestmark = pytest.mark.slow


def words_of(html, name):
    """What a reader sees, from the element with this id to the end of its section."""
    part = re.search(rf'id="{name}">(.*?)</section>', html, re.S)[1]
    return " ".join(unescape(re.sub("<.*?>", " ", part)).split())


def intervals_in(text):
    found = re.findall(r"(\S+) \((\S+) to (\S+)\)", text.replace("−", "-"))
    return np.array([[float(own.strip("<>%")) for own in row] for row in found])


def test_rows_have_their_answers_and_numbers_and_one_without_any_has_no_cluster(survey, report):
    model, answers = survey.model, survey.answers
    html, payload = report(model, answers)
    names, rows = payload["features"]["names"], payload["rows"]
    for row, cells in answers.iterrows():
        given = [f"{item}={answer}" for item, answer in cells[:5].dropna().items()]
        assert [names[own] for own in rows["has"][row] if "=" in names[own]] == given
        assert rows["missing"][row] == np.flatnonzero(cells.isna()).tolist()
    np.testing.assert_array_equal(np.array(rows["amounts"], float)[:, 0], answers["income"])
    assert (rows["cluster"][-1], rows["x"][-1]) == (-1, None)
    assert "1 row · 1% of all These rows have no answer." in words_of(html, "clusters")
    new = report(model, answers, predict=True, covariates=survey.covariates)[1]
    assert new["rows"]["cluster"] == rows["cluster"]


def test_defining_features_are_counted_among_those_who_answered(survey):
    model, answers = survey.model, survey.answers
    [heat] = heat_maps(describe(model, answers))
    assert {"high income", "low income"} <= set(heat.names)
    is_high = answers["income"] > answers["income"].mean()
    for name, counted in zip(heat.names, heat.rates, strict=True):
        if "=" in name:
            item, answer = name.split("=")
            has = answers[item] == answer
        else:
            item, has = "income", is_high == name.startswith("high")
        shares = has.where(answers[item].notna()).astype(float).groupby(model.labels_).mean()
        np.testing.assert_allclose(counted, shares[[0, 1]])


def test_every_estimate_is_the_models_own(survey, report):
    model, given = survey.model, {"covariates": survey.covariates}
    html = report(model, survey.answers, outcomes=survey.outcomes, **given)[0]
    assert not re.search(r"\b(nan|inf)\b", html)
    for row in model.profiles():
        rate, low, high = (per_cent(row[name]) for name in ("rate", "low", "high"))
        assert f"{rate}% ({low}–{high})" in words_of(html, "profiles")
    ends = ["mean", "low", "high"]
    for name, table in {
        "means": model.means().to_frame()[ends],
        "odds": model.coefficients().to_frame().filter(like="odds")[1:],
        "outcomes": survey.outcomes.to_frame()[ends][:2],
    }.items():
        np.testing.assert_allclose(intervals_in(words_of(html, name))[:2], table, rtol=0.006)
    inverse = intervals_in(words_of(report(model, reference=1)[0], "odds"))[0, 0]
    assert inverse == pytest.approx(1 / model.coefficients()["odds_ratio"][1], rel=0.006)
    assert "vote = yes p < 0.001" in words_of(html, "outcomes")
    fit, text = model.goodness_of_fit(survey.answers, **given), words_of(html, "fit-statistics")
    assert f"{fit.n_parameters} parameters" in text
    assert "{first} {second} {residual:.1f}".format(**next(iter(fit.bivariate_residuals))) in text
    assert "goodness_of_fit" in words_of(report(model, survey.answers)[0], "fit-statistics")


def test_means_and_outcomes_are_drawn_with_their_intervals(survey):
    model, (means, outcomes) = survey.model, Figure().subplots(2)
    plot.means(model, ax=means)
    plot.outcomes(model, survey.outcomes, "content", ax=outcomes)
    for ax, table in {means: model.means(), outcomes: survey.outcomes}.items():
        dots, lines = ax.collections
        np.testing.assert_allclose(dots.get_offsets()[:, 0], table["mean"][:2])
        np.testing.assert_allclose(np.array(lines.get_segments())[:, 0, 0], table["low"][:2])
    with pytest.raises(ValueError, match="Name one outcome of 'content', 'vote = no'"):
        plot.outcomes(model, survey.outcomes)


def test_clusters_are_broken_down_by_each_covariate(survey):
    clustering, labels = describe(survey.model, survey.answers), survey.model.labels_
    weights = 1 + np.arange(80) % 3
    for age, names in [
        (np.arange(80) // 40, ["0", "1"]),
        (np.arange(80) + 18, ["18 to 33", "34 to 49", "50 to 65", "66 to 81", "82 to 97"]),
    ]:
        shares = covariate_shares(replace(clustering, weights=weights), {"age": age})["age"]
        assert shares.grid.names == names
        parts = np.arange(80).reshape(len(names), -1)
        expected = [np.average(labels[rows] == 1, weights=weights[rows]) for rows in parts]
        np.testing.assert_allclose(shares.grid.rates[:, 1], expected)
        assert shares.sizes.tolist() == list(map(len, parts))


def test_a_table_of_numbers_alone_has_a_map_that_keeps_its_clusters_apart(survey, report):
    income = survey.answers[["income"]].dropna()
    model = LatentClasses(2, random_state=0).fit(income)
    html, payload = report(model, income)
    points = np.transpose([payload["rows"][name] for name in "xy"])
    centers = np.array([cluster["center"] for cluster in payload["clusters"]])
    nearest = np.linalg.norm(points[:, None] - centers, axis=2).argmin(axis=1)
    assert (nearest == model.labels_).mean() > 0.9
    for page in (html, report(model)[0]):
        assert "income" in words_of(page, "means")
        assert not re.search(r"\b(nan|inf)\b", page)


def test_a_model_that_is_not_identified_says_so_and_offers_no_test(table, report):
    two = table.iloc[:, [1, 5]].dropna()
    with pytest.warns(UserWarning, match="not identified"):
        model = HBBMM(2, random_state=0).fit(two)
    html = report(model, two)[0]
    assert "not identified" in words_of(html, "profiles")
    assert "bootstrap" not in words_of(html, "profiles")
    assert "−2 degrees of freedom" in words_of(html, "fit-statistics")
    assert "no test here" in words_of(html, "fit-statistics")


def test_numbers_that_cannot_be_identified_are_no_rivals():
    x, y = np.arange(1, 4), np.array([9.0, 5, 1])
    curve = Curve(x=x, y=y, x_label="", y_label="", measure="bic", chosen=2, limit=3)
    assert "2 (5.0) did best; closest were 1 (9.0). With these items, 3 or more" in (
        explain_choice(curve, 2)
    )


def test_an_interval_keeps_its_ends_apart_and_on_its_axis():
    narrow, endless = Interval(1, 1.003, 1.002, 1.004), Interval(2, 3.0, 0.0, np.inf)
    panel = EstimatePanel(title="", estimates=[narrow, endless], scale="ratio", baseline=1)
    assert estimate_text(panel, narrow) == "1.003 (1.002 to 1.004)"
    assert [estimate_axis(panel).place(own) for own in (0, 1, np.inf)] == [0, 50, 100]
