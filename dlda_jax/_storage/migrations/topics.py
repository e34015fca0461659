"""The topic models' fitted state and checkpoints of older formats."""

from collections.abc import Callable
from typing import Any

import numpy as np

# A text checkpoint of format 2 must go on with its sample: each corpus's most rows and tokens.
EARLIER_SAMPLE = 50_000, 2_000_000


def earlier_sweeps(n_tokens: int) -> int:
    """Those of a text fit of format 2."""
    return 200 if n_tokens < 50_000 else 100 if n_tokens < 1_000_000 else 50


def upgrade_chain(chain: dict[str, Any]) -> dict[str, Any]:
    """Format 1 learned no priors, and formats 1 and 2 summed counts as floats.

    Both kept the warm-up's momentum as counts, which are not read: it starts anew.
    """
    counts = {"doc_counts": chain["doc_counts"].astype(np.int32)} if chain["n_samples"] else {}
    return {"learned": {}} | chain | counts


def _topic_model_from_2(attributes: dict[str, Any]) -> dict[str, Any]:
    """Format 2 summed the rows at each use. Without rows, totals of 0 leave shares unscaled."""
    totals = attributes["_within_block"].sum(axis=0, dtype=np.float64)
    return attributes | {"_within_block_totals": totals}


MIGRATIONS: dict[tuple[str, int], Callable[[dict[str, Any]], dict[str, Any]]] = {
    ("DLDA", 2): _topic_model_from_2,
    ("LDA", 2): _topic_model_from_2,
}
