"""Count matrices over one vocabulary for the short and the auxiliary texts.

Counting and choosing words are separate steps. Texts are read once, into counts of their forms
(tokens as written); all later work is per distinct form, and a vocabulary can be chosen again
from fewer rows without reading anything twice.
"""

from array import array
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import Any, Self

import numpy as np
from scipy import sparse

from .language import detect_languages, stem_words, stop_words_of
from .texts import Text
from .tokenizer import Tokenizer, normalize

MAX_WORD_LENGTH = 48
# With min_texts="auto", a vocabulary keeps words seen in one text only if it would otherwise be
# smaller than the first number, and at most the second number of words.
_SMALL_VOCABULARY = 200
_MAX_VOCABULARY = 100_000


@dataclass(frozen=True, kw_only=True)
class FormCounts:
    """How often each text holds each form."""

    counts: sparse.csr_array
    forms: list[str]

    def rows(self, chosen: np.ndarray) -> "FormCounts":
        return FormCounts(counts=self.counts[chosen], forms=self.forms)


def count_forms(texts: Iterable[Text], tokenizer: Tokenizer) -> FormCounts:
    """Tokenize texts. Memory is eight bytes a token."""
    numbers: defaultdict[str, int] = defaultdict(count().__next__)
    tokens, ends = array("i"), array("q", [0])
    for text in texts:
        tokens.extend(map(numbers.__getitem__, tokenizer(text)))
        ends.append(len(tokens))
    indptr = np.asarray(ends, dtype=np.int32 if len(tokens) < 2**31 else np.int64)
    counts = sparse.csr_array(
        (np.ones(len(tokens), np.int32), np.asarray(tokens), indptr),
        shape=(len(ends) - 1, len(numbers)),
    )
    return FormCounts(counts=counts, forms=list(numbers))


@dataclass(frozen=True, kw_only=True)
class Vocabulary:
    """Which column, if any, a form is counted in.

    `words` holds each column's commonest form, for display, and `stems` what its forms share.
    """

    words: np.ndarray
    stems: np.ndarray
    stop_words: frozenset[str]
    stem_language: str | None

    def count(self, texts: FormCounts) -> sparse.csr_array:
        """(texts, words) counts, as canonical int32 CSR."""
        stems = stem_words([_printable(form) for form in texts.forms], self.stem_language)
        by_word, by_stem = self._columns
        columns = [
            -1 if form in self.stop_words else by_word.get(form, by_stem.get(stem, -1))
            for form, stem in zip(texts.forms, stems, strict=True)
        ]
        return _merge_columns(texts.counts, np.array(columns, np.int32), len(self.words))

    @cached_property
    def _columns(self) -> tuple[dict[str, int], dict[str, int]]:
        # Looking up the word first keeps a saved model right if a later stemmer differs.
        by_word = {word: column for column, word in enumerate(self.words.tolist())}
        return by_word, {stem: column for column, stem in enumerate(self.stems.tolist())}

    def to_dict(self) -> dict[str, Any]:
        return {
            "words": self.words,
            "stems": self.stems,
            "stop_words": sorted(self.stop_words),
            "stem_language": self.stem_language,
        }

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> Self:
        return cls(**{**fields, "stop_words": frozenset(fields["stop_words"])})


def choose_vocabulary(
    texts: FormCounts,
    n_short: int,
    *,
    language: str = "auto",
    stop_words: str | Collection[str] | None = "auto",
    stem: bool = True,
    min_texts: int | str = "auto",
) -> Vocabulary:
    """The vocabulary of `texts`, whose first `n_short` rows are short and the rest auxiliary.

    Columns are in alphabetical order of their stems, whatever the order of the texts.
    """
    short_totals = _column_totals(texts.counts[:n_short])
    totals = _column_totals(texts.counts)
    # Each corpus weighs about the same, however much longer the auxiliary texts are.
    shares = (short_totals / max(short_totals.sum(), 1) + totals / max(totals.sum(), 1)) / 2
    languages = detect_languages(texts.forms, shares) if language == "auto" else (language,)
    usable = np.array([_printable(form) == form for form in texts.forms], bool) & (totals > 0)
    stopped, is_stopped = _stopped_forms(texts.forms, stop_words, languages)
    if isinstance(stop_words, str) and not short_totals[usable & ~is_stopped].any():
        stopped, is_stopped = _stopped_forms(texts.forms, None, languages)

    kept = np.flatnonzero(usable & ~is_stopped)
    stem_language = languages[0] if stem else None
    forms = [texts.forms[index] for index in kept]
    words = np.array(forms, str)
    stems, stem_of = np.unique(np.array(stem_words(forms, stem_language), str), return_inverse=True)
    by_use = np.lexsort((words, -totals[kept], -short_totals[kept], stem_of))
    commonest = by_use[np.unique(stem_of[by_use], return_index=True)[1]]

    columns = np.full(len(texts.forms), -1, np.int32)
    columns[kept] = stem_of
    counts = _merge_columns(texts.counts, columns, len(stems))
    chosen = _frequent_words(counts, n_short, min_texts)
    return Vocabulary(
        words=words[commonest][chosen],
        stems=stems[chosen],
        stop_words=stopped,
        stem_language=stem_language,
    )


def _stopped_forms(
    forms: Sequence[str], stop_words: str | Collection[str] | None, languages: Sequence[str]
) -> tuple[frozenset[str], np.ndarray]:
    """The stop list, and which forms it or the rule against numbers and single letters drops."""
    if not isinstance(stop_words, str):
        listed = frozenset(map(normalize, () if stop_words is None else stop_words))
        return listed, np.array([form in listed for form in forms], bool)
    listed = frozenset().union(*map(stop_words_of, languages))
    dropped = [
        form in listed or form.isdecimal() or (len(form) == 1 and form.islower()) for form in forms
    ]
    return listed, np.array(dropped, bool)


def _frequent_words(counts: sparse.csr_array, n_short: int, min_texts: int | str) -> np.ndarray:
    n_texts = np.bincount(counts.indices, minlength=counts.shape[1])
    n_short_texts = np.bincount(counts.indices[: counts.indptr[n_short]], minlength=len(n_texts))
    if not n_short_texts.any():
        raise ValueError(
            f"The vocabulary is empty: none of the {n_short:,} texts has a word in it. They are "
            "blank, or hold only punctuation, URLs, mentions or your stop_words."
        )
    if not isinstance(min_texts, str):
        if not n_short_texts[n_texts >= min_texts].any():
            raise ValueError(f"The vocabulary is empty: no word is in min_texts={min_texts} texts.")
        return np.flatnonzero(n_texts >= min_texts)
    is_shared = n_texts > 1
    if np.count_nonzero(n_short_texts[is_shared]) >= _SMALL_VOCABULARY:
        chosen = np.flatnonzero(is_shared)
    else:
        chosen = np.flatnonzero(is_shared | (n_short_texts > 0))
    by_use = np.argsort(-(n_texts + n_short_texts)[chosen], kind="stable")
    return np.sort(chosen[by_use[:_MAX_VOCABULARY]])


def _printable(form: str) -> str:
    """The form, or "" for an encoded blob or broken Unicode, which no array of words can hold."""
    return form if len(form) <= MAX_WORD_LENGTH and form.isprintable() else ""


def _column_totals(counts: sparse.csr_array) -> np.ndarray:
    return np.bincount(counts.indices, counts.data, counts.shape[1])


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
