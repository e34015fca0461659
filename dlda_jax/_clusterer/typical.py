"""The texts that show best what each cluster is about."""

from itertools import pairwise

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from .._fitting.labels import membership
from .._text.texts import Text, as_string
from .repeats import find_repeats

_N_TYPICAL, _MOST_ROWS, _MOST_CHARACTERS = 3, 100_000, 2_000


def typical_texts(
    texts: list[Text],
    weighted: sparse.csr_array,
    labels: np.ndarray,
    confidence: np.ndarray,
    n_clusters: int,
) -> list[tuple[str, ...]]:
    """For each cluster, sure members that use many of its words, and differ in them."""
    # A label tells apart the texts that an encoder or a correction did.
    repeats = find_repeats(weighted.sign(), labels[:, None])
    rows = repeats.first[:_MOST_ROWS]
    present, owners = weighted[rows].sign(), labels[rows]
    centers = normalize(membership(owners, n_clusters).T @ weighted[rows])
    # Word presence, unlike the cosine, does not put texts of one common word first.
    n_words = np.diff(present.indptr)
    places = np.repeat(np.arange(len(rows)), n_words)
    centers.sort_indices()
    shared = centers[owners[places].clip(0), present.indices] if len(places) else np.empty(0)
    scores = np.bincount(places, shared, len(rows)) * confidence[rows]
    scores = scores / np.sqrt(n_words + np.median(np.append(n_words, 1)).clip(1))
    order = np.lexsort((-scores, owners))
    starts = np.searchsorted(owners[order], np.arange(n_clusters + 1))
    best = (order[start:end][:_N_TYPICAL] for start, end in pairwise(starts))
    return [tuple(_shortened(as_string(texts[row])) for row in rows[one]) for one in best]


def _shortened(text: str) -> str:
    return text if len(text) <= _MOST_CHARACTERS else text[: _MOST_CHARACTERS - 1] + "…"
