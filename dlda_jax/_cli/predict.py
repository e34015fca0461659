"""Assign new texts or rows to the clusters of a saved model."""

import argparse
import io
import sys
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .._files.options import BINARY_FORMATS, TEXT_FORMATS
from . import flags
from .console import say, say_notes

if TYPE_CHECKING:
    import numpy as np

    from .outputs import Outcome

SUMMARY = "assign new texts or rows to a saved model's clusters"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_model(parser, data="new data")
    file: dict[str, Any] = {"type": flags.path, "metavar": "FILE"}
    parser.add_argument("--out", **file, default="-", help="a CSV file (default: stdout)")
    parser.add_argument("--probabilities", **file, help="a CSV file for every cluster's")
    flags.add_coding(parser, yes_no=True)
    flags.add_reading(parser, tuple(dict.fromkeys(TEXT_FORMATS + BINARY_FORMATS)))


def run(arguments: argparse.Namespace) -> None:
    from .._files import results
    from . import checks, outputs, saved

    out = None if arguments.out == "-" else Path(arguments.out)
    shares_out = arguments.probabilities and Path(arguments.probabilities)
    inputs = [saved.model_path(arguments), arguments.input, arguments.vocabulary]
    paths = list(filter(None, [out, shares_out]))
    if len({path.resolve() for path in paths}) < len(paths):
        raise ValueError("two results would go to the same file.")
    for path in filter(None, [out, shares_out]):
        checks.check_csv_file(path, inputs)
    model, reading = saved.open_model(arguments, "TextClusterer", "HBBMM", "CategoricalMixture")
    assign = _assign_texts if type(model).__name__ == "TextClusterer" else _assign_rows
    outcome, shares = assign(arguments, model, reading)
    rows = outcome.assignments()
    writers: dict[Path, results.Writer] = {}
    if out:
        writers[out] = lambda path: say_notes(results.write_csv(path, rows))
    if shares_out:
        table = outputs.probability_table(shares, outcome.is_clustered)
        writers[shares_out] = lambda path: results.write_csv(path, table)
    results.write_together(writers)
    if out is None:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", newline="")
        say_notes(results.print_csv(sys.stdout, rows))
    if writers:
        say(f"wrote {', '.join(map(str, writers))}")
    if outcome.scores:
        print(outputs.describe_scores(outcome.scores), file=sys.stdout if out else sys.stderr)


def _assign_texts(
    arguments: argparse.Namespace, model: Any, reading: dict[str, Any]
) -> tuple["Outcome", "np.ndarray"]:
    from . import checks, outputs, saved

    coding = flags.coding(arguments)
    if arguments.ignore_column or coding.is_given or coding.missing_values:
        raise ValueError("this model is for texts; the flags for tables do not apply.")
    read = saved.read_new_texts(arguments, reading)
    checks.check_labels(read.labels)
    say_notes(read.notes)
    embeddings = model.encode(read.texts)
    clusters = model.predict(read.texts, embeddings=embeddings)
    shares = model.predict_proba(read.texts, embeddings=embeddings)
    outcome = outputs.Outcome(
        model=model,
        data=read.texts,
        records=read.records,
        clusters=clusters,
        confidence=shares.max(axis=1) * (clusters >= 0),
        labels=read.labels,
        title=outputs.title_for(arguments.input),
        is_new=True,
    )
    return outcome, shares


def _assign_rows(
    arguments: argparse.Namespace, model: Any, reading: dict[str, Any]
) -> tuple["Outcome", "np.ndarray"]:
    from . import checks, outputs, saved

    if arguments.text_column:
        raise ValueError("this model is for tables; --text-column does not apply.")
    table = saved.read_new_rows(arguments, model, reading)
    checks.check_labels(table.labels)
    say_notes(table.notes)
    complete = table.complete_rows()
    # The reader has matched the columns.
    warnings.filterwarnings("ignore", "X does not have valid feature names")
    shares = model.predict_proba(complete.X, covariates=complete.covariates or None)
    outcome = outputs.Outcome(
        model=model,
        data=complete.X,
        records=table.records,
        is_clustered=table.is_complete,
        covariates=complete.covariates or None,
        clusters=shares.argmax(axis=1),
        confidence=shares.max(axis=1),
        labels=table.labels,
        title=outputs.title_for(arguments.input),
        is_new=True,
    )
    return outcome, shares
