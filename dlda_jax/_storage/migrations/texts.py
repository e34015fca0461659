"""A `TextClusterer`'s fitted state of older formats."""

from typing import Any


def _from_1(attributes: dict[str, Any]) -> dict[str, Any]:
    from ..._clusterer.upgrade import from_version_1

    return from_version_1(attributes)


MIGRATIONS = {("TextClusterer", 1): _from_1}
