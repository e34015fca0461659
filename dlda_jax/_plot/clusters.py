"""What both kinds of clusterer can say of their clusters without the data."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._estimators.hbbmm import HBBMM
from .._estimators.text_clusterer import TextClusterer
from .._table import Table

Clusterer = TextClusterer | HBBMM

_HEAT_CLUSTERS = 24
_HEAT_FEATURES = 32


@dataclass(frozen=True, kw_only=True)
class HeatMap:
    """The share of each cluster's rows that have each feature, as `rates` (features, clusters)."""

    clusters: list[int]
    features: list[str]
    rates: np.ndarray

    @property
    def shades(self) -> np.ndarray:
        """From 0 to 1, along a curve that keeps the low rates of sparse data visible."""
        rates = np.nan_to_num(self.rates)
        return (rates / (rates.max(initial=0) or 1)) ** 0.7

    @property
    def texts(self) -> list[list[str]]:
        """Each cell in per cent; blank for next to nothing, and "?" if it was never observed."""
        largest = np.nan_to_num(self.rates).max(initial=0)
        decimals = 0 if largest >= 0.05 else 1 if largest >= 0.005 else 2

        def text(rate: float) -> str:
            percent = round(100 * rate, decimals)
            return "?" if np.isnan(rate) else f"{percent:.{decimals}f}" if percent else ""

        return [[text(rate) for rate in row] for row in self.rates.tolist()]


def check_model(model: Any, *kinds: type) -> None:
    if not isinstance(model, kinds):
        names = " or ".join(kind.__name__ for kind in kinds)
        raise ValueError(f"model must be a fitted {names}, not {type(model).__name__}.")
    check_is_fitted(model)


def unit_of(model: Clusterer) -> str:
    return "row" if isinstance(model, HBBMM) else "text"


def cluster_table(model: Clusterer, summary: Table) -> Table:
    """`cluster`, `size`, `name`, `terms` and `typical`, with a last row for cluster -1 if any."""
    rows = [row for row in summary if row["cluster"] >= 0]
    if n_left := int((model.labels_ < 0).sum()):
        rows.append({"cluster": -1, "size": n_left, "name": "not clustered"})
    return Table(
        {name: [row[name] for row in rows] for name in ("cluster", "size", "name")}
        | {"terms": [row.get("words", row.get("features", ())) for row in rows]}
        | {"typical": [row.get("typical", ()) for row in rows]}
    )


def feature_names(model: Clusterer) -> list[str]:
    if not isinstance(model, HBBMM):
        return model.vocabulary_.tolist()
    if hasattr(model, "feature_names_in_"):
        return [str(name) for name in model.feature_names_in_]
    return [f"x{column}" for column in range(model.n_features_in_)]


def feature_rates(model: HBBMM, *, unknown: float = np.nan) -> np.ndarray:
    """The observed rates (clusters, features), which unlike `feature_probs_` have no prior."""
    ones, trials = model._expected_ones, model._expected_trials
    return np.divide(ones, trials, out=np.full(ones.shape, float(unknown)), where=trials > 1e-9)


def heat_map(model: Clusterer, clusters: Table) -> HeatMap:
    """The first few terms of each of the largest clusters."""
    shown = [row for row in clusters if row["cluster"] >= 0 and row["size"]][:_HEAT_CLUSTERS]
    numbers = [row["cluster"] for row in shown]
    names = feature_names(model)
    column_of = {f"not {name}": column for column, name in enumerate(names)}
    column_of |= {name: column for column, name in enumerate(names)}
    per_cluster = max(2, _HEAT_FEATURES // len(shown))
    terms = (term for row in shown for term in row["terms"][:per_cluster])
    columns = list(dict.fromkeys(column_of[term] for term in terms))
    if isinstance(model, HBBMM):
        rates = feature_rates(model)[numbers][:, columns].T
    else:
        counts = model._cluster_word_texts[numbers].toarray()[:, columns]
        rates = counts.T / [row["size"] for row in shown]
    # By the cluster where a feature is most common, so that the dark cells form a staircase.
    order = np.argsort(np.nan_to_num(rates).argmax(axis=1), kind="stable")
    features = [names[columns[place]] for place in order]
    return HeatMap(clusters=numbers, features=features, rates=rates[order])
