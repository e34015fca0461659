"""Posteriors and criteria of a fitted mixture, on the host.

Sparse float64 products make a row's result independent of its batch, and compile nothing.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from jax.sharding import Mesh
from scipy import optimize, sparse
from scipy.special import betaln, digamma, gammaln, xlogy
from sklearn.utils import gen_batches

from ...core._layout.sharding import gather_from_processes
from ...core.hbbmm._data import MISSING, to_bits
from ..labels import membership

PENALIZED = ("aic", "bic", "hqc")

_BATCH_NUMBERS = 1 << 21
_FREE_PRIOR_BOUNDS = (1e-6, 1e6)


def batches(n_rows: int, n_columns: int) -> Iterator[slice]:
    return gen_batches(n_rows, max(_BATCH_NUMBERS // n_columns, 1))


def posteriors(
    cells: sparse.csr_array, weights: np.ndarray, probs: np.ndarray
) -> Iterator[tuple[slice, np.ndarray, np.ndarray]]:
    """For each batch: its rows, their cluster probabilities and their log-likelihoods."""
    has_missing = _has_missing(cells)
    log_zero = np.log1p(-probs)
    table = np.log(probs) - log_zero
    table = np.ascontiguousarray((np.hstack([table, -log_zero]) if has_missing else table).T)
    with np.errstate(divide="ignore"):
        if_empty = np.log(weights) + log_zero.sum(axis=1)
    for rows in batches(cells.shape[0], len(weights)):
        joint = to_bits(cells[rows], cells.shape[1], has_missing, np.float64) @ table + if_empty
        highest = joint.max(axis=1, keepdims=True)
        odds = np.exp(joint - highest)
        total = odds.sum(axis=1, keepdims=True)
        yield rows, odds / total, (highest + np.log(total))[:, 0]


def tally(
    cells: sparse.csr_array,
    row_weights: np.ndarray,
    weights: np.ndarray,
    probs: np.ndarray,
    mesh: Mesh | None,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Over all processes: the rows assigned to each cluster, and its expected ones and trials."""
    has_missing = bool(gather_from_processes(mesh, _has_missing(cells)).any())
    sizes = np.zeros(len(weights))
    ones, trials = np.zeros(probs.shape), np.zeros(probs.shape if has_missing else (len(probs), 1))
    for rows, shares, _ in posteriors(cells, weights, probs):
        sizes += np.bincount(shares.argmax(axis=1), row_weights[rows], len(sizes))
        more_ones, more_trials = _count(cells[rows], shares * row_weights[rows, None])
        ones += more_ones
        trials += more_trials
    sizes, ones, trials = (
        gather_from_processes(mesh, x).sum(axis=0) for x in (sizes, ones, trials)
    )
    return sizes, ones, trials


def _count(cells: sparse.csr_array, shares: Any) -> tuple[np.ndarray, np.ndarray]:
    """The ones and the observed cells by cluster, from weighted (rows, clusters) shares."""
    has_missing = _has_missing(cells)
    sums = to_bits(cells, cells.shape[1], has_missing, np.float64).T @ shares
    sums = (sums.toarray() if sparse.issparse(sums) else sums).T
    ones, missing = np.hsplit(sums, 2) if has_missing else (sums, 0)
    return ones, np.maximum(shares.sum(axis=0)[:, None] - missing, 0)


def penalty(criterion: str, n_rows: Any) -> Any:
    """What a criterion charges for one parameter. Tiny samples never earn a reward."""
    log_rows = np.log(np.maximum(n_rows, 1))
    if criterion == "hqc":
        return 2 * np.log(np.maximum(log_rows, 1))
    return log_rows if criterion == "bic" else 2.0


def exact_icl(
    cells: sparse.csr_array, weights: np.ndarray, labels: np.ndarray, n_clusters: int
) -> float:
    """-2 ln p(X, labels), with the rates and the clusters' weights integrated out."""
    members = membership(labels, n_clusters) * weights[:, None]
    sizes = members.sum(axis=0)
    ones, trials = _count(cells, members)
    zeros = np.maximum(trials - ones, 0)
    # Jeffreys' prior on the weights.
    of_labels = (
        gammaln(n_clusters / 2)
        - gammaln(sizes.sum() + n_clusters / 2)
        + (gammaln(sizes + 0.5) - gammaln(0.5)).sum()
    )
    return float(-2 * (of_labels + _free_prior(ones, zeros)[1]))


def predictive_probs(ones: np.ndarray, trials: np.ndarray) -> np.ndarray:
    """The rates' posterior means under the unconstrained empirical prior.

    The mode all but rules out a feature that a cluster has not shown yet, as new rows often do.
    """
    zeros = np.maximum(trials - ones, 0)
    (a, b), _ = _free_prior(ones, zeros)
    return np.minimum((a + ones) / (a + b + ones + zeros), 1 - 1e-12)


def _free_prior(ones: np.ndarray, zeros: np.ndarray) -> tuple[np.ndarray, float]:
    """The unconstrained empirical prior, and the sum of `log_marginal` under it.

    Its optimum can lie far below 1, where the float32 fit of the constrained prior cannot follow.
    """
    pairs, repeats = np.unique(ones + 1j * zeros, return_counts=True)

    def loss(log_prior: np.ndarray) -> tuple[float, np.ndarray]:
        a, b = prior = np.exp(log_prior)
        both = digamma(a + b) - digamma(a + b + pairs.real + pairs.imag)
        slopes = [digamma(a + pairs.real) - digamma(a), digamma(b + pairs.imag) - digamma(b)]
        value = log_marginal(pairs.real, pairs.imag, prior) @ repeats
        return -value, -prior * ((np.array(slopes) + both) @ repeats)

    start = np.log(np.array([ones.sum() + 1, zeros.sum() + 1]) / (ones.sum() + zeros.sum() + 2))
    bounds = [np.log(_FREE_PRIOR_BOUNDS)] * 2
    best = optimize.minimize(loss, start, jac=True, bounds=bounds, options={"ftol": 1e-12})
    return np.exp(best.x), -best.fun


def log_marginal(ones: np.ndarray, zeros: np.ndarray, prior: np.ndarray) -> np.ndarray:
    return betaln(prior[0] + ones, prior[1] + zeros) - betaln(*prior)


def contrast_features(
    ones: np.ndarray, trials: np.ndarray, prior: np.ndarray, criterion: str
) -> dict[str, np.ndarray]:
    """The (cluster, feature) pairs whose evidence for a rate of their own is above 0, ranked."""
    all_ones, all_trials = ones.sum(axis=0), trials.sum(axis=0)

    def fit(ones: np.ndarray, trials: np.ndarray) -> np.ndarray:
        ones = np.maximum(ones, 0)
        zeros = np.maximum(trials - ones, 0)
        if criterion not in PENALIZED:
            return log_marginal(ones, zeros, prior)
        return 2 * (xlogy(ones, ones) + xlogy(zeros, zeros) - xlogy(ones + zeros, ones + zeros))

    together = fit(all_ones, all_trials)
    if criterion in PENALIZED:
        together = together + penalty(criterion, all_trials)
    # A rate needs some observed cells behind it, beyond rounding.
    least = 1e-9 * trials.sum(axis=0).max()
    parts = []
    for cluster, (own, own_trials) in enumerate(zip(ones, trials, strict=True)):
        rest, rest_trials = all_ones - own, all_trials - own_trials
        evidence = fit(own, own_trials) + fit(rest, rest_trials) - together
        kept = np.flatnonzero((evidence > 0) & (np.minimum(own_trials, rest_trials) > least))
        kept = kept[np.argsort(-evidence[kept], kind="stable")]
        inside, outside = own[kept] / own_trials[kept], rest[kept] / rest_trials[kept]
        parts.append((np.full(len(kept), cluster), kept, inside, outside, evidence[kept]))
    clusters, features, inside, outside, evidence = map(np.concatenate, zip(*parts, strict=True))
    columns = {
        "cluster": clusters,
        "feature": features,
        "rate_inside": inside.clip(0, 1),
        "rate_outside": outside.clip(0, 1),
        "direction": np.where(inside > outside, "higher", "lower"),
        "evidence": evidence,
    }
    differs = ~np.isclose(inside, outside, rtol=1e-6, atol=1e-12)
    return {name: column[differs] for name, column in columns.items()}


def _has_missing(cells: sparse.csr_array) -> bool:
    return bool((cells.data == MISSING).any())
