"""Telling the user what `TextClusterer` found: words, names, typical texts and notes."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from ..._table import Table
from ..._text.texts import Text, as_string
from ..._wording import counted
from ...metrics import topic_coherence, topic_diversity
from ..labels import membership

_N_WORDS = 10
_N_NAME_WORDS = 3
_N_TYPICAL = 3
_TYPICAL_LENGTH = 300


def count_cluster_words(
    counts: sparse.csr_array, labels: np.ndarray, n_clusters: int
) -> sparse.csr_array:
    """(clusters, words): how many of a cluster's texts hold each word."""
    return sparse.csr_array(membership(labels, n_clusters).T @ counts.sign(), dtype=np.int32)


def describe_clusters(
    texts: Sequence[Text],
    labels: np.ndarray,
    *,
    weighted: sparse.csr_array,
    confidence: np.ndarray,
    word_texts: sparse.csr_array,
    vocabulary: np.ndarray,
) -> Table:
    n_clusters = word_texts.shape[0]
    sizes = np.bincount(labels[labels >= 0], minlength=n_clusters)
    totals = word_texts.sum(axis=0)
    words, typical = [], []
    for cluster in range(n_clusters):
        columns = _distinctive_words(word_texts[[cluster]], sizes[cluster], totals, sizes.sum())
        words.append(tuple(vocabulary[columns].tolist()))
        rows = np.flatnonzero(labels == cluster)
        typical.append(_typical_texts(texts, rows, weighted[rows], confidence[rows]))
    names = [", ".join(top[:_N_NAME_WORDS]) or "(empty)" for top in words]
    return Table(
        {
            "cluster": np.arange(n_clusters),
            "size": sizes,
            "name": names,
            "words": words,
            "typical": typical,
        }
    )


def _distinctive_words(
    inside: sparse.csr_array, size: int, totals: np.ndarray, n_texts: int
) -> np.ndarray:
    """By share of the cluster's texts times the log of its ratio to the overall share."""
    share = inside.data / max(size, 1)
    score = share * np.log(share * n_texts / totals[inside.indices])
    return inside.indices[np.lexsort((inside.indices, -share, -score.round(12)))[:_N_WORDS]]


def _typical_texts(
    texts: Sequence[Text], rows: np.ndarray, weighted: sparse.csr_array, confidence: np.ndarray
) -> tuple[str, ...]:
    """Sure members that use many of the cluster's words; no two with the same words."""
    if not len(rows):
        return ()
    # Word presence, unlike the cosine, does not put texts of one common word first.
    n_words = np.diff(weighted.indptr)
    center = normalize(weighted.sum(axis=0)[None])[0]
    score = confidence * (weighted.sign() @ center) / np.sqrt(n_words + np.median(n_words))
    chosen: dict[bytes, str] = {}
    for place in np.argsort(-score, kind="stable"):
        words = weighted.indices[weighted.indptr[place] : weighted.indptr[place + 1]]
        text = as_string(texts[rows[place]])
        if len(text) > _TYPICAL_LENGTH:
            text = text[: _TYPICAL_LENGTH - 1] + "…"
        chosen.setdefault(words.tobytes(), text)
        if len(chosen) == _N_TYPICAL:
            break
    return tuple(chosen.values())


def auxiliary_note(
    method: str, n_given: int, used: np.ndarray | None, related: np.ndarray | None
) -> str:
    """One plain sentence on what became of the auxiliary texts."""
    if not n_given:
        return "No auxiliary texts were given."
    given = counted(n_given, "auxiliary text")
    if used is None or related is None:
        return f"The {method} method does not use the {given}."
    n_used, n_unrelated = int(used.sum()), int((~related).sum())
    if n_used == 0:
        return f"The {given} looked unrelated to the short texts, so none was used."
    if n_unrelated == 0:
        return f"The fit used the {given}, which looked related to the short texts."
    if n_used == n_given:
        return (
            f"The fit used the {given}, although {n_unrelated:,} looked unrelated to the short "
            "texts and may do harm."
        )
    return (
        f"The fit used {n_used:,} of the {given}, and left out {n_unrelated:,} that looked "
        "unrelated to the short texts."
    )


def topics_note(topic_word: np.ndarray, counts: sparse.csr_array) -> str:
    topics = counted(len(topic_word), "topic")
    if topic_word.shape[1] < 2:
        return f"{topics}."
    return (
        f"{topics}, with coherence (NPMI) "
        f"{topic_coherence(topic_word, counts).mean():.2f} and diversity "
        f"{topic_diversity(topic_word):.2f}."
    )
