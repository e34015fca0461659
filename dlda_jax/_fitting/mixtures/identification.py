"""Whether a table's items can tell a number of clusters apart at all, however many rows it has."""

import math

import numpy as np

from ...core.hbbmm._em import Parameters
from ...core.hbbmm._families import Family
from . import fitted
from .rows import WeightedRows

# Beyond this many parameters, only their number and that of the items are looked at.
_MOST_TESTED = 400


def n_parameters(families: tuple[Family, ...], n_clusters: int, n_covariates: int = 0) -> int:
    of_items = sum(family.n_parameters(n_clusters) for family in families)
    return of_items + (n_clusters - 1) * (1 + n_covariates)


def n_patterns(families: tuple[Family, ...]) -> float:
    """The cells of the items' contingency table: infinite with numeric items, or past counting."""
    return math.prod(float(size) for family in families for size in family.n_values.tolist())


def has_enough_patterns(families: tuple[Family, ...], n_clusters: int) -> bool:
    return n_parameters(families, n_clusters) < n_patterns(families)


def is_identified(families: tuple[Family, ...], n_clusters: int) -> bool:
    """By the items alone: what only covariates would identify rests wholly on their logits."""
    sizes = np.concatenate([family.n_values for family in families])
    if n_clusters == 1 or np.isinf(sizes).any() or _meets_kruskal(sizes, n_clusters):
        return True
    if not has_enough_patterns(families, n_clusters):
        return False
    if n_parameters(families, n_clusters) > _MOST_TESTED:
        return bool(np.count_nonzero(sizes > 1) > 2)
    return _has_full_rank(families, n_clusters)


def _meets_kruskal(sizes: np.ndarray, n_clusters: int) -> bool:
    """The sufficient condition of Allman, Matias and Rhodes (2009), on three groups of items."""
    patterns = [1, 1, 1]
    for size in np.sort(sizes)[::-1][:200].tolist():
        patterns.sort()
        patterns[0] = min(patterns[0] * size, n_clusters)
    return sum(patterns) >= 2 * n_clusters + 2


def _has_full_rank(families: tuple[Family, ...], n_clusters: int) -> bool:
    """Whether the information matrix is regular at parameters drawn at random."""
    rng, size = np.random.default_rng(0), n_parameters(families, n_clusters)
    items = tuple(family.random_start((1, n_clusters), rng)[0] for family in families)
    answers = (rng.integers(one.n_values, size=(30 * size, len(one.n_values))) for one in families)
    cells = tuple(one.to_cells(own) for one, own in zip(families, answers, strict=True))
    rows = WeightedRows(families, cells, np.ones(30 * size), np.empty((30 * size, 0))).distinct()
    weights = np.full(n_clusters, 1 / n_clusters)
    shares = fitted.probabilities(Parameters(weights, items, None), rows)
    scores = [shares - weights]
    for (family, own), parameters in zip(rows.blocks, items, strict=True):
        weighted = family.scores(parameters, own) * shares[..., None]
        scores.append(weighted.reshape(len(shares), -1) @ family.basis(n_clusters))
    return bool(np.linalg.matrix_rank(np.hstack(scores), rtol=1e-11) >= size)
