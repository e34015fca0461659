"""Texts as a fitted model reads them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from .._text.texts import Text
from .._text.tokenizer import Tokenizer
from .._text.vectorizer import FormCounts, Vocabulary, count_forms, extend_vocabulary
from .._text.wrapping import unwrap


@dataclass(frozen=True, kw_only=True)
class Reading:
    """`texts` are without their wrapping, and `counts` is over the `vocabulary`.

    `encoded` has an encoder's vectors, if any, and `notes` says what was set aside.
    """

    texts: list[Text]
    tokenizer: Tokenizer
    vocabulary: Vocabulary
    forms: FormCounts
    counts: sparse.csr_array
    encoded: np.ndarray | None = None
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, texts: list[Text], tokenizer: Tokenizer, vocabulary: Vocabulary) -> Self:
        """A text's reading never depends on the others."""
        texts, notes = unwrap(texts, vocabulary.wrapping)
        return cls._counted(texts, count_forms(texts, tokenizer), tokenizer, vocabulary, notes)

    @classmethod
    def _counted(
        cls,
        texts: list[Text],
        forms: FormCounts,
        tokenizer: Tokenizer,
        vocabulary: Vocabulary,
        notes: tuple[str, ...],
    ) -> Self:
        forms = vocabulary.in_context(forms)
        return cls(
            texts=texts,
            tokenizer=tokenizer,
            vocabulary=vocabulary,
            forms=forms,
            counts=vocabulary.count(forms),
            notes=notes,
        )

    @classmethod
    def learning(
        cls, texts: list[Text], tokenizer: Tokenizer, vocabulary: Vocabulary, min_texts: int | str
    ) -> Self:
        """With a vocabulary that has learned the texts' signatures and new words."""
        wrapping = vocabulary.wrapping and vocabulary.wrapping.extended(texts)
        texts, notes = unwrap(texts, wrapping)
        forms = count_forms(texts, tokenizer)
        vocabulary = extend_vocabulary(replace(vocabulary, wrapping=wrapping), forms, min_texts)
        return cls._counted(texts, forms, tokenizer, vocabulary, notes)

    @cached_property
    def n_unknown(self) -> np.ndarray:
        """How many of each text's words are outside the vocabulary, though no rule drops them."""
        return self.vocabulary.count_unknown(self.forms)
