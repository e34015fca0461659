"""What of an estimator outlives its process, in a model file or a pickle."""

import copy
from collections.abc import Mapping
from importlib import import_module
from inspect import signature
from typing import Any, ClassVar, Self

import jax
from sklearn.base import BaseEstimator, clone

from .archive import FORMAT_VERSION
from .migrations import upgrade

_VERSION_KEY, _DEVICES_KEY = "_format_version", "_device_names"


class Estimator(BaseEstimator):
    """The base of our estimators."""

    # The fitted state that a file holds, and the part that it cannot lack.
    _saved_attributes: ClassVar[tuple[str, ...]]
    _required_attributes: ClassVar[tuple[str, ...]]
    # The axes of arrays that only this class has, for `find_inconsistency`.
    _attribute_axes: ClassVar[Mapping[str, tuple[str, ...]]] = {}

    @classmethod
    def _public_name(cls) -> str:
        """A user's subclass has the state of our class."""
        return next(one.__name__ for one in cls.__mro__ if one.__module__.startswith("dlda_jax."))

    def _saved_params(self) -> dict[str, Any]:
        """The constructor's arguments, with those replaced that no file can hold."""
        return self.get_params(deep=False)

    def _compacted(self, state: dict[str, Any]) -> dict[str, Any]:
        """The fitted state without its rows, less whatever else a compact file leaves out."""
        return state

    def __getstate__(self) -> dict[str, Any]:
        state = {**super().__getstate__(), _VERSION_KEY: FORMAT_VERSION}
        if _lists_devices(state.get("devices")):
            state[_DEVICES_KEY] = [(device.platform, device.id) for device in state["devices"]]
            state["devices"] = None
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        version = state.pop(_VERSION_KEY, 1)
        if version > FORMAT_VERSION:
            raise ValueError(f"This {type(self).__name__} is of a newer release; upgrade dlda_jax.")
        if version < FORMAT_VERSION and self._required_attributes[0] in state:
            state = upgrade(self._public_name(), state, version)
        if names := state.pop(_DEVICES_KEY, None):
            # On a machine that lacks them, the default device serves: no result depends on it.
            here = {(device.platform, device.id): device for device in jax.devices()}
            state["devices"] = [here[name] for name in names] if here.keys() >= {*names} else None
        arguments = signature(type(self)).parameters.values()
        added = {one.name: one.default for one in arguments if one.default is not one.empty}
        super().__setstate__(added | state)

    def __sklearn_clone__(self) -> Self:
        # scikit-learn copies each argument, and a device cannot be copied.
        devices = getattr(self, "devices", None)
        if not _lists_devices(devices):
            return super().__sklearn_clone__()
        return clone(copy.copy(self).set_params(devices=None)).set_params(devices=devices)


def public_estimator(name: str) -> Any:
    """The public estimator class of this name, or None. It is imported only now."""
    package = import_module("..", __package__)
    found = getattr(package, name) if name in package.__all__ else None
    return found if isinstance(found, type) and issubclass(found, Estimator) else None


def _lists_devices(value: Any) -> bool:
    return isinstance(value, list | tuple) and all(isinstance(one, jax.Device) for one in value)
