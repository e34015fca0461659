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
    """Format 2 summed the rows at each use. Without rows, totals of 0 leave shares unscaled.

    It kept the best chain's history alone, and no topic's tokens.
    """
    history, topic_word = attributes["history_"], attributes["topic_word_"]
    return attributes | {
        "_within_block_totals": attributes["_within_block"].sum(axis=0, dtype=np.float64),
        "_topic_tokens": _topic_tokens(topic_word, attributes["word_counts_"]),
        "_trace": {
            "iteration": history["iteration"],
            "log_joint": history["log_joint"][None],
            "is_sample": history["iteration"] > attributes["burn_in_"],
        },
        "_agreement": np.full(len(topic_word), np.nan),
        "_effects": None,
        "_batches": [""],
    }


def _topic_tokens(topic_word: np.ndarray, word_counts: np.ndarray) -> np.ndarray:
    """By EM: the sizes under which the topics best give the words' counts."""
    tokens = np.ones(len(topic_word), topic_word.dtype)
    for _ in range(20):
        tokens *= topic_word @ (word_counts / (tokens @ topic_word + 1e-30)).astype(tokens.dtype)
    return tokens.astype(np.float64)


MIGRATIONS: dict[tuple[str, int], Callable[[dict[str, Any]], dict[str, Any]]] = {
    ("DLDA", 2): _topic_model_from_2,
    ("LDA", 2): _topic_model_from_2,
}
