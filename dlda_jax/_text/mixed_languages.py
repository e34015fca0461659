"""Stop words in a mix of languages, where one's conjunction is another's noun ("car").

A text is in the language that most of its stop words belong to, and loses only that list.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse

from .forms import FormCounts
from .language import StopLists
from .stems import fold

# A stop word tells a text's language only if less than this share of its uses are in others.
_MOST_FOREIGN_SHARE = 0.1


def find_homographs(texts: FormCounts, lists: StopLists) -> list[str]:
    """The listed words that the texts do not show to be stop words wherever they stand."""
    columns, words, is_listed = _listed_forms(texts, lists)
    uses = texts.counts[:, columns]
    votes = uses @ is_listed.astype(np.int32)
    ranked = np.sort(votes, axis=1)
    # One stop word alone would only vouch for itself.
    is_clear = (ranked[:, -1] > ranked[:, -2]) & (ranked[:, -1] > 1)
    by_language = uses.T @ ((votes == ranked[:, -1:]) & is_clear[:, None]).astype(np.int32)
    foreign = (by_language * ~is_listed).sum(axis=1)
    is_homograph = (foreign >= _MOST_FOREIGN_SHARE * by_language.sum(axis=1)) & (uses.sum(0) > 0)
    return sorted({words[index] for index in np.flatnonzero(is_homograph).tolist()})


def without_own_stop_words(
    texts: FormCounts, lists: StopLists | None, homographs: Collection[str]
) -> FormCounts:
    """Each text without the stop words of its language, or of all that tie."""
    if not lists:
        return texts
    columns, words, is_listed = _listed_forms(texts, lists)
    may_vote = ~np.isin(words, list(homographs))
    votes = texts.counts[:, columns] @ (is_listed & may_vote[:, None]).astype(np.int32)
    is_in = (votes == votes.max(axis=1, keepdims=True)) & (votes > 0)

    listed_in = np.zeros(len(texts.forms), np.uint64)
    listed_in[columns] = _as_bits(is_listed)
    counts = texts.counts
    is_stopped = np.repeat(_as_bits(is_in), np.diff(counts.indptr)) & listed_in[counts.indices]
    kept = sparse.csr_array(
        (counts.data * (is_stopped == 0), counts.indices, counts.indptr), counts.shape, copy=True
    )
    kept.eliminate_zeros()
    return replace(texts, counts=kept)


def _listed_forms(
    texts: FormCounts, lists: StopLists
) -> tuple[np.ndarray, Sequence[str], np.ndarray]:
    """The columns of the forms on any list, their folded spellings, and (forms, lists) flags."""
    sets = [frozenset(words) for words in lists.values()]
    on_any = frozenset().union(*sets)
    folded = (fold(form, texts.rules) for form in texts.forms)
    found = {column: word for column, word in enumerate(folded) if word in on_any}
    is_listed = np.array([[word in listed for listed in sets] for word in found.values()], bool)
    return np.array(list(found), int), list(found.values()), is_listed.reshape(-1, len(sets))


def _as_bits(flags: np.ndarray) -> np.ndarray:
    return flags @ (np.uint64(1) << np.arange(flags.shape[1], dtype=np.uint64))
