"""The sampler's speed beside its peers, on whatever device JAX finds.

`python -m bench.speed` runs every part; name parts, corpora or topic numbers to run fewer.
"""

import argparse
import json
import os
from itertools import product
from typing import Any

from ..common import RESULTS, ROOT, environment, write_result
from .convergence import measure_convergence, plot_convergence
from .scale import measure_cold_start, measure_scale
from .sweeps import measure_sweeps

# Scale comes first, while this process is small: a child's peak memory starts from its parent's.
_PARTS = ("scale", "cold-start", "sweeps", "convergence")
_CORPORA = {"sweeps": ("20ng", "tweets", "ads-tenth"), "convergence": ("20ng", "tweets")}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=_PARTS, default=_PARTS)
    parser.add_argument("--corpora", nargs="+", choices=_CORPORA["sweeps"])
    parser.add_argument("--topics", nargs="+", type=int, default=(20, 100, 500))
    options = parser.parse_args()
    # Child processes need the card too.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    for part in options.parts:
        if part in ("scale", "cold-start"):
            _record(part, part, measure_scale() if part == "scale" else measure_cold_start())
            continue
        measure = measure_sweeps if part == "sweeps" else measure_convergence
        for name, n_topics in product(options.corpora or _CORPORA[part], options.topics):
            cases = _record(part, f"{name}, {n_topics} topics", measure(name, n_topics))
        if part == "convergence":
            results = sorted(cases.values(), key=lambda case: (case["corpus"], case["topics"]))
            plot_convergence(results, ROOT / "docs" / "images" / "convergence.png")


def _record(part: str, case: str, result: Any) -> dict[str, Any]:
    """Adds a case to the part's file, keeping the others if they come from the same set-up."""
    print(f"{part}, {case}: {json.dumps(result, default=float)}", flush=True)
    name, machine = f"speed_{part.replace('-', '_')}", environment("tomotopy", "gensim")
    path = RESULTS / f"{name}.json"
    before = json.loads(path.read_text()) if path.exists() else {}
    cases = (before["cases"] if before.get("environment") == machine else {}) | {case: result}
    write_result(name, {"environment": machine, "cases": cases})
    return cases


if __name__ == "__main__":
    main()
