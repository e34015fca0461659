"""Whether the texts form any clusters at all."""

import numpy as np
from scipy import sparse

from .. import recipe
from ..evidence import TESTED_ROWS, structure
from ..repeats import find_repeats
from ..vectors.embedding import unit_rows

_REPEATED_SHARE = 1 / 3
_ENCODED_ROWS, _AXES, _CLOUDS = 512, 16, 16


def has_structure(counts: sparse.csr_array, encoded: np.ndarray | None, seed: int) -> bool:
    """By the texts' words, or else by an encoder's vectors of them."""
    rng, repeats = (
        np.random.default_rng(seed),
        find_repeats(counts, among=np.diff(counts.indptr) > 0),
    )
    # Answers that recur, such as "price", are groups with no need of a second word to show it.
    copies = np.sort(np.bincount(repeats.kind))[:-1]
    if np.sum(copies - 1) > _REPEATED_SHARE * copies.sum():
        return True
    distinct = np.flatnonzero(np.diff(counts.indptr))[repeats.first[:TESTED_ROWS]]
    if structure(counts[distinct], rng) > recipe.STRUCTURE_DEVIATIONS:
        return True
    if encoded is None:
        return False
    rows = encoded[find_repeats(counts, encoded).first[:_ENCODED_ROWS]]
    return _clumping(rows[rows.any(axis=1)], rng) > recipe.STRUCTURE_DEVIATIONS


def _clumping(encoded: np.ndarray, rng: np.random.Generator) -> float:
    """By how many standard deviations vectors lie closer than in normal clouds of their shape."""
    rows = unit_rows(encoded.astype(np.float64))
    left, spreads, _ = np.linalg.svd(rows - rows.mean(axis=0), full_matrices=False)
    n_axes = min(_AXES, len(rows) // 4, int(np.sum(spreads > 1e-6)))
    if n_axes < 1:
        return 0.0

    def distance(axes: np.ndarray) -> float:
        points = axes * spreads[:n_axes]
        lengths = np.square(points).sum(axis=1)
        squares = lengths[:, None] + lengths[None] - 2 * points @ points.T
        # Far enough down the list that a pair of near-copies is no cluster.
        rank = max(len(rows) // 32, 2)
        return float(np.sqrt(np.partition(squares, rank, axis=1)[:, rank].clip(0)).mean())

    clouds = (rng.normal(size=(len(rows), n_axes)) for _ in range(_CLOUDS))
    by_chance = [distance(np.linalg.qr(cloud - cloud.mean(axis=0))[0]) for cloud in clouds]
    return float((np.mean(by_chance) - distance(left[:, :n_axes])) / max(np.std(by_chance), 1e-9))
