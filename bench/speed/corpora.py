"""The corpora that the sampler is timed on."""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import sparse

from dlda_jax.datasets import make_corpus

from ..common import read_text_set
from ..quality.peers import count_words

# tomotopy's defaults, fixed for every model.
DOC_TOPIC_PRIOR, TOPIC_WORD_PRIOR = 0.1, 0.01

# Documents and words per document as in the paper's Table 3: short, long, and the vocabulary.
_SHAPES = {
    "tiny": ((600, 9.71), (100, 200.0), 1_000),
    "tweets": ((24_047, 9.71), (4_482, 1106.79), 30_000),
    "ads-tenth": ((18_221, 29.06), (9_974, 560.4), 100_000),
    "ads": ((182_209, 29.06), (99_737, 560.4), 100_000),
}


class Pair(NamedTuple):
    short: sparse.csr_array
    long: sparse.csr_array

    def stacked(self) -> sparse.csr_array:
        return sparse.vstack(self, format="csr")


@cache
def load(name: str) -> Pair:
    """The real `20ng`, or a synthetic corpus drawn from 100 topics."""
    if name == "20ng":
        data = read_text_set(name)
        counts = count_words(data)
        return Pair(counts[: len(data.texts)], counts[len(data.texts) :])
    (n_short, short_length), (n_long, long_length), n_words = _SHAPES[name]
    corpus = make_corpus(
        n_short,
        n_auxiliary_documents=n_long,
        n_words=n_words,
        n_topics=100,
        document_length=short_length,
        auxiliary_length=long_length,
        random_state=0,
    )
    return Pair(corpus.X, corpus.auxiliary)


def hold_out(counts: sparse.csr_array) -> tuple[sparse.csr_array, sparse.csr_array]:
    """Training and held-out documents (about 1,000), over the words that training has."""
    is_held_out = np.arange(counts.shape[0]) % max(10, counts.shape[0] // 1000) == 0
    words = np.flatnonzero(counts[~is_held_out].sum(axis=0))
    train, test = (counts[rows][:, words].sorted_indices() for rows in (~is_held_out, is_held_out))
    return train, test
