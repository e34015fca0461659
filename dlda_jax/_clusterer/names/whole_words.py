"""From a counted piece of a script without spaces back to the word that it came from.

Within a word the next character is all but certain, and at its edge many can follow. So a piece
grows until the cluster's texts disagree, with no dictionary.
"""

import re
from collections.abc import Callable, Hashable, Sequence

from ..._text.tokenizer import graphemes, is_unspaced, normalize
from .uses import Use, commonest, extended, weight_of

_MOST_CHARACTERS = 32
# The share of its uses that must agree for a piece to grow; less while it is too short to be sure.
_SHARE, _SHARE_WHILE_SHORT = 0.8, 0.4

# Thai and Lao vowels that are written before, and after, the consonant that they belong to.
_LEADING_VOWELS, _TRAILING_VOWELS = tuple("เแโใไເແໂໃໄ"), tuple("ะาๅๆະາ")
_HAN = re.compile("[一-鿿]").match
_HIRAGANA = re.compile("[ぁ-ゟ]+").match
_PARTICLES = "がはをにのでともへや"
_SURE_PARTICLES = "がはをに"

_Characters = tuple[str, ...]


def whole_word(
    piece: str,
    texts: Sequence[tuple[str, float]],
    known: Sequence[str],
    is_function_word: Callable[[str], bool],
) -> str | None:
    """None for a piece of the `known` words, of many different words, or of grammar."""
    holders = [(text, weight) for text, weight in texts if piece in text]
    if not holders:
        return piece
    # A known word's edges are edges of its neighbours too.
    for word in known:
        if is_unspaced(word) and len(word) > 1:
            holders = [(text.replace(normalize(word), " "), weight) for text, weight in holders]
    uses = [use for text, weight in holders for use in _uses(piece, text, weight)]
    if 2 * weight_of(uses) <= sum(dict(holders).values()):
        return None
    word = piece
    while longer := extended(uses, _next_character, _share_to_grow(word) * weight_of(uses)):
        uses, word = longer, _spelling(longer[0])
        if len(word) > _MOST_CHARACTERS:
            return _as_written(word) + "…"
    if _HIRAGANA(word):
        endings = [use for use in uses if _HAN(_neighbour(use, -1))]
        pairs = map(str.__add__, word, word[1:])
        is_grammar = word[0] in _PARTICLES or any(map(is_function_word, pairs))
        is_ending = 2 * weight_of(endings) >= weight_of(uses)
        return None if is_grammar or is_ending else word.rstrip(_SURE_PARTICLES)
    if uses[0].first < uses[0].last:
        return _as_written(word)
    alone = [use for use in uses if not (_next_character(use, 1) or _next_character(use, -1))]
    return commonest(alone, _with_ending)[0] if 2 * weight_of(alone) >= weight_of(uses) else None


def _uses(piece: str, text: str, weight: float) -> list[Use[_Characters]]:
    characters, wanted = tuple(graphemes(text)), tuple(graphemes(piece))
    return [
        Use(characters, weight, first, first + len(wanted) - 1)
        for first, character in enumerate(characters)
        if character == wanted[0] and characters[first : first + len(wanted)] == wanted
    ]


def _share_to_grow(word: str) -> float:
    if word.endswith(_LEADING_VOWELS) or word.startswith(_TRAILING_VOWELS):
        return 0
    is_short = len(word) == 2 if _HAN(word) else len(graphemes(word)) <= 4
    return _SHARE_WHILE_SHORT if is_short else _SHARE


def _next_character(use: Use[_Characters], side: int) -> tuple[Hashable, Use] | None:
    character = _neighbour(use, side)
    changes_script = bool(_HIRAGANA(character)) != bool(_HIRAGANA(use.source[use.first]))
    if changes_script or not is_unspaced(character):
        return None
    return (side, character), use._replace(first=use.first - (side < 0), last=use.last + (side > 0))


def _neighbour(use: Use[_Characters], side: int) -> str:
    place = use.last + 1 if side > 0 else use.first - 1
    return use.source[place] if 0 <= place < len(use.source) else ""


def _with_ending(use: Use[_Characters]) -> str:
    """A lone kanji with the hiragana after it, unless a particle shows it to be a noun."""
    ending = _HIRAGANA("".join(use.source[use.last + 1 :]))
    if not ending or ending[0][0] in _PARTICLES:
        return _spelling(use)
    return _spelling(use) + ending[0].rstrip(_SURE_PARTICLES)


def _spelling(use: Use[_Characters]) -> str:
    return "".join(use.source[use.first : use.last + 1])


def _as_written(word: str) -> str:
    """Normalisation splits one Thai and one Lao vowel in two."""
    return word.replace("\u0e4d\u0e32", "\u0e33").replace("\u0ecd\u0eb2", "\u0eb3")
