"""What `DLDA` and `LDA` share: fitting on count matrices, and using the fitted topics."""

import os
from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from .._fitting.topics.arguments import check_topic_arguments
from .._fitting.topics.chains import Progress
from .._fitting.topics.fit import TopicFit, fit_topics, has_auxiliary
from .._fitting.topics.priors import PriorSettings, build_priors
from .._fitting.topics.spreading import spread
from .._fitting.topics.words import Vocabulary, listed_words, read_bags
from .._storage.state import Estimator
from .._summary import Summary
from .._table import Table
from .._validation import check_counts, check_integer
from ..core import dlda
from ..core._layout.sharding import no_mesh, row_mesh
from ..core.dlda._fold_in import completion_log_likelihood, fold_in, shares
from ..core.dlda._lay_out import stack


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
        "_within_block_totals",
    )

    def _resolve_priors(self, has_auxiliary: bool) -> PriorSettings:
        """The arguments of `build_priors`, with every "auto" decided."""
        raise NotImplementedError

    def fit(
        self,
        X: Any,
        y: None = None,
        *,
        auxiliary: Any = None,
        doc_topic_prior: Any = None,
        topic_word: Any = None,
        checkpoint: str | os.PathLike[str] | None = None,
        callback: Callable[[Progress], Any] | None = None,
    ) -> Self:
        """Learn topics from (documents, words) counts: dense, sparse, or gensim's bags of words.

        Parameters
        ----------
        X : counts of the target documents. With several processes, this process's rows.
        y : ignored.
        auxiliary : counts of the auxiliary documents, with the same columns.
        doc_topic_prior : a (documents, topics) prior, for the target and then the auxiliary
            documents. A 0 bars a topic. New documents get the constructor's prior.
        topic_word : (topics, words) weights to start from, such as an earlier `topic_word_`.
        checkpoint : a file to save progress in, and to resume from if it exists.
        callback : called at each record of `history_` with an object that has `iteration`,
            `n_iter` and `log_joint`. An exception from it ends the fit, after a checkpoint.
        """
        plan = check_topic_arguments(self.get_params())
        mesh = row_mesh(self.devices)
        X, auxiliary = read_bags(X, auxiliary)
        counts, n_targets = _stacked_counts(X, auxiliary)
        with no_mesh():
            fit = fit_topics(
                counts,
                n_targets,
                self._resolve_priors(has_auxiliary(counts, n_targets, mesh)),
                plan,
                random_state=self.random_state,
                mesh=mesh,
                topic_word=topic_word,
                document_prior=doc_topic_prior,
                checkpoint=checkpoint,
                callback=callback,
                verbose=self.verbose,
            )
        validate_data(self, X, skip_check_array=True)
        self.n_iter_, self.burn_in_ = plan.n_iter, plan.schedule.burn_in
        self._keep(fit, n_targets)
        return self

    def _keep(self, fit: TopicFit, n_targets: int) -> None:
        cut, self._prior_settings = [n_targets], fit.priors[fit.best]
        doc_topic, within_block, switch_share = fit.shares
        self.history_, self.word_counts_ = fit.history, fit.word_counts
        self.topic_word_ = fit.topic_word[fit.best]
        n_topics, n_auxiliary = (
            len(self.topic_word_),
            self._prior_settings.get("n_auxiliary_topics", 0),
        )
        self.is_auxiliary_topic_ = np.arange(n_topics) >= n_topics - n_auxiliary
        self.doc_topic_, self.auxiliary_doc_topic_ = np.split(doc_topic, cut)
        self.switch_share_, self.auxiliary_switch_share_ = np.split(switch_share, cut)
        self._keep_within_block(within_block[:n_targets])
        # For TextClusterer's fit, which pools the chains; no file keeps these.
        self._chain_topic_word, self._chain_doc_counts = fit.topic_word, fit.doc_counts
        self._chain_priors = fit.priors

    def _keep_within_block(self, shares: np.ndarray) -> None:
        # The totals stand alone, since a compact file keeps no rows.
        self._within_block, self._within_block_totals = shares, shares.sum(axis=0, dtype=np.float64)

    @property
    def doc_topic_prior_(self) -> Any:
        """The prior that was used or learned, in a form that the constructor takes."""
        return np.array(self._prior_settings["doc_topic_prior"])[()]

    @property
    def topic_word_prior_(self) -> Any:
        """The prior that was used or learned, in a form that the constructor takes."""
        return np.array(self._prior_settings["topic_word_prior"])[()]

    @property
    def priors_(self) -> dlda.Priors:
        """All the priors, for the functions of `core.dlda`."""
        return build_priors(self._prior_settings)

    def transform(self, X: Any) -> np.ndarray:
        """Topic shares of new target documents. They are deterministic, and rows sum to 1."""
        return self._infer_shares(X)[0]

    def score(self, X: Any, y: None = None) -> float:
        """The log probability per word of every second token of each document, given the rest."""
        counts = self._check_new(X)
        return completion_log_likelihood(self.topic_word_, self.priors_, counts)

    def perplexity(self, X: Any) -> float:
        """`exp(-score(X))`: the held-out perplexity, if the fit did not see `X`."""
        return float(np.exp(-self.score(X)))

    def paper_features(self, X: Any = None) -> np.ndarray:
        """The features of the paper's section 3.5, for the fitted target documents or for `X`.

        They are topic shares within each block, divided by their total over the fitted targets.
        """
        check_is_fitted(self)
        within_block = self._within_block if X is None else self._infer_shares(X)[1]
        totals = self._within_block_totals
        return within_block / np.where(totals > 0, totals, 1)

    def top_words(self, vocabulary: Vocabulary = None, *, n_words: int = 10) -> list[list[str]]:
        """Each topic's likeliest words. The default names are the column names or numbers.

        `vocabulary` lists the words, or maps them to columns or columns to them, as gensim does.
        """
        check_is_fitted(self)
        n_words = check_integer("n_words", n_words)
        order = np.argsort(-self.topic_word_, axis=1, kind="stable")[:, :n_words]
        words = word_names(self, vocabulary)
        return [[words[word] for word in topic] for topic in order]

    def summary(self, vocabulary: Vocabulary = None) -> Summary:
        """Each topic's kind, its mean share in the target documents, and its likeliest words."""
        words = self.top_words(vocabulary)
        table = {
            "topic": np.arange(len(words)),
            "kind": ["auxiliary" if flag else "target" for flag in self.is_auxiliary_topic_],
        }
        title = f"{type(self).__name__}: {len(words)} topics"
        if len(self.doc_topic_):  # a compact file keeps no documents
            table["share"] = self.doc_topic_.mean(axis=0, dtype=np.float64)
            title += (
                f" from {len(self.doc_topic_):,} target and {len(self.auxiliary_doc_topic_):,} "
                "auxiliary documents"
            )
        table["words"] = [tuple(topic) for topic in words]
        note = (
            f"The log joint was {self.history_['log_joint'][-1]:,.0f} after {self.n_iter_} sweeps."
        )
        return Summary(title=title, notes=(note,), table=Table(table))

    def _infer_counts(self, X: Any, *, auxiliary: bool = False) -> np.ndarray:
        """Expected token counts under every chain: (chains, documents, topics)."""
        counts = self._check_new(X)
        priors = [*map(build_priors, self._chain_priors)]
        return fold_in(self._chain_topic_word, priors, counts, is_auxiliary=auxiliary)

    def _spread(
        self,
        short_counts: sparse.csr_array,
        short_rows: np.ndarray,
        auxiliary_counts: sparse.csr_array | None,
        auxiliary_rows: np.ndarray | None,
    ) -> None:
        """After a fit on some rows, gives shares to all. `*_rows` are fitted rows or -1."""
        model = self.topic_word_, self._prior_settings
        fitted = [self.doc_topic_, self._within_block, self.switch_share_]
        found = spread(fitted, short_counts, short_rows, *model, is_auxiliary=False)
        self.doc_topic_, within_block, self.switch_share_ = found
        self._keep_within_block(within_block)
        if auxiliary_counts is not None and auxiliary_rows is not None:
            doc_topic = self.auxiliary_doc_topic_
            fitted = [doc_topic, doc_topic, self.auxiliary_switch_share_]
            found = spread(fitted, auxiliary_counts, auxiliary_rows, *model, is_auxiliary=True)
            self.auxiliary_doc_topic_, _, self.auxiliary_switch_share_ = found

    def _infer_shares(self, X: Any) -> list[np.ndarray]:
        counts, priors = self._check_new(X), self.priors_
        return shares(fold_in(self.topic_word_[None], [priors], counts)[0], priors)

    def _check_new(self, X: Any) -> sparse.csr_array:
        check_is_fitted(self)
        (X,) = read_bags(X, n_words=self.n_features_in_)
        counts = check_counts(X)
        validate_data(self, X, skip_check_array=True, reset=False)
        return counts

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


def word_names(model: TopicModel, vocabulary: Any) -> list[str]:
    """`vocabulary` as a list, or else the column names or numbers."""
    if vocabulary is None:
        vocabulary = getattr(model, "feature_names_in_", range(model.n_features_in_))
    return listed_words(vocabulary, model.n_features_in_)


def _stacked_counts(X: Any, auxiliary: Any) -> tuple[sparse.csr_array, int]:
    """Target documents, then auxiliary ones; and the number of targets."""
    target = check_counts(X)
    names = [list(getattr(table, "columns", ())) for table in (X, auxiliary)]
    if len(names[0]) == len(names[1]) and names[0] != names[1]:
        raise ValueError("X and auxiliary must have the same column names, in the same order.")
    extra = None if auxiliary is None else check_counts(auxiliary, "auxiliary", min_rows=0)
    return stack(target, extra), target.shape[0]
