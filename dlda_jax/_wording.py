"""Pieces of messages."""

import unicodedata
from collections.abc import Iterable


def one_line(text: str, limit: int = 100) -> str:
    """`text` cut to `limit` characters, without line breaks or terminal control codes."""
    start = text[: 4 * limit]
    visible = "".join(" " if unicodedata.category(c) in ("Cc", "Cs") else c for c in start)
    line = " ".join(visible.split())
    return line if len(line) <= limit and start == text else line[: limit - 3].rstrip() + "..."


def quoted(text: str) -> str:
    """A user's value, short and safe to print."""
    return f"'{one_line(text, 40)}'"


def listed(items: Iterable[object], limit: int = 8) -> str:
    """The first few items, with strings quoted."""
    words = [quoted(item) if isinstance(item, str) else str(item) for item in items]
    rest = f" and {len(words) - limit:,} more" if len(words) > limit else ""
    return ", ".join(words[:limit]) + rest


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
