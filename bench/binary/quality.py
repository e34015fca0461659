"""HBBMM on real tables, and on a synthetic table of advertisers and keywords.

python -m bench.binary.quality
"""

import warnings
from typing import Any

from sklearn.exceptions import ConvergenceWarning

from dlda_jax import HBBMM, select_n_clusters
from dlda_jax.datasets import make_advertiser_keywords

from ..common import write_result
from .common import agreement, lsa_k_means, random_start_em, read_table

SEEDS = range(5)
POLCA = {
    "carcinoma": (-524.4648, -317.2568, -293.705, -289.2858),
    "values": (-543.6498, -504.4677, -503.3011),
}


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


def polca_errors(name: str, n_clusters: int, published: float) -> dict[str, Any]:
    X, _ = read_table(name)
    models = (HBBMM(n_clusters, feature_prior=(1, 1), random_state=seed) for seed in range(50))
    errors = [abs(model.fit(X).score(X) * len(X) - published) for model in models]
    return {
        "table": name,
        "n_clusters": n_clusters,
        "seeds": len(errors),
        "within_0.01": sum(error <= 0.01 for error in errors),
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
        "votes": agreement(parties, [hbbmm(votes, 2, seed) for seed in SEEDS]),
        "polca": [
            polca_errors(name, n_clusters, published)
            for name, values in POLCA.items()
            for n_clusters, published in enumerate(values, 1)
        ],
        "synthetic_advertisers": beside_peers(advertisers.X, advertisers.labels, 20, range(3)),
    }
    print(write_result("binary_quality", result).read_text())


if __name__ == "__main__":
    main()
