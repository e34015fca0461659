"""Cluster short texts and binary or categorical tables in JAX.

The names below, with the modules `core`, `datasets`, `metrics` and `plot`, are the whole public
interface. They load on first use, so that `core` comes without scikit-learn or matplotlib.
"""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING as _TYPE_CHECKING

if _TYPE_CHECKING:
    from . import core, datasets, metrics, plot
    from ._comparison import compare
    from ._estimators.categorical import CategoricalMixture
    from ._estimators.dlda import DLDA
    from ._estimators.hbbmm import HBBMM
    from ._estimators.kmeans import SphericalKMeans
    from ._estimators.latent_classes import LatentClasses
    from ._estimators.lda import LDA
    from ._estimators.self_taught import SelfTaughtClustering
    from ._estimators.text_clusterer import TextClusterer
    from ._report import write_report
    from ._selection import select_n_clusters
    from ._storage.models import load, save
    from ._topic_selection import select_n_topics

__version__ = "0.3.0"

__all__ = [
    "DLDA",
    "HBBMM",
    "LDA",
    "CategoricalMixture",
    "LatentClasses",
    "SelfTaughtClustering",
    "SphericalKMeans",
    "TextClusterer",
    "compare",
    "core",
    "datasets",
    "load",
    "metrics",
    "plot",
    "save",
    "select_n_clusters",
    "select_n_topics",
    "write_report",
]

_HOMES = {
    "CategoricalMixture": "._estimators.categorical",
    "DLDA": "._estimators.dlda",
    "HBBMM": "._estimators.hbbmm",
    "LDA": "._estimators.lda",
    "LatentClasses": "._estimators.latent_classes",
    "SelfTaughtClustering": "._estimators.self_taught",
    "SphericalKMeans": "._estimators.kmeans",
    "TextClusterer": "._estimators.text_clusterer",
    "compare": "._comparison",
    "load": "._storage.models",
    "save": "._storage.models",
    "select_n_clusters": "._selection",
    "select_n_topics": "._topic_selection",
    "write_report": "._report",
}


def __getattr__(name: str) -> object:
    if name in _HOMES:
        return getattr(_import_module(_HOMES[name], __name__), name)
    if name in __all__:
        return _import_module(f".{name}", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
