"""Covariates of cluster membership: their scale during a fit, and standard errors after it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import linalg

from ._evidence import column_prior
from ._fitted import MixtureParameters, Tally
from ._rows import MISSING, ONE, WeightedRows, batches, item_totals

# Beyond this many rates, their information matrix is too large, and they count as known.
MOST_UNCERTAIN_RATES = 2000
# A row whose cluster is this sure hides no information.
_CERTAIN = 1 - 1e-9

SumOverProcesses = Callable[[np.ndarray], np.ndarray]


class Whitening(NamedTuple):
    """Turns covariates into terms: a 1, then columns that are centred and orthonormal."""

    mean: np.ndarray
    matrix: np.ndarray

    @classmethod
    def of(cls, rows: WeightedRows, total: SumOverProcesses = np.asarray) -> "Whitening":
        shares = rows.weights / total(rows.weights.sum())
        mean = total(shares @ rows.covariates)
        centred = rows.covariates - mean
        covariance = total((centred.T * shares) @ centred)
        # In a part of the table a rare covariate can be constant, and then keeps its scale.
        scale = np.sqrt(np.diag(covariance))
        scale = np.where(scale > 1e-13 * np.abs(mean), scale, 1)
        variances, axes = np.linalg.eigh(covariance / np.outer(scale, scale))
        return cls(mean, axes / np.sqrt(np.where(variances > 1e-12, variances, 1)) / scale[:, None])

    def terms(self, covariates: np.ndarray) -> np.ndarray:
        return np.column_stack([np.ones(len(covariates)), (covariates - self.mean) @ self.matrix])

    @property
    def to_covariates(self) -> np.ndarray:
        """The matrix that takes coefficients of the terms to an intercept and slopes."""
        result = linalg.block_diag(1.0, self.matrix.T)
        result[1:, 0] = -self.mean @ self.matrix
        return result


def standard_errors(
    model: MixtureParameters,
    rows: WeightedRows,
    tally: Tally,
    prior: np.ndarray,
    total: SumOverProcesses,
) -> np.ndarray:
    """Those of the coefficients of all clusters but the first, from the observed information.

    By Louis's identity it is the information if the clusters were known, less the variance of the
    score over each row's posterior. The rates are eliminated by a Schur complement.
    """
    whitening = Whitening.of(rows, total)
    n_clusters, n_terms = len(model.weights), 1 + rows.covariates.shape[1]
    width = model.probs.shape[1] if model.probs.size <= MOST_UNCERTAIN_RATES else 0
    size = n_terms + width
    known = np.zeros((n_clusters * n_terms,) * 2)
    hidden = np.zeros((n_clusters * size,) * 2)
    for part in map(rows.take, batches(len(rows.weights), n_clusters * size)):
        for batch, shares, _ in model.posteriors(part):
            terms = np.repeat(whitening.terms(batch.covariates)[:, None], n_clusters, axis=1)
            membership = np.exp(model.log_membership(batch.covariates))
            known += _variance(terms, membership, batch.weights)
            unsure = np.flatnonzero(shares.max(axis=1) < _CERTAIN)
            scores = terms[unsure]
            if width:
                scores = np.dstack([scores, _residuals(batch.take(unsure), model.probs)])
            hidden += _variance(scores, shares[unsure], batch.weights[unsure])
    information = -total(hidden)
    is_term = np.tile(np.arange(size) < n_terms, n_clusters)
    terms, rates = np.flatnonzero(is_term), np.flatnonzero(~is_term)
    reduced = information[np.ix_(terms, terms)] + total(known)
    if width:
        if_known = _rate_information(model.probs, tally.trials, prior, rows.n_answers)
        scale = 1 / np.sqrt(np.diag(if_known).clip(1e-6))
        of_rates = (information[np.ix_(rates, rates)] + if_known) * np.outer(scale, scale)
        cross = information[np.ix_(terms, rates)] * scale
        reduced -= cross @ linalg.pinvh(of_rates, atol=1e-7) @ cross.T
    variances, axes = np.linalg.eigh(reduced[n_terms:, n_terms:])
    # Along an axis without information, the error is as good as infinite.
    spans = (axes / np.sqrt(variances.clip(1e-12))).reshape(n_clusters - 1, n_terms, len(axes))
    return np.linalg.norm(whitening.to_covariates.T @ spans, axis=2)


def _variance(scores: np.ndarray, probs: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Summed over rows: the covariance of a vector that holds only the drawn cluster's scores."""
    weighted = scores * (probs * weights[:, None])[..., None]
    squares = linalg.block_diag(*(weighted.transpose(1, 2, 0) @ scores.swapaxes(0, 1)))
    means = (scores * probs[..., None]).reshape(len(scores), len(squares))
    return squares - weighted.reshape(means.shape).T @ means


def _residuals(rows: WeightedRows, probs: np.ndarray) -> np.ndarray:
    """The (rows, clusters, columns) scores of the rates' logits."""
    codes = rows.cells.toarray()
    is_seen = codes != MISSING if rows.n_answers is None else item_totals(codes, rows.n_answers)
    return (codes == ONE)[:, None] - is_seen[:, None] * probs


def _rate_information(
    probs: np.ndarray, trials: np.ndarray, prior: np.ndarray, n_answers: np.ndarray | None
) -> np.ndarray:
    """That of the rates' logits if the clusters were known, with the prior's pseudo-rows."""
    sizes = np.ones(probs.shape[1], int) if n_answers is None else n_answers
    items = np.arange(len(sizes)).repeat(sizes)
    pseudo_rows = sum(column_prior(prior, n_answers)) - (2 if n_answers is None else sizes[items])
    blocks = (
        (counts + pseudo_rows)
        * (np.diag(rates) - np.outer(rates, rates) * (items == items[:, None]))
        for rates, counts in zip(probs, trials, strict=True)
    )
    return linalg.block_diag(*blocks)
