"""The mixtures' fitted state and checkpoints of older formats."""

from typing import Any

import numpy as np


def _hbbmm_from_1(attributes: dict[str, Any]) -> dict[str, Any]:
    # Version 1 had no covariates, and kept the expected sizes only as weights.
    sizes = attributes["weights_"] * attributes["_cluster_sizes"].sum()
    trials = attributes["_expected_trials"]
    return attributes | {
        "_expected_sizes": trials[:, 0] if trials.shape[1] == 1 else np.fmax(sizes, trials.max(1)),
        "_covariate_levels": {},
        "_coefficients": None,
        "_coefficient_errors": None,
    }


def _mixture_from_2(attributes: dict[str, Any]) -> dict[str, Any]:
    # Version 2 read all weights as counts, and kept only the errors against the first cluster.
    attributes = dict(attributes)
    errors, covariance, is_separated = attributes.pop("_coefficient_errors", None), None, None
    if errors is not None:
        shape = (len(errors) + 1, errors.shape[1])
        covariance = np.full((shape[0] * shape[1],) * 2, np.nan)
        covariance[: shape[1]] = covariance[:, : shape[1]] = 0
        np.fill_diagonal(covariance[shape[1] :, shape[1] :], errors.ravel() ** 2)
        covariance, is_separated = covariance.reshape(shape * 2), np.zeros((shape[0], *shape), bool)
    return attributes | {
        "_coefficient_covariance": covariance,
        "_is_separated": is_separated,
        "_errors_obstacle": "",
        "weighting_": "frequency",
        "n_starts_": None,
        "n_best_starts_": None,
    }


def upgrade_progress(progress: dict[str, Any], width: int) -> dict[str, Any]:
    """A checkpoint's content. Version 2 had one prior, and one block, padded past `width`."""
    if "prior" not in progress:
        return progress
    progress, race = dict(progress), progress["race"]
    states = {
        name: {
            "weights": old["weights"],
            "items": (old["feature_probs"][..., :width].copy(),),
            "prior": old["feature_prior"],
            "coefficients": old["_coefficients"],
        }
        for name, old in race["ascent"].items()
        if name in ("state", "trial")
    }
    is_last_climb = progress.pop("is_prior_final") and len(race["n_iter"]) == 1
    progress["priors"] = [progress.pop("prior")]
    progress["starts"] = [(None, None)] if is_last_climb else None
    n_clusters = np.full(len(race["n_iter"]), progress["settings"]["n_clusters"])
    return progress | {"race": race | {"ascent": race["ascent"] | states, "n_clusters": n_clusters}}


# By estimator and the version that each reads. Each gives the next version.
MIGRATIONS = {
    ("HBBMM", 1): _hbbmm_from_1,
    ("HBBMM", 2): _mixture_from_2,
    ("CategoricalMixture", 2): _mixture_from_2,
}
