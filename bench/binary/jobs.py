"""One fit or bootstrap, for `speed` to run in a new process. It also runs on the last release."""

import json
import sys
from functools import partial
from typing import Any

import numpy as np
from sklearn.metrics import normalized_mutual_info_score

from dlda_jax.datasets import make_binary

from .common import read_table, timed

# HBBMM's default, which StepMix is given too: the least gain of an iteration, per row.
TOLERANCE = 1e-7


def sparse_table(n_rows: int, n_features: int) -> Any:
    """20 clusters, and 10 ones a row."""
    return make_binary(
        n_rows,
        n_features=n_features,
        n_clusters=20,
        density=10 / n_features,
        defining_share=0.02,
        contrast=100,
        random_state=0,
    )


def load(name: str) -> tuple[Any, Any]:
    if name == "cnae9":
        return read_table(name)
    if name == "dense":
        settings = {"n_features": 120, "n_clusters": 8, "density": 0.3, "contrast": 3}
        table = make_binary(8000, random_state=0, **settings)
        return table.X.toarray().astype(np.float64), table.labels
    table = sparse_table(*map(int, name.split("x")))
    return table.X, table.labels


def stepmix(n_clusters: int, measurement: Any, n_init: int) -> Any:
    from stepmix import StepMix

    settings = {"abs_tol": TOLERANCE, "random_state": 0, "progress_bar": 0}
    return StepMix(n_clusters, measurement=measurement, n_init=n_init, **settings)


def fit(program: str, table: str) -> dict[str, float]:
    """Ten starts. A small table is fitted again, to show the time without compilation."""
    from dlda_jax import HBBMM

    X, labels = load(table)
    n_clusters = len(set(labels))
    is_peer = program == "stepmix"
    model = stepmix(n_clusters, "binary", 10) if is_peer else HBBMM(n_clusters, random_state=0)
    result = {"first_fit": timed(partial(model.fit, X))[1]}
    if isinstance(X, np.ndarray) and not is_peer:
        result["later_fit"] = float(np.median([timed(partial(model.fit, X))[1] for _ in range(3)]))
    return result | {
        "log_likelihood": model.score(X) * X.shape[0],
        "nmi": normalized_mutual_info_score(labels, model.predict(X)),
    }


def mixed_table() -> tuple[np.ndarray, np.ndarray]:
    """Three classes, in three items each of amounts, ticks and four answers; and an outcome."""
    rng = np.random.default_rng(0)
    labels = rng.choice(3, 5000, p=[0.5, 0.3, 0.2])
    is_own = labels[:, None] == np.arange(3)
    favourite = (labels[:, None] + np.arange(3)) % 4
    answers = np.where(rng.random((5000, 3)) < 0.4, favourite, rng.integers(4, size=(5000, 3)))
    X = np.hstack([rng.normal(is_own), rng.random((5000, 3)) < 0.3 + 0.4 * is_own, answers])
    return X, rng.normal(labels)


def bootstrap(program: str, n_replicates: str) -> dict[str, Any]:
    """Ten starts, then intervals for all parameters and for the outcome's means by BCH."""
    X, y = mixed_table()
    if program == "stepmix":
        kinds = {"amounts": "gaussian_diag", "ticks": "binary", "answers": "categorical"}
        items = {name: {"model": kind, "n_columns": 3} for name, kind in kinds.items()}
        steps = {"n_steps": 3, "correction": "BCH", "assignment": "modal"}
        model = stepmix(3, items, 10).set_params(structural="gaussian_diag", **steps)
        seconds = timed(partial(model.fit, X, y[:, None]))[1]
        means = model.get_parameters()["structural"]["means"].ravel()
        # StepMix cannot begin a replicate at the fit. One start each is its fastest setting.
        given = {"n_repetitions": int(n_replicates), "progress_bar": False}
        later = timed(partial(model.set_params(n_init=1).bootstrap, X, y[:, None], **given))[1]
    else:
        from dlda_jax import LatentClasses

        model, seconds = timed(partial(LatentClasses(3, random_state=0).fit, X))
        table, later = timed(partial(model.outcomes, X, y, n_replicates=int(n_replicates)))
        means = table["mean"]
    return {"first_fit": seconds, "bootstrap": later, "means": np.sort(means).tolist()}


def main() -> None:
    job, *arguments = sys.argv[1:]
    print(json.dumps({"fit": fit, "bootstrap": bootstrap}[job](*arguments)))
