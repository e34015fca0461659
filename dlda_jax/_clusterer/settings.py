"""`TextClusterer`'s arguments, checked once and then passed on as one object."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse

from .._fitting.topics.arguments import check_topic_arguments
from .._storage.migrations.checkpoints import keeps_row_order, possible_beginnings
from .._storage.migrations.words import resumption
from .._text.language import LANGUAGES
from .._text.rules import RULES, WordRules
from .._text.tokenizer import HASHTAG_MODES, Tokenizer
from .._validation import check_choice, check_integer, draw_seed, is_auto
from ..core._layout.sharding import Devices, row_mesh, spans_processes
from .methods import METHODS, FitTopics, Method, Rule
from .vectors.encoder import check_encoder

_TOPIC_SETTINGS = (
    *("n_topics", "n_auxiliary_topics", "doc_topic_prior", "topic_word_prior", "switch_prior"),
    *("n_iter", "n_chains"),
)


@dataclass(frozen=True, kw_only=True)
class TextSettings:
    """`n_clusters` is None when it is to be chosen from those `allowed`, or from any."""

    n_clusters: int | None
    allowed: range | None
    n_themes: int | str | None
    fit_topics: FitTopics
    # From the rows, the auxiliary counts and the number of clusters.
    fit_rule: Callable[[Any, sparse.csr_array, int, "TextSettings"], Rule]
    method: Method
    is_paper: bool
    encoder: Any
    filter_auxiliary: bool
    tokenizer: Tokenizer
    # The arguments of `choose_vocabulary`, and those of the topic model that are not "auto".
    words: dict[str, Any]
    topics: dict[str, Any]
    seed: int
    is_seeded: bool
    devices: Devices
    verbose: bool
    # (seeds, words), true for each seed's words. A fit sets it once the vocabulary is known.
    seed_words: np.ndarray | None = None
    # The rows that the topic model sees, and their order, which a checkpoint's run must keep.
    learns_from_all: bool = False
    keeps_order: bool = False

    @property
    def fewest_clusters(self) -> int:
        """What the user asked for. "auto" makes do with one, if the texts allow no more."""
        return self.n_clusters or (self.allowed[0] if self.allowed else 1)

    @property
    def most_clusters(self) -> int | None:
        return self.n_clusters or (self.allowed[-1] if self.allowed else None)

    def resuming(self, checkpoint: Any) -> list[Self]:
        """Under each set of rules that the checkpoint's run may have begun with."""
        return [*map(self._as_begun_in, possible_beginnings(checkpoint))]

    def _as_begun_in(self, version: int) -> Self:
        rules, stop_lists, learns_from_all = resumption(version)
        return replace(
            self,
            tokenizer=replace(self.tokenizer, rules=WordRules(**rules)),
            words=self.words | {"stop_lists": stop_lists},
            learns_from_all=learns_from_all,
            keeps_order=keeps_row_order(version),
        )

    @classmethod
    def from_params(cls, params: dict[str, Any], **functions: Any) -> Self:
        if spans_processes(row_mesh(params["devices"])):
            raise ValueError(
                "TextClusterer runs in one process. Across processes, fit DLDA on counts over one "
                "vocabulary."
            )
        check_encoder(params["encoder"])
        topics = {name: params[name] for name in _TOPIC_SETTINGS if not is_auto(params[name])}
        check_topic_arguments(topics)
        n_themes = params["n_themes"]
        if n_themes is not None and not is_auto(n_themes):
            n_themes = check_integer("n_themes", n_themes)
        n_clusters, allowed = _read_n_clusters(params["n_clusters"])
        return cls(
            n_clusters=n_clusters,
            allowed=allowed,
            n_themes=n_themes,
            **functions,
            method=METHODS[check_choice("method", params["method"], METHODS)],
            is_paper=check_choice("features", params["features"], ("auto", "paper")) == "paper",
            encoder=params["encoder"],
            filter_auxiliary=_check_flag("filter_auxiliary", params["filter_auxiliary"]),
            tokenizer=make_tokenizer(params, RULES),
            words=_word_options(params),
            topics=topics,
            seed=draw_seed(params["random_state"]),
            is_seeded=params["random_state"] is not None,
            devices=params["devices"],
            verbose=params["verbose"],
        )


def make_tokenizer(params: dict[str, Any], rules: WordRules) -> Tokenizer:
    split = params["tokenizer"]
    if split is not None and not callable(split):
        raise ValueError(f"tokenizer must be None or a function of one text, not {split!r}.")
    flags = ("strip_html", "keep_urls", "keep_mentions", "keep_symbols")
    return Tokenizer(
        split=split,
        rules=rules,
        hashtags=check_choice("hashtags", params["hashtags"], HASHTAG_MODES),
        **{name: _check_flag(name, params[name]) for name in flags},
    )


def _read_n_clusters(value: Any) -> tuple[int | None, range | None]:
    if is_auto(value):
        return None, None
    if isinstance(value, range) and value.step == 1:
        value = (value.start, value.stop - 1)
    if not isinstance(value, tuple | list):
        return check_integer("n_clusters", value), None
    bounds = [check_integer("n_clusters", bound) for bound in value]
    if len(bounds) != 2 or bounds[0] > bounds[1]:
        raise ValueError(f"A range of n_clusters must be (lowest, highest), not {value!r}.")
    return None, range(bounds[0], bounds[1] + 1)


def _check_flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False, not {value!r}.")
    return bool(value)


def _word_options(params: dict[str, Any]) -> dict[str, Any]:
    stop_words, min_texts = params["stop_words"], params["min_texts"]
    if not is_auto(stop_words):
        rule = '"auto", None or a list of words'
        stop_words = _word_list("stop_words", stop_words, rule)
    return {
        "language": check_choice("language", params["language"], ("auto", *LANGUAGES)),
        "stop_words": stop_words,
        "extra_stop_words": _word_list(
            "extra_stop_words", params["extra_stop_words"], "None or a list of words"
        ),
        "stem": _check_flag("stem", params["stem"]),
        "min_texts": min_texts if is_auto(min_texts) else check_integer("min_texts", min_texts),
    }


def _word_list(name: str, value: Any, rule: str) -> list[str] | None:
    if value is None:
        return None
    is_list = isinstance(value, Iterable) and not isinstance(value, str)
    words: list[Any] = list(value) if is_list else [None]
    if not all(isinstance(word, str) for word in words):
        raise ValueError(
            f"{name} must be {rule}, not {value!r:.60}; to choose a built-in list, set language."
        )
    return words
