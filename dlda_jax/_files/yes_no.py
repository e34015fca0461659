"""Columns of cells to yes, no and missing, saying what was assumed."""

import math
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy import sparse

from .._wording import counted, listed, quoted
from . import cells
from .options import Coding
from .records import Records, is_default_name
from .source import Source

_MOST_ANSWERS = 12  # distinct values in a column of coded answers
_CODING_FLAGS = "Say what means yes with --yes-value or --threshold"


def meaning(cell: str) -> float | str:
    """A number, with 1 for yes, 0 for no and NaN for missing; or else the plain word."""
    value = _spelling(cell)
    if value in cells.MISSING:
        return math.nan
    return float(value in cells.YES) if value in cells.YES or value in cells.NO else value


class Column:
    """A column's distinct values."""

    def __init__(self, name: str, column: Sequence[str]) -> None:
        self.name, self.cells = name, column
        self.meanings = {cell: meaning(cell) for cell in dict.fromkeys(column)}
        self.words = {value for value in self.meanings.values() if isinstance(value, str)}
        self.numbers = {
            value
            for value in self.meanings.values()
            if not isinstance(value, str) and not math.isnan(value)
        }

    @cached_property
    def spellings(self) -> set[float | str]:
        return set(map(_spelling, self.meanings))

    @property
    def is_binary(self) -> bool:
        return not self.words and self.numbers <= {0, 1}

    @property
    def is_never_zero(self) -> bool:
        """Whether "above 0 is yes" would wipe out the differences in it."""
        return not self.words and bool(self.numbers - {1}) and min(self.numbers) > 0

    @property
    def is_id(self) -> bool:
        n_rows = len(self.cells)
        if self.is_binary:
            return False
        if cells.ends_like(self.name, cells.ID_NAMES):
            return True
        if len(self.numbers) < n_rows or n_rows < (3 if is_default_name(self.name) else 4):
            return False
        return all(b == a + 1 for a, b in pairwise(map(float, self.meanings.values())))

    @property
    def is_mostly_above_one(self) -> bool:
        large = {number for number in self.numbers if number > 1}
        return 2 * sum(self.meanings[cell] in large for cell in self.cells) > len(self.cells)

    @property
    def is_text(self) -> bool:
        """Whether it is mostly words, as against answers with a few slips among them."""
        if not self.words:
            return False
        n_words = sum(isinstance(self.meanings[cell], str) for cell in self.cells)
        n_numbers = sum(self.meanings[cell] in self.numbers for cell in self.cells)
        return n_words > n_numbers or set(map(cells.plain, self.meanings)) - cells.MISSING == {
            "m",
            "f",
        }


def choose_features(source: Source, columns: list[Column], coding: Coding) -> list[Column]:
    """The columns to fit: not those that hold identifiers, text or numbers of another kind."""
    ids = [column for column in columns if column.is_id]
    columns = _without(source, columns, ids, "as an identifier")
    if coding.yes_values:
        other = _without_answers(source, columns, coding)
        columns = _without(source, columns, other, "as it has other values than those answers")
    else:
        text = [column for column in columns if column.is_text]
        if text and len(text) == len(columns):
            raise source.error(
                f"no column holds yes or no; {quoted(text[0].name)} has "
                f"{listed(text[0].meanings, 3)}. Say what means yes with --yes-value, or pass "
                "--format pairs for a list of rows and features."
            )
        columns = _without(source, columns, text, "as text (--yes-value names what means yes)")
    if not coding.is_given:
        never_zero = [column for column in columns if column.is_never_zero]
        has_counts = any(0 in column.numbers and max(column.numbers) > 1 for column in columns)
        for column in never_zero:
            if 2 * len(never_zero) > len(columns) or (column.numbers <= {1, 2} and not has_counts):
                raise _coding_error(source, column)
        reason = "as it is never 0 (if it holds labels, name it with --label-column)"
        columns = _without(source, columns, never_zero, reason)
        # An age, a code or a class number, where all else is 0 and 1.
        odd = [column for column in columns if not column.is_binary]
        if len(odd) == 1 < len(columns) and not odd[0].words and odd[0].is_mostly_above_one:
            columns = _without(source, columns, odd, "as it alone holds larger numbers")
    if not columns:
        raise source.error("no column is left that holds yes or no.")
    return columns


def check_zeros(source: Source, columns: list[Column], coding: Coding) -> None:
    """Refuse a table of codes such as 1 and 2, where the columns are already chosen."""
    if not coding.is_given and not any(0 in column.numbers for column in columns):
        for column in columns:
            if column.is_never_zero:
                raise _coding_error(source, column)


def to_matrix(
    source: Source, records: Records, columns: list[Column], coding: Coding
) -> sparse.csr_array:
    """Ones for yes and stored NaN for missing."""
    answers = [_answers(source, records, column, coding) for column in columns]
    values = {value for answer in answers for value in answer.values()}
    is_ticked = 0 not in values and 1 in values and not coding.empty_is_missing
    if is_ticked and any("" in answer for answer in answers):
        source.note("no cell says no, so the empty cells were read as no.")
        answers = [{c: v if c.strip() else 0.0 for c, v in answer.items()} for answer in answers]
    counts = [column for column in columns if max(column.numbers, default=0) > 1]
    if counts and not coding.is_given:
        source.note(
            f"read counts above 0 as yes in {listed((column.name for column in counts), 3)} "
            f"(the largest is {max(max(column.numbers) for column in counts):g})."
        )
    spelled = {cells.plain(c) for column in columns for c in column.meanings}
    if spelled & (cells.YES | cells.NO) and not coding.yes_values:
        words = {"yes": sorted(spelled & cells.YES), "no": sorted(spelled & cells.NO)}
        readings = (f"{listed(found)} as {answer}" for answer, found in words.items() if found)
        source.note(f"read {' and '.join(readings)}.")
    rows, data = [], []
    for column, answer in zip(columns, answers, strict=True):
        dense = np.fromiter(map(answer.__getitem__, column.cells), np.float32, len(records))
        rows.append(np.flatnonzero(dense).astype(np.int32))
        data.append(dense[rows[-1]])
    ends = np.cumsum([0, *map(len, rows)], dtype=np.int32)
    parts = (np.concatenate(data), np.concatenate(rows), ends)
    return sparse.csc_array(parts, shape=(len(records), len(columns))).tocsr()


def binarize(source: Source, values: np.ndarray, coding: Coding) -> np.ndarray:
    """The stored values of a sparse matrix as 1, 0 and NaN."""
    if coding.yes_values:
        wanted = [value for value in map(meaning, coding.yes_values) if not isinstance(value, str)]
        is_yes = np.isin(values, wanted)
        if 0 in wanted or not is_yes.any():
            raise source.error("--yes-value must be one of the non-zero numbers in the matrix.")
    else:
        if (coding.threshold or 0) < 0:
            raise source.error("a --threshold below 0 would fill in the whole sparse matrix.")
        is_yes = values > (coding.threshold or 0)
        if not coding.is_given and (values > 1).any():
            source.note(f"read counts above 0 as yes (the largest is {np.nanmax(values):g}).")
    return np.where(np.isnan(values), np.nan, is_yes).astype(np.float32)


def is_not_count(values: np.ndarray) -> np.ndarray:
    return (values < 0) | np.isinf(values) | (np.floor(values) < values)


def _answers(source: Source, records: Records, column: Column, coding: Coding) -> dict[str, float]:
    """1, 0 or NaN for each distinct cell. Yes and no keep their meaning under a rule for others."""
    wanted = set(map(_spelling, coding.yes_values))
    is_numeric_rule = any(isinstance(value, float) for value in wanted)
    has_wanted = bool(wanted) and not wanted.isdisjoint(column.spellings)
    answers = {}
    for cell, value in column.meanings.items():
        spelling = _spelling(cell)
        number = spelling if isinstance(spelling, float) else None
        if has_wanted and spelling in wanted:
            answers[cell] = 1.0
        elif spelling in cells.MISSING:
            answers[cell] = math.nan
        elif has_wanted or (is_numeric_rule and number is not None):
            answers[cell] = 0.0
        elif number is None and not isinstance(value, str):
            answers[cell] = value
        elif wanted and number is None:
            answers[cell] = 0.0
        elif number is not None and coding.threshold is not None:
            answers[cell] = float(number > coding.threshold)
        elif number is not None and number >= 0 and number.is_integer():
            answers[cell] = float(number > 0)
        else:
            raise source.error(
                f"{records.where(column.cells.index(cell))} has {quoted(cell)} under "
                f"{quoted(column.name)}, which is not yes, no or a count. {_CODING_FLAGS}, or "
                "leave the column out with --ignore-column."
            )
    return answers


def _without_answers(source: Source, columns: list[Column], coding: Coding) -> list[Column]:
    """The columns that are not in the coding that the yes values belong to."""
    wanted = set(map(_spelling, coding.yes_values))
    answers: set[float | str] = set()
    for column in columns:
        if column.spellings & wanted and len(column.spellings) <= _MOST_ANSWERS:
            answers |= column.spellings
    if not answers:
        raise source.error(f"no column of answers has the --yes-value {listed(coding.yes_values)}.")
    source.note(f"read {listed(coding.yes_values)} as yes, and the other answers as no.")
    answers |= cells.YES | cells.NO | cells.MISSING
    if all(isinstance(value, str) for value in wanted):
        answers |= {0, 1}
    return [column for column in columns if not column.spellings <= answers]


def _spelling(cell: str) -> float | str:
    """A number, or else the plain word."""
    value = cells.plain(cell)
    number = cells.as_number(value)
    return value if number is None else number


def _without(
    source: Source, columns: list[Column], unwanted: list[Column], reason: str
) -> list[Column]:
    names = [column.name for column in unwanted]
    if names:
        each = ", each" if len(names) > 1 else ""
        what = f"{counted(len(names), 'column')} out of the fit ({listed(names)})"
        source.note(f"left {what}{each} {reason}.")
    dropped = set(names)
    return [column for column in columns if column.name not in dropped]


def _coding_error(source: Source, column: Column) -> ValueError:
    values = ", ".join(f"{number:g}" for number in sorted(column.numbers)[:5])
    return source.error(
        f"{quoted(column.name)} holds {values} and never 0, so it is unclear what means yes. "
        f"{_CODING_FLAGS}, or set the column aside with --label-column or --ignore-column."
    )
