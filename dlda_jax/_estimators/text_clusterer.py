"""Short texts in, named clusters out."""

import warnings
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace
from os import PathLike, fspath
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.base import ClusterMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._clusterer.fit import fit_texts
from .._clusterer.model import TextModel
from .._clusterer.partition.centers import Assignment
from .._clusterer.partition.novelty import outlier_threshold
from .._clusterer.reading import Reading
from .._clusterer.records import ClusterRecords
from .._clusterer.settings import TextSettings, make_tokenizer
from .._clusterer.steering import edits
from .._clusterer.steering.changes import describe_changes
from .._clusterer.steering.seeds import Seeds
from .._clusterer.steering.update import update
from .._clusterer.survey import Assessment, Survey, assess
from .._clusterer.vectors.encoder import check_encoder, check_vectors, encode
from .._fitting.breakdown import breakdown
from .._storage.state import Estimator, public_estimator
from .._summary import Summary
from .._table import Table
from .._text.texts import Text, as_texts
from .._text.vectorizer import Vocabulary
from .._text.wrapping import unwrap
from .._validation import draw_seed
from .._wording import counted
from ..core._layout.sharding import Devices


class TextClusterer(ClusterMixin, TransformerMixin, Estimator):
    """Cluster short texts, helped by loosely related long ones if there are any.

    Texts are strings or lists of tokens, in any iterable. A fit numbers clusters by falling size,
    after any seeded ones, and a text with no known word gets cluster -1.
    A text's result never depends on its batch.

    Parameters
    ----------
    n_clusters : int, "auto" or (lowest, highest)
        "auto" chooses from 2 to 128.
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
        `fit`, `partial_fit`, `merge` or `split`. All else that counts texts counts those too.
    outlier_threshold_ : float
        A text that scores below it fits no cluster. Like `scores_`, it is None in a model of
        format 1 until a merge, a split or an update.
    n_clusters_ : int
    changes_ : Summary or None
        After `partial_fit`: the new clusters and words, and each cluster's share now and before.
    cluster_names_ : array (clusters,)
        The name that you gave, or up to three distinctive words and phrases.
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

    _required_attributes = (
        "labels_",
        "n_clusters_",
        "_model_state",
        "_vocabulary_state",
        "_records_state",
    )
    _saved_attributes: ClassVar[tuple[str, ...]] = (
        "labels_",
        "confidence_",
        "n_clusters_",
        "embedding_",
        "auxiliary_relevance_",
        "auxiliary_used_",
        "selection_table_",
        "_vocabulary_state",
        "_model_state",
        "_needs_tokenizer",
        "scores_",
        "outlier_threshold_",
        "cluster_word_counts_",
        "_records_state",
        "_sizes",
        "_changes",
        "_notes",
    )
    _attribute_axes: ClassVar = {"scores_": ("rows",)}

    # No file holds this, so only the user's own word allows a download.
    _may_download = False
    _changes: dict[str, Any] | None

    def __init__(
        self,
        n_clusters: int | str | tuple[int, int] | range = "auto",
        *,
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
        settings = TextSettings.from_params(self.get_params(deep=False))
        corpus, found, self.selection_table_, self._notes = fit_texts(
            as_texts(texts),
            [] if auxiliary is None else as_texts(auxiliary, "auxiliary"),
            settings,
            method=self.method,
            seeds=Seeds.read(seeds),
            embeddings=embeddings,
            checkpoint=checkpoint,
            find=public_estimator,
        )
        self.auxiliary_relevance_, self.auxiliary_used_ = corpus.relevance, corpus.is_used
        self._vocabulary_state = corpus.vocabulary.to_dict()
        self._needs_tokenizer, self._may_download = self.tokenizer is not None, True
        self.outlier_threshold_: float | None = None
        self._adopt(found)
        _warn_of_empty_texts(self.labels_)
        return self

    def partial_fit(self, texts: Any, y: Any = None, *, embeddings: Any = None) -> Self:
        """Learn from further texts, or `fit` the first. `changes_` then says what was new.

        Numbers, names and edits stay. New words are learned, and each new subject opens a cluster.
        """
        if not hasattr(self, "labels_"):
            return self.fit(texts, embeddings=embeddings)
        reading = self._read(texts, embeddings, learns=True)
        found = update(self._model, self._records, reading, draw_seed(self.random_state))
        before = {
            "sizes_before": self._records.sizes,
            "n_new_words": len(reading.vocabulary.words) - len(self.vocabulary_),
        }
        self._vocabulary_state = reading.vocabulary.to_dict()
        self._adopt(found)
        self._changes = before | {"n_outliers": int(np.sum(self.scores_ < self.outlier_threshold_))}
        _warn_of_empty_texts(self.labels_)
        return self

    def rename(self, names: Mapping[int | str, str]) -> Self:
        """Name clusters, as in `{0: "Billing"}`. Each edit takes a cluster's number or its name."""
        self._records_state = vars(edits.rename(self._records, names))
        return self

    def merge(self, texts: Any, clusters: Iterable[int | str], *, embeddings: Any = None) -> Self:
        """Make `clusters` one, under the lowest of their numbers. Later clusters move up.

        `texts` are the fitted texts, or any others that have members in those clusters.
        """
        reading = self._read(texts, embeddings)
        return self._adopt(edits.merge(self._model, self._records, reading, clusters))

    def split(
        self, texts: Any, cluster: int | str, n_parts: int = 2, *, embeddings: Any = None
    ) -> Self:
        """Divide a cluster by its members among `texts`. No other cluster gains or loses a text.

        The largest part keeps the number and a name that you gave. The rest get the next numbers.
        """
        reading, seed = self._read(texts, embeddings), draw_seed(self.random_state)
        return self._adopt(edits.split(self._model, self._records, reading, cluster, n_parts, seed))

    def predict(self, texts: Any, *, embeddings: Any = None) -> np.ndarray:
        """The cluster of each text, or -1 for a text with no known word."""
        labels = self._assign(texts, embeddings).labels
        _warn_of_empty_texts(labels)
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
        return self.assess(texts, embeddings=embeddings).scores

    def assess(self, texts: Any, *, embeddings: Any = None) -> Assessment:
        """The texts' `labels`, `confidence`, `scores` and `embedding`, from one reading."""
        reading = self._read(texts, embeddings)
        return assess(self._model, self._records, reading)

    def hierarchy(self) -> np.ndarray:
        """A SciPy linkage matrix over the clusters, by the cosine distances of their centres."""
        return edits.hierarchy(self.cluster_centers_)

    def breakdown(self, groups: Any, *, day_first: bool | None = None) -> Table:
        """The `size` of each `cluster` in each `group`, and its `share` of the group.

        `groups` has a value or a date for each entry of `labels_`. Dates, which may be strings, are
        grouped by day, week, month, quarter or year. `day_first` says how to read 03/04/2025, where
        no other date shows it.
        """
        names = self._records.names
        if not len(self.labels_):
            raise ValueError("A compact model has no labels_, and so no breakdown of them.")
        return breakdown(self.labels_, names, groups, day_first=day_first)

    def fit_transform(self, texts: Any, y: Any = None, **fit_params: Any) -> np.ndarray:
        """Fit, and return `embedding_`."""
        return self.fit(texts, **fit_params).embedding_

    def fit_predict(self, texts: Any, y: Any = None, **fit_params: Any) -> np.ndarray:
        """Fit, and return `labels_`."""
        return self.fit(texts, **fit_params).labels_

    def vectorize(self, texts: Any) -> sparse.csr_array:
        """The counts of the words in `vocabulary_`.

        `topic_model_` takes them, but for the last columns that `partial_fit` may have added.
        """
        return self._count(texts).counts

    def encode(self, texts: Any) -> np.ndarray | None:
        """The encoder's vectors, to pass as `embeddings` to several calls; None without one."""
        check_is_fitted(self, "labels_")
        return self._encode(unwrap(as_texts(texts), self._words.wrapping).texts)

    def _encode(self, texts: list[Text]) -> np.ndarray | None:
        if (probe := self._model.features.probe) is None:
            return None
        if self.encoder is None:
            raise ValueError(
                "This model was fitted with embeddings or an encoder function, which a file cannot "
                "hold. In Python, pass embeddings=, or call model.set_params(encoder=...); on the "
                "command line, name the encoder with --encoder."
            )
        check_encoder(self.encoder)
        return encode(
            texts, self.encoder, probe, may_download=self._may_download, verbose=self.verbose
        )

    def set_params(self, **params: Any) -> Self:
        """Change arguments. Naming an `encoder` allows its download."""
        if "encoder" in params:
            self._may_download = True
        return super().set_params(**params)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Names for the columns of `transform`."""
        check_is_fitted(self, "labels_")
        return np.array([f"textclusterer{at}" for at in range(self.embedding_.shape[1])], object)

    def summary(self) -> Summary:
        """The clusters with their sizes, names, distinctive words and typical texts."""
        table = self._records.table(self._sizes[1:])
        title = (
            f"{self._model.method}: {counted(self.n_clusters_, 'cluster')} of "
            f"{counted(self._sizes.sum(), 'text')} with {counted(len(self.vocabulary_), 'word')}"
        )
        notes = (*self._notes, *_note_empty_texts(self._sizes[0], self._sizes.sum()))
        return Summary(title=title, notes=notes, table=table)

    @property
    def changes_(self) -> Summary | None:
        """What `partial_fit` changed; None after a fit, a merge or a split."""
        if self._changes is None:
            return None
        return describe_changes(self.summary().table, self._sizes.sum(), **self._changes)

    @property
    def cluster_names_(self) -> np.ndarray:
        """The name that you gave, or up to three distinctive words and phrases."""
        return np.array(self._records.names, object)

    @property
    def cluster_centers_(self) -> np.ndarray:
        """The mean direction of the texts from which each cluster was made."""
        return self._records.centers

    @property
    def vocabulary_(self) -> np.ndarray:
        """The commonest form of the word in each column of `vectorize`."""
        return self._vocabulary_state["words"]

    @property
    def topic_model_(self) -> Any:
        """The fitted `DLDA` or `LDA`, or None for a method without topics."""
        return self._model.features.topic_model

    @property
    def history_(self) -> Any:
        """The record of the topic model's sweeps, or of the clusterer's iterations, if any."""
        return getattr(self.topic_model_ or self._model.partition.rule, "history_", None)

    @property
    def _model(self) -> TextModel:
        return TextModel.from_dict(self._model_state)

    @property
    def _records(self) -> ClusterRecords:
        check_is_fitted(self, "labels_")
        return ClusterRecords(**self._records_state)

    @property
    def _words(self) -> Vocabulary:
        # The look-up tables of a large vocabulary take longer to build than a batch to predict.
        cached = getattr(self, "_vocabulary", None)
        if cached is None or cached.words is not self.vocabulary_:
            self._vocabulary = Vocabulary.from_dict(self._vocabulary_state)
        return self._vocabulary

    def _count(self, texts: Any, *, learns: bool = False) -> Reading:
        check_is_fitted(self, "labels_")
        if self._needs_tokenizer and self.tokenizer is None:
            raise ValueError(
                "This model was fitted with a tokenizer function, which a file cannot hold. "
                "Give it again in Python: model.set_params(tokenizer=...)."
            )
        tokenizer = make_tokenizer(self.get_params(deep=False), self._words.rules)
        if learns:
            return Reading.learning(as_texts(texts), tokenizer, self._words, self.min_texts)
        return Reading.of(as_texts(texts), tokenizer, self._words)

    def _read(self, texts: Any, embeddings: Any, *, learns: bool = False) -> Reading:
        reading, width = self._count(texts, learns=learns), self._model.features.encoder_width
        encoded = self._encode(reading.texts) if embeddings is None else embeddings
        if encoded is None:
            return reading
        if width is None:
            raise ValueError("This model was fitted without embeddings, so it takes none.")
        encoded = check_vectors(encoded, len(reading.texts), width, "embeddings")
        return replace(reading, encoded=encoded)

    def _assign(self, texts: Any, embeddings: Any, **options: bool) -> Assignment:
        reading, model = self._read(texts, embeddings), self._model
        return model.assign(reading.counts, model.embed(reading.counts, reading.encoded), **options)

    def _adopt(self, found: Survey) -> Self:
        self.labels_, self.confidence_, self.scores_, self.embedding_ = found.texts
        self.n_clusters_, self.cluster_word_counts_ = len(found.records.sizes), found.word_texts
        self._model_state, self._records_state = found.model.to_dict(), vars(found.records)
        # From cluster -1 on. A compact file keeps these, unlike the labels.
        self._sizes = np.bincount(self.labels_ + 1, minlength=self.n_clusters_ + 1)
        self._changes = None
        if self.outlier_threshold_ is None:
            self.outlier_threshold_ = outlier_threshold(self.scores_, self.labels_)
        return self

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


def _note_empty_texts(n_empty: int, n_texts: int) -> list[str]:
    note = f"{n_empty:,} of {counted(n_texts, 'text')} had no known word and got cluster -1."
    return [note] if n_empty else []


def _warn_of_empty_texts(labels: np.ndarray) -> None:
    for note in _note_empty_texts(int(np.count_nonzero(labels < 0)), len(labels)):
        warnings.warn(note, stacklevel=3)
