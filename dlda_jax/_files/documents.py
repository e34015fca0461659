"""Files that each hold one document, alone or in a folder."""

import os
import re
import warnings
from pathlib import Path

from bs4 import BeautifulSoup

from .._wording import counted, listed
from . import limits
from .records import Records
from .source import InputError, Source

HTML_SUFFIXES = (".html", ".htm", ".xhtml")
_CLUTTER = frozenset({"thumbs.db", "desktop.ini", "__macosx", "__pycache__"})
_INLINE_TAGS = ["a", "b", "i", "u", "em", "strong", "span", "code", "mark", "sub", "sup"]
_TABLE_SUFFIXES = (".csv", ".tsv", ".jsonl", ".ndjson", ".xlsx", ".parquet")


def read_document(source: Source) -> Records:
    return Records({"text": [_document_text(source)]}, [1], "document")


def read_folder(source: Source) -> Records:
    """The columns `file` and `text`, and `folder` if there are subfolders."""
    paths = _list_files(source)
    names, texts, unreadable, tables, guessed = [], [], [], [], []
    n_characters = 0
    for path in paths:
        document = Source(path, source.options)
        name = os.fsencode(path.relative_to(source.path).as_posix()).decode("utf-8", "replace")
        # A table beside the documents is mostly their index, with their labels.
        if document.suffix in _TABLE_SUFFIXES:
            tables.append(name)
            continue
        try:
            text = _document_text(document)
        except (InputError, OSError) as error:
            unreadable.append((name, str(error)))
            continue
        n_characters += len(text)
        source.check_size(n_characters, limits.MAX_BYTES, "bytes once unpacked")
        names.append(name)
        texts.append(text)
        guessed += document.notes
    problems = []
    if unreadable:
        files = listed(name for name, _ in unreadable)
        problems.append(
            f"left out {counted(len(unreadable), 'unreadable file')} ({files}). {unreadable[0][1]}"
        )
    if tables:
        problems.append(f"left out {listed(tables)}: a table is read only when it is named itself.")
    if not texts:
        raise source.error(" ".join(["the folder has no text files.", *problems[:1]]))
    for problem in problems:
        source.note(problem)
    if guessed:
        source.note(f"guessed the encoding of {counted(len(guessed), 'file')}. {guessed[0]}")
    columns = {"file": names, "folder": [name.rpartition("/")[0] for name in names], "text": texts}
    if not any(columns["folder"]):
        del columns["folder"]
    return Records(dict(columns), range(1, len(texts) + 1), "document")


def natural_key(name: str) -> tuple[list[str | tuple[int, str]], str]:
    """Sorts `doc2` before `doc10`."""
    parts = re.split(r"([0-9]+)", name)
    return [
        (len(part.lstrip("0")), part.lstrip("0")) if index % 2 else part
        for index, part in enumerate(parts)
    ], name


def _list_files(source: Source) -> list[Path]:
    def is_visible(name: str) -> bool:
        return not name.startswith((".", "~$")) and name.lower() not in _CLUTTER

    def fail(error: OSError) -> None:
        raise error

    paths, n_bytes, seen = [], 0, set()
    for folder, subfolders, files in os.walk(source.path, onerror=fail, followlinks=True):
        if (real := os.path.realpath(folder)) in seen:  # a link to a folder already read
            subfolders.clear()
            continue
        seen.add(real)
        subfolders[:] = sorted(filter(is_visible, subfolders))
        for path in (Path(folder, name) for name in files if is_visible(name)):
            if path.is_file():
                n_bytes += path.stat().st_size
                source.check_size(n_bytes, limits.MAX_BYTES, "bytes")
                paths.append(path)
    return sorted(paths, key=lambda path: natural_key(path.as_posix()))


def _document_text(source: Source) -> str:
    text = source.text
    if source.suffix not in HTML_SUFFIXES:
        return text.strip()
    with source.reading_as("HTML"), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # advice to programmers, on pages that look like XML
        page = BeautifulSoup(text, "html.parser")
        for menu in page.find_all("nav"):
            menu.extract()
        for tag in page.find_all(_INLINE_TAGS):  # these can stand inside a word
            tag.unwrap()
        page.smooth()
        return " ".join(page.get_text(" ").split())
