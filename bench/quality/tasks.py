"""The tasks of the quality benchmark: which texts, and which methods."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from dlda_jax import TextClusterer

from ..common import TextSet, read_text_set, sample_of

ENGLISH_SETS = (
    *("arxiv", "reuters", "20ng", "searchsnippets", "stackoverflow", "tweet", "banking"),
    "stackoverflow_skewed",
)
SETS = (*ENGLISH_SETS, "requests_de", "requests_tr", "news_zh", "home")
_SMALL = ("arxiv", "reuters", "stackoverflow", "stackoverflow_skewed", "requests_de", "home")
SMALL_SETS = tuple(f"{name}:{size}" for name in (*_SMALL, "banking") for size in (150, 400))
# No constant was chosen with this one in view.
HELD_OUT = "tweets_hashtags"
_NEED_ENCODER = ("encoder", "bertopic", "minilm")


class Task(NamedTuple):
    sets: tuple[str, ...]
    methods: tuple[str, ...]

    def methods_for(self, name: str) -> list[str]:
        is_english = name in ENGLISH_SETS
        return [one for one in self.methods if is_english or one not in _NEED_ENCODER]


TASKS = {
    "no-k": Task((*SETS, HELD_OUT), ("default", "encoder", "bertopic")),
    "small": Task(SMALL_SETS, ("default",)),
    "shuffled": Task(SMALL_SETS, ("default",)),
    "true-k": Task(
        SETS, ("default", "minilm", "tf-idf", "lsa-low", "lsa-high", "tomotopy", "gsdmm")
    ),
    "noise": Task(SETS[:2], ("none", "unrelated", "mixed")),
    "ablation": Task(
        ("arxiv", "stackoverflow_skewed", "banking", "requests_tr", *SMALL_SETS[1::2]), ()
    ),
}


def load(task: str, name: str, seed: int) -> TextSet:
    """A set cut to 4,500 texts; or for "name:size" a sample for each seed, with no long texts."""
    name, _, size = name.partition(":")
    if not size:
        return sample_of(name)
    texts, labels, _ = sample_of(name, int(size), seed)
    if task == "shuffled":
        words = [text.split() for text in texts]
        dealt = np.random.default_rng(seed).permutation([word for text in words for word in text])
        texts = [*map(" ".join, np.split(dealt, np.cumsum([*map(len, words)])[:-1]))]
    return TextSet(texts, labels, None)


def cluster(
    task: str, method: str, data: TextSet, seed: int, chains: Path | None = None
) -> np.ndarray:
    """Fits with the same topic model share its sampling, through a checkpoint in `chains`."""
    n_clusters = len(set(data.labels)) if task in ("true-k", "noise") else "auto"
    auxiliary, vectors = None if method in ("none", "unrelated") else data.auxiliary, None
    if method in ("unrelated", "mixed"):
        auxiliary = [*(auxiliary or ()), *(read_text_set("unrelated").auxiliary or ())]
    elif method not in ("default", "none"):
        from . import peers

        if method != "encoder":
            return peers.PEERS[method](data, n_clusters, seed)
        vectors = peers.encode(data)
    checkpoint = chains and chains / f"{'default' if method == 'encoder' else method}-{seed}.npz"
    model = TextClusterer(n_clusters, random_state=seed)
    return model.fit_predict(
        data.texts, auxiliary=auxiliary, embeddings=vectors, checkpoint=checkpoint
    )
