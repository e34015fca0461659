"""A stream's checkpoint: the saved model, which knows the batches that it has learned from."""

import os
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from ..._storage.models import load
from ..._validation import INT32_MAX, is_seed
from ...core._layout.sharding import row_mesh, spans_processes
from ..checkpoint import OtherRunError, fingerprint


def batch_fingerprint(counts: sparse.csr_array, n_targets: int) -> str:
    """It ignores the width, since that of bags of words depends on the batches before."""
    cells = counts.data, counts.indices, counts.indptr
    return fingerprint(sparse.csr_array(cells, (counts.shape[0], INT32_MAX)), n_targets)[:16]


def resume(model: Any, path: str | os.PathLike[str], batch: str) -> bool:
    """Whether the checkpoint holds this batch already. The model then has the file's state."""
    if spans_processes(row_mesh(model.devices)):
        raise ValueError("Across processes, save the model after each batch in one of them.")
    if not Path(path).parent.is_dir():
        raise FileNotFoundError(f"The checkpoint's folder {Path(path).parent} does not exist.")
    if type(model).__name__ != model._public_name():
        raise ValueError("A subclass cannot be saved, so it keeps no checkpoint of a stream.")
    ahead = model._to_pass
    if not ahead and Path(path).exists():
        saved, own = load(path), getattr(model, "_batches", [])
        if type(saved) is not type(model):
            raise _other_run(path, f"a {type(saved).__name__}")
        if saved._batches[: len(own)] != own[: len(saved._batches)]:
            raise _other_run(path, "other data")
        # A script may load the checkpoint, and still begin with the first batch.
        starts_again = ahead is None and batch == saved._batches[0]
        if ahead := saved._batches[0 if starts_again else len(own) :]:
            _check_same_settings(saved, model, path)
    if not ahead:
        return False
    if ahead[0] != batch:
        raise _other_run(path, "other batches, or these in another order")
    saved = load(path)
    vars(model).update({k: v for k, v in vars(saved).items() if k in saved._saved_attributes})
    model._to_pass = ahead[1:]
    return True


def _check_same_settings(saved: Any, model: Any, path: str | os.PathLike[str]) -> None:
    for name, value in model.get_params().items():
        found = getattr(saved, name)
        is_free = name in ("devices", "verbose") or (name == "random_state" and not is_seed(value))
        if not is_free and not np.array_equal(found, value):
            raise _other_run(path, f"{name}={found!r:.60}, not {value!r:.60}")


def _other_run(path: str | os.PathLike[str], cause: str) -> OtherRunError:
    return OtherRunError(
        f"The checkpoint {path} was made with {cause}. To go on from it with new batches, load "
        "it; or give another path."
    )
