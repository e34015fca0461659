"""Clustering quality on every labelled text set, beside the peers.

    python -m bench.quality scores      # NMI, accuracy and ARI over 5 seeds
    python -m bench.quality ablation    # the recipe with one part changed at a time
    python -m bench.quality times       # one fit of each method; needs an idle machine
    python -m bench.quality tables      # what docs/benchmarks/quality.md shows

Results are kept per set and method in bench/results/quality.json, and a run skips what is there
unless given --again. `--sets 20ng-sklearn` needs no data folder: scikit-learn downloads the posts.
"""

import argparse
import json
import time
import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score

from dlda_jax import TextClusterer, metrics
from dlda_jax._fitting.texts.topics import USUAL_TOPICS

from ..common import RESULTS, TextSet, environment, read_text_set, write_result
from . import ablation as quality_ablation
from . import peers as quality_peers
from . import tables as quality_tables
from .newsgroups import fetch_newsgroups_pair
from .tables import SETS, SETS_FOR_NOISE

NOISE_METHODS = ("no-auxiliary", "unrelated", "mixed")
METHODS = ("default", "auto", *NOISE_METHODS, *quality_peers.PEERS)


def fit_ours(method: str, data: TextSet, seed: int, chains: Path | None = None) -> TextClusterer:
    """Fits with the same topic model share its sampling, through a checkpoint in `chains`."""
    auxiliary = data.auxiliary if method in ("default", "auto", "mixed") else None
    if method in ("unrelated", "mixed"):
        auxiliary = [*(auxiliary or ()), *(read_text_set("unrelated").auxiliary or ())]
    n_clusters = len(set(data.labels))
    same_as = "default" if method == "auto" and n_clusters <= USUAL_TOPICS else method
    checkpoint = chains and chains / f"{same_as}-{seed}.npz"
    model = TextClusterer("auto" if method == "auto" else n_clusters, random_state=seed)
    return model.fit(data.texts, auxiliary=auxiliary, checkpoint=checkpoint)


def cluster(method: str, data: TextSet, seed: int, chains: Path | None = None) -> np.ndarray:
    if method in quality_peers.PEERS:
        return quality_peers.PEERS[method](data, len(set(data.labels)), seed)
    return fit_ours(method, data, seed, chains).labels_


def read_results() -> dict[str, Any]:
    path = RESULTS / "quality.json"
    found = json.loads(path.read_text()) if path.exists() else {}
    return {"scores": {}, "ablation": {}, "seconds": {}, **found}


def record(section: str, name: str, values: dict[str, Any]) -> None:
    results = read_results()
    results[section].setdefault(name, {}).update(values)
    results["environment"] = environment("tomotopy", "tweetopic", "onnxruntime")
    write_result("quality", results)
    print(name, json.dumps(values, default=float), flush=True)


def score(truth: np.ndarray, runs: Sequence[np.ndarray]) -> dict[str, Any]:
    """Means over the runs. Texts in cluster -1 count as one more cluster."""
    nmi = [normalized_mutual_info_score(truth, labels) for labels in runs]
    return {
        "nmi": np.mean(nmi),
        "nmi_sd": np.std(nmi),
        "accuracy": np.mean([metrics.accuracy(truth, labels) for labels in runs]),
        "ari": np.mean([adjusted_rand_score(truth, labels) for labels in runs]),
        "clusters": np.mean([len(set(labels) - {-1}) for labels in runs]),
        "seeds": len(runs),
    }


def run_scores(
    name: str, data: TextSet, methods: Iterable[str], n_seeds: int, chains: Path
) -> None:
    for method in methods:
        if method not in NOISE_METHODS or name in SETS_FOR_NOISE:
            runs = [cluster(method, data, seed, chains) for seed in range(n_seeds)]
            record("scores", name, {method: score(data.labels, runs)})


def run_ablation(name: str, data: TextSet, n_seeds: int, chains: Path) -> None:
    runs = [
        quality_ablation.variants(fit_ours("default", data, seed, chains), data, seed)
        for seed in range(n_seeds)
    ]
    scores = {part: score(data.labels, [run[part] for run in runs])["nmi"] for part in runs[0]}
    record("ablation", name, scores)


def run_times(name: str, data: TextSet, methods: Iterable[str]) -> None:
    """Seconds from texts to labels. Our first fit also compiles; the second gives the time."""
    n_clusters = len(set(data.labels))

    def seconds(method: str) -> float:
        start = time.perf_counter()
        cluster(method, data, 0)
        return time.perf_counter() - start

    times = {}
    for method in methods:
        if method == "default":
            times["first-fit"] = seconds(method)
        if method == "tomotopy":
            _, times["tomotopy-sweeps"] = quality_peers.tomotopy_topics(
                data, n_clusters, 0, workers=0
            )
        elif method not in (*NOISE_METHODS, "auto"):
            quality_peers.warm_up(method)
            times[method] = seconds(method)
    record("seconds", name, times)


def run_set(name: str, arguments: argparse.Namespace, chains: Path) -> None:
    data = fetch_newsgroups_pair() if name == "20ng-sklearn" else read_text_set(name)

    def done(section: str) -> dict[str, Any]:
        return {} if arguments.again else read_results()[section].get(name, {})

    if "scores" in arguments.tasks:
        methods = [method for method in arguments.methods if method not in done("scores")]
        run_scores(name, data, methods, arguments.seeds or 5, chains)
    if "ablation" in arguments.tasks and not done("ablation"):
        run_ablation(name, data, arguments.seeds or 3, chains)
    if "times" in arguments.tasks and not done("seconds"):
        run_times(name, data, arguments.methods)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("tasks", nargs="+", choices=("scores", "ablation", "times", "tables"))
    parser.add_argument("--sets", nargs="+", choices=(*SETS, "20ng-sklearn"), default=SETS)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS)
    parser.add_argument("--seeds", type=int, help="5 for scores and 3 for the ablation")
    parser.add_argument("--again", action="store_true", help="replace results that are there")
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", ".*(no known word|may differ even with fixed seed)")
    for name in arguments.sets if arguments.tasks != ["tables"] else ():
        with TemporaryDirectory() as chains:
            run_set(name, arguments, Path(chains))
    if "tables" in arguments.tasks:
        print(quality_tables.tables(read_results()))


if __name__ == "__main__":
    main()
