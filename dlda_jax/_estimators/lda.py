"""Latent Dirichlet allocation."""

from typing import Any

from .._fitting.topics.priors import DOC_TOPIC_PRIOR, TOPIC_WORD_PRIOR, plain_prior
from .._validation import check_integer
from ..core._layout.sharding import Devices
from .topic_model import TopicModel


class LDA(TopicModel):
    """Latent Dirichlet allocation by blocked Gibbs sampling.

    It has the arguments, methods and attributes of `DLDA`, less those that split the topics in two.
    So no prior is a pair, and `auxiliary` documents are modelled just as those of `X` are.
    """

    def __init__(
        self,
        n_topics: int,
        *,
        doc_topic_prior: Any = "auto",
        topic_word_prior: Any = "auto",
        n_iter: int | str = "auto",
        burn_in: int | str = "auto",
        n_chains: int = 1,
        random_state: Any = None,
        devices: Devices = None,
        verbose: bool = False,
    ) -> None:
        self.n_topics = n_topics
        self.doc_topic_prior = doc_topic_prior
        self.topic_word_prior = topic_word_prior
        self.n_iter = n_iter
        self.burn_in = burn_in
        self.n_chains = n_chains
        self.random_state = random_state
        self.devices = devices
        self.verbose = verbose

    def _resolve_priors(self, has_auxiliary: bool) -> dict[str, Any]:
        defaults = {"doc_topic_prior": DOC_TOPIC_PRIOR, "topic_word_prior": TOPIC_WORD_PRIOR}
        return {
            "variant": "lda",
            "n_topics": check_integer("n_topics", self.n_topics),
            **{name: plain_prior(name, getattr(self, name), defaults[name]) for name in defaults},
        }
