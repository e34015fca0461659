"""The mixtures' fitted state of older formats."""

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


# By estimator and the version that each reads. Each gives the next version.
MIGRATIONS = {("HBBMM", 1): _hbbmm_from_1}
