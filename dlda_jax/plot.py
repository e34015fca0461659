"""The report's figures on matplotlib axes, and the arrays that pyLDAvis needs.

Each figure is drawn on `ax`, or on a new figure of a fitting size, and the axes are returned.
A cluster has the same number and colour in every figure and in the report.
"""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ._estimators.dlda import DLDA
from ._estimators.lda import LDA
from ._estimators.mixture import Mixture
from ._estimators.text_clusterer import TextClusterer
from ._estimators.topic_model import word_names as _word_names
from ._fitting import breakdown as _groups
from ._plot import breakdown as _breakdown
from ._plot import clusters as _clusters
from ._plot import diagnostics as _diagnostics
from ._plot import draw as _draw
from ._plot import estimates as _estimates
from ._plot import hierarchy as _hierarchy
from ._plot import kinds as _kinds
from ._plot import maps as _maps
from ._plot import rates as _rates
from ._plot import topics as _topics
from ._table import Table
from ._validation import check_counts, check_integer
from ._wording import listed

__all__ = [
    "auxiliary_relevance",
    "breakdown",
    "chains",
    "cluster_map",
    "cluster_sizes",
    "coefficients",
    "convergence",
    "defining_features",
    "hierarchy",
    "means",
    "outcomes",
    "profiles",
    "pyldavis_data",
    "selection",
    "topic_agreement",
    "topics",
    "trends",
]


def cluster_sizes(model: TextClusterer | Mixture, *, ax: Axes | None = None) -> Axes:
    """One bar per cluster, with its number and name."""
    clustering = _clusters.describe(model)
    return _draw.sizes(clustering.table, clustering.unit, ax)


def cluster_map(
    model: TextClusterer | Mixture, data: Any = None, *, ax: Axes | None = None
) -> Axes:
    """The rows as dots on a plane, where similar rows lie close.

    A mixture keeps no rows, so it needs the fitted table as `data`; without it, each cluster is
    one circle. A `TextClusterer` needs no `data`.
    """
    clustering = _clusters.describe(model, data if _kinds.is_mixture(model) else None)
    places = _maps.cluster_map(clustering)
    return _draw.cluster_map(places, clustering.labels[places.rows], clustering.table, ax)


def defining_features(
    model: TextClusterer | Mixture, data: Any = None, *, ax: Axes | None = None
) -> Axes:
    """A heat map: the per cent of each cluster's rows that have each defining feature or word.

    With the fitted `data`, the numbers are the report's. Without it, a mixture's are estimates.
    """
    clustering = _clusters.describe(model, data)
    heat = _rates.leading_heat_map(clustering)
    if not heat.names:
        raise ValueError("No feature sets one of this model's clusters apart from the others.")
    return _draw.heat_map(heat, clustering.unit, ax)


def hierarchy(model: TextClusterer, *, ax: Axes | None = None) -> Axes:
    """The tree of `model.hierarchy()`, in which similar clusters join first."""
    _kinds.check_model(model, "TextClusterer")
    tree = _hierarchy.dendrogram(model.hierarchy())
    return _draw.dendrogram(tree, _clusters.describe(model).table, ax)


def breakdown(
    model: TextClusterer | Mixture,
    groups: Any,
    *,
    day_first: bool | None = None,
    ax: Axes | None = None,
) -> Axes:
    """A bar for each group, divided among the clusters. `groups` has a value or date per row."""
    clustering = _clusters.describe(model)
    shares = _breakdown.group_shares(clustering, _groups.group_rows(groups, day_first=day_first))
    return _draw.breakdown(shares, clustering.table, clustering.unit, ax)


def trends(
    model: TextClusterer, dates: Any, *, day_first: bool | None = None, ax: Axes | None = None
) -> Axes:
    """The change in each cluster's share, with its interval, as the model's `trends` gives it."""
    _kinds.check_model(model, "TextClusterer")
    clustering = _clusters.describe(model)
    panel = _estimates.trend_panel(clustering, _groups.group_rows(dates, day_first=day_first))
    return _draw.estimates(panel, clustering.table, ax)


def profiles(model: Mixture, *, ax: Axes | None = None) -> Axes:
    """Each cluster's chance of each feature or answer, with its interval after `bootstrap`."""
    _kinds.check_model(model, *_kinds.MIXTURES)
    clustering = _clusters.describe(model)
    grid = _rates.class_profiles(clustering)
    if not clustering.features.n_answers:
        raise ValueError("This model has only numeric items, which plot.means draws.")
    if not grid.names:
        raise ValueError("This model has too many features to draw, and no defining ones.")
    return _draw.profiles(grid, clustering.table, ax)


def means(model: Mixture, item: str | None = None, *, ax: Axes | None = None) -> Axes:
    """Each cluster's mean of a numeric `item`, which needs no name if there is only one."""
    _kinds.check_model(model, "LatentClasses")
    panel = _one_panel(_estimates.mean_panels(model.means()), item, "numeric item")
    return _draw.estimates(panel, _clusters.describe(model).table, ax)


def outcomes(
    model: TextClusterer | Mixture, table: Table, name: str | None = None, *, ax: Axes | None = None
) -> Axes:
    """A `table` from the model's `outcomes`, with its intervals.

    If it has several outcomes or answers, `name` picks one, as "income" or "vote = yes".
    """
    clustering = _clusters.describe(model)
    panels = _estimates.outcome_panels(table, clustering.n_clusters)
    return _draw.estimates(_one_panel(panels, name, "outcome"), clustering.table, ax)


def coefficients(model: Mixture, *, reference: int = 0, ax: Axes | None = None) -> Axes:
    """How each covariate moves the log odds of each cluster against the `reference`."""
    _kinds.check_model(model, *_kinds.MIXTURES)
    if not len(table := model.coefficients(reference=reference)):
        raise ValueError("This model has no covariates, or only one cluster.")
    return _draw.coefficients(table, reference, ax)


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
    _kinds.check_model(model, "TextClusterer", "DLDA", "LDA")
    check_integer("n_topics", n_topics)
    shares = _topics.topic_shares(model, vocabulary)
    if shares is None:
        raise ValueError(f"method={model.method!r} has no topics.")
    if not shares.bars:
        raise ValueError("A model saved with compact=True has lost its topics' shares.")
    return _draw.topics(shares, n_topics, ax)


def auxiliary_relevance(model: TextClusterer, *, ax: Axes | None = None) -> Axes:
    """A histogram of the auxiliary texts' relevance, parted into those used and left out."""
    _kinds.check_model(model, "TextClusterer")
    relevance = _diagnostics.relevance_histogram(model)
    if relevance is None:
        raise ValueError("This model has scored no auxiliary texts.")
    return _draw.histogram(relevance, ax)


def convergence(model: TextClusterer | Mixture | DLDA | LDA, *, ax: Axes | None = None) -> Axes:
    """The log joint of a sampler, or the objective of EM, by iteration."""
    _kinds.check_model(model, *_kinds.CLUSTERERS, "DLDA", "LDA")
    curve = _diagnostics.convergence_curve(model)
    if curve is None:
        raise ValueError("This model keeps no record of its iterations.")
    return _draw.curve(curve, ax)


def chains(model: DLDA | LDA, *, ax: Axes | None = None) -> Axes:
    """Every chain's log joint over its samples, with R-hat. Chains that agree overlap."""
    _kinds.check_model(model, "DLDA", "LDA")
    return _draw.chains(model.diagnostics(), ax)


def topic_agreement(
    model: DLDA | LDA, vocabulary: Any = None, *, n_topics: int = 30, ax: Axes | None = None
) -> Axes:
    """How well the topics repeat over the chains: the `n_topics` that do so least."""
    _kinds.check_model(model, "DLDA", "LDA")
    agreement = model.diagnostics().topic_agreement
    if np.isnan(agreement).any():
        raise ValueError("Only one fit with several chains shows what repeats: set n_chains=4.")
    shown = np.argsort(agreement, kind="stable")[: check_integer("n_topics", n_topics)]
    words = model.top_words(vocabulary, n_words=5)
    return _draw.agreement(agreement[shown], [f"{at}: {', '.join(words[at])}" for at in shown], ax)


def selection(result: Any, *, ax: Axes | None = None) -> Axes:
    """The score of each number of clusters or topics, with a ring around the chosen one.

    `result` comes from `select_n_clusters` or `select_n_topics`, or is a fitted
    `TextClusterer("auto")`.
    """
    curve = _diagnostics.selection_curve(result)
    if curve is None:
        raise ValueError(
            "result must come from select_n_clusters, select_n_topics or a fitted "
            'TextClusterer("auto").'
        )
    return _draw.curve(curve, ax)


def pyldavis_data(
    model: TextClusterer | DLDA | LDA, data: Any, vocabulary: Any = None
) -> dict[str, np.ndarray]:
    """The five arrays of `pyLDAvis.prepare`, by the names of its arguments.

    `data` is texts for a `TextClusterer`, or a count matrix for a `DLDA` or `LDA`, whose columns
    `vocabulary` names. Documents with no known word are left out.
    """
    _kinds.check_model(model, "TextClusterer", "DLDA", "LDA")
    topic_model, vocabulary = _topics.topic_model_of(model, vocabulary)
    if topic_model is None:
        raise ValueError(f"method={model.method!r} has no topics.")
    if isinstance(model, TextClusterer):
        data = model.vectorize(data)[:, : len(vocabulary)]
    counts = check_counts(data, "data")
    counts = counts[np.flatnonzero(counts.sum(axis=1))]
    if not counts.shape[0]:
        raise ValueError("No document of data has a word that the model knows.")
    return {
        "topic_term_dists": _sum_to_one(topic_model.topic_word_),
        "doc_topic_dists": _sum_to_one(topic_model.transform(counts)),
        "doc_lengths": counts.sum(axis=1),
        "vocab": np.array(_word_names(topic_model, vocabulary), dtype=object),
        "term_frequency": counts.sum(axis=0),
    }


def _one_panel(
    panels: list[_estimates.EstimatePanel], name: str | None, noun: str
) -> _estimates.EstimatePanel:
    if not panels:
        raise ValueError(f"There is no {noun} to draw.")
    found = [panel for panel in panels if name in (None, panel.title)]
    if len(found) != 1:
        raise ValueError(f"Name one {noun} of {listed(panel.title for panel in panels)}.")
    return found[0]


def _sum_to_one(rows: np.ndarray) -> np.ndarray:
    rows = np.asarray(rows, np.float64)
    return rows / rows.sum(axis=1, keepdims=True)
