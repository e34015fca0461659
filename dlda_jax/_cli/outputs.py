"""The results of a fit: a folder of files, and a summary on standard output."""

import json
import secrets
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import compress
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
    """A model, and the rows that it has put into clusters.

    `records` and `labels` cover the whole input. `data`, `covariates`, `clusters` and `confidence`
    leave out any rows that `is_clustered` does. `is_new` says that the model was fitted on other
    rows, and `reading` goes into its file.
    """

    model: Any
    data: Any
    records: Records
    clusters: np.ndarray
    confidence: np.ndarray
    labels: Sequence[str] | None
    title: str
    is_clustered: np.ndarray | None = None
    covariates: Any = None
    is_new: bool = False
    notes: Sequence[str] = ()
    tables: Mapping[str, results.Columns | Table] = field(default_factory=dict)
    selection: Any = None
    reading: dict[str, Any] = field(default_factory=dict)

    def assignments(self) -> results.Columns:
        clusters = _spread(self.clusters, self.is_clustered, -1)
        confidence = _spread(self.confidence, self.is_clustered, 0)
        return results.assignments(self.records, clusters, self.model.cluster_names_, confidence)

    @cached_property
    def scores(self) -> dict[str, float] | None:
        labels = self._of_clustered(self.labels)
        return score(labels, self.clusters) if labels and any(labels) else None

    def write_report(self, path: Path) -> None:
        from .. import write_report

        write_report(
            self.model,
            path,
            self.data,
            labels=self._of_clustered(self.labels),
            row_names=self._of_clustered(self._row_names()),
            selection=self.selection,
            title=self.title,
        )

    def _of_clustered(self, values: Sequence[Any] | None) -> Sequence[Any] | None:
        if values is None or self.is_clustered is None:
            return values
        return list(compress(values, self.is_clustered))

    def _row_names(self) -> Sequence[str] | None:
        """The column that tells the rows apart, or else the numbers that they have in the input."""
        columns = self.records.columns
        for position, (name, column) in enumerate(columns.items()):
            is_short = position == 0 and len(columns) > 1 and max(map(len, column)) <= 40
            is_named = ends_like(name, ID_NAMES | {"file"})
            if (is_named or is_short) and len(set(column)) == len(column):
                return column
        if len(self.clusters) == len(self.records):
            return None
        return [str(row + 1) for row in range(len(self.records))]


def probability_table(shares: np.ndarray, is_clustered: np.ndarray | None) -> results.Columns:
    rounded = _spread(np.round(shares.astype(np.float64), 4), is_clustered, np.nan)
    columns = {f"cluster_{cluster}": column for cluster, column in enumerate(rounded.T)}
    return {"row": range(1, len(rounded) + 1), **columns}


def _spread(values: np.ndarray, is_clustered: np.ndarray | None, filler: float) -> np.ndarray:
    if is_clustered is None:
        return values
    spread = np.full((len(is_clustered), *values.shape[1:]), filler, values.dtype)
    spread[is_clustered] = values
    return spread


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
    if fit.scores:
        print(f"\n{describe_scores(fit.scores)}")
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
    from .._storage.models import write_model

    progress("writing the results")
    model, summary = fit.model, fit.model.summary()
    tables = {"summary.csv": _for_spreadsheet(summary.table), **fit.tables}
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
    model, summary = fit.model, fit.model.summary()
    tried = fit.selection.table if fit.selection else getattr(model, "selection_table_", None)
    return {
        "version": __version__,
        "model": type(model).__name__,
        "settings": model.get_params(deep=False),
        "n_rows": len(fit.records),
        "n_clusters": len(summary.table),
        "n_unassigned": len(fit.records) - int((fit.clusters >= 0).sum()),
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
