"""How many clusters the texts have."""

from collections import defaultdict

import numpy as np
from scipy import sparse

from ..._fitting.labels import membership
from ..._table import Table
from ...core._baselines.kmeans import Lloyd
from ..progress import stage
from .centers import directions
from .grouping import around
from .merging import WARD, describe_pieces, join

_GRID = (*range(2, 13), 14, 16, 18, 20, 22, 25, 28, 32, 36, 42, 48, 56, 64, 80, 96, 128)
_CUTS, _FEWEST_PIECES = 3, 64
_FEW_CLUSTERS = 10
# A rival scores within this of the best, and its number differs by at least this factor.
_CLOSE_SCORE, _DISTINCT_RATIO, _MOST_RIVALS = 0.02, 1.2, 3


def choose_n_clusters(
    rows: np.ndarray, weighted: sparse.csr_array, allowed: range, *, seed: int, verbose: bool
) -> tuple[int, Table]:
    """The number with the best score, and the table of those tried.

    The score is s - (1 - s) / min(k, 10) for the mean silhouette s of k clusters. The silhouette
    alone favours two or three clusters whenever the subjects fall into broad families; the
    penalty removes that, and vanishes where a few clusters are truly apart. One cut into pieces,
    joined step by step, gives every k, and the mean of a few cuts steadies the curve.
    """
    candidates = _candidates(allowed, len(rows))
    n_pieces = min(max(candidates[-1] * 3 // 2, _FEWEST_PIECES), len(rows))
    rng, k_means = np.random.default_rng(seed), Lloyd(rows)
    found = defaultdict(list)
    with stage("Choosing the number", _CUTS, "cut", verbose) as bar:
        for _ in range(_CUTS):
            leaves = around(rows, k_means.from_seeds(rng, n_pieces).centers).leaves
            steps = join(describe_pieces(rows, weighted, leaves), WARD)
            for k, groups in zip(range(leaves.max() + 1, 0, -1), steps, strict=True):
                if k in candidates:
                    labels = np.unique(groups, return_inverse=True)[1][leaves]
                    labels = around(rows, directions(rows, labels, k)).leaves
                    found[k].append(mean_silhouette(rows, labels))
            bar.update()
    scores: dict[int, float] = {}
    for k in sorted(found):
        # Far beyond the best so far, clusters of a few near-copies would score well again.
        if k <= 4 * max(scores, key=scores.__getitem__, default=k) + 20:
            silhouette = float(np.mean(found[k]))
            scores[k] = silhouette - (1 - silhouette) / min(k, _FEW_CLUSTERS)
    scores = scores or {int(leaves.max()) + 1: 0.0}
    table = Table({"n_clusters": list(scores), "score": list(scores.values())})
    return max(scores, key=scores.__getitem__), table


def selection_note(selection: Table, n_clusters: int) -> str:
    """Names the numbers that scored nearly as well and would give another picture."""
    numbers, scores = selection["n_clusters"], selection["score"]
    named = [n_clusters]
    for at in np.argsort(-scores, kind="stable"):
        is_distinct = np.abs(np.log(numbers[at] / np.array(named))).min() >= np.log(_DISTINCT_RATIO)
        if is_distinct and scores[at] >= scores.max() - _CLOSE_SCORE:
            named.append(int(numbers[at]))
    rivals = " or ".join(map(str, sorted(named[1 : 1 + _MOST_RIVALS])))
    ending = f"; {rivals} would fit nearly as well." if rivals else "."
    return f"The number of clusters was chosen from the data{ending}"


def mean_silhouette(rows: np.ndarray, labels: np.ndarray) -> float:
    """By cosine distance, for unit rows. Cluster sums make it linear in the rows, where
    scikit-learn's is quadratic."""
    sizes = np.bincount(labels).astype(rows.dtype)
    if len(sizes) == 1:
        return 0.0
    own = (np.arange(len(rows)), labels)
    totals = rows @ (membership(labels).astype(rows.dtype).T @ rows).T
    within = 1 - (totals[own] - 1) / np.maximum(sizes[labels] - 1, 1)
    distances = 1 - totals / sizes
    distances[own] = np.inf
    nearest = distances.min(axis=1)
    silhouettes = (nearest - within) / np.maximum(np.maximum(within, nearest), 1e-6)
    return float(np.where(sizes[labels] > 1, silhouettes, 0).mean())


def _candidates(allowed: range, n_rows: int) -> list[int]:
    """Every number of a short range, and a grid over a long one; two rows a cluster at least."""
    lowest, highest = allowed[0], max(min(allowed[-1], n_rows // 2), allowed[0])
    if highest - lowest < len(_GRID):
        return [*range(lowest, highest + 1)]
    larger = (round(_GRID[-1] * 1.2**step) for step in range(1, 30))
    return sorted({lowest, highest, *(k for k in (*_GRID, *larger) if lowest < k < highest)})
