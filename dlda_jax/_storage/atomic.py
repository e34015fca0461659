"""Replace a file all at once, or not at all."""

import errno
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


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
    name = f".{target.stem[:32]}.{secrets.token_hex(6)}.tmp{target.suffix[:16]}"
    temporary = target.with_name(name)
    try:
        temporary.touch(exist_ok=False)
        if target.exists():
            with suppress(OSError):  # Some mounted drives have no permissions.
                shutil.copymode(target, temporary)
        yield temporary
        _sync(temporary, os.O_RDWR)
        os.replace(temporary, target)
    except OSError as error:
        if error.errno and error.filename in (None, temporary, str(temporary)):
            raise _os_error(error.errno, given) from error
        raise
    finally:
        with suppress(OSError):
            temporary.unlink()
    with suppress(OSError):  # Not every system can sync a folder.
        _sync(target.parent, os.O_RDONLY)


def _sync(path: Path, flags: int) -> None:
    descriptor = os.open(path, flags)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _os_error(code: int, path: Path) -> OSError:
    return OSError(code, os.strerror(code), str(path))
