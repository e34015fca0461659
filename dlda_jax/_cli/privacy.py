"""Results that no one can read who cannot read the input."""

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from .._files.options import STDIN


@contextmanager
def as_private_as(inputs: Iterable[str]) -> Iterator[None]:
    """Through the umask, so that it holds for every file from the moment it is made."""
    usual = closed = os.umask(0o077)
    for given in inputs if os.name == "posix" else ():
        with suppress(OSError):  # the reader names the fault
            for about in _files_of(given):
                closed |= _closed_to(about)
    os.umask(closed)
    try:
        yield
    finally:
        os.umask(usual)


def _files_of(given: str) -> Iterator[os.stat_result]:
    if given == STDIN:
        yield os.fstat(0)
    else:
        yield os.stat(given)
        yield from (path.stat() for path in Path(given).rglob("[!.]*") if path.exists())


def _closed_to(about: os.stat_result) -> int:
    mode = about.st_mode
    if mode & stat.S_IROTH or not (stat.S_ISREG(mode) or stat.S_ISDIR(mode)):
        return 0
    # A new file belongs to our own group, which need not be the input's.
    is_shared = mode & stat.S_IRGRP and about.st_gid == os.getegid()
    return stat.S_IRWXO if is_shared else stat.S_IRWXO | stat.S_IRWXG
