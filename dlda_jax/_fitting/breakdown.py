"""Clusters by date, or by any other value of their rows."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._table import Table
from .._text.texts import is_missing, only_column
from .._wording import counted
from .dates import read_dates

MISSING, NO_CLUSTER = "(missing)", "(no cluster)"
_MOST_GROUPS, _MOST_PERIODS = 2_000, 31
# The mean length of each in days.
_PERIODS = {"day": 1.0, "week": 7.0, "month": 30.44, "quarter": 91.31, "year": 365.25}


class Groups(NamedTuple):
    """Each row's place in `names`, which are in the order to show.

    For dates, also their period, and each row's day or NaT.
    """

    codes: np.ndarray
    names: list[str]
    period: str | None
    days: np.ndarray | None = None


def breakdown(
    labels: np.ndarray, names: Sequence[str], groups: Any, *, day_first: bool | None = None
) -> Table:
    """A row for each group and cluster, with its `size` and its `share` of the group."""
    codes, group_names, *_ = group_rows(groups, day_first=day_first)
    if len(codes) != len(labels):
        raise ValueError(
            f"groups has {counted(len(codes), 'value')}, but needs one for each of the "
            f"{len(labels):,} entries of labels_."
        )
    clusters = np.arange(len(names))
    if np.any(labels < 0):
        clusters, names = np.append(clusters, -1), [*names, NO_CLUSTER]
    sizes = np.zeros((len(group_names), len(clusters)), int)
    np.add.at(sizes, (codes, labels), 1)
    return Table(
        {
            "group": np.repeat(np.array(group_names, object), len(clusters)),
            "cluster": np.tile(clusters, len(group_names)),
            "name": list(names) * len(group_names),
            "size": sizes.ravel(),
            "share": (sizes / sizes.sum(axis=1, keepdims=True)).ravel(),
        }
    )


def group_rows(groups: Any, *, day_first: bool | None = None) -> Groups:
    """Rows grouped by period if most of the values are dates, and otherwise by value.

    Periods come first, then numbers, then words, then what is missing.
    """
    if isinstance(groups, Groups):
        return groups
    values, codes = _distinct(groups)
    names = [_name(value) for value in values]
    present = np.flatnonzero([name != MISSING for name in names])
    days = np.full(len(values), np.datetime64("NaT", "D"))
    days[present] = read_dates([values[place] for place in present], day_first)
    is_date, period, periods = ~np.isnat(days), None, []
    if 2 * is_date.sum() > len(present):
        period = _choose_period(days[codes[is_date[codes]]])
        dated, inverse = np.unique(days[is_date], return_inverse=True)
        periods = [_period_name(day, period) for day in dated]
        for place, at in zip(np.flatnonzero(is_date), inverse, strict=True):
            names[place] = periods[at]
    ordered = list(dict.fromkeys([*periods, *sorted(set(names), key=_order)]))
    if len(ordered) > _MOST_GROUPS:
        raise ValueError(
            f"There are {len(ordered):,} different values to group by, and a breakdown takes at "
            f"most {_MOST_GROUPS:,}. Use dates, or a column with fewer values."
        )
    places = {name: place for place, name in enumerate(ordered)}
    by_name = np.array([places[name] for name in names], int)
    return Groups(by_name[codes], ordered, period, days[codes] if period else None)


def _distinct(groups: Any) -> tuple[list[Any], np.ndarray]:
    if hasattr(groups, "columns"):
        groups = only_column(groups, "groups")
    if isinstance(groups, str | bytes | Mapping) or not isinstance(groups, Iterable):
        raise ValueError(f"groups must hold one value for each row, not be {groups!r:.60}.")
    if hasattr(groups, "to_pylist"):
        groups = groups.to_pylist()
    elif isinstance(groups, np.ndarray) or hasattr(groups, "devices"):
        array = np.asarray(groups)
        groups = (array.astype("datetime64[D]") if array.dtype.kind == "M" else array).tolist()
    places: dict[Any, int] = {}
    try:
        codes = [places.setdefault(value, len(places)) for value in groups]
    except TypeError as error:
        raise ValueError(f"groups must hold one plain value for each row ({error}).") from error
    return list(places), np.array(codes, int)


def _name(value: Any) -> str:
    if is_missing(value) or (isinstance(value, np.datetime64) and np.isnat(value)):
        return MISSING
    # Whole numbers become floats in a column that has gaps.
    is_whole = isinstance(value, float | np.floating) and float(value).is_integer()
    return str(int(value) if is_whole else value).strip() or MISSING


def _order(name: str) -> tuple[bool, float, str, str]:
    try:
        number = float(name)
    except ValueError:
        number = np.inf
    return name == MISSING, np.inf if np.isnan(number) else number, name.casefold(), name


def _choose_period(days: np.ndarray) -> str:
    """The shortest that covers nearly all the dates in few enough steps."""
    first, last = np.percentile(days.astype(int), [1, 99], method="nearest")
    shortest = _PERIODS["month"] if (days == days.astype("datetime64[M]")).all() else 1
    needed = max((last - first + 1) / _MOST_PERIODS, shortest)
    return next((period for period, length in _PERIODS.items() if length >= needed), "year")


def _period_name(day: np.datetime64, period: str) -> str:
    date: Any = day.item()
    year, week, _ = date.isocalendar()
    return {
        "day": date.isoformat(),
        "week": f"{year}-W{week:02}",
        "month": f"{date.year}-{date.month:02}",
        "quarter": f"{date.year}-Q{(date.month + 2) // 3}",
        "year": str(date.year),
    }[period]
