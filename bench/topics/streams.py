"""`partial_fit` against one fit, on the posts of 20ng."""

from functools import cache
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer

from dlda_jax import LDA

from ..common import read_text_set, run_fresh

_TOPICS, _BATCHES, _HELD_OUT = 40, 8, 600
_STREAM = """
import json, sys, time
import numpy as np
from bench.topics.streams import posts
from dlda_jax import LDA

seen, model, rng = posts()[0], LDA(40, random_state=0), np.random.default_rng(0)
began = time.perf_counter()
for _ in range(int(sys.argv[1])):
    model.partial_fit(seen[rng.choice(seen.shape[0], 600, replace=False)])
print(json.dumps({"fit_seconds": time.perf_counter() - began}))
"""


@cache
def posts() -> tuple[sparse.csr_array, sparse.csr_array]:
    """Counts in a random order: those to fit, and those held out."""
    vectorizer = CountVectorizer(stop_words="english", min_df=5)
    counts = sparse.csr_array(vectorizer.fit_transform(read_text_set("20ng").auxiliary))
    order = np.random.default_rng(0).permutation(counts.shape[0])
    return counts[order[_HELD_OUT:]], counts[order[:_HELD_OUT]]


def perplexity(n_seeds: int) -> dict[str, Any]:
    (seen, held_out), found = posts(), []
    for seed in range(n_seeds):
        streamed = LDA(_TOPICS, random_state=seed)
        for rows in np.array_split(np.arange(seen.shape[0]), _BATCHES):
            streamed.partial_fit(seen[rows])
        whole = LDA(_TOPICS, random_state=seed).fit(seen)
        found.append([model.perplexity(held_out) for model in (whole, streamed)])
    whole, streamed = np.mean(found, axis=0)
    return {"seeds": n_seeds, "one_fit": whole, "stream": streamed, "ratio": streamed / whole}


def growth() -> dict[str, Any]:
    """A new process for each stream."""
    few, many = (run_fresh(_STREAM, n_batches) for n_batches in (_BATCHES, 10 * _BATCHES))
    ratios = {name: many[name] / few[name] for name in ("fit_seconds", "peak_gib")}
    return {"8 batches": few, "80 batches": many, "ratios": ratios}
