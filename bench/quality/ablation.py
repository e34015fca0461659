"""The recipe with one constant changed at a time."""

from contextlib import AbstractContextManager
from unittest import mock

CHANGES: dict[str, dict[str, object]] = {
    "as it is": {},
    "one round, not three": {"ROUNDS": 1},
    "no anchor to the topics": {"ANCHOR": 0.0},
    "no shrinkage": {"SHRINKAGE": 1e-6},
    "no weight for common words": {"COMMONNESS": 0.0},
    "Ward's linkage alone": {"LINKAGES": ((0.0, 1.0, 4),)},
    "the uneven linkages alone": {"LINKAGES": ((2.0, 0.5, 1), (2.0, 0.25, 1))},
    "no evidence of the words": {"EVIDENCE_WEIGHT": 0.0},
    "no cost for parted neighbours": {"PARTING_WEIGHT": 0.0},
    "no cost for a few broad families": {"FAMILY_WEIGHT": 0.0},
}


def changed(name: str) -> AbstractContextManager:
    from dlda_jax._clusterer import recipe

    return mock.patch.dict(vars(recipe), CHANGES[name])
