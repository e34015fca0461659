"""Cells to yes, no and missing, saying what was assumed."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse

from .._wording import listed, quoted
from . import cells
from .columns import CODING_FLAGS, OR_CATEGORICAL, Column, meaning, spelling
from .options import Coding
from .records import Records
from .source import Source

_SKIP_CODE = re.compile(r"9*[7-9]|9+[56]|([5-8])\1+")  # 9, 98, 999, 88 and their like
_CODE_GAP = 5  # how many times the largest ordinary value a code must exceed
_COLUMNS_OF_A_CODE = 3

Answers = dict[str, float]  # 1, 0 or NaN for each distinct cell of a column


def to_matrix(
    source: Source, records: Records, columns: list[Column], coding: Coding, *, is_fit: bool
) -> tuple[sparse.csr_array, Coding]:
    """Ones for yes and stored NaN for missing, and the coding with what a fit has settled."""
    if coding.yes_values:
        coding = _with_answers(source, columns, coding, is_fit=is_fit)
    if not coding.yes_values and (coding.cross_is_no or _has_checks_and_crosses(columns)):
        coding = replace(coding, cross_is_no=True)
    answers = [_answers(source, records, column, coding) for column in columns]
    _check_large_numbers(source, records, columns, coding, is_fit=is_fit)
    _note_words(source, columns, answers, coding)
    is_box = _tick_boxes(columns, answers) if is_fit else _known_boxes(columns, answers, coding)
    emptied = []
    for column, answer, box in zip(columns, answers, is_box, strict=True):
        if box and "" in column.spellings:
            emptied.append(column.name)
            answer.update({cell: 0.0 for cell in answer if column.spelled[cell] == ""})
    if emptied:
        source.note(
            f"no cell says no under {listed(emptied, 3)}, so the empty cells were read as no. If "
            "they are unanswered, pass --missing-value ''."
        )
    rows, data = [], []
    for column, answer in zip(columns, answers, strict=True):
        dense = np.fromiter(map(answer.__getitem__, column.cells), np.float32, len(records))
        rows.append(np.flatnonzero(dense).astype(np.int32))
        data.append(dense[rows[-1]])
    ends = np.cumsum([0, *map(len, rows)], dtype=np.int32)
    parts = (np.concatenate(data), np.concatenate(rows), ends)
    X = sparse.csc_array(parts, shape=(len(records), len(columns))).tocsr()
    boxes = [position for position, box in enumerate(is_box) if box]
    return X, replace(coding, tick_boxes=boxes)


def binarize(source: Source, values: np.ndarray, coding: Coding) -> np.ndarray:
    """The stored values of a sparse matrix as 1, 0 and NaN."""
    if coding.yes_values:
        wanted = numbers_among(coding.yes_values)
        is_yes = np.isin(values, wanted)
        if 0 in wanted or not is_yes.any():
            raise source.error("--yes-value must be one of the non-zero numbers in the matrix.")
    else:
        if (coding.threshold or 0) < 0:
            raise source.error("a --threshold below 0 would fill in the whole sparse matrix.")
        is_yes = values > (coding.threshold or 0)
        if not coding.is_given and (values > 1).any():
            source.note(
                f"read counts above 0 as yes (the largest is {np.nanmax(values):g}). For a code "
                "that means no answer, pass --missing-value."
            )
    return np.where(np.isnan(values), np.nan, is_yes).astype(np.float32)


def numbers_among(values: Sequence[str]) -> list[float]:
    return [value for value in map(meaning, map(spelling, values)) if not isinstance(value, str)]


def is_not_count(values: np.ndarray) -> np.ndarray:
    return (values < 0) | np.isinf(values) | (np.floor(values) < values)


def _with_answers(source: Source, columns: list[Column], coding: Coding, *, is_fit: bool) -> Coding:
    """A fit's yes values would turn rows that come in another coding into nothing but no."""
    found = set().union(*(column.spellings for column in columns)) - cells.MISSING
    answers = sorted(map(cells.cell_text, found))
    if is_fit:
        return replace(coding, answers=answers)
    new = [answer for answer in answers if answer not in coding.answers] if coding.answers else []
    if new and all(column.is_binary for column in columns):
        source.note(
            f"read plain yes and no, and not the fit's {listed(coding.yes_values)} for yes."
        )
        return replace(coding, yes_values=())
    if new:
        source.note(f"the fit never saw {listed(new)}; see --yes-value and --missing-value.")
    return coding


def _answers(source: Source, records: Records, column: Column, coding: Coding) -> Answers:
    """Yes and no keep their meaning under a rule for other values."""
    wanted = set(map(spelling, coding.yes_values))
    is_numeric_rule = any(isinstance(value, float) for value in wanted)
    has_wanted = not wanted.isdisjoint(column.spellings)
    answers = {}
    for cell, value in column.meanings.items():
        spelled = column.spelled[cell]
        number = spelled if isinstance(spelled, float) else None
        if spelled in wanted:
            answers[cell] = 1.0
        elif spelled in cells.MISSING:
            answers[cell] = math.nan
        elif has_wanted or (is_numeric_rule and number is not None):
            answers[cell] = 0.0
        elif number is None and not isinstance(value, str):
            answers[cell] = 0.0 if coding.cross_is_no and spelled in cells.CROSSES else value
        elif wanted and number is None:
            answers[cell] = 0.0
        elif number is not None and coding.threshold is not None:
            answers[cell] = float(number > coding.threshold)
        elif number is not None and number >= 0 and number.is_integer():
            answers[cell] = float(number > 0)
        else:
            raise source.error(
                f"{_where(records, column, cell)}, which is not yes, no or a count. If it means no "
                f"answer, name it with --missing-value. {CODING_FLAGS}, or leave the column out "
                f"with --ignore-column. {OR_CATEGORICAL}"
            )
    return answers


def _where(records: Records, column: Column, cell: str) -> str:
    place = records.where(column.cells.index(cell))
    return f"{place} has {quoted(cell)} under {quoted(column.name)}"


def _has_checks_and_crosses(columns: list[Column]) -> bool:
    """A cross says no beside another mark; a typed x only if it is commoner than an empty cell."""
    both = [
        column
        for column in columns
        if column.spellings & cells.CROSSES
        and column.numbers == {1}
        and column.spellings - cells.CROSSES - cells.MISSING
    ]
    if any(column.spellings & cells.CROSSES - {"x"} for column in both):
        return True
    n_crosses = sum(column.count(cells.CROSSES.__contains__) for column in both)
    return n_crosses > sum(column.count({""}.__contains__) for column in both)


def _tick_boxes(columns: list[Column], answers: list[Answers]) -> list[bool]:
    """Which columns leave a cell empty to say no: those that only ever say yes.

    The exception is a question that all who answered agree on. Most columns with its word for yes
    then do say no, and have about as many gaps.
    """
    by_mark: dict[float | str, list[int]] = {}
    for position, (column, answer) in enumerate(zip(columns, answers, strict=True)):
        for mark in {column.spelled[cell] for cell in answer if answer[cell] == 1}:
            by_mark.setdefault(mark, []).append(position)
    says_no = [0 in answer.values() for answer in answers]
    gaps = [column.count(cells.MISSING.__contains__) for column in columns]
    is_box = [False] * len(columns)
    for alike in by_mark.values():
        usual_gaps = [gaps[position] for position in alike if says_no[position]]
        most_gaps = 2 * max(usual_gaps) if 2 * len(usual_gaps) > len(alike) else -1
        for position in alike:
            is_box[position] = not says_no[position] and gaps[position] > most_gaps
    # A column with no answer at all goes with the majority.
    are_mostly_boxes = sum(is_box) > sum(says_no)
    return [
        box or (are_mostly_boxes and n_gaps == len(column.cells))
        for column, box, n_gaps in zip(columns, is_box, gaps, strict=True)
    ]


def _known_boxes(columns: list[Column], answers: list[Answers], coding: Coding) -> list[bool]:
    """A few new rows cannot show which columns only say yes, so the fit's choice stands."""
    values = {value for answer in answers for value in answer.values()}
    are_all_boxes = 0 not in values and 1 in values and not coding.empty_is_missing
    known = set(coding.tick_boxes)
    return [are_all_boxes or position in known for position in range(len(columns))]


def _check_large_numbers(
    source: Source, records: Records, columns: list[Column], coding: Coding, *, is_fit: bool
) -> None:
    """Numbers above 1 are counts, unless they look like a survey's codes for no answer.

    Among a few new rows, any count can look so.
    """
    if coding.yes_values:
        return
    numbers = {number for column in columns for number in column.numbers}
    codes = {number for number in numbers if _SKIP_CODE.fullmatch(cells.cell_text(number))}
    codes = {code for code in codes if _stands_out(code, codes, columns)}
    if codes:
        column = next(column for column in columns if column.numbers & codes)
        cell = next(cell for cell, value in column.meanings.items() if value in codes)
        problem = f"{_where(records, column, cell)}, which looks like a code for no answer."
        flags = " ".join(f"--missing-value {code:g}" for code in sorted(codes))
        if is_fit and coding.threshold is None:
            raise source.error(f"{problem} If so, pass {flags}; for a count, pass --threshold 0.")
        source.note(f"{problem} If so, pass {flags}.")
    elif coding.threshold is None and max(numbers, default=0) > 1:
        counts = (column.name for column in columns if max(column.numbers, default=0) > 1)
        source.note(
            f"read counts above 0 as yes in {listed(counts, 3)} (the largest is {max(numbers):g}). "
            "If they are codes for answers, use dlda categorical or --missing-value."
        )


def _stands_out(code: float, codes: set[float], columns: list[Column]) -> bool:
    """From the other numbers in its columns if it has several, and else from the whole table's."""
    own = [column for column in columns if code in column.numbers]
    judged = own if len(own) >= _COLUMNS_OF_A_CODE else columns
    ordinary = max(set().union(*(column.numbers for column in judged)) - codes, default=0)
    return bool(ordinary) and code > _CODE_GAP * ordinary


def _note_words(
    source: Source, columns: list[Column], answers: list[Answers], coding: Coding
) -> None:
    words: dict[float, set[str]] = {1: set(), 0: set()}
    for column, answer in zip(columns, answers, strict=True):
        for cell, value in answer.items():
            if value in words and isinstance(column.spelled[cell], str):
                words[value].add(cells.plain(cell))
    readings = [
        f"{listed(sorted(found))} as {name}"
        for name, found in zip(("yes", "no"), words.values(), strict=True)
        if found
    ]
    if readings and not coding.yes_values:
        source.note(f"read {' and '.join(readings)}.")
