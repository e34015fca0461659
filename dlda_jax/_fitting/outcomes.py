"""The mean of a rating, or of any number, in each cluster of texts."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import special

from .._table import Table
from .._wording import counted, listed
from .mixtures.columns import read_columns

_TAIL = 0.025
# Imagined values with the spread of all clusters, since three fives in a row prove no certainty.
_IMAGINED = 2


def outcomes(labels: np.ndarray, names: Sequence[str], values: Any) -> Table:
    """Each cluster's `mean` of the values that are not missing, with a 95% interval.

    All three are NaN for a cluster without a value.
    """
    numbers, labels = _read_numbers(values, len(labels)), np.asarray(labels)
    is_used = ~np.isnan(numbers) & (labels >= 0)
    if not is_used.any():
        raise ValueError("No text that has a cluster has a value.")
    numbers, labels = numbers[is_used], labels[is_used]
    sizes = np.bincount(labels, minlength=len(names)).astype(float)
    sizes[sizes == 0] = np.nan
    means = np.bincount(labels, numbers, len(names)) / sizes
    least, most = numbers.min(), numbers.max()
    if len(np.unique(numbers)) == 2:
        low, high = least + (most - least) * _wilson((means - least) / (most - least), sizes)
    else:
        squares = np.bincount(labels, (numbers - means[labels]) ** 2, len(names))
        n_free = np.nansum(sizes - 1)
        pooled = squares.sum() / n_free if n_free else np.nan
        freedom = sizes - 1 + np.minimum(_IMAGINED, n_free - (sizes - 1))
        errors = np.sqrt((squares + (freedom - sizes + 1) * pooled) / freedom.clip(1) / sizes)
        reach = special.stdtrit(freedom, 1 - _TAIL) * errors
        low, high = means - reach, means + reach
    columns = {"mean": means, "low": low.clip(least, means), "high": high.clip(means, most)}
    return Table({"cluster": np.arange(len(names)), "name": list(names), **columns})


def _read_numbers(values: Any, n_rows: int) -> np.ndarray:
    is_table = hasattr(values, "columns") or isinstance(values, dict) or np.ndim(values) == 2
    if not is_table and np.ndim(values) != 1:
        raise ValueError(f"values must hold one number for each text, not be {values!r:.60}.")
    if hasattr(values, "to_pylist") and not is_table:
        values = values.to_pylist()
    column, *others = read_columns(values if is_table else {"values": values}, "values")[0]
    if others:
        raise ValueError(f"values has {len(others) + 1} columns; pass one of them.")
    if len(column.codes) != n_rows:
        raise ValueError(
            f"values has {counted(len(column.codes), 'value')}, but needs one for each of the "
            f"{n_rows:,} entries of labels_."
        )
    if words := [value for value in column.values if isinstance(value, str)]:
        raise ValueError(
            f"values must hold numbers or gaps, but has {listed(words, 3)}. Code answers as "
            "numbers, or count them with breakdown."
        )
    numbers = np.array(column.values, float)
    if not (np.abs(numbers) < 1e100).all():
        raise ValueError("values must hold finite numbers.")
    return np.append(numbers, np.nan)[column.codes]


def _wilson(shares: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The limits of a share, which stay wide where all say the same."""
    pull = special.ndtri(_TAIL) ** 2 / sizes
    reach = np.sqrt((pull * shares * (1 - shares) + pull**2 / 4).clip(0))
    return (shares + pull / 2 + np.array([-reach, reach])) / (1 + pull)
