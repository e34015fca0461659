"""What yes/no and categorical tables share: columns that are no items, and a model's columns."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np

from .._wording import counted, listed, quoted
from . import cells
from .columns import MOST_ANSWERS, Column, spelling
from .options import Coding, Roles
from .records import Records, find_column, is_default_name, match_column
from .source import Source


@dataclass(frozen=True, kw_only=True)
class ItemTable:
    """A table for a mixture. `records` has the user's own columns.

    `X` is a sparse matrix of ones and NaN for yes/no items, or else columns of answers by name.
    In those and in `covariates`, "" is missing. `coding` and `roles` say how to read more rows.
    """

    X: Any
    names: list[str]
    labels: list[str] | None
    records: Records
    notes: list[str]
    weights: np.ndarray | None = None
    covariates: dict[str, list[str]] = field(default_factory=dict)
    coding: Coding = field(default_factory=Coding)
    roles: Roles = field(default_factory=Roles)

    @cached_property
    def is_complete(self) -> np.ndarray:
        """Which rows have all their covariates. No other can be given a cluster."""
        has = [np.array(list(map(bool, column))) for column in self.covariates.values()]
        return np.all([np.ones(len(self.records), bool), *has], axis=0)

    def complete_rows(self) -> "ItemTable":
        """`X`, `weights` and `covariates` without the other rows."""
        kept = self.is_complete
        if kept.all():
            return self

        def cut(columns: dict[str, list[str]]) -> dict[str, list[str]]:
            return {name: list(compress(column, kept)) for name, column in columns.items()}

        return replace(
            self,
            X=cut(self.X) if isinstance(self.X, dict) else self.X[kept],
            weights=None if self.weights is None else self.weights[kept],
            covariates=cut(self.covariates),
        )


def set_aside(
    source: Source, names: list[str], roles: Roles, features: Sequence[str] | None
) -> tuple[list[str], Roles]:
    """The columns that may be items, and the roles under the file's own column names."""

    def find(wanted: str | None, flag: str) -> Any:
        return None if wanted is None else find_column(source, names, wanted, flag)

    unused = (match_column(names, name) for name in roles.unused if not is_default_name(name))
    found = Roles(
        label=find(roles.label, "--label-column"),
        weight=find(roles.weight, "--weight-column"),
        covariates=[find(name, "--covariate") for name in roles.covariates],
        ignored=[find(name, "--ignore-column") for name in roles.ignored],
    )
    if found.label is not None and found.label in (found.weight, *found.covariates):
        raise source.error(f"{quoted(found.label)} cannot both be the label and enter the fit.")
    aside = {*found.about_rows, *found.ignored, *unused}
    if features is not None and len(names) > len(features):
        aside.update(roles.unused)  # without a header, their presence shows only in the width
    # Once the labels are named, "class" and "target" are ordinary words.
    suspect = cells.LABEL_NAMES if found.label is None else frozenset({"label"})
    aside_too = [
        name
        for name in names
        if name not in aside
        and not is_default_name(name)
        and cells.is_named(name, suspect)
        and name not in (features or ())
    ]
    if aside_too and features is None:
        source.note(f"left {listed(aside_too)} out of the fit as labels; see --label-column.")
    aside.update(aside_too)
    return [name for name in names if name not in aside], found


def item_table(
    source: Source, X: Any, names: list[str], records: Records, roles: Roles, coding: Coding
) -> ItemTable:
    """`roles` comes from `set_aside`."""
    records.refuse_formulas(source, roles.about_rows)
    for name in filter(None, (roles.weight, *roles.covariates)):
        _note_doubts(source, Column(name, records.columns[name]), coding)
    for name in roles.covariates:
        column = Column(name, records.columns[name], coding)
        if not column.words and 2 < len(column.numbers) <= MOST_ANSWERS:
            source.note(f"took {quoted(name)} for an amount. If it holds codes, use their words.")
    table = ItemTable(
        X=X,
        names=names,
        labels=records.labels(roles.label),
        records=records,
        notes=source.notes,
        weights=None if roles.weight is None else _weights(source, records, roles.weight),
        covariates={
            name: answers_of(Column(name, records.columns[name], coding))
            for name in roles.covariates
        },
        coding=coding,
        roles=roles,
    )
    if not table.is_complete.any():
        raise source.error(f"no row has a value for each of {listed(roles.covariates)}.")
    if n_left := int((~table.is_complete).sum()):
        source.note(f"left out {counted(n_left, 'row')} for want of a covariate, as cluster -1.")
    return table


def answers_of(column: Column, known: Sequence[str] = ()) -> list[str]:
    """The cells with one spelling for each answer: a `known` one, or else the commonest."""
    chosen: dict[float | str, str] = {spelling(answer): answer for answer in known}
    # "None" is also an answer, and so is a test's "-".
    gaps = cells.MISSING - {"none", *("-" if "+" in column.spellings else ())}
    # Case may be all that tells answers apart, as in the genotypes AA, Aa and aa.
    exact = set(map(str.strip, known or (column.counts if len(column.spellings) == 1 else ())))
    clean = {}
    for cell, _ in column.counts.most_common():
        value = column.spelled[cell]
        if isinstance(value, float):
            clean[cell] = cells.cell_text(value)
        elif cell.strip() in exact and value == spelling(cell) and (known or value not in gaps):
            clean[cell] = cell.strip()
        elif value in gaps:
            clean[cell] = ""
        else:
            clean[cell] = chosen.setdefault(value, cell.strip())
    return [clean[cell] for cell in column.cells]


def is_by_position(names: Sequence[str], features: Sequence[str]) -> bool:
    return all(map(is_default_name, names)) or all(map(is_default_name, features))


def match_features(source: Source, names: list[str], features: list[str]) -> list[str]:
    """The file's column for each of a model's features."""
    if is_by_position(names, features):
        if len(names) != len(features):
            raise source.error(
                f"{counted(len(names), 'column')}, but the model has {len(features):,}, and there "
                "are no names to match them by. --ignore-column leaves one out."
            )
        if names != features:
            source.note("matched the columns to the model's by position, for want of names.")
        return names
    present, wanted = set(names), set(features)
    spare = {cells.name_key(name): name for name in names if name not in wanted}
    matched = [f if f in present else spare.pop(cells.name_key(f), None) for f in features]
    if absent := [f for f, name in zip(features, matched, strict=True) if name is None]:
        raise source.error(
            f"the model needs {counted(len(absent), 'more column')}: {listed(absent)}."
        )
    if spare:
        source.note(f"the model does not use {listed(spare.values())}.")
    return [name for name in matched if name is not None]


def _note_doubts(source: Source, column: Column, coding: Coding) -> None:
    """What may have been misread in a weight or a covariate, which no result would show."""
    name, spelled = quoted(column.name), column.spelled
    codes = [code for code in coding.missing_values if code and spelling(code) in column.spellings]
    if codes:
        source.note(f"--missing-value {listed(codes)} applies to {name} too.")
    with_comma = [cell for cell in spelled if "," in cell and isinstance(spelled[cell], float)]
    if with_comma and not any(cells.has_decimal_comma(cells.plain(cell)) for cell in with_comma):
        source.note(f"read {with_comma[0]} under {name} as {spelled[with_comma[0]]:.0f}.")


def _weights(source: Source, records: Records, name: str) -> np.ndarray:
    column = records.columns[name]
    numbers = Column(name, column).spelled
    for cell, number in numbers.items():
        if isinstance(number, str) or not 0 <= number < math.inf:
            raise source.error(
                f"{records.where(column.index(cell))} has {quoted(cell)} under {quoted(name)}, but "
                "a --weight-column holds numbers from 0 up."
            )
    return np.fromiter(map(numbers.__getitem__, column), np.float64, len(column))
