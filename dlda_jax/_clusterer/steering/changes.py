"""Telling the user what an update changed."""

import numpy as np

from ..._summary import Summary
from ..._table import Table
from ..._wording import counted, listed


def describe_changes(
    table: Table, n_texts: int, *, sizes_before: np.ndarray, n_new_words: int, n_outliers: int
) -> Summary:
    """`table` is the summary's, and so counts the update's `n_texts` texts."""
    is_new = table["cluster"] >= len(sizes_before)
    opened = f"{counted(is_new.sum(), 'new cluster')}: {listed(table['name'][is_new])}."
    notes = (
        opened if is_new.any() else "No new subject was found, so no cluster was opened.",
        f"Learned {counted(n_new_words, 'new word')}.",
        f"{n_outliers:,} of {counted(n_texts, 'text')} fit no cluster.",
    )
    columns = {
        **{name: table[name] for name in ("cluster", "name", "size")},
        "share": table["size"] / max(table["size"].sum(), 1),
        "share_before": np.pad(sizes_before, (0, is_new.sum())) / max(sizes_before.sum(), 1),
        "is_new": is_new,
    }
    return Summary(
        title=f"Updated with {counted(n_texts, 'text')}", notes=notes, table=Table(columns)
    )
