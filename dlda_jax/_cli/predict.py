"""Assign new texts or rows to the clusters of a saved model."""

import argparse
import io
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .._files.options import BINARY_FORMATS, TEXT_FORMATS
from . import flags
from .console import say, say_notes
from .startup import load_libraries

if TYPE_CHECKING:
    from .._files.binary import BinaryTable
    from .._files.texts import Texts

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
    from . import outputs

    path, out = Path(arguments.model), None if arguments.out == "-" else Path(arguments.out)
    path = path / "model.npz" if path.is_dir() else path
    if out is not None:
        outputs.check_csv_file(out, [path, arguments.input, arguments.vocabulary])
    load_libraries()
    from .. import load

    model = load(path)
    readers: dict[str, Any] = {"TextClusterer": _read_texts, "HBBMM": _read_rows}
    if (kind := type(model).__name__) not in readers:
        raise ValueError(f"{path} holds a {kind}; predict needs a TextClusterer or an HBBMM.")
    cluster_names = model.cluster_names_
    read, data = readers[kind](model, arguments)
    outputs.check_labels(read.labels)
    say_notes(read.notes)
    clusters = model.predict(data)
    confidence = model.predict_proba(data).max(axis=1) * (clusters >= 0)
    rows = results.assignments(read.records, clusters, cluster_names, confidence)
    if out is None:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", newline="")
        results.print_csv(sys.stdout, rows)
    else:
        results.write_together({out: partial(results.write_csv, columns=rows)})
        say(f"wrote {out}")
    if read.labels is not None:
        scores = outputs.describe_scores(outputs.score(read.labels, clusters))
        print(scores, file=sys.stderr if out is None else sys.stdout)


def _read_texts(model: Any, arguments: argparse.Namespace) -> tuple["Texts", Any]:
    from .._files.texts import read_texts

    if arguments.ignore_column or flags.coding(arguments).is_given:
        raise ValueError("this model is for texts; the flags for yes/no tables do not apply.")
    read = read_texts(
        arguments.input,
        flags.read_options(arguments),
        text_columns=arguments.text_column,
        label_column=arguments.label_column,
    )
    return read, read.texts


def _read_rows(model: Any, arguments: argparse.Namespace) -> tuple["BinaryTable", Any]:
    import numpy as np

    from .._files.binary import read_binary
    from .._files.records import default_name

    if arguments.text_column:
        raise ValueError("this model is for yes/no tables; --text-column does not apply.")
    # A model that met missing cells has counted each feature's answers apart.
    has_missing = bool(np.ptp(model._expected_trials, axis=-1).max() > 0)
    coding = replace(flags.coding(arguments), empty_is_missing=has_missing)
    if not coding.is_given and model.binarize != "auto":
        coding = replace(coding, threshold=model.binarize)
    # The reader matches and binarises the columns, so the model must not do either again.
    names = vars(model).pop("feature_names_in_", map(default_name, range(model.n_features_in_)))
    model.set_params(binarize="auto")
    table = read_binary(
        arguments.input,
        flags.read_options(arguments),
        label_column=arguments.label_column,
        ignored=arguments.ignore_column,
        coding=coding,
        features=list(map(str, names)),
    )
    return table, table.X
