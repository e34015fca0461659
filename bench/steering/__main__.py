"""Seeds, outliers, updates, corrections, themes, subjects and trends, scored on labelled data.

    python -m bench.steering                    # all, in about 10 minutes
    python -m bench.steering updates themes     # some, leaving the other results as they are

Labels choose the splits and the corrections, and score the results.
"""

import argparse
import json
import warnings

from ..common import RESULTS, environment, write_result
from . import code_frame, novelty

TASKS = {
    "seeds": code_frame.seeds,
    "corrections": code_frame.corrections,
    "themes": code_frame.themes,
    "subjects": code_frame.subjects,
    "trends": code_frame.trends,
    "outliers": novelty.outliers,
    "updates": novelty.updates,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("tasks", nargs="*", metavar="|".join(TASKS))
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", ".*had no known word")
    path = RESULTS / "steering.json"
    for task in arguments.tasks or TASKS:
        runs = [TASKS[task](seed) for seed in range(arguments.seeds)]
        found = {name: [run[name] for run in runs] for name in runs[0]}
        for name, values in found.items():
            print(
                f"{task}, {name}: {sum(values) / len(values):.3f}",
                [round(float(v), 3) for v in values],
            )
        earlier = json.loads(path.read_text()) if path.exists() else {}
        kept = {name: earlier[name] for name in TASKS if name in earlier}
        write_result("steering", {"environment": environment(), **kept, task: found})


if __name__ == "__main__":
    main()
