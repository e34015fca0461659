"""One vocabulary for the short and the auxiliary texts, and count matrices over it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from .forms import FormCounts, count_forms
from .language import StopLists, as_stop_lists, detect_languages, function_words
from .mixed_languages import find_homographs, without_own_stop_words
from .rules import WordRules
from .stems import fold, stem_words
from .tokenizer import Tokenizer, is_emoji, normalize
from .wrapping import Wrapping

__all__ = ["FormCounts", "Vocabulary", "choose_vocabulary", "count_forms", "extend_vocabulary"]

MAX_WORD_LENGTH = 48
# With min_texts="auto", a vocabulary keeps words seen in one text only if it would otherwise be
# smaller than the first number, and at most the second number of words.
_SMALL_VOCABULARY = 200
_MAX_VOCABULARY = 100_000


@dataclass(frozen=True, kw_only=True)
class Vocabulary:
    """Which column, if any, a form is counted in.

    `words` holds each column's commonest form, for display, and `stems` what its forms share.
    The field names are part of the file format.
    """

    words: np.ndarray
    stems: np.ndarray
    stop_words: frozenset[str]
    stem_language: str | None
    rules: WordRules
    """Texts must be read by a `Tokenizer` with the same."""
    stop_stems: frozenset[str] = frozenset()
    drops_fragments: bool = True
    """Whether single letters and stray numbers are no words."""
    stop_lists: StopLists | None = None
    """For a mix of languages, the words that are dropped only from texts in their language."""
    homographs: frozenset[str] = frozenset()
    wrapping: Wrapping | None = None
    """What is taken off the texts before they are read."""

    def count(self, texts: FormCounts) -> sparse.csr_array:
        """(texts, words) counts, as canonical int32 CSR."""
        counts = without_own_stop_words(texts, self.stop_lists, self.homographs).counts
        return _merge_columns(counts, self.columns_of(texts.forms), len(self.words))

    def columns_of(self, forms: Sequence[str]) -> np.ndarray:
        """Each form's column, or -1."""
        stems = stem_words(
            [self._printable(form) for form in forms], self.stem_language, self.rules
        )
        by_word, by_stem = self._columns
        columns = [
            -1 if self._is_stopped(form) else by_word.get(form, by_stem.get(stem, -1))
            for form, stem in zip(forms, stems, strict=True)
        ]
        return np.array(columns, np.int32)

    def is_function_word(self, form: str) -> bool:
        """Whether the built-in rules drop the form, from some texts at least."""
        word = fold(form, self.rules)
        is_listed = word in self.stop_words or word in self._listed
        return self.drops_fragments and (is_listed or _is_single_letter(form))

    def to_dict(self) -> dict[str, Any]:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        records = {name: values[name] and dict(vars(values[name])) for name in _RECORDS}
        return values | records | {name: sorted(values[name]) for name in _SETS}

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> Self:
        sets: dict[str, Any] = {name: frozenset(fields[name]) for name in _SETS}
        records = {name: fields[name] and kind(**fields[name]) for name, kind in _RECORDS.items()}
        return cls(**fields | sets | records)

    @cached_property
    def _columns(self) -> tuple[dict[str, int], dict[str, int]]:
        # Looking up the word first keeps a saved model right if a later stemmer differs.
        by_word = {word: column for column, word in enumerate(self.words.tolist())}
        return by_word, {stem: column for column, stem in enumerate(self.stems.tolist())}

    @cached_property
    def _listed(self) -> frozenset[str]:
        return frozenset().union(*(self.stop_lists or {}).values()) - self.homographs

    def _is_stopped(self, form: str) -> bool:
        return fold(form, self.rules) in self.stop_words

    def _printable(self, form: str) -> str:
        """The form, or "" for an encoded blob or broken Unicode, which no array can hold."""
        # Python takes an emoji that is newer than itself for unprintable.
        is_printable = form.isprintable() or (self.rules.emoji and is_emoji(form))
        return form if is_printable and len(form) <= MAX_WORD_LENGTH else ""

    def _may_be_word(self, form: str) -> bool:
        if self._is_stopped(form) or self._printable(form) != form:
            return False
        if form.isdecimal():
            # Leading zeros mostly follow a separator, as in "12,000" and "8:05".
            return not self.drops_fragments or (len(form.lstrip("0")) > 1 and self.rules.numbers)
        return not (self.drops_fragments and _is_single_letter(form))


_SETS = ("stop_words", "stop_stems", "homographs")
_RECORDS = {"rules": WordRules, "wrapping": Wrapping}


def choose_vocabulary(
    texts: FormCounts,
    n_short: int,
    *,
    language: str = "auto",
    stop_words: str | Collection[str] | None = "auto",
    extra_stop_words: Collection[str] | None = None,
    stem: bool = True,
    min_texts: int | str = "auto",
    stop_lists: StopLists | None = None,
) -> Vocabulary:
    """The vocabulary of `texts`, whose first `n_short` rows are short and the rest auxiliary.

    Columns are in alphabetical order of their stems, whatever the order of the texts.
    `stop_lists` takes the place of the built-in list of each language.
    """
    rules = texts.rules
    short_totals, totals = _column_totals(texts.counts, n_short)
    # Each corpus weighs about the same, however much longer the auxiliary texts are.
    shares = (short_totals / max(short_totals.sum(), 1) + totals / max(totals.sum(), 1)) / 2
    lists = function_words() if stop_lists is None else as_stop_lists(stop_lists, rules)
    languages = (
        detect_languages(texts.forms, shares, lists, rules) if language == "auto" else (language,)
    )
    stem_language = languages[0] if stem else None
    # An extra word may be several tokens, as "e-mail" and Chinese words are.
    extra = [normalize(word) for word in (() if extra_stop_words is None else extra_stop_words)]
    extra += [token for word in extra for token in Tokenizer(rules=rules)(word)]
    listed = () if stop_words is None or isinstance(stop_words, str) else stop_words
    empty = Vocabulary(
        words=np.array([], str),
        stems=np.array([], str),
        stop_words=frozenset(fold(normalize(word), rules) for word in listed),
        stem_language=stem_language,
        rules=rules,
        stop_stems=frozenset(stem_words(extra, stem_language, rules)),
        drops_fragments=False,
    )
    # The built-in lists give way where they would leave nothing.
    own = {name: sorted(lists[name]) for name in languages}
    attempts = [_with_lists(empty, texts, own)] if isinstance(stop_words, str) else []
    for attempt in (*attempts, empty):
        found, n_texts, n_short_texts = _candidates(attempt, texts, n_short)
        if n_short_texts.any():
            break
    else:
        raise ValueError(
            f"The vocabulary is empty: none of the {n_short:,} texts has a word in it. They are "
            "blank, or hold only punctuation, URLs, mentions or your stop_words."
        )
    chosen = _frequent_words(n_texts, n_short_texts, min_texts)
    if not n_short_texts[chosen].any():
        raise ValueError(f"The vocabulary is empty: no word is in min_texts={min_texts} texts.")
    return replace(found, words=found.words[chosen], stems=found.stems[chosen])


def extend_vocabulary(
    vocabulary: Vocabulary, texts: FormCounts, min_texts: int | str = "auto"
) -> Vocabulary:
    """The vocabulary, followed by the new words of further short texts, under its own rules."""
    found, n_texts, _ = _candidates(vocabulary, texts, texts.counts.shape[0])
    new = np.flatnonzero(vocabulary.columns_of(found.words.tolist()) < 0)
    new = new[_frequent_words(n_texts[new], n_texts[new], min_texts, len(vocabulary.words))]
    return replace(
        vocabulary,
        words=np.concatenate([vocabulary.words, found.words[new]]),
        stems=np.concatenate([vocabulary.stems, found.stems[new]]),
    )


def _is_single_letter(form: str) -> bool:
    return len(form) == 1 and form.islower()


def _with_lists(empty: Vocabulary, texts: FormCounts, lists: StopLists) -> Vocabulary:
    if len(lists) == 1 or not texts.rules.stop_words_by_text:
        return replace(empty, drops_fragments=True, stop_words=frozenset().union(*lists.values()))
    homographs = frozenset(find_homographs(texts, lists))
    return replace(empty, drops_fragments=True, stop_lists=lists, homographs=homographs)


def _candidates(
    vocabulary: Vocabulary, texts: FormCounts, n_short: int
) -> tuple[Vocabulary, np.ndarray, np.ndarray]:
    """Every word that the vocabulary's rules allow, and how many texts and short texts hold it."""
    texts = without_own_stop_words(texts, vocabulary.stop_lists, vocabulary.homographs)
    short_totals, totals = _column_totals(texts.counts, n_short)
    kept = [
        at for at in np.flatnonzero(totals).tolist() if vocabulary._may_be_word(texts.forms[at])
    ]
    forms = [texts.forms[at] for at in kept]
    words = np.array(forms, str)
    stems = np.array(stem_words(forms, vocabulary.stem_language, vocabulary.rules), str)
    stems, stem_of = np.unique(stems, return_inverse=True)
    by_use = np.lexsort((words, -totals[kept], -short_totals[kept], stem_of))
    commonest = by_use[np.unique(stem_of[by_use], return_index=True)[1]]

    columns = np.full(len(texts.forms), -1, np.int32)
    columns[kept] = stem_of
    counts = _merge_columns(texts.counts, columns, len(stems))
    n_short_texts, n_texts = _column_totals(counts.sign(), n_short)
    allowed = ~np.isin(stems, list(vocabulary.stop_stems))
    if vocabulary.drops_fragments and vocabulary.rules.numbers:
        allowed &= ~np.char.isdecimal(words[commonest]) | (n_short_texts > 1)
    found = replace(vocabulary, words=words[commonest][allowed], stems=stems[allowed])
    return found, n_texts[allowed], n_short_texts[allowed]


def _frequent_words(
    n_texts: np.ndarray, n_short_texts: np.ndarray, min_texts: int | str, n_known: int = 0
) -> np.ndarray:
    if not isinstance(min_texts, str):
        return np.flatnonzero(n_texts >= min_texts)
    is_shared = n_texts > 1
    if n_known + np.count_nonzero(n_short_texts[is_shared]) >= _SMALL_VOCABULARY:
        chosen = np.flatnonzero(is_shared)
    else:
        chosen = np.flatnonzero(is_shared | (n_short_texts > 0))
    by_use = np.argsort(-(n_texts + n_short_texts)[chosen], kind="stable")
    return np.sort(chosen[by_use[:_MAX_VOCABULARY]])


def _column_totals(counts: sparse.csr_array, n_short: int) -> tuple[np.ndarray, np.ndarray]:
    """In the short texts, and in all."""
    is_short = (np.arange(counts.shape[0]) < n_short).astype(np.int32)
    return is_short @ counts, np.ones_like(is_short) @ counts


def _merge_columns(
    counts: sparse.csr_array, columns: np.ndarray, n_columns: int
) -> sparse.csr_array:
    """Add each old column into `columns[old]`, or drop it where that is -1."""
    kept = columns >= 0
    indptr = np.concatenate([[0], np.cumsum(kept)]).astype(np.int32)
    merge = sparse.csr_array(
        (np.ones(indptr[-1], np.int32), columns[kept], indptr), shape=(len(columns), n_columns)
    )
    merged = counts @ merge
    merged.sort_indices()
    return merged
