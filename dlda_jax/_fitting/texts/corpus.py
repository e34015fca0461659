"""`TextClusterer`'s first step: check the text options, count words, choose auxiliary texts."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from ..._text.language import LANGUAGES
from ..._text.texts import Text
from ..._text.tokenizer import HASHTAG_MODES, Tokenizer
from ..._text.vectorizer import Vocabulary, choose_vocabulary, count_forms
from ..._validation import check_choice, check_integer, is_auto
from .relevance import auxiliary_relevance, is_worth_using


@dataclass(frozen=True, kw_only=True)
class Corpus:
    """`counts` has the short texts, then the auxiliary texts in use.

    The last three fields have an entry for every auxiliary text given, or are None.
    """

    vocabulary: Vocabulary
    counts: sparse.csr_array
    short: sparse.csr_array
    relevance: np.ndarray | None = None
    is_related: np.ndarray | None = None
    is_used: np.ndarray | None = None

    @property
    def auxiliary(self) -> sparse.csr_array | None:
        n_short = self.short.shape[0]
        return self.counts[n_short:] if self.counts.shape[0] > n_short else None


def check_flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False, not {value!r}.")
    return bool(value)


def make_tokenizer(params: dict[str, Any]) -> Tokenizer:
    split = params["tokenizer"]
    if split is not None and not callable(split):
        raise ValueError(f"tokenizer must be None or a function of one text, not {split!r}.")
    flags = ("strip_html", "keep_urls", "keep_mentions", "keep_symbols")
    return Tokenizer(
        split=split,
        hashtags=check_choice("hashtags", params["hashtags"], HASHTAG_MODES),
        **{name: check_flag(name, params[name]) for name in flags},
    )


def read_corpus(texts: list[Text], auxiliary: list[Text], params: dict[str, Any]) -> Corpus:
    """Count both corpora. Auxiliary texts that are left out leave no trace in the vocabulary."""
    options = _vocabulary_options(params)
    filters = check_flag("filter_auxiliary", params["filter_auxiliary"])
    n_short = len(texts)
    forms = count_forms([*texts, *auxiliary], make_tokenizer(params))
    vocabulary = choose_vocabulary(forms, n_short, **options)
    counts = vocabulary.count(forms)
    if not auxiliary:
        return Corpus(vocabulary=vocabulary, counts=counts, short=counts)

    relevance = auxiliary_relevance(counts[:n_short], counts[n_short:])
    is_used = is_related = is_worth_using(relevance)
    # lda-long has nothing else to learn from.
    if not filters or (params["method"] == "lda-long" and not is_related.any()):
        is_used = np.ones(len(auxiliary), bool)
    if not is_used.all():
        forms = forms.rows(np.concatenate([np.arange(n_short), n_short + np.flatnonzero(is_used)]))
        vocabulary = choose_vocabulary(forms, n_short, **options)
        counts = vocabulary.count(forms)
    return Corpus(
        vocabulary=vocabulary,
        counts=counts,
        short=counts[:n_short],
        relevance=relevance,
        is_related=is_related,
        is_used=is_used,
    )


def _vocabulary_options(params: dict[str, Any]) -> dict[str, Any]:
    stop_words, min_texts = params["stop_words"], params["min_texts"]
    if stop_words is not None and not is_auto(stop_words):
        is_list = isinstance(stop_words, Iterable) and not isinstance(stop_words, str)
        words = list(stop_words) if is_list else [None]
        if not all(isinstance(word, str) for word in words):
            raise ValueError(
                f'stop_words must be "auto", None or a list of words, not {stop_words!r:.60}; '
                "to choose a built-in list, set language."
            )
        stop_words = words
    return {
        "language": check_choice("language", params["language"], ("auto", *LANGUAGES)),
        "stop_words": stop_words,
        "stem": check_flag("stem", params["stem"]),
        "min_texts": min_texts if is_auto(min_texts) else check_integer("min_texts", min_texts),
    }
