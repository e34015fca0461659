from datetime import date, datetime, timedelta

import numpy as np
import pandas as pd
import pytest

from dlda_jax._fitting.breakdown import breakdown, group_rows
from dlda_jax._fitting.dates import AmbiguousDatesError


def named(groups, **options):
    found = group_rows(groups, **options)
    return [found.names[code] for code in found.codes]


def test_the_table_has_each_clusters_size_and_share_in_each_group():
    table = breakdown(np.array([0, 0, 1, -1, 1]), ["x", "y"], ["web", "mail", "web", "web", None])
    assert [tuple(row.values()) for row in table if row["size"]] == [
        ("mail", 0, "x", 1, 1),
        ("web", 0, "x", 1, 1 / 3),
        ("web", 1, "y", 1, 1 / 3),
        ("web", -1, "(no cluster)", 1, 1 / 3),
        ("(missing)", 1, "y", 1, 1),
    ]
    assert table.columns == ("group", "cluster", "name", "size", "share")
    assert len(table) == 9


def test_a_model_breaks_down_its_own_labels(fitted, corpus):
    table = fitted().breakdown(corpus[1])
    np.testing.assert_array_equal(table["size"].reshape(4, 4), np.diag([45, 35, 25, 15]))
    with pytest.raises(ValueError, match=r"2 values, .* 120"):
        fitted().breakdown(["a", "b"])


@pytest.mark.parametrize(
    "written",
    [
        *("2025-03-14", "2025/3/14", "2025-03-14T23:30:00-08:00", "2025-03-14 09:05:01.123Z"),
        *("14.03.2025", "14. 3. 2025", "14/03/25", "3/14/2025 5:07 PM", "14-03-2025, 17:07"),
        *("March 14, 2025", "14th March 2025", "14-Mar-25", "Mar 14, 2025 at 5:07 PM"),
        *("Fri, 14 Mar 2025 10:00:00 GMT", "Fri Mar 14 10:00:00 +0000 2025", "2025年3月14日"),
        *(
            " 20250314 ",
            date(2025, 3, 14),
            datetime(2025, 3, 14, 23),
            np.datetime64("2025-03-14T05"),
        ),
        pd.Timestamp("2025-03-14 23:30", tz="-08:00"),
    ],
    ids=str,
)
def test_dates_are_read_as_people_write_them(written):
    assert named([written, ""]) == ["2025-03-14", "(missing)"]


def test_one_date_settles_the_order_of_all():
    assert named(["03/04/2025", "13/04/2025"]) == ["2025-04-03", "2025-04-13"]
    assert named(["04/03/2025", "04/13/2025"]) == ["2025-04-03", "2025-04-13"]
    assert named(["03.04.2025", "05.04.2025"]) == ["2025-04-03", "2025-04-05"]
    with pytest.raises(ValueError, match="mix two orders: '13/04/2025' has the day first"):
        group_rows(["13/04/2025", "04/13/2025"])


def test_ambiguous_dates_need_the_order():
    dates = ["03/04/2025", "04/04/2025"]
    with pytest.raises(AmbiguousDatesError, match=r"2025-04-03 or 2025-03-04.*day_first"):
        group_rows(dates)
    assert named(dates, day_first=True) == ["2025-04-03", "2025-04-04"]
    assert named(dates, day_first=False) == ["2025-W10", "2025-W14"]
    with pytest.raises(ValueError, match="'13/04/2025' cannot have the month first"):
        group_rows([*dates, "13/04/2025"], day_first=False)


@pytest.mark.parametrize(
    ("n_days", "period", "first", "last"),
    [
        (20, "day", "2024-12-30", "2025-01-18"),
        (70, "week", "2025-W01", "2025-W10"),
        (400, "month", "2024-12", "2026-02"),
        (1500, "quarter", "2024-Q4", "2029-Q1"),
        (4000, "year", "2024", "2035"),
    ],
)
def test_the_period_follows_the_span(n_days, period, first, last):
    days = [date(2024, 12, 30) + timedelta(day) for day in reversed(range(n_days))]
    found = group_rows(days)
    assert (found.period, found.names[0], found.names[-1]) == (period, first, last)


def test_stray_values_among_dates_keep_their_own_groups():
    days = [f"2025-03-{day}" for day in range(10, 20)] * 30
    with pytest.warns(UserWarning, match="These are not: 'n/a', '2025-02-30'"):
        found = group_rows(["n/a", "1900-01-01", "2025-02-30", *days])
    assert found.period == "day"
    assert found.names == ["1900-01-01", *days[:10], "2025-02-30", "n/a"]
    assert named(["Feb 2025", "2025-01", "03/2025"]) == ["2025-02", "2025-01", "2025-03"]


def test_other_values_are_no_dates():
    found = group_rows([10, 9.0, "2024", "May", "1.2", " web", "web", np.nan, "Q1"])
    assert found.names == ["1.2", "9", "10", "2024", "May", "Q1", "web", "(missing)"]
    assert found.period is None
    versions = ["1.2.10", "1.2.11", "2.0.10", "1.3.12"]
    assert named(versions) == versions


def test_columns_of_pandas_and_numpy_are_taken():
    times = pd.to_datetime(["2025-03-14 10:00", None, "2025-03-15 08:00"])
    for column in (times, pd.Series(times), pd.DataFrame({"at": times}), times.to_numpy()):
        assert named(column) == ["2025-03-14", "(missing)", "2025-03-15"]


@pytest.mark.parametrize(
    ("groups", "message"),
    [("month", "one value for each row"), ([["a"], ["b"]], "plain value"), (range(2001), "2,001")],
)
def test_what_cannot_be_grouped_is_refused(groups, message):
    with pytest.raises(ValueError, match=message):
        group_rows(groups)
