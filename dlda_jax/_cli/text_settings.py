"""Flags for the settings of `TextClusterer`, each named like its argument."""

import argparse
from pathlib import Path
from typing import Any

from . import flags

_AS_GIVEN = (
    *("n_topics", "n_auxiliary_topics", "doc_topic_prior", "topic_word_prior", "switch_prior"),
    *("n_iter", "n_chains", "features", "filter_auxiliary", "devices"),
    *("language", "stem", "min_texts", "strip_html", "keep_urls", "keep_mentions", "keep_symbols"),
    *("hashtags", "encoder"),
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    count: dict[str, Any] = {"type": flags.whole_number(1), "metavar": "N"}
    off: dict[str, Any] = {"action": "store_false", "default": None}
    on: dict[str, Any] = {"action": "store_true", "default": None}

    add = parser.add_argument_group("model", "By default these follow from the data.").add_argument
    add("--n-topics", **count, help="topics in all")
    add("--n-auxiliary-topics", **count, help="how many of them belong to the auxiliary texts")
    add("--doc-topic-prior", type=flags.number, metavar="A", help="the prior on a text's topics")
    add("--topic-word-prior", type=flags.number, metavar="B", help="the prior on a topic's words")
    add(
        "--switch-prior",
        nargs=2,
        type=flags.number,
        metavar=("OWN", "OTHER"),
        help="the prior on using the topics of a text's own corpus and of the other",
    )
    add("--n-iter", **count, help="sweeps of the sampler")
    add("--n-chains", **count, help="independent chains")
    add("--features", choices=("auto", "paper"), help="paper: the DLDA paper's exact recipe")
    add(
        "--encoder",
        metavar="NAME",
        help="a sentence-transformers model or its folder, to use beside the word vectors",
    )
    add(
        "--no-filter-auxiliary",
        dest="filter_auxiliary",
        **off,
        help="use every auxiliary text, related or not",
    )

    add = parser.add_argument_group("words").add_argument
    add("--language", metavar="L", help="for stop words and stems, such as german (default: auto)")
    add("--stop-words", type=flags.path, metavar="FILE|none", help="words to drop, one a line")
    add(
        "--extra-stop-words",
        action="extend",
        nargs="+",
        default=[],
        metavar="WORD|FILE",
        help="words to drop as well as the language's own, or files of them",
    )
    add("--no-stem", dest="stem", **off, help="keep the forms of a word apart")
    add("--min-texts", **count, help="drop words that are in fewer texts")
    add("--no-strip-html", dest="strip_html", **off, help="leave tags and entities as they are")
    add("--keep-urls", **on, help="use the site of a link or e-mail address as a word")
    add("--keep-mentions", **on, help="use @mentions as words")
    add("--no-keep-symbols", dest="keep_symbols", **off, help="read C++ and C# as C")
    add(
        "--hashtags",
        choices=("split", "keep", "drop"),
        help="split #TwoWords into words (the default), keep it whole, or drop it",
    )


def from_arguments(arguments: argparse.Namespace) -> dict[str, Any]:
    settings = flags.given(arguments, *_AS_GIVEN)
    if arguments.stop_words == "none":
        settings["stop_words"] = None
    elif arguments.stop_words is not None:
        settings["stop_words"] = _words_in(arguments.stop_words)
    for given in arguments.extra_stop_words:
        # A mistyped path must not pass for a word.
        is_file = Path(given).is_file() or Path(given).suffix in (".txt", ".csv")
        words = _words_in(given) if is_file else given.replace(",", " ").split()
        settings.setdefault("extra_stop_words", []).extend(words)
    return settings


def _words_in(path: str) -> list[str]:
    from .._files.source import Source

    return Source(path).text.replace(",", " ").split()
