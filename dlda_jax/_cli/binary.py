"""Cluster the rows of a yes/no table with a Bernoulli mixture (HBBMM)."""

import argparse
import warnings
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from .._files.options import BINARY_FORMATS
from . import flags
from .console import is_watched, progress, say_notes
from .startup import load_libraries

if TYPE_CHECKING:
    from .._files.tables import ItemTable
    from .outputs import Outcome

SUMMARY = "cluster the rows of a yes/no table"
CRITERIA = ("icl", "aic", "bic", "hqc", "heldout")
_DEFAULT_SIZES = range(1, 16)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "input",
        type=flags.path,
        metavar="TABLE",
        help="a table, a list of (row, feature) pairs or a sparse matrix, or - for stdin",
    )
    parser.add_argument(
        "-k",
        "--n-clusters",
        type=flags.cluster_counts,
        metavar="N|LOW:HIGH",
        help="the number of clusters, or a range to choose from (default: 1:15)",
    )
    flags.add_label_column(parser)
    flags.add_out_folder(parser)
    flags.add_compact(parser)
    flags.add_seed_and_devices(parser)
    model = parser.add_argument_group("model")
    model.add_argument(
        "--criterion", choices=CRITERIA, help="what chooses from the range (default: icl)"
    )
    model.add_argument(
        "--feature-prior",
        nargs=2,
        type=flags.number,
        metavar=("A", "B"),
        help="a fixed Beta prior; 1 1 is maximum likelihood (default: fitted to the data)",
    )
    model.add_argument("--n-init", type=flags.whole_number(1), metavar="N", help="starts of EM")
    model.add_argument(
        "--max-iter", type=flags.whole_number(1), metavar="N", help="most iterations of a start"
    )
    flags.add_coding(parser)
    flags.add_reading(parser, BINARY_FORMATS)


def run(arguments: argparse.Namespace) -> None:
    from .._files.binary import read_binary
    from . import checks, outputs, saved

    checks.check_folder(arguments.out, [arguments.input, arguments.vocabulary])
    table = read_binary(
        arguments.input,
        flags.read_options(arguments),
        roles=flags.roles(arguments),
        coding=flags.coding(arguments),
    )
    checks.check_labels(table.labels)
    n_rows, n_features = table.X.shape
    sizes = arguments.n_clusters or _DEFAULT_SIZES[:n_rows]
    checks.check_n_clusters(sizes, n_rows)
    say_notes(table.notes)
    progress(f"clustering {n_rows:,} rows with {n_features:,} features")
    load_libraries()
    settings = flags.given(arguments, "criterion", "feature_prior", "n_init", "max_iter", "devices")
    title = outputs.title_for(arguments.input)
    fit = fit_table(table, sizes, title=title, random_state=arguments.seed, **settings)
    if (arguments.threshold or 0) > 0:
        fit.model.set_params(binarize=arguments.threshold)  # for predict, here and in Python
    fit = replace(fit, reading=saved.reading_of_table(table, arguments.format))
    outputs.finish(fit, arguments.out, compact=arguments.compact)
    if fit.selection is not None:
        print(f"\n{fit.selection}")


def fit_table(table: "ItemTable", sizes: int | range, *, title: str, **settings: Any) -> "Outcome":
    import numpy as np

    from .. import HBBMM, select_n_clusters
    from .outputs import Outcome

    criterion = {"criterion": settings.pop("criterion")} if "criterion" in settings else {}
    model, selection = HBBMM(verbose=is_watched(), **settings), None
    if isinstance(sizes, int):
        model.set_params(n_clusters=sizes).fit(table.X)
    else:
        selection = select_n_clusters(model, table.X, sizes, **criterion)
        model = selection.model
        if len(sizes) > 1 and selection.n_clusters == sizes[-1] < table.X.shape[0]:
            message = f"the best number of clusters is the largest tried, {sizes[-1]}; widen -k."
            warnings.warn(message, stacklevel=1)
    model.set_params(verbose=False).feature_names_in_ = np.array(table.names, dtype=object)
    return Outcome(
        model=model,
        data=table.X,
        records=table.records,
        labels=table.labels,
        title=title,
        notes=table.notes,
        tables={"defining_features.csv": model.defining_features()},
        selection=selection,
    )
