"""Everything that the template and its script show."""

from collections.abc import Iterable, Mapping
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse

from .. import __version__
from .._estimators.hbbmm import HBBMM
from .._estimators.text_clusterer import TextClusterer
from .._plot import clusters as described
from .._plot import diagnostics
from .._plot.colors import cluster_color, ink_on
from .._plot.rows import ClusterMap, check_length, cluster_map, read_ones, read_texts, typical_rows
from .._plot.topics import topic_shares
from .._selection import Selection
from .._table import Table
from .._text.texts import is_missing
from .agreement import compare_with_labels
from .wording import number, percent, plural, shorten

# Places on the map are whole numbers up to this, which keeps the file small.
_GRID = 9999
_MAX_CHARACTERS = 40_000_000
_ROW_CHARACTERS = 2000
_CARD_CHARACTERS = 200
_NAME_CHARACTERS = 100
_N_TYPICAL = 3


def gather(
    model: Any, data: Any, *, labels: Any, row_names: Any, selection: Any, title: str | None
) -> dict[str, Any]:
    """The template's variables. Its `payload` goes to the script as JSON."""
    described.check_model(model, TextClusterer, HBBMM)
    summary = model.summary()
    table = described.cluster_table(model, summary.table)
    n_clusters = int((table["cluster"] >= 0).sum())
    _check_selection(selection, n_clusters)
    labels = _read_column("labels", labels, model)
    row_names = _read_column("row_names", row_names, model)
    ones = read_ones(model, data) if isinstance(model, HBBMM) and data is not None else None
    texts = (
        read_texts(model, data) if isinstance(model, TextClusterer) and data is not None else None
    )

    places = cluster_map(model, ones)
    if ones is not None:
        texts = _list_features(described.feature_names(model), ones[places.rows])
    elif texts is not None:
        texts = _take(texts, places.rows)
    limit = _text_limit(texts or [])
    cards = _cards(model, table, ones, row_names)
    unit, n_rows = described.unit_of(model), len(model.labels_)
    is_text = isinstance(model, TextClusterer)
    return {
        "title": title or f"{plural(n_clusters, 'cluster')} in {plural(n_rows, unit)}",
        "version": __version__,
        "unit": unit,
        "n_clusters": n_clusters,
        "facts": _facts(model, n_clusters),
        "notes": (summary.title, *summary.notes),
        "auxiliary_notes": [note for note in summary.notes if "auxiliary" in note.lower()],
        "clusters": cards,
        "heat": described.heat_map(model, table),
        "topics": topic_shares(model) if is_text else None,
        "relevance": diagnostics.relevance_histogram(model) if is_text else None,
        "convergence": diagnostics.convergence_curve(model),
        "converged": getattr(model, "converged_", None),
        "selection": diagnostics.selection_curve(selection or model),
        "agreement": labels and compare_with_labels(model.labels_, labels),
        "settings": _settings(model),
        "sampled": (
            f"A random {len(places.rows):,} of the {plural(n_rows, unit)} are included."
            if 0 < len(places.rows) < n_rows
            else ""
        ),
        "shortened": (
            f"Only the first {limit:,} characters of a {unit} are shown and searched."
            if any(len(text) > limit for text in texts or [])
            else ""
        ),
        "payload": {
            "unit": unit,
            "grid": _GRID,
            "clusters": _map_clusters(cards, places),
            "rows": _map_rows(model, places)
            | _search_rows(model, places.rows, texts, limit, labels=labels, names=row_names),
        },
    }


def _check_selection(selection: Any, n_clusters: int) -> None:
    if selection is None:
        return
    if not isinstance(selection, Selection):
        raise ValueError(
            f"selection must be a result of select_n_clusters, not {type(selection).__name__}."
        )
    if selection.n_clusters != n_clusters:
        raise ValueError(
            f"selection chose {selection.n_clusters} clusters, but the model has {n_clusters}."
        )


def _read_column(name: str, values: Any, model: described.Clusterer) -> list[str] | None:
    """One string per row, empty where the value is missing."""
    if values is None:
        return None
    is_sequence = isinstance(values, Iterable) and not isinstance(values, str | Mapping)
    if not is_sequence or getattr(values, "ndim", 1) != 1:
        raise ValueError(f"{name} must be a one-dimensional sequence, with one entry per row.")
    values = values.tolist() if hasattr(values, "tolist") else values
    column = ["" if is_missing(value) else str(value) for value in values]
    check_length(name, len(column), model)
    return column


def _take(column: list[str], rows: np.ndarray) -> list[str]:
    return [column[row] for row in rows.tolist()]


def _list_features(names: list[str], ones: sparse.csr_array) -> list[str]:
    def listed(start: int, stop: int) -> str:
        # A name and its comma take three characters or more, so the rest would be cut anyway.
        columns = ones.indices[start : min(stop, start + _ROW_CHARACTERS // 3 + 2)]
        return ", ".join([names[column] for column in columns.tolist()])[: _ROW_CHARACTERS + 1]

    return [listed(*span) or "(none)" for span in pairwise(ones.indptr.tolist())]


def _text_limit(texts: list[str]) -> int:
    """The length to cut texts at, so that together they stay within what a browser likes."""
    lengths = np.fromiter(map(len, texts), np.int64, len(texts))
    limit = _ROW_CHARACTERS
    while np.minimum(lengths, limit).sum() > _MAX_CHARACTERS:
        limit //= 2
    return limit


def _cards(
    model: described.Clusterer,
    table: Table,
    ones: sparse.csr_array | None,
    row_names: list[str] | None,
) -> list[dict[str, Any]]:
    features = described.feature_names(model)
    exact = set(features) if isinstance(model, HBBMM) else None
    cards = []
    for row in table:
        cluster, typical = row["cluster"], row["typical"][:_N_TYPICAL]
        if isinstance(model, HBBMM) and ones is not None and row["size"]:
            rows = typical_rows(model, ones, cluster, _N_TYPICAL)
            names = [row_names[i] if row_names else f"Row {i + 1:,}" for i in rows]
            listed = _list_features(features, ones[rows])
            typical = [f"{name}: {text}" for name, text in zip(names, listed, strict=True)]
        color = cluster_color(cluster)
        cards.append(
            {
                "number": cluster,
                "name": shorten(row["name"], _NAME_CHARACTERS),
                "size": row["size"],
                "share": row["size"] / table["size"].sum(),
                "color": color,
                "ink": ink_on(color),
                "terms": [_term(term, exact) for term in row["terms"]],
                "typical": [shorten(text, _CARD_CHARACTERS) for text in typical],
            }
        )
    return cards


def _term(term: str, features: set[str] | None) -> dict[str, str]:
    """A word finds its longer forms too, a feature only itself, and "not a feature" nothing."""
    query = term if features is None else f'"{term}"' if term in features else ""
    return {"text": shorten(term, _NAME_CHARACTERS), "query": query}


def _facts(model: described.Clusterer, n_clusters: int) -> list[tuple[str, str]]:
    if isinstance(model, HBBMM):
        facts = [(number(model.n_features_in_), "features")]
    else:
        facts = [(number(len(model.vocabulary_)), "distinct words")]
        if model.auxiliary_used_ is not None:
            facts.append((number(model.auxiliary_used_.sum()), "auxiliary texts used"))
    confidence = model.confidence_[model.labels_ >= 0].mean()
    return [
        (number(len(model.labels_)), f"{described.unit_of(model)}s"),
        (number(n_clusters), "cluster" if n_clusters == 1 else "clusters"),
        *facts,
        (percent(confidence), "mean confidence"),
    ]


def _settings(model: described.Clusterer) -> dict[str, str]:
    def show(value: Any) -> str:
        # The repr of other objects holds an address, which would make each report differ.
        is_plain = value is None or isinstance(value, str | float | int | tuple | list | np.generic)
        return shorten(str(value), _CARD_CHARACTERS) if is_plain else type(value).__name__

    return {name: show(value) for name, value in model.get_params(deep=False).items()}


def _on_grid(places: np.ndarray) -> list[int | None]:
    cells = np.nan_to_num(places * _GRID, nan=-1).round().astype(int)
    return [cell if cell >= 0 else None for cell in cells.tolist()]


def _map_clusters(cards: list[dict[str, Any]], places: ClusterMap) -> list[dict[str, Any]]:
    entries = []
    for card in cards:
        center = places.centers[card["number"]]
        is_placed = card["number"] >= 0 and np.isfinite(center).all()
        entry = {name: card[name] for name in ("number", "name", "size", "color", "ink")}
        entries.append(entry | {"center": _on_grid(center) if is_placed else None})
    return entries


def _map_rows(model: described.Clusterer, places: ClusterMap) -> dict[str, Any]:
    x, y = map(_on_grid, places.points.T)
    return {"x": x, "y": y, "cluster": model.labels_[places.rows].tolist()}


def _search_rows(
    model: described.Clusterer,
    rows: np.ndarray,
    texts: list[str] | None,
    limit: int,
    *,
    labels: list[str] | None,
    names: list[str] | None,
) -> dict[str, Any]:
    if texts is None:
        return dict.fromkeys(("text", "name", "label"))

    def short_column(column: list[str] | None) -> list[str] | None:
        return column and [shorten(cell, _NAME_CHARACTERS) for cell in _take(column, rows)]

    return {
        "number": (rows + 1).tolist(),
        "name": short_column(names),
        "label": short_column(labels),
        "text": [shorten(text, limit) for text in texts],
        "confidence": np.nan_to_num(100 * model.confidence_[rows]).round().astype(int).tolist(),
    }
