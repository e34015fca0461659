"""MAP expectation-maximisation of any tuple of families.

Parameters may be stacked along leading axes. The E step also runs on the host, on NumPy's arrays.
"""

from typing import Any, NamedTuple

import jax.numpy as jnp

from .._kernels.namespaces import by_halves, lifted, namespace
from ._data import Data, RowBlock, sum_over_blocks
from ._families import Family, ItemCounts

_LEAST_WEIGHT = 1e-30
# With whitened covariates a row's log softmax curves by at most 1/2, so this step cannot descend.
_SAFE_STEP = 2.0


class Parameters(NamedTuple):
    # (..., clusters). A cluster of weight 0 is switched off and stays so.
    weights: Any
    # (..., clusters, width) for each family.
    items: tuple[Any, ...]
    prior: Any
    # (..., clusters, terms): a row's prior probabilities are the softmax of these times its terms.
    coefficients: Any = None


class Expectation(NamedTuple):
    """The sums of an E step."""

    sizes: Any
    counts: tuple[ItemCounts, ...]
    log_likelihood: Any
    # The log-likelihood's gradient in the coefficients.
    gradient: Any


class Scorer(NamedTuple):
    """Parameters in the form that the E step reads."""

    families: tuple[Family, ...]
    tables: tuple[Any, ...]
    log_weights: Any
    coefficients: Any

    @classmethod
    def of(cls, families: tuple[Family, ...], parameters: Parameters) -> "Scorer":
        weights, xp = parameters.weights, namespace(parameters.weights)
        log_weights = xp.where(weights > 0, xp.log(xp.where(weights > 0, weights, 1)), -xp.inf)
        tables = (one.tabulate(own) for one, own in zip(families, parameters.items, strict=True))
        return cls(families, tuple(tables), log_weights[..., None], parameters.coefficients)

    def log_membership(self, terms: Any) -> Any:
        """(..., clusters, rows or 1): the log probabilities before a row's cells are seen."""
        if terms is None or self.coefficients is None:
            return self.log_weights
        xp = namespace(self.coefficients)
        logits = xp.where(self.log_weights > -xp.inf, terms.times(self.coefficients), -xp.inf)
        return logits - _softmax(logits)[1][..., None, :]

    def posterior(self, block: RowBlock) -> tuple[Any, Any]:
        """(..., clusters, rows) probabilities, and the log-likelihoods but for their constants."""
        joint = self.log_membership(block.terms)
        for family, tables, encoded in zip(self.families, self.tables, block.items, strict=True):
            joint = joint + family.log_probability(tables, encoded)
        return _softmax(joint)


def count(families: tuple[Family, ...], block: RowBlock, shares: Any) -> tuple[Any, Any]:
    """The sizes and each family's counts, when the clusters take these shares of the rows."""
    shares = shares * lifted(block.weights[..., None, :], shares)
    pairs = zip(families, block.items, strict=True)
    return shares.sum(axis=-1), tuple(family.count(encoded, shares) for family, encoded in pairs)


def expect(parameters: Parameters, data: Data) -> Expectation:
    """The E step."""

    def on_block(block: RowBlock, scorer: Scorer) -> Expectation:
        shares, log_likelihoods = scorer.posterior(block)
        weights, gradient = lifted(block.weights, log_likelihoods), None
        if block.terms is not None:
            surprise = shares - jnp.exp(scorer.log_membership(block.terms))
            gradient = block.terms.transposed_times(surprise * weights[..., None, :])
        total = (weights * log_likelihoods).sum(axis=-1)
        return Expectation(*count(scorer.families, block, shares), total, gradient)

    return sum_over_blocks(on_block, data, Scorer.of(data._families, parameters))


def maximize(parameters: Parameters, expected: Expectation, data: Data) -> Parameters:
    """The M step. Coefficients have no closed form, so they take one step uphill."""
    n_rows, prior = expected.sizes.sum(axis=-1, keepdims=True), parameters.prior
    weights = jnp.maximum(expected.sizes / n_rows, _LEAST_WEIGHT)
    blocks = zip(data._families, expected.counts, parameters.items, strict=True)
    items = tuple(family.maximize(counts, prior, own) for family, counts, own in blocks)
    coefficients = parameters.coefficients
    if coefficients is not None:
        coefficients += _SAFE_STEP * expected.gradient / n_rows[..., None]
    return Parameters(jnp.where(parameters.weights > 0, weights, 0), items, prior, coefficients)


def log_prior_kernel(parameters: Parameters, data: Data) -> Any:
    """The log prior density, but for its constant."""
    blocks = zip(data._families, parameters.items, strict=True)
    by_cluster = sum(family.log_prior(own, parameters.prior) for family, own in blocks)
    return jnp.where(parameters.weights > 0, by_cluster, 0).sum(axis=-1)


def _softmax(logits: Any) -> tuple[Any, Any]:
    """The probabilities along the clusters, and the log of the sum that they were divided by."""
    xp = namespace(logits)
    highest = by_halves(xp.maximum, logits)
    odds = xp.exp(logits - highest)
    total = by_halves(xp.add, odds)
    return odds / total, (highest + xp.log(total))[..., 0, :]
