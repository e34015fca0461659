"""A `TextClusterer`'s fitted state of older formats."""

from typing import Any

from .words import upgrade_vocabulary


def _from_1(attributes: dict[str, Any]) -> dict[str, Any]:
    from ..._clusterer.upgrade import from_version_1

    return from_version_1(attributes)


def _from_2(attributes: dict[str, Any]) -> dict[str, Any]:
    # A pickle also holds the vocabulary as a cached object.
    state = {name: value for name, value in attributes.items() if name != "_vocabulary"}
    model = state["_model_state"]
    # No encoder was given a prompt.
    probe = model["features"]["probe"] and model["features"]["probe"] | {"prompt": ""}
    return state | {
        "_vocabulary_state": upgrade_vocabulary(state["_vocabulary_state"]),
        "_model_state": model | {"features": model["features"] | {"probe": probe}},
    }


MIGRATIONS = {("TextClusterer", 1): _from_1, ("TextClusterer", 2): _from_2}
