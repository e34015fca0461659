"""Which columns of a table hold yes and no, and their cells as yes, no and missing."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from .._wording import listed, named
from . import cells
from .columns import MOST_ANSWERS, Column, Value, meaning, spelling
from .options import Coding
from .source import InputError, Source
from .tables import leave_out, weight_like

CODING_FLAGS = "Say what means yes with --yes-value or --threshold"
OR_CATEGORICAL = "For items with more than two answers, use dlda categorical."
_SKIP_CODE = re.compile(r"9*[7-9]|9+[56]|([5-8])\1+")  # 9, 98, 999, 88 and their like
_CODE_GAP = 5  # how many times the largest ordinary value a code must exceed
_COLUMNS_OF_A_CODE = 3
_CHECKS = cells.YES - cells.CROSSES | {1}

Answers = dict[str, Value]  # 1, 0, NaN or an unknown word, for each distinct cell of a column


def choose_features(source: Source, coding: Coding, columns: list[Column]) -> list[Column]:
    """The columns to fit: not those that hold identifiers, text or numbers of another kind."""
    reasons = {column.name: "as identifiers" for column in columns if column.is_id}
    for column in (c for c in columns if len(c.counts) == 1 and len(c.cells) > MOST_ANSWERS):
        if column.spellings <= cells.YES:  # such as consent
            reasons[column.name] = "as the same in every row"
    rest = [column for column in columns if column.name not in reasons]
    weights = weight_like(rest)
    # Beside word counts, "weight" is one more word.
    if all(len(column.numbers) <= 2 or column.name in weights for column in rest):
        reasons |= dict.fromkeys(weights, "by name (--weight-column weighs the rows by it)")
    rest = [column for column in rest if column.name not in reasons]
    if coding.yes_values:
        answers = _answers_beside(source, rest, coding)
        reasons |= {c.name: "as having other answers" for c in rest if c.spellings - answers}
    elif len(text := list(filter(_is_text, rest))) == len(rest) > 0:
        raise source.error(
            f"no column holds yes or no; {named([text[-1].name])} has "
            f"{listed(text[-1].counts, 3)}. Say what means yes with --yes-value, or pass --format "
            f"baskets for lists of items or --format pairs for a list of rows and features. "
            f"{OR_CATEGORICAL}"
        )
    else:
        why = "as text (--yes-value names what means yes; dlda categorical takes any answers)"
        reasons |= {column.name: why for column in text}
    rest = [column for column in rest if column.name not in reasons]
    if not coding.is_given:
        why = "as amounts (--label-column, --weight-column or --covariate can use them)"
        reasons |= {column.name: why for column in _amounts_among(source, rest)}
    if kept := leave_out(source, columns, reasons):
        return kept
    raise source.error("no column is left that holds yes or no.")


def to_matrix(source: Source, columns: list[Column], coding: Coding) -> tuple[Any, Coding]:
    """Ones for yes and stored NaN for missing, and the coding with what a fit has settled."""
    if coding.yes_values:
        found = {cells.cell_text(v) for column in columns for v in column.spellings - cells.MISSING}
        # A fit's yes values would turn rows that come in another coding into nothing but no.
        if coding.answers and (new := sorted(found - set(coding.answers))):
            raise source.error(
                f"the fit never saw {listed(new)}. If that means no answer, name it with "
                "--missing-value. Otherwise say again what means yes, with --yes-value."
            )
        coding = replace(coding, answers=sorted(found))
    elif _has_checks_and_crosses(columns):
        coding = replace(coding, cross_is_no=True)
        source.note("read a cross beside a check mark as no.")
    if source.known and not (coding.is_given or any(0 in column.numbers for column in columns)):
        for column in filter(_is_never_zero, columns):
            raise _coding_error(source, column)
    answers = [_answers(column, coding) for column in columns]
    coding = _with_tick_boxes(source, columns, answers, coding)
    rows, data = [], []
    for column, answer in zip(columns, answers, strict=True):
        for cell in (cell for cell, value in answer.items() if isinstance(value, str)):
            raise source.error(
                f"{column.where(cell)}, which is not yes, no or a count. If it means no answer, "
                f"name it with --missing-value. {CODING_FLAGS}, or leave the column out with "
                f"--ignore-column. {OR_CATEGORICAL}"
            )
        dense = np.fromiter(map(answer.__getitem__, column.cells), np.float32, len(column.cells))
        rows.append(np.flatnonzero(dense).astype(np.int32))
        data.append(dense[rows[-1]])
    if not coding.yes_values:
        coding = _with_counts(source, columns, coding)
    ends = np.cumsum([0, *map(len, rows)], dtype=np.int32)
    parts = (np.concatenate(data), np.concatenate(rows), ends)
    return sparse.csc_array(parts, shape=(len(dense), len(columns))).tocsr(), coding


def numbers_among(values: Sequence[str]) -> list[float]:
    return [value for value in map(meaning, map(spelling, values)) if not isinstance(value, str)]


def _is_text(column: Column) -> bool:
    """Whether it is mostly words, as against yes and no with a slip or one more answer."""
    if column.spellings - cells.MISSING == {"m", "f"}:
        return True
    if not column.words or (1 in column.numbers and len(column.words) <= len(column.numbers)):
        return False
    n_numbers = column.count(lambda value: meaning(value) in column.numbers)
    return column.count(column.words.__contains__) > n_numbers


def _is_never_zero(column: Column) -> bool:
    """Whether "above 0 is yes" would wipe out the differences in it."""
    return not column.words and bool(column.numbers - {1}) and min(column.numbers) > 0


def _amounts_among(source: Source, columns: list[Column]) -> list[Column]:
    """Ages, codes or class numbers, beside yes and no."""
    found = list(filter(_is_never_zero, columns))
    has_counts = any(0 in column.numbers and max(column.numbers) > 1 for column in columns)
    for column in found:
        if 2 * len(found) > len(columns) or (column.numbers == {1, 2} and not has_counts):
            raise _coding_error(source, column)
    odd = [column for column in columns if not column.is_binary and column not in found]
    if len(odd) == 1 < len(columns) - len(found) and not odd[0].words:
        n_large = odd[0].count(lambda value: isinstance(value, float) and value > 1)
        found += odd if 2 * n_large > len(odd[0].cells) else []
    return found


def _coding_error(source: Source, column: Column) -> InputError:
    values = ", ".join(f"{number:g}" for number in sorted(column.numbers)[:5])
    return source.error(
        f"{named([column.name])} holds {values} and never 0, so it is unclear what means yes. "
        f"{CODING_FLAGS}, or set it aside with --ignore-column or --label-column. {OR_CATEGORICAL} "
        "For lists of item numbers, pass --format baskets or pairs."
    )


def _answers_beside(source: Source, columns: list[Column], coding: Coding) -> set[Value]:
    """Every value of the coding that the yes values belong to."""
    wanted = set(map(spelling, coding.yes_values))
    coded = (c.spellings for c in columns if c.spellings & wanted)
    answers = set[Value]().union(*(found for found in coded if len(found) <= MOST_ANSWERS))
    if not answers:
        raise source.error(f"no column of answers has the --yes-value {listed(coding.yes_values)}.")
    others = sorted(map(cells.cell_text, answers - wanted - cells.MISSING))
    advice = " For an answer that means neither, pass --missing-value." if len(others) > 1 else ""
    as_no = f", and {listed(others)} as no" if others else ""
    source.note(f"read {listed(coding.yes_values)} as yes{as_no}.{advice}")
    is_worded = all(isinstance(value, str) for value in wanted)
    return answers | cells.YES | cells.NO | cells.MISSING | ({0, 1} if is_worded else set())


def _answers(column: Column, coding: Coding) -> Answers:
    """Yes and no keep their meaning under a rule for other values."""
    wanted = set(map(spelling, coding.yes_values))
    has_wanted = not wanted.isdisjoint(column.spellings)
    is_numeric_rule = any(isinstance(value, float) for value in wanted)

    def answer(spelled: Value) -> Value:
        value = meaning(spelled)
        if spelled in wanted or spelled in cells.MISSING:
            return 1.0 if spelled in wanted else math.nan
        if has_wanted or (wanted and isinstance(value, str)):
            return 0.0
        if isinstance(spelled, str):
            return 0.0 if coding.cross_is_no and spelled in cells.CROSSES else value
        if is_numeric_rule or coding.threshold is not None:
            return float(coding.threshold is not None and spelled > coding.threshold)
        return float(spelled > 0) if spelled >= 0 and spelled.is_integer() else str(spelled)

    return {cell: answer(spelled) for cell, spelled in column.spelled.items()}


def _has_checks_and_crosses(columns: list[Column]) -> bool:
    """A cross says no beside another mark; a typed x only if it is commoner than a gap."""
    crossed = (column for column in columns if column.spellings & cells.CROSSES)
    both = [c for c in crossed if c.numbers == {1} and c.spellings & _CHECKS]
    if any(column.spellings & cells.CROSSES - {"x"} for column in both):
        return True
    n_crosses = sum(column.count(cells.CROSSES.__contains__) for column in both)
    return n_crosses > sum(column.count(cells.MISSING.__contains__) for column in both)


def _with_tick_boxes(
    source: Source, columns: list[Column], answers: list[Answers], coding: Coding
) -> Coding:
    """A column that never says no has its other mark as no, which goes into its `answers`."""
    if source.known:  # a few new rows cannot show which columns only say yes, as the fit's did
        values = {value for answer in answers for value in answer.values()}
        are_all = 0 not in values and 1 in values and not coding.empty_is_missing
        boxes = list(range(len(columns)) if are_all else coding.tick_boxes)
        used = set(coding.no_marks or [""])
    else:
        boxes = _tick_boxes(columns, answers)
        marks = (columns[p].other_mark({c for c, v in answers[p].items() if v == 1}) for p in boxes)
        used = {mark for mark in marks if mark is not None}
    for position in boxes:
        answers[position] |= {c: 0.0 for c, v in columns[position].spelled.items() if v in used}
    if found := sorted(used & set[Value]().union(*(columns[p].spellings for p in boxes))):
        what = "the empty cells were" if found == [""] else f"{listed(found)} was"
        source.note(
            f"no cell says no under {listed((columns[p].name for p in boxes), 3)}, so {what} read "
            f"as no. If that means no answer, pass --missing-value {listed(found[:1])}."
        )
    return replace(coding, tick_boxes=boxes, no_marks=sorted(used))


def _tick_boxes(columns: list[Column], answers: list[Answers]) -> list[int]:
    """The columns that only ever say yes.

    The exception is a question that all who answered agree on. Most columns with its word for yes
    then do say no, and have about as many gaps.
    """
    by_mark: dict[Value, list[int]] = {}
    for position, (column, answer) in enumerate(zip(columns, answers, strict=True)):
        for mark in {column.spelled[cell] for cell in answer if answer[cell] == 1}:
            by_mark.setdefault(mark, []).append(position)
    says_no = [0 in answer.values() for answer in answers]
    gaps = [column.count(cells.MISSING.__contains__) for column in columns]
    boxes: set[int] = set()
    for alike in by_mark.values():
        usual_gaps = [gaps[position] for position in alike if says_no[position]]
        most_gaps = 2 * max(usual_gaps) if 2 * len(usual_gaps) > len(alike) else -1
        boxes.update(p for p in alike if not says_no[p] and gaps[p] > most_gaps)
    if len(boxes) > sum(says_no):  # a column with no answer at all goes with the majority
        boxes.update(p for p, column in enumerate(columns) if gaps[p] == len(column.cells))
    return sorted(boxes)


def _with_counts(source: Source, columns: list[Column], coding: Coding) -> Coding:
    """Numbers above 1 are counts, unless they look like a survey's codes for no answer."""
    numbers = {number for column in columns for number in column.numbers}
    suspects = {number for number in numbers if _SKIP_CODE.fullmatch(cells.cell_text(number))}

    def stands_out(code: float) -> bool:
        """From the other numbers in its columns if it has several, and else from the table's."""
        own = [column for column in columns if code in column.numbers]
        judged = own if len(own) >= _COLUMNS_OF_A_CODE else columns
        ordinary = set[float]().union(*(column.numbers for column in judged)) - suspects
        return code > _CODE_GAP * max([coding.largest, *ordinary])

    if codes := sorted(filter(stands_out, suspects)):
        column = next(column for column in columns if codes[0] in column.numbers)
        cell = next(cell for cell, value in column.meanings.items() if value == codes[0])
        flags = " ".join(f"--missing-value {code:g}" for code in codes)
        problem = f"{column.where(cell)}, which may be a code for no answer. If so, pass {flags}"
        if coding.threshold is None or source.known:
            raise source.error(f"{problem}; for a count, pass --threshold 0.")
        source.note(f"{problem}.")
    elif coding.threshold is None and max(numbers, default=0) > 1:
        counts = (column.name for column in columns if max(column.numbers, default=0) > 1)
        source.note(
            f"read counts above 0 as yes in {listed(counts, 3)} (the largest is {max(numbers):g}). "
            "If they are codes for answers, use dlda categorical or --missing-value."
        )
    return replace(coding, largest=max([1, *filter(math.isfinite, numbers)]))
