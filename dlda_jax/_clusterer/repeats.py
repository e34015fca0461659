"""Which texts repeat each other, in an order that does not depend on the input's."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

_FEW_TEXTS = 12
FEWEST_IN_CLUSTER = 3


class Repeats(NamedTuple):
    """One row of each kind, and for every row the place of its kind there."""

    first: np.ndarray
    kind: np.ndarray

    def in_input_order(self) -> "Repeats":
        return Repeats(np.sort(self.first), np.argsort(np.argsort(self.first))[self.kind])

    def weights(self) -> np.ndarray:
        """For each kind, the square root of its copies against those of a usual kind."""
        copies = np.bincount(self.kind)
        return np.maximum(np.sqrt(copies / np.median(copies)).round(), 1).astype(int)

    def every_row(self) -> np.ndarray:
        n_rows = len(self.kind)
        return np.sort(self.kind * n_rows + np.arange(n_rows)) % max(n_rows, 1)


def find_repeats(
    counts: sparse.csr_array, vectors: np.ndarray | None = None, *, among: np.ndarray | None = None
) -> Repeats:
    """Rows repeat if their words and `vectors` are the same. Rows are numbered within `among`."""
    rng = np.random.default_rng(0)
    # Two kinds share a sum of random 64-bit numbers too rarely to matter.
    keys = counts.astype(np.uint64) @ rng.integers(2**64, size=counts.shape[1], dtype=np.uint64)
    if vectors is not None:
        bits = np.ascontiguousarray(vectors, np.float32).view(np.uint32)
        factors = rng.integers(2**64, size=bits.shape[1], dtype=np.uint64)
        # Unlike @, this makes no 64-bit copy of the table.
        keys += np.einsum("ij,j->i", bits, factors)
    keys = keys if among is None else keys[among]
    # np.unique would take a stable sort, which is several times as slow.
    order, is_first = np.argsort(keys), np.ones(len(keys), bool)
    is_first[1:] = np.diff(keys[order]) != 0
    kind = np.empty_like(order)
    kind[order] = np.cumsum(is_first) - 1
    return Repeats(np.minimum.reduceat(order, np.flatnonzero(is_first)), kind)


def sample_to_partition(repeats: Repeats, size: int, seed: int) -> np.ndarray:
    """At most `size` rows, in which a text weighs the square root of its copies.

    So a flood of one text can have a cluster to itself, but cannot shape the others.
    """
    copies, weights = np.bincount(repeats.kind), repeats.weights()
    if len(copies) <= _FEW_TEXTS:
        # So few cannot show subjects, and each that recurs may be one.
        weights = np.maximum(weights, np.minimum(copies, FEWEST_IN_CLUSTER))
    rows = np.repeat(repeats.first, weights)
    if len(rows) <= size:
        return rows
    return rows[np.sort(np.random.default_rng(seed).choice(len(rows), size, replace=False))]
