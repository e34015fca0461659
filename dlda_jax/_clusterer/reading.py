"""Texts as a fitted model reads them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from .._text.stems import fold, stem_words
from .._text.texts import Text
from .._text.tokenizer import Tokenizer
from .._text.vectorizer import FormCounts, Vocabulary, count_forms


@dataclass(frozen=True, kw_only=True)
class Reading:
    """`counts` is over the `vocabulary`, and `encoded` has an encoder's vectors, if any."""

    texts: list[Text]
    tokenizer: Tokenizer
    vocabulary: Vocabulary
    forms: FormCounts
    counts: sparse.csr_array
    encoded: np.ndarray | None = None

    @classmethod
    def of(cls, texts: list[Text], tokenizer: Tokenizer, vocabulary: Vocabulary) -> Self:
        forms = count_forms(texts, tokenizer)
        counts = vocabulary.count(forms)
        return cls(
            texts=texts, tokenizer=tokenizer, vocabulary=vocabulary, forms=forms, counts=counts
        )

    @cached_property
    def n_unknown(self) -> np.ndarray:
        """How many of each text's words are outside the vocabulary, though no rule drops them."""
        words, forms = self.vocabulary, self.forms.forms
        outside = np.flatnonzero(words.columns_of(forms) < 0).tolist()
        stems = stem_words([forms[at] for at in outside], words.stem_language, words.rules)
        is_unknown = np.zeros(len(forms), np.int32)
        for at, stem in zip(outside, stems, strict=True):
            is_stopped = (
                stem in words.stop_stems or fold(forms[at], words.rules) in words.stop_words
            )
            is_dropped = is_stopped or forms[at].isdecimal() or words.is_function_word(forms[at])
            is_unknown[at] = not is_dropped
        return self.forms.counts @ is_unknown
