"""Evidence against chance. Chance is the same words, dealt out among the same texts at random.

It decides whether there are clusters, enters the choice of their number, sets the outliers'
threshold, and says when an update has met a new subject.
"""

import numpy as np
from scipy import sparse, special

from . import recipe

_SHUFFLES = 32
# Shuffles of this part of a corpus take a tenth of a second.
TESTED_ROWS, _TESTED_WORDS = 4_096, 256
# Imagined texts of each word, so that two rare words that meet once are no sensation.
_DAMPING = 3


def shuffled(counts: sparse.csr_array, rng: np.random.Generator) -> sparse.csr_array:
    """Texts by chance: each keeps its length, and each word its number of texts."""
    parts = np.ones(counts.nnz, np.int32), rng.permutation(counts.indices), counts.indptr.copy()
    dealt = sparse.csr_array(parts, shape=counts.shape)
    dealt.sum_duplicates()
    return dealt


def structure(counts: sparse.csr_array, rng: np.random.Generator) -> float:
    """By how many standard deviations distinct texts' words form groups more than by chance."""
    n_texts = np.bincount(counts.indices, minlength=counts.shape[1])
    words = np.argsort(-n_texts, kind="stable")[: min(np.sum(n_texts > 1), _TESTED_WORDS)]
    counts = counts[:, np.sort(words)]
    if not counts.nnz:
        return 0.0
    by_chance = [_cycles(shuffled(counts, rng)) for _ in range(_SHUFFLES)]
    return float((_cycles(counts) - np.mean(by_chance)) / max(np.std(by_chance), 1e-9))


def _cycles(counts: sparse.csr_array) -> float:
    """The weight of the rounds of four words in which each keeps the next one's company.

    A subject has many such rounds. A fixed phrase, which shuffling also breaks, has few.
    """
    present = counts.sign().astype(np.float32)
    lengths, n_texts = np.diff(present.indptr), present.sum(axis=0)
    present.data /= np.sqrt(np.repeat(lengths, lengths) * (n_texts[present.indices] + _DAMPING))
    company = (present.T @ present).toarray()
    np.fill_diagonal(company, 0)
    totals = company.sum(axis=1)
    company -= np.outer(totals, totals) / max(totals.sum(), 1e-9)
    return float(np.square(company @ company, dtype=np.float64).sum())


class WordEvidence:
    """The log ratio by which clusters predict a text's words better than chance does.

    A text is left out of its own cluster, or every cluster would confirm itself.
    """

    # A longer text's words repeat each other, so it counts as this many.
    _MOST_WORDS = 5

    def __init__(self, counts: sparse.csr_array) -> None:
        lengths = np.diff(counts.indptr)
        self._rows = np.repeat(np.arange(len(lengths)), lengths)
        self._lengths = lengths[self._rows]
        _, self._words, n_texts = np.unique(counts.indices, return_inverse=True, return_counts=True)
        self._n_words, self._rates = len(n_texts), (n_texts[self._words] - 0.5) / max(counts.nnz, 1)
        self._n_texts = max(len(lengths), counts.nnz / self._MOST_WORDS)

    def __call__(self, labels: np.ndarray) -> float:
        """In nats for each text."""
        owners = labels[self._rows]
        cells = owners * self._n_words + self._words
        others, totals = np.bincount(cells)[cells] - 1, np.bincount(owners)[owners] - self._lengths
        ratios = others / totals.clip(1) / self._rates
        return np.log(recipe.BACKGROUND + (1 - recipe.BACKGROUND) * ratios).sum() / self._n_texts


def surge_evidence(now: np.ndarray, before: np.ndarray, odds: np.ndarray) -> np.ndarray:
    """For each word, the log ratio of the chances of its counts with a surge and without.

    Without one, each of its texts is among those of `now` at these `odds`. The ratio's expectation
    is then 1, so ratios can be multiplied over words and batches, and stay a fair test.
    """
    by_rate = [
        now * np.log(rate) - (now + before) * np.log((1 + rate * odds) / (1 + odds))
        for rate in recipe.SURGES
    ]
    return special.logsumexp(by_rate, axis=0) - np.log(len(by_rate))
