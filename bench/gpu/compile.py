"""Compiles the package's programs for an H100 and a T4, on a machine that needs neither.

It needs JAX's CUDA plugin: `pip install . "jax[cuda13]==0.11.2"`, with Python 3.12 or later.
Nothing runs on a card, so it gives no speed.
"""

import argparse
import os
from functools import partial
from typing import Any

# Autotuning and the matrix products that depend on it would need the card.
os.environ["XLA_FLAGS"] = "--xla_gpu_autotune_level=0 --xla_gpu_enable_triton_gemm=false"
os.environ["JAX_PLATFORMS"] = "cpu"
os.environ["JAX_ENABLE_COMPILATION_CACHE"] = "false"

from ..common import write_result
from .cards import CARDS, compile_for
from .programs import USES, recording, sampler_at_scale

_PARTS: dict[str, Any] = {
    f"{name}-{n_topics}": partial(sampler_at_scale, name, n_topics)
    for name in ("ads", "titles")
    for n_topics in (100, 1000)
} | USES
_COLUMNS = ("seconds", "scratch_mb", "kernels", "open_loops", "branches", "float_scatters")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=_PARTS, default=list(_PARTS))
    parser.add_argument("--cards", nargs="+", choices=CARDS, default=list(CARDS))
    options = parser.parse_args()
    print("| Part | Card | Program |", " | ".join(_COLUMNS), "|")
    print("|---" * (3 + len(_COLUMNS)) + "|")
    rows = [row for part in options.parts for row in _measure(part, options.cards)]
    if (options.parts, options.cards) == (list(_PARTS), list(CARDS)):
        write_result("gpu_compile", {"programs": rows})


def _measure(part: str, cards: list[str]) -> list[dict[str, Any]]:
    with recording() as programs:
        _PARTS[part]()
    rows = []
    for card in cards:
        # The first compilation for a card also loads the compiler.
        compile_for(card, min(programs.values(), key=lambda one: len(str(one.jaxpr))))
        found = {name: compile_for(card, program) for name, program in programs.items()}
        found["all"] = {
            column: (max if column == "scratch_mb" else sum)(one[column] for one in found.values())
            for column in _COLUMNS
        }
        for name, facts in found.items():
            rows.append({"part": part, "card": card, "program": name, **facts})
            cells = [f"{round(facts[column], 1):,}" for column in _COLUMNS]
            print("|", " | ".join([part, card, name, *cells]), "|", flush=True)
    return rows


if __name__ == "__main__":
    main()
