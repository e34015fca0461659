"""JSON and JSON Lines, in the layouts that APIs and pandas write."""

import json
import re
from typing import Any

from .._wording import named
from .cells import cell_text
from .grid import Grid, to_records
from .records import Records, distinct_names
from .source import Source

# Numbers stay as they were spelled, so that long identifiers keep their digits.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str, strict=False)
_START = re.compile(r'\{"|\["|\[\{|\[null,|\[\]$|\[\[(?:[-\d"\[\]{]|true|false|null|NaN)')
_FILLED = re.compile(r"\S")


def looks_like_json(source: Source) -> bool:
    """Whether a file with no telling extension begins as JSON does, and not as `[urgent] ...`."""
    return _START.match("".join(source.text[:1000].split())) is not None


def read_json(source: Source, *, for_texts: bool) -> Records:
    """One JSON document, or several in a row; the content decides, not the extension."""
    items, text, end = [], source.text, 0
    with source.reading_as("JSON"):
        while start := _FILLED.search(text, end):
            value, end = _DECODER.raw_decode(text, start.start())
            items.append(value)
        if len(items) == 1 and isinstance(value, list):
            items = value
        elif (
            len(items) == 1
            and isinstance(value, dict)
            and source.suffix not in (".jsonl", ".ndjson")
        ):
            items = _find_items(source, value)
        places = list(range(1, len(items) + 1))
        if any(isinstance(item, dict) for item in items):
            return Records(_columns(source, items), places, "record")
        rows = [list(map(cell_text, it if isinstance(it, list) else [it])) for it in items]
    # A list of single words is one text, as its tokens.
    if for_texts and rows and all(len(r) < 2 or " " not in "".join(r) for r in rows):
        return Records({"text": list(map(cell_text, items))}, places, "record")
    return to_records(source, Grid(rows, places, "record"), for_texts=for_texts)


def _find_items(source: Source, document: dict[str, Any]) -> list[Any]:
    """The list of records in a document, however it is wrapped."""
    parts, flat = list(document.values()), _flatten(document, "")
    lists = {key: part for key, part in flat.items() if isinstance(part, list) and part}
    nested = {key: part for key, part in lists.items() if isinstance(part[0], dict)}
    nested.pop("schema.fields", None)
    if isinstance(document.get("text"), str):
        return [document]
    if {"columns", "data"} <= lists.keys():
        names = distinct_names(map(cell_text, lists["columns"]))
        return [dict(zip(names, row, strict=True)) for row in lists["data"]]
    if not nested and all(isinstance(part, dict) for part in parts):
        if all(key.isdecimal() for part in parts for key in part):  # pandas' default: by column
            rows = dict.fromkeys(key for part in parts for key in part)
            return [{name: part.get(row) for name, part in document.items()} for row in rows]
        return [{"key": key, **part} for key, part in document.items()]
    if len(found := nested or lists) == 1:
        source.note(f"took the records from the list {named(found)}.")
        return next(iter(found.values()))
    if not lists:
        is_by_id = len(parts) > 1 and 2 * sum(" " in str(part) for part in parts) > len(parts)
        return [{"key": k, "text": v} for k, v in document.items()] if is_by_id else [document]
    if not nested and len(set(map(len, lists.values()))) == 1:
        return [dict(zip(lists, row, strict=True)) for row in zip(*lists.values(), strict=True)]
    raise source.error(f"any of {named(found)} could hold the records. Save one list per file.")


def _columns(source: Source, items: list[Any]) -> dict[str, Any]:
    if odd := [at for at, item in enumerate(items) if not isinstance(item, dict | None)]:
        raise source.error(f"record {odd[0] + 1} is not an object, as the others are.")
    objects = [_flatten(item or {}, "") for item in items]
    if not (keys := dict.fromkeys(key for item in objects for key in item)):
        raise source.error("the records are all empty.")
    source.check_shape(len(objects), len(keys), len(objects) * len(keys))
    columns = ([cell_text(item.get(key)) for item in objects] for key in keys)
    return dict(zip(distinct_names(map(cell_text, keys)), columns, strict=True))


def _flatten(item: dict[str, Any], prefix: str) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in item.items():
        flat |= (
            _flatten(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
        )
    return flat
