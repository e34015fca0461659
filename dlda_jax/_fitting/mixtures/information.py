"""Covariates of cluster membership: their scale during a fit, and their covariance after it."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ...core.hbbmm._em import Parameters
from . import fitted
from .rows import WeightedRows

# Beyond this many rates their information matrix is too large, and there are no standard errors.
MOST_RATES = 2000
# A row whose cluster is this sure hides no information.
_CERTAIN = 1 - 1e-9
# Log odds this large with an error as large are on their way to infinity.
_SEPARATED = 3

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
        result = _block_diagonal([np.ones((1, 1)), self.matrix.T])
        result[1:, 0] = -self.mean @ self.matrix
        return result


def coefficient_covariance(
    model: Parameters, rows: WeightedRows, tally: fitted.Tally, total: SumOverProcesses
) -> tuple[np.ndarray, np.ndarray]:
    """(clusters, terms, clusters, terms), and which of (reference, cluster, term) are separated.

    By Louis's identity the observed information is that if the clusters were known, less the
    variance of the score over each row's posterior. The items' parameters are eliminated by a Schur
    complement. Sampling weights then take the sandwich form.
    """
    whitening = Whitening.of(rows, total)
    n_clusters, n_terms = model.coefficients.shape
    widths = np.array([n_terms, *(family.width for family in rows.families)])
    known = np.zeros((n_clusters * n_terms,) * 2)
    hidden = np.zeros((n_clusters * widths.sum(),) * 2)
    for weights, prior_shares, shares, scores in _scores(model, rows, whitening):
        known += _variance(scores[..., :n_terms], prior_shares, weights)
        unsure = np.flatnonzero(shares.max(axis=1) < _CERTAIN)
        hidden += _variance(scores[unsure], shares[unsure], weights[unsure])
    places = np.hsplit(np.arange(len(hidden)).reshape(n_clusters, -1), widths.cumsum()[:-1])
    terms, rates = places[0].ravel(), np.concatenate([part.ravel() for part in places[1:]])
    blocks = zip(rows.families, model.items, tally.counts, strict=True)
    if_known = _block_diagonal(
        [part for one, own, n in blocks for part in one.information(own, n.trials, model.prior)]
    )
    basis = sparse.block_diag([family.basis(n_clusters) for family in rows.families], format="csr")
    basis = basis * np.diag(basis.T @ if_known @ basis).clip(1e-6) ** -0.5
    hidden = total(hidden)
    of_rates = basis.T @ (if_known - hidden[np.ix_(rates, rates)]) @ basis
    cross = -hidden[np.ix_(terms, rates)] @ basis
    values, axes = np.linalg.eigh(of_rates)
    # Redundant parameters, and rates at 0 or 1, have no information and no part.
    projection = cross @ (axes / np.where(np.abs(values) > 1e-7, values, np.inf)) @ axes.T
    reduced = total(known) - hidden[np.ix_(terms, terms)] - projection @ cross.T
    variances, axes = np.linalg.eigh(reduced[n_terms:, n_terms:])
    # Along an axis without information, the error is as good as infinite.
    covariance = np.pad(axes / variances.clip(1e-12) @ axes.T, (n_terms, 0))
    to_covariates = np.kron(np.eye(n_clusters), whitening.to_covariates)

    def of_covariates(matrix: np.ndarray) -> np.ndarray:
        return (to_covariates.T @ matrix @ to_covariates).reshape(model.coefficients.shape * 2)

    is_separated = _find_separation(model.coefficients, of_covariates(covariance), rows, total)
    if rows.is_sampled:
        meat, projection = np.zeros_like(known), projection @ basis.T
        for weights, prior_shares, shares, scores in _scores(model, rows, whitening):
            own = scores[..., :n_terms] * (shares - prior_shares)[..., None]
            through_rates = (scores * shares[..., None]).reshape(len(own), -1)[:, rates]
            pulls = (own.reshape(len(own), -1) - through_rates @ projection.T) * weights[:, None]
            meat += pulls.T @ pulls
        covariance = covariance @ total(meat) @ covariance
    return of_covariates(covariance), is_separated


def contrast_variances(covariance: np.ndarray) -> np.ndarray:
    """(reference, cluster, term): that of a cluster's coefficient less the reference's."""
    between, own = np.einsum("rtkt->rkt", covariance), np.einsum("ktkt->kt", covariance)
    return (own[:, None] + own - 2 * between).clip(0)


def _find_separation(
    coefficients: np.ndarray, covariance: np.ndarray, rows: WeightedRows, total: SumOverProcesses
) -> np.ndarray:
    """Where a covariate all but rules a cluster out, so that no finite coefficient is best."""
    shares, values = rows.weights / total(rows.weights.sum()), rows.covariates
    deviations = np.sqrt(total(shares @ (values - total(shares @ values)) ** 2))
    is_indicator = total(((values != 0) & (values != 1)).sum(axis=0)) == 0
    steps = np.append(1, np.where(is_indicator, 1, deviations))
    sizes = np.abs(coefficients - coefficients[:, None])
    is_vague = np.minimum(sizes, np.sqrt(contrast_variances(covariance))) * steps > _SEPARATED
    # An intercept far from the data is large and vague of itself.
    is_vague[..., 0] &= is_vague[..., 1:].any(axis=-1)
    return is_vague


def _scores(
    model: Parameters, rows: WeightedRows, whitening: Whitening
) -> Iterator[tuple[np.ndarray, ...]]:
    """By batch: weights, prior and posterior shares, and each cluster's terms and items' scores."""
    n_clusters = len(model.weights)
    for batch in rows.in_batches(sum(own.size for own in model.items) + model.coefficients.size):
        terms = np.repeat(whitening.terms(batch.covariates)[:, None], n_clusters, axis=1)
        blocks = zip(batch.blocks, model.items, strict=True)
        scores = np.dstack([terms, *(family.scores(own, cells) for (family, cells), own in blocks)])
        prior_shares = fitted.membership(model, batch.covariates)
        yield batch.weights, prior_shares, fitted.probabilities(model, batch), scores


def _variance(scores: np.ndarray, probs: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Summed over rows: the covariance of a vector that holds only the drawn cluster's scores."""
    weighted = scores * (probs * weights[:, None])[..., None]
    squares = _block_diagonal(list(weighted.transpose(1, 2, 0) @ scores.swapaxes(0, 1)))
    means = (scores * probs[..., None]).reshape(len(scores), len(squares))
    return squares - weighted.reshape(means.shape).T @ means


def _block_diagonal(blocks: list[np.ndarray]) -> np.ndarray:
    """Through `scipy.sparse`, since `scipy.linalg` takes a while to import."""
    return sparse.block_diag(blocks).toarray()
