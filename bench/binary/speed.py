"""Whole jobs of the mixtures, each in a new process, beside StepMix and the last release.

python -m bench.binary.speed [peers] [bootstrap] [scale] [commands] [--small]

`--small` shrinks the large jobs, and records nothing.
"""

import sys
import tempfile
from functools import partial
from typing import Any

import jax
import numpy as np

from dlda_jax.core import hbbmm

from ..common import data_dir, environment, run_fresh, write_result
from .common import scipy_em, timed
from .jobs import sparse_table


def run(job: str, program: str, argument: Any) -> dict[str, Any]:
    code = "from bench.binary.jobs import main; main()"
    return run_fresh(code, job, program, argument, release=program == "release")


def peers(is_small: bool) -> dict[str, Any]:
    tables = ["dense"] if is_small else ["dense", "cnae9"]
    programs = ("ours", "release", "stepmix")
    return {table: {name: run("fit", name, table) for name in programs} for table in tables}


def bootstrap(is_small: bool) -> dict[str, Any]:
    """StepMix's time is in proportion to its replicates, so it is spared nine tenths of them."""
    counts = {"ours": 10, "stepmix": 2} if is_small else {"ours": 500, "stepmix": 50}
    return {name: {"replicates": n, **run("bootstrap", name, n)} for name, n in counts.items()}


def scale(is_small: bool) -> dict[str, Any]:
    """StepMix is absent, since it needs a dense table."""
    shrink = 100 if is_small else 1
    large, huge = (f"{rows // shrink}x{rows // shrink // 10}" for rows in (200_000, 1_000_000))
    return {
        large: {name: run("fit", name, large) for name in ("ours", "release")},
        huge: {"ours": run("fit", "ours", huge)},
        "iteration_seconds": iteration_seconds(sparse_table(100_000 // shrink, 10_000).X),
    }


def commands(is_small: bool) -> dict[str, Any]:
    """With no -k: the seconds with an empty cache, and twice more with the one that it left."""
    code = "from dlda_jax._cli import main; raise SystemExit(main())"

    def series(command: str, table: str, program: str) -> list[float]:
        arguments = (command, (data_dir() / table / "data.csv").resolve(), "--out", "out")
        with tempfile.TemporaryDirectory() as cache:
            given: dict[str, Any] = {"release": program == "release", "XDG_CACHE_HOME": cache}
            return [run_fresh(code, *arguments, **given)["seconds"] for _ in range(3 - is_small)]

    return {
        table: {program: series(command, table, program) for program in ("ours", "release")}
        for command, table in (("binary", "votes"), ("categorical", "gss82"))
    }


def iteration_seconds(X: Any) -> dict[str, float]:
    """One iteration of plain EM with 20 clusters, in the core and in scipy.sparse."""
    rng = np.random.default_rng(0)
    state = hbbmm.State(
        weights=jax.numpy.full(20, 1 / 20),
        feature_probs=jax.numpy.asarray(rng.uniform(0.5, 1.5, (20, X.shape[1])) * X.mean()),
        feature_prior=jax.numpy.ones(2),
    )
    data, shares = hbbmm.prepare(X), rng.dirichlet(np.ones(20), X.shape[0])
    runs = {"core": lambda: jax.block_until_ready(hbbmm.run(state, data, 5))}
    for dtype in ("float64", "float32"):
        runs[f"scipy_{dtype}"] = partial(scipy_em, X.astype(dtype), shares.astype(dtype), 5)
    return {
        name: float(np.median([timed(five)[1] for _ in range(4)][1:])) / 5
        for name, five in runs.items()
    }


def main() -> None:
    parts = {"peers": peers, "bootstrap": bootstrap, "scale": scale, "commands": commands}
    is_small = "--small" in sys.argv
    for name in [name for name in sys.argv[1:] if name != "--small"] or parts:
        result = {"environment": environment("stepmix"), **parts[name](is_small)}
        print(result if is_small else write_result(f"binary_{name}", result).read_text())


if __name__ == "__main__":
    main()
