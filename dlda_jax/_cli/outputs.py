"""The results of a fit: a folder of files, and a summary on standard output."""

import json
import secrets
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from .. import __version__
from .._files import results
from .._files.cells import ID_NAMES, ends_like
from .._files.options import STDIN
from .._files.records import Records
from .._table import Table
from .checks import SOMETIMES_WRITTEN
from .console import progress, say, say_notes


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """A fitted clusterer, and what it was fitted to. `reading` goes into the model's file."""

    model: Any
    data: Any
    records: Records
    labels: Sequence[str] | None
    title: str
    notes: Sequence[str] = ()
    tables: Mapping[str, results.Columns | Table] = field(default_factory=dict)
    selection: Any = None
    reading: dict[str, Any] = field(default_factory=dict)


def title_for(path: str) -> str:
    return "Clusters" if path == STDIN else f"Clusters of {Path(path).absolute().name}"


def finish(fit: Outcome, folder: str, *, compact: bool) -> None:
    try:
        write_folder(fit, Path(folder), compact=compact)
    except Exception as error:
        if kept := _rescue(fit):
            error.add_note(f"The fitted model is kept in {kept}, for dlda predict.")
        raise
    print(fit.model.summary())
    if fit.labels is not None:
        print(f"\n{describe_scores(score(fit.labels, fit.model.labels_))}")
    say(f"wrote {Path(folder, 'report.html')}, clusters.csv, model.npz and more beside them")


def score(labels: Sequence[str], clusters: np.ndarray) -> dict[str, float]:
    """Agreement with known labels, over the rows that have one."""
    from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score

    from .. import metrics

    codes = {label: code for code, label in enumerate(dict.fromkeys(labels))}
    known = np.array([label != "" for label in labels])
    pair = np.array([codes[label] for label in labels])[known], clusters[known]
    return {
        "nmi": float(normalized_mutual_info_score(*pair)),
        "ari": float(adjusted_rand_score(*pair)),
        "accuracy": metrics.accuracy(*pair),
        "purity": metrics.purity(*pair),
        "entropy": metrics.entropy(*pair),
        "n_labelled": int(known.sum()),
    }


def describe_scores(scores: Mapping[str, float]) -> str:
    return (
        "Against {n_labelled:,} labels: NMI {nmi:.3f}, ARI {ari:.3f}, accuracy {accuracy:.3f}, "
        "purity {purity:.3f}"
    ).format(**scores)


def write_folder(fit: Outcome, folder: Path, *, compact: bool = False) -> None:
    from .. import write_report
    from .._storage.models import write_model

    progress("writing the results")
    model, summary = fit.model, fit.model.summary()
    rows = results.assignments(fit.records, model.labels_, model.cluster_names_, model.confidence_)
    tables = {"summary.csv": _for_spreadsheet(summary.table), **fit.tables}
    writers: dict[str, results.Writer] = {
        name: partial(results.write_csv, columns=table) for name, table in tables.items()
    }
    notes = list(fit.notes)
    writers["clusters.csv"] = lambda path: notes.extend(results.write_csv(path, rows))
    writers["model.npz"] = partial(write_model, model, reading=fit.reading, compact=compact)
    writers["report.html"] = lambda path: write_report(
        model,
        path,
        fit.data,
        labels=fit.labels,
        row_names=_row_names(fit.records),
        selection=fit.selection,
        title=fit.title,
    )
    content = _describe(fit, sorted([*writers, "summary.json"]))
    writers["summary.json"] = partial(results.write_json, content=content | {"input_notes": notes})
    obsolete = [folder / name for name in _earlier_tables(folder) if name not in writers]
    results.write_together({folder / name: writers[name] for name in writers}, obsolete=obsolete)
    say_notes(notes[len(fit.notes) :])


def _rescue(fit: Outcome) -> Path | None:
    """Save the model on another disk, perhaps, than the one that failed."""
    from .._storage.models import write_model

    for place in (tempfile.gettempdir, Path.home):
        with suppress(Exception):
            path = Path(place(), f"dlda-model-{secrets.token_hex(4)}.npz")
            path.touch(0o600, exist_ok=False)
            try:
                write_model(fit.model, path, reading=fit.reading)
            except BaseException:
                path.unlink()
                raise
            return path
    return None


def _for_spreadsheet(clusters: Table) -> results.Columns:
    columns: dict[str, Any] = {name: clusters[name] for name in clusters.columns}
    if "typical" in columns:  # whole texts, which hold commas of their own
        columns["typical"] = [" | ".join(texts) for texts in columns["typical"]]
    return columns


def _describe(fit: Outcome, files: list[str]) -> dict[str, Any]:
    model, summary = fit.model, fit.model.summary()
    tried = fit.selection.table if fit.selection else getattr(model, "selection_table_", None)
    return {
        "version": __version__,
        "model": type(model).__name__,
        "settings": model.get_params(deep=False),
        "n_rows": len(fit.records),
        "n_clusters": len(summary.table),
        "n_unassigned": int((model.labels_ < 0).sum()),
        "scores": None if fit.labels is None else score(fit.labels, model.labels_),
        "notes": list(summary.notes),
        "clusters": summary.table.to_records(),
        "selection": None if tried is None else tried.to_records(),
        "files": files,
    }


def _earlier_tables(folder: Path) -> list[str]:
    """Tables that an earlier run says it wrote. Left in place, they would pass for this run's."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        written = json.loads((folder / "summary.json").read_bytes())["files"]
        return [name for name in SOMETIMES_WRITTEN if name in written]
    return []


def _row_names(records: Records) -> list[str] | None:
    """The column that tells the rows apart, if there is one."""
    for position, (name, column) in enumerate(records.columns.items()):
        is_short = position == 0 and len(records.columns) > 1 and max(map(len, column)) <= 40
        if (ends_like(name, ID_NAMES | {"file"}) or is_short) and len(set(column)) == len(column):
            return list(column)
    return None
