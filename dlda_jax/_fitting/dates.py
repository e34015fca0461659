"""Dates as people write them."""

import re
from collections.abc import Sequence
from datetime import date, datetime
from typing import Any

import numpy as np

from .._wording import quoted

_TIME = re.compile(r"(?:,?\s+(?:at\s+)?|T)\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)?")
_YEAR_FIRST = re.compile(r"(\d{4})\s*[-/.年년]\s*(\d\d?)(?:\s*[-/.月월]\s*(\d\d?))?\s*[.月日일]?")
_PACKED = re.compile(r"((?:19|20)\d\d)(\d\d)(\d\d)")
# 1.2.10 is a version, while 01.02.10 and 1/2/10 are dates.
_YEAR_LAST = re.compile(r"(?!\d\d?\.\d\.\d\d$)(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)\.?")
_MONTH_AND_YEAR = re.compile(r"(\d\d?)[-/](\d{4})")
# Two-digit years below this are of this century, as in POSIX.
_PIVOT_YEAR = 69


class AmbiguousDatesError(ValueError):
    """`problem` is the message without its advice, which differs on the command line."""

    def __init__(self, problem: str) -> None:
        super().__init__(f"{problem} Pass day_first=True or day_first=False.")
        self.problem = problem


def read_dates(values: Sequence[Any], day_first: bool | None = None) -> np.ndarray:
    """Each value's calendar day as it is written, whatever its time zone, or NaT."""
    keys = [_without_time(value) for value in values]
    distinct = list(dict.fromkeys(keys))
    day_first = _is_day_first([key for key in distinct if isinstance(key, str)], day_first)
    places = {key: place for place, key in enumerate(distinct)}
    days = [_read(key, day_first) if isinstance(key, str) else key for key in distinct]
    return np.array(days, "datetime64[D]")[[places[key] for key in keys]]


def _without_time(value: Any) -> str | date | None:
    if isinstance(value, str):
        head, *rest = _TIME.split(value.strip(), maxsplit=1)
        # In "Tue Mar 5 10:00:00 +0000 2024" the year follows the time.
        year = rest and re.search(r" \d{4}$", rest[0])
        return head + year[0] if year else head
    if isinstance(value, np.datetime64):
        return value.astype("datetime64[D]").item()
    return date(value.year, value.month, value.day) if isinstance(value, date) else None


def _is_day_first(texts: list[str], given: bool | None) -> bool:
    """One order for the whole column, from the dates that can be read in only one."""
    found = [text for text in texts if _YEAR_LAST.fullmatch(text)]
    readings = {text: (_read(text, True), _read(text, False)) for text in found}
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
    unsure = [text for text, (day, month) in readings.items() if day != month and "." not in text]
    if unsure and not by_day and not by_month:
        day, month = readings[unsure[0]]
        raise AmbiguousDatesError(
            f"Day and month are ambiguous: {quoted(unsure[0])} may be {day} or {month}, and no "
            "other date settles it."
        )
    return not by_month


def _read(text: str, day_first: bool) -> date | None:
    try:
        if found := _YEAR_FIRST.fullmatch(text) or _PACKED.fullmatch(text):
            return date(int(found[1]), int(found[2]), int(found[3] or 1))
        if found := _MONTH_AND_YEAR.fullmatch(text):
            return date(int(found[2]), int(found[1]), 1)
        if found := _YEAR_LAST.fullmatch(text):
            first, second, year = int(found[1]), int(found[3]), int(found[4])
            year += 0 if len(found[4]) == 4 else 2000 if year < _PIVOT_YEAR else 1900
            return date(year, second, first) if day_first else date(year, first, second)
        return _read_month_name(text)
    except (ValueError, OverflowError):
        return None


def _read_month_name(text: str) -> date | None:
    from dateutil import parser

    names = parser.parserinfo()
    if not any(map(names.month, re.findall(r"[^\W\d]+", text))):
        return None
    # What depends on the default was not written, and a date needs its year.
    first, second = (parser.parse(text, default=datetime(year, 1, 1)) for year in (2000, 2004))
    return first.date() if first == second else None
