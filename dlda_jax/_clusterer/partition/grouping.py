"""Clusters of any sizes, from small pieces of the corpus.

K-means suits equal sizes, but cuts a large subject up and lumps small ones. So the texts are cut
into pieces, which are joined under rules that care more or less about size. The texts' words then
say whether the sizes are unequal.
"""

from itertools import islice
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ...core._baselines.kmeans import Lloyd
from ..progress import stage
from .centers import directions
from .merging import WARD, Linkage, WordScore, describe_pieces, join

_CUTS = 3
_PIECES_PER_CLUSTER, _FEWEST_PIECES = 3, 24
_EVEN = (WARD, Linkage(0, 1.5))
_UNEVEN = (Linkage(2, 1), Linkage(2, 0.7), Linkage(2, 0.5), Linkage(2, 0.3))
# Unequal sizes must gain this much log probability for each text, or they are chance.
_LEAST_GAIN = 0.04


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
    rng, k_means, score = np.random.default_rng(seed), Lloyd(rows), WordScore(weighted)
    n_pieces = min(max(_PIECES_PER_CLUSTER * n_clusters, _FEWEST_PIECES), len(rows))
    joined: dict[Linkage, list[Grouping]] = {linkage: [] for linkage in (*_EVEN, *_UNEVEN)}
    with stage("Clustering", _CUTS, "cut", verbose) as bar:
        for _ in range(_CUTS):
            cut = around(rows, k_means.from_seeds(rng, n_pieces).centers)
            pieces = describe_pieces(rows, weighted, cut.leaves)
            for linkage, found in joined.items():
                groups = next(
                    islice(join(pieces, linkage), max(len(cut.owners) - n_clusters, 0), None)
                )
                found.append(cut._replace(owners=np.unique(groups, return_inverse=True)[1]))
            bar.update()
    # Against Ward's rule on the same pieces, whose ragged edges then cost both sides alike.
    scores = {
        linkage: np.array([sum(score(one.labels)) for one in joined[linkage]])
        for linkage in (WARD, *_UNEVEN)
    }
    best = max(_UNEVEN, key=lambda linkage: scores[linkage].mean())
    if (scores[best] - scores[WARD]).mean() > _LEAST_GAIN:
        return joined[best][scores[best].argmax()]
    starts = [one for linkage in _EVEN for one in joined[linkage]]
    centers = (directions(rows, one.labels, one.owners.max() + 1) for one in starts)
    polished = [around(rows, k_means.from_centers(start, n_pieces).centers) for start in centers]
    return max(polished, key=lambda one: (len(one.owners), score(one.labels).words))


def around(rows: np.ndarray, centers: np.ndarray) -> Grouping:
    """A cluster for each centre that is the nearest one to some row."""
    centers = centers[centers.any(axis=1)] if centers.any() else centers[:1]
    used, leaves = np.unique((rows @ centers.T).argmax(axis=1), return_inverse=True)
    return Grouping(centers[used], np.arange(len(used)), leaves)
