"""What the forms of one word share."""

import re
from collections.abc import Sequence

import Stemmer

from .rules import WordRules

# Letters that capitals do not tell apart (Turkish I, Greek accents), or that writers and
# keyboards exchange (Russian, Romanian, Arabic, Persian).
_LOOKALIKES = str.maketrans("ıάέήίόύώςёşţأإآىیک", "iαεηιουωσеșțاااييك")

_BACK_VOWEL_IS_LAST = re.compile("[aouâû][^aouâûeöü]*$").search

_HAS_HANGUL = re.compile("[가-힣]").search
# Forms of "do", "become", "receive" and "be", which make a verb of the noun before them.
_KOREAN_VERB = re.compile(
    "(?<=..)(?:[하해했합할한되돼됐됩된될받].+|[해했돼됐된될]|입니[다까]|이에요|예요|인가요|인데요?)$"
)
_KOREAN_PARTICLES = (
    *("에서", "에게", "한테", "부터", "까지", "처럼", "보다", "으로", "이랑"),
    *"이가은는을를에의도만과와로랑들",
)
_AFTER_CONSONANT, _AFTER_VOWEL = "이은을과으", "가는를와랑"
# These end many nouns of two syllables, as in 문의 and 속도.
_ONLY_AFTER_TWO = "의도만과와로랑들"


def fold(form: str, rules: WordRules) -> str:
    """The spelling in which forms are compared. Results never show it."""
    return form.translate(_LOOKALIKES) if rules.folds_letters and not form.isascii() else form


def stem_words(words: Sequence[str], language: str | None, rules: WordRules) -> list[str]:
    """Snowball stems, folded. `language` is None for no stemming."""
    stems = list(words)
    if rules.folds_letters and language == "turkish":
        stems = [_in_vowel_harmony(word) for word in words]
    if language in Stemmer.algorithms():
        stems = Stemmer.Stemmer(language, 0).stemWords(stems)
        # Hashtags, mentions, hosts and identifiers are names, which have no endings to remove.
        stems = [
            word if not stem or word[0] in "#@" or "." in word or "_" in word else stem
            for word, stem in zip(words, stems, strict=True)
        ]
    if rules.korean_particles and language is not None:
        stems = [stem if stem.isascii() else without_particles(stem) for stem in stems]
    return [fold(stem, rules) for stem in stems]


def without_particles(word: str) -> str:
    """The noun at the start of a Korean word. Other words are left as they are."""
    if not _HAS_HANGUL(word):
        return word
    word = _KOREAN_VERB.sub("", word)
    # Going on while possible gives one stem even to a noun that itself ends like a particle.
    while particle := next((p for p in _KOREAN_PARTICLES if _ends_in_particle(word, p)), None):
        word = word.removesuffix(particle)
    return word


def _ends_in_particle(word: str, particle: str) -> bool:
    noun = word.removesuffix(particle)
    if noun == word or len(noun) < (2 if particle in _ONLY_AFTER_TWO else 1):
        return False
    if not _HAS_HANGUL(noun[-1]):
        return True
    # Unicode orders the syllables in runs of 28, of which the first has no final consonant.
    ends_in_vowel = (ord(noun[-1]) - ord("가")) % 28 == 0
    return particle[0] not in (_AFTER_CONSONANT if ends_in_vowel else _AFTER_VOWEL)


def _in_vowel_harmony(word: str) -> str:
    """Lower-casing gave "i" for both Turkish capitals, but the stemmer needs them apart."""
    return word.replace("i", "ı") if _BACK_VOWEL_IS_LAST(word) else word.replace("ı", "i")
