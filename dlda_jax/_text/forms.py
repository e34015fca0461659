"""Reading texts into counts of their forms: tokens as written, before any is dropped or stemmed.

Texts are read once. All later work is per distinct form, and a vocabulary can be chosen again
from fewer rows without reading anything twice.
"""

from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import count, islice

import numpy as np
from scipy import sparse

from .texts import Text
from .tokenizer import RULES, Tokenizer

_BATCH = 10_000
_REMEMBERED_PIECES = 1 << 18


@dataclass(frozen=True, kw_only=True)
class FormCounts:
    """How often each text holds each form."""

    counts: sparse.csr_array
    forms: list[str]
    rules: int = RULES

    def rows(self, chosen: np.ndarray) -> "FormCounts":
        return replace(self, counts=self.counts[chosen])


def count_forms(
    texts: Iterable[Text], tokenizer: Tokenizer, progress: Callable[[int], object] | None = None
) -> FormCounts:
    """Tokenize texts, in eight bytes a token. `progress` hears how many more texts are done."""
    numbers: defaultdict[str, int] = defaultdict(count().__next__)

    def numbered(tokens: list[str]) -> bytes:
        return array("i", map(numbers.__getitem__, tokens)).tobytes()

    # Most of what stands between two spaces has been met before, and then costs one look-up.
    @lru_cache(_REMEMBERED_PIECES)
    def read_piece(piece: str) -> bytes:
        return numbered(tokenizer.words(piece))

    # Under the first rules, one piece can change how another's URL is read.
    by_piece = tokenizer.split is None and tokenizer.rules > 1
    tokens, lengths = array("i"), array("q", [0])
    remaining = iter(texts)
    while batch := list(islice(remaining, _BATCH)):
        rows = [
            b"".join(map(read_piece, tokenizer.without_tags(text).split()))
            if by_piece and isinstance(text, str)
            else numbered(tokenizer(text))
            for text in batch
        ]
        tokens.frombytes(b"".join(rows))
        lengths.extend(map(len, rows))
        if progress is not None:
            progress(len(batch))
    ends = np.cumsum(lengths) // tokens.itemsize
    indptr = ends.astype(np.int32 if len(tokens) < 2**31 else np.int64)
    counts = sparse.csr_array(
        (np.ones(len(tokens), np.int32), np.asarray(tokens), indptr),
        shape=(len(indptr) - 1, len(numbers)),
    )
    return FormCounts(counts=counts, forms=list(numbers), rules=tokenizer.rules)
