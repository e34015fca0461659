"""Everything that the templates and the script show."""

from collections.abc import Iterable, Mapping
from pathlib import PurePath
from typing import Any

import numpy as np

from .. import __version__
from .._plot import diagnostics, rates
from .._plot.breakdown import group_shares
from .._plot.clusters import Clustering
from .._plot.estimates import outcome_panels
from .._plot.hierarchy import dendrogram
from .._plot.kinds import is_kind, is_mixture
from .._plot.maps import cluster_map
from .._text.texts import is_missing
from .agreement import compare_with_labels
from .cards import cluster_cards, find_outliers
from .choice import explain_choice
from .mixtures import of_mixture
from .payload import list_marks, make_payload, term_query
from .texts import by_theme, of_texts
from .trends import find_trends
from .wording import number, percent, plural, shorten


def gather(
    clustering: Clustering,
    *,
    labels: Any,
    row_names: Any,
    selection: Any,
    title: str | None,
    notes: list[str | Warning],
    groups: Any,
    covariates: Any,
    reference: int,
    outcomes: Any,
    passages: Any,
) -> dict[str, Any]:
    """The templates' variables. Their `payload` goes to the script as JSON."""
    model, summary, n_clusters = clustering.model, clustering.summary, clustering.n_clusters
    _check_selection(selection, n_clusters)
    labels = _read_column("labels", labels, clustering)
    row_names = _read_column("row_names", row_names, clustering)
    if covariates is not None and not is_mixture(model):
        raise ValueError("covariates are for a mixture. To break texts down, use groups.")
    if passages is not None and is_mixture(model):
        raise ValueError("passages are for a TextClusterer.")
    agreement = compare_with_labels(clustering.labels, labels or [])
    outliers = find_outliers(clustering, row_names)
    breakdown = None if groups is None else group_shares(clustering, groups)
    has_tree = not is_mixture(model) and n_clusters > 2
    hierarchy = dendrogram(model.hierarchy()) if has_tree else None

    places = cluster_map(clustering)
    cards = cluster_cards(clustering, row_names)
    themes = getattr(model, "themes_", None)
    codes = {
        "label": agreement and agreement.codes,
        "group": breakdown and breakdown.groups.codes,
        "oddness": outliers and outliers.ranks,
        "theme": None if themes is None else np.append(themes, -1)[clustering.labels],
    }
    payload = make_payload(clustering, places, cards, row_names=row_names, codes=codes)
    payload["labels"] = agreement and agreement.names
    payload["groups"] = breakdown and breakdown.groups.names
    payload["n_outliers"] = outliers and outliers.count
    total = plural(clustering.table["size"].sum(), "new " * clustering.is_new + clustering.unit)
    optional = {
        "breakdown": breakdown,
        "trends": find_trends(clustering, breakdown),
        "outliers": outliers,
        "hierarchy": hierarchy,
    }
    own = (
        of_mixture(clustering, covariates, reference, selection)
        if is_mixture(model)
        else of_texts(clustering, passages)
    )
    own["outcomes"] = [] if outcomes is None else outcome_panels(outcomes, n_clusters)
    payload["marks"] = list_marks(own.setdefault("marks", {}), places.rows)
    choice = diagnostics.selection_curve(selection or model)
    return {
        "title": title or f"{plural(n_clusters, 'cluster')} in {total}",
        "version": __version__,
        "unit": clustering.unit,
        "is_new": clustering.is_new,
        "is_searchable": "number" in payload["rows"],
        "n_rows": len(clustering.labels),
        "n_clusters": n_clusters,
        "sizes_count_rows": clustering.sizes_count_rows,
        "facts": _facts(clustering),
        "summary": summary.title,
        **_notes(clustering, notes),
        "is_weighted": clustering.weights is not None,
        "clusters": cards,
        "themes": by_theme(clustering, cards),
        "heat_maps": rates.heat_maps(clustering),
        **optional,
        "convergence": diagnostics.convergence_curve(model),
        "converged": getattr(model, "converged_", None),
        "selection": choice,
        "choice": choice and explain_choice(choice, n_clusters),
        "agreement": agreement,
        "settings": _settings(model),
        "payload": payload,
        "queries": lambda terms: [term_query(payload, clustering, term) for term in terms],
        "has_gaps": clustering.presence is not None and clustering.presence.missing.nnz > 0,
        "amounts": [clustering.features.items[own.item] for own in clustering.features.amounts],
        "sections": _sections(clustering, optional, own),
        **own,
    }


def _notes(clustering: Clustering, given: list[str | Warning]) -> dict[str, list[str]]:
    """Each once. A model's own speak of its fit, which new rows had no part in."""
    warnings = dict.fromkeys(_sentence(note) for note in given if isinstance(note, Warning))
    notes = dict.fromkeys(_sentence(note) for note in given)
    own = [note for note in map(_sentence, clustering.summary.notes) if note not in notes]
    return {
        "warnings": list(warnings),
        "notes": [note for note in notes if note not in warnings],
        "fit_notes": own,
    }


def _sentence(note: str | Warning) -> str:
    """The command line's begin in lower case, but so may a name, which must stay as it is."""
    text = str(note).strip()
    is_common = text.partition(" ")[0] in ("a", "an", "the", "no")
    return text[0].upper() + text[1:] if is_common else text


def _sections(
    clustering: Clustering, optional: dict[str, Any], own: dict[str, Any]
) -> dict[str, str]:
    """The templates that follow the cards, with the words for their links."""
    is_text = clustering.unit == "text"
    return {
        "search": "Search",
        **{name: name.capitalize() for name, content in optional.items() if content},
        **({"subjects": "Several subjects"} if own.get("n_several") else {}),
        "features": "Defining words" if is_text else "Defining features",
        **({"topics": "Topics"} if is_text else {"profiles": "Profiles"}),
        **({"covariates": "Covariates"} if own.get("odds") else {}),
        **({"outcomes": "Outcomes"} if own["outcomes"] else {}),
        "checks": "Checks",
    }


def _check_selection(selection: Any, n_clusters: int) -> None:
    if selection is None:
        return
    if not is_kind(selection, "Selection"):
        raise ValueError(
            f"selection must be a result of select_n_clusters, not {type(selection).__name__}."
        )
    if selection.n_clusters != n_clusters:
        raise ValueError(
            f"selection chose {selection.n_clusters} clusters, but the model has {n_clusters}."
        )


def _read_column(name: str, values: Any, clustering: Clustering) -> list[str] | None:
    """One string per row, empty where the value is missing."""
    if values is None:
        return None
    is_sequence = isinstance(values, Iterable) and not isinstance(values, str | Mapping)
    if not is_sequence or getattr(values, "ndim", 1) != 1:
        raise ValueError(f"{name} must be a one-dimensional sequence, with one entry per row.")
    values = values.tolist() if hasattr(values, "tolist") else values
    column = [own if type(own) is str else "" if is_missing(own) else str(own) for own in values]
    clustering.check_length(name, len(column))
    return column


def _facts(clustering: Clustering) -> list[tuple[str, str]]:
    model, n_clusters = clustering.model, clustering.n_clusters
    facts = [
        (number(clustering.table["size"].sum()), f"{clustering.unit}s"),
        (number(n_clusters), "cluster" if n_clusters == 1 else "clusters"),
    ]
    if (themes := getattr(model, "themes_", None)) is not None:
        n_themes = len(np.unique(themes))
        facts.append((number(n_themes), "theme" if n_themes == 1 else "themes"))
    if is_mixture(model):
        noun = "items" if hasattr(model, "categories_") else "features"
        facts.append((number(model.n_features_in_), noun))
    elif not clustering.is_new:
        facts.append((number(len(model.vocabulary_)), "distinct words"))
        if model.auxiliary_used_ is not None and len(model.auxiliary_used_):
            facts.append((number(model.auxiliary_used_.sum()), "auxiliary texts used"))
    if n_clusters > 1 and len(confidence := clustering.confidence[clustering.labels >= 0]):
        facts.append((percent(confidence.mean()), "mean confidence"))
    return facts


def _settings(model: Any) -> dict[str, str]:
    def show(value: Any) -> str:
        # The repr of other objects holds an address, which would make each report differ.
        is_plain = value is None or isinstance(value, str | float | int | tuple | list | np.generic)
        return shorten(str(value)) if is_plain else type(value).__name__

    params = model.get_params(deep=False)
    # A folder's path may tell of more than the model, and a report is for sharing.
    if isinstance(encoder := params.get("encoder"), str):
        params["encoder"] = PurePath(encoder).name
    return {name: show(value) for name, value in params.items()}
