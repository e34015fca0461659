"""What the benchmarks share: the data sets, a record of the machine, and the result files."""

import json
import os
import platform
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

ROOT = Path(__file__).resolve().parents[1]
RESULTS = ROOT / "bench" / "results"

_PACKAGES = ("dlda_jax", "jax", "jaxlib", "numpy", "scipy", "scikit-learn")


class TextSet(NamedTuple):
    """Short texts, their labels (for scoring only), and long texts. None where a set has none."""

    texts: list[str]
    labels: np.ndarray
    auxiliary: list[str] | None


def data_dir() -> Path:
    """The folder of labelled data, from `$DLDA_DATA`."""
    folder = Path(os.environ.get("DLDA_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        raise FileNotFoundError(f"No data in {folder}; set DLDA_DATA.")
    return folder


def read_text_set(name: str) -> TextSet:
    """A folder's `short.tsv` and `long.tsv`. A set of long texts alone has empty `texts`."""
    short, long = (_read_rows(data_dir() / name / file) for file in ("short.tsv", "long.tsv"))
    if not short and not long:
        raise FileNotFoundError(f"No text set {name!r} in {data_dir()}.")
    labels = np.array([label for label, _ in short])
    return TextSet([text for _, text in short], labels, [text for _, text in long] or None)


def _read_rows(path: Path) -> list[list[str]]:
    if not path.exists():
        return []
    # Not splitlines or universal newlines, which also break at characters inside a text.
    lines = path.read_bytes().decode("utf-8").split("\n")[1:]
    return [line.removesuffix("\r").split("\t", 1) for line in lines if line]


def environment(*peers: str) -> dict[str, Any]:
    """The hardware, and the versions of our dependencies and of the named peer packages."""
    import jax

    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    versions = {"python": platform.python_version()}
    for package in (*_PACKAGES, *peers):
        with suppress(metadata.PackageNotFoundError):
            versions[package] = metadata.version(package)
    return {
        "system": f"{platform.system()} {platform.machine()}",
        "processor": _processor(),
        "cores": cores,
        "device": jax.devices()[0].device_kind,
        "n_devices": jax.device_count(),
        "versions": versions,
    }


def _processor() -> str:
    with suppress(OSError):
        for line in Path("/proc/cpuinfo").read_text().splitlines():
            if line.startswith("model name"):
                return line.partition(":")[2].strip()
    return platform.processor()


def write_result(name: str, result: dict[str, Any]) -> Path:
    """Write `bench/results/<name>.json`, with `environment()` unless the result has its own."""
    if "environment" not in result:
        result = {"environment": environment(), **result}
    RESULTS.mkdir(exist_ok=True)
    path = RESULTS / f"{name}.json"
    path.write_text(_to_json(result) + "\n", encoding="utf-8")
    return path


def _to_json(value: Any, indent: str = "") -> str:
    """JSON with five significant digits or four decimals, and each flat record on one line."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, float):
        rounded = round(value, 4) if abs(value) >= 1 else float(f"{value:.5g}")
        return json.dumps(rounded if np.isfinite(value) else None)
    inner = indent + " "
    if isinstance(value, dict):
        brackets = "{}"
        items = [f"{json.dumps(str(key))}: {_to_json(item, inner)}" for key, item in value.items()]
    elif isinstance(value, list | tuple):
        brackets, items = "[]", [_to_json(item, inner) for item in value]
    else:
        return json.dumps(value)
    line = ", ".join(items)
    if "\n" in line or (len(line) > 200 and any(item[-1] in "]}" for item in items)):
        line = f"\n{inner}" + f",\n{inner}".join(items) + f"\n{indent}"
    return brackets[0] + line + brackets[1]
