"""Learning from further texts, at a cost that follows their number.

No old centre moves, and no old word moves within the old dimensions, so old texts stay where they
are. New words are placed among those dimensions, and each new subject gets one of its own.
"""

from dataclasses import replace

import numpy as np
from scipy import sparse

from ..._fitting.labels import membership, renumber_by_size
from .. import recipe
from ..batch import Batch, record
from ..model import TextModel
from ..partition.centers import directions
from ..partition.outliers import usualness
from ..reading import Reading
from ..vectors.embedding import agreed_means
from .new_subjects import find_subjects, find_surge

# Imagined texts of no subject, which keep a rare word from deciding.
_DOUBT = 2
_ROUNDS = 6


def update(model: TextModel, reading: Reading, seed: int) -> Batch:
    """`reading` has the batch's new words in its vocabulary."""
    if not reading.texts:
        raise ValueError("There are no texts to learn from.")
    old_counts = reading.counts[:, : len(model.idf)]
    features = model.features.embed(old_counts[:, : len(model.features.idf)], reading.encoded)
    embedded = model.add_to(features, old_counts)
    assigned = model.assign(old_counts, embedded, reading.texts)
    n_unknown = reading.n_unknown + reading.counts.sum(axis=1) - old_counts.sum(axis=1)
    scores = usualness(model, old_counts, n_unknown, assigned)

    surge, reading = find_surge(model, reading, assigned.labels, scores)
    counts = reading.counts
    model = replace(model, vocabulary=reading.vocabulary, tally=surge.tally)
    model = _place_new_words(model, counts, embedded)
    subjects = find_subjects(model, counts, surge, np.random.default_rng(seed))
    model = _open_clusters(model, reading, features, subjects)
    embedded = model.add_to(features, counts)
    records = model.records.extended(model.partition.n_clusters, counts.shape[1], embedded.shape[1])
    model = replace(model, records=records, tally=surge.settled(counts, subjects))
    # Outliers would teach a cluster their words, and their subject would then pass for it.
    fits = scores >= (model.outlier_threshold or 0)
    return record(model, reading, embedded, lends_words=fits & ~surge.is_suspect)


def _open_clusters(
    model: TextModel, reading: Reading, features: np.ndarray, subjects: np.ndarray
) -> TextModel:
    """In each round the subjects' words follow their texts, and then the texts their words."""
    counts, records, n_rounds = reading.counts, model.records, 0
    present, before = counts.sign(), records.word_texts.sum(axis=0)
    weighted = model.weigh(counts)
    while subjects.max() >= 0:
        inside = (present.T @ membership(subjects)).toarray()
        # The share of all texts so far with the word that are the subject's.
        shares = inside / (present.sum(axis=0) + before + _DOUBT)[:, None]
        lengths = (membership(subjects).T @ weighted).multiply(shares.T**2).sum(axis=1)
        axes = recipe.SUBJECT_WEIGHT * shares**2 * np.bincount(subjects + 1)[1:] / lengths
        vectors = np.hstack([np.asarray(model.added_vectors), axes], dtype=np.float32)
        opened = replace(model, added_vectors=vectors)
        embedded = opened.add_to(features, counts)
        centers = directions(embedded, subjects, inside.shape[1])
        opened = replace(opened, partition=model.partition.with_clusters(centers))
        taken = (opened.assign(counts, embedded, reading.texts).labels - len(records.sizes)).clip(
            -1
        )
        subjects, n_rounds = renumber_by_size(taken, len(centers))[0], n_rounds + 1
        # A subject that has lost all its texts needs one more round, without it.
        if n_rounds >= _ROUNDS and subjects.max() + 1 == len(centers):
            return opened
    return model


def _place_new_words(model: TextModel, counts: sparse.csr_array, embedded: np.ndarray) -> TextModel:
    """Each lies where its texts do, and counts for less the more they disagree."""
    n_old_words, n_before = len(model.idf), model.records.sizes.sum()
    n_texts = counts[:, n_old_words:].sign().sum(axis=0)
    idf = np.log((1 + n_before + len(embedded)) / (1 + n_texts)) + 1
    added_idf = np.append(model.idf[len(model.features.idf) :], idf).astype(np.float32)
    model = replace(model, added_idf=added_idf)
    means = recipe.NEW_WORD_WEIGHT * agreed_means(model.weigh(counts)[:, n_old_words:], embedded)
    old = model.added_vectors
    old = np.zeros((n_old_words, embedded.shape[1])) if old is None else old
    records = model.records.extended(len(model.records.sizes), counts.shape[1], embedded.shape[1])
    return replace(model, records=records, added_vectors=np.vstack([old, means], dtype=np.float32))
