"""The study of the DLDA paper (Tables 4 and 5, Figures 4 to 9), on public data.

    python -m bench.paper.study [--journal FILE]

With a journal, a stopped run resumes. Start a new one whenever the package has changed.
"""

import argparse
import tempfile
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from ..common import write_result
from . import figures as paper_figures
from .fits import BURN_IN, BY_TOPICS, N_TOPICS, SWEEPS, TWEETS, Alpha, Fit, Journal

TOPIC_METHODS = ("lda-short", "lda-long", "lda-both", "alpha-dlda", "gamma-dlda")
METHODS = ("direct", *TOPIC_METHODS[:3], "self-taught", *TOPIC_METHODS[3:])
TABLE_SEEDS, FIGURE_SEEDS = range(5), range(3)
# Apart from the reported seeds, so that the winner's luck is not counted.
GRID_SEED = 100
GRID_VALUES: tuple[Alpha, ...] = (0, 0.01, 0.05, BY_TOPICS)
GRID_SETS = ("arxiv", "reuters")
FIGURE_SET = "reuters"

Record = dict[str, Any]


def search_alphas(journal: Journal) -> list[Record]:
    """The paper's grid, best first, less the points that leave the short texts no topic."""
    grid = [alphas for alphas in product(GRID_VALUES, repeat=3) if any(alphas[:2])]
    records: list[Record] = [{"alphas": alphas} for alphas in grid]
    for data, record in product(GRID_SETS, records):
        fit = Fit(data=data, method="alpha-dlda", alphas=record["alphas"])
        record[data] = journal.scores(fit, GRID_SEED)["nmi"]
    return sorted(records, key=lambda record: -sum(record[data] for data in GRID_SETS))


def run_study(journal: Journal) -> Record:
    grid = search_alphas(journal)

    def measure(data: str, method: str, seeds: range = FIGURE_SEEDS, **varied: Any) -> Record:
        fit = Fit(data=data, method=method, **varied)
        if method == "alpha-dlda":
            fit = replace(fit, alphas=grid[0]["alphas"])
        if fit.n_auxiliary_topics == fit.n_topics // 2:
            fit = replace(fit, n_auxiliary_topics=None)
        runs = [journal.scores(fit, seed) for seed in seeds]
        values = {name: [run[name] for run in runs] for name in runs[0]}
        summary = {name: np.round([np.mean(x), np.std(x)], 4) for name, x in values.items()}
        return {"data": data, "method": method, **varied, "n_seeds": len(seeds), **summary}

    return {
        "settings": {"n_topics": N_TOPICS, "sweeps": SWEEPS, "burn_in": BURN_IN},
        "scores_are": "[mean, standard deviation] over the seeds",
        "alpha_grid": grid,
        "table_4": [measure(*pair, TABLE_SEEDS) for pair in product((*GRID_SETS, "20ng"), METHODS)],
        "figure_4": [
            measure(FIGURE_SET, method, n_topics=n_topics)
            for n_topics, method in product((20, 60, 100, 140), TOPIC_METHODS)
        ],
        "figure_6": [
            measure(FIGURE_SET, "gamma-dlda", n_topics=n_topics, n_auxiliary_topics=n_auxiliary)
            for n_topics in (60, 140)
            for n_auxiliary in np.linspace(10, n_topics - 10, 5, dtype=int).tolist()
        ],
        "figure_7": [
            measure(FIGURE_SET, method, auxiliary_share=share)
            for share, method in product((0.1, 0.25, 0.5, 1.0), TOPIC_METHODS[1:])
        ],
        "figures_8_and_9": [
            measure(FIGURE_SET, method, n_unrelated=n_unrelated)
            for n_unrelated, method in product((0, 250, 500, 988), TOPIC_METHODS[1:])
        ],
        "table_5": [measure(TWEETS, method) for method in METHODS],
        "figure_5": [
            measure(TWEETS, method, n_topics=n_topics)
            for n_topics, method in product((20, 60, 140), TOPIC_METHODS)
        ],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--journal", type=Path, help="a file that keeps the finished fits")
    journal = parser.parse_args().journal
    with tempfile.TemporaryDirectory() as folder:
        result = run_study(Journal(journal or Path(folder, "journal.jsonl")))
    print(write_result("paper_study", result))
    paper_figures.main()


if __name__ == "__main__":
    main()
