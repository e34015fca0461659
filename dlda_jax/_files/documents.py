"""Files that each hold one document, alone or in a folder."""

import os
import warnings
from collections.abc import Iterator
from pathlib import Path

from bs4 import BeautifulSoup
from natsort import natsorted

from .._wording import counted, listed
from . import limits
from .records import Records
from .source import InputError, Source

HTML_SUFFIXES = (".html", ".htm", ".xhtml")
_CLUTTER = (".", "~$", "thumbs.db", "desktop.ini", "__macosx", "__pycache__")
_INLINE_TAGS = ["a", "b", "i", "u", "em", "strong", "span", "code", "mark", "sub", "sup"]
_TABLE_SUFFIXES = (".csv", ".tsv", ".jsonl", ".ndjson", ".xlsx", ".parquet")


def read_folder(source: Source) -> Records:
    """The columns `file` and `text`, and `folder` if there are subfolders."""
    paths = natsorted(_files_in(source.path, set()), key=Path.as_posix)
    source.check_size(sum(path.stat().st_size for path in paths), limits.MAX_BYTES, "bytes")
    texts, unread, guessed, n_characters = {}, {}, [], 0
    for path in paths:
        document = Source(path, source.options)
        name = os.fsencode(path.relative_to(source.path).as_posix()).decode("utf-8", "replace")
        try:
            # A table beside the documents is mostly their index, with their labels.
            if document.suffix in _TABLE_SUFFIXES:
                raise document.error("a table is read only when it is named itself.")
            texts[name] = document_text(document)
        except (InputError, OSError) as error:
            unread[name] = str(error).replace(str(path), name)
            continue
        n_characters += len(texts[name])
        source.check_size(n_characters, limits.MAX_BYTES, "bytes once unpacked")
        guessed += [note.replace(str(path), name) for note in document.notes]
    problem = (
        f"{counted(len(unread), 'file')} ({listed(unread)}). {next(iter(unread.values()), '')}"
    )
    if not texts:
        raise source.error("the folder has no text files." + f" Left out {problem}" * bool(unread))
    if unread:
        source.note(f"left out {problem}")
    if guessed:
        source.note(f"guessed the encoding of {counted(len(guessed), 'file')}. {guessed[0]}")
    folders = [name.rpartition("/")[0] for name in texts]
    columns = {"file": [*texts], **({"folder": folders} if any(folders) else {})}
    return Records({**columns, "text": [*texts.values()]}, range(1, len(texts) + 1), "document")


def document_text(source: Source) -> str:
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


def _files_in(folder: Path, seen: set[Path]) -> Iterator[Path]:
    """A link may lead to a folder that has been `seen`."""
    seen.add(folder.resolve())
    for path in sorted(p for p in folder.iterdir() if not p.name.lower().startswith(_CLUTTER)):
        if path.is_file():
            yield path
        elif path.is_dir() and path.resolve() not in seen:
            yield from _files_in(path, seen)
