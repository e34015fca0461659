"""What makes a short-lived process quick. None of it would suit a program that calls `main`."""

import gc
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from importlib import import_module
from types import ModuleType
from typing import Any

# scikit-learn imports these at once, which takes most of a second.
_SELDOM_USED = {
    "scipy.stats": "rankdata",
    "scipy.interpolate": "BSpline",
    "scipy.integrate": "trapezoid",
}
_is_short_lived = threading.Event()


@contextmanager
def short_lived() -> Iterator[None]:
    # Imports and a table's rows make millions of objects and next to no garbage.
    gc.set_threshold(200_000, 50, 100)
    # JAX would claim three quarters of a GPU, and leave an encoder too little.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    for module, attribute in _SELDOM_USED.items():
        _defer(module, attribute)
    _is_short_lived.set()
    try:
        yield
    finally:
        gc.freeze()  # spares the exit a last walk through every module


class _Awaited:
    """A function or class that is loaded when it is first used."""

    def __init__(self, load: Callable[[], Any]) -> None:
        self._load = load

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._load()(*args, **kwargs)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._load(), name)


def _defer(name: str, awaited: str) -> None:
    """Puts a stand-in in a module's place, which imports it when anything else is asked of it."""
    stand_in = ModuleType(name)

    def load(attribute: str) -> Any:
        if attribute.startswith("__") and attribute != "__path__":
            raise AttributeError(attribute)
        if sys.modules.get(name) is stand_in:
            del sys.modules[name]
        return getattr(import_module(name), attribute)

    stand_in.__getattr__ = load  # type: ignore[method-assign]
    setattr(stand_in, awaited, _Awaited(partial(load, awaited)))
    sys.modules.setdefault(name, stand_in)


def load_libraries() -> None:
    """Call this once the input has proved good, so that a bad one is refused at once."""
    if not _is_short_lived.is_set() or "sklearn" in sys.modules:
        return
    import jax

    def start_devices() -> None:
        with suppress(Exception):  # it fails again, in plain view, on first use
            jax.devices()

    threading.Thread(target=start_devices).start()
    if "pandas" not in sys.modules:
        # scikit-learn would load it only to prepare for data frames, which it never gets here.
        sys.modules["pandas"] = None  # type: ignore[assignment]
        try:
            import_module("sklearn")
        finally:
            del sys.modules["pandas"]
