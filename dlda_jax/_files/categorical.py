"""A table of items with any number of answers, as words or codes, or with amounts."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from .._wording import counted, listed, named
from . import cells, tables
from .columns import MOST_ANSWERS, Column
from .formats import detect_format, read_records
from .options import TABLE_FORMATS, Coding, ReadOptions, Roles
from .source import Source

EMPTY = "(empty)"
_MOST_CODES = 60  # more whole numbers than this are ages or amounts
_POINTS = 7  # of the longest usual scale


def read_categorical(
    path: str | Path,
    options: ReadOptions | None = None,
    *,
    roles: Roles | None = None,
    coding: Coding | None = None,
    known: Mapping[str, Sequence[str] | None] | None = None,
) -> tables.ItemTable:
    """With the answers `known` to a fitted model, the result has its items, spelled its way.

    An item of the model that holds amounts has None for its answers.
    """
    source, coding = Source(path, options, known or ()), coding or Coding()
    format = detect_format(source, for_texts=False)
    if format not in TABLE_FORMATS:
        raise source.error(f"this is not a table of answers ({format}). Try binary or cluster.")
    records = read_records(source, format)
    names, roles = tables.set_aside(source, list(records.columns), roles or Roles())
    columns = [Column(name, records, coding) for name in names]
    columns = tables.item_columns(source, columns, partial(_choose_items, source, roles))
    names = [column.name for column in columns]
    X: dict[str, tables.Values] = {}
    boxes, changes = [], Counter[tuple[str, str]]()
    for feature, column in zip(known or names, columns, strict=True):
        seen, family = known[feature] if known else (), roles.families.get(column.name)
        if seen is None or family in ("gaussian", "poisson"):
            X[feature] = _amounts(source, column, family)
            continue
        answers = column.answers(seen)
        # With one answer and gaps alone, an item would say nothing.
        is_box = EMPTY in seen if known else len(set(answers) - {""}) == 1
        if is_box and (mark := _mark_for_no(column, answers)) is not None:
            boxes.append(feature)
            pairs = zip(column.cells, answers, strict=True)
            answers = [EMPTY if column.spelled[cell] == mark else a for cell, a in pairs]
        X[feature] = answers
        changes.update(zip(map(str.strip, column.cells), answers, strict=True))
    if boxes:
        source.note(
            f"under {listed(boxes, 3)} there is only one answer, so a cell without it is another. "
            "If it is unanswered, name it with --missing-value, such as ''."
        )
    _note_changes(source, changes)
    return tables.item_table(source, X, names, records, roles, coding)


def _choose_items(source: Source, roles: Roles, columns: list[Column]) -> list[Column]:
    weights = tables.weight_like(columns)
    uses = Counter(value for column in columns for value in column.words)

    def reason_for(column: Column) -> str:
        answers = column.spellings - (cells.MISSING - {"none"})
        n_given, n_rows = column.count(answers.__contains__), len(column.cells)
        is_varied = 2 * len(answers) > n_given
        if column.name in roles.families:
            return ""
        # "Party ID" has a few answers, which recur.
        if column.is_id and len(answers) > min(MOST_ANSWERS, n_rows // 4):
            return "as identifiers"
        if column.name in weights:
            return "by name (--weight-column weighs the rows by it)"
        if not answers or (len(column.counts) == 1 and n_rows > MOST_ANSWERS):
            return "as empty or the same in every row"
        if column.has_dates_or_addresses:
            return "as dates or addresses"
        if len(column.words) > len(column.numbers):
            # A question that few were asked still has the answers of the others.
            is_own = len(answers) > MOST_ANSWERS or all(uses[word] == 1 for word in column.words)
            is_free = is_varied and is_own and n_rows > MOST_ANSWERS and len(answers) > 1
            return "as names or free text" if is_free else ""
        is_fine = len(answers) > _MOST_CODES or any(number % 1 for number in column.numbers)
        if len(answers) > MOST_ANSWERS and (is_varied or is_fine):
            return "as measurements (--family COLUMN=gaussian fits them)"
        return ""

    items = tables.leave_out(source, columns, {c.name: reason_for(c) for c in columns})
    if not items:
        raise source.error("no column holds answers that recur. For texts, use dlda cluster.")
    coded = (column for column in items if column.name not in roles.families and not column.words)
    if counts := [c.name for c in coded if len(c.numbers) > (3 if 0 in c.numbers else _POINTS)]:
        source.note(
            f"each number under {named(counts)} is an answer of its own, in no order. For a count "
            "pass --family COLUMN=poisson, and for a scale --family COLUMN=ordinal."
        )
    return items


def _amounts(source: Source, column: Column, family: str | None) -> np.ndarray:
    rule = "it is fitted as a number. If that means no answer, name it with --missing-value"
    amounts = column.amounts(source, rule)
    if family == "poisson" and (is_bad := (amounts < 0) | (amounts % 1 > 0)).any():
        cell = column.cells[is_bad.argmax()]
        raise source.error(f"{column.where(cell)}, which is not a count; see --missing-value.")
    return amounts


def _mark_for_no(column: Column, answers: list[str]) -> str | None:
    """What a tick box holds where it is not ticked. Beside a word, N/A is a gap."""
    ticks = {cell for cell, answer in zip(column.cells, answers, strict=True) if answer}
    mark = column.other_mark(ticks)
    return mark if mark in ("", "-") or column.is_binary else None


def _note_changes(source: Source, changes: Counter[tuple[str, str]]) -> None:
    """Which cells were taken for missing, and which words for another spelling."""
    if respelled := sorted(c for c, answer in changes if answer not in ("", c, EMPTY)):
        source.note(f"read {listed(respelled, 3)} as other spellings of the same answers.")
    if gaps := {cell: n for (cell, answer), n in sorted(changes.items()) if not answer}:
        n_cells = counted(sum(gaps.values()), "cell")
        source.note(f"read {n_cells} ({listed(gaps)}) as missing; see --missing-value.")
