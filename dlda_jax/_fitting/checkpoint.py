"""Checkpoint files of a sampler's run, one for each process."""

import hashlib
import os
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh
from scipy import sparse

from .._storage.archive import read_archive, write_archive
from .._storage.migrations.checkpoints import first_format
from ..core._layout.sharding import gather_from_processes, spans_processes


def fingerprint(counts: sparse.csr_array, n_targets: int) -> str:
    digest = hashlib.sha256(repr((*map(int, counts.shape), n_targets)).encode())
    for part in (counts.indptr, counts.indices, counts.data):
        digest.update(np.ascontiguousarray(part, "<i4").data)
    return digest.hexdigest()


class OtherRunError(ValueError):
    """A checkpoint is of other data or settings."""


class Checkpoint:
    """Reads and writes the progress of a run that `settings` identify.

    Several processes cannot replace their files at one instant. Each first writes a pending file,
    and drops its last one only when all have, so some iteration always exists in every process.
    """

    def __init__(
        self, path: str | os.PathLike[str], settings: dict[str, Any], mesh: Mesh | None
    ) -> None:
        self._settings, self._mesh = settings, mesh
        self.path = self._pending = Path(path)
        if spans_processes(mesh):
            self.path = Path(f"{os.fspath(path)}.{jax.process_index()}-of-{jax.process_count()}")
            self._pending = Path(f"{self.path}.pending")
        if not self.path.parent.is_dir():
            raise FileNotFoundError(f"The checkpoint's folder {self.path.parent} does not exist.")
        self._first_format = self._together(lambda: first_format(self.path))

    def read(self) -> dict[str, Any] | None:
        """The latest progress that every process has, if any."""
        paths = [path for path in dict.fromkeys([self.path, self._pending]) if path.exists()]
        saved = self._together(lambda: {path: self._read(path) for path in paths})
        by_iteration = {progress["iteration"]: path for path, progress in saved.items()}
        held = gather_from_processes(self._mesh, [*by_iteration, -1, -1][:2])
        common = set.intersection(*map(set, held.tolist())) - {-1}
        if not common:
            if gather_from_processes(self._mesh, self.path.exists()).any():
                raise ValueError(f"The processes' checkpoints beside {self.path} do not match.")
            return None
        path = by_iteration[max(common)]
        self._commit(path)
        return saved[path]

    def write(self, progress: dict[str, Any]) -> None:
        tree = {"settings": self._settings, **progress, "first_format": self._first_format}
        self._together(lambda: write_archive(self._pending, "checkpoint", tree))
        self._commit(self._pending)

    def _commit(self, path: Path) -> None:
        if path != self.path:
            path.replace(self.path)

    def _read(self, path: Path) -> dict[str, Any]:
        saved = read_archive(path, "checkpoint")
        for name, value in self._settings.items():
            found = saved["settings"].get(name)
            # A run with no seed of its own takes over the checkpoint's.
            if found != value and not (name == "random_state" and value is None):
                cause = "other data" if name == "data" else f"{name}={found}, not {value}"
                raise OtherRunError(
                    f"The checkpoint {path} was made with {cause}. Delete it or give another path."
                )
        return saved

    def _together(self, action: Any) -> Any:
        """Runs `action`, and fails in every process if it fails in one, so that none hangs."""
        failed = True
        try:
            result = action()
            failed = False
        finally:
            failed = bool(gather_from_processes(self._mesh, failed).any())
        if failed:
            raise OSError(f"Another process could not use its checkpoint beside {self.path}.")
        return result
