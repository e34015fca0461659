"""Compiles the package's programs for an H100 and a T4, on a machine that needs neither.

It needs JAX's CUDA plugin: `pip install . "jax[cuda13]==0.11.2"`, with Python 3.12 or later.
Nothing runs on a GPU, so it gives no speed.
"""

import argparse
import os
from functools import partial
from typing import Any

# Autotuning and the matrix products that depend on it would need the GPU.
os.environ["XLA_FLAGS"] = "--xla_gpu_autotune_level=0 --xla_gpu_enable_triton_gemm=false"
os.environ["JAX_PLATFORMS"] = "cpu"
os.environ["JAX_ENABLE_COMPILATION_CACHE"] = "false"

from ..common import write_result
from .programs import USES, recording, sampler_at_scale
from .targets import GPUS, compile_for

_PARTS: dict[str, Any] = {
    f"{name}-{n_topics}": partial(sampler_at_scale, name, n_topics)
    for name in ("ads", "titles")
    for n_topics in (100, 1000)
} | USES
_COLUMNS = ("seconds", "scratch_mb", "kernels", "open_loops", "branches", "float_scatters")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=_PARTS, default=list(_PARTS))
    parser.add_argument("--gpus", nargs="+", choices=GPUS, default=list(GPUS))
    options = parser.parse_args()
    print("| Part | GPU | Program |", " | ".join(_COLUMNS), "|")
    print("|---" * (3 + len(_COLUMNS)) + "|")
    rows = [row for part in options.parts for row in _measure(part, options.gpus)]
    if (options.parts, options.gpus) == (list(_PARTS), list(GPUS)):
        write_result("gpu_compile", {"programs": rows})


def _measure(part: str, gpus: list[str]) -> list[dict[str, Any]]:
    with recording() as programs:
        _PARTS[part]()
    rows = []
    for gpu in gpus:
        # The first compilation for a GPU also loads the compiler.
        compile_for(gpu, min(programs.values(), key=lambda one: len(str(one.jaxpr))))
        found = {name: compile_for(gpu, program) for name, program in programs.items()}
        found["all"] = {
            column: (max if column == "scratch_mb" else sum)(one[column] for one in found.values())
            for column in _COLUMNS
        }
        for name, facts in found.items():
            rows.append({"part": part, "gpu": gpu, "program": name, **facts})
            cells = [f"{round(facts[column], 1):,}" for column in _COLUMNS]
            print("|", " | ".join([part, gpu, name, *cells]), "|", flush=True)
    return rows


if __name__ == "__main__":
    main()
