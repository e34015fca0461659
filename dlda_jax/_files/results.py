"""Moved to `_cli/results.py`."""

from importlib import import_module
from typing import Any


def __getattr__(name: str) -> Any:
    return getattr(import_module("dlda_jax._cli.results"), name)
