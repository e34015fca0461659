"""The short and auxiliary texts that `cluster` and `compare` read."""

import argparse
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from .._files.options import STDIN
from .._files.texts import Texts, read_auxiliary, read_texts
from .._wording import counted
from . import flags


@dataclass(frozen=True)
class TextInputs:
    short: Texts
    long: dict[str, Texts]  # by the path that the user gave

    @property
    def auxiliary(self) -> list[Any] | None:
        return [text for part in self.long.values() for text in part.texts] or None

    @property
    def notes(self) -> list[str]:
        return [note for part in (self.short, *self.long.values()) for note in part.notes]

    def describe(self) -> str:
        long = f" and {counted(len(self.auxiliary), 'auxiliary text')}" if self.auxiliary else ""
        return counted(len(self.short.texts), "text") + long


def input_paths(arguments: argparse.Namespace) -> list[str | None]:
    word_lists = [arguments.vocabulary, arguments.auxiliary_vocabulary, arguments.stop_words]
    word_lists += [given for given in arguments.extra_stop_words if Path(given).is_file()]
    return [arguments.input, *arguments.auxiliary, *word_lists]


def read_corpus(arguments: argparse.Namespace) -> TextInputs:
    if [arguments.input, *arguments.auxiliary].count(STDIN) > 1:
        raise ValueError("only one input can be - (standard input).")
    short = read_texts(
        arguments.input,
        flags.read_options(arguments),
        text_columns=arguments.text_column,
        label_column=arguments.label_column,
    )
    if not any(short.texts):
        raise ValueError(f"{arguments.input}: all texts are empty. Check --text-column.")
    options = flags.read_options(arguments, auxiliary=True)
    if options.vocabulary is None:
        options = replace(options, vocabulary=arguments.vocabulary)
    long = {}
    # Overlapping wildcards name a file twice.
    for path in {Path(path).resolve(): path for path in arguments.auxiliary}.values():
        long[path] = read_auxiliary(
            path,
            options,
            text_columns=arguments.auxiliary_text_column,
            likely_columns=arguments.text_column,
            label_column=arguments.label_column,
        )
        _check_same_words(arguments.input, short, path, long[path])
    return TextInputs(short, long)


def _check_same_words(short_path: str, short: Texts, long_path: str, long: Texts) -> None:
    widths = short.n_numbered_words, long.n_numbered_words
    if widths[0] != widths[1]:
        has = ["named words" if n is None else f"{n:,} unnamed columns" for n in widths]
        raise ValueError(
            f"{short_path} has {has[0]} and {long_path} has {has[1]}, so their words cannot be "
            "matched. Name the columns with --vocabulary and --auxiliary-vocabulary."
        )
