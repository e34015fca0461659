"""Reading texts into their forms: tokens as written, before any is dropped or stemmed.

Texts are read once. All later work is per distinct form or on whole arrays, and a vocabulary can
be chosen again from fewer rows without reading anything twice.
"""

from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import count

import numpy as np
from scipy import sparse

from .marks import END, Token
from .pieces import PieceReader
from .rules import WordRules
from .texts import Text
from .tokenizer import Tokenizer

# Small enough for a batch's arrays to stay in the processor's cache.
_BATCH_CHARACTERS = 1 << 18


@dataclass(frozen=True, kw_only=True)
class FormCounts:
    """`counts` has an entry of 1 for each token, in order, so it must never be sorted in place.

    `marks` has each entry's marks. The empty form is no word. Forms that are `in_context`
    have been through the method of that name.
    """

    counts: sparse.csr_array
    marks: np.ndarray
    forms: list[str]
    rules: WordRules
    in_context: bool = False

    def rows(self, chosen: np.ndarray) -> "FormCounts":
        counts = self.counts
        marked = sparse.csr_array((self.marks, counts.indices, counts.indptr), counts.shape)[chosen]
        return replace(
            self, counts=_ones(marked.indices, marked.indptr, counts.shape[1]), marks=marked.data
        )


def count_forms(
    texts: Iterable[Text], tokenizer: Tokenizer, progress: Callable[[int], object] | None = None
) -> FormCounts:
    """Tokenize texts, in nine bytes a token. `progress` hears how many more texts are done."""
    numbers: defaultdict[str, int] = defaultdict(count().__next__)

    def pack(found: list[Token]) -> list[int]:
        return [numbers[form] << 8 | marks for form, marks in found]

    read_pieces = PieceReader(lambda piece: pack(tokenizer.read_piece(piece)))
    # Without this rule, one piece can change how another's URL is read.
    by_piece = tokenizer.split is None and tokenizer.rules.urls_in_any_case
    tokens, marks, lengths = array("i"), array("B"), array("q", [0])
    for batch in _batches(texts if isinstance(texts, list) else list(texts)):
        if by_piece and tuple not in set(map(type, batch)):
            found, n_found = read_pieces(tokenizer.all_without_tags(batch))
        else:
            packed = [pack(tokenizer.read(text)) for text in batch]
            found = np.array([token for text in packed for token in text], np.int64)
            n_found = np.array([len(text) for text in packed], np.int64)
        found[np.cumsum(n_found)[n_found > 0] - 1] |= END
        tokens.frombytes((found >> 8).astype(np.int32).view(np.uint8).data)
        marks.frombytes(found.astype(np.uint8).data)
        lengths.frombytes(n_found.astype(np.int64).tobytes())
        if progress is not None:
            progress(len(batch))
    indptr = np.cumsum(lengths).astype(np.int32 if len(tokens) < 2**31 else np.int64)
    return FormCounts(
        counts=_ones(np.asarray(tokens), indptr, len(numbers)),
        marks=np.asarray(marks),
        forms=list(numbers),
        rules=tokenizer.rules,
    )


def _ones(tokens: np.ndarray, indptr: np.ndarray, n_forms: int) -> sparse.csr_array:
    shape = len(indptr) - 1, n_forms
    return sparse.csr_array((np.ones(len(tokens), np.int32), tokens, indptr), shape)


def _batches(texts: list[Text]) -> Iterator[list]:
    ends = np.cumsum(np.fromiter(map(len, texts), int, len(texts)) + 1)
    start = 0
    for stop in (np.flatnonzero(np.diff(ends // _BATCH_CHARACTERS)) + 1).tolist():
        yield texts[start:stop]
        start = stop
    yield texts[start:]
