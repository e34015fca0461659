"""What `binary` and `categorical` share: their flags, and the way from a table to results."""

import argparse
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .._wording import counted, quoted
from . import flags
from .console import is_watched, progress, say_notes
from .startup import load_libraries

if TYPE_CHECKING:
    from .._files.tables import ItemTable
    from .outcome import Outcome

CRITERIA = ("auto", "icl", "aic", "bic", "abic", "hqc", "heldout", "blrt")
_DEFAULT_SIZES = range(1, 16)
_DEFAULT_REPLICATES = 500
_PRINTED = {
    "coefficients.csv": "Log odds and odds ratios against cluster {reference}",
    "covariate_tests.csv": "Joint tests of the covariates",
    "outcomes.csv": "Outcomes by cluster",
    "fit_statistics.csv": "Fit",
}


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
    add(
        "--criterion",
        choices=CRITERIA,
        help="what chooses from the range (default: auto, which is bic, or icl where it is lower)",
    )
    add("--feature-prior", type=flags.number, **prior)
    add("--n-init", **count, help="starts of EM")
    add("--max-iter", **count, help="most iterations of a start")
    add = parser.add_argument_group("weights, covariates and outcomes").add_argument
    repeated: dict[str, Any] = {"action": "append", "default": [], "metavar": "C"}
    add("--weight-column", metavar="C", help="each row's count or sampling weight")
    add(
        "--weighting",
        choices=("auto", "frequency", "sampling"),
        help="whether a weight counts equal rows, or is one respondent's (default: auto)",
    )
    add("--strata-column", metavar="C", help="each row's stratum, for the bootstrap")
    add("--unit-column", metavar="C", help="each row's sampling unit, for the bootstrap")
    add(
        "--covariate",
        **repeated,
        help="a column that may explain which cluster a row is in; may be repeated",
    )
    add(
        "--reference",
        type=flags.whole_number(0),
        metavar="N",
        help="the cluster that odds ratios compare with (default: 0)",
    )
    add("--outcome", **repeated, help="a column to compare between clusters; may be repeated")
    add(
        "--outcome-method",
        choices=("bch", "ml"),
        help="how outcomes allow for wrong assignments (default: bch)",
    )
    add(
        "--bootstrap",
        type=flags.whole_number(2),
        metavar="N",
        help="add 95%% intervals from N refits (default: none, or 500 with an outcome, strata or "
        "units)",
    )
    flags.add_reading(parser, formats)


def run(
    arguments: argparse.Namespace,
    read: Callable[..., "ItemTable"],
    estimator: str,
    families: dict[str, str],
) -> None:
    from . import checks, outputs, saved
    from .outcome import title_for

    sizes, checkpoint = arguments.n_clusters, arguments.checkpoint
    if checkpoint and not isinstance(sizes, int):
        raise ValueError("--checkpoint follows one fit, so -k must be one number.")
    needs = {"weighting": "weight_column", "reference": "covariate", "outcome_method": "outcome"}
    for name, needed in needs.items():
        if getattr(arguments, name) is not None and not getattr(arguments, needed):
            raise ValueError(f"--{name} needs --{needed}.".replace("_", "-"))
    options = flags.read_options(arguments)
    checks.check_folder(arguments.out, [arguments.input, options.vocabulary], checkpoint=checkpoint)
    roles = replace(
        flags.roles(arguments),
        weight=arguments.weight_column,
        covariates=arguments.covariate,
        outcomes=arguments.outcome,
        strata=arguments.strata_column,
        unit=arguments.unit_column,
        families=families,
    )
    table = read(arguments.input, options, roles=roles, coding=flags.coding(arguments))
    checks.check_labels(table.labels)
    n_rows = int(table.is_complete.sum())
    sizes = sizes or _DEFAULT_SIZES[:n_rows]
    checks.check_n_clusters(sizes, n_rows)
    if (arguments.reference or 0) >= (most := sizes if isinstance(sizes, int) else sizes[-1]):
        raise ValueError(f"--reference must be below {most}, since clusters count from 0.")
    say_notes(table.notes)
    progress(f"clustering {counted(n_rows, 'row')} with {counted(len(table.names), 'feature')}")
    load_libraries(with_metrics=arguments.label_column is not None)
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
        **flags.given(arguments, "weighting", "reference", "outcome_method"),
        devices=arguments.devices,
    )
    if (table.coding.threshold or 0) > 0:
        outcome.model.set_params(binarize=table.coding.threshold)  # for predict in Python
    outcome = replace(outcome, reading=saved.reading_of_table(table, arguments.format))
    outputs.finish(outcome, arguments.out, compact=False)
    for name, title in _PRINTED.items():
        if len(outcome.tables.get(name, ())):
            print(f"\n{title.format(**outcome.for_report)}\n{outcome.tables[name]}")
    if outcome.selection is not None:
        print(f"\n{outcome.selection}")


def fit_table(
    estimator: str,
    table: "ItemTable",
    sizes: int | range,
    *,
    title: str,
    criterion: str = "auto",
    reference: int = 0,
    outcome_method: str = "bch",
    bootstrap: int | None = None,
    checkpoint: str | None = None,
    **settings: Any,
) -> "Outcome":
    import numpy as np

    import dlda_jax

    from .._fitting.mixtures.outcomes import FEW_VALUES, read_outcomes
    from .outcome import Outcome, probability_table

    fitted = table.complete_rows()
    X, covariates = fitted.X, fitted.covariates or None
    about_rows: dict[str, Any] = {"sample_weight": fitted.weights, "covariates": covariates}
    if estimator == "LatentClasses":
        settings["families"] = table.families
    model, selection = getattr(dlda_jax, estimator)(verbose=is_watched(), **settings), None
    if fitted.outcomes:  # refused now, and not after the fit
        found, _ = read_outcomes(fitted.outcomes, np.ones(table.is_complete.sum()))
        say_notes(
            f"took the outcome {quoted(name)} for an amount. If it holds codes, use their words."
            for name, levels in found.items()
            if levels.is_numeric and 2 < len(levels.values) <= FEW_VALUES
        )
    with _speaking_of_flags():
        if isinstance(sizes, int):
            model.set_params(n_clusters=sizes).fit(X, checkpoint=checkpoint, **about_rows)
        else:
            selection = dlda_jax.select_n_clusters(
                model, X, sizes, criterion=criterion, **about_rows
            )
            model = selection.model
            if len(sizes) > 1 and selection.n_clusters == sizes[-1] < table.is_complete.sum():
                _warn(f"the best number of clusters is the largest tried, {sizes[-1]}; widen -k.")
        tables = _resample(model, fitted, bootstrap, outcome_method, about_rows)
    probabilities = model.predict_proba(X, covariates=covariates)
    model.set_params(verbose=False).feature_names_in_ = np.array(table.names, dtype=object)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "X does not have valid feature names")
        goodness = model.goodness_of_fit(X, **about_rows)
    if reference >= model.n_clusters:
        _warn(f"there is no cluster {reference}, so the odds ratios are against cluster 0.")
        reference = 0
    tables |= {
        "profiles.csv": model.profiles(),
        "profile_table.csv": model.profile_table(),
        "shares.csv": model.shares(),
        "defining_features.csv": model.defining_features(),
        "probabilities.csv": probability_table(probabilities, table.is_complete),
        "fit_statistics.csv": goodness.table,
        "classification.csv": goodness.classification,
    }
    if_any = {
        "bivariate_residuals.csv": goodness.bivariate_residuals,
        "means.csv": model.means() if hasattr(model, "means") else (),
        "selection.csv": selection.table if selection else (),
    }
    tables |= {name: found for name, found in if_any.items() if len(found)}
    if covariates:
        tables["coefficients.csv"] = model.coefficients(reference=reference)
        tables["covariate_tests.csv"] = model.covariate_tests()
    return Outcome(
        model=model,
        data=X,
        records=table.records,
        is_clustered=table.is_complete,
        clusters=model.labels_,
        confidence=model.confidence_,
        labels=table.labels,
        covariates=covariates,
        weights=fitted.weights,
        title=title,
        tables=tables,
        selection=selection,
        for_report={"reference": reference},
    )


def _resample(
    model: Any, table: "ItemTable", n_replicates: int | None, method: str, about_rows: Any
) -> dict[str, Any]:
    """Give the model its intervals, if anything asks for them, and return the outcomes' table."""
    if not (n_replicates or table.outcomes or table.strata or table.units):
        return {}
    if not model.is_identified_:
        _warn("a model that is not identified has no intervals or outcomes, so none are written.")
        return {}
    settings = about_rows | {"strata": table.strata, "units": table.units}
    settings["n_replicates"] = n_replicates or _DEFAULT_REPLICATES
    if not table.outcomes:
        model.bootstrap(table.X, **settings)
        return {}
    return {"outcomes.csv": model.outcomes(table.X, table.outcomes, method, **settings)}


@contextmanager
def _speaking_of_flags() -> Iterator[None]:
    """The estimators' errors, with the flags that stand for their arguments."""
    try:
        with warnings.catch_warnings():
            # The reader has said so, and named the flag.
            warnings.filterwarnings("ignore", ".*each is fitted as an answer of its own")
            yield
    except ValueError as error:
        error.args = (re.sub(r'weighting="(\w+)"', r"--weighting \1", str(error)),)
        if "leave it out" in str(error):
            error.add_note("--ignore-column leaves a column out.")
        raise


def _warn(message: str) -> None:
    warnings.warn(message, stacklevel=2)
