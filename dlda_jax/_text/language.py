"""Each language's stop words, and finding out which languages the texts are in."""

import re
import tomllib
from collections.abc import Sequence
from functools import cache
from importlib import resources

import numpy as np

from .stems import fold
from .tokenizer import RULES, normalize

_FUNCTION_WORDS = tomllib.loads(
    resources.files(__package__).joinpath("function_words.toml").read_text(encoding="utf-8")
)
LANGUAGES = tuple(sorted(_FUNCTION_WORDS))

# What the first rules took from scikit-learn's English list, and added to it.
_ENGLISH_CONTENT = """amount back bill bottom call cry detail empty fill fire front full interest
    mill mine move name part serious side system thick thin top"""
_ENGLISH_MISSING = """ain aren couldn did didn didnt does doesn doesnt doing don dont hadn hasn
    haven having im isn isnt ive just ll shall shouldn ve wasn weren wont wouldn"""

# A language counts when its stop words make up this share of the tokens, in this many forms.
_MIN_SHARE = 0.05
_MIN_FORMS = 5
_SCRIPTS = {"chinese": "[一-鿿]", "hebrew": "[א-ת]", "korean": "[가-힣]"}


@cache
def stop_words_of(language: str, rules: int = RULES) -> frozenset[str]:
    """In the spelling of `fold`."""
    if rules > 1:
        return frozenset(fold(normalize(_FUNCTION_WORDS[language]), rules).split())
    # Saved models hold their own list, so only the resumption of a checkpoint comes here.
    import stop_words
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    if language == "english":
        words = ENGLISH_STOP_WORDS.difference(_ENGLISH_CONTENT.split())
        return words.union(_ENGLISH_MISSING.split())
    return frozenset(normalize(word).rstrip("'") for word in stop_words.get_stop_words(language))


def detect_languages(forms: Sequence[str], shares: np.ndarray, rules: int) -> tuple[str, ...]:
    """The languages whose stop words are common, the main one first; English if there is none.

    `shares` holds each form's share of the tokens. A form speaks for one language only, so
    that Spanish text does not bring in the Portuguese list too.
    """
    left: dict[str, float] = {}
    commonest = np.argsort(-shares, kind="stable")[:2000]
    for index in commonest:
        # Single letters belong to too many languages to tell them apart.
        if len(forms[index]) > 1:
            left.setdefault(fold(forms[index], rules), shares[index])
    found: list[str] = []
    while True:
        hits = {name: sorted(stop_words_of(name, rules).intersection(left)) for name in LANGUAGES}
        covered = {name: sum(left[form] for form in hits[name]) for name in LANGUAGES}
        best = max(LANGUAGES, key=lambda name: (covered[name], name == "english"))
        if covered[best] < _MIN_SHARE or len(hits[best]) < _MIN_FORMS:
            break
        found.append(best)
        for form in hits[best]:
            del left[form]
    # Their function words are seldom tokens of their own, but their scripts give them away.
    for name, script in _SCRIPTS.items() if rules > 1 else ():
        share = sum(shares[index] for index in commonest if re.match(script, forms[index]))
        is_japanese = name == "chinese" and "japanese" in found
        if share >= _MIN_SHARE and name not in found and not is_japanese:
            found.append(name)
    return tuple(found) or ("english",)
