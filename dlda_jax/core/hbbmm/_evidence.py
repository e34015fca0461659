"""The likelihood of counts with their rates integrated out, on the host and in float64.

A prior is (a, b) of a Beta distribution for yes/no features, and (a,) of a symmetric Dirichlet
distribution for categorical items. `ones` and `trials` are (clusters, columns).
"""

from collections.abc import Iterator

import numpy as np
from scipy import optimize
from scipy.special import betaln, digamma, gammaln, xlogy

from ._prior import LEAST, MOST_ROWS, MOST_SHARE

_FREE_BOUNDS = (1e-6, 1e6)
_BINS_PER_LOG = 64


def constrained_prior(
    ones: np.ndarray, trials: np.ndarray, n_answers: np.ndarray | None, mean_size: float
) -> np.ndarray:
    """The empirical prior among those that have a mode and are lighter than a cluster."""
    room = MOST_SHARE * mean_size * (1 if n_answers is None else 2 / n_answers.mean())
    return best_prior(ones, trials, n_answers, (LEAST, 1 + np.clip(room, LEAST - 1, MOST_ROWS)))


def best_prior(
    ones: np.ndarray,
    trials: np.ndarray,
    n_answers: np.ndarray | None,
    bounds: tuple[float, float] = _FREE_BOUNDS,
) -> np.ndarray:
    """The prior with the highest `log_evidence`, found on histograms of the counts."""
    parts = []
    for factor, uses, counts in _terms(ones, trials, n_answers):
        means, repeats = _histogram(counts)
        parts.append((factor * repeats / ones.size, np.tile(uses, (len(means), 1)), means))
    factors, uses, counts = map(np.concatenate, zip(*parts, strict=True))

    def loss(log_prior: np.ndarray) -> tuple[float, np.ndarray]:
        prior = np.exp(log_prior)
        offsets = uses @ prior
        value = factors @ (gammaln(offsets + counts) - gammaln(offsets))
        return -value, -prior * (factors * (digamma(offsets + counts) - digamma(offsets)) @ uses)

    mean = (ones.sum() + 1) / (trials.sum() + 2)
    start = np.log(np.clip([mean, 1 - mean] if n_answers is None else [1], *bounds))
    limits = [np.log(bounds)] * len(start)
    best = optimize.minimize(
        loss, start, jac=True, bounds=limits, options={"ftol": 1e-11, "gtol": 1e-8}
    )
    return np.exp(best.x)


def log_evidence(
    ones: np.ndarray, trials: np.ndarray, n_answers: np.ndarray | None, prior: np.ndarray
) -> float:
    return sum(
        factor * (gammaln(uses @ prior + counts) - gammaln(uses @ prior)).sum()
        for factor, uses, counts in _terms(ones, trials, n_answers)
    )


def log_prior_constant(prior: np.ndarray, width: int, n_answers: np.ndarray | None) -> float:
    """The log of what normalises the prior on one cluster's rates."""
    if n_answers is None:
        return -width * betaln(*prior)
    return gammaln(n_answers * prior[0]).sum() - width * gammaln(prior[0])


def column_prior(prior: np.ndarray, n_answers: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """The Beta prior that follows for each column alone."""
    if n_answers is None:
        return prior[0], prior[1]
    return prior[0], prior[0] * (n_answers.repeat(n_answers) - 1).clip(1e-9)


def predictive_probs(
    ones: np.ndarray, trials: np.ndarray, n_answers: np.ndarray | None
) -> np.ndarray:
    """The rates' posterior means under the unconstrained empirical prior.

    The mode all but rules out a feature that a cluster has not shown yet, as new rows often do.
    """
    a, b = column_prior(best_prior(ones, trials, n_answers), n_answers)
    return np.minimum((a + ones) / (a + b + np.maximum(trials, ones)), 1 - 1e-12)


def contrast_features(
    ones: np.ndarray,
    trials: np.ndarray,
    prior: tuple[np.ndarray, np.ndarray],
    charge: np.ndarray | None,
) -> dict[str, np.ndarray]:
    """The (cluster, column) pairs whose evidence for a rate of their own is above 0, ranked.

    The evidence is the log Bayes factor under `prior`. Given a `charge` for one more parameter,
    it is the fall of the criterion that charges it.
    """
    all_ones, all_trials = ones.sum(axis=0), trials.sum(axis=0)

    def fit(ones: np.ndarray, trials: np.ndarray) -> np.ndarray:
        ones = np.maximum(ones, 0)
        zeros = np.maximum(trials - ones, 0)
        if charge is None:
            return betaln(prior[0] + ones, prior[1] + zeros) - betaln(*prior)
        return 2 * (xlogy(ones, ones) + xlogy(zeros, zeros) - xlogy(ones + zeros, ones + zeros))

    together = fit(all_ones, all_trials) + (0 if charge is None else charge)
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


def _terms(
    ones: np.ndarray, trials: np.ndarray, n_answers: np.ndarray | None
) -> Iterator[tuple[float, np.ndarray, np.ndarray]]:
    """The log evidence is the sum of factor * (lnΓ(uses · prior + counts) - lnΓ(uses · prior))."""
    trials = np.maximum(trials, ones)
    if n_answers is None:
        yield 1, np.array([1, 0]), ones
        yield 1, np.array([0, 1]), trials - ones
        yield -1, np.array([1, 1]), trials
        return
    yield 1, np.array([1]), ones
    for size in np.unique(n_answers):
        # Each of an item's columns holds its trials.
        yield -1 / size, np.array([size]), trials[:, n_answers.repeat(n_answers) == size]


def _histogram(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and the number of the counts in each used bin of a logarithmic scale."""
    bins = (np.log1p(counts.ravel()) * _BINS_PER_LOG).astype(np.intp)
    repeats = np.bincount(bins)
    used = np.flatnonzero(repeats)
    return np.bincount(bins, counts.ravel())[used] / repeats[used], repeats[used]
