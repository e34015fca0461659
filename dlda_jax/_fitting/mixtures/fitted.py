"""A fitted mixture on the host: the core's E step in float64, which compiles nothing.

Here the coefficients are an intercept and the slopes of the covariates as they were given.
"""

from collections.abc import Iterator
from typing import NamedTuple

import jax
import numpy as np
from scipy.special import entr

from ...core.hbbmm._data import RowBlock
from ...core.hbbmm._em import Parameters, Scorer, count
from ...core.hbbmm._families import Family, ItemCounts
from .rows import WeightedRows, encode_terms


class Tally(NamedTuple):
    """Weighted sums over each cluster's rows, under their posterior probabilities."""

    # The rows for which each cluster is the most probable, and those that it expects.
    sizes: np.ndarray
    expected_sizes: np.ndarray
    counts: tuple[ItemCounts, ...]
    entropy: np.ndarray

    @property
    def relative_entropy(self) -> float:
        """1 where every row's cluster is certain, 0 where all are equally likely."""
        most = self.sizes.sum() * np.log(len(self.sizes))
        return float(1 - self.entropy.sum() / most) if most else 1.0


def reorder(model: Parameters, order: np.ndarray) -> Parameters:
    """The clusters in another order, with log odds against the new first."""
    odds = model.coefficients
    odds = None if odds is None else odds[order] - odds[order[0]]
    items = tuple(own[order] for own in model.items)
    return Parameters(model.weights[order], items, model.prior, odds)


def membership(model: Parameters, covariates: np.ndarray) -> np.ndarray:
    """The (rows, clusters) probabilities before any cell is seen."""
    logs = Scorer.of((), model._replace(items=())).log_membership(encode_terms(covariates))
    return np.broadcast_to(np.exp(logs).T, (len(covariates), len(model.weights)))


def posteriors(
    model: Parameters, rows: WeightedRows
) -> Iterator[tuple[WeightedRows, RowBlock, np.ndarray, np.ndarray]]:
    """Each batch, also encoded, with its (clusters, rows) probabilities and log-likelihoods."""
    scorer = Scorer.of(rows.families, model)
    for batch in rows.in_batches(len(model.weights) * (1 + rows.n_numeric)):
        block = batch.encode()
        shares, log_likelihoods = scorer.posterior(block)
        yield batch, block, shares, log_likelihoods + log_constants(batch)


def log_constants(rows: WeightedRows) -> np.ndarray:
    return sum((one.log_constant(cells) for one, cells in rows.blocks), np.zeros_like(rows.weights))


def probabilities(model: Parameters, rows: WeightedRows) -> np.ndarray:
    return np.concatenate([shares.T for _, _, shares, _ in posteriors(model, rows)])


def assign(model: Parameters, rows: WeightedRows) -> tuple[np.ndarray, ...]:
    """Each row's cluster, that cluster's probability and the row's log-likelihood.

    A row with no answer has the cluster -1.
    """
    parts = [
        (shares.argmax(axis=0), shares.max(axis=0), log_likelihoods)
        for _, _, shares, log_likelihoods in posteriors(model, rows)
    ]
    labels, confidence, log_likelihoods = map(np.concatenate, zip(*parts, strict=True))
    is_blank = rows.n_answered == 0
    labels[is_blank], confidence[is_blank] = -1, 0
    return labels, confidence, log_likelihoods


def log_likelihood(model: Parameters, rows: WeightedRows) -> float:
    return float(sum(batch.weights @ values for batch, _, _, values in posteriors(model, rows)))


def tally(model: Parameters, rows: WeightedRows) -> Tally:
    total = None
    for batch, block, shares, _ in posteriors(model, rows):
        sizes = np.bincount(shares.argmax(axis=0), batch.weights, len(shares))
        more = Tally(sizes, *count(rows.families, block, shares), entr(shares) @ batch.weights)
        total = more if total is None else jax.tree.map(np.add, total, more)
    # Trials are a difference, which rounding can take below 0.
    return total._replace(counts=tuple(ItemCounts(s, t.clip(0)) for s, t in total.counts))  # type: ignore[union-attr]


def count_labels(rows: WeightedRows, labels: np.ndarray, n_clusters: int) -> tuple[ItemCounts, ...]:
    """The counts of a partition."""
    total, start = None, 0
    for batch in rows.in_batches(n_clusters):
        own = labels[start : (start := start + len(batch.weights))]
        more = count(rows.families, batch.encode(), own == np.arange(n_clusters)[:, None])[1]
        total = more if total is None else jax.tree.map(np.add, total, more)
    return total  # type: ignore[return-value]


def draw(
    families: tuple[Family, ...], model: Parameters, labels: np.ndarray, rng: np.random.Generator
) -> list[np.ndarray]:
    """For each family, the values of a row from the cluster of each label."""
    return [one.draw(own, labels, rng) for one, own in zip(families, model.items, strict=True)]
