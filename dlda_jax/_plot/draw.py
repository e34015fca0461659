"""Figure data onto matplotlib axes. The report draws the same data in HTML."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, to_rgba_array
from matplotlib.legend import Legend
from matplotlib.ticker import MaxNLocator, PercentFormatter

from .._fitting.topics.diagnostics import LEAST_AGREEMENT, Diagnostics
from .._table import Table
from . import colors, lettering
from .breakdown import GroupShares
from .diagnostics import Curve, Relevance
from .estimates import EstimatePanel
from .hierarchy import Dendrogram
from .maps import ClusterMap
from .rates import RateGrid
from .topics import TopicShares

_MAX_LEGEND_ROWS = 24
_MAX_INCHES = 60


def sizes(table: Table, unit: str, ax: Axes | None) -> Axes:
    ax = ax or _new_axes(7, 1 + 0.28 * len(table))
    shades = [colors.cluster_color(cluster) for cluster in table["cluster"]]
    ax.bar_label(ax.barh(range(len(table)), table["size"], color=shades), fmt="{:,.10g}", padding=3)
    _label_rows(ax, map(_cluster_label, table))
    ax.set_xlabel(f"{unit.capitalize()}s")
    ax.margins(x=0.1)
    return ax


def cluster_map(places: ClusterMap, labels: np.ndarray, table: Table, ax: Axes | None) -> Axes:
    placed = [
        row
        for row in table
        if row["cluster"] >= 0 and np.isfinite(places.centers[row["cluster"], 0])
    ]
    has_legend = ax is None and len(placed) <= _MAX_LEGEND_ROWS
    ax = ax or _new_axes(9.5 if has_legend else 7, 5.5)
    for row in placed:
        cluster, center = row["cluster"], places.centers[row["cluster"]]
        color = colors.cluster_color(cluster)
        if len(labels):
            points, area = places.points[labels == cluster], np.clip(12000 / len(labels), 0.5, 40)
        else:
            points, area = center[None], 400 + 3000 * row["size"] / table["size"].max()
        ax.scatter(
            points[:, 0],
            points[:, 1],
            s=area,
            color=color,
            alpha=0.7 if len(labels) else 0.35,
            linewidths=0,
            rasterized=len(labels) > 5000,
            label=_cluster_label(row),
        )
        ax.text(center[0], center[1], str(cluster), ha="center", va="center", **_chip(cluster))
    if has_legend:
        for handle in _legend(ax, loc="center left", bbox_to_anchor=(1, 0.5)).legend_handles:
            if handle is not None:
                handle.set(sizes=[50], alpha=1)
    margin = 0.04 if len(labels) else 0.12
    ax.set(xlim=(-margin, 1 + margin), ylim=(-margin, 1 + margin))
    ax.set_axis_off()
    return ax


def heat_map(heat: RateGrid, unit: str, ax: Axes | None) -> Axes:
    ax = ax or _new_axes(3.5 + 0.38 * len(heat.clusters), 1.2 + 0.22 * len(heat.names))
    scale = to_rgba_array([colors.heat_color(shade) for shade in (0, 0.5, 1)])
    colormap = LinearSegmentedColormap.from_list("rate", scale)
    ax.imshow(heat.shades, cmap=colormap, vmin=0, vmax=1, aspect="auto", interpolation="nearest")
    texts = heat.texts
    for (row, column), shade in np.ndenumerate(heat.shades):
        if text := texts[row][column]:
            ink = colors.ink_on(colors.heat_color(shade))
            ax.text(column, row, text, ha="center", va="center", fontsize=8, color=ink)
    _label_rows(ax, heat.names)
    ax.set_xticks(range(len(heat.clusters)), map(str, heat.clusters))
    for label, cluster in zip(ax.get_xticklabels(), heat.clusters, strict=True):
        label.set(**_chip(cluster))
    ax.tick_params(length=0, pad=7)
    ax.spines[:].set_visible(False)
    who = f"its {unit}s" if unit == "text" else "its rows that answered"
    ax.set_xlabel(f"Cluster (cells: per cent of {who})")
    return ax


def dendrogram(tree: Dendrogram, table: Table, ax: Axes | None) -> Axes:
    ax = ax or _new_axes(8, 1 + 0.28 * len(tree.clusters))
    for link in tree.links:
        ax.plot(*link.T, color=colors.LINE, linewidth=1.2)
    shades = [colors.cluster_color(cluster) for cluster in tree.clusters]
    ax.scatter(np.zeros(len(shades)), range(len(shades)), c=shades, s=60, zorder=3)
    rows = list(table)
    _label_rows(ax, (_cluster_label(rows[cluster]) for cluster in tree.clusters))
    ax.tick_params(axis="y", length=0)
    ax.spines["left"].set_visible(False)
    pair = " (closest: {} and {})".format(*tree.closest) if tree.closest else ""
    ax.set_xlabel(f"Distance at which clusters join{pair}")
    return ax


def breakdown(groups: GroupShares, table: Table, unit: str, ax: Axes | None) -> Axes:
    grid = groups.grid
    has_legend = ax is None and len(grid.clusters) <= _MAX_LEGEND_ROWS
    n_lines = max(len(grid.names), 0.8 * len(grid.clusters) * has_legend)
    ax = ax or _new_axes(10 if has_legend else 7, 1 + 0.28 * n_lines)
    lefts = grid.rates.cumsum(axis=1) - grid.rates
    for row, shares, left in zip(table, grid.rates.T, lefts.T, strict=True):
        color = colors.cluster_color(row["cluster"])
        bars = ax.barh(
            range(len(shares)), shares, left=left, color=color, label=_cluster_label(row)
        )
        numbers = [str(row["cluster"]) if share >= 0.04 else "" for share in shares]
        ax.bar_label(bars, numbers, label_type="center", color=colors.ink_on(color), fontsize=8)
    _label_rows(ax, grid.names)
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.set(xlim=(0, 1.16), xticks=np.linspace(0, 1, 6), xlabel=f"Share of the group's {unit}s")
    ax.spines["bottom"].set_bounds(0, 1)
    for place, size in enumerate(groups.sizes.tolist()):
        ax.text(1.01, place, f"n = {size:,}", va="center", fontsize=9)
    if has_legend:
        _legend(ax, loc="center left", bbox_to_anchor=(1, 0.5))
    return ax


def profiles(grid: RateGrid, table: Table, ax: Axes | None) -> Axes:
    n_clusters, rows = len(grid.clusters), list(table)
    ax = ax or _new_axes(
        8, 1.6 + 0.1 * n_clusters + len(grid.names) * min(0.15 + 0.05 * n_clusters, 0.6)
    )
    for place, cluster in enumerate(grid.clusters):
        color = colors.cluster_color(cluster)
        heights = np.arange(len(grid.names)) + 0.7 * ((place + 0.5) / n_clusters - 0.5)
        label = _cluster_label(rows[cluster])
        ax.plot(grid.rates[:, place], heights, "o", color=color, markersize=4, label=label)
        if grid.low is not None and grid.high is not None:
            ax.hlines(heights, grid.low[:, place], grid.high[:, place], color=color)
    _label_rows(ax, grid.names)
    _stripe_rows(ax, len(grid.names))
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.set_xlabel("Chance in the cluster")
    _legend(ax, loc="lower left", bbox_to_anchor=(0, 1))
    return ax


def coefficients(table: Table, reference: int, ax: Axes | None) -> Axes:
    rows = [row for row in table if row["covariate"] != "intercept"]
    ax = ax or _new_axes(7, 1.2 + 0.3 * len(rows))
    ax.axvline(0, color=colors.MUTED, linewidth=0.8)
    for place, row in enumerate(rows):
        reach, color = 1.96 * row["standard_error"], colors.cluster_color(row["cluster"])
        if row["note"] != "separation":
            ax.errorbar(row["coefficient"], place, xerr=reach, fmt="o", color=color)
        if row["note"]:
            ax.text(0.01, place, row["note"], transform=ax.get_yaxis_transform(), va="center")
    _label_rows(ax, (f"{row['cluster']}: {row['covariate']}" for row in rows))
    ax.set_xlabel(f"Log odds against cluster {reference}, with 95% intervals")
    return ax


def estimates(panel: EstimatePanel, table: Table, ax: Axes | None) -> Axes:
    ax = ax or _new_axes(8, 1.2 + 0.3 * len(panel.estimates))
    if panel.baseline is not None:
        ax.axvline(panel.baseline, color=colors.MUTED, linewidth=0.8)
    clusters, values, low, high, _ = zip(*panel.estimates, strict=True)
    shades, places = list(map(colors.cluster_color, clusters)), range(len(clusters))
    ax.scatter(values, places, c=shades, zorder=3)
    ax.hlines(places, low, high, colors=shades)
    rows = list(table)
    _label_rows(ax, (_cluster_label(rows[cluster]) for cluster in clusters))
    if panel.scale == "share":
        ax.xaxis.set_major_formatter(PercentFormatter(1))
    title = lettering.label(panel.title)
    ax.set_xlabel(title, **lettering.style([title]))
    return ax


def topics(shares: TopicShares, per_group: int, ax: Axes | None) -> Axes:
    groups = [(group.title, group.topics[:per_group]) for group in shares.groups]
    shown = [topic for _, members in groups for topic in members]
    ax = ax or _new_axes(8, 1.4 + 0.3 * len(shown))
    height = 0.8 / len(shares.bars)
    for place, (label, color, share) in enumerate(shares.bars):
        tops = np.arange(len(shown)) - 0.4 + place * height
        ax.barh(tops, share[shown], height, align="edge", color=color, label=label)
    _label_rows(ax, (", ".join(shares.words[topic]) for topic in shown))
    top = -0.5
    for title, members in groups if len(groups) > 1 else ():
        ax.axhline(top, color=colors.MUTED, linewidth=0.8)
        edge = ax.get_yaxis_transform()
        ax.text(1.01, top + len(members) / 2, title, transform=edge, rotation=270, va="center")
        top += len(members)
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.set_xlabel("Share")
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, frameon=False)
    return ax


def chains(found: Diagnostics, ax: Axes | None) -> Axes:
    ax = ax or _new_axes(6, 3.5)
    for chain, trace in enumerate(found.log_joint):
        ax.plot(found.iteration, trace, ".-", color=colors.cluster_color(chain), markersize=3)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.ticklabel_format(axis="y", useOffset=False)
    ax.set(xlabel=f"Sweep (a line for each chain; R-hat {found.r_hat:.2f})", ylabel="Log joint")
    return ax


def agreement(values: np.ndarray, labels: list[str], ax: Axes | None) -> Axes:
    ax = ax or _new_axes(8, 1 + 0.28 * len(values))
    shades = [colors.CHOSEN if value < LEAST_AGREEMENT else colors.TARGET for value in values]
    ax.bar_label(ax.barh(range(len(values)), values, color=shades), fmt="{:.2f}", padding=3)
    _label_rows(ax, labels)
    ax.set(xlim=(0, 1.1), xlabel=f"Agreement over chains (red: below {LEAST_AGREEMENT})")
    return ax


def histogram(relevance: Relevance, ax: Axes | None) -> Axes:
    ax = ax or _new_axes(6, 3.5)
    bins: dict[str, Any] = {"width": 0.9 * np.diff(relevance.edges), "align": "edge"}
    lefts, used, left_out = relevance.edges[:-1], relevance.used, relevance.left_out
    ax.bar(lefts, used, color=colors.AUXILIARY, label=f"Used: {used.sum():,}", **bins)
    label = f"Left out: {left_out.sum():,}"
    ax.bar(lefts, left_out, bottom=used, color=colors.MUTED, label=label, **bins)
    ax.set(xlabel=relevance.x_label, ylabel=relevance.y_label)
    ax.set_ylim(0, 1.05 * (used + left_out).max())
    ax.legend(frameon=False)
    return ax


def curve(line: Curve, ax: Axes | None) -> Axes:
    ax = ax or _new_axes(6, 3.5)
    ax.plot(line.x, line.y, color=colors.TARGET, marker="o" if line.has_dots else "", markersize=4)
    if line.chosen is not None:
        is_chosen = line.x == line.chosen
        ring: dict[str, Any] = {"markersize": 11, "markeredgewidth": 2, "fillstyle": "none"}
        ax.plot(line.x[is_chosen], line.y[is_chosen], "o", color=colors.CHOSEN, **ring)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlabel=line.x_label, ylabel=line.y_label)
    return ax


def _new_axes(width: float, height: float) -> Axes:
    # Only here, so that drawing on the caller's axes needs no pyplot and no backend.
    from matplotlib import pyplot

    _, ax = pyplot.subplots(figsize=(width, min(height, _MAX_INCHES)), layout="constrained")
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def _label_rows(ax: Axes, labels: Iterable[str]) -> None:
    """From the top down."""
    texts = list(map(lettering.label, labels))
    ax.set_yticks(range(len(texts)), texts, **lettering.style(texts))
    ax.set_ylim(len(texts) - 0.5, -0.5)


def _stripe_rows(ax: Axes, n_rows: int) -> None:
    for row in range(0, n_rows, 2):
        ax.axhspan(row - 0.5, row + 0.5, color=colors.heat_color(0), zorder=0)


def _legend(ax: Axes, **place: Any) -> Legend:
    legend = ax.legend(**place, frameon=False, fontsize=9)
    for text in legend.get_texts():
        text.set(**lettering.style([text.get_text()]))
    return legend


def _cluster_label(row: dict[str, Any]) -> str:
    return lettering.label(f"{row['cluster']}: {row['name']}")


def _chip(cluster: int) -> dict[str, Any]:
    color = colors.cluster_color(cluster)
    box = {"boxstyle": "circle,pad=0.25", "facecolor": color, "edgecolor": "white"}
    return {"color": colors.ink_on(color), "fontsize": 9, "fontweight": "bold", "bbox": box}
