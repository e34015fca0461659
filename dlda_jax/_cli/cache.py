"""Compiled programs, kept between runs in the user's cache folder."""

import os
import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

MAX_BYTES = 256 * 1024**2

_JAX_FOLDER = "JAX_COMPILATION_CACHE_DIR"
_JAX_LEAST_SECONDS = "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"
_JAX_COMPLAINT = re.compile(r"Error (reading|writing) persistent compilation cache .*?'([\w.-]*)")


@contextmanager
def kept_compilations() -> Iterator[None]:
    """Point JAX at our folder, unless the user or a calling program has set JAX up already."""
    folder = None if _JAX_FOLDER in os.environ or "jax" in sys.modules else _private_folder()
    if folder is None:
        yield
        return
    # Through the environment, so that a bad input is refused without waiting for JAX to load.
    os.environ[_JAX_FOLDER] = str(folder)
    os.environ.setdefault(_JAX_LEAST_SECONDS, "0")
    show_other = warnings.showwarning

    def show(message: Warning | str, *details: Any, **more: Any) -> None:
        complaint = _JAX_COMPLAINT.match(str(message))
        if complaint is None:
            show_other(message, *details, **more)
        elif complaint[1] == "reading":
            # JAX now compiles again, but would never write over the damaged entry.
            with suppress(OSError):
                for entry in folder.glob(f"{complaint[2]}-*"):
                    entry.unlink()

    warnings.showwarning = show
    try:
        yield
    finally:
        warnings.showwarning = show_other
        with suppress(OSError):  # read-only, or another run is trimming too
            trim(folder, MAX_BYTES)


def trim(folder: Path, max_bytes: int) -> None:
    """Remove the files that have gone unused longest. JAX's own limit needs another package."""
    files = {path: path.stat() for path in folder.rglob("*") if path.is_file()}
    excess = sum(about.st_size for about in files.values()) - max_bytes
    for path in sorted(files, key=lambda path: max(files[path].st_atime, files[path].st_mtime)):
        if excess <= 0:
            return
        path.unlink(missing_ok=True)
        excess -= files[path].st_size


def _private_folder() -> Path | None:
    """None if it cannot be made, or if others could put code in it for us to run."""
    from platformdirs import user_cache_path

    try:
        folder = user_cache_path("dlda_jax", appauthor=False) / "compiled"
        for level in (folder.parent, folder):
            level.mkdir(mode=0o700, parents=True, exist_ok=True)
            about = level.stat()
            if os.name == "posix" and (about.st_uid != os.getuid() or about.st_mode & 0o022):
                return None
    except (OSError, RuntimeError):  # the latter for a user without a home
        return None
    return folder
