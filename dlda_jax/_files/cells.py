"""What a cell or a column name means."""

import datetime
import decimal
import json
import math
import re
import unicodedata
from functools import lru_cache
from typing import Any

ERRORS = frozenset({"#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"})
MISSING = ERRORS | {"", "na", "n/a", "nan", "<na>", "null", "none", "\\n", "?", ".", "-", "--"}
CROSSES = frozenset("x×✗✘✕✖❌☒")  # yes as a tick, and no beside another mark
# Spreadsheets write TRUE and FALSE in their user's language.
YES = frozenset(
    {"true", "t", "yes", "y", "checked", "selected", *"✓✔✅☑√○◯●", *CROSSES}
    | {"ja", "oui", "si", "sí", "sim", "wahr", "vrai", "verdadero", "vero", "verdadeiro", "waar"}
)
NO = frozenset(
    {"false", "f", "no", "n", "unchecked", "not selected", "☐"}
    | {"nein", "nee", "non", "não", "falsch", "faux", "falso", "onwaar"}
)

TEXT_NAMES = frozenset(
    {"text", "body", "content", "message", "description", "comment", "title", "subject"}
    | {"summary", "abstract", "headline", "tweet", "review", "feedback", "query", "question"}
    | {"answer", "response", "sentence", "snippet", "document", "utterance", "texte", "texto"}
)
LABEL_NAMES = frozenset({"label", "class", "target", "cluster", "true label", "ground truth"})
ID_NAMES = frozenset({"id", "index", "row", "key", "uuid", "nr", "unnamed 0", "index level 0"})
WEIGHT_NAMES = frozenset({"freq", "frequency", "weight", "wt", "count", "n"})
FEATURE_NAMES = frozenset({"feature", "item", "keyword", "product", "word", "column", "col"})
ROW_NAMES = frozenset(
    {"row", "user", "customer", "order", "basket", "advertiser", "transaction", "document"}
    | {"invoice", "receipt"}
)
USUAL_NAMES = (
    (TEXT_NAMES | LABEL_NAMES | ID_NAMES | FEATURE_NAMES | ROW_NAMES) - {"invoice", "receipt"}
) | {"name", "date", "timestamp", "category", "topic", "tag", "status", "author", "count", "value"}

# By the decimal mark. The other mark, a space or an apostrophe may divide thousands.
_NUMBERS = {
    mark: re.compile(
        rf"[+-]?(?:(?:[1-9]\d?\d?(?:[{other} ']\d\d\d)+|\d+)(?:[{mark}]\d*)?|[{mark}]\d+)"
        r"(?:e[+-]?\d+)?|[+-]?inf(?:inity)?"
    )
    for mark, other in (".,", ",.")
}
_DATE_OR_ADDRESS = re.compile(
    r"\d{4}-\d\d-\d\d.*|\d\d?([/.-])\d\d?\1\d{4}.*|\d\d?/\d\d?/\d\d|.*\d:\d\d:\d\d.*|\S+@\S+\.\w+"
)
_TYPOGRAPHY = str.maketrans("‘’ʼ´`“”„‐–—−", "'''''\"\"\"----", "\u200b\u00ad\u2060\ufe0f")
_UNSPACED_SCRIPT = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")
_LETTER = re.compile(r"[^\W\d_]")
_SURROGATE = re.compile("[\ud800-\udfff]")
_LONGEST_VALUE = 1000


class Joined(str):
    """A list of strings as one cell: words of a text, or the `parts` of a basket."""

    parts: list[str]


@lru_cache(maxsize=4096)
def plain(cell: str) -> str:
    """A cell without case, spacing or typographic variants, for looking it up."""
    value = unicodedata.normalize("NFKC", cell.strip()[:_LONGEST_VALUE].translate(_TYPOGRAPHY))
    value = " ".join(value.casefold().split())
    return value.removesuffix(".") or value


def as_number(value: str, marks: str = ".,") -> float | None:
    """The number that a `plain` value spells, with the first of the decimal `marks` that fits."""
    for mark in marks:
        if _NUMBERS[mark].fullmatch(value):
            return float(re.sub(rf"[^\w{mark}+-]", "", value).replace(mark, "."))
    return None


@lru_cache(maxsize=4096)
def kind(cell: str) -> str:
    """One of missing, flag, number, code (such as an id or a date), word and prose."""
    value = plain(cell)
    if value in MISSING:
        return "missing"
    if value in YES or value in NO:
        return "flag"
    if as_number(value) is not None:
        return "number"
    if is_date_or_address(value):
        return "code"
    return "prose" if n_words(value) >= 3 else "code" if re.search(r"\d", value) else "word"


def is_date_or_address(value: str) -> bool:
    return len(value) < 60 and n_words(value) < 5 and bool(_DATE_OR_ADDRESS.fullmatch(value))


def name_key(name: str) -> str:
    """The same for `ticket_id`, `Ticket ID` and `ticketId`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name[:_LONGEST_VALUE])
    return " ".join(re.split(r"[\s_:.\-]+", plain(spaced))).strip()


def is_named(name: str, names: frozenset[str]) -> bool:
    """Whether `name` is one of `names`, or its plural."""
    key = name_key(name)
    return key in names or key.removesuffix("s") in names


def ends_like(name: str, names: frozenset[str]) -> bool:
    """Whether `name` is one of `names`, perhaps after one word, as in `Customer feedback`."""
    words = name_key(name).split()
    return is_named(name, names) or (len(words) == 2 and is_named(words[1], names))


def is_usual_name(name: str) -> bool:
    return ends_like(name, USUAL_NAMES)


def n_words(cell: str) -> float:
    """Roughly how many words a cell has, in scripts without spaces too."""
    start = cell[:2000]
    spaced = sum(1 for word in start.split() if _LETTER.search(word))
    return max(spaced, len(_UNSPACED_SCRIPT.findall(start)) / 2)


def without_surrogates(text: str) -> str:
    """Half of an emoji, as cut-off JSON strings hold, cannot be written back."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def cell_text(value: Any) -> str:
    """A typed value from a workbook, JSON or Parquet, as a CSV file would spell it."""
    match value:
        case str():
            return without_surrogates(value)
        case bool():
            return str(value).lower()
        case float():
            return "" if math.isnan(value) else repr(value).removesuffix(".0")
        case decimal.Decimal():
            return f"{value:f}"
        case bytes():
            return value.decode("utf-8", "replace")
        case datetime.datetime():
            return str(value).removesuffix(" 00:00:00")
        case list() if all(isinstance(item, str) for item in value):
            joined = Joined(without_surrogates(" ".join(value)))
            joined.parts = list(map(without_surrogates, value))
            return joined
        case list() | dict():
            return without_surrogates(json.dumps(value, ensure_ascii=False, default=str))
    return "" if value is None else str(value)
