"""Choosing the number of topics."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone
from tqdm.auto import tqdm

from ._estimators.topic_model import TopicModel
from ._fitting.topics.priors import word_prior
from ._fitting.topics.words import read_bags, stacked_counts
from ._summary import ReasonAndTable
from ._table import Table
from ._validation import check_candidates, check_choice, draw_seed
from .core.dlda._fold_in import completion_log_likelihood
from .core.dlda._priors import MAX_TOPICS, lda_priors
from .metrics import topic_coherence

_FOLDS, _FEWEST_CHAINS = 5, 3
_CRITERIA = ("score", "heldout", "coherence", "stability")


@dataclass(frozen=True, kw_only=True, repr=False)
class TopicSelection(ReasonAndTable):
    """What `select_n_topics` found.

    Attributes
    ----------
    n_topics : the chosen candidate.
    criterion : the column of `table` that chose it.
    table : one row per candidate, with `n_topics`, `heldout`, `perplexity`, `coherence`,
        `stability` and `score`.
    model : the estimator with that many topics, fitted to all documents.
    """

    n_topics: int
    criterion: str
    table: Table
    model: TopicModel

    @property
    def reason(self) -> str:
        """Why this candidate was chosen."""
        reason = f"n_topics={self.n_topics} has the highest {self.criterion}"
        if not (self.table["heldout"] > 0).any():
            return f"{reason}, but no candidate predicts the words better than their frequencies do"
        is_last = len(self.table) > 1 and self.n_topics == self.table["n_topics"][-1]
        return f"{reason}, but is the largest tried" if is_last else reason


def select_n_topics(
    model: TopicModel,
    X: Any,
    candidates: Iterable[int],
    *,
    auxiliary: Any = None,
    criterion: str = "score",
) -> TopicSelection:
    """Fit a copy of an `LDA` or `DLDA` for each of `candidates`, and choose one.

    Each has at least three chains, and does not see a fifth of `X`. The highest value wins:

    - "heldout": the gain in log probability per word on that fifth, over one topic.
    - "coherence": the topics' mean NPMI in all documents.
    - "stability": their mean agreement over the chains.
    - "score": "heldout" times "stability". Spare topics seldom cost likelihood, but do not repeat.
    """
    if not isinstance(model, TopicModel):
        raise ValueError(f"model must be an LDA or a DLDA, not {type(model).__name__}.")
    check_choice("criterion", criterion, _CRITERIA)
    sizes = check_candidates(candidates, MAX_TOPICS, "n_topics", f"the limit of {MAX_TOPICS}")
    X, auxiliary = read_bags(X, auxiliary)
    whole, n_targets = stacked_counts(X, auxiliary)
    counts, auxiliary_counts = whole[:n_targets], whole[n_targets:]
    seed = draw_seed(model.random_state)
    order = np.random.default_rng(seed).permutation(np.flatnonzero(counts.sum(axis=1) > 1))
    if len(order) < _FOLDS:
        raise ValueError(f"X needs {_FOLDS} documents of two tokens or more, not {len(order)}.")
    is_held_out = np.isin(np.arange(counts.shape[0]), order[::_FOLDS])
    seen, held_out = counts[~is_held_out], counts[is_held_out]
    template = clone(model).set_params(random_state=seed)

    def measure(size: int) -> dict[str, float]:
        n_chains = max(model.get_params()["n_chains"], _FEWEST_CHAINS)
        fit = clone(template).set_params(n_topics=size, n_chains=n_chains, verbose=False)
        score = fit.fit(seen, auxiliary=auxiliary_counts).score(held_out)
        beta = word_prior(fit._prior_settings).mean(axis=0)
        # Auxiliary words may help one topic, or mislead it.
        totals = seen.sum(axis=0), fit.word_counts_
        gain = score - max(_score_of_one_topic(one + beta, held_out) for one in totals)
        stability = fit.diagnostics().topic_agreement.mean()
        return {
            "n_topics": size,
            "heldout": gain,
            "perplexity": np.exp(-score),
            "coherence": topic_coherence(fit.topic_word_, whole).mean(),
            "stability": stability,
            "score": max(gain, 0) * stability,
        }

    records = [*map(measure, tqdm(sizes, "Numbers of topics", disable=not model.verbose))]
    table = Table({name: [record[name] for record in records] for name in records[0]})
    chosen = sizes[table[criterion].argmax()]
    best = template.set_params(n_topics=chosen).fit(X, auxiliary=auxiliary)
    return TopicSelection(n_topics=chosen, criterion=criterion, table=table, model=best)


def _score_of_one_topic(weights: np.ndarray, counts: sparse.csr_array) -> float:
    return completion_log_likelihood(weights[None] / weights.sum(), lda_priors(1), counts)
