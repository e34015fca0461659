"""JSON and JSON Lines, in the layouts that APIs and pandas write."""

import json
import re
from typing import Any

from .._wording import listed, quoted
from .cells import cell_text
from .grid import Grid, to_records
from .records import Records, distinct_names
from .source import Source

# Numbers stay as they were spelled, so that long identifiers keep their digits.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str, strict=False)
_START = re.compile(r'\{"|\["|\[\{|\[null,|\[\]$|\[\[(?:[-\d"\[\]{]|true|false|null|NaN)')


def looks_like_json(source: Source) -> bool:
    """Whether a file with no telling extension begins as JSON does, and not as `[urgent] ...`."""
    return _START.match("".join(source.text[:1000].split())) is not None


def read_json(source: Source, *, for_texts: bool) -> Records:
    """One JSON document, or several in a row; the content decides, not the extension."""
    with source.reading_as("JSON"):  # for nesting past the recursion limit
        values = _decode_all(source)
        is_document = len(values) == 1 and (
            source.suffix not in (".jsonl", ".ndjson") or isinstance(values[0], list)
        )
        items = _find_items(source, values[0]) if is_document else values
        if not items:
            raise source.error("there are no records.")
        if any(isinstance(item, dict) for item in items):
            return _from_objects(source, items)
        if for_texts and all(map(_is_one_text, items)):
            return Records({"text": list(map(cell_text, items))}, _numbers(items), "record")
        rows = [item if isinstance(item, list) else [item] for item in items]
        cells = [list(map(cell_text, row)) for row in rows]
    return to_records(source, Grid(cells, list(_numbers(items)), "record"))


def _decode_all(source: Source) -> list[Any]:
    text, position = source.text, 0
    values: list[Any] = []
    while True:
        while position < len(text) and text[position].isspace():
            position += 1
        if position == len(text):
            return values
        try:
            value, position = _DECODER.raw_decode(text, position)
        except json.JSONDecodeError as error:
            raise source.error(
                f"not valid JSON at line {error.lineno}, column {error.colno} ({error.msg}). "
                f"If it is not meant as JSON, pass {source.flag('format')}."
            ) from None
        values.append(value)


def _find_items(source: Source, document: Any) -> list[Any]:
    """The list of records in a document, however it is wrapped."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    if isinstance(document.get("text"), str):
        return [document]
    parts = list(document.values())
    if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):
        names = distinct_names(map(cell_text, document["columns"]))
        return [dict(zip(names, row, strict=True)) for row in document["data"]]
    if parts and all(isinstance(part, dict) for part in parts) and not _record_lists(document):
        if all(key.isdecimal() for part in parts for key in part):  # pandas' default: by column
            rows = dict.fromkeys(key for part in parts for key in part)
            return [{name: part.get(row) for name, part in document.items()} for row in rows]
        return [
            {"key": key, **part} if "key" not in part else part for key, part in document.items()
        ]
    lists = _record_lists(document) or {
        key: part for key, part in document.items() if isinstance(part, list) and part
    }
    if len(lists) == 1:
        [(key, items)] = lists.items()
        source.note(f"took the records from the list {quoted(key)}.")
        return items
    if not lists:
        is_mapping = len(parts) > 1 and _are_texts(parts)
        return [{"key": k, "text": v} for k, v in document.items()] if is_mapping else [document]
    if not _record_lists(document) and len(set(map(len, lists.values()))) == 1:
        return [dict(zip(lists, row, strict=True)) for row in zip(*lists.values(), strict=True)]
    raise source.error(f"any of {listed(lists)} could hold the records. Save one list per file.")


def _record_lists(document: dict[str, Any]) -> dict[str, list[Any]]:
    """The lists of objects in a document, or in a single wrapper inside it."""
    found = {}
    wrappers = [key for key, part in document.items() if isinstance(part, dict)]
    for key, part in document.items():
        if isinstance(part, list) and part and isinstance(part[0], dict):
            found[key] = part
    if not found and len(wrappers) == 1:
        inner = _record_lists(document[wrappers[0]])
        return {f"{wrappers[0]}.{key}": part for key, part in inner.items()}
    return {key: part for key, part in found.items() if key != "fields"} or found


def _from_objects(source: Source, items: list[Any]) -> Records:
    objects = []
    for number, item in enumerate(items, start=1):
        if not isinstance(item, dict | None):
            raise source.error(f"record {number} is not an object, as the others are.")
        objects.append(_flatten(item or {}, ""))
    keys = list(dict.fromkeys(key for item in objects for key in item))
    if not keys:
        raise source.error("the records are all empty.")
    source.check_shape(len(objects), len(keys), len(objects) * len(keys))
    columns = ([item.get(key, "") for item in objects] for key in keys)
    names = distinct_names(map(cell_text, keys))
    return Records(dict(zip(names, columns, strict=True)), _numbers(items), "record")


def _flatten(item: dict[str, Any], prefix: str) -> dict[str, str]:
    flat = {}
    for key, value in item.items():
        if isinstance(value, dict):
            flat.update(_flatten(value, f"{prefix}{key}."))
        else:
            flat[prefix + key] = cell_text(value)
    return flat


def _is_one_text(item: Any) -> bool:
    """A string, or a list of tokens."""
    if not isinstance(item, list):
        return True
    return all(isinstance(token, str) and len(token.split()) <= 1 for token in item)


def _are_texts(values: list[Any]) -> bool:
    return 2 * sum(isinstance(value, str) and " " in value for value in values) > len(values)


def _numbers(items: list[Any]) -> range:
    return range(1, len(items) + 1)
