"""How each group's rows divide among the clusters."""

from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any

import numpy as np

from .._fitting.breakdown import MISSING, Groups, group_rows
from .clusters import Clustering
from .rates import RateGrid

_MAX_GROUPS = 40
# A covariate with more numbers than the first is cut into the second many ranges.
_MOST_VALUES, _N_RANGES = 10, 5


@dataclass(frozen=True, kw_only=True)
class GroupShares:
    """`grid` has a row for each of the largest `groups`, whose codes are `shown`.

    `sizes` counts the rows of those groups, while the grid adds up their weights, if any.
    """

    groups: Groups
    shown: list[int]
    sizes: np.ndarray
    grid: RateGrid


def group_shares(clustering: Clustering, groups: Any) -> GroupShares:
    groups = group_rows(groups)
    clustering.check_length("groups", len(groups.codes))
    if groups.period == "week":
        groups = groups._replace(names=list(map(_with_days, groups.names)))
    clusters = clustering.table["cluster"].tolist()
    counts = np.zeros((len(groups.names), len(clusters)))
    weights = 1 if clustering.weights is None else clustering.weights
    np.add.at(counts, (groups.codes, clustering.labels), weights)
    sizes = np.bincount(groups.codes, minlength=len(groups.names))
    shown = sorted(np.argsort(-sizes, kind="stable")[:_MAX_GROUPS].tolist())
    totals = counts[shown].sum(axis=1, keepdims=True)
    grid = RateGrid(
        clusters=clusters,
        names=[groups.names[code] for code in shown],
        rates=counts[shown] / np.where(totals, totals, 1),
        counts=counts[shown],
        totals=np.broadcast_to(totals, (len(shown), len(clusters))),
    )
    return GroupShares(groups=groups, shown=shown, sizes=sizes[shown], grid=grid)


def covariate_shares(clustering: Clustering, covariates: Any) -> dict[str, GroupShares]:
    """For each of a mixture's covariates, the clusters' shares by its values."""
    from .._fitting.mixtures.columns import read_columns

    names = clustering.model.covariate_names_.tolist()
    if not names:
        raise ValueError("The fit had no covariates, so none can be given now.")
    if not hasattr(covariates, "columns") and np.ndim(covariates) == 1:
        covariates = {names[0]: covariates}
    columns, _ = read_columns(covariates, "covariates", names)
    clustering.check_length("covariates", len(columns[0].codes))
    return {column.name: group_shares(clustering, _by_value(column)) for column in columns}


def _by_value(column: Any) -> Groups:
    values, codes = column.values, column.codes
    places = np.arange(len(values))
    if column.is_numeric and not column.is_declared_categorical and len(values) > _MOST_VALUES:
        counts = np.bincount(codes[codes >= 0], minlength=len(values))
        middles = (counts.cumsum() - counts / 2) / counts.sum()
        places = np.unique((_N_RANGES * middles).astype(int), return_inverse=True)[1]
    runs = np.split(np.arange(len(values)), np.flatnonzero(np.diff(places)) + 1)
    names = [_span(values[run[0]], values[run[-1]]) for run in runs]
    codes = np.append(places, len(names))[codes]
    return Groups(codes, names + [MISSING] * bool((codes == len(names)).any()), None)


def _span(first: Any, last: Any) -> str:
    ends = (f"{end:.6g}" if isinstance(end, float) else str(end) for end in (first, last))
    return " to ".join(dict.fromkeys(ends))


def _with_days(name: str) -> str:
    """Few know when "2023-W29" was."""
    try:
        monday = date.fromisoformat(name)
    except ValueError:  # Among the weeks stand the values that are no dates.
        return name
    sunday = monday + timedelta(days=6)
    month = f" {monday:%b}" if monday.month != sunday.month else ""
    return f"{name} ({monday.day}{month}–{sunday.day} {sunday:%b})"
