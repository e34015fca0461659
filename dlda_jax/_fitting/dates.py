"""Dates as people write them. A column is read as a whole, since one date rarely shows its form."""

import re
import warnings
from collections.abc import Sequence
from datetime import date, timedelta
from numbers import Real
from typing import Any

import numpy as np

from .._wording import listed, quoted

_TIME = re.compile(r"(?:,?\s+(?:at |um |à )?|T)\d\d?:\d\d|(?<=\d\d),? \d\d?[.h]\d\d(?!\d)")
_YEAR_FIRST = re.compile(r"(\d{4})\s*[-/.年년]\s*(\d\d?)(?:\s*[-/.月월]\s*(\d\d?))?\s*[.月日일]?")
_PACKED = re.compile(r"((?:19|20)\d\d)(\d\d)(\d\d)")
_YEAR_LAST = re.compile(r"(?:[^\W\d]+\.?,? )?(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)\.?")
_MONTH_AND_YEAR = re.compile(r"(\d\d?)[-/](\d{4})")
_UNIX_TIME = re.compile(r"(1[2-9]\d{8})(?:\d{3})?(?:\.\d+)?")  # seconds or milliseconds, from 2008
_SPREADSHEET_TIME = re.compile(r"(4\d{4})([.,]\d{4,})?")
_WORDED = re.compile(r"(?=.*\d\d)(?=.*[^\W\d]{3}).{,40}")
# Forms that only the rest of the column tells from a version, and from a day without its year.
_SHORT_DOTS = re.compile(r"(?P<other>\d\d?)\.\d\.(?P<year>\d\d)")
_TWO_PARTS = re.compile(
    r"(?=\D*(?P<year>\d\d?)\D*$)(?![^\W\d]+\.?[-/'])(?:\d+\W*)?(?P<other>\D+).*"
)
# Trying all 200 takes seconds, and finds a month in almost any word.
_LANGUAGES = "en de fr es it pt nl sv da nb fi pl cs hu ro tr ru uk el id"
_SAMPLE, _YEARS_AHEAD = 20, 10


class AmbiguousDatesError(ValueError):
    """`problem` is the message without its advice, which differs on the command line."""

    def __init__(self, problem: str) -> None:
        super().__init__(f"{problem} Pass day_first=True or day_first=False.")
        self.problem = problem


def read_dates(values: Sequence[Any], day_first: bool | None = None) -> np.ndarray:
    """Each value's calendar day as it is written, whatever its time zone, or NaT."""
    keys = [_without_time(value, is_date=day_first is not None) for value in values]
    texts = list(dict.fromkeys(key for key in keys if isinstance(key, str)))
    for form in (_SHORT_DOTS, _TWO_PARTS):
        alike = list(filter(None, map(form.fullmatch, texts)))
        # Years change the most slowly.
        if len({found["year"] for found in alike}) >= len({found["other"] for found in alike}):
            texts = [text for text in texts if not form.fullmatch(text)]
    day_first = _is_day_first(texts, day_first)
    read = {text: _read_numbers(text, day_first) for text in texts}
    read |= _read_words([text for text in texts if not read[text] and _WORDED.fullmatch(text)])
    days = [read.get(key) if isinstance(key, str) else key for key in keys]
    others = [str(value) for value, day in zip(values, days, strict=True) if day is None]
    if others and len(others) < 0.9 * len(days):
        warnings.warn(
            f"Only some of the values are dates. These are not: {listed(others, 3)}.", stacklevel=2
        )
    return np.array(days, "datetime64[D]")


def _without_time(value: Any, *, is_date: bool) -> str | date | None:
    if isinstance(value, str | Real):
        text = " ".join(str(value).split())
        if found := _UNIX_TIME.fullmatch(text):
            return date(1970, 1, 1) + timedelta(seconds=int(found[1]))
        # Without a time, a spreadsheet's count of days could be a postcode.
        if (found := _SPREADSHEET_TIME.fullmatch(text)) and (found[2] or is_date):
            return date(1899, 12, 30) + timedelta(int(found[1]))
        head, *rest = _TIME.split(text, maxsplit=1)
        # In "Tue Mar 5 10:00:00 +0000 2024" the year follows the time.
        year = rest and re.search(r" \d{4}$", rest[0])
        return None if isinstance(value, Real) else head + year[0] if year else head
    if isinstance(value, np.datetime64):
        return value.astype("datetime64[D]").item()
    return date(value.year, value.month, value.day) if isinstance(value, date) else None


def _is_day_first(texts: list[str], given: bool | None) -> bool:
    """One order for the whole column, from the dates that can be read in only one."""
    found = [text for text in texts if _YEAR_LAST.fullmatch(text)]
    readings = {text: (_read_numbers(text, True), _read_numbers(text, False)) for text in found}
    by_day = [text for text, (day, month) in readings.items() if day and not month]
    by_month = [text for text, (day, month) in readings.items() if month and not day]
    if by_day and by_month:
        raise ValueError(
            f"The dates mix two orders: {quoted(by_day[0])} has the day first, and "
            f"{quoted(by_month[0])} the month. Write them all in one way."
        )
    if given is not None:
        if wrong := by_month if given else by_day:
            raise ValueError(
                f"{quoted(wrong[0])} cannot have the {'day' if given else 'month'} first."
            )
        return given
    # Nobody who writes dots puts the month first.
    unsure = [t for t, (day, month) in readings.items() if day != month and re.search("[-/]", t)]
    if unsure and not by_day and not by_month:
        day, month = readings[unsure[0]]
        raise AmbiguousDatesError(
            f"Day and month are ambiguous: {quoted(unsure[0])} may be {day} or {month}, and no "
            "other date settles it."
        )
    return not by_month


def _read_numbers(text: str, day_first: bool) -> date | None:
    try:
        if found := _YEAR_FIRST.fullmatch(text) or _PACKED.fullmatch(text):
            return date(int(found[1]), int(found[2]), int(found[3] or 1))
        if found := _MONTH_AND_YEAR.fullmatch(text):
            return date(int(found[2]), int(found[1]), 1)
        if found := _YEAR_LAST.fullmatch(text):
            day, month = (int(found[1]), int(found[3]))[:: 1 if day_first else -1]
            return date(_full_year(int(found[4]), text), month, day)
    except ValueError:
        pass
    return None


def _read_words(texts: list[str]) -> dict[str, date | None]:
    """Dates with the name of a month."""
    if not texts:
        return {}
    from dateparser import DateDataParser

    settings = {"PARSERS": ["absolute-time"], "REQUIRE_PARTS": ["month", "year"]}
    parser = DateDataParser(
        _LANGUAGES.split(), settings={**settings, "PREFER_DAY_OF_MONTH": "first"}
    )

    def read(text: str) -> date | None:
        found = parser.get_date_data(text).date_obj
        return found and found.date().replace(year=_full_year(found.year, text))

    is_dated = any(map(read, texts[:: 1 + len(texts) // _SAMPLE]))
    return {text: read(text) for text in texts} if is_dated else {}


def _full_year(year: int, text: str) -> int:
    """A year of two digits is the latest one that is not far ahead."""
    latest = date.today().year + _YEARS_AHEAD
    return year if re.search(r"\d{4}", text) else latest - (latest - year) % 100
