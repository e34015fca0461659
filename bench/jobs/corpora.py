"""Large corpora made from the real sets, and the files from which each job reads them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from ..common import data_dir, read_rows

Rows = Iterable[list[str]]

_TITLE_SETS = ("arxiv", "reuters", "20ng", "stackoverflow")
_POST_SETS = _TITLE_SETS[:3]
_TITLES_PER_POST = 50


def drawn_corpus(n_titles: int) -> tuple[Rows, Rows]:
    """Labelled titles and posts. Each joins the halves of two texts of one class."""
    return (
        _drawn(_TITLE_SETS, "short.tsv", n_titles),
        _drawn(_POST_SETS, "long.tsv", n_titles // _TITLES_PER_POST),
    )


def _drawn(sets: Iterable[str], file: str, n_rows: int) -> Iterator[list[str]]:
    """One row at a time, since a child's peak memory starts from its parent's."""
    rng, by_label = np.random.default_rng(0), defaultdict(list)
    for name in sets:
        for label, text in read_rows(data_dir() / name / file):
            by_label[f"{name} {label}"].append(text.split())
    rows = [(label, words) for label, texts in by_label.items() for words in texts]
    for row, other in zip(rng.integers(len(rows), size=n_rows), rng.random(n_rows), strict=True):
        label, first = rows[row]
        second = by_label[label][int(other * len(by_label[label]))]
        yield [label, " ".join(first[: len(first) // 2] + second[len(second) // 2 :])]


def write_corpus(short: Rows, long: Rows, folder: Path) -> Path:
    folder.mkdir()
    for name, rows in (("short.tsv", short), ("long.tsv", long)):
        if rows:
            with open(folder / name, "w", encoding="utf-8") as file:
                file.write("label\ttext\n")
                file.writelines(f"{label}\t{text}\n" for label, text in rows)
    return folder
