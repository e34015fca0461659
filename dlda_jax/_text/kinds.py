"""What each token is in its text's language, as bits."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from functools import reduce
from operator import or_

import numpy as np

from .forms import FormCounts
from .language import StopLists
from .mixed_languages import text_languages
from .stems import fold

STOP, WORD, DIGIT, LETTER = 1, 2, 4, 8
# grammar.toml explains these.
NEGATIONS = ("next", "previous", "either")
PARTICLES = ("always", "last", "particles")
_NAMES = (*NEGATIONS, "across", "takes", "unless", "hides", *PARTICLES, "verbs", "ordinary")
LISTS = {name: 16 << place for place, name in enumerate(_NAMES)}


def token_kinds(
    texts: FormCounts,
    stop_words: Collection[str],
    stop_lists: StopLists | None,
    homographs: Collection[str],
    grammar: Mapping[str, StopLists],
) -> np.ndarray:
    """The arguments are a `Vocabulary`'s fields."""
    words = [fold(form, texts.rules) for form in texts.forms]
    places = defaultdict(list)
    for at, word in enumerate(words):
        places[word].append(at)

    def bits(listed: Collection[str], bit: int) -> np.ndarray:
        found = np.zeros(len(words), np.uint16)
        found[[at for word in listed for at in places.get(word, ())]] = bit
        return found

    common = np.array([*map(_shape, words)], np.uint16) | bits(stop_words, STOP)
    own = {
        language: reduce(
            or_, (bits(lists.get(name, ()), bit) for name, bit in LISTS.items()), common
        )
        for language, lists in grammar.items()
    }
    # A text that shows no language has the grammar of all, and the stop words of none.
    of_all = reduce(or_, own.values(), common)
    if not stop_lists:
        return of_all[texts.counts.indices]
    tables = [own.get(name, common) | bits(listed, STOP) for name, listed in stop_lists.items()]
    codes = text_languages(texts, stop_lists, homographs) @ (1 << np.arange(len(tables)))
    mixes, mix_of = np.unique(codes, return_inverse=True)
    by_mix = np.empty((len(mixes), len(words)), np.uint16)
    for row, mix in enumerate(mixes.tolist()):
        by_mix[row] = reduce(or_, [t for at, t in enumerate(tables) if mix >> at & 1] or [of_all])
    rows = np.repeat(mix_of.astype(np.int32), np.diff(texts.counts.indptr))
    return by_mix[rows, texts.counts.indices]


def _shape(form: str) -> int:
    if form.isdecimal():
        return DIGIT * (len(form) == 1)
    if len(form) == 1 and form.islower():
        return LETTER
    return WORD * bool(form)
