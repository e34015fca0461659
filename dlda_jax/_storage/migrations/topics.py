"""The topic models' fitted state and checkpoints of older formats."""

from collections.abc import Callable
from typing import Any

import numpy as np


def upgrade_chain(chain: dict[str, Any]) -> dict[str, Any]:
    """Format 1 learned no priors, and formats 1 and 2 summed counts as floats.

    Both kept the warm-up's momentum as counts, which are not read: it starts anew.
    """
    counts = {"doc_counts": chain["doc_counts"].astype(np.int32)} if chain["n_samples"] else {}
    return {"learned": {}} | chain | counts


MIGRATIONS: dict[tuple[str, int], Callable[[dict[str, Any]], dict[str, Any]]] = {}
