import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import stats

from dlda_jax._fitting.breakdown import group_rows
from dlda_jax._fitting.outcomes import outcomes
from dlda_jax._fitting.trends import trends

NAMES = list("abcdefgh")
DAYS = np.datetime64("2024-01-01") + np.arange(2400) * 366 // 2400
DATES = group_rows(DAYS)


def drawn(first_share, seed=0):
    """Labels of which the first has this share, one for each of `DAYS`."""
    rng = np.random.default_rng(seed)
    return np.where(rng.random(len(DAYS)) < first_share, 0, rng.integers(1, 8, len(DAYS)))


@pytest.mark.parametrize("shares", [np.full(8, 1 / 8), 0.8 ** np.arange(40)])
def test_random_dates_seldom_show_any_trend(shares):
    rng, names = np.random.default_rng(0), list(map(str, shares))
    draws = (rng.choice(len(shares), len(DAYS), p=shares / shares.sum()) for _ in range(300))
    found = [set(trends(labels, names, DATES)["verdict"]) != {"steady"} for labels in draws]
    assert np.mean(found) <= 0.05


@pytest.mark.parametrize("dates", [DAYS, DAYS.astype("datetime64[M]").astype(str)])
def test_a_share_that_doubles_in_the_last_month_rises(dates):
    shares, groups = np.where(DAYS[-31 * 2400 // 366] <= DAYS, 0.4, 0.2), group_rows(dates)
    tables = [trends(drawn(shares, seed), NAMES, groups) for seed in range(20)]
    assert tables[0].columns == ("cluster", "name", "change", "low", "high", "verdict")
    assert all(table["verdict"][0] == "rising" for table in tables)
    assert np.median([table["change"][0] for table in tables]) == pytest.approx(0.2, abs=0.03)


def test_a_steady_drift_is_reported_whatever_the_gaps_and_the_order():
    labels, dates = drawn(np.linspace(0.25, 0.07, len(DAYS))), DAYS.astype(str).astype(object)
    dates[::50], dates[7], labels[::70] = None, "2042-01-01", -1
    table = trends(labels, NAMES, dates)
    assert table["verdict"][0] == "falling"
    assert table["low"][0] < -0.12 < table["high"][0]
    assert trends(labels[::-1], NAMES, dates[::-1]).to_records() == table.to_records()


@pytest.mark.parametrize("n_first", [20, 100, 180])
def test_two_waves_are_compared(n_first):
    dates = ["03/04/2025"] * n_first + ["04/03/2025"] * (200 - n_first)
    labels = np.arange(200) >= n_first
    table = trends(labels.astype(int), ["old", "new", "empty"], dates, day_first=False)
    assert table["change"].tolist() == [-1, 1, 0]
    assert table["verdict"].tolist() == ["falling", "rising", "steady"]


@pytest.mark.parametrize(
    ("dates", "message"),
    [
        (["north", "south"], "need dates"),
        ([None, None], "need dates"),
        (["2024-01-01"] * 2, "all are 2024-01-01"),
        (["2024-01-01"], "1 value, but"),
    ],
)
def test_what_shows_no_trend_is_refused(dates, message):
    with pytest.raises(ValueError, match=message):
        trends(np.arange(2), NAMES, dates)


def test_a_large_clusters_interval_is_students():
    values = np.random.default_rng(0).normal(size=400)
    table = outcomes(np.arange(400) % 2, NAMES[:2], values)
    assert table.columns == ("cluster", "name", "mean", "low", "high")
    exact = stats.ttest_1samp(values[::2], 0).confidence_interval()
    np.testing.assert_allclose([table["low"][0], table["high"][0]], exact, atol=1e-3)


@pytest.mark.parametrize("size", [1, 3, 10])
@pytest.mark.parametrize("chances", [[0.1, 0.05, 0.1, 0.2, 0.55], [0.9, 0.1]])
def test_intervals_of_small_clusters_hold_the_true_mean(size, chances):
    labels = np.append(np.arange(1000 * size) // size, [0] * 50)
    values = np.random.default_rng(0).choice(len(chances), len(labels), p=chances)
    table, mean = outcomes(labels, [""] * 1000, values), np.arange(len(chances)) @ chances
    assert np.mean((table["low"] <= mean) & (mean <= table["high"])) > 0.87
    assert table["low"].min() >= 0


@pytest.mark.parametrize("make", [list, pd.Series, pa.array, lambda v: pd.DataFrame({"stars": v})])
def test_gaps_and_texts_without_a_cluster_are_left_out(make):
    table = outcomes(
        np.array([0, 0, 0, 1, 2, -1]), NAMES[:3], make(["1", " 4", "", None, "2", "9"])
    )
    np.testing.assert_array_equal(table["mean"], [2.5, np.nan, 2])


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([5, "great"], "has 'great'"),
        ([1, np.inf], "finite"),
        ([None, np.nan], "has a value"),
        ([1], "1 value, but"),
        ("stars", "one number for each"),
        (np.ones((2, 2)), "pass one of them"),
    ],
)
def test_what_has_no_mean_is_refused(values, message):
    with pytest.raises(ValueError, match=message):
        outcomes(np.arange(2), NAMES[:2], values)
