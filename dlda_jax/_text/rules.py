"""The switches by which a model reads words."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class WordRules:
    """A model keeps those that it was fitted with, and a new fit has them all on.

    Whatever changes a text's counts needs a switch here, which a migration turns off in older
    files. The field names are part of the file format.
    """

    # Emoji, and numbers that recur, are words.
    emoji: bool = True
    numbers: bool = True
    # A Chinese character is a word beside its pairs, and hiragana are runs of their own.
    han_characters: bool = True
    urls_in_any_case: bool = True
    # Letters that writers exchange count as one.
    folds_letters: bool = True
    korean_particles: bool = True
    languages_by_script: bool = True
    # In a mix of languages, a text loses only the stop words of its own.
    stop_words_by_text: bool = True
    # Signatures, quoted replies and the like are set aside.
    unwraps: bool = True
    # "wi-fi", "2.4" and "U.S." are one word each.
    compounds: bool = True
    # "not good" and "off" are words.
    opposites: bool = True
    # So are "IT", and the "7" of "Windows 7".
    short_names: bool = True
    # A language of a few texts loses its stop words too.
    stray_languages: bool = True


RULES = WordRules()
