"""Priors as settings, which a file can hold: the arguments of one of the core's builders."""

import hashlib
from collections.abc import Collection
from typing import Any

import numpy as np

from ..._validation import is_auto
from ...core import dlda
from ...core.dlda._priors import by_document

DOC_TOPIC_PRIOR, TOPIC_WORD_PRIOR = 0.1, 0.05
LEARNABLE = ("doc_topic_prior", "topic_word_prior", "switch_prior")
# A topic without tokens would drive its prior to 0 and never return; equal documents, to infinity.
_LEARNED_RANGE = 1e-4, 1e3
_BUILDERS: dict[str, Any] = {
    "gamma": dlda.gamma_priors,
    "alpha": dlda.alpha_priors,
    "lda": dlda.lda_priors,
}

# With covariates, they also hold the exponentials of the "effects".
PriorSettings = dict[str, Any]


def is_learned(value: Any) -> bool:
    return isinstance(value, str) and value == "learn"


def plain_prior(name: str, value: Any, default: Any) -> Any:
    """A number, nested lists of up to two pairs, or an array. Learning starts at `default`."""
    try:
        array = np.array(default if is_auto(value) or is_learned(value) else value, float)
    except (TypeError, ValueError):
        raise ValueError(f'{name} must be "auto", "learn" or numbers, not {value!r:.80}.') from None
    return array.tolist() if array.size <= 4 else array


def build_priors(settings: PriorSettings, document_prior: np.ndarray | None = None) -> dlda.Priors:
    """`document_prior` is a (documents, topics) array, in place of the `doc_topic_prior`."""
    arguments = {name: value for name, value in settings.items() if name != "effects"}
    priors = _BUILDERS[arguments.pop("variant")](**arguments)
    if priors._is_by_document:
        raise ValueError(
            f"doc_topic_prior has the shape {np.shape(settings['doc_topic_prior'])}. A row for "
            "each document goes to fit: fit(X, doc_topic_prior=...)."
        )
    if document_prior is None:
        return priors
    return by_document(priors, document_prior, has_switch=settings["variant"] == "gamma")


def word_prior(settings: PriorSettings) -> np.ndarray:
    """β as (topics, words), or as (topics, 1) if it is the same for all words."""
    return np.array(build_priors(settings)._topic_word, np.float64).T[: settings["n_topics"]]


def comparable(settings: PriorSettings) -> dict[str, Any]:
    """With a digest in place of each array, for a checkpoint."""

    def digest(array: np.ndarray) -> str:
        return (
            f"array {array.shape} {hashlib.sha256(array.astype('<f8').tobytes()).hexdigest()[:16]}"
        )

    return {name: digest(v) if isinstance(v, np.ndarray) else v for name, v in settings.items()}


def ready_to_learn(settings: PriorSettings, learned: Collection[str]) -> PriorSettings:
    """With one number for each that is learned: alpha by topic, and beta and gamma by block."""
    n_topics, n_auxiliary = settings["n_topics"], settings.get("n_auxiliary_topics", 0)
    values = {name: np.array(settings[name]) for name in learned}
    if "doc_topic_prior" in values:
        if (n_topics, n_auxiliary) == (2, 0) and settings["variant"] != "lda":
            # The two values would be read as those of the two blocks.
            raise ValueError("To learn the prior of two topics without auxiliary ones, use LDA.")
        alpha, block = (
            values["doc_topic_prior"],
            np.repeat([0, 1], [n_topics - n_auxiliary, n_auxiliary]),
        )
        values["doc_topic_prior"] = alpha[:, block] if alpha.ndim else np.full(n_topics, alpha)
    if "topic_word_prior" in values and n_auxiliary:
        values["topic_word_prior"] = np.full(2, values["topic_word_prior"])
    if "switch_prior" in values:
        values["switch_prior"] = np.tile(values["switch_prior"], (2, 1))
    return settings | values


def rescaled(settings: PriorSettings, log_factors: dict[str, np.ndarray]) -> PriorSettings:
    return settings | {
        name: np.array(np.clip(settings[name] * np.exp(np.float64(log_factor)), *_LEARNED_RANGE))
        for name, log_factor in log_factors.items()
    }
