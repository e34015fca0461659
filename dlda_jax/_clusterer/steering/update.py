"""Learning from further texts, at a cost that follows their number.

No old centre moves, and no old word moves within the old dimensions, so old texts stay where they
are. New words are placed among those dimensions, and each new subject gets one of its own.
"""

from dataclasses import replace

import numpy as np
from scipy import sparse

from ..._fitting.labels import membership, renumber_by_size
from ..model import TextModel
from ..partition.centers import directions
from ..reading import Reading
from ..records import ClusterRecords
from ..survey import Survey, survey
from ..vectors.embedding import RECIPE
from .subjects import find_subjects

# The lengths, beside a text's features of 1, of a new word's vector and of a subject's usual text.
_NEW_WORD_WEIGHT, _SUBJECT_WEIGHT = 0.5, 1.7
# Imagined texts of no subject, which keep a rare word from deciding.
_DOUBT = 2
_ROUNDS = 3


def update(model: TextModel, records: ClusterRecords, reading: Reading, seed: int) -> Survey:
    """`reading` is from `Reading.learning`."""
    if not reading.texts:
        raise ValueError("There are no texts to learn from.")
    counts, n_old_words = reading.counts, len(model.idf)
    features = model.features.embed(counts[:, : len(model.features.idf)], reading.encoded)
    embedded = model.add_to(features, counts[:, :n_old_words])
    labels = model.assign(counts[:, :n_old_words], embedded).labels
    model = _place_new_words(model, counts, embedded, records.sizes.sum())
    records = records.widened(counts.shape[1], embedded.shape[1])
    subjects = find_subjects(records, model.weigh(counts), labels, np.random.default_rng(seed))
    model = _open_clusters(model, records, counts, features, subjects)
    embedded = model.add_to(features, counts)
    records = records.moved(np.arange(len(records.sizes)), model.partition.n_clusters)
    records = records.widened(counts.shape[1], embedded.shape[1])
    return survey(model, records, reading, embedded, are_new=True)


def _open_clusters(
    model: TextModel,
    records: ClusterRecords,
    counts: sparse.csr_array,
    features: np.ndarray,
    subjects: np.ndarray,
) -> TextModel:
    """In each round the subjects' words follow their texts, and then the texts their words."""
    present, before, n_rounds = counts.sign(), records.word_texts.sum(axis=0), 0
    weighted = model.weigh(counts)
    while subjects.max() >= 0:
        inside = (present.T @ membership(subjects)).toarray()
        # The share of all texts so far with the word that are the subject's.
        shares = inside / (present.sum(axis=0) + before + _DOUBT)[:, None]
        lengths = (membership(subjects).T @ weighted).multiply(shares.T**2).sum(axis=1)
        axes = _SUBJECT_WEIGHT * shares**2 * np.bincount(subjects + 1)[1:] / lengths
        vectors = np.hstack([np.asarray(model.added_vectors), axes], dtype=np.float32)
        opened = replace(model, added_vectors=vectors)
        embedded = opened.add_to(features, counts)
        centers = directions(embedded, subjects, inside.shape[1])
        opened = replace(opened, partition=model.partition.with_clusters(centers))
        taken = (opened.assign(counts, embedded).labels - len(records.sizes)).clip(-1)
        subjects, n_rounds = renumber_by_size(taken, len(centers))[0], n_rounds + 1
        # A subject that has lost all its texts needs one more round, without it.
        if n_rounds >= _ROUNDS and subjects.max() + 1 == len(centers):
            return opened
    return model


def _place_new_words(
    model: TextModel, counts: sparse.csr_array, embedded: np.ndarray, n_before: int
) -> TextModel:
    """Each lies where its texts do, and counts for less the more they disagree."""
    n_old_words = len(model.idf)
    n_texts = counts[:, n_old_words:].sign().sum(axis=0)
    idf = np.log((1 + n_before + len(embedded)) / (1 + n_texts)) + 1
    added_idf = np.append(model.idf[len(model.features.idf) :], idf).astype(np.float32)
    model = replace(model, added_idf=added_idf)
    new = model.weigh(counts)[:, n_old_words:]
    means = new.T @ embedded / (new.sum(axis=0)[:, None] + RECIPE.shrinkage)
    means *= _NEW_WORD_WEIGHT * np.linalg.norm(means, axis=1, keepdims=True) ** RECIPE.sharpness
    old = model.added_vectors
    old = np.zeros((n_old_words, embedded.shape[1])) if old is None else old
    return replace(model, added_vectors=np.vstack([old, means], dtype=np.float32))
