"""From a million distinct titles to counts, beside the last release: `python -m bench.words`."""

import argparse
import tempfile
from pathlib import Path
from statistics import median

from .common import run_fresh, write_result
from .jobs.corpora import drawn_corpus

_RUNS = 3
_START = """
import json, sys, time
from dlda_jax._text import vectorizer
from dlda_jax._text.tokenizer import Tokenizer
texts = open(sys.argv[1], encoding="utf-8").read().splitlines()
"""
_NOW = """
from dlda_jax._text.wrapping import find_wrapping, unwrap
began = time.process_time()
forms = vectorizer.count_forms(unwrap(texts, find_wrapping(texts)).texts, Tokenizer())
vocabulary, forms = vectorizer.choose_and_read(forms, len(texts))
"""
_RELEASE = """
began = time.process_time()
forms = vectorizer.count_forms(texts, Tokenizer())
vocabulary = vectorizer.choose_vocabulary(forms, len(texts))
"""
_END = """
vocabulary.count(forms)
print(json.dumps({"cpu": time.process_time() - began}))
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--titles", type=int, default=1_000_000)
    n_titles = parser.parse_args().titles
    runs: dict[str, list[float]] = {"now": [], "release": []}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "titles.txt")
        path.write_text("\n".join(text for _, text in drawn_corpus(n_titles)[0]), "utf-8")
        for name, code in (("now", _NOW), ("release", _RELEASE)) * _RUNS:
            result = run_fresh(_START + code + _END, path, release=name == "release")
            runs[name].append(result["cpu"])
    medians = {name: median(seconds) for name, seconds in runs.items()}
    print(
        medians, write_result("words", {"titles": n_titles, "cpu_seconds": medians, "runs": runs})
    )


if __name__ == "__main__":
    main()
