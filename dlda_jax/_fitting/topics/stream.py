"""Batch after batch: the earlier counts are the next one's prior (Broderick et al. 2013)."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from jax.sharding import Mesh
from scipy import sparse

from ..._storage.models import load
from ..._validation import INT32_MAX, draw_seed, is_seed
from ...core._layout.sharding import row_mesh, spans_processes
from ...core.dlda._priors import LARGEST_PRIOR, SMALLEST_PRIOR
from ..checkpoint import OtherRunError, fingerprint
from .fit import TopicFit, fit_topics
from .priors import PriorSettings, word_prior
from .settings import SweepPlan


def word_topic_counts(
    topic_word: np.ndarray, topic_tokens: np.ndarray, prior: np.ndarray, word_counts: np.ndarray
) -> np.ndarray:
    """The (topics, words) counts behind posterior means. Each word's sum to its tokens."""
    prior = np.broadcast_to(prior, topic_word.shape)
    weights = topic_word * (topic_tokens + prior.sum(axis=1))[:, None]
    # Where rounding has taken all of a word's counts, its weights say where they go.
    counts = np.maximum(weights - prior, 1e-9 * weights)
    return counts * (word_counts / counts.sum(axis=0))


def fit_batch(
    counts: sparse.csr_array,
    n_targets: int,
    earlier: np.ndarray,
    settings: PriorSettings,
    plan: SweepPlan,
    *,
    number: int,
    random_state: Any,
    mesh: Mesh | None,
    verbose: bool,
) -> TopicFit:
    """Given the `earlier` (topics, words) counts. The topics and totals are of all batches."""
    beta = word_prior(settings)
    if beta.shape[1] not in (1, counts.shape[1]):
        raise ValueError(
            f"topic_word_prior is for {beta.shape[1]} words, but this batch has {counts.shape[1]}."
        )
    earlier = np.pad(earlier, ((0, 0), (0, counts.shape[1] - earlier.shape[1])))
    prior = earlier + beta
    # A topic with larger counts is as good as fixed for this batch. It keeps them all the same.
    prior *= np.minimum(LARGEST_PRIOR / prior.max(axis=1, keepdims=True), 1)
    prior = prior.clip(SMALLEST_PRIOR, LARGEST_PRIOR)
    if is_seed(random_state):
        random_state = np.random.default_rng([draw_seed(random_state), number])
    fit = fit_topics(
        counts,
        n_targets,
        settings | {"topic_word_prior": prior},
        plan,
        random_state=random_state,
        mesh=mesh,
        verbose=verbose,
    )
    added = word_topic_counts(fit.topic_word[fit.best], fit.topic_tokens, prior, fit.word_counts)
    # Early tokens were placed under poor topics, so later ones have more say in where a word goes.
    # Every word keeps its tokens, or the subjects of early batches would fade.
    total = earlier * (earlier.sum() / (earlier.sum() + added.sum())) ** 2 + added
    word_counts = earlier.sum(axis=0) + fit.word_counts
    total *= word_counts / np.maximum(total.sum(axis=0), 1e-30)
    fit.topic_word[fit.best] = (total + beta) / (total + beta).sum(axis=1, keepdims=True)
    return replace(
        fit,
        priors=[settings] * plan.n_chains,
        word_counts=word_counts.round().astype(np.int64),
        topic_tokens=total.sum(axis=1),
    )


def batch_fingerprint(counts: sparse.csr_array, n_targets: int) -> str:
    """It ignores the width, since that of bags of words depends on the batches before."""
    cells = counts.data, counts.indices, counts.indptr
    return fingerprint(sparse.csr_array(cells, (counts.shape[0], INT32_MAX)), n_targets)[:16]


def resume(model: Any, path: str | os.PathLike[str], batch: str) -> bool:
    """Whether the checkpoint holds this batch already. The model then has the file's state."""
    if spans_processes(row_mesh(model.devices)):
        raise ValueError("Across processes, save the model after each batch in one of them.")
    if not Path(path).parent.is_dir():
        raise FileNotFoundError(f"The checkpoint's folder {Path(path).parent} does not exist.")
    saved, ahead = None, model._to_pass
    if not ahead and Path(path).exists():
        saved, own = load(path), getattr(model, "_batches", [])
        _check_same_settings(saved, model, path)
        if saved._batches[: len(own)] != own[: len(saved._batches)]:
            raise _other_run(path, "other data")
        ahead = saved._batches[len(own) :]
    if not ahead:
        return False
    if ahead[0] != batch:
        raise _other_run(path, "other batches, or these in another order")
    if saved is not None:
        vars(model).update({k: v for k, v in vars(saved).items() if k in saved._saved_attributes})
    model._to_pass = ahead[1:]
    return True


def _check_same_settings(saved: Any, model: Any, path: str | os.PathLike[str]) -> None:
    if type(saved) is not type(model):
        raise _other_run(path, f"a {type(saved).__name__}")
    for name, value in model.get_params().items():
        found = getattr(saved, name)
        is_free = name in ("devices", "verbose") or (name == "random_state" and not is_seed(value))
        if not is_free and not np.array_equal(found, value):
            raise _other_run(path, f"{name}={found!r:.60}, not {value!r:.60}")


def _other_run(path: str | os.PathLike[str], cause: str) -> OtherRunError:
    return OtherRunError(
        f"The checkpoint {path} was made with {cause}. To go on from it with new batches, load "
        "it; or give another path."
    )
