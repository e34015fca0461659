"""A model's words or features, and which of them a table's rows have."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.exceptions import DataConversionWarning

from .._fitting.labels import membership
from .estimates import overall, rows_by
from .kinds import is_mixture


class Amount(NamedTuple):
    """A numeric item: its place among the items, and its mean and spread over all clusters."""

    item: int
    mean: float
    sd: float


@dataclass(frozen=True, kw_only=True)
class FeatureNames:
    """Words, yes/no features or answers, and the number of the table's item that each is of.

    Last come "high" and "low" of each of the `amounts`, as a summary names them. A row has the
    first if its number is above the mean.
    """

    names: list[str]
    items: list[str]
    item_of: np.ndarray
    amounts: tuple[Amount, ...] = ()

    @property
    def n_answers(self) -> int:
        """How many of the names a mixture has rates for."""
        return len(self.names) - 2 * len(self.amounts)

    def column(self, term: str) -> int:
        """Of a summary's term, which may be "not" a feature. -1 if it is no feature."""
        lacked = term.removeprefix("not ") if self.items else term
        return self._columns.get(term, self._columns.get(lacked, -1))

    @cached_property
    def _columns(self) -> dict[str, int]:
        return {name: column for column, name in enumerate(self.names)}


@dataclass(frozen=True, kw_only=True)
class Presence:
    """What each row `has`, as (rows, features), and its `missing` cells, as (rows, items).

    `numbers` are (rows, amounts), with NaN for a gap. `source` is the table as it was given.
    """

    has: sparse.csr_array
    missing: sparse.csr_array
    numbers: np.ndarray
    source: Any


def feature_names(model: Any) -> FeatureNames:
    if not is_mixture(model):
        words = model.vocabulary_.tolist()
        return FeatureNames(names=words, items=[], item_of=np.empty(0, int))
    unnamed = (f"x{item}" for item in range(model.n_features_in_))
    items = list(map(str, getattr(model, "feature_names_in_", unnamed)))
    if not hasattr(model, "categories_"):
        return FeatureNames(names=items, items=items, item_of=np.arange(len(items)))
    answers = [(item, answer) for item, own in enumerate(model.categories_) for answer in own]
    means = rows_by(model.means(), "feature") if hasattr(model, "means") else {}
    amounts = tuple(Amount(items.index(name), *overall(rows)) for (name,), rows in means.items())
    sides = [(amount.item, side) for amount in amounts for side in ("high", "low")]
    return FeatureNames(
        names=[f"{items[item]}={answer}" for item, answer in answers]
        + [f"{side} {items[item]}" for item, side in sides],
        items=items,
        item_of=np.array([item for item, _ in answers + sides], int),
        amounts=amounts,
    )


def read_table(model: Any, data: Any, features: FeatureNames) -> Presence:
    """By the model's own rules."""
    from .._fitting.mixtures.answers import read_answers
    from .._fitting.mixtures.cells import MISSING, read_cells

    with without_repeated_warnings():
        if hasattr(model, "categories_"):
            has = read_answers(model, data, reset=False)
            numbers = _read_numbers(model, data, features, has.shape[0])
            means = [amount.mean for amount in features.amounts]
            sides = np.dstack([numbers > means, numbers <= means]).reshape(len(numbers), -1)
            has = sparse.csr_array(sparse.hstack([has, sparse.csr_array(sides)]))
            given = has @ membership(features.item_of, len(features.items))
            missing = sparse.csr_array(given.toarray() == 0)
        else:
            cells = read_cells(model, data, reset=False)
            missing, numbers = cells == MISSING, np.empty((cells.shape[0], 0))
            has = cells.astype(bool) > missing
    return Presence(
        has=has.astype(np.float32), missing=missing.astype(np.float32), numbers=numbers, source=data
    )


def standard_scores(numbers: np.ndarray, amounts: tuple[Amount, ...]) -> np.ndarray:
    """Of (..., amounts) numbers; 0 for a gap."""
    means, sds = [own.mean for own in amounts], [own.sd or 1.0 for own in amounts]
    return np.nan_to_num((numbers - means) / sds)


def _read_numbers(model: Any, data: Any, features: FeatureNames, n_rows: int) -> np.ndarray:
    from .._fitting.mixtures.answers import read_item_columns

    if not features.amounts:
        return np.empty((n_rows, 0))
    columns = read_item_columns(model, data, reset=False)
    own = (columns[amount.item] for amount in features.amounts)
    return np.column_stack([np.array([*one.values, np.nan], float)[one.codes] for one in own])


@contextmanager
def without_repeated_warnings() -> Iterator[None]:
    """The fit has spoken of the values already, and a table may come without its names."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DataConversionWarning)
        warnings.filterwarnings("ignore", "X (has|does not have valid) feature names")
        yield
