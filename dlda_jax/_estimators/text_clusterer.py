"""Short texts in, named clusters out."""

import copy
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import partial
from os import PathLike, fspath
from typing import Any, Self

import numpy as np
from sklearn.base import ClusterMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._clusterer.assessment import Assessment
from .._clusterer.batch import place
from .._clusterer.fit import fit_texts
from .._clusterer.partition.centers import Assignment
from .._clusterer.settings import TextSettings
from .._clusterer.steering import edits
from .._clusterer.steering.seeds import Seeds
from .._clusterer.subjects import find_passages
from .._fitting.breakdown import breakdown
from .._fitting.outcomes import outcomes
from .._fitting.trends import trends
from .._table import Table
from .._text.texts import as_texts
from ..core._layout.sharding import Devices
from .text_parts import fit_rule, fit_topics
from .text_reading import index_of, warn_of_empty_texts
from .text_steering import TextSteering


class TextClusterer(ClusterMixin, TransformerMixin, TextSteering):
    """Cluster short texts, helped by loosely related long ones if there are any.

    Texts are strings or lists of tokens, in any iterable. A fit numbers clusters by falling size,
    after any seeded ones, and a text with no known word gets cluster -1.
    A text's result never depends on its batch.

    Parameters
    ----------
    n_clusters : int, "auto" or (lowest, highest)
        "auto" chooses as many as the texts support, and one if they show no structure.
    n_themes : None, int or "auto"
        Into how many themes to group the clusters.
    method : str
        "gamma-dlda", "alpha-dlda", "lda-short", "lda-long" or "lda-both" (k-means on that topic
        model), "direct" (k-means on TF-IDF), "self-taught" (co-clustering) or "hbbmm".
    features : "auto" or "paper"
        "auto" embeds texts through word vectors made from several chains. "paper" takes one
        chain's scaled topic shares, as in section 3.5 of the paper, and repeated bisection.
    encoder : None, a sentence-transformers name or folder, or a function of a list of texts
        Its vectors join the word vectors. After `load`, a name is only looked for on this machine
        and a function is missing; give either again with `set_params`.
    filter_auxiliary : bool
        Whether to leave out auxiliary texts that look unrelated.
    n_topics, n_auxiliary_topics, doc_topic_prior, topic_word_prior, switch_prior, n_iter, n_chains
        As in `DLDA`, but "auto" follows a rule made for clustering.
    tokenizer : None or function from a string to its tokens
        It replaces `strip_html`, `keep_*` and `hashtags`. No file holds code, so after `load`
        give it again with `set_params`.
    language : "auto" or a name such as "german"
        Whose stop words and stemmer to use.
    stop_words : "auto", None or list of str
        "auto" drops the language's stop words, numbers and single letters.
    extra_stop_words : None or list of str
        Words to drop besides those, in all their forms.
    stem : bool
        Whether forms of one word count together.
    min_texts : int or "auto"
        In how many texts a word must occur. "auto" is 2, or 1 for a small vocabulary.
    strip_html, keep_urls, keep_mentions, keep_symbols : bool
        Whether to remove HTML tags and decode entities, and to count the hosts of URLs and e-mail
        addresses, @mentions, and words such as C++ and C#.
    hashtags : "split", "keep" or "drop"
        #ClimateChange gives "climate" and "change", "#climatechange", or nothing.
    random_state : None, int, NumPy generator or JAX key
    devices : None, int, "all" or list of JAX devices
        This process's devices to spread the topic model or HBBMM over.
    verbose : bool
        Whether to show progress.

    Attributes
    ----------
    labels_, confidence_, scores_ : arrays (texts,)
        `predict`, its entry in `predict_proba`, and `score_samples` of the texts last given to
        a fit, an update, a correction or an edit. So are the summary's sizes and typical texts.
    outlier_threshold_ : float
        A text that scores below it fits no cluster. Like `scores_`, it is None in a model of
        format 1 until a merge, a split or an update.
    n_clusters_ : int
    changes_ : Summary or None
        After `partial_fit`, the new clusters and words; after `correct`, the texts that moved.
    cluster_names_, cluster_ids_, cluster_sizes_ : arrays (clusters,)
        Each one's name; its permanent id; and its texts over all batches.
    themes_, theme_names_ : arrays (clusters,) and (themes,), or None
    is_calibrated_ : bool
        Whether corrections have made confidence a probability of being right.
    vocabulary_ : array (words,)
        The commonest form of the word in each column of `vectorize`.
    embedding_ : array (texts, dimensions)
        Equal to `transform(texts)`.
    cluster_centers_ : array (clusters, dimensions)
        The mean direction of the texts from which each cluster was made.
    cluster_word_counts_ : sparse array (clusters, words)
        How many of a cluster's texts hold each word.
    history_ : dict or None
        The record of the topic model's sweeps, or of the mixture's or co-clustering's iterations.
    topic_model_ : DLDA, LDA or None
    auxiliary_relevance_, auxiliary_used_ : arrays (auxiliary texts,) or None
        A score from 0 to 1, and whether the fit used the text.
    selection_table_ : Table or None
        With "auto", the `score` of each `n_clusters` tried; higher is better.
    """

    def __init__(
        self,
        n_clusters: int | str | tuple[int, int] | range = "auto",
        *,
        n_themes: int | str | None = None,
        method: str = "gamma-dlda",
        features: str = "auto",
        encoder: Any = None,
        filter_auxiliary: bool = True,
        n_topics: int | str = "auto",
        n_auxiliary_topics: int | str = "auto",
        doc_topic_prior: Any = "auto",
        topic_word_prior: Any = "auto",
        switch_prior: Any = "auto",
        n_iter: int | str = "auto",
        n_chains: int | str = "auto",
        tokenizer: Callable[[str], Iterable[str]] | None = None,
        language: str = "auto",
        stop_words: str | Collection[str] | None = "auto",
        extra_stop_words: Collection[str] | None = None,
        stem: bool = True,
        min_texts: int | str = "auto",
        strip_html: bool = True,
        keep_urls: bool = False,
        keep_mentions: bool = False,
        keep_symbols: bool = True,
        hashtags: str = "split",
        random_state: Any = None,
        devices: Devices = None,
        verbose: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.n_themes = n_themes
        self.method = method
        self.features = features
        self.encoder = encoder
        self.filter_auxiliary = filter_auxiliary
        self.n_topics = n_topics
        self.n_auxiliary_topics = n_auxiliary_topics
        self.doc_topic_prior = doc_topic_prior
        self.topic_word_prior = topic_word_prior
        self.switch_prior = switch_prior
        self.n_iter = n_iter
        self.n_chains = n_chains
        self.tokenizer = tokenizer
        self.language = language
        self.stop_words = stop_words
        self.extra_stop_words = extra_stop_words
        self.stem = stem
        self.min_texts = min_texts
        self.strip_html = strip_html
        self.keep_urls = keep_urls
        self.keep_mentions = keep_mentions
        self.keep_symbols = keep_symbols
        self.hashtags = hashtags
        self.random_state = random_state
        self.devices = devices
        self.verbose = verbose

    def fit(
        self,
        texts: Any,
        y: Any = None,
        *,
        auxiliary: Any = None,
        seeds: Mapping[str, Any] | None = None,
        embeddings: Any = None,
        checkpoint: Any = None,
    ) -> Self:
        """Cluster `texts`. `y` is ignored.

        `auxiliary` holds long texts on the same subjects. `seeds` names the first clusters and
        gives words or example texts for each, as in `{"Billing": ["invoice", "charged twice"]}`;
        the rest of `n_clusters` are discovered. `embeddings` are ready vectors of `texts`, in place
        of the encoder's; without an `encoder`, new texts then need theirs too. `checkpoint` is a
        file in which the topic model keeps its progress, and from which the same call resumes.
        """
        settings = TextSettings.from_params(
            self.get_params(deep=False), fit_topics=fit_topics, fit_rule=fit_rule
        )
        corpus, batch, self.selection_table_, self._notes = fit_texts(
            as_texts(texts),
            [] if auxiliary is None else as_texts(auxiliary, "auxiliary"),
            settings,
            method=self.method,
            seeds=Seeds.read(seeds),
            embeddings=embeddings,
            checkpoint=checkpoint,
        )
        self.auxiliary_relevance_, self.auxiliary_used_ = corpus.relevance, corpus.is_used
        self._needs_tokenizer, self._may_download = self.tokenizer is not None, True
        self._adopt(batch)
        warn_of_empty_texts(self.labels_)
        return self

    def partial_fit(self, texts: Any, y: Any = None, *, embeddings: Any = None) -> Self:
        """Learn from further texts, or `fit` the first. `changes_` then says what was new.

        Numbers, names and edits stay. New words are learned, and each new subject opens a cluster.
        `y` has a cluster or None for each text, and is taken as in `correct`.
        """
        if hasattr(self, "labels_"):
            self._update(texts, y, embeddings)
            warn_of_empty_texts(self.labels_)
            return self
        if y is not None:
            raise ValueError(
                "y names clusters, and there are none before the first fit. Give examples of "
                "known clusters to fit, as seeds."
            )
        return self.fit(texts, embeddings=embeddings)

    def predict(self, texts: Any, *, embeddings: Any = None) -> np.ndarray:
        """The cluster of each text, or -1 for a text with no known word."""
        labels = self._assign(texts, embeddings).labels
        warn_of_empty_texts(labels)
        return labels

    def predict_proba(self, texts: Any, *, embeddings: Any = None) -> np.ndarray:
        """How sure each cluster is, as (texts, clusters); equal shares without a known word."""
        return np.asarray(self._assign(texts, embeddings, with_probabilities=True).probabilities)

    def transform(self, texts: Any, *, embeddings: Any = None) -> np.ndarray:
        """The texts' features, as (texts, dimensions); zeros for a text with no known word."""
        reading = self._read(texts, embeddings)
        return self._model.embed(reading.counts, reading.encoded)

    def score_samples(self, texts: Any, *, embeddings: Any = None) -> np.ndarray:
        """How usual each text is for its cluster, from 0 to 1. See `outlier_threshold_`."""
        return place(self._model, self._read(texts, embeddings)).scores

    def assess(self, texts: Any, *, embeddings: Any = None) -> Assessment:
        """All that the model says of each text, from one reading.

        The result has `labels`, `names`, `confidence`, `scores`, `is_outlier`, `embedding`,
        `subjects` with their `passages`, and `to_frame()`.
        """
        reading, model = self._read(texts, embeddings), self._model
        placed = place(model, reading)
        # A copy, since the subjects may be asked for after the next edit.
        read = copy.copy(self)._read_parts
        find = partial(find_passages, model, reading.texts, placed.labels, read)
        return Assessment._of(placed, model, index_of(texts), find)

    def hierarchy(self) -> np.ndarray:
        """A SciPy linkage matrix over the clusters, by the cosine distances of their centres."""
        return edits.hierarchy(self.cluster_centers_)

    def breakdown(self, groups: Any, *, day_first: bool | None = None) -> Table:
        """The `size` of each `cluster` in each `group`, and its `share` of the group.

        `groups` has a value or a date for each entry of `labels_`. Dates, which may be strings, are
        grouped by day, week, month, quarter or year. `day_first` says how to read 03/04/2025, where
        no other date shows it.
        """
        return breakdown(self._latest_labels(), self._records.names, groups, day_first=day_first)

    def trends(self, dates: Any, *, day_first: bool | None = None) -> Table:
        """Which clusters are "rising" or "falling" beyond chance, and which are "steady".

        `dates` has one for each entry of `labels_`. `change` is that of a cluster's share of the
        texts, and `low` and `high` are 95% limits that hold for all clusters at once.
        """
        return trends(self._latest_labels(), self._records.names, dates, day_first)

    def outcomes(self, values: Any) -> Table:
        """Each cluster's `mean` of a number such as a rating, with 95% limits `low` and `high`.

        `values` has one for each entry of `labels_`, and may have gaps.
        """
        return outcomes(self._latest_labels(), self._records.names, values)

    def fit_transform(self, texts: Any, y: Any = None, **fit_params: Any) -> np.ndarray:
        """Fit, and return `embedding_`."""
        return self.fit(texts, **fit_params).embedding_

    def fit_predict(self, texts: Any, y: Any = None, **fit_params: Any) -> np.ndarray:
        """Fit, and return `labels_`."""
        return self.fit(texts, **fit_params).labels_

    def set_params(self, **params: Any) -> Self:
        """Change arguments. Naming an `encoder` allows its download."""
        if "encoder" in params:
            self._may_download = True
        return super().set_params(**params)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Names for the columns of `transform`."""
        check_is_fitted(self, "labels_")
        return np.array([f"textclusterer{at}" for at in range(self.embedding_.shape[1])], object)

    def _latest_labels(self) -> np.ndarray:
        check_is_fitted(self, "labels_")
        if not len(self.labels_):
            raise ValueError(
                "A compact model has no labels_ to count. Use one that was saved whole."
            )
        return self.labels_

    def _assign(self, texts: Any, embeddings: Any, **options: bool) -> Assignment:
        reading, model = self._read(texts, embeddings), self._model
        embedded = model.embed(reading.counts, reading.encoded)
        return model.assign(reading.counts, embedded, reading.texts, **options)

    def _saved_params(self) -> dict[str, Any]:
        params = self.get_params(deep=False)
        if isinstance(self.n_clusters, range):
            params["n_clusters"] = (self.n_clusters[0], self.n_clusters[-1])
        is_named = isinstance(self.encoder, str | PathLike)
        return params | {"tokenizer": None, "encoder": fspath(self.encoder) if is_named else None}

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags
