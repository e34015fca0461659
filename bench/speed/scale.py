"""Peak memory and sweep time at the paper's full scale."""

import resource
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import Any

import jax
import numpy as np

from dlda_jax import DLDA
from dlda_jax.core.dlda._placement import Placement

from .corpora import load
from .peers import Tomotopy
from .sweeps import sweeper

_TOPICS = 100


def measure_scale() -> dict[str, Any]:
    memory = [
        _in_new_process(_our_memory, "ads"),
        _in_new_process(_our_memory, "ads-tenth"),
        _in_new_process(_tomotopy_memory, "ads-tenth"),
    ]
    return {"memory": memory, "sweep_seconds": _in_new_process(_sweep_seconds)}


def _our_memory(name: str) -> dict[str, Any]:
    """A whole fit with every kind of sweep. Its memory does not depend on how many there are."""
    pair = load(name)
    DLDA(_TOPICS, n_iter=4, random_state=0).fit(pair.short, auxiliary=pair.long)
    on_gpu = (jax.local_devices()[0].memory_stats() or {}).get("peak_bytes_in_use")
    result = {"model": "gamma-dlda", "corpus": name, "peak_gib": _peak_gib()}
    return result | ({"device_peak_gib": on_gpu / 2**30} if on_gpu else {})


def _tomotopy_memory(name: str) -> dict[str, Any]:
    Tomotopy(load(name).stacked(), _TOPICS).sweep(2)
    return {"model": "tomotopy", "corpus": name, "peak_gib": _peak_gib()}


def _sweep_seconds() -> dict[str, float]:
    chains = {}
    for name in ("ads", "ads-tenth"):
        placement = Placement(load(name).stacked(), load(name).short.shape[0], _TOPICS, None)
        chains[name] = sweeper(placement, "gamma", _TOPICS, "exact")
    rounds = [{name: chains[name](2) / 2 for name in chains} for _ in range(3)]
    return {name: float(np.median([one[name] for one in rounds])) for name in chains}


def _peak_gib() -> float:
    """Of the whole process, the corpus and its generation included."""
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 2**30


def _in_new_process(function: Any, *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()
