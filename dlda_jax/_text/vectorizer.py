"""One vocabulary for the short and the auxiliary texts, and count matrices over it."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from operator import add
from typing import Any, Self

import numpy as np
from scipy import sparse

from .compounds import find_compounds
from .context import TokenStream, negated_word
from .forms import FormCounts, count_forms
from .kinds import NEGATIONS, PARTICLES, token_kinds
from .language import StopLists, as_stop_lists, detect_languages, function_words, grammar_of
from .mixed_languages import find_homographs, find_stray_languages, text_languages
from .rules import WordRules
from .stems import fold, stem_words
from .tokenizer import Tokenizer, is_emoji, normalize
from .wrapping import Wrapping

__all__ = [
    "FormCounts",
    "Vocabulary",
    "choose_and_read",
    "choose_vocabulary",
    "count_forms",
    "extend_vocabulary",
]

MAX_WORD_LENGTH = 48
# With min_texts="auto", a vocabulary keeps words seen in one text only if it would otherwise be
# smaller than the first number, and at most the second number of words.
_SMALL_VOCABULARY = 200
_MAX_VOCABULARY = 100_000
# What the stem of a negated word begins with.
_NOT = "¬"
_VERSION_MARK = re.compile(r"^v(?=\d+\.\d)").sub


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
    grammar: dict[str, dict[str, list[str]]] = field(default_factory=dict)
    """Each language's lists of grammar.toml."""
    compounds: dict[str, bool] = field(default_factory=dict)
    """For a word that the texts also wrote with a hyphen, whether the two count as one."""
    wrapping: Wrapping | None = None
    """What is taken off the texts before they are read."""

    def count(self, texts: FormCounts) -> sparse.csr_array:
        """(texts, words) counts, as canonical int32 CSR."""
        read = self.in_context(texts)
        counts = _merge_columns(read.counts, self.columns_of(read.forms), len(self.words))
        counts.sort_indices()
        return counts

    def in_context(self, texts: FormCounts) -> FormCounts:
        """Each token in the form in which it counts, given its neighbours and its language."""
        if texts.in_context:
            return texts
        kinds = token_kinds(texts, self.stop_words, self.stop_lists, self.homographs, self.grammar)
        stream = TokenStream(texts, kinds)
        if self.stop_lists:
            stream.drop_stop_words()
        if self.rules.compounds:
            stream.join_compounds(lambda word: self.compounds.get(word, word in self._columns[0]))
        if self.rules.short_names and self.drops_fragments:
            stream.keep_short_names()
        if self.grammar:
            stream.keep_opposites()
        return stream.counts()

    def columns_of(self, forms: Sequence[str]) -> np.ndarray:
        """The column of each form that `in_context` gave, or -1."""
        by_word, by_stem = self._columns
        columns = np.array([by_word.get(form, -1) for form in forms], np.int32)
        others = [at for at in np.flatnonzero(columns < 0).tolist() if forms[at]]
        stems = self._stems([self._printable(forms[at]) for at in others])
        columns[others] = [
            -1 if self._is_stopped(forms[at]) else by_stem.get(stem, -1)
            for at, stem in zip(others, stems, strict=True)
        ]
        return columns

    def count_unknown(self, texts: FormCounts) -> np.ndarray:
        """How many of each text's words have no column, though no rule drops them."""
        read = self.in_context(texts)
        outside = np.flatnonzero(self.columns_of(read.forms) < 0)
        forms = [read.forms[at] for at in outside.tolist()]
        is_unknown = np.zeros(len(read.forms), np.int32)
        is_unknown[outside] = ~self._is_unwanted(self._stems(forms)) & np.array(
            [
                bool(form)
                and not (form.isdecimal() or self._is_stopped(form) or self.is_function_word(form))
                for form in forms
            ],
            bool,
        )
        return read.counts @ is_unknown

    def languages_of(self, texts: FormCounts) -> np.ndarray:
        """(texts, `stop_lists`): the languages that each text of a mix may be in."""
        return text_languages(texts, self.stop_lists or {}, self.homographs)

    @property
    def opposites(self) -> np.ndarray:
        """(pairs, 2): the columns of "good" and "not good", of "on" and "off", and so on."""
        by_stem = self._columns[1]
        pairs = [(stem[1:], stem) for stem in by_stem if stem.startswith(_NOT)]
        for lists in self.grammar.values():
            words, verbs = (self._stems(lists.get(name, [])) for name in ("pairs", "pasts"))
            pairs += zip(words[::2], words[1::2], strict=True)
            pairs += zip(verbs[1::2], (_NOT + verb for verb in verbs[::2]), strict=True)
            pairs += [(stem[1:], stem) for stem in by_stem if stem[:1] in lists.get("hides", ())]
        known = {(by_stem[a], by_stem[b]) for a, b in pairs if a in by_stem and b in by_stem}
        return np.array(sorted(known), int).reshape(-1, 2)

    def is_negation(self, form: str) -> bool:
        return fold(form, self.rules) in self._negations

    def is_opposite(self, form: str) -> bool:
        """Whether the form is a function word that may count, as "off" and a lone "no" do."""
        return fold(form, self.rules) in self._opposite_words

    def is_function_word(self, form: str) -> bool:
        """Whether the built-in rules drop the form, from some texts at least."""
        word = fold(form, self.rules)
        is_listed = word in self.stop_words or word in self._listed
        return self.drops_fragments and (is_listed or _is_single_letter(form))

    def to_dict(self) -> dict[str, Any]:
        values = {one.name: getattr(self, one.name) for one in fields(self)}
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

    @cached_property
    def _negations(self) -> frozenset[str]:
        return self._in_grammar(*NEGATIONS)

    @cached_property
    def _opposite_words(self) -> frozenset[str]:
        return self._in_grammar(*NEGATIONS, *PARTICLES)

    def _in_grammar(self, *kinds: str) -> frozenset[str]:
        lists = (own.get(kind, ()) for own in self.grammar.values() for kind in kinds)
        return frozenset().union(*lists)

    def _stems(self, forms: Sequence[str]) -> list[str]:
        plain, prefixes = list(forms), [""] * len(forms)
        # Without stop words and stems, each token stays as it is.
        joins = self.rules.compounds and (self.drops_fragments or self.stem_language)
        for at, form in enumerate(forms):
            if " " in form or form in self._negations:
                word = negated_word(form, self.is_negation)
                plain[at], prefixes[at] = (form, "") if word is None else (word, _NOT)
            if joins and not form.isalnum():
                plain[at] = _VERSION_MARK("", plain[at].replace("-", ""))
        return list(map(add, prefixes, stem_words(plain, self.stem_language, self.rules)))

    def _is_unwanted(self, stems: Sequence[str]) -> np.ndarray:
        """Whether the user's extra stop words have these stems, negated or in capitals."""
        unwanted = (stem.removeprefix(_NOT).lower() in self.stop_stems for stem in stems)
        return np.fromiter(unwanted, bool, len(stems))

    def _is_stopped(self, form: str) -> bool:
        word = fold(form, self.rules)
        return word in self.stop_words and word not in self._opposite_words

    def _printable(self, form: str) -> str:
        """The form, or "" for an encoded blob or broken Unicode, which no array can hold."""
        # Python takes an emoji that is newer than itself for unprintable.
        is_printable = form.isprintable() or (self.rules.emoji and is_emoji(form))
        return form if is_printable and len(form) <= MAX_WORD_LENGTH else ""

    def _may_be_word(self, form: str) -> bool:
        if not form or self._is_stopped(form) or self._printable(form) != form:
            return False
        if form.isdecimal():
            # Leading zeros mostly follow a separator, as in "12,000" and "8:05".
            is_number = len(form.lstrip("0")) > 1 and self.rules.numbers
            return (
                not self.drops_fragments or is_number or (len(form) == 1 and self.rules.short_names)
            )
        return not (self.drops_fragments and _is_single_letter(form))


_SETS = ("stop_words", "stop_stems", "homographs")
_RECORDS = {"rules": WordRules, "wrapping": Wrapping}


def choose_vocabulary(texts: FormCounts, n_short: int, **options: Any) -> Vocabulary:
    return choose_and_read(texts, n_short, **options)[0]


def choose_and_read(
    texts: FormCounts,
    n_short: int,
    *,
    language: str = "auto",
    stop_words: str | Collection[str] | None = "auto",
    extra_stop_words: Collection[str] | None = None,
    stem: bool = True,
    min_texts: int | str = "auto",
    stop_lists: StopLists | None = None,
) -> tuple[Vocabulary, FormCounts]:
    """The vocabulary of `texts`, and those `in_context`. The first `n_short` are the short ones.

    Columns are in alphabetical order of their stems, whatever the order of the texts.
    `stop_lists` takes the place of the built-in list of each language.
    """
    rules = texts.rules
    short_totals, totals = _form_totals(texts, n_short)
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
        drops_fragments=False,
        compounds=find_compounds(texts, totals) if rules.compounds else {},
    )
    empty = replace(empty, stop_stems=frozenset(empty._stems(extra)))
    # The built-in lists give way where they would leave nothing.
    is_auto = isinstance(stop_words, str)
    attempts = [_with_lists(empty, texts, lists, languages, extra)] if is_auto else []
    for attempt in (*attempts, empty):
        read = attempt.in_context(texts)
        found, n_texts, n_short_texts = _candidates(attempt, read, n_short)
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
    vocabulary = replace(found, words=found.words[chosen], stems=found.stems[chosen])
    return vocabulary, read


def extend_vocabulary(
    vocabulary: Vocabulary, texts: FormCounts, min_texts: int | str = "auto"
) -> Vocabulary:
    """The vocabulary, followed by the new words of further short texts, under its own rules."""
    vocabulary = _with_new_languages(vocabulary, texts)
    found, n_texts, _ = _candidates(vocabulary, vocabulary.in_context(texts), texts.counts.shape[0])
    new = np.flatnonzero(vocabulary.columns_of(found.words.tolist()) < 0)
    new = new[_frequent_words(n_texts[new], n_texts[new], min_texts, len(vocabulary.words))]
    return replace(
        vocabulary,
        words=np.concatenate([vocabulary.words, found.words[new]]),
        stems=np.concatenate([vocabulary.stems, found.stems[new]]),
    )


def _is_single_letter(form: str) -> bool:
    return len(form) == 1 and form.islower()


def _with_lists(
    empty: Vocabulary, texts: FormCounts, lists: StopLists, main: Sequence[str], extra: list[str]
) -> Vocabulary:
    rules = texts.rules
    strays = find_stray_languages(texts, lists, main) if rules.stray_languages else []
    own = {language: sorted(lists[language]) for language in (*main, *strays)}
    grammar = {language: grammar_of(language, extra) for language in own if rules.opposites}
    vocabulary = replace(empty, drops_fragments=True, grammar=grammar)
    if len(main) == 1 or not rules.stop_words_by_text:
        stop_words = frozenset().union(*(lists[language] for language in main))
        vocabulary = replace(vocabulary, stop_words=stop_words)
        if not strays:
            return vocabulary
    return replace(vocabulary, stop_lists=own, homographs=frozenset(find_homographs(texts, own)))


def _with_new_languages(vocabulary: Vocabulary, texts: FormCounts) -> Vocabulary:
    """A word that already has a column keeps it, so that older texts count as they did."""
    if texts.in_context or not (vocabulary.rules.stray_languages and vocabulary.grammar):
        return vocabulary
    lists, known = function_words(), set(vocabulary.words.tolist())
    strays = find_stray_languages(texts, lists, vocabulary.grammar)
    if not strays:
        return vocabulary
    old = vocabulary.stop_lists or dict.fromkeys(vocabulary.grammar, sorted(vocabulary.stop_words))
    new = {language: sorted(lists[language] - known) for language in strays}
    homographs = set(find_homographs(texts, {**old, **new})).difference(*old.values())
    return replace(
        vocabulary,
        stop_lists={**old, **new},
        homographs=vocabulary.homographs | homographs,
        grammar=vocabulary.grammar | {language: grammar_of(language, known) for language in strays},
    )


def _candidates(
    vocabulary: Vocabulary, texts: FormCounts, n_short: int
) -> tuple[Vocabulary, np.ndarray, np.ndarray]:
    """Every word that the vocabulary's rules allow, and how many texts and short texts hold it."""
    short_totals, totals = _column_totals(texts.counts, n_short)
    kept = [
        at for at in np.flatnonzero(totals).tolist() if vocabulary._may_be_word(texts.forms[at])
    ]
    forms = [texts.forms[at] for at in kept]
    words = np.array(forms, str)
    stems = np.array(vocabulary._stems(forms), str)
    stems, stem_of = np.unique(stems, return_inverse=True)
    by_use = np.lexsort((words, -totals[kept], -short_totals[kept], stem_of))
    commonest = by_use[np.unique(stem_of[by_use], return_index=True)[1]]

    columns = np.full(len(texts.forms), -1, np.int32)
    columns[kept] = stem_of
    holders = _merge_columns(texts.counts, columns, len(stems))
    holders.data[:] = 1
    n_short_texts, n_texts = _column_totals(holders, n_short)
    allowed = ~vocabulary._is_unwanted(stems.tolist())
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


def _form_totals(texts: FormCounts, n_short: int) -> tuple[np.ndarray, np.ndarray]:
    is_word = np.array([bool(form) for form in texts.forms], bool)
    short_totals, totals = _column_totals(texts.counts, n_short)
    return short_totals * is_word, totals * is_word


def _column_totals(counts: sparse.csr_array, n_short: int) -> tuple[np.ndarray, np.ndarray]:
    """In the short texts, and in all."""
    ends = np.array([0, counts.indptr[n_short], counts.nnz], counts.indptr.dtype)
    entries = counts.data, counts.indices, ends
    short, auxiliary = sparse.csr_array(entries, (2, counts.shape[1])).toarray()
    return short, short + auxiliary


def _merge_columns(
    counts: sparse.csr_array, columns: np.ndarray, n_columns: int
) -> sparse.csr_array:
    """Add each old column into `columns[old]`, or drop it where that is -1."""
    kept = columns >= 0
    indptr = np.concatenate([[0], np.cumsum(kept)]).astype(np.int32)
    merge = sparse.csr_array(
        (np.ones(indptr[-1], np.int32), columns[kept], indptr), shape=(len(columns), n_columns)
    )
    return counts @ merge
