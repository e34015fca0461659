"""From a table of covariates to a matrix of numbers."""

from typing import Any

import numpy as np

from ..._wording import listed, quoted
from .answers import check_categorical, in_order
from .columns import CodedColumn, read_columns
from .information import SumOverProcesses

# For each covariate its words, the first of which is the reference, or None for numbers.
Levels = dict[str, list[Any] | None]


def read_covariates(
    table: Any, n_rows: int | None, levels: Levels | None
) -> tuple[np.ndarray, Levels]:
    """The (rows, covariates) numbers, and the fit's `levels`, which are found here if None."""
    if table is None:
        if levels:
            raise ValueError(f"The fit had the covariates {listed(levels)}; pass covariates= too.")
        return np.empty((n_rows or 1, 0)), {}
    if levels == {}:
        raise ValueError("The fit had no covariates, so none can be given now.")
    if not hasattr(table, "columns") and not hasattr(table, "name") and np.ndim(table) == 1:
        table = {0: table}
    columns, _ = read_columns(table, "covariates", levels)
    if n_rows not in (None, len(columns[0].codes)):
        raise ValueError(f"covariates has {len(columns[0].codes):,} rows, but X has {n_rows:,}.")
    if levels is None:
        levels = {column.name: _find_levels(column) for column in columns}
    if len(columns) != len(levels):
        raise ValueError(f"covariates has {len(columns)} columns, but the fit had {len(levels)}.")
    return np.hstack(list(map(_to_numbers, columns, levels.values()))), levels


def term_names(levels: Levels) -> list[str]:
    """The names of the matrix's columns."""
    return [
        term
        for name, words in levels.items()
        for term in ([name] if words is None else [f"{name}={word}" for word in words[1:]])
    ]


def check_independent(
    covariates: np.ndarray, weights: np.ndarray, levels: Levels, total: SumOverProcesses
) -> None:
    """Refuses the first covariate that has no coefficient of its own."""
    shares = weights / total(weights.sum())
    mean = total(shares @ covariates)
    left = total(((covariates - mean).T * shares) @ (covariates - mean))
    least = 1e-10 * np.diag(left) + (1e-13 * mean) ** 2
    for place, name in enumerate(term_names(levels)):
        if left[place, place] <= least[place]:
            raise ValueError(
                f"The covariate {quoted(name)} is constant, or follows from those before it: "
                "leave it out."
            )
        left = left - np.outer(left[place], left[place]) / left[place, place]


def _find_levels(column: CodedColumn) -> list[Any] | None:
    if column.is_numeric and not column.is_declared_categorical:
        return None
    if words := column.words_among_numbers:
        raise ValueError(f"The covariate {quoted(column.name)} has {listed(words)} among numbers.")
    if len(column.values) == 1:
        raise ValueError(f"The covariate {quoted(column.name)} is constant: leave it out.")
    check_categorical(column)
    return in_order(column)


def _to_numbers(column: CodedColumn, words: list[Any] | None) -> np.ndarray:
    name = quoted(column.name)
    if (gaps := np.flatnonzero(column.codes < 0)).size:
        raise ValueError(
            f"The covariate {name} is missing in {len(gaps):,} row(s), first in row {gaps[0]}: "
            "drop those rows, or fill them in."
        )
    if words is not None:
        numbers, unknown = column.numbered_by(words)
        if unknown:
            raise ValueError(f"The covariate {name} holds {listed(unknown)}, unseen in the fit.")
        return (numbers[:, None] == np.arange(1, len(words))).astype(np.float64)
    if wrong := [value for value in column.values if isinstance(value, str) or abs(value) > 1e100]:
        raise ValueError(f"The covariate {name} must hold finite numbers, not {listed(wrong)}.")
    return np.array(column.values, np.float64)[column.codes, None]
