"""Learning from corrections: a softmax regression that starts from the model's own logits."""

from typing import NamedTuple

import numpy as np
from scipy import sparse, special

from ..._fitting.labels import membership
from .. import recipe

_ITERATIONS, _FOLDS = 50, 3


class TrainingRows(NamedTuple):
    """Texts with their `logits` by centre, and their probabilities by cluster `before`.

    `wanted` has the cluster of a corrected text, and -1 for the others, which have this `weight`.
    """

    embedded: np.ndarray
    weighted: sparse.csr_array
    logits: np.ndarray
    owners: np.ndarray
    before: np.ndarray
    wanted: np.ndarray
    weight: float


def fit_offsets(examples: TrainingRows) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The weights of each dimension, of each word and of a constant in each centre's logit.

    Texts that were not corrected hold on to their probabilities, so without a correction nothing
    would move.
    """
    from scipy.optimize import minimize

    is_corrected, ownership = examples.wanted >= 0, membership(examples.owners).toarray()
    targets = examples.weight * examples.before
    targets[is_corrected] = np.eye(ownership.shape[1])[examples.wanted[is_corrected]]
    # No other word's weight could gain much.
    words = np.unique(examples.weighted[is_corrected].indices)
    by_word = examples.weighted[:, words].astype(np.float32)
    dense = np.pad(examples.embedded, ((0, 0), (0, 1)), constant_values=1)
    n_dense, n_centers = dense.shape[1], len(examples.owners)
    logits, targets, ownership = (one.astype("f4") for one in (examples.logits, targets, ownership))

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        weights = flat.reshape(-1, n_centers).astype(np.float32)
        shares = special.softmax(
            logits + dense @ weights[:n_dense] + by_word @ weights[n_dense:], 1
        )
        by_cluster = shares @ ownership + 1e-12
        slopes = shares * (targets.sum(axis=1)[:, None] - (targets / by_cluster) @ ownership.T)
        gradient = np.vstack([dense.T @ slopes, by_word.T @ slopes]).ravel()
        value = -np.sum(targets * np.log(by_cluster), dtype=np.float64)
        penalty = recipe.CORRECTION_PENALTY
        return value + penalty * (flat @ flat) / 2, gradient + penalty * flat

    start = np.zeros((n_dense + len(words)) * n_centers)
    options = {"maxiter": _ITERATIONS, "maxcor": 5}
    weights = minimize(loss, start, jac=True, method="L-BFGS-B", options=options).x
    weights = weights.reshape(-1, n_centers)
    every_word = np.zeros((examples.weighted.shape[1], n_centers))
    every_word[words] = weights[n_dense:]
    return weights[: n_dense - 1], every_word, weights[n_dense - 1]


def fit_temperature(examples: TrainingRows, n_new: int, rng: np.random.Generator) -> float:
    """The divisor of the logits that predicts best the first `n_new` corrections, held out."""
    from scipy.optimize import minimize_scalar

    logits = np.zeros((n_new, len(examples.owners)))
    for rows in np.array_split(rng.permutation(n_new), _FOLDS):
        wanted = examples.wanted.copy()
        wanted[rows] = -1
        by_dimension, by_word, intercepts = fit_offsets(examples._replace(wanted=wanted))
        offsets = examples.embedded[rows] @ by_dimension + examples.weighted[rows] @ by_word
        logits[rows] = examples.logits[rows] + offsets + intercepts
    is_right = examples.owners[None] == examples.wanted[:n_new, None]

    def loss(log_temperature: float) -> float:
        shares = special.softmax(logits / np.exp(log_temperature), axis=1)
        return -np.log((shares * is_right).sum(axis=1) + 1e-12).sum()

    return float(np.exp(minimize_scalar(loss, bounds=(-1.5, 1.5), method="bounded").x))
