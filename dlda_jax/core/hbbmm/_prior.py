"""The constrained empirical Bayes prior, for the host and the device alike.

Its derivatives need the counts only one at a time, so Newton's method takes them from fine
histograms, at a cost that does not grow with the table.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

import jax.numpy as jnp
import jax.scipy.special
import numpy as np
from jax import lax
from jaxtyping import Array, Bool, Float
from scipy import special

from .._kernels.namespaces import namespace
from .._kernels.staging import varying

LEAST = 1.01
FREE_BOUNDS = (1e-6, 1e6)
# Neither a - 1 nor b - 1 outweighs this share of an average cluster, or this many rows. A
# heavier prior hides small clusters' rates, and the largest cluster takes their rows.
_MOST_SHARE, _MOST_ROWS = 0.1, 1e4

_BINS_PER_LOG = 64
_N_BINS, _TICKS_PER_BIN = 256, 128
_MOST_STEPS, _SETTLED = 40, 1e-6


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
    def of(factor: Any, uses: Any, counts: Any) -> float:
        offset = prior @ uses
        return factor * (special.gammaln(offset + counts) - special.gammaln(offset)).sum()

    return sum(of(*term) for term in terms)


def fit_on_host(terms: Iterable[Term], bounds: tuple[float, float]) -> np.ndarray:
    """In float64, and without compiling anything."""
    binned = list(map(_binned_on_host, terms))
    joined, limits = _joined(binned), np.log(bounds)
    logs = np.zeros(2).clip(*limits)
    for _ in range(_MOST_STEPS):
        logs, last = _newton_step(logs, joined, limits, special), logs
        if np.abs(logs - last).max() < _SETTLED:
            break
    return np.exp(logs[: len(binned[0].uses)])


def fit_on_device(
    terms: Iterable[Term], is_used: Bool[Array, "clusters features"], bounds: tuple[Any, Any]
) -> Float[Array, " 2"]:
    joined = _joined([_binned_on_device(term, is_used) for term in terms])
    limits = jnp.log(jnp.array(bounds, jnp.float32))

    def improve(_: Array, logs: Array) -> Array:
        return _newton_step(logs, joined, limits, jax.scipy.special)

    start = varying(jnp.full(2, limits[0]), joined, limits)
    return jnp.exp(lax.fori_loop(0, _MOST_STEPS, improve, start))


def _joined(terms: list[Term]) -> Term:
    """All bins in one row, with (2, bins) uses. A prior of one number leaves the second unused."""
    xp = namespace(terms[0].counts)
    uses = [
        np.tile(np.array([*one.uses, 0][:2], np.float32), (len(one.counts), 1)) for one in terms
    ]
    factors, counts = (xp.concatenate([one[place] for one in terms]) for place in (0, 2))
    return Term(factors, np.vstack(uses).T, counts)


def _newton_step(logs: Any, term: Term, limits: Any, functions: Any) -> Any:
    """Uphill in the prior's logarithms, by at most 1, and within their limits."""
    xp = namespace(logs)
    parts = term.uses * xp.exp(logs)[:, None]
    offsets = parts.sum(axis=0)
    ends = xp.stack([offsets + term.counts, offsets])
    first, second = (
        (term.factor * (values[0] - values[1]))[None]
        for values in (functions.digamma(ends), functions.polygamma(1, ends))
    )
    slopes = (parts * first).sum(axis=1)
    is_free = xp.where(slopes > 0, logs < limits[1], logs > limits[0]) & (slopes != 0)
    own = xp.where(is_free, -slopes - (parts**2 * second).sum(axis=1), 1)
    cross = xp.where(is_free.all(), -(parts[0] * parts[1] * second[0]).sum(), 0)
    # Where the evidence curves upwards, turn its curvature round.
    least = own.mean() - xp.hypot((own[0] - own[1]) / 2, cross)
    own = own + 2 * xp.maximum(-least, 0) + 1e-12
    slopes = xp.where(is_free, slopes, 0)
    steps = (own[::-1] * slopes - cross * slopes[::-1]) / xp.maximum(own.prod() - cross**2, 1e-30)
    return xp.clip(logs + steps / xp.maximum(xp.abs(steps).max(), 1), limits[0], limits[1])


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
