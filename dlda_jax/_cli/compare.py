"""Score several methods on labelled short texts, as means and spreads over seeds."""

import argparse
from typing import TYPE_CHECKING

from . import flags, text_settings
from .console import is_watched, progress, say_notes
from .startup import load_libraries

if TYPE_CHECKING:
    from .._table import Table

SUMMARY = "compare methods on texts with known labels"
_MEASURES = {
    "purity": "Purity",
    "entropy": "Entropy",
    "nmi": "NMI",
    "davies_bouldin": "Davies-Bouldin",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_corpus(parser)
    flags.add_label_column(parser, required=True)
    parser.add_argument(
        "-k",
        "--n-clusters",
        type=flags.whole_number(1),
        metavar="N",
        help="the number of clusters (default: the number of labels)",
    )
    parser.add_argument(
        "--method",
        action="extend",
        nargs="+",
        choices=flags.METHODS,
        metavar="M",
        help=f"any of {', '.join(flags.METHODS)} (default: the DLDA paper's)",
    )
    parser.add_argument(
        "--n-seeds",
        type=flags.whole_number(1),
        default=5,
        metavar="N",
        help="fits of each method (default: %(default)s)",
    )
    parser.add_argument("--out", type=flags.path, metavar="FILE", help="also write a CSV file")
    flags.add_seed_and_devices(parser)
    text_settings.add_arguments(parser)
    flags.add_corpus_reading(parser)


def run(arguments: argparse.Namespace) -> None:
    from functools import partial
    from pathlib import Path

    from .._wording import counted
    from . import results
    from .checks import check_csv_file, check_labels, check_n_clusters
    from .corpus import input_paths, read_corpus

    if arguments.out:
        check_csv_file(Path(arguments.out), input_paths(arguments))
    settings = text_settings.from_arguments(arguments)
    corpus = read_corpus(arguments)
    check_labels(corpus.short.labels)
    check_n_clusters(arguments.n_clusters, len(corpus.short.texts))
    say_notes(corpus.notes)
    progress(f"read {corpus.describe()}")
    load_libraries()
    from .. import compare

    table = compare(
        corpus.short.texts,
        corpus.short.labels,
        auxiliary=corpus.auxiliary,
        methods=arguments.method and list(dict.fromkeys(arguments.method)),
        n_clusters=arguments.n_clusters,
        n_seeds=arguments.n_seeds,
        random_state=arguments.seed,
        verbose=is_watched(),
        **settings,
    )
    if arguments.out:
        results.write_together({Path(arguments.out): partial(results.write_csv, columns=table)})
    seeds = counted(arguments.n_seeds, "seed")
    print(f"{corpus.describe()}; mean and standard deviation over {seeds}\n")
    print(_with_spreads(table))
    print("\nHigher purity and NMI are better, and lower entropy.")
    if "davies_bouldin" in table:
        print("The fits did not see the hashtags; Davies-Bouldin is on those, and lower is better.")


def _with_spreads(table: "Table") -> "Table":
    from .._table import Table

    measures = {
        heading: [f"{row[name]:.3f} +/- {row[name + '_std']:.3f}" for row in table]
        for name, heading in _MEASURES.items()
        if name in table
    }
    return Table({"Method": table["method"], **measures})
