"""A saved model, and new data read the way that its own was."""

import argparse
import sys
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from .._files.binary import read_binary
from .._files.categorical import read_categorical
from .._files.options import Coding
from .._files.records import default_name
from .._files.tables import ItemTable
from .._files.texts import Texts, read_texts
from .._storage.folder import read_record
from . import flags
from .startup import load_libraries

_EDITS = ("rename", "split", "merge", "corrections")

SavedOptions = dict[str, Any]  # part of the model file's format: add keys, and change none


def model_path(arguments: argparse.Namespace) -> Path:
    path = Path(arguments.model)
    path = path / "model.npz" if path.is_dir() else path
    read_record(path.parent)  # completes a run that was killed as it moved in
    return path


def edits_of(arguments: argparse.Namespace) -> list[str]:
    """What the user has changed in the model that this command makes, by now or in earlier runs."""
    record = read_record(model_path(arguments).parent)
    given = {flag: getattr(arguments, flag, None) or [] for flag in _EDITS}
    lists = {flag: [value] if isinstance(value, str) else value for flag, value in given.items()}
    own = [
        f"--{flag} {edit if isinstance(edit, str) else ' '.join(edit)}"
        for flag, edits in lists.items()
        for edit in edits
    ]
    return [*record.get("edits", ()), *own]


def open_model(arguments: argparse.Namespace, *kinds: str) -> tuple[Any, SavedOptions]:
    load_libraries()
    from .._storage.models import read_model

    path = model_path(arguments)
    model, reading = read_model(path)
    if (kind := type(model).__name__) not in kinds:
        raise ValueError(
            f"{path} holds a {kind}; {arguments.command} needs a {' or '.join(kinds)}."
        )
    if arguments.encoder is not None and (
        kind != "TextClusterer" or model.set_params(encoder=arguments.encoder).encode([]) is None
    ):
        raise ValueError(f"{path} was fitted without an encoder; --encoder does not apply.")
    return model, reading


def reading_of_texts(texts: Texts) -> SavedOptions:
    return {"text_columns": list(texts.text_columns)}


def reading_of_table(table: ItemTable, format: str | None) -> SavedOptions:
    roles = table.roles
    return {
        "coding": asdict(table.coding),
        "unused_columns": [
            n for n in (*roles.about_rows, *roles.ignored) if n not in roles.covariates
        ],
        "baskets": format == "baskets",
    }


def read_new_texts(arguments: argparse.Namespace, reading: SavedOptions) -> Texts:
    return read_texts(
        arguments.input,
        flags.read_options(arguments),
        text_columns=arguments.text_column,
        label_column=arguments.label_column,
        fitted_columns=reading.get("text_columns", ()),
    )


def read_new_rows(arguments: argparse.Namespace, model: Any, reading: SavedOptions) -> ItemTable:
    options, given = flags.read_options(arguments), flags.coding(arguments)
    if reading.get("baskets") and options.format is None:
        options = replace(options, format="baskets")
    covariates = list(model.covariate_names_)
    roles = replace(
        flags.roles(arguments), covariates=covariates, unused=reading.get("unused_columns", ())
    )
    known = reading.get("coding", {}).items()
    coding = Coding(**{name: value for name, value in known if name in vars(given)})
    coding = replace(coding, missing_values=given.missing_values or coding.missing_values)
    names = getattr(model, "feature_names_in_", map(default_name, range(model.n_features_in_)))
    names = list(map(str, names))
    if hasattr(model, "categories_"):
        if given.is_given:
            raise ValueError(
                "this model takes any answers; --yes-value and --threshold do not apply."
            )
        # An item that holds amounts has no answers.
        answers = (list(map(str, item)) or None for item in model.categories_)
        items = dict(zip(names, answers, strict=True))
        table = read_categorical(arguments.input, options, roles=roles, coding=coding, known=items)
        return _with_covariates_named(table, covariates)
    if given.is_given:
        rule: dict[str, Any] = {"yes_values": given.yes_values, "threshold": given.threshold}
        coding = replace(coding, **rule, answers=(), largest=sys.maxsize)
    elif not coding.is_given and model.binarize != "auto":
        coding = replace(coding, threshold=model.binarize)
    model.set_params(binarize="auto")  # the reader does it, and it must not be done twice
    answered = model.profiles()["answered"].reshape(len(model.weights_), -1)
    coding = replace(coding, empty_is_missing=bool((answered != answered[:, :1]).any()))
    table = read_binary(arguments.input, options, roles=roles, coding=coding, features=names)
    return _with_covariates_named(table, covariates)


def _with_covariates_named(table: ItemTable, names: list[str]) -> ItemTable:
    """The file may spell their names in another way than the model does."""
    return replace(table, covariates=dict(zip(names, table.covariates.values(), strict=True)))
