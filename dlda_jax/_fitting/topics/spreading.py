"""Topic shares for every row, after a fit on only the distinct ones or on a sample."""

import numpy as np
from scipy import sparse

from ...core.dlda._fold_in import one_pass_counts, shares
from .priors import PriorSettings, build_priors

_ROWS_AT_ONCE = 2**16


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
    tables, new = [table[rows] for table in fitted], np.flatnonzero(rows < 0)
    priors, topic_weights = build_priors(settings), fitted[0].mean(axis=0, dtype=np.float64)
    for start in range(0, len(new), _ROWS_AT_ONCE):
        batch = new[start : start + _ROWS_AT_ONCE]
        expected = one_pass_counts(topic_word, topic_weights, counts[batch])
        found = shares(expected, priors, is_auxiliary=is_auxiliary)
        for table, part in zip(tables, found, strict=True):
            table[batch] = part
    return tables
