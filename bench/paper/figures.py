"""Draw the figures of docs/paper-study.md from the stored results of `bench.paper.study`."""

import json
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..common import RESULTS, ROOT

STYLES = {
    "lda-short": ("#7a8594", "v"),
    "lda-long": ("#2f9e6e", "^"),
    "lda-both": ("#d98324", "s"),
    "alpha-dlda": ("#8659c4", "D"),
    "gamma-dlda": ("#2f6fb7", "o"),
}
AXIS_NAMES = {
    "n_topics": "Topics",
    "split": "Share of auxiliary topics",
    "auxiliary_share": "Share of the long texts used",
    "n_unrelated": "Unrelated long texts added",
    "nmi": "NMI",
}

Records = list[dict[str, Any]]


def draw_line(axes: Axes, records: Records, x: str, y: str, label: str, style: str) -> None:
    """Means, in a band of one standard deviation."""
    color, marker = STYLES[style]
    places = [record[x] for record in records]
    mean, spread = np.transpose([record[y] for record in records])
    axes.plot(places, mean, color=color, marker=marker, markersize=4, label=label)
    axes.fill_between(places, mean - spread, mean + spread, color=color, alpha=0.12, linewidth=0)
    axes.set(xlabel=AXIS_NAMES[x], ylabel=AXIS_NAMES.get(y))


def draw_methods(axes: Axes, records: Records, x: str) -> None:
    for method in STYLES:
        if own := [record for record in records if record["method"] == method]:
            draw_line(axes, own, x, "nmi", method, method)


def draw_topics(left: Axes, right: Axes, study: dict[str, Records]) -> None:
    draw_methods(left, study["figure_4"], "n_topics")
    left.set_title("Figure 4: the number of topics")
    draw_methods(right, study["figure_6"], "split")
    right.set_title("Figure 6: their split")


def draw_auxiliary(left: Axes, right: Axes, study: dict[str, Records]) -> None:
    draw_methods(left, study["figure_7"], "auxiliary_share")
    left.set_title("Figure 7: the amount of long text")
    draw_methods(right, study["figures_8_and_9"], "n_unrelated")
    right.set_title("Figure 8: unrelated text")


def draw_switch(axes: Axes, study: dict[str, Records]) -> None:
    own = [record for record in study["figures_8_and_9"] if record["method"] == "gamma-dlda"]
    for corpus, style in (("short", "gamma-dlda"), ("long", "lda-short")):
        draw_line(axes, own, "n_unrelated", f"{corpus}_switch_share", f"{corpus} texts", style)
    axes.set(ylabel="Mean share of auxiliary topics", ylim=(0, 1))
    axes.set_title("Figure 9: the switch of gamma-dlda")


def main() -> None:
    study = json.loads((RESULTS / "paper_study.json").read_text(encoding="utf-8"))
    figure = Figure(figsize=(12, 6.6), layout="constrained")
    panels = figure.subplots(2, 3).ravel()
    draw_topics(*panels[:2], study)
    draw_auxiliary(*panels[2:4], study)
    draw_switch(panels[4], study)
    for axes in panels[:5]:
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(axis="y", alpha=0.25)
    panels[4].legend(frameon=False)
    panels[5].legend(*panels[0].get_legend_handles_labels(), loc="center", frameon=False)
    panels[5].set_axis_off()
    figure.savefig(ROOT / "docs" / "images" / "paper-study.png", dpi=80)


if __name__ == "__main__":
    main()
