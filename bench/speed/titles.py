"""Many topics on short texts: a whole fit beside the last release's, and the cost of a sweep."""

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

from scipy import sparse

from ..common import run_fresh
from ..jobs.corpora import drawn_corpus

_TITLES = 200_000


def count_titles() -> sparse.csr_array:
    from sklearn.feature_extraction.text import CountVectorizer

    texts = (text for _, text in drawn_corpus(_TITLES)[0])
    counter = CountVectorizer(stop_words="english", min_df=2, dtype="int32")
    return sparse.csr_array(counter.fit_transform(texts))


def measure_fit(n_topics: int, n_iter: int) -> dict[str, Any]:
    """Each in a new process, whose peak memory counts whole."""
    code = "from bench.speed.titles import fit; fit()"
    with TemporaryDirectory() as folder:
        path = Path(folder, "titles.npz")
        sparse.save_npz(path, count_titles())
        ours, release = (
            run_fresh(
                code, path, n_topics, n_iter, release=is_release, JAX_COMPILATION_CACHE_DIR=folder
            )
            for is_release in (False, True)
        )
    ratios = {key: ours[key] / release[key] for key in ("fit_seconds", "peak_gib")}
    return {"sweeps": n_iter, "ours": ours, "release": release, "over_release": ratios}


def fit() -> None:
    from dlda_jax import LDA

    X, n_topics, n_iter = sparse.load_npz(sys.argv[1]), *map(int, sys.argv[2:])
    LDA(n_topics, n_iter=2).fit(X)  # compiles
    began = perf_counter()
    model = LDA(n_topics, n_iter=n_iter, random_state=0).fit(X)
    seconds, log_joint = perf_counter() - began, model.history_["log_joint"][-1] / X.sum()
    print(json.dumps({"fit_seconds": seconds, "log_joint": float(log_joint)}))
