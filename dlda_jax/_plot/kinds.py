"""What kind a model is. By name, since importing the other estimators would slow each report."""

from typing import Any

from sklearn.utils.validation import check_is_fitted

MIXTURES = ("HBBMM", "CategoricalMixture", "LatentClasses")
CLUSTERERS = ("TextClusterer", *MIXTURES)


def is_kind(value: Any, *names: str) -> bool:
    return any(kind.__name__ in names for kind in type(value).__mro__)


def is_mixture(model: Any) -> bool:
    return is_kind(model, *MIXTURES)


def check_model(model: Any, *names: str) -> None:
    if not is_kind(model, *names):
        raise ValueError(
            f"model must be a fitted {' or '.join(names)}, not {type(model).__name__}."
        )
    check_is_fitted(model)
