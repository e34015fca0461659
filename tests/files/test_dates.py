from datetime import date, timedelta

import numpy as np
import pytest

from dlda_jax._fitting.dates import read_dates

DAYS = [date(2025, 1, 10) + timedelta(3 * step) for step in range(25)]
GERMAN, FRENCH = ["Januar", "Februar", "März"], ["janv.", "févr.", "mars"]
FORMS = {
    "dotted time": lambda day: f"{day:%d-%m-%Y} 09.35",
    "German": lambda day: f"{day.day}. {GERMAN[day.month - 1]} 2025 um 09:35",
    "French": lambda day: f"{day.day} {FRENCH[day.month - 1]} 2025 à 9:35",
    "short dots": lambda day: f"{day.day}.{day.month}.25",
    "weekday": lambda day: f"{day:%a %d/%m/%Y}",
    "weekday and month first": lambda day: f"{day:%A, %m/%d/%y} 9:35 PM",
    "Jira": lambda day: f"{day:%d/%b/%y} 9:35 AM",
    "seconds": lambda day: str((day - date(1970, 1, 1)).days * 86400 + 34500),
    "spreadsheet": lambda day: f"{(day - date(1899, 12, 30)).days}.3993",
    "milliseconds": lambda day: (day - date(1970, 1, 1)).days * 86400_000,
}


@pytest.mark.parametrize("name", FORMS)
def test_a_column_of_days_in_any_form(name):
    assert read_dates(list(map(FORMS[name], DAYS))).tolist() == DAYS


def test_a_spreadsheets_days_are_dates_once_an_order_says_that_the_column_has_dates():
    assert read_dates(["45667"]).tolist() == [None]
    assert read_dates(["45667"], day_first=True).tolist() == DAYS[:1]


def test_years_of_two_digits():
    assert read_dates(["5 Mar 75", "5/13/55", "Jan-25"]).tolist() == [
        date(1975, 3, 5),
        date(1955, 5, 13),
        date(2025, 1, 1),
    ]
    assert read_dates(["Okt 24", "Nov 24"]).tolist() == [date(2024, 10, 1), date(2024, 11, 1)]


@pytest.mark.parametrize(
    "values",
    [
        ["Mar 15", "Mar 16", "Apr 17"],
        ["15-Mar", "16-Mar"],
        ["1.2.10", "1.2.11", "1.3.12"],
        ["2025-W03", "v2 2024", "team 10", "Wave 2 2024", "Q1 2025"],
    ],
    ids=str,
)
def test_what_only_looks_like_dates(values):
    assert np.isnat(read_dates(values)).all()
