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


def _stand_in(name: str, awaited: str) -> ModuleType:
    """A module that imports the real one when anything but `awaited` is asked of it."""
    stand_in = ModuleType(name)

    def load(attribute: str) -> Any:
        if attribute.startswith("__"):
            raise AttributeError(attribute)
        if sys.modules.get(name) is stand_in:
            del sys.modules[name]
        return getattr(import_module(name), attribute)

    vars(stand_in).update({"__getattr__": load, awaited: _Awaited(partial(load, awaited))})
    return stand_in


def load_libraries(*, with_metrics: bool = True) -> None:
    """Call this once the input has proved good, so that a bad one is refused at once."""
    if not _is_short_lived.is_set() or "sklearn" in sys.modules:
        return
    import jax

    def start_devices() -> None:
        with suppress(Exception):  # it fails again, in plain view, on first use
            jax.devices()

    threading.Thread(target=start_devices).start()
    # scikit-learn would load pandas only to prepare for data frames, which it never gets here.
    stand_ins: dict[str, Any] = {"pandas": None}
    stand_ins |= {name: _stand_in(name, awaited) for name, awaited in _SELDOM_USED.items()}
    stand_ins = {name: one for name, one in stand_ins.items() if name not in sys.modules}
    sys.modules.update(stand_ins)
    try:
        import_module("sklearn.metrics" if with_metrics else "sklearn")
    finally:
        for name, one in stand_ins.items():
            if sys.modules.get(name) is one:
                del sys.modules[name]
