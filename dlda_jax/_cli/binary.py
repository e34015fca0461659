"""Cluster the rows of a yes/no table with a Bernoulli mixture (HBBMM)."""

import argparse

from .._files.options import BINARY_FORMATS
from . import flags, mixtures

SUMMARY = "cluster the rows of a yes/no table"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    mixtures.add_arguments(
        parser,
        table="a table, a list of (row, feature) pairs, baskets or a sparse matrix",
        prior={
            "nargs": 2,
            "metavar": ("A", "B"),
            "help": "a fixed Beta prior; 1 1 is maximum likelihood (default: fitted to the data)",
        },
        formats=BINARY_FORMATS,
    )
    flags.add_coding(parser, yes_no=True)


def run(arguments: argparse.Namespace) -> None:
    from .._files.binary import read_binary

    mixtures.run(arguments, read_binary, "HBBMM", {})
