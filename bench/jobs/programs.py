"""What a user of each library would run, from the files to the clusters.

Each imports only its own libraries. tomotopy is spared what our default is spared: it
stops by our rule for sweeps, and k-means learns from as large a sample as ours.
"""

import json
import sys
import warnings
from pathlib import Path

import numpy as np

from ..common import read_rows

_K_MEANS_ROWS = 16_384


def ours(texts: list[str], auxiliary: list[str], n_clusters: int) -> np.ndarray:
    from dlda_jax import TextClusterer

    return TextClusterer(n_clusters, random_state=0).fit_predict(texts, auxiliary=auxiliary or None)


def tomotopy_lda(texts: list[str], auxiliary: list[str], n_clusters: int) -> np.ndarray:
    import tomotopy
    from sklearn.feature_extraction.text import CountVectorizer

    words_of = CountVectorizer(stop_words="english").build_analyzer()
    model = tomotopy.LDAModel(k=max(40, n_clusters), min_df=2, alpha=0.1, eta=0.05, seed=0)
    model.optim_interval = 0
    for text in [*texts, *auxiliary]:
        model.add_doc(words_of(text) or ["-"])
    model.train(0)
    model.train(200 if model.num_words < 50_000 else 100 if model.num_words < 1_000_000 else 50)
    shares = np.empty((len(texts), model.k), np.float32)
    for row, document in zip(range(len(texts)), model.docs, strict=False):
        shares[row] = document.get_topic_dist()
    return _k_means(np.sqrt(shares), n_clusters)


def _k_means(rows: np.ndarray, n_clusters: int) -> np.ndarray:
    from sklearn.cluster import KMeans

    sample = rows[np.random.default_rng(0).permutation(len(rows))[:_K_MEANS_ROWS]]
    return KMeans(n_clusters, n_init=10, random_state=0).fit(sample).predict(rows)


def main() -> None:
    name, folder, n_clusters = sys.argv[1:]
    warnings.filterwarnings("ignore", ".*(no known word|may differ even with fixed seed)")
    labels, texts = map(list, zip(*read_rows(Path(folder, "short.tsv")), strict=True))
    auxiliary = [text for _, text in read_rows(Path(folder, "long.tsv"))]
    program = {"ours": ours, "release": ours, "tomotopy": tomotopy_lda}[name]
    found = program(texts, auxiliary, int(n_clusters))
    from sklearn.metrics import normalized_mutual_info_score

    codes = {label: code for code, label in enumerate(set(labels))}
    print(json.dumps({"nmi": normalized_mutual_info_score([*map(codes.get, labels)], found)}))
