"""Fits DLDA across the processes of a cluster job. Each loads only its own files.

The folder holds `short-*.npz` and `long-*.npz`: SciPy count matrices over one vocabulary.
"""

import argparse
from pathlib import Path
from typing import Any

import jax
import numpy as np
from scipy import sparse

from dlda_jax import DLDA, save


def load_share(folder: Path, kind: str) -> sparse.csr_array | None:
    """Consecutive files, so that the rows keep their order whatever the number of processes."""
    files = sorted(folder.glob(f"{kind}-*.npz"))
    share = np.array_split(np.arange(len(files)), jax.process_count())[jax.process_index()]
    return sparse.vstack([sparse.load_npz(files[at]) for at in share]) if len(share) else None


def fit_share(folder: Path, out: Path, **settings: Any) -> DLDA:
    if len(list(folder.glob("short-*.npz"))) < jax.process_count():
        raise ValueError(f"{folder} needs a short-*.npz file for every process.")
    out.mkdir(parents=True, exist_ok=True)
    model = DLDA(**settings, devices="all", random_state=0, verbose=True)
    model.fit(
        load_share(folder, "short"),
        auxiliary=load_share(folder, "long"),
        checkpoint=out / "checkpoint",
    )
    # Every model has all the topics, and the topic shares of its own process's documents.
    save(model, out / f"model-{jax.process_index()}.npz")
    return model


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--n-topics", type=int, default=100)
    options = parser.parse_args()
    jax.distributed.initialize()  # reads the addresses and ranks from the scheduler
    fit_share(options.folder, options.out, n_topics=options.n_topics)
