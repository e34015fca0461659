"""The mixtures on real tables, and on a synthetic table of advertisers and keywords.

python -m bench.binary.quality
"""

import warnings
from typing import Any

from sklearn.exceptions import ConvergenceWarning

from dlda_jax import HBBMM, CategoricalMixture, select_n_clusters
from dlda_jax.datasets import make_advertiser_keywords

from ..common import write_result
from .common import agreement, lsa_k_means, random_start_em, read_survey, read_table

SEEDS = range(5)
# The table, its covariate, and the log-likelihood by number of classes.
POLCA = (
    ("carcinoma", None, {1: -524.4648, 2: -317.2568, 3: -293.705, 4: -289.2858}),
    ("values", None, {1: -543.6498, 2: -504.4677, 3: -503.3011}),
    ("gss82", None, {2: -2783.268, 3: -2754.545, 4: -2746.621}),
    ("election", None, {1: -18647.31, 2: -17344.92, 3: -16714.66}),
    ("election", "PARTY", {3: -16222.32}),
    ("cheating", None, {2: -440.0271}),
    ("cheating", "GPA", {2: -429.6384}),
)


def hbbmm(X: Any, n_clusters: int, seed: int) -> Any:
    return HBBMM(n_clusters, random_state=seed).fit_predict(X)


def beside_peers(X: Any, labels: Any, n_clusters: int, seeds: range) -> dict[str, Any]:
    return {
        method.__name__: agreement(labels, [method(X, n_clusters, seed) for seed in seeds])
        for method in (hbbmm, lsa_k_means, random_start_em)
    }


def choices(X: Any, candidates: range) -> dict[str, list[int]]:
    """By seed: what `select_n_clusters` chooses, and where each criterion is lowest."""
    scans = [select_n_clusters(HBBMM(random_state=seed), X, candidates) for seed in SEEDS]
    lowest = {
        f"lowest_{name}": [candidates[scan.table[name].argmin()] for scan in scans]
        for name in ("icl", "aic", "bic", "hqc")
    }
    return {"chosen": [scan.n_clusters for scan in scans], **lowest}


def survey_choices(name: str, covariate: str | None = None) -> list[int]:
    """By seed: what the defaults choose from 1 to 15."""
    X, others = read_survey(name)
    covariates = others[covariate].dropna() if covariate else None
    X = X if covariates is None else X.loc[covariates.index]
    models = (CategoricalMixture(random_state=seed) for seed in SEEDS)
    return [
        select_n_clusters(one, X, range(1, 16), covariates=covariates).n_clusters for one in models
    ]


def polca_statistics() -> dict[str, float]:
    """Of two classes on `values`, for which poLCA gives G² = χ² = 2.720 and df = 6."""
    X, _ = read_survey("values")
    model = CategoricalMixture(2, feature_prior=1, random_state=0).fit(X)
    return model.goodness_of_fit(X).table.to_records()[0]


def polca_errors(
    name: str, covariate: str | None, n_clusters: int, published: float
) -> dict[str, Any]:
    """On complete rows, as poLCA fits them."""
    X, others = read_survey(name)
    covariates = others[covariate] if covariate else None
    is_whole = X.notna().all(axis=1) & (covariates is None or covariates.notna())
    X, covariates = X[is_whole], None if covariates is None else covariates[is_whole]
    is_binary = name in ("carcinoma", "values")
    model = HBBMM(feature_prior=(1, 1)) if is_binary else CategoricalMixture(feature_prior=1)
    errors = []
    for seed in range(20):
        model.set_params(n_clusters=n_clusters, random_state=seed).fit(X, covariates=covariates)
        errors.append(abs(model.score(X, covariates=covariates) * len(X) - published))
    return {
        "table": name,
        "covariate": covariate,
        "n_clusters": n_clusters,
        "seeds": len(errors),
        "within_0.02": sum(error <= 0.02 for error in errors),
        "largest_error": max(errors),
    }


def main() -> None:
    warnings.simplefilter("ignore", ConvergenceWarning)
    cnae9, classes = read_table("cnae9")
    votes, parties = read_table("votes")
    advertisers = make_advertiser_keywords(random_state=0)
    result = {
        "cnae9": beside_peers(cnae9, classes, 9, SEEDS),
        "cnae9_n_clusters": choices(cnae9, range(2, 16)),
        "survey_n_clusters": {
            name: survey_choices(name) for name in ("values", "gss82", "carcinoma")
        }
        | {"cheating": survey_choices("cheating", "GPA")},
        "values_statistics": polca_statistics(),
        "votes": agreement(parties, [hbbmm(votes, 2, seed) for seed in SEEDS]),
        "polca": [
            polca_errors(name, covariate, n_clusters, published)
            for name, covariate, values in POLCA
            for n_clusters, published in values.items()
        ],
        "synthetic_advertisers": beside_peers(advertisers.X, advertisers.labels, 20, range(3)),
    }
    print(write_result("binary_quality", result).read_text())


if __name__ == "__main__":
    main()
