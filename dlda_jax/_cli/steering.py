"""What `edit`, `update` and `predict` share: a saved model of texts, and a file of texts for it."""

import argparse
import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._files.texts import Texts
from .._wording import counted
from . import checks, flags, saved
from .console import is_watched, say_notes
from .findings import Questions, read_questions, with_findings
from .outcome import Outcome, outcome_of_texts, title_for


@dataclass(frozen=True, kw_only=True)
class GivenTexts:
    """Texts for a saved model, with their vectors if it has an encoder."""

    model: Any
    read: Texts
    embeddings: np.ndarray | None
    questions: Questions
    title: str
    reading: saved.SavedOptions

    def as_fitted(self, **details: Any) -> Outcome:
        """After a step that leaves the model describing these texts."""
        outcome = outcome_of_texts(self.model, self.read, **self._details, **details)
        return with_findings(outcome, self.questions, self.embeddings)

    def as_assigned(self) -> Outcome:
        found = self.model.assess(self.read.texts, embeddings=self.embeddings)
        if n_left := np.count_nonzero(found.labels < 0):
            among = f"{n_left:,} of {counted(len(found.labels), 'text')}"
            warnings.warn(f"{among} had no known word and got cluster -1.", stacklevel=1)
        outcome = outcome_of_texts(self.model, self.read, found, **self._details)
        outcome = replace(outcome, is_new=True, embeddings=self.embeddings)
        return with_findings(outcome, self.questions, self.embeddings)

    def as_renamed(self) -> Outcome:
        """A renaming reads no texts, so these may or may not be the ones that the model holds."""
        new, model = self.as_assigned(), self.model
        is_same = np.array_equal(new.clusters, model.labels_)
        return (
            self.as_fitted() if is_same and np.allclose(new.confidence, model.confidence_) else new
        )

    @property
    def _details(self) -> dict[str, Any]:
        return {"title": self.title, "reading": self.reading}


def open_batch(arguments: argparse.Namespace, *, encodes: bool = True) -> GivenTexts:
    """For a command that writes a new model into the folder `--out`."""
    inputs: checks.Inputs = [saved.model_path(arguments), *flags.input_paths(arguments)]
    checks.check_folder(arguments.out, inputs, edits=saved.edits_of(arguments))
    return read_batch(arguments, *saved.open_model(arguments, "TextClusterer"), encodes=encodes)


def read_batch(
    arguments: argparse.Namespace, model: Any, reading: saved.SavedOptions, *, encodes: bool = True
) -> GivenTexts:
    read = saved.read_new_texts(arguments, reading)
    checks.check_labels(read.labels)
    questions = read_questions(arguments, read.records)
    say_notes(read.notes)
    model.set_params(verbose=is_watched())
    return GivenTexts(
        model=model,
        read=read,
        embeddings=model.encode(read.texts) if encodes else None,
        questions=questions,
        title=title_for(arguments.input),
        reading=reading if reading and not arguments.text_column else saved.reading_of_texts(read),
    )
