"""The topic model behind each of `TextClusterer`'s methods, and the rule for its settings."""

from typing import Any

import numpy as np
from scipy import sparse

from ..._estimators.dlda import DLDA
from ..._estimators.lda import LDA
from ..._validation import check_integer, is_auto

TOPIC_METHODS = ("gamma-dlda", "alpha-dlda", "lda-short", "lda-long", "lda-both")
SETTINGS = (
    "n_topics",
    "n_auxiliary_topics",
    "doc_topic_prior",
    "topic_word_prior",
    "switch_prior",
    "n_iter",
    "n_chains",
)

USUAL_TOPICS = 40
_MOST_TOPICS = 200
_TOKENS_PER_TOPIC = 50
_MOST_AUXILIARY_SHARE = 0.8
_DOC_TOPIC_PRIOR = 0.1
_TOPIC_WORD_PRIOR = 0.05
# Twice the sweeps gain a little, which is worth having only while they are cheap.
_SWEEPS, _SMALL_CORPUS_SWEEPS, _SMALL_CORPUS_TOKENS = 100, 200, 200_000
_CHAINS = 4


def fit_topic_model(
    method: str,
    short: sparse.csr_array,
    auxiliary: sparse.csr_array | None,
    *,
    n_clusters: int | None,
    settings: dict[str, Any],
    checkpoint: Any,
    **options: Any,
) -> DLDA | LDA:
    """Fit the method's model, with every "auto" among `settings` worked out from the data.

    Without auxiliary texts there is one block of topics, so DLDA is LDA.
    """
    n_auxiliary_tokens = 0 if auxiliary is None else int(auxiliary.sum())
    n_tokens = int(short.sum()) + n_auxiliary_tokens
    by_rule = {
        "n_topics": _n_topics(n_clusters, n_tokens),
        "doc_topic_prior": _DOC_TOPIC_PRIOR,
        "topic_word_prior": _TOPIC_WORD_PRIOR,
        "n_iter": _SMALL_CORPUS_SWEEPS if n_tokens < _SMALL_CORPUS_TOKENS else _SWEEPS,
        "n_chains": _CHAINS,
    }
    n_auxiliary_topics = settings["n_auxiliary_topics"]
    if not is_auto(n_auxiliary_topics):
        fewest = check_integer("n_auxiliary_topics", n_auxiliary_topics, minimum=0) + 1
        by_rule["n_topics"] = max(by_rule["n_topics"], round(fewest / _MOST_AUXILIARY_SHARE))
    for name, value in by_rule.items():
        options[name] = value if is_auto(settings[name]) else settings[name]

    if method == "lda-long":
        return LDA(**options).fit(auxiliary, checkpoint=checkpoint)
    if auxiliary is None or method.startswith("lda"):
        if method == "alpha-dlda" and np.shape(options["doc_topic_prior"]) == (2, 2):
            # Of the four priors, only the target texts' on target topics still applies.
            options["doc_topic_prior"] = options["doc_topic_prior"][0][0] or _DOC_TOPIC_PRIOR
        return LDA(**options).fit(short, auxiliary=auxiliary, checkpoint=checkpoint)
    if is_auto(n_auxiliary_topics):
        n_topics = check_integer("n_topics", options["n_topics"], minimum=2)
        share = min(n_auxiliary_tokens / n_tokens, _MOST_AUXILIARY_SHARE)
        n_auxiliary_topics = min(max(round(share * n_topics), 1), n_topics - 1)
    if method == "alpha-dlda":
        options["doc_topic_prior"] = settings["doc_topic_prior"]
    else:
        options["switch_prior"] = settings["switch_prior"]
    return DLDA(
        variant=method.removesuffix("-dlda"), n_auxiliary_topics=n_auxiliary_topics, **options
    ).fit(short, auxiliary=auxiliary, checkpoint=checkpoint)


def topic_counts(model: DLDA | LDA, method: str, short: sparse.csr_array) -> np.ndarray:
    """(chains, short then auxiliary texts, topics) token counts."""
    if method == "lda-long":
        return np.concatenate([model._infer_counts(short), model._chain_doc_counts], axis=1)
    return model._chain_doc_counts


def _n_topics(n_clusters: int | None, n_tokens: int) -> int:
    usual = min(USUAL_TOPICS, n_tokens // _TOKENS_PER_TOPIC)
    return max(usual, min(n_clusters or 0, _MOST_TOPICS), 4)
