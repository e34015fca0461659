"""A whole text fit: count words, learn features, partition them."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from .._table import Table
from .._text.texts import Text
from .._text.wrapping import find_wrapping, unwrap
from .corpus import CountedTexts, count_texts, has_words
from .methods import FindEstimator
from .model import TextModel, known_texts
from .names.describe import auxiliary_note, topics_note
from .partition.choice import selection_note
from .partition.clustering import fit_partition
from .reading import Reading
from .records import ClusterRecords
from .settings import TextSettings
from .steering.seeded import Examples, fit_seeded
from .steering.seeds import Seeds
from .survey import Survey, survey
from .vectors.encoder import Encoded, check_vectors, encode, encode_for_fit
from .vectors.features import Features, fit_features

_COHERENCE_ROWS = 50_000


class TextFit(NamedTuple):
    corpus: CountedTexts
    found: Survey
    selection: Table | None
    notes: tuple[str, ...]


def fit_texts(
    texts: list[Text],
    auxiliary: list[Text],
    settings: TextSettings,
    *,
    method: str,
    seeds: Seeds | None,
    embeddings: Any,
    checkpoint: Any,
    find: FindEstimator,
) -> TextFit:
    if not texts:
        raise ValueError("There are no texts to cluster.")
    _check_enough(len(texts), "texts", settings)
    if checkpoint is not None and settings.method.topics is None:
        raise ValueError("This method has no topic model, and so keeps no checkpoint.")
    if seeds and len(seeds.names) > (most := settings.n_clusters or settings.candidates[-1]):
        raise ValueError(
            f"There are {len(seeds.names)} seeds, but n_clusters allows {most}, and counts the "
            "seeded clusters too."
        )
    settings = settings.resuming(checkpoint)
    wrapping = find_wrapping(texts) if settings.tokenizer.rules.unwraps else None
    texts, set_aside = unwrap(texts, wrapping)
    auxiliary = unwrap(auxiliary, wrapping).texts
    seeds = seeds and replace(seeds, entries=unwrap(seeds.entries, wrapping).texts)
    by_encoder = _encoded(texts, embeddings, settings)
    encoded = None if by_encoder is None else by_encoder.vectors
    seed_vectors = _encoded_seeds(seeds, texts, by_encoder, settings)
    corpus, features = _learn_words(
        texts, auxiliary, checkpoint, find, by_encoder, seeds, seed_vectors, settings
    )
    embedded, notes = (
        features.embed(corpus.short, encoded),
        [*set_aside, *_notes(method, auxiliary, corpus, features)],
    )
    notes += by_encoder.notes if by_encoder else ()
    if seeds is None:
        vectors = None
        partition, selection = fit_partition(
            corpus.short, features, embedded, settings, find, auxiliary=corpus.auxiliary
        )
    else:
        counts = Reading.of(seeds.entries, settings.tokenizer, corpus.vocabulary).counts
        examples = Examples(counts, features.embed(counts, seed_vectors), seeds.owners)
        partition, vectors, selection = fit_seeded(
            corpus, features, embedded, examples, settings, find
        )
        notes.append(seeds.note(known_texts(counts, examples.embedded)))
    if selection is not None:
        notes.append(selection_note(selection, partition.n_clusters))

    model = TextModel(method=method, features=features, partition=partition, added_vectors=vectors)
    embedded = model.add_to(embedded, corpus.short)
    records = ClusterRecords.blank(partition.n_clusters, len(model.idf), embedded.shape[1])
    records = records.named(dict(enumerate(seeds.names if seeds else ())))
    reading = Reading(
        texts=texts,
        tokenizer=settings.tokenizer,
        vocabulary=corpus.vocabulary,
        forms=corpus.forms,
        counts=corpus.short,
    )
    found = survey(model, records, reading, embedded, are_new=True, verbose=settings.verbose)
    corpus = replace(corpus, vocabulary=replace(corpus.vocabulary, wrapping=wrapping))
    return TextFit(corpus, found, selection, tuple(notes))


def _learn_words(
    texts: list[Text],
    auxiliary: list[Text],
    checkpoint: Any,
    find: FindEstimator,
    encoded: Encoded | None,
    seeds: Seeds | None,
    seed_vectors: np.ndarray | None,
    settings: TextSettings,
) -> tuple[CountedTexts, Features]:
    corpus = count_texts(texts, auxiliary, settings)
    if encoded is None:
        _check_enough(has_words(corpus.short).sum(), "texts that have a known word", settings)
    if not settings.method.uses_short and not corpus.auxiliary.nnz:
        raise ValueError("The lda-long method learns from auxiliary texts, but there are none.")
    if seeds is not None:
        counts = Reading.of(seeds.entries, settings.tokenizer, corpus.vocabulary).counts
        seeds.check_known(
            has_words(counts) if seed_vectors is None else known_texts(counts, seed_vectors)
        )
        settings = replace(settings, seed_words=seeds.words(counts))
    features = fit_features(corpus, settings, checkpoint, find)
    if encoded is not None:
        features = features.with_encoder(corpus.short, encoded.vectors, settings)
        features = replace(features, probe=encoded.probe)
    return corpus, features


def _encoded(texts: list[Text], embeddings: Any, settings: TextSettings) -> Encoded | None:
    if embeddings is None and settings.encoder is None:
        return None
    if settings.method.rows != "embedding":
        raise ValueError("This method clusters words alone, so it takes no encoder or embeddings.")
    return encode_for_fit(texts, settings.encoder, embeddings, verbose=settings.verbose)


def _encoded_seeds(
    seeds: Seeds | None, texts: list[Text], encoded: Encoded | None, settings: TextSettings
) -> np.ndarray | None:
    if seeds is None or encoded is None:
        return None
    if settings.encoder is None:
        return seeds.vectors_among(texts, encoded.vectors)
    vectors = encode(
        seeds.entries, settings.encoder, encoded.probe, may_download=True, verbose=False
    )
    return check_vectors(vectors, len(vectors), encoded.vectors.shape[1], "The encoder's result")


def _notes(
    method: str, auxiliary: list[Text], corpus: CountedTexts, features: Features
) -> list[str]:
    notes = [auxiliary_note(method, len(auxiliary), corpus.is_used, corpus.is_related)]
    if features.topic_model is not None:
        some = corpus.short[:: 1 + corpus.short.shape[0] // _COHERENCE_ROWS]
        counts = sparse.vstack([some, corpus.auxiliary], "csr")
        notes.append(topics_note(features.topic_model.topic_word_, counts))
    return notes


def _check_enough(n_texts: int, what: str, settings: TextSettings) -> None:
    if (fewest := settings.fewest_clusters) > n_texts:
        raise ValueError(f"n_clusters={fewest} is more than the {n_texts} {what}.")
