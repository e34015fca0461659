"""The rows, as the page's script maps and searches them."""

from contextlib import suppress
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse

from .._plot.clusters import Clustering
from .._plot.maps import ClusterMap
from .._text.texts import as_string
from .texts import Mark
from .wording import shorten

# Places on the map are whole numbers up to this, which keeps the file small.
_GRID = 9999
_MAX_CHARACTERS = 40_000_000


def make_payload(
    clustering: Clustering,
    places: ClusterMap,
    cards: list[dict[str, Any]],
    *,
    row_names: list[str] | None,
    codes: dict[str, Any],
) -> dict[str, Any]:
    """`codes` are whole numbers for each row, by which the search filters or sorts, or None."""
    rows = places.rows
    x, y = map(_on_grid, places.points.T)
    columns: dict[str, Any] = {"x": x, "y": y, "cluster": clustering.labels[rows].tolist()}
    payload: dict[str, Any] = {
        "unit": clustering.unit,
        "grid": _GRID,
        "clusters": [_map_cluster(card, places) for card in cards],
        "rows": columns,
        "cut_at": None,
    }
    if clustering.texts is not None:
        texts = [clustering.texts[row] for row in rows.tolist()]
        words, has = _card_words(clustering, texts)
        payload["features"] = {"names": words, "items": []}
        columns["has"] = has
        columns["text"], payload["cut_at"] = _cut(list(map(as_string, texts)))
    elif clustering.presence is not None:
        features, missing = clustering.features, clustering.presence.missing[rows]
        payload["features"] = {"names": features.names, "items": features.items}
        payload["features"]["item"] = features.item_of.tolist()
        columns["has"] = _listed(clustering.presence.has[rows])
        payload["features"]["amounts"] = [amount.item for amount in features.amounts]
        if features.amounts:
            numbers = clustering.presence.numbers[rows]
            columns["amounts"] = [[x if x == x else None for x in row] for row in numbers.tolist()]
        columns["missing"] = _listed(missing) if missing.nnz else None
    else:
        return payload
    columns["number"] = (rows + 1).tolist()
    columns["name"] = row_names and [shorten(row_names[i]) for i in rows.tolist()]
    columns["confidence"] = _thousandths(clustering.confidence[rows])
    columns |= {name: column[rows].tolist() for name, column in codes.items() if column is not None}
    return payload


def list_marks(marks: dict[str, Mark], rows: np.ndarray) -> dict[str, Any]:
    """With their remarks by place among the `rows` that the page holds."""
    places = {row: place for place, row in enumerate(rows.tolist())} if marks else {}
    return {
        name: {
            "phrase": mark.phrase,
            "remarks": {places[row]: text for row, text in mark.remarks.items() if row in places},
        }
        for name, mark in marks.items()
    }


def term_query(payload: dict[str, Any], clustering: Clustering, term: str) -> str:
    """What finds a card's term: the model's own word or feature, or else a phrase."""
    is_known = clustering.presence is not None or term in payload["features"]["names"]
    return term if is_known else f'"{term}"'


def _thousandths(shares: np.ndarray) -> list[int]:
    """Rounded down, so that rounding them to per cent gives what rounding the shares would."""
    return (1000 * np.nan_to_num(shares).astype(np.float64)).astype(int).tolist()


def _card_words(clustering: Clustering, texts: list[Any]) -> tuple[list[str], list[list[int]]]:
    """The cards' words, and which of them the model finds in each text, in whatever form."""
    features = clustering.features
    found = {features.column(term) for terms in clustering.table["terms"] for term in terms}
    columns = sorted(column for column in found if column >= 0)
    # A loaded model may lack its tokenizer function. Its words are then searched as spelled.
    with suppress(ValueError):
        is_all = len(texts) == len(clustering.labels)
        counts = clustering.word_counts if is_all else clustering.model.vectorize(texts)
        return [features.names[column] for column in columns], _listed(counts[:, columns])
    return [], []


def _listed(matrix: sparse.csr_array) -> list[list[int]]:
    columns = matrix.indices.tolist()
    return [columns[start:stop] for start, stop in pairwise(matrix.indptr.tolist())]


def _cut(texts: list[str]) -> tuple[list[str], int | None]:
    """The texts within what a browser likes, and the length that they were cut at, if any."""
    lengths = np.fromiter(map(len, texts), np.int64, len(texts))
    if lengths.sum() <= _MAX_CHARACTERS:
        return texts, None
    limit = _MAX_CHARACTERS // len(texts)
    while np.minimum(lengths, 2 * limit).sum() <= _MAX_CHARACTERS:
        limit *= 2
    return [shorten(text, limit) for text in texts], limit


def _on_grid(places: np.ndarray) -> list[int | None]:
    cells = np.nan_to_num(places * _GRID, nan=-1).round().astype(int)
    return [cell if cell >= 0 else None for cell in cells.tolist()]


def _map_cluster(card: dict[str, Any], places: ClusterMap) -> dict[str, Any]:
    center = places.centers[card["number"]]
    is_placed = card["number"] >= 0 and np.isfinite(center).all()
    entry = {name: card[name] for name in ("number", "name", "size", "color", "ink")}
    return entry | {"center": _on_grid(center) if is_placed else None}
