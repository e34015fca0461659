"""From word counts to vectors."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse

from ..._storage.migrations.topics import EARLIER_SAMPLE
from ..corpus import CountedTexts, has_words
from ..methods import FittedTopics
from ..recipe import SHRINKAGE
from ..repeats import Repeats, find_repeats
from ..settings import TextSettings
from . import embedding
from .blend import LANDMARKS, Blend, fit_blend
from .polarity import polarity
from .relevance import switch_weights
from .sample import Sample, every_row, further_rows, sample_corpora
from .topics import extend_to_all_rows, fit_topic_model, topic_counts

_FEWEST_DIMENSIONS, _USUAL_DIMENSIONS, _MOST_DIMENSIONS = 32, 64, 256
_POLARITY_ROWS = 50_000


@dataclass(frozen=True, kw_only=True)
class Features:
    """The field names are part of the file format.

    Without `word_vectors`, texts are embedded as the paper's features, divided by `topic_scales`.
    """

    idf: np.ndarray
    word_vectors: np.ndarray | None = None
    topic_model: FittedTopics | None = None
    topic_scales: np.ndarray | float = 1.0
    # For a model with an encoder: the fields of a `Blend`, and the probe of an `Encoded`.
    blend: dict[str, Any] | None = None
    probe: dict[str, Any] | None = None
    # Each word's coordinate in a last dimension, if the texts have opposites.
    polarity: np.ndarray | None = None

    @property
    def encoder_width(self) -> int | None:
        return None if self.blend is None else len(self.blend["mean"])

    def weigh(self, counts: sparse.csr_array) -> sparse.csr_array:
        return embedding.tf_idf(counts, self.idf)

    def embed(self, counts: sparse.csr_array, encoded: np.ndarray | None = None) -> np.ndarray:
        """Rows of length 1, or 0 for a text with no known word and no `encoded` vector."""
        rows = self.embed_words(counts)
        if encoded is not None:
            rows = Blend(**self.blend or {}).apply(rows, encoded)
        if self.polarity is None:
            return rows
        # Last, or smoothing among neighbours would undo it.
        return embedding.unit_rows(np.column_stack([rows, self.weigh(counts) @ self.polarity]))

    def with_polarity(self, corpus: CountedTexts) -> Self:
        distinct = corpus.short[find_repeats(corpus.short).first[:_POLARITY_ROWS]]
        coordinates = polarity(corpus.vocabulary.opposites, self.weigh(distinct))
        return replace(self, polarity=coordinates) if coordinates.any() else self

    def with_encoder(
        self, counts: sparse.csr_array, encoded: np.ndarray, settings: TextSettings
    ) -> Self:
        distinct = find_repeats(counts, encoded).first
        distinct = distinct[np.isin(distinct, np.flatnonzero(encoded.any(axis=1)))]
        if not len(distinct):
            raise ValueError("The encoder's vectors are all zeros.")
        rows = np.random.default_rng(settings.seed).permutation(distinct)[:LANDMARKS]
        blend = fit_blend(self.embed_words(counts[rows]), encoded[rows], settings.n_clusters)
        return replace(self, blend=vars(blend))

    def embed_words(self, counts: sparse.csr_array) -> np.ndarray:
        if self.word_vectors is not None:
            return embedding.embed(self.weigh(counts), self.word_vectors)
        assert self.topic_model is not None
        features = np.zeros((counts.shape[0], len(self.topic_model.topic_word_)), np.float32)
        if counts.nnz:
            is_known = has_words(counts)
            shares = self.topic_model.paper_features(counts[is_known])
            features[is_known] = embedding.unit_rows(shares / self.topic_scales)
        return features


def fit_features(corpus: CountedTexts, settings: TextSettings, checkpoint: Any) -> Features:
    corpora, method = (corpus.short, corpus.auxiliary), settings.method
    repeats = [*map(find_repeats, corpora)]
    samples = _samples(corpora, repeats, settings)
    idf = embedding.inverse_document_frequency(_stack(corpora, [one.distinct for one in samples]))
    size = n_dimensions(settings.n_clusters)
    if samples[0].is_part:
        # Word vectors from so many texts need no spare dimensions, which every later step pays for.
        size = min(size, max(_USUAL_DIMENSIONS, settings.n_clusters or 0))
    if method.topics is None:
        weighted = embedding.tf_idf(corpus.short[samples[0].distinct], idf)
        return Features(idf=idf, word_vectors=embedding.word_vectors_from_svd(weighted, size))

    short, auxiliary = corpus.short[samples[0].rows], corpus.auxiliary[samples[1].rows]
    topics = fit_topic_model(short, auxiliary, settings, checkpoint)
    model = topics.model
    if settings.is_paper:
        # The paper divides by totals over the short texts, which lda-long has not seen.
        scales = 1.0 if method.uses_short else model.paper_features(short).sum(axis=0)
        extend_to_all_rows(topics, method, corpora, samples)
        return Features(idf=idf, topic_model=model, topic_scales=scales)
    start = embedding.topic_positions(topic_counts(topics, method, short), short.shape[0], size)
    extend_to_all_rows(topics, method, corpora, samples)
    trust = np.ones(corpus.auxiliary.shape[0])
    if method.topics != "lda" and len(trust):
        trust = switch_weights(model.switch_share_[samples[0].rows], model.auxiliary_switch_share_)
    vectors = _word_vectors(corpora, samples, repeats[0], start, idf, trust)
    return Features(idf=idf, word_vectors=vectors, topic_model=model)


def _samples(
    corpora: Sequence[sparse.csr_array], repeats: Sequence[Repeats], settings: TextSettings
) -> list[Sample]:
    if settings.is_paper or settings.learns_from_all:
        return [
            every_row(np.arange(len(one.kind)) if settings.keeps_order else one.every_row())
            for one in repeats
        ]
    if settings.keeps_order:
        repeats = [one.in_input_order() for one in repeats]
        return sample_corpora(corpora, repeats, settings.n_clusters, EARLIER_SAMPLE)
    return sample_corpora(corpora, repeats, settings.n_clusters)


def _word_vectors(
    corpora: Sequence[sparse.csr_array],
    samples: Sequence[Sample],
    repeats: Repeats,
    start: np.ndarray,
    idf: np.ndarray,
    trust: np.ndarray,
) -> np.ndarray:
    """`start` has the sampled rows' positions. Other rows start where their words lie in those.

    `trust` has a weight for each auxiliary text.
    """
    sampled = embedding.tf_idf(_stack(corpora, [sample.rows for sample in samples]), idf)
    mass, n_short = sampled.sum(axis=0), len(samples[0].rows)
    further = [further_rows(*corpus, mass > 0) for corpus in zip(corpora, samples, strict=True)]
    others = [embedding.tf_idf(part[at], idf) for part, at in zip(corpora, further, strict=True)]
    places = sampled.T @ start / (mass[:, None] + SHRINKAGE)
    short, auxiliary = (embedding.embed(rows, places) for rows in others)
    weighted = sparse.vstack([sampled[:n_short], others[0], sampled[n_short:], others[1]], "csr")
    start = np.concatenate([start[:n_short], short, start[n_short:], auxiliary])
    kinds = repeats.kind[np.concatenate([samples[0].rows, further[0]])]
    scale = np.concatenate([np.ones(len(kinds)), trust[samples[1].rows], trust[further[1]]])
    weighted.data *= np.repeat(scale.astype(np.float32), np.diff(weighted.indptr))
    weights = np.append(repeats.weights()[kinds], np.ones(len(start) - len(kinds)))
    return embedding.word_vectors(weighted, len(kinds), start, weights)


def _stack(corpora: Sequence[sparse.csr_array], rows: Sequence[np.ndarray]) -> sparse.csr_array:
    return sparse.vstack([part[at] for part, at in zip(corpora, rows, strict=True)], "csr")


def n_dimensions(n_clusters: int | None) -> int:
    if n_clusters is None:
        return _USUAL_DIMENSIONS
    return min(max(3 * n_clusters, _FEWEST_DIMENSIONS), _MOST_DIMENSIONS)
