"""How common each word or feature is in each cluster: counted, or as a mixture estimates it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from .._fitting.labels import membership
from .clusters import Clustering
from .kinds import is_mixture

_MAX_CLUSTERS = 24
_FIGURE_TERMS = 32
_PROFILE_FEATURES = 200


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
        """Each cell in per cent; blank for none."""
        return [[self.text(rate) if rate else "" for rate in row] for row in self.rates.tolist()]

    def text(self, rate: float) -> str:
        return per_cent(rate, 0 if self.largest >= 0.05 else 1 if self.largest >= 0.005 else 2)


def per_cent(share: float, decimals: int = 0) -> str:
    """Halves go up, as in a spreadsheet. Only none is 0, and only all is 100."""
    if share != share:
        return "?"
    step, value = 10.0**-decimals, 100 * share + 1e-9
    if 1e-7 < value < step / 2:
        return f"<{step:.{decimals}f}"
    if 100 - step / 2 <= value < 100 - 1e-7:
        return f">{100 - step:.{decimals}f}"
    return f"{value:.{decimals}f}"


def heat_maps(clustering: Clustering) -> list[RateGrid]:
    """Every term of every cluster, in as many grids as the clusters need."""
    held = np.flatnonzero(clustering.table["size"][: clustering.n_clusters])
    blocks = np.array_split(held, -(-len(held) // _MAX_CLUSTERS)) if len(held) else []
    grids = (_heat_map(clustering, block.tolist(), None) for block in blocks)
    return [grid for grid in grids if grid.names]


def leading_heat_map(clustering: Clustering) -> RateGrid:
    """The first few terms of the largest clusters, which is what a figure has room for."""
    clusters = largest_clusters(clustering)
    return _heat_map(clustering, clusters, max(2, _FIGURE_TERMS // len(clusters)))


def class_profiles(clustering: Clustering) -> RateGrid:
    """A mixture's fitted rates in the table's order: all of them, or the defining ones of many."""
    clusters, names = largest_clusters(clustering), clustering.features.names
    columns = list(range(clustering.features.n_answers))
    if len(columns) > _PROFILE_FEATURES:
        columns = sorted(set(columns) & set(_terms(clustering, clusters, None).values()))
    table = clustering.model.profiles()
    grids = {
        field: table[name].reshape(clustering.model.feature_probs_.shape)[clusters][:, columns].T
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


def _heat_map(clustering: Clustering, clusters: list[int], n_terms: int | None) -> RateGrid:
    """Rows count in the cluster that they were assigned to, so that a search gives the same
    numbers. A mixture without its table, or with weights, has only its own estimate."""
    features, model = clustering.features, clustering.model
    sizes, terms = clustering.table["size"][clusters], _terms(clustering, clusters, n_terms)
    if not is_mixture(model):
        names, counts = list(terms), _count_words(clustering, terms)[clusters].T
        grids = {"counts": counts, "totals": np.tile(sizes, (len(names), 1))}
    else:
        columns = np.array(list(dict.fromkeys(terms.values())), int)
        if (table := clustering.presence) is not None and clustering.sizes_count_rows:
            cells = table.has[:, columns], table.missing[:, features.item_of[columns]]
            counts, missing = (_by_cluster(clustering, own)[clusters].T for own in cells)
            grids = {"counts": counts, "missing": missing, "totals": sizes - missing}
        else:
            columns = columns[columns < features.n_answers]
            grids = {"rates": observed_rates(model)[clusters][:, columns].T}
        names = [features.names[column] for column in columns]
    if "counts" in grids:
        grids["rates"] = grids["counts"] / np.where(grids["totals"], grids["totals"], np.nan)
    # By the cluster where a feature is most common, so that the dark cells form a staircase.
    order = np.argsort(np.nan_to_num(grids["rates"]).argmax(axis=1), kind="stable")
    return RateGrid(
        clusters=clusters,
        names=[names[place] for place in order],
        **{name: grid[order] for name, grid in grids.items()},
    )


def _terms(clustering: Clustering, clusters: list[int], n_terms: int | None) -> dict[str, int]:
    """With their columns. A whole word of a script without spaces has none, and gets -1."""
    terms = (term for own in clustering.table["terms"][clusters] for term in own[:n_terms])
    return {term: clustering.features.column(term) for term in terms}


def _count_words(clustering: Clustering, terms: dict[str, int]) -> np.ndarray:
    """How many of each cluster's texts hold each term."""
    model, columns = clustering.model, list(terms.values())
    if clustering.is_new:
        counts = _by_cluster(clustering, clustering.word_counts[:, columns].sign())
    else:
        counts = model.cluster_word_counts_[:, columns].toarray()
    for place, term in enumerate(terms):
        if terms[term] >= 0:
            continue
        if clustering.texts is not None:
            holds = np.array([term in text for text in clustering.plain_texts])
            counts[:, place] = _by_cluster(clustering, sparse.csr_array(holds[:, None]))[:, 0]
        # The model counts the pieces of such a word, and the rarest is seldom found outside it.
        elif pieces := [at for at, word in enumerate(clustering.features.names) if word in term]:
            counts[:, place] = model.cluster_word_counts_[:, pieces].toarray().min(axis=1)
        else:
            counts[:, place] = 0
    return counts


def _by_cluster(clustering: Clustering, rows: sparse.csr_array) -> np.ndarray:
    return (membership(clustering.labels, clustering.n_clusters).T @ rows).toarray()
