"""Replace a file all at once, or not at all."""

import errno
import os
import platform
import re
import secrets
import shutil
import signal
import threading
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

# A temporary file's name says which machine and process it belongs to.
_MACHINE = f"dlda{zlib.crc32(platform.node().encode()):08x}"
_TEMPORARY = re.compile(rf"\..*\.{_MACHINE}-(\d{{1,9}})-\w+\.tmp[^/]*")


@contextmanager
def atomic_path(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield an empty temporary file, which takes the place of `path` if the block succeeds.

    On any failure the old file stays whole. A new file gets the usual permissions, a replaced
    one keeps its own, and a symbolic link keeps pointing at the result. A device or pipe cannot
    be replaced, and is yielded itself.
    """
    given = Path(path)
    if given.is_dir():
        raise _os_error(errno.EISDIR, given)
    if given.exists() and not given.is_file():
        yield given
        return
    if given.exists() and not os.access(given, os.W_OK):
        raise _os_error(errno.EACCES, given)
    target = Path(os.path.realpath(given))
    # The same suffix, because some writers choose the format by it.
    owner = f"{_MACHINE}-{os.getpid()}-{secrets.token_hex(4)}"
    temporary = target.with_name(f".{target.stem[:32]}.{owner}.tmp{target.suffix[:16]}")
    _remove_leftovers(target.parent)
    try:
        temporary.touch(exist_ok=False)
        if target.exists():
            with suppress(OSError):  # Some mounted drives have no permissions.
                shutil.copymode(target, temporary)
        yield temporary
        sync(temporary)
        os.replace(temporary, target)
    except OSError as error:
        if error.errno and error.filename in (None, temporary, str(temporary)):
            raise _os_error(error.errno, given) from error
        raise
    finally:
        with suppress(OSError):
            temporary.unlink()
    with suppress(OSError):  # Not every system can sync a folder.
        sync(target.parent, os.O_RDONLY)


@contextmanager
def uninterrupted() -> Iterator[None]:
    """For a few renames that Ctrl-C must not split."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    previous = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)


def sync(path: Path, flags: int = os.O_RDWR) -> None:
    descriptor = os.open(path, flags)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _remove_leftovers(folder: Path) -> None:
    """The temporary files of processes that were killed."""
    for path in folder.glob(f".*.{_MACHINE}-*"):
        found = _TEMPORARY.fullmatch(path.name)
        if found and not _is_running(int(found[1])):
            with suppress(OSError):
                path.unlink()


def _is_running(process: int) -> bool:
    if os.name != "posix":  # there the signal would end it, but an open file cannot be removed
        return process == os.getpid()
    try:
        os.kill(process, 0)
    except OSError as error:
        return not isinstance(error, ProcessLookupError)
    return True


def _os_error(code: int, path: Path) -> OSError:
    return OSError(code, os.strerror(code), str(path))
