"""From a table of categorical items to cells."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy import sparse

from ..._text.scales import scale_order
from ..._wording import listed, quoted
from ...core.hbbmm._families import Categorical
from .caller import warn_the_caller
from .columns import Answer, CodedColumn, read_columns

# So many distinct values are always taken as answers.
_FEW_VALUES = 12
# More whole numbers than this are ages or amounts, and no codes.
_MOST_CODES = 60
_LONGEST_SCALE = 7


def read_item_columns(estimator: Any, X: Any, *, reset: bool) -> list[CodedColumn]:
    """Matched to the estimator's items, whose names and number `reset` takes from `X`."""
    if reset:
        columns, has_names = read_columns(X, "X", answers=())
        estimator.n_features_in_ = len(columns)
        if has_names:
            estimator.feature_names_in_ = np.array([column.name for column in columns], object)
        return columns
    names = getattr(estimator, "feature_names_in_", None)
    columns, _ = read_columns(X, "X", names, estimator.categories_)
    if len(columns) != estimator.n_features_in_:
        raise ValueError(
            f"X has {len(columns)} features, but {type(estimator).__name__} is expecting "
            f"{estimator.n_features_in_} features as input."
        )
    return columns


def read_answers(estimator: Any, X: Any, *, reset: bool = False) -> sparse.csr_array:
    """One column for each of a fitted estimator's `categories_`."""
    pairs = zip(read_item_columns(estimator, X, reset=reset), estimator.categories_, strict=True)
    items = [(column, known) for column, known in pairs if len(known)]
    if not items:
        return sparse.csr_array((len(read_columns(X, "X")[0][0].codes), 0), dtype=np.int8)
    return Categorical.of([len(known) for _, known in items]).to_cells(number_answers(items))


def number_answers(items: Iterable[tuple[CodedColumn, np.ndarray]]) -> np.ndarray:
    """(rows, items): each cell's place among its item's known answers, or -1 for a gap."""
    codes, unseen = [], []
    for column, known in items:
        numbers, unknown = column.numbered_by(known.tolist())
        codes.append(numbers)
        unseen += [f"{column.name}={value}" for value in unknown]
    if unseen:
        message = f"Answers that the fit has not seen count as missing: {listed(unseen)}."
        warn_the_caller(message)
    return np.column_stack(codes)


def scale_of(column: CodedColumn) -> list[Answer] | None:
    """The answers from low to high, if the column or their words give an order."""
    if column.is_declared_in_order or column.is_numeric:
        return column.values
    by_text = {str(value): value for value in column.values}
    texts = scale_order(by_text)
    return None if texts is None else [by_text[text] for text in texts]


def in_order(column: CodedColumn) -> list[Answer]:
    return scale_of(column) or column.values


def is_measured(column: CodedColumn) -> bool:
    has_fractions = any(isinstance(value, float) for value in column.values)
    return has_fractions and len(column.values) > _FEW_VALUES and column.is_numeric


def check_categorical(column: CodedColumn) -> None:
    n_values, n_given = len(column.values), np.count_nonzero(column.codes >= 0)
    if not n_values:
        raise ValueError(f"Column {quoted(column.name)} has no answers: leave it out.")
    is_amount = is_measured(column) or (column.is_numeric and n_values > _MOST_CODES)
    if is_amount or n_values > max(_FEW_VALUES, n_given / 2):
        raise ValueError(
            f"Column {quoted(column.name)} looks like ids or measurements, with {n_values:,} "
            f"different values in {n_given:,} cells: leave it out, group its values into a few "
            'named answers, or fit it as "gaussian" in LatentClasses.'
        )


def doubt_numbers(column: CodedColumn) -> None:
    if len(column.values) > _LONGEST_SCALE and column.is_numeric:
        warn_the_caller(
            f"Column {quoted(column.name)} has {len(column.values)} different numbers, and each is "
            "fitted as an answer of its own, in no order. LatentClasses fits counts, scales and "
            "amounts as such."
        )
