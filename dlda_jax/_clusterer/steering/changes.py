"""Telling the user what an update or a correction changed."""

from typing import Any

import numpy as np

from ..._summary import Summary
from ..._table import Table
from ..._wording import counted, listed
from ..naming import ClusterNames


def describe_changes(changes: dict[str, Any], names: ClusterNames, sizes: np.ndarray) -> Summary:
    """`sizes` counts the latest texts, from cluster -1 on."""
    describe = _describe_correction if "rows" in changes else _describe_update
    return describe(names, sizes, **changes)


def _describe_update(
    names: ClusterNames,
    sizes: np.ndarray,
    *,
    sizes_before: np.ndarray,
    n_new_words: int,
    n_outliers: int,
    notes: tuple[str, ...],
) -> Summary:
    texts, is_new = counted(sizes.sum(), "text"), np.arange(len(names)) >= len(sizes_before)
    notes = (
        _opened(names[is_new]) or "No new subject was found, so no cluster was opened.",
        f"Learned {counted(n_new_words, 'new word')}.",
        f"{n_outliers:,} of {texts} fit no cluster.",
        *notes,
    )
    columns = {
        "cluster": np.arange(len(names)),
        "name": list(names),
        "size": sizes[1:],
        "share": sizes[1:] / max(sizes[1:].sum(), 1),
        "share_before": np.pad(sizes_before, (0, is_new.sum())) / max(sizes_before.sum(), 1),
        "is_new": is_new,
    }
    return Summary(title=f"Updated with {texts}", notes=notes, table=Table(columns))


def _describe_correction(
    names: ClusterNames,
    sizes: np.ndarray,
    *,
    rows: np.ndarray,
    before: np.ndarray,
    after: np.ndarray,
    is_corrected: np.ndarray,
    n_corrected: int,
    n_clusters_before: int,
    is_calibrated: bool,
) -> Summary:
    """The table has the texts that moved."""
    others = counted(int(np.sum(~is_corrected)), "other text")
    notes = (
        f"{others} moved with them.",
        _opened(names[n_clusters_before:]),
        "Confidence is calibrated on the corrections." if is_calibrated else "",
    )
    columns = {"before": list(names[before]), "after": list(names[after])}
    return Summary(
        title=f"Corrected {n_corrected:,} of {counted(sizes.sum(), 'text')}",
        notes=tuple(filter(None, notes)),
        table=Table({"row": rows, **columns, "is_corrected": is_corrected}),
    )


def _opened(names: np.ndarray) -> str:
    return f"{counted(len(names), 'new cluster')}: {listed(names)}." if len(names) else ""
