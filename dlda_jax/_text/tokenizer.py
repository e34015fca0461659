"""Splitting a text into lower-case words, in any script."""

import html
import re
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache

import regex

from .marks import CAPITALS, END, INITIALS, Token, joint_after, joint_between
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
# "2.4", "v1.2.3b" and "u.s."
_DOTTED_WORD = rf"[a-z]*+[0-9]++(?:\.[0-9]++)++[a-z]*+|(?<!\.)[a-z](?:\.[a-z])+(?!{_SPACED}|[#+])"


def _compile(pattern: str) -> regex.Pattern:
    return regex.compile(pattern, regex.VERSION1)


@cache
def _word_pattern(rules: WordRules, with_symbols: bool) -> regex.Pattern:
    """Finds the words of a normalised text. A run of a script without spaces is one match."""
    symbols = [_SYMBOL_WORD] if with_symbols else []
    others = [_UNSPACED_RUN if rules.han_characters else f"{_UNSPACED}+", *[_EMOJI] * rules.emoji]
    return _compile(
        "|".join([*symbols, *[_DOTTED_WORD] * rules.compounds, _WORD, f"{_KATAKANA}+", *others])
    )


is_emoji = _compile(_EMOJI).fullmatch
is_unspaced = _compile(_UNSPACED).match
graphemes = _compile(r"\X").findall
_HAS_UNSPACED = _compile(rf"{_UNSPACED}|{_KATAKANA}").search
_HAN = _compile(r"\p{Han}")
_HAS_LETTER = _compile(r"[\p{L}\p{N}\p{So}]").search
_EMOJI_STYLE = re.compile("[\ufe0e\ufe0f\u20e3]")
_INVISIBLE = _compile(r"[\p{Cf}--\u200b]|(?<=i)\u0307")
_PIECES = re.compile(r"[^\0- ]+").findall
_IN_CAPITALS = _compile(r"\b\p{Lu}[\p{Lu}\d]*\b").findall
_CONTRACTED_NOT = re.compile(
    r"\b(?:(ca|wo|sha|ai)|(do|does|did|is|are|was|were|has|have|had|[a-z]+ould|must|need))n['’`´]t\b"
)
_UNCONTRACTED = {"ca": "can", "wo": "will", "sha": "shall", "ai": "is"}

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
    """Call it on a text for its tokens, or `read` them with their marks.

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
        return [form for form, _ in self.read(text) if form]

    def read(self, text: Text) -> list[Token]:
        if isinstance(text, str):
            return self._read(text) if self.split is None else self._ask(self.split, text)
        if self.split is not None:
            return _as_given(text)
        # Tokens go through the same rules as a string, except where the user has done what the
        # rules cannot: found phrases, or the words of a script without spaces.
        given: list[str] = []
        rest: list[str] = []
        for token in text:
            is_whole = " " in token.strip() or (not token.isascii() and _HAS_UNSPACED(token))
            (given if is_whole else rest).append(token)
        return _as_given(given) + self._read(as_string(tuple(rest)))

    @staticmethod
    def _ask(split: Callable[[str], Iterable[str]], text: str) -> list[Token]:
        result = split(text) if text else []
        if isinstance(result, Iterable) and not isinstance(result, str):
            result = list(result)
            if all(isinstance(token, str) for token in result):
                return _as_given(result)
        raise ValueError(f"tokenizer must return a list of strings, not {result!r:.60}.")

    def _read(self, text: str) -> list[Token]:
        text = self.without_tags(text)
        pieces = _PIECES(text) if self.rules.urls_in_any_case else [text]
        return [token for piece in pieces for token in self.read_piece(piece)]

    def without_tags(self, text: str) -> str:
        """The only rule that reaches across white space."""
        return _TAG.sub(" ", text) if self.strip_html and "<" in text else text

    def all_without_tags(self, texts: list[str]) -> list[str]:
        return [self.without_tags(text) if "<" in text else text for text in texts]

    def read_piece(self, piece: str) -> list[Token]:
        """The tokens of a string without tags, or of any part of it between spaces."""
        word = piece.rstrip(",.:;?!)")
        if word.isascii() and word.isalnum() and "www." not in piece.lower():
            return [(word.lower(), CAPITALS * word.isupper() | END * (word != piece))]
        text, kept = self.clean(piece)
        if self.rules.opposites and "t" in text:
            text = _CONTRACTED_NOT.sub(
                lambda verb: f"{verb[2] or _UNCONTRACTED[verb[1]]} not", text
            )
        has_symbols = self.keep_symbols and ("++" in text or "#" in text)
        found = list(_word_pattern(self.rules, has_symbols).finditer(text))
        capitals = (
            ()
            if piece[1:].islower() and piece[1].isalpha()
            else {word.lower() for word in _IN_CAPITALS(piece)}
        )
        tokens = [("", END)] if joint_after(text[: found[0].start()] if found else text) else []
        for at, match in enumerate(found, 1):
            is_last, form = at == len(found), match[0]
            gap = text[match.end() : None if is_last else found[at].start()]
            marks = joint_after(gap) if is_last else joint_between(gap)
            if form[1:2] == "." and form[-1].isalpha() and form[2].isalpha():
                marks = joint_after(gap.removeprefix(".")) | INITIALS * (form[0] in capitals)
                form = form.replace(".", "")
            is_capital = form in capitals or piece.isupper()
            tokens.append((form, marks | CAPITALS * is_capital))
        if not text.isascii() and _HAS_UNSPACED(text):
            tokens = self._in_characters(tokens)
        return tokens + [(token, END) for token in kept]

    def _in_characters(self, tokens: list[Token]) -> list[Token]:
        pairs = [(pair, marks) for word, marks in tokens for pair in _character_pairs(word)]
        # A Chinese character has a meaning of its own, which recurs when its pairs do not.
        runs = (word for word, _ in tokens if len(word) > 1 and self.rules.han_characters)
        return pairs + [(character, 0) for character in _HAN.findall("".join(runs))]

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


def _as_given(tokens: Iterable[str]) -> list[Token]:
    return [
        (normalize(token).strip(), CAPITALS * token.isupper()) if _HAS_LETTER(token) else ("", END)
        for token in tokens
        if token.strip()
    ]


def _split_hashtag(hashtag: regex.Match) -> str:
    return f" {_CAMEL_BOUNDARY.sub(' ', hashtag[1])} "


def _character_pairs(word: str) -> list[str]:
    if not is_unspaced(word):
        return [word]
    characters = graphemes(word)
    return list(map(str.__add__, characters, characters[1:])) or [word]
