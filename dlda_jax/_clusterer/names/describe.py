"""Telling the user what `TextClusterer` found: words, names and notes."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from itertools import chain, count
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..._fitting.labels import membership
from ..._table import Table
from ..._text.texts import Text, as_string
from ..._text.tokenizer import Tokenizer
from ..._text.vectorizer import Vocabulary, count_forms
from ..._wording import counted
from ...metrics import topic_coherence, topic_diversity
from .phrases import Candidate, PhraseFinder

_N_WORDS = 10
# Pairs of characters merge into far fewer words.
_N_CANDIDATES = 80
_N_NAME_TERMS = 3
_N_NAME_WORDS = 7
_SAMPLE_SIZE = 2000
# Phrases are sought round this many of a cluster's best words, each in so many texts.
_N_PHRASE_WORDS, _TEXTS_PER_WORD = 8, 40
# A cluster's language is read from so many texts, of which this share must show one.
_LANGUAGE_TEXTS, _LANGUAGE_SHARE, _MOST_OTHERS = 100, 0.3, 0.1


class _Members(NamedTuple):
    """A sample of a cluster's distinct texts, and its best words."""

    rows: np.ndarray
    candidates: list[Candidate]


def count_cluster_words(
    counts: sparse.csr_array, labels: np.ndarray, n_clusters: int
) -> sparse.csr_array:
    """(clusters, words): how many of a cluster's texts hold each word."""
    members = membership(labels, n_clusters).T.tocsr().astype(np.int32)
    return sparse.csr_array(members @ counts.sign(), dtype=np.int32)


def describe_clusters(
    texts: Sequence[Text],
    labels: np.ndarray,
    *,
    weighted: sparse.csr_array,
    word_texts: sparse.csr_array,
    vocabulary: Vocabulary,
    tokenizer: Tokenizer,
    clusters: Sequence[int] | None = None,
    taken: Iterable[str] = (),
) -> Table:
    """A row for each of `clusters` (by default all), whose names differ from those `taken`.

    `word_texts` is from `count_cluster_words`, and may count more texts than are given.
    """
    numbers = np.arange(word_texts.shape[0]) if clusters is None else np.array(clusters, int)
    sizes = np.bincount(labels[labels >= 0], minlength=word_texts.shape[0])
    totals = word_texts.sum(axis=0)
    # A cluster has at least as many texts as hold its commonest word.
    known_sizes = np.maximum(sizes, word_texts.max(axis=1).toarray().ravel())
    # Texts with the same words share a key, whatever their places.
    lots = np.random.default_rng(0).integers(2**64, size=weighted.shape[1], dtype=np.uint64)
    ones = np.ones(weighted.nnz, np.uint64)
    keys = sparse.csr_array((ones, weighted.indices, weighted.indptr), weighted.shape) @ lots

    def members_of(cluster: int) -> _Members:
        rows, weights = _distinct_sample(texts, np.flatnonzero(labels == cluster), keys)
        present = weighted[rows].sign()
        inside = word_texts[[cluster]].toarray()[0]
        size = max(known_sizes[cluster], 1)
        shares = (weights / weights.sum()) @ present if len(rows) else inside / size
        columns = _distinctive_words(shares, size, totals - inside, known_sizes.sum())
        holders, pairs = present.tocsc(), list(zip(rows.tolist(), weights.tolist(), strict=True))
        candidates = []
        for column in columns.tolist():
            places = holders.indices[holders.indptr[column] : holders.indptr[column + 1]]
            held = [pairs[at] for at in places[:_TEXTS_PER_WORD].tolist()]
            candidates.append(Candidate(column, shares[column], held))
        return _Members(rows, candidates)

    members = [members_of(cluster) for cluster in numbers]
    best = (candidate for one in members for candidate in one.candidates[:_N_PHRASE_WORDS])
    needed = dict.fromkeys(row for candidate in best for row, _ in candidate.rows)
    finder = PhraseFinder(texts, needed, vocabulary, tokenizer)
    used = {_gist(name) for name in taken}
    names, words = [], []
    lists = vocabulary.stop_lists or {}
    by_cluster = _languages(texts, members, vocabulary, tokenizer)
    for one, languages in zip(members, by_cluster, strict=True):
        stop_words = {word for language in languages for word in lists[language]}
        top, terms = finder.describe(one.candidates, _N_WORDS, stop_words)
        terms = terms or ["(no known words)" if len(one.rows) else "(empty)"]
        if languages:
            terms[0] = f"{' and '.join(map(str.title, languages))} texts: {terms[0]}"
        names.append(_new_name(terms, used))
        used.add(_gist(names[-1]))
        words.append(tuple(top))
    return Table({"cluster": numbers, "size": sizes[numbers], "name": names, "words": words})


def _distinct_sample(
    texts: Sequence[Text], rows: np.ndarray, keys: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Rows that differ in their words, and weights that grow only slowly with their repeats.

    Each has the commonest wording of its words. The keys shuffle them, whatever the texts' order.
    """
    rows = rows[np.argsort(keys[rows])]
    first, repeats = (
        part[:_SAMPLE_SIZE]
        for part in np.unique(keys[rows], return_index=True, return_counts=True)[1:]
    )
    chosen = rows[first]
    for at in np.flatnonzero(repeats > 1).tolist():
        alike = rows[first[at] : first[at] + repeats[at]].tolist()
        wordings = [texts[row] for row in alike]
        uses = Counter(wordings)
        commonest = min(uses, key=lambda text: (-uses[text], as_string(text)))
        chosen[at] = alike[wordings.index(commonest)]
    return chosen, 1 + np.log(repeats)


def _languages(
    texts: Sequence[Text], members: list[_Members], vocabulary: Vocabulary, tokenizer: Tokenizer
) -> list[list[str]]:
    """Each cluster's languages, if hardly any of its texts is in the corpus's main one."""
    found: list[list[str]] = [[] for _ in members]
    if not vocabulary.stop_lists or not members:
        return found
    samples = [one.rows[:_LANGUAGE_TEXTS] for one in members]
    is_in = vocabulary.languages_of(count_forms((texts[row] for row in chain(*samples)), tokenizer))
    languages = list(vocabulary.stop_lists)
    for at, part in enumerate(np.split(is_in, np.cumsum([len(rows) for rows in samples])[:-1])):
        # A text that could be in either of two languages shows none.
        n_texts = part[part.sum(axis=1) == 1].sum(axis=0)
        is_foreign = n_texts[0] <= _MOST_OTHERS * n_texts.sum()
        if is_foreign and n_texts.sum() >= _LANGUAGE_SHARE * len(part):
            found[at] = [
                languages[i] for i in np.flatnonzero(n_texts > _MOST_OTHERS * n_texts.sum())
            ]
    return found


def _distinctive_words(
    shares: np.ndarray, size: int, elsewhere: np.ndarray, n_texts: int
) -> np.ndarray:
    """By share of the cluster's texts times the log of its ratio to the overall share."""
    columns = np.flatnonzero(shares)
    share = shares[columns]
    score = share * np.log(share * n_texts / (share * size + elsewhere[columns]))
    return columns[np.lexsort((columns, -share.round(12), -score.round(12)))[:_N_CANDIDATES]]


def _new_name(terms: list[str], used: Collection[frozenset[str]]) -> str:
    """The first few terms, and as many more as it takes to differ from the names in use."""
    n_words = np.cumsum([len(term.split()) for term in terms[:_N_NAME_TERMS]])
    n_terms = max(int(np.sum(n_words <= _N_NAME_WORDS)), 1)
    plain = ", ".join(terms[:n_terms])
    longer = (", ".join(terms[:n]) for n in range(n_terms + 1, len(terms) + 1))
    numbered = (f"{plain} ({n})" for n in count(2))
    return next(name for name in chain([plain], longer, numbered) if _gist(name) not in used)


def _gist(name: str) -> frozenset[str]:
    """What names share that differ only in order, case or commas."""
    return frozenset(name.casefold().replace(",", " ").split())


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
