"""The methods side by side on one set of texts, as in the tables of the DLDA paper."""

import warnings
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np
from sklearn.metrics import normalized_mutual_info_score
from tqdm.auto import tqdm

from . import metrics
from ._clusterer.methods import METHODS
from ._estimators.text_clusterer import TextClusterer
from ._table import Table
from ._text.texts import Text, as_string, as_texts
from ._validation import check_choice, check_integer, draw_seed

_PAPER_METHODS = (
    "direct",
    "lda-short",
    "lda-long",
    "lda-both",
    "self-taught",
    "alpha-dlda",
    "gamma-dlda",
)
_METHODS_WITHOUT_AUXILIARY = ("direct", "lda-short", "self-taught", "gamma-dlda")
# A stray "#word" in a set of ordinary texts must not change how they are clustered.
_LEAST_HASHTAG_SHARE = 0.05

Measure = Callable[[np.ndarray], float]


def compare(
    texts: Any,
    labels: Any = None,
    *,
    auxiliary: Any = None,
    methods: Iterable[str] | None = None,
    n_clusters: int | None = None,
    n_seeds: int = 5,
    random_state: Any = 0,
    verbose: bool = False,
    **options: Any,
) -> Table:
    """Cluster `texts` by several methods and seeds, and score each method.

    Parameters
    ----------
    texts, auxiliary
        Short and long texts, as for `TextClusterer.fit`.
    labels
        The true class of each text, which no fit sees. Texts labelled None, NaN or "" are
        clustered but not scored. Without labels, the texts need hashtags.
    methods
        Names of `TextClusterer` methods. The default is the seven of the DLDA paper, or without
        `auxiliary` "direct", "lda-short", "self-taught" and "gamma-dlda", which then is LDA too.
    n_clusters
        The default is the number of distinct labels.
    n_seeds, random_state
        Every method is fitted with the same `n_seeds` consecutive seeds, from `random_state` up.
    verbose
        Show a progress bar.
    **options
        Further arguments of `TextClusterer`, for every fit.

    Returns
    -------
    A table with one row per method, and for each measure its mean and, as `<measure>_std`, its
    standard deviation over the seeds. Labels give `purity`, `entropy` and `nmi`. If at least 5% of
    the texts have hashtags, these are hidden from every fit and give `davies_bouldin`, unless
    the options `hashtags` or `tokenizer` let the fits see them. Lower is better for `entropy`
    and `davies_bouldin`.
    """
    texts = as_texts(texts)
    auxiliary = None if auxiliary is None else as_texts(auxiliary, "auxiliary")
    methods = _check_methods(methods, has_auxiliary=bool(auxiliary))
    if unknown := set(options) - (set(TextClusterer._get_param_names()) - {"method"}):
        raise ValueError(f"compare has no option {min(unknown)!r}.")
    first_seed = draw_seed(random_state)
    seeds = [(first_seed + step) % 2**32 for step in range(check_integer("n_seeds", n_seeds))]

    measures: dict[str, Measure] = {}
    if labels is not None:
        measures, n_classes = _label_measures(labels, len(texts))
        n_clusters = n_classes if n_clusters is None else n_clusters
    if _can_score_hashtags(texts, options):
        options["hashtags"] = "drop"
        measures["davies_bouldin"] = partial(_hashtag_index, texts)
    if not measures:
        raise ValueError("There is nothing to score by: give labels, or texts with hashtags.")
    if n_clusters is None:
        raise ValueError("Without labels, n_clusters must be given.")

    scores = np.empty((len(methods), len(seeds), len(measures)))
    runs = list(np.ndindex(scores.shape[:2]))
    with (
        warnings.catch_warnings(record=True) as caught,
        tqdm(runs, unit="fit", disable=not verbose, leave=False) as progress,
    ):
        warnings.simplefilter("always", UserWarning)
        for row, run in progress:
            progress.set_description(methods[row])
            model = TextClusterer(
                n_clusters, method=methods[row], random_state=seeds[run], **options
            )
            clusters = model.fit(texts, auxiliary=auxiliary).labels_
            scores[row, run] = [measure(clusters) for measure in measures.values()]
    # Every fit would repeat the same warning about the texts.
    for warning in {str(warning.message): warning for warning in caught}.values():
        warnings.warn(warning.message, stacklevel=2)

    columns: dict[str, Any] = {"method": methods}
    for name, values in zip(measures, np.moveaxis(scores, 2, 0), strict=True):
        columns |= {name: values.mean(axis=1), f"{name}_std": values.std(axis=1)}
    return Table(columns)


def _check_methods(methods: Iterable[str] | None, *, has_auxiliary: bool) -> list[str]:
    if methods is None:
        return list(_PAPER_METHODS if has_auxiliary else _METHODS_WITHOUT_AUXILIARY)
    names = [methods] if isinstance(methods, str) else list(methods)
    if not names:
        raise ValueError("methods is empty; name at least one.")
    for name in names:
        check_choice("Each method", name, METHODS)
    if "lda-long" in names and not has_auxiliary:
        raise ValueError("The method 'lda-long' needs auxiliary texts.")
    return list(dict.fromkeys(names))


def _label_measures(labels: Any, n_texts: int) -> tuple[dict[str, Measure], int]:
    """The measures over the labelled texts, and the number of classes."""
    names = [as_string(label) for label in as_texts(labels, "labels")]
    if len(names) != n_texts:
        raise ValueError(f"There are {n_texts} texts but {len(names)} labels.")
    labelled = [row for row, name in enumerate(names) if name]
    classes, codes = np.unique(np.array(names, object)[labelled], return_inverse=True)
    if len(classes) < 2:
        raise ValueError(f"labels must name at least 2 classes, not {len(classes)}.")

    def on_labelled(measure: Callable[[Any, Any], float]) -> Measure:
        return lambda clusters: measure(codes, clusters[labelled])

    return {
        "purity": on_labelled(metrics.purity),
        "entropy": on_labelled(metrics.entropy),
        "nmi": on_labelled(normalized_mutual_info_score),
    }, len(classes)


def _can_score_hashtags(texts: list[Text], options: dict[str, Any]) -> bool:
    if options.get("hashtags", "drop") != "drop" or options.get("tokenizer") is not None:
        return False
    n_tagged = sum(map(bool, metrics._hashtags(texts)))
    return n_tagged >= max(2, _LEAST_HASHTAG_SHARE * len(texts))


def _hashtag_index(texts: list[Text], clusters: np.ndarray) -> float:
    try:
        return metrics.hashtag_davies_bouldin(texts, clusters)
    except ValueError:  # One cluster has every hashtag, which must not cost the whole table.
        return np.nan
