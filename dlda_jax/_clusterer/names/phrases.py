"""From a cluster's distinctive columns to the words and phrases that its texts use.

A word grows by the neighbour that most of its uses share, which turns "lives" into "black lives
matter".
"""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from os.path import commonprefix
from typing import NamedTuple

import numpy as np

from ..._text import marks
from ..._text.stems import fold, without_particles
from ..._text.texts import Text, as_string
from ..._text.tokenizer import Tokenizer, is_emoji, is_unspaced
from ..._text.vectorizer import Vocabulary, count_forms
from .uses import Use, commonest, extended, weight_of
from .whole_words import whole_word

_CHARACTERS_PER_TEXT = 500
_MIN_SHARE = 0.5
# Fewer texts than this make a phrase by chance.
_MIN_WEIGHT = 3
_MOST_WORDS = 4
# A long phrase around a rarer word is one text's wording, not the cluster's subject.
_COMMON_SHARE = 0.2
# The only function words that may end a phrase, as in "top up".
_VERB_PARTICLES = frozenset({"up", "down", "out", "off"})
_SIGNS = dict(enumerate(marks.JOINTS, marks.HYPHEN))


class Candidate(NamedTuple):
    """A column, the share of the cluster that holds it, and some of those rows with weights."""

    column: int
    share: float
    rows: Sequence[tuple[int, float]]


class _Term(NamedTuple):
    text: str
    columns: set[int]
    share: float


class _Word(NamedTuple):
    """`counted` differs from `written` for a compound, an abbreviation or a negated word."""

    written: str
    counted: str
    joint: int
    column: int
    is_function_word: bool


@dataclass(frozen=True, eq=False)
class _Prose:
    words: list[_Word]
    columns: list[int]


class PhraseFinder:
    """Finds phrases among the given `rows` of the texts, which it reads all at once."""

    def __init__(
        self,
        texts: Sequence[Text],
        rows: Iterable[int],
        vocabulary: Vocabulary,
        tokenizer: Tokenizer,
    ) -> None:
        self._texts, self._vocabulary, self._tokenizer = texts, vocabulary, tokenizer
        # A user's own tokens are words already, and need not occur in the texts.
        self._places = {} if tokenizer.split else {row: at for at, row in enumerate(rows)}
        written = count_forms(map(self._start_of, self._places), tokenizer)
        counted = vocabulary.in_context(written)
        self._forms, self._columns = counted.forms, vocabulary.columns_of(counted.forms).tolist()
        self._bounds = written.counts.indptr.tolist()
        joints = written.marks & marks.JOINT
        self._tokens = np.stack([written.counts.indices, counted.counts.indices, joints], axis=1)
        self._read, self._word = cache(self._parse), cache(self._classify)
        self._spellings: defaultdict[int, list[str]] = defaultdict(list)
        for form, column in zip(self._forms, self._columns, strict=True):
            self._spellings[column].append(form)

    def describe(
        self, candidates: Iterable[Candidate], n_words: int, stop_words: Collection[str]
    ) -> tuple[list[str], list[str]]:
        """Whole words, and terms that share no word, from a cluster's best columns."""
        words: list[str] = []
        terms: list[_Term] = []
        skipped: list[str] = []
        for candidate in candidates:
            counted = str(self._vocabulary.words[candidate.column])
            word = self._whole_word(counted, candidate, words) if is_unspaced(counted) else counted
            if not word or self._names_nothing(counted, stop_words):
                skipped.append(counted)
                continue
            words.append(word)
            alone = _Term(word, {candidate.column}, candidate.share)
            if not any(candidate.column in known.columns for known in terms):
                terms = _with_term(terms, self._phrase(candidate) or alone, alone)
            if len(words) == n_words:
                break
        return words or skipped[:n_words], [term.text for term in terms] or skipped

    def _names_nothing(self, word: str, stop_words: Collection[str]) -> bool:
        vocabulary = self._vocabulary
        is_listed = vocabulary.is_function_word(word) or fold(word, vocabulary.rules) in stop_words
        return is_listed and bool(is_unspaced(word) or not vocabulary.is_opposite(word))

    def _phrase(self, candidate: Candidate) -> _Term | None:
        """The phrase around a word, in its commonest spelling."""
        texts = [(self._read(row), weight) for row, weight in candidate.rows if row in self._places]
        uses = [
            Use(prose, weight, place, place)
            for prose, weight in texts
            for place, column in enumerate(prose.columns)
            if column == candidate.column
        ]
        if not uses or len(texts) < len(candidate.rows):
            return None
        weight = weight_of(uses)
        for _ in range(_MOST_WORDS - 1 if candidate.share >= _COMMON_SHARE else 1):
            if not (longer := extended(uses, _next_word, max(_MIN_SHARE * weight, _MIN_WEIGHT))):
                break
            uses = longer
        text, (prose, _, first, last) = commonest(uses, self._spelling)
        end = prose.words[last]
        if " " not in end.counted and without_particles(end.written) != end.written:
            # A stem may have lost the noun's own last syllable, which all its forms keep.
            noun = commonprefix(self._spellings[end.column])  # noqa: RUF071
            text = text.removesuffix(end.written) + noun
        columns = set(prose.columns[first : last + 1]) - {-1}
        return _Term(text, columns, candidate.share * weight_of(uses) / weight)

    def _spelling(self, use: Use[_Prose]) -> str:
        """As written, and a negated word brings its negation even from outside."""
        words = use.source.words[use.first : use.last + 1]
        has_negation = any(self._vocabulary.is_negation(word.written) for word in words)
        text = ""
        for word in words:
            is_plain = not word.counted or (has_negation and " " in word.counted)
            text += (word.written if is_plain else word.counted) + _SIGNS.get(word.joint, " ")
        return text[:-1]

    def _whole_word(self, piece: str, candidate: Candidate, known: list[str]) -> str | None:
        tokenizer = self._tokenizer
        texts = [
            (tokenizer.clean(tokenizer.without_tags(self._start_of(row)))[0], weight)
            for row, weight in (() if tokenizer.split else candidate.rows)
        ]
        word = whole_word(piece, texts, known, self._vocabulary.is_function_word)
        return None if word and any(word in other for other in known) else word

    def _start_of(self, row: int) -> str:
        return as_string(self._texts[row])[:_CHARACTERS_PER_TEXT]

    def _parse(self, row: int) -> _Prose:
        at = self._places[row]
        words: list[_Word] = []
        for token in self._tokens[self._bounds[at] : self._bounds[at + 1]].tolist():
            word = self._word(*token)
            if words and not word.counted and words[-1].counted.endswith(f"-{word.written}"):
                written = f"{words[-1].written}-{word.written}"
                words[-1] = words[-1]._replace(written=written, joint=word.joint)
            else:
                words.append(word)
        return _Prose(words, [word.column for word in words])

    def _classify(self, written_at: int, counted_at: int, joint: int) -> _Word:
        written, counted = self._forms[written_at], self._forms[counted_at]
        # These take no part in phrases.
        if not written or is_unspaced(written) or is_emoji(written):
            return _Word(written, counted, marks.END, -1, False)
        column = -1 if self._names_nothing(counted, ()) else self._columns[counted_at]
        is_small = self._vocabulary.is_function_word(written) or self._vocabulary.is_negation(
            written
        )
        return _Word(written, counted, joint, column, column < 0 and is_small)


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
    prose, weight, first, last = use
    place = last if side > 0 else first
    for _ in range(3):
        place += side
        # The last word's joint ends the search on both sides.
        if prose.words[place - (side > 0)].joint == marks.END:
            break
        word = prose.words[place]
        if place == last + 1 and word.written in _VERB_PARTICLES:
            return word.written, Use(prose, weight, first, place)
        if not word.is_function_word:
            if word.column < 0 or word.column in prose.columns[first : last + 1]:
                break
            return (side, word.column), Use(prose, weight, min(first, place), max(last, place))
    return None
