"""Check this machine's GPU against its CPU, and time three jobs, all on synthetic data.

The result is a Markdown table to paste into a report. The exit status is 1 if a check fails.
"""

import argparse
import os
import platform
from collections.abc import Iterable, Sequence
from importlib import metadata

from .. import __version__
from . import flags
from .console import say

SUMMARY = "check and time this machine's GPU"
_CPU_SCALE = 0.02


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--scale",
        type=flags.number,
        metavar="S",
        help=f"share of the timed jobs' full size (default: 1, or {_CPU_SCALE} without a GPU)",
    )


def run(arguments: argparse.Namespace) -> None:
    if arguments.scale is not None and arguments.scale <= 0:
        raise ValueError(f"--scale must be above 0, not {arguments.scale:g}")
    import jax

    from . import benchmark_checks, benchmark_jobs

    has_gpu = jax.default_backend() != "cpu"
    print(_describe_machine(), end="\n\n", flush=True)
    say("checking results")
    checks = benchmark_checks.run_checks(against_cpu=has_gpu)
    rows = [(check.name, check.found, "ok" if check.passed else "FAILED") for check in checks]
    print(_markdown(("Check", "Found", "Result"), rows), end="\n\n", flush=True)
    if not has_gpu:
        print("JAX sees no GPU, so there was nothing to compare with the CPU.\n", flush=True)

    scale = arguments.scale or (1 if has_gpu else _CPU_SCALE)
    speeds = []
    for name, job in benchmark_jobs.TIMED_JOBS.items():
        say(f"timing {name}")
        speeds.append(job(scale))
    print(_markdown(("Job (synthetic data)", "Measured", "Goal on an H100, at full size"), speeds))
    if not all(check.passed for check in checks):
        say("a check failed, so do not rely on this device's results")
        raise SystemExit(1)


def _describe_machine() -> str:
    import jax

    device = jax.devices()[0]
    driver = " ".join(device.client.platform_version.split())
    packages = ", ".join(f"{name} {metadata.version(name)}" for name in ("jax", "jaxlib", "numpy"))
    return (
        f"- Device: {device.device_kind} ({driver}), 1 used of {jax.device_count()}\n"
        f"- Host: {platform.system()} {platform.machine()}, {os.cpu_count()} cores\n"
        f"- Versions: dlda_jax {__version__}, Python {platform.python_version()}, {packages}"
    )


def _markdown(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
