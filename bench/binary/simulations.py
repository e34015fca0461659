"""Four simulation studies, of the kinds that the HBBMM paper names, in designs of our own.

python -m bench.binary.simulations
"""

import warnings
from collections import Counter
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.cluster import contingency_matrix

from dlda_jax import HBBMM, select_n_clusters
from dlda_jax.datasets import make_binary
from dlda_jax.metrics import accuracy

from ..common import write_result
from .common import lsa_k_means, random_start_em

SEEDS = range(10)
N_CLUSTERS = 4
DESIGNS: dict[str, dict[str, Any]] = {
    "dense": {"n_features": 30, "density": 0.25, "defining_share": 0.2, "contrast": 5},
    "sparse": {"n_features": 500, "density": 0.02, "defining_share": 0.1, "contrast": 10},
}


def draw(design: str, seed: int, n_rows: int = 1000, **changes: Any) -> Any:
    settings = DESIGNS[design] | changes
    return make_binary(n_rows, n_clusters=N_CLUSTERS, random_state=seed, **settings)


def fit_and_match(table: Any, seed: int) -> tuple[HBBMM, np.ndarray]:
    """A default fit, and the planted cluster that each found one stands for."""
    model = HBBMM(N_CLUSTERS, random_state=seed).fit(table.X)
    overlaps = contingency_matrix(model.labels_, table.labels)
    return model, linear_sum_assignment(overlaps, maximize=True)[1]


def parameter_error(n_rows: int) -> dict[str, float]:
    """Root mean squared errors, which a consistent estimator halves with four times the rows."""
    squares = []
    for seed in SEEDS:
        table = draw("dense", seed, n_rows)
        model, planted = fit_and_match(table, seed)
        rates = model.feature_probs_ - table.feature_probs[planted]
        squares.append([np.mean(rates**2), np.mean((model.weights_ - table.weights[planted]) ** 2)])
    of_rates, of_weights = np.sqrt(np.mean(squares, axis=0))
    return {"n_rows": n_rows, "feature_probs": of_rates, "weights": of_weights}


def clustering_accuracy(density: float) -> dict[str, float]:
    scores = []
    for seed in SEEDS:
        table = draw("sparse", seed, density=density)
        X, probs = table.X, table.feature_probs
        log_zero = np.log1p(-probs)
        found = {
            "true_parameters": (X @ (np.log(probs) - log_zero).T + log_zero.sum(axis=1)).argmax(1),
            "hbbmm": HBBMM(N_CLUSTERS, random_state=seed).fit_predict(X),
            "lsa_k_means": lsa_k_means(X, N_CLUSTERS, seed),
            "random_start_em": random_start_em(X, N_CLUSTERS, seed),
        }
        scores.append([accuracy(table.labels, labels) for labels in found.values()])
    return {"density": density, **dict(zip(found, np.mean(scores, axis=0), strict=True))}


def model_selection(design: str) -> dict[str, dict[int, int]]:
    """How often each criterion chose each number of clusters."""
    candidates = range(2, 7)
    chosen: dict[str, Counter] = {
        name: Counter() for name in ("auto", "aic", "bic", "hqc", "heldout")
    }
    for seed in SEEDS:
        arguments = (HBBMM(random_state=seed), draw(design, seed).X, candidates)
        table = select_n_clusters(*arguments, criterion="heldout").table
        for name, counter in chosen.items():
            if name == "auto":
                counter[select_n_clusters(*arguments).n_clusters] += 1
            else:
                counter[candidates[table[name].argmin()]] += 1
    return {name: dict(sorted(counter.items())) for name, counter in chosen.items()}


def defining_features(design: str) -> dict[str, dict[str, float]]:
    """Precision and recall of the pairs listed as "higher", pooled over the tables."""
    totals = {name: np.zeros(3) for name in ("bayes_factor", "aic", "bic", "hqc")}
    for seed in SEEDS:
        table = draw(design, seed)
        model, planted = fit_and_match(table, seed)
        for criterion, total in totals.items():
            listed = model.defining_features(criterion=criterion)
            is_right = [
                table.is_defining[planted[row["cluster"]], int(row["feature"].removeprefix("x"))]
                for row in listed
                if row["direction"] == "higher"
            ]
            total += [sum(is_right), len(is_right), table.is_defining.sum()]
    return {
        criterion: {"precision": right / listed, "recall": right / planted}
        for criterion, (right, listed, planted) in totals.items()
    }


def main() -> None:
    warnings.simplefilter("ignore", ConvergenceWarning)
    result = {
        "tables_per_cell": len(SEEDS),
        "parameter_error": [parameter_error(n_rows) for n_rows in (250, 1000, 4000, 16_000)],
        "clustering_accuracy": [clustering_accuracy(share) for share in (0.04, 0.02, 0.01, 0.005)],
        "model_selection": {design: model_selection(design) for design in DESIGNS},
        "defining_features": {design: defining_features(design) for design in DESIGNS},
    }
    print(write_result("binary_simulations", result).read_text())


if __name__ == "__main__":
    main()
