"""One input: its bytes, what the user said about it, and what had to be assumed."""

import gzip
import io
import sys
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import IO

from .._wording import one_line
from . import limits
from .decoding import decode
from .options import STDIN, ReadOptions

_CHUNK_BYTES = 1 << 24


class Source:
    """A file, folder or standard input. `notes` collects the assumptions made in reading it.

    A few new rows cannot show their layout, but the columns or items `known` to a model do.
    """

    def __init__(
        self, path: str | Path, options: ReadOptions | None = None, known: Iterable[str] = ()
    ) -> None:
        self.known = dict.fromkeys(known).keys()
        self.is_stdin = str(path) == STDIN
        self.path = Path(path)
        self.name = "standard input" if self.is_stdin else str(path)
        self.options = options or ReadOptions()
        self.notes: list[str] = []

    @property
    def suffix(self) -> str:
        """The extension in lower case, under any `.gz`."""
        return Path(self.path.name.lower().removesuffix(".gz")).suffix

    @cached_property
    def data(self) -> bytes:
        if self.is_stdin:
            data = self._read_within_limit(sys.stdin.buffer)
        else:
            if not self.path.exists():
                raise FileNotFoundError(f"{self.name}: no such file or folder.")
            self.check_size(self.path.stat().st_size, limits.MAX_BYTES, "bytes")
            with self.path.open("rb") as stream:
                data = self._read_within_limit(stream)
        if data.startswith(b"\x1f\x8b"):
            with self.reading_as("gzip"), gzip.open(io.BytesIO(data)) as packed:
                data = self._read_within_limit(packed)
        return data

    @cached_property
    def text(self) -> str:
        """The decoded content, with "\\n" for every line end."""
        try:
            text, assumption = decode(self.data, self.options.encoding, self.flag("encoding"))
        except UnicodeError as error:
            raise self.error(str(error)) from error
        if assumption:
            self.note(assumption)
        return text

    @cached_property
    def lines(self) -> list[str]:
        """The lines, without the blank ones at the end."""
        self.check_size(self.text.count("\n"), limits.MAX_ROWS, "lines")
        lines = self.text.split("\n")
        while lines and not lines[-1].strip():
            lines.pop()
        return lines

    def open_zip(self) -> zipfile.ZipFile:
        with self.reading_as("zip"):
            archive = zipfile.ZipFile(io.BytesIO(self.data))
        unpacked = sum(member.file_size for member in archive.infolist())
        self.check_size(unpacked, limits.MAX_BYTES, "bytes once unpacked")
        return archive

    def flag(self, name: str) -> str:
        """The command-line flag that sets the option `name` for this file."""
        return self.options.flag_prefix + name

    def note(self, message: str) -> None:
        self.notes.append(f"{self.name}: {message}")

    def error(self, message: str) -> "InputError":
        return InputError(f"{self.name}: {message}")

    def check_size(self, size: float, limit: int, unit: str) -> None:
        if size > limit:
            raise self.error(f"more than the limit of {limit:,} {unit}. Split it, or use Python.")

    def check_shape(self, n_rows: int, n_columns: int, n_cells: int) -> None:
        self.check_size(n_rows, limits.MAX_ROWS, "rows")
        self.check_size(n_columns, limits.MAX_COLUMNS, "columns")
        self.check_size(n_cells, limits.MAX_CELLS, "cells")

    @contextmanager
    def reading_as(self, kind: str) -> Iterator[None]:
        """Turn a library's failure on a damaged file, of whatever type, into a clear error."""
        try:
            yield
        except InputError:
            raise
        except Exception as error:
            reason = one_line(str(error), 160).rstrip(".") or type(error).__name__
            raise self.error(f"not a readable {kind} file ({reason}).") from error

    def _read_within_limit(self, stream: IO[bytes] | gzip.GzipFile) -> bytes:
        content = io.BytesIO()
        while chunk := stream.read(_CHUNK_BYTES):
            self.check_size(content.tell() + len(chunk), limits.MAX_BYTES, "bytes")
            content.write(chunk)
        return content.getvalue()


class InputError(ValueError):
    """A complaint about an input that already names it."""
