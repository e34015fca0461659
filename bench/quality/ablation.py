"""The default recipe with one part changed at a time. All variants share one fit's chains."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from dlda_jax import SphericalKMeans, TextClusterer
from dlda_jax._clusterer.partition.grouping import find_groups
from dlda_jax._clusterer.vectors import embedding
from dlda_jax._clusterer.vectors.embedding import RECIPE
from dlda_jax._clusterer.vectors.features import n_dimensions
from dlda_jax._clusterer.vectors.sample import sample_corpus

from ..common import TextSet

CHANGES = {
    "one round, not three": {"rounds": 1},
    "no anchor to the topics": {"anchor": 0.0},
    "no sharpening": {"sharpness": 0.0},
    "no weight for common words": {"commonness": 0.0},
}


def variants(model: TextClusterer, data: TextSet, seed: int) -> dict[str, np.ndarray]:
    """Each variant's labels, from a default fit."""
    n_clusters = len(set(data.labels))
    used = [] if data.auxiliary is None else np.array(data.auxiliary, object)[model.auxiliary_used_]
    corpora = model.vectorize(data.texts), model.vectorize(used)
    short, long = (sample_corpus(counts, n_clusters) for counts in corpora)
    n_short = len(short.rows)
    weighted = model._model.weigh(sparse.vstack([corpora[0][short.rows], corpora[1][long.rows]]))
    chains, size = model.topic_model_._chain_doc_counts, n_dimensions(n_clusters)
    positions = embedding.topic_positions(chains, n_short, size)
    known = np.flatnonzero(np.diff(weighted.indptr[: n_short + 1]))

    def cluster(features: np.ndarray) -> np.ndarray:
        labels, rows = np.full(n_short, -1), embedding.unit_rows(features[known])
        groups = find_groups(rows, weighted[known], n_clusters, seed=seed, verbose=False)
        labels[known] = groups.labels
        return labels[short.stand_ins]

    def through_words(start: np.ndarray, **changes: float) -> np.ndarray:
        recipe = replace(RECIPE, **changes)
        return cluster(weighted @ embedding.word_vectors(weighted, n_short, start, recipe))

    plain, has_words = model.labels_.copy(), model.labels_ >= 0
    k_means = SphericalKMeans(n_clusters, random_state=seed)
    plain[has_words] = k_means.fit_predict(model.embedding_[has_words])
    latent = embedding.embed(weighted, embedding.word_vectors_from_svd(weighted, 2 * n_clusters))
    return {
        "default": model.labels_,
        "k-means in place of joined pieces": plain,
        "one chain": through_words(embedding.topic_positions(chains[:1], n_short, size)),
        "LSA in place of topics": through_words(embedding.center_corpora(latent, n_short)),
        "topic positions, no word vectors": cluster(positions),
        **{name: through_words(positions, **changes) for name, changes in CHANGES.items()},
    }
