"""Which clusters rise or fall by more than chance."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import special

from .._table import Table
from .._wording import counted
from .breakdown import group_rows

# The chance of any verdict but "steady", over all clusters, where dates and clusters are unrelated.
_CHANCE = 0.05
_SPAN_DAYS, _SPAN_MONTHS = np.array([1, 7]), np.array([1, 3, 12])
_DAY = np.timedelta64(1, "D")
# A span counts as recent if it holds a share of the texts between these.
_RECENT_SHARES = 1 / 60, 0.3


def trends(
    labels: np.ndarray, names: Sequence[str], dates: Any, day_first: bool | None = None
) -> Table:
    """The `change` in each cluster's share of the texts, from `low` to `high`, and a `verdict`.

    The latest third of the texts is compared with the earliest, which shows a drift. The last day,
    week, month, quarter and year are each compared with all before, which shows a surge. A cluster
    has the clearest of its changes, or the first if it is steady. The intervals hold all together.
    """
    days = group_rows(dates, day_first=day_first).days
    if days is None:
        raise ValueError("Trends need dates, but most of the values given are none.")
    if len(days) != len(labels):
        raise ValueError(
            f"dates has {counted(len(days), 'value')}, but needs one for each of the "
            f"{len(labels):,} entries of labels_."
        )
    labels, days = np.asarray(labels)[~np.isnat(days)], days[~np.isnat(days)]
    if days.min() == days.max():
        raise ValueError(f"Trends need different dates, but all are {days[0]}.")
    comparisons = _comparisons(days)
    tail = _CHANCE / (2 * len(comparisons) * max(len(names), 1))
    # Each is (its share, the way down to its limit, the way up, comparisons, clusters).
    before, after = (
        np.stack([_shares(labels[rows], len(names), tail) for rows in side], axis=1)
        for side in zip(*comparisons, strict=True)
    )
    change = after[0] - before[0]
    down, up = np.hypot(after[1], before[2]), np.hypot(after[2], before[1])
    clearness = np.abs(change) / np.where(change > 0, down, up).clip(1e-12)
    best = np.where(clearness.max(axis=0) > 1, clearness.argmax(axis=0), 0), np.arange(len(names))
    low, high = (change - down)[best], (change + up)[best]
    verdicts = np.select([low > 0, high < 0], ["rising", "falling"], "steady")
    columns = {"change": change[best], "low": low, "high": high, "verdict": verdicts.tolist()}
    return Table({"cluster": best[1], "name": list(names), **columns})


def _comparisons(days: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """Which texts are the earlier and which the later. A day is never divided."""
    # A few mistyped years must not pass for the present.
    first, second, last = np.sort(days)[
        (np.array([1 / 3, 2 / 3, 0.995]) * (len(days) - 1)).astype(int)
    ]
    if first < second:
        found = [(days <= first, days >= second)]
    else:
        is_later = days > first if first < days.max() else days == first
        found = [(~is_later, is_later)]
    month = last.astype("datetime64[M]")
    # So many months ago, on the same day or else on that month's last.
    ago = np.minimum(month - _SPAN_MONTHS + (last - month), month - _SPAN_MONTHS + 1 - _DAY)
    recent = (days > start for start in (*(last - _SPAN_DAYS), *ago))
    by_size = {rows.mean(): rows for rows in recent}
    fewest, most = _RECENT_SHARES
    return found + [(~rows, rows) for share, rows in by_size.items() if fewest <= share <= most]


def _shares(labels: np.ndarray, n_clusters: int, tail: float) -> np.ndarray:
    """With the distances to their exact (Clopper-Pearson) limits, which hold for tiny clusters."""
    sizes, n = np.bincount(labels + 1, minlength=n_clusters + 1)[1:], len(labels)
    low = np.where(sizes > 0, special.betaincinv(sizes.clip(1), n - sizes + 1, tail), 0)
    high = np.where(sizes < n, special.betaincinv(sizes + 1, (n - sizes).clip(1), 1 - tail), 1)
    return np.array([sizes / n, sizes / n - low, high - sizes / n])
