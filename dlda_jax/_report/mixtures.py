"""What the report shows of a mixture alone."""

from typing import Any

import numpy as np

from .._plot import estimates, rates
from .._plot.breakdown import covariate_shares
from .._plot.clusters import Clustering
from .._plot.features import without_repeated_warnings

# Fit statistics take a dense copy of the table, and say little of a wide one.
_MOST_ITEMS, _MOST_CELLS = 200, 5_000_000
_SELECTION_HEADS = {
    "n_clusters": "Clusters",
    "log_likelihood": "Log-likelihood",
    "n_parameters": "Parameters",
    "df": "df",
    "g2": "G²",
    **{name: name.upper() for name in ("aic", "bic", "abic", "icl")},
    "relative_entropy": "Entropy",
    "best_starts": "Starts that reached it",
    "identified": "Identified",
}


def of_mixture(
    clustering: Clustering, covariates: Any, reference: int, selection: Any
) -> dict[str, Any]:
    model = clustering.model
    goodness = _goodness(clustering, covariates)
    has_odds = len(coefficients := model.coefficients(reference=reference)) > 0
    return {
        "profiles": rates.class_profiles(clustering),
        "n_features": clustering.features.n_answers,
        "shares": list(model.shares()),
        "means": estimates.mean_panels(model.means()) if clustering.features.amounts else [],
        "level": getattr(model, "interval_level_", None),
        "is_identified": model.is_identified_,
        "odds": estimates.odds_panels(coefficients) if has_odds else [],
        "reference": reference,
        "covariate_tests": list(model.covariate_tests()) if has_odds else [],
        "by_covariate": {} if covariates is None else covariate_shares(clustering, covariates),
        "goodness": goodness,
        "entropy": getattr(model, "relative_entropy_", None),
        "classification": goodness and _classification(clustering, goodness.classification),
        "candidates": selection and selection.table,
        "candidate_heads": selection and _heads(selection),
    }


def _goodness(clustering: Clustering, covariates: Any) -> Any:
    model, table, weights = clustering.model, clustering.presence, clustering.weights
    n_items = model.n_features_in_
    if (
        table is None
        or clustering.is_new
        or n_items > min(_MOST_ITEMS, _MOST_CELLS / len(clustering.labels))
        or (weights is None and not clustering.sizes_count_rows)
        or (covariates is None and len(model.covariate_names_))
    ):
        return None
    with without_repeated_warnings():
        return model.goodness_of_fit(table.source, sample_weight=weights, covariates=covariates)


def _classification(clustering: Clustering, table: Any) -> rates.RateGrid | None:
    clusters = rates.largest_clusters(clustering)
    if len(clusters) < 2:
        return None
    means = np.column_stack([table[f"cluster_{cluster}"] for cluster in clusters])[clusters]
    names = [f"Put in {cluster}" for cluster in clusters]
    return rates.RateGrid(clusters=clusters, names=names, rates=means)


def _heads(selection: Any) -> dict[str, str]:
    heads = {**_SELECTION_HEADS}
    heads.setdefault(selection.criterion, selection.criterion.upper())
    table = selection.table
    given = (name for name in heads if name in table)
    return {name: heads[name] for name in given if np.isfinite(table[name].astype(float)).any()}
