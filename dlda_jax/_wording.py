"""Pieces of messages."""

import re
from collections.abc import Iterable

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


def one_line(text: str, limit: int = 100) -> str:
    """`text` cut to `limit` characters, without line breaks or terminal control codes."""
    start = text[: 4 * limit]
    line = " ".join(_CONTROLS.sub(" ", start).split())
    return line if len(line) <= limit and start == text else line[: limit - 3].rstrip() + "..."


def quoted(text: str) -> str:
    """A user's value, short and safe to print."""
    return f"'{one_line(text, 40)}'"


def listed(items: Iterable[object], limit: int = 8) -> str:
    """The first few items, with strings quoted."""
    return _first_few([quoted(it) if isinstance(it, str) else str(it) for it in items], limit)


def named(names: Iterable[str]) -> str:
    """Names of columns, whole, so that they can be pasted into a flag."""
    return _first_few([f"'{one_line(name, 1000)}'" for name in names], 30)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _first_few(words: list[str], limit: int) -> str:
    rest = f" and {len(words) - limit:,} more" if len(words) > limit else ""
    return ", ".join(words[:limit]) + rest
