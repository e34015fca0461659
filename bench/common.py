"""What the benchmarks share: the data sets, a record of the machine, and the result files."""

import json
import os
import platform
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

ROOT = Path(__file__).resolve().parents[1]
RESULTS = ROOT / "bench" / "results"
LAST_RELEASE = "9194ca9"
ENGLISH_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"

_PACKAGES = ("dlda_jax", "jax", "jaxlib", "numpy", "scipy", "scikit-learn")


class TextSet(NamedTuple):
    """Short texts, their labels (for scoring only), and long texts. None where a set has none."""

    texts: list[str]
    labels: np.ndarray
    auxiliary: list[str] | None


def data_dir() -> Path:
    """The folder of labelled data, from `$DLDA_DATA`."""
    folder = _data_path()
    if not folder.is_dir():
        raise FileNotFoundError(f"No data in {folder}; set DLDA_DATA.")
    return folder


def _data_path() -> Path:
    return Path(os.environ.get("DLDA_DATA", ROOT.parent / "shared" / "data"))


def read_text_set(name: str) -> TextSet:
    """A folder's `short.tsv` and `long.tsv`. A set of long texts alone has empty `texts`."""
    short, long = (read_rows(data_dir() / name / file) for file in ("short.tsv", "long.tsv"))
    if not short and not long:
        raise FileNotFoundError(f"No text set {name!r} in {data_dir()}.")
    labels = np.array([label for label, _ in short])
    return TextSet([text for _, text in short], labels, [text for _, text in long] or None)


def sample_of(name: str, size: int = 4_500, seed: int = 0) -> TextSet:
    """At most `size` random short texts, in their order, with all the long ones."""
    texts, labels, auxiliary = read_text_set(name)
    rows = np.sort(np.random.default_rng(seed).permutation(len(texts))[:size])
    return TextSet([texts[row] for row in rows], labels[rows], auxiliary)


def read_rows(path: Path) -> list[list[str]]:
    """Each line's label and text; none if there is no such file."""
    if not path.exists():
        return []
    # Not splitlines or universal newlines, which also break at characters inside a text.
    lines = path.read_bytes().decode("utf-8").split("\n")[1:]
    return [line.removesuffix("\r").split("\t", 1) for line in lines if line]


def run_fresh(
    code: str, *arguments: object, release: bool = False, **variables: str
) -> dict[str, Any]:
    """Run Python code in a new process, as a user would: no import or compilation is warm.

    The result has its `seconds` and `peak_gib`, and the entries of its last line if that is a JSON
    object. With `release`, the code imports the last release. It can import `bench` either way.
    """
    with tempfile.TemporaryDirectory() as folder:
        paths = [_last_release().name, str(ROOT)] if release else [str(ROOT)]
        inherited = {name: value for name, value in os.environ.items() if "_CACHE_" not in name}
        settings = {"PYTHONPATH": os.pathsep.join(paths), "XDG_CACHE_HOME": folder, **variables}
        # Downloaded encoders stay where they are.
        inherited.setdefault("HF_HOME", str(Path.home() / ".cache" / "huggingface"))
        began = time.perf_counter()
        with subprocess.Popen(
            [sys.executable, "-c", code, *map(str, arguments)],
            cwd=folder,
            env={**inherited, "DLDA_DATA": str(_data_path().resolve()), **settings},
            stdout=subprocess.PIPE,
            text=True,
        ) as child:
            last_line = child.stdout.read().rstrip().rpartition("\n")[2]
            _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - began
    if status:
        raise RuntimeError(f"This code failed:\n{code}")
    printed = json.loads(last_line) if last_line.startswith("{") else {}
    return {"seconds": seconds, "peak_gib": usage.ru_maxrss / 2**20, **printed}


@cache
def _last_release() -> tempfile.TemporaryDirectory:
    folder = tempfile.TemporaryDirectory()
    packed = subprocess.check_output(["git", "archive", LAST_RELEASE, "dlda_jax"], cwd=ROOT)
    subprocess.run(["tar", "-x", "-C", folder.name], input=packed, check=True)
    # As after an install, so that the first job does not pay for it.
    subprocess.run([sys.executable, "-m", "compileall", "-q", folder.name], check=True)
    return folder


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
