"""How usual a text is for its cluster.

An embedding has no room for what the fit never saw: one known word places a text, however many
unknown ones surround it. So a text's words are also compared with those of its cluster.
"""

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from ..._threads import by_batch
from .. import recipe
from ..corpus import has_words
from ..evidence import shuffled
from ..model import TextModel
from ..records import ClusterRecords
from ..repeats import find_repeats
from .centers import Assignment

_CHANCE_ROWS = 1_024


def usualness(
    model: TextModel, counts: sparse.csr_array, n_unknown: np.ndarray, assigned: Assignment
) -> np.ndarray:
    """From 0 to 1: the cosine with the text's centre, times that with its cluster's words."""
    idf, records = model.idf, model.records
    # Square roots, or a cluster's commonest word would be all that counts.
    profiles = sparse.csr_array(normalize(records.word_texts.sqrt().multiply(idf[None]).tocsr()))
    profiles.sort_indices()

    def match_of(batch: slice) -> np.ndarray:
        part, labels = counts[batch], assigned.labels[batch].clip(0)
        rows = np.repeat(np.arange(len(labels)), np.diff(part.indptr))
        weights = (1 + np.log(part.data)) * idf[part.indices]
        shared = profiles[labels[rows], part.indices] if len(rows) else 0
        # An unknown word weighs as much as the rarest known one.
        squares = np.bincount(rows, weights**2, len(labels)) + n_unknown[batch] * idf.max() ** 2
        return np.bincount(rows, weights * shared, len(labels)) / np.sqrt(squares.clip(1e-12))

    match = np.concatenate(by_batch(match_of, counts.shape[0]))
    match = model.least_match + (1 - model.least_match) * match
    # No text matches much of a cluster that has many words, and half of that is made up for.
    allowance = _usual_match(records, profiles, idf) ** -0.5
    # Embeddings are centred, so a centre of all texts points nowhere.
    centers = model.partition.centers
    has_direction = (np.linalg.norm(centers, axis=1) > 0) & (len(centers) > 1)
    cosines = np.where(has_direction[assigned.leaves] | (assigned.leaves < 0), assigned.cosines, 1)
    return (match * cosines * allowance[assigned.labels]).clip(0, 1)


def outlier_threshold(
    model: TextModel, counts: sparse.csr_array, n_unknown: np.ndarray, scores: np.ndarray
) -> float:
    """An outlier fits no better than a usual text of shuffled words, and worse than most texts."""
    rows = find_repeats(counts).first[:_CHANCE_ROWS]
    dealt, width = shuffled(counts[rows], np.random.default_rng(0)), model.features.encoder_width
    embedded = model.embed(dealt, None if width is None else np.zeros((len(rows), width), "f4"))
    by_chance = usualness(model, dealt, n_unknown[rows], model.assign(dealt, embedded))
    # Without an encoder a text with no known word has no score, so with one it has no say.
    scores = scores[has_words(counts)] if counts.nnz else scores
    # Distinct scores, so that a flood of one text does not set the standard.
    distinct = np.unique(scores[scores > 0] if scores.any() else scores)
    low = np.quantile(distinct, recipe.MOST_OUTLIERS, method="lower")
    return float(max(min(low, np.quantile(by_chance, recipe.CHANCE_QUANTILE)), 1e-6))


def _usual_match(
    records: ClusterRecords, profiles: sparse.csr_array, idf: np.ndarray
) -> np.ndarray:
    """For each cluster, about the mean of its own texts' matches."""
    shared = records.word_texts.multiply(profiles) @ idf
    squares = records.sizes * (records.word_texts @ idf**2)
    return np.divide(shared, np.sqrt(squares), out=np.ones(len(shared)), where=squares > 0)
