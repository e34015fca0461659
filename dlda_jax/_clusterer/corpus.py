"""A text fit's first step: count words, and choose the auxiliary texts."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from .._text.forms import FormCounts
from .._text.texts import Text
from .._text.vectorizer import Vocabulary, choose_and_read, count_forms
from .progress import stage
from .settings import TextSettings
from .vectors.relevance import auxiliary_relevance, is_foreign, is_worth_using


@dataclass(frozen=True, kw_only=True)
class CountedTexts:
    """`forms` has the short texts' tokens in context, known or not.

    `auxiliary` has the auxiliary texts in use, and may have no rows. The last three fields have an
    entry for every auxiliary text given, or are None.
    """

    vocabulary: Vocabulary
    forms: FormCounts
    short: sparse.csr_array
    auxiliary: sparse.csr_array
    relevance: np.ndarray | None = None
    is_related: np.ndarray | None = None
    is_used: np.ndarray | None = None


def count_texts(texts: list[Text], auxiliary: list[Text], settings: TextSettings) -> CountedTexts:
    """Count both corpora. Auxiliary texts that are left out leave no trace in the vocabulary."""
    n_short, auxiliary = len(texts), auxiliary if settings.method.uses_auxiliary else []
    with stage("Counting words", n_short + len(auxiliary), "text", settings.verbose) as bar:
        forms = count_forms([*texts, *auxiliary], settings.tokenizer, bar.update)
    vocabulary, read = choose_and_read(forms, n_short, **settings.words)
    counts = vocabulary.count(read)
    if not auxiliary:
        return CountedTexts(vocabulary=vocabulary, forms=read, short=counts, auxiliary=counts[:0])

    relevance = auxiliary_relevance(
        counts[:n_short], counts[n_short:], keeps_order=settings.keeps_order
    )
    is_related = is_worth_using(relevance)
    if not settings.keeps_order:
        is_related &= ~is_foreign(relevance)
    is_used = is_related
    has_nothing_else = not settings.method.uses_short and not is_related.any()
    if not settings.filter_auxiliary or has_nothing_else:
        is_used = np.ones(len(auxiliary), bool)
    if not is_used.all():
        forms = forms.rows(np.concatenate([np.arange(n_short), n_short + np.flatnonzero(is_used)]))
        vocabulary, read = choose_and_read(forms, n_short, **settings.words)
        counts = vocabulary.count(read)
    return CountedTexts(
        vocabulary=vocabulary,
        forms=read.rows(np.arange(n_short)),
        short=counts[:n_short],
        auxiliary=counts[n_short:],
        relevance=relevance,
        is_related=is_related,
        is_used=is_used,
    )


def has_words(counts: sparse.csr_array) -> np.ndarray:
    return np.diff(counts.indptr) > 0
