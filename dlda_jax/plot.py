"""The report's figures on matplotlib axes, and the arrays that pyLDAvis needs.

Each figure is drawn on `ax`, or on a new figure of a fitting size, and the axes are returned.
A cluster has the same number and colour in every figure and in the report.
"""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ._estimators.dlda import DLDA
from ._estimators.hbbmm import HBBMM
from ._estimators.lda import LDA
from ._estimators.text_clusterer import TextClusterer
from ._plot import clusters as _clusters
from ._plot import diagnostics as _diagnostics
from ._plot import draw as _draw
from ._plot import rows as _rows
from ._plot import topics as _topics
from ._validation import check_counts, check_integer

__all__ = [
    "auxiliary_relevance",
    "cluster_map",
    "cluster_sizes",
    "convergence",
    "defining_features",
    "pyldavis_data",
    "selection",
    "topics",
]


def cluster_sizes(model: TextClusterer | HBBMM, *, ax: Axes | None = None) -> Axes:
    """One bar per cluster, with its number and name."""
    _clusters.check_model(model, TextClusterer, HBBMM)
    table = _clusters.cluster_table(model, model.summary().table)
    return _draw.sizes(table, _clusters.unit_of(model), ax)


def cluster_map(model: TextClusterer | HBBMM, data: Any = None, *, ax: Axes | None = None) -> Axes:
    """The rows as dots on a plane, where similar rows lie close.

    An `HBBMM` keeps no rows, so it needs the fitted table as `data`; without it, each cluster is
    one circle. A `TextClusterer` needs no `data`.
    """
    _clusters.check_model(model, TextClusterer, HBBMM)
    has_table = isinstance(model, HBBMM) and data is not None
    places = _rows.cluster_map(model, _rows.read_ones(model, data) if has_table else None)
    table = _clusters.cluster_table(model, model.summary().table)
    return _draw.cluster_map(places, model.labels_[places.rows], table, ax)


def defining_features(model: TextClusterer | HBBMM, *, ax: Axes | None = None) -> Axes:
    """A heat map: the per cent of each cluster's rows that have each defining feature or word."""
    _clusters.check_model(model, TextClusterer, HBBMM)
    heat = _clusters.heat_map(model, _clusters.cluster_table(model, model.summary().table))
    if not heat.features:
        raise ValueError("No feature sets one of this model's clusters apart from the others.")
    return _draw.heat_map(heat, _clusters.unit_of(model), ax)


def topics(
    model: TextClusterer | DLDA | LDA,
    vocabulary: Any = None,
    *,
    n_topics: int = 10,
    ax: Axes | None = None,
) -> Axes:
    """The `n_topics` largest target and auxiliary topics, with their share of either corpus.

    `vocabulary` names the columns of a `DLDA` or `LDA`; a `TextClusterer` has its own.
    """
    _clusters.check_model(model, TextClusterer, DLDA, LDA)
    check_integer("n_topics", n_topics)
    shares = _topics.topic_shares(model, vocabulary)
    if shares is None:
        raise ValueError(f"method={model.method!r} has no topics.")
    return _draw.topics(shares, n_topics, ax)


def auxiliary_relevance(model: TextClusterer, *, ax: Axes | None = None) -> Axes:
    """A histogram of the auxiliary texts' relevance, parted into those used and left out."""
    _clusters.check_model(model, TextClusterer)
    relevance = _diagnostics.relevance_histogram(model)
    if relevance is None:
        raise ValueError("This model has scored no auxiliary texts.")
    return _draw.histogram(relevance, ax)


def convergence(model: TextClusterer | HBBMM | DLDA | LDA, *, ax: Axes | None = None) -> Axes:
    """The log joint of a sampler, or the objective of EM, by iteration."""
    _clusters.check_model(model, TextClusterer, HBBMM, DLDA, LDA)
    curve = _diagnostics.convergence_curve(model)
    if curve is None:
        raise ValueError("This model keeps no record of its iterations.")
    return _draw.curve(curve, ax)


def selection(result: Any, *, ax: Axes | None = None) -> Axes:
    """The score of each number of clusters, with a ring around the chosen one.

    `result` comes from `select_n_clusters`, or is a fitted `TextClusterer("auto")`.
    """
    curve = _diagnostics.selection_curve(result)
    if curve is None:
        raise ValueError(
            'result must come from select_n_clusters or a fitted TextClusterer("auto").'
        )
    return _draw.curve(curve, ax)


def pyldavis_data(
    model: TextClusterer | DLDA | LDA, data: Any, vocabulary: Any = None
) -> dict[str, np.ndarray]:
    """The five arrays of `pyLDAvis.prepare`, by the names of its arguments.

    `data` is texts for a `TextClusterer`, or a count matrix for a `DLDA` or `LDA`, whose columns
    `vocabulary` names. Documents with no known word are left out.
    """
    _clusters.check_model(model, TextClusterer, DLDA, LDA)
    topic_model, vocabulary = _topics.topic_model_of(model, vocabulary)
    if topic_model is None:
        raise ValueError(f"method={model.method!r} has no topics.")
    counts = check_counts(
        model.vectorize(data) if isinstance(model, TextClusterer) else data, "data"
    )
    counts = counts[np.flatnonzero(counts.sum(axis=1))]
    if not counts.shape[0]:
        raise ValueError("No document of data has a word that the model knows.")
    return {
        "topic_term_dists": _sum_to_one(topic_model.topic_word_),
        "doc_topic_dists": _sum_to_one(topic_model.transform(counts)),
        "doc_lengths": counts.sum(axis=1),
        "vocab": np.array(topic_model._word_names(vocabulary), dtype=object),
        "term_frequency": counts.sum(axis=0),
    }


def _sum_to_one(rows: np.ndarray) -> np.ndarray:
    rows = np.asarray(rows, np.float64)
    return rows / rows.sum(axis=1, keepdims=True)
