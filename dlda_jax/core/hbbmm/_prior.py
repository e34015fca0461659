"""The constrained empirical Bayes prior: one objective and one set of bounds for every family.

Its gradient needs the counts only one at a time, so it is taken from fine histograms of them, at a
cost that does not grow with the table. The host climbs it by L-BFGS, which compiles nothing, and
the core's traceable functions by Adam.
"""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import jax.numpy as jnp
import jax.scipy.special
import numpy as np
from jax import lax
from jaxtyping import Array, Bool, Float
from scipy import special

from .._kernels.carries import varying_as
from .._kernels.namespaces import namespace

LEAST = 1.01
FREE_BOUNDS = (1e-6, 1e6)
# Neither a - 1 nor b - 1 outweighs this share of an average cluster, or this many rows. A
# heavier prior hides small clusters' rates, and the largest cluster takes their rows.
_MOST_SHARE, _MOST_ROWS = 0.1, 1e4

_BINS_PER_LOG = 64
_N_STEPS, _N_BINS, _TICKS_PER_BIN = 150, 256, 128


class Term(NamedTuple):
    """The log evidence sums factor * (lnΓ(uses · prior + counts) - lnΓ(uses · prior))."""

    factor: Any
    uses: Any
    counts: Any


def constraints(mean_size: Any) -> tuple[Any, Any]:
    return LEAST, 1 + namespace(mean_size).clip(_MOST_SHARE * mean_size, LEAST - 1, _MOST_ROWS)


def lightened(prior: Any) -> Any:
    """For families whose prior only keeps rates off 0: a heavier one is meant for other items."""
    return prior.clip(max=LEAST)


def log_evidence(terms: Iterable[Term], prior: np.ndarray) -> float:
    return sum(_sum(term, special.gammaln, prior) for term in terms)


def fit_on_host(terms: Iterable[Term], bounds: tuple[float, float]) -> np.ndarray:
    from scipy import optimize

    terms = list(terms)
    binned = list(map(_binned_on_host, terms))
    size = terms[0].counts.size

    def loss(log_prior: np.ndarray) -> tuple[float, np.ndarray]:
        prior = np.exp(log_prior)
        return -log_evidence(binned, prior) / size, -_slope(binned, special.digamma, prior) / size

    totals = 1 + sum(term.counts.sum() * np.array(term.uses) for term in terms if term.factor > 0)
    start = np.log(np.clip(totals / totals.sum(), *bounds))
    options = {"ftol": 1e-11, "gtol": 1e-8}
    limits = [np.log(bounds)] * len(start)
    return np.exp(optimize.minimize(loss, start, jac=True, bounds=limits, options=options).x)


def fit_on_device(
    terms: Iterable[Term], is_used: Bool[Array, "clusters features"], bounds: tuple[Any, Any]
) -> Float[Array, " 2"]:
    import optax  # Here, since it takes a while to import and most fits do without.

    binned = [_binned_on_device(term, is_used) for term in terms]
    lowest, highest = (jnp.log(jnp.float32(bound)) for bound in bounds)
    optimizer = optax.adam(optax.cosine_decay_schedule(0.4, _N_STEPS), b1=0.8, b2=0.9)

    def improve(_: Array, carry: tuple[Array, optax.OptState]) -> tuple[Array, optax.OptState]:
        log_prior, optimizer_state = carry
        slope = _slope(binned, jax.scipy.special.digamma, jnp.exp(log_prior))
        updates, optimizer_state = optimizer.update(-slope, optimizer_state)
        moved = optax.apply_updates(log_prior, updates)
        return optax.projections.projection_box(moved, lowest, highest), optimizer_state

    start = jnp.full(2, lowest)
    carry = varying_as((start, optimizer.init(start)), binned, highest)
    return jnp.exp(lax.fori_loop(0, _N_STEPS, improve, carry)[0])


def _sum(term: Term, function: Callable[[Any], Any], prior: Any) -> Any:
    offset = (np.array(term.uses, prior.dtype) * prior).sum()
    return (term.factor * (function(offset + term.counts) - function(offset))).sum()


def _slope(terms: list[Term], digamma: Callable[[Any], Any], prior: Any) -> Any:
    """The log evidence's gradient in the prior's logarithm."""
    return prior * sum(_sum(one, digamma, prior) * np.array(one.uses, prior.dtype) for one in terms)


def _binned_on_host(term: Term) -> Term:
    """With the mean of the counts in each used bin of a logarithmic scale."""
    counts = term.counts.ravel().clip(0)
    bins = (np.log1p(counts) * _BINS_PER_LOG).astype(np.intp)
    repeats = np.bincount(bins)
    used = np.flatnonzero(repeats)
    means = np.bincount(bins, counts)[used] / repeats[used]
    return Term(term.factor * repeats[used], term.uses, means)


def _binned_on_device(term: Term, is_used: Bool[Array, "clusters features"]) -> Term:
    """The same with a fixed number of bins, and with each one's share of the cells."""
    step = jnp.log1p(jnp.maximum(term.counts.max(), 1)) / (_N_BINS - 1)
    positions = jnp.log1p(term.counts) / step
    bins = jnp.where(is_used, jnp.round(positions).astype(jnp.int32), _N_BINS)
    where = (jnp.arange(len(bins))[:, None], bins)
    # Whole numbers add up alike in any order, which a GPU's scattered floats do not.
    ticks = jnp.round((positions - bins) * _TICKS_PER_BIN).astype(jnp.int32)
    empty = jnp.zeros((len(bins), _N_BINS), jnp.int32)
    sizes, offsets = (
        empty.at[where].add(values, mode="drop").sum(axis=0, dtype=jnp.float32)
        for values in (1, ticks)
    )
    means = jnp.arange(_N_BINS) + offsets / (_TICKS_PER_BIN * jnp.maximum(sizes, 1))
    shares = sizes / jnp.maximum(is_used.sum(), 1)
    return Term(term.factor * shares, term.uses, jnp.expm1(means * step))
