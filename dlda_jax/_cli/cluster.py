"""Cluster short texts, with the help of related long ones if there are any."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import findings, flags, text_settings
from .console import is_watched, progress, say_notes
from .startup import load_libraries

if TYPE_CHECKING:
    from .corpus import TextInputs
    from .outcome import Outcome
    from .results import Columns

SUMMARY = "cluster short texts"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_corpus(parser)
    flags.add_cluster_counts(parser, default="auto")
    parser.add_argument(
        "--method",
        choices=flags.METHODS,
        default=flags.METHODS[0],
        metavar="M",
        help=f"{', '.join(flags.METHODS)} (default: %(default)s)",
    )
    parser.add_argument(
        "--seeds",
        type=flags.path,
        metavar="FILE",
        help="named clusters, each with words or example texts: 'Billing: invoice, refund'",
    )
    parser.add_argument(
        "--themes",
        type=flags.whole_number(1, "auto"),
        metavar="N|auto",
        help="group the clusters into this many themes",
    )
    parser.add_argument(
        "--inherit",
        type=flags.path,
        metavar="MODEL",
        help="an older model, whose ids and names go to the clusters that match its own",
    )
    flags.add_label_column(parser)
    flags.add_groups(parser)
    findings.add_arguments(parser)
    flags.add_out_folder(parser)
    flags.add_compact(parser)
    flags.add_checkpoint(parser)
    flags.add_seed_and_devices(parser)
    text_settings.add_arguments(parser)
    flags.add_corpus_reading(parser)


def run(arguments: argparse.Namespace) -> None:
    from .._files.seeds import read_seeds
    from . import checks, outputs
    from .corpus import read_corpus
    from .outcome import title_for

    inputs = flags.input_paths(arguments)
    checks.check_folder(arguments.out, inputs, checkpoint=arguments.checkpoint)
    settings = text_settings.from_arguments(arguments)
    seeds, notes = read_seeds(arguments.seeds) if arguments.seeds else (None, [])
    corpus = read_corpus(arguments)
    checks.check_labels(corpus.short.labels)
    sizes, n_texts = arguments.n_clusters, len(corpus.short.texts)
    checks.check_n_clusters(sizes[0] if isinstance(sizes, range) else sizes, n_texts)
    load_libraries()
    questions = findings.read_questions(arguments, corpus.short.records)
    older = arguments.inherit and _older_model(arguments.inherit)
    say_notes([*corpus.notes, *notes])
    progress(f"read {corpus.describe()}")
    if arguments.checkpoint:
        Path(arguments.checkpoint).parent.mkdir(parents=True, exist_ok=True)
    outcome = fit_corpus(
        corpus,
        title=title_for(arguments.input),
        seeds=seeds,
        checkpoint=arguments.checkpoint,
        n_clusters=(sizes[0], sizes[-1]) if isinstance(sizes, range) else sizes or "auto",
        n_themes=arguments.themes,
        method=arguments.method,
        random_state=arguments.seed,
        **settings,
    )
    if older:
        outcome.model.inherit(older, corpus.short.texts)
    outcome = findings.with_findings(outcome, questions)
    outputs.finish(outcome, arguments.out, compact=arguments.compact)


def _older_model(path: str) -> Any:
    from .saved import open_model

    wanted = argparse.Namespace(model=path, command="--inherit", encoder=None)
    model, _ = open_model(wanted, "TextClusterer")
    # Now, so that an encoder which is missing costs no fit.
    model.encode([""])
    return model


def fit_corpus(
    corpus: "TextInputs",
    *,
    title: str,
    seeds: dict[str, list[str]] | None = None,
    checkpoint: str | None = None,
    **settings: Any,
) -> "Outcome":
    from .. import TextClusterer
    from .outcome import outcome_of_texts
    from .saved import reading_of_texts

    model = TextClusterer(verbose=is_watched(), **settings)
    model.fit(corpus.short.texts, auxiliary=corpus.auxiliary, seeds=seeds, checkpoint=checkpoint)
    tables = {}
    if model.topic_model_ is not None:
        tables["topics.csv"] = model.topic_model_.summary(model.vocabulary_).table
    if model.auxiliary_relevance_ is not None:
        tables["auxiliary.csv"] = _relevance_table(corpus, model)
    reading = reading_of_texts(corpus.short)
    return outcome_of_texts(model, corpus.short, title=title, tables=tables, reading=reading)


def _relevance_table(corpus: "TextInputs", model: Any) -> "Columns":
    from .._wording import one_line

    rows: list[int] = []
    files, beginnings = [], []
    for path, part in corpus.long.items():
        rows += range(1, len(part.texts) + 1)
        if Path(path).is_dir():
            files += [str(Path(path, name)) for name in part.records.columns["file"]]
        else:
            files += [path] * len(part.texts)
        beginnings += [one_line(t if isinstance(t, str) else " ".join(t[:50])) for t in part.texts]
    return {
        "row": rows,
        "file": files,
        "relevance": model.auxiliary_relevance_,
        "used": model.auxiliary_used_,
        "beginning": beginnings,
    }
