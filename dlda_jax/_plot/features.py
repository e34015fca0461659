"""A model's words or features, and which of them a table's rows have."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.exceptions import DataConversionWarning

from .._fitting.labels import membership
from .kinds import is_mixture


@dataclass(frozen=True, kw_only=True)
class FeatureNames:
    """Words, yes/no features or answers, and the number of the table's item that each is of."""

    names: list[str]
    items: list[str]
    item_of: np.ndarray

    def column(self, term: str) -> int:
        """Of a summary's term, which may be "not" a feature. -1 if it is no feature."""
        lacked = term.removeprefix("not ") if self.items else term
        return self._columns.get(term, self._columns.get(lacked, -1))

    @cached_property
    def _columns(self) -> dict[str, int]:
        return {name: column for column, name in enumerate(self.names)}


@dataclass(frozen=True, kw_only=True)
class Presence:
    """What each row `has`, as (rows, features), and its `missing` cells, as (rows, items)."""

    has: sparse.csr_array
    missing: sparse.csr_array


def feature_names(model: Any) -> FeatureNames:
    if not is_mixture(model):
        words = model.vocabulary_.tolist()
        return FeatureNames(names=words, items=[], item_of=np.empty(0, int))
    unnamed = (f"x{item}" for item in range(model.n_features_in_))
    items = list(map(str, getattr(model, "feature_names_in_", unnamed)))
    if not hasattr(model, "categories_"):
        return FeatureNames(names=items, items=items, item_of=np.arange(len(items)))
    pairs = [(item, answer) for item, own in enumerate(model.categories_) for answer in own]
    names = [f"{items[item]}={answer}" for item, answer in pairs]
    return FeatureNames(names=names, items=items, item_of=np.array([item for item, _ in pairs]))


def read_table(model: Any, data: Any, features: FeatureNames) -> Presence:
    """By the model's own rules."""
    from .._fitting.mixtures.answers import read_answers
    from .._fitting.mixtures.cells import MISSING, read_cells

    with without_repeated_warnings():
        if hasattr(model, "categories_"):
            has = read_answers(model, data, reset=False)
            missing = sparse.csr_array((has @ membership(features.item_of)).toarray() == 0)
        else:
            cells = read_cells(model, data, reset=False)
            missing = cells == MISSING
            has = cells.astype(bool) > missing
    return Presence(has=has.astype(np.float32), missing=missing.astype(np.float32))


@contextmanager
def without_repeated_warnings() -> Iterator[None]:
    """The fit has spoken of the values already, and a table may come without its names."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DataConversionWarning)
        warnings.filterwarnings("ignore", "X (has|does not have valid) feature names")
        yield
