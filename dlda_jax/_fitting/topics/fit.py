"""A whole fit of a topic model, from checked counts to each chain's means."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from jax.sharding import Mesh
from scipy import sparse

from ..._table import Table
from ..._validation import draw_seed, is_seed
from ...core._layout.sharding import gather_from_processes, spans_processes
from ...core.dlda._averages import most_samples
from ...core.dlda._fold_in import shares
from ...core.dlda._placement import Placement
from ...core.dlda._priors import check_sizes
from ...core.dlda._start import check_topic_word
from ..checkpoint import Checkpoint, fingerprint
from .chains import Chains, Progress, is_in_history, run_chains
from .diagnostics import topic_agreement
from .document_priors import (
    DocumentPriors,
    document_priors,
    for_new_documents,
    read_design,
)
from .effects import estimate_effects
from .priors import PriorSettings, build_priors, comparable, ready_to_learn
from .settings import SweepPlan, check_fits_in_memory


@dataclass(frozen=True, kw_only=True)
class TopicFit:
    # Of the chain with the best final log joint.
    best: int
    # Topic shares, shares within blocks, and switch shares.
    shares: list[np.ndarray]
    history: dict[str, np.ndarray]
    # Of every chain: (chains, topics, words), (chains, documents, topics) and the final priors.
    topic_word: np.ndarray
    doc_counts: np.ndarray
    priors: list[PriorSettings]
    word_counts: np.ndarray
    # Every chain's log joint: `iteration`, `log_joint` as (chains, records), and `is_sample`.
    trace: dict[str, np.ndarray]
    # Of the best chain: each topic's tokens, how well it repeats, and the covariates' effects.
    topic_tokens: np.ndarray
    agreement: np.ndarray
    effects: Table | None


def has_auxiliary(counts: sparse.csr_array, n_targets: int, mesh: Mesh | None) -> bool:
    """Whether any process has auxiliary documents. All must have the same columns."""
    sizes = gather_from_processes(mesh, [counts.shape[1], counts.shape[0] - n_targets])
    if len(set(sizes[:, 0])) > 1:
        raise ValueError(f"The processes have different numbers of columns: {sizes[:, 0]}.")
    return bool(sizes[:, 1].any())


def fit_topics(
    counts: sparse.csr_array,
    n_targets: int,
    settings: PriorSettings,
    plan: SweepPlan,
    *,
    random_state: Any,
    mesh: Mesh | None = None,
    topic_word: Any = None,
    document_prior: Any = None,
    covariates: Any = None,
    checkpoint: str | os.PathLike[str] | None = None,
    callback: Callable[[Progress], Any] | None = None,
    verbose: bool = False,
) -> TopicFit:
    """The first `n_targets` rows of `counts` are target documents."""
    if "doc_topic_prior" in plan.learned and not (document_prior is None and covariates is None):
        raise ValueError(
            'Covariates, or a prior for each document, leave no doc_topic_prior to "learn".'
        )
    if covariates is not None and spans_processes(mesh):
        raise ValueError("covariates need all documents in one process.")
    priors = build_priors(settings, document_prior)
    check_sizes(priors, *counts.shape)
    if topic_word is not None:
        topic_word = check_topic_word(topic_word, priors.n_topics, counts.shape[1])
    design = None
    if covariates is not None:
        design = read_design(covariates, n_targets, counts.shape[0], priors.n_topics)
    own = document_priors(settings, document_prior, design, n_targets)
    if own is not None and document_prior is None:
        priors = build_priors(settings, own.base)
    # Documents with priors of their own cannot share the collapsed sweep's table.
    placement = Placement(counts, n_targets, 0 if own else priors.n_topics, mesh)
    if not placement.word_counts.any():
        raise ValueError("There are no tokens to learn from: every count is 0.")
    check_fits_in_memory(placement, priors, plan.n_chains)
    n_samples = len(range(plan.schedule.burn_in, plan.n_iter, plan.schedule.thin))
    if n_samples > (most := most_samples(placement.longest)):
        raise ValueError(
            f"With a document of {placement.longest:,} tokens, int32 sums hold {most:,} samples, "
            f"not {n_samples:,}. Raise burn_in, or split the document."
        )

    seed = int(gather_from_processes(mesh, draw_seed(random_state))[0])
    file = saved = None
    if checkpoint is not None:
        identity = {
            "data": fingerprint(counts, n_targets),
            "learned": list(plan.learned) or None,
            **comparable({**settings, "topic_word": topic_word}),
            **comparable(
                {"document_prior": own and own.base, "covariates": design and design.matrix}
            ),
            "n_chains": plan.n_chains,
            "burn_in": plan.schedule.burn_in,
            "warm_up": plan.schedule.warm_up,
            "thin": plan.schedule.thin,
            "random_state": seed if is_seed(random_state) else None,
        }
        file = Checkpoint(checkpoint, identity, mesh)
        saved = file.read()
    if saved is not None and saved["iteration"] > plan.n_iter:
        raise ValueError(
            f"The checkpoint has {saved['iteration']} sweeps, past n_iter={plan.n_iter}."
        )
    if design:
        settings = settings | {"effects": np.ones((design.matrix.shape[1], priors.n_topics))}
    settings = ready_to_learn(settings, plan.learned)
    chains = Chains(
        placement,
        plan,
        settings,
        seed,
        topic_word=topic_word,
        document_priors=own,
        saved=saved,
    )
    del saved
    run_chains(chains, checkpoint=file, callback=callback, verbose=verbose)
    return _collect(chains, len(counts.indptr) - 1, priors.n_topics, own)


def _collect(
    chains: Chains, n_documents: int, n_topics: int, own: DocumentPriors | None
) -> TopicFit:
    trace = np.array(list(chains.trace.values()))
    best, n_chains = int(trace[-1].argmax()), chains.plan.n_chains
    scores = chains.mean_scores(best) if own and own.design else None
    topic_word = np.empty((n_chains, n_topics, chains.placement.n_words), np.float32)
    doc_counts, priors = np.empty((n_chains, n_documents, n_topics), np.float32), []
    summed: list[Any] = []
    for chain, (sums, settings) in enumerate(chains.results()):
        topic_word[chain] = (sums.word_topic / sums.word_topic.sum(axis=0, dtype=np.float64)).T
        np.divide(sums.doc_counts, sums.n_samples, out=doc_counts[chain], dtype=np.float32)
        priors.append(settings)
        if chain == best and sums.doc_topic.size:
            summed = [sums.doc_topic, sums.within_block]
    del sums
    is_auxiliary = np.arange(n_documents) >= chains.placement.n_targets
    iterations, effects = np.array(list(chains.trace)), None
    in_history = [is_in_history(at) or at == chains.plan.n_iter for at in chains.trace]
    if own and own.design and scores is not None:
        effects = estimate_effects(own.design, priors[best], scores)
    tokens = doc_counts[best].sum(axis=0, dtype=np.float64)
    return TopicFit(
        best=best,
        shares=shares(
            doc_counts[best],
            own.priors(priors[best]) if own else build_priors(priors[best]),
            is_auxiliary=is_auxiliary,
            summed=summed,
        ),
        history={"iteration": iterations[in_history], "log_joint": trace[in_history, best]},
        topic_word=topic_word,
        doc_counts=doc_counts,
        priors=[for_new_documents(one, own, chains.placement.n_targets) for one in priors],
        word_counts=chains.placement.word_counts,
        trace={
            "iteration": iterations,
            "log_joint": trace.T,
            "is_sample": chains.plan.is_draw(iterations),
        },
        topic_tokens=gather_from_processes(chains.placement.mesh, tokens).sum(axis=0),
        agreement=topic_agreement(topic_word, best),
        effects=effects,
    )
