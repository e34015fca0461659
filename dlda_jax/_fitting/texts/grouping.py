"""Clusters of any sizes: several partitions are proposed, and the texts' words choose one.

K-means suits equal sizes, but cuts a large subject up and lumps small ones. So the texts are also
cut into small pieces, which are joined under rules that care less and less about size.
"""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ...core._baselines.kmeans import Lloyd
from .merging import Linkage, WordScore, describe_pieces, join
from .partition import directions
from .progress import stage

_STARTS, _CUTS = 4, 2
_PIECES_PER_CLUSTER, _FEWEST_PIECES = 3, 24
_LINKAGES = (Linkage(0, 1), Linkage(2, 1), Linkage(2, 0.7), Linkage(2, 0.5), Linkage(2, 0.3))


class Grouping(NamedTuple):
    """Centres, the cluster that owns each, and each row's centre."""

    centers: np.ndarray
    owners: np.ndarray
    leaves: np.ndarray

    @property
    def labels(self) -> np.ndarray:
        return self.owners[self.leaves]


def find_groups(
    rows: np.ndarray, weighted: sparse.csr_array, n_clusters: int, *, seed: int, verbose: bool
) -> Grouping:
    """`rows` are unit vectors and `weighted` their TF-IDF. Too few directions give fewer groups."""
    score, proposals = WordScore(weighted), _propose(rows, weighted, n_clusters, seed)
    n_proposals = _STARTS + _CUTS * (len(_LINKAGES) + 1)
    with stage("Clustering", n_proposals, "trial", verbose) as bar:

        def judge(proposal: Grouping) -> tuple[int, float]:
            bar.update()
            return proposal.owners.max(), score(proposal.labels)

        return max(proposals, key=judge)


def around(rows: np.ndarray, centers: np.ndarray) -> Grouping:
    """A cluster for each centre that is the nearest one to some row."""
    centers = centers[centers.any(axis=1)] if centers.any() else centers[:1]
    used, leaves = np.unique((rows @ centers.T).argmax(axis=1), return_inverse=True)
    return Grouping(centers[used], np.arange(len(used)), leaves)


def _propose(
    rows: np.ndarray, weighted: sparse.csr_array, n_clusters: int, seed: int
) -> Iterator[Grouping]:
    rng, k_means = np.random.default_rng(seed), Lloyd(rows)
    n_pieces = min(max(_PIECES_PER_CLUSTER * n_clusters, _FEWEST_PIECES), len(rows))
    for _ in range(_STARTS):
        yield around(rows, k_means.from_seeds(rng, n_clusters).centers)
    for _ in range(_CUTS):
        cut = around(rows, k_means.from_seeds(rng, n_pieces).centers)
        pieces = describe_pieces(rows, weighted, cut.leaves)
        n_joins = max(len(cut.owners) - n_clusters, 0)
        for linkage in _LINKAGES:
            groups = next(islice(join(pieces, linkage), n_joins, None))
            joined = cut._replace(owners=np.unique(groups, return_inverse=True)[1])
            if linkage is _LINKAGES[0]:
                start = directions(rows, joined.labels, n_clusters)
                yield around(rows, k_means.from_centers(start).centers)
            yield joined
