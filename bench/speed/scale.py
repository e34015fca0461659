"""Peak memory and sweep time at the paper's full scale, and the command from a cold start."""

import resource
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from time import perf_counter
from typing import Any

import jax
import numpy as np

from dlda_jax import DLDA
from dlda_jax.core.dlda._placement import Placement

from ..common import data_dir, read_text_set
from ..quality.peers import count_words
from .corpora import load
from .peers import Tomotopy
from .sweeps import EXACT, Sweeper, gamma_priors

_TOPICS = 100


def measure_scale() -> dict[str, Any]:
    memory = [
        _in_new_process(_our_memory, "ads"),
        _in_new_process(_our_memory, "ads-tenth"),
        _in_new_process(_tomotopy_memory, "ads-tenth"),
    ]
    return {"memory": memory, "sweep_seconds": _in_new_process(_sweep_seconds)}


def measure_cold_start() -> list[dict[str, Any]]:
    """The whole `dlda cluster` command: imports, reading, compiling, fitting and the report."""
    results = []
    for name in ("arxiv", "20ng"):
        data, folder = read_text_set(name), data_dir() / name
        began = perf_counter()
        count_words(data)
        megabytes = sum(map(len, [*data.texts, *(data.auxiliary or ())])) / 1e6
        rate = megabytes / (perf_counter() - began)
        command = [sys.executable, "-m", "dlda_jax", "cluster", str(folder / "short.tsv")]
        command += ["--auxiliary", str(folder / "long.tsv"), "-k", str(len(set(data.labels)))]
        with tempfile.TemporaryDirectory() as out:
            began = perf_counter()
            subprocess.run([*command, "--out", out], check=True, capture_output=True)
            seconds = perf_counter() - began
        results.append({"corpus": name, "seconds": seconds, "tokenizer_mb_per_second": rate})
    return results


def _our_memory(name: str) -> dict[str, Any]:
    """A whole fit with every kind of sweep. Its memory does not depend on how many there are."""
    pair = load(name)
    DLDA(_TOPICS, n_iter=4, random_state=0).fit(pair.short, auxiliary=pair.long)
    on_card = (jax.local_devices()[0].memory_stats() or {}).get("peak_bytes_in_use")
    result = {"model": "gamma-dlda", "corpus": name, "peak_gib": _peak_gib()}
    return result | ({"device_peak_gib": on_card / 2**30} if on_card else {})


def _tomotopy_memory(name: str) -> dict[str, Any]:
    Tomotopy(load(name).stacked(), _TOPICS).sweep(2)
    return {"model": "tomotopy", "corpus": name, "peak_gib": _peak_gib()}


def _sweep_seconds() -> dict[str, float]:
    chains = {}
    for name in ("ads", "ads-tenth"):
        placement = Placement(load(name).stacked(), load(name).short.shape[0], None)
        chains[name] = Sweeper(placement, gamma_priors(_TOPICS))
    rounds = [{name: chains[name].sweep(EXACT, 2) / 2 for name in chains} for _ in range(3)]
    return {name: float(np.median([one[name] for one in rounds])) for name in chains}


def _peak_gib() -> float:
    """Of the whole process, the corpus and its generation included."""
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 2**30


def _in_new_process(function: Any, *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()
