"""A prior for each document: given outright, moved by covariates, or both."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from ...core.dlda._priors import LARGEST_PRIOR, SMALLEST_PRIOR, Priors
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

    def split(self, function: Callable[[np.ndarray], list[np.ndarray]]) -> list[Self]:
        """In the parts that `function` cuts a table into, and pads with zeros."""
        # No row of padding may bar every topic.
        bases = [part + ~part.any(axis=1, keepdims=True) for part in function(self.base)]
        if self.design is None:
            return [replace(self, base=base) for base in bases]
        designs = [self.design._replace(matrix=part) for part in function(self.design.matrix)]
        return [*map(type(self), bases, designs)]

    def priors(self, settings: PriorSettings) -> Priors:
        if self.design is None:
            return build_priors(settings, self.base)
        logs = self.design.matrix @ np.log(settings["effects"], dtype=np.float32)
        moved = (self.base * np.exp(logs.clip(-30, 30))).clip(SMALLEST_PRIOR, LARGEST_PRIOR)
        moved *= self.base > 0
        factors = _switch_factors(moved, self.base, settings)
        return replace(build_priors(settings, moved), _switch_factors=factors)


def _switch_factors(moved: np.ndarray, base: np.ndarray, settings: PriorSettings) -> Any:
    """A block's γ grows as its α does, so that effects compare across the blocks."""
    if settings["variant"] != "gamma" or not (n_auxiliary := settings["n_auxiliary_topics"]):
        return None
    starts = [0, settings["n_topics"] - n_auxiliary]
    after, before = (np.add.reduceat(table, starts, axis=1) for table in (moved, base))
    return after / np.where(before > 0, before, 1)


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


def for_new_documents(
    settings: PriorSettings, own: DocumentPriors | None, n_targets: int
) -> PriorSettings:
    """Without the effects, and with the priors that the mean covariates give."""
    if own is None or own.design is None:
        return settings
    base = own.base[:n_targets].mean(axis=0, keepdims=True, dtype=np.float64)
    moved = (base * settings["effects"][:1]).clip(SMALLEST_PRIOR, LARGEST_PRIOR)
    kept = {name: value for name, value in settings.items() if name != "effects"}
    if not settings.get("n_auxiliary_topics"):
        # Two numbers for two topics would be read as those of two blocks.
        kept = {"variant": "lda", "n_topics": len(moved.T), "topic_word_prior": word_prior(kept)}
    elif settings["variant"] == "alpha":
        auxiliary = np.asarray(build_priors(kept)._doc_topic)[1:, : len(moved.T)]
        return kept | {"doc_topic_prior": np.vstack([moved, auxiliary])}
    else:
        switch = np.array(np.broadcast_to(settings["switch_prior"], (2, 2)))
        switch[:1] *= _switch_factors(moved, base, settings)
        kept["switch_prior"] = switch.clip(SMALLEST_PRIOR, LARGEST_PRIOR)
    return kept | {"doc_topic_prior": moved[0]}
