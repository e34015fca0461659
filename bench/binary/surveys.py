"""Coverage under unequal weights, and outcomes and Gaussian items beside their peers.

python -m bench.binary.surveys [coverage] [peers]
"""

import sys
import warnings
from collections import defaultdict
from typing import Any

import numpy as np
from scipy.special import expit, softmax
from sklearn import datasets
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture

from dlda_jax import HBBMM, LatentClasses

from ..common import environment, write_result
from .uncertainty import SHARES, SLOPES, choose, covers, match, true_rates

N_TABLES, N_ROWS = 200, 1000
RATES = true_rates(3, 5, 3)
# Of a Gaussian item, a count and a numeric outcome, and the log odds of a yes/no outcome.
AMOUNTS, COUNTS, OUTCOMES, LOG_ODDS = np.array([[0, 1, 2], [1, 3, 1], [0, 1, -1], [-1, 0, 1]])
N_STRATA, UNIT_ROWS = 4, 10


def draw_survey(rng: np.random.Generator, has_units: bool) -> dict[str, Any]:
    """People are sampled by their class, their first answer and chance, and weighted back."""
    size = UNIT_ROWS if has_units else 1
    n_drawn = 12 * N_ROWS
    # Neighbours share their covariates, and half the time their class.
    z, noise = rng.normal(size=(2, n_drawn // size)).repeat(size, axis=1)
    odds = softmax(np.log(SHARES) + np.outer(z, SLOPES), axis=1)
    shared = choose(odds[::size], rng).repeat(size)
    labels = np.where(rng.random(n_drawn) < 0.5, shared, choose(odds, rng))
    answers = choose(RATES[labels], rng)
    chances = (1 + labels) * (1 + (answers[:, 0] == 0)) * rng.uniform(0.1, 1, n_drawn) / 6
    kept = np.flatnonzero(rng.random(n_drawn) < chances)[:N_ROWS]
    labels, units = labels[kept], kept // size // 3
    amounts = np.column_stack([rng.normal(AMOUNTS[labels]), rng.poisson(COUNTS[labels])])
    X = np.hstack([answers[kept], amounts])
    X[rng.random(X.shape) < 0.05] = np.nan
    is_yes = rng.random(N_ROWS) < expit(LOG_ODDS[labels])
    return {
        "X": X,
        "y": {
            "number": rng.normal(OUTCOMES[labels]),
            "word": np.where(is_yes, "yes", "no"),
            "noise": rng.normal(size=N_ROWS),
        },
        "rows": {
            "sample_weight": 20_000 / chances[kept],
            "covariates": {"z": z[kept], "noise": noise[kept]},
        },
        "design": {"strata": units % N_STRATA, "units": units} if has_units else {},
    }


def coverage(has_units: bool) -> dict[str, float]:
    """The share of 95% intervals that hold the truth, and of true hypotheses rejected at 5%."""
    points, weights = np.polynomial.hermite_e.hermegauss(40)
    shares = weights @ softmax(np.log(SHARES) + np.outer(points, SLOPES), axis=1) / weights.sum()
    found = defaultdict(list)
    for seed in range(N_TABLES):
        survey = draw_survey(np.random.default_rng(seed), has_units)
        X, rows = survey["X"], survey["rows"]
        model = LatentClasses(
            3, families={5: "gaussian", 6: "poisson"}, n_init=3, random_state=seed
        )
        model.fit(X, **rows)
        order = match(model.feature_probs_, RATES.reshape(3, -1))
        for method, n_replicates in {"bch": 200, "ml": 100}.items():
            given = rows | survey["design"] | {"n_replicates": n_replicates}
            table = model.outcomes(X, survey["y"], method, **given).to_frame()
            numbers, words = table.query("outcome == 'number'"), table.query("answer == 'yes'")
            found[f"{method}_means"].append(covers(numbers, OUTCOMES[order]))
            found[f"{method}_shares"].append(covers(words, expit(LOG_ODDS[order])))
            found[f"{method}_noise_rejected"].append(table["p_value"].iloc[-1] < 0.05)
        found["rates"].append(covers(model.profiles(), RATES[order]))
        found["means"].append(covers(model.means(), np.column_stack([AMOUNTS, COUNTS])[order]))
        found["shares"].append(covers(model.shares(), shares[order]))
        table = model.coefficients().to_frame()
        ratios = table.query("covariate == 'z'").rename(columns=lambda name: name.split("_")[-1])
        found["odds_ratios"].append(covers(ratios, np.exp(SLOPES[order][1:] - SLOPES[order][0])))
        found["noise_rejected"].append(
            np.mean(table.query("covariate == 'noise'")["p_value"] < 0.05)
        )
        found["noise_rejected_jointly"].append(model.covariate_tests()["p_value"][1] < 0.05)
        weights = rows["sample_weight"]
        found["kish_design_effect"].append(np.mean(weights**2) / np.mean(weights) ** 2)
    return {name: float(np.mean(values)) for name, values in found.items()}


def beside_stepmix(design: str, separation: float, method: str, model_of_y: str) -> dict[str, Any]:
    """The largest difference between the clusters' means, over three tables of 2,000 rows."""
    import stepmix.datasets

    gaps = defaultdict(list)
    for seed in range(3):
        X, Y, _ = getattr(stepmix.datasets, design)(2000, separation, random_state=seed)
        steps = {"n_steps": 3, "correction": method.upper(), "assignment": "modal"}
        models = {"measurement": "binary", "structural": model_of_y}
        peer = stepmix.StepMix(3, **steps, **models, random_state=0, progress_bar=0)
        theirs = peer.fit(X, Y[:, -1:]).get_parameters()
        # StepMix has no prior.
        for name, prior in {"without_a_prior": (1, 1), "default": "empirical"}.items():
            model = HBBMM(3, feature_prior=prior, random_state=0).fit(X)
            ours = model.outcomes(X, Y[:, -1], method, n_replicates=2)["mean"]
            order = match(model.feature_probs_, theirs["measurement"]["pis"])
            gaps[name].append(np.abs(ours - theirs["structural"]["means"][order, 0]).max())
    largest = {name: max(values) for name, values in gaps.items()}
    return {"design": design, "separation": separation, "method": method, **largest}


def beside_scikit_learn(name: str, X: np.ndarray, n_clusters: int) -> dict[str, Any]:
    """Mean log-likelihoods, from 10 starts each."""
    peer = GaussianMixture(n_clusters, covariance_type="diag", n_init=10, tol=1e-7, max_iter=1000)
    models = {"ours": LatentClasses(n_clusters, families="gaussian"), "scikit_learn": peer}
    scores = {key: one.set_params(random_state=0).fit(X).score(X) for key, one in models.items()}
    return {"table": name, "n_clusters": n_clusters, **scores}


def peers() -> dict[str, Any]:
    spreads = np.linspace(0.5, 2.5, 10)
    tables = {
        "iris": (datasets.load_iris().data, 3),
        "wine": (datasets.load_wine().data, 3),
        "breast_cancer": (datasets.load_breast_cancer().data, 2),
        "blobs": (
            datasets.make_blobs(3000, 4, centers=10, cluster_std=spreads, random_state=0)[0],
            10,
        ),
    }
    # StepMix's BCH can make a variance negative and fail; its means do not depend on one.
    methods = {"bch": "gaussian_unit", "ml": "gaussian_diag"}
    return {
        "gaussian": [beside_scikit_learn(name, *table) for name, table in tables.items()],
        "outcomes": [
            beside_stepmix(design, separation, *method)
            for design in ("data_bakk_response", "data_bakk_complete", "data_gaussian_diag")
            for separation in (0.7, 0.8, 0.9)
            for method in methods.items()
        ],
    }


def main() -> None:
    warnings.simplefilter("ignore", ConvergenceWarning)
    parts = {
        "coverage": lambda: {
            "tables": N_TABLES,
            "weights": coverage(False),
            "units": coverage(True),
        },
        "peers": peers,
    }
    for name in sys.argv[1:] or parts:
        result = {"environment": environment("stepmix"), **parts[name]()}
        print(write_result(f"survey_{name}", result).read_text())


if __name__ == "__main__":
    main()
