"""Criteria for the number of clusters, on the scale of -2 times a log-likelihood."""

from typing import Any

import numpy as np
from scipy.special import gammaln, xlogy

from ...core.hbbmm._em import Parameters
from . import fitted
from .identification import n_parameters
from .rows import WeightedRows

PENALIZED = ("aic", "bic", "hqc", "abic")
CRITERIA = (*PENALIZED, "icl")


def penalty(criterion: str, n_rows: Any) -> Any:
    """What a criterion charges for one parameter. Tiny samples never earn a reward."""
    if criterion == "aic":
        return 2.0
    log_rows = np.log(np.maximum((n_rows + 2) / 24 if criterion == "abic" else n_rows, 1))
    return 2 * np.log(np.maximum(log_rows, 1)) if criterion == "hqc" else log_rows


def score_fit(
    model: Parameters, rows: WeightedRows, names: tuple[str, ...]
) -> tuple[dict[str, float], np.ndarray]:
    """The log-likelihood and the named criteria, and each row's log-likelihood."""
    labels, _, log_likelihoods = fitted.assign(model, rows)
    values = {"log_likelihood": float(rows.weights @ log_likelihoods)}
    size = n_parameters(rows.families, len(model.weights), rows.covariates.shape[1])
    for name in names:
        if name == "icl":
            values[name] = integrated_completed_likelihood(model, rows, labels.clip(0))
        else:
            charge = float(penalty(name, rows.weights.sum()))
            values[name] = -2 * values["log_likelihood"] + size * charge
    return values, log_likelihoods


def integrated_completed_likelihood(
    model: Parameters, rows: WeightedRows, labels: np.ndarray
) -> float:
    """-2 ln p(X, labels), with the parameters and the clusters' weights integrated out."""
    n_clusters = len(model.weights)
    sizes = np.bincount(labels, rows.weights, n_clusters)
    if model.coefficients is None:
        # Jeffreys' prior on the weights.
        total = (
            gammaln(n_clusters / 2)
            - gammaln(sizes.sum() + n_clusters / 2)
            + (gammaln(sizes + 0.5) - gammaln(0.5)).sum()
        )
    else:
        # Coefficients have no such integral, and are charged as in BIC.
        probs = fitted.membership(model, rows.covariates)[np.arange(len(labels)), labels]
        total = xlogy(rows.weights, probs).sum()
        total -= model.coefficients[1:].size * penalty("bic", sizes.sum()) / 2
    blocks = zip(rows.families, fitted.count_labels(rows, labels, n_clusters), strict=True)
    total += sum(family.log_evidence(counts) for family, counts in blocks)
    return float(-2 * (total + rows.weights @ fitted.log_constants(rows)))
