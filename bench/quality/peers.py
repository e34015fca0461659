"""What `TextClusterer` is compared with.

The peers that count words get our own count matrix, stems and stop words included, so that no
difference comes from the tokenizer. Features go to scikit-learn's k-means on unit rows.
"""

import hashlib
from collections.abc import Callable
from itertools import islice

import numpy as np
from platformdirs import user_cache_path
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import normalize

from dlda_jax._text.tokenizer import Tokenizer
from dlda_jax._text.vectorizer import choose_vocabulary, count_forms

from ..common import ENGLISH_ENCODER, TextSet


def count_words(data: TextSet) -> sparse.csr_array:
    """Short rows, then auxiliary rows."""
    forms = count_forms([*data.texts, *(data.auxiliary or ())], Tokenizer())
    return choose_vocabulary(forms, len(data.texts)).count(forms)


def k_means(features: np.ndarray | sparse.csr_array, n_clusters: int, seed: int) -> np.ndarray:
    return KMeans(n_clusters, n_init=10, random_state=seed).fit_predict(normalize(features))


def tf_idf(data: TextSet, n_clusters: int, seed: int) -> np.ndarray:
    counts = count_words(data)[: len(data.texts)]
    return k_means(TfidfTransformer(sublinear_tf=True).fit_transform(counts), n_clusters, seed)


def lsa(rank: Callable[[int], int]) -> Callable[[TextSet, int, int], np.ndarray]:
    def cluster(data: TextSet, n_clusters: int, seed: int) -> np.ndarray:
        weighted = TfidfTransformer(sublinear_tf=True).fit_transform(count_words(data))
        features = TruncatedSVD(rank(n_clusters), random_state=seed).fit_transform(weighted)
        return k_means(features[: len(data.texts)], n_clusters, seed)

    return cluster


def tomotopy_lda(data: TextSet, n_clusters: int, seed: int) -> np.ndarray:
    """Topic shares averaged over 25 of 500 sweeps, by one worker, which is exact and repeatable."""
    import tomotopy

    counts = count_words(data)
    # These fixed priors cluster better than tomotopy's defaults.
    model = tomotopy.LDAModel(k=max(40, n_clusters), alpha=0.1, eta=0.05, seed=seed)
    model.optim_interval = 0
    names = np.arange(counts.shape[1]).astype(str)
    rows = np.flatnonzero(np.diff(counts.indptr))
    for row in rows:
        part = slice(counts.indptr[row], counts.indptr[row + 1])
        model.add_doc(np.repeat(names[counts.indices[part]], counts.data[part]).tolist())
    short_rows = rows[rows < len(data.texts)]
    shares = np.zeros((len(data.texts), model.k))
    for sweeps in [260] + [10] * 24:
        model.train(sweeps, workers=1)
        shares[short_rows] += [doc.get_topic_dist() for doc in islice(model.docs, len(short_rows))]
    return k_means(np.sqrt(shares), n_clusters, seed)


def gsdmm(data: TextSet, n_clusters: int, seed: int) -> np.ndarray:
    import numba
    from tweetopic import DMM

    # tweetopic takes no seed: it draws from NumPy's global generator and from numba's.
    def set_seed(value: int) -> None:
        np.random.seed(value)  # noqa: NPY002

    set_seed(seed)
    numba.njit(set_seed)(seed)
    counts = count_words(data)[: len(data.texts)]
    counts = sparse.csr_matrix(counts[:, np.unique(counts.indices)])
    return DMM(n_clusters, n_iterations=30).fit(counts).transform(counts).argmax(axis=1)


def encode(data: TextSet) -> np.ndarray:
    """By MiniLM. The vectors are kept in the user's cache, since several tasks need them."""
    digest = hashlib.sha256("\n".join([ENGLISH_ENCODER, *data.texts]).encode()).hexdigest()
    path = user_cache_path("dlda_jax_bench", ensure_exists=True) / f"{digest}.npy"
    if not path.exists():
        from sentence_transformers import SentenceTransformer

        np.save(path, SentenceTransformer(ENGLISH_ENCODER).encode(data.texts))
    return np.load(path)


def bertopic(data: TextSet, _: object, seed: int) -> np.ndarray:
    """Its defaults, which choose the number, with each outlier then given its nearest topic."""
    from bertopic import BERTopic

    model, vectors = BERTopic(), encode(data)
    model.umap_model.set_params(random_state=seed)
    topics, _ = model.fit_transform(data.texts, vectors)
    if -1 in topics:
        topics = model.reduce_outliers(
            data.texts, topics, strategy="embeddings", embeddings=vectors
        )
    return np.array(topics)


def minilm(data: TextSet, n_clusters: int, seed: int) -> np.ndarray:
    return k_means(encode(data), n_clusters, seed)


PEERS: dict[str, Callable[[TextSet, int, int], np.ndarray]] = {
    "tf-idf": tf_idf,
    "lsa-low": lsa(lambda n_clusters: n_clusters + 1),
    "lsa-high": lsa(lambda n_clusters: 2 * n_clusters),
    "tomotopy": tomotopy_lda,
    "gsdmm": gsdmm,
    "minilm": minilm,
    "bertopic": bertopic,
}
