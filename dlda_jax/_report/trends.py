"""Which clusters rise or fall, where the groups are dates."""

from dataclasses import dataclass, replace

import numpy as np

from .._plot.breakdown import GroupShares
from .._plot.clusters import Clustering
from .._plot.estimates import EstimatePanel, trend_panel


@dataclass(frozen=True, kw_only=True)
class Trends:
    """`periods` are the rows of the breakdown's grid that are dates."""

    movers: EstimatePanel | None
    steady: EstimatePanel | None
    periods: list[int]


def find_trends(clustering: Clustering, breakdown: GroupShares | None) -> Trends | None:
    # The test counts each row once.
    if breakdown is None or breakdown.groups.days is None or clustering.weights is not None:
        return None
    is_dated = ~np.isnat(breakdown.groups.days)
    if clustering.n_clusters < 2 or not np.ptp(breakdown.groups.days[is_dated]):
        return None
    panel, dated = trend_panel(clustering, breakdown.groups), set(breakdown.groups.codes[is_dated])

    def part(is_steady: bool) -> EstimatePanel | None:
        own = [one for one in panel.estimates if (one.remark == "steady") == is_steady]
        return replace(panel, estimates=own) if own else None

    periods = [at for at, code in enumerate(breakdown.shown) if code in dated]
    return Trends(movers=part(False), steady=part(True), periods=periods)
