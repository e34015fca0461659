"""One fit or bootstrap, for `speed` to run in a new process. It also runs on the last release."""

import json
import sys
from functools import partial
from typing import Any

import numpy as np
from sklearn.metrics import normalized_mutual_info_score

from dlda_jax.datasets import make_binary

from .common import read_survey, read_table, timed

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


def stepmix(n_clusters: int, measurement: str, n_init: int) -> Any:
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


def bootstrap(program: str, n_replicates: str) -> dict[str, float]:
    """Three classes on `election` with its gaps, by maximum likelihood, and then the replicates."""
    X, _ = read_survey("election")
    if program == "stepmix":
        codes = X.apply(lambda column: column.str[0].astype(float) - 1).to_numpy()
        model, seconds = timed(partial(stepmix(3, "categorical_nan", 10).fit, codes))
        # StepMix cannot begin a replicate at the fit. One start each is its fastest setting.
        model.set_params(n_init=1)
        resample = partial(
            model.bootstrap, codes, n_repetitions=int(n_replicates), progress_bar=False
        )
    else:
        from dlda_jax import CategoricalMixture

        model, seconds = timed(
            partial(CategoricalMixture(3, feature_prior=1, random_state=0).fit, X)
        )
        resample = partial(model.bootstrap, X, n_replicates=int(n_replicates))
    return {"first_fit": seconds, "bootstrap": timed(resample)[1]}


def main() -> None:
    job, *arguments = sys.argv[1:]
    print(json.dumps({"fit": fit, "bootstrap": bootstrap}[job](*arguments)))
