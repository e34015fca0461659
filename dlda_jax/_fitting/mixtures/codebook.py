"""Each item's family and answers, and the way between a table's columns and blocks of cells."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any, Self

import numpy as np
from scipy import sparse

from ..._text.scales import is_off_scale
from ..._validation import check_choice
from ..._wording import listed, quoted
from ...core.hbbmm._families import Categorical, Family, Gaussian, Numeric, Ordinal, Poisson
from .answers import (
    check_categorical,
    doubt_numbers,
    in_order,
    is_measured,
    number_answers,
    scale_of,
)
from .columns import CodedColumn

# In the order of a model's blocks. The first block's counts set the empirical prior.
FAMILIES: dict[str, Any] = {
    "categorical": Categorical,
    "ordinal": Ordinal,
    "gaussian": Gaussian,
    "poisson": Poisson,
}
# Larger counts, and numbers that lie further out in an item's scale, are beyond float32.
_MOST_COUNT, _MOST_DISTANCE = 1e9, 1e12


@dataclass(frozen=True, kw_only=True)
class Codebook:
    """`categories` are empty for numeric items. `scales` holds the fields of their families."""

    kinds: list[str]
    categories: list[np.ndarray]
    scales: dict[str, dict[str, np.ndarray]]

    @classmethod
    def learn(cls, columns: list[CodedColumn], given: list[str | None]) -> Self:
        """An item whose family is not `given` is categorical."""
        kinds = [kind or "categorical" for kind in given]
        for column in columns:
            if not column.values:
                raise ValueError(f"Column {quoted(column.name)} has no answers: leave it out.")
        categories, scales = list(map(_categories, columns, given)), {}
        for kind, items in _blocks(kinds).items():
            if issubclass(FAMILIES[kind], Numeric):
                values = np.column_stack([_numbers(columns[item], kind) for item in items])
                for item, own in zip(items, values.T, strict=True):
                    if kind == "gaussian" and np.nanmin(own) == np.nanmax(own):
                        name = quoted(columns[item].name)
                        raise ValueError(
                            f"Column {name} is constant, with no variance: leave it out."
                        )
                scales[kind] = vars(FAMILIES[kind].of(values))
        return cls(kinds=kinds, categories=categories, scales=scales)

    @cached_property
    def blocks(self) -> dict[str, np.ndarray]:
        return _blocks(self.kinds)

    @cached_property
    def families(self) -> tuple[Family, ...]:
        return tuple(
            FAMILIES[kind](**self.scales[kind])
            if kind in self.scales
            else FAMILIES[kind].of([len(self.categories[item]) for item in items])
            for kind, items in self.blocks.items()
        )

    def encode(self, columns: list[CodedColumn]) -> tuple[sparse.csr_array, ...]:
        parts = []
        for family, (kind, items) in zip(self.families, self.blocks.items(), strict=True):
            if kind in self.scales:
                values = np.column_stack([_numbers(columns[item], kind) for item in items])
            else:
                values = number_answers((columns[item], self.categories[item]) for item in items)
            if isinstance(family, Gaussian):
                is_far = (np.abs(values - family.center) > _MOST_DISTANCE * family.scale).nonzero()
                if len(is_far[0]):
                    raise ValueError(
                        f"Column {quoted(columns[items[is_far[1][0]]].name)} holds "
                        f"{values[is_far][0]:g}, far beyond its other numbers. Is it a gap?"
                    )
            parts.append(family.to_cells(values))
        return tuple(parts)

    def decode(self, drawn: list[np.ndarray]) -> np.ndarray:
        """(rows, items) from each block's values."""
        columns = {
            item: own if kind in self.scales else self.categories[item][own]
            for (kind, items), values in zip(self.blocks.items(), drawn, strict=True)
            for item, own in zip(items, values.T, strict=True)
        }
        return np.column_stack([columns[item] for item in range(len(columns))])


def match_families(families: Any, columns: list[CodedColumn]) -> list[str | None]:
    """The family that `families` gives each column. Measurements need not be named."""
    if isinstance(families, str):
        return [check_choice("families", families, FAMILIES)] * len(columns)
    if not isinstance(families, Mapping | None):
        raise ValueError(f"families must be a dict from columns to families, not {families!r}.")
    places: dict[Any, int] = {column.name: place for place, column in enumerate(columns)}
    kinds: list[str | None] = ["gaussian" if is_measured(column) else None for column in columns]
    for key, kind in (families or {}).items():
        place = int(key) if isinstance(key, Integral) else places.get(key, -1)
        if not 0 <= place < len(columns):
            raise ValueError(f"families names {key!r}, but X has the columns {listed(places)}.")
        kinds[place] = check_choice(f"The family of {key!r}", kind, FAMILIES)
    return kinds


def _blocks(kinds: list[str]) -> dict[str, np.ndarray]:
    return {kind: np.flatnonzero(np.array(kinds) == kind) for kind in FAMILIES if kind in kinds}


def _categories(column: CodedColumn, kind: str | None) -> np.ndarray:
    if kind is not None and issubclass(FAMILIES[kind], Numeric):
        return np.empty(0)
    check_categorical(column)
    if kind is None and not column.is_declared_categorical:
        doubt_numbers(column)
    if kind == "ordinal":
        name, words = quoted(column.name), [one for one in column.values if isinstance(one, str)]
        off_scale = list(filter(is_off_scale, words))
        if off_scale and not column.is_declared_in_order:
            raise ValueError(
                f"The ordinal column {name} holds {listed(off_scale)}, which has no place on its "
                "scale: make it a gap, or the column categorical."
            )
        if len(column.values) > 2 and scale_of(column) is None:
            raise ValueError(
                f"The order of {listed(column.values)} in the ordinal column {name} is not known: "
                'number the answers, as in "1 poor", or give the column an ordered type.'
            )
    return np.array(in_order(column), None if column.is_numeric else object)


def _numbers(column: CodedColumn, kind: str) -> np.ndarray:
    """With NaN for a gap."""

    def number(value: Any) -> float:
        try:
            return float(value)
        except ValueError:
            return np.nan

    values = np.array(list(map(number, column.values)))
    is_valid, rule = np.isfinite(values), "finite numbers"
    if kind == "poisson":
        is_valid = (values == values.round()) & (values >= 0) & (values <= _MOST_COUNT)
        rule = f"whole numbers from 0 to {_MOST_COUNT:,.0f}"
    if wrong := [column.values[place] for place in np.flatnonzero(~is_valid)]:
        raise ValueError(
            f"The {kind} column {quoted(column.name)} must hold {rule}, not {listed(wrong)}."
        )
    return np.append(values, np.nan)[column.codes]
