"""Criteria for the number of clusters, on the scale of -2 times a log-likelihood."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import gammaln

from ._evidence import best_prior, log_evidence
from ._fitted import MixtureParameters
from ._rows import WeightedRows

PENALIZED = ("aic", "bic", "hqc", "abic")
CRITERIA = (*PENALIZED, "icl")


def penalty(criterion: str, n_rows: Any) -> Any:
    """What a criterion charges for one parameter. Tiny samples never earn a reward."""
    if criterion == "aic":
        return 2.0
    log_rows = np.log(np.maximum((n_rows + 2) / 24 if criterion == "abic" else n_rows, 1))
    return 2 * np.log(np.maximum(log_rows, 1)) if criterion == "hqc" else log_rows


def score_fit(
    model: MixtureParameters, rows: WeightedRows, names: tuple[str, ...]
) -> tuple[dict[str, float], np.ndarray]:
    """The log-likelihood and the named criteria, and each row's log-likelihood."""
    labels, _, log_likelihoods = model.assign(rows)
    log_likelihood = float(rows.weights @ log_likelihoods)
    n_clusters, width = model.probs.shape
    n_rates = width if rows.n_answers is None else width - len(rows.n_answers)
    n_parameters = n_clusters * n_rates + (n_clusters - 1) * (1 + rows.covariates.shape[1])
    values = {"log_likelihood": log_likelihood}
    for name in names:
        if name == "icl":
            values[name] = exact_icl(model, rows, labels)
        else:
            charge = float(penalty(name, rows.weights.sum()))
            values[name] = -2 * log_likelihood + n_parameters * charge
    return values, log_likelihoods


def exact_icl(model: MixtureParameters, rows: WeightedRows, labels: np.ndarray) -> float:
    """-2 ln p(X, labels), with the rates and the clusters' weights integrated out."""
    n_clusters, numbers = len(model.weights), np.arange(len(labels))
    members = sparse.csr_array((rows.weights, (numbers, labels)), (len(labels), n_clusters))
    sizes = members.sum(axis=0)
    counts = (*rows.sum_by_cluster(members), rows.n_answers)
    if model.coefficients is None:
        # Jeffreys' prior on the weights.
        of_labels = (
            gammaln(n_clusters / 2)
            - gammaln(sizes.sum() + n_clusters / 2)
            + (gammaln(sizes + 0.5) - gammaln(0.5)).sum()
        )
    else:
        # Coefficients have no such integral, and are charged as in BIC.
        of_labels = rows.weights @ model.log_membership(rows.covariates)[numbers, labels]
        of_labels -= model.coefficients[1:].size * penalty("bic", sizes.sum()) / 2
    return float(-2 * (of_labels + log_evidence(*counts, best_prior(*counts))))


def relative_entropy(entropy: float, sizes: np.ndarray) -> float:
    """1 where every row's cluster is certain, 0 where all are equally likely."""
    return float(1 - entropy / (sizes.sum() * np.log(len(sizes)))) if len(sizes) > 1 else 1.0
