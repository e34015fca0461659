"""A user's table as columns of strings, whatever file it came from."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from .._wording import named
from .cells import MISSING, name_key, plain
from .source import Source

SAMPLE_ROWS = 500


@dataclass(frozen=True)
class Records:
    """Equally long columns under distinct names, and where in the file each row began.

    `formulas` are the columns of a workbook that mostly hold formulas without a value, and `ids`
    is the column that the user chose to name the rows.
    """

    columns: dict[str, Sequence[str]]
    places: Sequence[int]
    place_name: str = "line"
    formulas: frozenset[str] = frozenset()
    delimiter: str | None = None
    ids: Sequence[str] | None = None

    def __len__(self) -> int:
        return len(self.places)

    def where(self, row: int) -> str:
        return f"{self.place_name} {self.places[row]}"

    def with_ids(self, source: Source) -> "Records":
        if (wanted := source.options.id_column) is None:
            return self
        name = find_column(source, list(self.columns), wanted, "--id-column")
        return replace(self, ids=self.columns[name])

    def refuse_formulas(self, source: Source, names: Iterable[str]) -> None:
        if found := [name for name in names if name in self.formulas]:
            raise source.error(
                f"the formulas under {named(found)} were never calculated. Open the file in a "
                "spreadsheet program and save it."
            )

    def labels(self, name: str | None) -> list[str] | None:
        """A column as labels, with "" where there is none."""
        if name is None:
            return None
        column = self.columns[name]
        clean = {cell: unicodedata.normalize("NFC", cell.strip()) for cell in set(column)}
        # "None" and "NA" are also real categories.
        blank = MISSING - {"none", "na", "-"}
        clean.update({cell: "" for cell in clean if plain(cell) in blank})
        return [clean[cell] for cell in column]


def default_name(position: int) -> str:
    """The name of a column that the file does not name; `position` counts from 0."""
    return f"column_{position + 1}"


def is_default_name(name: str) -> bool:
    return re.fullmatch(r"column_\d+", name) is not None


def distinct_names(names: Iterable[str]) -> list[str]:
    """Trimmed names, with a default for an empty one and a number after a repeated one."""
    trimmed = (unicodedata.normalize("NFC", name.strip()) for name in names)
    wanted = [name or default_name(position) for position, name in enumerate(trimmed)]
    taken, repeats = set(wanted), dict[str, int]()
    for position, name in enumerate(wanted):
        if name not in repeats:
            repeats[name] = 1
            continue
        while wanted[position] in taken:
            repeats[name] += 1
            wanted[position] = f"{name}_{repeats[name]}"
        taken.add(wanted[position])
    return wanted


def match_column(names: Sequence[str], wanted: str) -> str | None:
    """The column that a user means: by name, by name in another spelling, or by number from 1."""
    if wanted in names:
        return wanted
    if re.fullmatch(r"[0-9]{1,9}", wanted) and int(wanted) > 0:
        position = int(wanted) - 1
        if default_name(position) in names:
            return default_name(position)
        return names[position] if position < len(names) else None
    key = name_key(wanted)
    alike = [name for name in names if name_key(name) == key]
    # Either half of a name that two rows make.
    alike = alike or [name for name in names if key in map(name_key, name.split(" - "))]
    return alike[0] if len(alike) == 1 else None


def find_column(source: Source, names: Sequence[str], wanted: str, flag: str) -> str:
    if (name := match_column(names, wanted)) is not None:
        return name
    problem = f"no column {named([wanted])} for {flag}. The columns are {named(names)}."
    if all(map(is_default_name, names)):
        problem += f" No header was found: give a number from 1, or {source.flag('header-row')}."
    if any("hidden column" in note for note in source.notes):
        problem += f" Hidden ones need {source.flag('read-hidden')} columns."
    raise source.error(problem)


def sample(column: Sequence[str]) -> list[str]:
    """Some of a column's filled cells, from all over it."""
    filled = list(filter(None, column))
    spread = filled[:: 1 + len(filled) // SAMPLE_ROWS]
    return [cell for cell in spread if plain(cell) not in MISSING]
