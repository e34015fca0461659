"""The default recipe with one part changed at a time. All variants share one fit's chains."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from dlda_jax import TextClusterer
from dlda_jax._fitting.texts import embedding
from dlda_jax._fitting.texts.embedding import RECIPE
from dlda_jax._fitting.texts.methods import n_dimensions
from dlda_jax._fitting.texts.partition import fit_k_means

from ..common import TextSet

CHANGES = {
    "one round, not three": {"rounds": 1},
    "no anchor to the topics": {"anchor": 0.0},
    "no sharpening": {"sharpness": 0.0},
    "no weight for common words": {"commonness": 0.0},
}


def variants(model: TextClusterer, data: TextSet, seed: int) -> dict[str, np.ndarray]:
    """Each variant's labels, from a default fit."""
    n_clusters, n_short = len(set(data.labels)), len(data.texts)
    used = [] if data.auxiliary is None else np.array(data.auxiliary, object)[model.auxiliary_used_]
    weighted = model._model.weigh(model.vectorize([*data.texts, *used]))
    chains, size = model.topic_model_._chain_doc_counts, n_dimensions(n_clusters)
    positions = embedding.topic_positions(chains, n_short, size)
    has_words = model.labels_ >= 0

    def cluster(features: np.ndarray | sparse.csr_array) -> np.ndarray:
        labels, rows = model.labels_.copy(), features[:n_short][has_words]
        labels[has_words] = fit_k_means(rows, n_clusters, bisect=False, seed=seed).predict(rows)
        return labels

    def through_words(start: np.ndarray, **changes: float) -> np.ndarray:
        recipe = replace(RECIPE, **changes)
        return cluster(weighted @ embedding.word_vectors(weighted, n_short, start, recipe))

    latent = embedding.embed(weighted, embedding.word_vectors_from_svd(weighted, 2 * n_clusters))
    return {
        "default": model.labels_,
        "one chain": through_words(embedding.topic_positions(chains[:1], n_short, size)),
        "LSA in place of topics": through_words(embedding.center_corpora(latent, n_short)),
        "topic positions, no word vectors": cluster(positions),
        **{name: through_words(positions, **changes) for name, changes in CHANGES.items()},
    }
