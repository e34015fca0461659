"""Cluster numbers, which go by falling size everywhere."""

import numpy as np


def renumber_by_size(labels: np.ndarray, n_clusters: int) -> tuple[np.ndarray, np.ndarray]:
    """The labels numbered by falling size, and the old number of each new cluster.

    Index any per-cluster array with the second result to bring it into the new order. Clusters
    of equal size keep their order, empty ones come last, and -1 stays -1.
    """
    labels = np.asarray(labels)
    sizes = np.bincount(labels[labels >= 0], minlength=n_clusters)
    order = np.argsort(-sizes, kind="stable")
    return np.append(np.argsort(order), -1)[labels], order
