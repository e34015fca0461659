"""How usual a text is for its cluster.

An embedding has no room for what the fit never saw: one known word places a text, however many
unknown ones surround it. So a text's words are also compared with those of its cluster.
"""

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from ..model import TextModel
from ..reading import Reading
from ..records import ClusterRecords
from .centers import Assignment

# The match that a text gets without any word of its cluster, where an encoder can vouch for it.
_ENCODER_MATCH = 0.25
# Outliers are at most this share of the fitted texts, and score below this share of their median.
_MOST_OUTLIERS, _SHARE_OF_MEDIAN = 0.05, 0.4


def usualness(
    model: TextModel, records: ClusterRecords, reading: Reading, assigned: Assignment
) -> np.ndarray:
    """From 0 to 1: the cosine with the text's centre, times that with its cluster's words."""
    idf, counts = model.idf, reading.counts
    # Square roots, or a cluster's commonest word would be all that counts.
    profiles = sparse.csr_array(normalize(records.word_texts.sqrt().multiply(idf[None]).tocsr()))
    profiles.sort_indices()
    rows = np.repeat(np.arange(counts.shape[0]), np.diff(counts.indptr))
    weights = (1 + np.log(counts.data)) * idf[counts.indices]
    shared = profiles[assigned.labels[rows].clip(0), counts.indices] if len(rows) else 0
    # An unknown word weighs as much as the rarest known one.
    squares = np.bincount(rows, weights**2, counts.shape[0]) + reading.n_unknown * idf.max() ** 2
    match = np.bincount(rows, weights * shared, counts.shape[0]) / np.sqrt(squares.clip(1e-12))
    if model.features.encoder_width is not None:
        match = _ENCODER_MATCH + (1 - _ENCODER_MATCH) * match
    # No text matches much of a cluster that has many words, and half of that is made up for.
    allowance = _usual_match(records, profiles, idf) ** -0.5
    # Embeddings are centred, so a centre of all texts points nowhere.
    centers = model.partition.centers
    has_direction = (np.linalg.norm(centers, axis=1) > 0) & (len(centers) > 1)
    cosines = np.where(has_direction[assigned.leaves] | (assigned.leaves < 0), assigned.cosines, 1)
    return (match * cosines * allowance[assigned.labels]).clip(0, 1)


def outlier_threshold(scores: np.ndarray, labels: np.ndarray) -> float:
    """The score below which a text fits no cluster, from the fitted texts' scores."""
    # Distinct scores, so that a flood of one text does not set the standard.
    distinct = np.unique(scores[labels >= 0] if labels.max() >= 0 else scores)
    low, median = np.quantile(distinct, [_MOST_OUTLIERS, 0.5], method="lower")
    return float(max(min(low, _SHARE_OF_MEDIAN * median), 1e-6))


def _usual_match(
    records: ClusterRecords, profiles: sparse.csr_array, idf: np.ndarray
) -> np.ndarray:
    """For each cluster, about the mean of its own texts' matches."""
    shared = records.word_texts.multiply(profiles) @ idf
    squares = records.sizes * (records.word_texts @ idf**2)
    return np.divide(shared, np.sqrt(squares), out=np.ones(len(shared)), where=squares > 0)
