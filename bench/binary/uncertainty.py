"""Whether intervals cover the truth, and the likelihood-ratio test keeps its level.

python -m bench.binary.uncertainty
"""

import warnings
from collections import Counter
from itertools import permutations
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.exceptions import ConvergenceWarning

from dlda_jax import HBBMM, CategoricalMixture, select_n_clusters

from ..common import write_result

N_TABLES = 200
SHARES = np.array([0.5, 0.3, 0.2])
SLOPES = np.array([0, 0.8, -0.5])
GAPS = 0.05


def true_rates(n_clusters: int, n_items: int, n_answers: int) -> np.ndarray:
    """(clusters, items, answers): one answer is favoured, and differently in any two clusters."""
    clusters, items = np.ogrid[:n_clusters, :n_items]
    favourite = (clusters + items) % 3 == 0 if n_answers == 2 else (clusters + items) % n_answers
    return 0.55 * np.eye(n_answers)[favourite.astype(int)] + 0.45 / n_answers


def choose(probs: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return rng.multinomial(1, probs).argmax(axis=-1)


def draw(rates: np.ndarray, membership: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    X = choose(rates[choose(membership, rng)], rng).astype(float)
    X[rng.random(X.shape) < GAPS] = np.nan
    return X


def match(found: np.ndarray, truth: np.ndarray) -> list[int]:
    """The true cluster that each found one stands for."""
    orders = map(list, permutations(range(len(truth))))
    return min(orders, key=lambda order: np.abs(found - truth[order]).sum())


def covers(table: Any, truth: np.ndarray) -> float:
    return np.mean((table["low"] <= truth.ravel()) & (truth.ravel() <= table["high"]))


def coverage(model: Any, n_answers: int) -> dict[str, float]:
    """The share of 95% intervals that hold the truth, with 1,000 rows of 9 items."""
    rates = true_rates(3, 9, n_answers)
    truth = rates[..., 1] if isinstance(model, HBBMM) else rates.reshape(3, -1)
    hits = []
    for seed in range(N_TABLES):
        rng = np.random.default_rng(seed)
        X = draw(rates, np.tile(SHARES, (1000, 1)), rng)
        model.set_params(random_state=seed).fit(X).bootstrap(X, n_replicates=200)
        order = match(model.feature_probs_, truth)
        of_fit = [covers(model.profiles(), truth[order]), covers(model.shares(), SHARES[order])]
        covariate = rng.normal(size=1000)
        X = draw(rates, softmax(np.log(SHARES) + np.outer(covariate, SLOPES), axis=1), rng)
        table = model.fit(X, covariates=covariate).coefficients()
        odds = np.column_stack([np.log(SHARES), SLOPES])[match(model.feature_probs_, truth)]
        errors = np.abs(table["coefficient"] - (odds[1:] - odds[0]).ravel())
        hits.append([*of_fit, np.mean(errors <= 1.96 * table["standard_error"])])
    return dict(zip(("rates", "shares", "coefficients"), np.mean(hits, axis=0), strict=True))


def rejections(model: Any, n_answers: int, n_true: int, n_tested: int, n_tables: int) -> Any:
    """How often `n_tested` classes are rejected for one more, with 250 rows of 6 items."""
    rates, shares = true_rates(n_true, 6, n_answers), SHARES[:n_true] / SHARES[:n_true].sum()
    count = 0
    for seed in range(n_tables):
        X = draw(rates, np.tile(shares, (250, 1)), np.random.default_rng(seed))
        model.set_params(random_state=seed)
        sizes = [n_tested, n_tested + 1]
        found = select_n_clusters(model, X, sizes, criterion="blrt", n_replicates=19)
        count += found.n_clusters > n_tested
    return {"true": n_true, "tested": n_tested, "tables": n_tables, "rejected": count / n_tables}


def classes_in_noise() -> dict[int, int]:
    """The default's choice from 1 to 6, on 500 rows of 8 independent items with unequal rates."""
    chosen: Counter = Counter()
    for seed in range(20):
        rng = np.random.default_rng(seed)
        X = draw(rng.dirichlet(np.full(3, 3), (1, 8)), np.ones((500, 1)), rng)
        chosen[
            select_n_clusters(CategoricalMixture(random_state=seed), X, range(1, 7)).n_clusters
        ] += 1
    return dict(chosen)


def main() -> None:
    warnings.simplefilter("ignore", ConvergenceWarning)
    result = {
        "tables": N_TABLES,
        "coverage": {
            "hbbmm": coverage(HBBMM(3), 2),
            "categorical": coverage(CategoricalMixture(3), 3),
        },
        "likelihood_ratio_test": {
            "hbbmm": [rejections(HBBMM(), 2, 1, 1, N_TABLES), rejections(HBBMM(), 2, 2, 1, 20)],
            "categorical": [
                rejections(CategoricalMixture(), 3, 2, 2, N_TABLES),
                rejections(CategoricalMixture(), 3, 3, 2, 20),
            ],
        },
        "classes_in_noise": classes_in_noise(),
    }
    print(write_result("binary_uncertainty", result).read_text())


if __name__ == "__main__":
    main()
