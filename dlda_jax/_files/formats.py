"""Which format a file has, and the reader for each format that holds records."""

from .delimited import find_delimiter, has_text_header, read_grid
from .documents import HTML_SUFFIXES, document_text, read_folder
from .grid import to_records
from .json_records import looks_like_json, read_json
from .matrices import header_numbers
from .options import LIST_FORMATS
from .parquet import read_parquet
from .records import Records
from .source import Source
from .workbook import read_workbook

_BY_SUFFIX = {
    **dict.fromkeys((".csv", ".tsv", ".tab"), "csv"),
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), "json"),
    **dict.fromkeys((".md", ".markdown", ".rst", *HTML_SUFFIXES), "document"),
    ".mat": "cluto",
    ".mtx": "mtx",
    ".parquet": "parquet",
}


def detect_format(source: Source, *, for_texts: bool) -> str:
    """By the option, the first bytes, the extension and the content, in that order."""
    if not source.is_stdin and source.path.is_dir():
        return "folder"
    if not source.data:
        raise source.error("there is nothing in it.")
    if source.options.format not in (None, *LIST_FORMATS):
        return str(source.options.format)
    if source.data.startswith(b"PAR1") and source.data.endswith(b"PAR1"):
        return "parquet"
    if source.data.startswith(b"PK\x03\x04"):
        with source.open_zip() as archive:
            parts = archive.namelist()
        if any(part.startswith("xl/") for part in parts):
            return "xlsx"
        if any(part.endswith(".npy") for part in parts):
            return "npz"
    if source.suffix in _BY_SUFFIX:
        return _BY_SUFFIX[source.suffix]
    if source.options.delimiter or source.options.header_row:
        return "csv"
    return _detect_by_content(source, for_texts=for_texts)


def read_records(source: Source, format: str, *, for_texts: bool = False) -> Records:
    match format:
        case "csv":
            delimiter = find_delimiter(source, is_table=True, allow_spaces=not for_texts)
            return to_records(source, read_grid(source, delimiter), for_texts=for_texts)
        case "json":
            return read_json(source, for_texts=for_texts)
        case "xlsx":
            return read_workbook(source, for_texts=for_texts)
        case "parquet":
            return read_parquet(source)
    if not for_texts:
        raise source.error(f"this is text ({format}), not a table. For texts, use dlda cluster.")
    if format == "folder":
        return read_folder(source)
    if format == "document":
        return Records({"text": [document_text(source)]}, [1], "document")
    return _read_lines(source, is_counted=format == "gibbslda")


def _detect_by_content(source: Source, *, for_texts: bool) -> str:
    lines = source.lines
    if lines and lines[0].lstrip().lower().startswith("%%matrixmarket"):
        return "mtx"
    if source.suffix == ".arff":
        raise source.error("this is a Weka ARFF file; save it as CSV.")
    if looks_like_json(source):
        return "json"
    numbers = [header_numbers(line) for line in lines[:4]]
    widths = list(map(len, numbers))
    if widths == [1, 1, 1, 3]:
        return "uci"
    rows = [line.split() for line in lines[1:20]] if widths[:1] == [3] else []
    has_pairs = all(len(row) % 2 == 0 and all(map(str.isdecimal, row[::2])) for row in rows)
    if rows and len(lines) - 1 <= numbers[0][0] and has_pairs:
        return "cluto"
    if not for_texts:
        return "csv"
    if widths[:1] == [1] and (numbers[0][0] == len(lines) - 1 or source.suffix == ".dat"):
        return "gibbslda"
    if has_text_header(lines) or find_delimiter(source, is_table=False, allow_spaces=False):
        return "csv"
    return "lines"


def _read_lines(source: Source, *, is_counted: bool) -> Records:
    """Blank lines stay, as empty texts, so that results line up with the file."""
    texts = source.lines[is_counted:]
    if not texts:
        raise source.error("there are no texts in it.")
    if is_counted and header_numbers(source.lines[0]) != [len(texts)]:
        raise source.error(
            f"line 1 of GibbsLDA++ input is the number of documents, but it is not {len(texts):,}. "
            f"Otherwise pass {source.flag('format')} lines."
        )
    if is_counted:
        source.note("took line 1 for the number of documents, as in GibbsLDA++ input.")
    return Records({"text": texts}, range(1 + is_counted, len(source.lines) + 1))
