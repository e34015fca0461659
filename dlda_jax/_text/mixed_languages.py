"""Stop words in a mix of languages, where one's conjunction is another's noun ("car").

A text is in the language that most of its stop words belong to, and loses only that list.
"""

from collections.abc import Collection, Sequence

import numpy as np

from .forms import FormCounts
from .language import StopLists
from .stems import fold

# A stop word tells a text's language only if less than this share of its uses are in others.
_MOST_FOREIGN_SHARE = 0.1
# A stray language shows in this many texts, this share of them, and this many stop words.
_STRAY_TEXTS, _STRAY_SHARE, _STRAY_FORMS = 3, 0.001, 5


def find_stray_languages(texts: FormCounts, lists: StopLists, known: Collection[str]) -> list[str]:
    """The languages of a few of the texts, besides the `known` ones."""
    columns, words, is_listed = _listed_forms(texts, lists)
    is_known = is_listed[:, [name in known for name in lists]].any(axis=1)
    is_letter = np.array([len(word) == 1 and word.islower() for word in words], bool)
    is_foreign = np.zeros(len(texts.forms), np.int32)
    is_foreign[columns] = ~is_known & ~is_letter
    uses = texts.counts[texts.counts @ is_foreign > 1][:, columns].sign()
    own = is_listed & is_foreign[columns, None].astype(bool)
    votes = uses @ is_listed.astype(np.int32)
    # Words that two languages share speak for both.
    is_in = (uses @ own.astype(np.int32) > 1) & (votes > (uses @ is_known.astype(int))[:, None])
    votes *= is_in
    found = []
    while votes.any():
        best = int(votes.sum(axis=0).argmax())
        rows = (votes[:, best] > 0) & (votes[:, best] == votes.max(axis=1))
        n_forms = np.count_nonzero((rows.astype(int) @ uses) * own[:, best])
        fewest = max(_STRAY_TEXTS, _STRAY_SHARE * texts.counts.shape[0])
        if rows.sum() >= fewest and n_forms >= _STRAY_FORMS:
            found.append([*lists][best])
            votes[rows] = 0
        votes[:, best] = 0
    return found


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


def text_languages(texts: FormCounts, lists: StopLists, homographs: Collection[str]) -> np.ndarray:
    """(texts, lists): each text's language, or all that tie, or none if it has no stop word."""
    columns, words, is_listed = _listed_forms(texts, lists)
    speaks_for = np.zeros((len(texts.forms), len(lists)), np.int32)
    speaks_for[columns] = is_listed & ~np.isin(words, list(homographs))[:, None]
    votes = texts.counts @ speaks_for
    return (votes == votes.max(axis=1, keepdims=True)) & (votes > 0)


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
