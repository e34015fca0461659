"""The best partition into any number of clusters, among those that joining pieces gives.

K-means suits equal sizes, but cuts a large subject up and lumps small ones. So it only cuts the
texts into pieces. Joining those step by step gives every number, with even or uneven sizes.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from .. import recipe
from .centers import directions
from .joining import describe_pieces, join
from .score import Score

_CUTS, _CUT_ROUNDS, _SEED_CANDIDATES = 3, 12, 4
_PIECES_PER_CLUSTER, _FEWEST_PIECES, _ROWS_PER_PIECE = 2, 48, 4
# Cosine distances below this are float32 rounding.
_SAME_DIRECTION = 1e-6


class Scored(NamedTuple):
    """Unit centres, and whether k-means may go on refining them."""

    score: float
    centers: np.ndarray
    is_even: bool


class Search:
    """`rows` are unit vectors and `weighted` their TF-IDF. It can give up to `most` clusters."""

    def __init__(self, rows: np.ndarray, weighted: sparse.csr_array, most: int, seed: int) -> None:
        rng = np.random.default_rng(seed)
        usual = min(max(_PIECES_PER_CLUSTER * most, _FEWEST_PIECES), len(rows) // _ROWS_PER_PIECE)
        n_pieces = min(max(usual, 3 * most // 2), len(rows))
        cuts = [_cut(rows, n_pieces, rng) for _ in range(_CUTS)]
        pieces = [describe_pieces(rows, weighted, leaves) for leaves in cuts]
        self._rows, self._score, self._cuts = rows, Score(rows, weighted), cuts
        # For each linkage and cut, the pieces' groups: first one group, then two, and so on.
        self._groups = {
            linkage: [[*join(one, *linkage[:2])][::-1] for one in pieces]
            for linkage in recipe.LINKAGES
        }

    def best(self, number: int, *, fewest_rows: int = 1) -> Scored:
        """With fewer clusters, if the rows have fewer directions or a cluster too few rows."""
        found = []
        for (_, _, rounds), by_cut in self._groups.items():
            cuts = []
            for leaves, steps in zip(self._cuts, by_cut, strict=True):
                groups = np.unique(steps[min(number, len(steps)) - 1], return_inverse=True)[1]
                centers, labels = refine(self._rows, groups[leaves], rounds)
                if not (is_large := np.bincount(labels) >= fewest_rows).all():
                    centers, labels = _nearest(self._rows, centers[is_large | ~is_large.any()])
                cuts.append((self._score(labels), centers))
            # One cut's luck should choose neither the linkage nor the number.
            score = float(np.mean([one for one, _ in cuts]))
            found.append(Scored(score, max(cuts, key=lambda cut: cut[0])[1], rounds > 1))
        return max(found, key=lambda candidate: candidate.score)


def _cut(rows: np.ndarray, n_pieces: int, rng: np.random.Generator) -> np.ndarray:
    """K-means from greedy k-means++ seeds. The core's would take longer to compile."""
    distances, columns = np.full(len(rows), 2, rows.dtype), rows.T.copy()
    seeds: list[int] = []
    for draws in rng.random((n_pieces, _SEED_CANDIDATES)):
        cumulative = distances.cumsum()
        drawn = cumulative.searchsorted((1 - draws) * cumulative[-1])
        shortened = (1 - rows[drawn] @ columns).clip(0, distances[None])
        # The first seed is simply drawn, so that cuts differ.
        choice = shortened.sum(axis=1).argmin() if seeds else 0
        distances = shortened[choice]
        seeds.append(drawn[choice])
    return refine(rows, _nearest(rows, rows[seeds])[1], _CUT_ROUNDS)[1]


def refine(rows: np.ndarray, labels: np.ndarray, rounds: int) -> tuple[np.ndarray, np.ndarray]:
    """The centres and labels after some rounds of k-means, which loses no cluster needlessly."""
    n_clusters = labels.max() + 1
    for _ in range(rounds):
        centers, moved = _nearest(rows, directions(rows, labels, n_clusters))
        for _ in range(n_clusters - len(centers)):
            cosines = np.einsum("ij,ij->i", rows, centers[moved])
            if cosines.min() < 1 - _SAME_DIRECTION:
                centers, moved = _nearest(rows, np.vstack([centers, rows[cosines.argmin()]]))
        if np.array_equal(moved, labels):
            break
        labels = moved
    return centers, labels


def _nearest(rows: np.ndarray, centers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The centres that are the nearest to some row, and each row's place among them."""
    centers = centers[centers.any(axis=1)] if centers.any() else centers[:1]
    labels = (rows @ centers.T).argmax(axis=1)
    is_used = np.bincount(labels, minlength=len(centers)) > 0
    return centers[is_used], (np.cumsum(is_used) - 1)[labels]
