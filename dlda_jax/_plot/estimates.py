"""One number for each cluster, with its interval: means, odds ratios, outcomes and trends."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from .._fitting.breakdown import Groups
from .._fitting.trends import trends
from .._table import Table


class Interval(NamedTuple):
    """`low` and `high` are NaN where there is no interval."""

    cluster: int
    value: float
    low: float
    high: float
    remark: str = ""


@dataclass(frozen=True, kw_only=True)
class EstimatePanel:
    """Estimates on one scale. `baseline` is where one would lie if clusters made no difference."""

    title: str
    estimates: list[Interval]
    scale: Literal["number", "share", "ratio", "points"] = "number"
    baseline: float | None = None
    p_value: float = np.nan


def mean_panels(means: Table) -> list[EstimatePanel]:
    """For each numeric item of a mixture."""
    return [
        EstimatePanel(
            title=item,
            estimates=[_estimate(row, "mean", f"SD {amount(row['sd'])}") for row in rows],
            baseline=overall(rows)[0],
        )
        for (item,), rows in rows_by(means, "feature").items()
    ]


def odds_panels(coefficients: Table) -> list[EstimatePanel]:
    """For each term of the covariates. A separated cluster's ratio is no estimate."""
    return [
        EstimatePanel(
            title=term,
            estimates=[
                Interval(
                    row["cluster"],
                    np.nan if row["note"] == "separation" else row["odds_ratio"],
                    row["odds_ratio_low"],
                    row["odds_ratio_high"],
                    row["note"] or p_text(row["p_value"]),
                )
                for row in rows
            ],
            scale="ratio",
            baseline=1.0,
        )
        for (term,), rows in rows_by(coefficients, "covariate").items()
        if term != "intercept"
    ]


def outcome_panels(outcomes: Any, n_clusters: int) -> list[EstimatePanel]:
    """For each outcome, or each answer of one that is no number."""
    needed = ("cluster", "mean", "low", "high")
    if not isinstance(outcomes, Table) or not all(name in outcomes for name in needed):
        raise ValueError("outcomes must be a result of the model's outcomes method.")
    if (n_given := outcomes["cluster"].max(initial=-1) + 1) != n_clusters:
        raise ValueError(f"outcomes are of {n_given} clusters, but the model has {n_clusters}.")
    return [
        EstimatePanel(
            title=" = ".join(filter(None, (outcome, answer))) or "Mean",
            estimates=[_estimate(row, "mean") for row in rows],
            scale="share" if answer else "number",
            p_value=rows[0].get("p_value", np.nan),
        )
        for (outcome, answer), rows in rows_by(outcomes, "outcome", "answer").items()
    ]


def trend_panel(clustering: Any, dates: Groups) -> EstimatePanel:
    """From the steepest rise to the steepest fall."""
    table = trends(clustering.labels, clustering.summary.table["name"], dates)
    estimates = [
        Interval(
            row["cluster"], 100 * row["change"], 100 * row["low"], 100 * row["high"], row["verdict"]
        )
        for row in table
    ]
    return EstimatePanel(
        title="Change in share, in percentage points",
        estimates=sorted(estimates, key=lambda own: -own.value),
        scale="points",
        baseline=0.0,
    )


def rows_by(table: Table, *names: str) -> dict[tuple[str, ...], list[dict[str, Any]]]:
    groups = defaultdict(list)
    for row in table:
        groups[tuple(str(row.get(name, "")) for name in names)].append(row)
    return groups


def overall(rows: list[dict[str, Any]]) -> tuple[float, float]:
    """The mean and the standard deviation of an item over all clusters, from its `means`."""
    means, sds, sizes = np.nan_to_num(
        [[row[k] for row in rows] for k in ("mean", "sd", "answered")]
    )
    shares = sizes / (sizes.sum() or 1)
    mean = float(shares @ means)
    return mean, float(np.sqrt(shares @ (sds**2 + (means - mean) ** 2)))


def amount(value: float, digits: int = 3) -> str:
    """To so many significant digits, but with all those before the point."""
    if not np.isfinite(value):
        return "?"
    is_plain = 10 ** (digits - 1) <= abs(value) < 1e15
    return (f"{value:,.0f}" if is_plain else f"{value:#.{digits}g}" if value else "0").replace(
        "-", "−"
    )


def p_text(p_value: float) -> str:
    return "" if np.isnan(p_value) else "p < 0.001" if p_value < 0.001 else f"p = {p_value:.3f}"


def _estimate(row: dict[str, Any], name: str, remark: str = "") -> Interval:
    ends = row.get("low", np.nan), row.get("high", np.nan)
    return Interval(row["cluster"], row[name], *ends, remark)
