"""A table of items with any number of answers, as words or codes."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from .._wording import counted, listed, quoted
from .columns import Column, without_ids_and_weights
from .formats import detect_format, read_records
from .options import TABLE_FORMATS, Coding, ReadOptions, Roles
from .source import Source
from .tables import ItemTable, answers_of, is_by_position, item_table, match_features, set_aside

EMPTY = "(empty)"


def read_categorical(
    path: str | Path,
    options: ReadOptions | None = None,
    *,
    roles: Roles | None = None,
    coding: Coding | None = None,
    known: Mapping[str, Sequence[str]] | None = None,
) -> ItemTable:
    """With the answers `known` to a fitted model, the result has its items, spelled its way."""
    source, coding = Source(path, options), coding or Coding()
    format = detect_format(source, for_texts=False)
    if format not in TABLE_FORMATS:
        raise source.error(
            f"this is not a table of answers ({format}). Try dlda binary or cluster."
        )
    records = read_records(source, format, for_texts=False)
    features = None if known is None else list(known)
    names, roles = set_aside(source, list(records.columns), roles or Roles(), features)
    columns = {name: Column(name, records.columns[name], coding) for name in names}
    if features is None or (len(names) > len(features) and is_by_position(names, features)):
        items = without_ids_and_weights(source, list(columns.values()), has_answers=True)
        names = [column.name for column in items]
    if features is not None:
        names = match_features(source, names, features)
    if not names:
        raise source.error("no column is left that holds answers.")
    records.refuse_formulas(source, names)
    X = {
        feature: answers_of(columns[name], known[feature] if known else ())
        for feature, name in zip(features or names, names, strict=True)
    }
    # With one answer and gaps alone, an item would say nothing.
    boxes = [
        feature
        for feature, name in zip(X, names, strict=True)
        if (EMPTY in known[feature] if known else _is_tick_box(columns[name], X[feature]))
    ]
    for feature, name in zip(X, names, strict=True):
        if feature in boxes:
            spelled = map(columns[name].spelled.get, columns[name].cells)
            X[feature] = [EMPTY if s == "" else a for s, a in zip(spelled, X[feature], strict=True)]
    if boxes:
        source.note(
            f"under {listed(boxes, 3)} there is only one answer, so an empty cell is another. If "
            "it is unanswered, pass --missing-value ''."
        )
    _note_changes(source, [columns[name] for name in names], list(X.values()))
    return item_table(source, X, list(X), records, roles, coding)


def _note_changes(source: Source, columns: list[Column], items: list[list[str]]) -> None:
    """Which cells were taken for missing, and which words for another spelling."""
    gaps: set[str] = set()
    respelled: set[str] = set()
    for column, answers in zip(columns, items, strict=True):
        for cell, answer in set(zip(column.cells, answers, strict=True)):
            if not answer:
                gaps.add(cell.strip())
            elif cell.strip() not in ("", answer) and isinstance(column.spelled[cell], str):
                respelled.add(f"{quoted(cell.strip())} as {quoted(answer)}")
    if respelled:
        source.note(f"read {', '.join(sorted(respelled)[:3])}.")
    if gaps:
        n_cells = counted(sum(answers.count("") for answers in items), "cell")
        source.note(f"read {n_cells} ({listed(sorted(gaps))}) as missing; see --missing-value.")


def _is_tick_box(column: Column, answers: list[str]) -> bool:
    return "" in column.spellings and len(set(answers) - {""}) == 1
