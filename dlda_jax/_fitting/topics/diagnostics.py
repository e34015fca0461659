"""Whether a topic model's chains agree."""

from dataclasses import dataclass

import numpy as np
from scipy import optimize, special

from ..._table import Table
from ..._wording import listed

# Chains of a few dozen samples pass the stricter 1.01 too rarely, even where they have one mode.
_MOST_R_HAT, LEAST_AGREEMENT = 1.2, 0.8
_FEWEST_DRAWS = 4


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Diagnostics:
    """What `diagnostics()` found.

    Attributes
    ----------
    log_joint : (chains, draws), as ArviZ reads it: at each sample, or every third of a lone chain.
    iteration : the sweeps done at each draw.
    r_hat : the rank-normalised split R-hat of `log_joint` (Vehtari et al. 2021), or NaN with fewer
        than four draws. It is near 1 if the chains have settled alike.
    topic_agreement : each topic's mean cosine with its match in the other chains. It is NaN with
        one chain, and after a second batch.
    """

    log_joint: np.ndarray
    iteration: np.ndarray
    r_hat: float
    topic_agreement: np.ndarray

    @property
    def note(self) -> str:
        """The verdict, in a sentence or two."""
        n_chains, r_hat = len(self.log_joint), f"R-hat is {self.r_hat:.2f}"
        if n_chains == 1:
            return "One chain cannot show whether its topics repeat; n_chains=4 would."
        if np.isnan(self.topic_agreement).any():
            return "A later batch's chains share the earlier topics, and cannot show what repeats."
        if (weak := np.flatnonzero(self.topic_agreement < LEAST_AGREEMENT)).size:
            return (
                f"The {n_chains} chains disagree: {r_hat}, and {len(weak)} of "
                f"{len(self.topic_agreement)} topics do not repeat ({listed(weak.tolist())}). "
                "Another seed would give other topics in their place."
            )
        if not self.r_hat <= _MOST_R_HAT:
            return (
                f"Every topic repeats, but the {n_chains} chains disagree on the log joint: "
                f"{r_hat}. More sweeps may settle it."
            )
        return f"The {n_chains} chains agree: {r_hat}, and every topic repeats."

    @property
    def table(self) -> Table:
        """Each `topic` and its `agreement`."""
        topics = np.arange(len(self.topic_agreement))
        return Table({"topic": topics, "agreement": self.topic_agreement})

    def __repr__(self) -> str:
        return self.note if np.isnan(self.topic_agreement).any() else f"{self.note}\n{self.table!r}"


def topic_agreement(topic_word: np.ndarray, best: int) -> np.ndarray:
    """Topics are matched one to one, so two that another chain has as one do not both repeat."""
    n_chains, n_topics, _ = topic_word.shape
    if n_chains == 1:
        return np.full(n_topics, np.nan)
    lengths, total = np.linalg.norm(topic_word, axis=2), np.zeros(n_topics)
    for other in np.delete(np.arange(n_chains), best):
        cosines = topic_word[best] @ topic_word[other].T / np.outer(lengths[best], lengths[other])
        total += cosines[optimize.linear_sum_assignment(cosines, maximize=True)]
    return np.minimum(total / (n_chains - 1), 1)


def r_hat(draws: np.ndarray) -> float:
    """The worse of the bulk's and the tails', with each chain cut into halves."""
    if draws.shape[1] < _FEWEST_DRAWS:
        return np.nan
    half = draws.shape[1] // 2
    halves = np.concatenate([draws[:, :half], draws[:, -half:]])
    return max(map(_of_ranks, (halves, np.abs(halves - np.median(halves)))))


def _of_ranks(draws: np.ndarray) -> float:
    ordered, n_draws = np.sort(draws, axis=None), draws.shape[1]
    ranks = (ordered.searchsorted(draws) + ordered.searchsorted(draws, "right") + 1) / 2
    scores = special.ndtri((ranks - 3 / 8) / (draws.size + 1 / 4))
    within, between = scores.var(axis=1, ddof=1).mean(), scores.mean(axis=1).var(ddof=1)
    if within < 1e-12:
        return np.inf if between > 1e-12 else 1.0
    return float(np.sqrt((n_draws - 1) / n_draws + between / within))
