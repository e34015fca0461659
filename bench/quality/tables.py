"""The quality results as Markdown tables."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ..common import MAIN_SETS

SETS = (*MAIN_SETS, "tweets_hashtags")
SETS_FOR_NOISE = SETS[:3]
TITLES = {
    "default": "dlda_jax",
    "encoder": "With MiniLM",
    "minilm": "MiniLM alone",
    "release": "The release",
    "tf-idf": "TF-IDF",
    "lsa": "LSA",
    "tomotopy": "tomotopy",
    "gsdmm": "GSDMM",
}
_MISSING = dict.fromkeys(("nmi", "accuracy", "clusters"), np.nan)


def tables(results: dict[str, Any]) -> str:
    def get(name: str, method: str) -> dict[str, Any]:
        if method == "lsa":
            return max(get(name, "lsa-low"), get(name, "lsa-high"), key=lambda lsa: lsa["nmi"])
        return results["scores"].get(name, {}).get(method, _MISSING)

    def cells(names: Sequence[str], measure: str, methods: Iterable[str]) -> list[str]:
        return [f"{np.mean([get(name, one)[measure] for name in names]):.3f}" for one in methods]

    def by_set(measure: str) -> str:
        groups = {name: [name] for name in MAIN_SETS} | {"**Mean**": MAIN_SETS}
        groups |= {name: [name] for name in SETS if name not in MAIN_SETS}
        rows = [[title, *cells(names, measure, TITLES)] for title, names in groups.items()]
        return _markdown(["Set", *TITLES.values()], rows)

    noise = ("no-auxiliary", "unrelated", "default", "mixed")
    auto = [
        [
            name,
            f"{np.max(get(name, 'default')['clusters'])}",
            str(get(name, "auto")["clusters"]).strip("[]"),
            *cells([name], "nmi", ["default", "auto"]),
        ]
        for name in SETS
    ]
    return "\n\n".join(
        [
            by_set("nmi"),
            by_set("accuracy"),
            _markdown(
                ["Set", "None", "Unrelated", "Related", "Related and unrelated"],
                [[name, *cells([name], "nmi", noise)] for name in SETS_FOR_NOISE],
            ),
            _markdown(["Set", "True number", "Chosen", "NMI, true", "NMI, chosen"], auto),
            _times(results["seconds"]),
            _ablation(results["ablation"]),
        ]
    )


def _times(seconds: dict[str, dict[str, dict[str, float]]]) -> str:
    def pair(times: dict[str, dict[str, float]], fit: str) -> str:
        return f"{times['ours'][fit]:.1f} / {times['release'][fit]:.1f}"

    rows = [[name, pair(times, "first"), pair(times, "later")] for name, times in seconds.items()]
    return _markdown(["Set", "First fit", "Later fits"], rows)


def _ablation(scores: dict[str, dict[str, list[float]]]) -> str:
    """Means over the sets, and the set on which each change costs most NMI."""
    rows, names = [], [name for name in MAIN_SETS if name in scores]
    for variant in next(iter(scores.values()), ()):
        found = np.array([scores[name][variant] for name in names])
        changes = found[:, 0] - [scores[name]["default"][0] for name in names]
        worst = f"{changes.min():.3f} on {names[changes.argmin()]}" if changes.any() else ""
        rows.append([variant, *(f"{mean:.3f}" for mean in found.mean(axis=0)), worst])
    return _markdown(["Variant", "NMI", "Accuracy", "Largest loss of NMI"], rows)


def _markdown(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(cells)} |" for cells in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])
