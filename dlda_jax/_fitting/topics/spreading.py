"""Topic shares for every row, after a fit on only the distinct ones or on a sample."""

import numpy as np
from scipy import sparse

from ..._threads import by_batch
from ...core.dlda._fold_in import shares
from .priors import PriorSettings, build_priors


def spread(
    fitted: list[np.ndarray],
    counts: sparse.csr_array,
    rows: np.ndarray,
    topic_word: np.ndarray,
    settings: PriorSettings,
    *,
    is_auxiliary: bool,
) -> list[np.ndarray]:
    """`fitted` are the three `shares`. Row i of `counts` is fitted row `rows[i]`, or new if -1."""
    tables = [np.empty((len(rows), *table.shape[1:]), table.dtype) for table in fitted]
    priors, joint = build_priors(settings), topic_word.T * fitted[0].mean(axis=0, dtype=np.float64)
    # p(topic | word) alone is rougher than `fold_in`, but far cheaper.
    by_word = np.ascontiguousarray(joint / joint.sum(axis=1, keepdims=True), np.float32)

    def fill(batch: slice) -> None:
        places, is_new = rows[batch], rows[batch] < 0
        expected = counts[batch][is_new].astype(np.float32) @ by_word
        found = shares(expected, priors, is_auxiliary=is_auxiliary)
        for table, old, new in zip(tables, fitted, found, strict=True):
            table[batch][is_new], table[batch][~is_new] = new, old[places[~is_new]]

    by_batch(fill, len(rows))
    return tables
