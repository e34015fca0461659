"""What a report costs: `python -m bench.report [--small]`. The data is synthetic."""

import argparse
import tempfile
import time
from itertools import pairwise
from pathlib import Path
from statistics import median
from typing import Any

import dlda_jax
from dlda_jax import HBBMM, TextClusterer, datasets

from .common import write_result

SIZES = (1000, 100_000, 1_000_000)
N_CLUSTERS = 20


def fit_texts(n_rows: int) -> tuple[TextClusterer, list[str]]:
    X = datasets.make_corpus(n_rows, n_words=5000, n_topics=N_CLUSTERS, random_state=0).X
    words = [f"word{column}" for column in X.indices]
    texts = [" ".join(words[start:stop]) for start, stop in pairwise(X.indptr)]
    model = TextClusterer(N_CLUSTERS, n_iter=40, n_chains=1, random_state=0)
    return model.fit(texts), texts


def fit_table(n_rows: int) -> tuple[HBBMM, Any]:
    data = datasets.make_advertiser_keywords(
        n_rows, n_keywords=5000, n_clusters=N_CLUSTERS, random_state=0
    )
    return HBBMM(N_CLUSTERS, n_init=1, max_iter=20, tol=0, random_state=0).fit(data.X), data.X


def measure(path: Path, model: TextClusterer | HBBMM, data: Any) -> dict[str, Any]:
    seconds = []
    for _ in range(3):
        start = time.perf_counter()
        dlda_jax.write_report(model, path, data)
        seconds.append(time.perf_counter() - start)
    return {
        "model": type(model).__name__,
        "rows": len(model.labels_),
        # In the first run, this includes the report's imports.
        "first_seconds": seconds[0],
        "seconds": median(seconds),
        "megabytes": path.stat().st_size / 1e6,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--small", action="store_true", help="the fewest rows, and no result file")
    is_small = parser.parse_args().small
    sizes = SIZES[:1] if is_small else SIZES
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "report.html"
        runs = [measure(path, *fit(size)) for fit in (fit_texts, fit_table) for size in sizes]
    print(runs if is_small else write_result("report", {"runs": runs}).read_text())


if __name__ == "__main__":
    main()
