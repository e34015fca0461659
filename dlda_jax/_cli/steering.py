"""What `edit`, `update` and `predict` share: a saved model of texts, and a file of texts for it."""

import argparse
import re
import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._files.records import Records, find_column
from .._files.source import Source
from .._files.texts import Texts
from .._wording import counted
from . import checks, saved
from .console import is_watched, say_notes
from .outcome import Outcome, outcome_of_texts, title_for

# Days since 1900, as a cell that has lost its format shows them. Postcodes look the same.
_SPREADSHEET_DAY = re.compile(r"4\d{4}(\.\d+)?")


@dataclass(frozen=True, kw_only=True)
class Batch:
    """Texts for a saved model, with their vectors if it has an encoder, and their `--by` groups."""

    model: Any
    read: Texts
    embeddings: np.ndarray | None
    groups: Any
    title: str
    reading: saved.Reading

    def as_fitted(self) -> Outcome:
        """After a step that leaves the model describing these texts."""
        return outcome_of_texts(self.model, self.read, **self._details)

    def as_assigned(self) -> Outcome:
        found = self.model.assess(self.read.texts, embeddings=self.embeddings)
        if n_left := np.count_nonzero(found.labels < 0):
            among = f"{n_left:,} of {counted(len(found.labels), 'text')}"
            warnings.warn(f"{among} had no known word and got cluster -1.", stacklevel=1)
        outcome = outcome_of_texts(self.model, self.read, found, **self._details)
        return replace(outcome, is_new=True, embeddings=self.embeddings)

    def as_renamed(self) -> Outcome:
        """A renaming reads no texts, so these may or may not be the ones that the model holds."""
        new, model = self.as_assigned(), self.model
        is_same = np.array_equal(new.clusters, model.labels_)
        return (
            self.as_fitted() if is_same and np.allclose(new.confidence, model.confidence_) else new
        )

    @property
    def _details(self) -> dict[str, Any]:
        return {"title": self.title, "groups": self.groups, "reading": self.reading}


def open_batch(arguments: argparse.Namespace) -> Batch:
    """For a command that writes a new model into the folder `--out`."""
    checks.check_folder(
        arguments.out, [saved.model_path(arguments), arguments.input, arguments.vocabulary]
    )
    return read_batch(arguments, *saved.open_model(arguments, "TextClusterer"))


def read_batch(arguments: argparse.Namespace, model: Any, reading: saved.Reading) -> Batch:
    read = saved.read_new_texts(arguments, reading)
    checks.check_labels(read.labels)
    groups = read_groups(arguments, read.records)
    say_notes(read.notes)
    model.set_params(verbose=is_watched())
    return Batch(
        model=model,
        read=read,
        embeddings=model.encode(read.texts),
        groups=groups,
        title=title_for(arguments.input),
        reading=reading if reading and not arguments.text_column else saved.reading_of_texts(read),
    )


def read_groups(arguments: argparse.Namespace, records: Records) -> Any:
    """The rows' groups under `--by`, if it is given."""
    if arguments.by is None:
        return None
    from .._fitting.breakdown import group_rows
    from .._fitting.dates import AmbiguousDatesError

    source = Source(arguments.input)
    name = find_column(source, list(records.columns), arguments.by, "--by")
    records.refuse_formulas(source, [name])
    values = set(records.columns[name]) - {""}
    if values and all(map(_SPREADSHEET_DAY.fullmatch, values)):
        say_notes([f"--by {name} holds numbers. If they are days, format them as dates."])
    day_first = None if arguments.date_order is None else arguments.date_order == "day-first"
    try:
        return group_rows(records.columns[name], day_first=day_first)
    except AmbiguousDatesError as error:
        advice = "Pass --date-order day-first or --date-order month-first."
        raise source.error(f"--by {name}: {error.problem} {advice}") from None
    except ValueError as error:
        raise source.error(f"--by {name}: {error}") from None
