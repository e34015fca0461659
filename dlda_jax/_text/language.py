"""Each language's stop words, and finding out which languages the texts are in."""

import re
import tomllib
from collections.abc import Collection, Mapping, Sequence
from functools import cache
from importlib import resources

import numpy as np

from .rules import RULES, WordRules
from .stems import fold
from .tokenizer import normalize

_FUNCTION_WORDS, _GRAMMAR = (
    tomllib.loads(resources.files(__package__).joinpath(name).read_text(encoding="utf-8"))
    for name in ("function_words.toml", "grammar.toml")
)
LANGUAGES = tuple(sorted(_FUNCTION_WORDS))

# A language counts when its stop words make up this share of the tokens, in this many forms.
_MIN_SHARE = 0.05
_MIN_FORMS = 5
_SCRIPTS = {"chinese": "[一-鿿]", "hebrew": "[א-ת]", "korean": "[가-힣]"}


StopLists = Mapping[str, Collection[str]]


@cache
def function_words() -> dict[str, frozenset[str]]:
    """Each language's, in the spelling of `fold`."""
    strays = {
        name: own["function_words"] for name, own in _GRAMMAR.items() if name not in LANGUAGES
    }
    lists = {name: text.split() for name, text in (_FUNCTION_WORDS | strays).items()}
    return as_stop_lists(lists, RULES)


def grammar_of(language: str, without: Collection[str] = ()) -> dict[str, list[str]]:
    """The lists of grammar.toml, in the spelling of `fold`."""
    lists = {
        kind: fold(normalize(text), RULES).split() for kind, text in _GRAMMAR[language].items()
    }
    lists.pop("function_words", None)
    return {
        kind: [word for word in words if word not in without or kind in ("pairs", "pasts")]
        for kind, words in lists.items()
    }


def as_stop_lists(lists: StopLists, rules: WordRules) -> dict[str, frozenset[str]]:
    return {
        name: frozenset(fold(normalize(word), rules) for word in words)
        for name, words in lists.items()
    }


def detect_languages(
    forms: Sequence[str], shares: np.ndarray, lists: Mapping[str, frozenset[str]], rules: WordRules
) -> tuple[str, ...]:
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
        hits = {name: sorted(lists[name].intersection(left)) for name in LANGUAGES}
        covered = {name: sum(left[form] for form in hits[name]) for name in LANGUAGES}
        best = max(LANGUAGES, key=lambda name: (covered[name], name == "english"))
        if covered[best] < _MIN_SHARE or len(hits[best]) < _MIN_FORMS:
            break
        found.append(best)
        for form in hits[best]:
            del left[form]
    # Their function words are seldom tokens of their own, but their scripts give them away.
    for name, script in _SCRIPTS.items() if rules.languages_by_script else ():
        share = sum(shares[index] for index in commonest if re.match(script, forms[index]))
        is_japanese = name == "chinese" and "japanese" in found
        if share >= _MIN_SHARE and name not in found and not is_japanese:
            found.append(name)
    return tuple(found) or ("english",)
