"""What goes to standard error: assumptions, warnings and progress, one plain line each."""

import io
import re
import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

_CONTROLS = re.compile(r"\s*[\x00-\x1f\x7f-\x9f\u2028\u2029]+\s*")

# The notes and warnings of this command, for its report.
remarks: list[str | Warning] = []


def say(message: str) -> None:
    print(f"dlda: {_CONTROLS.sub(' ', message).strip()}", file=sys.stderr, flush=True)


def say_notes(notes: Iterable[str]) -> None:
    for note in notes:
        remarks.append(note)
        say(f"note: {note}")


def is_watched() -> bool:
    """Whether a person sees standard error. Progress bars would only clutter a log."""
    return sys.stderr.isatty()


def progress(message: str) -> None:
    if is_watched():
        say(message)


@contextmanager
def plain_output() -> Iterator[None]:
    """Warnings as single lines, and no failure on a character that the terminal lacks."""
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.errors != "replace":
        sys.stdout.reconfigure(errors="replace")
    shown = set()
    remarks.clear()

    def show(message: Warning | str, *_: Any, **__: Any) -> None:
        if str(message) not in shown:
            shown.add(str(message))
            remarks.append(UserWarning(str(message)))
            say(f"warning: {message}")

    with warnings.catch_warnings():
        warnings.simplefilter("always", UserWarning)
        warnings.showwarning = show
        yield
