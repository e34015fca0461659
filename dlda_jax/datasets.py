"""Data that needs no download: SciPy's own docstrings, and synthetic data with a known answer."""

import inspect
import warnings
import zlib
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import numpy as np
from scipy import sparse

from ._validation import INT32_MAX, check_integer, check_number, draw_seed

__all__ = [
    "BinaryData",
    "Corpus",
    "TextData",
    "load_scipy_docs",
    "make_advertiser_keywords",
    "make_binary",
    "make_corpus",
]

_SUBPACKAGES = ("fft", "interpolate", "linalg", "ndimage", "optimize", "signal", "special", "stats")
_CHUNK_SIZE = 1 << 21
# The Beta prior on the share of a document that comes from its own corpus's topics.
_OWN_SHARE = (4.0, 1.0)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class TextData:
    """Short `texts`, their true `labels`, and long `auxiliary` texts."""

    texts: list[str]
    labels: np.ndarray
    auxiliary: list[str]

    def __repr__(self) -> str:
        return f"TextData({len(self.texts)} texts, {len(self.auxiliary)} auxiliary texts)"


@dataclass(frozen=True, kw_only=True, eq=False)
class Corpus:
    """Synthetic count matrices and the topics that made them.

    `X` is (target documents, words) and `auxiliary` (auxiliary documents, words) or None.
    `topic_word` and `doc_topic` (target documents only) have rows that sum to 1, and `labels`
    is each target document's largest topic.
    """

    X: sparse.csr_array
    auxiliary: sparse.csr_array | None
    labels: np.ndarray
    topic_word: np.ndarray
    doc_topic: np.ndarray
    is_auxiliary_topic: np.ndarray


@dataclass(frozen=True, kw_only=True, eq=False)
class BinaryData:
    """A synthetic 0/1 table `X`, and the Bernoulli mixture that made it.

    `labels` is each row's cluster and `weights` each cluster's probability. `feature_probs` and
    `is_defining` are (clusters, features); the latter marks rates raised above the common one.
    """

    X: sparse.csr_array
    labels: np.ndarray
    weights: np.ndarray
    feature_probs: np.ndarray
    is_defining: np.ndarray


def load_scipy_docs() -> TextData:
    """Real short and long texts, read from the docstrings of the installed SciPy.

    The functions of eight subpackages are split in two by a hash of their names. One half gives
    its summary lines as short texts, labelled with the subpackage; the other gives its full
    docstrings as auxiliary texts. The texts are the SciPy developers' (BSD licence), and change
    a little with SciPy's version.
    """
    labels: dict[str, str] = {}
    auxiliary: list[str] = []
    for subpackage in _SUBPACKAGES:
        for name, docstring in _function_docstrings(subpackage).items():
            if zlib.crc32(name.encode()) % 2:
                auxiliary.append(docstring)
            elif summary := _summary_line(name, docstring):
                labels.setdefault(summary, subpackage)
    if not auxiliary or set(labels.values()) != set(_SUBPACKAGES):
        raise ValueError("SciPy's docstrings are missing; run Python without -OO.")
    return TextData(texts=list(labels), labels=np.array(list(labels.values())), auxiliary=auxiliary)


def _function_docstrings(subpackage: str) -> dict[str, str]:
    names: dict[str, str] = {}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)
        module = import_module(f"scipy.{subpackage}")
        for name in sorted(module.__all__):
            member = getattr(module, name, None)
            if (inspect.isroutine(member) or isinstance(member, np.ufunc)) and member.__doc__:
                # Keyed by the text, so that an alias cannot land in the other half.
                names.setdefault(inspect.cleandoc(member.__doc__), name)
    return {name: docstring for docstring, name in names.items()}


def _summary_line(name: str, docstring: str) -> str:
    """The first paragraph that is not a signature or a directive."""
    for paragraph in docstring.split("\n\n"):
        line = " ".join(paragraph.split())
        is_signature = line.partition("(")[0].isidentifier() and "(" in line
        if line and not is_signature and not line.startswith("..") and line != name:
            return "" if "---" in line else line
    return ""


def make_corpus(
    n_documents: int = 1000,
    *,
    n_auxiliary_documents: int = 0,
    n_words: int = 1000,
    n_topics: int = 10,
    n_auxiliary_topics: int = 0,
    document_length: float = 10,
    auxiliary_length: float = 100,
    doc_topic_prior: float = 0.1,
    topic_word_prior: float = 0.1,
    random_state: Any = None,
) -> Corpus:
    """A synthetic corpus drawn from known topics.

    `n_topics` is the total, and its last `n_auxiliary_topics` are auxiliary. With none, both
    corpora follow LDA. Otherwise they follow gamma-DLDA, and a document takes on average 80% of
    its words from the topics of its own corpus. Lengths are 1 plus a Poisson draw, with the given
    means. A topic is a Dirichlet draw weighted by Zipf's law, so that a few words are common and
    most are rare. Smaller priors make topics and documents more distinct.
    """
    check_integer("n_documents", n_documents)
    check_integer("n_auxiliary_documents", n_auxiliary_documents, minimum=0)
    check_integer("n_words", n_words)
    check_integer("n_topics", n_topics)
    check_integer("n_auxiliary_topics", n_auxiliary_topics, minimum=0, maximum=n_topics - 1)
    check_number("doc_topic_prior", doc_topic_prior)
    check_number("topic_word_prior", topic_word_prior)
    rng = np.random.default_rng(draw_seed(random_state))
    lengths = _draw_lengths(rng, n_documents, "document_length", document_length)
    long_lengths = _draw_lengths(rng, n_auxiliary_documents, "auxiliary_length", auxiliary_length)
    topic_word = rng.dirichlet(np.full(n_words, topic_word_prior), n_topics) * _zipf(n_words)
    topic_word /= topic_word.sum(axis=1, keepdims=True)
    is_auxiliary = np.arange(n_topics) >= n_topics - n_auxiliary_topics
    doc_topic = _draw_doc_topic(rng, n_documents, ~is_auxiliary, doc_topic_prior)
    X = _draw_counts(rng, lengths, doc_topic, topic_word)
    auxiliary = None
    if n_auxiliary_documents:
        long_doc_topic = _draw_doc_topic(rng, n_auxiliary_documents, is_auxiliary, doc_topic_prior)
        auxiliary = _draw_counts(rng, long_lengths, long_doc_topic, topic_word)
    return Corpus(
        X=X,
        auxiliary=auxiliary,
        labels=doc_topic.argmax(axis=1),
        topic_word=topic_word,
        doc_topic=doc_topic,
        is_auxiliary_topic=is_auxiliary,
    )


def _zipf(size: int) -> np.ndarray:
    weights = 1 / (np.arange(size) + 10)
    return weights / weights.sum()


def _draw_lengths(rng: np.random.Generator, size: int, name: str, mean: float) -> np.ndarray:
    if check_number(name, mean) < 1:
        raise ValueError(f"{name} must be at least 1, not {mean}.")
    if size * mean > 0.99 * INT32_MAX:
        raise ValueError(f"{size:,} documents with {name}={mean} are too many tokens for int32.")
    return 1 + rng.poisson(mean - 1, size)


def _draw_doc_topic(
    rng: np.random.Generator, size: int, is_own: np.ndarray, prior: float
) -> np.ndarray:
    if is_own.all() or not is_own.any():
        return rng.dirichlet(np.full(len(is_own), prior), size)
    own_share = rng.beta(*_OWN_SHARE, size=(size, 1))
    doc_topic = np.empty((size, len(is_own)))
    for block, share in ((is_own, own_share), (~is_own, 1 - own_share)):
        doc_topic[:, block] = share * rng.dirichlet(np.full(block.sum(), prior), size)
    return doc_topic


def _draw_counts(
    rng: np.random.Generator, lengths: np.ndarray, doc_topic: np.ndarray, topic_word: np.ndarray
) -> sparse.csr_array:
    """Draw the tokens a chunk of documents at a time, straight into the arrays of the result."""
    n_words = topic_word.shape[1]
    boundaries = topic_word.cumsum(axis=1)[:, :-1]
    columns, counts = np.empty(lengths.sum(), np.int32), np.empty(lengths.sum(), np.int32)
    pointers = np.zeros(len(lengths) + 1, np.int32)
    step = max(1, _CHUNK_SIZE // max(int(lengths.mean()), len(topic_word)))
    for start in range(0, len(lengths), step):
        stop = min(start + step, len(lengths))
        offsets = np.arange(stop - start + 1) * n_words
        tokens = []
        for topic, uses in enumerate(rng.multinomial(lengths[start:stop], doc_topic[start:stop]).T):
            # Sorted draws are found several times faster.
            words = boundaries[topic].searchsorted(np.sort(rng.random(uses.sum())))
            tokens.append(offsets[:-1].repeat(uses) + rng.permutation(words))
        cells, repeats = np.unique(np.concatenate(tokens), return_counts=True)
        pointers[start : stop + 1] = pointers[start] + cells.searchsorted(offsets)
        columns[pointers[start] : pointers[stop]] = cells % n_words
        counts[pointers[start] : pointers[stop]] = repeats
    entries = (counts[: pointers[-1]], columns[: pointers[-1]], pointers)
    return sparse.csr_array(entries, shape=(len(lengths), n_words))


def make_binary(
    n_rows: int = 1000,
    *,
    n_features: int = 100,
    n_clusters: int = 5,
    density: float = 0.1,
    defining_share: float = 0.1,
    contrast: float = 10.0,
    random_state: Any = None,
) -> BinaryData:
    """A synthetic table from a Bernoulli mixture with equally likely clusters.

    Each cluster has its own random `defining_share` of the features, whose rate is `contrast`
    times the common rate of the rest. `density` is the expected share of ones. Time and memory
    follow the ones and clusters x features, so huge sparse tables are cheap.
    """
    check_integer("n_rows", n_rows)
    check_integer("n_features", n_features)
    check_integer("n_clusters", n_clusters)
    for name, share in (("density", density), ("defining_share", defining_share)):
        if check_number(name, share) > 1:
            raise ValueError(f"{name} must be at most 1, not {share}.")
    if check_number("contrast", contrast) <= 1:
        raise ValueError(f"contrast must be above 1, not {contrast}.")
    rng = np.random.default_rng(draw_seed(random_state))
    is_defining = _choose_features(rng, n_clusters, n_features, defining_share)
    relative = np.where(is_defining, contrast, 1.0)
    feature_probs = relative * (density / relative.mean())
    if feature_probs.max() > 1:
        raise ValueError(
            f"density={density} and contrast={contrast} need a rate of "
            f"{feature_probs.max():.2f}, above 1; lower one of them."
        )
    return _draw_table(rng, n_rows, np.full(n_clusters, 1 / n_clusters), feature_probs, is_defining)


def make_advertiser_keywords(
    n_advertisers: int = 10_000,
    *,
    n_keywords: int = 20_000,
    n_clusters: int = 20,
    keywords_per_advertiser: float = 10.0,
    random_state: Any = None,
) -> BinaryData:
    """A synthetic, ultra-sparse table of which advertiser bids on which keyword.

    The clusters are industries of unequal size. Keywords' popularity follows Zipf's law, and an
    advertiser places about 70% of its bids on its industry's own 1 / `n_clusters` of them.
    """
    check_integer("n_advertisers", n_advertisers)
    check_integer("n_keywords", n_keywords)
    check_integer("n_clusters", n_clusters)
    check_number("keywords_per_advertiser", keywords_per_advertiser)
    rng = np.random.default_rng(draw_seed(random_state))
    is_defining = _choose_features(rng, n_clusters, n_keywords, 1 / n_clusters)
    own = is_defining * _zipf(n_keywords)
    shares = 0.7 * own / own.sum(axis=1, keepdims=True) + 0.3 * _zipf(n_keywords)
    feature_probs = -np.expm1(-keywords_per_advertiser * shares)
    return _draw_table(rng, n_advertisers, _zipf(n_clusters), feature_probs, is_defining)


def _choose_features(
    rng: np.random.Generator, n_clusters: int, n_features: int, share: float
) -> np.ndarray:
    first = np.arange(n_features) < max(1, round(share * n_features))
    return rng.permuted(np.tile(first, (n_clusters, 1)), axis=1)


def _draw_table(
    rng: np.random.Generator,
    n_rows: int,
    weights: np.ndarray,
    feature_probs: np.ndarray,
    is_defining: np.ndarray,
) -> BinaryData:
    labels = rng.choice(len(weights), size=n_rows, p=weights)
    rows, columns = [], []
    for cluster, probs in enumerate(feature_probs):
        members = np.flatnonzero(labels == cluster).astype(np.int32)
        # A cell is 1 if a Poisson number of hits, of mean -log(1 - p), is above zero: exactly
        # Bernoulli(p), at a cost that follows the ones.
        hits = rng.poisson(-np.log1p(-np.minimum(probs, 1 - 1e-12)) * len(members))
        rows.append(rng.choice(members, hits.sum()))
        columns.append(np.arange(len(probs), dtype=np.int32).repeat(hits))
    cells = (np.concatenate(rows), np.concatenate(columns))
    X = sparse.csr_array((np.ones(len(cells[0]), bool), cells), (n_rows, feature_probs.shape[1]))
    return BinaryData(
        X=X.astype(np.int32),
        labels=labels,
        weights=weights,
        feature_probs=feature_probs,
        is_defining=is_defining,
    )
