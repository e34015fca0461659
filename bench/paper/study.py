"""The study of the DLDA paper (Tables 4 and 5, Figures 4 and 6 to 9), on public data.

    python -m bench.paper.study [--journal FILE]

With a journal, a stopped run resumes. Start a new one whenever the package has changed.
"""

import argparse
import tempfile
from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from ..common import write_result
from . import figures as paper_figures
from .fits import BURN_IN, BY_TOPICS, SWEEPS, TWEETS, Fit, Journal

TOPIC_METHODS = ("lda-short", "lda-long", "lda-both", "alpha-dlda", "gamma-dlda")
METHODS = ("direct", *TOPIC_METHODS[:3], "self-taught", *TOPIC_METHODS[3:], "default")
TABLE_SEEDS, FIGURE_SEEDS = range(3), range(2)
# Apart from the reported seeds, so that the winner's luck is not counted.
TUNING_SEED = 100
TUNING_SETS = ("arxiv", "reuters")
FIGURE_SET = "reuters"

_TOPICS = {"alpha": (BY_TOPICS, 0.1), "n_topics": (20, 60, 140)}
_BLOCKS = _TOPICS | {"split": (0.25, 0.5, 0.75)}
# None is the prior that a corpus has on its own topics.
_CROSSED = (0, 0.01, 0.05, None)
GRIDS: dict[str, dict[str, tuple[Any, ...]]] = {
    **dict.fromkeys(TOPIC_METHODS[:3], _TOPICS),
    "alpha-dlda": _BLOCKS | {"target_on_auxiliary": _CROSSED, "auxiliary_on_target": _CROSSED},
    "gamma-dlda": _BLOCKS | {"switch": ((0.5, 0.2), (0.5, 0.5), "learn")},
    "self-taught": {"n_word_clusters": (16, 32, 64, 128), "auxiliary_weight": (0.5, 1.0, 2.0)},
}

Record = dict[str, Any]


def tune(journal: Journal, method: str) -> Record:
    """Each setting in turn takes the value with the best NMI over the tuning sets."""

    def score(settings: Record) -> float:
        fits = (Fit(data=data, method=method, **settings) for data in TUNING_SETS)
        return sum(journal.scores(fit, TUNING_SEED)["nmi"] for fit in fits)

    best: Record = {}
    for name, values in GRIDS.get(method, {}).items():
        best = max((best | {name: value} for value in values), key=score)
    return best


def run_study(journal: Journal, methods: Sequence[str]) -> Record:
    tuned = {method: tune(journal, method) for method in methods}

    def measure(
        data: Sequence[str], among: Sequence[str], seeds: range = FIGURE_SEEDS, **varied: Any
    ) -> list[Record]:
        records = []
        for name, method, values in product(data, among, product(*varied.values())):
            if method in methods:
                changes = dict(zip(varied, values, strict=True))
                fit = Fit(data=name, method=method, **tuned[method] | changes)
                runs = [journal.scores(fit, seed) for seed in seeds]
                scores = {score: [run[score] for run in runs] for score in runs[0]}
                means = {score: np.round([np.mean(x), np.std(x)], 4) for score, x in scores.items()}
                records.append({"data": name, "method": method, **changes, **means})
        return records

    figure, with_long = [FIGURE_SET], TOPIC_METHODS[1:]
    return {
        "settings": {"sweeps": SWEEPS, "burn_in": BURN_IN},
        "scores_are": "[mean, standard deviation] over the seeds",
        "tuned": tuned,
        "table_4": measure((*TUNING_SETS, "20ng"), METHODS, TABLE_SEEDS),
        "figure_4": measure(figure, TOPIC_METHODS, n_topics=_TOPICS["n_topics"]),
        "figure_6": measure(figure, TOPIC_METHODS[3:], split=_BLOCKS["split"]),
        "figure_7": measure(figure, with_long, auxiliary_share=(0.1, 0.3, 1.0)),
        "figures_8_and_9": measure(figure, with_long, n_unrelated=(0, 500, 988)),
        "table_5": measure([TWEETS], METHODS),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--journal", type=Path, help="a file that keeps the finished fits")
    journal = parser.parse_args().journal
    with tempfile.TemporaryDirectory() as folder:
        result = run_study(Journal(journal or Path(folder, "journal.jsonl")), METHODS)
    print(write_result("paper_study", result))
    paper_figures.main()


if __name__ == "__main__":
    main()
