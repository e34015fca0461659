"""Find latent classes in a table of items with any number of answers, as words or codes."""

import argparse

from .._files.options import TABLE_FORMATS
from . import flags, mixtures

SUMMARY = "cluster the rows of a table of categorical answers"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    mixtures.add_arguments(
        parser,
        table="a table with a column for each item",
        prior={
            "metavar": "A",
            "help": "a fixed Dirichlet prior; 1 is maximum likelihood (default: fitted)",
        },
        formats=TABLE_FORMATS,
    )
    flags.add_coding(parser, yes_no=False)


def run(arguments: argparse.Namespace) -> None:
    from .._files.categorical import read_categorical

    mixtures.run(arguments, read_categorical, "CategoricalMixture")
