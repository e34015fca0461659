"""Users' text as matplotlib can draw it."""

import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from typing import Any

import regex
from matplotlib import font_manager, rcParams

from .._wording import one_line

_CHARACTERS = 44
# matplotlib cannot draw colour fonts, and a plain font has only some emoji, without their tones.
_EMOJI = regex.compile(r"[\p{Extended_Pictographic}\p{Regional_Indicator}\p{Emoji_Modifier}]")
_JOINERS = regex.compile("[\u200d\ufe0e\ufe0f\u20e3\U000e0020-\U000e007f]")


def label(text: str) -> str:
    """One short line. It loses its middle, because an answer follows its question."""
    line = _without_missing_emoji(one_line(text, 10 * _CHARACTERS))
    if len(line) <= _CHARACTERS:
        return line
    end = line.rpartition("=")[2][-_CHARACTERS // 2 :] if "=" in line else ""
    return f"{line[: _CHARACTERS - len(end) - 1].rstrip()}…{end}"


def style(labels: Iterable[str]) -> dict[str, Any]:
    """Properties for the labels: fonts that have their letters, and no formulas between $ signs."""
    families, lacking = list(rcParams["font.family"]), _lacking("".join(labels))
    for font in font_manager.fontManager.ttflist if lacking else ():
        # That one has a box for every letter.
        if "Last Resort" not in font.name and (found := lacking & _letters(font.fname)):
            families.append(font.name)
            if not (lacking := lacking - found):
                break
    return {"fontfamily": families, "parse_math": False}


def _without_missing_emoji(text: str) -> str:
    if not (found := _EMOJI.findall(text)):
        return text
    lacking = _lacking("".join(found))
    kept = _JOINERS.sub("", text).translate(dict.fromkeys(lacking))
    kept = regex.sub(r"(?<=^|, |: ) *(?:, *)+| *(?:, *)+$", "", " ".join(kept.split())).strip()
    # A label that was nothing else says what it was.
    is_blank = not kept or kept.endswith((":", "="))
    return f"{kept} ({unicodedata.name(found[0], 'emoji').lower()})".strip() if is_blank else kept


def _lacking(text: str) -> set[int]:
    lacking = set(map(ord, text))
    for family in rcParams["font.family"]:
        lacking -= _letters(font_manager.findfont(font_manager.FontProperties(family=[family])))
    return lacking


@cache
def _letters(path: str) -> frozenset[int]:
    with suppress(OSError, RuntimeError):  # A font that has gone, or that FreeType cannot scale.
        return frozenset(font_manager.get_font(path).get_charmap())
    return frozenset()
