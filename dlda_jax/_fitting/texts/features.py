"""From word counts to vectors."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse

from . import embedding
from .blend import Blend, fit_blend
from .corpus import CountedTexts, has_words
from .methods import FindEstimator
from .settings import TextSettings
from .topics import fit_topic_model, topic_counts

_FEWEST_DIMENSIONS, _USUAL_DIMENSIONS, _MOST_DIMENSIONS = 32, 64, 256


@dataclass(frozen=True, kw_only=True)
class Features:
    """The field names are part of the file format.

    Without `word_vectors`, texts are embedded as the paper's features, divided by `topic_scales`.
    """

    idf: np.ndarray
    word_vectors: np.ndarray | None = None
    topic_model: Any = None
    topic_scales: np.ndarray | float = 1.0
    # The fields of a `Blend`, for a model with an encoder.
    blend: dict[str, Any] | None = None

    @property
    def encoder_width(self) -> int | None:
        return None if self.blend is None else len(self.blend["mean"])

    def weigh(self, counts: sparse.csr_array) -> sparse.csr_array:
        return embedding.tf_idf(counts, self.idf)

    def embed(self, counts: sparse.csr_array, encoded: np.ndarray | None = None) -> np.ndarray:
        """Rows of length 1, or 0 for a text with no known word and no `encoded` vector."""
        by_words = self.embed_words(counts)
        return by_words if encoded is None else Blend(**self.blend or {}).apply(by_words, encoded)

    def with_encoder(
        self, counts: sparse.csr_array, encoded: np.ndarray, settings: TextSettings
    ) -> Self:
        return replace(self, blend=vars(fit_blend(self.embed_words(counts), encoded, settings)))

    def embed_words(self, counts: sparse.csr_array) -> np.ndarray:
        if self.word_vectors is not None:
            return embedding.embed(self.weigh(counts), self.word_vectors)
        features = np.zeros((counts.shape[0], len(self.topic_model.topic_word_)), np.float32)
        if counts.nnz:
            is_known = has_words(counts)
            shares = self.topic_model.paper_features(counts[is_known])
            features[is_known] = embedding.unit_rows(shares / self.topic_scales)
        return features


def fit_features(
    corpus: CountedTexts, settings: TextSettings, checkpoint: Any, find: FindEstimator
) -> Features:
    counts, n_short = sparse.vstack([corpus.short, corpus.auxiliary], "csr"), corpus.short.shape[0]
    idf, size = embedding.inverse_document_frequency(counts), n_dimensions(settings.n_clusters)
    weighted = embedding.tf_idf(counts, idf)
    if settings.method.topics is None:
        return Features(
            idf=idf, word_vectors=embedding.word_vectors_from_svd(weighted[:n_short], size)
        )
    model = fit_topic_model(corpus.short, corpus.auxiliary, settings, checkpoint, find)
    if not settings.is_paper:
        chains = topic_counts(model, settings.method, corpus.short)
        start = embedding.topic_positions(chains, n_short, size)
        vectors = embedding.word_vectors(weighted, n_short, start)
        return Features(idf=idf, word_vectors=vectors, topic_model=model)
    if settings.method.uses_short:
        return Features(idf=idf, topic_model=model)
    # The paper divides by totals over the short texts, which this model has not seen.
    scales = model.paper_features(corpus.short).sum(axis=0)
    return Features(idf=idf, topic_model=model, topic_scales=scales)


def n_dimensions(n_clusters: int | None) -> int:
    if n_clusters is None:
        return _USUAL_DIMENSIONS
    return min(max(3 * n_clusters, _FEWEST_DIMENSIONS), _MOST_DIMENSIONS)
