"""Assign new texts or rows to the clusters of a saved model."""

import argparse
import io
import sys
import warnings
from pathlib import Path

from .._files.options import BINARY_FORMATS, TEXT_FORMATS
from . import flags
from .console import say, say_notes

SUMMARY = "assign new texts or rows to a saved model's clusters"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=flags.path, metavar="MODEL", help="model.npz, or its folder")
    parser.add_argument("input", type=flags.path, metavar="FILE", help="new data, or - for stdin")
    parser.add_argument(
        "--out", type=flags.path, default="-", metavar="FILE", help="a CSV file (default: stdout)"
    )
    flags.add_text_column(parser)
    flags.add_label_column(parser)
    flags.add_coding(parser)
    flags.add_reading(parser, tuple(dict.fromkeys(TEXT_FORMATS + BINARY_FORMATS)))


def run(arguments: argparse.Namespace) -> None:
    from .._files import results
    from . import checks, outputs, saved

    out = None if arguments.out == "-" else Path(arguments.out)
    inputs = [saved.model_path(arguments), arguments.input, arguments.vocabulary]
    if out is not None:
        checks.check_csv_file(out, inputs)
    model, reading = saved.open_model(arguments, "TextClusterer", "HBBMM")
    coding = flags.coding(arguments)
    if type(model).__name__ == "TextClusterer":
        if arguments.ignore_column or coding.is_given or coding.missing_values:
            raise ValueError("this model is for texts; the flags for tables do not apply.")
        read = saved.read_new_texts(arguments, reading)
        data = read.texts
    else:
        if arguments.text_column:
            raise ValueError("this model is for tables; --text-column does not apply.")
        read = saved.read_new_rows(arguments, model, reading)
        data = read.X
        warnings.filterwarnings("ignore", "X does not have valid feature names")
    checks.check_labels(read.labels)
    say_notes(read.notes)
    clusters = model.predict(data)
    confidence = model.predict_proba(data).max(axis=1) * (clusters >= 0)
    rows = results.assignments(read.records, clusters, model.cluster_names_, confidence)
    if out is None:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", newline="")
        say_notes(results.print_csv(sys.stdout, rows))
    else:
        results.write_together({out: lambda path: say_notes(results.write_csv(path, rows))})
        say(f"wrote {out}")
    if read.labels is not None:
        scores = outputs.describe_scores(outputs.score(read.labels, clusters))
        print(scores, file=sys.stderr if out is None else sys.stdout)
