"""HBBMM's speed beside StepMix and a plain scipy.sparse EM, and its time and memory at scale.

python -m bench.binary.speed [peers] [scale]
"""

import multiprocessing
import resource
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import Any

import jax
import numpy as np

from dlda_jax import HBBMM
from dlda_jax.core import hbbmm
from dlda_jax.datasets import make_binary
from dlda_jax.metrics import accuracy

from ..common import environment, write_result
from .common import agreement, read_table, scipy_em, timed

N_CLUSTERS = 20
ONES_PER_ROW = 10


def against_stepmix(X: np.ndarray, labels: Any, n_clusters: int) -> dict[str, Any]:
    """Whole fits from 10 starts, input checks included, all given the same dense array."""
    from stepmix import StepMix

    def describe(model: Any, seconds: float) -> dict[str, float]:
        scores = agreement(labels, [model.predict(X)])
        return {
            "seconds": seconds,
            "log_likelihood": model.score(X) * len(X),
            **{name: scores[name] for name in ("accuracy", "nmi")},
        }

    peer = StepMix(n_clusters, measurement="binary", n_init=10, random_state=0, progress_bar=0)
    result: dict[str, Any] = {"stepmix": describe(*timed(partial(peer.fit, X)))}
    for name, prior in (("hbbmm", "empirical"), ("hbbmm_no_prior", (1, 1))):
        model = HBBMM(n_clusters, feature_prior=prior, n_init=10, random_state=0)
        first, *later = (timed(partial(model.fit, X))[1] for _ in range(4))
        seconds = float(np.median(later))
        result[name] = describe(model, seconds)
        result[name]["compile_seconds"] = max(first - seconds, 0)
        result[name]["speed_up"] = result["stepmix"]["seconds"] / seconds
    return result


def sparse_table(n_rows: int, n_features: int) -> Any:
    return make_binary(
        n_rows,
        n_features=n_features,
        n_clusters=N_CLUSTERS,
        density=ONES_PER_ROW / n_features,
        defining_share=0.02,
        contrast=100,
        random_state=0,
    )


def iteration_seconds(X: Any) -> float:
    """The median time of one EM iteration, in scans of five."""
    shape = (N_CLUSTERS, X.shape[1])
    rates = np.random.default_rng(0).uniform(0.5, 1.5, shape) * ONES_PER_ROW / X.shape[1]
    state = hbbmm.State(
        weights=jax.numpy.full(N_CLUSTERS, 1 / N_CLUSTERS),
        feature_probs=jax.numpy.asarray(rates),
        feature_prior=jax.numpy.ones(2),
    )
    data = hbbmm.prepare(X)
    times = [timed(lambda: jax.block_until_ready(hbbmm.run(state, data, 5)))[1] for _ in range(4)]
    return float(np.median(times[1:])) / 5


def against_scipy() -> dict[str, float]:
    X = sparse_table(100_000, 10_000).X

    def fit_seconds(n_iter: int) -> float:
        model = HBBMM(N_CLUSTERS, feature_prior=(1, 1), n_init=1, max_iter=n_iter, tol=0)
        return min(timed(partial(model.fit, X))[1] for _ in range(2))

    # The estimator pads the clusters and features to sizes that share a compilation.
    long, short = fit_seconds(110), fit_seconds(10)
    result = {"core": iteration_seconds(X), "estimator": (long - short) / 100}
    shares = np.random.default_rng(0).dirichlet(np.ones(N_CLUSTERS), X.shape[0])
    for dtype in ("float64", "float32"):
        run = partial(scipy_em, X.astype(dtype), shares.astype(dtype), 5)
        result[f"scipy_{dtype}"] = float(np.median([timed(run)[1] for _ in range(3)])) / 5
    return result


def default_fit_at_scale() -> dict[str, float]:
    """Run in a new process, whose peak includes Python, JAX and the making of the table."""
    table = sparse_table(1_000_000, 100_000)
    X, labels = table.X, table.labels
    del table
    model, seconds = timed(partial(HBBMM(N_CLUSTERS, random_state=0).fit, X))
    unit = 1 if sys.platform == "darwin" else 1024
    return {
        "seconds": seconds,
        "peak_gib": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 2**30,
        "n_iter": model.n_iter_,
        "accuracy": accuracy(labels, model.labels_),
    }


def peers() -> dict[str, Any]:
    cnae9, classes = read_table("cnae9")
    dense = make_binary(
        10_000, n_features=100, n_clusters=8, density=0.3, contrast=3, random_state=0
    )
    return {
        "environment": environment("stepmix"),
        "cnae9": against_stepmix(cnae9, classes, 9),
        "dense": against_stepmix(dense.X.toarray().astype(np.float64), dense.labels, 8),
        "iteration_seconds": against_scipy(),
    }


def scale() -> dict[str, Any]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        fit = pool.submit(default_fit_at_scale).result()
    X = sparse_table(1_000_000, 100_000).X
    tenth, whole = iteration_seconds(X[:100_000]), iteration_seconds(X)
    return {
        "default_fit": fit,
        "iteration_seconds": {"tenth": tenth, "whole": whole, "ratio": whole / tenth},
    }


if __name__ == "__main__":
    for part in sys.argv[1:] or ("peers", "scale"):
        print(write_result(f"binary_{part}", {"peers": peers, "scale": scale}[part]()).read_text())
