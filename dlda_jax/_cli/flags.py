"""Flags that several commands share, and the types of their values."""

import argparse
import math
from collections.abc import Callable, Sequence
from dataclasses import fields
from os.path import isfile, join
from typing import Any

from .._files.options import TEXT_FORMATS, Coding, ReadOptions, Roles

METHODS = (
    "gamma-dlda",
    "alpha-dlda",
    "lda-short",
    "lda-long",
    "lda-both",
    "direct",
    "self-taught",
    "hbbmm",
)
_OUTPUTS = ("out", "checkpoint", "probabilities", "report")
_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


def whole_number(minimum: int, *words: str, maximum: int = 2**31 - 1) -> Callable[[str], Any]:
    """The type of a whole number from `minimum` up, or one of `words`."""

    def parse(text: str) -> int | str:
        if text in words:
            return text
        if not (text.isdecimal() and len(text) < 20 and minimum <= int(text) <= maximum):
            expected = " or ".join([f"a whole number from {minimum} to {maximum}", *words])
            raise argparse.ArgumentTypeError(f"expected {expected}, not {text!r}")
        return int(text)

    return parse


def cluster_counts(text: str) -> int | range | None:
    """A number, a range with both its ends, or None for auto."""
    if text == "auto":
        return None
    try:
        numbers = [whole_number(1)(part) for part in text.split(":")]
    except argparse.ArgumentTypeError:
        numbers = []
    if len(numbers) == 1:
        return int(numbers[0])
    if len(numbers) == 2 and numbers[0] <= numbers[1]:
        return range(numbers[0], numbers[1] + 1)
    raise argparse.ArgumentTypeError(
        f"expected a whole number from 1, a range as 2:10, or auto, not {text!r}"
    )


def number(text: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise argparse.ArgumentTypeError(f"expected a number, not {text!r}")
    return value


class GivenPath(str):
    """A path among the arguments, which `input_paths` can tell from their other strings."""


def path(text: str) -> str:
    """An unset shell variable would otherwise mean the current folder."""
    if not text:
        raise argparse.ArgumentTypeError("the path is empty")
    return GivenPath(text)


def input_paths(arguments: argparse.Namespace) -> list[str]:
    """Every file and folder that the command reads."""
    values = (value for name, value in vars(arguments).items() if name not in _OUTPUTS)
    lists = (value if isinstance(value, list) else [value] for value in values)
    paths = (str(item) for items in lists for item in items if isinstance(item, GivenPath))
    # Of a folder of results, only the model is read.
    return [model if isfile(model := join(path, "model.npz")) else path for path in paths]


def add_out_folder(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--out", required=True, type=path, metavar="DIR", help="the folder for the results"
    )
    add_id_column(parser)


def add_id_column(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--id-column", metavar="C", help="show this column in the report, as each row's name"
    )


def add_cluster_counts(parser: argparse.ArgumentParser, *, default: str) -> None:
    parser.add_argument(
        "-k",
        "--n-clusters",
        type=cluster_counts,
        metavar="N|LOW:HIGH",
        help=f"the number of clusters, or a range to choose from (default: {default})",
    )


def add_checkpoint(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--checkpoint",
        type=path,
        metavar="FILE",
        help="save the fit's state here as it runs, and resume from it if it exists",
    )


def add_model(parser: argparse.ArgumentParser, *, data: str) -> None:
    """A saved model, and the data to use it on."""
    parser.add_argument("model", type=path, metavar="MODEL", help="model.npz, or its folder")
    parser.add_argument("input", type=path, metavar="FILE", help=f"{data}, or - for stdin")
    add_text_column(parser)
    add_label_column(parser)
    parser.add_argument(
        "--encoder", metavar="NAME", help="where the model's encoder is; this allows its download"
    )


def add_text_model(parser: argparse.ArgumentParser, *, data: str) -> None:
    """For a command that makes a new model of texts from a saved one."""
    add_model(parser, data=data)
    add_out_folder(parser)
    add_groups(parser)
    add_compact(parser)
    add_reading(parser, TEXT_FORMATS)


def add_groups(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--by", metavar="C", help="count the clusters by this column, or its dates")
    parser.add_argument(
        "--date-order",
        choices=("day-first", "month-first"),
        help="how to read 03/04/2025, where no other date shows it",
    )


def add_compact(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--compact", action="store_true", help="save in model.npz only what predict needs"
    )


def add_label_column(parser: argparse.ArgumentParser, *, required: bool = False) -> None:
    parser.add_argument(
        "--label-column",
        required=required,
        metavar="C",
        help="known labels, used only for scoring; a name, or a number from 1",
    )


def add_text_column(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--text-column",
        action="append",
        default=[],
        metavar="C",
        help="the texts' column, if it is not obvious; repeat it to join several",
    )


def add_seed_and_devices(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--seed",
        type=whole_number(0, maximum=2**32 - 1),
        default=0,
        metavar="S",
        help="the same seed gives the same result (default: 0)",
    )
    parser.add_argument(
        "--devices",
        type=whole_number(1, "all"),
        metavar="N|all",
        help="spread the rows over several GPUs or other JAX devices",
    )


def add_corpus(parser: argparse.ArgumentParser) -> None:
    """The short texts, and the auxiliary ones."""
    parser.add_argument(
        "input", type=path, metavar="SHORT", help="a file or folder of short texts, or - for stdin"
    )
    parser.add_argument(
        "--auxiliary",
        action="extend",
        nargs="+",
        default=[],
        type=path,
        metavar="LONG",
        help="files or folders of related long texts",
    )
    add_text_column(parser)


def add_corpus_reading(parser: argparse.ArgumentParser) -> None:
    add_reading(parser, TEXT_FORMATS)
    group = parser.add_argument_group(
        "reading the auxiliary files", "Each is like the flag without 'auxiliary-'."
    )
    group.add_argument("--auxiliary-text-column", action="append", default=[], metavar="C")
    for name, settings in _reading_flags(TEXT_FORMATS).items():
        del settings["help"]
        group.add_argument(f"--auxiliary-{name}", **settings)


def add_reading(parser: argparse.ArgumentParser, formats: Sequence[str]) -> None:
    group = parser.add_argument_group("reading", "Needed only where a file is ambiguous.")
    for name, settings in _reading_flags(formats).items():
        group.add_argument(f"--{name}", **settings)


def add_coding(parser: argparse.ArgumentParser, *, yes_no: bool) -> None:
    group = parser.add_argument_group("tables")
    group.add_argument(
        "--ignore-column",
        action="append",
        default=[],
        metavar="C",
        help="a column that is not a feature; may be repeated",
    )
    group.add_argument(
        "--missing-value",
        action="append",
        default=[],
        metavar="V",
        help="a cell that means no answer, such as 999; may be repeated",
    )
    if not yes_no:
        parser.set_defaults(yes_value=[], threshold=None)
        return
    rule = group.add_mutually_exclusive_group()
    rule.add_argument(
        "--yes-value",
        action="append",
        default=[],
        metavar="V",
        help="the answer that means yes, such as 2 or agree; may be repeated",
    )
    rule.add_argument("--threshold", type=number, metavar="T", help="numbers above T mean yes")


def read_options(arguments: argparse.Namespace, *, auxiliary: bool = False) -> ReadOptions:
    prefix = "auxiliary_" if auxiliary else ""
    names = (field.name for field in fields(ReadOptions) if field.name != "flag_prefix")
    values = {name: getattr(arguments, prefix + name, None) for name in names}
    return ReadOptions(**values, flag_prefix="--" + prefix.replace("_", "-"))


def coding(arguments: argparse.Namespace) -> Coding:
    return Coding(
        yes_values=arguments.yes_value,
        threshold=arguments.threshold,
        missing_values=arguments.missing_value,
    )


def roles(arguments: argparse.Namespace) -> Roles:
    return Roles(label=arguments.label_column, ignored=arguments.ignore_column)


def given(arguments: argparse.Namespace, *names: str) -> dict[str, Any]:
    """The settings that the user gave, so that the estimators alone hold the defaults."""
    values = {name: getattr(arguments, name) for name in names}
    return {name: value for name, value in values.items() if value is not None}


def _reading_flags(formats: Sequence[str]) -> dict[str, dict[str, Any]]:
    settings: dict[str, dict[str, Any]] = {
        "format": {"choices": formats, "metavar": "F", "help": ", ".join(formats)},
        "encoding": {"metavar": "E", "help": "such as utf-8, cp1251 or gbk"},
        "delimiter": {"type": _delimiter, "metavar": "D", "help": "a character, tab or space"},
        "quotes": {
            "choices": ("standard", "none"),
            "help": "whether double quotes enclose cells or are ordinary text",
        },
        "header-row": {
            "type": whole_number(0),
            "metavar": "N",
            "help": "the line with the column names, or 0 for none",
        },
        "sheet": {"metavar": "NAME", "help": "a workbook's sheet, by name or number"},
        "read-hidden": {"choices": ("rows", "columns", "all"), "help": "of a sheet"},
        "decimal": {"choices": ("point", "comma"), "help": "whether 1,250 or 1.250 is a fraction"},
        "vocabulary": {
            "type": path,
            "metavar": "FILE",
            "help": "names for a matrix's columns, one a line",
        },
    }
    applies = {"vocabulary": "mtx" in formats, "decimal": formats != TEXT_FORMATS}
    return {name: how for name, how in settings.items() if applies.get(name, True)}


def _delimiter(text: str) -> str:
    delimiter = _DELIMITER_NAMES.get(text.lower(), text)
    if len(delimiter) != 1 or delimiter in '"\r\n':
        raise argparse.ArgumentTypeError(f"expected one character, tab or space, not {text!r}")
    return delimiter
