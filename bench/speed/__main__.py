"""The sampler's speed beside its peers, on whatever device JAX finds.

`python -m bench.speed` runs every part; name parts, corpora or topic numbers to run fewer.
"""

import argparse
import json
import os
from functools import partial
from typing import Any

from ..common import RESULTS, ROOT, environment, write_result
from .convergence import (
    measure_convergence,
    measure_learning,
    measure_variational,
    plot_convergence,
)
from .scale import measure_scale
from .sweeps import measure_sweeps, measure_topics
from .titles import measure_fit

# Memory comes first, while this process is small: a child's peak memory starts from its parent's.
_PARTS = ("titles", "scale", "topics", "sweeps", "convergence", "variational", "learning")
_MEASURES = {
    "sweeps": measure_sweeps,
    "convergence": measure_convergence,
    "variational": measure_variational,
    "learning": measure_learning,
}
_CASES = {
    "sweeps": [("20ng", 20), ("20ng", 100), ("20ng", 500), ("tweets", 100)],
    "convergence": [("20ng", 20), ("20ng", 100), ("20ng", 500), ("tweets", 100)],
    "variational": [("20ng", 100)],
    "learning": [("20ng", 20), ("20ng", 100)],
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=_PARTS, default=_PARTS)
    parser.add_argument("--corpora", nargs="+", choices=("20ng", "tweets"))
    parser.add_argument("--topics", nargs="+", type=int, choices=(20, 100, 500))
    parser.add_argument("--sweeps", type=int, default=200, help="of the fits of the titles")
    parser.add_argument("--small", action="store_true", help="a quick trial that records nothing")
    parser.add_argument("--seeds", type=int, default=3, help="of the convergence")
    options = parser.parse_args()
    _MEASURES["convergence"] = partial(measure_convergence, n_seeds=options.seeds)
    # Child processes need the GPU too.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    for part in options.parts:
        if options.small:
            if part in _MEASURES:
                print(part, json.dumps(_MEASURES[part]("tiny", 8), default=float))
        elif part == "titles":
            _record(part, "500 topics", measure_fit(500, options.sweeps))
        elif part == "topics":
            _record(part, "titles", measure_topics())
        elif part == "scale":
            _record(part, part, measure_scale())
        else:
            _measure_cases(part, options.corpora, options.topics)


def _measure_cases(part: str, corpora: list[str] | None, topics: list[int] | None) -> None:
    for name, n_topics in _CASES[part]:
        if name in (corpora or [name]) and n_topics in (topics or [n_topics]):
            cases = _record(part, f"{name}, {n_topics} topics", _MEASURES[part](name, n_topics))
            if part == "convergence":
                results = sorted(cases.values(), key=lambda case: (case["corpus"], case["topics"]))
                plot_convergence(results, ROOT / "docs" / "images" / "convergence.png")


def _record(part: str, case: str, result: Any) -> dict[str, Any]:
    """Adds a case to the part's file, keeping the others if they come from the same set-up."""
    print(f"{part}, {case}: {json.dumps(result, default=float)}", flush=True)
    name, machine = f"speed_{part}", environment("tomotopy", "gensim")
    path = RESULTS / f"{name}.json"
    before = json.loads(path.read_text()) if path.exists() else {}
    cases = (before["cases"] if before.get("environment") == machine else {}) | {case: result}
    write_result(name, {"environment": machine, "cases": cases})
    return cases


if __name__ == "__main__":
    main()
