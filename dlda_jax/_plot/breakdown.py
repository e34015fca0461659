"""How each group's rows divide among the clusters."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._fitting.breakdown import Groups, breakdown, group_rows
from .clusters import Clustering
from .rates import RateGrid

_MAX_GROUPS = 40


@dataclass(frozen=True, kw_only=True)
class GroupShares:
    """`grid` has a row for each of the largest `groups`, whose codes are `shown`."""

    groups: Groups
    shown: list[int]
    grid: RateGrid


def group_shares(clustering: Clustering, groups: Any) -> GroupShares:
    groups = group_rows(groups)
    clustering.check_length("groups", len(groups.codes))
    table = breakdown(clustering.labels, clustering.summary.table["name"].tolist(), groups)
    clusters, counts, shares = (
        table[name].reshape(len(groups.names), -1) for name in ("cluster", "size", "share")
    )
    totals = counts.sum(axis=1, keepdims=True)
    shown = sorted(np.argsort(-totals[:, 0], kind="stable")[:_MAX_GROUPS].tolist())
    grid = RateGrid(
        clusters=clusters[0].tolist(),
        names=[groups.names[code] for code in shown],
        rates=shares[shown],
        counts=counts[shown],
        totals=np.broadcast_to(totals, counts.shape)[shown],
    )
    return GroupShares(groups=groups, shown=shown, grid=grid)
