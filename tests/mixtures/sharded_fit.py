"""Run by test_sharding.py: with `OUT` on four devices, or with `OUT PORT RANK` on two."""

import sys
from functools import partial

import jax
import jax.export
import numpy as np
import processes

from dlda_jax import HBBMM, LatentClasses
from dlda_jax.core.hbbmm import _data, _momentum
from dlda_jax.datasets import make_binary

SPLIT = 700


def describe(model, name):
    names = ("labels_", "weights_", "feature_probs_", "feature_prior_")
    arrays = {f"{name} {key}": getattr(model, key) for key in names}
    return {**arrays, f"{name} sizes": model.summary().table["size"]}


def main(out, *peer):
    processes.start(*peer)
    # Several blocks on a device, and starts that are sought on a sample.
    _data._MOST_BLOCK_ROWS = 256
    table = make_binary(1000, n_features=120, n_clusters=3, density=0.06, random_state=0)
    X = table.X.toarray().astype(float)
    # Only the second process has missing cells, and both have some of the same rows.
    X[-50:, :5], X[SPLIT : SPLIT + 20] = np.nan, X[:20]
    weights = 1 + np.arange(len(X)) % 2
    settings = {"n_init": 2, "random_state": 0}
    answers = np.nan_to_num(X[:, :60].reshape(-1, 6, 10).sum(axis=2)).clip(0, 2)
    covariate = table.labels + np.random.default_rng(0).normal(size=len(X))
    answers = np.column_stack([answers, np.random.default_rng(1).normal(table.labels)])

    def regress(name, rows, devices):
        families = {0: "ordinal", 1: "poisson", 6: "gaussian"}
        model = LatentClasses(
            2, families=families, devices=devices, tol=0, max_iter=100, **settings
        )
        model.fit(answers[rows], sample_weight=weights[rows] / 3, covariates=covariate[rows])
        found = model.coefficients()
        return {f"{name} coefficients": [found["coefficient"], found["standard_error"]]}

    if peer:
        rows = slice(SPLIT) if peer[1] == "0" else slice(SPLIT, None)
        model = HBBMM(3, devices="all", **settings).fit(X[rows], sample_weight=weights[rows])
        processes.check_sockets_are_on_loopback()
        np.savez(out, **describe(model, "shared"), **regress("shared", rows, "all"))
        return
    alone = HBBMM(3, **settings).fit(X, sample_weight=weights)
    run, calls = _momentum.climb, []
    _momentum.climb = lambda *arguments: calls.append(arguments) or run(*arguments)
    shared = HBBMM(3, devices=4, **settings).fit(X, sample_weight=weights)
    assert len(calls[0][1]._blocks.weights.sharding.device_set) == 4
    export = jax.export.export(jax.jit(partial(run, n_iter=2)), platforms=["cuda"])
    assert "all_reduce" in export(*calls[0][:2]).mlir_module()
    regressions = regress("alone", slice(None), None) | regress("shared", slice(None), 4)
    np.savez(out, **describe(alone, "alone"), **describe(shared, "shared"), **regressions)


if __name__ == "__main__":
    main(*sys.argv[1:])
