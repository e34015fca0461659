"""Themes: groups of clusters."""

import numpy as np

from ..._fitting.labels import membership
from .. import recipe
from ..records import ClusterRecords
from ..vectors.embedding import unit_rows
from .joining import Pieces, join
from .score import mean_silhouette

# A later cluster that is no closer than this to any theme is a theme of its own.
_LEAST_COSINE = 0.2


def find_themes(records: ClusterRecords, idf: np.ndarray, n_themes: int | str) -> np.ndarray:
    """Each cluster's theme, numbered by falling size."""
    sizes = records.sizes.clip(1)
    # Square roots, or a cluster's commonest word would be all that counts.
    words = unit_rows(np.sqrt(records.word_texts.toarray(), dtype=np.float32) * idf)
    words = unit_rows(words - sizes @ words / sizes.sum())
    rows = unit_rows(np.hstack([words, recipe.THEME_CENTER_WEIGHT * records.centers]))
    products = rows @ rows.T * np.outer(sizes, sizes)
    joined = join(Pieces(sizes, products, products), 0, recipe.THEME_SIZE_POWER)
    steps = [np.unique(groups, return_inverse=True)[1] for groups in joined]
    if isinstance(n_themes, int):
        themes = steps[max(len(steps) - n_themes, 0)]
    else:
        # A theme should gather several clusters.
        coarse = [one for one in steps if 1 < one.max() + 1 <= max(len(sizes) // 2, 2)] or steps[:1]
        themes = max(coarse, key=lambda one: mean_silhouette(rows, one))
    return np.argsort(np.argsort(-np.bincount(themes, sizes), kind="stable"))[themes]


def nearest_themes(records: ClusterRecords) -> np.ndarray:
    """The themes that clusters have, and one for each cluster that has none yet."""
    themes = records.themes.copy()
    for cluster in np.flatnonzero(themes < 0):
        centers = unit_rows(membership(themes).T @ (records.centers * records.sizes[:, None]))
        cosines = centers @ records.centers[cluster]
        themes[cluster] = cosines.argmax() if cosines.max() > _LEAST_COSINE else len(cosines)
    return themes
