"""Correct, rename, merge and split the clusters of a saved model of texts, without a new fit.

A cluster is given by its number in MODEL, or by its name there.
"""

import argparse
import re
from typing import TYPE_CHECKING, Any

from .._wording import counted, listed, quoted
from . import findings, flags

if TYPE_CHECKING:
    from .._summary import Summary
    from .steering import GivenTexts

SUMMARY = "correct, rename, merge or split a saved model's clusters"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_text_model(parser, data="the texts that it was fitted on, or others like them")
    findings.add_arguments(parser)
    parser.add_argument(
        "--corrections",
        type=flags.path,
        metavar="FILE",
        help="the model's clusters.csv, in which you changed the names of some rows",
    )
    add = parser.add_argument_group("edits", "Each may be repeated.").add_argument
    several: dict[str, Any] = {"nargs": "+", "default": []}
    add("--rename", action="extend", **several, metavar="C=NAME", help="such as 0=Billing")
    add("--merge", action="append", **several, metavar="C", help="clusters to make one")
    add(
        "--split",
        action="extend",
        **several,
        metavar="C[:N]",
        help="into N parts, or auto (default: 2)",
    )


def run(arguments: argparse.Namespace) -> None:
    from . import outputs, saved, steering

    if not (arguments.rename or arguments.merge or arguments.split or arguments.corrections):
        raise ValueError(
            "there is nothing to do. Pass --corrections, --rename, --merge or --split."
        )
    batch = steering.open_batch(arguments)
    model, texts, names = batch.model, batch.read.texts, list(batch.model.cluster_names_)
    renames = dict(_renaming(names, text) for text in arguments.rename)
    splits = dict(_splitting(names, text) for text in arguments.split)
    merges = [_merging(names, group) for group in arguments.merge]
    changes = _correct(batch, arguments.corrections) if arguments.corrections else None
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
    tables = {}
    if changes is not None:
        columns = {name: changes.table[name] for name in changes.table.columns}
        tables["changes.csv"] = columns | {"row": columns["row"] + 1}
    is_refitted = splits or merges or changes is not None
    outcome = batch.as_fitted(tables=tables) if is_refitted else batch.as_renamed()
    outputs.finish(
        outcome, arguments.out, compact=arguments.compact, edits=saved.edits_of(arguments)
    )
    if changes is not None:
        print(f"\n{changes.title}. {' '.join(changes.notes)} See changes.csv.")
    if moved := [f"{old} is now {new}" for old, new in enumerate(now) if old != new]:
        print(f"\nCluster {', '.join(moved)}.")


def _correct(batch: "GivenTexts", path: str) -> "Summary | None":
    """What moved, unless the file only renames whole clusters."""
    from .corrections import read_corrections

    model, texts = batch.model, batch.read.texts
    labels = model.assess(texts, embeddings=batch.embeddings).labels
    corrections, renames = read_corrections(path, batch.read, labels, list(model.cluster_names_))
    old_names = {list(model.cluster_names_)[cluster]: cluster for cluster in renames}
    if renames:
        model.rename(renames)
    if not corrections:
        return None
    wanted = {row: old_names.get(str(one), one) for row, one in corrections.items()}
    return model.correct(texts, wanted, embeddings=batch.embeddings).changes_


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


def _splitting(names: list[str], text: str) -> tuple[int, int | str]:
    cluster, _, n_parts = text.rpartition(":")
    if text not in names and cluster and (n_parts.isdecimal() or n_parts == "auto"):
        return _cluster(names, cluster), n_parts if n_parts == "auto" else int(n_parts)
    return _cluster(names, text), 2


def _merging(names: list[str], group: list[str]) -> set[int]:
    parts = (part for text in group for part in ([text] if text in names else text.split(",")))
    clusters = {_cluster(names, part) for part in parts}
    if len(clusters) < 2:
        raise ValueError("--merge takes two clusters or more, as in --merge 1 4.")
    return clusters
