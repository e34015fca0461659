"""The topic models' fitted state and checkpoints of older formats."""

from collections.abc import Callable
from typing import Any

import numpy as np


def upgrade_chain(chain: dict[str, Any]) -> dict[str, Any]:
    """Format 1 learned no priors, and kept the warm-up's last counts in sums of no samples."""
    if "learned" in chain:
        return chain
    last = [chain[name].astype(np.int32) for name in ("doc_counts", "word_topic")]
    return chain | {"learned": {}} | ({} if chain["n_samples"] else {"last_counts": last})


MIGRATIONS: dict[tuple[str, int], Callable[[dict[str, Any]], dict[str, Any]]] = {}
