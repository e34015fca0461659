"""A whole text fit: count words, learn features, partition them."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..._table import Table
from ..._text.texts import Text
from ..checkpoint import OtherRunError
from .clustering import fit_partition
from .corpus import CountedTexts, count_texts, has_words
from .encoder import check_vectors, encode
from .features import Features, fit_features
from .methods import FindEstimator
from .partition import Partition
from .settings import TextSettings


class TextFit(NamedTuple):
    corpus: CountedTexts
    features: Features
    embedded: np.ndarray
    partition: Partition
    selection: Table | None


def fit_texts(
    texts: list[Text],
    auxiliary: list[Text],
    settings: TextSettings,
    *,
    embeddings: Any,
    checkpoint: Any,
    find: FindEstimator,
) -> TextFit:
    if not texts:
        raise ValueError("There are no texts to cluster.")
    _check_enough(len(texts), "texts", settings)
    if checkpoint is not None and settings.method.topics is None:
        raise ValueError("This method has no topic model, and so keeps no checkpoint.")
    encoded = _encoded(texts, embeddings, settings)
    try:
        corpus, features = _learn_words(texts, auxiliary, settings, checkpoint, find, encoded)
    except OtherRunError as error:
        # The checkpoint may be from a release that had the first word rules.
        older = replace(settings, tokenizer=replace(settings.tokenizer, rules=1))
        try:
            corpus, features = _learn_words(texts, auxiliary, older, checkpoint, find, encoded)
        except ValueError:
            raise error from None
    embedded = features.embed(corpus.short, encoded)
    partition, selection = fit_partition(
        corpus.short, features, embedded, settings, find, auxiliary=corpus.auxiliary
    )
    return TextFit(corpus, features, embedded, partition, selection)


def _learn_words(
    texts: list[Text],
    auxiliary: list[Text],
    settings: TextSettings,
    checkpoint: Any,
    find: FindEstimator,
    encoded: np.ndarray | None,
) -> tuple[CountedTexts, Features]:
    corpus = count_texts(texts, auxiliary, settings)
    if encoded is None:
        _check_enough(has_words(corpus.short).sum(), "texts that have a known word", settings)
    if not settings.method.uses_short and not corpus.auxiliary.nnz:
        raise ValueError("The lda-long method learns from auxiliary texts, but there are none.")
    features = fit_features(corpus, settings, checkpoint, find)
    if encoded is not None:
        features = features.with_encoder(corpus.short, encoded, settings)
    return corpus, features


def _encoded(texts: list[Text], embeddings: Any, settings: TextSettings) -> np.ndarray | None:
    if embeddings is None and settings.encoder is None:
        return None
    if settings.method.rows != "embedding":
        raise ValueError("This method clusters words alone, so it takes no encoder or embeddings.")
    if embeddings is not None:
        return check_vectors(embeddings, len(texts), None, "embeddings")
    return encode(texts, settings.encoder, may_download=True, verbose=settings.verbose)


def _check_enough(n_texts: int, what: str, settings: TextSettings) -> None:
    fewest = settings.n_clusters or (settings.candidates[0] if settings.candidates[0] > 2 else 0)
    if fewest > n_texts:
        raise ValueError(f"n_clusters={fewest} is more than the {n_texts} {what}.")
