"""The other estimators, as the functions that a text fit is handed."""

from typing import Any

from scipy import sparse

from .._clusterer.methods import Rule, Topics, Variant
from .._clusterer.settings import TextSettings


def fit_topics(
    variant: Variant,
    arguments: dict[str, Any],
    target: sparse.csr_array,
    auxiliary: sparse.csr_array | None,
    checkpoint: Any,
) -> Topics:
    # Imported only now, so that prediction and the other methods start sooner.
    from .dlda import DLDA
    from .lda import LDA

    model = LDA(**arguments) if variant == "lda" else DLDA(variant=variant, **arguments)
    model.fit(target, auxiliary=auxiliary, checkpoint=checkpoint)
    return Topics(model, model._chain_doc_counts, model._infer_counts, model._spread)


def fit_rule(
    rows: Any, auxiliary: sparse.csr_array, n_clusters: int, settings: TextSettings
) -> Rule:
    seed, verbose = settings.seed, settings.verbose
    match settings.method.rule:
        case "k-means":
            from .kmeans import SphericalKMeans

            algorithm = "bisect" if settings.is_paper else "lloyd"
            return SphericalKMeans(n_clusters, algorithm=algorithm, random_state=seed).fit(rows)
        case "co-clustering":
            from .self_taught import SelfTaughtClustering

            model = SelfTaughtClustering(n_clusters, random_state=seed)
            return model.fit(rows, auxiliary=auxiliary if auxiliary.nnz else None)
        case "mixture":
            from .hbbmm import HBBMM

            return HBBMM(
                n_clusters, binarize=0, random_state=seed, devices=settings.devices, verbose=verbose
            ).fit(rows)
