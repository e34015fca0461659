"""Teach a saved model new texts. Clusters keep their numbers, and new subjects get their own."""

import argparse

from . import findings, flags

SUMMARY = "teach a saved model new texts"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_text_model(parser, data="the new texts")
    findings.add_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    from . import outputs, saved, steering

    # The update encodes the texts itself, once it has learned their signatures.
    batch = steering.open_batch(arguments, encodes=False)
    changes = batch.model.partial_fit(batch.read.texts).changes_
    outcome = batch.as_fitted(tables={"changes.csv": changes.table})
    outputs.finish(
        outcome, arguments.out, compact=arguments.compact, edits=saved.edits_of(arguments)
    )
    print(f"\n{changes}")
