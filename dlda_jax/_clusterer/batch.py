"""The last step of a fit, an edit or an update: place the texts, and describe what is new."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse

from .._fitting.labels import membership
from .._table import Table
from .model import TextModel
from .names.describe import count_cluster_words, describe_clusters
from .partition.centers import Assignment, directions
from .partition.outliers import outlier_threshold, usualness
from .partition.themes import find_themes, nearest_themes
from .reading import Reading
from .records import ClusterRecords
from .typical import typical_texts


class Placed(NamedTuple):
    """Each text's cluster, its confidence, its score for being usual, and its features."""

    labels: np.ndarray
    confidence: np.ndarray
    scores: np.ndarray
    embedding: np.ndarray


class Batch(NamedTuple):
    """A model, and what it makes of the texts that it last learned from."""

    model: TextModel
    placed: Placed
    word_texts: sparse.csr_array
    typical: list[tuple[str, ...]]


def place(model: TextModel, reading: Reading) -> Placed:
    embedded = model.embed(reading.counts, reading.encoded)
    return _placement(
        model, reading, embedded, model.assign(reading.counts, embedded, reading.texts)
    )


def record(
    model: TextModel,
    reading: Reading,
    embedded: np.ndarray,
    *,
    lends_words: np.ndarray | None = None,
    n_themes: int | str | None = None,
    verbose: bool = False,
) -> Batch:
    """Count the texts in the records that are blank, and describe what lacks a description.

    With `lends_words` the texts are new, and add to every size. Those that it marks add their
    words too.
    """
    assigned = model.assign(reading.counts, embedded, reading.texts, verbose=verbose)
    labels, n_clusters = assigned.labels, model.partition.n_clusters
    word_texts = count_cluster_words(reading.counts, labels, n_clusters)
    records = _counted(model.records, reading, embedded, labels, word_texts, lends_words)
    weighted = model.weigh(reading.counts)
    describe = partial(
        describe_clusters,
        reading.texts,
        weighted=weighted,
        vocabulary=reading.vocabulary,
        tokenizer=reading.tokenizer,
    )
    records = _described(records, labels, describe)
    if records.theme_names:
        records = _with_themes(records, nearest_themes(records), labels, describe)
    elif n_themes is not None:
        records = _with_themes(records, find_themes(records, model.idf, n_themes), labels, describe)
    model = replace(model, records=records)
    placed = _placement(model, reading, embedded, assigned)
    if model.outlier_threshold is None:
        threshold = outlier_threshold(model, reading.counts, reading.n_unknown, placed.scores)
        model = replace(model, outlier_threshold=threshold)
    typical = typical_texts(reading.texts, weighted, labels, assigned.confidence, n_clusters)
    return Batch(model, placed, word_texts, typical)


def _counted(
    records: ClusterRecords,
    reading: Reading,
    embedded: np.ndarray,
    labels: np.ndarray,
    word_texts: sparse.csr_array,
    lends_words: np.ndarray | None,
) -> ClusterRecords:
    is_blank, n_clusters = records.sizes == 0, len(records.sizes)
    sizes = np.bincount(labels + 1, minlength=n_clusters + 1)[1:]
    if lends_words is None:
        sizes, word_texts = sizes * is_blank, word_texts.multiply(is_blank[:, None])
    else:
        lending = np.where(lends_words | is_blank[labels], labels, -1)
        word_texts = count_cluster_words(reading.counts, lending, n_clusters)
    centers = directions(embedded, labels, n_clusters)
    return replace(
        records,
        sizes=records.sizes + sizes,
        word_texts=sparse.csr_array(records.word_texts + word_texts),
        centers=np.where(is_blank[:, None], centers, records.centers),
        # A cluster that was empty is described anew once it has texts.
        descriptions=[
            None if is_first else old
            for old, is_first in zip(records.descriptions, is_blank & (sizes > 0), strict=True)
        ],
    )


def _described(
    records: ClusterRecords, labels: np.ndarray, describe: Callable[..., Table]
) -> ClusterRecords:
    stale = [cluster for cluster, entry in enumerate(records.descriptions) if entry is None]
    taken = filter(None, records.names)
    table = describe(labels, word_texts=records.word_texts, clusters=stale, taken=taken)
    fresh = {row["cluster"]: {key: row[key] for key in ("name", "words")} for row in table}
    descriptions = [fresh.get(cluster, old) for cluster, old in enumerate(records.descriptions)]
    return replace(records, descriptions=descriptions)


def _with_themes(
    records: ClusterRecords, themes: np.ndarray, labels: np.ndarray, describe: Callable[..., Table]
) -> ClusterRecords:
    names = records.theme_names
    table = describe(
        np.append(themes, -1)[labels],
        word_texts=sparse.csr_array(membership(themes).T @ records.word_texts),
        clusters=[*range(len(names), themes.max() + 1)],
        taken=names,
    )
    return replace(records, themes=themes, theme_names=[*names, *map(str, table["name"])])


def _placement(
    model: TextModel, reading: Reading, embedded: np.ndarray, assigned: Assignment
) -> Placed:
    scores = usualness(model, reading.counts, reading.n_unknown, assigned)
    if model.corrections is not None:
        # The user has said where such a text belongs.
        is_pinned = model.corrections.pins_of(reading.texts) >= 0
        scores[is_pinned] = scores[is_pinned].clip(model.outlier_threshold or 0)
    return Placed(assigned.labels, assigned.confidence, scores, embedded)
