"""The results of a fit: a folder of files, and a summary on standard output."""

import json
import secrets
import tempfile
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from .. import __version__
from .._files import results
from .._table import Table
from .checks import SOMETIMES_WRITTEN
from .console import progress, say, say_notes
from .outcome import Outcome, describe_scores


def finish(fit: Outcome, folder: str, *, compact: bool) -> None:
    try:
        write_folder(fit, Path(folder), compact=compact)
    except Exception as error:
        if kept := _rescue(fit):
            error.add_note(f"The fitted model is kept in {kept}, for dlda predict.")
        raise
    print(fit.summary)
    if fit.scores:
        print(f"\n{describe_scores(fit.scores)}")
    say(f"wrote {Path(folder, 'report.html')}, clusters.csv, model.npz and more beside them")


def write_folder(fit: Outcome, folder: Path, *, compact: bool = False) -> None:
    from .._fitting.breakdown import breakdown
    from .._storage.models import write_model

    progress("writing the results")
    model, tables = fit.model, {"summary.csv": _for_spreadsheet(fit.summary.table), **fit.tables}
    if fit.groups is not None:
        tables["breakdown.csv"] = breakdown(fit.clusters, model.cluster_names_, fit.groups)
    writers: dict[str, results.Writer] = {
        name: partial(results.write_csv, columns=table) for name, table in tables.items()
    }
    notes = list(fit.notes)
    writers["clusters.csv"] = lambda path: notes.extend(results.write_csv(path, fit.assignments()))
    writers["model.npz"] = partial(write_model, model, reading=fit.reading, compact=compact)
    writers["report.html"] = fit.write_report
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
    model, summary = fit.model, fit.summary
    tried = fit.selection.table if fit.selection else getattr(model, "selection_table_", None)
    return {
        "version": __version__,
        "model": type(model).__name__,
        "settings": model.get_params(deep=False),
        "n_rows": len(fit.records),
        "n_clusters": len(summary.table),
        "n_unassigned": len(fit.records) - int((fit.clusters >= 0).sum()),
        "n_outliers": None if fit.is_outlier is None else int(fit.is_outlier.sum()),
        "scores": fit.scores,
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
