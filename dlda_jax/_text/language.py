"""Stop words and stems, and finding out which languages need them."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import Stemmer
import stop_words
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from .tokenizer import normalize

LANGUAGES = tuple(sorted(stop_words.AVAILABLE_LANGUAGES))

# scikit-learn's list drops these, but they name subjects: a bill, interest rates, a fire.
_ENGLISH_CONTENT = """amount back bill bottom call cry detail empty fill fire front full interest
    mill mine move name part serious side system thick thin top"""
# It lacks these forms of auxiliary verbs, and what an apostrophe leaves behind.
_ENGLISH_MISSING = """ain aren couldn did didn didnt does doesn doesnt doing don dont hadn hasn
    haven having im isn isnt ive just ll shall shouldn ve wasn weren wont wouldn"""

# A language counts when its stop words make up this share of the tokens, in this many forms.
_MIN_SHARE = 0.05
_MIN_FORMS = 5


@cache
def stop_words_of(language: str) -> frozenset[str]:
    if language == "english":
        # The stop-words package's English list has 1,300 entries, "computer" among them.
        words = ENGLISH_STOP_WORDS.difference(_ENGLISH_CONTENT.split())
        return words.union(_ENGLISH_MISSING.split())
    return frozenset(normalize(word).rstrip("'") for word in stop_words.get_stop_words(language))


def detect_languages(forms: Sequence[str], shares: np.ndarray) -> tuple[str, ...]:
    """The languages whose stop words are common, the main one first; English if there is none.

    `shares` holds each form's share of the tokens. A form speaks for one language only, so
    that Spanish text does not bring in the Portuguese list too.
    """
    commonest = np.argsort(-shares, kind="stable")[:2000]
    left = {forms[index]: shares[index] for index in commonest if len(forms[index]) > 1}
    found: list[str] = []
    while True:
        hits = {name: sorted(stop_words_of(name).intersection(left)) for name in LANGUAGES}
        covered = {name: sum(left[form] for form in hits[name]) for name in LANGUAGES}
        best = max(LANGUAGES, key=lambda name: (covered[name], name == "english"))
        if covered[best] < _MIN_SHARE or len(hits[best]) < _MIN_FORMS:
            return tuple(found) or ("english",)
        found.append(best)
        for form in hits[best]:
            del left[form]


def stem_words(words: Sequence[str], language: str | None) -> list[str]:
    """Snowball stems; the words themselves for None or a language without a stemmer."""
    if language not in Stemmer.algorithms():
        return list(words)
    stems = Stemmer.Stemmer(language, 0).stemWords(words)
    # Hashtags, mentions, hosts and identifiers are names, which have no endings to remove.
    return [
        word if not stem or word[0] in "#@" or "." in word or "_" in word else stem
        for word, stem in zip(words, stems, strict=True)
    ]
