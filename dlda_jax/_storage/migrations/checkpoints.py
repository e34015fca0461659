"""The format in which a checkpoint's run was begun."""

import json
import os
from pathlib import Path

import numpy as np

from ..archive import FORMAT_VERSION, read_archive


def first_format(path: str | os.PathLike[str] | None) -> int:
    """A resumed run is written in today's format, but must go on as it began."""
    if path is None or not Path(path).is_file():
        return FORMAT_VERSION
    saved = read_archive(path, "checkpoint")
    with np.load(path) as archive:
        return saved.get("first_format", json.loads(archive["header"].tobytes())["version"])


def possible_beginnings(path: str | os.PathLike[str] | None) -> tuple[int, ...]:
    """Format 2 did not record that it was continuing a run of format 1."""
    version = first_format(path)
    return (2, 1) if version == 2 else (version,)


def keeps_row_order(version: int) -> bool:
    """Before format 3, a text fit took every row that passed the filter, in the input's order."""
    return version < 3
