"""Find latent classes in a table of items with any number of answers, or of counts and amounts."""

import argparse

from .._files.options import TABLE_FORMATS
from . import flags, mixtures

SUMMARY = "cluster the rows of a table of categorical answers"
FAMILIES = ("categorical", "ordinal", "gaussian", "poisson")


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
    parser.add_argument(
        "--family",
        type=_family,
        action="append",
        default=[],
        metavar="C=F",
        help="fit column C as ordinal, gaussian or poisson; may be repeated",
    )
    flags.add_coding(parser, yes_no=False)


def run(arguments: argparse.Namespace) -> None:
    from .._files.categorical import read_categorical

    families = dict(arguments.family)
    if len(families) < len(set(arguments.family)):
        raise ValueError("--family gives one column two families.")
    estimator = "LatentClasses" if families else "CategoricalMixture"
    mixtures.run(arguments, read_categorical, estimator, families)


def _family(text: str) -> tuple[str, str]:
    column, _, family = text.rpartition("=")
    if not column or family.strip().lower() not in FAMILIES:
        raise argparse.ArgumentTypeError(
            f"must be COLUMN=FAMILY, with one of {', '.join(FAMILIES)}, not {text!r}"
        )
    return column, family.strip().lower()
