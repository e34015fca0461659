"""Dual latent Dirichlet allocation (Jin et al. 2011)."""

from typing import Any

from .._fitting.topics.priors import DOC_TOPIC_PRIOR, TOPIC_WORD_PRIOR, plain_prior
from .._validation import check_choice, check_integer, is_auto
from ..core._layout.sharding import Devices
from .topic_model import TopicModel

_DEFAULT_PRIORS: dict[str, dict[str, Any]] = {
    "gamma": {"doc_topic_prior": DOC_TOPIC_PRIOR, "switch_prior": (0.5, 0.2)},
    "alpha": {"doc_topic_prior": ((DOC_TOPIC_PRIOR, 0.05), (0.01, DOC_TOPIC_PRIOR))},
}


class DLDA(TopicModel):
    """Topics of short target documents, learned together with long auxiliary ones.

    Parameters
    ----------
    n_topics : the number of topics, target and auxiliary together.
    n_auxiliary_topics : how many of them, the last ones, are auxiliary. "auto" is three quarters,
        or none if `fit` gets no auxiliary documents.
    variant : "gamma" gives each document a switch between the two kinds of topic; "alpha" gives
        each corpus its own Dirichlet prior over all topics.
    doc_topic_prior : a number, or "learn" for one fitted to each topic. For "gamma" also (target
        topics, auxiliary topics) or a number for each topic, and "auto" is 0.1. For "alpha" also
        one such row for target documents and one for auxiliary documents, where 0 bars a kind,
        and "auto" is ((0.1, 0.05), (0.01, 0.1)).
    topic_word_prior : a number; (target topics, auxiliary topics); an array that broadcasts to
        (topics, words); or "learn" for one fitted to each kind of topic. "auto" is 0.05.
    switch_prior : for "gamma", a number, (own domain, other domain), such a pair for each corpus,
        or "learn". "auto" is (0.5, 0.2).
    n_iter : sweeps in all. "auto" is 200.
    burn_in : sweeps before samples are averaged. "auto" is three quarters of `n_iter`.
    n_chains : independent chains. The attributes come from the one with the best log joint.
    random_state : an integer makes the fit repeatable.
    devices : shard the documents over "all" JAX devices, a number of them, or a list.
    verbose : show a progress bar on long fits.

    Attributes
    ----------
    topic_word_ : (topics, words) posterior means; rows sum to 1.
    doc_topic_, auxiliary_doc_topic_ : (documents, topics) posterior means, weighted by the switch.
    switch_share_, auxiliary_switch_share_ : each document's mean share of auxiliary topics.
    is_auxiliary_topic_ : one flag for each topic.
    word_counts_ : each word's tokens in both corpora.
    history_ : arrays `iteration` and `log_joint`.
    doc_topic_prior_, topic_word_prior_, switch_prior_ : the priors used or learned; `priors_` is
        the core's form.
    n_iter_, burn_in_ : the sweeps used.
    n_batches_ : the batches learned from, by `fit` and `partial_fit`.
    """

    def __init__(
        self,
        n_topics: int,
        *,
        n_auxiliary_topics: int | str = "auto",
        variant: str = "gamma",
        doc_topic_prior: Any = "auto",
        topic_word_prior: Any = "auto",
        switch_prior: Any = "auto",
        n_iter: int | str = "auto",
        burn_in: int | str = "auto",
        n_chains: int = 1,
        random_state: Any = None,
        devices: Devices = None,
        verbose: bool = False,
    ) -> None:
        self.n_topics = n_topics
        self.n_auxiliary_topics = n_auxiliary_topics
        self.variant = variant
        self.doc_topic_prior = doc_topic_prior
        self.topic_word_prior = topic_word_prior
        self.switch_prior = switch_prior
        self.n_iter = n_iter
        self.burn_in = burn_in
        self.n_chains = n_chains
        self.random_state = random_state
        self.devices = devices
        self.verbose = verbose

    def _resolve_priors(self, has_auxiliary: bool) -> dict[str, Any]:
        variant = check_choice("variant", self.variant, _DEFAULT_PRIORS)
        if variant == "alpha" and not is_auto(self.switch_prior):
            raise ValueError('switch_prior belongs to variant="gamma"; "alpha" has no switch.')
        n_topics = check_integer("n_topics", self.n_topics)
        if is_auto(self.n_auxiliary_topics):
            n_auxiliary = n_topics * 3 // 4 if has_auxiliary else 0
        else:
            n_auxiliary = check_integer("n_auxiliary_topics", self.n_auxiliary_topics, minimum=0)
        defaults = {**_DEFAULT_PRIORS[variant], "topic_word_prior": TOPIC_WORD_PRIOR}
        return {
            "variant": variant,
            "n_topics": n_topics,
            "n_auxiliary_topics": n_auxiliary,
            **{name: plain_prior(name, getattr(self, name), defaults[name]) for name in defaults},
        }
