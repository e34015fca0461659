"""`TextClusterer`'s eight methods, from word counts to cluster numbers."""

from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from ..._estimators.hbbmm import HBBMM
from ..._estimators.self_taught import SelfTaughtClustering
from ..._table import Table
from ..._validation import draw_seed, is_auto
from ...core._layout.sharding import row_mesh, spans_processes
from ..labels import renumber_by_size
from . import embedding
from .corpus import Corpus
from .partition import choose_n_clusters, cluster_probabilities, confidence_axes, fit_k_means
from .topics import SETTINGS, TOPIC_METHODS, fit_topic_model, topic_counts

METHODS = (*TOPIC_METHODS, "direct", "self-taught", "hbbmm")
METHODS_WITH_AUXILIARY = ("gamma-dlda", "alpha-dlda", "lda-long", "lda-both", "self-taught")

_FEWEST_DIMENSIONS, _USUAL_DIMENSIONS, _MOST_DIMENSIONS = 32, 64, 256


@dataclass(frozen=True, kw_only=True)
class ClusterModel:
    """All that prediction needs. The field names are part of the file format.

    Without `word_vectors`, texts are embedded as the paper's features, divided by `topic_scales`.
    `cluster_numbers` gives the final number of each of the `clusterer`'s clusters.
    """

    method: str
    idf: np.ndarray
    word_vectors: np.ndarray | None
    topic_model: Any
    topic_scales: np.ndarray | float
    clusterer: Any
    cluster_numbers: np.ndarray
    confidence_axes: np.ndarray

    def weigh(self, counts: sparse.csr_array) -> sparse.csr_array:
        return embedding.tf_idf(counts, self.idf)

    def embed(self, counts: sparse.csr_array) -> np.ndarray:
        if self.word_vectors is not None:
            return embedding.embed(self.weigh(counts), self.word_vectors)
        features = np.zeros((counts.shape[0], len(self.topic_model.topic_word_)), np.float32)
        if counts.nnz:
            has_words = _has_words(counts)
            shares = self.topic_model.paper_features(counts[has_words])
            features[has_words] = normalize(shares / self.topic_scales)
        return features

    def clusterer_input(self, counts: sparse.csr_array, embedded: np.ndarray) -> Any:
        """What the clusterer sees of the texts that have a known word."""
        has_words = _has_words(counts)
        if self.method in TOPIC_METHODS:
            return embedded[has_words]
        return self.weigh(counts[has_words]) if self.method == "direct" else counts[has_words]

    def assign(
        self, counts: sparse.csr_array, embedded: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each text's cluster, and its probabilities, of which that cluster's is the largest."""
        n_clusters, has_words = len(self.cluster_numbers), _has_words(counts)
        labels = np.full(len(has_words), -1)
        probabilities = np.full((len(has_words), n_clusters), 1 / n_clusters)
        if counts.nnz:
            rows = self.clusterer_input(counts, embedded)
            labels[has_words] = self.cluster_numbers[self.clusterer.predict(rows)]
            if self.method == "hbbmm":
                found = self.clusterer.predict_proba(rows)[:, np.argsort(self.cluster_numbers)]
            else:
                found = cluster_probabilities(
                    embedded[has_words], labels[has_words], self.confidence_axes, n_clusters
                )
            probabilities[has_words] = found
        return labels, probabilities

    def to_dict(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}


def fit_cluster_model(
    corpus: Corpus, params: dict[str, Any], checkpoint: Any
) -> tuple[ClusterModel, np.ndarray, Table | None]:
    """The model, the short texts' embedding, and the numbers of clusters tried, if any."""
    n_clusters = None if is_auto(params["n_clusters"]) else int(params["n_clusters"])
    _check_request(corpus, n_clusters, params, checkpoint)
    seed = draw_seed(params["random_state"])
    model = _fit_features(corpus, n_clusters, params, checkpoint, seed)
    embedded, has_words = model.embed(corpus.short), _has_words(corpus.short)
    selection = None
    if n_clusters is None:
        n_clusters, selection = choose_n_clusters(embedded[has_words], seed)

    rows = model.clusterer_input(corpus.short, embedded)
    clusterer: Any
    if model.method == "hbbmm":
        options = {name: params[name] for name in ("devices", "verbose")}
        clusterer = HBBMM(n_clusters, binarize=0, random_state=seed, **options).fit(rows)
    elif model.method == "self-taught":
        clusterer = SelfTaughtClustering(n_clusters, random_state=seed)
        clusterer.fit(rows, auxiliary=corpus.auxiliary)
    else:
        clusterer = fit_k_means(rows, n_clusters, bisect=params["features"] == "paper", seed=seed)
    labels, order = renumber_by_size(clusterer.predict(rows), n_clusters)
    model = replace(
        model,
        clusterer=clusterer,
        cluster_numbers=np.argsort(order),
        confidence_axes=confidence_axes(embedded[has_words], labels, n_clusters),
    )
    return model, embedded, selection


def n_dimensions(n_clusters: int | None) -> int:
    if n_clusters is None:
        return _USUAL_DIMENSIONS
    return min(max(3 * n_clusters, _FEWEST_DIMENSIONS), _MOST_DIMENSIONS)


def _check_request(
    corpus: Corpus, n_clusters: int | None, params: dict[str, Any], checkpoint: Any
) -> None:
    method, n_texts = params["method"], np.count_nonzero(_has_words(corpus.short))
    if n_clusters is not None and n_clusters > n_texts:
        raise ValueError(
            f"n_clusters={n_clusters} is more than the {n_texts} texts that have a known word."
        )
    if method == "lda-long" and corpus.counts.nnz == corpus.short.nnz:
        raise ValueError("The lda-long method learns from auxiliary texts, but there are none.")
    if checkpoint is not None and method not in TOPIC_METHODS:
        raise ValueError(f"The {method} method has no topic model, and so keeps no checkpoint.")
    if spans_processes(row_mesh(params["devices"])):
        raise ValueError(
            "TextClusterer runs in one process. Across processes, fit DLDA on counts over one "
            "vocabulary."
        )


def _fit_features(
    corpus: Corpus, n_clusters: int | None, params: dict[str, Any], checkpoint: Any, seed: int
) -> ClusterModel:
    """A model that can embed texts, but has no clusters yet."""
    method, is_paper = params["method"], params["features"] == "paper"
    idf = embedding.inverse_document_frequency(corpus.counts)
    weighted, n_short = embedding.tf_idf(corpus.counts, idf), corpus.short.shape[0]
    topic_model = word_vectors = None
    topic_scales: np.ndarray | float = 1.0
    if method in TOPIC_METHODS:
        settings = {name: params[name] for name in SETTINGS}
        if is_paper and is_auto(settings["n_chains"]):
            settings["n_chains"] = 1
        topic_model = fit_topic_model(
            method,
            corpus.short,
            corpus.auxiliary,
            n_clusters=n_clusters,
            settings=settings,
            checkpoint=checkpoint,
            # Without a seed of the user's, a checkpoint supplies its own.
            random_state=None if params["random_state"] is None else seed,
            devices=params["devices"],
            verbose=params["verbose"],
        )
        if not is_paper:
            counts = topic_counts(topic_model, method, corpus.short)
            start = embedding.topic_positions(counts, n_short, n_dimensions(n_clusters))
            word_vectors = embedding.word_vectors(weighted, n_short, start)
        elif method == "lda-long":
            # The paper divides by totals over the short texts, which this model has not seen.
            topic_scales = topic_model.paper_features(corpus.short).sum(axis=0)
    else:
        word_vectors = embedding.word_vectors_from_svd(weighted[:n_short], n_dimensions(n_clusters))
    return ClusterModel(
        method=method,
        idf=idf,
        word_vectors=word_vectors,
        topic_model=topic_model,
        topic_scales=topic_scales,
        clusterer=None,
        cluster_numbers=np.empty(0, int),
        confidence_axes=np.empty((0, 0)),
    )


def _has_words(counts: sparse.csr_array) -> np.ndarray:
    return np.diff(counts.indptr) > 0
