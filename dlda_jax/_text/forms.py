"""Reading texts into counts of their forms: tokens as written, before any is dropped or stemmed.

Texts are read once. All later work is per distinct form, and a vocabulary can be chosen again
from fewer rows without reading anything twice.
"""

from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import count

import numpy as np
from scipy import sparse

from .pieces import PieceReader
from .rules import WordRules
from .texts import Text
from .tokenizer import Tokenizer

# Small enough for a batch's arrays to stay in the processor's cache.
_BATCH_CHARACTERS = 1 << 17


@dataclass(frozen=True, kw_only=True)
class FormCounts:
    """How often each text holds each form."""

    counts: sparse.csr_array
    forms: list[str]
    rules: WordRules

    def rows(self, chosen: np.ndarray) -> "FormCounts":
        return replace(self, counts=self.counts[chosen])


def count_forms(
    texts: Iterable[Text], tokenizer: Tokenizer, progress: Callable[[int], object] | None = None
) -> FormCounts:
    """Tokenize texts, in eight bytes a token. `progress` hears how many more texts are done."""
    numbers: defaultdict[str, int] = defaultdict(count().__next__)
    number = numbers.__getitem__
    read_pieces = PieceReader(lambda piece: map(number, tokenizer.words(piece)))
    # Without this rule, one piece can change how another's URL is read.
    by_piece = tokenizer.split is None and tokenizer.rules.urls_in_any_case
    tokens, lengths = array("i"), array("q", [0])
    for batch in _batches(texts):
        strings = [text for text in batch if isinstance(text, str)]
        if by_piece and len(strings) == len(batch):
            found, n_found = read_pieces(map(tokenizer.without_tags, strings))
            tokens.frombytes(found.tobytes())
            lengths.extend(n_found.tolist())
        else:
            for words in map(tokenizer, batch):
                tokens.extend(map(number, words))
                lengths.append(len(words))
        if progress is not None:
            progress(len(batch))
    ends = np.cumsum(lengths)
    indptr = ends.astype(np.int32 if len(tokens) < 2**31 else np.int64)
    counts = sparse.csr_array(
        (np.ones(len(tokens), np.int32), np.asarray(tokens), indptr),
        shape=(len(indptr) - 1, len(numbers)),
    )
    return FormCounts(counts=counts, forms=list(numbers), rules=tokenizer.rules)


def _batches(texts: Iterable[Text]) -> Iterator[list[Text]]:
    batch, size = [], 0
    for text in texts:
        batch.append(text)
        size += len(text) + 1
        if size > _BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    yield batch
