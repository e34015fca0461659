"""From a cluster's distinctive columns to the words and phrases that its texts use.

A word grows by the neighbour that most of its uses share, which turns "lives" into "black lives
matter".
"""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from os.path import commonprefix
from typing import NamedTuple

from ..._text.stems import without_particles
from ..._text.tokenizer import Tokenizer, is_emoji, is_unspaced, word_pattern
from ..._text.vectorizer import Vocabulary
from .uses import Use, commonest, extended, weight_of
from .whole_words import whole_word

_TEXTS_PER_WORD = 40
_CHARACTERS_PER_TEXT = 500
_MIN_SHARE = 0.5
# Fewer texts than this make a phrase by chance.
_MIN_WEIGHT = 3
_MOST_WORDS = 4
# A long phrase around a rarer word is one text's wording, not the cluster's subject.
_COMMON_SHARE = 0.2

_JOINS = re.compile(r"\s*|[-'’./]").fullmatch
# The only function words that may end a phrase, as in "top up".
_VERB_PARTICLES = frozenset({"up", "down", "out", "off"})

WeightedTexts = Sequence[tuple[str, float]]


class Seed(NamedTuple):
    """A column, the share of the cluster that holds it, and some of those texts."""

    column: int
    share: float
    texts: WeightedTexts


class _Term(NamedTuple):
    text: str
    columns: set[int]
    share: float


class _Word(NamedTuple):
    start: int
    end: int
    column: int
    is_function_word: bool


@dataclass(frozen=True, eq=False)
class _Prose:
    text: str
    words: list[_Word]


class PhraseFinder:
    """Reads only the texts that it needs, and each once."""

    def __init__(self, vocabulary: Vocabulary, tokenizer: Tokenizer) -> None:
        self._vocabulary, self._tokenizer = vocabulary, tokenizer
        self._read = lru_cache(4096)(self._parse)
        self._look_up = cache(self._classify)
        self._forms: defaultdict[int, list[str]] = defaultdict(list)

    def describe(self, seeds: Iterable[Seed], n_words: int) -> tuple[list[str], list[str]]:
        """Whole words, and terms that share no word, from a cluster's best columns."""
        words: list[str] = []
        terms: list[_Term] = []
        skipped: list[str] = []
        for seed in seeds:
            counted = str(self._vocabulary.words[seed.column])
            word = self._whole_word(counted, seed, words) if is_unspaced(counted) else counted
            if not word or self._vocabulary.is_function_word(counted):
                skipped.append(counted)
                continue
            words.append(word)
            alone = _Term(word, {seed.column}, seed.share)
            if not any(seed.column in known.columns for known in terms):
                terms = _with_term(terms, self._phrase(seed) or alone, alone)
            if len(words) == n_words:
                break
        return words or skipped[:n_words], [term.text for term in terms] or skipped

    def _phrase(self, seed: Seed) -> _Term | None:
        """The phrase around a word, in its commonest spelling."""
        uses = [
            Use(prose, weight, place, place)
            for prose, weight in self._read_all(seed.texts)
            for place, word in enumerate(prose.words)
            if word.column == seed.column
        ]
        if not uses:
            return None
        weight = weight_of(uses)
        for _ in range(_MOST_WORDS - 1 if seed.share >= _COMMON_SHARE else 1):
            uses = extended(uses, _next_word, max(_MIN_SHARE * weight, _MIN_WEIGHT)) or uses
        text, (prose, _, first, last) = commonest(uses, _spelling)
        end = prose.words[last]
        if without_particles(form := prose.text[end.start : end.end]) != form:
            # A stem may have lost the noun's own last syllable, which all its forms keep.
            noun = commonprefix([form, *self._forms[end.column]])  # noqa: RUF071
            text = text.removesuffix(form) + noun
        columns = {word.column for word in prose.words[first : last + 1]} - {-1}
        return _Term(text, columns, seed.share * weight_of(uses) / weight)

    def _whole_word(self, piece: str, seed: Seed, known: list[str]) -> str | None:
        texts = [(prose.text, weight) for prose, weight in self._read_all(seed.texts)]
        word = whole_word(piece, texts, known, self._vocabulary.is_function_word)
        return None if word and any(word in other for other in known) else word

    def _read_all(self, texts: WeightedTexts) -> list[tuple[_Prose, float]]:
        # A user's own tokens are words already, and need not occur in the texts.
        spread = () if self._tokenizer.split else texts[:: len(texts) // _TEXTS_PER_WORD + 1]
        return [(self._read(text[:_CHARACTERS_PER_TEXT]), weight) for text, weight in spread]

    def _parse(self, text: str) -> _Prose:
        tokenizer = self._tokenizer
        prose, _ = tokenizer.clean(tokenizer.without_tags(text))
        pattern = word_pattern(tokenizer.rules, with_symbols=tokenizer.keep_symbols)
        found = pattern.finditer(prose)
        words = [_Word(word.start(), word.end(), *self._look_up(word[0])) for word in found]
        return _Prose(prose, words)

    def _classify(self, form: str) -> tuple[int, bool]:
        # These take no part in phrases.
        if is_unspaced(form) or is_emoji(form):
            return -1, False
        if self._vocabulary.is_function_word(form):
            return -1, True
        column = int(self._vocabulary.columns_of([form])[0])
        self._forms[column].append(form)
        return column, False


def _with_term(terms: list[_Term], phrase: _Term, word: _Term) -> list[_Term]:
    """A phrase takes the place of the terms within it, unless they mostly occur without it."""
    met = [known for known in terms if known.columns & phrase.columns]
    if not met:
        return [*terms, phrase]
    if all(k.columns < phrase.columns and phrase.share >= k.share / 3 for k in met):
        return [phrase if known is met[0] else known for known in terms if known not in met[1:]]
    return [*terms, word]


def _next_word(use: Use[_Prose], side: int) -> tuple[Hashable, Use[_Prose]] | None:
    """The nearest counted word, beyond at most two function words and no punctuation."""
    text, words = use.source.text, use.source.words
    place = use.last if side > 0 else use.first
    inside = {word.column for word in words[use.first : use.last + 1]}
    for _ in range(3):
        place += side
        if not 0 <= place < len(words):
            break
        word, left, right = words[place], *sorted((place, place - side))
        if not _JOINS(text[words[left].end : words[right].start]):
            break
        grown = use._replace(first=min(use.first, place), last=max(use.last, place))
        form = text[word.start : word.end]
        is_particle = place == use.last + 1 and form in _VERB_PARTICLES
        is_prefix = place == use.first - 1 and word.is_function_word and text[word.end] == "-"
        if is_particle or (is_prefix and len(form) == 1):
            return form, grown
        if not word.is_function_word:
            is_new = word.column >= 0 and word.column not in inside
            return ((side, word.column), grown) if is_new else None
    return None


def _spelling(use: Use[_Prose]) -> str:
    words = use.source.words
    return " ".join(use.source.text[words[use.first].start : words[use.last].end].split())
