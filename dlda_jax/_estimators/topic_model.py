"""What `DLDA` and `LDA` share: fitting on count matrices, and using the fitted topics."""

import os
from collections.abc import Callable, Sequence
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from .._fitting.checkpoint import Checkpoint, fingerprint
from .._fitting.topics.chains import Chains, Progress, run_chains
from .._fitting.topics.settings import build_priors, check_fits_in_memory, plan_sweeps
from .._storage.state import Estimator
from .._summary import Summary
from .._table import Table
from .._validation import check_counts, check_integer, draw_seed
from ..core import dlda
from ..core._layout.sharding import gather_from_processes, row_mesh
from ..core.dlda._corpus import stack
from ..core.dlda._fold_in import completion_log_likelihood, fold_in, shares
from ..core.dlda._placement import Placement


class TopicModel(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator):
    _required_attributes = ("doc_topic_", "is_auxiliary_topic_", "topic_word_")
    _saved_attributes: ClassVar[tuple[str, ...]] = (
        "n_features_in_",
        "feature_names_in_",
        "n_iter_",
        "burn_in_",
        "history_",
        "word_counts_",
        "is_auxiliary_topic_",
        "topic_word_",
        "doc_topic_",
        "auxiliary_doc_topic_",
        "switch_share_",
        "auxiliary_switch_share_",
        "_prior_settings",
        "_within_block",
    )

    def _resolve_priors(self, has_auxiliary: bool) -> dict[str, Any]:
        """The arguments of `build_priors`, with every "auto" decided."""
        raise NotImplementedError

    def fit(
        self,
        X: Any,
        y: None = None,
        *,
        auxiliary: Any = None,
        checkpoint: str | os.PathLike[str] | None = None,
        callback: Callable[[Progress], Any] | None = None,
    ) -> Self:
        """Learn topics from (documents, words) counts, dense or sparse.

        Parameters
        ----------
        X : counts of the target documents. With several processes, this process's rows.
        y : ignored.
        auxiliary : counts of the auxiliary documents, with the same columns.
        checkpoint : a file to save progress in, and to resume from if it exists.
        callback : called at each record of `history_` with an object that has `iteration`,
            `n_iter` and `log_joint`. An exception from it ends the fit, after a checkpoint.
        """
        n_chains = check_integer("n_chains", self.n_chains)
        n_iter, schedule = plan_sweeps(self.n_iter, self.burn_in)
        mesh = row_mesh(self.devices)
        target = check_counts(X)
        _check_same_columns(X, auxiliary)
        extra = None if auxiliary is None else check_counts(auxiliary, "auxiliary", min_rows=0)
        counts, n_targets = stack(target, extra), target.shape[0]
        del target, extra
        sizes = gather_from_processes(mesh, [counts.shape[1], counts.shape[0] - n_targets])
        if len(set(sizes[:, 0])) > 1:
            raise ValueError(f"The processes have different numbers of columns: {sizes[:, 0]}.")
        prior_settings = self._resolve_priors(bool(sizes[:, 1].any()))
        priors = build_priors(prior_settings)
        placement = Placement(counts, n_targets, mesh)
        if not placement.word_counts.any():
            raise ValueError("There are no tokens to learn from: every count is 0.")
        check_fits_in_memory(placement, priors, n_chains)

        seed = int(gather_from_processes(mesh, draw_seed(self.random_state))[0])
        file = None
        if checkpoint is not None:
            settings = {
                "data": fingerprint(counts, n_targets),
                **prior_settings,
                "n_chains": n_chains,
                "burn_in": schedule.burn_in,
                "warm_up": schedule.warm_up,
                "thin": schedule.thin,
                "random_state": seed if isinstance(self.random_state, Integral) else None,
            }
            file = Checkpoint(checkpoint, settings, mesh)
        chains = Chains(placement, priors, schedule, n_chains, seed)
        run_chains(chains, n_iter, checkpoint=file, callback=callback, verbose=self.verbose)

        validate_data(self, X, skip_check_array=True)
        self._prior_settings, self.n_iter_, self.burn_in_ = prior_settings, n_iter, schedule.burn_in
        self._keep_estimates(chains, n_targets)
        return self

    def _keep_estimates(self, chains: Chains, n_targets: int) -> None:
        priors, trace = chains.priors, np.array(list(chains.trace.values()))
        best = int(trace[-1].argmax())
        self.history_ = {
            "iteration": np.array(list(chains.trace)),
            "log_joint": trace[:, best],
        }
        self.word_counts_ = chains.placement.word_counts
        n_target_topics = priors.n_topics - priors.n_auxiliary_topics
        self.is_auxiliary_topic_ = np.arange(priors.n_topics) >= n_target_topics
        topic_word, doc_counts = [], []
        for chain in range(len(chains.states)):
            means: Any = chains.placement.estimate(chains.states.pop(0), priors)
            totals = means.topic_word.sum(axis=1, keepdims=True, dtype=np.float64)
            topic_word.append(means.topic_word / totals.astype(np.float32))
            doc_counts.append(means.doc_topic_counts)
            if chain == best:
                self.topic_word_, cut = topic_word[-1], [n_targets]
                self.doc_topic_, self.auxiliary_doc_topic_ = np.split(means.doc_topic, cut)
                self.switch_share_, self.auxiliary_switch_share_ = np.split(means.switch_share, cut)
                self._within_block = means.doc_topic_within_block[:n_targets].copy()
        # For TextClusterer's fit, which pools the chains; no file keeps these.
        self._chain_topic_word, self._chain_doc_counts = np.stack(topic_word), np.stack(doc_counts)

    def transform(self, X: Any) -> np.ndarray:
        """Topic shares of new target documents. They are deterministic, and rows sum to 1."""
        return self._infer_shares(X)[0]

    def score(self, X: Any, y: None = None) -> float:
        """The log probability per word of every second token of each document, given the rest."""
        counts = self._check_new(X)
        return completion_log_likelihood(self.topic_word_, self._priors(), counts)

    def perplexity(self, X: Any) -> float:
        """`exp(-score(X))`: the held-out perplexity, if the fit did not see `X`."""
        return float(np.exp(-self.score(X)))

    def paper_features(self, X: Any = None) -> np.ndarray:
        """The features of the paper's section 3.5, for the fitted target documents or for `X`.

        They are topic shares within each block, divided by their total over the fitted targets.
        """
        check_is_fitted(self)
        within_block = self._within_block if X is None else self._infer_shares(X)[1]
        totals = self._within_block.sum(axis=0, dtype=np.float64)
        return within_block / np.where(totals > 0, totals, 1)

    def top_words(
        self, vocabulary: Sequence[str] | None = None, *, n_words: int = 10
    ) -> list[list[str]]:
        """Each topic's likeliest words. The default names are the column names or numbers."""
        check_is_fitted(self)
        n_words = check_integer("n_words", n_words)
        order = np.argsort(-self.topic_word_, axis=1, kind="stable")[:, :n_words]
        words = self._word_names(vocabulary)
        return [[words[word] for word in topic] for topic in order]

    def summary(self, vocabulary: Sequence[str] | None = None) -> Summary:
        """Each topic's kind, its mean share in the target documents, and its likeliest words."""
        words = self.top_words(vocabulary)
        table = {
            "topic": np.arange(len(words)),
            "kind": ["auxiliary" if flag else "target" for flag in self.is_auxiliary_topic_],
            "share": self.doc_topic_.mean(axis=0, dtype=np.float64),
            "words": [tuple(topic) for topic in words],
        }
        title = (
            f"{type(self).__name__}: {len(words)} topics from {len(self.doc_topic_):,} target and "
            f"{len(self.auxiliary_doc_topic_):,} auxiliary documents"
        )
        note = (
            f"The log joint was {self.history_['log_joint'][-1]:,.0f} after {self.n_iter_} sweeps."
        )
        return Summary(title=title, notes=(note,), table=Table(table))

    def _word_names(self, vocabulary: Any) -> list[str]:
        if vocabulary is None:
            vocabulary = getattr(self, "feature_names_in_", range(self.n_features_in_))
        if isinstance(vocabulary, dict):
            vocabulary = sorted(vocabulary, key=vocabulary.__getitem__)
        words = [str(word) for word in vocabulary]
        if len(words) != self.n_features_in_:
            raise ValueError(
                f"The vocabulary has {len(words)} words, but the model has {self.n_features_in_}."
            )
        return words

    def _infer_counts(self, X: Any, *, auxiliary: bool = False) -> np.ndarray:
        """Expected token counts under every chain: (chains, documents, topics)."""
        counts = self._check_new(X)
        return fold_in(self._chain_topic_word, self._priors(), counts, is_auxiliary=auxiliary)

    def _infer_shares(self, X: Any) -> tuple[np.ndarray, np.ndarray]:
        counts, priors = self._check_new(X), self._priors()
        return shares(fold_in(self.topic_word_[None], priors, counts)[0], priors)

    def _check_new(self, X: Any) -> sparse.csr_array:
        check_is_fitted(self)
        counts = check_counts(X)
        validate_data(self, X, skip_check_array=True, reset=False)
        return counts

    def _priors(self) -> dlda.Priors:
        return build_priors(self._prior_settings)

    @property
    def _n_features_out(self) -> int:
        return len(self.is_auxiliary_topic_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.positive_only = True
        # The one tag that makes scikit-learn's checks pass whole numbers.
        tags.input_tags.categorical = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags


def _check_same_columns(X: Any, auxiliary: Any) -> None:
    names = [list(getattr(table, "columns", ())) for table in (X, auxiliary)]
    if len(names[0]) == len(names[1]) and names[0] != names[1]:
        raise ValueError("X and auxiliary must have the same column names, in the same order.")
