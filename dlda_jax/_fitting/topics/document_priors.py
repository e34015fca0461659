"""A prior for each document: given outright, moved by covariates, or both."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ...core.dlda._priors import LARGEST_PRIOR, SMALLEST_PRIOR
from .priors import PriorSettings, build_priors, word_prior

# The errors come from a matrix with a row and a column for each effect.
_MOST_EFFECTS = 4096


class DesignMatrix(NamedTuple):
    """Target documents have a 1 and their centred covariates over `scales`; the others, zeros."""

    matrix: np.ndarray
    names: list[str]
    scales: np.ndarray


@dataclass(frozen=True)
class DocumentPriors:
    base: np.ndarray
    design: DesignMatrix | None

    def under(self, settings: PriorSettings) -> np.ndarray:
        if self.design is None:
            return self.base
        logs = self.design.matrix @ np.log(settings["effects"], dtype=np.float32)
        moved = (self.base * np.exp(logs.clip(-30, 30))).clip(SMALLEST_PRIOR, LARGEST_PRIOR)
        return moved * (self.base > 0)


def read_design(covariates: Any, n_targets: int, n_documents: int, n_topics: int) -> DesignMatrix:
    # Only here, since it brings the mixtures with it.
    from ..mixtures.covariates import check_independent, read_covariates, term_names

    values, levels = read_covariates(covariates, n_targets, None)
    names = term_names(levels)
    if (n_effects := (1 + len(names)) * n_topics) > _MOST_EFFECTS:
        raise ValueError(
            f"{len(names):,} covariates and an intercept for {n_topics:,} topics are "
            f"{n_effects:,} effects, and the limit is {_MOST_EFFECTS:,}. Each value of a column of "
            "words counts as one, so pool some."
        )
    check_independent(values, np.ones(n_targets), levels, lambda value: value)
    scales = np.where(np.isin(values, (0, 1)).all(axis=0), 1, values.std(axis=0))
    matrix = np.zeros((n_documents, 1 + len(names)), np.float32)
    matrix[:n_targets, 0], matrix[:n_targets, 1:] = 1, (values - values.mean(axis=0)) / scales
    return DesignMatrix(matrix, names, scales)


def document_priors(
    settings: PriorSettings, given: Any, design: DesignMatrix | None, n_targets: int
) -> DocumentPriors | None:
    if given is not None:
        return DocumentPriors(np.asarray(given, np.float32), design)
    if design is None:
        return None
    by_corpus = np.asarray(build_priors(settings)._doc_topic)[:, : settings["n_topics"]]
    return DocumentPriors(by_corpus[np.int8(np.arange(len(design.matrix)) >= n_targets)], design)


def for_new_documents(settings: PriorSettings) -> PriorSettings:
    """Without the effects, and with the prior that the mean covariates give."""
    if "effects" not in settings:
        return settings
    alpha = np.array(build_priors(settings)._doc_topic, np.float64)[:, : settings["n_topics"]]
    moved = (alpha[0] * settings["effects"][0]).clip(SMALLEST_PRIOR, LARGEST_PRIOR)
    alpha[0] = moved * (alpha[0] > 0)
    kept = {name: value for name, value in settings.items() if name != "effects"}
    if not settings.get("n_auxiliary_topics"):
        # Two numbers for two topics would be read as those of two blocks.
        kept = {name: kept[name] for name in ("n_topics", "topic_word_prior")} | {"variant": "lda"}
        kept["topic_word_prior"] = word_prior(settings)
    return kept | {"doc_topic_prior": alpha if kept["variant"] == "alpha" else alpha[0]}
