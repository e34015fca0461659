"""A whole text fit: count words, learn features, partition them."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from .._fitting.checkpoint import OtherRunError
from .._table import Table
from .._text.texts import Text
from .._text.wrapping import find_wrapping, unwrap
from . import recipe
from .batch import Batch, record
from .corpus import CountedTexts, count_texts, has_words
from .model import TextModel, known_texts
from .names.describe import auxiliary_note, topics_note
from .partition.clustering import fit_partition
from .partition.number import selection_note
from .partition.structure import has_structure
from .reading import Reading
from .records import ClusterRecords
from .settings import TextSettings
from .steering.new_subjects import first_tally
from .steering.seeded import Examples, fit_seeded
from .steering.seeds import Seeds
from .vectors.encoder import Encoded, check_vectors, encode, encode_for_fit
from .vectors.features import Features, fit_features

_COHERENCE_ROWS = 50_000
_NO_STRUCTURE = "The texts show no structure: their words keep company no more than by chance. "
_ONE_CLUSTER = "So they form one cluster. More texts, related long texts or an encoder may help."
_CHANCE_CLUSTERS = "So the clusters may be chance."


class TextFit(NamedTuple):
    corpus: CountedTexts
    batch: Batch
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
) -> TextFit:
    if not texts:
        raise ValueError("There are no texts to cluster.")
    _check_enough(len(texts), "texts", settings)
    if checkpoint is not None and settings.method.topics is None:
        raise ValueError("This method has no topic model, and so keeps no checkpoint.")
    if seeds and settings.most_clusters and len(seeds.names) > settings.most_clusters:
        raise ValueError(
            f"There are {len(seeds.names)} seeds, but n_clusters allows {settings.most_clusters}, "
            "and counts the seeded clusters too."
        )
    errors = []
    for begun in settings.resuming(checkpoint):
        try:
            return _fit(texts, auxiliary, begun, method, seeds, embeddings, checkpoint)
        except OtherRunError as error:
            errors.append(error)
    raise errors[0]


def _fit(
    texts: list[Text],
    auxiliary: list[Text],
    settings: TextSettings,
    method: str,
    seeds: Seeds | None,
    embeddings: Any,
    checkpoint: Any,
) -> TextFit:
    wrapping = find_wrapping(texts) if settings.tokenizer.rules.unwraps else None
    texts, set_aside = unwrap(texts, wrapping)
    auxiliary = unwrap(auxiliary, wrapping).texts
    seeds = seeds and replace(seeds, entries=unwrap(seeds.entries, wrapping).texts)
    by_encoder = _encoded(texts, embeddings, settings)
    encoded = None if by_encoder is None else by_encoder.vectors
    seed_vectors = _encoded_seeds(seeds, texts, by_encoder, settings)
    corpus, features = _learn_words(
        texts, auxiliary, checkpoint, by_encoder, seeds, seed_vectors, settings
    )
    embedded = features.embed(corpus.short, encoded)
    notes = [*set_aside, *_notes(method, auxiliary, corpus, features)]
    notes += by_encoder.notes if by_encoder else ()
    # Long texts count as related only if they join the same words more often than by chance.
    is_helped = corpus.is_related is not None and corpus.is_related.any()
    if not (is_helped or has_structure(corpus.short, encoded, settings.seed)):
        is_one = settings.fewest_clusters == 1 and seeds is None
        notes.insert(0, _NO_STRUCTURE + (_ONE_CLUSTER if is_one else _CHANCE_CLUSTERS))
        if seeds is None:
            settings = replace(settings, n_clusters=settings.fewest_clusters)
    if seeds is None:
        found = fit_partition(
            corpus.short, features, embedded, settings, auxiliary=corpus.auxiliary
        )
        vectors = None
    else:
        counts = Reading.of(seeds.entries, settings.tokenizer, corpus.vocabulary).counts
        examples = Examples(counts, features.embed(counts, seed_vectors), seeds.owners)
        found, vectors = fit_seeded(corpus, features, embedded, examples, settings)
        notes.append(seeds.note(known_texts(counts, examples.embedded)))
    if found.selection is not None:
        notes.append(selection_note(found.selection, found.partition.n_clusters))

    reading = Reading(
        texts=texts,
        tokenizer=settings.tokenizer,
        vocabulary=replace(corpus.vocabulary, wrapping=wrapping),
        forms=corpus.forms,
        counts=corpus.short,
    )
    n_dimensions = found.partition.centers.shape[1]
    records = ClusterRecords.blank(found.partition.n_clusters, len(features.idf), n_dimensions)
    model = TextModel(
        method=method,
        vocabulary=reading.vocabulary,
        features=features,
        partition=found.partition,
        rule=found.rule,
        records=records.named(dict(enumerate(seeds.names if seeds else ()))),
        tally=first_tally(reading),
        added_vectors=vectors,
        least_match=0.0 if encoded is None else recipe.LEAST_MATCH,
    )
    embedded = model.add_to(embedded, corpus.short)
    batch = record(model, reading, embedded, n_themes=settings.n_themes, verbose=settings.verbose)
    if isinstance(settings.n_themes, int) and settings.n_themes > len(records.sizes):
        notes.append(f"There are fewer clusters than the {settings.n_themes} themes asked for.")
    return TextFit(corpus, batch, found.selection, tuple(notes))


def _learn_words(
    texts: list[Text],
    auxiliary: list[Text],
    checkpoint: Any,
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
    features = fit_features(corpus, settings, checkpoint)
    if encoded is not None:
        features = features.with_encoder(corpus.short, encoded.vectors, settings)
        features = replace(features, probe=encoded.probe)
    if settings.method.rows == "embedding" and not settings.is_paper:
        features = features.with_polarity(corpus)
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
