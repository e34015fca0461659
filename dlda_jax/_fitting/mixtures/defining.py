"""The evidence that a cluster differs from the rest in a feature."""

import numpy as np
from scipy.special import betaln, xlogy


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
    least = 1e-9 * trials.sum(axis=0).max(initial=0)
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


def contrast_means(
    means: np.ndarray, deviations: np.ndarray, trials: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For (clusters, items): the mean outside each, and Schwarz's log Bayes factor for its own."""
    total = trials.sum(axis=0)
    overall = (trials * means).sum(axis=0) / total
    variance = (trials * (deviations**2 + (means - overall) ** 2)).sum(axis=0) / total
    rest = np.where(total - trials > 1e-9 * total, total - trials, np.nan)
    gaps = (means - overall) * total / rest
    squares = gaps**2 * trials * rest / (total * variance.clip(1e-300))
    return means - gaps, (squares - np.log(total.clip(1))) / 2
