"""Rename, merge and split the clusters of a saved model of texts, without a new fit.

A cluster is given by its number in MODEL, or by its name there.
"""

import argparse
import re
from typing import Any

from .._wording import counted, listed, quoted
from . import flags

SUMMARY = "rename, merge or split a saved model's clusters"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_text_model(parser, data="the texts that it was fitted on, or others like them")
    add = parser.add_argument_group("edits", "Each may be repeated.").add_argument
    several: dict[str, Any] = {"nargs": "+", "default": []}
    add("--rename", action="extend", **several, metavar="C=NAME", help="such as 0=Billing")
    add("--merge", action="append", **several, metavar="C", help="clusters to make one")
    add("--split", action="extend", **several, metavar="C[:N]", help="into N parts (default: 2)")


def run(arguments: argparse.Namespace) -> None:
    from . import outputs, steering

    if not (arguments.rename or arguments.merge or arguments.split):
        raise ValueError("there is nothing to do. Pass --rename, --merge or --split.")
    batch = steering.open_batch(arguments)
    model, texts, names = batch.model, batch.read.texts, list(batch.model.cluster_names_)
    renames = dict(_renaming(names, text) for text in arguments.rename)
    splits = dict(_splitting(names, text) for text in arguments.split)
    merges = [_merging(names, group) for group in arguments.merge]
    if renames:
        model.rename(renames)
    for cluster, n_parts in splits.items():
        model.split(texts, cluster, n_parts, embeddings=batch.embeddings)
    now = list(range(len(names)))  # what each of the user's numbers has become
    for group in merges:
        kept, *gone = sorted({now[cluster] for cluster in group})
        if gone:
            model.merge(texts, [kept, *gone], embeddings=batch.embeddings)
            now = [kept if n in gone else n - sum(n > other for other in gone) for n in now]
    outcome = batch.as_fitted() if splits or merges else batch.as_renamed()
    outputs.finish(outcome, arguments.out, compact=arguments.compact)
    if moved := [f"{old} is now {new}" for old, new in enumerate(now) if old != new]:
        print(f"\nCluster {', '.join(moved)}.")


def _cluster(names: list[str], text: str) -> int:
    if re.fullmatch(r"[0-9]{1,9}", text.strip()) and int(text) < len(names):
        return int(text)
    if text.strip() in names:
        return names.index(text.strip())
    raise ValueError(
        f"there is no cluster {quoted(text)}. The model has {counted(len(names), 'cluster')}, "
        f"numbered from 0: {listed(names)}."
    )


def _renaming(names: list[str], text: str) -> tuple[int, str]:
    cluster, is_pair, name = text.partition("=")
    if not is_pair:
        raise ValueError(
            f"--rename takes a cluster and its name, as 0=Billing, not {quoted(text)}."
        )
    return _cluster(names, cluster), name.strip()


def _splitting(names: list[str], text: str) -> tuple[int, int]:
    cluster, _, n_parts = text.rpartition(":")
    if text not in names and cluster and n_parts.isdecimal():
        return _cluster(names, cluster), int(n_parts)
    return _cluster(names, text), 2


def _merging(names: list[str], group: list[str]) -> set[int]:
    parts = (part for text in group for part in ([text] if text in names else text.split(",")))
    clusters = {_cluster(names, part) for part in parts}
    if len(clusters) < 2:
        raise ValueError("--merge takes two clusters or more, as in --merge 1 4.")
    return clusters
