"""From a table of categorical items to cells."""

import warnings
from typing import Any

import numpy as np
from scipy import sparse

from ..._wording import listed, quoted
from ...core.hbbmm._rows import one_hot
from .columns import CodedColumn, read_columns

# So many distinct values are always taken as answers.
_FEW_VALUES = 12
# More whole numbers than this are ages or amounts, and no codes.
_MOST_CODES = 60


def read_answers(estimator: Any, X: Any, *, reset: bool) -> sparse.csr_array:
    """One column for each of the estimator's `categories_`, which `reset` takes from `X`."""
    names = None if reset else getattr(estimator, "feature_names_in_", None)
    columns, has_names = read_columns(X, "X", names)
    if reset:
        for column in columns:
            check_categorical(column)
        estimator.categories_ = [_as_array(column) for column in columns]
        estimator.n_features_in_ = len(columns)
        if has_names:
            estimator.feature_names_in_ = np.array([column.name for column in columns], object)
    if len(columns) != estimator.n_features_in_:
        raise ValueError(
            f"X has {len(columns)} features, but {type(estimator).__name__} is expecting "
            f"{estimator.n_features_in_} features as input."
        )
    codes, unseen = [], []
    for column, known in zip(columns, estimator.categories_, strict=True):
        numbers, unknown = column.numbered_by(known.tolist())
        codes.append(numbers)
        unseen += [f"{column.name}={value}" for value in unknown]
    if unseen:
        message = f"Answers that the fit has not seen count as missing: {listed(unseen)}."
        warnings.warn(message, stacklevel=5)
    return one_hot(np.column_stack(codes), np.array(list(map(len, estimator.categories_))))


def check_categorical(column: CodedColumn) -> None:
    n_values, n_given = len(column.values), np.count_nonzero(column.codes >= 0)
    if not n_values:
        raise ValueError(f"Column {quoted(column.name)} has no answers: leave it out.")
    has_fractions = any(isinstance(value, float) for value in column.values)
    is_measured = column.is_numeric and (has_fractions or n_values > _MOST_CODES)
    if n_values > _FEW_VALUES and (is_measured or n_values > n_given / 2):
        raise ValueError(
            f"Column {quoted(column.name)} looks like ids or measurements, with {n_values:,} "
            f"different values in {n_given:,} cells: leave it out, or group its values into a few "
            "named answers."
        )
    if n_values > _FEW_VALUES and column.is_numeric:
        warnings.warn(
            f"Column {quoted(column.name)} has {n_values} different numbers, and each is fitted as "
            "an answer of its own. If it is an age or an amount, make it a covariate or leave "
            "it out.",
            stacklevel=6,
        )


def _as_array(column: CodedColumn) -> np.ndarray:
    return np.array(column.values, None if column.is_numeric else object)
