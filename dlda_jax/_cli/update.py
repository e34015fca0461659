"""Teach a saved model new texts. Clusters keep their numbers, and new subjects get their own."""

import argparse
from dataclasses import replace

from . import flags

SUMMARY = "teach a saved model new texts"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_text_model(parser, data="the new texts")


def run(arguments: argparse.Namespace) -> None:
    from . import outputs, steering

    batch = steering.open_batch(arguments)
    changes = batch.model.partial_fit(batch.read.texts, embeddings=batch.embeddings).changes_
    outcome = replace(batch.as_fitted(), tables={"changes.csv": changes.table})
    outputs.finish(outcome, arguments.out, compact=arguments.compact)
    print(f"\n{changes}")
