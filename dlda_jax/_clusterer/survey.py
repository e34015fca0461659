"""The last step of a fit, an edit or an update: assign the texts, and describe what is new."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from .model import TextModel
from .names.describe import count_cluster_words, describe_clusters
from .partition.centers import directions
from .partition.novelty import usualness
from .reading import Reading
from .records import ClusterRecords, description


class Assessment(NamedTuple):
    """Each text's cluster, its confidence, its score for being usual, and its features."""

    labels: np.ndarray
    confidence: np.ndarray
    scores: np.ndarray
    embedding: np.ndarray


class Survey(NamedTuple):
    model: TextModel
    records: ClusterRecords
    texts: Assessment
    # Of these texts alone.
    word_texts: sparse.csr_array


def assess(model: TextModel, records: ClusterRecords, reading: Reading) -> Assessment:
    embedded = model.embed(reading.counts, reading.encoded)
    assigned = model.assign(reading.counts, embedded)
    scores = usualness(model, records, reading, assigned)
    return Assessment(assigned.labels, assigned.confidence, scores, embedded)


def survey(
    model: TextModel,
    records: ClusterRecords,
    reading: Reading,
    embedded: np.ndarray,
    *,
    are_new: bool,
    verbose: bool = False,
) -> Survey:
    """Texts that `are_new` count in every record; others only in records that have none yet."""
    assigned = model.assign(reading.counts, embedded, verbose=verbose)
    labels, n_clusters = assigned.labels, len(records.sizes)
    word_texts = count_cluster_words(reading.counts, labels, n_clusters)
    is_blank = records.sizes == 0
    is_counted = is_blank | are_new
    records = replace(
        records,
        sizes=records.sizes + is_counted * np.bincount(labels + 1, minlength=n_clusters + 1)[1:],
        word_texts=sparse.csr_array(records.word_texts + word_texts.multiply(is_counted[:, None])),
        centers=np.where(
            is_blank[:, None], directions(embedded, labels, n_clusters), records.centers
        ),
    )
    # A cluster that was empty is described anew once it has texts.
    is_stale = np.array([entry is None for entry in records.descriptions])
    is_stale |= is_blank & (records.sizes > 0)
    names = zip(records.names, records.given_names, is_stale, strict=True)
    table = describe_clusters(
        reading.texts,
        labels,
        weighted=model.weigh(reading.counts),
        confidence=assigned.confidence,
        word_texts=records.word_texts,
        vocabulary=reading.vocabulary,
        tokenizer=reading.tokenizer,
        clusters=np.flatnonzero(is_stale).tolist(),
        taken=[name for name, given, stale in names if given or not stale],
    )
    fresh = {row["cluster"]: description(row) for row in table}
    records = replace(
        records, descriptions=[fresh.get(at, old) for at, old in enumerate(records.descriptions)]
    )
    scores = usualness(model, records, reading, assigned)
    texts = Assessment(labels, assigned.confidence, scores, embedded)
    return Survey(model, records, texts, word_texts)
