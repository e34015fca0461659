"""The word rules of older formats, for their vocabularies and their text checkpoints."""

from typing import Any, NamedTuple

# The format that brought each switch of `WordRules`.
_SINCE = {
    **dict.fromkeys(("emoji", "numbers", "han_characters", "urls_in_any_case"), 2),
    **dict.fromkeys(("folds_letters", "korean_particles"), 2),
    **dict.fromkeys(("languages_by_script", "stop_words_by_text"), 2),
    **dict.fromkeys(("unwraps", "compounds", "opposites", "short_names", "stray_languages"), 3),
}

# The fields that each format lacks.
_ADDED_IN_2 = {"stop_stems": [], "drops_fragments": True, "stop_lists": None, "homographs": []}
_ADDED_IN_3: dict[str, Any] = {"wrapping": None, "grammar": {}, "compounds": {}}

# Format 1 took the first words off scikit-learn's English list, and added the second.
_ENGLISH_CONTENT = """amount back bill bottom call cry detail empty fill fire front full interest
    mill mine move name part serious side system thick thin top"""
_ENGLISH_MISSING = """ain aren couldn did didn didnt does doesn doesnt doing don dont hadn hasn
    haven having im isn isnt ive just ll shall shouldn ve wasn weren wont wouldn"""
_LANGUAGES_OF_1 = """arabic bulgarian catalan chinese czech danish dutch finnish french german greek
    gujarati hebrew hindi hungarian indonesian italian japanese korean malaysian norwegian persian
    polish portuguese romanian russian slovak spanish swedish turkish ukrainian vietnamese"""


class Resumption(NamedTuple):
    """How to come to the counts that a text checkpoint was made from."""

    rules: dict[str, bool]
    # Each language's stop words, or None for today's.
    function_words: dict[str, list[str]] | None
    # Whether the topic model saw every text, repeats included, and for as long as in the paper.
    learns_from_all: bool


def word_rules(version: int) -> dict[str, bool]:
    return {name: version >= since for name, since in _SINCE.items()}


def upgrade_vocabulary(vocabulary: dict[str, Any]) -> dict[str, Any]:
    """From format 1 or 2. A file of format 2 may hold a model that was fitted in format 1."""
    rules = word_rules(vocabulary.get("rules", 1))
    return _ADDED_IN_2 | _ADDED_IN_3 | vocabulary | {"rules": rules}


def resumption(version: int) -> Resumption:
    """For a checkpoint that was begun in format `version`."""
    return Resumption(
        word_rules(version), _stop_words_of_1() if version == 1 else None, version == 1
    )


def _stop_words_of_1() -> dict[str, list[str]]:
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS
    from stop_words import get_stop_words

    english = ENGLISH_STOP_WORDS.difference(_ENGLISH_CONTENT.split())
    return {"english": [*english, *_ENGLISH_MISSING.split()]} | {
        language: [word.rstrip("'") for word in get_stop_words(language)]
        for language in _LANGUAGES_OF_1.split()
    }
