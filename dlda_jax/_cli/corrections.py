"""The user's corrections, from a clusters.csv in which names were changed."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple
from unicodedata import normalize

import numpy as np

from .._files import cells
from .._files.formats import detect_format, read_records
from .._files.records import Records, match_column
from .._files.source import Source
from .._files.texts import Texts
from .._wording import quoted

# A cell may have been cut to what a spreadsheet holds.
_COMPARED_LETTERS = 1_000


class Changes(NamedTuple):
    """Clusters by row, from 0; and names for the clusters whose every row got one new name."""

    corrections: dict[int, int | str]
    renames: dict[int, str]


def read_corrections(path: str, read: Texts, labels: np.ndarray, names: list[str]) -> Changes:
    """`labels` are the model's clusters for the texts. Rows may be sorted, or left out."""
    source = Source(path, None, ("row", "name"))
    records = read_records(source, detect_format(source, for_texts=True), for_texts=True)
    rows, given = (_column(source, records, name) for name in ("row", "name"))

    def ours(name: str) -> Sequence[str] | None:
        """Not a column of the texts' own, which clusters.csv copies."""
        is_own = match_column(list(read.records.columns), name) is not None
        return None if is_own else records.columns.get(match_column([*records.columns], name) or "")

    numbers, checked = records.columns.get("cluster") or ours("cluster"), ours("checked")
    by_shown = {_shown(name): name for name in names}
    corrections: dict[int, int | str] = {}
    seen: set[int] = set()
    for at, cell in enumerate(rows):
        row = _whole(cell) - 1
        if not 0 <= row < len(labels) or row in seen:
            problem = "comes twice" if row in seen else f"is none of the {len(labels):,} texts'"
            raise source.error(f"{records.where(at)}: the row {quoted(cell)} {problem}.")
        seen.add(row)
        now, name = int(labels[row]), by_shown.get(_shown(given[at]), given[at].strip())
        number = now if numbers is None or not numbers[at].strip() else _whole(numbers[at])
        is_renamed = name != (names[now] if now >= 0 else "")
        is_checked = checked and cells.plain(checked[at]) not in {"", *cells.NO}
        if not (is_renamed or number != now or (is_checked and now >= 0)):
            continue
        _check_text(source, records, at, read, row)
        if not name and number == now:
            raise source.error(f"{records.where(at)} has no name. Give it a cluster's name.")
        is_other = 0 <= number < len(names) and (not is_renamed or name in ("", names[number]))
        if number != now and not is_other:
            raise source.error(
                f"{records.where(at)} has the cluster {numbers and numbers[at]} and the name "
                f"{quoted(name)}, but the model has that text in cluster {now}. Change only names, "
                "in the clusters.csv that was written with this model."
            )
        corrections[row] = name if is_renamed and number == now else number
    if not corrections:
        raise source.error("no name differs from the model's, so there is nothing to correct.")
    return _with_renames(corrections, labels, names)


def _with_renames(
    corrections: dict[int, int | str], labels: np.ndarray, names: list[str]
) -> Changes:
    """Find and replace means a new name for a cluster, and not a new cluster."""
    by_name = defaultdict(list)
    for row, name in corrections.items():
        if isinstance(name, str) and name not in names:
            by_name[name].append(row)
    renames = {}
    for name, rows in by_name.items():
        clusters, counts = np.unique(labels[rows], return_counts=True)
        for cluster, count in zip(clusters.tolist(), counts, strict=True):
            if cluster >= 0 and count == np.count_nonzero(labels == cluster):
                renames[cluster] = name
                break
    left = {row: one for row, one in corrections.items() if renames.get(int(labels[row])) != one}
    return Changes(left, renames)


def _check_text(source: Source, records: Records, at: int, read: Texts, row: int) -> None:
    """Sorting one column alone, or another week's file, would put names on the wrong texts."""
    for name in read.text_columns:
        columns = list(records.columns)
        column = match_column(columns, f"input_{name}") or match_column(columns, name)
        if column is None:
            raise source.error(f"it lacks the column {quoted(name)}, by which rows are checked.")
        found, expected = records.columns[column][at], read.records.columns[name][row]
        if _letters(found) != _letters(expected):
            raise source.error(
                f"{records.where(at)} has the text {quoted(found)}, but row {row + 1} of the texts "
                f"is {quoted(expected)}. Give the file that this clusters.csv was made from."
            )


def _column(source: Source, records: Records, wanted: str) -> Sequence[str]:
    if (name := match_column(list(records.columns), wanted)) is None:
        raise source.error(f"it has no column {quoted(wanted)}, as a clusters.csv has.")
    return records.columns[name]


def _whole(cell: str) -> int:
    """A spreadsheet may write 1,234 or 12.0. What is no whole number gives -2."""
    number = cells.as_number(cells.plain(cell), ".")
    return int(number) if number is not None and number.is_integer() else -2


def _shown(name: str) -> str:
    """Without the apostrophe that guards a formula, which a spreadsheet may keep or drop."""
    return " ".join(normalize("NFC", name).split()).removeprefix("'")


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, normalize("NFC", text)))[:_COMPARED_LETTERS].casefold()
