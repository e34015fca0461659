"""Vocabularies and corpora, in the forms that scikit-learn and gensim give them."""

from collections.abc import Iterable, Mapping
from itertools import chain
from numbers import Integral
from typing import Any

import numpy as np
from scipy import sparse

from ..._validation import check_counts
from ...core.dlda._lay_out import stack

Vocabulary = Iterable[Any] | Mapping[Any, Any] | None


def listed_words(vocabulary: Iterable[Any], n_words: int) -> list[str]:
    """The word of each column. A mapping may go either way, and may have further columns."""
    if not isinstance(vocabulary, Mapping):
        words = [str(word) for word in vocabulary]
        if len(words) != n_words:
            raise ValueError(f"The vocabulary has {len(words)} words, but the model has {n_words}.")
        return words
    by_column = dict(vocabulary.items())
    if all(isinstance(column, Integral) for column in by_column.values()):
        by_column = {column: word for word, column in by_column.items()}
        # A vectorizer that has more columns is not the one that counted the fitted documents.
        listed_words(range(len(by_column)), n_words)
    if missing := set(range(n_words)) - by_column.keys():
        raise ValueError(f"The vocabulary has no word for column {min(missing)} of {n_words}.")
    return [str(by_column[column]) for column in range(n_words)]


def read_bags(*corpora: Any, n_words: int | None = None, fewest_words: int = 0) -> list[Any]:
    """Each corpus of (word number, count) pairs as a matrix, and any other as it is.

    They have `n_words` columns, which drops later words; or else as many as the widest corpus,
    and no fewer than `fewest_words`.
    """
    given = [listed_once(corpus) for corpus in corpora]
    found = [_as_matrix(one) if _holds_bags(one) else one for one in given]
    widths = [one.shape[1] for one in found if len(getattr(one, "shape", ())) == 2]
    for old, new in zip(given, found, strict=True):
        if new is not old:
            new.resize(new.shape[0], n_words or max(*widths, fewest_words))
    return found


def stacked_counts(X: Any, auxiliary: Any) -> tuple[sparse.csr_array, int]:
    """Target documents, then auxiliary ones; and the number of targets."""
    target = check_counts(X)
    if auxiliary is None or (isinstance(auxiliary, list) and not auxiliary):
        return target, target.shape[0]
    names = [list(getattr(table, "columns", ())) for table in (X, auxiliary)]
    if len(names[0]) == len(names[1]) and names[0] != names[1]:
        raise ValueError("X and auxiliary must have the same column names, in the same order.")
    return stack(target, check_counts(auxiliary, "auxiliary", min_rows=0)), target.shape[0]


def listed_once(corpus: Any) -> Any:
    """A streamed corpus is read once."""
    is_array = hasattr(corpus, "shape") or hasattr(corpus, "__array__")
    is_stream = isinstance(corpus, Iterable) and not isinstance(corpus, str | bytes | Mapping)
    return list(corpus) if is_stream and not is_array else corpus


def _holds_bags(corpus: Any) -> bool:
    if not isinstance(corpus, list) or not all(isinstance(row, list | tuple) for row in corpus):
        return False
    first = next(chain.from_iterable(corpus), None)
    return bool(corpus) and (first is None or isinstance(first, list | tuple))


def _as_matrix(bags: list[Any]) -> sparse.csr_array:
    starts = np.cumsum([0, *map(len, bags)])
    try:
        word, count = np.array([*chain.from_iterable(bags)], np.float64).reshape(starts[-1], 2).T
    except (TypeError, ValueError):
        raise ValueError("A bag of words must be a list of (word number, count) pairs.") from None
    if not np.all((word >= 0) & (word < 2**31 - 1) & (word == np.floor(word))):
        raise ValueError("The word numbers in a bag of words must be whole, and 0 or more.")
    shape = len(bags), int(word.max(initial=0)) + 1
    return sparse.csr_array((count, word.astype(np.int32), starts), shape)
