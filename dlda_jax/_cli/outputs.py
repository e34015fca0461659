"""The results of a fit: a folder of files, and a summary on standard output."""

import secrets
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from .. import __version__
from .._storage.folder import write_folder
from .._table import Table
from . import results
from .console import progress, remarks, say, say_notes
from .outcome import Outcome, describe_scores


def finish(fit: Outcome, folder: str, *, compact: bool, edits: Sequence[str] = ()) -> None:
    try:
        write_results(fit, Path(folder), compact=compact, edits=edits)
    except Exception as error:
        if kept := _rescue(fit):
            error.add_note(f"The fitted model is kept in {kept}, for dlda predict.")
        raise
    print(fit.summary)
    if fit.scores:
        print(f"\n{describe_scores(fit.scores)}")
    say(f"wrote {Path(folder, 'report.html')}, clusters.csv, model.npz and more beside them")


def write_results(
    fit: Outcome, folder: Path, *, compact: bool = False, edits: Sequence[str] = ()
) -> None:
    from .._fitting.breakdown import breakdown
    from .._storage.models import write_model

    progress("writing the results")
    model, tables = fit.model, {"summary.csv": _for_spreadsheet(fit.summary.table), **fit.tables}
    if fit.groups is not None:
        tables["breakdown.csv"] = breakdown(fit.clusters, model.cluster_names_, fit.groups)
    writers: dict[str, results.Writer] = {
        name: partial(results.write_csv, columns=table) for name, table in tables.items()
    }
    writers["clusters.csv"] = lambda path: say_notes(results.write_csv(path, fit.assignments()))
    writers["model.npz"] = partial(write_model, model, reading=fit.reading, compact=compact)
    writers["report.html"] = fit.write_report
    write_folder(folder, writers, partial(_describe, fit), edits)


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


def _describe(fit: Outcome) -> dict[str, Any]:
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
        "input_notes": [remark for remark in remarks if isinstance(remark, str)],
        "warnings": [str(remark) for remark in remarks if isinstance(remark, Warning)],
    }
