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

    from .outcome import Outcome

SUMMARY = "assign new texts or rows to a saved model's clusters"
_KINDS = ("TextClusterer", "HBBMM", "CategoricalMixture", "LatentClasses")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_model(parser, data="new data")
    file: dict[str, Any] = {"type": flags.path, "metavar": "FILE"}
    parser.add_argument("--out", **file, default="-", help="a CSV file (default: stdout)")
    parser.add_argument("--probabilities", **file, help="a CSV file of each cluster's probability")
    parser.add_argument("--report", **file, help="an HTML report on the new data")
    parser.add_argument("--subjects", action="store_true", help="add each text's further subjects")
    flags.add_id_column(parser)
    flags.add_groups(parser)
    flags.add_coding(parser, yes_no=True)
    flags.add_reading(parser, tuple(dict.fromkeys(TEXT_FORMATS + BINARY_FORMATS)))


def run(arguments: argparse.Namespace) -> None:
    from . import checks, results, saved
    from .outcome import describe_scores, probability_table

    if arguments.by and not arguments.report:
        raise ValueError("the breakdown of --by goes into the report, so pass --report too.")
    out = None if arguments.out == "-" else Path(arguments.out)
    shares_out = arguments.probabilities and Path(arguments.probabilities)
    report = arguments.report and Path(arguments.report)
    inputs = flags.input_paths(arguments)
    paths = list(filter(None, [out, shares_out, report]))
    if len({path.resolve() for path in paths}) < len(paths):
        raise ValueError("two results would go to the same file.")
    if report:
        checks.check_file(report, inputs)
    for path in filter(None, [out, shares_out]):
        checks.check_csv_file(path, inputs)
    model, reading = saved.open_model(arguments, *_KINDS)
    assign = _assign_texts if type(model).__name__ == "TextClusterer" else _assign_rows
    outcome, shares = assign(arguments, model, reading)
    rows = outcome.assignments()
    writers: dict[Path, results.Writer] = {}
    if out:
        writers[out] = lambda path: say_notes(results.write_csv(path, rows))
    if shares is not None and shares_out:
        table = probability_table(shares, outcome.is_clustered)
        writers[shares_out] = lambda path: results.write_csv(path, table)
    if report:
        writers[report] = outcome.write_report
    results.write_together(writers)
    if out is None:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", newline="")
        say_notes(results.print_csv(sys.stdout, rows))
    if writers:
        say(f"wrote {', '.join(map(str, writers))}")
    if outcome.scores:
        print(describe_scores(outcome.scores), file=sys.stdout if out else sys.stderr)


def _assign_texts(
    arguments: argparse.Namespace, model: Any, reading: dict[str, Any]
) -> tuple["Outcome", "np.ndarray | None"]:
    from .steering import read_batch

    coding = flags.coding(arguments)
    if arguments.ignore_column or coding.is_given or coding.missing_values:
        raise ValueError("this model is for texts; the flags for tables do not apply.")
    batch = read_batch(arguments, model, reading)
    outcome, shares = batch.as_assigned(), None
    if arguments.probabilities:
        shares = model.predict_proba(batch.read.texts, embeddings=batch.embeddings)
    return outcome, shares


def _assign_rows(
    arguments: argparse.Namespace, model: Any, reading: dict[str, Any]
) -> tuple["Outcome", "np.ndarray"]:
    from . import checks, saved
    from .outcome import Outcome, title_for

    if arguments.text_column or arguments.by or arguments.subjects:
        raise ValueError("this model is for tables; the flags for texts do not apply.")
    table = saved.read_new_rows(arguments, model, reading)
    checks.check_labels(table.labels)
    say_notes(table.notes)
    complete = table.complete_rows()
    # The reader has matched the columns.
    warnings.filterwarnings("ignore", "X does not have valid feature names")
    shares = model.predict_proba(complete.X, covariates=complete.covariates or None)
    clusters = model.predict(complete.X, covariates=complete.covariates or None)
    outcome = Outcome(
        model=model,
        data=complete.X,
        records=table.records,
        is_clustered=table.is_complete,
        covariates=complete.covariates or None,
        clusters=clusters,
        confidence=shares.max(axis=1) * (clusters >= 0),
        labels=table.labels,
        title=title_for(arguments.input),
        is_new=True,
    )
    return outcome, shares
