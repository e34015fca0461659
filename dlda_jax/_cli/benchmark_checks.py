"""Whether a device repeats its results, and agrees with the CPU.

A GPU draws other random numbers than a CPU, so only what follows from given topics must be
identical. The fits are of data so clear that any correct run finds much the same answer.
"""

import hashlib
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import jax
import numpy as np
from scipy import sparse
from sklearn.metrics import normalized_mutual_info_score as nmi

from .. import HBBMM, TextClusterer, datasets
from ..core import dlda
from .benchmark_jobs import make_texts

Results = dict[str, Any]

_MODELS = ("Sampler", "HBBMM", "TextClusterer")
# How far each figure may lie from the CPU's, as a share of it.
_TOLERANCES = {
    "Sampler: log joint of given topics": 1e-4,
    "Sampler: mean log joint of 100 sweeps": 5e-3,
    "HBBMM: log-likelihood of a row": 1e-3,
    "HBBMM: NMI with the truth": 0.02,
    "TextClusterer: NMI with the truth": 0.05,
}
_COUNTS, _ADDS_UP = "Sampler: counts of given topics", "Sampler: counts add up to the data"


class Check(NamedTuple):
    name: str
    found: str
    passed: bool


def run_checks(*, against_cpu: bool) -> list[Check]:
    # The second run is a new process, which compiles anew: a GPU's compiler may then choose anew.
    with ThreadPoolExecutor(1) as pool:
        on_cpu = pool.submit(_results_apart, JAX_PLATFORMS="cpu") if against_cpu else None
        return compare(results(), _results_apart(), on_cpu.result() if on_cpu else None)


def compare(first: Results, again: Results, on_cpu: Results | None) -> list[Check]:
    checks = [Check(_ADDS_UP, "yes" if first[_ADDS_UP] else "no", first[_ADDS_UP])]
    checks += [
        _same(f"{name}: a second run, in a new process", first[name], again[name])
        for name in _MODELS
    ]
    if on_cpu is not None:
        checks.append(_same(f"{_COUNTS}, beside the CPU's", first[_COUNTS], on_cpu[_COUNTS]))
        for name, tolerance in _TOLERANCES.items():
            ours, theirs = first[name], on_cpu[name]
            is_close = abs(ours - theirs) <= tolerance * abs(theirs)
            checks.append(Check(name, f"{ours:.6g}; on the CPU {theirs:.6g}", is_close))
    return checks


def results() -> Results:
    """Figures from the default device, and under each model's name a digest of its output."""
    return _sampler_results() | _table_results() | _text_results()


def _sampler_results() -> Results:
    data = datasets.make_corpus(
        2000, n_auxiliary_documents=200, n_auxiliary_topics=3, random_state=0
    )
    corpus = dlda.make_corpus(data.X, auxiliary=data.auxiliary)
    priors, key = dlda.gamma_priors(10, n_auxiliary_topics=3), jax.random.key(0)
    counts = sparse.vstack([data.X, data.auxiliary])
    lengths, word_totals = counts.sum(axis=1), counts.sum(axis=0)
    topics = np.random.default_rng(0).integers(10, size=word_totals.sum(), dtype=np.int32)
    given = dlda.init_from_tokens(topics, corpus, priors)
    # From the true topics, so that no chain ends in a mode of its own.
    start = dlda.init_from_topics(key, data.topic_word, corpus, priors)
    state, trace = dlda.run(key, start, corpus, priors, 200)
    by_document, by_word = dlda.topic_counts(state, corpus, priors)
    return {
        "Sampler": _digest(by_document, by_word),
        _COUNTS: _digest(*dlda.topic_counts(given, corpus, priors)),
        _ADDS_UP: np.array_equal(np.sum(by_document, axis=1), lengths)
        and np.array_equal(np.sum(by_word, axis=0), word_totals),
        "Sampler: log joint of given topics": float(dlda.log_joint(given, corpus, priors)),
        "Sampler: mean log joint of 100 sweeps": float(np.asarray(trace.log_joint)[100:].mean()),
    }


def _table_results() -> Results:
    data = datasets.make_binary(5000, n_features=200, random_state=0)
    model = HBBMM(5, random_state=0).fit(data.X)
    return {
        "HBBMM": _digest(model.labels_, model.feature_probs_),
        "HBBMM: log-likelihood of a row": float(model.score(data.X)),
        "HBBMM: NMI with the truth": float(nmi(data.labels, model.labels_)),
    }


def _text_results() -> Results:
    data = make_texts(2000, 5, 2000)
    model = TextClusterer(5, random_state=0).fit(data.texts, auxiliary=data.auxiliary)
    return {
        "TextClusterer": _digest(model.labels_, model.embedding_),
        "TextClusterer: NMI with the truth": float(nmi(data.labels, model.labels_)),
    }


def _results_apart(**variables: str) -> Results:
    """From a process of its own, which reads no compiled program and shares the GPU."""
    variables |= {"JAX_ENABLE_COMPILATION_CACHE": "false", "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    done = subprocess.run(
        [sys.executable, "-m", __name__],
        env=os.environ | variables,
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise OSError(f"the run in a new process failed: {done.stderr[-300:]}")
    return json.loads(done.stdout)


def _same(name: str, one: str, other: str) -> Check:
    return Check(name, "identical" if one == other else "differs", one == other)


def _digest(*arrays: Any) -> str:
    return hashlib.sha256(b"".join(np.asarray(array).tobytes() for array in arrays)).hexdigest()


if __name__ == "__main__":
    print(json.dumps(results()))
