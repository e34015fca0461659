"""What `DLDA` and `LDA` share: fitting on count matrices, and using the fitted topics."""

import os
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from .._fitting.topics.arguments import check_topic_arguments
from .._fitting.topics.chains import Progress
from .._fitting.topics.diagnostics import Diagnostics, r_hat
from .._fitting.topics.effects import with_intervals
from .._fitting.topics.fit import TopicFit, fit_topics, has_auxiliary
from .._fitting.topics.priors import PriorSettings, build_priors, is_learned, word_prior
from .._fitting.topics.settings import SweepPlan, plan_later_batch
from .._fitting.topics.spreading import spread
from .._fitting.topics.stream import fit_batch, word_topic_counts
from .._fitting.topics.stream_checkpoint import batch_fingerprint, resume
from .._fitting.topics.words import Vocabulary, listed_once, listed_words, read_bags, stacked_counts
from .._storage.models import save
from .._storage.state import Estimator
from .._summary import Summary
from .._table import Table
from .._validation import check_counts, check_integer, check_level, is_auto
from ..core import dlda
from ..core._layout.sharding import no_mesh, row_mesh
from ..core.dlda._fold_in import completion_log_likelihood, fold_in, shares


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
        "_topic_tokens",
        "_trace",
        "_agreement",
        "_effects",
        "_batches",
    )
    _within_block_totals: np.ndarray
    # The batches that a checkpoint holds and the user's script has yet to give again; None until
    # this process has given one.
    _to_pass: Sequence[str] | None = None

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
        covariates: Any = None,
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
        covariates : a table of numbers and words, with a row for each target document. They move
            its prior, as `coefficients` reports. New documents get that of the mean covariates.
        topic_word : (topics, words) weights to start from, such as an earlier `topic_word_`.
            The result describes `X` alone; `partial_fit` adds to a model.
        checkpoint : a file to save progress in, and to resume from if it exists.
        callback : called at each record of `history_` with an object that has `iteration`,
            `n_iter` and `log_joint`. An exception from it ends the fit, after a checkpoint.
        """
        plan = check_topic_arguments(self.get_params(), covariates is not None)
        mesh = row_mesh(self.devices)
        X, auxiliary = read_bags(X, auxiliary)
        counts, n_targets = stacked_counts(X, auxiliary)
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
                covariates=covariates,
                checkpoint=checkpoint,
                callback=callback,
                verbose=self.verbose,
            )
        validate_data(self, X, skip_check_array=True)
        self._keep(fit, plan, n_targets)
        self._batches, self._to_pass = [batch_fingerprint(counts, n_targets)], []
        return self

    def partial_fit(
        self,
        X: Any,
        y: None = None,
        *,
        auxiliary: Any = None,
        checkpoint: str | os.PathLike[str] | None = None,
    ) -> Self:
        """Learn from one more batch. The topics describe all so far, and `doc_topic_` this one.

        The first batch is an ordinary fit, and settles the kinds of topic and any learned prior.
        Bags of words may bring new words. With `checkpoint`, the model is saved there after each
        batch, and a script that starts again passes over the batches that it holds.
        """
        check_topic_arguments(self.get_params())
        given, auxiliary = listed_once(X), listed_once(auxiliary)
        X, auxiliary = read_bags(given, auxiliary, fewest_words=getattr(self, "n_features_in_", 0))
        may_widen = isinstance(given, list) and sparse.issparse(X)
        counts, n_targets = stacked_counts(X, auxiliary)
        batch = batch_fingerprint(counts, n_targets)
        if checkpoint is not None and resume(self, checkpoint, batch):
            if self._to_pass:
                self._describe_passed_batch(counts, n_targets)
            return self
        if hasattr(self, "topic_word_"):
            if not may_widen or hasattr(self, "feature_names_in_"):
                validate_data(self, X, skip_check_array=True, reset=False)
            self._add_batch(counts, n_targets)
            self._batches, self._to_pass = [*self._batches, batch], []
        else:
            self.fit(X, auxiliary=auxiliary)
        if checkpoint is not None:
            save(self, checkpoint)
        return self

    def _add_batch(self, counts: sparse.csr_array, n_targets: int) -> None:
        settings, totals = self._prior_settings, self._within_block_totals
        if self._effects is not None:
            raise ValueError("A model with covariates takes no further batch; fit all at once.")
        for name, value in self._resolve_priors(self.is_auxiliary_topic_.any()).items():
            is_given = not is_auto(given := getattr(self, name, "auto")) and not is_learned(given)
            if is_given and not np.array_equal(value, settings.get(name, ())):
                raise ValueError(
                    f"The first batch settled {name}. To change it, start again with fit."
                )
        plan = plan_later_batch(self.n_iter, self.burn_in, self.n_chains)
        fitted = self.topic_word_, self._topic_tokens, word_prior(settings), self.word_counts_
        with no_mesh():
            fit = fit_batch(
                counts,
                n_targets,
                word_topic_counts(*fitted),
                settings,
                plan,
                number=self.n_batches_,
                random_state=self.random_state,
                mesh=row_mesh(self.devices),
                verbose=self.verbose,
            )
        self._keep(fit, plan, n_targets)
        self.n_features_in_ = counts.shape[1]
        self._within_block_totals = self._within_block_totals + totals

    def _describe_passed_batch(self, counts: sparse.csr_array, n_targets: int) -> None:
        """The checkpoint has only its last batch's shares, so an earlier one's are inferred."""
        counts.resize(counts.shape[0], self.n_features_in_)
        found = self._shares_of(counts[:n_targets]), self._shares_of(counts[n_targets:], True)
        self.doc_topic_, self._within_block, self.switch_share_ = found[0]
        self.auxiliary_doc_topic_, _, self.auxiliary_switch_share_ = found[1]

    def _keep(self, fit: TopicFit, plan: SweepPlan, n_targets: int) -> None:
        self.n_iter_, self.burn_in_ = plan.n_iter, plan.schedule.burn_in
        self._topic_tokens, self._effects = fit.topic_tokens, fit.effects
        self._trace, self._agreement = fit.trace, fit.agreement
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
    def switch_prior_(self) -> Any:
        """The prior that was used or learned, or None if the model has no switch."""
        switch = self._prior_settings.get("switch_prior")
        return None if switch is None else np.array(switch)[()]

    @property
    def n_batches_(self) -> int:
        """The batches that the topics were learned from. A `fit` is one."""
        return len(self._batches)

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

    def coefficients(self, *, level: float = 0.95) -> Table:
        """How one unit of each covariate moves the logarithm of each topic's prior.

        The columns are `topic`, `covariate`, `coefficient`, `standard_error`, the interval's `low`
        and `high`, and `p_value`. The exponential of a difference between two topics' coefficients
        is the factor on the ratio of their expected shares.
        """
        check_is_fitted(self)
        if self._effects is None:
            raise ValueError("This model was fitted without covariates.")
        return with_intervals(self._effects, check_level(level))

    def diagnostics(self) -> Diagnostics:
        """Every chain's trace over the samples, its R-hat, and how well each topic repeats."""
        check_is_fitted(self)
        is_sample = self._trace["is_sample"]
        draws = self._trace["log_joint"][:, is_sample]
        return Diagnostics(
            log_joint=draws,
            iteration=self._trace["iteration"][is_sample],
            r_hat=r_hat(draws),
            topic_agreement=self._agreement.copy(),
        )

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
        if self.n_batches_ > 1:
            title += f", in the last of {self.n_batches_:,} batches"
        table["words"] = [tuple(topic) for topic in words]
        if not np.isnan(self._agreement).any():
            table["agreement"] = self._agreement
        note = (
            f"The log joint was {self.history_['log_joint'][-1]:,.0f} after {self.n_iter_} sweeps."
        )
        return Summary(title=title, notes=(note, self.diagnostics().note), table=Table(table))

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
        return self._shares_of(self._check_new(X))

    def _shares_of(self, counts: sparse.csr_array, is_auxiliary: bool = False) -> list[np.ndarray]:
        priors = self.priors_
        expected = fold_in(self.topic_word_[None], [priors], counts, is_auxiliary=is_auxiliary)
        return shares(expected[0], priors, is_auxiliary=is_auxiliary)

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
