"""Older formats, and the switches that they need. Files and pickles alike pass through `upgrade`.

A migration works on plain values alone, so that it stays right when the live classes change.
"""

from typing import Any

from . import mixtures, texts, topics

_MIGRATIONS = {**mixtures.MIGRATIONS, **texts.MIGRATIONS, **topics.MIGRATIONS}


def upgrade(estimator: str, attributes: dict[str, Any], version: int) -> dict[str, Any]:
    """An estimator's fitted attributes of format `version` in today's form, other entries kept."""
    for (name, old), migrate in sorted(_MIGRATIONS.items()):
        if name == estimator and old >= version:
            attributes = migrate(attributes)
    return attributes
