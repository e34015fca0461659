"""What a cell or a column name means."""

import datetime
import json
import math
import re
import unicodedata
from typing import Any

MISSING = frozenset(
    {"", "na", "n/a", "nan", "<na>", "null", "none", "\\n", "?", ".", "-"}
    | {"#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
)
CROSSES = frozenset("x×✗✘✕✖❌☒")  # yes as a tick, and no beside another mark
# Spreadsheets write TRUE and FALSE in their user's language.
YES = frozenset(
    {"true", "t", "yes", "y", "checked", "selected", *"✓✔✅☑√○◯", *CROSSES}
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
_USUAL_NAMES = (
    (TEXT_NAMES | LABEL_NAMES | ID_NAMES | FEATURE_NAMES)
    | {"name", "date", "category", "topic", "tag", "status", "author", "count", "value"}
    | {"user", "customer", "order", "basket"}
)

_NUMBER = re.compile(r"[+-]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:e[+-]?\d+)?|[+-]?inf(?:inity)?")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}(?:[, ']\d{3})+")
_THOUSANDS_AND_FRACTION = re.compile(r"([+-]?[1-9]\d{0,2}([,. '])\d{3}(?:\2\d{3})*)(?!\2)[.,](\d+)")
_UNSPACED_SCRIPT = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")
_LETTER = re.compile(r"[^\W\d_]")
_SURROGATE = re.compile("[\ud800-\udfff]")
_LONGEST_VALUE = 100


class Joined(str):
    """A list of strings as one cell: words of a text, or the `parts` of a basket."""

    parts: list[str]


def plain(cell: str) -> str:
    """A short cell without case, padding or typographic variants, for looking it up."""
    start = cell.strip()[:_LONGEST_VALUE]
    value = unicodedata.normalize("NFKC", start).casefold().replace("\u2212", "-")
    return value.removesuffix("\ufe0f").removesuffix(".") or value  # the first makes an emoji


def has_decimal_comma(value: str) -> bool:
    """Whether a `plain` value is a number whose comma cannot mark thousands."""
    return "," in value and bool(_NUMBER.fullmatch(value)) and not _THOUSANDS.fullmatch(value)


def as_number(value: str, *, comma_is_decimal: bool = False) -> float | None:
    """The number that a `plain` value spells, with a decimal point or comma."""
    if _THOUSANDS.fullmatch(value) and not (comma_is_decimal and "," in value):
        return float(re.sub(r"\D", "", value))
    if found := _THOUSANDS_AND_FRACTION.fullmatch(value):
        return float(f"{found[1].replace(found[2], '')}.{found[3]}")
    return float(value.replace(",", ".")) if _NUMBER.fullmatch(value) else None


def name_key(name: str) -> str:
    """The same for `ticket_id`, `Ticket ID` and `ticketId`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name[:_LONGEST_VALUE])
    return " ".join(re.split(r"[\s_:.\-]+", plain(spaced))).strip()


def words_of(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", plain(name[-_LONGEST_VALUE:]))


def is_named(name: str, names: frozenset[str]) -> bool:
    """Whether `name` is one of `names`, or its plural."""
    key = name_key(name)
    return key in names or key.removesuffix("s") in names


def ends_like(name: str, names: frozenset[str]) -> bool:
    """Whether `name` is one of `names`, perhaps after one word, as in `Customer feedback`."""
    words = name_key(name).split()
    return is_named(name, names) or (len(words) == 2 and is_named(words[1], names))


def is_usual_name(name: str) -> bool:
    return ends_like(name, _USUAL_NAMES)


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
    if isinstance(value, str):
        return without_surrogates(value)
    if value is None:
        return ""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float):
        return "" if math.isnan(value) else repr(value).removesuffix(".0")
    if isinstance(value, bytes):
        return value.decode("utf-8", "replace")
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        joined = Joined(without_surrogates(" ".join(value)))
        joined.parts = list(map(without_surrogates, value))
        return joined
    if isinstance(value, list | dict):
        return without_surrogates(json.dumps(value, ensure_ascii=False, default=str))
    return str(value)
