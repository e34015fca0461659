"""What the commands on texts say beyond each row's cluster: ids, themes, subjects and trends."""

import argparse
import re
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

from .console import say_notes

if TYPE_CHECKING:
    import numpy as np

    from .._files.records import Records
    from .outcome import Outcome

# Days since 1900, as a cell that has lost its format shows them. Postcodes look the same.
_SPREADSHEET_DAY = re.compile(r"4\d{4}(\.\d+)?")


class Questions(NamedTuple):
    """The rows' groups under `--by`, the `--outcome` with its values, and `--subjects`."""

    groups: Any = None
    outcome: "tuple[str, np.ndarray] | None" = None
    subjects: bool = False


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--outcome",
        metavar="C",
        help="a column of numbers, such as a rating, to average by cluster",
    )
    add("--subjects", action="store_true", help="find the further subjects of each text")


def read_questions(arguments: argparse.Namespace, records: "Records") -> Questions:
    """Before the fit, so that a column which cannot be read costs no time."""
    import numpy as np

    from .._files.columns import Column
    from .._files.records import find_column
    from .._files.source import Source
    from . import flags

    source, groups, outcome = Source(arguments.input, flags.read_options(arguments)), None, None

    def find(wanted: str, flag: str) -> str:
        name = find_column(source, list(records.columns), wanted, flag)
        records.refuse_formulas(source, [name])
        return name

    if arguments.by is not None:
        name = find(arguments.by, "--by")
        try:
            groups = _groups(name, records, arguments.date_order)
        except ValueError as error:
            raise source.error(f"--by {name}: {error}") from None
    if (wanted := getattr(arguments, "outcome", None)) is not None:
        name = find(wanted, "--outcome")
        outcome = name, Column(name, records).amounts(source, "an --outcome holds numbers")
        if np.isnan(outcome[1]).all():
            raise source.error(f"--outcome {name} is empty.")
        say_notes(source.notes)
    return Questions(groups, outcome, getattr(arguments, "subjects", False))


def with_findings(outcome: "Outcome", questions: Questions, embeddings: Any = None) -> "Outcome":
    import numpy as np

    from .._fitting.outcomes import outcomes
    from .._fitting.trends import trends
    from .._table import Table

    model, clusters, groups = outcome.model, outcome.clusters, questions.groups
    names, tables, for_report = list(model.cluster_names_), dict(outcome.tables), {}
    columns: dict[str, Any] = {"cluster_id": np.append(model.cluster_ids_, -1)[clusters]}
    if model.themes_ is not None:
        columns["theme"] = np.append(model.theme_names_[model.themes_], "")[clusters]
    if questions.subjects:
        found = model.assess(outcome.data, embeddings=embeddings)
        columns["also"] = [" | ".join(others) for others in found.other_names]
        for_report["passages"] = passages = found.passages
        shown = {name: passages[name] for name in passages.columns}
        tables["subjects.csv"] = shown | {"row": passages["row"] + 1}
    if groups is not None and groups.days is not None:
        try:
            tables["trends.csv"] = trends(clusters, names, groups)
        except ValueError as error:
            say_notes([f"no trends: {error}"])
    if questions.outcome is not None:
        name, values = questions.outcome
        means = outcomes(clusters, names, values)
        titled = {"outcome": [name] * len(means)} | {one: means[one] for one in means.columns}
        tables["outcomes.csv"] = Table(titled)
    return replace(outcome, groups=groups, tables=tables, columns=columns, for_report=for_report)


def _groups(name: str, records: "Records", date_order: str | None) -> Any:
    from .._fitting.breakdown import group_rows
    from .._fitting.dates import AmbiguousDatesError

    values = set(records.columns[name]) - {""}
    if values and date_order is None and all(map(_SPREADSHEET_DAY.fullmatch, values)):
        say_notes([f"--by {name} holds numbers. If they are days, pass --date-order day-first."])
    try:
        day_first = None if date_order is None else date_order == "day-first"
        return group_rows(records.columns[name], day_first=day_first)
    except AmbiguousDatesError as error:
        advice = "Pass --date-order day-first or --date-order month-first."
        raise ValueError(f"{error.problem} {advice}") from None
