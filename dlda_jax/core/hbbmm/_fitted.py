"""A fitted mixture on the host.

Sparse float64 products make a row's result independent of its batch, and compile nothing.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import entr, log_softmax

from ._rows import WeightedRows, batches, first_columns, to_bits


class Tally(NamedTuple):
    """Weighted sums over the rows, under their posterior probabilities."""

    # The rows for which each cluster is the most probable, and those that it expects.
    sizes: np.ndarray
    expected_sizes: np.ndarray
    ones: np.ndarray
    trials: np.ndarray
    entropy: np.ndarray


class MixtureParameters(NamedTuple):
    weights: np.ndarray
    probs: np.ndarray
    # (clusters, 1 + covariates) log odds, the intercept first. None without covariates.
    coefficients: np.ndarray | None = None

    def reorder(self, order: np.ndarray) -> "MixtureParameters":
        """The clusters in another order, with log odds against the new first."""
        odds = self.coefficients
        odds = None if odds is None else odds[order] - odds[order[0]]
        return MixtureParameters(self.weights[order], self.probs[order], odds)

    def log_membership(self, covariates: np.ndarray) -> np.ndarray:
        """The (rows, clusters) log probabilities before any cell is seen."""
        if self.coefficients is None:
            with np.errstate(divide="ignore"):
                return np.broadcast_to(np.log(self.weights), (len(covariates), len(self.weights)))
        slopes = np.einsum("rc,kc->rk", covariates, self.coefficients[:, 1:])
        return log_softmax(self.coefficients[:, 0] + slopes, axis=1)

    def posteriors(
        self, rows: WeightedRows
    ) -> Iterator[tuple[WeightedRows, np.ndarray, np.ndarray]]:
        """For each batch: its rows, their cluster probabilities and their log-likelihoods."""
        has_missing, (n_rows, width) = rows.has_missing, rows.cells.shape
        log_zero = np.log1p(-self.probs) if rows.n_answers is None else np.zeros_like(self.probs)
        table = np.log(self.probs) - log_zero
        table = np.ascontiguousarray((np.hstack([table, -log_zero]) if has_missing else table).T)
        if_empty = log_zero.sum(axis=1)
        for batch in map(rows.take, batches(n_rows, len(self.weights))):
            joint = to_bits(batch.cells, width, has_missing, np.float64) @ table
            joint += self.log_membership(batch.covariates) + if_empty
            highest = joint.max(axis=1, keepdims=True)
            odds = np.exp(joint - highest)
            total = odds.sum(axis=1, keepdims=True)
            yield batch, odds / total, (highest + np.log(total))[:, 0]

    def assign(self, rows: WeightedRows) -> tuple[np.ndarray, ...]:
        """Each row's cluster, that cluster's probability and the row's log-likelihood."""
        parts = [
            (shares.argmax(axis=1), shares.max(axis=1), log_likelihoods)
            for _, shares, log_likelihoods in self.posteriors(rows)
        ]
        return tuple(map(np.concatenate, zip(*parts, strict=True)))

    def log_likelihood(self, rows: WeightedRows) -> float:
        return float(sum(batch.weights @ values for batch, _, values in self.posteriors(rows)))

    def tally(self, rows: WeightedRows) -> Tally:
        sizes, expected_sizes = np.zeros((2, len(self.weights)))
        ones, trials = np.zeros((2, *self.probs.shape))
        entropy = np.zeros(())
        for batch, shares, _ in self.posteriors(rows):
            weighted = shares * batch.weights[:, None]
            more_ones, more_trials = batch.sum_by_cluster(weighted)
            sizes += np.bincount(shares.argmax(axis=1), batch.weights, len(sizes))
            expected_sizes += weighted.sum(axis=0)
            ones += more_ones
            trials += more_trials
            entropy += batch.weights @ entr(shares).sum(axis=1)
        return Tally(sizes, expected_sizes, ones, trials, entropy)

    def draw(
        self, labels: np.ndarray, n_answers: np.ndarray | None, rng: np.random.Generator
    ) -> np.ndarray:
        """A row from the cluster of each label: 0 and 1, or the numbers of its answers."""
        if n_answers is None:
            X = np.empty((len(labels), self.probs.shape[1]), np.int8)
            for rows in batches(*X.shape):
                X[rows] = rng.random(X[rows].shape) < self.probs[labels[rows]]
            return X
        items = np.hsplit(self.probs, first_columns(n_answers)[1:])
        return np.column_stack([draw_categories(probs[labels], rng) for probs in items])


def draw_categories(probs: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """One column for each row of probabilities."""
    return (rng.random((len(probs), 1)) >= probs.cumsum(axis=1)[:, :-1]).sum(axis=1)
