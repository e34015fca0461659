"""The tables that describe a fitted mixture's clusters."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..._table import Table
from ...core.hbbmm._families import Discrete, Family, ItemCounts, Numeric
from .criteria import penalty
from .defining import contrast_features, contrast_means
from .names import describe_clusters


class FittedBlock(NamedTuple):
    family: Family
    # The places of its items in the table.
    items: np.ndarray
    parameters: np.ndarray
    counts: ItemCounts
    # (2, clusters, width): the ends of the intervals, if there are any.
    ends: np.ndarray | None


@dataclass(frozen=True, kw_only=True)
class Description:
    """A fit with the names of its items, and of each categorical item's answers."""

    blocks: list[FittedBlock]
    weights: np.ndarray
    sizes: np.ndarray
    prior: np.ndarray
    names: Any
    categories: list[np.ndarray] | None

    @cached_property
    def rates(self) -> dict[str, np.ndarray]:
        """Arrays whose last axis is the answers of the discrete items, in the table's order."""
        parts = []
        for family, items, parameters, counts, ends in self.blocks:
            if isinstance(family, Discrete):
                a, b = (np.broadcast_to(x, family.width) for x in family.column_prior(self.prior))
                parts.append(
                    {"item": items[family.column_items], "rate": family.reported(parameters)}
                    | {
                        "ones": counts.sums,
                        "trials": np.broadcast_to(counts.trials, parameters.shape),
                    }
                    | {"a": a, "b": b}
                    | _ends(ends, family.width)
                )
        return self._by_item(parts, ("rate", "ones", "trials"), ("a", "b"))

    @cached_property
    def amounts(self) -> dict[str, np.ndarray]:
        """The same for the numeric items."""
        parts = []
        for family, items, parameters, counts, ends in self.blocks:
            if isinstance(family, Numeric):
                means, deviations = family.moments(parameters)
                parts.append(
                    {"item": items, "mean": means, "sd": deviations}
                    | {"trials": counts.trials[:, : len(items)]}
                    | {"is_collapsed": family.is_collapsed(parameters, counts)}
                    | {"family": np.full(len(items), type(family).__name__.lower(), object)}
                    | _ends(ends, len(items))
                )
        found = self._by_item(parts, ("mean", "sd", "trials", "is_collapsed"), ("family",))
        outside, evidence = contrast_means(found["mean"], found["sd"], found["trials"])
        return found | {"outside": outside, "evidence": evidence}

    def profiles(self) -> Table:
        rates = self.rates
        is_answered = rates["trials"] > 1e-9 * self.sizes.sum()
        observed = np.where(is_answered, rates["ones"] / rates["trials"].clip(1e-300), np.nan)
        columns = {"rate": rates["rate"], "observed_rate": observed.clip(0, 1)}
        labels = self._labels(np.arange(len(rates["item"])))
        return self._long(labels | columns | {"answered": rates["trials"]}, rates)

    def means(self) -> Table:
        found = self.amounts
        labels = {"feature": self.item_names(found["item"]), "family": found["family"]}
        columns = {"mean": "mean", "sd": "sd", "answered": "trials", "mean_outside": "outside"}
        return self._long(labels | {name: found[own] for name, own in columns.items()}, found)

    def profile_table(self) -> Table:
        rates, amounts = self.rates, self.amounts
        items = np.concatenate([rates["item"], amounts["item"], amounts["item"]])
        answers = self._labels(np.arange(len(rates["item"]))).get("answer", ["yes"] * len(items))
        answers = np.array(
            [*answers, *np.repeat(["mean", "sd"], len(amounts["item"])).tolist()], object
        )
        order = np.argsort(items, kind="stable")
        values = np.hstack([rates["rate"], amounts["mean"], amounts["sd"]])[:, order]
        columns = np.column_stack([self.weights, values])
        return Table(
            {
                "feature": ["(share)", *self.item_names(items[order])],
                "answer": ["", *answers[order]],
            }
            | {f"cluster_{cluster}": column for cluster, column in enumerate(columns)}
        )

    def defining_features(self, criterion: str) -> Table:
        if criterion != "bayes_factor":
            found = self._contrasts(penalty(criterion, self.rates["trials"].sum(axis=0)))
        else:
            found = self._bayes_factors
            is_listed = found["evidence"] > self._bar
            codes = found["cluster"] * len(self.rates["item"]) + found["feature"]
            for cluster, terms in enumerate(self._described[2]):
                own = [column for column, _ in terms if column < len(self.rates["item"])]
                is_listed |= np.isin(codes, cluster * len(self.rates["item"]) + np.array(own, int))
            found = {name: column[is_listed] for name, column in found.items()}
        leading = {"cluster": found.pop("cluster"), **self._labels(found.pop("feature"))}
        return Table(leading | found)

    def clusters(self) -> Table:
        (names, features, _), clusters = self._described, np.arange(len(self.sizes))
        return Table({"cluster": clusters, "size": self.sizes, "name": names, "features": features})

    def collapsed(self) -> list[tuple[int, str]]:
        """Each cluster and item that has next to no spread."""
        clusters, places = np.nonzero(self.amounts["is_collapsed"])
        return list(
            zip(clusters.tolist(), self.item_names(self.amounts["item"][places]), strict=True)
        )

    @property
    def _bar(self) -> float:
        """The log Bayes factor that a pair needs, which rises with the number compared."""
        return np.log(self.rates["rate"].size + self.amounts["mean"].size) / 2

    @cached_property
    def _described(self) -> tuple[Any, ...]:
        """Numeric items follow the answers, as further columns."""
        rates, amounts, width = self.rates, self.amounts, len(self.rates["item"])

        def spell(column: int, is_higher: bool) -> str:
            if column >= width:
                (name,) = self.item_names(amounts["item"][[column - width]])
                return f"{'high' if is_higher else 'low'} {name}"
            texts = self._labels(np.array([column])).values()
            return ("" if is_higher else "not ") + "=".join(text for (text,) in texts)

        found = self._bayes_factors
        clusters, places = np.nonzero(amounts["evidence"] > 0)
        is_higher = (amounts["mean"] > amounts["outside"])[clusters, places]
        defining = {
            "cluster": np.append(found["cluster"], clusters),
            "feature": np.append(found["feature"], width + places),
            "is_higher": np.append(found["direction"] == "higher", is_higher),
            "is_absence": np.append(found["direction"] == "lower", np.zeros_like(is_higher)),
            "evidence": np.append(found["evidence"], amounts["evidence"][clusters, places]),
        }
        # On a scale on which a difference weighs about as much as one between rates.
        scales = 4 * np.sqrt((amounts["sd"] ** 2).mean(axis=0) + amounts["mean"].var(axis=0))
        values = np.hstack([rates["rate"], amounts["mean"] / scales])
        items = np.append(rates["item"], amounts["item"])
        return describe_clusters(defining, self._bar, values, self.sizes, items, spell)

    @cached_property
    def _bayes_factors(self) -> dict[str, np.ndarray]:
        return self._contrasts(None)

    def _contrasts(self, charge: Any) -> dict[str, np.ndarray]:
        rates = self.rates
        return contrast_features(rates["ones"], rates["trials"], (rates["a"], rates["b"]), charge)

    def _by_item(
        self, parts: list[dict[str, Any]], grids: tuple[str, ...], rows: tuple[str, ...]
    ) -> dict[str, np.ndarray]:
        if not parts:
            empty = {name: np.empty((len(self.sizes), 0)) for name in grids}
            return empty | {name: np.empty(0, int) for name in ("item", *rows)}
        joined = {name: np.concatenate([one[name] for one in parts], axis=-1) for name in parts[0]}
        order = np.argsort(joined["item"], kind="stable")
        return {name: values[..., order] for name, values in joined.items()}

    def _long(self, columns: dict[str, np.ndarray], found: dict[str, np.ndarray]) -> Table:
        """A row for each cluster and column, with any intervals."""
        columns = columns | {name: found[name] for name in ("low", "high") if name in found}
        shape = found["trials"].shape
        return Table(
            {"cluster": np.arange(shape[0]).repeat(shape[1])}
            | {name: np.broadcast_to(values, shape).ravel() for name, values in columns.items()}
        )

    def item_names(self, items: np.ndarray) -> np.ndarray:
        names = self.names
        return np.array([f"x{one}" if names is None else str(names[one]) for one in items], object)

    def _labels(self, columns: np.ndarray) -> dict[str, np.ndarray]:
        labels = {"feature": self.item_names(self.rates["item"][columns])}
        if self.categories is not None:
            labels["answer"] = self._answers[columns]
        return labels

    @cached_property
    def _answers(self) -> np.ndarray:
        return np.array([str(answer) for item in self.categories or () for answer in item], object)


def _ends(ends: np.ndarray | None, width: int) -> dict[str, np.ndarray]:
    return {} if ends is None else {"low": ends[0, :, :width], "high": ends[1, :, :width]}
