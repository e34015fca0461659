"""Word vectors from topic models. A text's embedding is the weighted sum of its words' vectors.

Five words say little about a text's topics, but each of those words occurs in many documents.
So a word is placed where its documents lie, and a text where its words lie.
"""

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize
from sklearn.utils import gen_batches
from sklearn.utils.extmath import randomized_svd

from ..._threads import by_batch
from .. import recipe

_BATCH_ROWS = 16_384


def inverse_document_frequency(counts: sparse.csr_array) -> np.ndarray:
    n_texts = np.bincount(counts.indices, minlength=counts.shape[1])
    return (np.log((1 + counts.shape[0]) / (1 + n_texts)) + 1).astype(np.float32)


def tf_idf(counts: sparse.csr_array, idf: np.ndarray) -> sparse.csr_array:
    """Sublinear TF-IDF, in rows of length 1."""
    weighted = counts.astype(np.float32)
    weighted.data = (1 + np.log(weighted.data)) * idf[weighted.indices]
    return normalize(weighted, copy=False) if weighted.shape[0] else weighted


def embed(weighted: sparse.csr_array, vectors: np.ndarray) -> np.ndarray:
    """Rows of length 1, or 0 without a known word. Each row is summed on its own."""
    rows = np.empty((weighted.shape[0], vectors.shape[1]), np.result_type(weighted.dtype, vectors))

    def fill(batch: slice) -> None:
        rows[batch] = unit_rows(weighted[batch] @ vectors)

    by_batch(fill, len(rows))
    return rows


def word_vectors(
    weighted: sparse.csr_array, n_short: int, start: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """(words, dimensions) vectors, by moving words to documents and documents to words.

    `weighted` is the `tf_idf` of the short texts and then the auxiliary ones, and `start` their
    `topic_positions`. A text that recurs stands for `weights` texts that agree.
    """
    positions = start
    use = weighted[:n_short].sum(axis=0) * min(recipe.COMMON_AMONG / n_short, 1)
    emphasis = (1 + use[:, None]) ** recipe.COMMONNESS
    for rounds_left in reversed(range(recipe.ROUNDS)):
        vectors = emphasis * agreed_means(weighted, positions, weights)
        if rounds_left:
            moved = center_corpora(embed(weighted, vectors), n_short)
            positions = unit_rows(moved + recipe.ANCHOR * start)
    return vectors.astype(np.float32)


def agreed_means(
    weighted: sparse.csr_array, positions: np.ndarray, weights: np.ndarray | float = 1.0
) -> np.ndarray:
    """Each word's mean position, times the agreement of its texts with one another.

    That is the mean's squared length, less each text's agreement with itself. So a word whose
    texts agree no more than by chance says nothing, however few they are.
    """
    mass = weighted.sum(axis=0) + recipe.SHRINKAGE
    means = weighted.T @ positions / mass[:, None]
    own = weighted.power(2).T @ (positions.any(axis=1) / weights).astype(np.float32) / mass**2
    agreement = np.einsum("ij,ij->i", means, means) - own
    # A text of such words alone still gets their direction.
    return means * agreement.clip(1e-4)[:, None]


def word_vectors_from_svd(weighted: sparse.csr_array, n_dimensions: int) -> np.ndarray:
    """Latent semantic analysis, for the methods that have no topics."""
    rank = min(n_dimensions, *weighted.shape)
    return np.ascontiguousarray(randomized_svd(weighted, rank, n_iter=4, random_state=0)[2].T)


def topic_positions(topic_counts: np.ndarray, n_short: int, n_dimensions: int) -> np.ndarray:
    """Square roots of all chains' topic counts side by side, on their principal axes.

    `topic_counts` is (chains, documents, topics).
    """
    n_chains, n_documents, n_topics = topic_counts.shape
    roots = np.empty((n_documents, n_chains, n_topics), np.float32)
    np.sqrt(topic_counts.transpose(1, 0, 2), out=roots)
    table = center_corpora(unit_rows(roots.reshape(n_documents, -1)), n_short)
    moments = np.zeros((table.shape[1], table.shape[1]))
    for batch in gen_batches(n_documents, _BATCH_ROWS):
        moments += table[batch].T @ table[batch]
    axes = np.linalg.eigh(moments)[1][:, ::-1][:, :n_dimensions]
    return unit_rows(table @ axes.astype(np.float32))


def center_corpora(rows: np.ndarray, n_short: int) -> np.ndarray:
    """In place, take out each corpus's own mean, or short against long would be the first axis."""
    for corpus in (rows[:n_short], rows[n_short:]):
        has_words = corpus.any(axis=1)
        if has_words.any():
            mean = corpus.sum(axis=0, dtype=np.float64) / has_words.sum()
            corpus -= mean.astype(np.float32)
            corpus[~has_words] = 0
    return unit_rows(rows)


def unit_rows(rows: np.ndarray) -> np.ndarray:
    """In place. scikit-learn's `normalize` would leave very short rows as they are."""

    def scale(batch: slice) -> None:
        part = rows[batch]
        lengths = np.sqrt(np.einsum("ij,ij->i", part, part, dtype=np.float64))[:, None]
        # Dividing by the rows' own type is several times as fast.
        part /= np.where(lengths > 0, lengths, 1).astype(rows.dtype)

    by_batch(scale, len(rows))
    return rows
