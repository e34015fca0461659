"""How common each word or feature is in each cluster: counted, or as a mixture estimates it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from .._fitting.labels import membership
from .._text.texts import as_string
from .._text.tokenizer import normalize
from .clusters import Clustering
from .kinds import is_mixture

_MAX_CLUSTERS = 24
_HEAT_FEATURES = 32
_PROFILE_FEATURES = 60


@dataclass(frozen=True, kw_only=True)
class RateGrid:
    """`rates` as (names, clusters), NaN where nothing was observed.

    Counted rates come with the `counts` and `totals` that they are the ratio of, and perhaps the
    `missing` cells that the totals leave out. Estimates may have an interval, `low` to `high`.
    """

    clusters: list[int]
    names: list[str]
    rates: np.ndarray
    counts: np.ndarray | None = None
    totals: np.ndarray | None = None
    missing: np.ndarray | None = None
    low: np.ndarray | None = None
    high: np.ndarray | None = None

    @cached_property
    def largest(self) -> float:
        return float(np.nan_to_num(self.rates if self.high is None else self.high).max(initial=0))

    @property
    def shades(self) -> np.ndarray:
        """From 0 to 1, along a curve that keeps the low rates of sparse data visible."""
        return (np.nan_to_num(self.rates) / (self.largest or 1)) ** 0.7

    @property
    def texts(self) -> list[list[str]]:
        """Each cell in per cent; blank for next to nothing."""
        cells = ([self.text(rate) for rate in row] for row in self.rates.tolist())
        return [[text if text.strip("0.") else "" for text in row] for row in cells]

    def text(self, rate: float) -> str:
        if np.isnan(rate):
            return "?"
        if self.counts is not None and 0.995 <= rate < 1:
            return ">99"
        decimals = 0 if self.largest >= 0.05 else 1 if self.largest >= 0.005 else 2
        # Halves go up, as in a spreadsheet and in the report's script.
        return f"{100 * rate + 1e-9:.{decimals}f}"


def heat_map(clustering: Clustering) -> RateGrid:
    """Of the first few terms of each of the largest clusters.

    Rows are counted in the cluster that they were assigned to, so that a search gives the same
    numbers. A mixture without its table, or with weights, has only its own estimate.
    """
    clusters, features = largest_clusters(clustering), clustering.features
    sizes, model = clustering.table["size"][clusters], clustering.model
    terms = _leading_terms(clustering, clusters)
    if not is_mixture(model):
        names, counts = list(terms), _count_words(clustering, terms)[clusters].T
        grids = {"counts": counts, "totals": np.tile(sizes, (len(names), 1))}
    else:
        columns = np.array(list(dict.fromkeys(terms.values())), int)
        names = [features.names[column] for column in columns]
        if (table := clustering.presence) is not None and clustering.sizes_count_rows:
            counts = _by_cluster(clustering, table.has[:, columns])[clusters].T
            missing = _by_cluster(clustering, table.missing[:, features.item_of[columns]])[
                clusters
            ].T
            grids = {"counts": counts, "missing": missing, "totals": sizes - missing}
        else:
            grids = {"rates": observed_rates(model)[clusters][:, columns].T}
    if "counts" in grids:
        grids["rates"] = grids["counts"] / np.where(grids["totals"], grids["totals"], np.nan)
    # By the cluster where a feature is most common, so that the dark cells form a staircase.
    order = np.argsort(np.nan_to_num(grids["rates"]).argmax(axis=1), kind="stable")
    return RateGrid(
        clusters=clusters,
        names=[names[place] for place in order],
        **{name: grid[order] for name, grid in grids.items()},
    )


def class_profiles(clustering: Clustering) -> RateGrid:
    """A mixture's fitted rates in the table's order: all of them, or the defining ones of many."""
    clusters, names = largest_clusters(clustering), clustering.features.names
    columns = list(range(len(names)))
    if len(names) > _PROFILE_FEATURES:
        columns = sorted(set(_leading_terms(clustering, clusters).values()))
    table = clustering.model.profiles()
    grids = {
        field: table[name].reshape(clustering.n_clusters, -1)[clusters][:, columns].T
        for field, name in {"rates": "rate", "low": "low", "high": "high"}.items()
        if name in table
    }
    return RateGrid(clusters=clusters, names=[names[column] for column in columns], **grids)


def observed_rates(model: Any) -> np.ndarray:
    """(clusters, features), which unlike `feature_probs_` have no prior."""
    return model.profiles()["observed_rate"].reshape(model.feature_probs_.shape)


def largest_clusters(clustering: Clustering) -> list[int]:
    """As many as a grid has room for, by number. After an edit, that is not by size."""
    sizes = clustering.table["size"][: clustering.n_clusters]
    largest = np.argsort(-sizes, kind="stable")[: min(_MAX_CLUSTERS, np.count_nonzero(sizes) or 1)]
    return sorted(largest.tolist())


def _leading_terms(clustering: Clustering, clusters: list[int]) -> dict[str, int]:
    """With their columns. A whole word of a script without spaces has none, and gets -1."""
    per_cluster = max(2, _HEAT_FEATURES // len(clusters))
    terms = (term for own in clustering.table["terms"][clusters] for term in own[:per_cluster])
    return {term: clustering.features.column(term) for term in terms}


def _count_words(clustering: Clustering, terms: dict[str, int]) -> np.ndarray:
    """How many of each cluster's texts hold each term."""
    model, texts, columns = clustering.model, clustering.texts, list(terms.values())
    if clustering.is_new:
        counts = _by_cluster(clustering, model.vectorize(texts)[:, columns].sign())
    else:
        counts = model.cluster_word_counts_[:, columns].toarray()
    unlisted = {place: term for place, term in enumerate(terms) if terms[term] < 0}
    if unlisted and texts is not None:
        plain = [normalize(as_string(text)) for text in texts]
        for place, term in unlisted.items():
            holds = np.array([term in text for text in plain])
            counts[:, place] = _by_cluster(clustering, sparse.csr_array(holds[:, None]))[:, 0]
        return counts
    # The model counts the pieces of such a word, and the rarest is seldom found outside it.
    for place, term in unlisted.items():
        pieces = [at for at, word in enumerate(clustering.features.names) if word in term]
        counts[:, place] = (
            model.cluster_word_counts_[:, pieces].toarray().min(axis=1) if pieces else 0
        )
    return counts


def _by_cluster(clustering: Clustering, rows: sparse.csr_array) -> np.ndarray:
    return (membership(clustering.labels, clustering.n_clusters).T @ rows).toarray()
