"""What yes/no and categorical tables share: columns that are no items, and a model's columns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np

from .._wording import counted, listed, named
from . import cells
from .columns import MOST_ANSWERS, Column, spelling
from .options import Coding, Roles
from .records import Records, find_column, is_default_name, match_column
from .source import Source

Values = np.ndarray | list[str]  # numbers with NaN for a gap, or answers with ""


@dataclass(frozen=True, kw_only=True)
class ItemTable:
    """A table for a mixture. `records` has the user's own columns.

    `X` is a sparse matrix of ones and NaN for yes/no items, or else `Values` by name. `coding` and
    `roles` say how to read more rows.
    """

    X: Any
    names: list[str]
    labels: list[str] | None
    records: Records
    notes: list[str]
    weights: np.ndarray | None = None
    covariates: dict[str, Values] = field(default_factory=dict)
    outcomes: dict[str, Values] = field(default_factory=dict)
    strata: list[str] | None = None
    units: list[str] | None = None
    coding: Coding = field(default_factory=Coding)
    roles: Roles = field(default_factory=Roles)

    @property
    def families(self) -> dict[str, str]:
        return dict(self.roles.families)

    @cached_property
    def is_answered(self) -> np.ndarray:
        if isinstance(self.X, dict):
            return np.any(list(map(_is_given, self.X.values())), axis=0)
        n_gaps = np.concatenate([[0], np.isnan(self.X.data).cumsum()])[self.X.indptr]
        return np.diff(n_gaps) < self.X.shape[1]

    @cached_property
    def is_complete(self) -> np.ndarray:
        """Which rows have an answer and all their covariates. No other can be given a cluster."""
        return np.all([self.is_answered, *map(_is_given, self.covariates.values())], axis=0)

    def complete_rows(self) -> "ItemTable":
        """All but `records` and `labels` without the other rows."""
        kept = self.is_complete

        def cut(part: Any) -> Any:
            if isinstance(part, dict):
                return {name: cut(column) for name, column in part.items()}
            if isinstance(part, list):
                return list(compress(part, kept))
            return None if part is None else part[kept]

        parts = ("X", "weights", "covariates", "outcomes", "strata", "units")
        return self if kept.all() else replace(self, **{p: cut(getattr(self, p)) for p in parts})


def set_aside(source: Source, names: list[str], roles: Roles) -> tuple[list[str], Roles]:
    """The columns that may be items, and the roles under the file's own column names."""

    def find(wanted: str | None, flag: str) -> Any:
        return None if wanted is None else find_column(source, names, wanted, flag)

    found = Roles(
        label=find(roles.label, "--label-column"),
        weight=find(roles.weight, "--weight-column"),
        covariates=[find(name, "--covariate") for name in roles.covariates],
        outcomes=[find(name, "--outcome") for name in roles.outcomes],
        strata=find(roles.strata, "--strata-column"),
        unit=find(roles.unit, "--unit-column"),
        families={find(name, "--family"): family for name, family in roles.families.items()},
        ignored=[find(name, "--ignore-column") for name in roles.ignored],
    )
    if found.label is not None and found.label in (found.weight, *found.covariates):
        raise source.error(f"{named([found.label])} cannot both be the label and enter the fit.")
    aside = {*found.about_rows, *found.ignored}
    if both := [name for name in found.families if name in aside]:
        raise source.error(f"--family makes {named(both)} an item, so it can have no other role.")
    unused = [name for name in roles.unused if not is_default_name(name)]
    aside.update(match_column(names, n) or "" for n in [*unused, source.options.id_column] if n)
    if len(names) > len(source.known):
        aside.update(roles.unused)  # without a header, their presence shows only in the width
    # Once the labels are named, "class" and "target" are ordinary words.
    suspect = cells.LABEL_NAMES if found.label is None else frozenset({"label"})
    settled = {*aside, *found.families, *source.known}
    labels = [name for name in names if name not in settled and cells.is_named(name, suspect)]
    if labels and not source.known:
        source.note(f"left {named(labels)} out of the fit as labels; see --label-column.")
    return [name for name in names if name not in aside and name not in labels], found


def leave_out(source: Source, columns: list[Column], reasons: dict[str, str]) -> list[Column]:
    """The columns for which there is no reason to stay out of the fit. One note has the rest."""
    kinds = dict.fromkeys(filter(None, reasons.values()))
    if parts := [f"{named(n for n in reasons if reasons[n] == why)} {why}" for why in kinds]:
        source.note(f"left out of the fit: {'; '.join(parts)}.")
    return [column for column in columns if not reasons.get(column.name)]


def weight_like(columns: list[Column]) -> set[str]:
    """An item may be called N or "frequency", but it then has the other items' answers."""
    amounts = (column for column in columns if not (column.words or column.is_binary))
    suspects = [column for column in amounts if cells.is_named(column.name, cells.WEIGHT_NAMES)]
    others = (c for c in columns if suspects and c not in suspects and not c.is_id)
    answers = set().union(*(column.spellings for column in others))
    return {column.name for column in suspects if column.spellings - answers}


def item_table(
    source: Source, X: Any, names: list[str], records: Records, roles: Roles, coding: Coding
) -> ItemTable:
    """`roles` comes from `set_aside`."""
    records.refuse_formulas(source, [*names, *roles.about_rows])
    names = list(source.known) or names

    def values(name: str) -> Values:
        codes = set(map(spelling, filter(None, coding.missing_values)))
        if codes & Column(name, records).spellings:
            source.note(f"--missing-value applies to {named([name])} too.")
        return Column(name, records, coding).answers_or_amounts(source)

    table = ItemTable(
        X=X,
        names=names,
        labels=records.labels(roles.label),
        records=records.with_ids(source),
        notes=source.notes,
        weights=None if roles.weight is None else _weights(source, Column(roles.weight, records)),
        covariates={name: values(name) for name in roles.covariates},
        outcomes={name: values(name) for name in roles.outcomes},
        strata=_design(source, records, roles.strata),
        units=_design(source, records, roles.unit),
        coding=coding,
        roles=roles,
    )
    for name, column in table.covariates.items():
        if isinstance(column, np.ndarray) and 2 < len(np.unique(column)) <= MOST_ANSWERS:
            source.note(f"took {named([name])} for an amount. If it holds codes, use their words.")
    if not table.is_complete.any():
        needs = f" and a value for each of {named(roles.covariates)}" if roles.covariates else ""
        raise source.error(f"no row has an answer{needs}.")
    for is_left, why in (
        (~table.is_answered, "with no answer"),
        (table.is_answered & ~table.is_complete, "for want of a covariate"),
    ):
        if is_left.any():
            source.note(f"left out {counted(int(is_left.sum()), 'row')} {why}, as cluster -1.")
    return table


def item_columns(
    source: Source, columns: list[Column], choose: Callable[[list[Column]], list[Column]]
) -> list[Column]:
    """The model's columns, in its order; or those that a fit would `choose`."""
    names = [column.name for column in columns]
    if not source.known or (len(names) > len(source.known) and _is_by_position(source, names)):
        columns = choose(columns)
    by_name = {column.name: column for column in columns}
    return [by_name[name] for name in match_features(source, list(by_name))]


def _is_by_position(source: Source, names: Sequence[str]) -> bool:
    return all(map(is_default_name, names)) or all(map(is_default_name, source.known))


def match_features(source: Source, names: list[str]) -> list[str]:
    """The file's column for each of a model's features, if there is a model."""
    features, present = list(source.known), set(names)
    if names == features or not features:
        return names
    if _is_by_position(source, names):
        if len(names) != len(features):
            raise source.error(
                f"{counted(len(names), 'column')}, but the model has {len(features):,}, and there "
                "are no names to match them by. --ignore-column leaves one out."
            )
        source.note("matched the columns to the model's by position, for want of names.")
        return names
    spare = {cells.name_key(name): name for name in names if name not in source.known}
    matched = [f if f in present else spare.pop(cells.name_key(f), "") for f in features]
    if absent := [f for f, name in zip(features, matched, strict=True) if not name]:
        needs = counted(len(absent), "more column")
        raise source.error(f"the model needs {needs}: {named(absent)}.")
    if spare:
        source.note(f"the model does not use {listed(spare.values())}.")
    return matched


def _is_given(column: Values) -> np.ndarray:
    return ~np.isnan(column) if isinstance(column, np.ndarray) else np.array(column, object) != ""


def _weights(source: Source, column: Column) -> np.ndarray:
    rule = "a --weight-column holds numbers from 0 up"
    weights = column.amounts(source, rule)
    if not (is_good := weights >= 0).all():
        raise source.error(f"{column.where(column.cells[int(is_good.argmin())])}, but {rule}.")
    return weights


def _design(source: Source, records: Records, name: str | None) -> list[str] | None:
    """Each row's stratum or sampling unit."""
    labels = records.labels(name)
    if name and labels and "" in labels:
        raise source.error(f"{records.where(labels.index(''))} has no {named([name])}.")
    return labels
