"""Which words with a hyphen are one word."""

import numpy as np

from . import marks
from .forms import FormCounts


def is_short_compound(first: str, second: str) -> bool:
    """The parts of "wi-fi", "e-mail" and "x-5" mean nothing alone."""
    if not (first.isalpha() and first.islower() and len(first) <= 2):
        return False
    return len(first) == 1 or len(second) <= 2 or second[0].isdecimal()


def find_compounds(texts: FormCounts, totals: np.ndarray) -> dict[str, bool]:
    """For each word that is written both closed and with a hyphen, whether those are one word.

    They are unless the open spelling is the commoner, as "top up" is than "topup".
    """
    tokens, joints, size = texts.counts.indices, texts.marks & marks.JOINT, len(texts.forms)
    uses = dict(zip(texts.forms, totals.tolist(), strict=True))

    def pairs_at(at: np.ndarray) -> np.ndarray:
        return tokens[at].astype(int) * size + tokens[at + 1]

    hyphenated = np.unique(pairs_at(np.flatnonzero(joints == marks.HYPHEN))).tolist()
    closed = {pair: texts.forms[pair // size] + texts.forms[pair % size] for pair in hyphenated}
    pairs = np.array([pair for pair in hyphenated if uses.get(closed[pair])], int)
    begins, ends = (np.bincount(part, minlength=size) > 0 for part in np.divmod(pairs, size))
    at = np.flatnonzero(begins[tokens])
    at = at[joints[at] == marks.SPACE]
    spaced = np.sort(pairs_at(at[ends[tokens[at + 1]]]))
    n_open = np.searchsorted(spaced, pairs, "right") - np.searchsorted(spaced, pairs)
    words = [closed[pair] for pair in pairs.tolist()]
    apart = {word for word, n in zip(words, n_open, strict=True) if n > uses[word]}
    return {word: word not in apart for word in sorted(words)}
