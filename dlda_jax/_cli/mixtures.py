"""What `binary` and `categorical` share: their flags, and the way from a table to results."""

import argparse
import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .._wording import counted
from . import flags
from .console import is_watched, progress, say_notes
from .startup import load_libraries

if TYPE_CHECKING:
    from .._files.tables import ItemTable
    from .outcome import Outcome

CRITERIA = ("icl", "aic", "bic", "abic", "hqc", "heldout", "blrt")
_DEFAULT_SIZES = range(1, 16)


def add_arguments(
    parser: argparse.ArgumentParser, *, table: str, prior: dict[str, Any], formats: Sequence[str]
) -> None:
    count: dict[str, Any] = {"type": flags.whole_number(1), "metavar": "N"}
    parser.add_argument("input", type=flags.path, metavar="TABLE", help=f"{table}, or - for stdin")
    flags.add_cluster_counts(parser, default="1:15")
    flags.add_label_column(parser)
    flags.add_out_folder(parser)
    flags.add_checkpoint(parser)
    flags.add_seed_and_devices(parser)
    add = parser.add_argument_group("model").add_argument
    add("--criterion", choices=CRITERIA, help="what chooses from the range (default: icl)")
    add("--weight-column", metavar="C", help="how many rows each row stands for")
    add(
        "--covariate",
        action="append",
        default=[],
        metavar="C",
        help="a column that may explain which cluster a row is in; may be repeated",
    )
    add(
        "--bootstrap",
        type=flags.whole_number(2),
        metavar="N",
        help="add 95%% intervals to the rates and shares, from N refits such as 500",
    )
    add("--feature-prior", type=flags.number, **prior)
    add("--n-init", **count, help="starts of EM")
    add("--max-iter", **count, help="most iterations of a start")
    flags.add_reading(parser, formats)


def run(arguments: argparse.Namespace, read: Callable[..., "ItemTable"], estimator: str) -> None:
    from . import checks, outputs, saved
    from .outcome import title_for

    sizes, checkpoint = arguments.n_clusters, arguments.checkpoint
    if checkpoint and not isinstance(sizes, int):
        raise ValueError("--checkpoint follows one fit, so -k must be one number.")
    options = flags.read_options(arguments)
    checks.check_folder(arguments.out, [arguments.input, options.vocabulary], checkpoint=checkpoint)
    roles = replace(
        flags.roles(arguments), weight=arguments.weight_column, covariates=arguments.covariate
    )
    table = read(arguments.input, options, roles=roles, coding=flags.coding(arguments))
    checks.check_labels(table.labels)
    n_rows = int(table.is_complete.sum())
    sizes = sizes or _DEFAULT_SIZES[:n_rows]
    checks.check_n_clusters(sizes, n_rows)
    say_notes(table.notes)
    progress(f"clustering {counted(n_rows, 'row')} with {counted(len(table.names), 'feature')}")
    load_libraries()
    if checkpoint:
        Path(checkpoint).parent.mkdir(parents=True, exist_ok=True)
    outcome = fit_table(
        estimator,
        table,
        sizes,
        title=title_for(arguments.input),
        checkpoint=checkpoint,
        random_state=arguments.seed,
        **flags.given(arguments, "criterion", "bootstrap", "feature_prior", "n_init", "max_iter"),
        devices=arguments.devices,
    )
    if (table.coding.threshold or 0) > 0:
        outcome.model.set_params(binarize=table.coding.threshold)  # for predict in Python
    outcome = replace(outcome, reading=saved.reading_of_table(table, arguments.format))
    outputs.finish(outcome, arguments.out, compact=False)
    if table.covariates:
        print(f"\nLog odds against cluster 0\n{outcome.model.coefficients()}")
    if outcome.selection is not None:
        print(f"\n{outcome.selection}")


def fit_table(
    estimator: str,
    table: "ItemTable",
    sizes: int | range,
    *,
    title: str,
    criterion: str = "icl",
    bootstrap: int | None = None,
    checkpoint: str | None = None,
    **settings: Any,
) -> "Outcome":
    import numpy as np

    import dlda_jax

    from .._fitting.mixtures.replicates import whole_rows
    from .outcome import Outcome, probability_table

    fitted = table.complete_rows()
    if fitted.weights is not None and (
        bootstrap or fitted.covariates or not isinstance(sizes, int)
    ):
        whole_rows(fitted.weights, "--weight-column")  # refused now, and not after the fit
    X, covariates = fitted.X, fitted.covariates or None
    about_rows: dict[str, Any] = {"sample_weight": fitted.weights, "covariates": covariates}
    model, selection = getattr(dlda_jax, estimator)(verbose=is_watched(), **settings), None
    try:
        if isinstance(sizes, int):
            model.set_params(n_clusters=sizes).fit(X, checkpoint=checkpoint, **about_rows)
        else:
            selection = dlda_jax.select_n_clusters(
                model, X, sizes, criterion=criterion, **about_rows
            )
            model = selection.model
            if len(sizes) > 1 and selection.n_clusters == sizes[-1] < table.is_complete.sum():
                message = (
                    f"the best number of clusters is the largest tried, {sizes[-1]}; widen -k."
                )
                warnings.warn(message, stacklevel=1)
    except ValueError as error:
        if "leave it out" in str(error):
            error.add_note("--ignore-column leaves a column out.")
        raise
    if bootstrap:
        model.bootstrap(X, n_replicates=bootstrap, **about_rows)
    probabilities = model.predict_proba(X, covariates=covariates)
    model.set_params(verbose=False).feature_names_in_ = np.array(table.names, dtype=object)
    tables = {
        "defining_features.csv": model.defining_features(),
        "profiles.csv": model.profiles(),
        "shares.csv": model.shares(),
        "probabilities.csv": probability_table(probabilities, table.is_complete),
    }
    if covariates:
        tables["coefficients.csv"] = model.coefficients()
    return Outcome(
        model=model,
        data=X,
        records=table.records,
        is_clustered=table.is_complete,
        clusters=model.labels_,
        confidence=model.confidence_,
        labels=table.labels,
        covariates=covariates,
        title=title,
        notes=table.notes,
        tables=tables,
        selection=selection,
    )
