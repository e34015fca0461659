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
    "n_auxiliary_topics": "Auxiliary topics",
    "auxiliary_share": "Share of the long texts used",
    "n_unrelated": "Unrelated long texts added",
    "nmi": "NMI",
    "davies_bouldin": "Davies-Bouldin index (lower is better)",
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


def draw_methods(axes: Axes, records: Records, x: str, y: str = "nmi") -> None:
    for method in STYLES:
        if own := [record for record in records if record["method"] == method]:
            draw_line(axes, own, x, y, method, method)


def draw_topics(left: Axes, right: Axes, study: dict[str, Records]) -> None:
    draw_methods(left, study["figure_4"], "n_topics")
    left.set_title("Figure 4: topics, reuters")
    draw_methods(right, study["figure_5"], "n_topics", "davies_bouldin")
    right.set_title("Figure 5: topics, tweets")


def draw_auxiliary(left: Axes, right: Axes, study: dict[str, Records]) -> None:
    for n_topics, style in ((60, "gamma-dlda"), (140, "lda-short")):
        own = [record for record in study["figure_6"] if record["n_topics"] == n_topics]
        draw_line(left, own, "n_auxiliary_topics", "nmi", f"{n_topics} topics", style)
    left.set_title("Figure 6: the split of gamma-dlda, reuters")
    draw_methods(right, study["figure_7"], "auxiliary_share")
    right.set_title("Figure 7: amount of long text, reuters")


def draw_noise(left: Axes, right: Axes, study: dict[str, Records]) -> None:
    draw_methods(left, study["figures_8_and_9"], "n_unrelated")
    left.set_title("Figure 8: unrelated text, reuters")
    own = [record for record in study["figures_8_and_9"] if record["method"] == "gamma-dlda"]
    for corpus, style in (("short", "gamma-dlda"), ("long", "lda-short")):
        draw_line(right, own, "n_unrelated", f"{corpus}_switch_share", f"{corpus} texts", style)
    right.set(ylabel="Mean share of auxiliary topics", ylim=(0, 1))
    right.set_title("Figure 9: the switch of gamma-dlda, reuters")


def main() -> None:
    study = json.loads((RESULTS / "paper_study.json").read_text(encoding="utf-8"))
    folder = ROOT / "docs" / "images"
    folder.mkdir(exist_ok=True)
    drawings = {"topics": draw_topics, "auxiliary": draw_auxiliary, "noise": draw_noise}
    for name, draw in drawings.items():
        figure = Figure(figsize=(10, 3.9), layout="constrained")
        left, right = figure.subplots(1, 2)
        draw(left, right, study)
        for axes in (left, right):
            axes.spines[["top", "right"]].set_visible(False)
            axes.grid(axis="y", alpha=0.25)
            axes.legend(
                loc="upper center", bbox_to_anchor=(0.5, -0.17), ncols=3, frameon=False, fontsize=9
            )
        figure.savefig(folder / f"paper-{name}.png", dpi=90)


if __name__ == "__main__":
    main()
