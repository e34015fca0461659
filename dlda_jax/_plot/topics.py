"""A topic model's topics, and how much each corpus uses them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .colors import AUXILIARY, TARGET
from .kinds import is_kind

_N_WORDS = 6


@dataclass(frozen=True, kw_only=True)
class TopicGroup:
    """The topics of one kind, largest first."""

    title: str
    description: str
    topics: list[int]


@dataclass(frozen=True, kw_only=True)
class TopicShares:
    """Each topic's words and mean share of either corpus; None for one it did not learn from."""

    words: list[list[str]]
    groups: list[TopicGroup]
    target_share: np.ndarray | None
    auxiliary_share: np.ndarray | None

    @property
    def bars(self) -> list[tuple[str, str, np.ndarray]]:
        """A legend text, a colour and the shares, for each corpus that has any."""
        corpora = (
            ("in the short texts", TARGET, self.target_share),
            ("in the auxiliary texts", AUXILIARY, self.auxiliary_share),
        )
        return [(text, color, share) for text, color, share in corpora if share is not None]

    @property
    def largest_share(self) -> float:
        return max((share.max() for *_, share in self.bars), default=1.0)


def topic_model_of(model: Any, vocabulary: Any) -> tuple[Any, Any]:
    """The model's topic model, if it has one, and the vocabulary that goes with it."""
    if not is_kind(model, "TextClusterer"):
        return model, vocabulary
    if vocabulary is not None:
        raise ValueError("A TextClusterer has its own vocabulary; pass none.")
    if (topic_model := model.topic_model_) is None:
        return None, None
    # An update appends words that the topics do not know.
    return topic_model, model.vocabulary_[: topic_model.n_features_in_]


def topic_shares(model: Any, vocabulary: Any = None) -> TopicShares | None:
    topic_model, vocabulary = topic_model_of(model, vocabulary)
    if topic_model is None:
        return None
    target, auxiliary = (
        shares.mean(axis=0, dtype=np.float64) if len(shares) else None
        for shares in (topic_model.doc_topic_, topic_model.auxiliary_doc_topic_)
    )
    # A compact model has no shares.
    is_auxiliary = topic_model.is_auxiliary_topic_
    order = np.arange(len(is_auxiliary)) if target is None else np.argsort(-target, kind="stable")
    if is_kind(model, "TextClusterer") and model.method == "lda-long":
        target, auxiliary = None, target
    return TopicShares(
        words=topic_model.top_words(vocabulary, n_words=_N_WORDS),
        groups=_groups(order, is_auxiliary[order]),
        target_share=target,
        auxiliary_share=auxiliary,
    )


def _groups(topics: np.ndarray, is_auxiliary: np.ndarray) -> list[TopicGroup]:
    if not is_auxiliary.any():
        return [TopicGroup(title="All topics", description="", topics=topics.tolist())]
    return [
        TopicGroup(
            title="Target topics",
            description="Topics meant for the short texts’ own themes.",
            topics=topics[~is_auxiliary].tolist(),
        ),
        TopicGroup(
            title="Auxiliary topics",
            description="Topics learned mainly from the auxiliary texts. Short texts borrow them.",
            topics=topics[is_auxiliary].tolist(),
        ),
    ]
