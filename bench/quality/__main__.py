"""Clustering quality on the labelled text sets, beside the peers.

    python -m bench.quality no-k small shuffled    # with no number of clusters given
    python -m bench.quality true-k noise           # with it; with bad long texts
    python -m bench.quality ablation --seeds 1     # the recipe with one constant changed at a time
    python -m bench.quality tables                 # what docs/benchmarks/quality.md shows

Results are kept by task, set and method in bench/results/quality.json. A run skips what is there,
unless given --again. The method "release" is the last release, and is run only when named.
"""

import argparse
import json
import warnings
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from typing import Any

import numpy as np
from filelock import FileLock
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score

from ..common import RESULTS, environment, run_fresh, write_result
from . import ablation, tables
from .tasks import TASKS, cluster, load

_IN_THE_RELEASE = """
import json, sys, warnings
from bench.quality.tasks import cluster, load

warnings.filterwarnings("ignore", ".*no known word")
task, name, seeds = *sys.argv[1:3], range(int(sys.argv[3]))
runs = [cluster(task, "default", load(task, name, seed), seed).tolist() for seed in seeds]
print(json.dumps({"runs": runs}))
"""


def read_results() -> dict[str, Any]:
    path = RESULTS / "quality.json"
    return json.loads(path.read_text()) if path.exists() else {}


def record(task: str, name: str, values: dict[str, Any]) -> None:
    # Tasks may run side by side.
    with FileLock(Path(gettempdir(), "dlda-quality.lock")):
        results = read_results()
        results.setdefault(task, {}).setdefault(name, {}).update(values)
        results["environment"] = environment("bertopic", "tomotopy", "sentence-transformers")
        write_result("quality", results)
    print(task, name, json.dumps(values, default=float), flush=True)


def score(truths: Sequence[np.ndarray], runs: Sequence[Any]) -> dict[str, Any]:
    """Means over the runs. Texts in cluster -1 count as one more cluster."""
    pairs = [*zip(truths, runs, strict=True)]
    return {
        "ari": np.mean([adjusted_rand_score(*pair) for pair in pairs]),
        "nmi": np.mean([normalized_mutual_info_score(*pair) for pair in pairs]),
        "clusters": [len(set(labels) - {-1}) for labels in runs],
    }


def run_set(task: str, name: str, methods: list[str], n_seeds: int, chains: Path) -> None:
    sets = [load(task, name, seed) for seed in range(n_seeds)]
    for method in methods:
        if method == "release":
            runs = run_fresh(_IN_THE_RELEASE, task, name, n_seeds, release=True)["runs"]
        elif task == "ablation":
            with ablation.changed(method):
                runs = [cluster(task, "default", one, at, chains) for at, one in enumerate(sets)]
        else:
            runs = [cluster(task, method, one, at, chains) for at, one in enumerate(sets)]
        record(task, name, {method: score([one.labels for one in sets], runs)})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("tasks", nargs="+", choices=(*TASKS, "tables"))
    parser.add_argument("--sets", nargs="+")
    parser.add_argument("--methods", nargs="+")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--again", action="store_true", help="replace results that are there")
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", ".*(no known word|even with fixed seed|random_state)")
    for task in (task for task in arguments.tasks if task != "tables"):
        for name in arguments.sets or TASKS[task].sets:
            done = {} if arguments.again else read_results().get(task, {}).get(name, {})
            usual = ablation.CHANGES if task == "ablation" else TASKS[task].methods_for(name)
            methods = [one for one in arguments.methods or usual if one not in done]
            with TemporaryDirectory() as chains:
                wanted = [one for one in methods if one in usual or one == "release"]
                run_set(task, name, wanted, arguments.seeds, Path(chains))
    if "tables" in arguments.tasks:
        print(tables.tables(read_results()))


if __name__ == "__main__":
    main()
