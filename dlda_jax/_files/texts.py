"""Texts from any file: the right column of a table, or the words of a count matrix."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

import numpy as np

from .._wording import listed, named, quoted
from . import cells, limits
from .formats import detect_format, read_records
from .matrices import READERS, Matrix, read_matrix, refuse_values
from .options import ReadOptions
from .records import SAMPLE_ROWS, Records, find_column, is_default_name, match_column, sample
from .source import Source

# How programs spell an absent text. "None" and "NA" alone say nothing either.
_NO_TEXT = frozenset(cell for cell in cells.MISSING if len(cell) > 1)
_NO_TEXT |= {"[removed]", "[deleted]"}
_PROSE_WORDS = 2.5  # above a person's name


@dataclass(frozen=True)
class Texts:
    """One text or list of tokens per record.

    `n_numbered_words` is the width of a count matrix that came without a vocabulary, else None.
    """

    texts: list[str] | list[list[str]]
    labels: list[str] | None
    records: Records
    notes: list[str]
    text_columns: Sequence[str] = ()
    n_numbered_words: int | None = None


def read_texts(
    path: str | Path,
    options: ReadOptions | None = None,
    *,
    text_columns: Sequence[str] = (),
    label_column: str | None = None,
    fitted_columns: Sequence[str] = (),
) -> Texts:
    """The texts to cluster. Several `text_columns` are joined.

    Without them, a model's `fitted_columns` are taken if the file has them all.
    """
    source = Source(path, options, fitted_columns)
    content = _read(source)
    records = (content.records if isinstance(content, Matrix) else content).with_ids(source)
    if records.place_name == "document" and not source.path.is_dir() and not source.options.format:
        source.note("read the whole file as one text. If each line is one, pass --format lines.")
    names = list(records.columns)
    label = label_column and find_column(source, names, label_column, "--label-column")
    if isinstance(content, Matrix):
        return _from_counts(source, content._replace(records=records), label)
    chosen = [find_column(source, names, name, "--text-column") for name in text_columns]
    if not chosen and fitted_columns:
        fitted = [match_column(names, name) for name in fitted_columns]
        if all(fitted) and label not in fitted:
            chosen = list(filter(None, fitted))
        elif len(names) > 1:
            source.note(f"the model was fitted on {listed(fitted_columns)}, which this file lacks.")
    if label in chosen:
        raise source.error(f"{quoted(str(label))} cannot be both the text and the label.")
    return _from_records(source, records, chosen or [_guess_column(source, records, label)], label)


def read_auxiliary(
    path: str | Path,
    options: ReadOptions | None = None,
    *,
    text_columns: Sequence[str] = (),
    likely_columns: Sequence[str] = (),
    label_column: str | None = None,
) -> Texts:
    """Long texts. `likely_columns` and `label_column` are those of the short texts."""
    source = Source(path, options)
    content = _read(source)
    if isinstance(content, Matrix):
        return _from_counts(source, content, None)
    names = list(content.columns)
    chosen = [find_column(source, names, name, source.flag("text-column")) for name in text_columns]
    # A column's number in another file says nothing about this one.
    label, *likely = (
        None if name is None or name.isdecimal() else match_column(names, name)
        for name in (label_column, *likely_columns)
    )
    if not chosen:
        longest = _guess_column(source, content, label, longest=True)
        chosen = [name for name in names if name == longest or (name in likely and name != label)]
        if len(chosen) > 1:
            source.note(f"joined the columns {listed(chosen)}.")
    return _from_records(source, content, chosen, None)


def _read(source: Source) -> Records | Matrix:
    format = detect_format(source, for_texts=True)
    if format in READERS:
        return read_matrix(source, format)
    records = read_records(source, format, for_texts=True)
    if format == "lines" and "\n\n" in source.text.strip():
        source.note(
            "read each line as a text, blank ones too. If the file is one document, give its "
            f"folder or pass {source.flag('format')} document."
        )
    return records


def _from_records(source: Source, records: Records, chosen: list[str], label: str | None) -> Texts:
    chosen = list(dict.fromkeys(chosen))
    records.refuse_formulas(source, [*chosen, *([label] if label else [])])
    texts, *more = (list(map(_text_of, records.columns[name])) for name in chosen)
    if more:
        texts = ["\n".join(filter(None, parts)) for parts in zip(texts, *more, strict=True)]
    return Texts(texts, records.labels(label), records, source.notes, chosen)


def _text_of(cell: str) -> str:
    text = cell.strip()
    return "" if len(text) < 10 and text.lower() in _NO_TEXT else text


def _guess_column(
    source: Source, records: Records, label: str | None, *, longest: bool = False
) -> str:
    """The column of texts, where that is obvious. A column named like a label never is."""
    flag = source.flag("text-column")
    names = [n for n in records.columns if n != label and not cells.is_named(n, cells.LABEL_NAMES)]
    names = [name for name in names if records.columns[name] is not records.ids] or names
    samples = {name: list(filter(_text_of, sample(records.columns[name]))) for name in names}
    lengths = {name: fmean(map(cells.n_words, samples[name] or [""])) for name in names}
    wordy = [name for name in names if lengths[name] > 0 and not _is_id(name, samples[name])]
    # Categories repeat, however many words they have.
    varied = [name for name in wordy if 5 * len(set(samples[name])) > len(samples[name])]
    prose = [name for name in varied if lengths[name] >= _PROSE_WORDS]
    usual = [name for name in wordy if cells.ends_like(name, cells.TEXT_NAMES)]
    likely = [name for name in usual if name in varied]
    if len(exact := [name for name in names if cells.name_key(name) == "text"]) == 1:
        # The body of posts that are mostly a title and a link says less than their title.
        is_hollow = 5 * len(set(samples[exact[0]])) < min(len(records), SAMPLE_ROWS // 2)
        fuller = [name for name in usual if name in prose and name not in exact]
        if not (is_hollow and fuller):
            return exact[0]
        candidates = exact + fuller
    elif longest and prose:
        candidates = [max(prose, key=lambda name: lengths[name])]
    else:
        candidates = (likely if set(likely) & set(prose) else prose + likely) or usual or wordy
    if len(candidates) == 1:
        if len(records.columns) > 1:
            others = [name for name in prose if name not in candidates]
            rest = f", not {named(others)}" if others else ""
            source.note(f"took the texts from {named(candidates)}{rest}; {flag} picks others.")
        return candidates[0]
    if not candidates:
        records.refuse_formulas(source, names)
        raise source.error(
            f"none of the columns {named(records.columns)} looks like text. Name one with {flag}, "
            "or use dlda binary for a yes/no table."
        )
    or_lines = f", or pass {source.flag('format')} lines if each line is one text"
    raise source.error(
        f"the texts could be in {named(candidates)}. Choose with {flag}, repeated to join "
        f"columns{or_lines if records.place_name == 'line' else ''}."
    )


def _is_id(name: str, values: list[str]) -> bool:
    codes = (v for v in values if cells.kind(v) == "code")
    n_codes = sum(cells.is_date_or_address(v) or len(v.split()) == 1 for v in codes)
    return n_codes == len(values) or cells.ends_like(name, cells.ID_NAMES)


def _from_counts(source: Source, matrix: Matrix, label: str | None) -> Texts:
    counts = matrix.values
    is_count = np.isfinite(counts.data) & (counts.data > 0) & (counts.data == np.floor(counts.data))
    refuse_values(source, counts, ~is_count, "Word counts are whole numbers from 0 up.")
    source.check_size(counts.data.max(initial=0), limits.MAX_CELLS, "tokens")
    source.check_size(counts.data.sum(), limits.MAX_CELLS, "tokens")
    if is_unnamed := all(map(is_default_name, matrix.names)):
        source.note(f"the words have no names; {source.flag('vocabulary')} reads them from a file.")
    used, positions = np.unique(counts.indices, return_inverse=True)
    words = np.array([f"w{i + 1}" if is_unnamed else matrix.names[i] for i in used], dtype=object)
    repeats = counts.data.astype(np.int64)
    tokens = np.repeat(words[positions], repeats)
    ends = np.concatenate([[0], repeats.cumsum()])[counts.indptr]
    texts = [row.tolist() for row in np.split(tokens, ends[1:-1])]
    width = counts.shape[1] if is_unnamed else None
    return Texts(texts, matrix.records.labels(label), matrix.records, source.notes, (), width)
