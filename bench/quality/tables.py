"""The quality results as Markdown tables."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

SETS = ("arxiv", "reuters", "20ng", "searchsnippets", "stackoverflow", "tweet", "tweets_hashtags")
PAIRS = SETS[:4]
SETS_FOR_NOISE = SETS[:3]
TITLES = {
    "default": "dlda_jax",
    "tf-idf": "TF-IDF",
    "lsa": "LSA",
    "tomotopy": "tomotopy",
    "gsdmm": "GSDMM",
    "minilm": "MiniLM",
}
_MISSING = dict.fromkeys(("nmi", "nmi_sd", "accuracy", "ari", "clusters"), np.nan)


def tables(results: dict[str, Any]) -> str:
    def get(name: str, method: str) -> dict[str, float]:
        scores = results["scores"].get(name, {})
        if method == "lsa":
            return max(get(name, "lsa-low"), get(name, "lsa-high"), key=lambda lsa: lsa["nmi"])
        return scores.get(method, _MISSING)

    def row(name: str, form: str, methods: Iterable[str] = TITLES) -> list[str]:
        return [name, *(form.format(**get(name, method)) for method in methods)]

    names = [*SETS, *(name for name in results["scores"] if name not in SETS)]
    header = ["Set", *TITLES.values()]
    means = [f"{np.mean([get(name, method)['nmi'] for name in PAIRS]):.3f}" for method in TITLES]
    nmi = [row(name, "{nmi:.3f} ± {nmi_sd:.3f}") for name in names]
    noise = ("no-auxiliary", "unrelated", "default", "mixed")
    auto = [
        [
            *row(name, "{clusters:.0f}", ["default", "auto"]),
            *row(name, "{nmi:.3f}", ["default", "auto"])[1:],
        ]
        for name in SETS
    ]
    return "\n\n".join(
        [
            _markdown(header, [*nmi, ["mean of the four pairs", *means]]),
            _markdown(header, [row(name, "{accuracy:.2f} / {ari:.2f}") for name in names]),
            _markdown(
                ["Set", "None", "Unrelated", "Related", "Related and unrelated"],
                [row(name, "{nmi:.3f}", noise) for name in SETS_FOR_NOISE],
            ),
            _markdown(["Set", "True number", "Chosen", "NMI, true", "NMI, chosen"], auto),
            _times(results["seconds"]),
            _ablation(results["ablation"]),
        ]
    )


def _times(seconds: dict[str, dict[str, float]]) -> str:
    columns = ("default", "first-fit", "tomotopy-sweeps", "tf-idf", "lsa-high", "gsdmm", "minilm")
    titles = ["dlda_jax", "First fit", "tomotopy", "TF-IDF", "LSA", "GSDMM", "MiniLM"]
    rows = [
        [
            name,
            f"{times.get('default', np.nan) / times.get('tomotopy-sweeps', np.nan):.1f}",
            *(f"{times[column]:.1f}" if column in times else "" for column in columns),
        ]
        for name, times in seconds.items()
    ]
    return _markdown(["Set", "dlda_jax / tomotopy", *titles], rows)


def _ablation(scores: dict[str, dict[str, float]]) -> str:
    rows = []
    for variant in next(iter(scores.values()), ()):
        values = [scores[name][variant] for name in scores]
        rows.append([variant, *(f"{value:.3f}" for value in (*values, np.mean(values)))])
    return _markdown(["Variant", *scores, "Mean"], rows)


def _markdown(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(cells)} |" for cells in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])
