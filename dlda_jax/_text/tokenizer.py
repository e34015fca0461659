"""Splitting a text into lower-case words, in any script."""

import html
import re
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache

import regex

from .rules import RULES, WordRules
from .texts import Text, as_string

HASHTAG_MODES = ("split", "keep", "drop")

_LETTER = r"[\p{L}\p{M}\p{N}]"
_KATAKANA = r"[\p{Katakana}ー]"
_UNSPACED = rf"[[\p{{Han}}\p{{Hiragana}}\p{{Thai}}\p{{Lao}}\p{{Khmer}}\p{{Myanmar}}]&&{_LETTER}]"
# Hiragana mostly spell endings and particles, so a change to or from them ends a word.
_UNSPACED_RUN = rf"\p{{Hiragana}}+|[{_UNSPACED}--\p{{Hiragana}}]+"
_EMOJI = r"\p{Regional_Indicator}{2}|[\p{Extended_Pictographic}--[©®]]"
_SPACED = rf"[{_LETTER}--{_UNSPACED}--{_KATAKANA}]"
_WORD = rf"(?!\p{{M}}){_SPACED}++(?:_++{_SPACED}++)*+"
# "c++" and "c#" are words; "a+b" and "issue#3" are not.
_SYMBOL_WORD = r"[a-z]{1,8}\+\+(?!\+)|[a-z]#(?![a-z]{2})"


def _compile(pattern: str) -> regex.Pattern:
    return regex.compile(pattern, regex.VERSION1)


@cache
def word_pattern(rules: WordRules = RULES, *, with_symbols: bool = True) -> regex.Pattern:
    """Finds the words of a normalised text. A run of a script without spaces is one match."""
    symbols = [_SYMBOL_WORD] if with_symbols else []
    others = [_UNSPACED_RUN if rules.han_characters else f"{_UNSPACED}+", *[_EMOJI] * rules.emoji]
    return _compile("|".join([*symbols, _WORD, f"{_KATAKANA}+", *others]))


is_emoji = _compile(_EMOJI).fullmatch
is_unspaced = _compile(_UNSPACED).match
graphemes = _compile(r"\X").findall
_HAS_UNSPACED = _compile(rf"{_UNSPACED}|{_KATAKANA}").search
_HAN = _compile(r"\p{Han}")
_HAS_LETTER = _compile(r"[\p{L}\p{N}\p{So}]").search
_EMOJI_STYLE = re.compile("[\ufe0e\ufe0f\u20e3]")
_INVISIBLE = _compile(r"[\p{Cf}--\u200b]|(?<=i)\u0307")
_ASCII_SEPARATORS = {code: " " for code in range(128) if not chr(code).isalnum()}

_ENTITY = re.compile(r"&#?\w{1,32};")
# Only real tags, so that "List<String>" and "<IBM>" keep their words.
_TAG = re.compile(
    r"</?(?:a|b|blockquote|body|br|code|div|em|font|h[1-6]|head|hr|html|i|img|li|link|meta|ol|p|pre"
    r"|span|strong|sub|sup|table|tbody|td|th|thead|title|tr|u|ul)(?:\s[^<>=]*=[^<>]*)?\s*/?>",
    re.IGNORECASE,
)
_URL = re.compile(r"(?:(?:https?|ftp)://(?:www\.)?|\bwww\.)([\w.-]+)[!-~]*", re.I | re.A)
_EMAIL = re.compile(r"(?<![\w.+-])[\w.+-]{1,64}@([\w-]+(?:\.[\w-]+)+)", re.ASCII)
_MENTION = re.compile(r"(?<![\w@])@\w+", re.ASCII)
_HASHTAG = _compile(r"(?<!\b[A-Za-z])#(\p{L}\w*)")
_CAMEL_BOUNDARY = _compile(r"(?<=\p{Ll})(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})|_")


@dataclass(frozen=True, kw_only=True)
class Tokenizer:
    """Call it on a text for its tokens, whose order is not kept.

    `split` replaces every rule here except normalisation, and `rules` is the `Vocabulary`'s. The
    other fields are the `TextClusterer` arguments of the same names.
    """

    split: Callable[[str], Iterable[str]] | None = None
    strip_html: bool = True
    keep_urls: bool = False
    keep_mentions: bool = False
    keep_symbols: bool = True
    hashtags: str = "split"
    rules: WordRules = RULES

    def __call__(self, text: Text) -> list[str]:
        if isinstance(text, str):
            return self._tokenize(text) if self.split is None else self._ask(self.split, text)
        if self.split is not None:
            return _as_given(text)
        # Tokens go through the same rules as a string, except where the user has done what the
        # rules cannot: found phrases, or the words of a script without spaces.
        given: list[str] = []
        rest: list[str] = []
        for token in text:
            is_whole = " " in token.strip() or (not token.isascii() and _HAS_UNSPACED(token))
            (given if is_whole else rest).append(token)
        return _as_given(given) + self._tokenize(as_string(tuple(rest)))

    @staticmethod
    def _ask(split: Callable[[str], Iterable[str]], text: str) -> list[str]:
        result = split(text) if text else []
        if isinstance(result, Iterable) and not isinstance(result, str):
            result = list(result)
            if all(isinstance(token, str) for token in result):
                return _as_given(result)
        raise ValueError(f"tokenizer must return a list of strings, not {result!r:.60}.")

    def _tokenize(self, text: str) -> list[str]:
        return self.words(self.without_tags(text))

    def without_tags(self, text: str) -> str:
        """The only rule that reaches across white space."""
        return _TAG.sub(" ", text) if self.strip_html and "<" in text else text

    def words(self, text: str) -> list[str]:
        """The tokens of a string without tags, or of any part of it between spaces."""
        if text.isascii() and text.isalnum():
            return [text.lower()]
        text, kept = self.clean(text)
        has_symbols = self.keep_symbols and ("++" in text or "#" in text)
        if text.isascii() and not has_symbols and "_" not in text:
            return text.translate(_ASCII_SEPARATORS).split() + kept
        words = word_pattern(self.rules, with_symbols=has_symbols).findall(text)
        if not text.isascii() and _HAS_UNSPACED(text):
            pairs = [pair for word in words for pair in _character_pairs(word)]
            # A Chinese character has a meaning of its own, which recurs when its pairs do not.
            runs = (word for word in words if len(word) > 1 and self.rules.han_characters)
            words = pairs + _HAN.findall("".join(runs))
        return words + kept

    def clean(self, text: str) -> tuple[str, list[str]]:
        """A string without tags as normalised prose, and the tokens that its markup gives."""
        # Each rule sits behind a substring test, which is far cheaper than its pattern.
        if self.strip_html and "&" in text:
            text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)
        if not text.isascii():
            text = unicodedata.normalize("NFKC", text.replace("™", " "))
            if self.rules.emoji:
                text = _EMOJI_STYLE.sub("", text)
        text, kept = self._take_out_markup(text)
        return normalize(text), kept

    def _take_out_markup(self, text: str) -> tuple[str, list[str]]:
        """The text without URLs, mentions and hashtags, and the tokens that they give."""
        kept = []
        lower = text.lower() if self.rules.urls_in_any_case else text
        if "://" in text or "WWW." in text or "www." in lower:
            if self.keep_urls:
                kept += [host.rstrip(".") for host in _URL.findall(text)]
            text = _URL.sub(" ", text)
        if "@" in text:
            if self.keep_urls:
                kept += _EMAIL.findall(text)
            text = _EMAIL.sub(" ", text)
            if self.keep_mentions:
                kept += _MENTION.findall(text)
            text = _MENTION.sub(" ", text)
        if "#" in text:
            if self.hashtags == "keep":
                kept += ["#" + tag for tag in _HASHTAG.findall(text)]
            text = _HASHTAG.sub(_split_hashtag if self.hashtags == "split" else " ", text)
        return text, [normalize(token) for token in kept]


def normalize(text: str) -> str:
    """One spelling for what reads the same: lower case, composed, no invisible characters."""
    if text.isascii():
        return text.lower()
    return _INVISIBLE.sub("", unicodedata.normalize("NFKC", text).lower())


def _as_given(tokens: Iterable[str]) -> list[str]:
    return [normalize(token).strip() for token in tokens if _HAS_LETTER(token)]


def _split_hashtag(hashtag: regex.Match) -> str:
    return f" {_CAMEL_BOUNDARY.sub(' ', hashtag[1])} "


def _character_pairs(word: str) -> list[str]:
    if not is_unspaced(word):
        return [word]
    characters = graphemes(word)
    return list(map(str.__add__, characters, characters[1:])) or [word]
