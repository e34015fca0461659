"""Whole text jobs by the user's clock: each in a new process, imports and compilation included.

python -m bench.jobs [arxiv] [stackoverflow] [million] [--rounds N] [--peers] [--small]

The first two are `dlda cluster` with no `-k`, from a file to its report. `million` is
`TextClusterer(50).fit` on distinct titles. Each runs in turns with the last release, and with
`--peers` beside tomotopy too. `--small` shrinks the million and records nothing.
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
_JOBS = ("arxiv", "stackoverflow", "million")
_LARGE_CLUSTERS = 50


def run_program(program: str, folder: Path, n_clusters: int) -> dict[str, Any]:
    return run_fresh(_PROGRAM, program, folder, n_clusters, release=program == "release")


def run_command(folder: Path, **options: Any) -> dict[str, Any]:
    with TemporaryDirectory() as scratch:
        out = Path(scratch, "out")
        flags = ["--label-column", "label", "--seed", 0, "--out", out]
        if (folder / "long.tsv").exists():
            flags += ["--auxiliary", folder / "long.tsv"]
        result = run_fresh(_COMMAND, "cluster", folder / "short.tsv", *flags, **options)
        summary = json.loads((out / "summary.json").read_text(encoding="utf-8"))
    return result | {"nmi": summary["scores"]["nmi"]}


def command(name: str, scratch: Path, options: argparse.Namespace) -> dict[str, Any]:
    """Medians of rounds in which the programs take turns. The later run lacks every 30th row."""
    short, long = (read_rows(data_dir() / name / file) for file in ("short.tsv", "long.tsv"))
    fewer = [row for at, row in enumerate(short) if at % 30]
    folders = {
        "empty_cache": write_corpus(short, long, scratch / "first"),
        "later_run": write_corpus(fewer, long, scratch / "later"),
    }
    rounds = [
        {
            f"{who}, {run}": run_command(
                folder, release=who == "release", XDG_CACHE_HOME=str(scratch / f"{who}-{turn}")
            )
            for run, folder in folders.items()
            for who in ("ours", "release")
        }
        for turn in range(options.rounds)
    ]
    results: dict[str, Any] = {
        run: {key: np.median([one[run][key] for one in rounds]) for key in measures}
        for run, measures in rounds[0].items()
    }
    seconds = {run: measures["seconds"] for run, measures in results.items()}
    ratios = {run: seconds[f"ours, {run}"] / seconds[f"release, {run}"] for run in folders}
    if options.peers:
        n_labels = len({label for label, _ in short})
        results["tomotopy"] = run_program("tomotopy", folders["empty_cache"], n_labels)
    return results | {"time_over_release": ratios, "rounds": options.rounds}


def million(_: str, scratch: Path, options: argparse.Namespace) -> dict[str, Any]:
    rows = drawn_corpus(10_000 if options.small else 1_000_000)
    folder = write_corpus(*rows, scratch / "titles")
    programs = ["ours", "release", *["tomotopy"] * options.peers]
    results = {program: run_program(program, folder, _LARGE_CLUSTERS) for program in programs}
    ratio = results["ours"]["seconds"] / results["release"]["seconds"]
    return results | {"time_over_release": ratio}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=" or ".join(_JOBS))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--peers", action="store_true")
    parser.add_argument("--small", action="store_true")
    options = parser.parse_args()
    for name in options.jobs or _JOBS:
        with TemporaryDirectory() as scratch:
            results = (million if name == "million" else command)(name, Path(scratch), options)
        print(name, json.dumps(results, default=float), flush=True)
        if not options.small:
            write_result(f"jobs_{name}", {"environment": environment("tomotopy"), **results})


if __name__ == "__main__":
    main()
