"""Whole text jobs by the user's clock: each in a new process, imports and compilation included.

python -m bench.jobs [command] [library] [--small]

`command` is `dlda cluster` from a file to its report. `library` is `TextClusterer.fit` on up to a
million titles. `--small` shrinks the jobs and records nothing.
"""

import argparse
import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from ..common import data_dir, environment, read_rows, run_fresh, write_result
from .corpora import drawn_corpus, write_corpus

_COMMAND = "import sys; from dlda_jax._cli import main; sys.exit(main())"
_PROGRAM = "from bench.jobs.programs import main; main()"
_ROUNDS = {"arxiv": 5, "stackoverflow": 1}
_LARGE_CLUSTERS = 50


def run_program(program: str, folder: Path, n_clusters: int) -> dict[str, Any]:
    return run_fresh(_PROGRAM, program, folder, n_clusters, release=program == "release")


def run_command(folder: Path, n_clusters: int, **options: Any) -> dict[str, Any]:
    flags = ["-k", n_clusters, "--label-column", "label", "--seed", 0, "--out", folder / "out"]
    if (folder / "long.tsv").exists():
        flags += ["--auxiliary", folder / "long.tsv"]
    result = run_fresh(_COMMAND, "cluster", folder / "short.tsv", *flags, **options)
    summary = json.loads((folder / "out" / "summary.json").read_text(encoding="utf-8"))
    return result | {"nmi": summary["scores"]["nmi"]}


def command(scratch: Path, is_small: bool) -> dict[str, Any]:
    """Medians of rounds in which the programs take turns. The later run lacks every 30th row."""
    results = {}
    for name, n_rounds in ({"arxiv": 1} if is_small else _ROUNDS).items():
        short, long = (read_rows(data_dir() / name / file) for file in ("short.tsv", "long.tsv"))
        k, rounds = len({label for label, _ in short}), []
        first = write_corpus(short, long, scratch / name)
        fewer = [row for at, row in enumerate(short) if at % 30]
        later = write_corpus(fewer, long, scratch / f"{name}-later")
        for turn in range(n_rounds):
            cache = str(scratch / f"cache-{name}-{turn}")
            runs = {
                "release": run_command(first, k, release=True),
                "empty_cache": run_command(first, k, XDG_CACHE_HOME=cache),
                "later_run": run_command(later, k, XDG_CACHE_HOME=cache),
            }
            # The peers need no more rounds to tell who is ahead.
            peers = () if turn or is_small else ("tomotopy", "minilm")
            rounds.append(runs | {peer: run_program(peer, first, k) for peer in peers})
        results[name] = {
            program: {
                key: np.median([one[program][key] for one in rounds if program in one])
                for key in measures
            }
            for program, measures in rounds[0].items()
        }
        print(name, results[name], flush=True)
    return results


def library(scratch: Path, is_small: bool) -> dict[str, Any]:
    """Repeats save the others no work, so they run on the distinct texts alone."""
    million, results = 10_000 if is_small else 1_000_000, {}
    for name, n_titles, are_distinct, programs in [
        ("tenth", million // 10, True, ["ours"]),
        ("repeats", million, False, ["ours"]),
        ("distinct", million, True, ["ours", "tomotopy", "release"]),
    ]:
        folder = write_corpus(*drawn_corpus(n_titles, are_distinct), scratch / name)
        results[name] = {one: run_program(one, folder, _LARGE_CLUSTERS) for one in programs}
        print(name, results[name], flush=True)
    return results


def main() -> None:
    parts = {"command": command, "library": library}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=" or ".join(parts))
    parser.add_argument("--small", action="store_true")
    arguments = parser.parse_args()
    for name in arguments.parts or parts:
        with TemporaryDirectory() as scratch:
            results = parts[name](Path(scratch), arguments.small)
        if not arguments.small:
            machine = environment("tomotopy", "sentence-transformers")
            write_result(f"jobs_{name}", {"environment": machine, **results})


if __name__ == "__main__":
    main()
