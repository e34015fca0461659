"""Cluster numbers, which go by falling size everywhere."""

from collections.abc import Callable

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse


def renumber_by_size(labels: np.ndarray, n_clusters: int) -> tuple[np.ndarray, np.ndarray]:
    """The labels numbered by falling size, and the old number of each new cluster.

    Index any per-cluster array with the second result to bring it into the new order. Clusters
    of equal size keep their order, empty ones come last, and -1 stays -1.
    """
    labels = np.asarray(labels)
    sizes = np.bincount(labels[labels >= 0], minlength=n_clusters)
    order = np.argsort(-sizes, kind="stable")
    return np.append(np.argsort(order), -1)[labels], order


def sort_by_size(parameters: np.ndarray, assign: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """The clusters' rows of `parameters` by falling size under `assign`; zeros for empty ones.

    A tied row goes to the first cluster, so sorting can change the sizes, and is repeated.
    """
    for _ in range(len(parameters)):
        labels, order = renumber_by_size(assign(parameters), len(parameters))
        parameters = parameters[order]
        parameters[labels.max(initial=0) + 1 :] = 0
        if (order == np.arange(len(order))).all():
            break
    return parameters


def membership(
    labels: np.ndarray, n_clusters: int | None = None, dtype: DTypeLike = float
) -> sparse.csr_array:
    """The (rows, clusters) matrix with a 1 for each label but -1."""
    is_member, ends = labels >= 0, np.zeros(len(labels) + 1, np.int32)
    np.cumsum(is_member, out=ends[1:])
    shape = (len(labels), labels.max() + 1 if n_clusters is None else n_clusters)
    return sparse.csr_array((np.ones(ends[-1], dtype), labels[is_member], ends), shape=shape)
