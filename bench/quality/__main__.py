"""Clustering quality on every labelled text set, beside the peers.

    python -m bench.quality scores      # NMI, accuracy and ARI
    python -m bench.quality ablation    # the recipe with one part changed at a time
    python -m bench.quality release     # scores and times beside the last release, when idle
    python -m bench.quality tables      # what docs/benchmarks/quality.md shows

Results are kept per set and method in bench/results/quality.json, and a run skips what is there
unless given --again.
"""

import argparse
import json
import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score

from dlda_jax import TextClusterer, metrics
from dlda_jax._clusterer.vectors.topics import USUAL_TOPICS

from ..common import RESULTS, TextSet, environment, read_text_set, run_fresh, write_result
from . import ablation as quality_ablation
from . import peers as quality_peers
from . import tables as quality_tables
from .tables import SETS, SETS_FOR_NOISE

NOISE_METHODS = ("no-auxiliary", "unrelated", "mixed")
METHODS = ("default", "auto", "encoder", *NOISE_METHODS, *quality_peers.PEERS)

_TIMED_FITS = """
import json, sys, time, warnings
from bench.common import read_text_set
from dlda_jax import TextClusterer

warnings.filterwarnings("ignore", ".*no known word")
(texts, labels, auxiliary), times, runs = read_text_set(sys.argv[1]), [], []
for seed in range(int(sys.argv[2])):
    began = time.perf_counter()
    model = TextClusterer(len(set(labels)), random_state=seed).fit(texts, auxiliary=auxiliary)
    times.append(time.perf_counter() - began)
    runs.append(model.labels_.tolist())
print(json.dumps({"times": times, "runs": runs}))
"""


def fit_ours(method: str, data: TextSet, seed: int, chains: Path | None = None) -> TextClusterer:
    """Fits with the same topic model share its sampling, through a checkpoint in `chains`."""
    auxiliary = data.auxiliary if method not in ("no-auxiliary", "unrelated") else None
    if method in ("unrelated", "mixed"):
        auxiliary = [*(auxiliary or ()), *(read_text_set("unrelated").auxiliary or ())]
    n_clusters = len(set(data.labels))
    is_as_default = method == "encoder" or (method == "auto" and n_clusters <= USUAL_TOPICS)
    checkpoint = chains and chains / f"{'default' if is_as_default else method}-{seed}.npz"
    vectors = quality_peers.encode(data) if method == "encoder" else None
    model = TextClusterer("auto" if method == "auto" else n_clusters, random_state=seed)
    return model.fit(data.texts, auxiliary=auxiliary, embeddings=vectors, checkpoint=checkpoint)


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
    results["environment"] = environment("tomotopy", "tweetopic", "sentence-transformers")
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
        "clusters": [len(set(labels) - {-1}) for labels in runs],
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
    scores = {part: score(data.labels, [run[part] for run in runs]) for part in runs[0]}
    record("ablation", name, {part: [one["nmi"], one["accuracy"]] for part, one in scores.items()})


def run_release(name: str, data: TextSet, n_seeds: int) -> None:
    """Seconds from texts to labels, in a new process: the first fit compiles, later ones do not."""
    for program in ("ours", "release"):
        found = run_fresh(_TIMED_FITS, name, n_seeds, release=program == "release")
        first, *later = found["times"]
        record("seconds", name, {program: {"first": first, "later": np.mean(later or np.nan)}})
    record("scores", name, {"release": score(data.labels, np.array(found["runs"]))})


def run_set(name: str, arguments: argparse.Namespace, chains: Path) -> None:
    data = read_text_set(name)

    def done(section: str) -> dict[str, Any]:
        return {} if arguments.again else read_results()[section].get(name, {})

    if "scores" in arguments.tasks:
        methods = [method for method in arguments.methods if method not in done("scores")]
        run_scores(name, data, methods, arguments.seeds, chains)
    if "ablation" in arguments.tasks and not done("ablation"):
        run_ablation(name, data, arguments.seeds, chains)
    if "release" in arguments.tasks and not done("seconds"):
        run_release(name, data, arguments.seeds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("tasks", nargs="+", choices=("scores", "ablation", "release", "tables"))
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS)
    parser.add_argument("--seeds", type=int, default=3)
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
