"""The quality results as Markdown tables."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from .tasks import ENGLISH_SETS, SETS, SMALL_SETS, TASKS

TITLES = {
    "default": "dlda_jax",
    "encoder": "With MiniLM",
    "bertopic": "BERTopic",
    "minilm": "MiniLM alone",
    "tf-idf": "TF-IDF",
    "lsa-low": "LSA, k + 1",
    "lsa-high": "LSA, 2k",
    "gsdmm": "GSDMM",
}
_MEANS = {"Mean of the first 8": ENGLISH_SETS, "Mean of the 12": SETS, "Mean": SMALL_SETS}


def tables(results: dict[str, Any]) -> str:
    found = [
        f"{task}\n{_by_set(results[task], task)}"
        for task in TASKS
        if task in results and task != "ablation"
    ]
    return "\n\n".join([*found, _ablation(results.get("ablation", {}))])


def _by_set(scores: dict[str, dict[str, Any]], task: str) -> str:
    measure = "nmi" if task in ("true-k", "noise") else "ari"
    methods = [*dict.fromkeys(method for one in scores.values() for method in one)]

    def cell(names: Sequence[str], method: str) -> str:
        if not all(method in scores.get(name, {}) for name in names):
            return ""
        mean = np.mean([scores[name][method][measure] for name in names])
        numbers = scores[names[0]][method]["clusters"]
        is_chosen = len(names) == 1 and measure == "ari"
        return f"{mean:.3f}" + (f" ({int(np.median(numbers))})" if is_chosen else "")

    groups = {name: [name] for name in TASKS[task].sets} | _MEANS
    rows = [[title, *(cell(names, one) for one in methods)] for title, names in groups.items()]
    header = ["Set", *(TITLES.get(method, method) for method in methods)]
    return _markdown(header, [row for row in rows if any(row[1:])])


def _ablation(scores: dict[str, dict[str, Any]]) -> str:
    groups = [[name for name in scores if (":" in name) == is_small] for is_small in (False, True)]
    rows = [
        [change, *(f"{np.mean([scores[n][change]['ari'] for n in names]):.3f}" for names in groups)]
        for change in next(iter(scores.values()), ())
    ]
    return _markdown(["The recipe", "Whole sets", "400 texts"], rows)


def _markdown(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(cells)} |" for cells in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])
